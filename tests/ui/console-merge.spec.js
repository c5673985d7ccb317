// Combining two editors' work: the cases that people met, and random ones. No browser or server is needed.

import { expect, test } from '@playwright/test';
import * as grids from '../../static/console/editor/grid.js';
import { FORMS, gridOf, idsOn, withGrid } from '../../static/console/editor/placement.js';
import {
  addPanel,
  addScreen,
  copyScreen,
  openGrid,
  removePanel,
  renameScreen,
} from '../../static/console/editor/screens.js';
import { Edits } from '../../static/console/edits.js';
import { getIn, isEqual, isTable } from '../../static/console/json.js';
import { screenId } from '../../static/console/merge/wall.js';
import { plainly } from './console.js';

const stat = (title) => ({ kind: 'stat', key: title, title });
const BASE = {
  title: 'Park',
  playlist: { screens: ['lobby', 'staff'] },
  screens: { lobby: { areas: ['a b'] }, staff: { areas: ['c d', 'e e'], portrait: ['e', 'c', 'd'] } },
  panels: {
    a: stat('A'),
    b: stat('B'),
    c: stat('C'),
    d: stat('D'),
    e: { kind: 'table', key: 'e', columns: [{ field: 'name' }, { field: 'phone' }] },
  },
  metrics: { t: { unit: '°C' } },
  mapping: [
    { topic: 'x', value: '/t' },
    { topic: 'y', value: '/h' },
  ],
};

function editor(base, ...changes) {
  const edits = new Edits({ revision: 1, wall: base }, { file: {}, file_hashes: {} });
  for (const change of changes) change(edits);
  return edits;
}

/** `decide` is a side, or a function that gives one. */
function combine(mine, theirs, decide) {
  const conflicts = [];
  const settle = (conflict) => {
    const side = typeof decide === 'function' ? decide() : decide;
    conflicts.push({ ...conflict, side });
    return side;
  };
  return { ...mine.mergedWith({ revision: 2, wall: theirs.wall }, settle), conflicts };
}

const set = (path, value) => (edits) => edits.set(path.split('.'), value);
const open = (name) => (edits) => edits.show(name);
const add = (title) => (edits) => addPanel(edits, 'areas', { kind: 'notice', title: 'Text', text: title });
const remove = (id) => (edits) => removePanel(edits, 'areas', id);
const rename = (name) => (edits) => renameScreen(edits, name);
const blank = (edits) => addScreen(edits, 'screen', { areas: ['.'] });
const arrange =
  (change, form = 'areas') =>
  (edits) => {
    const path = ['screens', edits.screen];
    const grid = change(openGrid(edits, form));
    if (grid) edits.set(path, withGrid(edits.get(path), form, grid));
  };
const swap = (one, other) => arrange((grid) => grids.swap(grid, one, other));
const textsOn = (wall, screen) => [...idsOn(wall.screens[screen])].map((id) => wall.panels[id].text ?? id).sort();

test('changes to different things both stand, with no question', () => {
  for (const [mine, theirs, check] of [
    [
      [blank, add('mine')],
      [blank, add('theirs')],
      (wall) => expect([textsOn(wall, 'screen'), textsOn(wall, 'screen-2')]).toEqual([['theirs'], ['mine']]),
    ],
    [
      [add('Welcome')],
      [open('staff'), add('Secret')],
      (wall) =>
        expect([textsOn(wall, 'lobby'), textsOn(wall, 'staff')]).toEqual([
          ['Welcome', 'a', 'b'],
          ['Secret', 'c', 'd', 'e'],
        ]),
    ],
    [[add('mine')], [add('theirs')], (wall) => expect(textsOn(wall, 'lobby')).toEqual(['a', 'b', 'mine', 'theirs'])],
    [
      [swap('a', 'b')],
      [set('screens.lobby.title', 'Hall')],
      (wall) => expect(wall.screens.lobby).toMatchObject({ title: 'Hall', areas: ['b a'] }),
    ],
    [
      [rename('door')],
      [add('new')],
      (wall) =>
        expect([Object.keys(wall.screens), wall.playlist.screens, textsOn(wall, 'door')]).toEqual([
          ['door', 'staff'],
          ['door', 'staff'],
          ['a', 'b', 'new'],
        ]),
    ],
    [[add('new')], [rename('door')], (wall) => expect(textsOn(wall, 'door')).toEqual(['a', 'b', 'new'])],
    [
      [swap('a', 'b')],
      [remove('b')],
      (wall) => expect([wall.screens.lobby.areas, wall.panels.b]).toEqual([['. a'], undefined]),
    ],
    [
      [set('panels.a.unit', 'kW')],
      [set('panels.a.title', 'Load')],
      (wall) => expect(wall.panels.a).toMatchObject({ unit: 'kW', title: 'Load' }),
    ],
    [
      [set('panels.e.columns.0.heading', 'Who')],
      [set('panels.e.columns.1.format', 'mask')],
      (wall) =>
        expect(wall.panels.e.columns).toEqual([
          { field: 'name', heading: 'Who' },
          { field: 'phone', format: 'mask' },
        ]),
    ],
    [
      [set('mapping.0.scale', 2), set('mapping.1', undefined)],
      [set('mapping.0.unit', 'C')],
      (wall) => expect(wall.mapping).toEqual([{ topic: 'x', value: '/t', scale: 2, unit: 'C' }]),
    ],
    [
      [set('metrics.t', undefined)],
      [set('metrics.h', { unit: '%' })],
      (wall) => expect(wall.metrics).toEqual({ h: { unit: '%' } }),
    ],
    [
      [set('panels.a.kind', 'gauge')],
      [set('panels.a.title', 'Load')],
      (wall) => expect(wall.panels.a).toMatchObject({ kind: 'gauge', title: 'Load' }),
    ],
  ]) {
    const { wall, conflicts } = combine(editor(BASE, ...mine), editor(BASE, ...theirs), 'mine');
    expect(conflicts, String(check)).toEqual([]);
    check(wall);
  }
});

test('where both changed one thing, the answer decides', () => {
  const areas = (wall) => plainly(wall).screens.staff.areas.join('/');
  for (const [mine, theirs, asked, read, ifMine, ifTheirs] of [
    [[set('title', 'M')], [set('title', 'T')], 'title', (wall) => wall.title, 'M', 'T'],
    [[rename('m')], [rename('t')], 'screens.m.name', (wall) => wall.playlist.screens[0], 'm', 't'],
    [
      [set('panels.b.unit', 'kW')],
      [remove('b')],
      'panels.b',
      (wall) => [wall.screens.lobby.areas[0], wall.panels.b?.unit],
      ['a b', 'kW'],
      ['a .', undefined],
    ],
    [
      [add('new')],
      [rename(undefined)],
      'screens.lobby',
      (wall) => Object.keys(plainly(wall).panels).sort().join(''),
      'abcdetext',
      'cde',
    ],
    [[open('staff'), swap('c', 'e')], [open('staff'), swap('d', 'e')], 'screens.staff', areas, 'e d/c c', 'c e/d d'],
    [
      [set('panels.a.kind', 'gauge')],
      [set('panels.a.window', '1h')],
      'panels.a',
      (wall) => [wall.panels.a.kind, wall.panels.a.window],
      ['gauge', undefined],
      ['stat', '1h'],
    ],
    [
      [set('panels.a.key', 'other')],
      [set('panels.a.format', 'percent')],
      'panels.a',
      (wall) => [wall.panels.a.key, wall.panels.a.format],
      ['other', undefined],
      ['A', 'percent'],
    ],
    [
      [set('panels.a.field', 'cars')],
      [set('panels.a.unit', 'kW')],
      'panels.a',
      (wall) => [wall.panels.a.field, wall.panels.a.unit],
      ['cars', undefined],
      [undefined, 'kW'],
    ],
    [
      [set('mapping.0.value', '/m')],
      [set('mapping.0.value', '/n')],
      'mapping.0',
      (wall) => wall.mapping.map(({ value }) => value),
      ['/m', '/h'],
      ['/n', '/h'],
    ],
    [
      [set('mapping.0.topic', '#')],
      [set('mapping.0.scale', 2)],
      'mapping.0',
      (wall) => wall.mapping[0],
      { topic: '#', value: '/t' },
      { topic: 'x', value: '/t', scale: 2 },
    ],
    [
      [set('panels.e.columns.1.field', 'firm')],
      [set('panels.e.columns.1.format', 'mask')],
      'panels.e.columns.1',
      (wall) => wall.panels.e.columns.slice(1),
      [{ field: 'firm' }],
      [{ field: 'phone', format: 'mask' }],
    ],
    [
      [set('panels.e.columns.1.field', 'card')],
      [set('panels.e.columns', [...BASE.panels.e.columns, { field: 'card', format: 'mask' }])],
      'panels.e.columns',
      (wall) => wall.panels.e.columns.slice(1),
      [{ field: 'card' }],
      [{ field: 'phone' }, { field: 'card', format: 'mask' }],
    ],
    [
      [set('mapping.1', { ...BASE.mapping[0], scale: 2 })],
      [set('mapping.0.unit', 'C')],
      'mapping',
      (wall) => wall.mapping.map(({ topic }) => topic),
      ['x', 'x'],
      ['x', 'y'],
    ],
  ]) {
    for (const [side, expected] of [
      ['mine', ifMine],
      ['theirs', ifTheirs],
    ]) {
      const { wall, conflicts } = combine(editor(BASE, ...mine), editor(BASE, ...theirs), side);
      expect([conflicts.map(({ path }) => path.join('.')), read(wall)], `${asked}, ${side}`).toEqual([
        [asked],
        expected,
      ]);
    }
  }
});

/** A seeded source of whole numbers below a limit. */
function seeded(seed) {
  let state = seed * 2_654_435_761 + 1;
  return (limit) => Math.floor(((state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32) * limit);
}

function changeAtRandom(edits, below, side) {
  const pick = (items) => items[below(items.length)];
  const text = `${side}${below(1000)}`;
  edits.show(pick(edits.screenNames()) ?? '');
  if (!edits.screen) return blank(edits);
  const form = pick(['areas', 'areas', 'areas', ...FORMS]);
  const ids = [...openGrid(edits, form).boxes.keys()];
  const id = pick(ids);
  const others = edits.names('panels').filter((other) => !ids.includes(other));
  const name = pick(['lobby', 'door', 'hall', 'screen']);
  const changes = [
    set(pick(['title', 'metrics.t.unit', 'metrics.h.name', 'playlist.every', `screens.${edits.screen}.title`]), text),
    set('metrics.t', undefined),
    set('playlist.screens', [edits.screen]),
    blank,
    copyScreen,
    () => addPanel(edits, form, { kind: 'notice', title: 'Text', text }),
    () => others.length && addPanel(edits, form, pick(others)),
    () => edits.screenNames().includes(name) || renameScreen(edits, name),
    () => below(2) && renameScreen(edits),
    () => id && edits.set(['panels', id, pick(['title', 'empty'])], text),
    () => id && removePanel(edits, form, id),
    arrange((grid) => grids.swap(grid, id, pick(ids)), form),
    arrange(
      (grid) =>
        id &&
        grids.resize(
          grid,
          id,
          grid.boxes.get(id).map((line) => line + below(3) - 1),
        ),
      form,
    ),
  ];
  pick(changes)(edits);
  if (edits.wall.playlist && !edits.wall.playlist.screens) edits.set(['playlist'], undefined);
}

/**
 * A wall as separate facts, each of which an editor can change: a setting's value, a panel being on a screen, and its
 * box.
 */
function factsOf(wall) {
  const facts = new Map();
  const note = (value, path) =>
    isTable(value)
      ? Object.entries(value).forEach(([name, inner]) => note(inner, `${path}.${name}`))
      : facts.set(path, value);
  const { screens = {}, playlist, ...rest } = wall;
  for (const [name, value] of Object.entries(rest)) note(value, name);
  note(playlist?.every, 'playlist.every');
  note(
    playlist?.screens.map((name) => screenId(name, screens[name])),
    'playlist.screens',
  );
  for (const [name, screen] of Object.entries(screens)) {
    const path = `screens.${screenId(name, screen)}`;
    note({ name, title: screen.title }, path);
    for (const form of FORMS) {
      for (const id of gridOf(screen, form).boxes.keys()) facts.set(`${path}.${form}.${id}`, true);
    }
  }
  return facts;
}

/** Whether a conflict that went against a side accounts for a fact of that side's wall. */
function accountsFor(conflict, fact, walls) {
  const [section, name] = conflict.path;
  if (section === 'screens') {
    const screens = walls.flatMap((wall) => Object.entries(wall.screens ?? {}));
    const ids = screens.filter(([known]) => known === name).map((entry) => screenId(...entry));
    if (conflict.of !== 'removal') {
      return !conflict.of && ids.some((id) => fact === `screens.${id}.${conflict.path[2]}`);
    }
    const panels = screens
      .filter((entry) => ids.includes(screenId(...entry)))
      .flatMap(([, screen]) => [...idsOn(screen)]);
    return (
      fact.startsWith('playlist') ||
      ids.some((id) => fact.startsWith(`screens.${id}.`)) ||
      panels.some((id) => fact.startsWith(`panels.${id}.`))
    );
  }
  return (
    `${fact}.`.startsWith(`${conflict.path.join('.')}.`) || (conflict.of === 'removal' && fact.endsWith(`.${name}`))
  );
}

test('no change is lost unless it was shown as a conflict, and what comes out is a whole wall', () => {
  const failures = [];
  let asked = 0;
  for (let seed = 1; seed <= Number(process.env.KEYWALL_CASES ?? 400); seed++) {
    const below = seeded(seed);
    const sides = { mine: editor(BASE), theirs: editor(BASE) };
    for (const [side, edits] of Object.entries(sides)) {
      for (let steps = 1 + below(5); steps > 0; steps--) changeAtRandom(edits, below, side);
    }
    const { wall, conflicts, renamed } = combine(sides.mine, sides.theirs, () => ['mine', 'theirs'][below(2)]);
    const walls = [BASE, sides.mine.wall, sides.theirs.wall];
    const before = factsOf(BASE);
    const after = factsOf(wall);
    const fail = (what) => failures.push(`seed ${seed}: ${what}`);
    asked += conflicts.length;

    for (const [side, edits] of Object.entries(sides)) {
      const own = factsOf(edits.wall);
      const lost = [...new Set([...before.keys(), ...own.keys()])].filter(
        (fact) => !isEqual(before.get(fact), own.get(fact)) && !isEqual(own.get(fact), after.get(fact)),
      );
      const isTold = (fact) =>
        conflicts.some((conflict) => conflict.side !== side && accountsFor(conflict, fact, walls)) ||
        renamed.some(({ to }) => after.get(fact) === to);
      for (const fact of lost.filter((one) => !isTold(one))) fail(`${side} lost ${fact}`);

      // A panel that one side has moved is where that side put it, unless the layout was in conflict or it made room
      // for a new one.
      for (const [name, screen] of Object.entries(edits.wall.screens ?? {})) {
        const old = BASE.screens[screenId(name, screen)];
        const merged = Object.entries(wall.screens ?? {}).find(
          (entry) => screenId(...entry) === screenId(name, screen),
        )?.[1];
        const isSameSet = (other) =>
          isEqual([...gridOf(other, 'areas').boxes.keys()].sort(), [...gridOf(old, 'areas').boxes.keys()].sort());
        if (
          !old ||
          !merged ||
          !isSameSet(screen) ||
          conflicts.some((conflict) => conflict.of && conflict.side !== side)
        ) {
          continue;
        }
        const all = grids.onOneScale({
          old: gridOf(old, 'areas'),
          own: gridOf(screen, 'areas'),
          merged: gridOf(merged, 'areas'),
        });
        for (const [id, box] of [...all.own.boxes].filter(
          ([one, place]) => !isEqual(place, all.old.boxes.get(one)) && all.merged.boxes.has(one),
        )) {
          const now = all.merged.boxes.get(id);
          if (isSameSet(merged) ? !isEqual(now, box) : !grids.contains(box, now) && !grids.contains(now, box)) {
            fail(`${side} lost the place of ${id}`);
          }
        }
      }
    }
    for (const [fact, value] of after) {
      if (
        !walls.some((one) => isEqual(factsOf(one).get(fact), value)) &&
        !renamed.some(({ to }) => to === value) &&
        fact !== 'playlist.screens'
      ) {
        fail(`nobody made ${fact}`);
      }
    }
    const placed = new Set(Object.values(wall.screens ?? {}).flatMap((screen) => [...idsOn(screen)]));
    for (const id of [...placed].filter((one) => !getIn(wall, ['panels', one, 'kind']))) {
      fail(`${id} is placed and does not exist`);
    }
    for (const id of Object.keys(wall.panels ?? {}).filter((one) => !placed.has(one) && !BASE.panels[one])) {
      fail(`the new ${id} is on no screen`);
    }
  }
  expect(failures.slice(0, 20)).toEqual([]);
  expect(asked).toBeGreaterThan(50);
});

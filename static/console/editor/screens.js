// What the editor does to the draft's screens and panels. Each function is one step to undo.

import { getIn, listOf, setIn } from '../json.js';
import { screenId } from '../merge/wall.js';
import { freeScreenName, newPanelId, randomId } from '../names.js';
import * as grids from './grid.js';
import { FORMS, SIZES, gridOf, idsOn, withGrid } from './placement.js';

/** @import { Edits } from '../edits.js' */
/** @import { Form } from './placement.js' */

/** The least that a panel needs to be read on the wall. One number or one line of text needs less height. */
const LEAST_SIDE_PX = 240;
const LEAST_HEIGHT_PX = new Map([
  ['stat', 160],
  ['notice', 80],
]);

/** @param {Edits} draft @returns {any[]} */
export const kindsOf = (draft) => draft.surroundings.schema.properties.panels.additionalProperties.anyOf;

/**
 * The schema of a kind's options.
 * @param {Edits} draft
 * @param {string} kind
 * @returns {Record<string, any>}
 */
export const propertiesOf = (draft, kind) => kindsOf(draft).find(({ title }) => title === kind)?.properties ?? {};

/**
 * A panel's settings. An id that has none, and is a kind's name, stands for a panel of that kind.
 * @param {Edits} draft
 * @param {string} id
 */
export const panelOf = (draft, id) => ({ kind: id, ...draft.get(['panels', id]) });

/** @param {Edits} draft @param {string} id */
export const screensWith = (draft, id) =>
  draft.screenNames().filter((name) => idsOn(draft.get(['screens', name])).has(id));

/**
 * The open screen's grid in one form, with the room that each of its panels needs.
 * @param {Edits} draft
 * @param {Form} form
 * @param {(id: string) => string} [kindOf]
 * @returns {grids.Grid}
 */
export function openGrid(draft, form, kindOf = (id) => panelOf(draft, id).kind) {
  const grid = gridOf(draft.get(['screens', draft.screen]), form);
  const [width, height] = SIZES[form];
  const leastSize = (/** @type {string} */ id) => [
    Math.ceil(((LEAST_HEIGHT_PX.get(kindOf(id)) ?? LEAST_SIDE_PX) * grid.rows) / height),
    Math.ceil((LEAST_SIDE_PX * grid.columns) / width),
  ];
  return { ...grid, leastSize };
}

/** @param {any} screen @param {Map<string, string>} ids */
function withIds(screen, ids) {
  const renamed = FORMS.filter((form) => screen[form]).map((form) => [
    form,
    listOf(screen[form]).map((line) =>
      grids
        .cellsOf(line)
        .map((id) => ids.get(id) ?? id)
        .join(' '),
    ),
  ]);
  return { ...screen, ...Object.fromEntries(renamed) };
}

/**
 * Deletes those of `ids` that no screen shows, since they would go on raising alarms.
 * @param {Edits} draft
 * @param {any} wall
 * @param {Iterable<string>} ids
 */
function withoutUnplaced(draft, wall, ids) {
  const screens = Object.values({ ...wall.screens, ...draft.surroundings.file.screens }).map(idsOn);
  return [...ids]
    .filter((id) => !screens.some((shown) => shown.has(id)))
    .reduce((rest, id) => setIn(rest, ['panels', id], undefined), wall);
}

/**
 * Adds a panel to the open screen. Returns its id, or nothing if the screen has no room for it.
 * @param {Edits} draft
 * @param {Form} form
 * @param {any} panel a new panel's options, or an existing panel's id
 * @param {boolean} [takesAnyRoom]
 */
export function addPanel(draft, form, panel, takesAnyRoom) {
  const path = ['screens', draft.screen];
  const isNew = typeof panel !== 'string';
  const id = isNew ? newPanelId(panel.title ?? panel.kind) : panel;
  const kindOf = (/** @type {string} */ other) => (isNew && other === id ? panel : panelOf(draft, other)).kind;
  const grid = grids.add(openGrid(draft, form, kindOf), id, takesAnyRoom);
  if (!grid) return undefined;
  draft.replace(
    setIn(isNew ? setIn(draft.wall, ['panels', id], panel) : draft.wall, path, withGrid(draft.get(path), form, grid)),
  );
  return id;
}

/**
 * Removes a panel. Taken from the landscape form, it leaves the screen; taken from another, it leaves only that form.
 * @param {Edits} draft
 * @param {Form} form
 * @param {string} id
 */
export function removePanel(draft, form, id) {
  const path = ['screens', draft.screen];
  const screen = withGrid(draft.get(path), form, grids.remove(gridOf(draft.get(path), form), id));
  draft.replace(withoutUnplaced(draft, setIn(draft.wall, path, screen), [id]));
}

/**
 * Copies a panel's options, with the settings file's paths turned into uploads, which is how a draft must name them.
 * @param {Edits} draft
 * @param {string} id
 */
export function copyOf(draft, id) {
  const panel = panelOf(draft, id);
  for (const name of ['image', 'images', 'geojson'].filter((name) => panel[name])) {
    panel[name] = Array.isArray(panel[name])
      ? panel[name].map((path) => draft.asUpload(path))
      : draft.asUpload(panel[name]);
  }
  return panel;
}

/**
 * Puts a copy in the place of one of the file's panels, and returns its id.
 * @param {Edits} draft
 * @param {string} id
 */
export function unlockPanel(draft, id) {
  if (draft.isLocked(['screens', draft.screen])) copyScreen(draft);
  const copy = newPanelId(id);
  const path = ['screens', draft.screen];
  const panel = copyOf(draft, id);
  draft.replace(
    setIn(setIn(draft.wall, ['panels', copy], panel), path, withIds(draft.get(path), new Map([[id, copy]]))),
  );
  return copy;
}

/**
 * The new screen has panels of its own, so that changing one changes no other screen. Only the file's are shared.
 * @param {Edits} draft
 * @param {string} wanted
 * @param {any} screen
 * @param {{ panels?: Record<string, any>, watch?: any[] }} [more] what the screen needs that the draft lacks
 */
export function addScreen(draft, wanted, screen, { panels = {}, watch = [] } = {}) {
  const name = freeScreenName(wanted, draft.screenNames());
  const ids = new Map();
  let { wall } = draft;
  for (const id of idsOn(screen)) {
    const given = getIn(panels, [id]);
    if (!given && draft.isLocked(['panels', id])) continue;
    ids.set(id, newPanelId(id));
    wall = setIn(wall, ['panels', ids.get(id)], given ? { kind: id, ...given } : panelOf(draft, id));
  }
  const watched = [...listOf(draft.surroundings.file.watch), ...listOf(wall.watch)];
  const unwatched = watch.filter(
    (queue) =>
      !watched.some((known) => ['preset', 'queue', 'connection'].every((field) => known[field] === queue[field])),
  );
  if (unwatched.length) wall = { ...wall, watch: [...listOf(wall.watch), ...unwatched] };
  draft.screen = name;
  draft.replace(setIn(wall, ['screens', name], { ...withIds(screen, ids), id: randomId() }));
}

/** @param {Edits} draft */
export function copyScreen(draft) {
  addScreen(draft, draft.screen, draft.get(['screens', draft.screen]));
}

/**
 * @param {Edits} draft
 * @param {string} [name] the open screen's new name; with none, the screen is deleted
 */
export function renameScreen(draft, name) {
  const { screen: old, wall } = draft;
  const renamed = (/** @type {string} */ known) => (known !== old ? [known] : name ? [name] : []);
  const screens = Object.entries(wall.screens).flatMap(([known, screen]) =>
    renamed(known).map((next) => [next, next === known ? screen : { ...screen, id: screenId(known, screen) }]),
  );
  const turns = listOf(wall.playlist?.screens).flatMap(renamed);
  const next = setIn(
    setIn(wall, ['screens'], screens.length ? Object.fromEntries(screens) : undefined),
    ['playlist'],
    turns.length ? { ...wall.playlist, screens: turns } : undefined,
  );
  draft.screen = name ?? '';
  draft.replace(withoutUnplaced(draft, next, idsOn(wall.screens[old])));
}

// What the editor does to the draft's screens and panels. Each function is one step to undo.

import { t } from '../../words.js';
import { getIn, listOf, setIn } from '../json.js';
import { asUpload } from '../uploads.js';
import * as grids from './grid.js';
import { FORMS, gridOf, idsOn, withGrid } from './placement.js';

/**
 * @typedef {import('../draft.js').Draft} Draft
 * @typedef {import('./placement.js').Form} Form
 */

/** @param {Draft} draft @returns {any[]} */
export const kindsOf = (draft) => draft.around.schema.properties.panels.additionalProperties.anyOf;

/**
 * A kind's name stands for a panel of that kind.
 * @param {Draft} draft
 * @param {string} id
 */
export const panelOf = (draft, id) => ({ kind: id, ...draft.get(['panels', id]) });

/** @param {Draft} draft @param {string} id */
export const screensWith = (draft, id) => draft.screenNames().filter((name) => idsOn(draft.get(['screens', name])).has(id));

/**
 * @param {string} wanted
 * @param {string[]} taken
 */
export function freeName(wanted, taken) {
  const words = wanted.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['panel'];
  const stem = [...words.join('-')].slice(0, 30).join('').replace(/-\d*$/, '');
  let name = /^\d+$/.test(stem) ? `n${stem}` : stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

/** @param {Draft} draft @param {any} wall @param {string} wanted */
const freeId = (draft, wall, wanted) => freeName(wanted, [...draft.names('panels'), ...Object.keys(wall.panels ?? {}), ...kindsOf(draft).map(({ title }) => title), 'frame']);

/** @param {any} screen @param {Map<string, string>} ids */
function withIds(screen, ids) {
  const renamed = FORMS.filter((form) => screen[form]).map((form) => [form, listOf(screen[form]).map((line) => grids.cellsOf(line).map((id) => ids.get(id) ?? id).join(' '))]);
  return { ...screen, ...Object.fromEntries(renamed) };
}

/**
 * Panels that no screen shows would go on raising alarms.
 * @param {Draft} draft
 * @param {any} wall
 * @param {Iterable<string>} ids
 */
function withoutUnplaced(draft, wall, ids) {
  const screens = Object.values({ ...wall.screens, ...draft.around.file.screens }).map(idsOn);
  return [...ids].filter((id) => !screens.some((shown) => shown.has(id))).reduce((rest, id) => setIn(rest, ['panels', id], undefined), wall);
}

/**
 * Returns its id.
 * @param {Draft} draft
 * @param {Form} form
 * @param {any} panel its options, or the id of one that there is
 * @param {boolean} [takesAnyRoom]
 */
export function addPanel(draft, form, panel, takesAnyRoom) {
  const [path, isNew] = [['screens', draft.screen], typeof panel !== 'string'];
  const id = isNew ? freeId(draft, draft.wall, panel.title ?? panel.kind) : panel;
  const grid = grids.add(gridOf(draft.get(path), form), id, takesAnyRoom);
  if (!grid) throw new Error(t('editor.full'));
  draft.replace(setIn(isNew ? setIn(draft.wall, ['panels', id], panel) : draft.wall, path, withGrid(draft.get(path), form, grid)));
  return id;
}

/** @param {Draft} draft @param {Form} form @param {string} id */
export function removePanel(draft, form, id) {
  const path = ['screens', draft.screen];
  const screen = withGrid(draft.get(path), form, grids.remove(gridOf(draft.get(path), form), id));
  draft.replace(withoutUnplaced(draft, setIn(draft.wall, path, screen), [id]));
}

/**
 * Its options, as the draft may hold them.
 * @param {Draft} draft
 * @param {string} id
 */
export function copyOf(draft, id) {
  const panel = panelOf(draft, id);
  for (const name of ['image', 'images', 'geojson'].filter((name) => panel[name])) {
    panel[name] = Array.isArray(panel[name]) ? panel[name].map((path) => asUpload(draft, path)) : asUpload(draft, panel[name]);
  }
  return panel;
}

/**
 * Puts a copy in the place of one of the file's panels, and returns its id.
 * @param {Draft} draft
 * @param {string} id
 */
export function unlockPanel(draft, id) {
  if (draft.isLocked(['screens', draft.screen])) copyScreen(draft);
  const [copy, path] = [freeId(draft, draft.wall, id), ['screens', draft.screen]];
  const panel = copyOf(draft, id);
  draft.replace(setIn(setIn(draft.wall, ['panels', copy], panel), path, withIds(draft.get(path), new Map([[id, copy]]))));
  return copy;
}

/**
 * Under names that are free.
 * @param {Draft} draft
 * @param {string} wanted
 * @param {any} screen
 * @param {{ panels?: Record<string, any>, watch?: any[] }} [more]
 */
export function addScreen(draft, wanted, screen, { panels = {}, watch = [] } = {}) {
  const [name, ids] = [freeName(wanted, draft.screenNames()), new Map()];
  let { wall } = draft;
  for (const [id, panel] of Object.entries(panels)) {
    const isTaken = draft.names('panels').includes(id) || getIn(wall, ['panels', id]);
    ids.set(id, isTaken ? freeId(draft, wall, id) : id);
    wall = setIn(wall, ['panels', ids.get(id)], { kind: id, ...panel });
  }
  const watched = [...listOf(draft.around.file.watch), ...listOf(wall.watch)];
  const unwatched = watch.filter((queue) => !watched.some((known) => ['preset', 'queue', 'connection'].every((field) => known[field] === queue[field])));
  if (unwatched.length) wall = { ...wall, watch: [...listOf(wall.watch), ...unwatched] };
  draft.screen = name;
  draft.replace(setIn(wall, ['screens', name], withIds(screen, ids)));
}

/**
 * The copy has panels of its own, but for those of the file.
 * @param {Draft} draft
 */
export function copyScreen(draft) {
  const screen = draft.get(['screens', draft.screen]);
  const own = [...idsOn(screen)].filter((id) => !draft.isLocked(['panels', id]) && draft.get(['panels', id]));
  addScreen(draft, draft.screen, screen, { panels: Object.fromEntries(own.map((id) => [id, panelOf(draft, id)])) });
}

/**
 * @param {Draft} draft
 * @param {string} [name] none deletes it
 */
export function renameScreen(draft, name) {
  const { screen: old, wall } = draft;
  const renamed = (/** @type {string} */ known) => (known !== old ? [known] : name ? [name] : []);
  const screens = Object.entries(wall.screens).flatMap(([known, screen]) => renamed(known).map((next) => [next, screen]));
  const turns = listOf(wall.playlist?.screens).flatMap(renamed);
  const next = setIn(setIn(wall, ['screens'], screens.length ? Object.fromEntries(screens) : undefined), ['playlist'], turns.length ? { ...wall.playlist, screens: turns } : undefined);
  draft.screen = name ?? '';
  draft.replace(withoutUnplaced(draft, next, idsOn(wall.screens[old])));
}

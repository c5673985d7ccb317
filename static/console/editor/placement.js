// Reads and changes which panels a screen shows, and where, in its landscape, portrait and wide layouts.

import { isSame, listOf, setIn, without } from '../json.js';
import * as grids from './grid.js';

/**
 * One of a screen's three layouts, by the name of its setting. `areas` is the landscape one.
 * @typedef {'areas' | 'portrait' | 'wide'} Form
 */

/** @type {Form[]} */
export const FORMS = ['areas', 'portrait', 'wide'];

/**
 * The display that each form is edited on, as its width and height in px.
 * @type {Record<Form, number[]>}
 */
export const SIZES = { areas: [1920, 1080], portrait: [1080, 1920], wide: [3840, 1080] };

/** @param {any} screen */
export const idsOn = (screen) =>
  new Set(FORMS.flatMap((form) => listOf(screen?.[form]).flatMap(grids.cellsOf)).filter((id) => id !== '.'));

/**
 * @param {any} screen
 * @param {Form} form
 * @returns {grids.Grid}
 */
export function gridOf(screen, form) {
  if (form !== 'areas' && screen[form]) return grids.parse(listOf(screen[form]), { isUpright: form === 'portrait' });
  const landscape = grids.parse(listOf(screen.areas), screen);
  return form === 'portrait' ? grids.transposed(landscape) : landscape;
}

/**
 * Whether a form is made from the landscape one, and was never arranged by hand.
 * @param {any} screen
 * @param {Form} form
 */
export function followsLandscape(screen, form) {
  return (
    form !== 'areas' &&
    (!screen[form] || (form === 'portrait' && isSame(screen.portrait, grids.stacked(gridOf(screen, 'areas')))))
  );
}

/**
 * Stores one form's grid. A new panel is added to every form, and one removed from the landscape form leaves them all.
 * The other forms may each leave panels out.
 * @param {any} screen
 * @param {Form} form
 * @param {grids.Grid} grid
 */
export function withGrid(screen, form, grid) {
  const known = idsOn(screen);
  const gained = [...grid.boxes.keys()].filter((id) => !known.has(id));
  const lost = form === 'areas' ? [...gridOf(screen, form).boxes.keys()].filter((id) => !grid.boxes.has(id)) : [];
  let next = withLines(screen, form, grids.print(grid));
  for (const other of FORMS.filter((name) => name !== form && screen[name] && lost.length + gained.length > 0)) {
    const before = gridOf(screen, other);
    const rest = lost.some((id) => before.boxes.has(id)) ? grids.closeGaps(lost.reduce(grids.remove, before)) : before;
    next = withLines(next, other, grids.print(gained.reduce((fuller, id) => grids.add(fuller, id) ?? fuller, rest)));
  }
  return form === 'areas' && followsLandscape(screen, 'portrait')
    ? withLines(next, 'portrait', grids.stacked(grid))
    : next;
}

/**
 * Takes a panel out of every form.
 * @param {any} screen
 * @param {string} id
 */
export function withoutPanel(screen, id) {
  const takeOut = (/** @type {any} */ less, /** @type {Form} */ form) => {
    const grid = gridOf(less, form);
    return grid.boxes.has(id) ? withGrid(less, form, grids.remove(grid, id)) : less;
  };
  return FORMS.reduce(takeOut, screen);
}

/**
 * Stores a form's lines. They hold the proportions themselves, so the landscape form loses its `rows` and `columns`.
 * @param {any} screen
 * @param {Form} form
 * @param {string[]} [lines]
 */
function withLines(screen, form, lines) {
  return setIn(without(screen, form === 'areas' ? ['rows', 'columns'] : []), [form], lines);
}

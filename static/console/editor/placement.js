// Which panels a screen shows, and where, in each of its forms.

import { isSame, listOf, without } from '../json.js';
import * as grids from './grid.js';

/** @typedef {'areas' | 'portrait' | 'wide'} Form */

/** @type {Form[]} */
export const FORMS = ['areas', 'portrait', 'wide'];

/** @param {any} screen */
export const idsOn = (screen) => new Set(FORMS.flatMap((form) => listOf(screen?.[form]).flatMap(grids.cellsOf)).filter((id) => id !== '.'));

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
 * The other forms gain and lose the same panels. An upright one that was never arranged by hand is made anew.
 * @param {any} screen
 * @param {Form} form
 * @param {grids.Grid} grid
 */
export function withGrid(screen, form, grid) {
  const before = gridOf(screen, form);
  const next = { ...without(screen, form === 'areas' ? ['rows', 'columns'] : []), [form]: grids.print(grid) };
  for (const other of FORMS.filter((other) => other !== form && screen[other])) {
    let theirs = gridOf(screen, other);
    const [lost, gained] = [[before, grid], [grid, before]].map(([from, to]) => [...from.boxes.keys()].filter((id) => !to.boxes.has(id)));
    if (!lost.length && !gained.length) continue;
    if (lost.length) theirs = grids.closeGaps(lost.reduce(grids.remove, theirs));
    for (const id of gained.filter((id) => !theirs.boxes.has(id))) theirs = grids.add(theirs, id) ?? theirs;
    next[other] = grids.print(theirs);
    if (other === 'areas') next.rows = next.columns = undefined;
  }
  if (form === 'areas' && (!screen.portrait || isSame(screen.portrait, grids.stacked(before)))) next.portrait = grids.stacked(grid);
  return JSON.parse(JSON.stringify(next));
}

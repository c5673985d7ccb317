// Lays one editor's changes over another's, entry by entry.

import { add } from './editor/grid.js';
import { gridOf, idsOn, withGrid } from './editor/placement.js';
import { getIn, isSame, listOf, setIn } from './json.js';

const NAMED = ['screens', 'panels', 'metrics', 'devices', 'groups'];
const LISTED = ['mapping', 'watch'];

const namesIn = (/** @type {any[]} */ ...objects) => [...new Set(objects.flatMap((object) => Object.keys(object ?? {})))];

const placedIn = (/** @type {any} */ wall) => new Set(Object.values(wall.screens ?? {}).flatMap((screen) => [...idsOn(screen)]));

/**
 * My layout, with room made for the panels that they added.
 * @param {any} before
 * @param {any} own
 * @param {any} other
 */
function withTheirAdditions(before, own, other) {
  const known = new Set([...idsOn(before), ...idsOn(own)]);
  const added = [...idsOn(other)].filter((id) => !known.has(id));
  return added.reduce((screen, id) => {
    const grid = add(gridOf(screen, 'areas'), id);
    return grid ? withGrid(screen, 'areas', grid) : screen;
  }, own);
}

/**
 * A screen keeps a panel that the other side deleted, and a panel goes with the last place that it had.
 * @param {any} wall
 * @param {any[]} sides
 */
function withPanelsAsPlaced(wall, sides) {
  const placed = placedIn(wall);
  return sides.flatMap((side) => [...placedIn(side)].map((id) => ({ id, panel: getIn(side, ['panels', id]) })))
    .reduce((mended, { id, panel }) => setIn(mended, ['panels', id], placed.has(id) ? getIn(mended, ['panels', id]) ?? panel : undefined), wall);
}

/**
 * The first screen is the one at `/`, so a renamed one must keep its place.
 * @param {any} wall
 * @param {any} mine
 */
function withScreensOrdered(wall, mine) {
  const names = namesIn(mine.screens, wall.screens).filter((name) => getIn(wall, ['screens', name]));
  return wall.screens ? { ...wall, screens: Object.fromEntries(names.map((name) => [name, wall.screens[name]])) } : wall;
}

/**
 * Where both changed one entry, mine stands, and the entry is among the `clashes`.
 * @param {any} base
 * @param {any} mine
 * @param {any} theirs
 * @returns {{ wall: any, clashes: string[][] }}
 */
export function merge(base, mine, theirs) {
  let wall = theirs;
  const clashes = [];
  for (const section of namesIn(base, mine)) {
    if (LISTED.includes(section)) {
      const [before, own, other] = [base, mine, theirs].map((version) => listOf(version[section]));
      const isIn = (/** @type {any[]} */ list, /** @type {unknown} */ item) => list.some((known) => isSame(known, item));
      const both = [...other.filter((item) => isIn(own, item) || !isIn(before, item)), ...own.filter((item) => !isIn(before, item) && !isIn(other, item))];
      if (before.some((item) => !isIn(own, item) && !isIn(other, item))) clashes.push([section]);
      wall = setIn(wall, [section], both.length ? both : undefined);
      continue;
    }
    for (const path of NAMED.includes(section) ? namesIn(base[section], mine[section]).map((name) => [section, name]) : [[section]]) {
      const [before, own, other] = [base, mine, theirs].map((version) => getIn(version, path));
      if (isSame(before, own) || isSame(own, other)) continue;
      if (!isSame(before, other)) clashes.push(path);
      wall = setIn(wall, path, section === 'screens' && before && own ? withTheirAdditions(before, own, other) : own);
    }
  }
  const [firstBefore, myFirst] = [base, mine].map(({ screens }) => namesIn(screens)[0]);
  return { wall: withPanelsAsPlaced(firstBefore === myFirst ? wall : withScreensOrdered(wall, mine), [mine, theirs]), clashes };
}

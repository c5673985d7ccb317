// Settles the screens and panels that one editor removed while the other worked on them.
// The side that gives way is changed to agree, so that the rest of the merge never meets such a pair.

import * as grids from '../editor/grid.js';
import { FORMS, gridOf, idsOn, withGrid, withoutPanel } from '../editor/placement.js';
import { getIn, isEqual, listOf, setIn } from '../json.js';

/** @import { Settle, Versions } from './values.js' */

/** @typedef {Versions<any>} Walls The three versions of a wall. */

/**
 * How to treat one section's entries.
 * @typedef {object} Section
 * @property {string} name
 * @property {(walls: { base: any, keeper: any, remover: any }, key: string) => boolean} wasWorkedOn
 * @property {(wall: any, base: any, key: string) => any} restore
 * @property {(wall: any, remover: any, key: string) => any} remove
 */

/** @type {(wall: any, id: string) => string[]} */
const screensWith = (wall, id) => Object.keys(wall.screens ?? {}).filter((key) => idsOn(wall.screens[key]).has(id));

/** @type {(wall: any, base: any, path: string[]) => boolean} */
const isChanged = (wall, base, path) => !isEqual(getIn(wall, path), getIn(base, path));

/** @type {Section} */
const SCREENS = {
  name: 'screens',
  wasWorkedOn({ base, keeper, remover }, key) {
    const goneWithIt = [...idsOn(base.screens[key])].filter((id) => !getIn(remover, ['panels', id]));
    const isInNewPlaylist = listOf(keeper.playlist?.screens).includes(key) && isChanged(keeper, base, ['playlist']);
    return (
      isChanged(keeper, base, ['screens', key]) ||
      goneWithIt.some((id) => isChanged(keeper, base, ['panels', id])) ||
      isInNewPlaylist
    );
  },
  restore(wall, base, key) {
    const withPanel = (/** @type {any} */ fuller, /** @type {string} */ id) =>
      setIn(fuller, ['panels', id], getIn(fuller, ['panels', id]) ?? getIn(base, ['panels', id]));
    const restored = [...idsOn(base.screens[key])].reduce(withPanel, setIn(wall, ['screens', key], base.screens[key]));
    const turns = listOf(base.playlist?.screens);
    const hasOnlyLostItsTurn =
      turns.includes(key) &&
      isEqual(
        listOf(wall.playlist?.screens),
        turns.filter((other) => other !== key),
      );
    return hasOnlyLostItsTurn
      ? { ...restored, playlist: { ...(wall.playlist ?? base.playlist), screens: turns } }
      : restored;
  },
  remove(wall, remover, key) {
    const rest = setIn(wall, ['screens', key], undefined);
    const goneWithIt = [...idsOn(wall.screens[key])].filter(
      (id) => !screensWith(rest, id).length && !getIn(remover, ['panels', id]),
    );
    return goneWithIt.reduce((less, id) => setIn(less, ['panels', id], undefined), rest);
  },
};

/** @type {Section} */
const PANELS = {
  name: 'panels',
  wasWorkedOn({ base, keeper }, id) {
    return (
      isChanged(keeper, base, ['panels', id]) ||
      screensWith(keeper, id).some((key) => !screensWith(base, id).includes(key))
    );
  },
  restore(wall, base, id) {
    const putBack = (/** @type {any} */ fuller, /** @type {string} */ key) => {
      const screen = getIn(fuller, ['screens', key]);
      if (!screen || idsOn(screen).has(id)) return fuller;
      const form = FORMS.find((name) => gridOf(base.screens[key], name).boxes.has(id)) ?? 'areas';
      const grid = grids.add(gridOf(screen, form), id, true);
      return grid ? setIn(fuller, ['screens', key], withGrid(screen, form, grid)) : fuller;
    };
    return screensWith(base, id).reduce(putBack, setIn(wall, ['panels', id], base.panels[id]));
  },
  remove(wall, _, id) {
    const takeOff = (/** @type {any} */ less, /** @type {string} */ key) =>
      setIn(less, ['screens', key], withoutPanel(less.screens[key], id));
    return screensWith(wall, id).reduce(takeOff, setIn(wall, ['panels', id], undefined));
  },
};

/**
 * @param {Walls} walls
 * @param {Settle} settle
 * @returns {Walls}
 */
export function settleRemovals(walls, settle) {
  const { base } = walls;
  const sides = { mine: walls.mine, theirs: walls.theirs };
  for (const section of [SCREENS, PANELS]) {
    for (const key of Object.keys(base[section.name] ?? {})) {
      const path = [section.name, key];
      const mine = getIn(sides.mine, path);
      const theirs = getIn(sides.theirs, path);
      if (Boolean(mine) === Boolean(theirs)) continue;
      const keeper = mine ? 'mine' : 'theirs';
      const remover = mine ? 'theirs' : 'mine';
      if (!section.wasWorkedOn({ base, keeper: sides[keeper], remover: sides[remover] }, key)) continue;
      if (settle({ path, of: 'removal', mine, theirs }) === keeper) {
        sides[remover] = section.restore(sides[remover], base, key);
      } else sides[keeper] = section.remove(sides[keeper], sides[remover], key);
    }
  }
  return { base, ...sides };
}

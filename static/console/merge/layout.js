// Merges two editors' layouts of one screen, panel by panel.

import * as grids from '../editor/grid.js';
import { FORMS, followsLandscape, gridOf } from '../editor/placement.js';
import { isEqual, only } from '../json.js';
import { mapVersions, onlyChanger } from './values.js';

/** @import { Form } from '../editor/placement.js' */
/** @import { Settle, Side, Versions } from './values.js' */

/** @typedef {Versions<grids.Grid>} Grids The three versions of a layout. */

const LANDSCAPE = ['areas', 'rows', 'columns'];
/** A screen's settings that say where its panels are. */
export const LAYOUT = [...LANDSCAPE, 'portrait', 'wide'];

/**
 * Whichever arrangement is kept, it has the panels that either side added, and none that either removed.
 * @param {Versions<any>} screens
 * @param {string[]} path
 * @param {Settle} settle
 */
export function mergeLayout(screens, path, settle) {
  const layouts = mapVersions(screens, (screen) => only(screen, LAYOUT));
  const changer = onlyChanger(layouts);
  if (changer) return layouts[changer];

  /** @type {Side | undefined} */
  let chosen;
  const arranged = (/** @type {Form} */ form) => {
    const all = grids.onOneScale(mapVersions(layouts, (layout) => gridOf(layout, form)));
    const members = membersOf(all);
    const follows = mapVersions(layouts, (layout) => followsLandscape(layout, form));
    const yields = (/** @type {Side} */ side) =>
      (follows.base && follows[side]) || hasOnlyMadeRoom(all.base, all[side]);
    const standing = () => {
      if (yields('mine')) return 'theirs';
      if (yields('theirs')) return 'mine';
      return (chosen ??= settle({
        path,
        of: 'layout',
        mine: gridOf(layouts.mine, form),
        theirs: gridOf(layouts.theirs, form),
      }));
    };
    return grids.print(withBothMoves(all, members) ?? withMembers(gridOf(layouts[standing()], form), members));
  };

  const landscapes = mapVersions(layouts, (layout) => only(layout, LANDSCAPE));
  const landscapeChanger = onlyChanger(landscapes);
  const merged = landscapeChanger ? landscapes[landscapeChanger] : { areas: arranged('areas') };
  for (const form of FORMS.filter((name) => name !== 'areas')) {
    const isByHand = !followsLandscape(layouts.mine, form) || !followsLandscape(layouts.theirs, form);
    const lines = isByHand ? arranged(form) : form === 'portrait' && grids.stacked(gridOf(merged, 'areas'));
    if (lines) merged[form] = lines;
  }
  return merged;
}

/** @param {Grids} all */
function membersOf({ base, mine, theirs }) {
  const stays = (/** @type {string} */ id) => !base.boxes.has(id) || (mine.boxes.has(id) && theirs.boxes.has(id));
  return [...new Set([...theirs.boxes.keys(), ...mine.boxes.keys()])].filter(stays);
}

/**
 * Puts each panel where the side that moved it put it. Returns nothing if both moved one, or if two would overlap.
 * @param {Grids} all
 * @param {string[]} members
 */
function withBothMoves(all, members) {
  /** @type {grids.Grid | undefined} */
  let grid = { ...all.base, boxes: new Map() };
  for (const id of members) {
    const boxes = mapVersions(all, ({ boxes: places }) => places.get(id));
    const mover = onlyChanger(boxes);
    const box = mover && boxes[mover];
    grid = grid && box && grids.put(grid, id, box);
  }
  return grid && grids.isPrintable(grid) ? grid : undefined;
}

/**
 * Whether panels have changed only as the editor changes them by itself: to make room for a new one, or to fill a gap.
 * @param {grids.Grid} before
 * @param {grids.Grid} after
 */
function hasOnlyMadeRoom(before, after) {
  const added = [...after.boxes].filter(([id]) => !before.boxes.has(id)).map(([, box]) => box);
  const closed = withMembers(
    before,
    [...before.boxes.keys()].filter((id) => after.boxes.has(id)),
  );
  return [...after.boxes].every(([id, box]) => {
    const old = before.boxes.get(id);
    if (!old || isEqual(box, old) || isEqual(box, closed.boxes.get(id))) return true;
    return grids.contains(old, box) && added.some((other) => grids.contains(old, other));
  });
}

/**
 * @param {grids.Grid} grid
 * @param {string[]} members
 */
function withMembers(grid, members) {
  const extra = [...grid.boxes.keys()].filter((id) => !members.includes(id));
  const missing = members.filter((id) => !grid.boxes.has(id));
  const changed = missing.reduce((fuller, id) => grids.add(fuller, id) ?? fuller, extra.reduce(grids.remove, grid));
  return extra.length ? grids.closeGaps(changed) : changed;
}

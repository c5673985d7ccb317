// Merges two editors' walls. Every change of either is kept, unless it is passed to `settle` as a conflict.

import { idsOn } from '../editor/placement.js';
import { PLACE } from '../editor/source-options.js';
import { getIn, isEqual, listOf, only, setIn, without } from '../json.js';
import { freeScreenName } from '../names.js';
import { LAYOUT, mergeLayout } from './layout.js';
import { settleRemovals } from './removals.js';
import { mapVersions, mergeEntries, mergeValue, mergeWhole } from './values.js';

/** @import { Settle } from './values.js' */

/** @typedef {import('./values.js').Versions<any>} Versions The three versions of a wall, or of a part of one. */

/**
 * The result of a merge.
 * @typedef {object} Merged
 * @property {any} wall
 * @property {{ from: string, to: string }[]} renamed my screens whose names one of theirs has
 */

/** The sections that are no more than their entries, so that emptying one is not removing it. */
const TABLES = ['screens', 'panels', 'metrics', 'devices', 'groups', 'translations'];
const LISTS = ['mapping', 'watch'];
/** What a panel shows, and as what. */
const SUBJECT = ['kind', 'field', ...PLACE];
/** The options that mean the same whatever its subject is. */
const FOR_ANY_SUBJECT = ['title', 'empty', 'max_age', 'alarms', 'public'];

/**
 * What a screen is known by, through every rename. One that was never renamed needs no id.
 * @param {string} name
 * @param {any} screen
 * @returns {string}
 */
export const screenId = (name, screen) => screen.id ?? name;

/**
 * @param {Versions} walls
 * @param {Settle} settle
 * @param {string[]} [reserved] the names of the settings file's screens
 * @returns {Merged}
 */
export function mergeWalls(walls, settle, reserved = []) {
  const keyed = mapVersions(walls, withScreensKeyed);
  const nameOf = (/** @type {string} */ key) =>
    [keyed.mine, keyed.theirs, keyed.base].map((wall) => getIn(wall, ['screens', key, 'name'])).find(Boolean) ?? key;
  const named = (/** @type {any} */ keys) => keys && listOf(keys).map(nameOf);
  /**
   * Puts screens' names in place of their keys, since a person is shown the conflict.
   * @type {Settle}
   */
  const settleByName = (conflict) => {
    const {
      path: [section, key, ...rest],
      mine,
      theirs,
    } = conflict;
    if (section === 'screens') return settle({ ...conflict, path: [section, nameOf(key), ...rest] });
    if (section !== 'playlist' || key === 'every') return settle(conflict);
    const shown = (/** @type {any} */ value) =>
      key ? named(value) : value && { ...value, screens: named(value.screens) };
    return settle({ ...conflict, mine: shown(mine), theirs: shown(theirs) });
  };
  const agreed = settleRemovals(keyed, settleByName);
  const merged = mergeEntries(agreed, (section, name) => mergeSection(section, name, settleByName));
  return withScreensNamed(withoutOrphans(merged, agreed), keyed.theirs, reserved);
}

/**
 * @param {Versions} versions
 * @param {string} section
 * @param {Settle} settle
 */
function mergeSection(versions, section, settle) {
  let merged;
  if (TABLES.includes(section)) {
    const mergeEntry = { screens: mergeScreen, panels: mergePanel }[section] ?? mergeValue;
    merged = mergeEntries(
      mapVersions(versions, (table) => table ?? {}),
      (entry, name) => mergeEntry(entry, [section, name], settle),
    );
  } else if (LISTS.includes(section)) {
    merged = mergeValue(mapVersions(versions, listOf), [section], settle);
  } else {
    return mergeValue(versions, [section], settle);
  }
  return Object.keys(merged).length ? merged : undefined;
}

/**
 * @param {Versions} screens
 * @param {string[]} path
 * @param {Settle} settle
 */
function mergeScreen(screens, path, settle) {
  if (!screens.mine || !screens.theirs) return mergeWhole(screens, path, settle);
  const whole = mapVersions(screens, (screen) => screen ?? {});
  const settings = mergeValue(
    mapVersions(whole, (screen) => without(screen, LAYOUT)),
    path,
    settle,
  );
  return { ...settings, ...mergeLayout(whole, path, settle) };
}

/**
 * @param {Versions} panels
 * @param {string[]} path
 * @param {Settle} settle
 */
function mergePanel(panels, path, settle) {
  if (!panels.mine || !panels.theirs || isEqual(only(panels.mine, SUBJECT), only(panels.theirs, SUBJECT))) {
    return mergeValue(panels, path, settle);
  }
  // One kind cannot take another's options, nor one value another's unit and limits.
  const options = mergeWhole(
    mapVersions(panels, (panel) => without(panel ?? {}, FOR_ANY_SUBJECT)),
    path,
    settle,
  );
  return {
    ...options,
    ...mergeValue(
      mapVersions(panels, (panel) => only(panel ?? {}, FOR_ANY_SUBJECT)),
      path,
      settle,
    ),
  };
}

/**
 * Deletes a panel that each side took off one of its two screens. No screen shows it, and it would go on raising
 * alarms.
 * @param {any} wall
 * @param {Versions} walls
 */
function withoutOrphans(wall, { base, mine, theirs }) {
  const placedIn = (/** @type {any} */ version) =>
    new Set(Object.values(version.screens ?? {}).flatMap((screen) => [...idsOn(screen)]));
  const stillPlaced = placedIn(wall);
  const placedByThem = placedIn(theirs);
  const isOrphan = (/** @type {string} */ id) =>
    placedByThem.has(id) && !stillPlaced.has(id) && isEqual(getIn(wall, ['panels', id]), getIn(base, ['panels', id]));
  return [...placedIn(mine)].filter(isOrphan).reduce((rest, id) => setIn(rest, ['panels', id], undefined), wall);
}

/**
 * The wall with each screen, and each turn of the playlist, under a key that a rename leaves alone. The name becomes a
 * field.
 * @param {any} wall
 */
function withScreensKeyed(wall) {
  /** @type {Map<string, string>} */
  const keys = new Map();
  const screens = Object.entries(wall.screens ?? {});
  // A program may have copied a screen with its id, or added one under a name that another had before.
  for (const [name, screen] of [...screens.filter(([, { id }]) => id), ...screens.filter(([, { id }]) => !id)]) {
    const key = `screen ${screenId(name, screen)}`;
    keys.set(name, [...keys.values()].includes(key) ? `${key} ${name}` : key);
  }
  const keyed = {
    ...wall,
    screens: Object.fromEntries(screens.map(([name, screen]) => [keys.get(name), { ...screen, name }])),
  };
  return wall.playlist?.screens
    ? setIn(
        keyed,
        ['playlist', 'screens'],
        listOf(wall.playlist.screens).map((name) => keys.get(name) ?? name),
      )
    : keyed;
}

/**
 * Undoes `withScreensKeyed`. A published name is a display's address, so if two screens share a name, mine is renamed.
 * @param {any} wall
 * @param {any} theirs
 * @param {string[]} reserved
 * @returns {Merged}
 */
function withScreensNamed(wall, theirs, reserved) {
  const screens = Object.entries(wall.screens ?? {});
  /** @type {Map<string, string>} */
  const names = new Map(screens.map(([key, { name }]) => [key, name]));
  const renamed = [];
  for (const [key, { name }] of screens) {
    const isShared = [...names].some(([other, otherName]) => other !== key && otherName === name);
    if (!isShared || getIn(theirs, ['screens', key, 'name']) === name) continue;
    const free = freeScreenName(name, [...reserved, ...names.values()]);
    names.set(key, free);
    renamed.push({ from: name, to: free });
  }
  const withName = (/** @type {[string, any]} */ [key, screen]) => {
    const settings = without(screen, ['name']);
    return [
      names.get(key),
      names.get(key) === screen.name ? settings : { ...settings, id: screenId(screen.name, screen) },
    ];
  };
  let named = setIn(wall, ['screens'], screens.length ? Object.fromEntries(screens.map(withName)) : undefined);
  if (wall.playlist?.screens) {
    const turns = listOf(wall.playlist.screens).flatMap(
      (key) => names.get(key) ?? (key.startsWith('screen ') ? [] : key),
    );
    named = setIn(named, ['playlist'], turns.length ? { ...wall.playlist, screens: turns } : undefined);
  }
  return { wall: named, renamed };
}

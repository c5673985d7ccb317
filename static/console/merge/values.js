// Merges two editors' versions of a value, field by field.

import { getIn, isEqual, isTable } from '../json.js';

/** @typedef {'mine' | 'theirs'} Side This editor, or the one who published first. */

/**
 * Something that both editors changed, each in their own way.
 * @typedef {object} Conflict
 * @property {string[]} path
 * @property {any} mine `undefined` where it was removed
 * @property {any} theirs
 * @property {'layout' | 'removal'} [of] a screen's layout, or a screen or panel that only one side still has
 */

/** @typedef {(conflict: Conflict) => Side} Settle Decides whose version of a conflict is kept. */

/**
 * What both editors began with, and what each made of it.
 * @template T
 * @typedef {{ base: T, mine: T, theirs: T }} Versions
 */

/** The fields that tell apart the items of a list: a table's columns, mappings, and watched queues. */
const IDENTIFYING = ['field', 'topic', 'list', 'value', 'preset', 'queue', 'zset', 'connection'];

/**
 * @template T, U
 * @param {Versions<T>} versions
 * @param {(version: T) => U} change
 * @returns {Versions<U>}
 */
export const mapVersions = ({ base, mine, theirs }, change) => ({
  base: change(base),
  mine: change(mine),
  theirs: change(theirs),
});

/**
 * The side whose version to keep, or nothing if both made different changes.
 * @param {Versions<unknown>} versions
 * @returns {Side | undefined}
 */
export function onlyChanger({ base, mine, theirs }) {
  if (isEqual(base, mine)) return 'theirs';
  return isEqual(base, theirs) || isEqual(mine, theirs) ? 'mine' : undefined;
}

/**
 * Takes one version whole.
 * @param {Versions<any>} versions
 * @param {string[]} path
 * @param {Settle} settle
 */
export function mergeWhole(versions, path, settle) {
  return versions[onlyChanger(versions) ?? settle({ path, mine: versions.mine, theirs: versions.theirs })];
}

/**
 * @param {Versions<any>} versions
 * @param {string[]} path
 * @param {Settle} settle
 * @returns {any}
 */
export function mergeValue(versions, path, settle) {
  const { base, mine, theirs } = versions;
  if (!onlyChanger(versions)) {
    const tables = { base: base ?? {}, mine, theirs };
    if (Object.values(tables).every(isTable)) {
      return mergeEntries(tables, (entry, name) => mergeValue(entry, [...path, name], settle));
    }
    const lists = { base: base ?? [], mine, theirs };
    if (Object.values(lists).every((list) => Array.isArray(list) && list.every(isTable))) {
      return mergeItems(lists, path, settle);
    }
  }
  return mergeWhole(versions, path, settle);
}

/**
 * @param {Versions<Record<string, any>>} tables
 * @param {(entry: Versions<any>, name: string) => any} mergeEntry gives `undefined` for an entry that goes
 */
export function mergeEntries(tables, mergeEntry) {
  const names = mergedOrder(mapVersions(tables, Object.keys));
  const entries = names.map((name) => [
    name,
    mergeEntry(
      mapVersions(tables, (table) => getIn(table, [name])),
      name,
    ),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/**
 * @param {Versions<any[]>} lists
 * @param {string[]} path
 * @param {Settle} settle
 */
function mergeItems(lists, path, settle) {
  const hasDuplicates = (/** @type {any[]} */ items) => new Set(items.map(identityOf)).size < items.length;
  if (Object.values(lists).some(hasDuplicates)) return mergeWhole(lists, path, settle);
  const tables = mapVersions(lists, (items) => byIdentity(items, lists.base));
  // One side's new item can be what the other side turned an old one into. Merged, it would be there twice.
  if (
    hasDuplicates(Object.values({ ...tables.mine, ...tables.theirs })) ||
    hasDuplicates(Object.values({ ...tables.theirs, ...tables.mine }))
  ) {
    return mergeWhole(lists, path, settle);
  }
  const { base, mine, theirs } = mapVersions(tables, Object.keys);
  if (isReordered(base, mine) && isReordered(base, theirs) && isReordered(mine, theirs)) {
    return mergeWhole(lists, path, settle);
  }
  const order = mergedOrder({ base, mine, theirs });
  return Object.values(
    mergeEntries(tables, (item, key) => {
      // What one side set for a field or a topic must not land on the other side's new one.
      const isAboutTheSame = item.mine && item.theirs && identityOf(item.mine) === identityOf(item.theirs);
      return (isAboutTheSame ? mergeValue : mergeWhole)(item, [...path, String(order.indexOf(key))], settle);
    }),
  );
}

/** @param {any} item */
const identityOf = (item) => JSON.stringify(IDENTIFYING.map((field) => item[field]));

/**
 * The items by their identities. One that stands in the place of an item of `base` that is gone counts as that item,
 * changed.
 * @param {any[]} items
 * @param {any[]} base
 * @returns {Record<string, any>}
 */
function byIdentity(items, base) {
  const earlier = base.map(identityOf);
  const present = items.map(identityOf);
  let next = 0;
  return Object.fromEntries(
    items.map((item, index) => {
      const isReplacement =
        !earlier.includes(present[index]) && next < earlier.length && !present.includes(earlier[next]);
      const key = isReplacement ? earlier[next] : present[index];
      if (earlier.includes(key)) next = earlier.indexOf(key) + 1;
      return [key, item];
    }),
  );
}

/**
 * Whether the names that both lists have stand in another order.
 * @param {string[]} before
 * @param {string[]} after
 */
function isReordered(before, after) {
  const earlier = new Set(before);
  const later = new Set(after);
  return !isEqual(
    before.filter((name) => later.has(name)),
    after.filter((name) => earlier.has(name)),
  );
}

/**
 * Every name that either side has. Theirs are published, so they lead, unless I have changed the order.
 * @param {Versions<string[]>} names
 */
function mergedOrder({ base, mine, theirs }) {
  const isMineLeading = isReordered(base, mine);
  const leading = isMineLeading ? mine : theirs;
  const other = isMineLeading ? theirs : mine;
  const order = [...leading];
  const known = new Set(leading);
  // Each other name goes before the one that follows it, or else last.
  for (let index = other.length - 1; index >= 0; index--) {
    if (!known.has(other[index])) {
      order.splice(index + 1 < other.length ? order.indexOf(other[index + 1]) : order.length, 0, other[index]);
    }
  }
  return order;
}

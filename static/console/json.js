// Reads, compares and changes JSON values without mutating them, so that undo only has to keep the earlier value.

/** @typedef {string[]} Path The names and indexes that lead to a value. */

/** Checks own properties only, since a user may name something `constructor`. */
export const has = (/** @type {any} */ value, /** @type {string} */ name) =>
  Object.prototype.hasOwnProperty.call(value ?? {}, name);

export const isSame = (/** @type {unknown} */ a, /** @type {unknown} */ b) =>
  a === b || JSON.stringify(a) === JSON.stringify(b);

export const isTable = (/** @type {unknown} */ value) =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * As `isSame`, whatever the order of a table's entries.
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
export function isEqual(a, b) {
  if (a === b) return true;
  const areAlike = (isTable(a) && isTable(b)) || (Array.isArray(a) && Array.isArray(b));
  return areAlike && Object.keys({ ...a, ...b }).every((name) => isEqual(getIn(a, [name]), getIn(b, [name])));
}

/**
 * @param {any} value
 * @param {Path} path
 * @returns {any}
 */
export function getIn(value, path) {
  return path.reduce((inner, name) => (has(inner, name) ? inner[name] : undefined), value);
}

/**
 * Returns a copy with `entry` at a path. `undefined` removes the entry, and any table that this empties. An emptied
 * item of a list stays, since forms know items by their index.
 * @param {any} value
 * @param {Path} path
 * @param {unknown} entry
 * @returns {any}
 */
export function setIn(value, [name, ...rest], entry) {
  const inner = rest.length ? setIn(getIn(value, [name]), rest, entry) : entry;
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => (String(index) !== name ? [item] : inner === undefined ? [] : [inner]));
  }
  const isGone = inner === undefined || (entry === undefined && !Object.keys(inner).length);
  return isGone ? without(value ?? {}, [name]) : { ...value, [name]: inner };
}

/**
 * @param {Record<string, any>} object
 * @param {string[]} names
 */
export const without = (object, names) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name)));

/**
 * @param {Record<string, any>} object
 * @param {string[]} names
 */
export const only = (object, names) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => names.includes(name)));

/**
 * @param {any} value
 * @returns {any[]}
 */
export const listOf = (value) => (value === undefined || value === null ? [] : Array.isArray(value) ? value : [value]);

// How a form's rows are kept in the draft, so that nothing typed into them is lost.
//
// A row with no name, no value, or another row's name cannot be an entry of a table. It is kept under a marked
// name, where it outlasts a closed form and an undo, and stops a publication until it is mended or removed.

import { isTable, listOf } from '../json.js';
import { numberOr } from './shape.js';

/** @import { Fault } from '../draft.js' */

/** @typedef {{ name: string, value: any, isTyped?: boolean }} Row One row of a form for a table of named entries. */

/** Starts the name of an unfinished row. Nobody can type this character. */
const MARK = '\0';
const SEPARATORS = /[,;，；、]/;

const isMarked = (/** @type {string} */ key) => key.startsWith(MARK);

/** The name that was typed for the entry with this key. */
export const typedName = (/** @type {string} */ key) => (isMarked(key) ? key.slice(key.indexOf(MARK, 1) + 1) : key);

/**
 * @param {Record<string, any>} [table]
 * @returns {Row[]}
 */
export const rowsIn = (table) =>
  Object.entries(table ?? {}).map(([key, value]) => ({ name: typedName(key), value: value ?? undefined }));

/**
 * Two filters on one field make a range, if both compare. Otherwise they could mean "both" or "either".
 * @param {any} first
 * @param {any} second
 */
function asRange(first, second) {
  const isComparison = (/** @type {unknown} */ value) => /^([<>＜＞≤≥≠]|[!！][=＝])/.test(String(value));
  if (![...listOf(first), ...listOf(second)].every(isComparison)) return undefined;
  const ranges = listOf(first).flatMap((one) => listOf(second).map((other) => `${one}, ${other}`));
  return ranges.length === 1 ? ranges[0] : ranges;
}

/**
 * The table that rows make, and each row's key in it. A row with nothing in it has none.
 * @param {Row[]} rows
 * @param {string} option the table's own name
 */
export function tableOf(rows, option) {
  // Only these match their names in any letter case.
  const folded = (/** @type {string} */ name) =>
    ['where', 'metrics', 'states', 'pins'].includes(option) ? name.toLowerCase() : name;
  /** @type {Map<string, any>} */
  const entries = new Map();
  let marked = 0;
  const keys = rows.map(({ name, value }) => {
    if (!name && value === undefined) return undefined;
    const duplicate = [...entries.keys()].find((key) => folded(key) === folded(name));
    const range =
      option === 'where' && duplicate && value !== undefined ? asRange(entries.get(duplicate), value) : undefined;
    const isFinished = name && value !== undefined && !duplicate;
    const key = (range && duplicate) || (isFinished ? name : `${MARK}${marked++}${MARK}${name}`);
    entries.set(key, range ?? value ?? null);
    return key;
  });
  return { table: entries.size ? Object.fromEntries(entries) : undefined, keys };
}

/**
 * @param {any} value
 * @param {string[]} [path]
 * @returns {Fault[]}
 */
export function unfinishedRows(value, path = []) {
  if (value === null || typeof value !== 'object') return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (!isMarked(key)) return unfinishedRows(inner, [...path, key]);
    const twice = path[path.length - 1] === 'where' ? 'two filters' : 'name twice';
    const lack = !typedName(key) ? 'no name' : inner === null ? 'no value' : twice;
    return [{ path: [...path, key], message: `row: ${lack}` }];
  });
}

/**
 * @param {any} value
 * @returns {any}
 */
export function withoutUnfinishedRows(value) {
  if (Array.isArray(value)) return value.map(withoutUnfinishedRows);
  if (!isTable(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key]) => !isMarked(key))
      .map(([key, inner]) => [key, withoutUnfinishedRows(inner)]),
  );
}

/**
 * The names in what was typed into one row of a list: `TH-A01, TH-A02` is two.
 * @param {string} text
 * @param {string[]} known names that there really are, which may hold a comma or a space
 */
export function namesIn(text, known) {
  if (known.includes(text)) return [text];
  const words = text.split(/\s+/);
  return words.every((word) => known.includes(word)) ? words : text.split(SEPARATORS).map((name) => name.trim());
}

/**
 * The values in what was typed into one filter: `23, 24` is either of two. In other text, a comma is only a comma.
 * @param {string} text
 */
export function alternativesIn(text) {
  const parts = text.split(/, |[;，；、]/).map(numberOr);
  return parts.every((part) => typeof part === 'number') ? parts : [text];
}

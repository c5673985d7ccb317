// Finds the cells that would give a panel a wrong figure, and mends those that the person asks to have mended.

import { withoutRows } from './cells.js';

/** @import { Cells, Place } from './cells.js' */

/**
 * - `total`: a row that sums others, and so doubles a panel's sum
 * - `comma`: a number with a decimal comma
 * - `spelling`: a number such as `(120)` or `1 200`, which panels take as text
 * - `error`: an error of the spreadsheet's, or a formula with no result
 * - `lost`: a long number that the spreadsheet has shortened
 * @typedef {'total' | 'comma' | 'spelling' | 'error' | 'lost'} DoubtKind
 */

/**
 * A cell in doubt. An `either_way` one, such as `1.234`, is in doubt only where numbers have decimal commas.
 * @typedef {{ column: number, kind: DoubtKind | 'either_way' }} CellDoubt
 */

/** @typedef {Map<DoubtKind, Place[]>} Doubts */

const TOTAL =
  /^(grand |sub-? ?)?totals?\b|^sum$|.\stotal$|(?:[合总總小共]\s*[计計]|[汇匯]\s*[总總])(?:$|[\s:：(（])|^累计$/i;
const EITHER_WAY = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const DECIMAL_COMMA = /^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[.\s']\d{3})+),\d+|[1-9]\d{0,2}(?:\.\d{3}){2,})\s?[%€]?$/;
const ADDRESS = /^(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)$/;
const IN_BRACKETS = /^[(（][¥￥$€£]?(\d[\d,]*(?:\.\d+)?)[)）]$/;
const MINUS_LAST = /^(\d[\d,]*(?:\.\d+)?)-$/;
const SPACED = /^-?[1-9]\d{0,2}(?:[\s'’]\d{3})+(?:\.\d+)?$/;
const ERROR = /^#(?:N\/A|[A-Z/0]+[!?]|#+)$|^=./;
const SHORTENED = /^\d(?:[.,]\d+)?E\+(?:1\d|2\d)$/;
/** Most cells are this, and need no closer look. */
const PLAIN_NUMBER = /^-?\d*(?:\.\d\d?)?$/;

/**
 * Rows are never changed in place, so each is looked through once.
 * @type {WeakMap<string[], CellDoubt[]>}
 */
const known = new WeakMap();

/**
 * @param {string} text
 * @returns {CellDoubt['kind'] | undefined}
 */
function kindOf(text) {
  if (PLAIN_NUMBER.test(text)) return undefined;
  if (EITHER_WAY.test(text)) return 'either_way';
  if (DECIMAL_COMMA.test(text) && !ADDRESS.test(text)) return 'comma';
  if (IN_BRACKETS.test(text) || MINUS_LAST.test(text) || SPACED.test(text)) return 'spelling';
  if (ERROR.test(text)) return 'error';
  return SHORTENED.test(text) ? 'lost' : undefined;
}

/** @param {string[]} row */
function doubtsOfRow(row) {
  let found = known.get(row);
  if (found) return found;
  found = [];
  // A total's label comes before its figures, but may follow a group's name or a row's number.
  const label = row.slice(0, 3).findIndex((text) => TOTAL.test(text));
  if (label >= 0) found.push({ column: label, kind: 'total' });
  for (const [column, text] of row.entries()) {
    const kind = kindOf(text);
    if (kind) found.push({ column, kind });
  }
  known.set(row, found);
  return found;
}

/**
 * @param {Cells} cells
 * @param {boolean} expectsCommas whether they came from a file of the sort that has decimal commas
 * @returns {Doubts}
 */
export function doubtsIn(cells, expectsCommas) {
  const byRow = cells.map((texts, row) => (row ? doubtsOfRow(texts) : []));
  const hasCommas = expectsCommas || byRow.some((found) => found.some(({ kind }) => kind === 'comma'));
  /** @type {Doubts} */
  const doubts = new Map();
  byRow.forEach((found, row) => {
    for (const { column, kind } of found) {
      if (kind === 'either_way' && !hasCommas) continue;
      const counted = kind === 'either_way' ? 'comma' : kind;
      if (!doubts.has(counted)) doubts.set(counted, []);
      doubts.get(counted)?.push({ row, column });
    }
  });
  return doubts;
}

/**
 * What a cell becomes when it is mended.
 * @param {DoubtKind} kind
 * @param {string} text
 */
export function mendedText(kind, text) {
  if (kind === 'comma') return text.replace(/[.\s']/g, '').replace(',', '.');
  if (kind !== 'spelling') return '';
  return text
    .replace(IN_BRACKETS, '-$1')
    .replace(MINUS_LAST, '-$1')
    .replace(/[\s'’]/g, '');
}

/**
 * Removes totals, writes numbers plainly, or empties errors.
 * @param {Cells} cells
 * @param {DoubtKind} kind
 * @param {Place[]} places
 * @returns {Cells}
 */
export function mended(cells, kind, places) {
  const rows = new Set(places.map(({ row }) => row));
  if (kind === 'total') return withoutRows(cells, (row) => rows.has(row));
  const changed = cells.map((texts, row) => (rows.has(row) ? [...texts] : texts));
  for (const { row, column } of places) changed[row][column] = mendedText(kind, cells[row][column]);
  return changed;
}

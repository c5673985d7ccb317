// Decides which rows and columns of a table go on which page, and how large. All pages share one font size. Text wraps
// in a taller row, numbers never do, and columns that do not fit get pages of their own.

import { LINE_HEIGHT, textWidth, wrapLines } from '../layout/fit.js';
import { REMARK_WEIGHT } from '../layout/remarks.js';
import { ROW_REM, clamp, shareWidth, sum } from '../layout/space.js';

/** @import { Tone } from '../shared/comparison.js' */
/** @import { Shown } from '../shared/rows.js' */

/**
 * A cell's bar, whose places run from 0 to 1. It has no `fill` where its scale is not known.
 * @typedef {{ fill: number | null, target?: number, share?: string, is_limit?: boolean }} Progress
 */

/**
 * One cell's text and level.
 * @typedef {Pick<Shown, 'text' | 'level' | 'alarm' | 'at'> & { tone?: Tone, bar?: Progress }} Cell
 */

/**
 * The space for a table, and the most rows on a page.
 * @typedef {{ width: number, height: number, rem: number, mostRows: number }} Room
 */

/**
 * A column on a page, with its width and font size.
 * @typedef {{ index: number, width: number, size: number }} Column
 */

/**
 * The rows and columns that show together.
 * @typedef {{ rows: { index: number, height: number }[], columns: Column[] }} Page
 */

/**
 * All of a table's pages, and the sizes that they share.
 * @typedef {{
 *   pages: Page[],
 *   size: number,
 *   leastSize: number,
 *   gap: number,
 *   headSize: number,
 *   headHeight: number,
 * }} Layout
 */

const LARGEST_REM = 3;
/** In em: the narrowest that a column of long text gets, and the room above and below a row's text. */
const LEAST_TEXT = 6;
const PADDING = 0.25;
const MOST_PADDING = 1.6;
/** In em: the shortest that a cell's bar gets, and the space on either side of it. */
const LEAST_BAR = 2.5;
const BAR_GAP = 0.5;
/** How much of a table's spare width goes to its bars. */
const BARS_SHARE = 0.75;
const MOST_LINES = 5;
/** More than the server ever sends. */
const MOST_COLUMNS = 100;

export const weightOf = (/** @type {Cell} */ cell, /** @type {number} */ column) =>
  cell.level ? 650 : column ? 400 : 500;

/**
 * Whether a row is one text that spans the table. A lone number stays in line only in a table of lone numbers.
 * @param {Cell[]} row
 * @param {boolean[]} numeric
 */
export const isPlainRow = (row, numeric) => row.length === 1 && (numeric.length > 1 || !numeric[0]);

/**
 * The widths that the texts before and after a column's bars need, so that the bars line up. Nothing if it has none.
 * @param {Cell[][]} rows
 * @param {number} index
 * @param {number} size
 */
export function besideBars(rows, index, size) {
  const cells = rows.flatMap((row) => (row[index]?.bar ? [row[index]] : []));
  if (!cells.length) return undefined;
  const widest = (/** @type {number[]} */ widths) => Math.ceil(Math.max(...widths));
  return {
    text: widest(cells.map((cell) => textWidth(cell.text, size, weightOf(cell, index)))) + 1,
    share: widest(cells.map(({ bar }) => textWidth(bar?.share ?? '', size, REMARK_WEIGHT))),
  };
}

/**
 * A number for each cell of a page, which is the same in every layout.
 * @param {Page} page
 */
export const cellKeys = ({ rows, columns }) =>
  rows.flatMap((row) => columns.map((column) => row.index * MOST_COLUMNS + column.index));

/**
 * @param {Cell[][]} rows
 * @param {string[]} headings
 * @param {boolean[]} numeric
 * @param {Room} room
 * @returns {Layout}
 */
export function layOut(rows, headings, numeric, room) {
  const { width, rem } = room;
  const isPlain = (/** @type {Cell[]} */ row) => isPlainRow(row, numeric);
  const indexes = Array.from(
    { length: Math.max(1, headings.length, ...rows.map((row) => row.length)) },
    (_, index) => index,
  );
  const widthOf = (/** @type {Cell | undefined} */ cell, /** @type {number} */ index, /** @type {number} */ size) =>
    cell ? textWidth(cell.text, size, weightOf(cell, index)) : 0;
  const needsAt = (/** @type {number} */ size, isSmall = false) =>
    indexes.map((index) => {
      const own = isSmall && index && !numeric[index] ? Math.max(rem, Math.floor(0.8 * size)) : size;
      const cells = Math.max(0, ...rows.map((row) => (isPlain(row) ? 0 : widthOf(row[index], index, own))));
      const heading = Math.min(textWidth(headings[index] ?? '', headSizeAt(size)), Math.max(cells, LEAST_TEXT * size));
      const beside = besideBars(rows, index, own);
      const bars = beside ? beside.text + beside.share + (LEAST_BAR + 2 * BAR_GAP) * own : 0;
      const need = Math.ceil(Math.max(cells, heading, bars)) + 1;
      return {
        index,
        size: own,
        need,
        hasBars: Boolean(beside),
        least: numeric[index] ? need : Math.min(need, LEAST_TEXT * own),
      };
    });
  const headSizeAt = (/** @type {number} */ size) => Math.max(rem, Math.floor(0.55 * size));
  const fits = (/** @type {number[]} */ widths, /** @type {number} */ size) =>
    sum(widths) + 0.7 * size * (widths.length - 1) <= width;

  const rowSize = clamp(rem, Math.min(width / 12, room.height / 2), ROW_REM * rem);
  const tallest = room.height / clamp(1, room.mostRows, Math.max(rows.length, 4));
  let size = clamp(rowSize, Math.floor(Math.min(0.42 * tallest, width / 18)), LARGEST_REM * rem);
  const fitsWhole = () =>
    fits(
      needsAt(size).map(({ need }) => need),
      size,
    );
  while (size > rowSize && !fitsWhole()) size = Math.max(rowSize, Math.floor(0.9 * size));
  const all = needsAt(size, !fitsWhole());
  const gap = Math.floor(0.7 * size);

  // The first column names the row, so every group has it.
  const groups = [[all[0]]];
  for (const column of all.slice(1)) {
    const last = groups[groups.length - 1];
    if (
      last.length === 1 ||
      fits(
        [...last, column].map(({ least }) => least),
        size,
      )
    ) {
      last.push(column);
    } else groups.push([all[0], column]);
  }
  const spreads = groups.map((group) => spread(group, numeric, width - gap * (group.length - 1), rem));

  const headSize = headSizeAt(size);
  const isHeadTall = spreads.flat().some((column) => textWidth(headings[column.index] ?? '', rem) > column.width);
  const headHeight = headings.length && Math.ceil((isHeadTall ? 2 * rem : headSize) * LINE_HEIGHT + 0.4 * rem);
  const height = Math.max(1, room.height - headHeight);
  const heights = rows.map((row) => {
    const columns = isPlain(row) ? [{ index: 0, width, size }] : spreads.flat();
    const text = Math.max(size, ...columns.map((column) => column.size * linesOf(row[column.index], column)));
    return Math.min(height, Math.ceil(text * LINE_HEIGHT + PADDING * size));
  });
  const pages = paginate(heights, height, room.mostRows, MOST_PADDING * size).flatMap((part) =>
    spreads.map((columns) => ({ rows: part, columns })),
  );
  return { pages, size, leastSize: Math.max(rem, 0.8 * rowSize), gap, headSize, headHeight };
}

/**
 * @param {{ index: number, size: number, need: number, hasBars: boolean }[]} group
 * @param {boolean[]} numeric
 * @param {number} width
 * @param {number} rem
 * @returns {Column[]}
 */
function spread(group, numeric, width, rem) {
  const needs = group.map(({ need }) => need);
  const isRigid = (/** @type {number} */ index) => sum(needs) > width && numeric[index];
  const rigid = sum(group.map(({ index, need }) => (isRigid(index) ? need : 0)));
  const scale = Math.min(1, Math.max(0.7 * width, width - 4 * rem) / rigid);
  const forEachBar = (BARS_SHARE * Math.max(0, width - sum(needs))) / group.filter(({ hasBars }) => hasBars).length;
  const shares = shareWidth(
    group.filter(({ index }) => !isRigid(index)).map(({ need, hasBars }) => need + (hasBars ? forEachBar : 0)),
    width - rigid * scale,
  );
  return group.map(({ index, size, need }) =>
    isRigid(index)
      ? { index, width: Math.floor(need * scale), size: scale < 1 ? Math.floor(size * scale) - 1 : size }
      : { index, width: shares.shift() ?? 0, size },
  );
}

/**
 * @param {Cell | undefined} cell
 * @param {Column} column
 */
function linesOf(cell, { index, width, size }) {
  if (!cell) return 1;
  const lines = cell.text.split('\n').map((line) => {
    const whole = textWidth(line, size, weightOf(cell, index));
    return whole <= width
      ? 1
      : whole > MOST_LINES * width
        ? MOST_LINES
        : wrapLines(line, width, size, weightOf(cell, index)).length;
  });
  return Math.min(sum(lines), MOST_LINES);
}

/**
 * Fills pages with rows, and shares each page's spare height among them. A short last page is spaced like the one
 * before.
 * @param {number[]} heights
 * @param {number} height
 * @param {number} mostRows
 * @param {number} mostExtra
 */
export function paginate(heights, height, mostRows, mostExtra) {
  /** @type {number[][]} */
  const pages = [];
  const used = (/** @type {number[]} */ page) => sum(page.map((index) => heights[index]));
  heights.forEach((own, index) => {
    const last = pages[pages.length - 1];
    if (last && last.length < mostRows && used(last) + own <= height) last.push(index);
    else pages.push([index]);
  });
  const extras = pages.map((page) => Math.floor(Math.min(mostExtra, (height - used(page)) / page.length)));
  return pages.map((page, number) => {
    const extra = number === pages.length - 1 ? Math.min(...extras.slice(-2)) : extras[number];
    return page.map((index) => ({ index, height: heights[index] + extra }));
  });
}

// Lays out and draws a chart's legend. Entries that do not fit go on further pages.

import { fitNames, widest } from '../layout/fit.js';
import { FIGURE } from './figures.js';
import { marker, spread } from './paths.js';
import { clamp, path } from './shapes.js';
import { text } from './text.js';

/** @import { Pager } from '../layout/pager.js' */

/**
 * One row of a legend.
 * @typedef {object} LegendEntry
 * @property {number} series
 * @property {string} colour its colour, as picture.css names it
 * @property {string} name
 * @property {string} figure
 * @property {string} [aside] a lesser figure, before the other
 * @property {string} [level]
 * @property {boolean} [isEarlier] it is an earlier period's series, shown for comparison
 */

/** These sizes are multiples of the font size. */
const MARKER = 1.05;
const GAP = 0.6;
const COLUMN_GAP = 1.3;
export const LEAST_ROW = 1.3;

/** For the kinds that have no `turn_every`. */
export const TURN_MS = 6000;

/** @type {(entries: LegendEntry[], size: number) => { name: number, aside: number, figure: number, all: number }} */
export function legendWidths(entries, size) {
  const spaced = (/** @type {number} */ width) => width && width + GAP * size;
  const name =
    widest(
      entries.map(({ name }) => name),
      size,
    ) + 1;
  const aside = spaced(
    widest(
      entries.map(({ aside }) => aside ?? ''),
      size,
    ),
  );
  const figure = spaced(
    widest(
      entries.map(({ figure }) => figure),
      size,
      FIGURE,
    ),
  );
  return { name, aside, figure, all: MARKER * size + name + aside + figure };
}

/**
 * The largest size at which all entries show whole. Failing that, names are cut, and then pages turn.
 * @param {LegendEntry[]} entries
 * @param {{ width: number, height: number, most: number, least: number, isTall?: boolean }} room which is filled
 *   downwards first if `isTall`, else across
 */
export function planLegend(entries, { width, height, most, least, isTall }) {
  const planAt = (/** @type {number} */ size, /** @type {number} */ longestName) => {
    const { name, all } = legendWidths(entries, size);
    const needed = all - name + Math.min(name, longestName);
    const across = (width + COLUMN_GAP * size) / (needed + COLUMN_GAP * size);
    const down = Math.max(1, Math.floor(height / ((size > least ? LEAST_ROW : 1.18) * size)));
    const rows = Math.min(
      down,
      Math.ceil(
        entries.length / clamp(Math.floor(across), 1, isTall ? Math.ceil(entries.length / down) : entries.length),
      ),
    );
    const columns = clamp(Math.ceil(entries.length / rows), 1, Math.max(1, Math.floor(across)));
    const column = Math.min(all + (isTall ? size : 0), (width + COLUMN_GAP * size) / columns - COLUMN_GAP * size);
    return {
      size,
      rows,
      columns,
      column,
      width: columns * (column + COLUMN_GAP * size) - COLUMN_GAP * size,
      fits: across >= 1 && rows * columns >= entries.length,
    };
  };
  for (const longestName of [Infinity, 9]) {
    const first = longestName === Infinity ? most : Math.max(least, 0.75 * most);
    for (let size = first; size > least; size -= least / 8) {
      if (planAt(size, longestName * size).fits) return planAt(size, longestName * size);
    }
    if (planAt(least, longestName * least).fits) return planAt(least, longestName * least);
  }
  return planAt(least, 6 * least);
}

/**
 * @param {LegendEntry[]} entries
 * @param {ReturnType<typeof planLegend>} plan
 * @param {{ x: number, y: number, height: number, beside?: number[] }} place one column may follow the heights in
 *   `beside`
 * @param {Pager} pager
 * @param {number} now
 */
export function legend(entries, { size, rows, columns, column }, { x, y, height, beside }, pager, now) {
  const widths = legendWidths(entries, size);
  const nameWidth = Math.floor(Math.max(2 * size, column - widths.all + widths.name));
  const row = Math.min(height / rows, size * (widths.name > nameWidth + 1 ? 2.7 : beside ? 1.45 : 2));
  const names = fitNames(
    entries.map(({ name }) => name),
    { width: nameWidth + 1, most: size, height: row },
  );
  pager.follow(entries.map(({ name }) => name));
  const page = pager.turn(entries, rows * columns, now);
  const followed =
    beside && page.length === entries.length && columns === 1 && spread(beside, row, y + row / 2, y + height - row / 2);

  return page.flatMap(({ series, colour, figure, aside = '', level, isEarlier }, index) => {
    const left = x + Math.floor(index / rows) * (column + COLUMN_GAP * size);
    const middle = followed ? followed[index] : y + (height - rows * row) / 2 + ((index % rows) + 0.5) * row;
    const line = { id: series, y: middle, size };
    return [
      path(isEarlier ? 'marker key earlier' : 'marker key', marker(series, [left + 0.38 * size, middle], 0.28 * size), {
        id: series,
        'data-ink': colour,
      }),
      ...text('called glides', names.texts[pager.first + index], { ...line, x: left + MARKER * size }),
      ...text('aside glides', aside, { ...line, x: left + column - widths.figure, anchor: 'end' }),
      ...text('number glides', figure, { ...line, x: left + column, anchor: 'end', 'data-level': level }),
    ];
  });
}

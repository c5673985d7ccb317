// Draws horizontal bars, each with its name and value.

import { textWidth, widest } from '../layout/fit.js';
import { apart, bottomLabels, marksOf } from './axes.js';
import { FIGURE, figureOf, fitWords } from './figures.js';
import { limitsOf } from './limits.js';
import { through } from './paths.js';
import { extent, isNumber, linear } from './scale.js';
import { clamp, path, shape } from './shapes.js';
import { text } from './text.js';

/** @import { Pager } from '../layout/pager.js' */
/** @import { Item } from '../shared/rows.js' */
/** @import { Room, Shape } from './shapes.js' */

/** @typedef {import('../shared/rows.js').Options & { max?: number | null }} Options The settings that bars use. */

/**
 * Lays out one page of bars, in rows or in columns.
 * @typedef {(
 *   items: Item[],
 *   options: Options,
 *   room: Room,
 *   pager: Pager,
 *   now: number,
 * ) => { shapes: Shape[], showsUnit: boolean }} Layout
 */

/** @type {Layout} */
export function ranking(items, options, { width, height, rem, em }, pager, now) {
  const labels = items.map(({ label }) => label);
  const figures = items.map((item) => figureOf(item, now, 0.55 * width, rem));
  const limits = limitsOf(options);
  const tall = height - (limits.length ? 1.6 * em : 0);
  const most = clamp(tall / items.length / 1.9, 1.625 * rem, 1.9 * em);
  const size = clamp(Math.floor((most * 0.42 * width) / widest(figures, most, FIGURE)), rem, most);
  const unitSize = Math.max(rem, 0.65 * size);
  const unit = textWidth(options.unit ?? '', unitSize) < 0.11 * width ? (options.unit ?? '') : '';
  const right = width - (unit ? textWidth(unit, unitSize) + 0.25 * size : 0);
  const beforeFigure = right - widest(figures, size, FIGURE) - 0.6 * size;

  // A bar goes under its name, unless there is ample room beside it.
  const longest = widest(labels, most) + 1;
  const isBeside = longest < 0.48 * beforeFigure || beforeFigure > 42 * em;
  const nameWidth = Math.floor(isBeside ? Math.min(longest, 0.55 * beforeFigure) : beforeFigure);
  const leastRow = most * (isBeside ? 1.35 : 1.8);
  const fitting = Math.max(1, Math.floor(tall / leastRow));
  const count = Math.ceil(items.length / Math.ceil(items.length / fitting));
  const row = Math.min(tall / count, (isBeside ? 2.9 : 2) * leastRow);
  const thickness = isBeside ? Math.min(0.45 * row, 0.9 * most) : Math.min(0.17 * row, 0.4 * most);
  const names = fitWords(labels, {
    width: nameWidth,
    most,
    least: Math.max(rem, isBeside || width > 24 * rem ? 0.75 * most : 0),
    height: isBeside ? row : row - 2.2 * thickness,
  });
  const nameHeight = Math.max(size, 1.2 * names.size * Math.max(...names.texts.map((name) => name.split('\n').length)));

  const values = [0, options.max, ...[...items, ...limits].map(({ value }) => value)].filter(isNumber);
  const range = { low: Math.min(...values), high: Math.max(...values), ticks: [] };
  if (range.low === range.high) range.high = 1;
  const from = isBeside ? nameWidth + 0.7 * most : 0;
  const to = isBeside ? beforeFigure : width;
  const x = linear(range, from, to);
  const marks = marksOf(range, x, options);

  const shapes = pager.turn(items, count, now).flatMap(({ label: id, value, level }, index) => {
    const middle = (index + 0.5) * row;
    const y = isBeside ? middle : middle - 0.85 * thickness;
    const bar = {
      y: isBeside ? middle - thickness / 2 : y + nameHeight / 2 + 0.45 * thickness,
      height: thickness,
      rx: Math.min(thickness / 2, 0.25 * em),
    };
    const [start, length] = extent(isNumber(value) ? value : 0, x, rem / 6);
    const reach = isBeside ? (row - thickness) / 2 : 0.4 * thickness;
    const across = (/** @type {number} */ at) =>
      through([
        [at, bar.y - reach],
        [at, bar.y + thickness + reach],
      ]);
    return [
      shape('rect', 'channel', { ...bar, x: from, width: to - from }),
      shape('rect', 'bar', { ...bar, id, x: start, width: length, 'data-level': level }),
      ...(range.low < 0 ? [path('rule zero', across(x(0)))] : []),
      ...marks.map(({ at, level }) => path(isBeside ? 'limit' : 'limit notch', across(at), { 'data-level': level })),
      ...text('called glides', names.texts[pager.first + index], { id, x: 0, y, size: names.size }),
      ...text('number glides', figures[pager.first + index], {
        id,
        x: right,
        y,
        size,
        anchor: 'end',
        'data-level': level,
      }),
      ...text('aside glides', isNumber(value) ? unit : '', {
        id,
        x: width,
        y: y + 0.36 * (size - unitSize),
        size: unitSize,
        anchor: 'end',
      }),
    ];
  });
  const legible = apart(
    marks,
    widest(
      marks.map(({ label }) => label),
      em,
    ) +
      em / 2,
  ).sort((a, b) => a.at - b.at);
  return {
    shapes: [...shapes, ...bottomLabels(legible, { y: count * row - 0.1 * em, size: em, right: width })],
    showsUnit: Boolean(unit),
  };
}

// Draws horizontal bars, each with its name and value.

import { textWidth, widest } from '../layout/fit.js';
import { sum } from '../layout/space.js';
import { apart, bottomLabels, marksOf } from './axes.js';
import { notesOf, notesWidth, outOf } from './bar-notes.js';
import { FIGURE, figureOf, fitWords } from './figures.js';
import { limitsOf } from './limits.js';
import { through } from './paths.js';
import { extent, isNumber, linear } from './scale.js';
import { clamp, path, shape } from './shapes.js';
import { text } from './text.js';

/** @import { Pager } from '../layout/pager.js' */
/** @import { Bar } from './bar-notes.js' */
/** @import { Room, Shape } from './shapes.js' */

/**
 * The settings that bars use, and their ends.
 * @typedef {import('../shared/rows.js').Options & { min?: number, max?: number | null, own_scales?: boolean }} Options
 */

/**
 * Lays out one page of bars, in rows or in columns.
 * @typedef {(
 *   items: Bar[],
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
  const tall = height - (limits.length && !options.own_scales ? 1.6 * em : 0);
  const most = clamp(tall / items.length / 1.9, 1.625 * rem, 1.9 * em);
  const size = clamp(Math.floor((most * 0.42 * width) / widest(figures, most, FIGURE)), rem, most);
  const notes = notesOf(items);
  const noteSize = Math.max(rem, 0.8 * size);
  const noteWidths = notes.map((one) => notesWidth(one, noteSize) + 0.7 * noteSize);
  const forNotes = sum(noteWidths);
  const unitSize = Math.max(rem, 0.65 * size);
  const unit = textWidth(options.unit ?? '', unitSize) < 0.11 * width ? (options.unit ?? '') : '';
  const asides = items.map((item) => (isNumber(item.value) ? `${outOf(item, options)} ${unit}`.trim() : ''));
  const forAsides = asides.some(Boolean) ? widest(asides, unitSize) + 0.25 * size : 0;
  const forFigures = forAsides + widest(figures, size, FIGURE) + 0.6 * size;

  // A bar goes under its name, unless there is ample room beside it.
  const longest = widest(labels, most) + 1;
  const forBoth = width - forFigures - forNotes;
  const isBeside = longest < 0.48 * forBoth || forBoth > 42 * em;
  // The notes follow the figure, or else the bar.
  const end = isBeside ? width - forNotes : width;
  const right = end - forAsides;
  const beforeFigure = end - forFigures;
  const nameWidth = Math.floor(isBeside ? Math.min(longest, 0.55 * beforeFigure) : beforeFigure);
  const leastRow = most * (isBeside ? 1.35 : 1.8) + (isBeside || !notes.length ? 0 : 0.7 * noteSize);
  const fitting = Math.max(1, Math.floor(tall / leastRow));
  const count = Math.ceil(items.length / Math.ceil(items.length / fitting));
  const row = Math.min(tall / count, (isBeside ? 2.9 : 2) * leastRow);
  const thickness = isBeside ? Math.min(0.45 * row, 0.9 * most) : Math.min(0.17 * row, 0.4 * most);
  const noteRoom = isBeside || !notes.length ? 0 : Math.max(0, noteSize - thickness);
  const names = fitWords(labels, {
    width: nameWidth,
    most,
    least: Math.max(rem, isBeside || width > 24 * rem ? 0.75 * most : 0),
    height: isBeside ? row : row - 2.2 * thickness - noteRoom,
  });
  const nameHeight = Math.max(size, 1.2 * names.size * Math.max(...names.texts.map((name) => name.split('\n').length)));

  const targets = items.map(({ target }) => target?.value);
  const values = [options.min ?? 0, options.max, ...targets, ...[...items, ...limits].map(({ value }) => value)].filter(
    isNumber,
  );
  const range = { low: Math.min(...values), high: Math.max(...values), ticks: [] };
  if (range.low === range.high) range.high = range.low + 1;
  const from = isBeside ? nameWidth + 0.7 * most : 0;
  const to = isBeside ? beforeFigure : width - forNotes;

  const shapes = pager.turn(items, count, now).flatMap(({ label: id, value, level, scale, target }, index) => {
    const place = pager.first + index;
    const own = scale ? { low: scale.min, high: scale.max, ticks: [] } : range;
    const hasScale = Boolean(scale) || !options.own_scales;
    const x = linear(own, from, to);
    const within = (/** @type {number} */ amount) => clamp(amount, own.low, own.high);
    const marks = hasScale ? marksOf(own, x, options) : [];
    const aim = target?.value;
    const middle = (index + 0.5) * row;
    const y = isBeside ? middle : middle - 0.85 * thickness - noteRoom / 2;
    const bar = {
      y: isBeside ? middle - thickness / 2 : y + nameHeight / 2 + 0.45 * thickness + noteRoom / 2,
      height: thickness,
      rx: Math.min(thickness / 2, 0.25 * em),
    };
    const [start, length] = extent(within(isNumber(value) && hasScale ? value : 0), x, rem / 6, within(0));
    const reach = isBeside ? (row - thickness) / 2 : 0.4 * thickness;
    const across = (/** @type {number} */ at, beyond = reach) =>
      through([
        [at, bar.y - beyond],
        [at, bar.y + thickness + beyond],
      ]);
    return [
      shape('rect', 'channel', { ...bar, x: from, width: to - from }),
      shape('rect', 'bar', { ...bar, id, x: start, width: length, 'data-level': level }),
      ...(own.low < 0 && hasScale ? [path('rule zero', across(x(0)))] : []),
      ...marks.map(({ at, level }) => path(isBeside ? 'limit' : 'limit notch', across(at), { 'data-level': level })),
      ...(isNumber(aim) && hasScale && within(aim) === aim
        ? [path('target', across(x(aim), Math.min(reach, 0.3 * most)), { id })]
        : []),
      ...text('called glides', names.texts[place], { id, x: 0, y, size: names.size }),
      ...text('number glides', figures[place], {
        id,
        x: right,
        y,
        size,
        anchor: 'end',
        'data-level': level,
      }),
      ...text('aside glides', asides[place], {
        id,
        x: right + 0.25 * size,
        y: y + 0.36 * (size - unitSize),
        size: unitSize,
      }),
      ...notes.flatMap(({ name, texts, tones }, nth) =>
        text(`${name} glides`, texts[place], {
          id,
          x: width - sum(noteWidths.slice(nth + 1)),
          y: isBeside ? y + 0.36 * (size - noteSize) : bar.y + thickness / 2,
          size: noteSize,
          anchor: 'end',
          'data-tone': tones[place],
        }),
      ),
    ];
  });
  const marks = options.own_scales ? [] : marksOf(range, linear(range, from, to), options);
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

// Draws a chart's value axis, with its grid and limits, and the labels under the plot.

import { shorten, textWidth, widest } from '../layout/fit.js';
import { labelsOf, limitLabel } from './figures.js';
import { limitsOf } from './limits.js';
import { through } from './paths.js';
import { linear, tightRange } from './scale.js';
import { clamp, path } from './shapes.js';
import { text } from './text.js';

/** @import { Options } from '../shared/rows.js' */
/** @import { Range } from './scale.js' */
/** @import { Box, Room, Shape } from './shapes.js' */

/** @param {Room} room */
export const tickSize = ({ width, height, rem, em }) => (width < 24 * rem || height < 12 * rem ? rem : 1.2 * em);

/**
 * Keeps the marks that are at least `gap` apart. Earlier marks take precedence.
 * @template {{ at: number }} Mark
 * @param {Mark[]} marks
 * @param {number} gap
 */
export function apart(marks, gap) {
  return marks.reduce(
    (kept, mark) => (kept.some(({ at }) => Math.abs(at - mark.at) < gap) ? kept : [...kept, mark]),
    /** @type {Mark[]} */ ([]),
  );
}

/**
 * A range's limits and then its ticks, each with its place and label.
 * @param {Range} range
 * @param {(value: number) => number} place
 * @param {Options} options
 * @returns {{ value: number, at: number, label: string, level?: string }[]}
 */
export function marksOf({ low, high, ticks }, place, options) {
  const labels = labelsOf(ticks, options);
  const limits = limitsOf(options).filter(({ value }) => value >= low && value <= high);
  return [
    ...limits.map((limit) => ({ ...limit, at: place(limit.value), label: limitLabel(limit, options) })),
    ...ticks.map((value, index) => ({ value, at: place(value), label: labels[index] })),
  ];
}

/**
 * @param {number[]} values
 * @param {Box} box for the labels and the plot; the unit goes in the `headroom` at its top
 * @param {Options & { min?: number | null, max?: number | null, headroom: number, isBare?: boolean }} options a bare
 *   axis has no labels
 * @param {Room} room
 */
export function valueAxis(values, box, options, room) {
  const size = tickSize(room);
  const top = box.y + options.headroom;
  const bottom = box.y + Math.max(box.height, options.headroom + size);
  const range = tightRange(
    [...values, ...limitsOf(options).map(({ value }) => value)],
    Math.min(7, (bottom - top) / (1.9 * size)),
    options,
  );
  const y = linear(range, bottom, top);
  const marks = marksOf(range, y, options);
  const labelled = options.isBare ? [] : apart(marks, 1.05 * size);
  const left = options.isBare
    ? box.x
    : box.x +
      widest(
        labelled.map(({ label }) => label),
        size,
      ) +
      0.6 * size;
  const rule = (/** @type {number} */ at) =>
    through([
      [left, Math.round(at) + 0.5],
      [box.x + box.width, Math.round(at) + 0.5],
    ]);
  return {
    y,
    base: y(clamp(0, range.low, range.high)),
    plot: { x: left, y: top, width: Math.max(size, box.x + box.width - left), height: bottom - top },
    grid: [
      ...marks.filter(({ level }) => !level).map(({ value, at }) => path(value ? 'rule' : 'rule zero', rule(at))),
      ...labelled.flatMap(({ at, label, level }) =>
        text('tick up', label, { x: left - 0.6 * size, y: at, size, anchor: 'end', 'data-level': level }),
      ),
    ],
    limits: marks.filter(({ level }) => level).map(({ at, level }) => path('limit', rule(at), { 'data-level': level })),
  };
}

/** @type {(unit: string, width: number, y: number, size: number) => Shape[]} */
export const unitLabel = (unit, width, y, size) => text('tick measure', shorten(unit, width, size), { x: 0, y, size });

/**
 * Labels that hang from `y`. One that would leave the picture moves in, and is left out if it then meets its neighbour.
 * @param {{ at: number, label: string, level?: string }[]} ticks from left to right
 * @param {{ y: number, size: number, right: number }} place
 */
export function bottomLabels(ticks, { y, size, right }) {
  let taken = -Infinity;
  return ticks.flatMap(({ at, label, level }) => {
    const lines = label.split('\n');
    const half = Math.max(...lines.map((line) => textWidth(line, size))) / 2;
    const x = clamp(at, half, right - half);
    if (x - half < taken) return [];
    taken = x + half + 0.25 * size;
    return text('tick foot', label, {
      x,
      y: y + size * (0.45 + 0.6 * lines.length),
      size,
      anchor: 'middle',
      'data-level': level,
    });
  });
}

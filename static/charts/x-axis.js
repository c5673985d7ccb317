// Builds a chart's x axis, of times or of categories, and places the points along it.

import { widest } from '../layout/fit.js';
import * as clock from '../shared/clock.js';
import { calendarAxis, usualStep } from './calendar.js';
import { slotFor } from './columns.js';
import { fitWords } from './figures.js';
import { runFrom, runsOf } from './paths.js';
import { linear } from './scale.js';
import { DAY, clockTicks, dayTicks } from './times.js';

/** @import { Pager } from '../layout/pager.js' */
/** @import { AxisSize } from './calendar.js' */
/** @import { Data, Options } from './chart-data.js' */
/** @import { Point } from './paths.js' */

/**
 * An x axis, with the points of each series placed along it.
 * @typedef {object} XAxis
 * @property {Point[][][]} runs of each series, with x from 0 to 1
 * @property {number[][]} [partial] each series' x at which only a part was recorded
 * @property {number} slot the width for one column, on the same scale
 * @property {{ at: number, label: string }[]} ticks
 * @property {{ at: number, label: string }[]} [groups] a second row of labels, such as the days of shifts
 * @property {number} [size] the labels' font size, if they had to shrink
 * @property {string} [day] the date, where the hours are not today's, or the months, where the days lack them
 */

/** @type {(data: Data, options: Options, room: AxisSize, now: number) => XAxis} */
export function timeAxis(data, options, room, now) {
  return data.span ? calendarAxis(data, data.span, options, room, now) : slidingAxis(data, options, room, now);
}

/**
 * How far an axis that ends now reaches back.
 * @type {(data: Data, options: Options) => number}
 */
export const slidingMs = ({ axis, span }, { window }) =>
  axis === 'time' && !span && typeof window === 'number' ? window : 0;

/** @type {typeof timeAxis} */
function slidingAxis(data, options, { width, size }, now) {
  const { series, gap_ms } = data;
  const { style } = options;
  const window = slidingMs(data, options);
  const points = series.map((one) => /** @type {[number, number | null][]} */ (one.points));
  const times = [...new Set(points.flat().map(([at]) => at))].sort((a, b) => a - b);
  // In whole pixels, so that a long window is seldom repainted.
  const end = window ? Math.ceil((now * width) / window) * (window / width) : (times[times.length - 1] ?? now);
  const start = window ? end - window : (times[0] ?? now);
  const usual = usualStep(points) ?? window / 20;
  const margin = style === 'columns' ? usual / 2 : 0;
  const span = { low: start - margin, high: Math.max(end, times[times.length - 1] ?? end) + margin };
  const x = linear(span, 0, 1);

  const offsetMs = clock.utcOffset();
  const leastStep =
    usual > 27 * DAY ? 28 * DAY : usual > 0.9 * DAY ? DAY : usual >= 60e3 || span.low === span.high ? 60e3 : 0;
  const fit = (/** @type {string[]} */ labels, /** @type {number} */ step) =>
    (width * step) / (span.high - span.low) >
    Math.max(widest(labels, size) + size * (width > 20 * size ? 1.6 : 0.8), width / 13);
  const zone = { offsetMs, language: document.documentElement.lang };
  const daily =
    Math.abs(usual - DAY) < 0.1 * DAY
      ? dayTicks(span, zone, (labels) => (width * DAY) / (span.high - span.low) > widest(labels, size) + 0.6 * size)
      : undefined;
  const ticks = daily?.ticks ?? clockTicks(span, { ...zone, leastStep }, fit);
  const inView = (/** @type {Point[]} */ run) =>
    style === 'columns' ? run.filter(([at]) => at >= start) : runFrom(run, start);
  const isUndated = !window && ticks.every(({ label }) => label.includes(':')) && clock.date(end) !== clock.date(now);
  return {
    runs: points.map((all) =>
      runsOf(all, gap_ms)
        .map(inView)
        .filter((run) => run.length)
        .map((run) => run.map(([at, y]) => [x(at), y])),
    ),
    slot: usual ? usual / (span.high - span.low) : 1,
    ticks: ticks.map(({ at, label }) => ({ at: x(at), label })),
    day: isUndated ? clock.date(end) : daily?.months,
  };
}

/**
 * An axis of categories. If labels lack room, lines and sequences of numbers skip some, and named columns turn pages.
 * @type {(
 *   data: Data,
 *   options: Options,
 *   room: { width: number, size: number, rem: number },
 *   now: number,
 *   pager: Pager,
 * ) => XAxis & { size: number }}
 */
export function categoryAxis({ series, categories }, { style }, { width, size, rem }, now, pager) {
  const labels = categories.map(String);
  const isSequence = labels.every((label) => /^-?\d[\d\s.:/-]*.?$/.test(label));
  const needed = isSequence ? widest(labels, size) + size : slotFor(labels, rem);
  const fitting =
    style === 'columns' && !isSequence
      ? Math.max(1, Math.floor(width / Math.max(needed, 0.5 * rem * series.length)))
      : labels.length;
  const count = Math.max(1, Math.ceil(labels.length / Math.ceil(labels.length / fitting)) || 1);
  pager.follow(labels);
  const page = pager.turn(categories, count, now);
  const every = Math.min(count, Math.ceil((needed * count) / width));
  const names = fitWords(labels, {
    width: Math.floor((every * width) / count - 0.55 * rem),
    most: size,
    least: rem,
    height: 2.5 * size,
  });
  const x = (/** @type {number} */ index) => (index + 0.5) / count;
  return {
    runs: series.map(({ points }) => {
      const values = new Map(points);
      return runsOf(
        page.map((category, index) => [x(index), values.get(category) ?? null]),
        null,
      );
    }),
    slot: 1 / count,
    ticks: page
      .map((_, index) => ({ at: x(index), label: names.texts[pager.first + index] }))
      .filter((_, index) => index % every === 0),
    size: names.size,
  };
}

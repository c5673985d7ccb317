// Builds a time axis whose ends the calendar sets: a period such as today, or whole hours or days.

import { widest } from '../layout/fit.js';
import * as clock from '../shared/clock.js';
import { runsOf } from './paths.js';
import { linear } from './scale.js';
import { DAY, HOUR, clockTicks, dayTicks } from './times.js';
import { unevenAxis } from './uneven-columns.js';

/** @import { Data, Options } from './chart-data.js' */
/** @import { XAxis } from './x-axis.js' */

/**
 * The period that a chart covers.
 * @typedef {object} Span
 * @property {number} from
 * @property {number} to
 * @property {number | null} slot_ms how long each point lasts, where those are hours or days
 * @property {'hour' | 'day' | 'shift' | 'month' | null} [per] what each point stands for
 * @property {number[]} [edges] for shifts and months: the start of each, and the end of the last
 * @property {[number, number][]} offsets the zone's offset in ms from each of these times on
 */

/**
 * The length of an axis, the font size of its labels, and the least that this may become.
 * @typedef {{ width: number, size: number, rem: number }} AxisSize
 */

/** @type {(data: Data, span: Span, options: Options, axisSize: AxisSize, now: number) => XAxis} */
export function calendarAxis(data, span, { style, window }, axisSize, now) {
  // An outage can leave a period on the screen after it has ended.
  const isOver = typeof window === 'string' && now >= span.to + (window === 'yesterday' ? DAY + HOUR : 0);
  const past = isOver ? clock.date(span.from + Math.min(DAY, span.to - span.from) / 2) : undefined;
  if (span.edges?.length) return { ...unevenAxis(data, span, span.edges, axisSize), day: past };
  const { series, gap_ms } = data;
  const points = series.map((one) => /** @type {[number, number | null][]} */ (one.points));
  const step = span.slot_ms ?? (style === 'columns' ? usualStep(points) || HOUR : 0);
  // A point that is an hour or a day stands in its middle. Any other column stands on its time.
  const shift = span.slot_ms ? step / 2 : 0;
  const margin = span.slot_ms ? 0 : step / 2;
  const x = linear({ low: span.from - margin, high: span.to + margin }, 0, 1);
  const { ticks, months } = spanTicks(
    span,
    window === 'today' || window === 'yesterday',
    axisSize,
    document.documentElement.lang,
  );
  return {
    runs: points.map((all) => runsOf(all, gap_ms).map((run) => run.map(([at, y]) => [x(at + shift), y]))),
    partial: series.map(({ partial = [] }) => partial.map((at) => x(at + shift))),
    slot: step / (span.to - span.from + 2 * margin),
    ticks: ticks.map(({ at, label }) => ({ at: x(at), label })),
    day: past ?? months,
  };
}

/**
 * The usual time between points. The least would not do, since the newest sample may follow the one before at once.
 * @param {[number, number | null][][]} points of each series
 * @returns {number | undefined}
 */
export function usualStep(points) {
  const times = [...new Set(points.flat().map(([at]) => at))].sort((a, b) => a - b);
  const steps = times
    .slice(1)
    .map((at, index) => at - times[index])
    .sort((a, b) => a - b);
  return steps[Math.floor(steps.length / 4)];
}

/**
 * Chooses ticks in the wall's local time, and then places each at the instant when the clock showed it.
 * @type {(
 *   span: Span,
 *   isOneDay: boolean,
 *   axisSize: AxisSize,
 *   language: string,
 * ) => { ticks: { at: number, label: string }[], months?: string }}
 */
export function spanTicks({ from, to, slot_ms, offsets }, isOneDay, { width, size }, language) {
  const isDaily = slot_ms === DAY;
  const onClock = { low: from + offsets[0][1], high: to + offsets[offsets.length - 1][1] - (isDaily ? 1 : 0) };
  const zone = { offsetMs: 0, language };
  const roomFor = (/** @type {number} */ step) => (width * step) / (to - from);
  const daily = isDaily
    ? dayTicks(onClock, zone, (labels) => roomFor(DAY) > widest(labels, size) + 0.6 * size)
    : undefined;
  const fit = (/** @type {string[]} */ labels, /** @type {number} */ step) =>
    roomFor(step) > Math.max(widest(isOneDay ? ['00:00'] : labels, size) + size, width / 13);
  const ticks = (daily?.ticks ?? clockTicks(onClock, { ...zone, leastStep: isDaily ? DAY : HOUR }, fit)).flatMap(
    ({ at, label }) => {
      const time = isDaily ? at + DAY / 2 : at;
      const shown = offsets.find(
        ([since, offset], index) => time - offset >= since && time - offset < (offsets[index + 1]?.[0] ?? Infinity),
      );
      // A date would be wrong for yesterday's line.
      const midnight = isOneDay && !isDaily && at % DAY === 0 && (at > onClock.low ? '24:00' : '00:00');
      return shown ? [{ at: time - shown[1], label: midnight || label }] : [];
    },
  );
  return { ticks, months: daily?.months };
}

// Builds a time axis of shifts or months. Their lengths differ, but each gets a column of the same width.

import { widest } from '../layout/fit.js';
import { runsOf } from './paths.js';
import { DAY, written } from './times.js';

/** @import { AxisSize, Span } from './calendar.js' */
/** @import { Data } from './chart-data.js' */
/** @import { XAxis } from './x-axis.js' */

/** The least space between two labels, in their font size. */
const GAP = 0.7;

/** @type {(data: Data, span: Span, edges: number[], axisSize: AxisSize) => XAxis} */
export function unevenAxis({ series }, span, edges, axisSize) {
  const count = edges.length - 1;
  const columnOf = (/** @type {number} */ at) => edges.findIndex((edge) => edge > at) - 1;
  const x = (/** @type {number} */ column) => (column + 0.5) / count;
  const labels = columnLabels(span, edges, axisSize, document.documentElement.lang);
  return {
    runs: series.map(({ points }) => {
      const placed = points.map(([at, y]) => /** @type {[number, number | null]} */ ([columnOf(Number(at)), y]));
      const inside = placed.filter(([column]) => column >= 0);
      return runsOf(inside, 1).map((run) => run.map(([column, y]) => [x(column), y]));
    }),
    partial: series.map(({ partial = [] }) => partial.map((at) => x(columnOf(at)))),
    slot: 1 / count,
    ticks: labels.map((label, column) => ({ at: x(column), label })).filter(({ label }) => label),
  };
}

/**
 * A label for each column, which is empty where there is no room. A shift has its start, and under that its day where
 * the day changes. A month has its name, and under that its year.
 * @type {(span: Span, edges: number[], axisSize: AxisSize, language: string) => string[]}
 */
export function columnLabels({ per, offsets }, edges, { width, size }, language) {
  const offsetAt = (/** @type {number} */ at) => (offsets.filter(([since]) => since <= at).pop() ?? offsets[0])[1];
  const starts = edges.slice(0, -1).map((at) => at + offsetAt(at));
  const columnsFor = (/** @type {string[]} */ labels) =>
    Math.ceil(((widest(labels, size) + GAP * size) * starts.length) / width);
  const isMonthly = per === 'month';
  const names = starts.map((at) =>
    isMonthly ? written(at, 'month', language) : new Date(at).toISOString().slice(11, 16),
  );
  const groups = starts.map((at) => written(at, isMonthly ? 'year' : 'day', language));
  const every = columnsFor(names);

  if (isMonthly || every === 1) {
    const groupEvery = columnsFor(groups);
    let last = -Infinity;
    return names.map((name, index) => {
      if (index % every) return '';
      const startsGroup = groups[index] !== groups[last] && (isMonthly || groups[index] !== groups[index - 1]);
      // A part of a day at the start gives way to the whole day after it.
      const crowdsNext = groups[index + groupEvery - 1] !== groups[index] && index + groupEvery <= groups.length;
      if (!startsGroup || crowdsNext || index - last < groupEvery) return name;
      last = index;
      return `${name}\n${groups[index]}`;
    });
  }
  // With no room for every shift, only the first shifts of days are named.
  const firsts = starts.map((at, index) => index > 0 && Math.floor(at / DAY) !== Math.floor(starts[index - 1] / DAY));
  firsts[0] = !firsts.includes(true) || names[0] === names[firsts.indexOf(true)];
  const apart = columnsFor([...names, ...groups]);
  let last = -Infinity;
  return names.map((name, index) => {
    if (!firsts[index] || index - last < apart) return '';
    last = index;
    return `${name}\n${groups[index]}`;
  });
}

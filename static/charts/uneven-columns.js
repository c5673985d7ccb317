// Builds a time axis of shifts or months. Their lengths differ, but each gets a column of the same width.

import { widest } from '../layout/fit.js';
import { runsOf } from './paths.js';
import { written } from './times.js';

/** @import { AxisSize, Span } from './calendar.js' */
/** @import { Data } from './chart-data.js' */
/** @import { XAxis } from './x-axis.js' */

/** The least space between two labels, in their font size. */
const GAP = 0.4;

/**
 * A shift is labelled with its start, and under that its day. A month has its name, and under that its year.
 * @type {(data: Data, span: Span, edges: number[], axisSize: AxisSize) => XAxis}
 */
export function unevenAxis({ series }, span, edges, axisSize) {
  const count = edges.length - 1;
  const columnOf = (/** @type {number} */ at) => edges.findIndex((edge) => edge > at) - 1;
  const x = (/** @type {number} */ column) => (column + 0.5) / count;
  const { names, groups } = labelsOf(span, edges.slice(0, -1));
  const columnsFor = (/** @type {string[]} */ labels, /** @type {number} */ size) =>
    Math.ceil(((widest(labels, size) + GAP * size) * count) / axisSize.width);
  // The labels shrink if every column then has one.
  const size = [axisSize.size, axisSize.rem].find((one) => columnsFor(names, one) === 1) ?? axisSize.size;

  const all = names.map((_, column) => column);
  const firsts = all.filter((column) => groups[column] !== groups[column - 1]);
  const nameRoom = columnsFor(names, size);
  const groupRoom = columnsFor(groups, size);
  // A part of a day at the start gives way to the whole day after it.
  const isCrowding = firsts[1] < groupRoom && names[0] !== names[firsts[1]];
  const grouped = spaced(firsts.slice(Number(isCrowding)), Math.max(groupRoom, nameRoom));
  // A shift's start says nothing without its day, unless every shift is labelled.
  const named = nameRoom === 1 ? all : span.per === 'month' ? spaced(all, nameRoom) : grouped;
  return {
    runs: series.map(({ points }) => {
      const placed = points.map(([at, y]) => /** @type {[number, number | null]} */ ([columnOf(Number(at)), y]));
      const inside = placed.filter(([column]) => column >= 0);
      return runsOf(inside, 1).map((run) => run.map(([column, y]) => [x(column), y]));
    }),
    partial: series.map(({ partial = [] }) => partial.map((at) => x(columnOf(at)))),
    slot: 1 / count,
    size,
    ticks: named.map((column) => ({ at: x(column), label: names[column] })),
    groups: grouped.map((column) => ({ at: x(column), label: groups[column] })),
  };
}

/**
 * Each column's name and its group's, by the wall's clock at the time.
 * @param {Span} span
 * @param {number[]} starts
 */
function labelsOf({ per, offsets }, starts) {
  const language = document.documentElement.lang;
  const offsetAt = (/** @type {number} */ at) => (offsets.filter(([since]) => since <= at).pop() ?? offsets[0])[1];
  const onClock = starts.map((at) => at + offsetAt(at));
  const as = (/** @type {string} */ part) => onClock.map((at) => written(at, part, language));
  return per === 'month'
    ? { names: as('month'), groups: as('year') }
    : { names: onClock.map((at) => new Date(at).toISOString().slice(11, 16)), groups: as('day') };
}

/**
 * Keeps the columns that are at least `room` past the last one kept.
 * @param {number[]} columns
 * @param {number} room
 */
function spaced(columns, room) {
  /** @type {number[]} */
  const kept = [];
  for (const column of columns) if (!(column - kept[kept.length - 1] < room)) kept.push(column);
  return kept;
}

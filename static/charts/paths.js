// Builds SVG lines, arcs and markers.

import { round, shape } from './shapes.js';

/** @import { Attributes } from './shapes.js' */

/** @typedef {[number, number]} Point An x and a y. */

/**
 * Splits points into runs, each drawn as one line. A missing value ends a run, and so does a step of more than `gap`.
 * @param {[number, number | null][]} points
 * @param {number | null} gap
 */
export function runsOf(points, gap) {
  /** @type {Point[][]} */
  const runs = [];
  points.forEach(([x, y], index) => {
    if (y === null) return;
    const before = points[index - 1];
    if (!before || before[1] === null || x - before[0] > (gap ?? Infinity)) runs.push([]);
    runs[runs.length - 1].push([x, y]);
  });
  return runs;
}

/**
 * The part of a run from `x` on.
 * @param {Point[]} run
 * @param {number} x
 * @returns {Point[]}
 */
export function runFrom(run, x) {
  const first = run.findIndex(([at]) => at >= x);
  if (first <= 0) return first ? [] : run;
  const [x0, y0] = run[first - 1];
  const [x1, y1] = run[first];
  return x1 === x ? run.slice(first) : [[x, y0 + ((y1 - y0) * (x - x0)) / (x1 - x0)], ...run.slice(first)];
}

/** @param {Point[]} points */
export const through = (points) => `M${points.map(([x, y]) => `${round(x)},${round(y)}`).join('L')}`;

/**
 * @param {{ x: number, y: number }} centre
 * @param {number} radius
 * @param {number} turns clockwise from the top
 * @returns {Point}
 */
export function polar({ x, y }, radius, turns) {
  return [x + radius * Math.sin(2 * Math.PI * turns), y - radius * Math.cos(2 * Math.PI * turns)];
}

/**
 * An arc, drawn as a dash on a circle. A dash animates along the circle, where a path would cut across it.
 * @param {string} name
 * @param {{ x: number, y: number, radius: number, thickness: number, start?: number }} ring `start` is where it opens,
 *   in turns
 * @param {{ from: number, to: number }} stretch in turns from `start`
 * @param {Attributes} [attributes]
 */
export function arc(name, { x, y, radius, thickness, start = 0 }, { from, to }, attributes) {
  return shape('circle', name, {
    cx: x,
    cy: y,
    r: Math.max(0, radius),
    pathLength: 1000,
    transform: `rotate(${round(360 * start - 90)} ${round(x)} ${round(y)})`,
    'stroke-width': thickness,
    'stroke-dasharray': `${Math.max(0.01, round(1000 * (to - from)))} 2000`,
    'stroke-dashoffset': -1000 * from,
    ...attributes,
  });
}

/**
 * Each series has a shape as well as a colour: corners, their two radii, and a turn. No triangle points up or down, as
 * those mark limits.
 */
const MARKERS = [
  [20, 1, 1, 0],
  [4, 1.25, 1.25, 1 / 8],
  [4, 1.25, 1.25, 0],
  [3, 1.25, 1.25, 1 / 4],
  [10, 1.35, 0.62, 0],
  [8, 1.45, 0.6, 1 / 8],
  [3, 1.25, 1.25, 3 / 4],
  [5, 1.15, 1.15, 0],
];

/** @type {(series: number, centre: Point, radius: number) => string} */
export function marker(series, [x, y], radius) {
  const [corners, outer, inner, turn] = MARKERS[series % MARKERS.length];
  const points = Array.from({ length: corners }, (_, corner) =>
    polar({ x, y }, radius * (corner % 2 ? inner : outer), turn + corner / corners),
  );
  return `${through(points)}Z`;
}

/**
 * Moves positions apart by at least `gap`, within `least` and `most`, keeping their order and staying near `wanted`.
 * @type {(wanted: number[], gap: number, least: number, most: number) => number[]}
 */
export function spread(wanted, gap, least, most) {
  const order = wanted.map((_, index) => index).sort((a, b) => wanted[a] - wanted[b]);
  const places = [...wanted];
  order.reduce((floor, index) => (places[index] = Math.max(places[index], floor)) + gap, least);
  order.reduceRight((ceiling, index) => (places[index] = Math.min(places[index], ceiling)) - gap, most);
  return places;
}

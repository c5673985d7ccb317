// A chart's series, as lines, areas or columns.

import { marker, through } from './paths.js';
import { clamp, path, round } from './shapes.js';

/**
 * @typedef {import('./paths.js').Point} Point
 * `runs` are in pixels. A trace glides while its `id` stays, which it must not once its points have moved along.
 * @typedef {{ series: number, ink: string, id: string, runs: Point[][] }} Trace
 * @typedef {{ plot: import('./shapes.js').Box, base: number, em: number }} Frame
 */

/** From this many series on, colour alone will not do. */
const MANY = 3;

/** @type {(traces: Trace[], frame: Frame) => import('./shapes.js').Shape[]} */
export function areas(traces, { plot, base }) {
  const under = (/** @type {Point[]} */ run) => `${through([[run[0][0], base], ...run, [run[run.length - 1][0], base]])}Z`;
  const fades = base >= plot.y + plot.height - 1;
  const opacity = ((fades ? 0.4 : 0.2) / Math.sqrt(traces.length)).toFixed(2);
  return traces.map(({ id, ink, runs }) => path(fades ? 'wash fades' : 'wash', runs.map(under).join(''), { id, 'data-ink': ink, 'fill-opacity': opacity }));
}

/** @type {(traces: Trace[], frame: Frame) => import('./shapes.js').Shape[]} */
export function lines(traces, { plot, em }) {
  const radius = em * (plot.height < 8 * em ? 0.25 : 0.34);
  const strokes = traces.map(({ id, ink, runs }) => path('trace', runs.map(through).join(''), { id, 'data-ink': ink, 'stroke-width': radius * (traces.length < MANY ? 0.65 : 0.55) }));
  const markers = traces.map(({ series, id, ink, runs }) => {
    const points = runs.flat();
    const lone = runs.filter((run) => run.length === 1).flat();
    // Few points are each marked. Among many, the series take turns, so that their markers do not pile up.
    const turns = traces.length < MANY ? 0 : clamp(Math.floor(plot.width / (12 * em)), 1, 4);
    const inTurn = Array.from({ length: turns }, (_, turn) => points[Math.floor((0.92 * points.length * (turn + (series + 0.5) / traces.length)) / turns)]);
    const along = points.length * 2.5 * em < plot.width ? points : inTurn;
    const d = [...new Set([...lone, ...along, ...points.slice(-1)])].map((point) => marker(series, point, radius)).join('');
    return path('marker halo', d, { id, 'data-ink': ink });
  });
  return [...strokes, ...markers];
}

/** @type {(traces: Trace[], frame: Frame, slot: number) => import('./shapes.js').Shape[]} */
export function groupedColumns(traces, { base, em }, slot) {
  const share = Math.min((0.72 * slot) / traces.length, 4.5 * em);
  const width = Math.max(1, share > 4 ? share - Math.max(1, share / 10) : share);
  const radius = Math.min(0.3 * em, 0.32 * share);
  return traces.flatMap(({ series, id, ink, runs }) => {
    const tops = runs.flat().map(([x, y]) => [x + (series - (traces.length - 1) / 2) * share, y]);
    // Zero leaves a hairline, which tells it from a missing value.
    const column = (/** @type {number[]} */ [x, y]) => `M${round(x - width / 2)},${round(base)}V${round(Math.abs(y - base) < 1.5 ? base - 1.5 : y)}h${round(width)}V${round(base)}Z`;
    const cues = traces.length >= MANY && radius > 0.15 * em ? tops.map(([x, y]) => marker(series, [x, Math.min(y, base) - 1.9 * radius], radius)) : [];
    return [path('column', tops.map(column).join(''), { id, 'data-ink': ink }), path('marker', cues.join(''), { id, 'data-ink': ink })];
  });
}

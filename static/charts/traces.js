// Draws a chart's series as lines, areas or columns.

import { marker, through } from './paths.js';
import { clamp, path, round } from './shapes.js';

/** @import { Point } from './paths.js' */
/** @import { Box, Shape } from './shapes.js' */

/**
 * One series, with its `runs` in px. It animates while its `id` stays the same, so the id must change when its points
 * shift. `isEarlier` marks a series for comparison. `partial` has the x of each partly recorded point.
 * @typedef {{
 *   series: number,
 *   colour: string,
 *   id: string,
 *   runs: Point[][],
 *   isEarlier: boolean,
 *   partial: number[],
 * }} Trace
 */

/**
 * The plot's box, the y of the value zero, and the font size.
 * @typedef {{ plot: Box, base: number, em: number }} Frame
 */

/** From this many series on, each gets markers as well as a colour. */
const MANY = 3;

/**
 * One path of the points' figures, and a hollow one for the partial points.
 * @type {(name: string, trace: Trace, points: Point[], figure: (point: Point) => string) => Shape[]}
 */
function solidAndHollow(name, { id, colour, isEarlier, partial }, points, figure) {
  const solid = points
    .filter(([x]) => !partial.includes(x))
    .map(figure)
    .join('');
  const hollow = points
    .filter(([x]) => partial.includes(x))
    .map(figure)
    .join('');
  const classes = isEarlier ? `${name} earlier` : name;
  const attributes = { id, 'data-ink': colour };
  return [path(classes, solid, attributes), ...(hollow ? [path(`${classes} partial`, hollow, attributes)] : [])];
}

/** @type {(traces: Trace[], frame: Frame) => Shape[]} */
export function areas(traces, { plot, base }) {
  const under = (/** @type {Point[]} */ run) =>
    `${through([[run[0][0], base], ...run, [run[run.length - 1][0], base]])}Z`;
  const fades = base >= plot.y + plot.height - 1;
  const opacity = ((fades ? 0.4 : 0.2) / Math.sqrt(traces.length)).toFixed(2);
  return traces.map(({ id, colour, runs }) =>
    path(fades ? 'wash fades' : 'wash', runs.map(under).join(''), { id, 'data-ink': colour, 'fill-opacity': opacity }),
  );
}

/** @type {(traces: Trace[], frame: Frame) => Shape[]} */
export function lines(traces, { plot, em }) {
  const radius = em * (plot.height < 8 * em ? 0.25 : 0.34);
  const strokes = traces.map(({ id, colour, runs, isEarlier }) =>
    path(isEarlier ? 'trace earlier' : 'trace', runs.map(through).join(''), {
      id,
      'data-ink': colour,
      'stroke-width': radius * (traces.length < MANY ? 0.65 : 0.55),
    }),
  );
  const values = traces.filter(({ isEarlier }) => !isEarlier).length;
  const markers = traces.flatMap((trace) => {
    const { series, runs, isEarlier, partial } = trace;
    const points = runs.flat();
    const lone = runs.filter((run) => run.length === 1).flat();
    // Few points are each marked. Among many, the series take turns, so that their markers do not pile up.
    const turns = values < MANY ? 0 : clamp(Math.floor(plot.width / (12 * em)), 1, 4);
    const inTurn = Array.from(
      { length: turns },
      (_, turn) => points[Math.floor((0.92 * points.length * (turn + (series + 0.5) / values)) / turns)],
    );
    const along = points.length * 2.5 * em < plot.width ? points : inTurn;
    const marked = [
      ...lone,
      ...points.filter(([x]) => partial.includes(x)),
      ...(isEarlier ? [] : [...along, ...points.slice(-1)]),
    ];
    return solidAndHollow('marker halo', trace, [...new Set(marked)], (point) => marker(series, point, radius));
  });
  return [...strokes, ...markers];
}

/** @type {(traces: Trace[], frame: Frame, slot: number) => Shape[]} */
export function groupedColumns(traces, { base, em }, slot) {
  const share = Math.min((0.72 * slot) / traces.length, 4.5 * em);
  const width = Math.max(1, share > 4 ? share - Math.max(1, share / 10) : share);
  const radius = Math.min(0.3 * em, 0.32 * share);
  const values = traces.filter(({ isEarlier }) => !isEarlier).length;
  return traces.flatMap((trace, place) => {
    const { series, id, colour, runs, isEarlier } = trace;
    const tops = runs.flat();
    const aside = (place - (traces.length - 1) / 2) * share;
    // Zero leaves a hairline, which tells it from a missing value.
    const column = (/** @type {number[]} */ [x, y]) => {
      const top = Math.abs(y - base) < 1.5 ? base - 1.5 : y;
      return `M${round(x + aside - width / 2)},${round(base)}V${round(top)}h${round(width)}V${round(base)}Z`;
    };
    const cues =
      values >= MANY && !isEarlier && radius > 0.15 * em
        ? tops.map(([x, y]) => marker(series, [x + aside, Math.min(y, base) - 1.9 * radius], radius))
        : [];
    return [
      ...solidAndHollow('column', trace, tops, column),
      path('marker', cues.join(''), { id, 'data-ink': colour }),
    ];
  });
}

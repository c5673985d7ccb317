// Draws the small lines and bars inside other panels, in an SVG whose view box is 100 by 100.

import { find, setAttribute } from '../shared/dom.js';

/** @import { Series } from '../shared/protocol.js' */

/**
 * The times and values at a sparkline's edges, and the longest step that is still joined.
 * @typedef {{ from: number, to: number, low: number, high: number, gapMs: number }} Scale
 */

/**
 * Draws `.line`, and `.area` if the chart has one. Points further apart than `gapMs` are not joined.
 * @param {Element} chart
 * @param {[number, number][]} points
 * @param {Scale} scale
 */
export function drawLine(chart, points, { from, to, low, high, gapMs }) {
  /** @type {string[][][]} */
  const runs = [];
  points.forEach(([at, value], index) => {
    if (index === 0 || at - points[index - 1][0] > gapMs) runs.push([]);
    const x = to > from ? Math.max(0, (100 * (at - from)) / (to - from)) : 100;
    const y = high > low ? 97 - (94 * (value - low)) / (high - low) : 50;
    runs[runs.length - 1].push([x.toFixed(1), y.toFixed(1)]);
  });
  setAttribute(find(chart, '.line'), 'd', runs.map((run) => `M${run.join('L')}h0`).join(''));
  const area = chart.querySelector('.area');
  if (area) setAttribute(area, 'd', runs.map((run) => `M${run[0][0]},100L${run.join('L')}V100Z`).join(''));
}

/**
 * @param {Element} chart
 * @param {number[]} counts
 * @param {{ left: number, width: number, high: number }} scale `left` and `width` are the first bar's
 */
export function drawBars(chart, counts, { left, width, high }) {
  const bar = (/** @type {number} */ count, /** @type {number} */ index) => {
    if (!count) return '';
    const x = left + index * width;
    const height = Math.max(2, (100 * count) / high);
    return `M${x.toFixed(2)},100v-${height.toFixed(1)}h${(width * 0.7).toFixed(2)}V100Z`;
  };
  setAttribute(find(chart, '.bars'), 'd', counts.map(bar).join(''));
}

/**
 * The least round number that is not below `value`, so that an axis seldom changes.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 3, 4, 5, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * A sampled series, continued to its value now.
 * @param {Series} series
 * @param {number} value
 * @param {number} now
 * @returns {[number, number][]}
 */
export function upToNow(series, value, now) {
  return [...series.points.filter(([at]) => at < now), [now, value]];
}

// What a device's tile holds under its name.

import { drawLine } from '../charts.js';
import { find, rem, setAttribute, setText } from '../dom.js';
import { fitNames, fitNumber, fitText, shorten, widest } from '../fit.js';
import { isNumber, readingOf } from '../rows.js';
import { age, duration, joined, t } from '../words.js';

/**
 * @typedef {import('./devices.js').Tile} Tile
 * @typedef {import('./devices.js').Box} Box
 */

const LONGEST_CREDIBLE_MS = 5 * 365 * 86400e3;

/**
 * @param {HTMLElement} element
 * @param {Tile} tile
 * @param {Box} box
 * @param {number} now
 */
export function drawTile(element, tile, box, now) {
  drawFigure(element, tile.metrics[0], box, now);
  drawDetail(element, tile, box, now);
  drawHistory(find(element, '.chart'), tile, now);
}

/**
 * The width, with padding, at which a tile's number can still be read.
 * @param {Tile} tile
 */
export function leastWidth({ metrics: [metric] }) {
  const { text, mark } = readingOf(metric, 0);
  return isNumber(text) ? widest([text], 1.25 * rem(), 650) + Math.min(widest([mark + (metric.unit ?? '')], 1.1 * rem()), 7 * rem()) + 3.1 * rem() : 0;
}

/**
 * The sparkline gets what the value and its unit leave.
 * @param {HTMLElement} element
 * @param {import('../protocol.js').Measure} metric
 * @param {Box} box
 * @param {number} now
 */
function drawFigure(element, metric, { width, em }, now) {
  const { text, mark } = readingOf(metric, now);
  const unit = shorten(metric.unit ?? '', 0.35 * width, 1.1 * em);
  const beside = widest([unit], 1.1 * em) + (mark ? widest([mark], 1.1 * em) + 0.3 * em : 0) + 0.4 * em;
  const [value, room] = [find(element, '.value'), { width: width - beside, most: 2.15 * em, weight: 650 }];
  const words = isNumber(text) ? undefined : fitNames([text], { ...room, height: 2.5 * em, least: rem() });
  const size = fitNumber(value, words?.texts[0] ?? text, words ? { ...room, width: Infinity, most: words.size } : room);
  setAttribute(value, 'data-mark', mark);
  setText(find(element, '.unit'), unit);
  find(element, '.chart').toggleAttribute('hidden', room.width - widest([text], size, 650) < 2.5 * em);
}

/**
 * Calm metrics that find no room are counted, not cut.
 * @param {HTMLElement} element
 * @param {Tile} tile
 * @param {Box} box
 * @param {number} now
 */
function drawDetail(element, tile, box, now) {
  const [first, ...others] = tile.metrics;
  const nameOf = (/** @type {typeof first} */ metric) => metric.metric_name ?? metric.metric;
  const when = tile.silent ? '' : first.late ? t('late') : age(now - first.seen_at);
  const width = Math.floor(box.width - (when ? widest([when, age(59e3)], box.em) + 0.5 * box.em : 0));
  const rest = others.map((other) => ({ ...readingOf(other, now), unit: other.unit || nameOf(other) }));
  const line = (/** @type {number} */ count, name = nameOf(first)) =>
    joined([name, ...rest.slice(0, count).map(({ mark, text, unit }) => `${mark}${text} ${unit}`), count < rest.length && `+${rest.length - count}`]);
  let count = rest.length;
  while (count > 0 && !rest[count - 1].level && widest([line(count)], rem()) > width) count--;
  const name = count ? nameOf(first) : shorten(nameOf(first), width - widest([line(0, ' ')], rem()), rem());
  setText(find(element, '.age'), when);
  const room = { width, height: 1.3 * box.em, most: box.em, least: rem(), weight: tile.silent ? 650 : 400 };
  fitText(find(element, '.detail'), tile.silent ? silence(now - tile.seen_at) : line(count, name), room);
}

/**
 * @param {HTMLElement} chart
 * @param {Tile} tile
 * @param {number} now
 */
function drawHistory(chart, tile, now) {
  const { history } = tile;
  const values = history.map(([, value]) => value);
  const steps = history.slice(1).map(([at], index) => at - history[index][0]).sort((a, b) => a - b);
  drawLine(chart, history.length > 1 ? history : [], {
    from: history[0]?.[0],
    to: tile.silent ? now : history[history.length - 1]?.[0],
    low: Math.min(...values),
    high: Math.max(...values),
    // Devices report at their own pace, so a gap is a pause well beyond the usual one.
    gapMs: 3 * steps[Math.floor((steps.length - 1) / 2)],
  });
}

/** @param {number} ms which makes no sense if the server's clock has been wrong */
function silence(ms) {
  return ms < 0 || ms > LONGEST_CREDIBLE_MS ? t('devices.silent_since_unknown') : t('devices.silent_for', { time: duration(ms) });
}

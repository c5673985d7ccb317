// Draws what a device's tile holds under its name: the value, its sparkline, and a line of details.

import { drawLine } from '../charts/sparkline.js';
import { fitNames, fitNumber, fitText, shorten, widest } from '../layout/fit.js';
import { rem } from '../layout/surface.js';
import { find, setAttribute, setText } from '../shared/dom.js';
import { isNumber, readingOf } from '../shared/rows.js';
import { age, duration, joined, t } from '../shared/words.js';

/** @import { Measure } from '../shared/protocol.js' */
/** @import { Box, Metric, Tile } from './devices.js' */

const LONGEST_CREDIBLE_MS = 5 * 365 * 86400e3;
/** @type {Measure} */
const NO_VALUE = { metric: '', value: '–' };

/**
 * @param {HTMLElement} element
 * @param {Tile} tile
 * @param {Box} box
 * @param {number} now
 */
export function drawTile(element, tile, box, now) {
  const [first] = tile.metrics;
  drawFigure(element, first?.unjudged ? { ...first, unit: undefined } : (first ?? NO_VALUE), box, now);
  element.classList.toggle('is-unjudged', Boolean(first?.unjudged && !first.level));
  element.classList.toggle(
    'is-amiss',
    tile.metrics.some((metric) => hasProblem(metric) && !metric.level),
  );
  element.classList.toggle(
    'is-old',
    tile.metrics.every((metric) => metric.silent && !metric.level),
  );
  drawDetail(element, tile, box, now);
  drawHistory(find(element, '.chart'), tile, now);
}

/**
 * The width, with padding, at which a tile's number can still be read.
 * @param {Tile} tile
 */
export function leastWidth(tile) {
  const metric = tile.metrics[0] ?? NO_VALUE;
  const { text, mark } = readingOf(metric, 0);
  return isNumber(text)
    ? widest([text], 1.25 * rem(), 650) +
        Math.min(widest([mark + (metric.unit ?? '')], 1.1 * rem()), 7 * rem()) +
        3.1 * rem()
    : 0;
}

/**
 * Draws the value and its unit. The sparkline gets the width that is left.
 * @param {HTMLElement} element
 * @param {Measure} metric
 * @param {Box} box
 * @param {number} now
 */
function drawFigure(element, metric, { width, em }, now) {
  const { text, mark } = readingOf(metric, now);
  const unit = shorten(metric.unit ?? '', 0.35 * width, 1.1 * em);
  const beside = widest([unit], 1.1 * em) + (mark ? widest([mark], 1.1 * em) + 0.3 * em : 0) + 0.4 * em;
  const value = find(element, '.value');
  const room = { width: width - beside, most: 2.15 * em, weight: 650 };
  const words = isNumber(text) ? undefined : fitNames([text], { ...room, height: 2.5 * em, least: rem() });
  const size = fitNumber(value, words?.texts[0] ?? text, words ? { ...room, width: Infinity, most: words.size } : room);
  setAttribute(value, 'data-mark', mark);
  setText(find(element, '.unit'), unit);
  find(element, '.chart').toggleAttribute('hidden', room.width - widest([text], size, 650) < 2.5 * em);
}

/**
 * @param {HTMLElement} element
 * @param {Tile} tile
 * @param {Box} box
 * @param {number} now
 */
function drawDetail(element, tile, box, now) {
  const [first] = tile.metrics;
  const problemLine = problemText(tile, Math.floor(box.width), now);
  const when = problemLine || !first ? '' : first.late ? t('late') : age(now - first.seen_at);
  const width = Math.floor(box.width - (when ? widest([when, age(59e3)], box.em) + 0.5 * box.em : 0));
  setText(find(element, '.age'), when);
  const room = { width, height: 1.3 * box.em, most: box.em, least: rem(), weight: problemLine ? 650 : 400 };
  fitText(find(element, '.detail'), problemLine || (first ? metricsLine(tile.metrics, width, now) : ''), room);
}

/**
 * Why a tile's number cannot be taken as it stands, or '' if it can.
 * @param {Tile} tile
 * @param {number} width
 * @param {number} now
 */
function problemText({ seen_at: seenAt, silent, unheard, metrics: [first] }, width, now) {
  if (seenAt === null) return t('devices.never');
  if (unheard) return t('devices.unheard_for', { time: duration(now - seenAt) });
  if (silent) return silence(now - seenAt);
  const problem = first?.silent ? 'metric_silent' : first?.unconfirmed ? 'unconfirmed' : first?.unjudged && 'unjudged';
  if (!problem) return '';
  const phrase = (/** @type {string} */ name) => t(`devices.${problem}`, { name, time: duration(now - first.seen_at) });
  const whole = phrase(nameOf(first));
  // A long name is left out, so that what is wrong can always be read.
  return widest([whole], rem(), 650) <= width ? whole : phrase('').replace(/^[:\s]+/, '');
}

/** @param {Metric} metric */
function hasProblem({ missed, unjudged }) {
  return missed || unjudged;
}

/**
 * The first metric's name, then each other metric with its value. Normal ones that do not fit are counted, not cut.
 * @param {Metric[]} metrics
 * @param {number} width
 * @param {number} now
 */
function metricsLine([first, ...others], width, now) {
  const phrases = others.map((other) => phraseOf(other, now));
  const line = (/** @type {number} */ count, name = nameOf(first)) =>
    joined([name, ...phrases.slice(0, count), count < others.length && `+${others.length - count}`]);
  const fits = (/** @type {string} */ text) => widest([text], rem()) <= width;
  let count = others.length;
  while (count > 0 && !others[count - 1].level && !hasProblem(others[count - 1]) && !fits(line(count))) count--;
  return count ? line(count) : line(0, shorten(nameOf(first), width - widest([line(0, ' ')], rem()), rem()));
}

/**
 * One metric as text. If it has stopped reporting, the text gives its age and not its value.
 * @param {Metric} metric
 * @param {number} now
 */
function phraseOf(metric, now) {
  const name = nameOf(metric);
  const { mark, text } = readingOf(metric, now);
  if (metric.silent) return t('devices.metric_silent', { name, time: duration(now - metric.seen_at) });
  return [name, mark + text, !metric.unjudged && metric.unit].filter(Boolean).join(' ');
}

/** @param {Metric} metric */
function nameOf(metric) {
  return metric.metric_name ?? metric.metric;
}

/**
 * @param {HTMLElement} chart
 * @param {Tile} tile
 * @param {number} now
 */
function drawHistory(chart, tile, now) {
  const { history } = tile;
  const values = history.map(([, value]) => value);
  const steps = history
    .slice(1)
    .map(([at], index) => at - history[index][0])
    .sort((a, b) => a - b);
  drawLine(chart, history.length > 1 ? history : [], {
    from: history[0]?.[0],
    to: tile.metrics[0]?.silent ? now : history[history.length - 1]?.[0],
    low: Math.min(...values),
    high: Math.max(...values),
    // Devices report at their own pace, so a gap is a pause well beyond the usual one.
    gapMs: 3 * steps[Math.floor((steps.length - 1) / 2)],
  });
}

/** @param {number} ms which makes no sense if the server's clock has been wrong */
function silence(ms) {
  return ms < 0 || ms > LONGEST_CREDIBLE_MS
    ? t('devices.silent_since_unknown')
    : t('devices.silent_for', { time: duration(ms) });
}

// The `stat` panel: one large value, with its trend and a sparkline.

import { drawLine, upToNow } from '../charts/sparkline.js';
import { fitText, sizeToFit, widest } from '../layout/fit.js';
import { roll } from '../layout/rolling-digits.js';
import { ROW_REM, clamp } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { compact } from '../shared/compact-numbers.js';
import { add, find, isShowcase, setAttribute, setLevel, setText } from '../shared/dom.js';
import { isNumber, markOf, textOf } from '../shared/rows.js';
import { abbreviated, duration, exactDuration, formatNumber, joined, shortDuration, t } from '../shared/words.js';
import { mountRemarks } from './stat-remarks.js';

/** @import { Standing } from '../shared/comparison.js' */
/** @import { Series } from '../shared/protocol.js' */
/** @import { Shown } from '../shared/rows.js' */

/**
 * What the server sends.
 * @typedef {Shown & Standing & { label?: string, history: Series, steady_since: number }} Data
 */

/**
 * The panel's settings.
 * @typedef {import('../shared/rows.js').Options & { window: number, trend?: boolean, verbatim?: boolean }} Options
 */

const LEAST_REM_FOR_CHART = 11.5;
const HEADLINE_REM = 3.5;
const TREND_REM = 1.6;
/** The most of a panel's width that a unit takes beside its number. */
const UNIT_SHARE = 0.4;
/** A value that has stood for less is not yet worth calling steady. */
const STEADY_MS = 60000;

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const figure = add(content, 'p', 'figure');
  figure.append(add(figure, 'span', 'headline'), ' ', add(figure, 'span', 'unit'));
  const drawRemarks = mountRemarks(content);
  const trend = add(content, 'p', 'trend');
  const history = add(content, 'div', 'history');
  const scale = add(history, 'span', 'scale');
  const chart = add(add(history, 'div', 'chart-cell'), 'svg', 'chart');
  const axis = add(history, 'p', 'axis');
  const top = add(scale, 'span', 'high');
  const bottom = add(scale, 'span', 'low');
  for (const [name, value] of Object.entries({
    viewBox: '0 0 100 100',
    preserveAspectRatio: 'none',
    'aria-hidden': 'true',
  })) {
    setAttribute(chart, name, value);
  }
  for (const name of ['area', 'line']) add(chart, 'path', name);
  const ends = [`−${exactDuration(options.window)}`, t('now')];
  for (const text of ends) setText(add(axis, 'span'), text);

  return (/** @type {Data} */ data, /** @type {number} */ now, /** @type {number} */ asOf) => {
    if (data.value === null) return { isEmpty: true };
    const { text, unit } = figureOf(data, textOf(data, now), options);
    const from = now - options.window;
    const style = { ...options, verbatim: data.verbatim };
    // A time or a state is a number too, but gets no trend or sparkline.
    const isAmount = isNumber(text) || options.format === 'compact';
    const value = options.trend && typeof data.value === 'number' && isAmount ? data.value : undefined;
    const points = value === undefined ? [] : upToNow(data.history, value, asOf).filter(([at]) => at >= from);
    const whole = { width: content.clientWidth, height: content.clientHeight };
    const least = Math.min(HEADLINE_REM * rem(), whole.height / 1.2);
    const figureWidth = widest([text], least, 650) + (unit ? widest([unit], 0.36 * least) + 0.5 * rem() : 0);
    const { width, height } = drawRemarks(data, { ...whole, figure: { width: figureWidth, height: 1.2 * least } });
    const hasRemarks = Boolean(data.change || data.target);
    // What the settings ask for comes before the trend.
    const hasTrend = value !== undefined && height >= (hasRemarks ? 7 : 5) * rem();
    const hasChart = points.length > 0 && height >= LEAST_REM_FOR_CHART * rem();
    const trendText = hasTrend ? trendOf(points, data.steady_since, asOf, style) : '';
    setLevel(content, data.level);
    content.classList.toggle('has-chart', hasChart);
    trend.toggleAttribute('hidden', !hasTrend);
    fitText(trend, trendText, { width, height: TREND_REM * rem(), most: 1.25 * rem(), least: rem(), weight: 400 });
    const forFigure = hasChart ? Math.max(5.8 * rem(), 0.34 * height) : height - (trend.hidden ? 0 : TREND_REM * rem());
    drawFigure(figure, text, unit, { width, height: forFigure });

    const [low, high] = rangeOf(points);
    drawLine(chart, points, { from, to: now, low, high, gapMs: 2.5 * data.history.step_ms });
    const tick = (/** @type {number} */ at) =>
      options.format === 'percent'
        ? `${abbreviated(100 * at)}%`
        : Math.abs(at) < 1e6 || data.verbatim || options.format === 'duration'
          ? written(at, style)
          : abbreviated(at);
    setText(top, hasChart ? tick(high) : '');
    setText(bottom, hasChart && low < high ? tick(low) : '');
    scale.classList.toggle('is-level', low === high);
    axis.classList.toggle('is-short', hasChart && widest([ends.join('')], rem()) + 0.5 * rem() > axis.clientWidth);
    const words = joined([
      data.alarm ? t(`stat.${data.alarm}`) : '',
      (data.level === 'critical' || !data.alarm) && t(`stat.${data.level}`),
    ]);
    return {
      isEmpty: false,
      caption: data.label,
      alert: data.level ? `${markOf(data)} ${words}` : '',
      level: data.level,
      stillMs: trend.hidden && data.at === undefined ? Infinity : 0,
    };
  };
}

/**
 * Splits a value that has its own unit, such as `128.6万元`, so that this unit is drawn in place of the panel's.
 * @param {Data} data
 * @param {string} text
 * @param {Options} options
 */
function figureOf({ value }, text, { unit, format }) {
  const isShortForm = typeof value === 'number' && (format === 'compact' || format === 'duration');
  if (isShortForm && isNumber(text)) return { text, unit: unit ?? '' };
  const [, digits, own] = /^([-+]?[\d,.]+) ?([^\d\s:/.,%-]\D*)$/.exec(text) ?? [];
  if (!own) return { text, unit: unit ?? '' };
  return typeof value === 'number' && !unit ? { text: digits, unit: own } : { text, unit: '' };
}

/**
 * A number stays on one line and whole; other text may wrap. A unit that would make it small goes under it.
 * @param {HTMLElement} figure
 * @param {string} text
 * @param {string} unit
 * @param {{ width: number, height: number }} room
 */
function drawFigure(figure, text, unit, { width, height }) {
  const headline = find(figure, '.headline');
  const unitBox = find(figure, '.unit');
  const least = HEADLINE_REM * rem();
  const unitLine = 1.5 * rem();
  const wouldShrinkFigure =
    widest([text], least, 650) + widest([unit], rem()) + rem() > width && height >= 1.2 * least + unitLine;
  const wouldWrapUnit = widest([unit], rem()) + 1 > UNIT_SHARE * width && height >= 1.2 * rem() + unitLine;
  const isStacked = Boolean(unit) && (wouldShrinkFigure || wouldWrapUnit);
  const tall = isStacked ? height - unitLine : height;
  const most = clamp(rem(), Math.min(tall / 1.2, Math.max(least, width / 3.5)), 13 * rem());
  const whole = widest([text], most, 650) + widest([unit], 0.36 * most) + 0.15 * most;
  const unitSize = Math.max(rem(), isStacked ? unitLine / 1.25 : 0.36 * most * Math.min(1, width / whole));
  const forUnit = isStacked ? width : Math.min(widest([unit], unitSize) + 1, UNIT_SHARE * width);
  figure.classList.toggle('is-stacked', isStacked);
  fitText(unitBox, unit, {
    width: forUnit,
    height: isStacked ? unitLine : 1.25 * unitSize,
    most: unitSize,
    least: rem(),
    weight: 400,
  });

  const room = { width: isStacked || !unit ? width : Math.floor(width - forUnit - 0.4 * unitSize), most, weight: 650 };
  const size = isNumber(text) && sizeToFit([text], { ...room, least: 1 });
  const before = headline.textContent ?? '';
  fitText(
    headline,
    text,
    size
      ? { ...room, height: 1.25 * size, most: size }
      : { ...room, height: tall, least: Math.min(most, ROW_REM * rem()) },
  );
  if (size && before !== text && isNumber(before) && isShowcase()) roll(find(headline, 'span'), before);
}

/** @param {[number, number][]} points */
function rangeOf(points) {
  return [Math.min, Math.max].map((pick) => pick(...points.map(([, value]) => value)));
}

/**
 * @param {number} value
 * @param {Options} options
 */
function written(value, { decimals, format, verbatim, unit_seconds }) {
  if (unit_seconds) return shortDuration(value * unit_seconds);
  if (format === 'compact' && Math.abs(value) >= 1e4) return compact(value, document.documentElement.lang, 3);
  const digits =
    typeof decimals === 'number' ? { minimumFractionDigits: decimals, maximumFractionDigits: decimals } : {};
  const text = formatNumber(Number((format === 'percent' ? 100 * value : value).toPrecision(12)), {
    ...digits,
    useGrouping: !verbatim,
  });
  return format === 'percent' ? `${text}%` : text;
}

/**
 * The trend in words. "Steady" comes from `steadySince`, because samples miss what happens between them.
 * @param {[number, number][]} points which end with the value now
 * @param {number} steadySince
 * @param {number} asOf
 * @param {Options} options
 */
export function trendOf(points, steadySince, asOf, options) {
  if (!points.length) return '';
  const [since, then] = points[0];
  const [, value] = points[points.length - 1];
  const [low, high] = rangeOf(points);
  const time = duration(asOf - since);
  const change = written(Math.abs(value - then), options);
  if (/[1-9]/.test(change)) return t('stat.change', { change: (value > then ? '↑ +' : '↓ -') + change, time });
  if (written(low, options) !== written(high, options)) {
    return t('stat.range', { low: written(low, options), high: written(high, options), time });
  }
  return asOf - steadySince >= Math.min(STEADY_MS, options.window)
    ? t('stat.steady', { time: duration(asOf - steadySince) })
    : '';
}

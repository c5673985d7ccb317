// Writes a chart's values and labels as text, and the alert for values that are past a limit.

import { fitNames, shorten, sizeToFit, textWidth } from '../layout/fit.js';
import { compact } from '../shared/compact-numbers.js';
import { markOf, textOf } from '../shared/rows.js';
import { abbreviated, shortDuration, t } from '../shared/words.js';
import { tickLabels } from './scale.js';

/** @import { Options, Shown } from '../shared/rows.js' */
/** @import { Limit } from './limits.js' */

/** The weights that picture.css gives. */
export const FIGURE = 600;
export const HEADLINE = 650;
/** Enough to keep any two ticks apart. */
const LABEL_DIGITS = 10;

/**
 * A value's text with the sign of its level. A number that is too wide even at `size` is rounded, never cut.
 * @param {Shown} shown
 * @param {number} now
 * @param {number} width
 * @param {number} size
 */
export function figureOf(shown, now, width, size) {
  const marked = (/** @type {string} */ figure) => `${markOf(shown)} ${figure}`.trim();
  const whole = marked(textOf(shown, now).replace(/\s+/g, ' '));
  if (textWidth(whole, size, HEADLINE) <= width) return whole;
  if (typeof shown.value !== 'number' || shown.at !== undefined || !/^[-+]?[\d.]+(e[-+]?\d+)?%?$/i.test(shown.text)) {
    return shorten(whole, width, size, HEADLINE);
  }
  const sign = shown.text.endsWith('%') ? '%' : '';
  const value = sign ? shown.value * 100 : shown.value;
  const rounded = marked(
    `≈${value && Math.abs(value) < 1e-3 ? Number(value.toPrecision(3)).toExponential() : abbreviated(value)}${sign}`,
  );
  return rounded.length < whole.length ? rounded : whole;
}

/** @type {(values: number[], options: Options) => string[]} */
export function labelsOf(values, { format, unit_seconds }) {
  const language = document.documentElement.lang;
  if (unit_seconds) return values.map((value) => shortDuration(value * unit_seconds));
  if (format === 'compact') return values.map((value) => compact(value, language, LABEL_DIGITS));
  return tickLabels(values, language, format === 'percent');
}

/** @type {(limit: Limit, options: Options) => string} */
export const limitLabel = (limit, options) => `${markOf(limit)} ${labelsOf([limit.value], options)}`;

/**
 * The parts of names that should not be broken across lines.
 * @param {string[]} names
 */
export const wordsOf = (names) => names.flatMap((name) => name.match(/[^\s/_\-\u2e80-\uffef]{1,14}[/_-]?/g) ?? []);

/**
 * As `fitNames`, but it shrinks the names before it breaks a word.
 * @type {typeof fitNames}
 */
export const fitWords = (names, room) => fitNames(names, { ...room, most: sizeToFit(wordsOf(names), room) });

/**
 * The panel's alert about values that are past a limit, including those on another page.
 * @param {Pick<Shown, 'level' | 'alarm'>[]} values
 */
export function alertOf(values) {
  const marked = values.filter(({ level }) => level);
  const worst = marked.find(({ level }) => level === 'critical') ?? marked[0];
  if (!worst) return {};
  const words = values.length === 1 ? t(`stat.${worst.alarm ?? worst.level}`) : t('chart.marked', { n: marked.length });
  return { alert: `${markOf(worst)} ${words}`, level: worst.level };
}

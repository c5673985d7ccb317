// Lets a percentage's target and ends be typed and read as the wall shows them, although its value is a fraction.

import { numberOr } from './shape.js';

/** The options that take `"95%"`. */
export const TAKE_PERCENTAGES = ['target', 'min', 'max'];

/**
 * The 95 of "95%", and nothing for any other setting.
 * @param {unknown} setting
 */
export function percentIn(setting) {
  const [, digits] = /^(.*)%$/.exec(String(setting).normalize('NFKC')) ?? [];
  const number = digits === undefined ? undefined : numberOr(digits);
  return typeof number === 'number' ? number : undefined;
}

/**
 * Whether a target or an end is a field's name, and no fixed number.
 * @param {unknown} setting
 */
export const namesAField = (setting) =>
  typeof setting === 'string' && percentIn(setting) === undefined && typeof numberOr(setting) !== 'number';

/**
 * A fixed target or end in the terms of the panel's value.
 * @param {unknown} setting
 * @param {{ format?: string }} panel
 */
export function amountIn(setting, { format }) {
  const percent = percentIn(setting);
  return percent === undefined ? Number(setting) : percent / (format === 'percent' ? 100 : 1);
}

/**
 * What is stored for the text of a box in which every number is a percentage.
 * @param {string} text
 */
export function typedPercentage(text) {
  const percent = percentIn(text) ?? numberOr(text);
  return typeof percent === 'number' ? `${percent}%` : text;
}

/**
 * What such a box shows for a setting.
 * @param {unknown} setting
 */
export const shownPercentage = (setting) =>
  typeof setting === 'number' ? `${Number((100 * setting).toPrecision(12))}%` : String(setting ?? '');

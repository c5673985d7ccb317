// Shares a panel's space among rows and columns. Sizes are in px.

import { setStyle } from '../shared/dom.js';
import { rem } from './surface.js';

/** The size of a row's text that can be read from five metres. */
export const ROW_REM = 1.625;

/**
 * @param {number} least which is used if it exceeds `most`
 * @param {number} value
 * @param {number} most
 */
export const clamp = (least, value, most) => Math.max(least, Math.min(value, most));

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * How small a row's name may get before it is cut. Only a column of a few letters goes below a row's size.
 * @param {number} width
 */
export function leastNameSize(width) {
  return clamp(rem(), Math.floor(width / 6), ROW_REM * rem());
}

/**
 * How many of `wanted` rows fit, and their height, which also goes into `--row`.
 * @param {HTMLElement} list
 * @param {number} wanted
 * @param {number} leastRem
 * @param {number} [mostRem]
 */
export function fitRows(list, wanted, leastRem, mostRem = Infinity) {
  const count = clamp(1, wanted, Math.floor(list.clientHeight / (leastRem * rem())));
  const height = Math.floor(Math.min(list.clientHeight / count, mostRem * rem()));
  setStyle(list, '--row', `${height}px`);
  return { count, height };
}

/**
 * Gives each column what it needs and an equal part of what is left. When room is short, the widest give way.
 * @param {number[]} needs
 * @param {number} width
 */
export function shareWidth(needs, width) {
  const spare = width - sum(needs);
  if (spare >= 0) return needs.map((need) => Math.floor(need + spare / needs.length));
  let left = Math.max(0, width);
  let cap = 0;
  [...needs]
    .sort((a, b) => a - b)
    .some((need, index) => {
      cap = left / (needs.length - index);
      left -= need;
      return need > cap;
    });
  return needs.map((need) => Math.floor(Math.min(need, cap)));
}

const SETTLE_MS = 60000;

/** Remembers the widest that each column has lately been, so that columns do not jump as rows come and go. */
export function steadyWidths() {
  /** @type {Map<string, { width: number, at: number }>} in rem, which outlasts a resize */
  const peaks = new Map();
  return (/** @type {string} */ column, /** @type {number} */ width, /** @type {number} */ now) => {
    const peak = peaks.get(column);
    if (peak && peak.width > width / rem() && now - peak.at < SETTLE_MS) return Math.round(peak.width * rem());
    peaks.set(column, { width: width / rem(), at: now });
    return width;
  };
}

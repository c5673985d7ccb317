// Turns a panel's limits into lines and bands to draw.

import { isNumber } from './scale.js';

/** @import { Options } from '../shared/rows.js' */

/** @typedef {{ value: number, level: 'warning' | 'critical', alarm: 'high' | 'low' }} Limit One of a panel's limits. */
/** @typedef {{ from: number, to: number, level: string }} Band A stretch of a scale that lies beyond a limit. */

/**
 * The limits that are set, the gravest first.
 * @param {Options} options
 */
export function limitsOf(options) {
  const limits = [
    { value: options.critical_above, level: 'critical', alarm: 'high' },
    { value: options.critical_below, level: 'critical', alarm: 'low' },
    { value: options.warn_above, level: 'warning', alarm: 'high' },
    { value: options.warn_below, level: 'warning', alarm: 'low' },
  ];
  return /** @type {Limit[]} */ (limits.filter(({ value }) => isNumber(value)));
}

/**
 * The stretches of the scale that lie beyond a limit, the gravest last.
 * @param {Options & { min: number, max: number }} options
 * @returns {Band[]}
 */
export function bandsOf(options) {
  const { min, max } = options;
  const bands = limitsOf(options).map(({ value, level, alarm }) => ({
    from: alarm === 'high' ? Math.max(value, min) : min,
    to: alarm === 'high' ? max : Math.min(value, max),
    level,
  }));
  return bands.filter(({ from, to }) => from < to).reverse();
}

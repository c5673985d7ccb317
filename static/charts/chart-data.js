// The types of a `chart` panel's data and options, which several modules here draw from.

/** @import { Shown } from '../shared/rows.js' */
/** @import { Span } from './calendar.js' */

/**
 * One line, area or set of columns.
 * @typedef {object} Series
 * @property {string} name
 * @property {[number | string, number | null][]} points
 * @property {Shown} last
 * @property {boolean} [yesterday] it is the series before it, a day earlier, moved to the same times on the clock
 * @property {number[]} [partial] the columns of which a part was not recorded
 */

/**
 * What the server sends to a chart.
 * @typedef {object} Data
 * @property {'time' | 'category'} axis
 * @property {Series[]} series
 * @property {(string | number)[]} categories
 * @property {number | null} gap_ms points further apart are not joined
 * @property {Span} [span]
 */

/**
 * A chart's settings. With `computed`, the figure beside a line is worked out from the window's totals.
 * @typedef {import('../shared/rows.js').Options & {
 *   style: 'line' | 'area' | 'columns',
 *   min?: number | null,
 *   max?: number | null,
 *   window?: number | 'today' | 'yesterday' | 'shift' | 'week' | 'month' | 'year' | null,
 *   show?: 'mean' | 'min' | 'max' | 'increase' | 'time' | null,
 *   target?: number | null,
 *   computed?: boolean,
 * }} Options
 */

export {};

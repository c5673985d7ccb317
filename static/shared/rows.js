// The types that every kind which draws rows is sent, and the functions that write a value as text.
// The server's side is in `src/rows/` and `src/panels/`.

import { duration, formatNumber, grouped, serverText, t, unsignedZero } from './words.js';

/** @import { Measure } from './protocol.js' */

/**
 * A value that the server has formatted and checked against the limits.
 * @typedef {object} Shown
 * @property {number | string | null} value after `scale`; null when it is missing
 * @property {string} text with every digit that should show, and no unit or thousands separators
 * @property {string} [text_zh] the Chinese text, where it differs
 * @property {'warning' | 'critical'} [level]
 * @property {'high' | 'low' | null} [alarm] which limit it passed, if a limit and not a state gave the level
 * @property {number} [at] with `format = "ago"`, the time whose age to show in place of `text`
 * @property {boolean} [verbatim] the number is a year, an id or the like, so its thousands are not set apart
 */

/** @typedef {Shown & { label: string }} Item A row: a value with its name. */

/**
 * What a panel's data lacks or leaves out. The panel's frame shows it for every kind.
 * @typedef {object} Caveats
 * @property {{ shown: number, of: number | null }} [cut] a limit of keywall's left rows out
 * @property {number} [lacking] how many silent devices a total is without
 * @property {number} [unpaired] how many rows have found no partner in a `with`
 * @property {{ since: number | null, offset_ms: number, lacking_ms: number, rows: number }} [partial] from when a
 *   period is recorded, the zone's offset then, how much of the rest is not, and how many rows lack more than that
 * @property {number} [unjudged] how many rows of a source that is too large are not held against the limits
 * @property {number} [marked_unshown] how many rows that `limit` leaves out are past a limit
 * @property {{ name: string, period: string, due_at: number }} [awaited_key] a dated source's newest key, and from
 *   when its absence is worth a hint
 * @property {number} unreadable
 * @property {string} [unreadable_reason]
 * @property {string} [unreadable_reason_zh]
 * @property {number | null} [as_of] when a slow source was read
 * @property {number} [unshown_columns] of a query or a spreadsheet, for which a table has no room
 * @property {number} [slowed_to] the ms between the runs of a query or a request that is too slow for its period
 * @property {{ count: number, at: number, reason: string }} [uncounted] changes that counters left out, with the last
 *   one's time and reason
 * @property {string[]} [paused_queues]
 * @property {string[]} [unknown_queues] which the settings name, and which are mistyped or have had no job yet
 */

/**
 * A way to write a value.
 * @typedef {'time' | 'date' | 'datetime' | 'ago' | 'percent' | 'compact' | 'duration' | 'bar' | 'mask' | 'text'} Format
 */

/**
 * The options that every kind which draws rows has, beside its own. Durations are in ms.
 * @typedef {object} Options
 * @property {string} [unit]
 * @property {number} [decimals]
 * @property {Format} [format] under `percent`, a value of 0.5 is 50%
 * @property {number} [unit_seconds] only under `duration`: the seconds in a value of 1
 * @property {number} [warn_above]
 * @property {number} [warn_below]
 * @property {number} [critical_above]
 * @property {number} [critical_below]
 */

/**
 * A value as the wall shows it. An amount gets thousands separators.
 * @param {Shown} shown
 * @param {number} now
 */
export function textOf(shown, now) {
  const { value, at, verbatim } = shown;
  const text = serverText(shown, 'text');
  if (at !== undefined) return agoText(now - at);
  if (value === null) return '–';
  return typeof value === 'number' && !verbatim && isNumber(text) ? grouped(unsignedZero(text)) : text;
}

/** @param {number} ms negative for a time to come */
export function agoText(ms) {
  return Math.abs(ms) < 1000 ? t('now') : t(ms > 0 ? 'ago' : 'ahead', { time: duration(Math.abs(ms)) });
}

/**
 * A sign that tells the level without its colour.
 * @param {Pick<Shown, 'level' | 'alarm'>} shown
 */
export function markOf({ level, alarm }) {
  const sign = alarm ? { high: '▲', low: '▼' }[alarm] : '!';
  return level ? sign.repeat(level === 'critical' ? 2 : 1) : '';
}

/**
 * A reading's text, level and sign. The server formats only those that have a format or a state.
 * @param {Measure} measure
 * @param {number} now
 */
export function readingOf(measure, now) {
  const { value, text, verbatim, alarm, level = alarm ? 'warning' : undefined } = measure;
  const written =
    text === undefined ? formatNumber(value, { useGrouping: !verbatim }) : textOf({ ...measure, text }, now);
  return { text: written, level, mark: markOf({ level, alarm }) };
}

const IN_DIGITS = /^[-+]?[\d,.]+(e[-+]?\d+)?%?$/i;
const COMPACT = /^-?[\d.]+([KMBT]|万|万?亿)$/;
const DURATION = /^-?([\d.]+( (d|h|min|s)( |$)|天|小时|分|秒)){1,2}$/;

/**
 * Whether a text is a number, which must never be cut or wrapped.
 * @param {string} text
 */
export function isNumber(text) {
  return text.length <= 32 && [IN_DIGITS, COMPACT, DURATION].some((form) => form.test(text));
}

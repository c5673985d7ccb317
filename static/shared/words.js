// Writes keywall's own phrases, numbers and durations in the page's language.

import { compact } from './compact-numbers.js';
import { setText } from './dom.js';

/** @type {Record<string, string>} */
let words = {};
/** @type {Map<string, Intl.NumberFormat>} */
const formats = new Map();

/**
 * Sets the page's phrases, and fills in its `data-t` elements.
 * @param {Record<string, string>} table
 */
export function setWords(table) {
  words = table;
  formats.clear();
  for (const element of document.querySelectorAll('[data-t]')) {
    setText(element, t(element.getAttribute('data-t') ?? ''));
  }
}

/**
 * @param {string} key
 * @param {Record<string, string | number>} [blanks]
 */
export function t(key, blanks = {}) {
  return (words[key] ?? key).replace(/\{(\w+)\}/g, (_, name) => {
    const value = blanks[name];
    return typeof value === 'number' ? count(value) : value;
  });
}

/**
 * A field of the server's in the page's language. The server sends the Chinese beside the English, as `FIELD_zh`.
 * @param {any} holder
 * @param {string} [field]
 */
export function serverText(holder, field = 'reason') {
  return (document.documentElement.lang !== 'en' && holder[`${field}_zh`]) || holder[field] || '';
}

/**
 * @param {number} value
 * @param {Intl.NumberFormatOptions} options
 */
function format(value, options) {
  const key = JSON.stringify(options);
  const known = formats.get(key) ?? new Intl.NumberFormat(document.documentElement.lang, options);
  formats.set(key, known);
  return unsignedZero(known.format(value));
}

/**
 * Takes the sign off a zero, since a small negative number may round to `-0.0`.
 * @param {string} text
 */
export function unsignedZero(text) {
  return text.replace(/^-(?=[0.]+%?$)/, '');
}

/**
 * Sets apart the thousands of the number that a text starts with, and leaves its digits and its unit as they are.
 * @param {string} text
 */
export function grouped(text) {
  return text.replace(/^[-+]?[1-9]\d{3,}(?=(\.\d+)?%?( |$))/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

/**
 * Writes a measured value in full, or with an exponent if it is very large or very small.
 * @param {number | string} value
 * @param {Intl.NumberFormatOptions} [options]
 */
export function formatNumber(value, options = {}) {
  if (typeof value === 'string') return value;
  const size = Math.abs(value);
  if (size >= 1e13 || (size > 0 && size < 1e-5)) return value.toExponential(1).replace(/(\.0)?e\+?/, 'e');
  if (size < 1 && options.maximumFractionDigits === undefined) return format(value, { maximumSignificantDigits: 4 });
  return format(value, { maximumFractionDigits: size < 1e6 ? 3 : 1, ...options });
}

/** @param {number} value */
export function count(value) {
  return formatNumber(value);
}

/**
 * Writes a number in about five characters at most.
 * @param {number} value
 */
export function abbreviated(value) {
  const size = Math.abs(value);
  if (size >= 1e13) return formatNumber(value);
  return size < 1e4 ? format(value, { maximumSignificantDigits: 4 }) : compact(value, document.documentElement.lang, 3);
}

/** @type {[string, number][]} */
const UNITS = [
  ['day', 86400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
];

/**
 * Writes a duration in its largest whole unit. Days start at two, since "1 d" would hide nearly half of 47 hours.
 * @param {number} ms
 */
export function duration(ms) {
  const seconds = Math.max(0, ms / 1000);
  const [unit, size] = UNITS.find(([unit, size]) => seconds >= (unit === 'day' ? 2 * size : size)) ?? UNITS[3];
  return t(`unit.${unit}`, { n: Math.floor(seconds / size) });
}

/**
 * Writes a duration in the largest unit that divides it exactly, for an axis.
 * @param {number} ms
 */
export function exactDuration(ms) {
  const [unit, size] = UNITS.find(([, size]) => ms % (size * 1000) === 0) ?? UNITS[3];
  return t(`unit.${unit}`, { n: ms / size / 1000 });
}

/**
 * Writes seconds in up to two units and leaves out one that is zero, for an axis or a difference.
 * @param {number} seconds
 */
export function shortDuration(seconds) {
  const size = Math.abs(seconds);
  if (size < 60) return seconds ? t('unit.second', { n: Number(seconds.toPrecision(3)) }) : '0';
  // As the format `duration` does, it starts on days at 100 hours.
  const place = UNITS.findIndex(([unit, length]) => size >= (unit === 'day' ? 100 * 3600 : length));
  const [[large, largeLength], [small, smallLength]] = UNITS.slice(place);
  const total = Math.round(size / smallLength) * smallLength;
  const rest = (total % largeLength) / smallLength;
  const parts = [t(`unit.${large}`, { n: Math.floor(total / largeLength) }), rest && t(`unit.${small}`, { n: rest })];
  const text = (seconds < 0 ? '-' : '') + parts.filter(Boolean).join(' ');
  if (document.documentElement.lang === 'en') return text;
  // Beside another unit, Chinese shortens its word for minutes.
  return rest ? text.replace(' ', '').replace('分钟', '分') : text;
}

/** @param {number} ms */
export function age(ms) {
  return ms < 1000 ? t('now') : duration(ms);
}

/** @param {(string | false | 0 | undefined)[]} parts */
export function joined(parts) {
  return parts.filter(Boolean).join(' · ');
}

/**
 * What is wrong with Redis, and with which one if that is not keywall's own.
 * @param {string} [cause]
 * @param {string} [connection]
 */
export function causeOf(cause = 'other', connection = '') {
  return connection ? t('on_connection', { cause: t(`redis.${cause}`), name: connection }) : t(`redis.${cause}`);
}

// Scales that map values to positions, and their round ticks.

import { compact } from '../shared/compact-numbers.js';

/** @typedef {{ low: number, high: number, ticks: number[] }} Range The ends of a scale, and its ticks. */

/** How many decimal digits a float holds exactly. */
const DIGITS = 15;

/** Removes floating-point error from a sum or a product, and the sign from a negative zero. */
export const withoutFloatError = (/** @type {number} */ value) => Number(value.toPrecision(DIGITS)) + 0;

/** @type {(value: unknown) => value is number} */
export const isNumber = (value) => typeof value === 'number';

/**
 * @param {{ low: number, high: number }} range
 * @param {number} from the place of `low`
 * @param {number} to
 * @returns {(value: number) => number}
 */
export function linear({ low, high }, from, to) {
  // The terms are halved, since the difference of two very large values would overflow.
  return (value) => from + (to - from) * (high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
}

/**
 * A range that holds all the values. It ends at `min` and `max`, unless a value lies beyond: then, or without them, at
 * a round tick.
 * @param {number[]} values
 * @param {number} most how many steps there is room for
 * @param {{ min?: number | null, max?: number | null, unit_seconds?: number }} [ends] with `unit_seconds` the values
 *   are durations
 * @returns {Range}
 */
export function roundRange(values, most, { min, max, unit_seconds } = {}) {
  if (unit_seconds) return durationRange(values, most, { min, max }, unit_seconds);
  const all = [...values, min, max].filter(isNumber);
  let low = all.length ? all.reduce((a, b) => Math.min(a, b)) : 0;
  let high = all.length ? all.reduce((a, b) => Math.max(a, b)) : 0;
  const isWhole = all.every(Number.isInteger) && values.some(Boolean);
  if (high - low <= Math.max(1e-300, Math.abs(high) * 1e-12)) {
    const margin = Math.abs(high) > 1e-290 ? Math.abs(high) / 10 : 0;
    if (margin) {
      if (high !== max || low === min) high += margin;
      if (low !== min) low -= margin;
    } else {
      low = 0;
      high = 1;
    }
    low = Math.max(low, -Number.MAX_VALUE);
    high = Math.min(high, Number.MAX_VALUE);
  }
  const steps = Math.max(2, Math.floor(most));
  for (let power = Math.max(isWhole ? 0 : -Infinity, Math.floor(Math.log10(high / steps - low / steps))); ; power++) {
    for (const digit of [1, 2, 5]) {
      const step = Number(`${digit}e${power}`);
      if (step === Infinity) return { low, high, ticks: [low, high] };
      const first = Math.floor(withoutFloatError(low / step));
      const last = Math.ceil(withoutFloatError(high / step));
      if (last - first > steps) continue;
      const marks = Array.from({ length: last - first + 1 }, (_, index) =>
        Number(`${(first + index) * digit}e${power}`),
      );
      const from = low === min || marks[0] === -Infinity ? low : marks[0];
      const to = high === max || marks[last - first] === Infinity ? high : marks[last - first];
      const ticks = marks.filter((tick) => tick >= from && tick <= to);
      return { low: from, high: to, ticks: ticks.length > 1 ? ticks : [from, to] };
    }
  }
}

/**
 * As `roundRange`, with ticks that are round in days, hours or minutes.
 * @param {number[]} values
 * @param {number} most
 * @param {{ min?: number | null, max?: number | null }} ends
 * @param {number} unitSeconds
 * @returns {Range}
 */
function durationRange(values, most, { min, max }, unitSeconds) {
  const all = [...values, min, max].filter(isNumber);
  const low = all.reduce((a, b) => Math.min(a, b), Infinity);
  const high = all.reduce((a, b) => Math.max(a, b), -Infinity);
  // A level line gets a range of a fifth of its value.
  const seconds = (high - low || Math.abs(high) / 5) * unitSeconds;
  const length = (seconds >= 10 * 86400 ? 86400 : ([3600, 60].find((one) => seconds >= 2 * one) ?? 1)) / unitSeconds;
  const inLengths = (/** @type {number | null | undefined} */ end) => (isNumber(end) ? end / length : end);
  const counts = values.map((value) => value / length);
  const range = roundRange(counts, most, { min: inLengths(min), max: inLengths(max) });
  const back = (/** @type {number} */ count) => Number((count * length).toPrecision(DIGITS - 2));
  return { low: back(range.low), high: back(range.high), ticks: range.ticks.map(back) };
}

/**
 * As `roundRange`, but where few steps would leave much of the range empty, it ends between two ticks.
 * @type {typeof roundRange}
 */
export function tightRange(values, most, ends) {
  const loose = roundRange(values, most, ends);
  const fine = roundRange(values, 25, ends);
  return fine.high - fine.low >= 0.7 * (loose.high - loose.low)
    ? loose
    : roundRange(values, most + 1.5, { ...ends, min: fine.low, max: fine.high });
}

/**
 * Labels for ticks: exact, all in one notation, and as short as that allows.
 * @param {number[]} ticks
 * @param {string} language
 * @param {boolean} [isPercent]
 */
export function tickLabels(ticks, language, isPercent) {
  const values = ticks.map((tick) => (isPercent ? withoutFloatError(tick * 100) : tick));
  const size = Math.max(...values.map(Math.abs));
  const inFull = (/** @type {number} */ value) => formatOf(language).format(value);
  const inMultiples = (/** @type {number} */ value) => compact(value, language, DIGITS);
  const withExponent = (/** @type {number} */ value) => withoutFloatError(value).toExponential().replace('e+', 'e');
  const notations =
    size >= 1e15 || (size > 0 && size < 1e-4) ? [withExponent] : size >= 1e4 ? [inFull, inMultiples] : [inFull];
  const [shortest] = notations
    .map((write) => values.map((value) => (value ? write(value) : '0')))
    .sort((a, b) => a.join().length - b.join().length);
  return shortest.map((label) => (isPercent ? `${label}%` : label));
}

/** @type {Record<string, Intl.NumberFormat>} */
const formats = {};

/** @param {string} language */
const formatOf = (language) =>
  (formats[language] ??= new Intl.NumberFormat(language, { maximumSignificantDigits: DIGITS }));

/**
 * Where a bar from `base` starts, and its length. Any other value gets at least the length `least`.
 * @type {(value: number, place: (value: number) => number, least: number, base?: number) => [number, number]}
 */
export function extent(value, place, least, base = 0) {
  const start = place(base);
  const length = value === base ? 0 : Math.max(least, Math.abs(place(value) - start));
  const growsBack = place(Math.sign(value - base) * Number.MAX_VALUE) < start;
  return [growsBack ? start - length : start, length];
}

/**
 * Writes a share as a percentage. It never rounds to 0% or 100%, but gives `<1%` or `>99%`.
 * @param {number} share
 */
export function percentOf(share) {
  const percent = Math.round(100 * share);
  return percent === 0 && share > 0 ? '<1%' : percent === 100 && share < 1 ? '>99%' : `${percent}%`;
}

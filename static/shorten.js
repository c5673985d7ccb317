// Cutting names, the last resort of fitting. What tells a name from its neighbours goes last.

import { atoms } from './measure.js';

/** @typedef {(text: string) => boolean} Fits */

const SEPARATOR = /^[\s/_:.·-]$/;
const WORD_PART = /^[\p{Script=Latin}\d]/u;

/**
 * Cuts each name that does not fit: first the start or end that it shares with another, then the middle of the rest.
 * @param {string[]} names
 * @param {Fits} fits
 */
export function shortenNames(names, fits) {
  const distinct = [...new Set(names)].sort();
  const parts = distinct.map(atoms);
  const short = new Map(distinct.map((name, index) => {
    if (fits(name)) return [name, name];
    // In sorted order, the name that shares most of its start is next to it.
    const [twin = []] = [parts[index - 1], parts[index + 1]].filter(Boolean).sort((a, b) => shared(parts[index], b) - shared(parts[index], a));
    return [name, cutShared(parts[index], twin, fits)];
  }));
  return names.map((name) => short.get(name) ?? name);
}

/**
 * @param {string[]} parts
 * @param {string[]} twin
 * @param {Fits} fits
 */
function cutShared(parts, twin, fits) {
  const differsAt = Math.min(shared(parts, twin), parts.length - 1);
  if (differsAt < 3) return cutMiddle(parts, fits);
  let wordAt = differsAt;
  while (wordAt > 0 && WORD_PART.test(parts[wordAt - 1])) wordAt--;
  if (wordAt > 0 && SEPARATOR.test(parts[wordAt - 1]) && parts[wordAt - 1] !== ' ') wordAt--;
  for (const from of [wordAt, differsAt]) {
    const own = parts.slice(from).join('');
    const kept = longest(from - 1, (count) => `${parts.slice(0, count).join('').trimEnd()}…${own}`, fits);
    if (from > 0 && fits(kept)) return kept;
  }
  const rest = parts.slice(differsAt);
  const sharesEnd = shared([...rest].reverse(), [...twin].reverse()) > 1;
  if (!sharesEnd) return `…${cutMiddle(rest, (text) => fits(`…${text}`))}`;
  return longest(rest.length - 2, (count) => `…${rest.slice(0, count + 1).join('')}…`, fits);
}

/**
 * Keeps both ends, since a name often has its number last.
 * @param {string[]} parts
 * @param {Fits} fits
 */
export function cutMiddle(parts, fits) {
  if (parts.length < 3) return parts.join('');
  return longest(parts.length - 2, (count) => {
    const tail = Math.floor((count + 1) * 0.45);
    return `${parts.slice(0, count + 1 - tail).join('').trimEnd()}…${parts.slice(parts.length - tail).join('').trimStart()}`;
  }, fits);
}

/**
 * The text for the highest count up to `most` that fits, or else for 0.
 * @param {number} most
 * @param {(count: number) => string} textFor
 * @param {Fits} fits
 */
function longest(most, textFor, fits) {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(textFor(middle))) low = middle;
    else high = middle - 1;
  }
  return textFor(low);
}

/**
 * @param {string[]} one
 * @param {string[]} other
 */
function shared(one, other) {
  const index = one.findIndex((part, at) => part !== other[at]);
  return index < 0 ? one.length : index;
}

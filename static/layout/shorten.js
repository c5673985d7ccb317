// Cuts names that fit in no other way, and keeps the parts that tell each from the others.

import { unbreakableParts } from './measure.js';

/** @typedef {(text: string) => boolean} Fits Says whether a text fits. */

const WORD_PART = /^[\p{Script=Latin}\d]/u;
/** A common start of fewer parts than this is not treated as shared. */
const SHARED_START = 3;

/**
 * Cuts each name that does not fit: first the part that it shares with others, then the middle of the rest.
 * @param {string[]} names
 * @param {Fits} fits
 */
export function shortenNames(names, fits) {
  const sorted = [...new Set(names)].sort();
  const parts = sorted.map(unbreakableParts);
  const withNext = parts.slice(1).map((next, index) => sharedStart(parts[index], next));
  const short = new Map(
    sorted.map((name, index) => {
      if (fits(name)) return [name, name];
      // In sorted order, what two names share is the least that the neighbours between them share.
      const forks = new Set();
      for (const side of [withNext.slice(index), withNext.slice(0, index).reverse()]) {
        let shared = parts[index].length - 1;
        for (const length of side) forks.add((shared = Math.min(shared, length)));
      }
      return [name, cut(parts[index], fits, [...forks])];
    }),
  );
  return names.map((name) => short.get(name) ?? name);
}

/**
 * Keeps as many parts of a name as fit, starting with those that best tell it from others.
 * @param {string[]} parts
 * @param {Fits} fits
 * @param {number[]} [forks] where the name differs from some other
 */
export function cut(parts, fits, forks = []) {
  const lastFork = Math.max(0, ...forks);
  const own = lastFork < SHARED_START ? 0 : lastFork;
  // The name's own part is kept from both of its ends, and then the shared part from its start.
  const costs = parts.map(
    (_, at) => 1 + (at < own ? parts.length + at : Math.min(at - own, 0.5 + 1.2 * (parts.length - 1 - at))),
  );
  for (const fork of forks) {
    for (const step of fork >= SHARED_START && WORD_PART.test(parts[fork]) ? [-1, 1] : []) {
      for (let at = fork; WORD_PART.test(parts[at] ?? '') && Math.abs(at - fork) < 12; at += step) {
        costs[at] = Math.min(costs[at], Math.abs(at - fork) / 12);
      }
    }
    costs[fork] = -1 - fork;
  }
  const byWorth = parts.map((_, at) => at).sort((a, b) => costs[a] - costs[b]);
  const keeping = (/** @type {number} */ count) => {
    // An ellipsis in place of one letter would save nothing.
    const kept = new Set([-1, ...byWorth.slice(0, count)]);
    const isShown = (/** @type {number} */ at) =>
      kept.has(at) || (parts[at].length === 1 && kept.has(at - 1) && kept.has(at + 1));
    return parts
      .map((part, at) => (isShown(at) ? part : '…'))
      .join('')
      .replace(/\s*…[\s…]*/g, '…');
  };
  let low = 1;
  let high = parts.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(keeping(middle))) low = middle;
    else high = middle - 1;
  }
  return keeping(low);
}

/**
 * @param {string[]} one
 * @param {string[]} other
 */
function sharedStart(one, other) {
  const index = one.findIndex((part, at) => part !== other[at]);
  return index < 0 ? one.length : index;
}

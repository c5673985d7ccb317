// Makes titles from the names of keys and fields. `src/web/console/suggest/titles.rs` has the same rules.

import { SPELLINGS } from './spellings.js';

/** A unit such as `mAh` has a capital as its second letter, and is no two words. */
const SHORT_UNIT = /^[a-z][A-Z][a-zA-Z]?$/;

const lettersOf = (/** @type {string} */ word) => word.replace(/\./g, '').toLowerCase();

/**
 * Milli is not mega, so a word that starts with `m` keeps that letter's case if it has capitals.
 * @param {string} word
 */
export const spellingOf = (word) =>
  /^m.*\p{Lu}/u.test(word) ? undefined : SPELLINGS.find((known) => lettersOf(known) === lettersOf(word));

/**
 * Parts a run of letters and digits at its capitals, except within a unit.
 * @param {string} run
 */
function wordsIn(run) {
  if (SHORT_UNIT.test(run)) return [spellingOf(run) ?? run];
  /** @type {string[]} */
  const words = [];
  for (const piece of run.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').split(' ')) {
    const last = words.length - 1;
    if (last >= 0 && spellingOf(words[last] + piece)) words[last] += piece;
    else words.push(piece);
  }
  return words.map((word) => spellingOf(word) ?? (/^.$|.[\p{Lu}\d]/u.test(word) ? word : word.toLowerCase()));
}

/**
 * `park:energy:rank` gives "Energy rank", and `total_kwh` "Total kWh".
 * @param {string} name
 */
export function titleOf(name) {
  const text = name
    .replace(/\{date\}/g, '')
    .split(':')
    .filter((part) => /[\p{L}\p{N}]/u.test(part))
    .slice(-2)
    .join(' ');
  // In a name such as `ORDER_COUNT`, capitals mark no abbreviation.
  const isConstant = text.includes('_') && !/\p{Ll}/u.test(text);
  const runs = (isConstant ? text.toLowerCase() : text).match(/(?:\d\.(?=\d)|[\p{L}\p{N}])+/gu) ?? [];
  const words = runs.flatMap(wordsIn);
  const [first = ''] = words;
  const title = words.join(' ');
  return spellingOf(first) || /\p{Lu}/u.test(first) ? title : title.charAt(0).toUpperCase() + title.slice(1);
}

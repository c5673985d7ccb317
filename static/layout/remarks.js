// Measures the lines of words that go with a value, for the kinds that fit them beside or beneath it.

import { textWidth } from './measure.js';
import { sum } from './space.js';

/** @import { Remark } from '../shared/comparison.js' */

/** As the style sheets give them. The gap between two in a row is a multiple of the font size. */
export const REMARK_WEIGHT = 500;
export const REMARK_GAP = 0.8;

/**
 * The ways to word the remarks together, from the fullest to the shortest.
 * @param {Remark[]} remarks
 */
export const wordings = (remarks) => remarks[0].texts.map((_, step) => remarks.map(({ texts }) => texts[step]));

/**
 * @param {string[]} texts
 * @param {number} size
 */
export const rowWidth = (texts, size) =>
  sum(texts.map((text) => textWidth(text, size, REMARK_WEIGHT) + 1)) + REMARK_GAP * size * (texts.length - 1);

// The lesser figures that go with a bar: the end of its own scale, the share of its target, and its change.

import { widest } from '../layout/fit.js';
import { REMARK_WEIGHT } from '../layout/remarks.js';
import { labelsOf } from './figures.js';

/** @import { Change, Scale, Target, Tone } from '../shared/comparison.js' */
/** @import { Item, Options } from '../shared/rows.js' */

/** @typedef {Item & { scale?: Scale, target?: Target, change?: Change }} Bar A row, and what it is drawn against. */

/**
 * One sort of note, with an entry for each bar. `name` is its class.
 * @typedef {{ name: string, texts: string[], tones: (Tone | undefined)[] }} Notes
 */

/**
 * The sorts of note that any of the bars has.
 * @param {Bar[]} bars
 * @returns {Notes[]}
 */
export function notesOf(bars) {
  const shares = { name: 'remark share', texts: bars.map(({ target }) => target?.share ?? ''), tones: [] };
  const changes = {
    name: 'remark change',
    texts: bars.map(({ change }) => change?.text ?? ''),
    tones: bars.map(({ change }) => change?.tone),
  };
  return [shares, changes].filter(({ texts }) => texts.some(Boolean));
}

/** @type {(notes: Notes, size: number) => number} */
export const notesWidth = ({ texts }, size) => widest(texts, size, REMARK_WEIGHT);

/**
 * Such as "/ 500", for a bar that has a scale of its own.
 * @type {(bar: Bar, options: Options) => string}
 */
export const outOf = ({ scale }, options) => (scale ? `/ ${labelsOf([scale.max], options)}` : '');

// Puts a value's change and its target into words. The server's side is in `src/panels/comparison.rs` and `goal.rs`.

import { textOf } from './rows.js';
import { t } from './words.js';

/** @import { Shown } from './rows.js' */

/**
 * The earlier period. A whole one is held against part of the present one.
 * @typedef {'yesterday' | 'day_before' | 'shift' | 'week' | 'month' | 'year' | 'previous' | `whole_${string}`} Against
 */

/** @typedef {'better' | 'worse'} Tone What a change means, where the settings say which way is better. */
/** @typedef {{ value: number, text: string, tone?: Tone }} Change A fraction, and its text with an arrow. */
/** @typedef {Shown & { share?: string, is_limit?: boolean }} Target Its value is null where it is not known. */
/** @typedef {{ min: number, max: number }} Scale The ends of a dial or a bar. */

/**
 * What a single value is held against.
 * @typedef {{ change?: Change, against?: Against, target?: Target }} Standing
 */

/**
 * A line of words beside a value. `texts` are its three wordings, the fullest first.
 * @typedef {{ name: 'change' | 'share', texts: string[], tone?: Tone }} Remark
 */

/**
 * Such as "vs yesterday".
 * @param {Against} against
 */
export const againstText = (against) => t(`against.${against}`);

/**
 * The phrases for a target. One that the value should stay below is worded as a limit.
 * @param {{ is_limit?: boolean }} target
 */
export const phrasesFor = ({ is_limit: isLimit }) =>
  isLimit
    ? {
        alone: 'allowance',
        reached: 'allowance.reached',
        share: 'allowance.share',
        shares: 'allowance.shares',
        marks: 'allowance.marks',
        heading: 'allowance.heading',
        unknown: 'allowance.unknown',
      }
    : {
        alone: 'target',
        reached: 'target.reached',
        share: 'target.share',
        shares: 'target.shares',
        marks: 'target.marks',
        heading: 'target.heading',
        unknown: 'target.unknown',
      };

/**
 * The value's change, unless that is not known, and its target.
 * @param {Standing} standing
 */
export function remarksOf({ change, against, target }) {
  /** @type {Remark[]} */
  const remarks = [];
  if (change && against) {
    const whole = t('change', { change: change.text, against: againstText(against) });
    remarks.push({ name: 'change', texts: [whole, whole, change.text], tone: change.tone });
  }
  if (target) {
    const blanks = { target: textOf(target, 0), share: target.share ?? '' };
    const { alone, reached, share, unknown } = phrasesFor(target);
    const keys = target.share ? [reached, share, share] : Array(3).fill(target.value === null ? unknown : alone);
    remarks.push({ name: 'share', texts: keys.map((key) => t(key, blanks)) });
  }
  return remarks;
}

// Puts a value's change and its target into words. The server's side is in `src/panels/comparison.rs` and `goal.rs`.

import { textOf } from './rows.js';
import { t } from './words.js';

/** @import { Shown } from './rows.js' */

/**
 * The earlier period.
 * @typedef {'yesterday' | 'day_before' | 'shift' | 'week' | 'month' | 'year' | 'previous'} Against
 */

/** @typedef {'better' | 'worse'} Tone What a change means, where the settings say which way is better. */
/** @typedef {{ value: number, text: string, tone?: Tone }} Change A fraction, and its text with an arrow. */
/** @typedef {Shown & { share?: string }} Target Its value is null where it is not known. */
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
    const withoutShare = target.value === null ? 'target.unknown' : 'target';
    const keys = target.share ? ['target.reached', 'target.share', 'target.share'] : Array(3).fill(withoutShare);
    remarks.push({ name: 'share', texts: keys.map((key) => t(key, blanks)) });
  }
  return remarks;
}

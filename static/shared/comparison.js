// Puts a value's change and its target into words. The server's side is in `src/panels/comparison.rs` and `goal.rs`.

import { textOf } from './rows.js';
import { t } from './words.js';

/** @import { Shown } from './rows.js' */

/** @typedef {'yesterday' | 'day_before' | 'shift' | 'week' | 'month' | 'year' | 'previous'} Against The earlier period. */
/** @typedef {'better' | 'worse'} Tone What a change means, where the settings say which way is better. */
/** @typedef {{ value: number, text: string, tone?: Tone }} Change A fraction, and its text with an arrow. */
/** @typedef {Shown & { share?: string }} Target Its value is null where it is not known. */
/** @typedef {{ min: number, max: number }} Scale The ends of a dial or a bar. */

/**
 * What a single value is held against.
 * @typedef {{ change?: Change, against?: Against, target?: Target }} Standing
 */

/**
 * A line of words beside a value. `texts` are its wordings, the fullest first.
 * @typedef {{ texts: string[], tone?: Tone }} Remark
 */

/**
 * Such as "vs yesterday".
 * @param {Against} against
 */
export const againstText = (against) => t(`against.${against}`);

/**
 * @param {Standing} standing
 * @returns {Remark | undefined} nothing where the change is not known
 */
export function changeRemark({ change, against }) {
  if (!change || !against) return undefined;
  return { texts: [t('change', { change: change.text, against: againstText(against) })], tone: change.tone };
}

/**
 * @param {Standing} standing
 * @returns {Remark | undefined}
 */
export function targetRemark({ target }) {
  if (!target) return undefined;
  if (target.value === null) return { texts: [t('target.unknown')] };
  const blanks = { target: textOf(target, 0), share: target.share ?? '' };
  return { texts: (target.share ? ['target.reached', 'target.share'] : ['target']).map((key) => t(key, blanks)) };
}

/**
 * The fullest wording that fits, or else the shortest.
 * @param {Remark} remark
 * @param {(text: string) => boolean} fits
 */
export const wordingOf = ({ texts }, fits) => texts.find(fits) ?? texts[texts.length - 1];

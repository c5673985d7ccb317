// Asks for the wall's shifts when a panel first needs them.

import { t } from '../../shared/words.js';
import { dialog } from '../dialogs.js';
import { listOf } from '../json.js';
import { button, h } from '../ui.js';

/** @import { Draft } from '../draft.js' */

const USUAL = [
  ['08:00', '20:00'],
  ['06:00', '14:00', '22:00'],
  ['00:00', '08:00', '16:00'],
];
const START = /^([01]?\d|2[0-3])(?::([0-5][05]))?$/;

export const hasShifts = (/** @type {Draft} */ draft) => listOf(draft.get(['shifts'])).length > 0;

/**
 * `8:00，20` gives 08:00 and 20:00. Nothing unless each is a time on a multiple of five minutes.
 * @param {string} typed
 */
export function startsIn(typed) {
  const words = typed.normalize('NFKC').match(/[^\s,;、]+/g) ?? [];
  const starts = words.map((word) => START.exec(word)).map((time) => time && `${time[1]}:${time[2] ?? '00'}`);
  if (!starts.length || starts.includes(null)) return undefined;
  return [...new Set(starts.map((start) => String(start).padStart(5, '0')))].sort();
}

/** @returns {Promise<string[] | undefined>} */
export function askForShifts() {
  return dialog(t('shifts.question'), (close) => {
    const input = h('input', { placeholder: '07:30, 19:30', autocomplete: 'off' });
    const mistake = h('p', { class: 'mistake', role: 'alert' });
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      const starts = startsIn(input.value);
      if (starts) close(starts);
      else mistake.textContent = t('shifts.mistake');
    };
    return [
      h('p', {}, t('help.shifts')),
      h(
        'div',
        'choices',
        USUAL.map((starts) => button(starts.join(t('console.list_separator')), () => close(starts))),
      ),
      h(
        'form',
        { class: 'stack', onsubmit },
        h('label', 'field', h('span', 'label', t('shifts.others')), input),
        mistake,
        h('p', 'row end', h('button', 'primary', t('console.ok'))),
      ),
    ];
  });
}

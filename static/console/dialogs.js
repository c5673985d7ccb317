// Modal dialogs. Each function returns a promise of the answer.

import { t } from '../shared/words.js';
import { button, h } from './ui.js';

/** @import { Child } from './ui.js' */

/**
 * Resolves with what `close` is given, or with nothing if it is dismissed.
 * @template T
 * @param {string} title
 * @param {(close: (answer?: T) => void) => Child[]} content
 * @param {string} [size]
 * @returns {Promise<T | undefined>}
 */
export function dialog(title, content, size = '') {
  return new Promise((resolve) => {
    const opener = /** @type {HTMLElement | null} */ (document.activeElement);
    const box = h('dialog', { class: size, 'aria-label': title, onclose: () => close() });
    const close = (/** @type {T | undefined} */ answer = undefined) => {
      if (!box.isConnected) return;
      box.close();
      box.remove();
      opener?.focus();
      resolve(answer);
    };
    const dismiss = button('×', () => close(), { class: 'quiet dismiss', 'aria-label': t('console.close') });
    box.append(h('h2', {}, title), h('div', 'stack', content(close)), dismiss);
    document.body.append(box);
    box.showModal();
  });
}

/**
 * @template T
 * @param {string} title
 * @param {[string, T][]} options
 * @returns {Promise<T | undefined>}
 */
export function choose(title, options) {
  return dialog(title, (close) => [
    h(
      'div',
      'choices',
      options.map(([label, answer]) => button(label, () => close(answer))),
    ),
  ]);
}

/**
 * Asks before a destructive action. The safe answer has the focus.
 * @param {string} question
 * @param {string} actionLabel
 * @returns {Promise<boolean | undefined>}
 */
export function confirm(question, actionLabel) {
  return dialog(actionLabel, (close) => [
    h('p', {}, question),
    h(
      'p',
      'row end',
      button(t('console.go_back'), () => close()),
      button(actionLabel, () => close(true), 'danger'),
    ),
  ]);
}

/**
 * @param {string} title
 * @param {{ value?: string, examples?: string[], check: (text: string) => string | false }} wanted `check` gives the
 *   mistake
 * @returns {Promise<string | undefined>}
 */
export function askName(title, { value = '', examples = [], check }) {
  return dialog(title, (close) => {
    const input = h('input', { value, list: 'examples', required: true, maxlength: 128 });
    const mistake = h('p', { class: 'mistake', role: 'alert' });
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      const text = input.value.trim();
      mistake.textContent = (text ? check(text) : t('mistake.missing')) || '';
      if (!mistake.textContent) close(text);
    };
    const offered = h(
      'datalist',
      { id: 'examples' },
      examples.map((example) => h('option', { value: example })),
    );
    return [
      h(
        'form',
        { class: 'stack', onsubmit },
        h('label', 'field', t('option.name'), input),
        offered,
        mistake,
        h('p', 'row end', h('button', 'primary', t('console.ok'))),
      ),
    ];
  });
}

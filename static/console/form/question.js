// The box for a query or a path. Half of either must never be sent, so it reports only text that is finished.

import { h } from '../ui.js';

/** @import { Binding } from './form.js' */

const LEAST_LINES = 5;
const MOST_LINES = 14;

/**
 * Whether the keys say "send it": Ctrl+Enter, or in a box of one line just Enter.
 * @param {KeyboardEvent} event
 */
export const isSendKey = ({ key, ctrlKey, metaKey, target }) =>
  key === 'Enter' && (ctrlKey || metaKey || target instanceof HTMLInputElement);

/**
 * Several lines for `sql`, and one for anything else.
 * @param {string} name the option's
 * @param {string} text
 * @param {Record<string, unknown>} settings as for `h`
 */
export function questionBox(name, text, settings) {
  const plain = { class: 'code', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off', ...settings };
  const rows = Math.min(Math.max(text.split('\n').length + 1, LEAST_LINES), MOST_LINES);
  const box = name === 'sql' ? h('textarea', { rows, ...plain }) : h('input', plain);
  box.value = text;
  return box;
}

/**
 * Changes the draft when the person leaves the box, or presses the keys that send it.
 * @param {Binding} binding
 */
export function questionInput({ id, name, value, change, path, context }) {
  const finish = () => {
    box.removeAttribute('data-unfinished');
    const text = box.value.trim();
    // An empty path asks for the service's own address.
    change(text || (name === 'path' ? '' : undefined));
    context.onSettled?.(path());
  };
  const box = questionBox(name, String(value ?? ''), {
    id,
    oninput: () => box.setAttribute('data-unfinished', ''),
    onkeydown: (/** @type {KeyboardEvent} */ event) => isSendKey(event) && finish(),
    // Someone who turns to another window, to look up a name, has not left the box.
    onblur: () => box.hasAttribute('data-unfinished') && document.activeElement !== box && finish(),
  });
  return box;
}

// Parts of a page that ask the server again and again, and never keep old figures in silence.

import { messageOf } from './api.js';
import { takeHandlers } from './events.js';
import { h } from './ui.js';

/** An answer that takes longer than this leaves the figures marked as old. */
const PATIENCE_MS = 4000;
const RETRY_MS = 2000;

/**
 * Makes `old` like `fresh` in place, so that the focus, a selection and a half-made click survive.
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (!old.isEqualNode(fresh)) old.parentNode?.replaceChild(fresh, old);
    return;
  }
  if (old.tagName !== fresh.tagName || old.dataset.id !== fresh.dataset.id) return old.replaceWith(fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || name === 'aria-busy' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  takeHandlers(old, fresh);
  update(old, [...fresh.childNodes]);
}

/**
 * @param {HTMLElement} parent
 * @param {import('./ui.js').Child[]} children
 */
export function update(parent, children) {
  const [olds, fresh] = [[...parent.childNodes], [...h('div', {}, children).childNodes]];
  fresh.forEach((child, index) => (olds[index] ? patch(olds[index], child) : parent.append(child)));
  for (const extra of olds.slice(fresh.length)) extra.remove();
}

/**
 * Runs while its element is in the page.
 * @param {() => Promise<import('./ui.js').Child[]>} draw
 * @param {number} [everyMs] with 0, it asks again only after a failure
 */
export function live(draw, everyMs = 2000) {
  const element = h('div', 'stack');
  let [timer, round] = [0, 0];
  const refresh = async () => {
    clearTimeout(timer);
    const own = ++round;
    const slow = setTimeout(() => own === round && element.classList.add('is-old'), PATIENCE_MS);
    let pauseMs = everyMs;
    const children = await draw().catch((error) => {
      pauseMs ||= RETRY_MS;
      return [h('p', { class: 'trouble', role: 'alert' }, messageOf(error))];
    });
    clearTimeout(slow);
    if (own !== round) return;
    element.classList.remove('is-old');
    update(element, children);
    if (pauseMs) timer = setTimeout(() => element.isConnected && refresh(), pauseMs);
  };
  /** An action, after which the figures are read again whether or not it worked. */
  const after = (/** @type {() => Promise<unknown>} */ action) => () => action().finally(refresh);
  queueMicrotask(refresh);
  return { element, refresh, after };
}

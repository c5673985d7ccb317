// Parts of a page that poll the server. They hold still while someone works in them, and mark figures that are old.

import { t } from '../shared/words.js';
import { call, messageOf } from './api.js';
import { wouldShiftLayout } from './layout-shift.js';
import { update } from './patch.js';
import { button, h } from './ui.js';

/** @import { Child } from './ui.js' */

/** An answer that takes longer than this leaves the figures marked as old. */
const TIMEOUT_MS = 4000;
const RETRY_MS = 2000;

/**
 * Makes an element that shows what `draw` returns, and polls for as long as it is in the page.
 * @param {() => Promise<Child[]>} draw
 * @param {number} [everyMs] with 0, it asks again only after a failure
 */
export function live(draw, everyMs = 2000) {
  const content = h('div', 'stack');
  const note = h('div', { class: 'live-note', role: 'status' });
  const element = h('div', 'live', content);
  let round = 0;
  let nextRound = 0;
  let slowTimer = 0;
  let hasFailed = false;

  const say = (/** @type {Child[]} */ ...parts) => {
    update(note, [h('p', {}, parts)]);
    if (!note.parentNode) element.prepend(note);
  };
  const markAsOld = () => {
    content.classList.add('is-old');
    if (!hasFailed) say(t('live.slow'));
  };

  /** @param {boolean} isAskedFor the person expects a change, so nothing is held back */
  const read = async (isAskedFor) => {
    clearTimeout(nextRound);
    const own = ++round;
    slowTimer ||= setTimeout(markAsOld, TIMEOUT_MS);
    const { children, failed } = await draw().then(
      (drawn) => ({ children: drawn, failed: false }),
      (error) => ({ children: [h('p', { class: 'trouble', role: 'alert' }, messageOf(error))], failed: true }),
    );
    if (own !== round) return;
    clearTimeout(slowTimer);
    slowTimer = 0;
    content.classList.remove('is-old');

    // An error, and the recovery from one, are shown at once.
    const mayHold = !isAskedFor && !failed && !hasFailed;
    hasFailed = failed;
    const fresh = h('div', {}, children);
    if (mayHold && wouldShiftLayout(content, fresh)) {
      say(t('live.held'), button(t('live.catch_up'), refresh));
    } else {
      note.remove();
      update(content, [...fresh.childNodes]);
    }
    const pauseMs = everyMs || (failed ? RETRY_MS : 0);
    if (pauseMs) nextRound = setTimeout(() => element.isConnected && read(false), pauseMs);
  };
  const refresh = () => read(true);
  /** For an element that comes back into the page, whose figures are from when it left. */
  const restart = () => {
    content.replaceChildren();
    note.remove();
    return refresh();
  };
  /** An action, after which the figures are read again whether or not it worked. */
  const after = (/** @type {() => Promise<unknown>} */ action) => () => action().finally(refresh);
  queueMicrotask(() => round === 0 && refresh());
  return { element, refresh, restart, after };
}

/**
 * A page of a listing or, if that has been emptied, the last one that is left.
 * @param {(page: number) => string} pathOf
 * @param {number} page
 * @returns {Promise<{ items: any[], total: number, page: number, size: number }>}
 */
export async function pageOrLast(pathOf, page) {
  const listing = await call('GET', pathOf(page));
  const last = Math.max(1, Math.ceil(listing.total / listing.size));
  return page > last ? call('GET', pathOf(last)) : listing;
}

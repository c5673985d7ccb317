// The `frame` panel: another page, in a sandbox. It cannot read the wall, navigate it, or open windows and dialogs.

import { add } from '../shared/dom.js';
import { withTimeout } from '../shared/download.js';
import { t } from '../shared/words.js';

/** @import { Draw } from '../shared/kind.js' */

/** @typedef {{ items: [] }} Data What the server sends. */
/** @typedef {{ url: string, reload_every?: number | null }} Options The panel's settings. */

const CHECK_MS = 30000;
const RETRY_MS = 5000;
/** A camera's stream never finishes loading. */
const TIMEOUT_MS = 10000;

/**
 * Whether the address answers. A frame reports a failure as a load, so this asks separately. Some small servers hang up
 * on HEAD, so it falls back to GET.
 * @param {URL} url
 */
function answers(url) {
  const ask = (/** @type {string} */ method) =>
    withTimeout(TIMEOUT_MS, (signal) =>
      fetch(url.href, {
        method,
        signal,
        mode: 'no-cors',
        cache: 'no-store',
        credentials: 'omit',
        referrerPolicy: 'no-referrer',
      }),
    );
  return ask('HEAD')
    .catch(() => ask('GET'))
    .then(
      () => true,
      () => false,
    );
}

/**
 * Loads the page out of sight, and then puts it in the old one's place.
 * @param {HTMLElement} content
 * @param {URL} url
 */
async function load(content, url) {
  const frame = document.createElement('iframe');
  // Most pages need their own origin, for storage and requests. With the wall's, a page could lift its sandbox.
  frame.setAttribute('sandbox', url.origin === location.origin ? 'allow-scripts' : 'allow-scripts allow-same-origin');
  const title = content.closest('.panel')?.querySelector('h2')?.textContent || url.host;
  Object.assign(frame, { title, referrerPolicy: 'no-referrer', allow: 'autoplay', tabIndex: -1, src: url.href });
  await new Promise((resolve) => {
    frame.onload = resolve;
    setTimeout(resolve, TIMEOUT_MS);
    content.append(frame);
  });
  while (frame.previousElementSibling) frame.previousElementSibling.remove();
}

/**
 * @param {HTMLElement} content
 * @param {Options} options
 * @param {string} root
 * @returns {Draw}
 */
export function mount(content, { url, reload_every }, root) {
  const address = new URL(url, root);
  const frames = add(content, 'div');
  let checkAt = 0;
  let reloadAt = 0;
  let hasFailed = false;

  async function check() {
    checkAt = Infinity;
    const startedAt = performance.now();
    hasFailed = !(await answers(address));
    content.classList.toggle('has-failed', hasFailed);
    if (hasFailed) reloadAt = 0;
    else if (startedAt >= reloadAt) {
      // Draws come once a second, and a little early is better than a second late.
      reloadAt = startedAt + (reload_every ?? Infinity) - 200;
      await load(frames, address);
    }
    checkAt = hasFailed ? performance.now() + RETRY_MS : Math.min(reloadAt, startedAt + CHECK_MS);
  }

  return () => {
    if (performance.now() >= checkAt) check();
    return { isEmpty: false, note: hasFailed ? t('frame.failed', { host: address.host }) : undefined };
  };
}

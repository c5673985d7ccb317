// The page at /displays, which lists the named displays and can reload them.

import { runPage } from '../page/startup.js';
import { hideToken } from '../page/navigation.js';
import { frameRateOf, sizeOf } from '../shared/displays.js';
import { find, repeat, setAttribute, setText } from '../shared/dom.js';
import { readBoot } from '../shared/protocol.js';
import { duration, joined, serverText, setWords, t } from '../shared/words.js';

/** @import { Display } from '../shared/displays.js' */

const REFRESH_MS = 2000;
/** A server that takes longer than this counts as lost. Otherwise its old answers would stay on the page. */
const TIMEOUT_MS = 4000;
const boot = readBoot(document);
const api = `${boot.root}api/v1/displays`;
const tokenBox = /** @type {HTMLInputElement} */ (find(document, 'input'));
/** Set only when typing has finished, since the server counts each wrong token as a guess. */
let token = '';
const outcome = find(document, '[role=status]');

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function ask(url, options) {
  const bearer = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  const headers = { ...(token && { authorization: bearer }), 'accept-language': document.documentElement.lang };
  const abort = new AbortController();
  setTimeout(() => abort.abort(), TIMEOUT_MS);
  const response = await fetch(url, { ...options, headers, credentials: 'same-origin', signal: abort.signal }).catch(
    () => Promise.reject(new Error(t('server.lost'))),
  );
  if (response.status === 401) throw new Error(t(token ? 'displays.wrong_token' : 'displays.needs_token'));
  if (!response.ok) throw new Error(serverText(await response.json(), 'detail'));
  return response;
}

/** Whether the status line is about the list, and not about a reload. */
let isExplaining = false;

/** @param {string} text why the list is not current, or nothing once it is */
function explain(text) {
  if (text || isExplaining) setText(outcome, text);
  isExplaining = text !== '';
}

/**
 * Whether the row under the pointer, or the one with the keyboard's focus, would become another display's.
 * @param {Display[]} displays
 */
function wouldShift(displays) {
  const rows = [...document.querySelectorAll('tr[data-display]')];
  return rows.some(
    (row, index) => row.matches(':hover, :focus-within') && row.getAttribute('data-display') !== displays[index]?.name,
  );
}

async function refresh() {
  try {
    /** @type {{ at: number, displays: Display[] }} */
    const { at, displays } = await (await ask(api)).json();
    const isHeld = wouldShift(displays);
    if (!isHeld) {
      repeat(find(document, 'tbody'), displays, (row, display) =>
        draw(
          row,
          display,
          at,
          displays.some((other) => other !== display && other.name === display.name),
        ),
      );
    }
    find(document, 'tbody').style.opacity = isHeld ? '0.5' : '';
    explain(isHeld ? t('displays.held') : '');
  } catch (error) {
    repeat(find(document, 'tbody'), [], () => {});
    explain(/** @type {Error} */ (error).message);
  }
  setTimeout(refresh, REFRESH_MS);
}

/**
 * @param {HTMLElement} row
 * @param {Display} display
 * @param {number} now
 * @param {boolean} hasNamesake
 */
function draw(row, display, now, hasNamesake) {
  const { name, online, confirmed, screen, address, browser = '–', painted_at: paintedAt } = display;
  setAttribute(row, 'data-display', name);
  row.classList.toggle('is-offline', !online);
  setText(find(row, '.name'), name);
  setText(
    find(row, '.state'),
    joined([
      t(online ? 'displays.online' : 'displays.offline'),
      !confirmed && t('displays.unconfirmed'),
      hasNamesake && t('displays.twin'),
    ]),
  );
  setText(find(row, '.painted'), paintedAt ? t('ago', { time: duration(now - paintedAt) }) : '–');
  setText(find(row, '.screen'), screen ?? '');
  setText(find(row, '.browser'), browser);
  setText(find(row, '.size'), sizeOf(display));
  setText(find(row, '.frame_rate'), frameRateOf(display, now));
  setText(find(row, '.address'), address);
  setText(find(row, 'button'), t('displays.reload'));
  find(row, 'button').toggleAttribute('disabled', !online);
  for (const cell of row.querySelectorAll('td[class]')) {
    setAttribute(cell, 'data-heading', t(`displays.${cell.className}`));
  }
}

/** @param {string} name */
async function reload(name) {
  try {
    await ask(`${api}/${encodeURIComponent(name)}/reload`, { method: 'POST' });
    setText(outcome, t('displays.asked', { name }));
  } catch (error) {
    setText(outcome, /** @type {Error} */ (error).message);
  }
}

runPage(() => {
  hideToken();
  tokenBox.addEventListener('change', () => (token = tokenBox.value.trim()));
  setWords(boot.words);
  addEventListener('click', ({ target }) => {
    if (target instanceof HTMLButtonElement) reload(target.closest('tr')?.dataset.display ?? '');
  });
  refresh();
});

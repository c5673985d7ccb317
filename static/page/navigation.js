// Fetches and reloads pages in such a way that a display never lands on the browser's error page.

import { readBoot } from '../shared/protocol.js';

const FETCH_MS = 5000;
const RETRY_MS = 2000;

/**
 * @param {string | URL} url
 * @returns {Promise<{ status: number, page?: Document, refusal?: Document }>} status 0 if nothing answered
 */
export async function fetchPage(url) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), FETCH_MS);
  try {
    const response = await fetch(String(url), {
      cache: 'no-store',
      credentials: 'same-origin',
      headers: { accept: 'text/html' },
      signal: abort.signal,
    });
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    if (page.documentElement.hasAttribute('data-refusal')) return { status: response.status, refusal: page };
    // A proxy's or a captive portal's page has no boot data.
    return { status: response.status, page: response.ok && page.getElementById('boot') ? page : undefined };
  } catch {
    return { status: 0 };
  } finally {
    clearTimeout(timer);
  }
}

/** @param {Document} page */
function framedOrigins(page) {
  const urls = [...page.querySelectorAll('.content.frame')].map(
    (content) => JSON.parse(content.getAttribute('data-options') ?? '{}').url,
  );
  return urls.map((url) => new URL(url, location.href).origin);
}

/**
 * Whether a page frames a site that this one may not. That needs a reload, since a document keeps its content policy.
 * @param {Document} page
 */
export const framesNewSite = (page) =>
  framedOrigins(page).some((origin) => !readBoot(document).framed_origins.includes(origin));

export const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS * (0.5 + Math.random())));

let isReloading = false;

export async function reloadOnceServerAnswers() {
  if (isReloading) return;
  isReloading = true;
  for (;;) {
    const { page, refusal } = await fetchPage(location.href);
    if (page || refusal) return location.reload();
    await pause();
  }
}

let address = location.href;

/**
 * @param {string} [url] shown from now on, with no load and no new entry in the history; by default, the last one again
 */
export function setAddress(url = address) {
  address = url;
  history.replaceState(history.state, '', url);
}

/**
 * Takes the view token out of the address, since the server has put it in a cookie. A framed page may be denied
 * cookies, so it keeps the token.
 */
export function hideToken() {
  const url = new URL(location.href);
  if (!url.searchParams.has('token') || window.top !== window || !navigator.cookieEnabled) return;
  url.searchParams.delete('token');
  setAddress(url.href);
}

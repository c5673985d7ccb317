// Starts a page, and then removes the notice that it has not started, which `templates/startup/` puts there. Each page
// imports this first, so that the shims are in place for every other module.

import './shims.js';

/** Where the page's own files are. A TV or a proxy may add style sheets from elsewhere, which are not waited for. */
const ASSETS = new URL('..', import.meta.url).href;

/** @param {HTMLLinkElement} link one that did not load has no sheet, has an empty one, or throws when that is read */
function hasLoaded(link) {
  try {
    return Boolean(link.sheet?.cssRules.length);
  } catch {
    return false;
  }
}

/** An old browser runs modules before the styles have come, and the wall measures what it draws. */
async function waitForStyles() {
  const links = [...document.querySelectorAll('link')].filter(
    ({ rel, href }) => rel === 'stylesheet' && href.startsWith(ASSETS),
  );
  if (!links.every(hasLoaded) && document.readyState !== 'complete') {
    await new Promise((resolve) => addEventListener('load', resolve));
  }
  const missing = links.find((link) => !hasLoaded(link));
  if (missing) throw new Error(`${missing.href} did not load`);
}

/** @param {() => unknown} start */
export async function runPage(start) {
  const { dataset } = document.documentElement;
  if (dataset.startup === 'too-old') return;
  const notice = document.getElementById('startup');
  try {
    await waitForStyles();
    await start();
  } catch (error) {
    console.error(error);
    dispatchEvent(new Event('startup-failed'));
    return;
  }
  notice?.remove();
  dataset.startup = 'done';
  dispatchEvent(new Event('startup-done'));
}

// The page that a refused display shows. It asks again until the server's answer changes.

import { runPage } from '../page/startup.js';
import { isKiosk, startKiosk } from '../page/kiosk.js';
import { fetchPage, pause } from '../page/navigation.js';
import { listenToRemote } from '../page/remote.js';

const html = document.documentElement;

/** @param {Document} page */
const wordingOf = (page) => page.querySelector('main')?.textContent;

async function retry() {
  for (;;) {
    await pause();
    const { page, refusal } = await fetchPage(location.href);
    html.classList.toggle('is-lost', !page && !refusal);
    if (page || (refusal && wordingOf(refusal) !== wordingOf(document))) return location.reload();
    // The screen that it was sent to is gone. From the root, the wall finds its own again.
    const isAway = new URLSearchParams(location.search).has('home');
    if (refusal && isAway && html.dataset.refusal === 'no_screen') {
      return location.replace(`${html.dataset.root}${location.search}`);
    }
  }
}

runPage(() => {
  retry();
  if (!isKiosk) return;
  startKiosk();
  // Keys do nothing here, but they must not navigate away either.
  listenToRemote(() => {});
});

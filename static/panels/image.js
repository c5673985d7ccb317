// The `image` panel: pictures in turn. Each stays until the next is ready, so there is never a blank.

import { Pager } from '../layout/pager.js';
import { Download, loadPicture } from '../shared/download.js';
import { t } from '../shared/words.js';

/** @import { Draw } from '../shared/kind.js' */

/** @typedef {{ items: string[] }} Data What the server sends. */
/** @typedef {{ images: string[], turn_every: number, fit: 'contain' | 'cover' }} Options The panel's settings. */

/**
 * @param {HTMLElement} content
 * @param {Options} options
 * @param {string} root
 * @returns {Draw}
 */
export function mount(content, { images, turn_every, fit }, root) {
  content.dataset.fit = fit;
  const pager = new Pager(content, turn_every);
  /** @type {HTMLImageElement | undefined} */
  let shown;

  /** @param {HTMLImageElement} picture */
  function show(picture) {
    if (picture === shown) return;
    shown?.classList.remove('is-shown');
    picture.classList.add('is-shown');
    shown = picture;
  }

  const pictures = images.map(
    (path, index) =>
      new Download(async () => {
        const picture = content.appendChild(await loadPicture(new URL(path, root)));
        if (index === 0 && !shown) show(picture);
        return picture;
      }),
  );

  return (/** @type {Data} */ _, now) => {
    const usable = pictures.filter(({ failures }) => !failures);
    const failed = pictures.filter(({ failures }) => failures);
    for (const download of failed) download.get();
    // A picture's turn begins when it is there to be seen.
    pager.turnMs = usable[pager.first]?.value ? turn_every : Infinity;
    const picture = pager.turn(usable, 1, now)[0]?.get();
    if (picture) show(picture);
    else pager.seenMs = 0;
    usable[pager.page % usable.length]?.get();

    const numbers = failed.map((download) => pictures.indexOf(download) + 1).join(', ');
    const note = numbers && t(pictures.length > 1 ? 'image.failed_some' : 'image.failed', { numbers });
    return { isEmpty: !pictures.length, caption: pager.summary, note };
  };
}

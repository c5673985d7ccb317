// Loads the user's picture as a plan's background.

import { loadPicture } from '../../shared/download.js';

/** @import { Background } from '../plan.js' */

const SAMPLE = 64;

/**
 * Whether a mostly transparent picture is drawn `dark` or `light`. Its lines would vanish on a panel of the same shade.
 * @param {HTMLImageElement} picture
 */
function inkOf(picture) {
  const context = /** @type {CanvasRenderingContext2D} */ (document.createElement('canvas').getContext('2d'));
  context.drawImage(picture, 0, 0, SAMPLE, SAMPLE);
  const { data } = context.getImageData(0, 0, SAMPLE, SAMPLE);
  let light = 0;
  let paint = 0;
  for (let at = 0; at < data.length; at += 4) {
    light += ((data[at] + data[at + 1] + data[at + 2]) / 765) * data[at + 3];
    paint += data[at + 3];
  }
  const isMostlyClear = paint < 0.4 * 255 * SAMPLE ** 2;
  return !isMostlyClear ? '' : light < 0.25 * paint ? 'dark' : light > 0.8 * paint ? 'light' : '';
}

/**
 * @param {URL} url
 * @returns {Promise<Background>}
 */
export async function loadImage(url) {
  const element = await loadPicture(url);
  try {
    element.dataset.ink = inkOf(element);
  } catch {
    // Some browsers will not let an SVG with HTML in it be read back.
  }
  return {
    element,
    aspect: element.naturalWidth / element.naturalHeight || 2,
    locate(item) {
      const x = (item.x ?? NaN) / 100;
      const y = (item.y ?? NaN) / 100;
      return x >= 0 && x <= 1 && y >= 0 && y <= 1 ? { item, x, y } : undefined;
    },
  };
}

// A display on the roster, in words, for the roster page and the console.

import { t } from './words.js';

/**
 * @typedef {object} Display
 * @property {string} name
 * @property {boolean} online
 * @property {boolean} confirmed
 * @property {string | null} screen
 * @property {string} [sent_to]
 * @property {string} address
 * @property {number} connected_at
 * @property {number | null} painted_at
 * @property {string} [browser]
 * @property {import('./protocol.js').Size} [size]
 * @property {import('./protocol.js').Size} [canvas]
 * @property {number} [frame_rate]
 */

/** @param {import('./protocol.js').Size} size */
export const writtenSize = ({ width, height }) => `${width}×${height}`;

/** @param {Display} display */
export function sizeOf({ size, canvas }) {
  if (!size) return '–';
  return canvas ? t('displays.stretched', { size: writtenSize(size), canvas: writtenSize(canvas) }) : writtenSize(size);
}

/** @param {Display} display one that is gone draws no frames, whatever it last said */
export function frameRateOf({ online, frame_rate: rate }) {
  return online && rate !== undefined ? t('displays.frames', { n: rate }) : '–';
}

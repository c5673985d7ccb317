// Puts a named display's size and frame rate into words, for the displays page and the console.

import { t } from './words.js';

/** @import { Size } from './protocol.js' */

/**
 * A named display, as the server lists it.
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
 * @property {Size} [size]
 * @property {Size} [canvas]
 * @property {number} [frame_rate]
 */

/** A display reports every 5 s, and its instance passes that on within another 5. */
const REPORT_HOLDS_MS = 15000;

/** @param {Size} size */
export const writtenSize = ({ width, height }) => `${width}×${height}`;

/** @param {Display} display */
export function sizeOf({ size, canvas }) {
  if (!size) return '–';
  return canvas ? t('displays.stretched', { size: writtenSize(size), canvas: writtenSize(canvas) }) : writtenSize(size);
}

/**
 * The frame rate as text. A display that is offline or hidden draws no frames, so its last report is not shown.
 * @param {Display} display
 * @param {number} now
 */
export function frameRateOf({ online, painted_at: paintedAt, frame_rate: rate }, now) {
  const isDrawing = online && now - (paintedAt ?? 0) < REPORT_HOLDS_MS;
  return isDrawing && rate !== undefined ? t('displays.frames', { n: rate }) : '–';
}

// Lays out the lines of words under a picture: its value's change, and the share of its target.

import { sizeToFit, textWidth } from '../layout/fit.js';
import { wordingOf } from '../shared/comparison.js';
import { clamp, sum } from '../layout/space.js';
import { text } from './text.js';

/** @import { Remark } from '../shared/comparison.js' */
/** @import { Room, Shape } from './shapes.js' */

/** These sizes are multiples of the font size. */
const LINE = 1.3;
const GAP = 1.2;
/** As picture.css gives it. */
const WEIGHT = 500;
/** What the picture keeps for itself. */
const LEAST_PICTURE_REM = 4.6;

/**
 * Remarks stand side by side if they can, and else one under the other. Those that find no room are returned as texts.
 * @param {Remark[]} remarks the most important first
 * @param {Room} room
 * @returns {{ shapes: Shape[], height: number, leftOver: string[] }}
 */
export function remarksBeneath(remarks, { width, height, rem, em }) {
  const most = clamp(rem, Math.min(height / 10, width / 13), 1.625 * em);
  const widthOf = (/** @type {string} */ words, size = most) => textWidth(words, size, WEIGHT);
  const texts = remarks.map((remark) => wordingOf(remark, (words) => widthOf(words, rem) <= width));
  const rowWidth = (/** @type {number} */ size) =>
    sum(texts.map((words) => widthOf(words, size))) + GAP * size * (texts.length - 1);
  const rowSize = Math.min(most, Math.floor((most * width) / rowWidth(most)) - 1);
  const mostLines = Math.floor((height - LEAST_PICTURE_REM * rem) / (LINE * rem));
  const isOneRow = mostLines > 0 && rowSize >= (mostLines > 2 ? Math.max(rem, 0.85 * most) : rem);
  const count = isOneRow ? texts.length : clamp(0, mostLines, texts.length);
  const size = isOneRow ? rowSize : sizeToFit(texts.slice(0, count), { width, most, least: rem, weight: WEIGHT });
  const tall = LINE * size * Math.min(count, isOneRow ? 1 : Infinity);

  let left = (width - rowWidth(size)) / 2;
  const shapes = texts.slice(0, count).flatMap((words, index) => {
    const x = isOneRow ? left + widthOf(words, size) / 2 : width / 2;
    left += widthOf(words, size) + GAP * size;
    const y = height - tall + LINE * size * (isOneRow ? 0.6 : index + 0.6);
    return text('remark', words, { id: index, x, y, size, anchor: 'middle', 'data-tone': remarks[index].tone });
  });
  return { shapes, height: tall, leftOver: remarks.slice(count).map((remark) => wordingOf(remark, () => false)) };
}

// Lays out the lines of words under a picture: its value's change, and the share of its target.

import { sizeToFit, textWidth, widest } from '../layout/fit.js';
import { REMARK_GAP, REMARK_WEIGHT, rowWidth, wordings } from '../layout/remarks.js';
import { clamp } from './shapes.js';
import { text } from './text.js';

/** @import { Remark } from '../shared/comparison.js' */
/** @import { Room, Shape } from './shapes.js' */

/** A multiple of the font size. */
const LINE = 1.4;
/** A lower picture can spare only one line. */
const TALL_REM = 9;

/**
 * Remarks stand side by side, or one under the other where that lets them be larger or fuller.
 * @param {Remark[]} remarks
 * @param {Room} room
 * @returns {{ height: number, shapesAt: (top: number) => Shape[] }}
 */
export function remarksBeneath(remarks, { width, height, rem, em }) {
  if (!remarks.length) return { height: 0, shapesAt: () => [] };
  const most = clamp(Math.min(height / 7.5, width / 13), rem, 1.625 * em);
  const all = wordings(remarks);
  const row = height < TALL_REM * rem ? all.find((one) => rowWidth(one, rem) <= width) : all[0];
  const isOneRow =
    row !== undefined && rowWidth(row, height < TALL_REM * rem ? rem : Math.max(rem, 0.85 * most)) <= width;
  const texts = (isOneRow ? row : all.find((one) => widest(one, rem, REMARK_WEIGHT) <= width)) ?? all[all.length - 1];
  const size = isOneRow
    ? clamp(Math.floor((most * width) / rowWidth(texts, most)), rem, most)
    : sizeToFit(texts, { width, most, least: rem, weight: REMARK_WEIGHT });

  const shapesAt = (/** @type {number} */ top) =>
    texts.flatMap((words, index) => {
      const before = index ? rowWidth(texts.slice(0, index), size) + REMARK_GAP * size : 0;
      const inRow = (width - rowWidth(texts, size)) / 2 + before + textWidth(words, size, REMARK_WEIGHT) / 2;
      const { name, tone } = remarks[index];
      return text(`remark ${name}`, words, {
        x: isOneRow ? inRow : width / 2,
        y: top + LINE * size * (isOneRow ? 0.6 : index + 0.6),
        size,
        anchor: 'middle',
        'data-tone': tone,
      });
    });
  return { height: LINE * size * (isOneRow ? 1 : texts.length), shapesAt };
}

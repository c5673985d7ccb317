// The lines under a `stat`'s figure: its change, and its way to its target.

import { fitText, textWidth } from '../layout/fit.js';
import { clamp } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { changeRemark, targetRemark, wordingOf } from '../shared/comparison.js';
import { add, setAttribute, setStyle } from '../shared/dom.js';

/** @import { Remark, Standing } from '../shared/comparison.js' */

/** These sizes are multiples of the font size, and match stat.css. */
const LINE = 1.3;
const METER = 0.9;
const WEIGHT = 500;
/** Where the target's mark stands along its meter, unless the value has gone further than the rest would hold. */
const MARK_AT = 0.85;

/** @param {HTMLElement} content */
export function mountRemarks(content) {
  const changeLine = add(content, 'p', 'remark change');
  const meter = add(content, 'div', 'meter');
  const fill = add(meter, 'span', 'fill');
  const mark = add(meter, 'span', 'mark');
  const targetLine = add(content, 'p', 'remark share');

  /**
   * Returns the height that it took, and the words for which `spare` was too little.
   * @param {Standing & { value: number | string | null }} data
   * @param {{ width: number, height: number, spare: number }} room the panel's size, and what the figure leaves of it
   */
  return (data, { width, height, spare }) => {
    const change = changeRemark(data);
    const target = targetRemark(data);
    const { value } = data;
    const aim = data.target?.share ? Number(data.target.value) : undefined;
    const lines = Number(Boolean(change)) + Number(Boolean(target));
    const wanted = LINE * lines + (aim ? METER : 0);
    const size = Math.floor(clamp(rem(), Math.min(spare / wanted, height / 8, width / 12), 2.2 * rem()));
    /** @type {string[]} */
    const leftOver = [];
    let used = 0;
    const takes = (/** @type {number} */ share) => {
      const fits = used + share * size <= spare + 1;
      if (fits) used += share * size;
      return fits;
    };
    const drawLine = (/** @type {HTMLElement} */ line, /** @type {Remark | undefined} */ remark) => {
      const isShown = remark !== undefined && takes(LINE);
      line.toggleAttribute('hidden', !isShown);
      if (!remark) return;
      if (!isShown) return void leftOver.push(wordingOf(remark, () => false));
      const words = wordingOf(remark, (text) => textWidth(text, rem(), WEIGHT) <= width);
      setAttribute(line, 'data-tone', remark.tone ?? '');
      setStyle(line, 'height', `${LINE * size}px`);
      fitText(line, words, { width, height: LINE * size, most: size, least: rem(), weight: WEIGHT });
    };
    drawLine(changeLine, change);
    drawLine(targetLine, target);

    meter.toggleAttribute('hidden', !(aim && takes(METER)));
    if (aim) {
      const end = Math.max(aim / MARK_AT, Number(value));
      const along = (/** @type {number} */ amount) => `${(100 * Math.max(0, amount / end)).toFixed(1)}%`;
      setStyle(meter, 'font-size', `${size}px`);
      setStyle(fill, 'width', along(Number(value)));
      setStyle(mark, 'left', along(aim));
    }
    return { used, leftOver };
  };
}

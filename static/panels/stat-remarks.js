// The lines that go with a `stat`'s figure: its change, and its way to its target.

import { fitText, widest } from '../layout/fit.js';
import { REMARK_WEIGHT, rowWidth, wordings } from '../layout/remarks.js';
import { clamp } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { remarksOf } from '../shared/comparison.js';
import { add, setAttribute, setStyle } from '../shared/dom.js';

/** @import { Remark, Standing } from '../shared/comparison.js' */

/**
 * The panel's size, and that of its figure at the least size of a headline.
 * @typedef {{ width: number, height: number, figure: { width: number, height: number } }} Room
 */

/**
 * Where the lines go: one under the other beneath the figure or beside it, or in one row beneath it.
 * @typedef {{ place: 'beneath' | 'beside' | 'row', texts: string[], size: number, hasMeter?: boolean }} Plan
 */

/** These sizes are multiples of the font size, and match stat.css. */
const LINE = 1.3;
const METER = 0.9;
const MARGIN = 0.25;
/** Where the target's mark stands along its meter, unless the value has gone further than the rest would hold. */
const MARK_AT = 0.85;
const LARGEST_REM = 2.75;

/** @param {HTMLElement} content */
export function mountRemarks(content) {
  const box = add(content, 'div', 'remarks');
  const changeLine = add(box, 'p', 'remark change');
  const meter = add(box, 'div', 'meter');
  const fill = add(meter, 'span', 'fill');
  const mark = add(meter, 'span', 'mark');
  const shareLine = add(box, 'p', 'remark share');

  /**
   * Returns the room that is left for the figure.
   * @param {Standing & { value: number | string | null }} data
   * @param {Room} room
   */
  return (data, room) => {
    const remarks = remarksOf(data);
    box.toggleAttribute('hidden', !remarks.length);
    if (!remarks.length) return { width: room.width, height: room.height };
    const aim = Number(data.target?.value);
    const target = aim > 0 && typeof data.value === 'number' ? aim : undefined;
    const { place, texts, size, hasMeter } = planFor(remarks, target !== undefined, room);
    setAttribute(box, 'data-place', place);
    setStyle(box, 'font-size', `${size}px`);
    for (const [name, line] of Object.entries({ change: changeLine, share: shareLine })) {
      const index = remarks.findIndex((remark) => remark.name === name);
      line.toggleAttribute('hidden', index < 0);
      if (index < 0) continue;
      setAttribute(line, 'data-tone', remarks[index].tone ?? '');
      fitText(line, texts[index], { width: room.width, height: LINE * size, most: size, weight: REMARK_WEIGHT });
    }
    meter.toggleAttribute('hidden', !hasMeter);
    if (target) {
      const end = Math.max(target / MARK_AT, Number(data.value));
      const along = (/** @type {number} */ amount) => `${(100 * Math.max(0, amount / end)).toFixed(1)}%`;
      setStyle(fill, 'width', along(Number(data.value)));
      setStyle(mark, 'left', along(target));
    }
    if (place === 'beside') return { width: room.width - widthOf(texts, size) - rem(), height: room.height };
    const tall = place === 'row' ? LINE : MARGIN + LINE * texts.length + (hasMeter ? METER : 0);
    return { width: room.width, height: room.height - tall * size };
  };
}

const widthOf = (/** @type {string[]} */ texts, /** @type {number} */ size) => widest(texts, size, REMARK_WEIGHT) + 1;

/**
 * The lines leave the figure a headline's size if they can. For that they lose their meter, move, and then lose words.
 * @param {Remark[]} remarks
 * @param {boolean} wantsMeter
 * @param {Room} room
 * @returns {Plan}
 */
function planFor(remarks, wantsMeter, { width, height, figure }) {
  const all = wordings(remarks);
  const lines = LINE * remarks.length;
  const most = clamp(rem(), Math.min(height / 8, width / 12), LARGEST_REM * rem());
  const within = (/** @type {number} */ wide, /** @type {number} */ largest, choices = all) => {
    const texts = choices.find((one) => widthOf(one, rem()) <= wide);
    const size = texts && Math.floor(Math.min(largest, (rem() * wide) / widthOf(texts, rem())));
    return texts && size && largest >= rem() ? { texts, size: Math.max(rem(), size) } : undefined;
  };
  for (const hasMeter of wantsMeter ? [true, false] : [false]) {
    const beneath = within(width, Math.min(most, (height - figure.height) / (MARGIN + lines + (hasMeter ? METER : 0))));
    if (beneath) return { place: 'beneath', hasMeter, ...beneath };
  }
  const beside = within(width - figure.width - rem(), Math.min(1.5 * rem(), height / lines), all.slice(0, -1));
  if (beside) return { place: 'beside', ...beside };
  const row = all.find((texts) => rowWidth(texts, rem()) <= width);
  if (row && height >= (1.5 + LINE) * rem()) return { place: 'row', texts: row, size: rem() };
  const isStackable = height >= (1.5 + MARGIN + lines) * rem();
  return { place: isStackable ? 'beneath' : 'beside', texts: all[all.length - 1], size: rem() };
}

// The `notice` panel: large text that wraps and turns pages, or scrolls as a ticker.

import { alertOf } from '../charts/figures.js';
import { textWidth } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { rem } from '../layout/surface.js';
import { REDUCED_MOTION, add, find, setStyle } from '../shared/dom.js';
import { markOf } from '../shared/rows.js';
import { grouped, joined, serverText } from '../shared/words.js';
import { emsOf, fill, letterKeys, paginate } from './notice/pages.js';
import { Ticker } from './notice/ticker.js';

/** @import { Draw } from '../shared/kind.js' */
/** @import { Caveats, Shown } from '../shared/rows.js' */
/** @import { Page } from './notice/pages.js' */

/**
 * What the server sends. `amounts` are the indexes of the items that get thousands separators. `labels` and `verdicts`
 * have an entry for each item.
 * @typedef {Caveats & {
 *   items: string[],
 *   items_zh?: (string | null)[],
 *   amounts?: number[],
 *   labels?: string[],
 *   verdicts?: Pick<Shown, 'level' | 'alarm'>[],
 * }} Data
 */

/**
 * The panel's settings.
 * @typedef {import('../shared/rows.js').Options & { style: 'wrap' | 'ticker', turn_every: number }} Options
 */

/** A lone text of up to this many em is centred. */
const SHORT = 80;
/** In rem. A panel that is lower and wider than this has its title beside the text. */
const STRIP = { height: 9, width: 40 };
const NARROW_REM = 12;

/**
 * @param {HTMLElement} content
 * @param {Options} options
 * @returns {Draw}
 */
export function mount(content, { style, turn_every }) {
  const sheet = add(content, 'ul', 'sheet');
  const ticker = new Ticker(content);
  const pager = new Pager(content, turn_every);
  const section = /** @type {HTMLElement} */ (content.closest('.panel'));
  let laidOut = { key: '', size: 0, pages: /** @type {Page[]} */ ([]) };

  return (/** @type {Data} */ data, now) => {
    const items = data.items.map((_, index) => textAt(data, index)).filter(Boolean);
    const badge = alertOf(data.verdicts ?? []);
    shapePanel(section);
    const room = { width: content.clientWidth, height: content.clientHeight, rem: rem() };
    const scrolls = style === 'ticker' && !REDUCED_MOTION.matches;
    ticker.draw(scrolls ? items : [], room);
    if (scrolls || !items.length) {
      fill(sheet, []);
      return { isEmpty: !items.length, ...badge };
    }
    const key = JSON.stringify([room, items]);
    if (key !== laidOut.key) {
      sheet.classList.toggle('is-list', items.length > 1);
      sheet.classList.toggle('is-short', items.length === 1 && emsOf(items[0]) <= SHORT);
      laidOut = { key, ...paginate(sheet, items, room) };
    }
    setStyle(sheet, 'font-size', `${laidOut.size}px`);
    pager.follow(items);
    fill(sheet, pager.turnPages(laidOut.pages, letterKeys, now)?.texts ?? []);
    return {
      isEmpty: false,
      ...badge,
      caption: pager.summary,
      stillMs: pager.pages === 1 && style !== 'ticker' ? Infinity : 0,
    };
  };
}

/**
 * One text as it is read: with the sign of its level, and its label.
 * @param {Data} data
 * @param {number} index
 */
function textAt({ items, items_zh, amounts, labels, verdicts }, index) {
  const words = serverText({ text: items[index], text_zh: items_zh?.[index] }, 'text');
  const text = (amounts?.includes(index) ? grouped(words) : words).trim();
  return text && `${markOf(verdicts?.[index] ?? {})} ${joined([labels?.[index], text])}`.trim();
}

/**
 * Makes the panel's frame smaller where space is short, to leave more for the text.
 * @param {HTMLElement} section
 */
function shapePanel(section) {
  const unit = rem();
  const { offsetWidth: width, offsetHeight: height } = section;
  const isStrip = height < STRIP.height * unit && width > STRIP.width * unit;
  section.classList.toggle('is-strip', isStrip);
  section.classList.toggle('is-narrow', width < NARROW_REM * unit);
  if (isStrip) {
    setStyle(
      section,
      '--title',
      `${Math.ceil(textWidth(find(section, 'h2').textContent?.toUpperCase() ?? '', 1.35 * unit, 650))}px`,
    );
  }
}

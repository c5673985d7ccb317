// Finds the font size and the pages for a notice's texts by trying them, since only the browser knows where each
// writing system wraps.

import { textWidth } from '../../layout/fit.js';
import { surface } from '../../layout/surface.js';
import { add, keepChildren, setStyle, setText } from '../../shared/dom.js';

/**
 * The space for the texts, and the smallest font size.
 * @typedef {{ width: number, height: number, rem: number }} Room
 */

/**
 * One page's texts. `start` and `end` count the letters of all texts, without the spaces that a cut may drop.
 * @typedef {{ texts: string[], start: number, end: number }} Page
 */

/** Font sizes, in rem. */
const LARGEST = 6;
const LARGEST_IN_LIST = 3.5;
const LARGEST_PAGED = 2.5;
const ROW = 1.625;
/** Keep in step with notice.css. */
const LINE_HEIGHT = 1.3;
/** A lone text of up to this many em shrinks to the smallest text before it takes a second page. */
const SENTENCE = 200;
/** Text shrinks before its lines hold fewer em than this. */
const SHORTEST_LINE = 4;

/**
 * A cache of how long texts were split, so that adding one does not split them all again.
 * @type {Map<string, string[]>}
 */
const cuts = new Map();

/** @param {string} text */
export const emsOf = (text) => textWidth(text, 16) / 16;

/**
 * @param {HTMLElement} sheet
 * @param {string[]} texts
 */
export function fill(sheet, texts) {
  keepChildren(sheet, texts.length, () => (add(sheet, 'li').dir = 'auto')).forEach((row, index) =>
    setText(row, texts[index]),
  );
}

/**
 * The greatest whole number up to `most` that passes, or else `least`.
 * @param {number} least
 * @param {number} most
 * @param {(n: number) => boolean} passes
 */
function greatest(least, most, passes) {
  let low = Math.ceil(least);
  let high = Math.floor(most);
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * Cuts a text that is longer than a page, after a sentence if one ends near the cut. It lays out each part only once.
 * @param {HTMLElement} sheet
 * @param {string} text
 * @param {number} size
 * @param {number} height
 */
function split(sheet, text, size, height) {
  const parts = /** @type {string[]} */ ([]);
  const range = document.createRange();
  const line = size * LINE_HEIGHT;
  while (text) {
    fill(sheet, [text]);
    const node = /** @type {Node} */ (sheet.children[0].firstChild);
    const edge =
      sheet.getBoundingClientRect().top + (Math.max(1, Math.floor(height / line)) + 0.5) * line * surface.scaleY;
    const isOnPage = (/** @type {number} */ length) => {
      range.setStart(node, 0);
      range.setEnd(node, length);
      return range.getBoundingClientRect().bottom <= edge;
    };
    if (isOnPage(text.length)) return [...parts, text];
    const most = text.slice(0, greatest(1, text.length, isOnPage));
    const sentences = most.match(/^[^]*([。！？；\n]|[.!?]\s)/)?.[0] ?? '';
    const part = sentences.length > 0.6 * most.length ? sentences : most;
    parts.push(part.trim());
    text = text.slice(part.length).trim();
  }
  return parts;
}

/**
 * @param {HTMLElement} sheet used for trial layouts, so the caller must fill it afterwards
 * @param {string[]} items
 * @param {Room} room
 * @returns {{ size: number, pages: Page[] }}
 */
export function paginate(sheet, items, { width, height, rem }) {
  /** @type {(texts: string[], size: number, mayBreakWords?: boolean) => boolean} */
  const fitsAt = (texts, size, mayBreakWords = false) => {
    // Far too much to be worth laying out.
    if (texts.join('').length > (20 * width * height) / size ** 2) return false;
    fill(sheet, texts);
    setStyle(sheet, 'font-size', `${size}px`);
    sheet.classList.toggle('keeps-words', !mayBreakWords);
    const fits = sheet.offsetHeight <= height && sheet.scrollWidth <= width;
    sheet.classList.remove('keeps-words');
    return fits;
  };
  const isLone = items.length === 1;
  const largest = Math.max(
    rem,
    Math.floor(width / Math.min(SHORTEST_LINE, Math.max(...items.map((item) => emsOf(item.slice(0, 40)))))),
  );
  const row = Math.ceil(Math.max(rem, Math.min(ROW * rem, height / 1.4, largest)));
  const least = isLone && emsOf(items[0]) <= SENTENCE ? rem : row;
  // A word is broken only where keeping it whole would make the text small.
  for (const [floor, mayBreakWords] of /** @type {const} */ ([
    [row, false],
    [least, true],
  ])) {
    const most = Math.min(largest, (mayBreakWords ? LARGEST_PAGED : isLone ? LARGEST : LARGEST_IN_LIST) * rem);
    const size = greatest(floor, most, (size) => fitsAt(items, size, mayBreakWords));
    if (fitsAt(items, size, mayBreakWords)) return { size, pages: numbered([items]) };
  }

  const longest = [...items].sort((a, b) => b.length - a.length).slice(0, 3);
  const eachFits = (/** @type {number} */ size) => longest.every((item) => fitsAt([item], size, true));
  const shrinks = !eachFits(row) && emsOf(longest[0]) <= SENTENCE && eachFits(Math.ceil(rem));
  const size = greatest(shrinks ? rem : row, Math.min(largest, LARGEST_PAGED * rem), eachFits);
  setStyle(sheet, 'font-size', `${size}px`);
  /** @type {string[][]} */
  const pages = [];
  let isOpen = false;
  for (const item of items) {
    const last = pages[pages.length - 1];
    if (isOpen && fitsAt([...last, item], size, true)) {
      last.push(item);
      continue;
    }
    const key = [width, height, size, sheet.className, item].join();
    const parts = cuts.get(key) ?? split(sheet, item, size, height);
    if (cuts.size > 500) cuts.clear();
    cuts.set(key, parts);
    pages.push(...parts.map((part) => [part]));
    isOpen = parts.length === 1;
  }
  return { size, pages: numbered(pages) };
}

/**
 * @param {string[][]} pages
 * @returns {Page[]}
 */
function numbered(pages) {
  let end = 0;
  return pages.map((texts) => {
    const start = end;
    end += texts.join('').replace(/\s/g, '').length;
    return { texts, start, end };
  });
}

/**
 * A number for each letter of a page, which is the same wherever the texts are cut.
 * @param {Page} page
 */
export function letterKeys({ start, end }) {
  const keys = [];
  for (let key = start; key < end; key++) keys.push(key);
  return keys;
}

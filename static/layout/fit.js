// Fits text into a given space. A kind first drops decoration, measuring with `textWidth` and `widest`. These functions
// then wrap or shrink the text and, as a last resort, scroll it slowly or cut the part that rows share. A number is
// never cut. Sizes are in px, so pass `1.625 * rem()`. All are cheap enough to call on every draw.

import { setStyle, setText } from '../shared/dom.js';
import { textWidth, unbreakableParts, widest, wrapLines } from './measure.js';
import { scroll } from './scroll.js';
import { cut, shortenNames } from './shorten.js';

export { textWidth, widest, wrapLines };

/**
 * The width that a text has, and the font sizes that it may use.
 * @typedef {object} Room
 * @property {number} width
 * @property {number} most the font size to use if there is room
 * @property {number} [least] the size not to go below; `most` by default
 * @property {number} [weight] the font weight that the style sheet gives; 400 by default
 */

export const LINE_HEIGHT = 1.2;

/**
 * The largest size, down to `least`, at which each text fits on one line.
 * @param {string[]} texts
 * @param {Room} room
 */
export function sizeToFit(texts, { width, most, least = most, weight }) {
  const needed = widest(texts, most, weight);
  if (needed <= width) return most;
  let size = Math.floor((most * width) / needed);
  while (size > least && widest(texts, size, weight) > width) size--;
  return Math.max(size, Math.min(least, most));
}

/**
 * Shows a headline number whole, shrinking it as far as it must. Returns its font size.
 * @param {HTMLElement | SVGElement} element
 * @param {string} text
 * @param {Omit<Room, 'least'>} room
 */
export function fitNumber(element, text, room) {
  const size = sizeToFit([text], { ...room, least: 1 });
  setText(element, text);
  setStyle(element, 'font-size', `${size}px`);
  return size;
}

/**
 * Shortens a label to one line by cutting its middle. This is for SVG, where text does not wrap.
 * @param {string} text
 * @param {number} width
 * @param {number} size
 * @param {number} [weight]
 */
export function shorten(text, width, size, weight) {
  const fits = (/** @type {string} */ line) => textWidth(line, size, weight) <= width;
  return fits(text) ? text : cut(unbreakableParts(text), fits);
}

/** @type {Map<string, { size: number, texts: string[] }>} */
const columns = new Map();

/**
 * Fits a column of names at one size. Pass the names of all pages, so that pages look alike and cut names differ.
 * With a row's `height`, names may wrap: a text then holds line breaks, for `white-space: pre` and `LINE_HEIGHT`.
 * @param {string[]} names
 * @param {Room & { height?: number }} room
 * @returns {{ size: number, texts: string[] }}
 */
export function fitNames(names, room) {
  const key = JSON.stringify([room, names]);
  const fitted =
    columns.get(key) ??
    fitColumn(
      names.map((name) => name.replace(/\s+/g, ' ')),
      room,
    );
  if (columns.size > 200) columns.clear();
  columns.set(key, fitted);
  return fitted;
}

/** @type {typeof fitNames} */
function fitColumn(names, room) {
  const { width, most, weight, height = 0 } = room;
  const wrap = (/** @type {string} */ name, /** @type {number} */ size) =>
    textWidth(name, size, weight) <= width
      ? [name]
      : wrapLines(name, width, size, weight).map((line) => line.trimEnd());
  const fitsAt = (/** @type {number} */ size) => (/** @type {string} */ name) => {
    const lines = Math.max(1, Math.floor(height / (size * LINE_HEIGHT)));
    const whole = textWidth(name, size, weight);
    if (whole <= width || whole > lines * width) return whole <= width;
    const wrapped = wrap(name, size);
    return wrapped.length <= lines && widest(wrapped, size, weight) <= Math.ceil(width);
  };
  // One line reads better than two, unless it is much smaller.
  let size = sizeToFit(names, room);
  if (size < 0.8 * most || widest(names, size, weight) > width) {
    const floor = size;
    for (size = most; size > floor && !names.every(fitsAt(size));) size = Math.max(floor, Math.floor(size * 0.94));
  }
  return { size, texts: shortenNames(names, fitsAt(size)).map((name) => wrap(name, size).join('\n')) };
}

/** @type {WeakMap<Element, { key: string, size: number, scrollMs: number }>} */
const boxes = new WeakMap();

/**
 * Fits a text into a box without cutting it. It wraps, shrinks, and then scrolls, sideways if only one line fits.
 * The element gets the class `fitted`, a span, and at most this width and height. Scrolling rests while the panel is
 * hidden.
 * @param {HTMLElement} element which must be displayed
 * @param {string} text
 * @param {Room & { height: number }} room with a `weight`, a text that plainly fits costs no layout
 * @returns {{ size: number, scrollMs: number }} `scrollMs` is how long it takes to show it all, or 0
 */
export function fitText(element, text, { width, height, most, least = most, weight }) {
  const key = [width, height, most, least, text.replace(/\d/g, '0')].join();
  element.classList.toggle('fitted', true);
  if (!element.firstElementChild) element.textContent = '';
  const span = /** @type {HTMLElement} */ (
    element.firstElementChild ?? element.appendChild(document.createElement('span'))
  );
  setText(span, text);
  const known = boxes.get(element);
  if (known?.key === key) return known;

  const isLine = height < 2 * least * LINE_HEIGHT;
  element.classList.toggle('is-line', isLine);
  Object.assign(element.style, { maxWidth: `${width}px`, maxHeight: `${height}px` });
  // A word is broken only once shrinking has failed.
  const fitsPlainly =
    weight && !text.includes('\n') && textWidth(text, most, weight) <= width && most * LINE_HEIGHT <= height;
  const excess = (/** @type {number} */ size) => {
    Object.assign(element.style, { fontSize: `${size}px`, overflowWrap: size > least ? 'normal' : 'break-word' });
    if (fitsPlainly) return { x: 0, y: 0 };
    return { x: span.scrollWidth - Math.ceil(width), y: span.offsetHeight - Math.ceil(height) };
  };
  const fits = (/** @type {number} */ size) => Math.max(...Object.values(excess(size))) <= 0;
  let size = fits(most) ? most : Math.min(least, most);
  let tooLarge = most;
  while (tooLarge - size > 1) {
    const middle = Math.round((size + tooLarge) / 2);
    if (fits(middle)) size = middle;
    else tooLarge = middle;
  }
  const { x, y } = excess(size);
  const fitted = { key, size, scrollMs: scroll(span, isLine ? 'X' : 'Y', isLine ? x : y, size) };
  if (fitsPlainly || element.offsetParent) boxes.set(element, fitted);
  return fitted;
}

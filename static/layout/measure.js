// Measures text in the wall's font without laying out the page. Sizes are in px.

import { surface } from './surface.js';

const MOST_REMEMBERED = 20000;

/** @type {Map<string, number>} */
const widths = new Map();
/** @type {Map<string, number>} */
const tabularExtras = new Map();
/** @type {CanvasRenderingContext2D | undefined} */
let context;
let family = '';

/**
 * The width of one line, in HTML or SVG.
 * @param {string} text
 * @param {number} size
 * @param {number} [weight]
 */
export function textWidth(text, size, weight = 400) {
  // Digits are all as wide, so a number that keeps changing is measured once.
  const shape = text.replace(/\d/g, '0');
  const key = `${weight} ${size} ${shape}`;
  let width = widths.get(key);
  if (width === undefined) {
    context ??= /** @type {CanvasRenderingContext2D} */ (document.createElement('canvas').getContext('2d'));
    family ||= getComputedStyle(document.body).fontFamily;
    context.font = `${weight} ${size}px ${family}`;
    width = context.measureText(shape).width;
    for (const sign of shape.match(/0|[-+,.](?=0)/g) ?? []) width += size * signExtra(sign, weight);
    if (widths.size >= MOST_REMEMBERED) widths.clear();
    widths.set(key, width);
  }
  return width;
}

/**
 * How much more room a digit, or a sign between digits, takes on the page than on a canvas, in em.
 * @param {string} sign
 * @param {number} weight
 */
function signExtra(sign, weight) {
  const digit = tabularExtra('0', weight);
  return sign === '0' ? digit : Math.max(0, tabularExtra(`0${sign}0`, weight) - 2 * digit);
}

/**
 * How much wider a text is with tabular figures, in em. A canvas cannot draw those, so an element is measured.
 * @param {string} text
 * @param {number} weight
 */
function tabularExtra(text, weight) {
  const key = `${weight} ${text}`;
  if (!tabularExtras.has(key)) {
    const probe = document.body.appendChild(document.createElement('span'));
    probe.textContent = text;
    Object.assign(probe.style, {
      position: 'fixed',
      fontSize: '200px',
      fontWeight: String(weight),
      whiteSpace: 'nowrap',
    });
    const tabular = probe.getBoundingClientRect().width;
    probe.style.fontVariantNumeric = 'normal';
    tabularExtras.set(key, Math.max(0, tabular - probe.getBoundingClientRect().width) / surface.scaleX / 200);
    probe.remove();
  }
  return tabularExtras.get(key) ?? 0;
}

/**
 * @param {string[]} texts
 * @param {number} size
 * @param {number} [weight]
 */
export function widest(texts, size, weight) {
  return Math.ceil(texts.reduce((most, text) => Math.max(most, textWidth(text, size, weight)), 0));
}

/**
 * Breaks a text into lines: after spaces and separators, between Chinese characters, and inside a word
 * only if that is wider than a line. A number is never broken.
 * @param {string} text
 * @param {number} width
 * @param {number} size
 * @param {number} [weight]
 */
export function wrapLines(text, width, size, weight) {
  const fits = (/** @type {string} */ line) => textWidth(line.trimEnd(), size, weight) <= width;
  const words = text.match(/[^\s/_\-\u2e80-\uffef]+[\s/_-]*|[^][，。、；：！？）\s]*/gu) ?? [];
  const lines = [''];
  for (const piece of words.flatMap((word) => (fits(word) ? [word] : unbreakableParts(word)))) {
    const last = lines[lines.length - 1];
    if (last && !fits(last + piece)) lines.push(piece);
    else lines[lines.length - 1] += piece;
  }
  return lines;
}

/**
 * The parts of a text that must stay whole: its characters, and its numbers.
 * @param {string} text
 * @returns {string[]}
 */
export function unbreakableParts(text) {
  return text.match(/\d{1,20}(?:[.,:]\d{1,20}){0,5}|[^][\p{M}\u{1f3fb}-\u{1f3ff}]*(?:\u200d[^]\p{M}*)*/gu) ?? [];
}

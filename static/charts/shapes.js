// What a picture is made of: plain descriptions of SVG elements, in pixels.

import { LINE_HEIGHT } from '../fit.js';

/**
 * Besides `id`, which tells shapes of one class apart, and `data-` attributes, these are SVG's own.
 * @typedef {{ id?: string | number } & Record<string, string | number | undefined>} Attributes
 * @typedef {{ tag: string, name: string, attributes: Attributes, text?: string, place?: string }} Shape
 * @typedef {{ x: number, y: number, width: number, height: number }} Box
 *
 * `rem` is the smallest text. `em` is the same, but grows with a large panel.
 * @typedef {{ width: number, height: number, rem: number, em: number }} Room
 */

/** From the middle of a digit down to its baseline, in its font size. */
const HALF_DIGIT = 0.36;

/** @param {number} pixels */
export const round = (pixels) => Math.round(pixels * 10) / 10;

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** @type {(tag: string, name: string, attributes: Attributes) => Shape} */
export const shape = (tag, name, attributes) => ({ tag, name, attributes });

/** @type {(name: string, d: string, attributes?: Attributes) => Shape} */
export const path = (name, d, attributes) => shape('path', name, { d, ...attributes });

/**
 * A shape for each line of a text, whose middle is at `y`.
 * @param {string} name
 * @param {string} lines
 * @param {{ x: number, y: number, size: number, anchor?: string } & Attributes} place
 * @returns {Shape[]}
 */
export function text(name, lines, { x, y, size, anchor, ...attributes }) {
  return lines.split('\n').filter(Boolean).map((line, index, all) => ({
    ...shape('text', name, { 'font-size': String(size), 'text-anchor': anchor, ...attributes }),
    text: line,
    place: `translate(${round(x)}px, ${round(y + size * (HALF_DIGIT + LINE_HEIGHT * (index - (all.length - 1) / 2)))}px)`,
  }));
}

// Turns text into shapes, line by line, since SVG neither wraps it nor centres it vertically.

import { LINE_HEIGHT } from '../layout/fit.js';
import { round, shape } from './shapes.js';

/** @import { Attributes, Shape } from './shapes.js' */

/** From the middle of a digit down to its baseline, in its font size. */
const HALF_DIGIT = 0.36;

/**
 * A shape for each line of a text, whose middle is at `y`.
 * @param {string} name
 * @param {string} lines
 * @param {{ x: number, y: number, size: number, anchor?: string } & Attributes} place
 * @returns {Shape[]}
 */
export function text(name, lines, { x, y, size, anchor, ...attributes }) {
  return lines
    .split('\n')
    .filter(Boolean)
    .map((line, index, all) => {
      const baseline = y + size * (HALF_DIGIT + LINE_HEIGHT * (index - (all.length - 1) / 2));
      return {
        ...shape('text', name, { 'font-size': String(size), 'text-anchor': anchor, ...attributes }),
        text: line,
        place: `translate(${round(x)}px, ${round(baseline)}px)`,
      };
    });
}

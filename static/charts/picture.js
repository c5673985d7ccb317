// An SVG that follows a list of shapes. A shape keeps its element from draw to draw, so the styles can glide it.

import { rem, setAttribute, setStyle, setText } from '../dom.js';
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

const SVG = 'http://www.w3.org/2000/svg';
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

export class Picture {
  /** @param {HTMLElement} content */
  constructor(content) {
    this.content = content;
    this.svg = content.appendChild(document.createElementNS(SVG, 'svg'));
    this.svg.classList.add('picture');
    /** @type {Map<string, SVGElement>} */
    this.elements = new Map();
    this.size = '';
  }

  /** @returns {Room} */
  measure() {
    const [least, { clientWidth, clientHeight }] = [rem(), this.content];
    const [width, height] = [Math.max(clientWidth, 6 * least), Math.max(clientHeight, 3 * least)];
    const size = [width, height, least].join();
    // A new size is no news, so nothing should glide to it.
    if (size !== this.size) this.show([]);
    this.size = size;
    return { width, height, rem: least, em: least * clamp(Math.min(width / 44, height / 26) / least, 1, 1.5) };
  }

  /** @param {Shape[]} shapes from back to front */
  show(shapes) {
    /** @type {Map<string, SVGElement>} */
    const shown = new Map();
    /** @type {Map<string, number>} */
    const counts = new Map();
    /** @type {SVGElement | undefined} */
    let previous;
    for (const { tag, name, attributes: { id, ...attributes }, text, place } of shapes) {
      const family = `${tag} ${name} ${id}`;
      counts.set(family, (counts.get(family) ?? 0) + 1);
      const key = `${family} ${counts.get(family)}`;
      const element = this.elements.get(key) ?? /** @type {SVGElement} */ (document.createElementNS(SVG, tag));
      for (const [attribute, value] of Object.entries({ class: name, ...attributes })) {
        if (value === undefined) element.removeAttribute(attribute);
        else setAttribute(element, attribute, String(typeof value === 'number' ? round(value) : value));
      }
      if (text) setText(element, text);
      if (place) setStyle(element, 'transform', place);
      // Moving an element that is already there would end its glide.
      if (!element.parentNode) this.svg.insertBefore(element, previous ? previous.nextSibling : this.svg.firstChild);
      shown.set(key, (previous = element));
    }
    for (const [key, element] of this.elements) if (!shown.has(key)) element.remove();
    this.elements = shown;
  }
}

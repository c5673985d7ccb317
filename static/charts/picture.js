// Keeps an SVG in step with a list of shapes. A shape keeps its element between draws, so that styles can animate it.

import { rem } from '../layout/surface.js';
import { setStyle, setText } from '../shared/dom.js';
import { clamp, round } from './shapes.js';

/** @import { Pager } from '../layout/pager.js' */
/** @import { Draw, DrawResult } from '../shared/kind.js' */
/** @import { Options } from '../shared/rows.js' */
/** @import { Room, Shape } from './shapes.js' */

/**
 * The shapes to show, with the kind's result. With no shapes, the panel is empty. `lastsMs` is how long the shapes stay
 * valid if neither data nor size changes.
 * @typedef {Partial<DrawResult> & { shapes?: Shape[], lastsMs?: number }} Drawing
 */

const SVG = 'http://www.w3.org/2000/svg';
const FAST_REDRAW_MS = 250;
const STILL_MS = 60e3;
/** An animated move costs thirty frames, and a move shorter than this looks the same without one. */
const LEAST_GLIDE_REM = 1;

/**
 * Makes a kind's draw function, which lays the picture out again only when it may have changed.
 * @template Data
 * @param {HTMLElement} content
 * @param {Options} options
 * @param {Pager[]} pagers
 * @param {(data: Data, room: Room, now: number) => Drawing} layOut
 * @returns {Draw}
 */
export function mountPicture(content, options, pagers, layOut) {
  const picture = new Picture(content);
  /** @type {{ data: Data, size: string, at: number, lastsMs: number, result: DrawResult } | undefined} */
  let last;

  return (data, now) => {
    const room = picture.measure();
    if (last && last.data === data && last.size === picture.size && Math.abs(now - last.at) < last.lastsMs) {
      return { ...last.result, stillMs: last.lastsMs - Math.abs(now - last.at) };
    }
    const { shapes = [], lastsMs = STILL_MS, ...result } = layOut(data, room, now);
    picture.show(shapes);
    const changesWithTime = options.format === 'ago' || pagers.some(({ pages }) => pages > 1);
    last = {
      data,
      size: picture.size,
      at: now,
      lastsMs: changesWithTime ? FAST_REDRAW_MS : lastsMs,
      result: { ...result, isEmpty: !shapes.length },
    };
    return { ...last.result, stillMs: last.lastsMs };
  };
}

class Picture {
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
    const least = rem();
    const { clientWidth, clientHeight } = this.content;
    const width = Math.max(clientWidth, 6 * least);
    const height = Math.max(clientHeight, 3 * least);
    const size = [width, height, least].join();
    // A resize is not a change of data, so the shapes are made anew and nothing animates.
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
    let furthest = 0;
    for (const {
      tag,
      name,
      attributes: { id, ...attributes },
      text,
      place,
    } of shapes) {
      const family = `${tag} ${name} ${id}`;
      counts.set(family, (counts.get(family) ?? 0) + 1);
      const key = `${family} ${counts.get(family)}`;
      const element = this.elements.get(key) ?? /** @type {SVGElement} */ (document.createElementNS(SVG, tag));
      for (const [attribute, value] of Object.entries({ class: name, ...attributes })) {
        const before = element.getAttribute(attribute);
        const after = value === undefined ? null : String(typeof value === 'number' ? round(value) : value);
        if (before === after) continue;
        if (after === null) element.removeAttribute(attribute);
        else element.setAttribute(attribute, after);
        if (before && after) furthest = Math.max(furthest, distance(before, after));
      }
      if (text) setText(element, text);
      if (place && element.style.transform) furthest = Math.max(furthest, distance(element.style.transform, place));
      if (place) setStyle(element, 'transform', place);
      // Moving an element that is already there would end its glide.
      if (!element.parentNode) this.svg.insertBefore(element, previous ? previous.nextSibling : this.svg.firstChild);
      shown.set(key, (previous = element));
    }
    for (const [key, element] of this.elements) if (!shown.has(key)) element.remove();
    this.elements = shown;
    if (furthest) this.svg.classList.toggle('is-moving', furthest >= LEAST_GLIDE_REM * rem());
  }
}

/**
 * How far the numbers of an attribute have moved. Two that differ in form cannot glide.
 * @param {string} before
 * @param {string} after
 */
function distance(before, after) {
  const from = (before.match(/-?[\d.]+/g) ?? []).map(Number);
  const to = (after.match(/-?[\d.]+/g) ?? []).map(Number);
  return from.length === to.length
    ? to.reduce((most, value, index) => Math.max(most, Math.abs(value - from[index])), 0)
    : 0;
}

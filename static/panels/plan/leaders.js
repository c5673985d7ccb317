// The geometry of leader lines, which join labels to their pins, and of when a label needs one. Pure, and in px.

/** @import { Box } from './placing.js' */

/** @typedef {{ x: number, y: number }} Point A position. */

/** The shortest line that shows from afar, in rem. A pin hides the first 0.65 of it. */
const LEAST_LINE = 2;
/** How much nearer a label with no line must be to its own pin than to any other, in rem. */
const LEAD = 0.6;
/** Where a line leaves its pin, and the distance between the points at which it is tested for overlaps, in rem. */
const PIN_RADIUS = 0.7;
const STEP = 0.4;

/**
 * The point of a label that is nearest to its pin, where its line ends.
 * @param {Box} box
 * @param {Point} pin
 * @returns {Point}
 */
export function endOf({ left, top, width, height }, { x, y }) {
  return { x: Math.max(left, Math.min(x, left + width)), y: Math.max(top, Math.min(y, top + height)) };
}

/**
 * @param {Box} box
 * @param {Point} pin
 */
export function distance(box, pin) {
  const end = endOf(box, pin);
  return Math.sqrt((end.x - pin.x) ** 2 + (end.y - pin.y) ** 2);
}

/**
 * @param {Box} box
 * @param {Point} own
 * @param {Point[]} pins all of them, with `own`
 * @param {number} rem
 */
export function isNearestToOwn(box, own, pins, rem) {
  const reach = distance(box, own) + LEAD * rem;
  return !pins.some((pin) => pin !== own && distance(box, pin) < reach);
}

/**
 * @param {Box} box
 * @param {Point} own
 * @param {number} rem
 */
export function hasVisibleLine(box, own, rem) {
  return distance(box, own) >= LEAST_LINE * rem;
}

/**
 * Points along the part of a line that shows, each as a box of no size.
 * @param {Box} box
 * @param {Point} own
 * @param {number} rem
 * @returns {Box[]}
 */
export function pointsOfLine(box, own, rem) {
  const end = endOf(box, own);
  const length = distance(box, own);
  const points = [];
  for (let along = PIN_RADIUS * rem; along < length; along += STEP * rem) {
    const share = along / length;
    points.push({ left: own.x + share * (end.x - own.x), top: own.y + share * (end.y - own.y), width: 0, height: 0 });
  }
  return points;
}

// Slowly scrolls a text that must be read in full but does not fit.

import { REDUCED_MOTION } from '../shared/dom.js';
import { animate, animationsWithin, stopAnimation } from './animations.js';

const REST_MS = 3000;
/** A comfortable reading pace: the time to move by one em. */
const EM_MS = { X: 400, Y: 2500 };
export const SCROLL_ID = 'scroll';

/**
 * Moves `span` to its end, again and again, or stops it if there is no distance. Returns the time of one pass.
 * @param {HTMLElement} span
 * @param {'X' | 'Y'} axis
 * @param {number} distance
 * @param {number} fontSize
 */
export function scroll(span, axis, distance, fontSize) {
  stopAnimation(span);
  span.toggleAttribute('data-scrolls', distance > 0);
  if (distance <= 0) return 0;
  const duration = 2 * REST_MS + (distance / fontSize) * EM_MS[axis];
  const start = `translate${axis}(0px)`;
  const end = `translate${axis}(${-distance}px)`;
  const frames = [
    { offset: 0, transform: start },
    { offset: REST_MS / duration, transform: start },
    { offset: 1 - REST_MS / duration, transform: end },
    { offset: 1, transform: end },
  ];
  // Those who ask for less motion still get all of the text, a step at a time.
  const easing = REDUCED_MOTION.matches ? `steps(${Math.ceil(duration / REST_MS)})` : 'linear';
  animate(span, frames, { id: SCROLL_ID, duration, easing, iterations: Infinity });
  return duration;
}

/**
 * Pauses scrolling in a hidden panel. Otherwise it could show the same part of a text at every turn of a playlist.
 * @param {HTMLElement} section
 * @param {boolean} isSeen
 */
export function scrollOnlyWhileSeen(section, isSeen) {
  for (const animation of animationsWithin(section)) {
    if (animation.id === SCROLL_ID) animation[isSeen ? 'play' : 'pause']();
  }
}

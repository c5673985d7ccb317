// Slow scrolling, for a text that must be read in full and has no room.

import { STILL } from './dom.js';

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
  if (span.hasAttribute('data-scrolls')) for (const animation of span.getAnimations()) animation.cancel();
  span.toggleAttribute('data-scrolls', distance > 0);
  if (distance <= 0) return 0;
  const duration = 2 * REST_MS + (distance / fontSize) * EM_MS[axis];
  const [start, end] = [0, -distance].map((by) => `translate${axis}(${by}px)`);
  const frames = { transform: [start, start, end, end], offset: [0, REST_MS / duration, 1 - REST_MS / duration, 1] };
  // Those who ask for less motion still get all of the text, a step at a time.
  const easing = STILL.matches ? `steps(${Math.ceil(duration / REST_MS)})` : 'linear';
  span.animate(frames, { id: SCROLL_ID, duration, easing, iterations: Infinity });
  return duration;
}

/**
 * Text that scrolled while hidden could show the same part at every turn of a playlist.
 * @param {HTMLElement} section
 * @param {boolean} isSeen
 */
export function scrollOnlyWhileSeen(section, isSeen) {
  for (const animation of section.getAnimations({ subtree: true })) {
    if (animation.id === SCROLL_ID) animation[isSeen ? 'play' : 'pause']();
  }
}

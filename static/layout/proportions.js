// Works out a display's shape and its unit of size from its width and height.

/** @import { Size } from '../shared/protocol.js' */

/** @typedef {'landscape' | 'portrait' | 'wide'} Shape A display's shape. A screen has a grid for each. */

/** A display is wide from this many times its height. */
const WIDE = 2.6;
/** The sides of a 16:9 display in rem. At 1080p this makes 1rem 16px. */
const LONG_SIDE = 120;
const SHORT_SIDE = 67.5;

/**
 * @param {Size} size
 * @returns {Shape}
 */
export function shapeOf({ width, height }) {
  if (width < height) return 'portrait';
  return width < WIDE * height ? 'landscape' : 'wide';
}

/** @param {Size} size */
export function remFor({ width, height }) {
  return Math.min(Math.max(width, height) / LONG_SIDE, Math.min(width, height) / SHORT_SIDE);
}

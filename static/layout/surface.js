// Decides the size, shape and unit of the surface that the wall is laid out on. That is the browser's window, except
// where the page is laid out larger and scaled down: for an LED wall that will stretch the picture, and in a browser
// that refuses small text.

import { setAttribute, setStyle } from '../shared/dom.js';
import { remFor, shapeOf } from './proportions.js';

/** @import { Size } from '../shared/protocol.js' */
/** @import { Shape } from './proportions.js' */

/** A phone, upright or sideways. */
const SMALL = matchMedia('(max-width: 700px), (max-width: 1000px) and (max-height: 450px)');
const PHONE_REM = 12;

export const surface = {
  /** @type {Shape} */
  shape: 'landscape',
  /** A phone stacks the panels, and scrolls. */
  isPhone: false,
  /** @type {Size | null} */
  canvas: null,
  /** The window's px for each of the layout's. `getBoundingClientRect` gives the former, and all else the latter. */
  scaleX: 1,
  scaleY: 1,
};

let currentRem = 16;
let fittedFor = '';

/** The size of the smallest text in px, from which everything else is scaled. */
export const rem = () => currentRem;

/**
 * @param {Size | null} canvas the true size of the wall that the window is stretched over
 * @param {boolean} mayBePhone false where a small window is known to be a display that nobody scrolls
 */
export function fitSurface(canvas, mayBePhone) {
  const isPhone = mayBePhone && SMALL.matches;
  const key = JSON.stringify([innerWidth, innerHeight, canvas, isPhone]);
  if (key === fittedFor) return;
  fittedFor = key;
  const root = document.documentElement;
  surface.isPhone = isPhone;
  surface.canvas = surface.isPhone ? null : canvas;
  root.toggleAttribute('data-phone', surface.isPhone);

  // Measured after `data-phone` is set, since a phone's layout has a scrollbar. A hidden frame measures zero.
  const view = { width: root.clientWidth || 1, height: root.clientHeight || 1 };
  surface.shape = shapeOf(surface.canvas ?? view);
  setAttribute(root, 'data-shape', surface.shape);
  if (surface.isPhone) {
    useRem(PHONE_REM);
    return scaleInto(view, view);
  }
  const size = covering(view, surface.canvas ?? view);
  const wanted = remFor(size);
  const growth = useRem(wanted) / wanted;
  scaleInto(view, { width: size.width * growth, height: size.height * growth });
}

/**
 * The least size of the canvas's shape that is nowhere smaller than the window, so that nothing is blown up.
 * @param {Size} view
 * @param {Size} canvas
 */
function covering(view, canvas) {
  const factor = Math.max(view.width / canvas.width, view.height / canvas.height);
  return { width: canvas.width * factor, height: canvas.height * factor };
}

/**
 * Sets the root font size, and returns what the browser allows. Many Chinese browsers draw no text under 12 px.
 * @param {number} wanted
 */
function useRem(wanted) {
  const root = document.documentElement;
  setStyle(root, 'font-size', `${wanted}px`);
  const granted = parseFloat(getComputedStyle(root).fontSize);
  // The browser rounds the size that it reports, so a tiny difference is ignored.
  currentRem = granted > wanted + 0.01 ? granted : wanted;
  setStyle(root, 'font-size', `${currentRem}px`);
  setStyle(root, '--hairline', `${Math.max(1, currentRem / 16)}px`);
  return currentRem;
}

/**
 * @param {Size} view
 * @param {Size} layout
 */
function scaleInto(view, layout) {
  const { body } = document;
  const width = Math.round(layout.width);
  const height = Math.round(layout.height);
  surface.scaleX = view.width / width;
  surface.scaleY = view.height / height;
  const isScaled = width !== view.width || height !== view.height;
  body.classList.toggle('is-scaled', isScaled);
  setStyle(body, 'width', isScaled ? `${width}px` : '');
  setStyle(body, 'height', isScaled ? `${height}px` : '');
  setStyle(body, 'transform', isScaled ? `scale(${surface.scaleX}, ${surface.scaleY})` : '');
}

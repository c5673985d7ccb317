// Tracks the animations that scripts start, one for each element, because Chromium before 84 cannot list them.

/** @type {WeakMap<Element, Animation>} */
const started = new WeakMap();

/**
 * Starts an animation, and cancels the element's previous one.
 * @param {Element} element
 * @param {Keyframe[]} frames
 * @param {KeyframeAnimationOptions} options
 */
export function animate(element, frames, options) {
  started.get(element)?.cancel();
  const animation = element.animate(frames, options);
  started.set(element, animation);
  element.toggleAttribute('data-animated', true);
  return animation;
}

/** @param {Element} element */
export function stopAnimation(element) {
  started.get(element)?.cancel();
  if (started.delete(element)) element.removeAttribute('data-animated');
}

/** @param {ParentNode} parent */
export function animationsWithin(parent) {
  return [...parent.querySelectorAll('[data-animated]')].flatMap((element) => started.get(element) ?? []);
}

/** The time of the frame that is being drawn, on the animations' clock. */
export function frameTime() {
  // eslint-disable-next-line floor/supported -- an older browser takes the present, which is within a frame of it
  return document.timeline?.currentTime ?? performance.now();
}

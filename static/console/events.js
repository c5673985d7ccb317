// Event handlers that can be replaced. The `on…` properties would do that too, but they cancel the event whenever a
// handler happens to return `false`, as `key === 'Escape' && close()` does for every other key.

const LEAST_DRAG_PX = 5;
const DRAG_ENDINGS = ['pointerup', 'pointercancel', 'keydown'];

/** @type {WeakMap<EventTarget, Map<string, (event: any) => unknown>>} */
const handlers = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  // While an input method composes a word, the keys are its own: Esc drops the word, and Enter takes it.
  if (event instanceof KeyboardEvent && event.isComposing) return;
  handlers.get(/** @type {EventTarget} */ (event.currentTarget))?.get(event.type)?.(event);
}

/**
 * Sets the element's one handler for a type of event.
 * @template {keyof HTMLElementEventMap} T
 * @param {HTMLElement} element
 * @param {T} type
 * @param {(event: HTMLElementEventMap[T]) => unknown} handler
 */
export function on(element, type, handler) {
  handlers.set(element, (handlers.get(element) ?? new Map()).set(type, handler));
  element.addEventListener(type, dispatch);
}

/**
 * Gives an element the handlers of another, in place of its own.
 * @param {HTMLElement} element
 * @param {HTMLElement} other
 */
export function takeHandlers(element, other) {
  handlers.delete(element);
  for (const [type, handler] of handlers.get(other) ?? []) {
    on(element, /** @type {keyof HTMLElementEventMap} */ (type), handler);
  }
}

/**
 * Follows a pressed pointer until it is released. Esc, or the browser taking the pointer away, cancels.
 * @param {HTMLElement} element captures the pointer
 * @param {PointerEvent} start
 * @param {{ move: (event: PointerEvent) => void, end: (isCancelled: boolean) => void }} steps `move` is not called for
 *   a click's tremor
 */
export function followDrag(element, start, { move, end }) {
  let hasMoved = false;
  const onMove = (/** @type {PointerEvent} */ event) => {
    hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) >= LEAST_DRAG_PX;
    if (hasMoved) move(event);
  };
  const onEnd = (/** @type {Event} */ event) => {
    if (event instanceof KeyboardEvent) {
      if (event.key !== 'Escape') return;
      event.preventDefault();
    }
    removeEventListener('pointermove', onMove);
    for (const type of DRAG_ENDINGS) removeEventListener(type, onEnd, true);
    end(event.type !== 'pointerup');
  };
  element.setPointerCapture(start.pointerId);
  addEventListener('pointermove', onMove);
  for (const type of DRAG_ENDINGS) addEventListener(type, onEnd, true);
}

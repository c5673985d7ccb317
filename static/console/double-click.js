// Stops a double click from doing a second, different thing. Its first click may turn Pause into Resume, open a dialog
// under the pointer, or bring up the next row. A quick second click on Next or Undo still counts.

const CLICKABLE = 'a, button, summary';

/**
 * What a click on it would do, as far as the page shows.
 * @param {Element} control
 */
export function meaningOf(control) {
  const isOpen = control.matches('details[open] > summary');
  return JSON.stringify([
    control.textContent,
    control.getAttribute('aria-label'),
    control.getAttribute('aria-pressed'),
    isOpen,
  ]);
}

export function guardAgainstDoubleClicks() {
  /** @type {{ control: Element, meaning: string } | undefined} */
  let first;
  const onClick = (/** @type {MouseEvent} */ event) => {
    const control = event.target instanceof Element ? event.target.closest(CLICKABLE) : null;
    // `detail` counts the clicks in a row, and is 0 for a key or a script.
    if (event.detail === 1) first = control ? { control, meaning: meaningOf(control) } : undefined;
    if (event.detail < 2 || !control) return;
    if (control === first?.control && meaningOf(control) === first.meaning) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener('click', onClick, true);
}

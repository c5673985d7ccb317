// Draws the editor's form again without losing the click that led to it.
// Leaving a field can reset other settings. The form on the page then holds old values, which its buttons would write
// back.

import { refill } from '../ui.js';

/** @import { Child } from '../ui.js' */

/** How often to check whether the person has released the button or left the field. */
const RETRY_MS = 20;

/**
 * What a button is called and what it belongs to, which stay the same when the form is drawn again.
 * @param {HTMLElement} button
 */
const nameOf = (button) =>
  [
    button.closest('[data-option]')?.getAttribute('data-option'),
    button.getAttribute('aria-label') ?? button.textContent,
  ].join('\n');

export class FormPane {
  /**
   * @param {HTMLElement} element
   * @param {() => Child[] | Child} parts
   * @param {() => void} drawn
   */
  constructor(element, parts, drawn) {
    this.element = element;
    this.parts = parts;
    this.drawn = drawn;
    this.isOutdated = false;
    this.isLeavingField = false;
    element.addEventListener(
      'change',
      ({ target }) => {
        if (!(target instanceof HTMLElement && target.matches('input:not([type]), textarea'))) return;
        this.isLeavingField = true;
        setTimeout(() => (this.isLeavingField = false));
      },
      true,
    );
    element.addEventListener('click', (event) => this.passOn(event), true);
  }

  redraw() {
    this.isOutdated = true;
    this.drawWhenFree();
  }

  /**
   * Waits to draw until the focus has moved and no button is held down, since a replaced button would lose its click.
   * A query that is still being typed is not in the draft yet, so that must be finished too.
   */
  drawWhenFree() {
    if (!this.isOutdated) return;
    if (this.isLeavingField || this.element.querySelector('button:active, summary:active, [data-unfinished]:focus')) {
      setTimeout(() => this.drawWhenFree(), RETRY_MS);
    } else this.draw();
  }

  draw() {
    this.isOutdated = false;
    refill(this.element, this.parts());
    this.drawn();
  }

  /**
   * Gives a click on an outdated form to the same button of the new one.
   * @param {MouseEvent} event
   */
  passOn(event) {
    const pressed = /** @type {HTMLElement} */ (event.target).closest('button');
    if (!this.isOutdated || !pressed) return;
    event.stopPropagation();
    const name = nameOf(pressed);
    const sameButtons = () => [...this.element.querySelectorAll('button')].filter((button) => nameOf(button) === name);
    const place = sameButtons().indexOf(pressed);
    this.draw();
    sameButtons()[place]?.click();
  }
}

// Tells whether new content would move or change what someone is working with in a list. The content is laid out in a
// hidden copy first, so the check needs to know nothing of rows, columns or how text wraps.

import { meaningOf } from './double-click.js';
import { update } from './patch.js';

/**
 * An element that the person is using, and a test of whether its updated copy is still the same to them.
 * @typedef {{ element: Element, survives: (clone: Element, shift: { x: number, y: number }) => boolean }} Anchor
 */

const CONTROLS = 'a, button, input, select, summary, textarea';
/** Fractions of a pixel differ between the copy and the page. */
const TOLERANCE_PX = 2;

/** @type {{ x: number, y: number } | undefined} */
let pointer;
for (const type of /** @type {const} */ (['pointermove', 'pointerdown'])) {
  addEventListener(type, ({ clientX, clientY }) => (pointer = { x: clientX, y: clientY }), true);
}
document.documentElement.addEventListener('pointerleave', () => (pointer = undefined));

/**
 * What a control does, without its numbers: a count or a reading may change on a button that still does the same.
 * @param {Element} control
 */
const purposeOf = (control) => meaningOf(control).replace(/-?\d[\d.,]*/g, '');

/**
 * What the person is pointing at, has reached with the keyboard, has selected or has unfolded.
 * @param {HTMLElement} list
 * @returns {Anchor[]}
 */
function anchorsIn(list) {
  const folds = [...list.querySelectorAll('details[open]')].map((element) => ({ element, survives: () => true }));
  /** @type {Anchor[]} */
  const anchors = [...folds];

  const focused = list.querySelector(':focus-visible');
  if (focused) anchors.push({ element: focused, survives: (clone) => purposeOf(clone) === purposeOf(focused) });

  const selection = getSelection();
  const around = selection?.isCollapsed === false ? selection.getRangeAt(0).commonAncestorContainer : null;
  const selected = around instanceof Element ? around : around?.parentElement;
  if (selected && list.contains(selected)) {
    anchors.push({ element: selected, survives: (clone) => clone.textContent === selected.textContent });
  }

  const at = pointer;
  const pointed = at && document.elementFromPoint(at.x, at.y)?.closest(`${CONTROLS}, [data-id]`);
  if (at && pointed && list.contains(pointed)) {
    const survives = (/** @type {Element} */ clone, /** @type {{ x: number }} */ shift) => {
      const { left, right } = clone.getBoundingClientRect();
      const isUnderPointer = left - TOLERANCE_PX <= at.x + shift.x && at.x + shift.x <= right + TOLERANCE_PX;
      return isUnderPointer && (!pointed.matches(CONTROLS) || purposeOf(clone) === purposeOf(pointed));
    };
    anchors.push({ element: pointed, survives });
  }
  return anchors;
}

/**
 * Whether the pointer is on something that a change in the list's height would move.
 * @param {HTMLElement} list
 */
function isPointerBelow(list) {
  if (!pointer) return false;
  const { left, right, bottom } = list.getBoundingClientRect();
  const pointed = document.elementFromPoint(pointer.x, pointer.y)?.closest(`${CONTROLS}, [data-id]`);
  return (
    pointer.y > bottom &&
    pointer.x >= left &&
    pointer.x <= right &&
    Boolean(pointed && list.closest('main, dialog')?.contains(pointed))
  );
}

/**
 * @param {HTMLElement} list
 * @param {HTMLElement} fresh holds what the list would hold, and is left as it is
 */
export function wouldShiftLayout(list, fresh) {
  const anchors = anchorsIn(list);
  const keepsHeight = isPointerBelow(list);
  if (!anchors.length && !keepsHeight) return false;

  const copy = /** @type {HTMLElement} */ (list.cloneNode(true));
  const originals = [list, ...list.querySelectorAll('*')];
  const clones = [copy, ...copy.querySelectorAll('*')];
  const box = list.getBoundingClientRect();
  Object.assign(copy.style, { position: 'fixed', top: '0', left: '0', width: `${box.width}px`, visibility: 'hidden' });
  update(copy, [...fresh.cloneNode(true).childNodes]);
  list.after(copy);
  copy.scrollTop = list.scrollTop;

  const copyBox = copy.getBoundingClientRect();
  const shift = { x: copyBox.left - box.left, y: copyBox.top - box.top };
  const stays = (/** @type {Anchor} */ { element, survives }) => {
    const clone = clones[originals.indexOf(element)];
    const movedBy = clone.getBoundingClientRect().top - shift.y - element.getBoundingClientRect().top;
    return copy.contains(clone) && Math.abs(movedBy) <= TOLERANCE_PX && survives(clone, shift);
  };
  const isCalm = anchors.every(stays) && (!keepsHeight || Math.abs(copyBox.height - box.height) <= TOLERANCE_PX);
  copy.remove();
  return !isCalm;
}

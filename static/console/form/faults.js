// Shows each of the draft's mistakes at its field.

import { reworded } from '../error-messages.js';
import { h } from '../ui.js';

/** @import { Draft } from '../draft.js' */

/** @type {WeakMap<Element, () => string[]>} */
const paths = new WeakMap();
let count = 0;

/**
 * Gives a part of a form a place for the mistakes at or under a path.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {() => string[]} path
 */
export function withFaultSlot(element, path) {
  const slot = h('p', { class: 'mistake slot', id: `mistake-${++count}`, role: 'alert' });
  paths.set(slot, path);
  element.append(slot);
  return element;
}

/** @param {Draft} draft */
export function showFaults({ validation: { faults } }) {
  const slots = [...document.querySelectorAll('.slot')].map((slot) => ({
    slot,
    path: paths.get(slot)?.() ?? [],
    text: '',
  }));
  for (const fault of faults) {
    const around = slots.filter((slot) => slot.path.every((name, index) => name === fault.path[index]));
    const nearest = around.sort((a, b) => a.path.length - b.path.length).pop();
    if (nearest) nearest.text = reworded(fault);
  }
  for (const { slot, text } of slots.filter(({ slot, text }) => slot.textContent !== text)) {
    slot.textContent = text;
    const input = slot.parentElement?.matches('.field')
      ? slot.parentElement.querySelector('input, select, textarea')
      : null;
    input?.setAttribute('aria-invalid', String(Boolean(text)));
    input?.setAttribute('aria-describedby', slot.id);
    for (let fold = slot.closest('details'); text && fold; fold = fold.parentElement?.closest('details') ?? null) {
      fold.open = true;
    }
  }
}

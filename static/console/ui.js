// The console's building blocks: elements, buttons, tables and toasts.

import { t } from '../shared/words.js';
import { messageOf } from './api.js';
import { on } from './events.js';

/**
 * What an element can be given. A string is never parsed as HTML.
 * @typedef {Node | string | false | null | undefined} Child
 */

const TOAST_MS = { done: 8000, failed: 20000 };

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string | Record<string, unknown>} [settings] a class; or attributes, and handlers whose names start with `on`
 * @param {(Child | Child[])[]} children
 */
export function h(tag, settings = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(
    typeof settings === 'string' ? { class: settings || undefined } : settings,
  )) {
    if (name.startsWith('on')) on(element, /** @type {any} */ (name.slice(2)), /** @type {any} */ (value));
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
  return element;
}

/**
 * As `fill`, and whoever is working in it keeps their place: the open folds, the focus and the caret.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function refill(element, ...children) {
  const controls = () =>
    /** @type {HTMLElement[]} */ ([...element.querySelectorAll('a, button, input, select, summary, textarea')]);
  const focused = /** @type {HTMLInputElement} */ (document.activeElement);
  const place = controls().indexOf(focused);
  const wereOpen = [...element.querySelectorAll('details')].map(({ open }) => open);
  fill(element, ...children);
  if (place < 0) return;
  const folds = element.querySelectorAll('details');
  if (folds.length === wereOpen.length) folds.forEach((fold, index) => (fold.open = wereOpen[index]));
  const successor = /** @type {HTMLInputElement | undefined} */ (controls()[place]);
  successor?.focus();
  if (typeof successor?.selectionStart === 'number' && typeof focused.selectionStart === 'number') {
    successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}

/**
 * A button that ignores clicks while its action runs, and shows a toast if the action fails.
 * @param {Child | Child[]} label
 * @param {() => unknown} action
 * @param {string | Record<string, unknown>} [settings]
 */
export function button(label, action, settings = {}) {
  const onclick = async (/** @type {MouseEvent} */ event) => {
    const pressed = /** @type {HTMLElement} */ (event.currentTarget);
    if (pressed.getAttribute('aria-busy')) return;
    pressed.setAttribute('aria-busy', 'true');
    await attempt(action);
    pressed.removeAttribute('aria-busy');
  };
  return h(
    'button',
    { type: 'button', onclick, ...(typeof settings === 'string' ? { class: settings } : settings) },
    label,
  );
}

/** @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(messageOf(error), 'failed');
  }
}

const toasts = h('div', { class: 'toasts', role: 'status' });

/**
 * @param {Child | Child[]} content
 * @param {'done' | 'failed'} [outcome]
 */
export function toast(content, outcome = 'done') {
  /** @type {HTMLElement} */
  const shown = h(
    'p',
    `toast ${outcome}`,
    content,
    button('×', () => shown.remove(), { class: 'quiet', 'aria-label': t('console.close') }),
  );
  // Only what is inside the topmost dialog shows above it.
  const host = [...document.querySelectorAll('dialog[open]')].pop() ?? document.body;
  host.append(fill(toasts, shown));
  setTimeout(() => shown.remove(), TOAST_MS[outcome]);
}

/** Replaces an error's toast once the outage is over, so that it does not stay on the page. */
export function announceRecovery() {
  if (toasts.querySelector('.failed')) toast(t('console.back'));
}

/**
 * A table, whose rows become cards on a phone.
 * @param {string[]} headings
 * @param {{ id: string, cells: (Child | Child[])[], class?: string }[]} rows
 * @param {string} empty
 */
export function table(headings, rows, empty) {
  if (!rows.length) return h('p', 'nothing', empty);
  const line = (/** @type {typeof rows[0]} */ row) =>
    h(
      'tr',
      { 'data-id': row.id, class: row.class },
      row.cells.map((cell, index) => h('td', { 'data-heading': headings[index] }, cell)),
    );
  return h(
    'table',
    'listing',
    h(
      'thead',
      {},
      h(
        'tr',
        {},
        headings.map((heading) => h('th', { scope: 'col' }, heading)),
      ),
    ),
    h('tbody', {}, rows.map(line)),
  );
}

/**
 * @param {{ page: number, size: number, total: number }} paging
 * @param {(page: number) => unknown} turnTo
 */
export function pages({ page, size, total }, turnTo) {
  const last = Math.max(1, Math.ceil(total / size));
  return (
    (last > 1 || page > 1) &&
    h(
      'p',
      'row',
      button(t('console.previous'), () => turnTo(Math.min(page - 1, last)), { disabled: page <= 1 }),
      t('page', { page, pages: last }),
      button(t('console.next'), () => turnTo(page + 1), { disabled: page >= last }),
    )
  );
}

export const actions = (/** @type {Child[]} */ ...buttons) => h('span', 'row', buttons);

export const badge = (/** @type {string} */ text, tone = '') => h('span', `badge ${tone}`, text);

/**
 * Looks up a phrase that may not exist.
 * @param {string[]} keys the first that is known counts
 */
export const phrase = (...keys) => keys.map((key) => t(key)).find((text, index) => text !== keys[index]);

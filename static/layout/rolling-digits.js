// Digits that roll into place. The style sheet moves them, at no cost to the page's own thread.

import { add } from '../shared/dom.js';

/** @param {string} text */
const valueOf = (text) => parseFloat(text.replace(/,/g, ''));

/**
 * Rolls the digits in which an element's number differs from the one before. Its text stays the same.
 * @param {Element} element
 * @param {string} before
 */
export function roll(element, before) {
  const text = element.textContent ?? '';
  const way = valueOf(text) < valueOf(before) ? 'rolls down' : 'rolls';
  element.textContent = '';
  [...text].forEach((sign, index) => {
    const old = before[index + before.length - text.length] ?? '';
    if (sign === old || !/\d/.test(sign)) return element.append(sign);
    const digit = add(element, 'span', way);
    digit.textContent = sign;
    digit.dataset.old = old;
  });
  element.normalize();
}

/**
 * Digits that stayed marked would roll again whenever their screen came back.
 * @param {Element} section which has left the display
 */
export function settle(section) {
  for (const digit of section.querySelectorAll('.rolls')) digit.replaceWith(digit.textContent ?? '');
}

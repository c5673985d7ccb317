// Rolls a number's changed digits into place. The style sheet animates them, which costs the main thread nothing.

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
 * Unmarks the digits, which would otherwise roll again whenever their screen came back.
 * @param {Element} section which has left the display
 */
export function stopRolling(section) {
  for (const digit of section.querySelectorAll('.rolls')) digit.replaceWith(digit.textContent ?? '');
}

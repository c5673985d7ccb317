// Panels are drawn again every second, so each helper touches the page only to change it.

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement}
 */
export function find(parent, selector) {
  const found = parent.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return /** @type {HTMLElement} */ (found);
}

/**
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {string} name a property, or a `--variable`
 * @param {string} value
 */
export function setStyle(element, name, value) {
  if (element.style.getPropertyValue(name) !== value) element.style.setProperty(name, value);
}

/**
 * Sets the text, and hides the element when there is none.
 * @param {Element} element
 * @param {string} [text]
 */
export function setOrHide(element, text = '') {
  setText(element, text);
  element.toggleAttribute('hidden', !text);
}

/**
 * Sets text whose size the style sheet shrinks, by `--chars`, to fit its box.
 * @param {HTMLElement} element
 * @param {string} text
 * @param {string} [mark] a sign to put before it, smaller
 */
export function setFitted(element, text, mark = '') {
  setText(element, text);
  setAttribute(element, 'data-mark', mark);
  element.style.setProperty('--chars', String(visualLength(text) + mark.length));
}

/**
 * In widths of a digit. A Chinese character takes about two.
 * @param {string} text
 */
export function visualLength(text) {
  return Math.max(1, text.length + (text.match(/[\u2e80-\uffef]/g) ?? []).length);
}

/**
 * Keeps one copy of the container's template for each item, reusing those it has.
 * @template T
 * @param {Element} container
 * @param {T[]} items
 * @param {(element: HTMLElement, item: T, index: number) => void} draw
 */
export function repeat(container, items, draw) {
  const template = /** @type {HTMLTemplateElement} */ (container.firstElementChild);
  while (container.childElementCount - 1 > items.length) container.lastElementChild?.remove();
  while (container.childElementCount - 1 < items.length) {
    container.append(/** @type {Element} */ (template.content.firstElementChild).cloneNode(true));
  }
  items.forEach((item, index) => draw(/** @type {HTMLElement} */ (container.children[index + 1]), item, index));
}

/** The size of the smallest text, from which everything else is scaled. */
export function rem() {
  return parseFloat(getComputedStyle(document.documentElement).fontSize);
}

/**
 * How many of `wanted` rows fit, given their least height in rem. Sets `--row` to their height.
 * @param {HTMLElement} list
 * @param {number} wanted
 * @param {number} leastRem
 */
export function fitRows(list, wanted, leastRem) {
  const count = Math.max(1, Math.min(wanted, Math.floor(list.clientHeight / (leastRem * rem()))));
  list.style.setProperty('--row', `${Math.floor(list.clientHeight / count)}px`);
  return count;
}

/**
 * The items on show at `now`, when all must get their turn within `cycleMs`.
 * @template T
 * @param {T[]} items
 * @param {number} room
 * @param {number} now
 * @param {number} cycleMs
 */
export function inTurn(items, room, now, cycleMs) {
  const page = Math.floor(((now % cycleMs) / cycleMs) * Math.ceil(items.length / room));
  return items.slice(page * room, (page + 1) * room);
}

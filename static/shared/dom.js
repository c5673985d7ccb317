// Helpers that read and change the page. Panels are drawn again every second, so each writes only what differs.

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
  if (element.textContent === text) return;
  // Changing the existing text node costs less layout than replacing it.
  if (text && element.firstChild instanceof Text && !element.firstChild.nextSibling) element.firstChild.data = text;
  else element.textContent = text;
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
 * Marks an element as past a limit, or not. The style sheet gives it the level's colours.
 * @param {Element} element
 * @param {'warning' | 'critical'} [level]
 */
export function setLevel(element, level) {
  element.classList.toggle('is-warning', Boolean(level));
  element.classList.toggle('is-critical', level === 'critical');
}

/**
 * Appends a new element, which is SVG if it is an `svg` or inside one.
 * @param {Element} parent
 * @param {string} tag
 * @param {string} [className]
 */
export function add(parent, tag, className) {
  const element = document.createElementNS(tag === 'svg' ? 'http://www.w3.org/2000/svg' : parent.namespaceURI, tag);
  if (className) element.setAttribute('class', className);
  return /** @type {HTMLElement} */ (parent.appendChild(element));
}

/**
 * Keeps `count` children in a container that has no template, and returns them.
 * @param {Element} container
 * @param {number} count
 * @param {() => void} addOne
 */
export function keepChildren(container, count, addOne) {
  while (container.childElementCount > count) container.lastElementChild?.remove();
  while (container.childElementCount < count) addOne();
  return /** @type {HTMLElement[]} */ ([...container.children]);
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

export const isShowcase = () => document.documentElement.dataset.theme === 'showcase';

export const REDUCED_MOTION = matchMedia('(prefers-reduced-motion: reduce)');

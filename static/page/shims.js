// Supplies the few standard functions that the wall uses and Chromium 66 lacks. eslint.config.js lists them too.

/**
 * @param {object} owner
 * @param {string} name
 * @param {Function} value
 */
function define(owner, name, value) {
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/**
 * @this {unknown[]}
 * @returns {unknown[]}
 */
function flat(depth = 1) {
  /** @type {unknown[]} */
  const all = [];
  this.forEach((item) => {
    if (!Array.isArray(item) || depth < 1) all.push(item);
    else for (const inner of flat.call(item, depth - 1)) all.push(inner);
  });
  return all;
}

/**
 * @this {unknown[]}
 * @param {(item: unknown, index: number, all: unknown[]) => unknown} change
 */
function flatMap(change) {
  return flat.call(this.map(change));
}

/** @param {Iterable<[string, unknown]>} entries */
function fromEntries(entries) {
  const object = {};
  // A user's field may be named `__proto__`, which an assignment would not store.
  for (const [name, value] of entries) {
    Object.defineProperty(object, name, { value, writable: true, configurable: true, enumerable: true });
  }
  return object;
}

/**
 * @this {Element}
 * @param {string} name
 * @param {unknown} [force]
 */
function toggleAttribute(name, force) {
  const isWanted = force === undefined ? !this.hasAttribute(name) : Boolean(force);
  if (!isWanted) this.removeAttribute(name);
  else if (!this.hasAttribute(name)) this.setAttribute(name, '');
  return isWanted;
}

const nativeSort = Array.prototype.sort;

/**
 * @this {unknown[]}
 * @param {(a: unknown, b: unknown) => number} [compare]
 */
function stableSort(compare) {
  if (!compare) return nativeSort.call(this);
  const placed = this.map((item, place) => ({ item, place }));
  nativeSort.call(placed, (a, b) => compare(a.item, b.item) || a.place - b.place);
  placed.forEach(({ item }, place) => (this[place] = item));
  return this;
}

/** Before Chromium 70, equal items among more than ten changed places. */
function isSortStable() {
  return [...Array(11).keys()].sort(() => 0).every((item, place) => item === place);
}

for (const shim of [
  { owner: Array.prototype, name: 'flat', value: flat },
  { owner: Array.prototype, name: 'flatMap', value: flatMap },
  { owner: Object, name: 'fromEntries', value: fromEntries },
  { owner: Element.prototype, name: 'toggleAttribute', value: toggleAttribute },
]) {
  if (!(shim.name in shim.owner)) define(shim.owner, shim.name, shim.value);
}
if (!isSortStable()) define(Array.prototype, 'sort', stableSort);

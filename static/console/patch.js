// Changes a part of the page in place, so that the focus, a selection, an open fold and a half-made click survive.

import { takeHandlers } from './events.js';
import { h } from './ui.js';

/** @import { Child } from './ui.js' */

/** Attributes that record what the person did, which freshly drawn content does not have. */
const KEPT_ATTRIBUTES = ['open', 'aria-busy'];

/**
 * An element with a `data-id` is the same one wherever it moves. Others pair up in order with those of their tag.
 * @param {Node} node
 */
const keyOf = (node) => `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.id : ''}`;

/**
 * Whether moving it would cost the focus or the selection.
 * @param {Node} node
 */
function isInUse(node) {
  const selection = getSelection();
  return (
    node.contains(document.activeElement) || (selection?.isCollapsed === false && node.contains(selection.anchorNode))
  );
}

/**
 * Makes `old` like `fresh`, and returns whichever of the two belongs in the page.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) return old.isEqualNode(fresh) ? old : fresh;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (KEPT_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  takeHandlers(old, fresh);
  update(old, [...fresh.childNodes]);
  return old;
}

/**
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function update(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const unpaired = new Map();
  for (const old of parent.childNodes) unpaired.set(keyOf(old), [...(unpaired.get(keyOf(old)) ?? []), old]);
  const wanted = new Set(
    [...h('div', {}, children).childNodes].map((fresh) => {
      const old = unpaired.get(keyOf(fresh))?.shift();
      return old ? patch(old, fresh) : fresh;
    }),
  );
  for (const old of [...parent.childNodes]) if (!wanted.has(old)) old.remove();

  let next = parent.firstChild;
  for (const node of wanted) {
    // A node that is in use stays, and those that it overtakes are moved behind it in their turn.
    if (node === next || (node.parentNode === parent && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

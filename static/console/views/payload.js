// A payload whose fields can be clicked.

import { t } from '../../words.js';
import { button, h } from '../ui.js';

const MOST_ITEMS = 3;
const MOST_FIELDS = 200;
const MAX_DEPTH = 8;

/**
 * @param {string} text
 * @param {(pointer: string, isList: boolean) => unknown} click
 */
export function payload(text, click) {
  let left = MOST_FIELDS;
  /** @type {(value: any, pointer: string, depth: number) => HTMLElement} */
  const tree = (value, pointer, depth) => {
    const entries = Object.entries(value);
    const shown = entries.slice(0, depth > MAX_DEPTH ? 0 : Math.max(0, Array.isArray(value) ? Math.min(MOST_ITEMS, left) : left));
    left -= shown.length;
    const line = (/** @type {[string, any]} */ [name, inner]) => {
      const path = `${pointer}/${name.replace(/~/g, '~0').replace(/\//g, '~1')}`;
      if (inner === null || typeof inner !== 'object') return h('li', {}, button([h('b', {}, name), ' ', JSON.stringify(inner).slice(0, 200)], () => click(path, false), { class: 'chip', 'data-pointer': path }));
      const head = Array.isArray(inner) ? button([h('b', {}, name), ` [${inner.length}]`], () => click(path, true), { class: 'chip', 'data-pointer': path }) : h('b', {}, name);
      return h('li', {}, head, tree(inner, path, depth + 1));
    };
    return h('ul', 'tree', shown.map(line), entries.length > shown.length && h('li', {}, h('small', {}, t('banner.more', { n: entries.length - shown.length }))));
  };
  const raw = h('pre', { tabindex: 0 }, text);
  try {
    const json = JSON.parse(text.replace(/^\ufeff/, ''));
    return json && typeof json === 'object' ? [tree(json, '', 0), h('details', {}, h('summary', {}, t('messages.raw')), raw)] : [raw];
  } catch {
    return [raw];
  }
}

// Shows a message's payload as a tree whose fields can be clicked.

import { t } from '../../shared/words.js';
import { button, h } from '../ui.js';

/**
 * What was clicked.
 * @typedef {object} Clicked
 * @property {string} source a JSON Pointer, or `topic:N`
 * @property {boolean} [isList]
 * @property {string} [inList] the pointer to the outermost list in one of whose elements it lies
 */

/** How much is shown before anyone asks for more. */
const AT_FIRST = { rows: 3, values: 16, fields: 200, depth: 8 };
const MORE_AT_ONCE = 100;
/** The pointer to a payload that is one bare value. */
export const WHOLE_PAYLOAD = '';

const isNested = (/** @type {unknown} */ value) => value !== null && typeof value === 'object';

/**
 * @param {string} text
 * @param {object} handling
 * @param {(clicked: Clicked) => unknown} handling.click
 * @param {Map<string, number>} handling.unfolded how many entries to show, for each pointer at which more were asked
 *   for
 * @param {() => unknown} handling.redraw
 */
export function payload(text, { click, unfolded, redraw }) {
  let fieldsLeft = AT_FIRST.fields;
  const countAtFirst = (/** @type {object} */ value, /** @type {number} */ depth) => {
    const ofList = Array.isArray(value) ? AT_FIRST[value.some(isNested) ? 'rows' : 'values'] : Infinity;
    const count = depth > AT_FIRST.depth ? 0 : Math.min(Object.keys(value).length, ofList, fieldsLeft);
    fieldsLeft -= count;
    return count;
  };
  /** @type {(value: object, pointer: string, depth: number, inList?: string) => HTMLElement} */
  const tree = (value, pointer, depth, inList) => {
    const entries = Object.entries(value);
    const shown = entries.slice(0, unfolded.get(pointer) ?? countAtFirst(value, depth));
    const line = (/** @type {[string, any]} */ [name, inner]) => {
      const path = `${pointer}/${name.replace(/~/g, '~0').replace(/\//g, '~1')}`;
      const chip = (/** @type {string} */ label) =>
        button([h('b', {}, name), ' ', label], () => click({ source: path, isList: isNested(inner), inList }), {
          class: 'chip',
          'data-pointer': path,
        });
      if (!isNested(inner)) return h('li', { 'data-id': path }, chip(JSON.stringify(inner).slice(0, 200)));
      return h(
        'li',
        { 'data-id': path },
        Array.isArray(inner) ? chip(`[${inner.length}]`) : h('b', {}, name),
        tree(inner, path, depth + 1, inList ?? (Array.isArray(value) ? pointer : undefined)),
      );
    };
    const showMore = () => {
      unfolded.set(pointer, shown.length + MORE_AT_ONCE);
      return redraw();
    };
    const hidden = entries.length - shown.length;
    return h(
      'ul',
      'tree',
      shown.map(line),
      hidden > 0 && h('li', {}, button(t('banner.more', { n: hidden }), showMore, 'link')),
    );
  };
  const raw = h('pre', { tabindex: 0 }, text);
  const isOneValue = /^[^\n,;{[]{1,100}$/.test(text.trim());
  const plain = isOneValue
    ? h(
        'p',
        {},
        button(text, () => click({ source: WHOLE_PAYLOAD }), { class: 'chip', 'data-pointer': WHOLE_PAYLOAD }),
      )
    : raw;
  try {
    const json = JSON.parse(text.replace(/^\ufeff/, ''));
    return isNested(json) ? [tree(json, '', 0), h('details', {}, h('summary', {}, t('messages.raw')), raw)] : [plain];
  } catch {
    return [plain];
  }
}

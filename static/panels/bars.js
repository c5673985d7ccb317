// The `bars` panel: a bar for each row, horizontal or vertical.

import { columns } from '../charts/columns.js';
import { alertOf } from '../charts/figures.js';
import { mountPicture } from '../charts/picture.js';
import { ranking } from '../charts/ranking.js';
import { Pager } from '../layout/pager.js';
import { joined } from '../shared/words.js';

/** @import { Item } from '../shared/rows.js' */

/** @typedef {{ items: Item[] }} Data What the server sends. */

/**
 * The panel's settings.
 * @typedef {import('../shared/rows.js').Options & {
 *   style: 'rows' | 'columns',
 *   max?: number | null,
 *   turn_every: number,
 * }} Options
 */

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const pager = new Pager(content, options.turn_every);
  const layout = options.style === 'columns' ? columns : ranking;

  return mountPicture(content, options, [pager], (/** @type {Data} */ { items }, room, now) => {
    if (!items.length) return {};
    pager.follow(items.map(({ label }) => label));
    const { shapes, showsUnit } = layout(items, options, room, pager, now);
    return { shapes, caption: joined([!showsUnit && options.unit, pager.summary]), ...alertOf(items) };
  });
}

import { columns } from '../charts/columns.js';
import { alertOf } from '../charts/figures.js';
import { Picture } from '../charts/picture.js';
import { ranking } from '../charts/ranking.js';
import { Pager } from '../pager.js';
import { joined } from '../words.js';

/**
 * @typedef {{ items: import('../rows.js').Item[] }} Data
 * @typedef {import('../rows.js').Options & { style: 'rows' | 'columns', max?: number | null, turn_every: number }} Options
 */

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const picture = new Picture(content);
  const pager = new Pager(content, options.turn_every);
  const layout = options.style === 'columns' ? columns : ranking;

  return (/** @type {Data} */ { items }, /** @type {number} */ now) => {
    if (!items.length) return { isEmpty: true };
    const { shapes, showsUnit } = layout(items, options, picture.measure(), pager, now);
    picture.show(shapes);
    return { isEmpty: false, summary: joined([!showsUnit && options.unit, pager.summary]), ...alertOf(items) };
  };
}

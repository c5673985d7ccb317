import { find, inTurn, rem, repeat, setText } from '../dom.js';
import { duration, t } from '../words.js';

/**
 * @typedef {object} Data
 * @property {string[][]} items
 * @property {number} total
 * @property {number} page
 * @property {number} pages
 * @property {number | null} replaced_at
 * @property {boolean} refresh_failed
 * @property {number} unreadable
 * @property {string} [unreadable_reason]
 */

const LEAST_ROW_REM = 2.15;
const HEADING_REM = 1.6;

/** @param {HTMLElement} table */
export function mount(table) {
  const headings = table.querySelectorAll('.heading').length;

  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const height = table.clientHeight - (headings ? HEADING_REM * rem() : 0);
    const room = Math.max(1, Math.min(Number(table.dataset.pageSize), Math.floor(height / (LEAST_ROW_REM * rem()))));
    const columns = Math.max(1, headings, ...data.items.map((cells) => cells.length));
    table.style.setProperty('--row', `${Math.floor(height / room)}px`);
    table.style.setProperty('--columns', `minmax(30%, 1fr)${` fit-content(${Math.floor(65 / Math.max(1, columns - 1))}%)`.repeat(columns - 1)}`);
    repeat(find(table, '.rows'), inTurn(data.items, room, now, Number(table.dataset.turnMs)), (row, cells) => {
      row.classList.toggle('is-plain', cells.length === 1);
      repeat(row, cells, setText);
    });

    const age = data.replaced_at ? t('featured.old', { time: duration(now - data.replaced_at) }) : t('featured.failed');
    return {
      isEmpty: data.total === 0,
      summary: data.pages > 1 ? t('page', { page: data.page, pages: data.pages }) : '',
      alert: data.refresh_failed ? age : '',
      note: data.unreadable ? t('unreadable', { n: data.unreadable, reason: data.unreadable_reason ?? '' }) : '',
    };
  };
}

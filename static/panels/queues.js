import { drawLine, roundUp, upToNow } from '../charts.js';
import { find, fitRows, inTurn, rem, repeat, setAttribute, setFitted, setText } from '../dom.js';
import { brief, duration, exactDuration, t } from '../words.js';

/**
 * @typedef {object} Queue
 * @property {string} name
 * @property {number | null} ready
 * @property {number | null} delayed
 * @property {number | null} active
 * @property {number | null} dead
 * @property {number | null} oldest_at
 * @property {boolean} warning
 * @property {import('../protocol.js').Series} history
 */

const PAGE_MS = 8000;
const LEAST_REM_FOR_CHART = 28;
const COUNTS = /** @type {const} */ (['ready', 'delayed', 'active', 'dead']);

/** @param {HTMLElement} content */
export function mount(content) {
  const list = find(content, 'ul');
  const windowMs = Number(content.dataset.windowMs);
  setText(find(content, '.from'), `−${exactDuration(windowMs)}`);

  return (/** @type {{ items: Queue[] }} */ { items }, /** @type {number} */ now, /** @type {number} */ asOf) => {
    content.classList.toggle('is-narrow', content.clientWidth < LEAST_REM_FOR_CHART * rem());
    const room = fitRows(list, Math.max(items.length, 3), 3);
    const warned = items.filter((queue) => queue.warning);
    const ordered = items.length > room ? [...warned, ...items.filter((queue) => !queue.warning)] : items;
    const pages = Math.max(1, Math.ceil(items.length / room));
    repeat(list, inTurn(ordered, room, now, pages * PAGE_MS), (row, queue) => {
      drawCounts(row, queue, asOf);
      const points = queue.ready === null ? [] : upToNow(queue.history, queue.ready, asOf).filter(([at]) => at >= now - windowMs);
      const high = roundUp(Math.max(5, ...points.map(([, depth]) => depth)));
      drawLine(find(row, '.chart'), points, { from: now - windowMs, to: now, low: 0, high, gapMs: 2.5 * queue.history.step_ms });
      setText(find(row, '.peak'), points.length ? brief(high) : '');
    });
    return {
      isEmpty: items.length === 0,
      summary: pages > 1 ? t('page', { page: (Math.floor(now / PAGE_MS) % pages) + 1, pages }) : '',
      alert: warned.length ? t('queues.backlog', { n: warned.length }) : '',
    };
  };
}

/**
 * @param {HTMLElement} row
 * @param {Queue} queue
 * @param {number} asOf
 */
function drawCounts(row, queue, asOf) {
  setAttribute(row, 'data-queue', queue.name);
  row.classList.toggle('is-warning', queue.warning);
  setText(find(row, '.name'), queue.name);
  const oldest = queue.oldest_at ? t('queues.oldest', { time: duration(asOf - queue.oldest_at) }) : '';
  setText(find(row, '.oldest'), (queue.warning ? '▲ ' : '') + oldest);
  for (const name of COUNTS) {
    const value = queue[name];
    setFitted(find(row, `.${name}`), value === null ? '–' : brief(value));
    find(row, `.${name}`).classList.toggle('is-zero', !value);
  }
}

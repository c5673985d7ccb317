import { drawBars, roundUp } from '../charts.js';
import { timeOfDay } from '../clock.js';
import { find, fitRows, repeat, setAttribute, setFitted, setText } from '../dom.js';
import { brief, count, t } from '../words.js';

/**
 * @typedef {object} Data
 * @property {number} total
 * @property {number | null} today
 * @property {{ start: number, counts: number[] } | null} minutes
 * @property {{ id: string, name?: string, total: number }[]} top
 * @property {boolean} partial
 * @property {number | null} as_of
 */

/** @param {HTMLElement} content */
export function mount(content) {
  const list = find(content, '.top');

  return (/** @type {Data} */ data) => {
    const { minutes, top } = data;
    setFitted(find(content, '.headline'), data.total < 1e9 ? count(data.total) : brief(data.total));
    setFitted(find(content, '.today'), (data.today ?? 0) < 1e7 ? count(data.today ?? 0) : brief(data.today ?? 0));
    content.classList.toggle('has-minutes', Boolean(minutes));
    if (minutes) drawMinutes(find(content, '.minutes'), minutes);

    repeat(list, top.slice(0, fitRows(list, Number(list.dataset.length), 2.15)), (row, page) => {
      setAttribute(row, 'data-page', page.id);
      setText(find(row, '.name'), page.name ?? page.id);
      setText(find(row, '.count'), page.total < 1e7 ? count(page.total) : brief(page.total));
      find(row, '.share span').style.width = `${((100 * page.total) / top[0].total).toFixed(1)}%`;
    });
    const age = data.as_of ? t('views.as_of', { time: timeOfDay(data.as_of) }) : '';
    return { isEmpty: data.total === 0 && !data.partial, summary: data.partial ? t('views.counting') : age };
  };
}

/**
 * @param {HTMLElement} box
 * @param {{ start: number, counts: number[] }} minutes
 */
function drawMinutes(box, { start, counts }) {
  const high = roundUp(Math.max(...counts));
  drawBars(box, counts, { left: 0, width: 100 / counts.length, high });
  setText(find(box, '.peak'), t('views.per_minute', { n: brief(high) }));
  const times = [0, counts.length / 2].map((minute) => timeOfDay(start + minute * 60e3).slice(0, 5));
  repeat(find(box, '.times'), [...times, t('now')], setText);
}

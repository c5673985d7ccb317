// The `views` panel: the count of page views, bars for the last minutes, and the top pages.

import { drawBars, roundUp } from '../charts/sparkline.js';
import { fitNames, fitNumber, widest } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { ROW_REM, clamp, fitRows, leastNameSize } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { timeOfDay } from '../shared/clock.js';
import { add, find, repeat, setAttribute, setStyle, setText } from '../shared/dom.js';
import { abbreviated, count, t } from '../shared/words.js';

/**
 * What the server sends.
 * @typedef {object} Data
 * @property {number} total
 * @property {number | null} today
 * @property {{ start: number, counts: number[] } | null} minutes
 * @property {{ id: string, name?: string, total: number }[]} top
 * @property {boolean} partial
 * @property {number} unreadable
 */

const PAGE_MS = 8000;
/** The chart's least height, with the gaps around it. */
const LEAST_CHART_REM = 7.6;
const ROW_HEIGHT_REM = 2.15;
const LEAST_BAR_REM = 3;

/** @param {HTMLElement} content */
export function mount(content) {
  const list = find(content, '.top');
  const totals = find(content, '.totals');
  const chart = find(content, '.minutes');
  const pager = new Pager(content, PAGE_MS);
  const caption = find(chart, '.axis');
  chart.append(find(caption, '.peak'));
  setText(caption, t('views.each_minute'));
  setText(add(chart, 'span', 'scale'), '0');

  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const { minutes, top } = data;
    const isBeside = content.clientWidth > 2.2 * content.clientHeight || content.clientHeight < 9 * rem();
    content.classList.toggle('is-beside', isBeside);
    content.classList.toggle('has-today', Boolean(minutes));
    drawTotals(totals, count(data.total), minutes ? count(data.today ?? 0) : '', content.clientHeight);
    // The chart gives way to the ranking, and goes when it would leave it under three rows.
    const forRanking = (content.clientHeight - totals.offsetHeight) / rem() - LEAST_CHART_REM;
    const hasChart = minutes && forRanking >= (isBeside ? -1 : 3 * ROW_HEIGHT_REM);
    content.classList.toggle('has-minutes', Boolean(hasChart));
    setStyle(content, '--ranking', `${clamp(0, top.length * ROW_HEIGHT_REM + 0.2, forRanking).toFixed(1)}rem`);
    if (hasChart) drawMinutes(chart, minutes);
    drawRanking(list, top, pager, now);
    return {
      isEmpty: data.total + data.unreadable === 0 && !data.partial,
      summary: data.partial ? t('views.counting') : '',
      caption: pager.summary,
    };
  };
}

/**
 * Today's count goes under the total when the two would have to shrink side by side.
 * @param {HTMLElement} box
 * @param {string} total
 * @param {string} today
 * @param {number} height of the panel
 */
function drawTotals(box, total, today, height) {
  const unit = rem();
  const width = box.clientWidth;
  const forToday = today
    ? Math.max(widest([today], ROW_REM * unit, 500), widest([t('views.today')], 1.1 * unit)) + unit
    : 0;
  const isStacked = widest([total], 3.5 * unit, 650) + forToday > width && height >= 14 * unit;
  box.classList.toggle('is-stacked', isStacked);
  const most = clamp(unit, height - 2 * unit, 4.5 * unit);
  const size = fitNumber(find(box, '.headline'), total, {
    width: isStacked ? width : width - Math.min(forToday, 0.45 * width),
    most,
    weight: 650,
  });
  const left = isStacked ? 0.7 * width : width - unit - widest([total], size, 650);
  fitNumber(find(box, '.today'), today, { width: left, most: clamp(unit, size, 2.1 * unit), weight: 500 });
}

/**
 * The bars get only the width that the names leave.
 * @param {HTMLElement} list
 * @param {Data['top']} top
 * @param {Pager} pager
 * @param {number} now
 */
function drawRanking(list, top, pager, now) {
  const unit = rem();
  const width = list.clientWidth;
  const { count: room, height } = fitRows(list, top.length, ROW_HEIGHT_REM, 4.2);
  const labels = top.map((page) => page.name ?? page.id);
  const counts = top.map((page) => count(page.total));
  const size = clamp(
    unit,
    Math.min(width / 12, (0.45 * width * unit) / (widest(counts, unit, 500) || 1)),
    clamp(ROW_REM * unit, Math.min(0.4 * height, width / 18), 2.2 * unit),
  );
  const free = width - widest(counts, size, 500) - 0.6 * unit;
  const forBar = Math.min(free - widest(labels, size) - 0.6 * unit, 0.4 * width);
  const names = fitNames(labels, { width: free, height, most: size, least: leastNameSize(free) });
  list.classList.toggle('has-bars', forBar >= LEAST_BAR_REM * unit);
  for (const [name, px] of Object.entries({
    '--name': names.size,
    '--count': size,
    '--bar': forBar,
    '--counts': widest(counts, size, 500),
  })) {
    setStyle(list, name, `${px}px`);
  }
  pager.follow(top.map((page) => page.id));
  repeat(list, pager.turn(top, room, now), (row, page, index) => {
    setAttribute(row, 'data-page', page.id);
    setText(find(row, '.name'), names.texts[pager.first + index]);
    setText(find(row, '.count'), counts[pager.first + index]);
    setStyle(find(row, '.share span'), 'width', `${Math.round((100 * page.total) / top[0].total)}%`);
  });
}

/**
 * @param {HTMLElement} box
 * @param {{ start: number, counts: number[] }} minutes
 */
function drawMinutes(box, { start, counts }) {
  const high = roundUp(Math.max(...counts));
  drawBars(box, counts, { left: 0, width: 100 / counts.length, high });
  setText(find(box, '.peak'), abbreviated(high));
  const times = [0, counts.length / 2].map((minute) => timeOfDay(start + minute * 60e3).slice(0, 5));
  repeat(find(box, '.times'), [...times, t('now')], setText);
}

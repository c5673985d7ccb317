// The `queues` panel: a row for each queue, with its counts and a sparkline of its depth.

import { drawLine, roundUp, upToNow } from '../charts/sparkline.js';
import { fitNames, fitText, widest } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { ROW_REM, clamp, fitRows, leastNameSize, steadyWidths, sum } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { find, repeat, setAttribute, setLevel, setOrHide, setStyle, setText } from '../shared/dom.js';
import { abbreviated, count, duration, exactDuration, joined, t } from '../shared/words.js';

/** @import { Series } from '../shared/protocol.js' */

/**
 * One queue's counts and state.
 * @typedef {object} Queue
 * @property {string} name
 * @property {number | null} ready
 * @property {number | null} delayed
 * @property {number | null} active
 * @property {number | null} dead
 * @property {number | null} oldest_at
 * @property {boolean} warning it has a level
 * @property {'warning' | 'critical'} [level]
 * @property {boolean} paused
 * @property {boolean} unknown it is mistyped, or has had no job yet
 * @property {string} [error] why it has no counts
 * @property {Series} history
 */

/** @typedef {{ items: Queue[] }} Data What the server sends. */

const PAGE_MS = 8000;
const LEAST_REM_FOR_CHART = 8;
/** Keep in step with queues.css. */
const PAUSED_REM = 1.125;
const PAUSED_PADDING_REM = 1.1;
const COUNTS = /** @type {const} */ (['ready', 'delayed', 'active', 'dead']);

/** @param {HTMLElement} content */
export function mount(content) {
  const list = find(content, 'ul');
  const windowMs = Number(content.dataset.windowMs);
  const pager = new Pager(content, PAGE_MS);
  const steady = steadyWidths();
  setText(find(content, '.from'), `−${exactDuration(windowMs)}`);

  return (/** @type {Data} */ { items }, /** @type {number} */ now, /** @type {number} */ asOf) => {
    const { room, names, write, forUnknown } = layOut(content, items, asOf, (column, width) =>
      steady(column, width, now),
    );
    repeat(
      list,
      pager.turnPinning(items, room, now, (queue) => queue.warning || queue.error || queue.paused),
      (row, queue) => {
        setAttribute(row, 'data-queue', queue.name);
        setLevel(row, queue.error ? 'warning' : queue.level);
        setText(find(row, '.name'), names[items.indexOf(queue)]);
        setOrHide(find(row, '.paused'), queue.paused ? t('queues.paused') : '');
        setText(find(row, '.oldest'), oldest(queue, asOf));
        row.classList.toggle('is-unknown', queue.unknown);
        if (queue.unknown) fitText(find(row, '.unknown'), t('queues.unknown'), forUnknown);
        for (const name of COUNTS) {
          setText(find(row, `.${name}`), write(queue[name]));
          find(row, `.${name}`).classList.toggle('is-zero', !queue[name]);
        }
        const points =
          queue.ready === null ? [] : upToNow(queue.history, queue.ready, asOf).filter(([at]) => at >= now - windowMs);
        const high = roundUp(Math.max(5, ...points.map(([, depth]) => depth)));
        drawLine(find(row, '.chart'), points, {
          from: now - windowMs,
          to: now,
          low: 0,
          high,
          gapMs: 2.5 * queue.history.step_ms,
        });
        setText(find(row, '.peak'), points.length ? abbreviated(high) : '');
      },
    );
    const warned = items.filter((queue) => queue.warning).length;
    const paused = items.filter((queue) => queue.paused).length;
    const alert = joined([
      warned && t('queues.backlog', { n: warned }),
      paused && t('queues.paused.count', { n: paused }),
    ]);
    return { isEmpty: items.length === 0, caption: pager.summary, alert };
  };
}

/**
 * @param {Queue} queue
 * @param {number} asOf
 */
function oldest(queue, asOf) {
  if (queue.error) return `! ${t('queues.unreadable')}`;
  return (
    (queue.warning ? '▲ ' : '') +
    (queue.oldest_at && !queue.paused ? t('queues.oldest', { time: duration(asOf - queue.oldest_at) }) : '')
  );
}

/**
 * The counts get their width, then the names, then the chart. With no room for a name, it goes above the counts.
 * @param {HTMLElement} content
 * @param {Queue[]} queues
 * @param {number} asOf
 * @param {(column: string, width: number) => number} steady
 */
function layOut(content, queues, asOf, steady) {
  const unit = rem();
  const width = content.clientWidth;
  const list = find(content, 'ul');
  const rowSize = ROW_REM * unit;
  const gap = 0.7 * unit;
  const writer = (/** @type {typeof count} */ style) => (/** @type {number | null} */ value) =>
    value === null ? '–' : style(value);
  const needs = (/** @type {typeof count} */ style, /** @type {number} */ size) =>
    COUNTS.map(
      (name) =>
        gap +
        Math.max(
          widest([t(`queues.${name}`)], unit),
          widest(
            queues.map((queue) => writer(style)(queue[name])),
            size,
            650,
          ),
        ),
    );
  const style = sum(needs(count, unit)) <= width ? count : abbreviated;
  const forPaused = widest([t('queues.paused')], PAUSED_REM * unit, 650) + PAUSED_PADDING_REM * unit;
  const forStatus = (/** @type {Queue} */ queue) =>
    (queue.paused ? forPaused : 0) + widest([oldest(queue, asOf)], unit);
  const forOldest = steady('oldest', Math.max(0, ...queues.map(forStatus)));
  const forName = (/** @type {number} */ size) =>
    Math.max(
      forOldest,
      widest(
        queues.map((queue) => queue.name),
        size,
        500,
      ),
    );

  const isNarrow = width - steady('counts', sum(needs(style, rowSize))) < Math.min(forName(rowSize), 13 * unit);
  const { count: room, height } = fitRows(list, Math.max(queues.length, 3), isNarrow ? 4 : 3, 7);
  let size = clamp(
    clamp(unit, height / (isNarrow ? 2.45 : 1.8), rowSize),
    Math.min(height * 0.36, width / 24),
    2.4 * unit,
  );
  while (size > unit && sum(needs(style, size)) > width - (isNarrow ? 0 : Math.min(forName(rowSize), 13 * unit))) {
    size = Math.max(unit, size - 1);
  }
  const counts = isNarrow ? needs(style, size) : needs(style, size).map((need, index) => steady(COUNTS[index], need));
  const free = width - sum(counts);
  const hasChart = !isNarrow && free - forName(size) >= LEAST_REM_FOR_CHART * unit;
  content.classList.toggle('is-narrow', isNarrow);
  content.classList.toggle('has-chart', hasChart);
  const extra = isNarrow ? free / 4 : hasChart ? (free - forName(size) - LEAST_REM_FOR_CHART * unit) / 16 : 0;
  const tracks = counts.map((need) => `${Math.floor(need + extra)}px`);
  setStyle(
    content,
    '--columns',
    [...(hasChart ? [`${forName(size)}px`] : []), ...(isNarrow ? [] : ['minmax(0, 1fr)']), ...tracks].join(' '),
  );

  const nameWidth = isNarrow ? width - forOldest - gap : hasChart ? forName(size) : free;
  const names = fitNames(
    queues.map((queue) => queue.name),
    {
      width: nameWidth,
      height: isNarrow ? 0 : height - 1.3 * unit,
      most: size,
      least: leastNameSize(nameWidth),
      weight: 500,
    },
  );
  setStyle(content, '--name', `${names.size}px`);
  setStyle(content, '--count', `${size}px`);
  const forUnknown = { width: Math.floor(sum(counts) - gap), height: 1.2 * size, most: size, least: unit, weight: 400 };
  return { room, names: names.texts, write: writer(style), forUnknown };
}

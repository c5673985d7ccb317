// The `timeline` panel: delayed jobs on a time axis, and cards for the next few.

import { drawBars } from '../charts/sparkline.js';
import { animate, stopAnimation } from '../layout/animations.js';
import { fitNames, widest } from '../layout/fit.js';
import { clamp, steadyWidths } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { REDUCED_MOTION, find, repeat, setOrHide, setStyle, setText } from '../shared/dom.js';
import { abbreviated, exactDuration, joined, t } from '../shared/words.js';

/** @typedef {{ queue: string, type: string | null, due: number }} Job A delayed job. */

/**
 * How many jobs are due in each step, sent when they are too many to mark one by one.
 * @typedef {{ start: number, step_ms: number, counts: number[] }} Density
 */

/**
 * What the server sends. The panel's frame names the paused and unknown queues.
 * @typedef {{ items: Job[], total: number, overdue: number, later: number, density: Density | null }} Data
 */

/** Longer than the time between two draws, so that the track never stands. */
const GLIDE_MS = 2000;
const CARD_REM = 13;
const WIDEST_CARD_REM = 20;
const LEAST_REM_FOR_LANE = 8.4;
const TICK_REM = 6;

/** @param {HTMLElement} content */
export function mount(content) {
  const windowMs = Number(content.dataset.windowMs);
  const track = find(content, '.track');
  const steps =
    [4, 5, 6, 3].find(
      (count) => windowMs % (count * (windowMs > 3600e3 ? 3600e3 : windowMs > 180e3 ? 60e3 : 1000)) === 0,
    ) ?? 2;
  const ticks = Array.from({ length: steps + 1 }, (_, step) =>
    step ? `+${exactDuration((windowMs * step) / steps)}` : t('now'),
  );
  repeat(find(content, '.axis'), ticks, (tick, text, step) => {
    setText(tick, text);
    tick.style.left = `${(100 * step) / steps}%`;
  });
  const steady = steadyWidths();

  return (/** @type {Data} */ data, /** @type {number} */ now, /** @type {number} */ asOf) => {
    const place = (/** @type {number} */ at) => (100 * (at - asOf)) / windowMs;
    const coming = data.items.filter((job) => job.due > asOf);
    const cards = drawCards(find(content, '.next'), coming, asOf, (width) => steady('card', width, now));
    content.classList.toggle('is-narrow', content.clientWidth < steps * TICK_REM * rem());
    content.classList.toggle('is-low', content.clientHeight < LEAST_REM_FOR_LANE * rem());

    const { density } = data;
    repeat(find(track, '.jobs'), density ? [] : coming.filter((job) => place(job.due) <= 100), (marker, job, index) => {
      marker.style.left = `${place(job.due).toFixed(3)}%`;
      marker.classList.toggle('is-next', index < cards);
    });
    const high = Math.max(1, ...(density?.counts ?? []));
    drawBars(track, density?.counts ?? [], {
      left: place(density?.start ?? 0),
      width: (100 * (density?.step_ms ?? 0)) / windowMs,
      high,
    });
    setText(
      find(content, '.peak'),
      density ? t('timeline.peak', { n: abbreviated(high), time: exactDuration(density.step_ms) }) : '',
    );
    setOrHide(find(content, '.overdue'), data.overdue ? '!' : '');

    // A panel that is not live must not look alive.
    stopAnimation(track);
    if (asOf === now && !REDUCED_MOTION.matches) {
      animate(track, [{ transform: 'none' }, { transform: `translateX(${(-100 * GLIDE_MS) / windowMs}%)` }], {
        duration: GLIDE_MS,
      });
    }
    return {
      isEmpty: data.total === 0,
      summary: data.total
        ? joined([t('timeline.waiting', { n: data.total }), data.later && t('timeline.later', { n: data.later })])
        : '',
      alert: data.overdue ? t('timeline.overdue', { n: data.overdue }) : '',
    };
  };
}

/**
 * Draws as many of the next jobs as have room for their names, and returns how many that is.
 * @param {HTMLElement} list
 * @param {Job[]} coming
 * @param {number} asOf
 * @param {(width: number) => number} steady
 */
function drawCards(list, coming, asOf, steady) {
  const unit = rem();
  const width = list.clientWidth;
  const gap = 0.65 * unit;
  const padding = 1.7 * unit;
  const likely = coming.slice(0, Math.ceil(width / (CARD_REM * unit)));
  const labels = likely.map((job) => job.type ?? job.queue);
  const queues = likely.map((job) => (job.type ? job.queue : ''));
  const forTime =
    widest(
      likely.map((job) => countdown(job.due - asOf)),
      1.9 * unit,
      650,
    ) +
    0.6 * unit;
  const need = steady(padding + Math.max(widest(labels, 1.2 * unit), forTime + widest(queues, unit)));
  const room = Math.max(1, Math.floor((width + gap) / (clamp(CARD_REM * unit, need, WIDEST_CARD_REM * unit) + gap)));
  const cards = clamp(1, Math.max(likely.length, Math.floor(width / need)), room);
  const inside = Math.floor((width + gap) / cards - gap - padding);
  const names = fitNames(labels, { width: inside, most: 1.2 * unit, least: unit });
  const details = inside - forTime < 3 * unit ? [] : fitNames(queues, { width: inside - forTime, most: unit }).texts;
  setStyle(list, '--cards', String(cards));
  setStyle(list, '--name', `${names.size}px`);
  repeat(list, likely.slice(0, cards), (card, job, index) => {
    setText(find(card, '.countdown'), countdown(job.due - asOf));
    setText(find(card, '.label'), names.texts[index]);
    setText(find(card, '.detail'), details[index] ?? '');
  });
  return cards;
}

/**
 * Writes the time left, such as `4:05`, `1:04:05` or `1 d 23 h`.
 * @param {number} ms
 */
export function countdown(ms) {
  const seconds = Math.ceil(ms / 1000);
  if (seconds < 86400) {
    return new Date(seconds * 1000)
      .toISOString()
      .slice(11, 19)
      .replace(/^(00:)?0?/, '');
  }
  const days = Math.floor(seconds / 86400);
  const hours = Math.floor(seconds / 3600) % 24;
  return t('unit.day', { n: days }) + (hours && days < 10 ? ` ${t('unit.hour', { n: hours })}` : '');
}

import { drawBars, roundUp } from '../charts.js';
import { find, rem, repeat, setOrHide, setText } from '../dom.js';
import { brief, duration, exactDuration, t } from '../words.js';

/**
 * @typedef {{ queue: string, type: string | null, due: number }} Job
 * @typedef {{ start: number, step_ms: number, counts: number[] }} Density
 * @typedef {{ items: Job[], total: number, overdue: number, later: number, density: Density | null }} Data
 */

/** Longer than the time between two draws, so that the track never stands. */
const GLIDE_MS = 2000;
const CARD_REM = 13;
const TICK_REM = 6;
const STILL = matchMedia('(prefers-reduced-motion: reduce)');

/** @param {HTMLElement} content */
export function mount(content) {
  const windowMs = Number(content.dataset.windowMs);
  const track = find(content, '.track');
  const steps = [4, 5, 6, 3].find((count) => windowMs % (count * (windowMs > 3600e3 ? 3600e3 : windowMs > 180e3 ? 60e3 : 1000)) === 0) ?? 2;
  const ticks = Array.from({ length: steps + 1 }, (_, step) => (step ? `+${exactDuration((windowMs * step) / steps)}` : t('now')));
  repeat(find(content, '.axis'), ticks, (tick, text, step) => {
    setText(tick, text);
    tick.style.left = `${(100 * step) / steps}%`;
  });
  /** @type {Animation | undefined} */
  let glide;

  return (/** @type {Data} */ data, /** @type {number} */ now, /** @type {number} */ asOf) => {
    const place = (/** @type {number} */ at) => (100 * (at - asOf)) / windowMs;
    const coming = data.items.filter((job) => job.due > asOf);
    const cards = Math.max(1, Math.floor(content.clientWidth / (CARD_REM * rem())));
    content.style.setProperty('--cards', String(cards));
    content.classList.toggle('is-narrow', content.clientWidth < steps * TICK_REM * rem());
    repeat(find(content, '.next'), coming.slice(0, cards), (card, job) => {
      setText(find(card, '.countdown'), countdown(job.due - asOf));
      setText(find(card, '.label'), job.type ?? job.queue);
      setText(find(card, '.detail'), job.type ? job.queue : '');
    });

    const { density } = data;
    repeat(find(track, '.jobs'), density ? [] : coming.filter((job) => place(job.due) <= 100), (marker, job, index) => {
      marker.style.left = `${place(job.due).toFixed(3)}%`;
      marker.classList.toggle('is-next', index < cards);
    });
    const high = roundUp(Math.max(0, ...(density?.counts ?? [])));
    drawBars(track, density?.counts ?? [], { left: place(density?.start ?? 0), width: (100 * (density?.step_ms ?? 0)) / windowMs, high });
    setText(find(content, '.peak'), density ? t('timeline.peak', { n: brief(high), time: exactDuration(density.step_ms) }) : '');
    setOrHide(find(content, '.overdue'), data.overdue ? '!' : '');

    // A panel that is not live must not look alive.
    glide?.cancel();
    if (asOf === now && !STILL.matches) {
      glide = track.animate({ transform: ['none', `translateX(${(-100 * GLIDE_MS) / windowMs}%)`] }, GLIDE_MS);
    }
    const later = data.later ? ` · ${t('timeline.later', { n: data.later })}` : '';
    return {
      isEmpty: data.total === 0,
      summary: data.total ? t('timeline.waiting', { n: data.total }) + later : '',
      alert: data.overdue ? t('timeline.overdue', { n: data.overdue }) : '',
    };
  };
}

/**
 * As `4:05` or `1:04:05`.
 * @param {number} ms
 */
function countdown(ms) {
  if (ms >= 86399e3) return duration(ms);
  return new Date(Math.ceil(ms / 1000) * 1000).toISOString().slice(11, 19).replace(/^(00:)?0?/, '');
}

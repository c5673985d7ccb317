import { find, fitRows, rem, repeat, setFitted, setText, visualLength } from '../dom.js';
import { age, alarmMark, duration, t, within } from '../words.js';

/**
 * @typedef {import('../protocol.js').Measure & { device: string, device_name?: string, ts: number | null, late?: boolean }} Row
 * @typedef {{ items: Row[], unreadable: number, unreadable_reason?: string, changed_at: number | null, watched_since: number }} Data
 */

const MARK_MS = 900;
const LONG_NAME = 16;
const TWO_LINES_REM = 2.8;
const NARROW_REM = 26;

/** @param {HTMLElement} list */
export function mount(list) {
  /** @type {Map<string, number> | undefined} when each row was first drawn */
  let firstDrawn;

  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const keys = data.items.map((row) => JSON.stringify(row));
    const drawn = new Map(keys.map((key) => [key, firstDrawn ? (firstDrawn.get(key) ?? now) : 0]));
    firstDrawn = drawn;

    const isNarrow = list.clientWidth < NARROW_REM * rem();
    const room = fitRows(list, Number(list.dataset.length), isNarrow ? 3 : 1.9);
    list.classList.toggle('is-narrow', isNarrow);
    list.classList.toggle('has-tall-rows', list.clientHeight / room >= TWO_LINES_REM * rem());
    repeat(list, data.items.slice(0, room), (element, row, index) => {
      drawRow(element, row, now);
      element.classList.toggle('is-new', now - (drawn.get(keys[index]) ?? 0) < MARK_MS);
    });

    // A device's clock may be slow, so its times only say how long, once keywall itself has seen quiet.
    const isQuiet = data.items.length > 0 && now - (data.changed_at ?? data.watched_since) > Number(list.dataset.quietMs);
    const activeAt = data.changed_at ?? Math.min(data.watched_since, Math.max(...data.items.map((row) => row.ts ?? data.watched_since)));
    return {
      isEmpty: data.items.length + data.unreadable === 0,
      quiet: isQuiet ? t('readings.quiet', { time: duration(now - activeAt) }) : '',
      note: data.unreadable ? t('unreadable', { n: data.unreadable, reason: data.unreadable_reason ?? '' }) : '',
    };
  };
}

/**
 * @param {HTMLElement} element
 * @param {Row} row
 * @param {number} now
 */
function drawRow(element, row, now) {
  const names = { '.device': row.device_name ?? row.device, '.metric': row.metric_name ?? row.metric };
  for (const [selector, name] of Object.entries(names)) {
    setText(find(element, selector), name);
    find(element, selector).classList.toggle('is-long', visualLength(name) > LONG_NAME);
  }
  setFitted(find(element, '.value'), within(row.value, 10), alarmMark(row.alarm));
  setFitted(find(element, '.unit'), row.unit ?? '');
  setText(find(element, '.age'), row.ts === null ? (row.late ? t('late') : '–') : age(now - row.ts));
  element.classList.toggle('is-warning', Boolean(row.alarm));
}

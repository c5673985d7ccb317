// Keeps the server's time, in the configured zone. Pages use it because a kiosk's own clock is often wrong, or jumps.

let serverMinusLocal = 0;
let utcOffsetMs = 0;

export function now() {
  return performance.now() + serverMinusLocal;
}

/**
 * @param {number} at the server's time when it sent a message
 * @param {boolean} isFresh true if the message cannot have been queued; other messages only move the clock forward
 */
export function synchronize(at, isFresh) {
  if (isFresh || at > now()) serverMinusLocal = at - performance.now();
}

/** @param {number} seconds */
export function setUtcOffset(seconds) {
  utcOffsetMs = seconds * 1000;
}

export const utcOffset = () => utcOffsetMs;

/**
 * The time of day, such as `14:02:31`.
 * @param {number} at
 */
export function timeOfDay(at) {
  return new Date(at + utcOffsetMs).toISOString().slice(11, 19);
}

/** @type {Record<string, Intl.DateTimeFormat>} */
const dateFormats = {};

/** @param {number} at */
export function date(at) {
  const language = document.documentElement.lang === 'en' ? 'en-GB' : document.documentElement.lang;
  dateFormats[language] ??= new Intl.DateTimeFormat(language, {
    timeZone: 'UTC',
    weekday: 'short',
    day: 'numeric',
    month: 'short',
  });
  return dateFormats[language].format(at + utcOffsetMs);
}

/**
 * The time of day, with the date too if it was over 12 hours ago.
 * @param {number} at
 */
export function moment(at) {
  return now() - at > 12 * 3600e3 ? `${date(at)} ${timeOfDay(at)}` : timeOfDay(at);
}

/**
 * The hour and the minute, with the date too unless that is today's.
 * @param {number} at
 * @param {number} today any time of it
 */
export function minute(at, today) {
  const dayOf = (/** @type {number} */ time) => Math.floor((time + utcOffsetMs) / 86400e3);
  const time = timeOfDay(at).slice(0, 5);
  return dayOf(at) === dayOf(today) ? time : `${date(at)} ${time}`;
}

// Chooses and labels the ticks of a time axis, at round times and dates.

const SECOND = 1e3;
const MINUTE = 60e3;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const MONTH = 30.44 * DAY;
const FIRST_MONDAY = 4 * DAY;

const STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 4, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200].map((n) => n * MONTH),
];

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const PARTS = {
  bareDay: { day: 'numeric' },
  day: { day: 'numeric', month: 'short' },
  month: { month: 'short' },
  year: { year: 'numeric' },
};
/** @type {Record<string, Intl.DateTimeFormat>} */
const formats = {};

/**
 * The finest ticks that `fit`. Midnight shows its date, and January its year.
 * @param {{ low: number, high: number }} span
 * @param {{ offsetMs: number, language: string, leastStep?: number }} clock
 * @param {(labels: string[], stepMs: number) => boolean} fit
 * @returns {{ at: number, label: string }[]}
 */
export function clockTicks({ low, high }, { offsetMs, language, leastStep = 0 }, fit) {
  const from = low + offsetMs;
  const to = high + offsetMs;
  if (Number.isNaN(new Date(from).getTime() + new Date(to).getTime())) return [];
  const ticksAt = (/** @type {number[]} */ times, /** @type {number} */ step) =>
    times.map((time) => ({ at: time - offsetMs, label: labelOf(time, step, language) }));
  for (const step of STEPS.filter((step) => step >= leastStep && (to - from) / step < 30)) {
    const ticks = ticksAt(roundTimes(from, to, step), step);
    if (!ticks.length) return ticksAt([(from + to) / 2], Math.min(step, DAY));
    if (
      ticks.length === 1 ||
      fit(
        ticks.map(({ label }) => label),
        step,
      )
    ) {
      return ticks;
    }
  }
  return [];
}

/**
 * A tick for each day, if they `fit`. Where only the days' numbers do, `months` names their months.
 * @param {{ low: number, high: number }} span
 * @param {{ offsetMs: number, language: string }} clock
 * @param {(labels: string[]) => boolean} fit
 */
export function dayTicks({ low, high }, { offsetMs, language }, fit) {
  if (high - low > 32 * DAY || Number.isNaN(new Date(high + offsetMs).getTime() + new Date(low + offsetMs).getTime())) {
    return undefined;
  }
  const days = roundTimes(low + offsetMs, high + offsetMs, DAY);
  const labelsAs = (/** @type {string} */ part) => days.map((day) => written(day, part, language));
  const part = ['day', 'bareDay'].find((each) => fit(labelsAs(each)));
  if (!part || !days.length) return undefined;
  const ticks = labelsAs(part).map((label, index) => ({ at: days[index] - offsetMs, label }));
  return { ticks, months: part === 'day' ? undefined : [...new Set(labelsAs('month'))].join(' – ') };
}

/** @type {(from: number, to: number, step: number) => number[]} */
function roundTimes(from, to, step) {
  const times = [];
  if (step < MONTH) {
    const origin = step >= 7 * DAY ? FIRST_MONDAY : 0;
    for (let time = origin + Math.ceil((from - origin) / step) * step; time <= to; time += step) times.push(time);
    return times;
  }
  const months = Math.round(step / MONTH);
  const startOf = (/** @type {number} */ month) => new Date(0).setUTCFullYear(0, month);
  for (
    let month = Math.floor((12 * new Date(from).getUTCFullYear()) / months) * months;
    startOf(month) <= to;
    month += months
  ) {
    times.push(startOf(month));
  }
  return times.filter((time) => time >= from);
}

/** @type {(time: number, step: number, language: string) => string} */
function labelOf(time, step, language) {
  const date = new Date(time);
  if (step < DAY && time % DAY) {
    return date
      .toISOString()
      .split('T')[1]
      .slice(0, step < MINUTE ? 8 : 5);
  }
  return written(time, step < MONTH ? 'day' : date.getUTCMonth() ? 'month' : 'year', language);
}

/** @type {(time: number, part: string, language: string) => string} */
export function written(time, part, language) {
  formats[language + part] ??= new Intl.DateTimeFormat(language === 'en' ? 'en-GB' : language, {
    timeZone: 'UTC',
    ...PARTS[part],
  });
  return formats[language + part].format(time);
}

// The `readings` panel: the newest readings, one to a row.

import { fitNames, fitNumber, widest } from '../layout/fit.js';
import { ROW_REM, clamp, fitRows, leastNameSize, shareWidth, steadyWidths } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { find, repeat, setAttribute, setLevel, setStyle, setText } from '../shared/dom.js';
import { isNumber, readingOf } from '../shared/rows.js';
import { age, duration, t } from '../shared/words.js';

/** @import { Measure } from '../shared/protocol.js' */

/**
 * One reading.
 * @typedef {Measure & { device: string, device_name?: string, ts: number | null, late?: boolean }} Row
 */

/**
 * What the server sends.
 * @typedef {{ items: Row[], unreadable: number, changed_at: number | null, watched_since: number }} Data
 */

const MARK_MS = 900;
const TWO_LINES_REM = 3.3;
const NARROW_REM = 30;

/** @param {HTMLElement} list */
export function mount(list) {
  const steady = steadyWidths();
  /** @type {Map<string, number> | undefined} when each row was first drawn */
  let firstDrawn;

  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const keys = data.items.map((row) => JSON.stringify(row));
    const drawn = new Map(keys.map((key) => [key, firstDrawn ? (firstDrawn.get(key) ?? now) : 0]));
    firstDrawn = drawn;

    const isNarrow = list.clientWidth < NARROW_REM * rem();
    const { count, height } = fitRows(list, Number(list.dataset.length), isNarrow ? TWO_LINES_REM : 2);
    const rows = data.items.slice(0, count).map((row) => describe(row, now));
    const { valueRoom, columns } = layOut(list, rows, height, (column, width) => steady(column, width, now));
    repeat(list, rows, (element, row, index) => {
      for (const [name, { size, texts }] of Object.entries(columns)) {
        const cell = find(element, `.${name}`);
        if (name === 'value' && isNumber(row.text)) {
          fitNumber(cell, row.text, { ...valueRoom, width: valueRoom.width - markWidth(row.mark, valueRoom.most) });
        } else {
          setText(cell, texts[index]);
          setStyle(cell, 'font-size', `${size}px`);
        }
      }
      setAttribute(find(element, '.value'), 'data-mark', row.mark);
      setLevel(element, row.level);
      element.classList.toggle('is-new', now - (drawn.get(keys[index]) ?? 0) < MARK_MS);
    });

    // A device's clock may be slow, so keywall's own times decide whether the list is quiet. The readings' times only
    // help to say for how long.
    const isQuiet =
      data.items.length > 0 && now - (data.changed_at ?? data.watched_since) > Number(list.dataset.quietMs);
    const activeAt =
      data.changed_at ??
      Math.min(data.watched_since, Math.max(...data.items.map((row) => row.ts ?? data.watched_since)));
    return {
      isEmpty: data.items.length + data.unreadable === 0,
      // New rows push the others down, so pages could not be followed.
      caption: rows.length < data.items.length ? t('readings.some', { shown: rows.length, of: data.items.length }) : '',
      quiet: isQuiet ? t('readings.quiet', { time: duration(now - activeAt) }) : '',
    };
  };
}

/**
 * @param {Row} row
 * @param {number} now
 */
function describe(row, now) {
  const when = row.ts === null ? (row.late ? t('late') : '–') : age(now - row.ts);
  return {
    ...readingOf(row, now),
    device: row.device_name ?? row.device,
    metric: row.metric_name ?? row.metric,
    unit: row.unit ?? '',
    age: when,
  };
}

const markWidth = (/** @type {string} */ mark, /** @type {number} */ size) =>
  mark ? widest([mark], size / 2, 650) + size / 8 : 0;

/**
 * Values get the width they need, and names the rest. Where that is too little, the metric goes under the device.
 * @param {HTMLElement} list
 * @param {ReturnType<typeof describe>[]} rows
 * @param {number} height of a row
 * @param {(column: string, width: number) => number} steady
 */
function layOut(list, rows, height, steady) {
  const unit = rem();
  const width = list.clientWidth;
  const size = clamp(
    unit,
    Math.min(height * 0.82, width / 15),
    Math.max(1.75 * unit, Math.min(height * 0.4, width / 24)),
  );
  const small = Math.max(unit, 0.72 * size);
  const large = Math.min(1.25 * size, height * 0.82);
  const gap = 0.5 * size;
  const all = (/** @type {'device' | 'metric' | 'unit' | 'age'} */ column) => rows.map((row) => row[column]);
  const valueNeeds = rows.map(
    ({ text, mark }) =>
      markWidth(mark, large) +
      (isNumber(text) ? widest([text], large, 650) : Math.min(widest([text], size, 650), width / 4)),
  );
  const leastForValue = Math.max(
    0,
    ...rows
      .filter(({ text }) => isNumber(text))
      .map(({ text, mark }) => markWidth(mark, large) + widest([text], unit, 650) + 1),
  );
  const forValue = Math.min(
    steady('value', Math.max(0, ...valueNeeds)) + 1,
    clamp(0.5 * width, leastForValue, 0.6 * width),
  );
  const forUnit = Math.min(steady('unit', widest(all('unit'), small)), Math.max(0.14 * width, 3.5 * unit)) + 0.4 * unit;
  const forAge = steady('age', widest([...all('age'), age(59e3)], small));
  const needs = [
    steady('device', widest(all('device'), ROW_REM * unit, 500)),
    steady('metric', widest(all('metric'), unit)),
  ];

  const isNarrow = width < NARROW_REM * unit;
  const free = width - forValue - forUnit - gap - (isNarrow ? 0 : forAge + gap);
  const isStacked = isNarrow || (needs[0] + needs[1] + gap > free && height >= TWO_LINES_REM * unit);
  const wants = [(needs[0] * size) / (ROW_REM * unit), (needs[1] * small) / unit];
  const fitsLarge = wants[0] + wants[1] + gap <= free;
  const [forDevice, forMetric] = isStacked ? [free, free] : shareWidth(fitsLarge ? wants : needs, free - gap);
  list.classList.toggle('is-stacked', isStacked);
  list.classList.toggle('is-narrow', isNarrow);
  const tracks = [...(isStacked ? [] : [forDevice + gap]), forMetric + gap, forValue, forUnit];
  setStyle(list, '--columns', tracks.map((track) => `${Math.floor(track)}px`).join(' '));

  const lines = isStacked ? 0 : height - 2;
  const marks = Math.max(0, ...rows.map(({ text, mark }) => (isNumber(text) ? 0 : markWidth(mark, size))));
  const columns = {
    device: fitNames(all('device'), {
      width: forDevice,
      height: isStacked ? height - 1.3 * small : lines,
      most: size,
      least: leastNameSize(forDevice),
      weight: 500,
    }),
    metric: fitNames(all('metric'), {
      width: forMetric,
      height: lines,
      most: isStacked ? Math.min(small, 0.32 * height) : small,
      least: unit,
    }),
    value: fitNames(
      rows.map(({ text }) => (isNumber(text) ? '' : text)),
      { width: forValue - marks, height: isNarrow ? 0 : height - 2, most: size, least: unit, weight: 650 },
    ),
    unit: fitNames(all('unit'), { width: forUnit - 0.4 * unit, most: small, least: unit }),
    age: { size: isNarrow ? unit : small, texts: all('age') },
  };
  return { columns, valueRoom: { width: forValue, most: large, weight: 650 } };
}

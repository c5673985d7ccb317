// The History tab: what counters did not count, and the recorded hours and days, which the admin can correct or blank.

import { t } from '../../shared/words.js';
import { call, messageOf, route } from '../api.js';
import { confirm, dialog } from '../dialogs.js';
import { numberOr } from '../form/shape.js';
import { live } from '../live.js';
import { when } from '../time.js';
import { actions, button, fill, h, pages, table, toast } from '../ui.js';

/** @import { View } from '../main.js' */

/** @typedef {'increase' | 'mean' | 'min' | 'max'} Figure One of the numbers that are recorded for a period. */
/** @typedef {{ at: number } & Record<Figure, number>} Point One recorded hour or day. */

/**
 * A change of a counter that was not counted as use.
 * @typedef {{ name: string, at: number, from: number, to: number, reason: string }} Uncounted
 */

/**
 * A panel that records, with its series.
 * @typedef {{
 *   id: string,
 *   title: string | null,
 *   series: { name: string, devices: string[] }[],
 *   uncounted: Uncounted[],
 * }} Recorded
 */

/**
 * One series, as the drop-down list offers it.
 * @typedef {{ panel: string, name: string, label: string, devices: string[] }} Series
 */

/**
 * An hour or a day to correct or blank.
 * @typedef {{ series: Series, step: string, point: Point, isToday: boolean }} Period
 */

/** @type {Figure[]} */
const FIGURES = ['increase', 'mean', 'min', 'max'];
/**
 * How far back each step is kept.
 * @type {Record<string, string>}
 */
const WINDOWS = { '1h': '100d', '1d': '3650d' };
const PAGE_SIZE = 24;
const MOST_UNCOUNTED = 50;

const timeOf = (/** @type {number} */ at, /** @type {string} */ step) => when(at).slice(0, step === '1h' ? 16 : 10);
const labelOf = (/** @type {Recorded} */ panel, /** @type {string} */ name) =>
  [panel.title ?? panel.id, name].filter(Boolean).join(' · ');
/** A mean has more digits than anyone would read or type. */
const figureOf = (/** @type {Point} */ point, /** @type {Figure} */ figure) =>
  figure === 'mean' && Math.abs(point.mean) >= 1 ? Number(point.mean.toFixed(3)) : point[figure];
const field = (/** @type {string} */ label, /** @type {HTMLElement} */ control) =>
  h('label', 'field', h('span', 'label', label), control);

/** @param {Recorded[]} panels */
function uncountedTable(panels) {
  const all = panels.flatMap((panel) => panel.uncounted.map((change) => ({ ...change, panel })));
  // Several panels may hold one meter, and each of them tells of its changes.
  const distinct = new Map(
    all.reverse().map((change) => [[change.name, change.at, change.from, change.to].join(' '), change]),
  );
  const latest = [...distinct.values()].sort((a, b) => b.at - a.at).slice(0, MOST_UNCOUNTED);
  const rows = latest.map(({ panel, name, at, from, to, reason }) => ({
    id: `${panel.id} ${name} ${at}`,
    cells: [when(at), h('strong', {}, labelOf(panel, name)), `${from} → ${to}`, t(`history.${reason}`)],
  }));
  return table(
    ['history.time', 'history.series', 'history.reading', 'history.why'].map((key) => t(key)),
    rows,
    t('history.all_counted'),
  );
}

/**
 * Only the figures that were changed are sent, since the present hour goes on while the dialog is open.
 * @param {Period} period
 */
function correct({ series, step, point, isToday }) {
  return dialog(`${series.label} · ${timeOf(point.at, step)}`, (close) => {
    const inputs = FIGURES.map((figure) =>
      h('input', { value: figureOf(point, figure), inputmode: 'decimal', autocomplete: 'off' }),
    );
    inputs.forEach((input) => input.addEventListener('focus', () => input.select()));
    const needsDevice = isToday && series.devices.length > 1;
    const device = h(
      'select',
      {},
      h('option', { value: '' }, '–'),
      series.devices.map((id) => h('option', { value: id }, id)),
    );
    const mistake = h('p', { class: 'mistake', role: 'alert' });
    const save = async () => {
      const typed = inputs.map((input) => numberOr(input.value));
      if (!typed.every(Number.isFinite)) throw new Error(t('history.needs_number'));
      if (typed[FIGURES.indexOf('min')] > typed[FIGURES.indexOf('max')]) throw new Error(t('history.needs_order'));
      const changed = Object.fromEntries(
        FIGURES.flatMap((figure, index) => (typed[index] === figureOf(point, figure) ? [] : [[figure, typed[index]]])),
      );
      if (needsDevice && 'increase' in changed && !device.value) throw new Error(t('history.needs_device'));
      if (!Object.keys(changed).length) return close();
      await call('PUT', route`panels/${series.panel}/history`, {
        series: series.name,
        step,
        at: point.at,
        device: device.value || undefined,
        ...changed,
      });
      close();
      toast(t('history.saved'));
    };
    let isSaving = false;
    const onsubmit = async (/** @type {Event} */ event) => {
      event.preventDefault();
      if (isSaving) return;
      isSaving = true;
      await save().catch((error) => (mistake.textContent = messageOf(error)));
      isSaving = false;
    };
    return [
      h(
        'form',
        { class: 'stack', onsubmit },
        h(
          'div',
          'fields',
          FIGURES.map((figure, index) => field(t(`value.${figure}`), inputs[index])),
        ),
        needsDevice && field(t('history.device'), device),
        h('small', {}, t('history.help_correct')),
        mistake,
        h('p', 'row end', h('button', 'primary', t('history.save'))),
      ),
    ];
  });
}

/** @param {Period} period */
async function blank({ series, step, point }) {
  if (
    !(await confirm(t('history.blank_it', { name: series.label, time: timeOf(point.at, step) }), t('history.blank')))
  ) {
    return;
  }
  await call('DELETE', route`panels/${series.panel}/history?series=${series.name}&step=${step}&at=${point.at}`);
  toast(t('history.saved'));
}

/** @returns {View} */
export function history() {
  /** @type {Series[]} */
  let offered = [];
  let page = 1;
  const turnTo = (/** @type {number} */ number) => {
    page = number;
    return periods.refresh();
  };
  const seriesChoice = h('select', { onchange: () => turnTo(1) });
  const stepChoice = h(
    'select',
    { onchange: () => turnTo(1) },
    Object.keys(WINDOWS).map((step) => h('option', { value: step }, t(`history.${step}`))),
  );
  const keyOf = (/** @type {Series} */ series) => `${series.panel} ${series.name}`;

  const offer = (/** @type {Recorded[]} */ panels) => {
    const before = offered.map(keyOf).join('\n');
    offered = panels.flatMap((panel) =>
      panel.series.map((series) => ({ ...series, panel: panel.id, label: labelOf(panel, series.name) })),
    );
    if (offered.map(keyOf).join('\n') === before) return;
    const chosen = seriesChoice.value;
    fill(
      seriesChoice,
      offered.map((series) => h('option', { value: keyOf(series), selected: keyOf(series) === chosen }, series.label)),
    );
    periods.refresh();
  };
  const uncounted = live(async () => {
    const { items } = await call('GET', 'console/history');
    offer(items);
    return [uncountedTable(items)];
  }, 3000);

  const periods = live(async () => {
    const series = offered.find((one) => keyOf(one) === seriesChoice.value);
    if (!series) return [h('p', 'nothing', t('history.nothing'))];
    const step = stepChoice.value;
    const read = async (/** @type {string} */ window) => {
      const answer = await call(
        'GET',
        route`panels/${series.panel}/history?series=${series.name}&step=${step}&window=${window}`,
      );
      return /** @type {Point[]} */ (answer.series[0].points);
    };
    const [points, todays] = await Promise.all([read(WINDOWS[step]), read('today')]);
    const row = (/** @type {Point} */ point) => {
      const period = { series, step, point, isToday: todays.some(({ at }) => at === point.at) };
      return {
        id: String(point.at),
        cells: [
          h('strong', {}, timeOf(point.at, step)),
          ...FIGURES.map((figure) => String(figureOf(point, figure))),
          actions(
            button(
              t('history.correct'),
              periods.after(() => correct(period)),
            ),
            button(
              t('history.blank'),
              periods.after(() => blank(period)),
              'quiet',
            ),
          ),
        ],
      };
    };
    page = Math.min(page, Math.ceil(points.length / PAGE_SIZE) || 1);
    const headings = ['history.time', ...FIGURES.map((figure) => `value.${figure}`), 'displays.action'].map((key) =>
      t(key),
    );
    return [
      table(
        headings,
        points
          .reverse()
          .slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)
          .map(row),
        t('history.nothing'),
      ),
      pages({ page, size: PAGE_SIZE, total: points.length }, turnTo),
    ];
  }, 5000);

  return {
    element: h(
      'div',
      'page stack',
      h(
        'section',
        'card stack',
        h('h2', {}, t('history.uncounted')),
        h('small', {}, t('history.help_uncounted')),
        uncounted.element,
      ),
      h(
        'section',
        'card stack',
        h('h2', {}, t('history.stored')),
        h('div', 'row', field(t('history.series'), seriesChoice), field(t('history.step'), stepChoice)),
        periods.element,
      ),
    ),
  };
}

// Keeps a panel's period, its measure and its comparison fitting each other, so that none of them is refused.

import { listOf, without } from '../json.js';

/** The periods of the calendar, which are the values of `over`, and of a chart's `window`. */
export const PERIODS = ['today', 'yesterday', 'shift', 'week', 'month', 'year'];
/**
 * The longest unit of a dated key that each period is made of, as `unitOfKey` numbers them.
 * @type {Record<string, number>}
 */
const UNITS = { shift: 0, today: 1, yesterday: 1, week: 1, month: 2, year: 3 };
const COMPARING_KINDS = ['stat', 'gauge', 'bars', 'table', 'featured'];

/** Whether it is a chart of recorded history, whose `window` is its period. */
export const isRecordedChart = (/** @type {any} */ { kind, x }) => kind === 'chart' && !x;

/**
 * Whether a panel, or one of its other sources, needs the wall's shifts.
 * @param {any} panel
 * @returns {boolean}
 */
export const usesShifts = (panel) =>
  [panel?.over, panel?.window, panel?.per].includes('shift') || Object.values(panel?.with ?? {}).some(usesShifts);

/**
 * The smallest unit that a dated key's name has: 0 for hours, 1 for days, 2 for months and 3 for years.
 * @param {any} panel
 */
function unitOfKey({ key, keys, date }) {
  if (typeof date !== 'string' || !(key ?? keys)) return undefined;
  const units = date.includes('%') ? [/%-?H/, /%-?[deFj]/, /%-?m/] : [/H/, /d/, /M/];
  const smallest = units.findIndex((letters) => letters.test(date.replace(/'[^']*'/g, '')));
  return smallest < 0 ? units.length : smallest;
}

/** Whether a query or a request is given the period's ends, and does the adding up. */
const addsUpItself = (/** @type {any} */ { sql, path }) =>
  /(^|[^:]):(from|to)\b/i.test(sql ?? '') || /(^|[^:]):(from|to|last)\b/i.test(path ?? '');

/** Whether keywall works the period out from what it records. */
const isRecorded = (/** @type {any} */ panel) => unitOfKey(panel) === undefined && !addsUpItself(panel);

/**
 * The values that a panel can have for `over`, `show` and `compare`, as it is now. None where one does not apply.
 * @param {any} panel or one of its other sources
 * @returns {Record<'over' | 'show' | 'compare', string[]>}
 */
export function periodChoices(panel) {
  const { kind, over, reduce, window, per, format, field } = panel;
  const isChart = isRecordedChart(panel);
  const unit = unitOfKey(panel);
  const hasNoPeriod = isRecorded(panel) && (isChart || reduce === 'count');
  const spansSeveralKeys = unit !== undefined && (over === 'week' || unit < UNITS[over]);
  const levels = ['increase', 'mean', 'min', 'max'];
  const measures = isChart || (over && isRecorded(panel)) ? [...levels, 'time'] : spansSeveralKeys ? levels : [];

  const period = over ?? Object.values(panel.with ?? {}).find((partner) => partner?.over)?.over;
  const isLong = ['week', 'month', 'year'].includes(period) || (unit ?? 0) > UNITS.today;
  const isChartOfToday = isChart && (window ? window === 'today' : [undefined, 'hour'].includes(per));
  const isComparable = COMPARING_KINDS.includes(kind) && format !== 'mask' && listOf(field).length <= 1;
  const earlier = isLong ? ['previous'] : period || unit !== undefined ? ['yesterday', 'previous'] : ['yesterday'];
  return {
    over: hasNoPeriod ? [] : PERIODS.filter((name) => (unit ?? 0) <= UNITS[name]),
    show: measures,
    compare: isChartOfToday ? ['yesterday'] : isComparable ? earlier : [],
  };
}

/** The measure that holds where a panel names none. */
export const usualMeasure = (/** @type {any} */ panel) => (isRecordedChart(panel) ? 'mean' : 'increase');

/**
 * The period's settings that apply to a panel as it is now.
 * @param {any} panel or one of its other sources
 */
export function periodOptions(panel) {
  const choices = periodChoices(panel);
  const show = choices.show.includes('time') ? (panel.show ?? usualMeasure(panel)) : undefined;
  const hasTarget = [panel, ...listOf(panel.columns)].some((one) => one?.target !== undefined);
  const applies = {
    over: choices.over.length > 0,
    show: choices.show.length > 0,
    state: show === 'time',
    // Each device counts its own use, as its metric says.
    counter: show === 'increase' && !panel.metric,
    compare: choices.compare.length > 0,
    better:
      COMPARING_KINDS.includes(panel.kind) && (hasTarget || (choices.compare.length > 0 && Boolean(panel.compare))),
  };
  return Object.entries(applies).flatMap(([name, isOn]) => (isOn ? [name] : []));
}

/**
 * Takes away the period's settings that no longer apply. A comparison goes to the earlier period that there is.
 * @param {any} written a panel, or one of its other sources
 * @returns {any}
 */
export function withFittingPeriod(written) {
  const takesWindow = isRecordedChart(written) && written.over && isRecorded(written);
  const panel = takesWindow ? { ...written, window: written.over, show: written.show ?? 'increase' } : written;
  const applying = periodOptions(panel);
  const unfit = ['over', 'show', 'state', 'counter', 'compare', 'better'].filter((name) => !applying.includes(name));
  const next = without(panel, unfit);
  const { compare } = periodChoices(next);
  return next.compare && !compare.includes(next.compare) ? { ...next, compare: compare[0] } : next;
}

/**
 * A recorded chart has its period in `window`, and every other kind in `over`.
 * @param {any} before
 * @param {any} after the same panel as another kind
 * @returns {any}
 */
export function withWindowAsPeriod(before, after) {
  const period = before.window ?? 'today';
  const isMeasured = isRecordedChart(before) && before.show && PERIODS.includes(period) && isRecorded(before);
  return isMeasured ? { ...after, over: period } : after;
}

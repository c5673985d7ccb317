// The numbers that a source could mean, and how a panel's settings change from one of them to another.
// The server lists them, in `src/web/console/suggest/numbers.rs`.

import { isEqual, listOf, only, without } from '../json.js';
import { isRecordedChart, withFittingPeriod } from './periods.js';
import { PLACE } from './source-options.js';

/**
 * One number that a source could mean, with the settings that show it as each kind.
 * @typedef {object} NumberChoice
 * @property {string} meaning such as `sum` or `rise_today`
 * @property {string | null} field
 * @property {any} stat
 * @property {any} gauge
 * @property {any} chart null for a number that has no history to draw
 */

/** The settings that say which number a panel takes from its source. */
const DECIDING = ['field', 'by', 'reduce', 'over', 'show', 'state'];
/** These judge or scale one number, and would mislead on another. */
const ABOUT_ITS_SIZE = ['min', 'max', 'target', 'warn_above', 'warn_below', 'critical_above', 'critical_below'];
const ABOUT_ITS_LIMITS = ['for', 'margin'];
/** These hold for every total of one field. */
const ABOUT_ITS_UNIT = ['unit', 'decimals', 'scale', 'format', 'states', 'if_missing'];
const MOST_CHOICES = 14;

/**
 * Whether a panel shows one number, or one line of its history.
 * @param {any} panel
 */
export const showsOneNumber = ({ kind, x, by, field }) =>
  ['stat', 'gauge'].includes(kind) || (kind === 'chart' && !x && !by && listOf(field).length <= 1);

/**
 * @param {NumberChoice} choice
 * @param {string} kind
 * @returns {any}
 */
export const settingsOf = (choice, kind) => ({ stat: choice.stat, gauge: choice.gauge, chart: choice.chart })[kind];

/** Whether the number is in its field's unit, and so no count of rows. */
export const hasFieldsUnit = (/** @type {NumberChoice} */ { meaning }) => !/count|share/.test(meaning);

/**
 * One device's sum is its value, and its other totals say no more.
 * @param {NumberChoice[]} choices
 */
function forOneDevice(choices) {
  const single = (/** @type {any} */ settings) => settings && without(settings, ['reduce', 'max']);
  return choices
    .filter(({ stat }) => stat.reduce === 'sum')
    .map(({ meaning, field, stat, gauge, chart }) => ({
      meaning: meaning === 'sum' ? 'value' : meaning,
      field,
      stat: single(stat),
      gauge: single(gauge),
      chart: single(chart),
    }));
}

/**
 * Those of a source's numbers that fit the panel.
 * @param {any} panel
 * @param {NumberChoice[]} [all]
 */
export function choicesFor(panel, all = []) {
  const id = panel.where?.id;
  const isOneDevice = panel.metric && !panel.reduce && typeof id === 'string' && !id.includes('*');
  return (isOneDevice ? forOneDevice(all) : all).filter((choice) => settingsOf(choice, panel.kind));
}

/**
 * The choice that the panel's settings amount to, if any.
 * @param {any} panel
 * @param {NumberChoice[]} choices
 */
export function chosenIn(panel, choices) {
  const deciding = (/** @type {any} */ settings) => ({
    ...only(settings, DECIDING),
    field: listOf(settings.field).filter((field) => field !== 'value'),
    show: settings.show ?? (panel.kind === 'chart' ? 'mean' : 'increase'),
    ...(settings.show === 'increase' && panel.kind === 'chart' && { window: settings.window ?? 'today' }),
  });
  return choices.find((choice) => {
    const settings = settingsOf(choice, panel.kind);
    const hasItsSource = Object.entries(only(settings, PLACE)).every(
      ([name, value]) => (panel[name] ?? null) === value,
    );
    return hasItsSource && isEqual(deciding(settings), deciding(panel));
  });
}

/**
 * Every choice for the panel's own field, and the likeliest one for each other field.
 * @param {any} panel
 * @param {NumberChoice[]} choices
 */
export function listed(panel, choices) {
  const ofValues = choices.filter(hasFieldsUnit);
  const { field } = chosenIn(panel, ofValues) ?? ofValues.find((one) => one.field === panel.field) ?? ofValues[0] ?? {};
  const isFirstOfItsField = (/** @type {NumberChoice} */ choice) =>
    choice === ofValues.find((other) => other.field === choice.field);
  return choices
    .filter((choice) => !hasFieldsUnit(choice) || choice.field === field || isFirstOfItsField(choice))
    .slice(0, MOST_CHOICES);
}

/**
 * A panel with more settings. A null among them takes one away.
 * @param {any} panel
 * @param {any} settings
 * @returns {any}
 */
export function withSettings(panel, settings) {
  const partners = { ...panel.with, ...settings.with };
  const all = { ...panel, ...settings, with: Object.keys(partners).length ? partners : null };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
}

/**
 * The panel without what a choice gave it, but with its source and whatever has been changed since.
 * @param {any} panel
 * @param {NumberChoice} choice
 * @returns {any}
 */
export function withoutChoice(panel, choice) {
  const given = settingsOf(choice, panel.kind);
  const names = Object.keys(without(given, [...PLACE, 'with'])).filter((name) => isEqual(given[name], panel[name]));
  const partners = without(panel.with ?? {}, names.includes('max') ? Object.keys(given.with ?? {}) : []);
  return withSettings(without(panel, [...names, 'with']), { with: partners });
}

/**
 * The panel as it would show another of its source's numbers, and the person's own settings that it would lose.
 * @param {any} panel
 * @param {NumberChoice} choice
 * @param {NumberChoice[]} choices
 * @returns {import('./retarget.js').Retargeted}
 */
export function withNumber(panel, choice, choices) {
  const old = chosenIn(panel, choices);
  if (old === choice) return { panel, cleared: [] };
  // A scale that holds the number says nothing of what is worked out from it.
  const settings = without(settingsOf(choice, panel.kind), panel.compute ? ['max', 'with'] : []);
  const own = old ? withoutChoice(panel, old) : panel;
  const keepsUnit = old
    ? old.field === choice.field && hasFieldsUnit(old) && hasFieldsUnit(choice)
    : (panel.field ?? null) === choice.field && hasFieldsUnit(choice);
  const unit = keepsUnit ? [] : ABOUT_ITS_UNIT.filter((name) => own[name] !== 'mask');
  const cleared = [...ABOUT_ITS_SIZE, ...ABOUT_ITS_LIMITS, ...unit].filter((name) => name in own);
  // One row's name, or its rank, means nothing to a total.
  const ofOneRow = settings.reduce || settings.key ? ['label', 'sort', 'limit'] : [];
  const plain = without(own, [...DECIDING, 'per', ...ofOneRow, ...cleared]);
  const partners = mapPartners(settings, (partner) => withSettings(partner, sameDevices(partner, panel)));
  const next = withSettings(plain, { ...settings, with: partners });
  return { panel: withFittingPeriod(withPartnersInStep(panel, next)), cleared };
}

/**
 * Both sides of a ratio must be for the same time. So the other sources that had the panel's period get its new one.
 * @param {any} before
 * @param {any} after
 * @returns {any}
 */
export function withPartnersInStep(before, after) {
  const periodOf = (/** @type {any} */ source) => ({
    ...only(source, ['over', 'show']),
    ...(source.metric && source.field === 'today' && { field: 'today' }),
  });
  const follows = (/** @type {any} */ partner) =>
    isEqual(periodOf(partner), periodOf(before)) &&
    (Object.keys(periodOf(before)).length > 0 || isSameSort(partner, before));
  const inStep = (/** @type {any} */ partner) => {
    if (!follows(partner)) return partner;
    const plain = without(partner, Object.keys(periodOf(partner)));
    return withFittingPeriod({ ...plain, ...periodFor(partner, after), ...only(partner, ['state']) });
  };
  // A recorded chart measures its other sources as it does its own.
  if (!after.with || isRecordedChart(after) || isEqual(periodOf(before), periodOf(after))) return after;
  return { ...after, with: mapPartners(after, (partner) => inStep(partner ?? {})) };
}

/**
 * The panel's `with`, with each of its sources changed.
 * @param {any} panel
 * @param {(partner: any) => any} change
 */
export const mapPartners = (panel, change) =>
  Object.fromEntries(Object.entries(panel.with ?? {}).map(([name, partner]) => [name, change(partner)]));

/**
 * The settings that measure another source over the panel's period.
 * @param {any} partner
 * @param {any} panel
 */
export function periodFor(partner, panel) {
  if (panel.metric && panel.field === 'today') return partner.metric ? { field: 'today' } : { over: 'today' };
  return only(panel, panel.show === 'time' ? ['over', 'show', 'state'] : ['over', 'show']);
}

/**
 * Whether both are devices' metrics, patterns or dated keys. A plain key may be a constant, such as a budget.
 * @param {any} one
 * @param {any} other
 */
export const isSameSort = (one, other) => ['metric', 'keys', 'date'].some((name) => one[name] && other[name]);

/**
 * The filter that gives another source the panel's devices, if both are of devices.
 * @param {any} partner
 * @param {any} panel
 */
export function sameDevices(partner, panel) {
  const where = only(panel.where ?? {}, ['id', 'name', 'group']);
  return partner.from === 'devices' && panel.from === 'devices'
    ? { where: Object.keys(where).length ? where : null }
    : {};
}

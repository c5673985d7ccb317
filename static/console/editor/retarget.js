// What becomes of a panel's settings when it is given another kind, source or field.
// A setting that describes the old data must not be put on the new. A mask is the exception: it is never dropped.

import { withoutUnfinishedRows } from '../form/entries.js';
import { namesAField } from '../form/percentages.js';
import { isEqual, listOf, only, without } from '../json.js';
import {
  choicesFor,
  chosenIn,
  hasFieldsUnit,
  isSameSort,
  mapPartners,
  settingsOf,
  showsOneNumber,
  withPartnersInStep,
  withSettings,
  withoutChoice,
} from './numbers.js';
import { withFittingPartners, withoutDroppedPartners } from './partners.js';
import { isRecordedChart, withFittingPeriod, withWindowAsPeriod } from './periods.js';
import { PLACE, TIMING, foreignOptions, placeOf, questionOf } from './source-options.js';
import { titleFrom, usualTitle } from './sources.js';

/** @import { NumberChoice } from './numbers.js' */
/** @import { Server } from './source-options.js' */

/**
 * Gives the names of a kind's options in one group of its form.
 * @typedef {(kind: string, group: string) => string[]} OptionsOf
 */

/**
 * A source's first rows, and the panels that would fit them.
 * @typedef {object} Sample
 * @property {string[]} fields
 * @property {string[][]} rows
 * @property {any[]} [panels]
 * @property {NumberChoice[]} [numbers] what a panel of one number could show, the likeliest first
 * @property {string} [earlier_key] the dated key that the rows are from, while today's is not there
 * @property {number} [length] how many rows there are in all
 * @property {string} [unreadable] why some are left out
 * @property {string} [inner_rows] a field that holds rows itself
 * @property {boolean} [is_pulled] a database or a service was asked for them
 * @property {boolean} [is_partial] it has more than it gave
 * @property {number} [stated_total] how many it has then, if it says
 */

/**
 * A changed panel, with the names of the settings that it lost.
 * @typedef {{ panel: any, cleared: string[] }} Retargeted
 */

/** Of the kinds' own options, those that describe the data. The others are the panel's design. */
const ABOUT_THE_DATA = ['columns', 'headings', 'x', 'y', 'min', 'max', 'target', 'better', 'per', 'if_missing', 'text'];
/** Kinds that have these mean the same by them. */
const SAME_IN_EVERY_KIND = ['target', 'better'];
const MASK = { format: 'mask' };
const MOST_COLUMNS = 8;
const MOST_BARS = 10;

const isMasked = (/** @type {any} */ settings) => settings?.format === 'mask';
const fieldOf = (/** @type {any} */ column) => column.field ?? column;

/**
 * The fields that the panel masks as a table, also while it is another kind. Of an earlier source's columns, only
 * `masked` is left.
 * @param {any} panel
 * @returns {string[]}
 */
export function maskedFields({ columns, other_kinds: aside }) {
  return [
    ...listOf(columns ?? aside?.table?.columns)
      .filter(isMasked)
      .map(fieldOf),
    ...listOf(aside?.table?.masked),
  ];
}

/**
 * @param {any[]} columns
 * @param {string[]} masked
 */
const withMasks = (columns, masked) =>
  columns.map((column) =>
    masked.includes(fieldOf(column)) ? { ...(column.field ? column : { field: column }), ...MASK } : column,
  );

/**
 * Columns for a source's first fields, or nothing if it has no rows yet.
 * @param {Sample} sample
 */
const firstColumns = ({ fields }) => (fields.length ? fields.slice(0, MOST_COLUMNS) : undefined);

/**
 * The setting that masks a kind's values. A chart has no way to mask what it draws.
 * @param {string} kind
 */
const maskFor = (kind) => kind !== 'chart' && MASK;

/**
 * Whether `label` applies. Merged rows are named by `by`, several fields by themselves, and a chart's points by `x`.
 * @param {any} panel
 */
const takesLabel = ({ kind, x, reduce, field }) => !reduce && listOf(field).length <= 1 && !(kind === 'chart' && x);

/**
 * The value and the label for a kind that has no columns, chosen so that it shows no masked field whole.
 * @param {any} panel
 * @param {string[]} masked
 * @param {Sample} sample
 */
function withoutMaskedFields(panel, masked, { fields, rows }) {
  const isOpen = (/** @type {string} */ field) => !masked.includes(field);
  const isText = (/** @type {string} */ field) =>
    rows.some((row) => Number.isNaN(Number(row[fields.indexOf(field)] ?? 0)));
  const open = fields.filter(isOpen);
  const next = { ...panel };
  const label = open.find(isText) ?? open[0];
  if (label && takesLabel(panel) && !(panel.label && isOpen(panel.label))) next.label = label;
  if (panel.reduce || (panel.field && listOf(panel.field).every(isOpen))) return next;
  const field = open.find((name) => isText(name) === (panel.kind === 'notice'));
  return field ? { ...next, field } : { ...next, ...maskFor(panel.kind) };
}

/**
 * The table that fits a hash keeps its personal entries out with a filter, since they share a column with the others.
 * A kind that picks one entry needs no such filter, and cannot have it.
 * @param {any} panel whose kind has just changed
 * @param {Sample} sample
 */
function withPersonalEntriesOut(panel, { fields, panels }) {
  const filter = panels?.find(({ kind }) => kind === 'table')?.where;
  if (!filter) return panel;
  if (panel.kind === 'table') return panel.columns ? panel : { ...panel, where: { ...filter, ...panel.where } };
  const picksAnEntry = listOf(panel.field).some((field) => !fields.includes(field));
  return picksAnEntry && isEqual(panel.where, filter) ? without(panel, ['where']) : panel;
}

/**
 * Changes a panel's kind. The old kind's own options are kept in `other_kinds`, and come back with that kind.
 * @param {any} panel
 * @param {string} kind
 * @param {OptionsOf} optionsOf
 * @param {Sample} sample
 */
export function withKind(panel, kind, optionsOf, sample) {
  const choices = choicesFor(panel, sample.numbers);
  const chosen = showsOneNumber(panel) ? chosenIn(panel, choices) : undefined;
  const next = withKindsOptions(chosen ? withoutChoice(panel, chosen) : panel, kind, optionsOf, sample, chosen);
  // A choice's comparison, or its value if missing, does not come back once it has been taken away.
  const takenAway = ['compare', 'if_missing'].filter((name) => chosen && panel.kind !== 'chart' && !(name in panel));
  const fitting = withFittingPeriod(without(next, takenAway));
  const wasChart = isRecordedChart(panel) && !isRecordedChart(fitting);
  return withFittingPartners(wasChart ? withPartnersInStep(without(panel, ['show']), fitting) : fitting);
}

/**
 * The settings with which another kind shows the same number. A kind of several rows shows each row's part in it.
 * @param {any} panel
 * @param {NumberChoice} chosen
 */
function withSameNumber(panel, chosen) {
  if (showsOneNumber(panel)) {
    const settings = settingsOf(chosen, panel.kind) ?? chosen.stat;
    // What it had as this kind before, such as a gauge's scale, stays.
    return withSettings(panel, { ...settings, ...only(panel, ['max', 'format']) });
  }
  if (panel.kind === 'chart') return panel;
  // Each row is now held against its own partner, and no longer against their total.
  const ofRows = (/** @type {any} */ partner) =>
    chosen.stat.reduce && partner && isSameSort(partner, panel) && !partner.by ? without(partner, ['reduce']) : partner;
  const isRanking = panel.kind === 'bars' && chosen.stat.reduce && !panel.sort;
  return withSettings(panel, {
    ...without(chosen.stat, ['reduce', 'format', 'if_missing']),
    ...(isRanking && { sort: `-${panel.compute ? 'value' : (chosen.stat.field ?? 'value')}`, limit: MOST_BARS }),
    with: mapPartners(panel, ofRows),
  });
}

/**
 * @param {any} panel
 * @param {string} kind
 * @param {OptionsOf} optionsOf
 * @param {Sample} sample
 * @param {NumberChoice} [chosen] the number that it showed, whose settings have been taken from it
 */
function withKindsOptions(panel, kind, optionsOf, sample, chosen) {
  const own = withoutUnfinishedRows(only(panel, optionsOf(panel.kind, 'own')));
  // A featured list is a table with a source of its own.
  const aside = {
    ...panel.other_kinds,
    ...(Object.keys(own).length > 0 && { [panel.kind === 'featured' ? 'table' : panel.kind]: own }),
  };
  const fitting = sample.panels?.find((other) => other.kind === kind) ?? {};
  // A chart's target is a number, and never a field.
  const shared = only(own, kind === 'chart' && namesAField(own.target) ? [] : SAME_IN_EVERY_KIND);
  const usual = chosen || panel.compute ? without(fitting, ['max', 'window']) : fitting;
  const restored = only({ ...(aside[kind] ?? usual), ...shared }, optionsOf(kind, 'own'));
  /** @type {any} */
  let next = { ...without(panel, [...Object.keys(own), 'other_kinds']), ...restored, kind };
  if (Object.keys(aside).some((name) => name !== kind)) next.other_kinds = without(aside, [kind]);
  next = chosen ? withSameNumber(next, chosen) : withWindowAsPeriod(panel, next);
  const isOneOfMany = !showsOneNumber(panel) && showsOneNumber(next) && !next.reduce && !next.by;
  if (isOneOfMany) next = withTotal(next, sample);

  const masked = maskedFields(panel);
  if (kind !== 'table') {
    if (fitting.field && !chosen && !next.field && !next.reduce && !next.over) [next.field] = listOf(fitting.field);
    if (masked.length) next = withoutMaskedFields(next, masked, sample);
  } else if (masked.length) {
    next.columns = withMasks(next.columns ?? fitting.columns ?? firstColumns(sample) ?? masked, masked);
  }
  if (kind === 'chart' && next.x) delete next.label;
  next = withPersonalEntriesOut(next, sample);
  if (!placeOf(next)) Object.assign(next, panel.kind === 'notice' ? { from: 'notices' } : { list: 'featured' });
  return next.text && next.from === 'notices' ? without(next, ['from']) : next;
}

/**
 * Rows that become one number are combined in the likeliest way, or the kind would show the first row or their count.
 * @param {any} panel
 * @param {Sample} sample
 */
function withTotal(panel, { numbers }) {
  const isOfItsField = (/** @type {NumberChoice} */ { field, stat }) =>
    [field, stat.field].includes(panel.field ?? null) && (panel.over || stat.over === undefined);
  const choices = choicesFor(panel, numbers).filter(hasFieldsUnit);
  const best = panel.over || panel.field ? choices.find(isOfItsField) : choices[0];
  // The leader of a ranking is a number too, where nothing says that its rows add up.
  const isLeader = panel.sort && numbers?.[0]?.meaning === 'count';
  if (!best || isLeader || maskedFields(panel).includes(best.field ?? '')) return panel;
  if (!best.stat.reduce && (!best.stat.key || panel.over || panel.compute)) return panel;
  const isMeasured = panel.over || panel.show || panel.compute;
  const total = { reduce: best.stat.reduce };
  const settings = isMeasured ? total : { ...settingsOf(best, panel.kind), ...only(panel, ['max', 'format']) };
  const totalled = (/** @type {any} */ partner) =>
    partner && isSameSort(partner, panel) ? { ...total, ...partner } : partner;
  const plain = without(panel, isMeasured ? ['label', 'sort', 'limit'] : ['label', 'sort', 'limit', 'field']);
  return withSettings(withSettings(plain, { with: mapPartners(panel, totalled) }), settings);
}

/**
 * @param {any} panel
 * @param {any} offered a panel for the new source
 * @param {OptionsOf} optionsOf
 * @param {Sample} sample of the new source
 * @returns {Retargeted}
 */
export function withSource(panel, offered, optionsOf, sample) {
  const design =
    offered.kind === panel.kind ? optionsOf(panel.kind, 'own').filter((name) => !ABOUT_THE_DATA.includes(name)) : [];
  const kept = only(panel, [
    // A new source's number may come with its own period.
    ...design.filter((name) => name !== 'window' || !offered.window),
    ...optionsOf(panel.kind, 'shared').filter((name) => name !== 'title' || isTitledByHand(panel)),
  ]);
  const timing = questionOf(offered) === undefined ? {} : only(panel, TIMING);
  let next = { ...timing, ...offered, ...kept, ...(isMasked(panel) && maskFor(offered.kind)) };
  const masked = maskedFields(panel);
  if (masked.length && next.kind === 'table') {
    next.columns = withMasks(
      next.columns ?? firstColumns(sample) ?? panel.columns ?? panel.other_kinds.table.columns ?? masked,
      masked,
    );
  } else if (masked.length) {
    next.other_kinds = { table: { masked } };
    if (sample.fields.some((field) => masked.includes(field))) next = withoutMaskedFields(next, masked, sample);
  }
  next = withFittingPeriod(next);
  return {
    panel: next,
    cleared: clearedIn(without(panel, [...PLACE, ...TIMING, 'kind', 'title', 'other_kinds']), next),
  };
}

/**
 * @param {any} panel whose `connection` has just changed
 * @param {Server} server what it leads to now
 * @returns {Retargeted}
 */
export function afterConnectionChange(panel, server) {
  const foreign = foreignOptions(server);
  // `rows` was a place in what the old source gave, and `date` a part of its name.
  const losesItsSource = placeOf(panel) && !placeOf(without(panel, foreign));
  const next = withFittingPeriod(without(panel, losesItsSource ? [...foreign, 'rows', 'date'] : foreign));
  return { panel: next, cleared: clearedIn(panel, next) };
}

/**
 * @param {any} panel
 * @param {{ option: string, before: string }} change its `field`, or the name of its source, has just been replaced
 * @param {OptionsOf} optionsOf
 * @returns {Retargeted}
 */
export function afterDataChange(panel, { option, before }, optionsOf) {
  const needsMask = isMasked(panel) || (panel.kind !== 'table' && maskedFields(panel).includes(panel.field));
  const isUndated = !String(panel.key ?? panel.keys ?? '{date}').includes('{date}');
  const old = [...optionsOf(panel.kind, 'style'), 'min', 'max', 'target', 'if_missing', ...(isUndated ? ['date'] : [])];
  const reset = { ...without(panel, old), ...(needsMask && maskFor(panel.kind)) };
  const next = withFittingPeriod(withoutDroppedPartners(panel, reset));
  const cleared = clearedIn(panel, next);
  if (panel.title === titleFrom(before)) return { panel: { ...next, title: titleFrom(panel[option]) }, cleared };
  return { panel: withTitleFollowing({ ...panel, [option]: before }, next), cleared };
}

/**
 * @param {any} panel a table, one of whose columns has just been given another field
 * @param {number} index
 * @param {string} heading for the new field
 * @returns {Retargeted}
 */
export function afterColumnChange(panel, index, heading) {
  const column = panel.columns[index];
  const fresh = {
    field: column.field,
    ...(column.heading !== undefined && { heading }),
    ...(isMasked(column) && MASK),
  };
  const replaced = (/** @type {any[]} */ list, /** @type {any} */ item) =>
    list.map((old, place) => (place === index ? item : old));
  const next = {
    ...panel,
    columns: replaced(panel.columns, fresh),
    ...(panel.headings && { headings: replaced(panel.headings, heading) }),
  };
  return { panel: next, cleared: clearedIn(without(column, ['heading']), fresh) };
}

/** @param {any} panel */
function isTitledByHand(panel) {
  const { title, key, keys, list, metric, field } = panel;
  const names = [key, keys, list, metric, field].filter((name) => typeof name === 'string');
  return !title || ![usualTitle(panel), ...names.map(titleFrom)].includes(title);
}

/**
 * A title that the editor made goes on saying what the number is.
 * @param {any} before
 * @param {any} after
 */
export const withTitleFollowing = (before, after) =>
  isTitledByHand(before) ? after : { ...after, title: usualTitle(after) ?? after.title };

/**
 * @param {any} before
 * @param {any} after
 */
const clearedIn = (before, after) => Object.keys(before).filter((name) => !isEqual(before[name], after[name]));

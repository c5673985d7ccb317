// What becomes of a panel's settings when it is given another kind, source or field.
// A setting that describes the old data must not be put on the new. A mask is the exception: it is never dropped.

import { isEqual, listOf, only, without } from '../json.js';
import { PLACE, placeOf, titleFrom } from './sources.js';

/**
 * The names of a kind's options in one group of its form.
 * @typedef {(kind: string, group: string) => string[]} OptionsOf
 *
 * A source's first rows, and the panels that would fit them.
 * @typedef {{ fields: string[], rows: string[][], panels?: any[] }} Sample
 *
 * A changed panel, with the names of the settings that it lost.
 * @typedef {{ panel: any, cleared: string[] }} Retargeted
 */

/** Of the kinds' own options, those that describe the data. The others are the panel's design. */
const ABOUT_THE_DATA = ['columns', 'headings', 'x', 'y', 'min', 'max', 'if_missing', 'text'];
const MASK = { format: 'mask' };

const isMasked = (/** @type {any} */ settings) => settings?.format === 'mask';
const fieldOf = (/** @type {any} */ column) => column.field ?? column;

/**
 * The fields that the panel masks as a table, also while it is another kind.
 * @param {any} panel
 * @returns {string[]}
 */
export const maskedFields = (panel) => listOf(panel.columns ?? panel.other_kinds?.table?.columns).filter(isMasked).map(fieldOf);

/**
 * The old kind's own options are set aside in the panel, and come back with that kind.
 * @param {any} panel
 * @param {string} kind
 * @param {OptionsOf} optionsOf
 * @param {Sample} sample
 */
export function withKind(panel, kind, optionsOf, sample) {
  const own = only(panel, optionsOf(panel.kind, 'own'));
  // A featured list is a table with a source of its own.
  const aside = { ...panel.other_kinds, ...(Object.keys(own).length > 0 && { [panel.kind === 'featured' ? 'table' : panel.kind]: own }) };
  const fitting = sample.panels?.find((other) => other.kind === kind) ?? {};
  const next = { ...without(panel, [...Object.keys(own), 'other_kinds']), ...(aside[kind] ?? only(fitting, optionsOf(kind, 'own'))), kind };
  if (Object.keys(aside).some((name) => name !== kind)) next.other_kinds = without(aside, [kind]);

  const masked = maskedFields(next);
  if (kind !== 'table') {
    const isText = (/** @type {string} */ field) => sample.rows.some((row) => Number.isNaN(Number(row[sample.fields.indexOf(field)] ?? 0)));
    const value = listOf(fitting.field).find((field) => !masked.includes(field));
    const label = masked.length ? sample.fields.find((field) => !masked.includes(field) && isText(field)) : undefined;
    if (value && !next.field && !next.reduce) next.field = value;
    if (label && !next.label) next.label = label;
  }
  if (!placeOf(next)) Object.assign(next, panel.kind === 'notice' ? { from: 'notices' } : { list: 'featured' });
  return next.text && next.from === 'notices' ? without(next, ['from']) : next;
}

/**
 * @param {any} panel
 * @param {any} offered a panel for the new source
 * @param {OptionsOf} optionsOf
 * @returns {Retargeted}
 */
export function withSource(panel, offered, optionsOf) {
  const design = offered.kind === panel.kind ? optionsOf(panel.kind, 'own').filter((name) => !ABOUT_THE_DATA.includes(name)) : [];
  const kept = only(panel, [...design, ...optionsOf(panel.kind, 'shared').filter((name) => name !== 'title' || isTitledByHand(panel))]);
  const next = { ...offered, ...kept, ...(isMasked(panel) && offered.kind !== 'chart' && MASK) };
  const masked = maskedFields(panel);
  if (masked.length && next.kind === 'table') {
    const columns = listOf(next.columns ?? panel.columns ?? panel.other_kinds.table.columns);
    next.columns = columns.map((column) => (masked.includes(fieldOf(column)) ? { ...(column.field ? column : { field: column }), ...MASK } : column));
  }
  return { panel: next, cleared: clearedIn(without(panel, [...PLACE, 'kind', 'title', 'other_kinds']), next) };
}

/**
 * @param {any} panel whose `field` has just been changed
 * @param {string} before the field that it showed
 * @param {OptionsOf} optionsOf
 * @returns {Retargeted}
 */
export function afterFieldChange(panel, before, optionsOf) {
  /** @type {any} */
  const next = { ...without(panel, [...optionsOf(panel.kind, 'style'), 'min', 'max', 'if_missing']), ...(isMasked(panel) && MASK) };
  const cleared = clearedIn(panel, next);
  if (panel.title === titleFrom(before)) next.title = titleFrom(panel.field);
  return { panel: next, cleared };
}

/**
 * @param {any} panel a table, one of whose columns has just been given another field
 * @param {number} index
 * @param {string} heading for the new field
 * @returns {Retargeted}
 */
export function afterColumnChange(panel, index, heading) {
  const column = panel.columns[index];
  const fresh = { field: column.field, ...(column.heading !== undefined && { heading }), ...(isMasked(column) && MASK) };
  const replaced = (/** @type {any[]} */ list, /** @type {any} */ item) => list.map((old, place) => (place === index ? item : old));
  const next = { ...panel, columns: replaced(panel.columns, fresh), ...(panel.headings && { headings: replaced(panel.headings, heading) }) };
  return { panel: next, cleared: clearedIn(without(column, ['heading']), fresh) };
}

/** @param {any} panel */
function isTitledByHand({ title, key, keys, list, metric, field }) {
  return ![key, keys, list, metric, field].some((name) => typeof name === 'string' && titleFrom(name) === title);
}

/**
 * @param {any} before
 * @param {any} after
 */
const clearedIn = (before, after) => Object.keys(before).filter((name) => !isEqual(before[name], after[name]));

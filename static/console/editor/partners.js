// A panel's other sources, which are the entries of its `with`: how one is added, and when it goes.

import { isEqual, listOf, only, without } from '../json.js';
import { partnerName, refersTo } from './calculation.js';
import {
  hasFieldsUnit,
  isSameSort,
  mapPartners,
  periodFor,
  sameDevices,
  showsOneNumber,
  withSettings,
} from './numbers.js';
import { isRecordedChart, withFittingPeriod } from './periods.js';
import { PLACE, TIMING } from './source-options.js';

/** @import { NumberChoice } from './numbers.js' */
/** @import { Sample } from './retarget.js' */

/**
 * The settings that make a source's number comparable with the panel's: one total for a total, and a row for each of
 * its rows.
 * @param {any} panel
 * @param {any} picked a panel of the other source
 * @param {Sample} sample of the other source
 * @param {boolean} isLikeThePanel it is a part of the same whole, so even a plain key is measured over the same period
 */
export function partnerFor(panel, picked, { numbers = [] }, isLikeThePanel) {
  const place = only(picked, [...PLACE, ...TIMING, 'where']);
  const likeliest = numbers.find(hasFieldsUnit) ?? numbers[0];
  // A sum is held against a sum, unless the other's rows have none, as with prices.
  const isItsSum = (/** @type {NumberChoice} */ { meaning, field }) => meaning === 'sum' && field === likeliest.field;
  const isSummed = ['sum', 'count'].includes(panel.reduce) && likeliest?.meaning === 'average';
  const best = (isSummed && numbers.find(isItsSum)) || likeliest;
  const { reduce, ...settings } = without(best?.stat ?? {}, ['compare', 'format']);
  const partner = withSettings(place, { ...settings, ...(!place.where && sameDevices(place, panel)) });
  const combined = isSameSort(partner, panel) && panel.reduce !== 'count' ? (panel.reduce ?? reduce) : reduce;
  const hasOneRow = showsOneNumber(panel) || (panel.reduce && !panel.by);
  const total = !reduce ? {} : hasOneRow ? { reduce: combined } : panel.by ? { by: panel.by, reduce: combined } : {};
  // Left to itself, a chart of use would take the rise of a constant too.
  const asItIs = isRecordedChart(panel) && panel.show && !partner.over && { show: 'mean' };
  // Power and temperatures have a mean over a period, but no rise.
  const takesPeriod =
    partner.date || (panel.show ?? 'increase') !== 'increase' || numbers.some(({ stat }) => stat.over);
  if (!takesPeriod || (!isLikeThePanel && !isSameSort(partner, panel))) return { ...partner, ...total, ...asItIs };
  const plain = without(partner, partner.metric ? ['over', 'field'] : ['over']);
  return withFittingPeriod({ ...plain, ...total, ...(isRecordedChart(panel) ? {} : periodFor(partner, panel)) });
}

/**
 * @param {any} panel
 * @param {any} partner
 * @param {string[]} fields those of the panel's own rows
 * @returns {{ panel: any, name: string }}
 */
export function withPartner(panel, partner, fields) {
  const name = partnerName(partner, [...fields, ...listOf(panel.field), ...Object.keys(panel.with ?? {})]);
  return { panel: withSettings(panel, { with: { [name]: partner } }), name };
}

/**
 * Removes the other sources that a change has left unused. One that was unused before it stays.
 * @param {any} before
 * @param {any} after
 * @returns {any}
 */
export function withoutDroppedPartners(before, after) {
  const dropped = Object.keys(after.with ?? {}).filter((name) => refersTo(before, name) && !refersTo(after, name));
  return withSettings(without(after, ['with']), { with: without(after.with ?? {}, dropped) });
}

/**
 * Takes from the other sources the measures that only a period, or a recorded chart, gives a meaning.
 * @param {any} panel
 * @returns {any}
 */
export function withFittingPartners(panel) {
  if (!panel.with || isRecordedChart(panel)) return panel;
  return { ...panel, with: mapPartners(panel, (partner) => withFittingPeriod(partner ?? {})) };
}

/**
 * The panel with another filter. Other sources that were of the same devices stay so, or a ratio would hold a few
 * devices against all.
 * @param {any} panel
 * @param {any} where
 */
export function withFilter(panel, where) {
  const next = withSettings(panel, { where: where ?? null });
  const inStep = (/** @type {any} */ partner) =>
    partner && isEqual(sameDevices(partner, panel), { where: partner.where ?? null })
      ? withSettings(partner, sameDevices(partner, next))
      : partner;
  return withSettings(next, { with: mapPartners(panel, inStep) });
}

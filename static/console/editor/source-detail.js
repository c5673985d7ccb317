// The picker's account of one source: its first rows, and the kinds that fit them.

import { add } from '../../shared/dom.js';
import { serverText, t } from '../../shared/words.js';
import { button, h } from '../ui.js';
import { settingsOf, withSettings } from './numbers.js';
import { usualTitle, withHeadings } from './sources.js';

/** @import { Sample } from './retarget.js' */
/** @import { Offer } from './sources.js' */

/**
 * What a person can do with a source that is shown.
 * @typedef {object} Picking
 * @property {(panel: any) => unknown} take
 * @property {(rows: string) => unknown} goInside shows the rows in that field
 * @property {boolean} needsRows only a source is wanted
 * @property {boolean} [needsNoKind] that source will not be drawn by itself
 */

/**
 * The kinds that can show a source, each with its sign.
 * @type {Record<string, string>}
 */
const GLYPHS = {
  readings: 'M4 5h3M11 5h21M4 12h3M11 12h21M4 19h3M11 19h21',
  stat: 'M8 8l4-3v14M17 8c1-4 8-4 8 1 0 3-8 6-8 10h9',
  gauge: 'M7 20a12 12 0 1 1 22 0M18 16l6-7',
  bars: 'M5 5h26M5 12h18M5 19h10',
  donut: 'M20 3a9 9 0 0 1 6 13M24 19A9 9 0 1 1 16 3',
  radar: 'M18 2l11 8-4 12H11L7 10zM18 7l5 5-1 6-7-1-3-6z',
  chart: 'M4 3v18h28M8 16l6-7 6 5 10-9',
  table: 'M4 3h28v18H4zM4 9h28M4 15h28M14 3v18',
  notice: 'M11 5h14M18 5v15',
  plan: 'M18 22c-9-9-8-19 0-19s9 10 0 19zM18 10v.1',
};

/** @param {string} kind */
function glyph(kind) {
  const picture = add(h('span'), 'svg');
  picture.setAttribute('viewBox', '0 0 36 24');
  add(picture, 'path').setAttribute('d', GLYPHS[kind]);
  return picture;
}

/**
 * Any list can be shown as the newest readings. That comes first where its rows name a sender.
 * @param {Offer} offer
 * @param {Sample} sample
 * @param {boolean} needsRows leaves out the `readings` kind, whose source could not be changed again
 */
function panelsFor({ panels, holds, place }, sample, needsRows) {
  const fitting = panels ?? sample.panels ?? [];
  if (needsRows || holds !== 'list' || place?.rows) return fitting;
  const readings = { kind: 'readings' };
  return sample.fields.some((field) => /device|sensor|设备|传感器/i.test(field))
    ? [readings, ...fitting]
    : [...fitting, readings];
}

/**
 * Says that the rows are not all that the source has, if that is so.
 * @param {Sample} sample
 */
export const partialNote = ({ is_partial: isPartial, length: n = 0, stated_total: total }) =>
  isPartial && h('p', 'trouble warn', total ? t('picker.partial', { n, total }) : t('picker.cut', { n }));

/**
 * @param {string} label
 * @param {Sample} sample
 */
function rowsTable(label, { fields, rows }) {
  const cells = (/** @type {'th' | 'td'} */ tag, /** @type {string[]} */ row) =>
    h(
      'tr',
      {},
      row.map((text) => h(tag, {}, text)),
    );
  return h(
    'div',
    { class: 'sample', tabindex: 0, role: 'region', 'aria-label': label },
    rows.length
      ? h(
          'table',
          {},
          h('thead', {}, cells('th', fields)),
          h(
            'tbody',
            {},
            rows.map((row) => cells('td', row)),
          ),
        )
      : h('p', 'nothing', t('no_data')),
  );
}

/**
 * @param {Offer} offer
 * @param {any} options a fitting panel, without its source
 */
function panelFrom({ title, place, captionFor }, options) {
  const { kind, field, reduce, show } = options;
  const panel = withSettings({ kind, title, ...place }, withHeadings(options, captionFor));
  const isOneField = typeof field === 'string' && ['stat', 'gauge'].includes(kind);
  const isTotal = ['stat', 'gauge', 'chart'].includes(kind) && (reduce || show) && reduce !== 'count';
  return isOneField || isTotal ? { ...panel, title: captionFor?.(field) ?? usualTitle(panel) ?? title } : panel;
}

/**
 * @param {Offer} offer
 * @param {Sample} sample
 * @param {Picking} picking
 */
export function sourceDetail(offer, sample, { take, goInside, needsRows, needsNoKind }) {
  const { length: n = sample.rows.length, inner_rows: inner } = sample;
  const fitting = panelsFor(offer, sample, needsRows);
  const kindButton = (/** @type {any} */ options, /** @type {number} */ index) =>
    button(
      [glyph(options.kind), t(`kind.${options.kind}`)],
      () => take(panelFrom(offer, options)),
      index ? 'kind' : 'kind best',
    );
  const others = Object.keys(GLYPHS).filter(
    (kind) => kind !== 'readings' && !fitting.some((panel) => panel.kind === kind),
  );
  // Left to itself, a kind of one number would show the count of the rows.
  const withLikeliestNumber = (/** @type {string} */ kind) => ({
    kind,
    ...(sample.numbers?.length && settingsOf(sample.numbers[0], kind)),
  });
  const rows = [
    h('h3', {}, offer.label, ' ', h('small', {}, t('picker.rows', { n }))),
    sample.unreadable && h('p', 'trouble warn', serverText(sample, 'unreadable')),
    partialNote(sample),
    sample.earlier_key && h('p', 'trouble warn', t('picker.earlier_key', { name: sample.earlier_key })),
    rowsTable(offer.label, sample),
    inner &&
      h(
        'p',
        {},
        button(t('picker.inner', { name: inner }), () => goInside(inner), 'link'),
      ),
  ];
  if (needsNoKind) {
    const use = button(t('picker.use'), () => take(panelFrom(offer, { kind: 'stat' })), 'kind best');
    return [...rows, h('div', 'kinds', use)];
  }
  return [
    ...rows,
    h('h3', {}, t('picker.fitting')),
    h('div', 'kinds', fitting.map(kindButton)),
    others.length > 0 &&
      h(
        'details',
        {},
        h('summary', {}, t('picker.others')),
        h(
          'div',
          'kinds',
          others.map((kind) => kindButton(withLikeliestNumber(kind), 1)),
        ),
      ),
  ];
}

// Finds the sources and the ready-made panels that the picker lists.

import { t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { phrase } from '../ui.js';
import { calculationIn } from './calculation.js';
import { inChinese } from './glossary.js';
import { PERIODS } from './periods.js';
import { titleOf } from './titles.js';
import { isWallEnglish, wallText } from './wall-words.js';

/**
 * One entry of the picker: a source, or a ready-made panel.
 * @typedef {object} Offer
 * @property {string} label
 * @property {string} [note]
 * @property {string} [title] for its panel
 * @property {Record<string, unknown>} [place] where its rows come from
 * @property {string} [holds] a key's type
 * @property {string[][]} [rows] headings and then rows, if they are known already
 * @property {any[]} [panels] those that fit, if the server need not say
 * @property {(field: string) => string | undefined} [captionFor] what the source itself calls a field
 */

const MOST_READINGS = 30;
/**
 * The phrase for each operator whose result is no longer an amount of what its source counts.
 * @type {Record<string, string>}
 */
const RATIO_TITLES = { divided: 'number.title.ratio', percent: 'number.title.percent', share: 'number.title.share' };

/** @param {any} panel */
export function sourceLabel({ connection, key, keys, list, from, metric, kind, text }) {
  const usual = t(kind !== 'notice' ? 'kind.featured' : text ? 'source.text' : 'value.notices');
  return [connection, key ?? keys ?? list ?? metric ?? (from ? (phrase(`value.${from}`) ?? from) : usual)]
    .filter(Boolean)
    .join(' · ');
}

/** A title in the wall's language, unless another is asked for. */
const localized = (/** @type {string} */ title, isEnglish = isWallEnglish()) => (isEnglish ? title : inChinese(title));

/** What the console's own forms call a field. */
export const fieldLabel = (/** @type {string} */ field) =>
  phrase(`field.${field}`) ?? localized(titleOf(field.replace(/\//g, ' ')), document.documentElement.lang === 'en');

/**
 * What the wall calls a field.
 * @param {string} field
 * @param {string} [suggested] in English
 */
export const headingFor = (field, suggested) =>
  phrase(`field.${field}`)
    ? wallText(`field.${field}`)
    : suggested
      ? localized(suggested)
      : titleFrom(field.replace(/\//g, ' '));

/**
 * A suggested panel, with its title and headings in the wall's language.
 * @param {any} panel
 * @param {Offer['captionFor']} [captionFor]
 */
export function withHeadings(panel, captionFor) {
  const headed = (/** @type {any} */ column) =>
    typeof column === 'string'
      ? column
      : { ...column, heading: captionFor?.(column.field) ?? headingFor(column.field, column.heading) };
  return {
    ...panel,
    ...(panel.title && { title: localized(panel.title) }),
    ...(panel.columns && { columns: panel.columns.map(headed) }),
  };
}

/** A key's or a field's name as a title in the wall's language. */
export const titleFrom = (/** @type {string} */ name) => localized(titleOf(name));

/**
 * The title that a panel of one number gets until someone types one, such as "kWh today".
 * @param {any} panel
 * @returns {string | undefined}
 */
export function usualTitle(panel) {
  const name = titleOfSource(panel);
  const { operator = '' } = calculationIn(panel.compute, panel.format === 'percent') ?? {};
  return name && RATIO_TITLES[operator] ? wallText(RATIO_TITLES[operator], { name }) : name;
}

/**
 * @param {any} panel
 * @returns {string | undefined}
 */
function titleOfSource({ kind, key, keys, list, from, metric, field, reduce, over, show, window }) {
  if (from === 'devices' && !metric) return wallText(reduce === 'count' ? 'value.devices' : 'number.title.online');
  const isUseToday = metric && field === 'today';
  const name = [!isUseToday && field, metric, key, keys, list].find((one) => typeof one === 'string');
  const period = isUseToday ? 'today' : kind === 'chart' ? show === 'increase' && (window ?? 'today') : over;
  if (!name) return undefined;
  return PERIODS.includes(period) ? wallText(`number.title.${period}`, { name: titleFrom(name) }) : titleFrom(name);
}

/**
 * @param {string} text
 * @param {string} connection
 * @returns {Promise<{ offers: Offer[], isComplete: boolean }>}
 */
export async function keyOffers(text, connection) {
  const { items, is_complete: isComplete } = await call(
    'GET',
    route`console/keys?text=${text}&connection=${connection}`,
  );
  const offer = (/** @type {any} */ { source, holds, count }) => {
    const label = source.key ?? source.keys ?? source.list;
    return {
      label,
      title: titleFrom(label),
      place: source,
      holds,
      note: source.date
        ? t('source.dated')
        : (holds ?? (count ? t('source.keys', { n: count }) : t(source.list ? 'source.list' : 'source.pattern'))),
    };
  };
  return { offers: items.map(offer), isComplete };
}

/**
 * Each metric over all devices and, for a search, each single reading.
 * @param {string} text
 * @returns {Promise<{ offers: Offer[], isComplete: boolean }>}
 */
export async function deviceOffers(text) {
  const { items, metrics } = await call('GET', route`console/devices?text=${text}`);
  const all = Object.entries(metrics)
    .filter(([metric]) => metric.toLowerCase().includes(text.toLowerCase()))
    .map(([metric, n]) => ({
      label: metric,
      title: titleFrom(metric),
      note: t('source.devices', { n }),
      place: { from: 'devices', metric },
    }));
  /** @type {{ device: string, metric: string, value: unknown, unit?: string }[]} */
  const readings = text ? items.flatMap((/** @type {any} */ device) => device.readings) : [];
  const single = readings.slice(0, MOST_READINGS).map(({ device, metric, value, unit = '' }) => ({
    label: `${device} · ${metric}`,
    title: `${device} ${titleFrom(metric)}`,
    note: `${value} ${unit}`,
    place: { from: 'devices', metric, where: { id: device } },
    rows: [
      ['id', 'value', 'unit'],
      [device, String(value), unit],
    ],
    panels: ['stat', 'gauge', 'chart'].map((kind) => ({ kind })),
  }));
  return { offers: [...all, ...single], isComplete: readings.length <= MOST_READINGS };
}

/**
 * keywall's own panels and sources. The entries with a `place` are sources of rows.
 * @returns {Offer[]}
 */
export function ownOffers() {
  const ready = ['readings', 'devices', 'alarms', 'queues', 'timeline', 'views', 'image'].map((kind) => ({
    label: t(`kind.${kind}`),
    panels: [{ kind, ...(kind === 'image' && { title: wallText('kind.image') }) }],
  }));
  const notices = { label: t('value.notices'), panels: [{ kind: 'notice', title: wallText('tab.notices') }] };
  const text = {
    label: t('source.text'),
    panels: [{ kind: 'notice', title: wallText('kind.notice'), text: wallText('source.welcome') }],
  };
  const rows = ['devices', 'queues', 'pages', 'alarms', 'displays'].map((from) => ({
    label: t(`value.${from}`),
    title: wallText(`value.${from}`),
    note: t('source.as_rows'),
    place: { from },
  }));
  return [notices, text, ...ready, ...rows];
}

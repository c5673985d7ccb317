// Names a chart's series, and says what its points stand for.

import { t } from '../shared/words.js';
import { DAY } from './times.js';

/** @import { Data, Options } from './chart-data.js' */

/**
 * Whether the only series has no name worth showing.
 * @param {Data} data
 */
export const isNameless = ({ series }) =>
  series.filter(({ yesterday }) => !yesterday).length === 1 && ['', 'value'].includes(series[0].name);

/**
 * Whether the figure beside a series is of the whole window, and not its latest value.
 * @param {Options} options
 */
const isOfWindow = ({ show, computed }) => show === 'increase' || show === 'time' || Boolean(computed);

/**
 * Each series' name, marker and colour. Yesterday's has the marker of today's.
 * @type {(data: Data, options: Options) => { series: number, colour: string, name: string, isEarlier: boolean }[]}
 */
export function identities(data, options) {
  const { window, computed } = options;
  const perValue = data.series.some(({ yesterday }) => yesterday) ? 2 : 1;
  const period = typeof window === 'string' ? window : perValue > 1 ? 'today' : computed ? 'overall' : 'total';
  const unnamed = t(`chart.${perValue > 1 || isOfWindow(options) ? period : 'latest'}`);
  const earlier = window === 'yesterday' ? 'earlier.day_before' : 'chart.yesterday';
  const namedEarlier = window === 'yesterday' ? 'chart.day_before' : 'chart.yesterdays';
  return data.series.map(({ name, yesterday = false }, index) => {
    const series = Math.floor(index / perValue);
    const names = isNameless(data) ? [unnamed, t(earlier)] : [name, t(namedEarlier, { name })];
    return {
      series,
      colour: data.series.length > perValue ? String(series) : yesterday ? 'plain' : 'accent',
      name: names[Number(yesterday)],
      isEarlier: yesterday,
    };
  });
}

/**
 * What a point stands for, where that is not simply the value, and the period of the figures beside named series.
 * @type {(data: Data, options: Options) => string[]}
 */
export function captions(data, options) {
  const { series, span } = data;
  const { show, computed, window } = options;
  const per = span?.per ?? (span?.slot_ms ? (span.slot_ms === DAY ? 'day' : 'hour') : undefined);
  const step = per ? t(`chart.per.${per}`) : show && show !== 'mean' ? t('chart.step') : '';
  return [
    typeof window === 'string' && window !== 'today' && !(isNameless(data) && isOfWindow(options))
      ? t(`chart.${window}`)
      : '',
    step && t(`chart.${computed ? 'computed' : (show ?? 'mean')}`, { step }),
    series.some(({ partial }) => partial) ? t('chart.partial') : '',
  ];
}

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
 * Each series' name, marker and colour. Yesterday's has the marker of today's.
 * @type {(data: Data, options: Options) => { series: number, colour: string, name: string, isEarlier: boolean }[]}
 */
export function identities(data, { show, window }) {
  const perValue = data.series.some(({ yesterday }) => yesterday) ? 2 : 1;
  const isTodays = perValue > 1 || (show === 'increase' && window === 'today');
  const unnamed = t(isTodays ? 'chart.today' : show === 'increase' ? 'chart.total' : 'chart.latest');
  return data.series.map(({ name, yesterday = false }, index) => {
    const series = Math.floor(index / perValue);
    const names = isNameless(data) ? [unnamed, t('chart.yesterday')] : [name, t('chart.yesterdays', { name })];
    return {
      series,
      colour: data.series.length > perValue ? String(series) : yesterday ? 'plain' : 'accent',
      name: names[Number(yesterday)],
      isEarlier: yesterday,
    };
  });
}

/**
 * What a point stands for, where that is not simply the value.
 * @type {(data: Data, options: Options) => string[]}
 */
export function captions({ series, span }, { show }) {
  const step = span?.slot_ms
    ? t(span.slot_ms === DAY ? 'chart.day' : 'chart.hour')
    : show && show !== 'mean'
      ? t('chart.step')
      : '';
  return [
    step && t(`chart.${show ?? 'mean'}`, { step }),
    series.some(({ partial }) => partial) ? t('chart.partial') : '',
  ];
}

// Puts an alarm into words for a page. The server words it for receivers in `src/alarms/notify/`.

import { markOf } from './rows.js';
import { grouped, serverText, t } from './words.js';

/**
 * An open or ended alarm, as the server sends it.
 * @typedef {object} Alarm
 * @property {string} id
 * @property {'metric' | 'silent' | 'panel' | 'display' | 'redis' | 'data' | 'connection' | 'broker' | 'overflow'} kind
 * @property {string} subject
 * @property {string} name
 * @property {string} [metric]
 * @property {string} [metric_name]
 * @property {'warning' | 'critical'} level
 * @property {'high' | 'low'} [side]
 * @property {number | string} [value]
 * @property {string} [text]
 * @property {string} [text_zh]
 * @property {string} [cause]
 * @property {number} since
 * @property {number} [until]
 * @property {'normal' | 'silent' | 'removed' | 'changed' | 'dismissed'} [ending]
 * @property {boolean} acknowledged
 * @property {boolean} [muted]
 * @property {boolean} [unconfirmed] nothing is known of its subject now
 */

/**
 * @param {Alarm} alarm
 * @returns {{ name: string, detail: string }}
 */
export function wordsOf(alarm) {
  const { kind, name, cause, side } = alarm;
  if (kind === 'broker') return { name: 'MQTT', detail: t(`mqtt.${cause}`) };
  if (kind === 'data') return { name: 'keywall', detail: t('alarm.data') };
  if (kind === 'redis' || kind === 'connection') {
    return { name: kind === 'redis' ? 'Redis' : name, detail: t(`redis.${cause}`) };
  }
  if (kind !== 'metric' && kind !== 'panel') return { name, detail: t(`alarm.${kind}`) };
  // Only an amount can pass a limit. A value that a state marks may be a fault code.
  const text = serverText(alarm, 'text');
  const value = side ? grouped(text) : text;
  const what = [alarm.metric_name ?? alarm.metric, value].filter(Boolean).join(' ');
  const detail = side ? t(`alarm.${side}`, { what }) : what;
  return { name, detail: alarm.unconfirmed ? t('alarm.unconfirmed', { detail }) : detail };
}

/**
 * The alarm's level with its sign or, if it has ended, how it ended.
 * @param {Alarm} alarm
 */
export function stateOf({ level, ending }) {
  return ending ? t(`alarm.ended.${ending}`) : `${markOf({ level })} ${t(`alarm.${level}`)}`;
}

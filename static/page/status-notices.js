// Lists what is wrong with the server as a whole, the worst first, for the wall's header and the console.

import * as clock from '../shared/clock.js';
import { causeOf, serverText, t } from '../shared/words.js';
import { isKiosk } from './kiosk.js';

/** @import { ServerState } from '../shared/protocol.js' */

/**
 * One fault. `explains` is the cause in a panel's badge that it accounts for, if that is not its headline.
 * @typedef {{ level: 'bad' | 'warn', headline: string, detail?: string, explains?: string }} Notice
 */

/**
 * A kiosk's public is told only that the wall may be old or incomplete. What to do about it is for the operator,
 * who has the console, the log and any page that is no kiosk.
 * @param {ServerState} known
 * @returns {Notice[]}
 */
export function noticesOf({ status, link, heardAt }) {
  if (link === 'offline') {
    const detail = heardAt ? t('server.since', { time: clock.moment(heardAt) }) : t('server.retrying');
    return [{ level: 'bad', headline: t('server.lost'), detail }];
  }
  if (!status) return [];
  const { redis, mqtt, rejected, config, storage, instances, connections = {} } = status;
  /** @type {Notice[]} */
  const all = [];
  // Damaged data is why Redis is down, so one notice covers both and leaves room for the advice.
  if (storage?.cause === 'damaged') {
    all.push({
      level: 'bad',
      headline: t('redis.damaged'),
      detail: forOperator(serverText(storage)),
      explains: redis.cause ? causeOf(redis.cause) : undefined,
    });
  } else if (redis.cause) {
    all.push({ level: 'bad', headline: causeOf(redis.cause), detail: detailOf(serverText(redis)) });
  }
  if (mqtt.cause) all.push({ level: 'bad', headline: t(`mqtt.${mqtt.cause}`), detail: serverText(mqtt) });
  for (const [name, light] of Object.entries(connections)) {
    if (light.cause) {
      all.push({ level: 'bad', headline: causeOf(light.cause, name), detail: detailOf(serverText(light)) });
    }
  }
  if (status.clock) {
    all.push({
      level: 'warn',
      headline: t(`clock.${status.clock.cause}`),
      detail: forOperator(serverText(status.clock)),
    });
  }
  if (storage?.cause === 'repaired' && !isKiosk) {
    all.push({ level: 'warn', headline: t('redis.repaired'), detail: serverText(storage) });
  }
  if (config && (config.cause === 'invalid' || !isKiosk)) {
    all.push({ level: 'warn', headline: t(`config.${config.cause}`), detail: forOperator(serverText(config)) });
  }
  if (instances && !isKiosk) {
    all.push({ level: 'warn', headline: t('instances.different'), detail: serverText(instances) });
  }
  if (rejected) {
    all.push({
      level: 'warn',
      headline: t('rejected', { n: rejected.count }),
      detail: forOperator(serverText(rejected)),
    });
  }
  return all;
}

/**
 * Leaves out of a kiosk a detail such as a command, a path or a parser's complaint.
 * @param {string} detail
 */
function forOperator(detail) {
  return isKiosk ? undefined : detail;
}

/**
 * What Redis's reason adds to its headline.
 * @param {string} reason
 */
function detailOf(reason) {
  return reason.replace(/^Redis [^:：]*(: |：|$)/, '');
}

// The header: link lights, the clock, and whatever is wrong with the wall as a whole.

import * as clock from './clock.js';
import { find, repeat, setAttribute, setText } from './dom.js';
import { t } from './words.js';

/** @typedef {{ level: 'bad' | 'warn', headline: string, detail?: string }} Notice */

/**
 * @param {HTMLElement} masthead
 * @param {import('./stage.js').Known} known
 */
export function drawMasthead(masthead, known) {
  const { status, link } = known;
  const now = clock.now();
  setText(find(masthead, 'time'), clock.timeOfDay(now));
  setText(find(masthead, '.date'), clock.date(now));

  const seen = (/** @type {'redis' | 'mqtt'} */ name) => (link === 'online' && status ? status[name].state : 'unknown');
  const lights = { mqtt: seen('mqtt'), redis: seen('redis'), server: { online: 'up', offline: 'down', connecting: 'unknown' }[link] };
  for (const [name, state] of Object.entries(lights)) {
    setAttribute(find(masthead, `[data-light=${name}]`), 'data-link', state);
  }
  find(masthead, '[data-light=mqtt]').toggleAttribute('hidden', !status || status.mqtt.state === 'off');

  repeat(find(masthead, '.notices'), notices(known), (element, { level, headline, detail = '' }) => {
    setAttribute(element, 'data-level', level);
    setText(find(element, 'strong'), headline);
    setText(find(element, 'span'), detail);
  });
}

/**
 * @param {import('./stage.js').Known} known
 * @returns {Notice[]}
 */
function notices({ status, link, heardAt }) {
  if (link === 'offline') {
    const detail = heardAt ? t('server.since', { time: clock.moment(heardAt) }) : t('server.retrying');
    return [{ level: 'bad', headline: t('server.lost'), detail }];
  }
  if (!status) return [];
  const { redis, mqtt, rejected, config, storage } = status;
  /** @type {Notice[]} */
  const all = [];
  // Damage is why Redis is lost, and its advice needs the room.
  if (storage?.cause === 'damaged') all.push({ level: 'bad', headline: t('redis.damaged'), detail: storage.reason });
  else if (redis.cause) all.push({ level: 'bad', headline: t(`redis.${redis.cause}`), detail: detailOf(redis.reason) });
  if (mqtt.cause) all.push({ level: 'bad', headline: t(`mqtt.${mqtt.cause}`), detail: mqtt.reason });
  if (storage?.cause === 'repaired') all.push({ level: 'warn', headline: t('redis.repaired'), detail: storage.reason });
  if (config) all.push({ level: 'warn', headline: t(`config.${config.cause}`), detail: config.reason });
  if (rejected) all.push({ level: 'warn', headline: t('rejected', { n: rejected.count }), detail: rejected.reason });
  return all;
}

/**
 * What Redis's reason adds to its headline.
 * @param {string} [reason]
 */
function detailOf(reason = '') {
  return reason.replace(/^Redis [^:]*(: |$)/, '');
}

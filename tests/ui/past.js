// A recorded past for a chart, since a test cannot wait for days to go by.

import { waitFor } from './servers.js';

export const HOUR = 3600;
export const DAY = 86_400;
const STEPS = { '1s': 1, '10s': 10, '1m': 60, '5m': 300, '1h': HOUR, '1d': DAY };

/** A made-up zone in which it is now this many hours past midnight, and that midnight in epoch seconds. */
export function zoneAt(hours) {
  const midnight = Math.floor(Date.now() / 1000) - Math.round(hours * HOUR);
  return { midnight, zone: `+${new Date((DAY - (midnight % DAY)) * 1000).toISOString().slice(11, 19)}` };
}

/**
 * Stores `days` days of a key's series. A server that charts only this key shows which series that is.
 * `valueAt` takes the seconds since today's midnight, and gives undefined during an outage.
 */
export async function recordPast({ keywall, redis }, key, { midnight, days }, valueAt) {
  const heads = () => redis.run('KEYS', 'keywall:series:*}').toString().split('\n').filter(Boolean);
  const others = heads();
  const now = Math.floor(Date.now() / 1000);
  const samples = [];
  for (let at = midnight - days * DAY; at < now - 60; at += 60) {
    if (valueAt(at - midnight) !== undefined) samples.push([at, valueAt(at - midnight)]);
  }
  const level = samples.at(-1)[1];
  redis.run('SET', key, `${level}`);
  const scout = await keywall(`panels.scout = { kind = "chart", key = "${key}" }`);
  const head = await waitFor('the series', () => heads().find((name) => !others.includes(name)));
  await scout.kill();
  // Its samples would follow the made-up past, in a zone of their own.
  redis.run('DEL', 'keywall:{series}');

  const open = Object.entries(STEPS).map(([tier, step]) => {
    if (step < 300) return null;
    const buckets = new Map();
    samples.forEach(([at, value], index) => {
      const start = midnight + Math.floor((at - midnight) / step) * step;
      const [before, was] = samples[index - 1] ?? [];
      const [, seconds, counted, first, min, max, sum, increase] = buckets.get(start) ?? [
        start,
        0,
        0,
        value,
        value,
        value,
        0,
        0,
      ];
      const isKnown = before >= start || at - before === 60;
      const rise = isKnown ? Math.max(0, value - was) : 0;
      const time = isKnown ? at - before : 60;
      buckets.set(start, [
        start,
        seconds + 60,
        counted + time,
        first,
        Math.min(min, value),
        Math.max(max, value),
        sum + 60 * value,
        increase + rise,
      ]);
    });
    const all = [...buckets.values()];
    redis.run('RPUSH', `${head}:${tier}`, ...all.slice(-721, -1).map((bucket) => JSON.stringify(bucket)));
    return all.at(-1);
  });
  redis.run('SET', head, JSON.stringify({ at: samples.at(-1)[0] * 1000, counter: { level }, open }));
}

// What panels on other programs' keys cost Redis.

import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../tests/ui/servers.js';
import { call, mebibytes, percentile } from '../rig.js';

const CHANGES = 20;

async function start(rig, fill, count, panels) {
  const redis = await rig.redis('--slowlog-log-slower-than', '100', '--slowlog-max-len', '100000');
  await redis.client.eval(`for n = 1, ${count} do ${fill} end`, 0);
  await redis.client.slowlog('RESET');
  const started = performance.now();
  const server = await rig.keywallWith(redis, `panels = { ${panels} }\nscreens.s.areas = ["p"]`);
  const data = async () => (await call(server, 'panels/p').catch(() => ({}))).data;
  return { redis, server, data, started };
}

/** Of the commands that `change` does not send itself. */
async function costOfChanges(redis, change) {
  await redis.client.config('RESETSTAT');
  for (let n = 1; n <= CHANGES; n++) {
    await change(n);
    await sleep(250);
  }
  const lines = [...(await redis.client.info('commandstats')).matchAll(/cmdstat_(\S+):calls=(\d+),usec=(\d+)/g)];
  const reads = lines.filter(([, name]) => !/^(zadd|hset|config)/.test(name));
  const perChange = (index) => reads.reduce((sum, line) => sum + Number(line[index]), 0) / CHANGES;
  return { 'commands a change': perChange(2), 'Redis ms a change': perChange(3) / 1000 };
}

const longest = async (redis) => ({
  'longest command ms': percentile(
    [0, ...(await redis.client.slowlog('GET', 100_000)).map(([, , micros]) => micros / 1000)],
    1,
  ),
});

export const ranking = {
  title: 'the top ten of a zset of a million',
  async run(rig) {
    const { redis, data } = await start(
      rig,
      "redis.call('ZADD', 'z', n, 'member' .. n)",
      1e6,
      'p = { kind = "bars", key = "z", limit = 10 }',
    );
    const cost = await costOfChanges(redis, async (n) => {
      await redis.client.zadd('z', 2e6 + n, 'top');
      await waitFor('the ranking', async () => (await data()).items[0]?.value === 2e6 + n);
    });
    return { ...cost, ...(await longest(redis)) };
  },
};

export const pattern = {
  title: 'a sum over 10,000 hashes, among 100,000 keys',
  async run(rig) {
    const fill =
      "redis.call('HSET', (n % 10 == 0 and 'meter:' or 'other:') .. n, 'kw', 1, 'site', 'North', 'name', 'Meter ' .. n)";
    const { redis, server, data, started } = await start(
      rig,
      fill,
      1e5,
      'p = { kind = "stat", keys = "meter:*", field = "kw", reduce = "sum" }',
    );
    await waitFor('the first sum', async () => (await data())?.value === 10_000);
    const seconds = (performance.now() - started) / 1000;
    // keywall also scans once at start for queues that other programs made.
    const scans = async () => (await redis.client.info('commandstats')).match(/cmdstat_scan:calls=\d+/)[0];
    await waitFor('the scans to end', async () => (await scans()) === (await sleep(1500).then(scans)));
    const cost = await costOfChanges(redis, async (n) => {
      await redis.client.hset(`meter:${n * 10}`, 'kw', 2);
      await waitFor('the sum', async () => (await data()).value === 10_000 + n);
    });
    return { 'seconds to the first sum': seconds, ...cost, ...(await longest(redis)), MiB: mebibytes(server, 'VmHWM') };
  },
};

export const wholeKeys = {
  title: 'sums over a hash, a set, a zset, a list and a stream of 50,000 each',
  async run(rig) {
    const fill =
      "redis.call('HSET', 'p', n, n) redis.call('SADD', 's', n .. '.0') redis.call('ZADD', 'z', n, n) redis.call('RPUSH', 'l', n) redis.call('XADD', 'x', n .. '-0', 'value', n, 'site', 'North')";
    const keys = ['p', 's', 'z', 'l', 'x'];
    const { redis, server } = await start(
      rig,
      fill,
      5e4,
      keys.map((key) => `${key} = { kind = "stat", key = "${key}", reduce = "sum" }`).join(', '),
    );
    for (const key of keys) {
      await waitFor(
        `the sum of ${key}`,
        async () => (await call(server, `panels/${key}`).catch(() => ({}))).data?.value === 1_250_025_000,
      );
    }
    await sleep(10_000);
    return { ...(await longest(redis)), MiB: mebibytes(server, 'VmHWM') };
  },
};

export const unneeded = {
  title: '200 panels that no screen, chart or limit needs, whose keys all change, for 7 s',
  async run(rig) {
    const redis = await rig.redis();
    const ids = Array.from({ length: 200 }, (_, n) => `p${n}`);
    const monitor = await redis.client.monitor();
    rig.cleanups.push(() => monitor.disconnect());
    let reads = 0;
    monitor.on('monitor', (_, words) => (reads += words[0] !== 'mset' && words.some((word) => word.includes('idle:'))));
    const server = await rig.keywallWith(
      redis,
      ids
        .map((id, n) => `panels.${id} = { kind = "${['stat', 'bars', 'table', 'gauge'][n % 4]}", key = "idle:${id}" }`)
        .join('\n'),
    );
    for (let round = 1; round <= 7; round++) {
      await redis.client.mset(ids.flatMap((id) => [`idle:${id}`, round])).then(() => sleep(1000));
    }
    const unasked = reads;
    const started = performance.now();
    if ((await call(server, 'panels/p0')).data.value !== 7) throw new Error('the first answer is not current');
    return { 'commands on their keys': unasked, 'ms to the first answer': performance.now() - started };
  },
};

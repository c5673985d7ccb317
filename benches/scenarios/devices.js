// From a posted reading to its tile or banner, and what it costs Redis.

import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from '@playwright/test';
import { waitFor } from '../../tests/ui/servers.js';
import { call, mebibytes, percentile } from '../rig.js';

const DEVICES = 20_000;
const A_POST = 2000;
const SECONDS = 8;
const SETTINGS = `metrics.t.critical_above = 100
panels.sum = { kind = "stat", from = "devices", metric = "t", reduce = "sum" }
panels.online = { kind = "gauge", from = "devices", reduce = "avg" }
screens.s.areas = ["readings devices", "sum online"]`;

export const tiles = {
  title: '20,000 devices, each posted once a second',
  scales: true,
  async run(rig, _, scale) {
    const redis = await rig.redis(
      '--appendonly',
      'yes',
      '--auto-aof-rewrite-percentage',
      '0',
      '--slowlog-log-slower-than',
      '1000',
    );
    const wall = await rig.keywallWith(redis, SETTINGS);
    const devices = DEVICES * scale;
    const each = A_POST * scale;
    const aofBytes = async () => Number((await redis.client.info('persistence')).match(/aof_current_size:(\d+)/)[1]);
    const shown = async () => (await call(wall, 'panels/devices')).data;
    const post = (first, value) =>
      call(
        wall,
        'readings',
        Array.from({ length: each }, (__, n) => `{"device":"TH-${first + n}","t":${value}}`).join('\n'),
      );
    const postAll = async (second) => {
      const started = performance.now();
      for (let first = 0; first < devices; first += each) {
        await sleep(started + (1000 * first) / devices - performance.now());
        await post(first, 20 + (second % 7) / 10);
      }
      await sleep(started + 1000 - performance.now());
    };
    const timeUntil = async (isShown) => {
      const started = performance.now();
      await waitFor('the tiles', async () => isShown(await shown()));
      return performance.now() - started;
    };

    for (let first = 0; first < devices; first += each) await post(first, 20);
    const firstTiles = await timeUntil((data) => data.reporting === devices);
    const before = await aofBytes();
    const delays = [];
    await redis.client.slowlog('reset');
    let isPosting = true;
    const probing = (async () => {
      for (let value = 101; isPosting; value++) {
        await call(wall, 'readings', { device: 'TH-0', 'probe.t': value });
        delays.push(await timeUntil((data) => data.items[0].metrics[0].value === value));
      }
    })();
    for (let second = 0; second < SECONDS; second++) await postAll(second);
    isPosting = false;
    await probing;
    const slowest = Math.max(0, ...(await redis.client.slowlog('get', 128)).map(([, , micros]) => micros / 1000));
    return {
      'all first tiles, ms': firstTiles,
      'to the tile: p50 ms': percentile(delays, 0.5),
      'the longest': Math.max(...delays),
      'AOF bytes a reading': ((await aofBytes()) - before) / (devices * SECONDS),
      'longest command, ms': slowest,
      'peak MiB': mebibytes(wall, 'VmHWM'),
    };
  },
};

export const banner = {
  title: 'From a posted reading to the banner in Chromium',
  async run(rig) {
    const wall = await rig.keywallWith(await rig.redis(), SETTINGS);
    const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
    rig.cleanups.push(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
    const delays = [];
    await page.goto(`http://127.0.0.1:${wall.port}/`);
    const until = (isHidden) =>
      page.evaluate(async (wanted) => {
        while (globalThis.document.querySelector('.banner').hidden !== wanted) {
          await new Promise((done) => globalThis.setTimeout(done, 5));
        }
        return Date.now();
      }, isHidden);
    for (let round = 0; round < 30; round++) {
      // Another reading just before makes it wait for the next save.
      await call(wall, 'readings', { device: 'other', t: 20 });
      await sleep(10 * round);
      const sentAt = Date.now();
      await call(wall, 'readings', { device: 'hot', t: 120 });
      delays.push((await until(false)) - sentAt);
      await call(wall, 'readings', { device: 'hot', t: 20 });
      await until(true);
    }
    return { 'p50 ms': percentile(delays, 0.5), 'the longest': Math.max(...delays) };
  },
};

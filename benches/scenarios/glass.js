// From a write in Redis to the row that a visitor sees.

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { newPage, openWall } from '../browser.js';
import { call, percentile } from '../rig.js';

const KEY = 'keywall:{readings}';
const now = () => performance.timeOrigin + performance.now();
const reading = (value) => ({
  device: `sensor-${value % 40}`,
  metric: 'temperature',
  value,
  unit: 'C',
  ts: Date.now(),
});
const push = (redis, value) =>
  redis.client
    .multi()
    .lpush(KEY, JSON.stringify(reading(value)))
    .ltrim(KEY, 0, 9)
    .exec();

/** A row counts as painted when the frame after the one that holds it begins. */
async function watchRows(rig) {
  const redis = await rig.redis();
  const wall = await rig.keywall(redis);
  const { page, received } = await newPage(rig);
  for (let n = 0; n < 10; n++) await push(redis, 0);
  await openWall(page, `http://127.0.0.1:${wall.port}/`);
  await page.evaluate(() => {
    const list = document.querySelector('[data-panel=readings] .content');
    let last;
    window.painted = [];
    new MutationObserver(() => {
      const value = Number(list.querySelector('[data-row] .value').textContent.replaceAll(',', ''));
      if (value !== last) {
        requestAnimationFrame(() =>
          requestAnimationFrame(() => window.painted.push([value, performance.timeOrigin + performance.now()])),
        );
      }
      last = value;
    }).observe(list, { subtree: true, childList: true, characterData: true });
  });
  await sleep(1000);
  return { redis, wall, page, received };
}

async function delaysOf(page, writtenAt) {
  await page.waitForFunction((last) => window.painted.at(-1)?.[0] === last, writtenAt.length);
  const painted = await page.evaluate(() => window.painted.filter(([value]) => value));
  return {
    paints: painted.length,
    delays: writtenAt.map((at, index) => painted.find(([value]) => value > index)[1] - at),
  };
}

export const glass = {
  title: 'from a write in Redis to the painted row, 2 writes a second',
  async run(rig) {
    const { redis, page } = await watchRows(rig);
    const writtenAt = [];
    while (writtenAt.length < 40) {
      await push(redis, writtenAt.push(now()));
      await sleep(450 + 100 * Math.random());
    }
    const { delays } = await delaysOf(page, writtenAt);
    return {
      'p50 ms': percentile(delays, 0.5),
      'p90 ms': percentile(delays, 0.9),
      'longest ms': percentile(delays, 1),
    };
  },
};

const flooded = (how, write) => ({
  title: `one page on the default screen, 200 ${how} a second`,
  async run(rig) {
    const watched = await watchRows(rig);
    const writtenAt = [];
    const seconds = 10;
    const plain = new WebSocket(`ws://127.0.0.1:${watched.wall.port}/ws?panels=readings`);
    await once(
      plain.on('error', () => {}),
      'open',
    );
    let messages = 0;
    plain.on('message', () => messages++);
    const started = now();
    const before = watched.received.socket;
    while (writtenAt.length < 200 * seconds) {
      await write(watched, writtenAt.push(now()));
      await sleep(Math.max(0, started + 5 * writtenAt.length - now()));
    }
    const elapsed = (now() - started) / 1000;
    const { paints, delays } = await delaysOf(watched.page, writtenAt);
    plain.terminate();
    return {
      'writes a second': writtenAt.length / elapsed,
      'KB a second': (watched.received.socket - before) / 1000 / elapsed,
      'repaints a second': paints / elapsed,
      'p90 ms': percentile(delays, 0.9),
      'messages a second to plain /ws': messages / elapsed,
    };
  },
});

export const flood = flooded('writes to the list', ({ redis }, value) => push(redis, value));
export const postedFlood = flooded(
  'posted readings of 40 devices',
  ({ wall }, value) => void call(wall, 'readings', reading(value)),
);

// Page views over 100,000 pages.

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { freePort, waitFor } from '../../tests/ui/servers.js';
import { call, metric, percentile } from '../rig.js';

const PAGES = 100_000;

const untilFolded = (server, total) =>
  waitFor(`a total of ${total}`, async () => (await call(server, 'views')).total === total);

export const views = {
  title: 'one page view a request, 64 connections',
  peers: ['webdis'],
  scales: true,
  async run(rig, name, scale) {
    const redis = await rig.redis();
    const port = await freePort();
    const config = {
      redis_host: '127.0.0.1',
      redis_port: redis.port,
      http_host: '127.0.0.1',
      http_port: port,
      threads: 1,
      verbosity: 0,
      logfile: 'log',
    };
    const server = await (name === 'keywall'
      ? rig.keywall(redis)
      : rig.start(port, ['webdis', 'webdis.json'], { 'webdis.json': JSON.stringify(config) }));
    const method = name === 'keywall' ? 'POST' : 'GET';
    const path = name === 'keywall' ? '/api/v1/views/p' : '/INCR/p';
    server.write(
      'wrk.lua',
      `request = function() return "${method} ${path}" .. math.random(${PAGES * scale}) .. " HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n" end`,
    );
    const { stdout } = await promisify(execFile)('wrk', [
      '-t1',
      '-c64',
      '-d6s',
      '-s',
      join(server.dir, 'wrk.lua'),
      `http://127.0.0.1:${server.port}`,
    ]);
    if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(stdout);
    if (name === 'keywall') {
      // Requests in flight when wrk stops are counted by keywall and not by wrk.
      const answered = Number(stdout.match(/(\d+) requests in/)[1]);
      const accepted = await metric(server, 'views_accepted_total');
      if (accepted < answered || accepted > answered + 64) throw new Error(`${accepted} views counted of ${answered}`);
      await untilFolded(server, accepted);
    }
    return { 'views a second': Number(stdout.match(/Requests\/sec:\s+([\d.]+)/)[1]) };
  },
};

export const viewBatches = {
  title: 'batches of 1,000 pages, offered at 150,000 views a second for 10 s',
  scales: true,
  async run(rig, _, scale) {
    const redis = await rig.redis('--slowlog-log-slower-than', '200', '--slowlog-max-len', '100000');
    const server = await rig.keywall(redis);
    const perSecond = 150 * scale;
    const batch = (_, index) =>
      JSON.stringify(Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`p${index * 1000 + n}`, 1])));
    const batches = Array.from({ length: (PAGES * scale) / 1000 }, batch);
    const started = performance.now();
    for (let sent = 0; sent < perSecond * 10; sent++) {
      const early = started + (1000 * sent) / perSecond - performance.now();
      if (early > 0) await sleep(early);
      await call(server, 'views', batches[sent % batches.length]);
    }
    await untilFolded(server, perSecond * 10_000);
    const seconds = (performance.now() - started) / 1000;
    const held = (await redis.client.slowlog('GET', 100_000)).map(([, , micros]) => micros / 1000);
    return {
      'views a second, until all are in the totals': (perSecond * 10_000) / seconds,
      'script p99 ms': percentile(held, 0.99),
      'longest ms': percentile(held, 1),
    };
  },
};

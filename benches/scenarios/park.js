// The demo's park: what it costs one weak display, and what a thousand displays cost the server.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { BINARY, freePort, waitFor } from '../../tests/ui/servers.js';
import { newPage, openWall } from '../browser.js';
import { drive } from '../drive.js';
import { here, mebibytes } from '../rig.js';

const SOCKET = '/ws?screen=park&pace=400';
const SECONDS = 20;
const example = (name) => readFileSync(here(`../docs/examples/${name}`), 'utf8');

/** The simulation follows the clock, so the zone is one in which it is mid-morning. */
async function startDemo(rig, redis, cores, ...flags) {
  const port = await freePort();
  const offset = ((10 - new Date().getUTCHours() + 36) % 24) - 12;
  const zone = `--timezone=${offset < 0 ? '-' : '+'}${String(Math.abs(offset)).padStart(2, '0')}:00`;
  const demo = await rig.start(
    port,
    [BINARY, 'demo', '--listen', port, '--redis', `127.0.0.1:${redis.port}`, zone, ...flags],
    {},
    cores,
  );
  await waitFor('the demo', () => demo.log.includes('keywall is at'));
  return demo;
}

async function servePeer(rig) {
  const files = {
    '/': ['text/html', readFileSync(here('peers/echarts.html'))],
    '/echarts.js': ['text/javascript', readFileSync(here('peers/echarts.js'))],
    '/echarts.min.js': ['text/javascript', readFileSync(here('node_modules/echarts/dist/echarts.min.js'))],
    '/site.svg': ['image/svg+xml', example('site.svg')],
  };
  const server = createServer((request, response) => {
    const [type, body] = files[request.url.split('?')[0]] ?? ['text/plain', ''];
    response.writeHead(200, { 'content-type': type, 'content-encoding': 'gzip' }).end(gzipSync(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  rig.cleanups.push(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

export const parkPage = {
  title: `the park in Chromium with the CPU slowed four times, for ${SECONDS} s`,
  peers: ['ECharts', 'bare text'],
  async run(rig, name) {
    const peer = await servePeer(rig);
    const demo = await startDemo(rig, await rig.redis(), '0', '--allow-origin', peer);
    const { page, devtools, received } = await newPage(rig);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error));
    const socket = encodeURIComponent(`ws://127.0.0.1:${demo.port}${SOCKET}`);
    await openWall(
      page,
      name === 'keywall'
        ? `http://127.0.0.1:${demo.port}/s/park`
        : `${peer}/?socket=${socket}${name === 'ECharts' ? '' : '&bare'}`,
    );
    await sleep(3000);
    await devtools.send('Network.disable');
    await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
    await devtools.send('Emulation.setCPUThrottlingRate', { rate: 4 });
    await page.evaluate(() => {
      window.longTasks = [];
      new PerformanceObserver((list) =>
        window.longTasks.push(...list.getEntries().map(({ duration }) => duration)),
      ).observe({ type: 'longtask' });
    });
    const spent = async () =>
      Object.fromEntries(
        (await devtools.send('Performance.getMetrics')).metrics.map(({ name: part, value }) => [part, value]),
      );
    const before = await spent();
    const after = await sleep(1000 * SECONDS).then(spent);
    if (faults.length) throw faults[0];
    const share = (part) => (1000 * (after[part] - before[part])) / SECONDS;
    const longTasks = await page.evaluate(() => window.longTasks);
    return {
      'main thread, ms a second': share('TaskDuration'),
      'of which script': share('ScriptDuration'),
      'style and layout': share('RecalcStyleDuration') + share('LayoutDuration'),
      'KB to load': received.http / 1000,
      'tasks over 50 ms': longTasks.length,
      'the longest of those': Math.max(0, ...longTasks),
    };
  },
};

export const parkScreens = {
  title: '1,000 screens on the park',
  peers: ['Bun'],
  async run(rig, name) {
    const redis = await rig.redis();
    const demo = await startDemo(rig, redis, '1');
    const settings = example('showcase.toml')
      .replaceAll('"park:', '"keywall-demo:park:')
      .replace('"site.svg"', JSON.stringify(here('../docs/examples/site.svg')));
    const port = await freePort();
    const server =
      name === 'keywall'
        ? await rig.keywallWith(redis, settings, '--prefix', 'keywall-demo')
        : await rig.start(port, [
            here('node_modules/.bin/bun'),
            here('peers/relay.js'),
            port,
            `ws://127.0.0.1:${demo.port}${SOCKET}`,
          ]);
    const { cpu, elapsed, behind, bytes } = await drive(
      { redis, server, writeTo: ['redis', redis.port] },
      { path: SOCKET, clients: 1000, rate: 0, seconds: 10 },
    );
    return {
      'CPU %': cpu / elapsed / 1e4,
      'peak MiB': mebibytes(server, 'VmHWM'),
      'MiB that is not program files': mebibytes(server, 'RssAnon'),
      'KB a second to each': bytes / 1e6 / elapsed,
      'clients refused': behind,
    };
  },
};

// From a write in Redis to many sockets.

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../tests/ui/servers.js';
import { LOAD, drive } from '../drive.js';
import { commandCount, here, mebibytes } from '../rig.js';

const ALL = ['Bun', 'nchan', 'Node ws', 'floor'];

const nchanConfig = (port) => `load_module /usr/lib/nginx/modules/ngx_nchan_module.so;
daemon off; master_process off; pid nginx.pid; events { worker_connections 15000; }
http { access_log off; client_body_temp_path tmp; proxy_temp_path tmp;
  fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server { listen 127.0.0.1:${port} backlog=4096; nchan_channel_id wall;
    location /pub { nchan_publisher; nchan_message_buffer_length 1; } location /ws { nchan_subscriber websocket; } } }`;

async function startContender(rig, name, redisCores = rig.cores) {
  const redis = await rig.redisOn(redisCores);
  const port = await freePort();
  const filler = JSON.stringify({
    device: 'sensor-00',
    metric: 'temperature',
    value: 0,
    unit: 'C',
    ts: 1_760_000_000_000,
  });
  await redis.client.lpush('keywall:{readings}', ...Array(10).fill(filler));
  const server = await {
    keywall: () => rig.keywall(redis),
    Bun: () => rig.start(port, [here('node_modules/.bin/bun'), here('peers/bun.js'), port, redis.port]),
    'Node ws': () => rig.start(port, ['node', here('peers/ws.js'), port, redis.port]),
    nchan: () =>
      rig.start(port, ['nginx', '-p', '.', '-e', 'stderr', '-c', 'nginx.conf'], { 'nginx.conf': nchanConfig(port) }),
    floor: () => rig.start(port, [LOAD, 'floor', port]),
  }[name]();
  return { redis, server, writeTo: ['nchan', 'floor'].includes(name) ? ['http', port] : ['redis', redis.port] };
}

const steady = (clients, rate, { peers = ALL, cores = '0' } = {}) => ({
  title: `${clients.toLocaleString('en')} clients, ${rate} writes a second${cores === '0' ? '' : ', on both cores'}`,
  peers,
  scales: cores === '0',
  async run(rig, name, scale) {
    rig.cores = cores;
    const contender = await startContender(rig, name);
    const seconds = 6;
    const { cpu, p50, p99, behind } = await drive(contender, { clients: clients * scale, rate, seconds });
    const peak = mebibytes(contender.server, 'VmHWM');
    return {
      'CPU µs a delivery': cpu / (clients * scale * rate * seconds),
      'p50 ms': p50,
      'p99 ms': p99,
      'peak MiB': peak,
      'clients left behind': behind,
    };
  },
});

export const thousand = steady(1000, 10);
export const tenThousand = steady(10_000, 2);
export const bothCores = steady(10_000, 2, { peers: ['Bun'], cores: '0,1' });

export const single = {
  title: 'one client, 20 writes a second',
  peers: ['Bun', 'Node ws'],
  async run(rig, name) {
    const { p50, p99 } = await drive(await startContender(rig, name), { clients: 1, rate: 20, seconds: 6 });
    return { 'p50 ms': p50, 'p99 ms': p99 };
  },
};

const stormWith = (redisCores) => ({
  title: `20,000 writes a second, 100 clients, Redis on ${redisCores === '0' ? 'the same' : 'the other'} core`,
  peers: ['Bun'],
  scales: true,
  async run(rig, name, scale) {
    const { cpu, elapsed, p99, behind } = await drive(await startContender(rig, name, redisCores), {
      clients: 100,
      rate: 20_000 * scale,
      seconds: 4,
    });
    return { 'CPU %': cpu / elapsed / 1e4, 'p99 ms': p99, 'clients left behind': behind };
  },
});

export const storm = stormWith('0');
export const stormApart = stormWith('1');

export const reconnects = {
  title: '10,000 clients all reconnecting, eleven times',
  peers: ['Bun'],
  rounds: 1,
  async run(rig, name) {
    const contender = await startContender(rig, name);
    const sizes = [];
    for (let round = 0; round <= 10; round++) {
      await contender.redis.client.del('keywall:{readings}');
      await drive(
        contender,
        { clients: 10_000, rate: 2, seconds: 1 },
        () => (sizes[round] = mebibytes(contender.server)),
      );
    }
    return { 'MiB at first': sizes[0], 'after 5': sizes[5], 'after 10': sizes[10] };
  },
};

/** The kernel's send queue of each connection that the server holds. */
function sendQueues({ port }) {
  const rows = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const held = rows.filter(([, local = '', , state]) => parseInt(local.split(':')[1], 16) === port && state === '01');
  return held.map((row) => parseInt(row[4], 16) / 2 ** 20);
}

export const stalled = {
  title: '50 clients that never read and 10 that do, 500 writes a second for 30 s',
  peers: ['Bun'],
  rounds: 1,
  async run(rig, name) {
    const contender = await startContender(rig, name);
    const sizes = [];
    const queues = [];
    const { p99, behind } = await drive(contender, { clients: 10, stalled: 50, rate: 500, seconds: 30 }, () => {
      sizes.push(mebibytes(contender.server));
      queues.push(sendQueues(contender.server));
    });
    return {
      'RSS growth MiB': Math.max(...sizes) - sizes[0],
      'send queues MiB': Math.max(...queues.map((all) => all.reduce((sum, size) => sum + size, 0))),
      'stalled, still open': queues.at(-1).length - 10,
      "others' p99 ms": p99,
      'others left behind': behind,
    };
  },
};

export const commands = {
  title: "Redis commands a second with the default screen, the writer's own included",
  rounds: 1,
  async run(rig) {
    const figures = {};
    const contender = await startContender(rig, 'keywall');
    for (const clients of [1, 10_000]) {
      await contender.redis.client.del('keywall:{readings}');
      figures[`2 writes a second to ${clients}`] = (
        await drive(contender, { clients, rate: 2, seconds: 12 })
      ).commandRate;
    }
    const before = await commandCount(contender.redis);
    await sleep(12_000);
    return { ...figures, 'nothing changing': ((await commandCount(contender.redis)) - before) / 12 };
  },
};

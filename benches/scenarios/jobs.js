// Jobs, beside BullMQ. The producer and the workers run in this process.

import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import WebSocket from 'ws';
import { waitFor } from '../../tests/ui/servers.js';
import { call, commandCount, metric, percentile } from '../rig.js';

/** Starts workers that pass each payload to `onDone` once it is acknowledged, and returns a function that adds jobs. */
async function startQueue(rig, name, { onClaim = () => {}, onDone = () => {} }) {
  const redis = await rig.redis();
  if (name === 'BullMQ') {
    const queue = new Queue('q', { connection: rig.connect(redis.port) });
    const worker = new Worker('q', async (job) => onClaim(job.data), {
      connection: rig.connect(redis.port),
      concurrency: 100,
    });
    rig.cleanups.push(() => worker.close(true));
    await worker
      .on('completed', onDone)
      .on('error', () => {})
      .waitUntilReady();
    const options = (payload) => ({
      removeOnComplete: true,
      ...(payload.due && { delay: payload.due - Date.now(), timestamp: Date.now() }),
    });
    return (payloads) => queue.addBulk(payloads.map((data) => ({ name: 'job', data, opts: options(data) })));
  }
  const server = await rig.keywall(redis);
  const work = async () => {
    for (;;) {
      const { jobs = [] } = await call(server, 'queues/q/batch/claim', { count: 100, wait_ms: 1000 });
      jobs.forEach((job) => onClaim(job.payload));
      const { acked } = await call(
        server,
        'queues/q/batch/ack',
        jobs.map(({ id, token }) => ({ id, token })),
      );
      for (let count = 0; count < acked; count++) onDone();
    }
  };
  // They end when the server does.
  for (let worker = 0; worker < 4; worker++) work().catch(() => {});
  return (payloads) =>
    call(
      server,
      'queues/q/batch/jobs',
      payloads.map((payload) => ({ payload, run_at: payload.due })),
    );
}

export const jobs = {
  title: '40,000 jobs, from enqueue to ack, added 1,000 at a time',
  peers: ['BullMQ'],
  scales: true,
  async run(rig, name, scale) {
    let done = 0;
    let endedAt = 0;
    const total = 40_000 * scale;
    const add = await startQueue(rig, name, { onDone: () => ++done === total && (endedAt = performance.now()) });
    const started = performance.now();
    for (let sent = 0; sent < total; sent += 1000) {
      await add(Array.from({ length: 1000 }, (_, n) => ({ order: sent + n, to: 'someone@example.com' })));
    }
    await waitFor('every job', () => endedAt, 120_000);
    return { 'jobs a second': (1000 * total) / (endedAt - started) };
  },
};

export const lateness = {
  title: '300 delayed jobs, from due time to a waiting worker',
  peers: ['BullMQ'],
  scales: true,
  async run(rig, name, scale) {
    const late = [];
    const add = await startQueue(rig, name, {
      onClaim: ({ due }) => late.push(performance.timeOrigin + performance.now() - due),
    });
    await add(Array.from({ length: 300 * scale }, (_, n) => ({ due: Date.now() + 500 + n * 17 })));
    await waitFor('every job', () => late.length === 300 * scale);
    return { 'earliest ms': percentile(late, 0), 'p50 ms': percentile(late, 0.5), 'p99 ms': percentile(late, 0.99) };
  },
};

export const timeline = {
  title: 'the timeline and queues panels over a million delayed jobs',
  scales: true,
  rounds: 1,
  async run(rig, _, scale) {
    const redis = await rig.redis();
    const fill = "for n = 1, ARGV[2] do redis.call('ZADD', KEYS[1], ARGV[1] + math.random(7200000), n) end";
    await redis.client.eval(fill, 1, 'keywall:queue:{q}:delayed', Date.now() + 120_000, 1e6 * scale);
    await redis.client.zadd('keywall:{queues}', 0, 'q');
    const server = await rig.keywall(redis);
    await redis.client.config('RESETSTAT');
    const before = await metric(server, 'panel_reads_total');
    await sleep(9000);
    // All of Redis's time, as if the timeline, one of the six panels, had used it alone.
    const micros = [...(await redis.client.info('commandstats')).matchAll(/,usec=(\d+)/g)].reduce(
      (sum, [, used]) => sum + Number(used),
      0,
    );
    return {
      'Redis ms a refresh, at most': micros / 1000 / (((await metric(server, 'panel_reads_total')) - before) / 6),
    };
  },
};

export const manyQueues = {
  title:
    '256 queues with a ready job and 30 delayed ones each, 10 delayed jobs a second into one, a screen open, for a minute',
  rounds: 1,
  async run(rig) {
    const redis = await rig.redis();
    const server = await rig.keywall(redis);
    const jobs = Array.from({ length: 31 }, (_, n) => ({ payload: n, delay_ms: n && 600_000 + 60_000 * n }));
    for (let queue = 0; queue < 256; queue++) await call(server, `queues/q${queue}/batch/jobs`, jobs);
    const screen = new WebSocket(`ws://127.0.0.1:${server.port}/ws?pace=400`).on('error', () => {});
    rig.cleanups.push(() => screen.terminate());
    await sleep(4000);
    const before = await commandCount(redis);
    const started = performance.now();
    for (let n = 1; n <= 600; n++) {
      await call(server, 'queues/q7/jobs', { payload: n, delay_ms: 1_800_000 });
      await sleep(Math.max(0, started + 100 * n - performance.now()));
    }
    const rate = ((await commandCount(redis)) - before) / ((performance.now() - started) / 1000);
    await waitFor(
      'the last job to count',
      async () => (await call(server, 'panels/timeline')).data.total === 256 * 30 + 600,
    );
    return { 'Redis commands a second': rate };
  },
};

export const largeJobs = {
  title: 'promoting 200 jobs of 256 KB that fall due together',
  async run(rig) {
    const redis = await rig.redis('--slowlog-log-slower-than', '100', '--slowlog-max-len', '100000');
    const server = await rig.keywall(redis);
    const due = Date.now() + 8000;
    for (let n = 0; n < 200; n++) {
      await call(server, 'queues/q/jobs', { payload: `${n}`.padEnd(256_000, 'x'), run_at: due });
    }
    await sleep(due - Date.now() - 200);
    await redis.client.slowlog('RESET');
    await waitFor('every job', async () => (await redis.client.llen('keywall:queue:{q}:ready')) === 200);
    const lateMs = Date.now() - due;
    const scripts = (await redis.client.slowlog('GET', 100_000)).filter(([, , , [name]]) => /^eval/i.test(name));
    return {
      'longest script ms': percentile(
        scripts.map(([, , micros]) => micros / 1000),
        1,
      ),
      'until all are ready, ms': lateMs,
    };
  },
};

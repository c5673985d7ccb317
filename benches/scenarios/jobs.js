// Jobs, beside BullMQ. The producer and the workers run in this process.

import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { waitFor } from '../../tests/ui/servers.js';
import { call, metric, percentile } from '../rig.js';

/** Starts workers that pass each payload to `onDone` once it is acknowledged, and returns a function that adds jobs. */
async function startQueue(rig, name, { onClaim = () => {}, onDone = () => {} }) {
  const redis = await rig.redis();
  if (name === 'BullMQ') {
    const queue = new Queue('q', { connection: rig.connect(redis.port) });
    const worker = new Worker('q', async (job) => onClaim(job.data), { connection: rig.connect(redis.port), concurrency: 100 });
    rig.cleanups.push(() => worker.close(true));
    await worker.on('completed', onDone).on('error', () => {}).waitUntilReady();
    const options = (payload) => ({ removeOnComplete: true, ...(payload.due && { delay: payload.due - Date.now(), timestamp: Date.now() }) });
    return (payloads) => queue.addBulk(payloads.map((data) => ({ name: 'job', data, opts: options(data) })));
  }
  const server = await rig.keywall(redis);
  const work = async () => {
    for (;;) {
      const { jobs = [] } = await call(server, 'queues/q/batch/claim', { count: 100, wait_ms: 1000 });
      jobs.forEach((job) => onClaim(job.payload));
      const { acked } = await call(server, 'queues/q/batch/ack', jobs.map(({ id, token }) => ({ id, token })));
      for (let count = 0; count < acked; count++) onDone();
    }
  };
  // They end when the server does.
  for (let worker = 0; worker < 4; worker++) work().catch(() => {});
  return (payloads) => call(server, 'queues/q/batch/jobs', payloads.map((payload) => ({ payload, run_at: payload.due })));
}

export const jobs = {
  title: '40,000 jobs, from enqueue to ack, added 1,000 at a time',
  peers: ['BullMQ'],
  scales: true,
  async run(rig, name, scale) {
    let [done, endedAt] = [0, 0];
    const total = 40_000 * scale;
    const add = await startQueue(rig, name, { onDone: () => ++done === total && (endedAt = performance.now()) });
    const started = performance.now();
    for (let sent = 0; sent < total; sent += 1000) await add(Array.from({ length: 1000 }, (_, n) => ({ order: sent + n, to: 'someone@example.com' })));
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
    const add = await startQueue(rig, name, { onClaim: ({ due }) => late.push(performance.timeOrigin + performance.now() - due) });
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
    const micros = [...(await redis.client.info('commandstats')).matchAll(/,usec=(\d+)/g)].reduce((sum, [, used]) => sum + Number(used), 0);
    return { 'Redis ms a refresh, at most': micros / 1000 / (((await metric(server, 'panel_reads_total')) - before) / 6) };
  },
};

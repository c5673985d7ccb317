// Runs the load program: many sockets, and numbered writes.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { commandCount, cpuMicros } from './rig.js';

export const LOAD = process.env.LOAD_BINARY;

/** Runs the load. `watch` is called often while it writes, and once more at its end. */
export async function drive(
  { redis, server, writeTo },
  { path = '/ws?panels=readings', clients, stalled = 0, rate, seconds },
  watch,
) {
  const load = spawn(LOAD, [server.port, path, clients, stalled, rate, seconds, ...writeTo], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface(load.stdout)[Symbol.asyncIterator]();
  const sample = async () => (
    await lines.next(),
    { cpu: cpuMicros(server), at: performance.now(), commands: await commandCount(redis) }
  );
  const before = await sample();
  watch?.();
  const watcher = watch && setInterval(watch, 250);
  const after = await sample();
  const result = JSON.parse((await lines.next()).value);
  clearInterval(watcher);
  watch?.();
  load.stdin.end();
  await once(load, 'exit');
  const elapsed = (after.at - before.at) / 1000;
  return { ...result, cpu: after.cpu - before.cpu, elapsed, commandRate: (after.commands - before.commands) / elapsed };
}

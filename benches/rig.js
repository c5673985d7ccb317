// One measurement's servers, pinned to their core, and the means to watch them.

import { readFileSync, readdirSync } from 'node:fs';
import { Agent, request } from 'node:http';
import Redis from 'ioredis';
import { BINARY, Server, freePort, redisCommand, waitFor } from '../tests/ui/servers.js';

export const here = (path) => new URL(path, import.meta.url).pathname;

export class Rig {
  cores = '0';
  cleanups = [];

  async start(port, command, files, cores = this.cores) {
    // The tests switch the re-read off, and a measurement must not.
    const server = new Server(port, ['taskset', '-c', cores, ...command.map(String)], files, { KEYWALL_REREAD: '3s' });
    this.cleanups.push(() => server.remove());
    return server.start();
  }

  redis(...flags) {
    return this.redisOn(this.cores, ...flags);
  }

  async redisOn(cores, ...flags) {
    const port = await freePort();
    const server = await this.start(port, [...redisCommand(port), ...flags], {}, cores);
    return Object.assign(server, { client: this.connect(port) });
  }

  connect(port) {
    const client = new Redis(port, '127.0.0.1', { retryStrategy: () => 50, maxRetriesPerRequest: null }).on(
      'error',
      () => {},
    );
    this.cleanups.push(() => client.disconnect());
    return client;
  }

  keywall(redis, ...flags) {
    return this.keywallWith(redis, '', ...flags);
  }

  async keywallWith(redis, settings, ...flags) {
    const port = await freePort();
    const server = await this.start(
      port,
      [BINARY, 'serve', '--listen', port, '--redis', redis.url ?? `127.0.0.1:${redis.port}`, ...flags],
      { 'keywall.toml': settings },
    );
    await waitFor('keywall', () => server.log.includes('keywall is at'));
    return server;
  }

  async close() {
    for (const cleanup of this.cleanups.reverse()) await cleanup();
  }
}

/** Of all the server's threads, from the scheduler's own accounts. */
export function cpuMicros({ child: { pid } }) {
  const ofThread = (thread) =>
    Number(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8').split(' ')[0]) / 1000;
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread), 0);
}

/** `VmRSS` now, or `VmHWM` for its peak. */
export function mebibytes({ child: { pid } }, field = 'VmRSS') {
  return Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(`${field}:\\s+(\\d+)`)[1]) / 1024;
}

export async function commandCount(redis) {
  return Number((await redis.client.info('stats')).match(/total_commands_processed:(\d+)/)[1]);
}

const agent = new Agent({ keepAlive: true, timeout: 5000 });

/** The answer's body: parsed if it is JSON. */
export function call({ port }, path, body) {
  return new Promise((resolve, reject) => {
    const options = {
      agent,
      host: '127.0.0.1',
      port,
      path: path.startsWith('/') ? path : `/api/v1/${path}`,
      method: body ? 'POST' : 'GET',
    };
    const sent = request(options, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      if (response.statusCode >= 400) reject(new Error(text));
      else resolve(text.startsWith('{') ? JSON.parse(text) : text);
    });
    sent.on('error', reject).end(typeof body === 'object' ? JSON.stringify(body) : body);
  });
}

export async function metric(server, name) {
  return Number((await call(server, '/metrics')).match(`\\n?keywall_${name} (\\d+)`)[1]);
}

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.round(share * (values.length - 1))];

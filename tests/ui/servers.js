// Real servers on loopback, for the UI tests and the benchmarks.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { networkInterfaces, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const BINARY = resolve(process.env.KEYWALL_BINARY ?? 'target/debug/keywall');

/** Generous, since only a failing test waits this long. */
export const TIMEOUT_MS = 40_000;

/** A test's own time-out cannot interrupt a synchronous call, so each has one. */
export const runToEnd = (program, words) =>
  execFileSync(program, words, { timeout: TIMEOUT_MS, killSignal: 'SIGKILL', stdio: 'pipe' });

export async function waitFor(what, probe, timeoutMs = TIMEOUT_MS) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Below the range of outgoing connections, so that a stopped server finds its port free again. */
export async function freePort() {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 5000);
    const probe = createServer().listen(port, '127.0.0.1');
    if (await once(probe, 'listening').catch(() => false)) return new Promise((done) => probe.close(() => done(port)));
  }
}

function isOpen(port) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect', { signal: AbortSignal.timeout(TIMEOUT_MS) })
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** A program in a folder of its own, which is ready once it listens on `port`, if it has one. */
export class Server {
  log = '';

  constructor(port, command, files = {}, env = {}) {
    Object.assign(this, { port, command, env, dir: mkdtempSync(join(tmpdir(), 'keywall-')) });
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  write(name, content) {
    writeFileSync(join(this.dir, name), content);
  }

  async start() {
    const env = { PATH: process.env.PATH, HOME: this.dir, KEYWALL_REREAD: 'never', ...this.env };
    this.child = spawn(this.command[0], this.command.slice(1), { cwd: this.dir, env, detached: true });
    for (const output of [this.child.stdout, this.child.stderr]) {
      output.on('data', (text) => (this.log = (this.log + text).slice(-20_000)));
    }
    await once(this.child, 'spawn');
    await waitFor(`${this.command[0]} to listen`, () => {
      if (this.child.exitCode !== null) throw new Error(this.log);
      return !this.port || isOpen(this.port);
    });
    return this;
  }

  async kill() {
    if (!this.child?.pid || this.child.exitCode !== null || this.child.signalCode) return;
    process.kill(-this.child.pid, 'SIGKILL');
    await once(this.child, 'exit', { signal: AbortSignal.timeout(TIMEOUT_MS) });
  }

  async remove() {
    await this.kill();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export const redisCommand = (port) => ['redis-server', '--port', `${port}`, '--bind', '127.0.0.1', '--save', ''];

/** Serves the files of the folder that it runs in. */
export const fileServerCommand = (port) => ['python3', '-m', 'http.server', '--bind', '127.0.0.1', `${port}`];

export const brokerFiles = (port, more = '') => ({
  'mosquitto.conf': `user root\nallow_anonymous true\n${more}\nlistener ${port} 127.0.0.1\n`,
});

/** The command and the files for the packaged nginx.conf, beside a default site like Debian's. */
export function nginxBefore(wall, port) {
  const defaultSite = 'server { listen 80 default_server; listen [::]:80 default_server; server_name _; return 404; }';
  const ipv6 = Object.values(networkInterfaces())
    .flat()
    .some(({ address }) => address === '::1')
    ? `listen [::1]:${port}$1;`
    : '';
  const sites = `${readFileSync('packaging/nginx.conf', 'utf8')}\n${defaultSite}`
    .replaceAll('listen 80', `listen 127.0.0.1:${port}`)
    .replace(/listen \[::\]:80(.*?);/g, ipv6)
    .replace(':8080', `:${wall.port}`);
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path tmp;`).join('');
  const config = `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${folders}
${sites} }`;
  return [['nginx', '-p', '.', '-e', 'stderr', '-c', 'nginx.conf'], { 'nginx.conf': config }];
}

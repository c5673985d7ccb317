// What rows from SQL and HTTP cost their source and keywall, and what the drivers cost a wall that has neither.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { CREATE_MES, MariaDb } from '../../tests/ui/mariadb.js';
import { BINARY, freePort, waitFor } from '../../tests/ui/servers.js';
import { call, mebibytes, percentile } from '../rig.js';

const ROWS = 50_000;
const ORDERS = `CREATE TABLE orders (id BIGINT PRIMARY KEY, code VARCHAR(20), product VARCHAR(40), done INT, due DATETIME);
  INSERT INTO orders SELECT seq, CONCAT('WO-', seq), CONCAT('离心泵 ', seq % 97), 1, '2027-01-01' + INTERVAL seq MINUTE
  FROM seq_1_to_${ROWS};`;

async function startDatabase(rig) {
  const database = new MariaDb(await freePort());
  rig.cleanups.push(() => database.remove());
  // It runs on this script's core, and keywall and Redis on the other.
  await database.start();
  database.run(`${CREATE_MES} USE mes; ${ORDERS}`);
  return database;
}

/** In ticks of 10 ms. Unlike the scheduler's accounts, these include threads that have ended. */
function cpuMs({ child: { pid } }) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

const valueOf = async (server) => (await call(server, 'panels/p').catch(() => ({}))).data?.value;

export const displaysOnSql = {
  title: '1,000 displays on two instances, and one query every 2 s, for 30 s',
  rounds: 1,
  async run(rig) {
    const database = await startDatabase(rig);
    const redis = await rig.redis();
    const settings = `${database.settings}
      panels.p = { kind = "stat", connection = "mes", sql = "SELECT UNIX_TIMESTAMP()", every = "2s" }
      screens.s.areas = ["p"]`;
    const servers = [await rig.keywallWith(redis, settings), await rig.keywallWith(redis, settings)];
    let messages = 0;
    for (let n = 0; n < 1000; n++) {
      const socket = new WebSocket(`ws://127.0.0.1:${servers[n % 2].port}/ws`).on('error', () => {});
      rig.cleanups.push(() => socket.terminate());
      socket.on('message', (text) => (messages += text.includes('"type":"panel"')));
      await once(socket, 'open');
    }
    const status = (name) => Number(String(database.run(`SHOW GLOBAL STATUS LIKE '${name}'`)).match(/(\d+)\s*$/)[1]);
    const before = { queries: status('Com_stmt_execute'), messages };
    await sleep(30_000);
    return {
      'queries a period': (status('Com_stmt_execute') - before.queries) / 15,
      'messages to a display a period': (messages - before.messages) / 1000 / 15,
      connections: status('Threads_connected') - 1,
    };
  },
};

/** `change` makes every row's `done` the given number. */
async function timeTotals(rig, source, change) {
  const redis = await rig.redis();
  const server = await rig.keywallWith(
    redis,
    `${source.connection}
    panels.p = { kind = "stat", ${source.asks}, field = "done", reduce = "sum", every = "2s" }`,
  );
  const started = performance.now();
  await waitFor('the first total', async () => (await valueOf(server)) === ROWS);
  const first = { 'ms to the first total': performance.now() - started, 'peak MiB then': mebibytes(server, 'VmHWM') };
  for (const done of [2, 3, 4]) {
    change(done);
    await waitFor('the next total', async () => (await valueOf(server)) === ROWS * done);
  }
  await sleep(1000);
  const cpu = cpuMs(server);
  await sleep(10_000);
  return {
    ...first,
    'peak MiB after the changes': mebibytes(server, 'VmHWM'),
    'CPU ms an unchanged pull': (cpuMs(server) - cpu) / 5,
  };
}

export const sqlTotal = {
  title: 'a total of 50,000 rows of five columns from MariaDB, which then all change three times',
  async run(rig) {
    const database = await startDatabase(rig);
    const source = { connection: database.settings, asks: 'connection = "mes", sql = "SELECT * FROM orders"' };
    return timeTotals(rig, source, (done) => database.run(`UPDATE mes.orders SET done = ${done}`));
  },
};

export const httpTotal = {
  title: 'the same from an HTTP service, inside a wrapper',
  async run(rig) {
    const reply = (done) => {
      const order = (_, id) => ({
        id,
        code: `WO-${id}`,
        product: `离心泵 ${id % 97}`,
        done,
        due: '2027-01-01 08:00:00',
      });
      return Buffer.from(JSON.stringify({ code: 200, total: ROWS, rows: Array.from({ length: ROWS }, order) }));
    };
    let body = reply(1);
    const service = createServer((_, response) => response.end(body)).listen(0, '127.0.0.1');
    rig.cleanups.push(() => service.close().closeAllConnections());
    await once(service, 'listening');
    const source = {
      connection: `connections.erp.url = "http://127.0.0.1:${service.address().port}"`,
      asks: 'connection = "erp", path = "orders", rows = "rows"',
    };
    return timeTotals(rig, source, (done) => (body = reply(done)));
  },
};

export const start = {
  title: 'a start with the default settings; BASELINE names an earlier binary to compare with',
  peers: process.env.BASELINE ? ['baseline'] : [],
  async run(rig, contender) {
    const redis = await rig.redis();
    const binary = contender === 'baseline' ? process.env.BASELINE : BINARY;
    // How much of a program counts as resident depends on how its file came into the page cache.
    execFileSync('sync', [binary]);
    execFileSync('dd', [`if=${binary}`, 'iflag=nocache', 'count=0', 'status=none']);
    const times = [];
    let server;
    for (let n = 0; n < 9; n++) {
      await server?.remove();
      const port = await freePort();
      const command = [binary, 'serve', '--listen', port, '--redis', `127.0.0.1:${redis.port}`];
      const started = Date.now();
      server = await rig.start(port, command);
      await waitFor('keywall', () => server.log.includes('keywall is at'));
      // Its own log has the moment more exactly than a look at its port.
      times.push(Date.parse(server.log.match(/(\d{4}-\S+Z) .*the console is/)[1]) - started);
    }
    await sleep(10_000);
    return {
      'ms to start': percentile(times, 0.5),
      'idle MiB': mebibytes(server),
      'of that, its own': mebibytes(server, 'RssAnon'),
    };
  },
};

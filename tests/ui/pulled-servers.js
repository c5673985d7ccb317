// Playwright's `test`, with fixtures for what rows are pulled from: a private MariaDB, and an HTTP service.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { test as base } from './fixtures.js';
import { Server, freePort, runToEnd, waitFor } from './servers.js';

const FACTORY = `
CREATE DATABASE mes CHARACTER SET utf8mb4;
CREATE USER wall@'127.0.0.1' IDENTIFIED BY 'secret';
GRANT SELECT ON mes.* TO wall@'127.0.0.1';
CREATE TABLE mes.work_order (
  id BIGINT PRIMARY KEY,
  product VARCHAR(40) COMMENT '产品名称',
  line VARCHAR(10) COMMENT '产线（A 或 B）',
  done INT COMMENT '完成数量',
  drawing BLOB COMMENT '图纸'
) COMMENT '生产工单';
INSERT INTO mes.work_order VALUES (1, '齿轮', 'A', 40, NULL), (2, '<b>轴承', 'A', 25, NULL), (3, '法兰', 'B', 7, NULL);
CREATE TABLE mes.\`order\` (customer VARCHAR(40), tons DECIMAL(8, 2)) COMMENT '销售订单';
INSERT INTO mes.\`order\` VALUES ('Acme', 4.5), ('Borg', 9);
`;

/** A MariaDB whose database `mes` has a factory's tables. It logs each statement that it is sent. */
class MariaDb extends Server {
  constructor(port) {
    super(port, []);
    this.socket = join(this.dir, 'socket');
    const files = ['--no-defaults', `--datadir=${join(this.dir, 'data')}`, '--innodb-log-file-size=4M'];
    // A server that starts deletes the temporary tables in this folder, whichever server made them.
    files.push(`--tmpdir=${this.dir}`);
    runToEnd('mariadb-install-db', [...files, '--skip-test-db', '--auth-root-authentication-method=normal']);
    this.command = [
      '/usr/sbin/mariadbd',
      ...files,
      `--user=${userInfo().username}`,
      '--bind-address=127.0.0.1',
      `--port=${port}`,
      `--socket=${this.socket}`,
      `--pid-file=${join(this.dir, 'pid')}`,
      '--skip-name-resolve',
      '--general-log',
      `--general-log-file=${join(this.dir, 'statements.log')}`,
    ];
    /** Its table in the settings file. */
    this.settings = `connections.mes.url = "mysql://wall:secret@127.0.0.1:${port}/mes"\n`;
  }

  async start() {
    this.log = '';
    await super.start();
    await waitFor('MariaDB to be ready', () => this.log.includes('ready for connections'));
    return this;
  }

  /** Runs statements as the administrator. */
  run(sql) {
    const client = ['--no-defaults', `--socket=${this.socket}`, '--user=root', '--default-character-set=utf8mb4'];
    return runToEnd('mariadb', [...client, '--execute', sql]);
  }

  /** The lines of the statements so far that hold this text. */
  received(text) {
    const lines = readFileSync(join(this.dir, 'statements.log'), 'utf8').split('\n');
    return lines.filter((line) => line.includes(text));
  }
}

export const test = base.extend({
  // eslint-disable-next-line no-empty-pattern
  database: async ({}, use) => {
    const database = new MariaDb(await freePort());
    try {
      (await database.start()).run(FACTORY);
      await use(database);
    } finally {
      await database.remove();
    }
  },

  /** Answers each path in `replies` with its JSON, which may be a promise, and lists what it gets in `requests`. */
  // eslint-disable-next-line no-empty-pattern
  service: async ({}, use) => {
    const replies = new Map();
    const requests = [];
    const server = createServer(async ({ method, url }, response) => {
      const path = url.replace('/api/', '');
      requests.push(`${method} ${path}`);
      const reply = await replies.get(path);
      response.writeHead(reply ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    await use({
      replies,
      requests,
      settings: `connections.erp.url = "http://127.0.0.1:${server.address().port}/api/"\n`,
    });
    server.closeAllConnections();
    server.close();
  },
});

// Playwright's `test`, with fixtures for what rows are pulled from: a private MariaDB, and an HTTP service.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { test as base } from './fixtures.js';
import { CREATE_MES, MariaDb } from './mariadb.js';
import { freePort } from './servers.js';

const FACTORY = `${CREATE_MES}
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

// Damage to the private Redis's data, and its repair, show in the header.

import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, open, test } from './fixtures.js';
import { BINARY, freePort, runToEnd } from './servers.js';

test('damaged data shows with its whole command, and then as repaired', async ({ page, context, launch }) => {
  const port = await freePort();
  const wall = await launch(port, [BINARY, 'serve', '--listen', `127.0.0.1:${port}`, '--data-dir', 'data']);
  await open(page, `http://127.0.0.1:${port}`);
  await expect(page.locator('[data-state=live]')).toHaveCount(6);
  wall.child.kill('SIGTERM');
  await expect.poll(() => wall.child.exitCode).toBe(0);
  const data = join(wall.dir, 'data');
  const file = ['appendonly.aof', 'appendonlydir/appendonly.aof.1.incr.aof']
    .map((name) => join(data, name))
    .find(existsSync);
  appendFileSync(file, '\0\0\0\0*2\r\n$3\r\nDEL\r\n$1\r\nk\r\n');
  await wall.start();

  const notice = page.locator('.notice');
  await expect(notice.locator('strong')).toHaveText(["Redis's data is damaged"]);
  await expect(notice).toContainText(`keywall repair --data-dir ${data}`);
  expect(await notice.locator('> span').evaluate((text) => text.scrollHeight - text.clientHeight)).toBeLessThan(5);
  const kiosk = await context.newPage();
  await open(kiosk, `http://127.0.0.1:${port}/?kiosk`);
  await expect(kiosk.locator('.notice')).toHaveText(["Redis's data is damaged"]);
  runToEnd(BINARY, ['repair', '--data-dir', data]);
  // A list, since "Redis lost" stands beside it until the server is up again.
  await expect(notice.locator('strong')).toHaveText(["Redis's data was repaired"]);
  await expect(page.locator('[data-state=live]')).toHaveCount(6);
  await expect(kiosk.locator('.notice')).toHaveCount(0);
});

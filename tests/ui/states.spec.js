// The page tells apart a lost server, a lost Redis, a lost broker and quiet sensors.

import { appendFileSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, open, panel, test, watchForReload } from './fixtures.js';
import { BINARY } from './servers.js';

const light = (page, name) => page.locator(`[data-light=${name}]`);

test('lost Redis: every panel is stale and keeps its data', async ({ page, keywall, redis }) => {
  const wall = await keywall();
  await wall.send('readings', { device: 'a', t: 7 });
  await open(page, wall.url);
  await expect(page.locator('[data-row] .value')).toHaveText('7');
  await redis.kill();
  await expect(page.locator('[data-state=stale]')).toHaveCount(6);
  await expect(page.locator('.notice')).toContainText(['Redis lost']);
  await expect(panel(page, 'readings').locator('.alert')).toHaveText(/Redis lost · as of \d\d:\d\d:\d\d/);
  await expect(page.locator('[data-row] .value')).toHaveText('7');
  await expect(light(page, 'server')).toHaveAttribute('data-link', 'up');
  await redis.start();
  await expect(page.locator('[data-state=live]')).toHaveCount(6);
  await expect(page.locator('.notice, [data-row]')).toHaveCount(0);
});

test('lost broker, quiet sensors and a wrong key each say so', async ({ page, keywall, broker, redis }) => {
  const wall = await keywall('panels.readings.quiet_after = "1s"', broker.flags);
  await open(page, wall.url);
  broker.publish('a/t', '1');
  await expect(panel(page, 'readings').locator('.alert')).toContainText('Sensors quiet');
  await expect(light(page, 'mqtt')).toHaveAttribute('data-link', 'up');
  await broker.kill();
  await expect(page.locator('.notice')).toContainText(['MQTT broker lost']);
  await expect(panel(page, 'readings').locator('.alert')).toHaveText('MQTT broker lost');
  await expect(page.locator('[data-state=live]')).toHaveCount(6);

  redis.run('LPUSH', 'keywall:{readings}', '{');
  await expect(panel(page, 'readings').locator('.note')).toContainText('1 unreadable');
  redis.run('SET', 'keywall:{readings}', 'x');
  await expect(panel(page, 'readings')).toHaveAttribute('data-state', 'error');
  await expect(panel(page, 'readings').locator('.note')).toContainText('a string, not a list');
  redis.run('CONFIG', 'SET', 'maxmemory', '1');
  await fetch(`${wall.url}/api/v1/readings`, { method: 'POST', body: '{"t":1}' });
  await expect(page.locator('.notice').first()).toContainText('Redis is out of memory');
});

test('a slow device clock is not quiet, and a reload does not wake a dead list', async ({ page, keywall, redis }) => {
  const wall = await keywall('readings_key = "theirs"\npanels.readings.quiet_after = "3s"');
  const alert = panel(page, 'readings').locator('.alert');
  await open(page, wall.url);
  redis.run('LPUSH', 'theirs', JSON.stringify({ device: 'a', t: 1, ts: Date.now() - 3600e3 }));
  await expect(page.locator('[data-row] .age')).toHaveText('1 h');
  await expect(alert).toHaveText(/^Sensors quiet for \d+ s$/);

  redis.run('LSET', 'theirs', '0', '{"device":"a","t":2}');
  await wall.kill();
  await wall.start();
  await expect(page.locator('[data-row] .value')).toHaveText('2');
  await expect(alert).toContainText('Sensors quiet');
  await page.reload();
  await expect(page.locator('[data-row] .value')).toHaveText('2');
  expect(await alert.textContent()).toContain('Sensors quiet');
});

test('a panel that throws says so, and the others go on', async ({ page, keywall }) => {
  const wall = await keywall();
  await page.addInitScript(() => {
    const parse = JSON.parse;
    JSON.parse = (text) => {
      const message = parse(text);
      if (message.kind === 'readings' && message.data.items[0]?.value === 1) message.data.items = [null];
      return message;
    };
  });
  await open(page, wall.url);
  await wall.send('readings', { device: 'a', t: 1 });
  await expect(panel(page, 'readings')).toHaveAttribute('data-state', 'error');
  await expect(panel(page, 'readings').locator('.alert')).toHaveText('This panel could not be drawn');
  await wall.send('queues/mail/jobs', { payload: 1 });
  await expect(panel(page, 'queues').locator('.content')).toContainText('mail');
  await wall.send('readings', { device: 'a', t: 2 });
  await expect(panel(page, 'readings')).toHaveAttribute('data-state', 'live');
});

const LOSSES = {
  dead: [(wall) => wall.kill(), (wall) => wall.start()],
  hung: [(wall) => wall.child.kill('SIGSTOP'), (wall) => wall.child.kill('SIGCONT')],
};
for (const [name, [lose, restore]] of Object.entries(LOSSES)) {
  test(`a ${name} server is noticed, and its return needs no reload`, async ({ page, keywall }) => {
    const wall = await keywall();
    await open(page, wall.url);
    const hasReloaded = await watchForReload(page);
    await lose(wall);
    await expect(page.locator('html')).toHaveAttribute('data-connection', 'offline');
    await expect(page.locator('.notice')).toContainText(['Server lost']);
    await expect(page.locator('[data-state=stale]')).toHaveCount(6);
    await expect(light(page, 'redis')).toHaveAttribute('data-link', 'unknown');
    await restore(wall);
    await wall.send('readings', { device: 'back', t: 1 });
    await expect(page.locator('[data-state=live] [data-row]')).toContainText('back');
    expect(await hasReloaded()).toBe(false);
  });
}

test('after an upgrade a display reloads, but only once pages are served', async ({ page, keywall }) => {
  const wall = await keywall();
  await open(page, wall.url);
  const hasReloaded = await watchForReload(page);
  await wall.kill();
  wall.command[0] = join(wall.dir, 'next-build');
  copyFileSync(BINARY, wall.command[0]);
  appendFileSync(wall.command[0], '\0');
  let refusals = 0;
  await page.route(`${wall.url}/`, (route) => route.fulfill({ status: 502, body: `bad gateway ${++refusals}` }));
  await wall.start();
  await expect(page.locator('html')).toHaveAttribute('data-connection', 'online');
  const before = refusals;
  await expect.poll(() => refusals).toBeGreaterThan(before);
  expect(await hasReloaded()).toBe(false);
  await page.unrouteAll();
  await expect.poll(hasReloaded).toBe(true);
  await expect(page.locator('html')).toHaveAttribute('data-connection', 'online');
});

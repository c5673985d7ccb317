// The banner and the alarms panel. With KEYWALL_PICTURES set, saves the manual's picture.

import { expect, open, panel, test } from './fixtures.js';

const SETTINGS = `title = "Riverside Campus"
[metrics]
temperature = { name = "Temperature", unit = "°C", warn_above = 28, critical_above = 35 }
smoke = { name = "Smoke", states = { fire = { name = "detected", level = "critical" }, clear = { name = "Clear" } } }
[screens]
lobby = { areas = ["devices alarms"], columns = [3, 2] }
quiet = { areas = ["devices"], banner = false }`;

const names = (page) => page.locator('[data-alarm] .name');

test('a critical alarm is a banner until it is acknowledged, and the panel lists the worst first', async ({
  page,
  keywall,
}) => {
  const wall = await keywall(SETTINGS);
  await open(page, wall.url);
  const banner = page.locator('.banner');
  await expect(panel(page, 'alarms').locator('.empty')).toHaveText('No alarms');
  const rooms = {
    Lobby: 22.4,
    Library: 21.8,
    Gym: 29.1,
    Canteen: 23.9,
    Archive: 19.5,
    Workshop: 24.2,
    'Lecture hall': 22.8,
  };
  await wall.send(
    'readings',
    Object.entries(rooms).map(([device, temperature]) => ({ device, temperature, humidity: 40 + device.length })),
  );
  await expect(names(page)).toHaveText(['Gym']);
  await expect(banner).toBeHidden();
  await wall.send('readings', [
    { device: 'Kitchen', smoke: 'fire' },
    { device: 'Gym', temperature: 26.3 },
    { device: 'Canteen', temperature: 28.6 },
  ]);
  await expect(banner).toContainText(/Critical\s+Kitchen: Smoke detected/);
  await wall.send('readings', { device: 'Server room', temperature: 36.2 });
  await expect(banner).toContainText(/Server room: Temperature 36\.2 °C, too high.*1 more/s);
  await expect(names(page)).toHaveText(['Server room', 'Kitchen', 'Canteen', 'Gym']);
  await expect(page.locator('[data-alarm] .state').last()).toHaveText('Cleared');
  await expect(panel(page, 'alarms').locator('.alert')).toHaveText('2 critical · 1 at warning');
  await expect(page.locator('.tile.is-critical')).toHaveCount(2);
  if (process.env.KEYWALL_PICTURES) await page.screenshot({ path: 'docs/images/banner.png', animations: 'disabled' });
  await expect(banner).toContainText('Kitchen');

  await open(page, `${wall.url}/s/quiet`);
  await expect(page.locator('.tile.is-critical')).toHaveCount(2);
  await expect(banner).toBeHidden();
  await open(page, `${wall.url}/?lang=zh`);
  await expect(banner).toContainText('严重');
  const { items } = await wall.send('alarms', undefined, 'GET');
  for (const { id } of items) await wall.send(`alarms/${id}/ack`);
  await expect(banner).toBeHidden();
  await expect(page.locator('[data-alarm] .state').first()).toHaveText('!! 严重 · 已确认');
});

for (const [width, height] of [
  [1920, 1080],
  [1080, 1920],
  [390, 800],
]) {
  test(`at ${width}×${height} a long name stays text, inside the banner and its row`, async ({ page, keywall }) => {
    await page.setViewportSize({ width, height });
    const wall = await keywall(SETTINGS);
    await wall.send('readings', { device: `<img src=x>${'很长的名字'.repeat(12)}`, temperature: 99 });
    await open(page, wall.url);
    for (const [box, parts] of [
      ['.banner', '.banner > *'],
      ['[data-alarm]', '[data-alarm] > *'],
    ]) {
      await expect(page.locator(box)).toContainText('<img src=x>');
      const outer = await page.locator(box).boundingBox();
      const inner = await Promise.all((await page.locator(parts).all()).map((part) => part.boundingBox()));
      for (const part of inner) expect(part.x + part.width).toBeLessThanOrEqual(Math.min(width, outer.x + outer.width));
    }
  });
}

test('the banner names a panel that is on no screen, without its value', async ({ page, keywall }) => {
  const wall = await keywall(
    'panels.takings = { kind = "stat", title = "Takings", list = "takings", field = "sum", critical_above = 5 }',
  );
  await wall.send('lists/takings', [{ sum: 987 }], 'PUT');
  await open(page, wall.url);
  await expect(page.locator('.banner')).toContainText(/Critical\s+Takings\s+since/);
});

test('with Redis lost, the banner says that it is only the last known', async ({ page, keywall, redis }) => {
  const wall = await keywall(SETTINGS);
  await open(page, wall.url);
  await wall.send('readings', { device: 'Kitchen', smoke: 'fire' });
  await expect(page.locator('.banner')).toContainText('since');
  await redis.kill();
  await expect(page.locator('.banner.is-old')).toContainText('last known');
  await expect(panel(page, 'alarms')).toHaveAttribute('data-state', 'stale');
  // It comes back empty.
  await redis.start();
  await expect(page.locator('.banner:not(.is-old)')).toContainText('Stored data was lost');
  await expect(page.locator('.banner')).not.toContainText('Kitchen');
});

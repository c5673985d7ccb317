// Long, similar and Chinese texts fit their panels at every size.

import { DEVICES, LONG, NOTICE, QUEUES, SETTINGS, fill } from './long-names.js';
import { SIZES, clipped, expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';

const TABLE =
  'panels.rank = { kind = "table", key = "rank", columns = ["name", { field = "value", heading = "Energy used this month", unit = "kWh", warn_above = 9e5 }] }';
const CROWDED = `${SETTINGS}${TABLE}
screens.s.areas = ["power water visits money", "readings queues views devices", "featured rank timeline devices"]`;

async function openFilled(page, keywall, redis, config, { flags = [], query = '' } = {}) {
  const wall = await keywall(config, flags);
  await fill(wall, redis);
  redis.run('ZADD', 'rank', ...DEVICES.flatMap((name, n) => [`${123456.5 * (n + 1)}`, name]));
  await open(page, `${wall.url}/${query}`);
  await expect(page.locator('.panel:not(.has-data), .is-empty')).toHaveCount(0);
  await expect(panel(page, 'queues').locator('.alert')).toBeVisible();
  return wall;
}

for (const [name, config] of [
  ['the default screen', SETTINGS],
  ['a crowded screen', CROWDED],
]) {
  for (const language of ['en', 'zh']) {
    test(`${name} fits long, similar and Chinese names at every size, in ${language}`, async ({
      page,
      keywall,
      redis,
    }) => {
      await openFilled(page, keywall, redis, config, { query: `?lang=${language}` });
      for (const [shape, size] of Object.entries(SIZES)) {
        await expectToFit(page, { [shape]: size });
        for (const column of ['[data-tile] .name', '[data-queue] .name', '[data-page] .name', '.next .label']) {
          const names = await page.locator(column).allTextContents();
          expect(names, `${column} on ${shape}`).toEqual([...new Set(names)]);
        }
      }
    });
  }
}

test('at 1080p names take the free room, and numbers and notices are whole', async ({ page, keywall, redis }) => {
  await openFilled(page, keywall, redis, SETTINGS);
  for (const queue of QUEUES.slice(0, 2)) await expect(page.locator(`[data-queue=${queue}] .name`)).toHaveText(queue);
  await expect(page.locator('[data-page] .name').first()).toHaveText('/products/shoes/red');
  await expect(page.locator(`[data-tile=${DEVICES[0]}] .value`)).toHaveText('101,325.5');
  await expect(page.locator('[data-item]').first()).toHaveText(NOTICE);
  await expect(page.locator('[data-scrolls]')).toHaveCount(0);
});

test('with everything wrong at once, no title or headline gives way', async ({ page, keywall, redis, broker }) => {
  const wall = await openFilled(page, keywall, redis, CROWDED, { flags: broker.flags });
  wall.write('keywall.toml', `acent = 1\n${CROWDED}`);
  await broker.kill();
  await redis.kill();
  await expect(page.locator('.notice strong')).toHaveText(['Redis lost', 'MQTT broker lost', 'Settings not applied']);
  await expect(page.locator('[data-state=live]')).toHaveCount(0);
  await expect(page.locator('h2 [data-scrolls], strong [data-scrolls]')).toHaveCount(0);
  await expect(panel(page, 'power').locator('h2')).toHaveText('Power drawn by building A');
  await expectToFit(page);
  await expect(page.locator('.notice strong').first()).toHaveText('Redis lost');
});

test('a text with no room scrolls to its end', async ({ page, keywall }) => {
  const wall = await keywall('screens.s.areas = ["featured . . . . .", ". . . . . ."]\nscreens.s.rows = [1, 5]');
  await wall.send('lists/featured', [`${NOTICE} ${LONG} ${LONG}`], 'PUT');
  await open(page, wall.url);
  await expect(page.locator('[data-item] [data-scrolls]')).toContainText(NOTICE);
  const shortBy = await page.locator('[data-item] [data-scrolls]').evaluate((text) => {
    const [animation] = text.getAnimations();
    animation.currentTime = animation.effect.getTiming().duration - 1000;
    return text.getBoundingClientRect().bottom - text.parentElement.getBoundingClientRect().bottom;
  });
  expect(Math.abs(shortBy)).toBeLessThan(2);
});

test('a sideways phone gets text that can be read', async ({ page, keywall, redis }) => {
  await page.setViewportSize(SIZES['sideways phone']);
  await openFilled(page, keywall, redis, SETTINGS);
  await expect(page.locator('html')).toHaveCSS('font-size', '12px');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(844);
  expect(await clipped(page)).toEqual([]);
});

test('shares that add up to less than one still fill the display', async ({ page, keywall }) => {
  const wall = await keywall('screens.s = { areas = ["readings views"], columns = [0.2, 0.3], rows = [0.5] }');
  await open(page, wall.url);
  const [left, right] = await Promise.all(['readings', 'views'].map((id) => panel(page, id).boundingBox()));
  expect(right.width / left.width).toBeCloseTo(1.5, 1);
  expect([right.x + right.width, right.y + right.height].map(Math.round)).toEqual([1896, 1056]);
});

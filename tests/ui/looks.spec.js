// How the wall looks: its layout on every display, its contrast and its size in bytes.

import AxeBuilder from '@axe-core/playwright';
import { clipped } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';

const SIZES = [
  [1280, 720],
  [1920, 1080],
  [3840, 2160],
  [1080, 1920],
  [3840, 1080],
];
const LONG = '三号楼地下二层东侧冷冻机房循环水泵出口压力传感器';
const CONFIG = `title = "${LONG}"
metrics."出口压力平均值与峰值之差".warn_above = 1e6
panels.big = { kind = "stat", key = "big", unit = "千瓦时", title = "${LONG}" }`;
const STATS = `${CONFIG}
screens.stats.areas = ["big big devices", "readings queues views", "featured timeline views"]`;

async function fillAwkwardly(wall, redis) {
  const values = [-123456789.125, 1e21, 0.000001234, -40, 99999999999, 21.5, 0, 1e-3, 'door is open', 65535, 3, 4];
  await wall.send(
    'readings',
    values.map((value, n) => ({
      device: n % 3 ? `${LONG}${n}` : `泵${n}`,
      metric: '出口压力平均值与峰值之差',
      value,
      unit: n % 2 ? '千帕' : 'µg/m³',
    })),
  );
  for (const queue of ['订单超时自动取消与库存回滚队列', 'mail', 'a', 'b', 'c']) {
    await wall.send(`queues/${queue}/jobs`, { payload: 1, type: LONG, delay_ms: 600_000 * queue.length ** 0.5 });
  }
  redis.run('EVAL', "for n=1,123456 do redis.call('RPUSH',KEYS[1],n) end", '1', 'keywall:queue:{mail}:ready');
  redis.run('SET', 'big', '-9876543210.55');
  await wall.send('views', { [LONG]: 1e9, '/a': 987654321, '/b': 9876543, '/c': 5, '/d': 1 });
  await wall.send(
    'lists/featured',
    [1, 2, 3, 4].map((n) => ({ title: LONG, place: LONG, price: -1234567.5 * n })),
    'PUT',
  );
}

async function untilFilled(page) {
  await expect(page.locator('.panel:not(.has-data), .is-empty')).toHaveCount(0);
  await expect(panel(page, 'queues').locator('.alert')).toBeVisible();
}

for (const [name, config] of [
  ['default', CONFIG],
  ['custom', STATS],
]) {
  for (const language of ['en', 'zh']) {
    test(`the ${name} screen fills every display in ${language}, with nothing clipped`, async ({
      page,
      keywall,
      redis,
    }, info) => {
      const wall = await keywall(config);
      await fillAwkwardly(wall, redis);
      for (const [width, height] of SIZES) {
        await page.setViewportSize({ width, height });
        await open(page, `${wall.url}/?lang=${language}`);
        await untilFilled(page);
        await page.screenshot({ path: info.outputPath(`${width}x${height}.png`) });
        expect.soft(await clipped(page), `${width}x${height}`).toEqual([]);
        const grid = await page.locator('.grid').boundingBox();
        expect(grid.width * grid.height).toBeGreaterThan(0.85 * width * height);
        expect(
          await page.evaluate(() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]),
        ).toEqual([width, height]);
        if (name === 'default') await expect(page.locator('[data-row]')).toHaveCount(10);
      }
    });
  }
}

test('a phone stacks the panels and scrolls', async ({ page, keywall, redis }, info) => {
  const wall = await keywall(CONFIG);
  await fillAwkwardly(wall, redis);
  await page.setViewportSize({ width: 390, height: 844 });
  await open(page, wall.url);
  await untilFilled(page);
  await page.screenshot({ path: info.outputPath('phone.png'), fullPage: true });
  const boxes = await Promise.all((await page.locator('.panel').all()).map((section) => section.boundingBox()));
  expect(new Set(boxes.map((box) => box.x)).size).toBe(1);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await page.mouse.wheel(0, 600);
  await page.waitForFunction(() => scrollY > 0);
});

test('the demo says it is simulated, and can be read from five metres', async ({ page, keywall }) => {
  const wall = await keywall('', [], { subcommand: 'demo' });
  await open(page, wall.url);
  await expect(page.locator('.panel:not(.has-data), .is-empty')).toHaveCount(0);
  await expect(page.locator('.badge')).toHaveText('Simulated data');
  const smallest = (selector) =>
    page.evaluate((all) => {
      const texts = [...document.querySelectorAll(all)].filter((element) => element.textContent.trim());
      return texts.length && Math.min(...texts.map((element) => parseFloat(getComputedStyle(element).fontSize)));
    }, selector);
  expect(await smallest('.stage *')).toBeGreaterThanOrEqual(16);
  expect(
    await smallest(
      '[data-row] .device, [data-row] .value, [data-queue] .name, [data-page] .name, [data-item] > span:first-of-type',
    ),
  ).toBeGreaterThanOrEqual(26);
  expect(await smallest('.headline')).toBeGreaterThanOrEqual(56);
});

for (const theme of ['dark', 'light']) {
  test(`the ${theme} theme meets WCAG AA when empty, live and stale`, async ({ page, keywall, redis }, info) => {
    const wall = await keywall(`theme = "${theme}"\n${STATS}`);
    const check = async (state) => {
      await page.screenshot({ path: info.outputPath(`${state}.png`) });
      // Preloading would paste imported style sheets into the page, which its policy forbids.
      const { violations, passes } = await new AxeBuilder({ page })
        .options({ preload: false })
        .withTags(['wcag2a', 'wcag2aa', 'wcag21aa'])
        .analyze();
      expect(violations.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])).toEqual([]);
      expect(passes.map(({ id }) => id)).toContain('color-contrast');
    };
    await open(page, wall.url);
    await check('empty');
    await fillAwkwardly(wall, redis);
    await untilFilled(page);
    await check('live');
    await redis.kill();
    await expect(page.locator('[data-state=stale]')).toHaveCount(7);
    await check('stale');
  });
}

test('with reduced motion, nothing moves', async ({ page, keywall }) => {
  const wall = await keywall();
  await wall.send('queues/q/jobs', { payload: 1, delay_ms: 600_000 });
  await open(page, wall.url);
  await page.waitForFunction(() => document.getAnimations().length > 0);
  await page.emulateMedia({ reducedMotion: 'reduce' });
  await page.waitForFunction(() => document.getAnimations().length === 0);
});

test('the page is small, its assets are cacheable, and its policy is strict', async ({ page, keywall }) => {
  const wall = await keywall(STATS);
  const responses = [];
  page.on('response', (response) => responses.push(response));
  await open(page, wall.url);
  const [html, ...assets] = responses;
  expect(html.headers()['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self' 'sha256-\S+'; style-src 'self' 'sha256-\S+';/,
  );
  expect(
    assets.filter(
      (asset) => !/assets\/\w{16}\//.test(asset.url()) || !asset.headers()['cache-control'].includes('immutable'),
    ),
  ).toEqual([]);
  const bytes = responses.reduce((sum, response) => sum + Number(response.headers()['content-length']), 0);
  console.log(`the page and its ${assets.length} assets take ${bytes} bytes`);
  expect(bytes).toBeLessThan(100_000);
});

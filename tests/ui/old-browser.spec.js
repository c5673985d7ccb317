// The wall in a real Chromium 69, beside today's.

import { readdirSync } from 'node:fs';
import { SIZES } from './clipping.js';
import { SCREENS, startEveryKind, startSite } from './every-kind.js';
import { expect, open } from './fixtures.js';
import { expectSameLayout } from './layout.js';
import { test } from './old-browser.js';
import { freePort } from './servers.js';

const TOLERANCE_PX = 4;

for (const { query, size } of [
  { query: 'theme=dark', size: '1080p' },
  { query: 'theme=light&lang=zh', size: '720p' },
  { query: 'theme=showcase&lang=zh&kiosk', size: '1080p' },
  { query: 'theme=showcase', size: 'portrait' },
  { query: 'theme=dark&canvas=6656x1792', size: '1080p' },
]) {
  test(`every kind has the same values and boxes as in today's Chromium: ${query}, ${size}`, async ({
    page,
    oldBrowser,
    keywall,
    redis,
    launch,
  }, info) => {
    const wall = await startEveryKind(keywall, redis, await startSite(launch, await freePort()));
    const old = await oldBrowser(SIZES[size]);
    await old.forgetFunctionsAfter66();
    await page.setViewportSize(SIZES[size]);
    for (const screen of SCREENS) {
      const url = `${wall.url}/s/${screen}?${query}`;
      await Promise.all([open(page, url), old.goto(url)]);
      await expect(page.locator('.panel:not([data-state=live]), .is-empty:not([data-panel=empty])')).toHaveCount(0);
      if (screen === 'charts') await expect(page.locator('.stat.has-chart')).toHaveCount(1);
      await expectSameLayout(page, old, { tolerancePx: TOLERANCE_PX, name: screen });
      old.screenshot({ path: info.outputPath(`${screen}.png`) });
    }
    await redis.kill();
    await expect(page.locator('[data-state=stale]')).toHaveCount(3);
    await expectSameLayout(page, old, { tolerancePx: TOLERANCE_PX, name: 'with Redis lost' });
    old.screenshot({ path: info.outputPath('stale.png') });
  });
}

test('those screens hold every kind that there is', async ({ page, keywall, redis, launch }) => {
  const wall = await startEveryKind(keywall, redis, await startSite(launch, await freePort()));
  const shown = new Set();
  for (const screen of SCREENS) {
    await open(page, `${wall.url}/s/${screen}`);
    for (const kind of await page.locator('.panel').evaluateAll((all) => all.map(({ dataset }) => dataset.kind))) {
      shown.add(kind);
    }
  }
  const kinds = readdirSync('static/panels')
    .filter((file) => file.endsWith('.css'))
    .map((file) => file.replace('.css', ''));
  expect([...shown].sort()).toEqual(kinds.sort());
});

test('the main job: the newest ten readings, behind a token, through a lost Redis and a lost server', async ({
  oldBrowser,
  keywall,
  broker,
  redis,
}) => {
  const wall = await keywall('', [...broker.flags, '--view-token', 'sesame', '--write-token', 'write']);
  const old = await oldBrowser();
  await old.goto(`${wall.url}/?kiosk&name=tv`);
  expect(await old.text('main')).toContain('This display needs the view token');
  await old.goto(`${wall.url}/?kiosk&name=tv&token=sesame`);
  await expect.poll(() => old.evaluate(() => document.querySelector('[data-light=mqtt]').dataset.link)).toBe('up');

  for (let value = 1; value <= 12; value++) broker.publish('boiler/t', `${value}`);
  const values = () =>
    old.evaluate(() => [...document.querySelectorAll('[data-row] .value')].map((value) => Number(value.textContent)));
  await expect.poll(values).toEqual([12, 11, 10, 9, 8, 7, 6, 5, 4, 3]);
  const roster = async () => (await wall.send('displays?token=write', undefined, 'GET')).displays;
  await expect.poll(async () => (await roster())[0]?.frame_rate).toBeGreaterThan(0);
  expect(await roster()).toMatchObject([{ browser: 'Chromium 69 (Linux)', size: { width: 1920, height: 1080 } }]);

  await redis.kill();
  await expect.poll(() => old.text('[data-panel=readings] .alert')).toMatch(/^Redis lost · as of/);
  await redis.start();
  await wall.kill();
  await expect.poll(() => old.text('.notices')).toContain('Server lost');
  await wall.start();
  broker.publish('boiler/t', '13');
  await expect.poll(async () => (await values())[0]).toBe(13);
  expect(await old.text('.notices')).toBe('');
});

test('a save brings a new kind with no reload, and the ticker and the remote control work', async ({
  oldBrowser,
  keywall,
}) => {
  const wall = await keywall('screens.a.areas = ["readings"]');
  const old = await oldBrowser();
  await old.goto(`${wall.url}/?kiosk`);
  await old.evaluate(() => (window.original = true));
  wall.write(
    'keywall.toml',
    `panels.n = { kind = "notice", style = "ticker", text = "Welcome" }
screens.a.areas = ["n"]\nscreens.b.areas = ["views"]\nplaylist = { screens = ["a", "b"], every = "1h" }`,
  );
  await expect.poll(() => old.text('.ticker')).toContain('Welcome');
  const place = () => old.evaluate(() => document.querySelector('.ticker > div').getBoundingClientRect().left);
  const start = await place();
  await expect.poll(place).toBeLessThan(start - 50);
  old.strike('Right');
  await expect.poll(() => old.text('.remote-caption')).toContain('b · 2 of 2');
  old.strike('Left');
  await expect.poll(() => old.text('.remote-caption')).toContain('a · 1 of 2');
  const resumed = await place();
  await expect.poll(place).not.toBe(resumed);
  old.strike('Return');
  await expect.poll(() => old.text('.remote-caption')).toContain('Held');
  await old.evaluate(() => history.back());
  await expect.poll(() => old.text('.remote-caption')).toContain('OK holds');
  expect(await old.evaluate(() => window.original)).toBe(true);
});

test('the roster works, and the console says that it needs a newer browser', async ({ oldBrowser, keywall }, info) => {
  const wall = await keywall();
  const old = await oldBrowser();
  await old.goto(`${wall.url}/displays`);
  await expect.poll(() => old.text('thead')).toContain('Frame rate');
  await old.goto(`${wall.url}/console`);
  const notice = await old.text('body');
  for (const words of [
    'This browser is too old',
    '浏览器版本过低',
    'This browser is Chromium 69 (Linux). The page needs Chromium 87 or later.',
  ]) {
    expect(notice).toContain(words);
  }
  expect(notice).not.toContain('has not started');
  old.screenshot({ path: info.outputPath('too-old.png') });
  // The console's modules may throw here, behind the notice.
  old.faults = old.faults.filter((fault) => !fault.includes('/console/'));
});

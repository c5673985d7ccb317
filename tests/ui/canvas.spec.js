// Displays whose picture is scaled: a stretched LED wall, and a browser that refuses small text.

import { chromium } from '@playwright/test';
import { launchOptions } from '../../playwright.config.js';
import { SIZES } from './clipping.js';
import { publish, published, tile } from './console.js';
import { SCREENS, startEveryKind, startSite } from './every-kind.js';
import { expect, open, panel, test, watchForReload } from './fixtures.js';
import { press, type } from './user-input.js';
import { expectSameLayout } from './layout.js';
import { freePort } from './servers.js';

const DONUT = 'panels.donut.key = "use"\npanels.wide_only = { kind = "notice", text = "Wide" }';
const LAYOUTS = 'areas = ["donut"], wide = ["donut wide_only"]';

/** The donut's width over its height, once a controller has stretched the window to `wall`. */
async function roundnessOn(page, wall) {
  const { width, height } = await panel(page, 'donut')
    .locator('.slice')
    .first()
    .evaluate((slice) => {
      const { a, b, c, d } = slice.getScreenCTM();
      return { width: Math.hypot(a, c), height: Math.hypot(b, d) };
    });
  const view = page.viewportSize();
  return Number(((width * wall.width) / view.width / ((height * wall.height) / view.height)).toFixed(2));
}

for (const { canvas, like } of [
  { canvas: '7680x2160', like: { width: 3840, height: 1080 } },
  { canvas: '960x1280', like: { width: 1920, height: 2560 } },
]) {
  test(`with canvas=${canvas}, every kind is laid out as in a window of that shape, and fills the signal`, async ({
    page,
    context,
    keywall,
    redis,
    launch,
  }) => {
    const wall = await startEveryKind(keywall, redis, await startSite(launch, await freePort()));
    const plain = await context.newPage();
    await plain.setViewportSize(like);
    for (const screen of SCREENS) {
      await Promise.all([
        open(plain, `${wall.url}/s/${screen}`),
        open(page, `${wall.url}/s/${screen}?canvas=${canvas}`),
      ]);
      await expectSameLayout(plain, page, { tolerancePx: 2 });
      expect(await page.locator('.stage').boundingBox()).toEqual({
        x: 0,
        y: 0,
        width: expect.closeTo(1920, 1),
        height: expect.closeTo(1080, 1),
      });
    }
  });
}

test('circles are round on the wall; the address beats a screen, which beats the wall; a save needs no reload', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'use', 'a', '1', 'b', '2');
  const config = (canvas) =>
    `canvas = ${canvas}\n${DONUT}\nscreens.led = { ${LAYOUTS} }\nscreens.tv = { ${LAYOUTS}, canvas = "off" }`;
  const wall = await keywall(config('[6656, 1792]'));
  for (const { path, size, isWide } of [
    { path: 's/tv', size: SIZES['1080p'], isWide: false },
    { path: 's/led?canvas=off', size: SIZES['1080p'], isWide: false },
    { path: 's/tv?canvas=1024×768', size: { width: 1024, height: 768 }, isWide: false },
    { path: 's/led', size: { width: 6656, height: 1792 }, isWide: true },
  ]) {
    await open(page, `${wall.url}/${path}`);
    await expect.poll(() => roundnessOn(page, size), { message: path }).toBe(1);
    await expect(panel(page, 'wide_only')).toBeVisible({ visible: isWide });
  }
  const hasReloaded = await watchForReload(page);
  wall.write('keywall.toml', config('"2560*1280"'));
  await expect.poll(() => roundnessOn(page, { width: 2560, height: 1280 })).toBe(1);
  expect(await hasReloaded()).toBe(false);

  await page.setViewportSize(SIZES.phone);
  await expect.poll(() => roundnessOn(page, SIZES.phone)).toBe(1);
});

test('a canvas in the address that is no size is refused, in words', async ({ page, keywall }) => {
  await page.goto(`${(await keywall()).url}/?canvas=<b>6656`);
  await expect(page.locator('h1')).toHaveText(['The canvas “<b>6656” cannot be used', '“<b>6656”不是有效的 canvas']);
});

test('a long notice turns pages, and loses no word, on a canvas', async ({ page, keywall }) => {
  const words = Array.from({ length: 240 }, (_, n) => `word${n}`);
  const wall = await keywall(
    `panels.notice = { text = "${words.join(' ')}", turn_every = "1s" }
screens.a.areas = ["notice", "views", "queues", "devices", "timeline"]`,
  );
  await open(page, `${wall.url}/?canvas=1200x1100`);
  const seen = new Set();
  await expect
    .poll(
      async () => {
        const { text, fits } = await page.locator('.sheet').evaluate((sheet) => ({
          text: sheet.innerText,
          fits: sheet.offsetHeight <= sheet.parentElement.clientHeight,
        }));
        expect(fits).toBe(true);
        for (const word of text.split(/\s+/)) seen.add(word);
        return words.filter((word) => !seen.has(word)).length;
      },
      { intervals: [200] },
    )
    .toBe(0);
});

test("the roster gives a display's browser, size, canvas and frame rate", async ({ page, context, keywall }) => {
  const wall = await keywall();
  const display = await context.newPage();
  await open(display, `${wall.url}/?name=led&canvas=6656x1792`);
  for (const path of ['displays', 'console#displays']) {
    await page.goto(`${wall.url}/${path}`);
    await expect(page.locator('tbody tr')).toContainText(
      /Chromium \d+ \(Linux\)\s*1920×1080, stretched to 6656×1792\s*[1-9]\d* fps/,
    );
  }
  // As when the TV is switched to another input.
  await display.evaluate(() => Object.defineProperty(document, 'hidden', { value: true }));
  await expect(page.locator('tbody tr')).not.toContainText('fps');
  await expect(page.locator('tbody tr')).toContainText('Connected');
});

test('the editor previews a canvas in its true shape, and publishes it', async ({ page, context, keywall }) => {
  const wall = await keywall();
  await page.goto(`${wall.url}/console`);
  await press(page, 'Start from the sensor screen');
  await type(page.getByLabel('True size of an LED wall'), '6656');
  await expect(page.locator('[data-option=canvas]')).toContainText(/width and height/);
  await type(page.getByLabel('True size of an LED wall'), '6656 × 1792');
  await expect(page.getByRole('button', { name: 'Ultrawide · 6656×1792' })).toHaveAttribute('aria-pressed', 'true');
  const shape = () => page.locator('.viewport').evaluate(({ clientWidth, clientHeight }) => clientWidth / clientHeight);
  await expect.poll(shape).toBeCloseTo(6656 / 1792, 1);
  await expect(page.frameLocator('iframe').locator('html')).toHaveAttribute('data-shape', 'wide');
  await expect(page.frameLocator('iframe').locator('.is-scaled')).toHaveCount(0);
  await press(page, 'Landscape');
  await expect.poll(shape).toBeCloseTo(16 / 9, 1);

  const display = await context.newPage();
  await open(display, wall.url);
  await press(page, 'Publish');
  await expect(display.locator('html')).toHaveAttribute('data-shape', 'wide');
});

test('on a wide canvas, the editor changes the landscape layout while the screen has no other', async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  await wall.send(
    'wall',
    { revision: 0, wall: { canvas: [6656, 1792], screens: { s: { areas: ['queues views'] } } } },
    'PUT',
  );
  await page.goto(`${wall.url}/console`);
  await expect(page.getByRole('button', { name: 'Landscape · 6656×1792' })).toHaveAttribute('aria-pressed', 'true');
  await tile(page, 'views').click();
  await page.keyboard.press('Delete');
  await publish(page);
  expect(JSON.stringify((await published(wall)).screens.s)).not.toMatch(/views|wide/);
});

test('a 720p browser that draws no text under 12 px gets the same wall, scaled down', async ({
  page,
  keywall,
  redis,
  launch,
}) => {
  const wall = await startEveryKind(keywall, redis, await startSite(launch, await freePort()));
  const browser = await chromium.launch({
    ...launchOptions,
    args: [...launchOptions.args, '--blink-settings=minimumFontSize=12'],
  });
  try {
    const small = await browser.newPage({ viewport: SIZES['720p'], locale: 'en-US' });
    await page.setViewportSize({ width: 1440, height: 810 });
    await Promise.all([page, small].map((each) => open(each, `${wall.url}/s/charts`)));
    await expectSameLayout(page, small, { tolerancePx: 2 });
    expect(await small.locator('.stage').boundingBox()).toMatchObject({
      width: expect.closeTo(1280, 1),
      height: expect.closeTo(720, 1),
    });
  } finally {
    await browser.close();
  }
});

test("a kiosk in a TV's small window is not taken for a phone", async ({ page, keywall }) => {
  const wall = await keywall();
  for (const size of [
    { width: 960, height: 440 },
    { width: 540, height: 960 },
  ]) {
    await page.setViewportSize(size);
    for (const { query, scrolls } of [
      { query: '', scrolls: true },
      { query: '?kiosk', scrolls: false },
    ]) {
      await open(page, `${wall.url}/${query}`);
      expect(await page.evaluate(() => document.documentElement.scrollHeight > innerHeight)).toBe(scrolls);
    }
  }
});

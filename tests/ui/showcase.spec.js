// The showcase theme, the wall's own translations, and the demo's screens.

import { SIZES, expectToFit } from './clipping.js';
import { faintTexts } from './contrast.js';
import { expect, open, panel, test, watchForReload } from './fixtures.js';

const WHITE = '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="9"><path d="M0 0H16V9H0" fill="#fff"/></svg>';
const startDemo = (keywall) => keywall('', [], { subcommand: 'demo' });
const untilDrawn = (page) =>
  expect(page.locator('.panel:not(.has-data), .is-empty:not([data-kind=alarms]), .plan:not(:has(.tag))')).toHaveCount(
    0,
  );

for (const screen of ['park', 'operations']) {
  for (const language of ['en', 'zh']) {
    test(`the demo's ${screen} fits every display in ${language}`, async ({ page, keywall }) => {
      await page.emulateMedia({ reducedMotion: 'reduce' });
      await open(page, `${(await startDemo(keywall)).url}/s/${screen}?lang=${language}`);
      await untilDrawn(page);
      await expect(page.locator('html')).toHaveAttribute('data-theme', 'showcase');
      await expect(page.locator('.note:visible')).toHaveCount(0);
      await expectToFit(page, SIZES);
    });
  }
}

test('every screen of the demo is wholly in Chinese under ?lang=zh', async ({ page, keywall }) => {
  const wall = await startDemo(keywall);
  for (const screen of ['park', 'operations', 'default']) {
    await open(page, `${wall.url}/s/${screen}?lang=zh`);
    await untilDrawn(page);
    const words = `${await page.title()} ${await page.locator('.stage').innerText()}`.match(/[a-z]{2,}/gi);
    expect(
      words.filter((word) => !['kW', 'kWh', 'dB', 'ppm', 'ms', 'CO', 'Redis'].includes(word)),
      screen,
    ).toEqual([]);
  }
});

test("the park's small figures stay readable under their badges while Redis is lost, and lose them after", async ({
  page,
  keywall,
  redis,
}) => {
  await open(page, `${(await startDemo(keywall)).url}/s/park?lang=zh`);
  await untilDrawn(page);
  await redis.kill();
  const badges = page.locator('[data-kind=stat] .alert');
  await expect(badges).toHaveText(Array(3).fill(/^截至 \d/));
  await expect(page.locator('.notices')).toContainText('Redis 连接中断');
  await expect(panel(page, 'site').locator('.alert')).toContainText('Redis 连接中断');
  const sizes = () =>
    page.locator('[data-kind=stat] .headline').evaluateAll((all) => all.map((one) => parseFloat(one.style.fontSize)));
  await expect.poll(async () => Math.min(...(await sizes()))).toBeGreaterThan(40);
  await expectToFit(page, { '1080p': SIZES['1080p'] });
  await page.setViewportSize({ width: 240, height: 600 });
  await expect(badges).toHaveText(Array(3).fill(/^Redis 连接中断/));
  await redis.start();
  await expect(badges.filter({ visible: true })).toHaveCount(0);
});

test('a narrow panel keeps a cause that is its own', async ({ page, keywall, redis }) => {
  redis.run('SET', 'n', '5');
  await open(
    page,
    (
      await keywall(
        `panels.stat = { key = "n", max_age = "1s" }
screens.s.areas = ["stat views views views views views views views views views"]`,
      )
    ).url,
  );
  await expect(panel(page, 'stat').locator('.alert')).toHaveText(/^\S.* · as of \d/);
});

test('the park says that its history is simulated, and has one centrepiece', async ({ page, keywall }) => {
  await open(page, `${(await startDemo(keywall)).url}/s/park`);
  await untilDrawn(page);
  await expect(panel(page, 'power').locator('h2')).toContainText('simulated');
  await expect(page.locator('.is-centrepiece')).toHaveAttribute('data-panel', 'site');
  const { x, width } = await page.locator('h1').boundingBox();
  expect(x + width / 2).toBeCloseTo(960, -1);
});

test('text keeps its contrast over a white background picture, live, in alarm and stale', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'h', 'North', '3', 'South', '9', 'East', '5');
  const kinds = ['bars', 'donut', 'radar', 'table'].map(
    (kind) => `panels.${kind} = { key = "h", warn_above = 4, critical_above = 8 }`,
  );
  const config = `theme = "showcase"\nbackground = "white.svg"\n${kinds.join('\n')}
panels.stat = { key = "h", field = "North", unit = "kW" }\npanels.gauge = { key = "h", field = "East" }
screens.s.areas = ["bars stat stat donut", "radar stat stat table", "gauge readings devices alarms", "queues queues timeline views"]`;
  const wall = await keywall(config, [], { files: { 'white.svg': WHITE } });
  await wall.send('readings', { device: 'Lab', t: 21 });
  await wall.send('queues/mail/jobs', { payload: 1, delay_ms: 600_000 });
  await wall.send('views', { home: 5 });
  const backdrop = page.waitForResponse(/\/media\//);
  await open(page, wall.url);
  expect((await backdrop).ok()).toBe(true);
  await untilDrawn(page);
  await expect(page.locator('.banner')).toBeVisible();
  // A notice takes room from the panels, which are then drawn again one by one.
  const expectContrast = () =>
    expect(async () => {
      const { faults, count } = await faintTexts(page);
      expect(faults).toEqual([]);
      expect(count).toBeGreaterThan(60);
    }).toPass({ timeout: 30_000 });
  await expectContrast();
  await redis.kill();
  await expect(page.locator('[data-state=stale]')).toHaveCount(12);
  await expect(page.locator('.notices')).toContainText('Redis');
  await expect(panel(page, 'stat')).toHaveCSS('border-style', 'dashed');
  await expect(panel(page, 'stat')).toHaveCSS('background-image', 'none');
  await expectContrast();
});

test('only the digits that change roll, and the text is the new number throughout', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('SET', 'n', '1299');
  await open(page, (await keywall('theme = "showcase"\npanels.stat.key = "n"\nscreens.s.areas = ["stat"]')).url);
  const rolling = () =>
    page
      .locator('.rolls')
      .evaluateAll((digits) =>
        digits.map((digit) => `${digit.dataset.old}${digit.matches('.down') ? '↓' : '↑'}${digit.textContent}`),
      );
  await expect(page.locator('.headline')).toHaveText('1,299');
  expect(await rolling()).toEqual([]);
  for (const [value, text, digits] of [
    ['1309', '1,309', ['2↑3', '9↑0']],
    ['908', '908', ['3↓9', '9↓8']],
    ['shut', 'shut', []],
  ]) {
    redis.run('SET', 'n', value);
    await expect(page.locator('.headline')).toHaveText(text);
    expect(await rolling()).toEqual(digits);
  }
});

test('with lights = "faults", the lights show only while a link is down', async ({ page, keywall, redis }) => {
  await open(page, (await keywall('lights = "faults"')).url);
  await expect(page.locator('.lights')).toBeHidden();
  await redis.kill();
  await expect(page.locator('[data-light=redis][data-link=down]')).toBeVisible();
  await redis.start();
  await expect(page.locator('.lights')).toBeHidden();
});

test("a screen's theme beats the wall's, and the address beats both", async ({ page, keywall }) => {
  const wall = await keywall(
    `theme = "light"
screens.a.areas = ["readings"]
screens.b = { areas = ["views"], theme = "Showcase" }
playlist = { screens = ["a", "b"], every = "1h" }`,
  );
  for (const [query, themes] of [
    ['', ['light', 'showcase', 'light']],
    ['?theme=dark', ['dark', 'dark']],
  ]) {
    await open(page, `${wall.url}/${query}`);
    for (const theme of themes) {
      await expect(page.locator('html')).toHaveAttribute('data-theme', theme);
      await page.keyboard.press('ArrowRight');
    }
  }
});

test('translations replace what people read and nothing else, and follow a save that also brings a new kind', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'h', 'North', '3', 'constructor', '9');
  const config = (
    kind,
    north,
  ) => `panels.p = { kind = "${kind}", key = "h", title = "Sites", unit = "cars", warn_above = 5 }
screens.s.areas = ["p"]
translations.zh_CN = { Sites = "<b>站点</b>", North = "${north}", cars = "辆", warning = "x", high = "x" }`;
  const wall = await keywall(config('bars', '北区'));
  await open(page, wall.url);
  await expect(panel(page, 'p')).toContainText('North');
  await open(page, `${wall.url}/?lang=zh`);
  const hasReloaded = await watchForReload(page);
  await expect(page.locator('h2')).toHaveText('<b>站点</b>');
  for (const text of ['北区', 'constructor', '辆', '▲']) await expect(panel(page, 'p')).toContainText(text);
  wall.write('keywall.toml', config('table', '北门'));
  await expect(page.locator('.table')).toContainText('北门');
  expect(await hasReloaded()).toBe(false);
});

test('a long title beside a wide logo is whole, and a unit in a title keeps its case', async ({ page, keywall }) => {
  const config = `theme = "showcase"
language = "zh"
logo = "logo.svg"
title = "${'滨江国家高新技术产业开发区智慧运营中心'.repeat(2)}"
panels.readings.title = "Power, mW"`;
  await open(
    page,
    (await keywall(config, [], { files: { 'logo.svg': WHITE.replace('16" height="9', '50" height="10') } })).url,
  );
  await expectToFit(page, { '1080p': SIZES['1080p'] }, '.page-header');
  await expect(page.locator('h1 [data-scrolls]')).toHaveCount(0);
  expect(await panel(page, 'readings').locator('h2').innerText()).toBe('Power, mW');
});

test('titles are translated before the script has come, and only once', async ({ page, keywall }) => {
  const wall = await keywall(`title = "Wall"
panels.p = { kind = "stat", key = "n", title = "Sites" }
panels.yard = { kind = "stat", key = "n" }
screens.s = { title = "Park", areas = ["p yard"] }
translations.zh = { Wall = "大屏", Park = "园区", Sites = "<b>站点</b>", "<b>站点</b>" = "twice", yard = "" }`);
  const titles = async () => [await page.title(), ...(await page.locator('h1, h2').allTextContents())];
  await page.route('**/wall/main.js', (route) => route.abort());
  await page.goto(`${wall.url}/?lang=zh`);
  expect(await titles()).toEqual(['大屏', '园区', '<b>站点</b>', 'yard']);
  await page.unroute('**/wall/main.js');
  await open(page, `${wall.url}/?lang=zh`);
  expect(await titles()).toEqual(['大屏', '园区', '<b>站点</b>', 'yard']);
});

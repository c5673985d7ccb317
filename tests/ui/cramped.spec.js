// Cells that are low, narrow or small, as a busy lobby screen has them.

import { SIZES, expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';
import { collection, feature, square } from './media-files.js';

/**
 * A Chinese wall with one panel, in the first cell of a grid. It has no banner, which would resize the cell a moment
 * after a value.
 */
function inCell(columns, rows, options) {
  const areas = Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => (row + column ? '.' : 'p')).join(' '),
  );
  return `language = "zh"
screens.s.banner = false
screens.s.areas = ${JSON.stringify(areas)}
panels.p = { ${options} }`;
}
const expectWhole = (page) => expectToFit(page, { '1080p': SIZES['1080p'] }, '.panel');

test("small regions' values stand apart, and are drawn as soon as the map is there", async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('ZADD', 'from', '1200', '西湖', '3400', '滨江', '50', '萧山');
  const map = collection(
    ['西湖', '滨江', '萧山']
      .map((name, n) => feature(name, 'Polygon', [square(n, 0, 1)]))
      .concat(feature('', 'Polygon', [square(0, 1, 1)])),
  );
  const wall = await keywall(inCell(4, 4, 'kind = "plan", key = "from", geojson = "map.json"'), [], {
    files: { 'map.json': map },
  });
  await page.addInitScript(() =>
    addEventListener('downloaded', () =>
      setTimeout(() => (window.tagsAtOnce = document.querySelectorAll('.tag').length)),
    ),
  );
  await open(page, wall.url);
  await expect.poll(() => page.evaluate(() => window.tagsAtOnce)).toBeGreaterThan(1);
  const boxes = await page
    .locator('.tag b')
    .evaluateAll((all) => all.map((value) => value.getBoundingClientRect().toJSON()));
  const gaps = boxes.flatMap((a, index) =>
    boxes.slice(0, index).map((b) => Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom)),
  );
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(14);
});

const NOTICES = [
  '热烈欢迎省发展和改革委员会考察团莅临云栖智慧园区参观指导！',
  '【紧急】12月28日 09:00–12:00 三号楼停电检修，请各企业提前做好准备。',
];

test('notices in a low strip stand beside their title, large and on one page', async ({ page, keywall, redis }) => {
  redis.run('SET', 'news', JSON.stringify(NOTICES));
  await open(page, (await keywall(inCell(1, 9, 'kind = "notice", title = "园区公告", key = "news"'))).url);
  await expect(page.locator('.sheet li')).toHaveText(NOTICES);
  expect(await page.locator('.sheet').evaluate((sheet) => parseFloat(sheet.style.fontSize))).toBeGreaterThanOrEqual(26);
  await expectWhole(page);
  await redis.kill();
  await expect(panel(page, 'p').locator('.alert')).toBeVisible();
  await expectWhole(page);
});

test('each of seven days is labelled, and a nameless series says what its figure is', async ({
  page,
  keywall,
  redis,
}) => {
  const days = [20, 21, 22, 23, 24, 25, 26];
  redis.run('HSET', 'daily', ...days.flatMap((day) => [`2026-03-${day}`, `${50 * day}`]));
  await open(page, (await keywall(inCell(4, 4, 'kind = "chart", key = "daily", x = "name", style = "columns"'))).url);
  await expect(page.locator('.foot')).toHaveText(days.map((day) => `${day}日`));
  await expect(page.locator('.summary')).toHaveText('3月');
  await expect(page.locator('.called, .number')).toHaveText(['最新', '1,300']);
  await expectWhole(page);
});

test('five columns with long values share one page of a quarter-width cell', async ({ page, keywall, redis }) => {
  redis.run('HSET', 'use', ...[1, 2, 3, 4, 5].flatMap((n) => [`${n}号楼`, `${n}149.66`]));
  await open(page, (await keywall(inCell(4, 4, 'kind = "bars", key = "use", style = "columns"'))).url);
  await expect(page.locator('.foot')).toHaveCount(5);
  await expectWhole(page);
});

for (const title of ['变压器负荷', '一号配电房主变压器实时负荷']) {
  test(`a critical gauge named ${title} keeps its room in a row of six, and has one mark`, async ({
    page,
    keywall,
    redis,
  }) => {
    redis.run('SET', 'kw', '1000.4');
    await open(
      page,
      (
        await keywall(
          inCell(
            6,
            5,
            `kind = "gauge", title = "${title}", key = "kw", unit = "kW", max = 2000, critical_above = 1800`,
          ),
        )
      ).url,
    );
    await expect(page.locator('.hero')).toHaveText('1,000.4');
    const { height } = await page.locator('.body').boundingBox();
    redis.run('SET', 'kw', '1864.4');
    await expect(page.locator('.hero')).toHaveText('1,864.4');
    expect((await page.locator('.body').boundingBox()).height).toBeGreaterThanOrEqual(height);
    expect((await panel(page, 'p').textContent()).match(/▲▲/g)).toHaveLength(1);
    await expectWhole(page);
  });
}

test("a narrow stat's axis keeps its labels apart", async ({ page, keywall, redis }) => {
  redis.run('SET', 'n', '12846');
  await open(page, (await keywall(inCell(9, 2, 'kind = "stat", key = "n"'))).url);
  await expect(page.locator('.axis > :visible')).toHaveText(['−10分钟']);
  await expectWhole(page);
});

test('a notice in a very narrow cell has several characters on a line', async ({ page, keywall }) => {
  await open(page, (await keywall(inCell(16, 1, `kind = "notice", text = ${JSON.stringify(NOTICES)}`))).url);
  await expect(page.locator('.sheet li')).toHaveText(NOTICES);
  expect(
    await page.locator('.sheet').evaluate((sheet) => sheet.clientWidth / parseFloat(sheet.style.fontSize)),
  ).toBeGreaterThanOrEqual(4);
  await expectWhole(page);
});

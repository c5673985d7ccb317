// Every kind of chart fits its cell, and can be read, at every size.

import { SIZES, expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';

const KINDS = {
  line: 'kind = "chart", key = "points", x = "time", by = "name"',
  groups: 'kind = "chart", key = "points", style = "columns", x = "place", by = "name"',
  rows: 'kind = "bars", key = "items"',
  columns: 'kind = "bars", key = "items", style = "columns"',
  donut: 'kind = "donut", key = "items"',
  radar: 'kind = "radar", key = "items"',
  dial: 'kind = "gauge", key = "one"',
  ring: 'kind = "gauge", key = "one", style = "ring"',
};
const IDS = Object.keys(KINDS);

/** Columns and rows of the display. Cells beyond the eight kinds stay blank. */
const GRIDS = { small: [6, 4], flat: [2, 4], tall: [8, 1], middling: [4, 2] };

const LONG = '三号楼地下二层东侧冷冻机房循环水泵';
const AWKWARD = {
  'Chinese names and huge values': {
    names: [1, 2, 3, 4, 5, 6, 7, 8].map((n) => `${LONG}${n}号`),
    values: [9876543210.55, 1e21, -123456789.125],
  },
  'similar names and tiny values': {
    names: ['sms', 'push', 'email', 'voice'].map((end) => `notifications-${end}`),
    values: [1.25e-7, 3e-9, null, 0],
  },
  'equal values': { names: ['North', 'South', 'East'], values: [42] },
  'negative values': { names: ['North', 'South', 'East'], values: [-5, -70.5] },
  zeros: { names: ['North', 'South', 'East'], values: [0] },
  'a single value': { names: ['Hall'], values: [101325.5] },
};

function fill(redis, { names, values }) {
  const valueOf = (n) => values[n % values.length];
  const points = names.flatMap((place, hour) =>
    names.map((name, n) => ({ name, place, time: 1772445600e3 + hour * 3600e3, value: valueOf(n + hour) })),
  );
  redis.run(
    'MSET',
    'one',
    `${values[0]}`,
    'items',
    JSON.stringify(names.map((name, n) => ({ name, value: valueOf(n) }))),
    'points',
    JSON.stringify(points),
  );
}

function settings() {
  const areas = ([columns, rows]) =>
    Array.from({ length: rows }, (_, row) =>
      Array.from({ length: columns }, (_, column) => IDS[row * columns + column] ?? '.').join(' '),
    );
  return [
    ...IDS.map(
      (id) =>
        `panels.${id} = { ${KINDS[id]}, unit = "kWh", warn_above = 80, critical_below = -50, alarms = false }
screens.${id}.areas = ["${id}"]`,
    ),
    ...Object.entries(GRIDS).map(([name, grid]) => `screens.${name}.areas = ${JSON.stringify(areas(grid))}`),
  ].join('\n');
}

async function openScreen(page, wall, name) {
  await open(page, `${wall.url}/s/${name}`);
  await expect(page.locator('.panel:not([hidden]):not(.has-data[data-state=live])')).toHaveCount(0);
}

for (const [name, data] of Object.entries(AWKWARD)) {
  test(`${name} fit every kind in every cell`, async ({ page, keywall, redis }, info) => {
    fill(redis, data);
    const wall = await keywall(settings());
    for (const grid of Object.keys(GRIDS)) {
      await openScreen(page, wall, grid);
      await expectToFit(page, grid === 'middling' ? SIZES : { [grid]: SIZES['1080p'] }, '.panel');
      await page.setViewportSize(SIZES['1080p']);
      await page.screenshot({ path: info.outputPath(`${grid}.png`) });
      expect(
        await page.locator('.picture').evaluateAll((all) => all.map(({ outerHTML }) => outerHTML).join()),
      ).not.toMatch(/NaN|Infinity|undefined|"-[\d.]+" rx/);
      // A donut of negative values has nothing to draw, and says so.
      await expect(page.locator('.is-empty')).toHaveCount(data.values.every((value) => value < 0) ? 1 : 0);
      for (const id of IDS) {
        const names = (await panel(page, id).locator('.called').allTextContents()).filter((text) => text.includes('…'));
        expect(new Set(names).size, `${id} in ${grid}: ${names}`).toBe(names.length);
      }
    }
  });
}

test('each kind fills a 4K display', async ({ page, keywall, redis }, info) => {
  fill(redis, { names: ['Safety', 'Energy', 'Comfort', 'Air quality', 'Service'], values: [72, 54, 65, 38, 61, 47] });
  const wall = await keywall(settings());
  for (const id of IDS) {
    await openScreen(page, wall, id);
    await expectToFit(page, { [id]: { width: 3840, height: 2160 } }, '.panel');
    const share = await panel(page, id)
      .locator('.picture')
      .evaluate((svg) => svg.getBBox().height / svg.clientHeight);
    expect(share, id).toBeGreaterThan(0.8);
    await page.screenshot({ path: info.outputPath(`${id}.png`), scale: 'css' });
  }
});

test('rows and headlines can be read from five metres, and rest while nothing changes', async ({
  page,
  keywall,
  redis,
}) => {
  fill(redis, { names: ['North', 'South', 'East'], values: [72, 54, 65] });
  await openScreen(page, await keywall(settings()), 'small');
  const smallest = (selector) =>
    page
      .locator(selector)
      .evaluateAll((all) => all.length && Math.min(...all.map((text) => parseFloat(getComputedStyle(text).fontSize))));
  expect(await smallest('[data-panel=rows] .called, [data-panel=rows] .number')).toBeGreaterThanOrEqual(26);
  expect(await smallest('.gauge .hero')).toBeGreaterThanOrEqual(56);

  await openScreen(page, await keywall(settings()), 'middling');
  await page.evaluate(() => {
    const observer = new MutationObserver(() => (window.touched = true));
    for (const svg of document.querySelectorAll('.picture')) {
      observer.observe(svg, { subtree: true, childList: true, attributes: true });
    }
  });
  const clock = page.locator('.clock time');
  for (let tick = 0; tick < 2; tick++) await expect(clock).not.toHaveText(await clock.textContent());
  expect(await page.evaluate(() => window.touched)).toBeUndefined();
});

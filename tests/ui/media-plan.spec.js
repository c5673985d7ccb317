// The `plan` panel, on pictures and on maps.

import { SIZES, expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';
import { FLOOR, collection, districts, feature, square } from './media-files.js';

const plan = (options, areas = '["p"]') =>
  `screens.default = { areas = ${areas}, banner = false }\n[panels.p]\nkind = "plan"\n${options}`;
const tag = (page, name) => page.locator('.tag', { hasText: name });

test('pins follow a hash, keep their places on the picture, and tell levels and gaps', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'rooms', 'Hall', '21.5', 'Lab', '22', 'Attic', '19', 'Store', 'null');
  const options = `key = "rooms"
image = "floor.svg"
unit = "°C"
critical_above = 30
pins = { Hall = [20, 35], Lab = [80, 70], Store = [50, 10] }`;
  await open(page, (await keywall(plan(options), [], { files: { 'floor.svg': FLOOR } })).url);
  await expect(tag(page, 'Hall')).toHaveText('Hall21.5°C');
  await expect(panel(page, 'p').locator('.note')).toHaveText('1 not on the plan: Attic');
  redis.run('HDEL', 'rooms', 'Store');
  await expect(tag(page, 'Store')).toHaveAttribute('data-level', 'none');
  await expect(tag(page, 'Store')).toHaveText('Store–');
  redis.run('HSET', 'rooms', 'Lab', '31');
  await expect(tag(page, 'Lab')).toHaveText('Lab▲▲31°C');
  await expect(panel(page, 'p').locator('.alert')).toHaveText('1 in alarm');
  for (const size of [SIZES['1080p'], SIZES.portrait, SIZES.strip]) {
    await page.setViewportSize(size);
    await expect
      .poll(async () => {
        const [floor, pin] = await Promise.all(
          ['.background img', '.pin[data-level="critical"]'].map((part) => page.locator(part).boundingBox()),
        );
        return [
          floor.width / floor.height,
          (pin.x + pin.width / 2 - floor.x) / floor.width,
          (pin.y + pin.height / 2 - floor.y) / floor.height,
        ].map((share) => share.toFixed(2));
      })
      .toEqual(['2.00', '0.80', '0.70']);
  }
});

test('regions are shaded from a zset, with holes and islands, and the map is drawn once', async ({
  page,
  keywall,
  redis,
}) => {
  const map = collection([
    feature('Ring', 'Polygon', [square(0, 0, 3), square(1, 1, 1)]),
    feature('青川省', 'MultiPolygon', [[square(4, 0, 2).reverse()], [square(5, 2.5, 0.5)]]),
    feature('Waste', 'Polygon', [square(3, 0, 1)]),
    feature('Well', 'Point', [3.5, 2.5]),
    { type: 'Feature', properties: null, geometry: null },
  ]);
  redis.run('ZADD', 'use', '10', 'ring', '2000', '青川', '5', 'Well');
  await open(
    page,
    (await keywall(plan('key = "use"\ngeojson = "map.json"\nunit = "kWh"'), [], { files: { 'map.json': map } })).url,
  );
  await expect(page.locator('.shades')).toHaveText('102,000 kWhNo value');
  await expect(tag(page, 'Well')).toHaveText('Well5kWh');
  const regionsAt = await page.locator('.background svg').evaluate((svg) => {
    window.outlines = 0;
    new MutationObserver(() => window.outlines++).observe(svg.parentNode, {
      subtree: true,
      childList: true,
      attributeFilter: ['d'],
    });
    const { left, bottom, width, height } = svg.getBoundingClientRect();
    const at = ([x, y]) =>
      document
        .elementsFromPoint(left + (x / 6) * width, bottom - (y / 3) * height)
        .find((found) => found.matches('.region'))?.dataset.name ?? '';
    return [
      [0.5, 2.5],
      [1.5, 1.5],
      [5, 1],
      [5.25, 2.75],
      [3.5, 0.5],
    ].map(at);
  });
  expect(regionsAt).toEqual(['Ring', '', '青川省', '青川省', 'Waste']);
  const ring = page.locator('.region[data-name="Ring"]');
  await expect(ring).toHaveCSS('fill-opacity', '0.16');
  redis.run('ZADD', 'use', '9000', 'ring');
  await expect(ring).toHaveCSS('fill-opacity', '0.7');
  await expect(tag(page, 'ring')).toHaveText('ring9,000');
  expect(await page.evaluate(() => window.outlines)).toBe(0);
});

test('a plan that fails to load says so, and is tried again', async ({ page, keywall, redis }) => {
  redis.run(
    'SET',
    'vans',
    JSON.stringify([
      { name: 'Van', value: 40, lon: 110.5, lat: 30.4 },
      { name: 'Ship', value: 9, lon: 10, lat: 0 },
    ]),
  );
  const wall = await keywall(plan('key = "vans"\ngeojson = "map.json"\nx = "lon"\ny = "lat"'), [], {
    files: { 'map.json': collection(districts(['A', 'B'], 2)) },
  });
  let isBroken = true;
  await page.route(
    (url) => !url.pathname.startsWith('/assets/') && url.pathname !== '/',
    (route) => (isBroken ? route.fulfill({ status: 502, body: 'Bad gateway' }) : route.continue()),
  );
  await open(page, wall.url);
  await expect(panel(page, 'p').locator('.note')).toHaveText('The plan could not be loaded. Trying again.');
  isBroken = false;
  await expect(page.locator('.tag')).toHaveText(['Van40']);
  await expect(panel(page, 'p').locator('.note')).toHaveText('1 not on the plan: Ship');
});

test('crowded labels fit at every size, stay distinct, and the worst is always there', async ({
  page,
  keywall,
  redis,
}) => {
  const names = Array.from({ length: 24 }, (_, n) =>
    n % 2 ? `temperature-sensor-north-wing-floor-${n}` : `一号楼北侧机房精密空调回风温度传感器${n}号`,
  );
  redis.run('HSET', 'h', ...names.flatMap((name, n) => [name, n === 23 ? '101325.5' : `${n}.25`]));
  const pins = names.map((name, n) => `"${name}" = [${n < 12 ? n * 9 : 50}, ${(n % 3) * 50}]`).join(', ');
  const shared = 'key = "h"\nunit = "kPa"\ncritical_above = 1000';
  const config = `${plan(`${shared}\nimage = "floor.svg"\npins = { ${pins} }`, '["p m", "views m"]')}
[panels.m]
kind = "plan"
${shared}
geojson = "map.json"`;
  await open(
    page,
    (await keywall(config, [], { files: { 'floor.svg': FLOOR, 'map.json': collection(districts(names, 6)) } })).url,
  );
  const worst = page.locator('.tag[data-level="critical"] b');
  for (const [name, size] of Object.entries(SIZES)) {
    await expect(worst).toHaveText(['101,325.5', '101,325.5']);
    await expectToFit(page, { [name]: size }, '[data-kind="plan"]');
    const shown = await panel(page, 'p').locator('.tag-name').allTextContents();
    expect(new Set(shown).size, name).toBe(shown.length);
  }
  await expect(worst).toHaveCount(2);
});

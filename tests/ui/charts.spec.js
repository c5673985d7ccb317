// What each kind of chart draws from data in Redis.

import { expect, open, panel, test } from './fixtures.js';

const HOUR = 3600e3;

/** Shows one panel, and returns a way to find its parts. */
async function show(page, keywall, settings, before = '') {
  const wall = await keywall(
    `${before}\npanels.it = { key = "it", ${settings} }\nscreens.main = { areas = ["it"], banner = false }`,
  );
  await open(page, wall.url);
  return (selector) => panel(page, 'it').locator(selector);
}

/** Where each shape is drawn, once it has stopped gliding. */
const boxes = (shapes) =>
  shapes.evaluateAll(async (all) => {
    await Promise.allSettled(document.getAnimations().map(({ finished }) => finished));
    return all.map((shape) => shape.getBoundingClientRect().toJSON());
  });
const dashOf = async (arc) => parseFloat(await arc.getAttribute('stroke-dasharray')) / 1000;
const movesOf = async (path) => (await path.getAttribute('d')).split('M').length - 1;

test('bars follow a ranking, from zero, and glide to their new places', async ({ page, keywall, redis }) => {
  redis.run('ZADD', 'it', '100', 'North', '80', '<b>South</b>', '-50', 'West');
  const part = await show(page, keywall, 'kind = "bars", unit = "kWh", warn_above = 150');
  await expect(part('.called')).toHaveText(['North', '<b>South</b>', 'West']);
  const [north, south, west] = await boxes(part('.bar'));
  expect([south.width / north.width, west.width / north.width, west.right - north.left]).toEqual(
    [0.8, 0.5, 0].map((value) => expect.closeTo(value, 0.5 + Math.sign(value))),
  );
  await expect(part('.foot')).toHaveText('▲ 150');

  await page.evaluate(() =>
    addEventListener(
      'transitionrun',
      ({ target, propertyName }) => target.matches('.bar') && propertyName === 'y' && (window.glided = true),
    ),
  );
  redis.run('ZADD', 'it', '2000', 'West');
  await expect(part('.number[data-level=warning]')).toHaveText('▲ 2,000');
  await expect(part('.alert')).toHaveText('▲ 1 out of range');
  expect((await boxes(part('.bar[data-level=warning]')))[0].top).toBeCloseTo(north.top);
  await page.waitForFunction(() => window.glided);
});

for (const style of ['rows', 'columns']) {
  test(`${style} that do not fit turn pages until all have shown`, async ({ page, keywall, redis }) => {
    redis.run('ZADD', 'it', ...Array.from({ length: 60 }, (_, n) => [`${n}`, `Tenant-${n}`]).flat());
    const part = await show(page, keywall, `kind = "bars", style = "${style}", limit = 60, turn_every = "1s"`);
    await expect(part('.summary')).toHaveText(/^\d \/ \d$/);
    const seen = new Set();
    const look = async () =>
      (await part('.number').allTextContents()).reduce((all, figure) => all.add(figure), seen).size;
    await expect.poll(look, { intervals: [100] }).toBe(60);
  });
}

test("a chart follows a list, with the zone's hours, its gaps, a lone point and its limit", async ({
  page,
  keywall,
  redis,
}) => {
  const start = Date.parse('2026-03-02T18:00+05:30');
  const add = (hour, v) => redis.run('RPUSH', 'it', JSON.stringify({ time: start + hour * HOUR, v }));
  [10, 12, 11, null, 15, null, 13, 14, 12].forEach((v, hour) => add(hour, v));
  const part = await show(
    page,
    keywall,
    'kind = "chart", x = "time", field = "v", unit = "kW", critical_above = 20',
    'timezone = "+05:30"',
  );
  await expect(part('.foot')).toHaveText([
    '18:00',
    '19:00',
    '20:00',
    '21:00',
    '22:00',
    '23:00',
    '3 Mar',
    '01:00',
    '02:00',
  ]);
  await expect(part('.measure')).toHaveText('kW');
  await expect(part('.up[data-level=critical]')).toHaveText('▲▲ 20');
  expect([await movesOf(part('.trace')), await movesOf(part('.marker:not(.key)'))]).toEqual([3, 7]);

  add(9, 20);
  await expect(part('.number')).toHaveText(/20$/);
  const [trace, limit] = await boxes(part('.trace, .limit'));
  expect(Math.abs(trace.top - limit.top)).toBeLessThan(2);
});

test('a chart of categories names each series with its last value', async ({ page, keywall, redis }) => {
  const set = (last) =>
    redis.run(
      'SET',
      'it',
      JSON.stringify([
        { day: 'Mon', staff: 40, guests: -20 },
        { day: 'Tue', staff: 30, guests: last },
      ]),
    );
  set(0);
  const part = await show(page, keywall, 'kind = "chart", style = "columns", x = "day", field = ["staff", "guests"]');
  await expect(part('.foot')).toHaveText(['Mon', 'Tue']);
  await expect(part('.called, .number')).toHaveText(['staff', '30', 'guests', '0']);
  set(40);
  await expect(part('.number')).toHaveText(['30', '40']);
  const [staff, guests] = await boxes(part('.column'));
  expect(guests.height / staff.height).toBeCloseTo(1.5);
});

test('a chart with no x draws the value as it is sampled', async ({ page, keywall, redis }) => {
  redis.run('SET', 'it', '7');
  const part = await show(page, keywall, 'kind = "chart", style = "area", window = "1m"');
  await expect(part('.number')).toHaveText('7');
  redis.run('SET', 'it', '9.50');
  await expect(part('.number')).toHaveText('9.50');
  await expect(part('.trace')).toHaveAttribute('d', /L/);
});

test('a donut follows a hash through one share, zeros and a negative value', async ({ page, keywall, redis }) => {
  redis.run('HSET', 'it', 'Cooling', '750', 'Lifts', '250');
  const part = await show(page, keywall, 'kind = "donut"');
  await expect(part('.hero, .called, .number')).toHaveText(['1,000', 'Cooling', '75%', 'Lifts', '25%']);
  expect(await dashOf(part('.slice').first())).toBeCloseTo(0.75);

  redis.run('HSET', 'it', 'Lifts', '-1');
  await expect(part('.note')).toHaveText('Negative values left out: 1');
  expect(await dashOf(part('.slice'))).toBe(1);

  redis.run('HSET', 'it', 'Cooling', '0', 'Lifts', '0');
  await expect(part('.hero')).toHaveText('0');
  await expect(part('.slice')).toHaveCount(0);
  await expect(part('.groove')).toBeVisible();

  redis.run('HSET', 'it', ...Array.from({ length: 12 }, (_, n) => [`Floor ${n}`, '10']).flat());
  await expect(part('.called').last()).toHaveText('7 more');
});

test('a radar follows a hash, and draws fewer than three measures as bars', async ({ page, keywall, redis }) => {
  redis.run('HSET', 'it', 'Air', '50', 'Comfort', '100');
  const part = await show(page, keywall, 'kind = "radar", max = 100');
  await expect(part('.bar')).toHaveCount(2);
  redis.run('HSET', 'it', 'Energy', '50', 'Safety', '100');
  await expect(part('.marker')).toHaveCount(4);
  await expect(part('.bar')).toHaveCount(0);
  redis.run('HSET', 'it', 'Air', '25', 'Comfort', '25', 'Energy', '25', 'Safety', '25');
  await expect(part('.number')).toHaveText(['25', '25', '25', '25']);
  const [web, wash] = await boxes(part('.web, .wash'));
  expect(wash.width / web.width).toBeCloseTo(0.25);
});

test('a gauge follows a key into its bands, off its scale, and to text', async ({ page, keywall, redis }) => {
  redis.run('SET', 'it', '150');
  const part = await show(
    page,
    keywall,
    'kind = "gauge", style = "ring", min = 100, max = 300, warn_above = 200, critical_above = 250, states.shut.name = "Closed"',
  );
  await expect(part('.hero')).toHaveText('150');
  expect(await Promise.all([part('.sweep'), part('.band').first(), part('.band').last()].map(dashOf))).toEqual([
    0.25, 0.5, 0.25,
  ]);

  for (const [value, summary, sweep] of [
    ['999', 'Above the scale', 1],
    ['-5', 'Below the scale', 0],
  ]) {
    redis.run('SET', 'it', value);
    await expect(part('.hero')).toHaveText(value);
    await expect(part('.summary')).toHaveText(summary);
    expect(await dashOf(part('.sweep'))).toBeCloseTo(sweep);
  }
  redis.run('SET', 'it', 'shut');
  await expect(part('.hero')).toHaveText('Closed');
  await expect(part('.sweep')).toHaveCount(0);
  redis.run('DEL', 'it');
  await expect(part('.empty')).toBeVisible();
});

test('a picture of old data has no colour left', async ({ page, keywall, redis }) => {
  redis.run('HSET', 'it', 'a', '1', 'b', '2', 'c', '3');
  const part = await show(page, keywall, 'kind = "donut", critical_above = 2');
  const colours = () =>
    part('.marker, .number').evaluateAll((all) => new Set(all.map((shape) => getComputedStyle(shape).fill)).size);
  await expect.poll(colours).toBe(5);
  await redis.kill();
  await expect.poll(colours).toBe(1);
});

// Charts of what the recorder has. With KEYWALL_PICTURES set, saves the manual's picture.

import { readFileSync } from 'node:fs';
import { expect, open, panel, test } from './fixtures.js';
import { DAY, HOUR, recordPast, zoneAt } from './past.js';

const movesOf = async (path) => (await path.getAttribute('d')).split('M').length - 1;

/** From 09:30 to 12:00 today, nothing was recorded. */
const withOutage = (valueAt) => (time) => (time >= 9.5 * HOUR && time < 12 * HOUR ? undefined : valueAt(time));

async function show({ page, keywall, redis }, settings, valueAt) {
  const { zone, midnight } = zoneAt(15.5);
  await recordPast({ keywall, redis }, 'it', { midnight, days: 8 }, withOutage(valueAt));
  const wall = await keywall(
    `timezone = "${zone}"\npanels.it = { kind = "chart", key = "it", ${settings} }\nscreens.main.areas = ["it"]`,
  );
  await open(page, wall.url);
  return (selector) => panel(page, 'it').locator(selector);
}

/** It counts 1 a minute. */
const meter = (time) => 50_000 + time / 60;

test("today's line runs from midnight beside yesterday's, and breaks at an outage", async ({
  page,
  keywall,
  redis,
}) => {
  const part = await show({ page, keywall, redis }, 'compare = "yesterday"', (time) => (time < 0 ? 40 : 70));
  await expect(part('.called, .number')).toHaveText(['Today', '70', 'Yesterday', '40']);
  await expect(part('.foot')).toHaveText(Array.from({ length: 13 }, (_, n) => `${2 * n}:00`.padStart(5, '0')));
  const today = part('.trace:not(.earlier)');
  const yesterday = part('.trace.earlier');
  expect([await movesOf(today), await movesOf(yesterday)]).toEqual([2, 1]);
  const widths = await Promise.all([today, yesterday].map((line) => line.evaluate((path) => path.getBBox().width)));
  expect(widths[0] / widths[1]).toBeCloseTo(15.5 / 24, 1);
  redis.run('SET', 'it', '75');
  await expect(part('.number')).toHaveText(['75', '40']);
});

test("a counter's hours are columns: none in an outage, and hollow where it began", async ({
  page,
  keywall,
  redis,
}) => {
  const part = await show({ page, keywall, redis }, 'show = "increase", compare = "yesterday"', meter);
  await expect(part('.summary')).toHaveText('Per hour · Hollow: partly recorded');
  await expect(part('.called')).toHaveText(['Today', 'Yesterday']);
  await expect(part('.number').last()).toHaveText('1,440');
  expect(
    await Promise.all(
      ['.column.earlier', '.column.partial', '.column:not(.earlier, .partial)'].map((columns) =>
        movesOf(part(columns)),
      ),
    ),
  ).toEqual([24, 1, 13]);
  const used = Number(await part('.number').first().textContent());
  redis.run('INCRBY', 'it', '5');
  await expect(part('.number').first()).toHaveText(`${used + 5}`);
});

test("a counter's days are columns over their dates", async ({ page, keywall, redis }) => {
  const part = await show({ page, keywall, redis }, 'show = "increase", per = "day"', meter);
  await expect(part('.foot')).toHaveText(Array(7).fill(/^\d+ \w+$/));
  await expect(part('.called')).toHaveText('Total');
  expect(await movesOf(part('.column'))).toBe(7);
  const [week, middle] = await Promise.all([part('.column'), part('.foot').nth(3)].map((shape) => shape.boundingBox()));
  expect(week.x + week.width / 2).toBeCloseTo(middle.x + middle.width / 2, -1);
});

for (const [day, from, hours, offsets, places] of [
  ['ends', '2026-10-25T00:00+02:00', 25, [2, 1], [0, 7, 13, 19, 25]],
  ['begins', '2026-03-29T00:00+01:00', 23, [1, 2], [0, 5, 11, 17, 23]],
]) {
  test(`on the day that summer time ${day}, ticks stand where the clock showed them`, async ({ page, keywall }) => {
    await open(page, (await keywall()).url);
    const start = Date.parse(from);
    const change = Date.parse(`${from.slice(0, 10)}T01:00Z`);
    const hourMs = HOUR * 1000;
    const span = {
      from: start,
      to: start + hours * hourMs,
      slot_ms: null,
      offsets: [
        [start, offsets[0] * hourMs],
        [change, offsets[1] * hourMs],
      ],
    };
    const { ticks } = await page.evaluate(async (sent) => {
      const { spanTicks } = await import(new URL('../charts/calendar.js', document.querySelector('script[src]').src));
      return spanTicks(sent, true, { width: 300, size: 16 }, 'en');
    }, span);
    expect(ticks.map(({ label }) => label)).toEqual(['00:00', '06:00', '12:00', '18:00', '24:00']);
    expect(ticks.map(({ at }) => (at - start) / hourMs)).toEqual(places);
  });
}

test("the manual's charts fill a screen", async ({ page, keywall, redis }) => {
  const { zone, midnight } = zoneAt(15.7);
  const workday = (time) => Math.exp(-(((((time % DAY) + DAY) % DAY) / HOUR - 13.2) ** 4) / 900);
  const power = (time) =>
    Math.round(
      210 +
        workday(time) * (560 + 70 * Math.sin(2.2 * Math.floor(time / DAY) + 0.6)) +
        16 * Math.sin(time / 2300) +
        9 * Math.sin(time / 710),
    );
  const readings = new Map();
  let total = 1e6;
  for (let time = -14 * DAY; time < DAY; time += 60) readings.set(time, Math.round((total += power(time) / 60)));
  const butForOutage = (valueAt) => (time) => (time >= 4.5 * HOUR && time < 6 * HOUR ? undefined : valueAt(time));
  await recordPast({ keywall, redis }, 'park:kw', { midnight, days: 2 }, butForOutage(power));
  await recordPast(
    { keywall, redis },
    'park:kwh',
    { midnight, days: 14 },
    butForOutage((time) => readings.get(time)),
  );
  const settings = readFileSync('docs/history.md', 'utf8').match(/```toml\n(.*?)```/s)[1];
  const wall = await keywall(
    `timezone = "${zone}"\n${settings}\n[screens.energy]\nareas = ["power power", "hours days"]`,
  );
  await open(page, wall.url);
  await expect(page.locator('.panel.has-data[data-state=live]:not(.is-empty)')).toHaveCount(3);
  await expect(page.locator('.called')).toHaveText(['Today', 'Yesterday', 'Today', 'Yesterday', 'Total']);
  if (process.env.KEYWALL_PICTURES) await page.screenshot({ path: 'docs/images/history.png', animations: 'disabled' });
});

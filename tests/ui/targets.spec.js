// Targets, comparisons and the formats for them, as a visitor reads them in each language.

import { SIZES, expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';
import { DAY, zoneAt } from './past.js';

const cells = (page, id) => panel(page, id).locator('[data-item] > span');
const colourOf = (locator) => locator.evaluate((element) => getComputedStyle(element).color);
const widthOf = (locator) => locator.evaluate((element) => element.getBoundingClientRect().width);

/** A wall at half past three in the afternoon, and the `yyyyMMdd` of its today and the two days before. */
function afternoon() {
  const { zone, midnight } = zoneAt(15.5);
  const offset = (DAY - (midnight % DAY)) % DAY;
  const dateAt = (seconds) => new Date((seconds + offset) * 1000).toISOString().slice(0, 10).replaceAll('-', '');
  return { zone, today: dateAt(midnight), yesterday: dateAt(midnight - DAY), dayBefore: dateAt(midnight - 2 * DAY) };
}

const LINES = JSON.stringify([
  { name: 'A', value: 4352, plan: 5000 },
  { name: 'B', value: 3810, plan: 3600 },
  { name: 'C', value: 980, plan: null },
]);

test('a target is a mark with the share reached, from a number, a field or another source', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'line', 'done', '4352', 'plan', '5000');
  redis.run('MSET', 'lines', LINES, 'done', '999.9', 'plan', '1000');
  const wall = await keywall(`screens.s.areas = ["stat quoted other", "gauge total bars", "columns table table"]
    [panels]
    stat = { key = "line", field = "done", target = "plan" }
    quoted = { kind = "stat", key = "done", target = "500" }
    other = { kind = "stat", key = "done", with.goal.key = "plan", target = "goal" }
    gauge = { key = "line", field = "done", target = "plan" }
    total = { kind = "stat", key = "lines", where.plan = "> 0", reduce = "sum", target = "plan" }
    bars = { key = "lines", target = "plan" }
    columns = { kind = "bars", style = "columns", key = "lines", target = 4000 }
    table = { key = "lines", columns = ["name", "value"], target = "plan" }`);
  await open(page, wall.url);
  const share = (id) => panel(page, id).locator('.share:visible');
  await expect(share('stat')).toHaveText('Target 5,000 · 87% reached');
  await expect(share('gauge')).toHaveText('Target 5,000 · 87% reached');
  await expect(share('quoted')).toHaveText('Target 500 · 200% reached');
  await expect(share('other')).toHaveText('Target 1,000 · 99% reached');
  await expect(share('total')).toHaveText('Target 8,600 · 95% reached');
  await expect(share('bars')).toHaveText(['87%', '106%']);
  await expect(share('table')).toHaveText(['87%', '106%']);
  await expect(share('columns')).toHaveText(['109%', '95%', '25%']);
  await expect(panel(page, 'columns').locator('.summary')).toHaveText('Target 4,000');
  await expect(panel(page, 'gauge').locator('.tick')).toHaveText(['0', '6,000']);
  for (const [id, marks] of Object.entries({ gauge: 1, bars: 2, columns: 3 })) {
    await expect(panel(page, id).locator('.target'), id).toHaveCount(marks);
  }
  for (const id of ['stat', 'table']) {
    const meter = panel(page, id).locator('.meter').first();
    const toMark = await meter.locator('.mark').evaluate((mark) => parseFloat(getComputedStyle(mark).left));
    expect((await widthOf(meter.locator('.fill'))) / toMark, id).toBeCloseTo(4352 / 5000, 2);
  }
  await expectToFit(page, SIZES, '.panel');

  await page.setViewportSize(SIZES['1080p']);
  await open(page, `${wall.url}/?lang=zh`);
  await expect(share('stat')).toHaveText('目标 5,000 · 已达 87%');
  redis.run('HDEL', 'line', 'plan');
  await expect(share('stat')).toHaveText('目标未知');
  await expect(panel(page, 'stat').locator('.headline')).toHaveText('4,352');
  await expect(panel(page, 'stat').locator('.meter')).toBeHidden();
  await expect(panel(page, 'gauge').locator('.summary')).toHaveText('量程未知');
});

test('ends may be fields, and nothing is drawn on a scale that is not known', async ({ page, keywall, redis }) => {
  redis.run('HSET', 'park', 'used', '150', 'size', '600');
  const lots = [600, 200, 0, 'shut'].map((size, n) => ({ name: `P${n}`, value: 150, size }));
  redis.run('SET', 'lots', JSON.stringify(lots));
  const wall = await keywall(`screens.s.areas = ["gauge bars", "table table"]
    [panels]
    gauge = { key = "park", field = "used", max = "size" }
    bars = { key = "lots", max = "size" }
    table = { key = "lots", columns = ["name", { field = "value", format = "bar", max = "size" }] }`);
  await open(page, wall.url);
  const gauge = panel(page, 'gauge');
  await expect(gauge.locator('.tick').last()).toHaveText('600');
  // A quarter of a dial that is two thirds of a circle.
  await expect(gauge.locator('.sweep')).toHaveAttribute('stroke-dasharray', '166.7 2000');

  const bars = panel(page, 'bars');
  await expect(bars.locator('.aside')).toHaveText(['/ 600', '/ 200']);
  await expect(bars.locator('.summary')).toHaveText('Rows with no scale: 2');
  const lengths = (name) =>
    bars.locator(name).evaluateAll((all) => all.map((one) => Number(one.getAttribute('width'))));
  const [full] = await lengths('.channel');
  expect((await lengths('.bar')).map((length) => (length / full).toFixed(2))).toEqual(['0.25', '0.75', '0.00', '0.00']);
  const fills = panel(page, 'table').locator('.meter > .fill');
  expect(await fills.evaluateAll((all) => all.map(({ style }) => style.width))).toEqual(['25%', '75%']);

  for (const size of ['0', '-5', 'soon']) {
    redis.run('HSET', 'park', 'size', size);
    await expect(gauge.locator('.summary')).toHaveText('Scale not known');
    await expect(gauge.locator('.sweep, .tick')).toHaveCount(0);
    await expect(gauge.locator('.hero')).toHaveText('150');
    redis.run('HSET', 'park', 'size', '300');
    await expect(gauge.locator('.sweep')).toHaveAttribute('stroke-dasharray', '333.3 2000');
  }
});

test('with no end set, a bar is full at 100, at 1 for shares, or at the largest', async ({ page, keywall, redis }) => {
  const lists = { percents: [40, 60], shares: [0.5, 1.06], amounts: [1000, 4000] };
  for (const [key, values] of Object.entries(lists)) redis.run('RPUSH', key, ...values.map(String));
  const panels = Object.keys(lists).map((key) => `panels.${key} = { kind = "table", key = "${key}", format = "bar" }`);
  const wall = await keywall(`${panels.join('\n')}\nscreens.s.areas = ["percents shares amounts"]`);
  await open(page, wall.url);
  const widths = () => page.locator('.meter > .fill').evaluateAll((all) => all.map(({ style }) => style.width));
  await expect.poll(widths).toEqual(['40%', '60%', '50%', '100%', '25%', '100%']);
});

test('a comparison has an arrow and words, a colour only where one way is better, or is left out', async ({
  page,
  keywall,
  redis,
}) => {
  const { zone, today, yesterday } = afternoon();
  redis.run('MSET', `in:${today}`, '1125', `in:${yesterday}`, '1000', `new:${today}`, '7', `new:${yesterday}`, '0');
  redis.run('ZADD', `gates:${today}`, '15000', 'East', '900', 'West', '40', 'Metro');
  redis.run('ZADD', `gates:${yesterday}`, '12000', 'East', '1000', 'West');
  const dated = (key) => `key = "${key}:{date}", date = "yyyyMMdd", compare = "yesterday"`;
  const wall = await keywall(`timezone = "${zone}"
    screens.s.areas = ["plain good bad new", "gauge bars table table", "gauge bars placed placed"]
    [panels]
    plain = { kind = "stat", ${dated('in')} }
    good = { kind = "stat", ${dated('in')}, better = "higher", trend = false }
    bad = { kind = "stat", ${dated('in')}, better = "lower" }
    new = { kind = "stat", ${dated('new')} }
    gauge = { ${dated('in')}, max = 2000 }
    bars = { ${dated('gates')}, better = "higher" }
    table = { ${dated('gates')}, better = "higher" }
    placed = { kind = "table", ${dated('gates')}, format = "compact", columns = ["name", "change", "previous", "value"] }`);
  await open(page, wall.url);
  const change = (id) => panel(page, id).locator('.change:visible');
  for (const id of ['plain', 'good', 'bad', 'gauge']) {
    await expect(change(id), id).toHaveText('↑ 12.5% vs all of yesterday');
  }
  await expect(panel(page, 'new').locator('.headline')).toHaveText('7');
  await expect(change('new')).toHaveCount(0);
  await expect(change('bars')).toHaveText(['↑ 25.0%', '↓ 10.0%']);
  for (const id of ['bars', 'table']) {
    await expect(panel(page, id).locator('.summary')).toHaveText('vs all of yesterday');
  }
  await expect(cells(page, 'table')).toHaveText([
    'East',
    '15,000',
    '↑ 25.0%',
    'West',
    '900',
    '↓ 10.0%',
    'Metro',
    '40',
    '',
  ]);
  await expect(panel(page, 'placed').locator('.heading')).toHaveText([
    'name',
    'vs all of yesterday',
    'All of yesterday',
    'value',
  ]);
  await expect(panel(page, 'placed').locator('[data-item]').first().locator('> span')).toHaveText([
    'East',
    '↑ 25.0%',
    '12K',
    '15K',
  ]);

  const [plain, good, bad] = await Promise.all(['plain', 'good', 'bad'].map((id) => colourOf(change(id))));
  expect(plain).toBe(await colourOf(panel(page, 'plain').locator('.headline')));
  expect(new Set([plain, good, bad]).size).toBe(3);
  expect(await colourOf(cells(page, 'table').nth(2))).toBe(good);
  // West may yet catch up with yesterday.
  expect([good, bad]).not.toContain(await colourOf(change('bars').last()));
  await expect(cells(page, 'table').nth(5)).not.toHaveAttribute('data-tone', /./);
  await expect(page.locator('.panel .is-warning, .panel [data-level]')).toHaveCount(0);
  await expect(panel(page, 'plain').locator('.history')).toBeVisible();
  await expect(panel(page, 'good').locator('.history:visible, .trend:visible')).toHaveCount(0);
  expect((await wall.send('panels/good', undefined, 'GET')).data.history.points).toEqual([]);
  await expectToFit(page, SIZES, '.panel');

  await page.setViewportSize(SIZES['1080p']);
  await open(page, `${wall.url}/?lang=zh`);
  await expect(change('plain')).toHaveText('较昨日全天 ↑ 12.5%');
  await expect(cells(page, 'placed').nth(2)).toHaveText('1.2万');
});

test("compact numbers and durations are in the page's language on every kind, and in alarms", async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('MSET', 'many', '12850', 'long', '7500');
  redis.run('HSET', 'use', 'Hall', '12850');
  redis.run('HSET', 'down', 'Press', '7500', 'Lathe', '1800');
  const wall = await keywall(`metrics.uptime = { format = "duration", unit = "min", warn_above = 120 }
    screens.s.areas = ["stat gauge bars donut", "table notice chart long", "readings devices alarms alarms"]
    [panels]
    stat = { key = "many", format = "compact", unit = "kWh", warn_above = 12849 }
    gauge = { key = "many", format = "compact", max = 20000 }
    bars = { key = "use", format = "compact" }
    donut = { key = "use", format = "compact" }
    table = { key = "use", format = "compact" }
    notice = { key = "many", format = "compact" }
    chart = { key = "down", x = "name", style = "columns", format = "duration", target = 5400 }
    long = { kind = "stat", key = "long", format = "duration", unit = "s" }`);
  await wall.send('readings', { device: 'press', uptime: 125 });
  for (const [language, many, long, ticks, target] of [
    ['en', '12.9K', '2 h 05 min', ['0', '30 min', '1 h', '1 h 30 min', '2 h', '2 h 30 min'], 'Target 1 h 30 min'],
    ['zh', '1.29万', '2小时05分', ['0', '30分钟', '1小时', '1小时30分', '2小时', '2小时30分'], '目标 1小时30分'],
  ]) {
    await open(page, `${wall.url}/?lang=${language}`);
    for (const id of ['stat', 'gauge', 'bars', 'donut', 'table', 'notice']) {
      await expect(panel(page, id), id).toContainText(many);
    }
    for (const id of ['long', 'readings', 'devices', 'alarms']) await expect(panel(page, id), id).toContainText(long);
    await expect(panel(page, 'alarms')).toContainText(`${many} kWh`);
    await expect(panel(page, 'stat').locator('.figure')).toHaveText(`${many} kWh`);
    await expect(panel(page, 'long').locator('.figure')).toHaveText(long);
    await expect(panel(page, 'devices').locator('.unit')).toHaveText('');
    await expect(panel(page, 'chart').locator('.tick.up')).toHaveText(ticks);
    await expect(panel(page, 'chart')).toContainText(target);
    await expectToFit(page, { '1080p': SIZES['1080p'] }, '.panel');
  }
});

test('a partly recorded period and rows with no partner are noted calmly', async ({ page, keywall, redis }) => {
  redis.run('SET', 'meter', '100');
  redis.run('HSET', 'used', 'North', '10', 'South', '20');
  redis.run('HSET', 'sizes', 'North', '40');
  const wall = await keywall(`timezone = "${afternoon().zone}"
    screens.s.areas = ["stat table"]
    [panels]
    stat = { key = "meter", over = "today" }
    table = { key = "used", with.size.key = "sizes" }`);
  const note = (id) => panel(page, id).locator('.note.is-calm');
  await open(page, wall.url);
  await expect(note('stat')).toHaveText(/^Since 15:3\d$/);
  await expect(note('table')).toHaveText('Figures missing for 1 of these');
  await expect(note('stat')).toHaveCSS('font-size', '26px');
  await expect(panel(page, 'stat')).toHaveAttribute('data-state', 'live');
  await open(page, `${wall.url}/?lang=zh`);
  await expect(note('stat')).toHaveText(/^自 15:3\d 起$/);
  await expect(note('table')).toHaveText('其中 1 个缺少部分数字');
});

test("a year's columns are named months, and a day's are shifts with their start", async ({ page, keywall, redis }) => {
  redis.run('SET', 'meter', '100');
  const wall = await keywall(`timezone = "${afternoon().zone}"
    shifts = ["00:00", "08:00", "16:00"]
    screens.s.areas = ["year", "day"]
    [panels]
    year = { kind = "chart", key = "meter", show = "increase", window = "year", per = "month" }
    day = { kind = "chart", key = "meter", show = "time", state = "100", window = "today", per = "shift" }`);
  await open(page, wall.url);
  const part = (id, selector) => panel(page, id).locator(selector);
  const months = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ').map((name) => new RegExp(`^${name}`));
  await expect(part('year', '.foot')).toHaveText([...months, /^\d{4}$/]);
  await expect(part('year', '.called')).toHaveText('This year');
  await expect(part('year', '.summary')).toContainText('Per month');
  await expect(part('day', '.foot')).toHaveText(['00:00', '08:00', '16:00', /^\d+ \w+$/]);
  await expect(part('day', '.called')).toHaveText('Today');
  await expect(part('day', '.summary')).toContainText('Time per shift');
  // The second shift's column stands over its label.
  const middleOf = async (locator) => locator.boundingBox().then(({ x, width }) => x + width / 2);
  const column = await middleOf(part('day', '.column[d^="M"]'));
  expect(Math.abs(column - (await middleOf(part('day', '.foot').nth(1))))).toBeLessThan(2);
  await expectToFit(page, SIZES, '.panel');
});

test('shifts keep their names across summer time, and lose labels evenly on a short axis', async ({
  page,
  keywall,
}) => {
  await open(page, (await keywall()).url);
  const HOUR = 3600e3;
  // In Berlin the night shift of 27 March 2027 is an hour short.
  const change = Date.UTC(2027, 2, 28, 1);
  const edges = [26, 27, 28, 29].flatMap((day) => [8, 20].map((hour) => Date.UTC(2027, 2, day, hour) - HOUR));
  const inSummer = edges.map((at) => (at > change ? at - HOUR : at)).slice(1);
  const span = {
    per: 'shift',
    offsets: [
      [inSummer[0], HOUR],
      [change, 2 * HOUR],
    ],
  };
  const labelsAt = (width) =>
    page.evaluate(
      async ([span, edges, width]) => {
        const { unevenAxis } = await import(
          new URL('../charts/uneven-columns.js', document.querySelector('script[src]').src)
        );
        const { ticks, groups } = unevenAxis({ series: [] }, span, edges, { width, size: 16, rem: 16 });
        return [ticks, groups].map((row) => row.map(({ label }) => label).join());
      },
      [span, inSummer, width],
    );
  expect(await labelsAt(900)).toEqual(['20:00,08:00,20:00,08:00,20:00,08:00', '26 Mar,27 Mar,28 Mar,29 Mar']);
  expect(await labelsAt(220)).toEqual(['08:00,08:00,08:00', '27 Mar,28 Mar,29 Mar']);
});

test('a fall has a colour only where both periods are whole or end at the same point', async ({
  page,
  keywall,
  redis,
}) => {
  const { zone, today, yesterday, dayBefore } = afternoon();
  redis.run('MSET', `in:${today}`, '37', `in:${yesterday}`, '900', `in:${dayBefore}`, '1000');
  const dated = 'kind = "stat", key = "in:{date}", date = "yyyyMMdd", compare = "previous", better = "higher"';
  const wall = await keywall(`timezone = "${zone}"
    screens.s.areas = ["part named whole dial"]
    [panels]
    part = { ${dated} }
    named = { ${dated}, over = "today" }
    whole = { ${dated}, over = "yesterday" }
    dial = { kind = "gauge", key = "in:{date}", date = "yyyyMMdd", over = "yesterday" }`);
  await open(page, wall.url);
  const change = (id) => panel(page, id).locator('.change');
  for (const id of ['part', 'named']) {
    await expect(change(id)).toHaveText('↓ 95.9% vs all of yesterday');
    await expect(change(id)).not.toHaveAttribute('data-tone', /./);
  }
  await expect(change('whole')).toHaveText('↓ 10.0% vs the day before');
  await expect(change('whole')).toHaveAttribute('data-tone', 'worse');
  // With no end set, a period's dial holds its value.
  await expect(panel(page, 'dial').locator('.tick').last()).toHaveText('1,000');
});

test('a percentage has its target alone, and a budget is a limit that is used', async ({ page, keywall, redis }) => {
  redis.run('MSET', 'yield', '0.9471', 'humid', '45', 'kwh', '710', 'lines', LINES);
  redis.run('HSET', 'yields', 'A', '0.9', 'B', '0.97');
  const wall = await keywall(`screens.s.areas = ["gauge stat unit", "budget chart table"]
    [panels]
    gauge = { key = "yield", format = "percent", target = "95%", min = "80%", max = "100%" }
    stat = { key = "yield", format = "percent", target = 0.95 }
    unit = { kind = "stat", key = "humid", unit = "%", target = "60%", better = "lower" }
    budget = { kind = "stat", key = "kwh", target = 1000, better = "lower" }
    chart = { key = "yields", x = "name", format = "percent", target = "95%" }
    table = { key = "lines", columns = ["name", "value"], target = "plan", better = "lower" }`);
  await open(page, wall.url);
  const share = (id) => panel(page, id).locator('.share:visible');
  for (const id of ['gauge', 'stat']) await expect(share(id)).toHaveText('Target 95%');
  await expect(panel(page, 'gauge').getByText('80%', { exact: true })).toBeVisible();
  await expect(panel(page, 'stat').locator('.meter')).toBeVisible();
  await expect(panel(page, 'chart')).toContainText('Target 95%');
  await expect(share('unit')).toHaveText(/^Limit 60/);
  await expect(share('budget')).toHaveText('Limit 1,000 · 71% used');
  await expect(panel(page, 'table').locator('.summary')).toHaveText('% of limit');
  await open(page, `${wall.url}/?lang=zh`);
  await expect(share('budget')).toHaveText('限额 1,000 · 已用 71%');
});

test("shares and words stand by their column's numbers, and a target's label covers no column", async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('SET', 'lines', JSON.stringify([...JSON.parse(LINES), { name: 'D', value: 'N/A', plan: 10 }]));
  redis.run('HSET', 'rising', 'a', '1', 'b', '2', 'c', '9');
  const wall = await keywall(`screens.s.areas = ["table table", "gap full"]
    [panels]
    table = { key = "lines", columns = ["name", { field = "value", target = "plan" }, "plan"] }
    gap = { kind = "chart", key = "rising", x = "name", style = "columns", target = 5 }
    full = { kind = "chart", key = "rising", x = "name", style = "columns", target = 0.1 }`);
  await open(page, wall.url);
  const table = panel(page, 'table');
  await expect(table.locator('.heading')).toHaveText(['name', 'value · % of target', 'plan']);
  const rightOf = (locator) => locator.boundingBox().then(({ x, width }) => x + width);
  const [number, word] = ['4,352', 'N/A'].map((text) => table.getByText(text, { exact: true }));
  expect(Math.abs((await rightOf(number)) - (await rightOf(word)))).toBeLessThan(2);
  expect(await rightOf(table.locator('.share').first())).toBeLessThan(
    (await table.locator('.meter').first().boundingBox()).x,
  );

  const columns = await panel(page, 'gap').locator('.column[d^="M"]').first().boundingBox();
  expect(await rightOf(panel(page, 'gap').locator('.remark'))).toBeLessThan(columns.x + 0.75 * columns.width);
  await expect(panel(page, 'full').locator('.summary')).toContainText('Target 0.1');
  await expectToFit(page, SIZES, '.panel');
});

test("an empty dated panel names today's key, but not as the day begins", async ({ page, keywall }) => {
  const settings = 'panels.a = { kind = "stat", key = "kwh:{date}", date = "yyyyMMdd" }\nscreens.s.areas = ["a"]';
  const { zone, today } = afternoon();
  await open(page, (await keywall(`timezone = "${zone}"\n${settings}`)).url);
  const lines = panel(page, 'a').locator('.empty > :visible');
  await expect(lines).toHaveText(['Nothing yet today', `Watching the key kwh:${today}`]);
  await open(page, (await keywall(`timezone = "${zoneAt(0.25).zone}"\n${settings}`)).url);
  await expect(lines).toHaveText(['Nothing yet today']);
});

test('rows of one name have a label each in their history', async ({ keywall, redis }) => {
  for (const key of ['line:1', 'line:2']) redis.run('HSET', key, 'name', 'Press', 'value', '5');
  const wall = await keywall(`panels.a = { kind = "bars", keys = "line:*", over = "today" }
    screens.s.areas = ["a"]`);
  const labels = async () => {
    const { series = [] } = await (await fetch(`${wall.url}/api/v1/panels/a/history`)).json();
    return series.map(({ name }) => name).sort();
  };
  await expect.poll(labels).toEqual(['Press', 'Press (2)']);
});

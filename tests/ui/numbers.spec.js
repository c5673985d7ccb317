// What numbers say on the wall: their thousands, their units, and a donut's remainder.

import { SIZES, expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';
import { FLOOR } from './media-files.js';

const cells = (page, id) => panel(page, id).locator('[data-item] > span');

test('every kind sets the thousands of an amount apart, and the API gives the digits', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'use', 'Hall', '1284600.5');
  redis.run('SET', 'total', '1284600.5');
  const wall = await keywall(
    `metrics.energy = { warn_above = 1, decimals = 1 }
    screens.s.areas = ["table bars stat", "readings devices alarms", "notice plan raw"]
    [panels]
    table = { key = "use", unit = "kWh" }
    raw = { kind = "table", key = "use" }
    bars = { key = "use" }
    stat = { key = "total" }
    notice = { key = "total", unit = "kWh" }
    plan = { key = "use", image = "floor.svg", pins = { Hall = [50, 50] } }`,
    [],
    { files: { 'floor.svg': FLOOR } },
  );
  await wall.send('readings', { device: 'meter', energy: 1284600.5, pressure: 101325 });
  await open(page, wall.url);
  for (const id of ['table', 'raw', 'bars', 'stat', 'readings', 'devices', 'alarms', 'notice', 'plan']) {
    await expect(panel(page, id), id).toContainText('1,284,600.5');
  }
  await expect(panel(page, 'readings')).toContainText('101,325');
  await expectToFit(page, { '1080p': SIZES['1080p'] }, '.panel');

  const data = async (id) => (await wall.send(`panels/${id}`, undefined, 'GET')).data;
  expect((await data('table')).items).toEqual([['Hall', '1284600.5 kWh']]);
  expect((await data('notice')).items).toEqual(['1284600.5 kWh']);
  expect((await data('stat')).text).toBe('1284600.5');
  expect((await data('alarms')).items[0].text).toBe('1284600.5');
});

test('years, ids, codes, phones and rooms keep their digits together', async ({ page, keywall, redis }) => {
  const rows = [
    { a: 1203, year: 2027, 工号: 100234, b: 13800138000, c: 1998, d: 4031, sales: 12846 },
    { a: 1204, year: 2026, 工号: 100235, b: 88886666, c: 2004, d: 4032, sales: 2000 },
  ];
  redis.run('SET', 'rows', JSON.stringify(rows));
  redis.run('HSET', 'facts', 'visitors', '12846', 'founded', '1998', 'hotline', '95598');
  redis.run('MSET', 'park:year', '2027', 'call', '95598');
  const wall = await keywall(`screens.s.areas = ["table table table", "facts year hotline", "readings devices notice"]
    [panels]
    table = { key = "rows", columns = ["a", "year", "工号", "b", "c", { field = "d", format = "text" }, "sales"] }
    facts = { kind = "table", key = "facts" }
    year = { kind = "stat", key = "park:year" }
    hotline = { kind = "stat", key = "facts", field = "hotline" }
    notice = { key = "call" }`);
  await wall.send('readings', { device: 'lift', metric: 'fault_code', value: 40312 });
  await open(page, wall.url);
  await expect(cells(page, 'table')).toHaveText([
    ...['1203', '2027', '100234', '13800138000', '1998', '4031', '12,846'],
    ...['1204', '2026', '100235', '88886666', '2004', '4032', '2,000'],
  ]);
  await expect(cells(page, 'facts')).toHaveText(['visitors', '12,846', 'founded', '1998', 'hotline', '95598']);
  await expect(page.locator('.headline')).toHaveText(['2027', '95598']);
  await expect(page.locator('.value')).toHaveText(['40312', '40312']);
  await expect(page.locator('.sheet')).toHaveText('95598');
});

for (const language of ['en', 'zh']) {
  test(`small charts and stats keep their units when they are stale, in ${language}`, async ({
    page,
    keywall,
    redis,
  }) => {
    redis.run('HSET', 'use', 'Hall', '4820', 'Lab', '3175', 'Gym', '2240');
    redis.run('SET', 'total', '12846');
    redis.run(
      'SET',
      'days',
      JSON.stringify([
        { day: 'Mon', a: 1, b: 2 },
        { day: 'Tue', a: 3, b: 1 },
      ]),
    );
    const panels = {
      rows: 'kind = "bars", key = "use"',
      columns: 'kind = "bars", key = "use", style = "columns"',
      donut: 'key = "use"',
      radar: 'key = "use"',
      chart: 'key = "days", x = "day", field = ["a", "b"]',
      gauge: 'key = "total", max = 20000',
      stat: 'key = "total"',
    };
    const ids = Object.keys(panels);
    const areas = [ids.join(' '), ...Array(4).fill(ids.map(() => '.').join(' '))];
    const settings = ids.map((id) => `panels.${id} = { ${panels[id]}, unit = "kWh/m²" }`).join('\n');
    await open(
      page,
      (await keywall(`language = "${language}"\nscreens.s.areas = ${JSON.stringify(areas)}\n${settings}`)).url,
    );
    await expect(page.locator('.panel.has-data[data-state="live"]')).toHaveCount(ids.length);
    await redis.kill();
    await expect(page.locator('.panel[data-state="stale"]')).toHaveCount(ids.length);
    for (const id of ids) await expect(panel(page, id).getByText('kWh/m²').first(), id).toBeVisible();
    await expectToFit(page, { '1080p': SIZES['1080p'] }, '.panel');
  });
}

for (const [settings, row, names] of [
  ['language = "en"', 'Other', ['Other', 'Lifts', '2 more']],
  ['language = "zh"', '其他', ['其他', 'Lifts', '其余 2 项']],
  ['language = "en"\ntranslations.en = { "杂项" = "2 more" }', '杂项', ['2 more', 'Lifts', '(2 more)']],
]) {
  test(`a donut's remainder cannot be taken for its row ${row}`, async ({ page, keywall, redis }) => {
    redis.run('HSET', 'use', row, '500', 'Lifts', '400', 'Pumps', '5', 'Signs', '4');
    await open(page, (await keywall(`${settings}\nscreens.s.areas = ["donut"]\npanels.donut.key = "use"`)).url);
    await expect(page.locator('.called')).toHaveText(names);
  });
}

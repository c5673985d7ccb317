// Periods, ratios, comparisons and targets as choices in the editor, and the defaults that it and Suggest give.

import AxeBuilder from '@axe-core/playwright';
import { dialog, option, plainly, previewed, publish, published, tile, unfold } from './console.js';
import { expect, test } from './fixtures.js';
import { choose, press, pressKeys, type } from './user-input.js';

const DAY_MS = 86400000;
/** A zone in which it is about noon, so that no test meets midnight. */
const OFFSET_HOURS = 12 - new Date().getUTCHours();
const ZONE = `timezone = "Etc/GMT${OFFSET_HOURS > 0 ? '-' : '+'}${Math.abs(OFFSET_HOURS)}"\n`;
const day = (back) =>
  new Date(Date.now() + OFFSET_HOURS * 3600000 - back * DAY_MS).toISOString().slice(0, 10).replaceAll('-', '');

const side = (page) => page.locator('.side');
const answer = (scope, meaning) => scope.locator(`.numbers [data-id="${meaning}"]`).first();
const control = (page, name) => option(side(page), name).locator('select, input').first();
const storedSeries = (redis) => String(redis.run('KEYS', '*series*')).trim();
const stored = async (page, wall) => {
  await publish(page);
  return plainly(await published(wall));
};

/** Three meters that draw 60 kW together, and have used 9 kWh since their first readings. */
async function sendMeters(wall) {
  for (const rise of [0, 3]) {
    for (const n of [1, 2, 3]) await wall.send('readings', { device: `m${n}`, kW: 10 * n, kWh: 5000 * n + rise });
  }
}

async function openEditor(page, wall, panels, more = {}) {
  const areas = [[...Object.keys(panels ?? {}), '.'].join(' ')];
  await wall.send('wall', { revision: 0, wall: { panels, screens: { s: { areas } }, ...more } }, 'PUT');
  await page.goto(`${wall.url}/console`);
  if (panels) await tile(page, Object.keys(panels)[0]).click();
}

async function pickSource(page, source, button) {
  await dialog(page)
    .locator('.offer', { has: page.getByText(source, { exact: true }) })
    .last()
    .click();
  await press(dialog(page).locator('.kinds'), button);
}

async function addPanel(page, source, kind) {
  await press(page, 'Add panel');
  await pickSource(page, source, kind);
}

test('meters give their sum and their use today, and each other number shows its live value', async ({
  page,
  keywall,
}) => {
  const wall = await keywall(ZONE);
  await sendMeters(wall);
  await openEditor(page, wall);
  await addPanel(page, 'kW', 'Chart');
  await expect(answer(page, 'sum')).toHaveAttribute('aria-pressed', 'true');
  await expect(answer(page, 'sum').locator('b')).toHaveText('60');
  await expect(answer(page, 'average').locator('b')).toHaveText('20');
  await expect(answer(page, 'rise_today')).toHaveCount(0);
  await wall.send('readings', { device: 'm1', kW: 40, kWh: 5003 });
  await expect(answer(page, 'sum').locator('b')).toHaveText('90');

  await addPanel(page, 'kWh', 'Number');
  await expect(previewed(page, 'kwh-today')).toContainText(/kWh today.*9/s);
  await expect(answer(page, 'rise_today').locator('b')).toHaveText('9');
  await expect(answer(page, 'average').locator('b')).toHaveText('10,003');
  await expect(answer(page, 'rise_this_shift')).toContainText('–It asks when the shifts start');

  await addPanel(page, 'Devices', 'Gauge');
  await expect(previewed(page, 'devices-online')).toContainText('100%');
  await expect(answer(page, 'online_count').locator('b')).toHaveText('3');
  const meters = { from: 'devices', reduce: 'sum' };
  expect((await stored(page, wall)).panels).toEqual({
    kw: { kind: 'chart', title: 'kW', metric: 'kW', ...meters },
    'kwh-today': { kind: 'stat', title: 'kWh today', metric: 'kWh', field: 'today', ...meters },
    'devices-online': { kind: 'gauge', title: 'Devices online', from: 'devices', reduce: 'avg', format: 'percent' },
  });
  await answer(page, 'online_count').click();
  await expect(previewed(page, 'devices-online')).not.toContainText(/100/);
  await expect(previewed(page, 'devices-online')).toContainText('3');
});

test("one meter's choices are its reading and its use", async ({ page, keywall }) => {
  const wall = await keywall(ZONE);
  await sendMeters(wall);
  const meter = { kind: 'stat', from: 'devices', metric: 'kWh', where: { id: 'm2' } };
  await openEditor(page, wall, { a: meter });
  await expect(page.locator('.numbers [aria-pressed=true]')).toHaveText('The value now10,003');
  await expect(answer(page, 'average')).toHaveCount(0);
  await answer(page, 'rise_today').click();
  await expect(page.locator('.numbers [aria-pressed=true]')).toHaveText('Used or made today3');
  expect((await stored(page, wall)).panels.a).toEqual({ ...meter, field: 'today' });
});

test('"this shift" asks for the shifts, and trying it stores no history and raises no alarm', async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall(ZONE);
  await sendMeters(wall);
  await openEditor(page, wall);
  await addPanel(page, 'kWh', 'Number');
  await answer(page, 'rise_this_shift').click();
  await pressKeys(page, 'Escape');
  await expect(answer(page, 'rise_today')).toHaveAttribute('aria-pressed', 'true');

  await answer(page, 'rise_this_shift').click();
  await type(dialog(page).getByLabel('Or type the times'), '7:58');
  await pressKeys(page, 'Enter');
  await expect(dialog(page)).toContainText('a multiple of five');
  await type(dialog(page).getByLabel('Or type the times'), '19:30 7:30');
  await pressKeys(page, 'Enter');
  await expect(answer(page, 'rise_this_shift')).toContainText('–Not recorded yet');
  await unfold(side(page), 'Limits and states');
  await type(page.getByLabel('Warn above'), '1');
  await wall.send('readings', { device: 'm1', kWh: 5005 });
  await expect(answer(page, 'rise_this_shift')).toContainText(/2Recorded only since/);
  await expect(previewed(page, 'kwh-today')).toContainText('▲');
  expect((await wall.send('alarms', undefined, 'GET')).items).toEqual([]);
  expect(storedSeries(redis)).toBe('');

  const { shifts, panels } = await stored(page, wall);
  expect(shifts).toEqual(['07:30', '19:30']);
  expect(panels['kwh-today']).toMatchObject({ title: 'kWh this shift', over: 'shift', reduce: 'sum' });
  expect(panels['kwh-today'].field).toBeUndefined();
  await expect.poll(() => storedSeries(redis), { timeout: 30000 }).not.toBe('');
});

test('a yield is a share of two sources, which keep to one period', async ({ page, keywall }) => {
  const wall = await keywall(ZONE);
  await wall.send('readings', { device: 'a', good: 90, scrap: 10 });
  await wall.send('readings', { device: 'b', good: 270, scrap: 30 });
  const good = { kind: 'gauge', title: 'Yield', from: 'devices', metric: 'good', reduce: 'sum' };
  await openEditor(page, wall, { a: { ...good, max: 500 } });
  await choose(page.getByLabel('Work it out'), 'As a share of both');
  await choose(page.getByLabel('The other figure'), 'Another source…');
  await pickSource(page, 'scrap', 'Use this source');
  await expect(previewed(page, 'a')).toContainText('90%');
  await expect(answer(page.locator('.partner'), 'sum').locator('b')).toHaveText('40');

  // Both sides keep to the same devices.
  await unfold(side(page), 'Filter, group and sort');
  const where = side(page).locator('[data-option=where]').last();
  await where.locator('> .rows > .adding > button').click();
  await choose(where.locator('select').first(), 'id');
  await type(where.locator('input').last(), 'a');
  await expect(answer(page.locator('.partner'), 'sum').locator('b')).toHaveText('10');
  await expect(previewed(page, 'a')).toContainText('90%');
  await where.locator('> .rows > .line > button').click();

  await answer(page, 'rise_today').click();
  await expect(answer(page.locator('.partner'), 'rise_today')).toHaveAttribute('aria-pressed', 'true');
  await choose(control(page, 'over'), 'This shift');
  await press(dialog(page), '08:00, 20:00');
  const scrap = { from: 'devices', metric: 'scrap', reduce: 'sum', over: 'shift' };
  const share = { compute: 'value / (value + scrap)', format: 'percent', with: { scrap } };
  expect((await stored(page, wall)).panels.a).toEqual({ ...good, over: 'shift', ...share });

  await choose(page.getByLabel('Work it out'), 'No: show it as it is');
  expect((await stored(page, wall)).panels.a).toEqual({ ...good, over: 'shift' });
});

test("a total's ratio becomes each row's as bars, and the totals' again as a number", async ({ page, keywall }) => {
  const wall = await keywall();
  await wall.send('readings', { device: 'press', good: 50, scrap: 50 });
  await wall.send('readings', { device: 'lathe', good: 270, scrap: 30 });
  const total = (metric) => ({ from: 'devices', metric, reduce: 'sum' });
  const share = { with: { scrap: total('scrap') }, compute: 'value / (value + scrap)', format: 'percent' };
  await openEditor(page, wall, { a: { kind: 'stat', ...total('good'), ...share } });
  await expect(previewed(page, 'a')).toContainText('80%');
  await choose(page.getByLabel('Shown as'), 'Bars');
  await expect(previewed(page, 'a')).toContainText(/lathe.*90%.*press.*50%/s);
  await choose(page.getByLabel('Shown as'), 'Number');
  await expect(previewed(page, 'a')).toContainText('80%');
  await choose(page.getByLabel('Shown as'), 'Chart');
  await expect(previewed(page, 'a')).toHaveAttribute('data-kind', 'chart');
  await expect(previewed(page, 'a')).toContainText('80%');
  await choose(control(page, 'window'), 'This month');
  expect((await stored(page, wall)).panels.a).toEqual({ kind: 'chart', ...total('good'), ...share, window: 'month' });
});

test('a figure is worked out from another field or a number, and a target comes from another source', async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  redis.run('SET', 'parking', '{"used":150,"all spaces":600}');
  redis.run('SET', 'budget', '400');
  await openEditor(page, wall, { a: { kind: 'stat', key: 'parking', field: 'used' } });
  await expect(answer(page, 'value all spaces').locator('b')).toHaveText('600');
  await choose(page.getByLabel('Work it out'), 'As a percentage of');
  await choose(page.getByLabel('The other figure'), 'All spaces');
  await expect(previewed(page, 'a')).toContainText('25%');
  await choose(page.getByLabel('Work it out'), 'Times');
  await choose(page.getByLabel('The other figure'), 'A fixed figure…');
  await type(page.getByLabel('That figure'), '2x');
  await expect(side(page)).toContainText('Type a number');
  await pressKeys(page, 'Backspace');
  await expect(previewed(page, 'a')).toContainText('300');
  await press(page, 'Take the target from another source');
  await pickSource(page, 'budget', 'Use this source');
  await expect(previewed(page, 'a')).toContainText('75%');
  expect((await stored(page, wall)).panels.a).toEqual({
    kind: 'stat',
    key: 'parking',
    field: 'used',
    compute: 'value * 2',
    with: { budget: { key: 'budget' } },
    target: 'budget',
  });
});

test("a table's calculation adds a column, and a filter keeps the recent rows", async ({ page, keywall, redis }) => {
  const wall = await keywall();
  redis.run('HSET', 'line:1', 'name', 'Press', 'done', '30', 'planned', '120', 'at', String(Date.now()));
  redis.run('HSET', 'line:2', 'name', 'Lathe', 'done', '10', 'planned', '20', 'at', String(Date.now() - 600000));
  await openEditor(page, wall, { a: { kind: 'table', keys: 'line:*', columns: ['name', 'done'] } });
  await expect(previewed(page, 'a')).toContainText('Lathe');
  await choose(page.getByLabel('Work it out'), 'As a percentage of');
  await choose(page.getByLabel('The other figure'), 'Planned');
  await expect(previewed(page, 'a').locator('[data-item]')).toHaveText([/Press.*25%/, /Lathe.*50%/]);

  await unfold(side(page), 'Filter, group and sort');
  const where = option(side(page), 'where');
  await where.locator('> .rows > .adding > button').click();
  await choose(where.locator('select').first(), 'at');
  await press(where, '+ In the last 5 minutes');
  await expect(previewed(page, 'a').locator('[data-item]')).toHaveText([/Press/]);
  await choose(where.locator('select').last(), 'in the last 15 minutes');
  await expect(previewed(page, 'a').locator('[data-item]')).toHaveCount(2);
  expect((await stored(page, wall)).panels.a).toMatchObject({
    compute: { result: 'done / planned' },
    where: { at: 'last 15m' },
  });
});

test('a formula that the choices cannot express stays as text through other edits', async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  redis.run('MSET', 'in', '50', 'out', '20');
  const written = { kind: 'stat', key: 'in', with: { 出: { key: 'out', scale: 2 } }, compute: '(value - 出) * 3 + 1' };
  await openEditor(page, wall, { a: written });
  await expect(previewed(page, 'a')).toContainText('31');
  await expect(page.getByLabel('Formula', { exact: true })).toHaveValue(written.compute);
  await type(page.getByLabel('Unit', { exact: true }).last(), 'cars');
  await choose(page.getByLabel('Shown as'), 'Gauge');
  // A calculation that is only begun replaces nothing.
  await choose(page.getByLabel('Work it out'), 'Minus');
  expect((await stored(page, wall)).panels.a).toMatchObject({ ...written, kind: 'gauge', unit: 'cars' });

  await choose(page.getByLabel('Work it out'), 'By a formula that I type');
  await type(page.getByLabel('Formula', { exact: true }), 'value - (');
  await expect(page.getByLabel('Formula', { exact: true })).toHaveAttribute('aria-invalid', 'true');
  await page.keyboard.type('2 + 3)');
  await expect(previewed(page, 'a')).toContainText('45');
});

test('dated keys are one source, in Suggest and in the finder', async ({ page, keywall, redis }) => {
  const wall = await keywall(ZONE);
  redis.run('MSET', `visitors:${day(1)}`, '848', `visitors:${day(2)}`, '900', `visitors:${day(500)}`, '7');
  redis.run('ZADD', `sales:rank:${day(1)}`, '5', 'Old');
  redis.run('ZADD', `sales:rank:${day(0)}`, '9', 'Tea', '4', 'Rice');
  await sendMeters(wall);
  await page.goto(`${wall.url}/console`);
  await press(page, 'Suggest a screen');
  await expect(previewed(page, 'sales-rank')).toContainText(/Tea.*9.*Rice.*4/s);
  const { panels } = await stored(page, wall);
  const date = 'yyyyMMdd';
  const visitors = {
    kind: 'stat',
    title: 'Visitors',
    key: 'visitors:{date}',
    date,
    if_missing: 0,
    compare: 'yesterday',
  };
  expect(panels.visitors).toEqual(visitors);
  expect(panels['sales-rank']).toMatchObject({ kind: 'bars', key: 'sales:rank:{date}', date });
  expect(panels.kw).toMatchObject({ kind: 'stat', title: 'kW', reduce: 'sum' });
  expect(panels['kwh-today']).toMatchObject({ title: 'kWh today', field: 'today', reduce: 'sum' });

  await tile(page, 'visitors').click();
  await expect(answer(page, 'todays_key').locator('b')).toHaveText('0');
  await expect(answer(page, 'yesterdays_key').locator('b')).toHaveText('848');
  await choose(control(page, 'better'), 'A rise');
  await press(page, 'Change source');
  await expect(dialog(page).locator('.offer', { hasText: 'visitors:*' })).toHaveCount(0);
  await dialog(page).getByRole('button', { name: 'visitors:{date}' }).click();
  await expect(dialog(page)).toContainText(`These are the rows of visitors:${day(1)}`);

  // Whoever types the pattern means today's key too.
  await type(dialog(page).getByRole('searchbox'), 'visitors:*');
  await pickSource(page, 'visitors:*', 'Number');
  await expect(page.locator('.toast')).toContainText('A good change is');
  expect(plainly(await published(wall)).panels.visitors).toEqual(visitors);
  await expect(side(page).locator('code')).toHaveText('visitors:{date}');
});

const KINDS = ['Table', 'Number', 'Gauge', 'Bars', 'Donut', 'Radar', 'Chart', 'Text'];
const METERS = { from: 'devices', metric: 'kWh' };
for (const [name, panel] of Object.entries({
  'a ratio for the shift': {
    kind: 'gauge',
    ...METERS,
    over: 'shift',
    reduce: 'sum',
    with: { other: { ...METERS, over: 'shift', reduce: 'sum' } },
    compute: 'value / other',
    compare: 'previous',
    better: 'higher',
    target: 0.5,
  },
  'a time in a state': { kind: 'bars', ...METERS, over: 'week', show: 'time', state: '> 0', compare: 'previous' },
  'a chart of use': { kind: 'chart', ...METERS, reduce: 'sum', show: 'increase', compare: 'yesterday', target: 5 },
  "a month's dated keys": {
    kind: 'stat',
    key: 'v:{date}',
    date: 'yyyyMMdd',
    over: 'month',
    with: { budget: { key: 'budget' } },
    target: 'budget',
    trend: false,
  },
})) {
  test(`${name} can become any other kind, or get another source`, async ({ page, keywall, redis }) => {
    test.slow();
    const wall = await keywall(ZONE);
    await sendMeters(wall);
    redis.run('MSET', `v:${day(0)}`, '5', 'budget', '50');
    await openEditor(page, wall, { a: panel }, { shifts: ['08:00', '20:00'] });
    /** A publication is refused for any mistake, also for a setting that does nothing. */
    const expectPublishable = async (change) => {
      await page.locator('.publishing .primary').click();
      await expect(page.locator('.publishing .state'), change).toHaveText(/^Revision \d/);
      await press(page, 'Undo');
      await expect(page.getByLabel('Shown as')).toHaveValue(panel.kind);
    };
    const own = await page.getByLabel('Shown as').locator('option:checked').textContent();
    for (const kind of KINDS.filter((other) => other !== own)) {
      await choose(page.getByLabel('Shown as'), kind);
      await expect(side(page).locator('h2')).toContainText(kind);
      await expectPublishable(kind);
    }
    await press(page, 'Change source');
    await pickSource(page, 'budget', panel.kind === 'bars' ? 'Number' : own);
    await expect(side(page).locator('code')).toHaveText('budget');
    await expectPublishable('another source');
  });
}

test('the question and the calculation are in Chinese, and pass axe', async ({ page, keywall }) => {
  const wall = await keywall(ZONE);
  await sendMeters(wall);
  await openEditor(page, wall);
  await page.getByRole('link', { name: '中文' }).click();
  await press(page, '添加面板');
  await pickSource(page, 'kWh', '数字');
  await expect(answer(page, 'rise_today')).toHaveText('今日用量或产量9');
  await expect(page.getByLabel('标题')).toHaveValue('今日kWh');
  await choose(page.getByLabel('计算', { exact: true }), '除以');
  await choose(page.getByLabel('另一个数'), '另一个数据源…');
  await pickSource(page, 'kW', '使用这个数据源');
  await expect(previewed(page, '今日kwh')).toContainText('0.15');
  await choose(control(page, 'compare'), '与昨日对比');
  await expect(control(page, 'better')).toBeVisible();
  const { violations } = await new AxeBuilder({ page }).exclude('iframe').withTags(['wcag2a', 'wcag2aa']).analyze();
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
});

test('the History tab corrects one of the rows behind a period', async ({ page, keywall, redis }) => {
  test.slow();
  redis.run('HSET', 'made', 'Press', '100', 'Lathe', '200');
  const wall = await keywall(`${ZONE}
    panels.output = { kind = "stat", title = "Output", key = "made", over = "today", reduce = "sum" }
    screens.s.areas = ["output"]`);
  const value = async () => (await wall.send('panels/output', undefined, 'GET')).data.value;
  await expect.poll(value).toBe(0);
  redis.run('HSET', 'made', 'Press', '104', 'Lathe', '203');
  await expect.poll(value).toBe(7);
  await page.goto(`${wall.url}/console#history`);
  const series = page.getByLabel('Series');
  await expect(series.locator('option')).toHaveText([/Output · (Press|Lathe)/, /Output · (Press|Lathe)/]);
  await choose(series, 'Output · Press');
  const hour = page.locator('.listing tbody tr').first();
  await expect(hour.locator('[data-heading=Increase]')).toHaveText('4', { timeout: 30000 });
  await press(hour, 'Correct');
  await type(dialog(page).getByLabel('Increase'), '40');
  await pressKeys(page, 'Enter');
  await expect.poll(value, { timeout: 40000 }).toBe(43);
});

test("a sum is held against another source's sum, and the title says that it is a percentage", async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall(ZONE);
  await sendMeters(wall);
  redis.run('HSET', '计划', ...[1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((n) => [`${n}号机`, '4']));
  await openEditor(page, wall);
  await addPanel(page, 'kWh', 'Number');
  await choose(page.getByLabel('Work it out'), 'As a percentage of');
  await choose(page.getByLabel('The other figure'), 'Another source…');
  await pickSource(page, '计划', 'Use this source');
  await expect(previewed(page, 'kwh-today')).toContainText(/kWh today \(%\).*25%/s);
  expect((await stored(page, wall)).panels['kwh-today'].with).toEqual({ 计划: { key: '计划', reduce: 'sum' } });
});

test("a percentage's target and ends are typed and shown as percentages", async ({ page, keywall, redis }) => {
  const wall = await keywall();
  redis.run('SET', 'yield', '0.9');
  await openEditor(page, wall, { a: { kind: 'gauge', key: 'yield', format: 'percent', max: 1 } });
  await expect(control(page, 'max')).toHaveValue('100%');
  for (const typed of ['95', '96%', '９７％']) {
    await type(control(page, 'target'), typed);
    await pressKeys(page, 'Tab');
    const shown = `${parseFloat(typed.normalize('NFKC'))}%`;
    await expect(previewed(page, 'a')).toContainText(`Target ${shown}`);
    await expect(control(page, 'target')).toHaveValue(shown);
  }
  await type(control(page, 'min'), '80');
  await choose(control(page, 'better'), 'A fall');
  await expect(previewed(page, 'a')).toContainText('Limit 97%');
  expect((await stored(page, wall)).panels.a).toMatchObject({ target: '97%', min: '80%', max: 1, better: 'lower' });
});

test("a title is in the wall's language, whatever the console's is", async ({ page, keywall }) => {
  const wall = await keywall(`language = "zh"\n${ZONE}`);
  await sendMeters(wall);
  await wall.send('wall', { revision: 0, wall: { screens: { s: { areas: ['.'] } } } }, 'PUT');
  await page.goto(`${wall.url}/console?lang=en`);
  await addPanel(page, 'kWh', 'Number');
  await expect(control(page, 'title')).toHaveValue('今日kWh');
});

test('measures are offered once each, and states by their names', async ({ page, keywall }) => {
  const wall = await keywall(`${ZONE}metrics.mode.states = { 1 = { name = "Running" }, 2 = { name = "Stopped" } }`);
  await wall.send('readings', { device: 'press', mode: 1 });
  await openEditor(page, wall, {
    a: { kind: 'stat', key: 'n:{date}', date: 'yyyyMMdd', over: 'week' },
    b: { kind: 'stat', from: 'devices', metric: 'mode', reduce: 'sum', over: 'today' },
  });
  await expect(control(page, 'show').locator('option')).toHaveText([/Added up/, /./, /./, /./]);
  await tile(page, 'b').click();
  await choose(control(page, 'show'), 'Time in a state');
  await expect(side(page)).toContainText('Say which value’s time to count');
  const offered = () =>
    option(side(page), 'state')
      .locator('datalist option')
      .evaluateAll((all) => all.map(({ value, label }) => `${value} ${label}`));
  await expect.poll(offered).toEqual(['1 Running', '2 Stopped']);
});

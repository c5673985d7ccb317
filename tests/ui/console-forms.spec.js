// Types into every field of every form that edits the wall, publishes, and finds each value stored.
// Text in Chinese goes in through an input method. The last test fails when the schema gains an option that is not
// typed here.

import { PICTURE, dialog, option, publish, published, tile, unfold } from './console.js';
import { expect } from './fixtures.js';
import { test } from './pulled-servers.js';
import { choose, compose, press, pressKeys, type, upload } from './user-input.js';

const CONNECTION = (redis) => `connections.app.url = "redis://127.0.0.1:${redis.port}"`;
/** Stands for a file that is chosen with the pointer. */
const UPLOAD = expect.stringMatching(/^upload:/);
const MAP = {
  name: 'map.json',
  mimeType: 'application/json',
  buffer: Buffer.from('{"type":"FeatureCollection","features":[]}'),
};

const STYLE = {
  unit: '千瓦',
  decimals: 2,
  scale: 0.5,
  format: 'percent',
  states: { 火警: { name: '着火', level: 'critical' } },
  warn_above: 30,
  warn_below: 5,
  critical_above: 40,
  critical_below: -2.5,
  for: '30s',
  margin: 1,
};
const GOAL = { min: 1, max: '额定', target: 80 };
const PERCENT_GOAL = { ...GOAL, min: '1%', target: '80%' };
const METRIC = { name: '温度', counter: 'resets', max_rise: 50, ...STYLE };

/** Each panel starts as its kind alone. The options that kinds share are typed on one of them. */
const PANELS = [
  {
    kind: 'readings',
    empty: '暂无',
    max_age: '2m',
    connection: 'app',
    key: '读数',
    newest: 'tail',
    length: 7,
    quiet_after: '3m',
    encoding: 'GBK',
    where: { metric: ['温度', 't*'] },
  },
  {
    kind: 'devices',
    silent_after: '4m',
    page_size: 9,
    turn_every: '9s',
    metrics: ['湿度', 'co2'],
    where: { group: '东区' },
  },
  { kind: 'queues', queues: ['邮件'], warn_above: 70, critical_above: 90, for: '8s', margin: 6, window: '7m' },
  { kind: 'timeline', queues: ['mail'], window: '2h' },
  { kind: 'views', top: 3, only_named: true, prefix: 'pv:' },
  { kind: 'alarms', ended: 4, turn_every: '9s' },
  {
    kind: 'table',
    keys: '设备:*',
    encoding: 'GBK',
    rows: '/data',
    columns: [{ field: '功率', heading: '负荷', ...PERCENT_GOAL, ...STYLE }],
    ...GOAL,
    headings: ['表头'],
    page_size: 6,
    compare: 'yesterday',
    better: 'lower',
    turn_every: '9s',
  },
  {
    kind: 'featured',
    list: '精选',
    columns: [{ field: 'title' }],
    headings: ['标题'],
    ...GOAL,
    compare: 'yesterday',
    better: 'lower',
    page_size: 3,
    turn_every: '9s',
  },
  {
    kind: 'stat',
    from: 'devices',
    metric: '温度',
    if_missing: 0,
    window: '20m',
    trend: false,
    over: 'today',
    show: 'time',
    state: ['运行', 'idle'],
    compare: 'previous',
    better: 'lower',
    target: 3600,
  },
  {
    kind: 'gauge',
    key: 'g:{date}',
    date: 'yyyyMMdd',
    compare: 'yesterday',
    better: 'higher',
    target: '40%',
    alarms: false,
    public: true,
    min: '-10%',
    max: '50%',
    style: 'ring',
    if_missing: 1,
    ...STYLE,
  },
  {
    kind: 'bars',
    key: 'b',
    field: '电量',
    label: '楼栋',
    names: { grid: '电网' },
    where: { 类型: '> 5' },
    by: '楼栋',
    reduce: 'sum',
    sort: '-value',
    limit: 6,
    style: 'columns',
    min: 1,
    max: 99,
    target: '目标',
    compare: 'yesterday',
    better: 'higher',
    turn_every: '9s',
  },
  { kind: 'donut', connection: 'mes', sql: 'SELECT line AS 产线, done FROM work_order', every: '5m', timeout: '3s' },
  { kind: 'radar', connection: 'erp', path: '统计/week', max: 10 },
  {
    kind: 'chart',
    key: 'c',
    style: 'area',
    min: 1,
    max: 9,
    window: 'today',
    per: 'hour',
    show: 'increase',
    counter: 'net',
    compare: 'yesterday',
    target: 8,
  },
  { kind: 'chart', key: 'c', x: '时间' },
  { kind: 'notice', text: ['欢迎光临', 'Welcome, all'], style: 'ticker', turn_every: '9s' },
  { kind: 'plan', key: 'p', read_as: 'geo', geojson: UPLOAD, name_property: '名称', x: '经度', y: '纬度' },
  { kind: 'plan', key: 'p', image: UPLOAD },
  {
    kind: 'bars',
    key: 'b',
    compute: 'value / (甲 + b + c + d + e + f)',
    with: {
      甲: {
        keys: '计划:{date}:*',
        date: 'yyyyMM',
        encoding: 'GBK',
        rows: '/data',
        field: '数量',
        label: '产线',
        names: { a: '一线' },
      },
      b: {
        from: 'devices',
        metric: '运行',
        over: 'week',
        show: 'time',
        state: '1',
        unit: '秒',
        scale: 2,
        if_missing: 0,
      },
      c: { list: '目标', where: { 类型: '> 5' }, by: '产线', reduce: 'sum', sort: '-value', limit: 3 },
      d: { connection: 'app', key: 'd', read_as: 'bitmap', over: 'today', counter: 'resets' },
      e: { connection: 'mes', sql: 'SELECT line, done FROM work_order', every: '5m', timeout: '3s' },
      f: { connection: 'erp', path: '统计/week' },
    },
  },
  { kind: 'image', images: UPLOAD, fit: 'cover', turn_every: '9s' },
].map((panel) => ({ title: `标题${panel.kind}`, ...panel }));
/** A map's pins are typed. Those of a picture are dragged, in console-input.spec.js. */
const MAP_PINS = { pins: { 北京: [116.4, 39.9] } };

const LOOK = {
  canvas: '6656x1792',
  title: '智慧园区',
  logo: UPLOAD,
  theme: 'showcase',
  background: UPLOAD,
  lights: 'faults',
  language: 'en',
  timezone: 'Asia/Shanghai',
  shifts: ['08:00', '20:00'],
  playlist: { screens: ['s'], every: '45s' },
  translations: { zh: { Hall: '大厅' } },
};
const SCREEN = { canvas: 'off', title: '一楼大厅', theme: 'light', lights: 'always', banner: false };
const ENTRIES = {
  metrics: { 温度: METRIC },
  devices: { 锅炉: { name: '一号锅炉', silent_after: '5m', metrics: { 压力: METRIC } } },
  groups: { 东区: { devices: ['TH-A*', '电表'], silent_after: 'never', metrics: { 湿度: METRIC } } },
};
const MAPPINGS = [
  {
    topic: '工厂/+',
    device: 'topic:2',
    metric: '温度',
    value: '/t',
    unit: '度',
    scale: 0.1,
    each: '/data',
    time: '/at',
    offset: -40,
    int16: true,
    encoding: 'GBK',
    timezone: '+08:00',
    time_format: '%d/%m/%Y %H:%M:%S',
  },
  { list: '原始', decimal: ',', split: ';', fields: ['设备', 't'] },
];
const WATCHES = [
  { name: '订单', connection: 'app', preset: 'bullmq', queue: 'orders', prefix: 'app' },
  { list: '待办', zset: '延时', score: 'seconds' },
];

const write = (field, text) => (/[^\0-\x7f]/.test(text) ? compose : type)(field, text);

/** Sets a text box, a switch or a drop-down list. */
async function setControl(control, value) {
  if (typeof value === 'boolean') return control.click();
  if (await control.evaluate(({ tagName }) => tagName !== 'SELECT')) return write(control, String(value));
  const labels = await control.evaluate(({ options }) =>
    [...options].map((one) => ({ value: one.value, label: one.text })),
  );
  const known = labels.find((one) => one.value === value);
  await choose(control, known?.label ?? 'Type another…');
  if (!known) await write(control, String(value));
}

/** `part` is an option's part of a form, or one of its rows. */
async function setValue(part, value, name) {
  const rows = part.locator('> .rows');
  if (await rows.count()) {
    const isNamed = typeof value === 'object' && !Array.isArray(value) && value !== UPLOAD;
    for (const [index, [key, item]] of Object.entries(isNamed || Array.isArray(value) ? value : [value]).entries()) {
      const line = rows.locator('> .line').nth(index);
      if (!(await line.count())) await rows.locator('> .adding > button').click();
      if (isNamed) await setControl(line.locator('> input, > select').first(), key);
      await setValue(line, item, name);
    }
  } else if (value === UPLOAD) {
    await part.getByRole('button', { name: /^Choose a/ }).click();
    await upload(
      dialog(part.page()).getByRole('button', { name: 'Upload a file' }),
      name === 'geojson' ? MAP : PICTURE,
    );
    await expect(part.getByRole('button', { name: 'Replace' })).toBeVisible();
  } else if (typeof value === 'object') {
    await fillIn(part, value);
  } else {
    await setControl(part.locator('input, select, textarea').last(), value);
  }
}

async function fillIn(form, settings) {
  for (const [name, value] of Object.entries(settings)) {
    if (name === 'with') {
      for (const [partner, own] of Object.entries(value)) {
        await fillIn(form.locator(`[data-partner="${partner}"]`), own);
      }
      continue;
    }
    if (name === 'compute') await choose(form.getByLabel('Work it out'), 'By a formula that I type');
    // A form's own option, and not one of the same name in a row of one of its lists.
    const depth = await form.evaluate((element) => element.closest('[data-option]')?.dataset.option);
    const parts = form.locator(`[data-option="${name}"]`);
    const index = await parts.evaluateAll(
      (all, outer) => all.findIndex((part) => part.parentElement.closest('[data-option]')?.dataset.option === outer),
      depth,
    );
    expect(index, `a field for ${name}`).toBeGreaterThanOrEqual(0);
    const part = parts.nth(index);
    if (!(await part.isVisible())) await part.locator('xpath=ancestor::details[1]/summary').click();
    await setValue(part, value, name);
  }
}

for (const [half, panels] of [PANELS.slice(0, 9), PANELS.slice(9)].entries()) {
  test(`every field of every kind of panel takes typing, part ${half + 1}`, async ({
    page,
    keywall,
    redis,
    database,
    service,
  }) => {
    test.slow();
    const wall = await keywall(database.settings + service.settings + CONNECTION(redis));
    await page.goto(`${wall.url}/console#revisions`);
    // Other sources are added with the picker, in console-figures.spec.js.
    const named = (partners) => partners && Object.fromEntries(Object.keys(partners).map((name) => [name, {}]));
    const blank = Object.fromEntries(
      panels.map((panel, index) => [`p${index}`, { kind: panel.kind, with: named(panel.with) }]),
    );
    const ids = Object.keys(blank);
    const bundle = { keywall_wall: 1, wall: { panels: blank, screens: { s: { areas: [ids.join(' ')] } } } };
    await upload(page.getByRole('button', { name: 'Import' }), {
      name: 'blank.json',
      mimeType: 'application/json',
      buffer: Buffer.from(JSON.stringify(bundle)),
    });
    const expected = {};
    for (const [index, { kind, ...settings }] of panels.entries()) {
      await tile(page, ids[index]).click();
      await fillIn(page.locator('.side'), settings);
      expected[ids[index]] = { kind, ...settings };
      if (!settings.geojson) continue;
      await pressKeys(page, 'Escape');
      await press(page, 'Landscape');
      await fillIn(page.locator('.side'), MAP_PINS);
      Object.assign(expected[ids[index]], MAP_PINS);
    }
    await publish(page);
    expect((await published(wall)).panels).toEqual(expected);
  });
}

test('every field of the look, a screen, devices, mappings and watches takes typing', async ({
  page,
  keywall,
  redis,
}) => {
  test.slow();
  const wall = await keywall(CONNECTION(redis));
  const visit = (tab) => page.locator(`nav a[href="#${tab}"]`).click();
  await wall.send('wall', { revision: 0, wall: { screens: { s: { areas: ['queues'] } } } }, 'PUT');
  await page.goto(`${wall.url}/console`);
  await expect(tile(page, 'queues')).toBeVisible();
  await fillIn(page.locator('.side'), SCREEN);
  await visit('look');
  await expect(option(page, 'logo')).toBeVisible();
  await fillIn(page.locator('.side'), LOOK);
  await write(option(page, 'accent').getByRole('textbox').last(), '#12ab9c');

  await visit('devices');
  for (const [section, label] of [
    ['metrics', 'Add metric'],
    ['devices', 'Add device'],
    ['groups', 'Add group'],
  ]) {
    const [[name, settings]] = Object.entries(ENTRIES[section]);
    await press(page, label);
    await write(dialog(page).getByLabel('Name'), name);
    await pressKeys(page, 'Enter');
    await expect(dialog(page).getByRole('button', { name: 'Done' })).toBeVisible();
    await fillIn(dialog(page), settings);
    await press(dialog(page), 'Done');
  }

  await visit('messages');
  for (const mapping of MAPPINGS) {
    await press(page, '+ Add');
    const form = page.locator('.mapping').last();
    await type(form.getByLabel('Topic'), '');
    await unfold(form, 'More');
    await fillIn(form, mapping);
  }
  await visit('queues');
  await expect(option(page, 'watch')).toBeVisible();
  await fillIn(page.locator('main'), { watch: WATCHES });

  await publish(page);
  expect(await published(wall)).toEqual({
    ...LOOK,
    accent: '#12ab9c',
    screens: { s: { areas: ['queues'], ...SCREEN } },
    ...ENTRIES,
    mapping: MAPPINGS,
    watch: WATCHES,
  });
});

test('those tests leave out no option', async ({ keywall }) => {
  const { properties } = (await (await keywall()).send('wall/surroundings', undefined, 'GET')).schema;
  const untyped = (schema, samples, path) => {
    const tables = [schema, ...(schema.anyOf ?? [])].filter((one) => one.properties);
    const inner = [schema.items, schema.additionalProperties].find((one) => typeof one === 'object');
    if (!tables.length) {
      return inner
        ? untyped(
            inner,
            samples.flatMap((sample) => Object.values(sample)),
            path,
          )
        : [];
    }
    return Object.entries(tables[0].properties).flatMap(([name, own]) => {
      const values = samples.map((sample) => sample[name]).filter((value) => value !== undefined);
      return values.length ? untyped(own, values, `${path}.${name}`) : [`${path}.${name}`];
    });
  };
  const { panels, ...others } = properties;
  const missing = untyped(
    { properties: others },
    [{ ...LOOK, accent: '', screens: { s: SCREEN }, ...ENTRIES, mapping: MAPPINGS, watch: WATCHES }],
    'wall',
  );
  for (const { title: kind, properties: options } of panels.additionalProperties.anyOf) {
    for (const [name, own] of Object.entries(options).filter(([, one]) => one['x-group'])) {
      const samples = [...PANELS, { kind: 'plan', ...MAP_PINS }].filter(
        (panel) => own['x-group'] !== 'own' || name === 'columns' || panel.kind === kind,
      );
      missing.push(...untyped({ properties: { [name]: own } }, samples, kind));
    }
  }
  // The editor writes these itself, as panels are dragged.
  expect(missing).toEqual(['id', 'areas', 'columns', 'rows', 'portrait', 'wide'].map((name) => `wall.screens.${name}`));
});

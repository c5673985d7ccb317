// A change in Redis, followed to a stat and a table, and what a panel's frame says about its source.

import { expect, open, panel, test } from './fixtures.js';
import { freePort, redisCommand, runToEnd } from './servers.js';

const only = (options) => `screens.s.areas = ["p"]\npanels.p = { ${options} }`;

test('a stat follows a JSON field through its levels', async ({ page, keywall, redis }) => {
  const wall = await keywall(only('kind = "stat", key = "plant", field = "/kw", warn_above = 10, critical_above = 20'));
  await open(page, wall.url);
  const headline = page.locator('.headline');
  const alert = page.locator('.alert');
  redis.run('SET', 'plant', '{"kw":15.5}');
  await expect(headline).toHaveText('15.5');
  await expect(alert).toHaveText('▲ Too high');
  await expect(headline).toHaveCSS('color', 'rgb(255, 189, 89)');
  await expect(page.locator('.trend')).toHaveText('');
  redis.run('SET', 'plant', '{"kw":101325.5}');
  await expect(headline).toHaveText('101,325.5');
  await expect(alert).toHaveText('▲▲ Too high · Critical');
  await expect(headline).toHaveCSS('color', 'rgb(255, 149, 140)');
});

test('a stat, a gauge and a notice say what their value is of, and a notice marks it', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('HSET', 'yield', 'L1', '96.4%', 'L2', '88.5%');
  const lowest =
    'key = "yield", sort = "value", limit = 1, label = "name", names.L2 = "Line 2", warn_below = 90, alarms = false';
  const kinds = ['stat', 'gauge', 'notice'];
  await open(
    page,
    (
      await keywall(
        ['screens.s.areas = ["stat gauge notice"]', ...kinds.map((kind) => `panels.${kind} = { ${lowest} }`)].join(
          '\n',
        ),
      )
    ).url,
  );
  for (const kind of ['stat', 'gauge']) await expect(panel(page, kind).locator('.summary')).toContainText('Line 2');
  await expect(panel(page, 'stat').locator('.headline')).toHaveText('88.5%');
  await expect(panel(page, 'notice').locator('.sheet')).toHaveText('▼ Line 2 · 88.5%');
  await expect(panel(page, 'notice').locator('.alert')).toHaveText('▼ Too low');
});

test('a stat shows text, with no chart', async ({ page, keywall, redis }) => {
  const wall = await keywall(only('kind = "stat", key = "plant", field = "/state"'));
  await open(page, wall.url);
  redis.run('SET', 'plant', '{"state":"Under repair"}');
  await expect(page.locator('.headline')).toHaveText('Under repair');
  await expect(page.locator('.history')).toBeHidden();
});

test('a table follows a zset, and marks what is past a limit', async ({ page, keywall, redis }) => {
  const wall = await keywall(
    only('kind = "table", key = "rank", columns = ["name", { field = "value", heading = "Use", warn_above = 20 }]'),
  );
  await open(page, wall.url);
  redis.run('ZADD', 'rank', '5', '甲', '9', '<b>乙</b>');
  await expect(page.locator('[data-item] > span')).toHaveText(['<b>乙</b>', '9', '甲', '5']);
  redis.run('ZINCRBY', 'rank', '20', '甲');
  await expect(page.locator('[data-item] > span')).toHaveText(['甲', '▲ 25', '<b>乙</b>', '9']);
  await expect(page.locator('[data-item] .is-warning')).toHaveCount(1);
  await expect(page.locator('.heading').last()).toHaveText('Use');
});

test("readings and devices show a state's name and level", async ({ page, keywall }) => {
  const wall = await keywall('metrics.smoke.states = { "1" = { name = "火警", level = "critical" } }');
  await open(page, wall.url);
  await wall.send('readings', { device: 'hall', smoke: 1 });
  await expect(page.locator('.is-critical .value')).toHaveText(['火警', '火警']);
  await expect(page.locator('[data-row] .value')).toHaveAttribute('data-mark', '!!');
});

test('a source that has not changed for its max_age says so', async ({ page, keywall, redis }) => {
  const wall = await keywall(only('kind = "stat", key = "n", max_age = "1s"'));
  redis.run('SET', 'n', '1');
  await open(page, wall.url);
  await expect(page.locator('.alert')).toHaveText(/^No new data · as of \d\d:\d\d:\d\d$/);
  await expect(page.locator('.headline')).toHaveCSS('color', 'rgb(151, 168, 186)');
  await expect(page.locator('.notice')).toHaveCount(0);
});

test('a source that is both old and empty says only that it is old', async ({ page, keywall }) => {
  await open(page, (await keywall(only('kind = "table", key = "alarms", max_age = "1s", empty = "No alarms"'))).url);
  await expect(page.locator('.alert')).toContainText('No new data');
  await expect(page.locator('.is-empty')).toHaveCount(1);
  await expect(page.locator('.empty strong')).toBeHidden();
});

test('a lost connection is named in the header, and greys only its own panels', async ({ page, keywall, launch }) => {
  const port = await freePort();
  const other = await launch(port, redisCommand(port));
  runToEnd('redis-cli', ['-p', port, 'SET', 'n', '42']);
  const wall = await keywall(
    `connections.app.url = "redis://127.0.0.1:${port}"
screens.s.areas = ["p views"]
panels.p = { kind = "stat", key = "n", connection = "app" }`,
  );
  await open(page, wall.url);
  await expect(panel(page, 'p').locator('.headline')).toHaveText('42');
  await other.kill();
  await expect(page.locator('.notice strong')).toHaveText(['Redis lost (app)']);
  await expect(panel(page, 'p').locator('.alert')).toContainText('Redis lost (app) · as of');
  await expect(panel(page, 'views')).toHaveAttribute('data-state', 'live');
  await expect(page.locator('[data-light=redis]')).toHaveAttribute('data-link', 'degraded');
});

test('the frame shows the caveats of any kind, and a scan calmly', async ({ page, keywall }) => {
  const wall = await keywall('screens.s.areas = ["queues"]');
  let change = (message) =>
    Object.assign(message.data, {
      cut: { shown: 500, of: 1200 },
      unreadable: 2,
      unreadable_reason: 'not JSON',
      as_of: message.at,
    });
  await page.routeWebSocket(/\/ws/, (socket) =>
    socket.connectToServer().onMessage((text) => {
      const message = JSON.parse(text);
      if (message.type === 'panel') change(message);
      socket.send(JSON.stringify(message));
    }),
  );
  await open(page, wall.url);
  await expect(page.locator('.note')).toHaveText('Only 500 of 1,200 rows · 2 unreadable: not JSON');
  await expect(page.locator('.summary')).toHaveText(/^As of \d\d:/);
  change = (message) => Object.assign(message, { state: 'stale', cause: 'scanning', read_at: undefined, data: null });
  await wall.send('queues/mail/jobs', { payload: 1 });
  await expect(page.locator('.alert')).toHaveText('Finding the keys');
  await expect(page.locator('.alert')).toHaveAttribute('data-tone', 'calm');
});

test("hints carry the server's address, and a kiosk shows only the panel's own words", async ({ page, keywall }) => {
  const wall = await keywall('panels.featured.empty = "今日无活动"', [
    '--base-path',
    '/wall',
    '--write-token',
    'secret',
  ]);
  await open(page, `${wall.url}/wall/`);
  const command = (id) => panel(page, id).locator('.command');
  await expect(command('readings')).toContainText(
    `curl -H 'Authorization: Bearer TOKEN' ${wall.url}/wall/api/v1/readings`,
  );
  await expect(command('queues')).toHaveText(`keywall enqueue --url ${wall.url}/wall --token TOKEN --queue mail hello`);
  await expect(command('views')).toHaveText(`curl -X POST ${wall.url}/wall/api/v1/views/home`);
  await expect(command('readings')).toBeVisible();
  await open(page, `${wall.url}/wall/?kiosk`);
  await expect(page.locator('.is-empty')).toHaveCount(6);
  await expect(page.locator('.empty > :visible')).toHaveText([
    '今日无活动',
    'No readings yet',
    'No devices yet',
    'No queues yet',
    'No page views yet',
    'No delayed jobs',
  ]);
});

test("a kiosk counts what was left out, without the server's reason", async ({ page, keywall, redis }) => {
  redis.run('HSET', 'uses', '空调', '5', '充电桩', '--');
  const wall = await keywall(`language = "zh"\n${only('kind = "donut", key = "uses"')}`);
  await open(page, wall.url);
  await expect(page.locator('.note')).toHaveText('1 条无法解析：充电桩 没有数值');
  await open(page, `${wall.url}/?kiosk`);
  await expect(page.locator('.note')).toHaveText('已略过 1 条数据');
});

test("a missing field is blamed on the settings, and only a list's panel blames the key's type", async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('SET', 'plant', '{"kw":1}');
  await open(
    page,
    (
      await keywall(
        `screens.s.areas = ["p readings"]
panels.p = { kind = "stat", key = "plant", field = "total" }
panels.readings.key = "plant"`,
      )
    ).url,
  );
  await expect(panel(page, 'p').locator('.alert')).toHaveText('Settings do not fit the data');
  await expect(panel(page, 'readings').locator('.alert')).toHaveText('Wrong type');
});

// The panels of keywall's own data, from a write to what the page shows.

import { expect, open, panel, test } from './fixtures.js';
import { BINARY, freePort } from './servers.js';

const HOSTILE = '<img src=x onerror="window.hacked=1">';

test('an MQTT publish becomes a row, briefly marked', async ({ page, keywall, broker }) => {
  const wall = await keywall('', broker.flags);
  await open(page, wall.url);
  const rows = panel(page, 'readings').locator('[data-row]');
  await expect(panel(page, 'readings').locator('.empty')).toContainText(
    /keywall:\{readings\}.*curl http.*\/api\/v1\/readings/s,
  );

  const marked = page.waitForSelector('[data-row].is-new');
  broker.publish('lab/1', '{"device":"实验室","metric":"temperature","value":21.5,"unit":"°C"}');
  await marked;
  await expect(rows).toHaveText([/实验室\s+temperature\s+21.5\s+°C\s+\d+ s/]);
  await expect(rows).not.toHaveClass(/is-new/);
  for (let n = 1; n <= 12; n++) broker.publish(`d${n}/t`, `${n}`);
  await expect(rows.locator('.value')).toHaveText(['12', '11', '10', '9', '8', '7', '6', '5', '4', '3']);
});

test("users' text stays text in every panel", async ({ page, keywall }) => {
  const wall = await keywall(`title = '</script>${HOSTILE}'\npanels.views.title = '${HOSTILE}'`);
  await wall.send('readings', { device: HOSTILE, metric: HOSTILE, value: HOSTILE, unit: HOSTILE });
  await wall.send('queues/q/jobs', { payload: 'private', type: HOSTILE, delay_ms: 600_000 });
  await wall.send('views', { [HOSTILE]: 1 });
  await wall.send('lists/featured', [{ title: HOSTILE }], 'PUT');
  await open(page, wall.url);
  for (const selector of ['h1', '[data-row]', '[data-tile]', '.next', '[data-page]', '[data-item]']) {
    await expect(page.locator(selector)).toContainText(HOSTILE);
  }
  await expect(page.locator('img')).toHaveCount(0);
  await expect(page.locator('body')).not.toContainText('private');
});

test('a flood repaints a few times a second and ends on the last value', async ({ page, keywall }) => {
  const wall = await keywall();
  await open(page, wall.url);
  await page.evaluate(() => {
    Object.assign(window, { paints: 0, since: performance.now() });
    new MutationObserver(() => window.paints++).observe(document.querySelector('.readings'), {
      subtree: true,
      childList: true,
    });
  });
  for (let value = 1; value <= 1500; value++) await wall.send('readings', { device: 'a', value });
  await expect(page.locator('[data-row] .value').first()).toHaveText('1,500');
  const { paints, seconds } = await page.evaluate(() => ({
    paints: window.paints,
    seconds: (performance.now() - window.since) / 1000,
  }));
  expect(paints).toBeLessThanOrEqual(5 * seconds + 2);
});

test('devices show sparklines, silence and alarms, and the header shows rejections', async ({
  page,
  keywall,
  broker,
}) => {
  const wall = await keywall('panels.devices.silent_after = "3s"\nmetrics.t.warn_above = 30', broker.flags);
  await open(page, wall.url);
  await wall.send('readings', { device: 'zombie', t: 1 });
  const tiles = page.locator('[data-tile]');
  await expect(async () => {
    await wall.send('readings', [
      { device: 'calm', t: 20 + Math.random() },
      { device: 'hot', t: 31 },
    ]);
    await expect(tiles).toHaveText([/hot.*31/s, /zombie.*Silent for/s, /calm/], { timeout: 500 });
    await expect(tiles.last().locator('.line')).toHaveAttribute('d', /L/, { timeout: 100 });
    await expect(panel(page, 'devices').locator('header')).toHaveText(/2 reporting\s+1 out of range · 1 silent/, {
      timeout: 100,
    });
  }).toPass({ intervals: [100] });
  broker.publish('broken', '{');
  await expect(page.locator('.notice')).toContainText([/Messages rejected: 1.*broken: invalid JSON/]);
});

test('a job crosses the timeline and raises the depth', async ({ page, keywall }) => {
  const wall = await keywall('panels.timeline.window = "15s"\npanels.queues.warn_above = 0');
  await open(page, wall.url);
  await wall.send('queues/mail/jobs', { payload: 1, type: 'digest', delay_ms: 10_000 });
  const marker = page.locator('[data-job]');
  const queue = page.locator('[data-queue=mail]');
  await expect(page.locator('.next li')).toHaveText(/0:\d\d.*digest/s);
  await expect(queue.locator('.ready, .delayed')).toHaveText(['0', '1']);
  const start = (await marker.boundingBox()).x;
  await expect.poll(async () => (await marker.boundingBox()).x, { intervals: [100] }).toBeLessThan(start - 60);
  await expect(queue.locator('.ready, .delayed')).toHaveText(['1', '0']);
  await expect(marker).toHaveCount(0);
  await expect(panel(page, 'queues').locator('.alert')).toHaveText('1 backed up');
  await expect(queue.locator('.oldest')).toContainText('oldest');
});

test('overdue jobs are marked, and many become bars', async ({ page, keywall, redis }) => {
  const wall = await keywall('watch = [{ zset = "due", score = "ms" }]');
  redis.run(
    'EVAL',
    "for n=-3,500 do redis.call('ZADD','due',ARGV[1]+n*6000+(n<0 and 0 or 60000),n) end",
    '0',
    Date.now(),
  );
  await open(page, wall.url);
  const timeline = panel(page, 'timeline');
  await expect(timeline.locator('header')).toHaveText(/504 waiting\s+3 overdue/);
  await expect(timeline.locator('.overdue')).toBeVisible();
  await expect(timeline.locator('.bars')).toHaveAttribute('d', /(M[^M]+){40}/);
  await expect(timeline.locator('[data-job]')).toHaveCount(0);
});

test('a beacon from another origin counts, and the views panel shows it', async ({
  page,
  context,
  keywall,
  launch,
}) => {
  const wall = await keywall('views.names."/pricing" = "Prices"');
  const port = await freePort();
  const snippet = `navigator.sendBeacon('${wall.url}/api/v1/views/' + encodeURIComponent(decodeURI(location.pathname)))`;
  await launch(port, [
    'node',
    '-e',
    `require('http').createServer((_, r) => r.end(process.argv[1])).listen(${port}, '127.0.0.1')`,
    `<html><script>${snippet}</script>`,
  ]);
  await (await context.newPage()).goto(`http://localhost:${port}/pricing`);
  await wall.send('views', { home: 1233 });
  await open(page, wall.url);
  await expect(panel(page, 'views').locator('.headline')).toHaveText('1,234');
  await expect(page.locator('[data-page]')).toHaveText(['home1,233', 'Prices1']);
  await expect(panel(page, 'views').locator('.bars')).toHaveAttribute('d', /M/);
});

test('the featured list turns its pages, and says how old it is when a refresh fails', async ({ page, keywall }) => {
  const config = `lists.featured = { command = ["cat", "list.json"], every = "300ms" }
    panels.featured = { columns = ["name", "price"], headings = ["Offer", "Price"], page_size = 2, turn_every = "2s" }`;
  const offers = ['Tea', 'Rice', 'Milk'].map((name, price) => ({ id: 7, name, price }));
  const wall = await keywall(config, [], { files: { 'list.json': JSON.stringify(offers) } });
  await open(page, wall.url);
  await expect(page.locator('.heading')).toHaveText(['Offer', 'Price']);
  await expect(page.locator('[data-item]')).toHaveText(['Milk2']);
  wall.write('list.json', 'not json');
  await expect(panel(page, 'featured').locator('.alert')).toHaveText(/Refresh failed · as of \d/);
  await expect(panel(page, 'featured')).toHaveAttribute('data-state', 'stale');
  await expect(page.locator('[data-item]')).toHaveText(['Tea0', 'Rice1']);
});

test('a stat shows its unit, trend and threshold, and a gap as a gap', async ({ page, keywall, redis }) => {
  const wall = await keywall(`screens.s.areas = ["power"]
    panels.power = { kind = "stat", key = "kw", unit = "kW", decimals = 1, warn_above = 2000, window = "1m" }`);
  const stat = panel(page, 'power');
  await open(page, wall.url);
  await expect(stat.locator('.empty')).toBeVisible();
  redis.run(
    'RPUSH',
    'keywall:history:{stat:kw::1000}',
    ...[12, 11].map((ago) => `${(Math.floor(Date.now() / 1000) - ago) * 1000}:1200`),
  );
  redis.run('SET', 'kw', '2500.25');
  await expect(stat.locator('.figure')).toHaveText(/2,500.3\s+kW/);
  await expect(stat.locator('.trend')).toContainText('+1,300.3');
  await expect(stat.locator('.alert')).toContainText('Too high');
  await expect(stat.locator('.line')).toHaveAttribute('d', /^M[^M]+M[^M]+$/);
});

test('with no Redis given, a private one carries the main job', async ({ page, broker, launch }) => {
  const port = await freePort();
  await launch(port, [BINARY, 'serve', '--listen', `${port}`, ...broker.flags]);
  await open(page, `http://127.0.0.1:${port}`);
  await expect(page.locator('[data-light=mqtt]')).toHaveAttribute('data-link', 'up');
  broker.publish('lab/temperature', '21.5');
  await expect(page.locator('[data-row]')).toContainText('21.5');
});

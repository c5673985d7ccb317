// Screens, playlists and kiosk mode.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, open, panel, test, watchForReload } from './fixtures.js';
import { type } from './user-input.js';
import { freePort, nginxBefore } from './servers.js';

const SCREENS = `
[screens.lobby]
title = "Lobby"
areas = ["readings views"]
[screens.ops]
title = "Operations"
areas = ["queues", "readings"]
`;

test('a playlist rotates with no blank frame', async ({ page, keywall }) => {
  const wall = await keywall(`playlist = { screens = ["lobby", "ops"], every = "700ms" }${SCREENS}`);
  await wall.send('readings', { device: 'a', t: 1 });
  await open(page, wall.url);
  const frames = await page.evaluate(async () => {
    const seen = [];
    while (seen.filter((frame, index) => frame !== seen[index - 1]).length < 5) {
      await new Promise(requestAnimationFrame);
      const shown = [...document.querySelectorAll('.has-data[data-state=live]')].filter(
        (section) => section.offsetHeight > 300,
      );
      seen.push(`${document.querySelector('h1').textContent}: ${shown.map((section) => section.dataset.panel).sort()}`);
    }
    return [...new Set(seen)].sort();
  });
  expect(frames).toEqual(['Lobby: readings,views', 'Operations: queues,readings']);
});

test('arrow keys change screens and f toggles full screen; a kiosk hides its controls, stays awake and shifts', async ({
  page,
  keywall,
}) => {
  const wall = await keywall(SCREENS);
  await open(page, wall.url);
  await page.keyboard.press('ArrowRight');
  await expect(page).toHaveURL(`${wall.url}/s/ops`);
  await expect(panel(page, 'queues')).toHaveAttribute('data-state', 'live');
  await page.keyboard.press('f');
  await page.waitForFunction(() => document.fullscreenElement);

  await page.clock.install();
  await page.addInitScript(() => (navigator.wakeLock.request = async (kind) => (window.lock = kind)));
  await open(page, `${wall.url}/?kiosk`);
  await expect(page.locator('button')).toBeHidden();
  await expect(page.locator('h1')).toHaveCSS('cursor', 'none');
  expect(await page.evaluate(() => window.lock)).toBe('screen');
  await page.clock.fastForward('02:01');
  await expect(page.locator('.stage')).toHaveCSS('transform', 'matrix(1, 0, 0, 1, 3, 1)');
});

test('an arrow key does not change the home of a display that was sent elsewhere', async ({ page, keywall }) => {
  const wall = await keywall(`${SCREENS}[screens.plant]\nareas = ["devices"]`);
  await open(page, `${wall.url}/s/lobby?name=tv`);
  await expect.poll(async () => (await wall.send('displays', undefined, 'GET')).displays.length).toBe(1);
  await wall.send('displays/tv/screen', { screen: 'ops' }, 'PUT');
  await expect(page.locator('h1')).toHaveText('Operations');
  await page.keyboard.press('ArrowRight');
  await wall.send('displays/tv/screen', { screen: null }, 'PUT');
  await expect(page).toHaveURL(`${wall.url}/s/lobby?name=tv`);
  await expect(page.locator('h1')).toHaveText('Lobby');
  await page.keyboard.press('ArrowLeft');
  await expect(page).toHaveURL(`${wall.url}/s/plant?name=tv`);
});

test("a kiosk leaves out what is only the operator's business", async ({ page, context, keywall, broker }) => {
  const wall = await keywall(SCREENS, broker.flags);
  const desk = await context.newPage();
  await open(desk, wall.url);
  await open(page, `${wall.url}/?kiosk`);
  wall.write('keywall.toml', `readings_length = 5${SCREENS}`);
  await expect(desk.locator('.notice')).toContainText([/Restart needed.*readings_length/]);
  broker.publish('plant/m1', '{"broken');
  await expect(desk.locator('.notice').last()).toContainText('invalid JSON');
  await expect(page.locator('.notice')).toHaveText(['Messages rejected: 1']);
});

test('a restart on a bad edit brings the wall back, with the mistake named until it is mended', async ({
  page,
  keywall,
}) => {
  const wall = await keywall(SCREENS);
  await open(page, wall.url);
  await wall.kill();
  await expect(page.locator('.notice')).toContainText(['Server lost']);
  wall.write('keywall.toml', SCREENS.replace('title', 'titel'));
  await wall.start();
  await expect(page.locator('.notice')).toContainText([/Settings not applied.*line 3.*did you mean `title`/]);
  await expect(page.locator('h1')).toHaveText('Lobby');
  await expect(page.locator('[data-state=live]')).toHaveCount(2);
  wall.write('keywall.toml', SCREENS.replace('Lobby', 'Mended'));
  await expect(page.locator('h1')).toHaveText('Mended');
  await expect(page.locator('.notice')).toHaveCount(0);
});

test('saving the settings updates an open display, and a bad edit says why', async ({ page, keywall, redis }) => {
  const wall = await keywall(SCREENS, [], { files: { 'logo.svg': readFileSync('static/icon.svg') } });
  redis.run('SET', 'orders', '42');
  await open(page, `${wall.url}/s/ops`);
  const hasReloaded = await watchForReload(page);
  const edited = `theme = "light"
accent = "#008060"
logo = "logo.svg"
panels.orders = { kind = "stat", key = "orders" }${SCREENS.replace('"queues"', '"orders"')}`;
  wall.write('keywall.toml', edited);
  await expect(panel(page, 'orders').locator('.headline')).toHaveText('42');
  await expect(panel(page, 'orders')).toHaveCSS('background-color', 'rgb(255, 255, 255)');
  await expect(panel(page, 'orders').locator('.line')).toHaveCSS('stroke', 'rgb(0, 128, 96)');
  await expect(page.locator('.logo')).toBeVisible();

  wall.write('keywall.toml', edited.replace('accent', 'acent'));
  await expect(page.locator('.notice')).toContainText([/Settings not applied.*line 2.*did you mean `accent`/]);
  await expect(panel(page, 'orders')).toBeVisible();

  wall.write('keywall.toml', 'title = "No more screens"');
  await expect(page.locator('h1')).toHaveText('No more screens');
  await expect(page.locator('[data-state=live]')).toHaveCount(6);
  expect(await hasReloaded()).toBe(false);
});

test("the clock and ages follow the server and the configured zone, not the kiosk's", async ({ browser, keywall }) => {
  const wall = await keywall('timezone = "Asia/Kathmandu"');
  const page = await (await browser.newContext({ timezoneId: 'America/Lima' })).newPage();
  await page.clock.setSystemTime(new Date('2001-01-01'));
  await wall.send('readings', { device: 'a', t: 1, ts: Date.now() - 5.1 * 60_000 });
  await open(page, wall.url);
  await expect(page.locator('[data-row] .age')).toHaveText('5 min');
  const expected = () => new Date().toLocaleTimeString('en-GB', { timeZone: 'Asia/Kathmandu' });
  await expect.poll(async () => (await page.locator('time').textContent()) === expected()).toBe(true);
});

test('the language comes from the address, the settings or the browser', async ({ browser, keywall }) => {
  const free = await keywall();
  const english = await keywall('language = "en"');
  const page = await (await browser.newContext({ locale: 'zh-CN' })).newPage();
  for (const [url, title] of [
    [free.url, '最新读数'],
    [`${free.url}/?lang=en`, 'Newest readings'],
    [english.url, 'Newest readings'],
    [`${english.url}/?lang=zh`, '最新读数'],
  ]) {
    await open(page, url);
    await expect(panel(page, 'readings').locator('h2')).toHaveText(title);
  }
  await english.kill();
  await expect(page.locator('.notice')).toContainText(['服务器连接中断']);
});

test('the roster lists a display on another instance, and reloads it', async ({ page, context, keywall }) => {
  const first = await keywall();
  const second = await keywall('', ['--write-token', 't']);
  await open(page, `${first.url}/?name=${encodeURIComponent('一楼 大堂')}`);
  const hasReloaded = await watchForReload(page);
  const roster = await context.newPage();
  await roster.goto(`${second.url}/displays`);
  await expect(roster.getByRole('status')).toContainText('write token');
  await type(roster.getByLabel('Write token'), 't');
  await roster.keyboard.press('Enter');
  await expect(roster.locator('[data-display]')).toHaveText(
    /一楼-大堂\s+Connected · Not confirmed\s+\d+ s ago\s+default/,
  );
  await roster.getByRole('button').click();
  await expect.poll(hasReloaded).toBe(true);
});

test('a view token given once survives a reload, behind nginx beside its default site', async ({
  page,
  keywall,
  launch,
}) => {
  const wall = await keywall(SCREENS, ['--base-path', '/wall', '--view-token', 'sesame']);
  const port = await freePort();
  await launch(port, ...nginxBefore(wall, port));
  await open(page, `http://127.0.0.1:${port}/wall/s/ops?token=sesame&kiosk`);
  expect(page.url()).not.toContain('sesame');
  await open(page, `http://127.0.0.1:${port}/wall`);
  await expect(page.locator('[data-state=live]')).toHaveCount(2);
});

test('a browser keeps the view tokens of two keywalls on one host', async ({ page, keywall }) => {
  const first = await keywall('title = "First"', ['--view-token', 'one']);
  const second = await keywall('title = "Second"', ['--view-token', 'two']);
  await open(page, `${first.url}/?token=one`);
  await page.goto(second.url);
  await expect(page.locator('body')).toContainText('This display needs the view token');
  await open(page, `${second.url}/?token=two`);
  await open(page, first.url);
  await expect(page.locator('h1')).toHaveText('First');
  await open(page, second.url);
  await expect(page.locator('h1')).toHaveText('Second');
});

test.describe(() => {
  test.use({ ignoreHTTPSErrors: true });

  test('HTTPS and WSS', async ({ page, keywall, redis }) => {
    const cert = join(redis.dir, 'cert.pem');
    const key = join(redis.dir, 'key.pem');
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=localhost', '-keyout', key, '-out', cert],
      { stdio: 'ignore', timeout: 40_000 },
    );
    const wall = await keywall('', ['--tls-cert', cert, '--tls-key', key]);
    await open(page, wall.url.replace('http:', 'https:'));
    redis.run('LPUSH', 'keywall:{readings}', '{"device":"secure","t":1}');
    await expect(page.locator('[data-row]')).toContainText('secure');
  });
});

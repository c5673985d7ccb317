// A display that is refused says why, in both languages, and comes back alone.

import { expect, open, test } from './fixtures.js';
import { freePort, nginxBefore } from './servers.js';

const headlines = (page) => page.locator('h1');
const isLive = (page) => expect(page.locator('html')).toHaveAttribute('data-connection', 'online');

async function restartWith(wall, from, to) {
  await wall.kill();
  wall.command[wall.command.indexOf(from)] = to;
  await wall.start();
}

/** Large enough for five metres, and all of it on the display. */
async function expectReadable(page) {
  const lines = await page
    .locator('h1, p')
    .filter({ visible: true })
    .evaluateAll((all) =>
      all.map((line) => {
        const { top, bottom, right } = line.getBoundingClientRect();
        return {
          size: parseFloat(getComputedStyle(line).fontSize),
          fits: top >= 0 && bottom <= innerHeight && right <= innerWidth,
        };
      }),
    );
  expect(lines.map(({ size, fits }, index) => fits && size >= (index % 3 ? 32 : 72))).toEqual(Array(6).fill(true));
}

test('a changed view token says so, and the wall returns with the token', async ({ page, keywall }) => {
  const wall = await keywall('title = "Private title"', ['--view-token', 'first']);
  await page.goto(`${wall.url}/?kiosk`);
  await expect(headlines(page)).toHaveText(['This display needs the view token', '此显示屏需要查看令牌']);
  expect(await page.content()).not.toContain('Private title');
  await open(page, `${wall.url}/?kiosk&lang=zh&token=first`);

  await restartWith(wall, 'first', 'second');
  await expect(headlines(page)).toHaveText(['查看令牌有误或已更换', 'The view token is wrong, or has changed']);
  await expect(page.locator('html')).toHaveCSS('cursor', 'none');
  await expectReadable(page);
  await wall.kill();
  await expect(page.getByText('Server lost')).toBeVisible();
  await restartWith(wall, 'second', 'first');
  await isLive(page);
  await wall.send('readings', { device: 'back', t: 1 });
  await expect(page.locator('[data-state=live] [data-row]')).toContainText('back');
});

test('a token given too early works once the server has it, also behind nginx', async ({ page, keywall, launch }) => {
  const wall = await keywall('', ['--base-path', '/wall', '--view-token', 'first']);
  const port = await freePort();
  await launch(port, ...nginxBefore(wall, port));
  await page.goto(`http://localhost:${port}/wall?token=second`);
  await expect(headlines(page).first()).toHaveText('The view token is wrong, or has changed');
  await expectReadable(page);
  await restartWith(wall, 'first', 'second');
  await isLive(page);
  expect(page.url()).not.toContain('second');
});

test('a missing screen names the others, and shows once it is added', async ({ page, keywall }) => {
  const screens = (...names) => names.map((name) => `screens.${name}.areas = ["readings"]`).join('\n');
  const wall = await keywall(screens('a', 'b'));
  await page.goto(`${wall.url}/s/${encodeURIComponent(`<b>${'W'.repeat(500)}`)}`);
  await expect(headlines(page).first()).toHaveText(/^There is no screen “<b>W+…”$/);
  await expectReadable(page);

  await page.goto(`${wall.url}/s/lobby`);
  await expect(page.locator('p').first()).toHaveText(/one of these: a, b$/);
  wall.write('keywall.toml', screens('a', 'c'));
  await expect(page.locator('p').first()).toHaveText(/one of these: a, c$/);
  wall.write('keywall.toml', screens('a', 'c', 'lobby'));
  await isLive(page);
  await expect(page.locator('html')).toHaveAttribute('data-screen', 'lobby');

  await page.goto(`${wall.url}/s/gone?home=c&sent=gone`);
  await expect(page.locator('html')).toHaveAttribute('data-screen', 'c');
});

test('a wall whose path has moved says where it is, and returns with it', async ({ page, keywall }) => {
  const wall = await keywall('', ['--base-path', '/wall']);
  await open(page, `${wall.url}/wall/`);
  await restartWith(wall, '/wall', '/elsewhere');
  await expect(headlines(page)).toHaveText(['There is no page at this address', '此地址没有页面']);
  await expect(page.locator('p').first()).toHaveText('Check /wall/ for a mistake. The wall is at /elsewhere/');
  await expectReadable(page);
  await restartWith(wall, '/elsewhere', '/wall');
  await isLive(page);
});

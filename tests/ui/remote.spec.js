// A TV's remote control, by the key codes that its browser sends.

import { expect, open, panel, test, watchForReload } from './fixtures.js';
import { fileServerCommand, freePort } from './servers.js';

const SCREENS = `screens.lobby = { title = "Lobby", areas = ["readings"] }
screens.ops = { title = "Operations", areas = ["queues"] }
screens.plant = { title = "Plant", areas = ["devices"] }`;
const PLAYLIST = `${SCREENS}\nplaylist = { screens = ["lobby", "ops"], every = "30s" }`;
const BACK = { Samsung: 10009, LG: 461, Android: 4 };

const caption = (page) => page.locator('.remote-caption');
const heading = (page) => page.locator('h1');

/** A key that has a code and no name. */
async function strikeCode(page, code) {
  const session = await page.context().newCDPSession(page);
  for (const type of ['rawKeyDown', 'keyUp']) {
    await session.send('Input.dispatchKeyEvent', { type, key: 'Unidentified', windowsVirtualKeyCode: code });
  }
  await session.detach();
}

/** Goes back as a TV does, and waits until the page has come forward again. */
const goBackAndReturn = (page) =>
  page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener('popstate', () => history.state && resolve());
        history.back();
      }),
  );

test("in a kiosk the arrows visit other screens, and each maker's Back returns", async ({ page, keywall }) => {
  const wall = await keywall(SCREENS);
  await open(page, `${wall.url}/s/lobby?kiosk`);
  const hasReloaded = await watchForReload(page);
  for (const code of Object.values(BACK)) {
    await strikeCode(page, 39);
    await expect(heading(page)).toHaveText('Operations');
    await expect(caption(page)).toHaveText('Operations · 2 of 3 · Returns by itself in 2 minutes');
    await expect(panel(page, 'queues')).toHaveAttribute('data-state', 'live');
    await strikeCode(page, code);
    await expect(caption(page)).toHaveText('Lobby · 1 of 3');
    await expect(page).toHaveURL(`${wall.url}/s/lobby?kiosk`);
  }
  await expect(caption(page)).toBeHidden();
  expect(await hasReloaded()).toBe(false);
});

test('quick presses all count, and a visit ends by itself or with a reload', async ({ page, keywall }) => {
  const wall = await keywall(SCREENS);
  await page.clock.install();
  await open(page, `${wall.url}/?kiosk`);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('ArrowDown');
  await expect(heading(page)).toHaveText('Plant');
  await expect(caption(page)).toContainText('Plant · 3 of 3');
  await page.clock.fastForward('02:01');
  await expect(heading(page)).toHaveText('Lobby');
  await expect(page).toHaveURL(`${wall.url}/?kiosk`);

  await page.keyboard.press('ArrowUp');
  await expect(heading(page)).toHaveText('Plant');
  await page.reload();
  await expect(heading(page)).toHaveText('Lobby');
});

test('OK holds a playlist, and the playlist goes on by itself', async ({ page, keywall }) => {
  const wall = await keywall(PLAYLIST);
  await page.clock.install();
  await open(page, `${wall.url}/?kiosk`);
  await page.keyboard.press('Enter');
  await expect(caption(page)).toHaveText('Lobby · 1 of 2 · Held for 2 minutes. OK goes on.');
  await page.clock.runFor('01:50');
  await expect(heading(page)).toHaveText('Lobby');
  await page.clock.runFor('00:45');
  await expect(heading(page)).toHaveText('Operations');
  await strikeCode(page, 23);
  await expect(caption(page)).toContainText('Held');
  await strikeCode(page, 23);
  await expect(caption(page)).toHaveText('Operations · 2 of 2 · OK holds this screen');
});

test('a kiosk stays on the wall when its browser goes back, also after a reload; another page does not', async ({
  page,
  keywall,
}) => {
  const wall = await keywall(SCREENS, ['--view-token', 'sesame']);
  await page.goto(`${wall.url}/healthz`);
  await open(page, `${wall.url}/s/ops?kiosk&token=sesame`);
  const length = await page.evaluate(() => history.length);
  for (let round = 0; round < 2; round++) {
    await page.keyboard.press('ArrowRight');
    await expect(heading(page)).toHaveText('Plant');
    for (let press = 0; press < 3; press++) await goBackAndReturn(page);
    await expect(heading(page)).toHaveText('Operations');
    await expect(page).toHaveURL(`${wall.url}/s/ops?kiosk=`);
    await page.reload();
    await expect(page.locator('html')).toHaveAttribute('data-connection', 'online');
  }
  expect(await page.evaluate(() => history.length)).toBe(length);
  await page.goto(`${wall.url}/s/nowhere?kiosk`);
  await expect(page.locator('html')).toHaveAttribute('data-startup', 'done');
  await goBackAndReturn(page);

  await page.goto(`${wall.url}/healthz`);
  await open(page, wall.url);
  await page.goBack();
  await expect(page).toHaveURL(`${wall.url}/healthz`);
});

test('a kiosk that the console has sent somewhere stays there, and says why', async ({ page, keywall }) => {
  const wall = await keywall(SCREENS);
  await open(page, `${wall.url}/?kiosk&name=tv`);
  await expect.poll(async () => (await wall.send('displays', undefined, 'GET')).displays.length).toBe(1);
  await wall.send('displays/tv/screen', { screen: 'ops' }, 'PUT');
  await expect(heading(page)).toHaveText('Operations');
  await page.keyboard.press('ArrowRight');
  await expect(caption(page)).toHaveText('Operations · 2 of 3 · The console keeps this display here');
});

test('a kiosk can visit a screen with a frame, whose page does not keep the keys', async ({
  page,
  keywall,
  launch,
}) => {
  const port = await freePort();
  await launch(port, fileServerCommand(port), {
    'index.html': '<input><script>document.querySelector("input").focus()</script>',
  });
  const wall = await keywall(
    `panels.frame.url = "http://127.0.0.1:${port}/"
screens.a.areas = ["frame"]
screens.b = { title = "Other", areas = ["views"] }`,
  );
  await open(page, `${wall.url}/s/b?kiosk`);
  await page.keyboard.press('ArrowRight');
  await page.frameLocator('iframe').locator('input').click();
  await page.waitForFunction(() => document.activeElement === document.body);
  await page.keyboard.press('ArrowRight');
  await expect(heading(page)).toHaveText('Other');
});

// Running a wall from the console: its displays, and what a publication does to them.

import AxeBuilder from '@axe-core/playwright';
import { dialog, fillApplication, tile } from './console.js';
import { expect, open, test, watchForReload } from './fixtures.js';
import { press, type } from './user-input.js';

const SCREENS = 'screens.a.areas = ["devices"]\nscreens.b.areas = ["queues"]\nscreens.c.areas = ["views"]';
const PHONE = { width: 375, height: 700 };

test('a display goes where it is sent, also after a reload, and then back', async ({ page, context, keywall }) => {
  const wall = await keywall(SCREENS);
  const display = await context.newPage();
  await open(display, `${wall.url}/s/b?name=tv`);
  await page.goto(`${wall.url}/console#displays`);
  await press(page, 'Send to a screen');
  await press(dialog(page), 'c');
  await expect(display.locator('html')).toHaveAttribute('data-screen', 'c');
  const wasReloaded = await watchForReload(display);
  await press(page, 'Reload');
  await expect.poll(wasReloaded).toBe(true);
  await expect(display.locator('html')).toHaveAttribute('data-screen', 'c');
  await press(page, 'Send to a screen');
  await press(dialog(page), 'Back to its own address');
  await expect(display).toHaveURL(`${wall.url}/s/b?name=tv`);
  await expect(display.locator('html')).toHaveAttribute('data-screen', 'b');
});

test('a display stays on the list once it is confirmed', async ({ page, context, keywall }) => {
  const wall = await keywall();
  const display = await context.newPage();
  await open(display, `${wall.url}/?name=tv`);
  await page.goto(`${wall.url}/console#displays`);
  await expect(page.locator('tbody')).toContainText('Not confirmed');
  await press(page, 'Confirm');
  await expect(page.locator('tbody')).not.toContainText('Not confirmed');
  await display.close();
  await expect(page.locator('tbody')).toContainText('Gone');
});

test("a display returns to a screen that was gone, and a kiosk shows no parser's words", async ({ page, keywall }) => {
  const wall = await keywall(SCREENS);
  await open(page, `${wall.url}/s/b?kiosk&lang=zh`);
  wall.write('keywall.toml', SCREENS.replace('screens.b', 'screens.bb'));
  await expect(page.locator('html')).toHaveAttribute('data-screen', 'a');
  await page.reload();
  wall.write('keywall.toml', SCREENS);
  await expect(page.locator('html')).toHaveAttribute('data-screen', 'b');
  wall.write('keywall.toml', `title = “大厅”\n${SCREENS}`);
  await expect(page.locator('.notices')).toHaveText('配置有误，未生效');
  await page.goto(`${wall.url}/console`);
  await expect(page.locator('.troubles')).toContainText('quotation mark');
});

test('a save leaves the playlist at its turn', async ({ page, keywall }) => {
  const config = `${SCREENS}\nplaylist = { screens = ["a", "b", "c"], every = "1h" }`;
  const wall = await keywall(config);
  await open(page, wall.url);
  await page.keyboard.press('ArrowRight');
  wall.write('keywall.toml', `title = "Saved"\n${config}`);
  await expect(page.locator('h1')).toHaveText('Saved');
  await expect(page.locator('html')).toHaveAttribute('data-screen', 'b');
});

test('the roster reads on a phone, and is plain about namesakes and tokens', async ({ page, context, keywall }) => {
  const wall = await keywall('', ['--write-token', 'secret']);
  for (const display of [await context.newPage(), await context.newPage()]) {
    await open(display, `${wall.url}/?name=lobby`);
  }
  await page.setViewportSize(PHONE);
  await page.goto(`${wall.url}/displays`);
  await expect(page.getByRole('status')).toContainText('Type the write token');
  await type(page.locator('input'), 'secret');
  await page.keyboard.press('Enter');
  await expect(page.locator('td.state')).toHaveText([/Shares its name/, /Shares its name/]);
  expect((await page.locator('td.address').first().boundingBox()).height).toBeLessThan(30);
  await type(page.locator('input'), '错');
  await page.getByRole('button').first().click();
  await expect(page.getByRole('status')).toContainText('That token is wrong');
});

test('the roster keeps the row under the pointer, and says when keywall is frozen', async ({
  page,
  context,
  keywall,
}) => {
  const wall = await keywall();
  await open(await context.newPage(), `${wall.url}/?name=lobby`);
  await page.goto(`${wall.url}/displays`);
  await page.getByRole('button').hover();
  await open(await context.newPage(), `${wall.url}/?name=door`);
  await expect(page.getByRole('status')).toContainText('The list has changed');
  await expect(page.locator('th.name')).toHaveText(['lobby']);
  await page.locator('h1').hover();
  await expect(page.locator('th.name')).toHaveText(['door', 'lobby']);
  wall.child.kill('SIGSTOP');
  await expect(page.getByRole('status')).toHaveText('Server lost', { timeout: 10_000 });
});

test('with keywall frozen, every tab says so within seconds, and stops once it thaws', async ({ page, keywall }) => {
  const wall = await keywall();
  await page.goto(`${wall.url}/console#look`);
  await expect(page.locator('.publishing .state')).toBeVisible();
  wall.child.kill('SIGSTOP');
  await expect(page.locator('.troubles')).toContainText('keywall does not answer', { timeout: 10_000 });
  wall.child.kill('SIGCONT');
  await expect(page.locator('.troubles')).toHaveText('');
});

test('every tab passes axe, and every option has a label in both languages', async ({ page, keywall, redis }) => {
  fillApplication(redis);
  const wall = await keywall();
  await wall.send('readings', { device: 'a', temperature: 1 });
  await wall.send('queues/mail/jobs', { payload: 1 });
  await page.goto(`${wall.url}/console`);
  await press(page, 'Suggest a screen');
  await tile(page, 'device').click();
  for (const link of await page.locator('nav a').all()) {
    await link.click();
    await expect(link).toHaveAttribute('aria-current', 'page');
    const { violations } = await new AxeBuilder({ page }).exclude('iframe').withTags(['wcag2a', 'wcag2aa']).analyze();
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }

  const words = await page.evaluate(() => JSON.parse(document.getElementById('boot').textContent).words[1]);
  const wanted = [];
  JSON.stringify((await wall.send('wall/surroundings', undefined, 'GET')).schema, (key, value) => {
    if (key === 'properties') {
      wanted.push(
        ...Object.keys(value).map((name) => (name === 'kind' ? `kind.${value.kind.const}` : `option.${name}`)),
      );
    }
    if (key === 'enum') wanted.push(...value.filter(Boolean).map((option) => `value.${option}`));
    return value;
  });
  expect(wanted.length).toBeGreaterThan(100);
  expect(wanted.filter((key) => !words[key])).toEqual([]);
});

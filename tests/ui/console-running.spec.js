import AxeBuilder from '@axe-core/playwright';
import { dialog, fillApplication, publish, published, tile } from './console.js';
import { expect, open, panel, test, watchForReload } from './fixtures.js';
import { press, type, typeTime } from './hands.js';

const SCREENS = 'screens.a.areas = ["devices"]\nscreens.b.areas = ["queues"]\nscreens.c.areas = ["views"]';
const PHONE = { width: 375, height: 700 };
const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

test('staff sign in on a phone, post a notice, and see nothing else', async ({ page, context, keywall }) => {
  const wall = await keywall('screens.a.areas = ["notice"]', ['--notice-token', 'staff', '--admin-token', 'admin']);
  const display = await context.newPage();
  await open(display, wall.url);
  await page.setViewportSize(PHONE);
  await page.goto(`${wall.url}/console`);
  const signIn = (token) => type(page.getByLabel('Token'), token).then(() => page.keyboard.press('Enter'));
  await signIn('wrong');
  await expect(page.getByRole('alert')).toHaveText('That token is wrong.');
  await signIn('staff');
  await expect(page.locator('nav a')).toHaveText(['Notices']);

  await type(page.getByLabel('Notice ('), '<b>欢迎</b>');
  await typeTime(page.getByLabel('Show until'), '2090-01-01 08:00');
  await context.clearCookies();
  await signIn('staff');
  await expect(dialog(page)).toHaveCount(0);
  await press(page, 'Post');
  await expect(panel(display, 'notice')).toContainText('<b>欢迎</b>');
  await expect(page.locator('article')).toContainText('until 2090-01-01 08:00');
  expect(await overflow(page)).toBe(0);
  await press(page, 'Take down');
  await press(dialog(page), 'Take down');
  await expect(panel(display, 'notice')).not.toContainText('欢迎');
  await press(page, 'Sign out');
  await expect(page.locator('main.door')).toBeVisible();
});

test('a mapping is made by clicks, and its limit raises an alarm that is acknowledged and muted', async ({ page, keywall, broker }) => {
  const wall = await keywall('', broker.flags);
  const send = () => broker.publish('plant/boiler/up', '{"d":{"raw":"0215"}}');
  send();
  await page.goto(`${wall.url}/console#messages`);
  await page.getByRole('button', { name: 'plant/boiler/up' }).click();
  await expect(page.locator('.outcome')).toContainText('leading zeros');
  await page.locator('[data-pointer="/d/raw"]').click();
  await press(dialog(page), 'Value');
  await press(page, 'boiler');
  await press(dialog(page), 'Device');
  await type(page.getByLabel('Multiply by'), '0.1');
  await expect(page.locator('.outcome', { hasText: 'With your changes' })).toContainText('21.5');
  await publish(page);
  expect((await published(wall)).mapping).toEqual([{ topic: 'plant/+/up', value: '/d/raw', device: 'topic:2', scale: 0.1 }]);

  send();
  await page.getByRole('link', { name: 'Devices' }).click();
  await page.getByRole('button', { name: 'raw 21.5' }).click();
  await type(dialog(page).getByLabel('Critical above'), '20');
  await press(dialog(page), 'Done');
  await publish(page);
  send();
  await page.getByRole('link', { name: 'Alarms' }).click();
  await press(page, 'Acknowledge');
  await press(page, 'Mute');
  await press(dialog(page), '2 h');
  await expect.poll(async () => (await wall.send('alarms', undefined, 'GET')).items).toMatchObject([{ subject: 'boiler', acknowledged: true, muted: true }]);
});

test('jobs are run and purged, and a lost Redis leaves no old counts', async ({ page, keywall, redis }) => {
  const wall = await keywall();
  await wall.send('queues/mail/batch/jobs', ['a', 'b', 'c'].map((id) => ({ id, payload: `<i>${id}</i>`, delay_ms: 3_600_000 })));
  await page.goto(`${wall.url}/console#queues`);
  await press(page, 'mail Delayed 3');
  await press(page.locator('tr', { hasText: '<i>b</i>' }), 'Run now');
  await expect(page.getByRole('button', { name: 'mail Ready 1' })).toBeVisible();
  await press(page, 'Purge');
  await press(dialog(page), 'Purge');
  await expect(page.getByRole('button', { name: 'mail Delayed 0' })).toBeVisible();
  await redis.kill();
  await expect(page.locator('main .listing')).toHaveCount(0);
  await expect(page.locator('main')).toContainText('Redis lost');
});

test('a display goes where it is sent, also after a reload, and then back', async ({ page, context, keywall }) => {
  const [wall, display] = [await keywall(SCREENS), await context.newPage()];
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

test('a display returns to a screen that was gone, and a kiosk shows no parser\'s words', async ({ page, keywall }) => {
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
  for (const display of [await context.newPage(), await context.newPage()]) await open(display, `${wall.url}/?name=lobby`);
  await page.setViewportSize(PHONE);
  await page.goto(`${wall.url}/displays`);
  await expect(page.locator('td.state')).toHaveText([/Shares its name/, /Shares its name/]);
  expect((await page.locator('td.address').first().boundingBox()).height).toBeLessThan(30);
  await type(page.locator('input'), '错');
  await page.getByRole('button').first().click();
  await expect(page.getByRole('status')).toContainText('That token is wrong');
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
    if (key === 'properties') wanted.push(...Object.keys(value).map((name) => (name === 'kind' ? `kind.${value.kind.const}` : `option.${name}`)));
    if (key === 'enum') wanted.push(...value.filter(Boolean).map((option) => `value.${option}`));
    return value;
  });
  expect(wanted.length).toBeGreaterThan(100);
  expect(wanted.filter((key) => !words[key])).toEqual([]);
});

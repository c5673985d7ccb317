// Posting and changing notices in the console.

import { dialog } from './console.js';
import { expect, open, panel, test } from './fixtures.js';
import { press, type, typeTime } from './user-input.js';

const PHONE = { width: 375, height: 700 };
const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
const field = (page) => page.getByLabel('Notice (');
const posted = async (wall) => (await wall.send('notices', undefined, 'GET')).items.map(({ text }) => text);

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
  await expect(page.locator('main.login')).toBeVisible();
});

test('Edit sets a half-written notice aside, and asks before it drops a change', async ({ page, keywall }) => {
  const wall = await keywall();
  const end = Date.parse('2090-01-01T08:00:30Z');
  await wall.send('notices', { text: 'first', end });
  await wall.send('notices', { text: 'second' });
  await page.goto(`${wall.url}/console#notices`);
  await type(field(page), 'half-writ');
  await press(page.locator('article', { hasText: 'first' }), 'Edit');
  await type(field(page), 'first, changed');
  await press(page.locator('article', { hasText: 'second' }), 'Edit');
  await press(dialog(page), 'Go back');
  await page.getByRole('button', { name: 'Save' }).dblclick({ delay: 100 });
  await expect(field(page)).toHaveValue('half-writ');
  expect((await wall.send('notices', undefined, 'GET')).items).toMatchObject([
    { text: 'second' },
    { text: 'first, changed', end },
  ]);
});

test("a change does not overwrite a colleague's unasked, and outlives the notice", async ({ page, keywall }) => {
  const wall = await keywall();
  const { id } = await wall.send('notices', { text: 'lunch at 12' });
  await page.goto(`${wall.url}/console#notices`);
  await press(page, 'Edit');
  await type(field(page), 'lunch at 1');
  await wall.send(`notices/${id}`, { text: 'no lunch' }, 'PUT');
  await press(page, 'Save');
  await expect(dialog(page)).toContainText('no lunch');
  expect(await posted(wall)).toEqual(['no lunch']);
  await press(dialog(page), 'Replace theirs');
  await expect(page.locator('article')).toContainText('lunch at 1');

  await press(page, 'Edit');
  await type(field(page), 'lunch at 2');
  await wall.send(`notices/${id}`, undefined, 'DELETE');
  await press(page, 'Save');
  await expect(page.getByRole('alert')).toContainText('has been taken down');
  await press(page, 'Post');
  await expect.poll(() => posted(wall)).toEqual(['lunch at 2']);
});

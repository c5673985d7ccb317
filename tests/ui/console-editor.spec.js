// Building and publishing screens in the console's editor.

import {
  PICTURE,
  TWO,
  dialog,
  edit,
  fillApplication,
  onWall,
  plainly,
  previewed,
  publish,
  published,
  tile,
} from './console.js';
import { expect, open, panel, test } from './fixtures.js';
import { choose, drag, press, pressKeys, type, upload } from './user-input.js';

test.beforeEach(({ redis }) => fillApplication(redis));

test('clicks alone lead from an empty keywall to a screen that outlives a restart', async ({
  page,
  context,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  const display = await context.newPage();
  const loaded = [];
  display.on('request', (request) => loaded.push(request.url()));
  await open(display, wall.url);
  await page.goto(`${wall.url}/console`);
  await press(page, 'Suggest a screen');
  await expect(previewed(page, 'energy-rank')).toContainText('<img src=x>');

  await press(page, 'Add panel');
  await dialog(page).getByRole('button', { name: 'device:*' }).click();
  await expect(dialog(page).locator('.sample')).toContainText('Chillers');
  await press(dialog(page), 'Bars');
  const bars = page.frameLocator('iframe').locator('[data-kind=bars]', { hasText: 'Servers' });
  await expect(bars).toBeVisible();
  await expect(panel(display, 'readings')).toBeVisible();

  await publish(page);
  await expect(onWall(display, 'visitors')).toContainText('12,846');
  await wall.kill();
  redis.run('SET', 'park:today', '{"visitors":7,"cars":1}');
  await wall.start();
  await expect(previewed(page, 'visitors')).not.toContainText('12,846');
  await open(display, wall.url);
  await expect(display.locator('[data-kind=bars]', { hasText: 'Servers' })).toBeVisible();
  await expect(onWall(display, 'energy-rank')).toContainText('Data centre');
  expect(loaded.filter((url) => url.includes('console'))).toEqual([]);
});

test('panels are swapped, resized, copied and removed by mouse and by keys, and undone', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall);
  const areas = async () =>
    publish(page)
      .then(() => published(wall))
      .then((stored) => plainly(stored).screens.lobby.areas);
  await drag(tile(page, 'a'), tile(page, 'b'));
  expect(await areas()).toEqual(['b a']);
  await drag(tile(page, 'b').locator('[data-handle=e]'), tile(page, 'a'));
  expect(await areas()).toEqual(['b b b a']);

  await tile(page, 'a').click();
  for (const key of ['ArrowLeft', ...Array(6).fill('Shift+ArrowLeft')]) await page.keyboard.press(key);
  await press(page, 'Close gaps');
  expect(await areas()).toEqual(['a a a a a b b b']);
  await page.keyboard.press('Control+z');
  await drag(tile(page, 'b').locator('[data-handle=w]'), tile(page, 'a'), { x: 1, y: 0.5 });
  await tile(page, 'a').click();
  await pressKeys(page, 'Control+d');
  expect(await areas()).toEqual(['a b', 'visitors b']);
  await tile(page, 'b').click();
  await pressKeys(page, 'Delete');
  await press(page, 'Close gaps');
  expect(await areas()).toEqual(['a', 'visitors']);
  expect(Object.keys(plainly(await published(wall)).panels)).toEqual(['a', 'visitors']);
  for (const key of ['Control+z', 'Control+z']) await page.keyboard.press(key);
  await press(page, 'Portrait');
  await expect
    .poll(async () => (await previewed(page, 'b').boundingBox())?.y > (await previewed(page, 'a').boundingBox())?.y)
    .toBe(true);
});

test("a mistake shows at its field, in the page's language, and stops a publication", async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall, { ...TWO, language: 'zh' });
  await tile(page, 'b').click();
  const decimals = page.getByLabel('小数位数');
  await type(decimals, '99');
  await expect(decimals).toHaveAccessibleDescription('取值须在 0 到 10 之间。');
  await press(page, '发布');
  await dialog(page).getByRole('button', { name: '面板 · cars · 小数位数' }).click();
  await type(decimals, '２');
  await expect(previewed(page, 'b')).toContainText('1,932.00');
  await expect(decimals).toHaveAttribute('aria-invalid', 'false');
});

test('a second editor and a lost Redis each refuse a save and lose no work', async ({ page, keywall, redis }) => {
  const wall = await keywall();
  await edit(page, wall);
  await tile(page, 'a').click();
  await type(page.getByLabel('Title'), 'Mine');
  await wall.send('wall', { revision: 1, wall: { ...TWO, title: 'Theirs' } }, 'PUT');
  await press(page, 'Publish');
  await press(dialog(page), 'Combine with theirs');

  await redis.kill();
  await press(page, 'Publish');
  await expect(page.locator('.toast')).toContainText('your changes are kept');
  const asked = page.waitForEvent('dialog');
  page.evaluate(() => location.reload()).catch(() => {});
  await (await asked).dismiss();
  await expect(page.locator('.troubles')).toContainText('Redis lost');
  await redis.start();
  await expect(page.locator('.troubles')).toBeEmpty();
  await expect(page.locator('.toast.failed')).toHaveCount(0);
  await publish(page);
  expect(await published(wall)).toMatchObject({ title: 'Theirs', panels: { a: { title: 'Mine' } } });

  await page.getByRole('link', { name: 'Revisions' }).click();
  await expect(page.locator('.listing tbody tr')).toHaveCount(2);
  await press(page, 'Restore');
  await publish(page);
  expect(await published(wall)).toEqual({ ...TWO, title: 'Theirs' });
});

test("a publication whose answer is lost can be undone, and undoing spares another editor's change", async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  const state = page.locator('.publishing .state');
  await edit(page, wall);
  await tile(page, 'a').click();
  await type(page.getByLabel('Title'), 'Oops');
  await page.route('**/api/v1/wall', (route) =>
    route.request().method() === 'PUT' ? route.fetch().then(() => route.abort()) : route.fallback(),
  );
  await press(page, 'Publish');
  await expect(page.locator('.toast')).toContainText('not confirmed');
  await expect(state).toHaveText('Revision 2');
  await expect(page.locator('.toast')).toContainText('Published as revision 2');
  await press(page, 'Undo');
  await expect(state).toHaveClass(/is-changed/);
  await press(page, 'Redo');

  const mine = await published(wall);
  await page.getByLabel('Title').click();
  await wall.send(
    'wall',
    { revision: 2, wall: { ...mine, panels: { ...mine.panels, a: { ...mine.panels.a, title: 'Theirs' } } } },
    'PUT',
  );
  await expect(state).toHaveText('Revision 3');
  await expect(page.getByLabel('Title')).toBeFocused();
  await press(page, 'Undo');
  await expect(page.getByLabel('Title')).toHaveValue('Theirs');
});

test("the file's entries are locked, and a copy can be edited", async ({ page, keywall }) => {
  const config = 'title = "File"\npanels.p = { kind = "image", images = "a.svg" }\nscreens.hall.areas = ["p"]';
  const wall = await keywall(config, [], { files: { 'a.svg': PICTURE.buffer } });
  await page.goto(`${wall.url}/console#look`);
  await expect(page.getByLabel('Title')).toBeDisabled();
  await page.getByRole('link', { name: 'Screens' }).click();
  await tile(page, 'p').click();
  await expect(page.getByLabel('Title')).toBeDisabled();
  await press(page, 'Edit a copy');
  await type(page.getByLabel('Title'), 'Copy');
  await publish(page);
  await open(page, `${wall.url}/s/hall-2`);
  await expect(onWall(page, 'p').locator('img')).toBeVisible();
  await expect(onWall(page, 'p')).toContainText('Copy');
});

test('a plan is uploaded and pins are dragged onto it', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall);
  await press(page, 'Add panel');
  await dialog(page).getByRole('button', { name: 'device:*' }).click();
  await press(dialog(page), 'Plan or map');
  await upload(dialog(page).getByRole('button', { name: 'Upload a file' }), PICTURE);
  await expect(previewed(page, 'device')).toContainText('3 not on the plan');
  await press(page, 'Place pins');
  await drag(dialog(page).getByRole('button', { name: 'Pumps' }), dialog(page).locator('img'), { x: 0.25, y: 0.75 });
  await dialog(page).getByRole('button', { name: 'Servers' }).click();
  await press(dialog(page), 'Done');
  await expect(previewed(page, 'device')).toContainText('1 not on the plan');
  await publish(page);
  expect(plainly(await published(wall)).panels.device.pins.Pumps.map(Math.round)).toEqual([25, 75]);
  await page.getByRole('link', { name: 'Revisions' }).click();
  await expect(page.locator('.gallery')).toContainText(PICTURE.name);
});

test('a background is uploaded, and a display that is already open takes it on', async ({ page, context, keywall }) => {
  const wall = await keywall();
  const display = await context.newPage();
  await edit(page, wall);
  await open(display, wall.url);
  await page.getByRole('link', { name: 'Look' }).click();
  await choose(page.getByLabel('Theme'), 'Showcase');
  await press(page.getByRole('group', { name: 'Background picture' }), 'Choose a picture');
  await upload(dialog(page).getByRole('button', { name: 'Upload a file' }), PICTURE);
  const backdrop = display.waitForResponse(/\/media\//);
  await publish(page);
  expect(await (await backdrop).text()).toBe(PICTURE.buffer.toString());
  await expect(display.locator('html')).toHaveAttribute('data-theme', 'showcase');
});

test('a double click on Remove does no more, and a rename names the displays that it would strand', async ({
  page,
  context,
  keywall,
}) => {
  const wall = await keywall();
  await edit(page, wall);
  await tile(page, 'a').click();
  await page.getByText('Remove', { exact: true }).dblclick();
  await expect(tile(page, 'a')).toHaveCount(0);
  await publish(page);
  const names = Object.keys((await published(wall)).screens);
  expect(names).toEqual(Object.keys(TWO.screens));

  await open(await context.newPage(), `${wall.url}/s/${names[0]}?name=tv`);
  await expect.poll(async () => (await wall.send('displays', undefined, 'GET')).displays[0]?.screen).toBe(names[0]);
  await press(page, 'Rename');
  await type(dialog(page).getByLabel('Name'), '2');
  await press(dialog(page), 'OK');
  await expect(dialog(page)).toContainText('needs a letter');
  await type(dialog(page).getByLabel('Name'), 'hall');
  await press(dialog(page), 'OK');
  await press(page, 'Publish');
  await expect(dialog(page)).toContainText('elsewhere: tv');
});

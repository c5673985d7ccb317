// Making mappings by clicking on messages in the console.

import { assign, newlyCovered } from '../../static/console/mapping.js';
import { dialog, publish, published } from './console.js';
import { expect, open, panel, test } from './fixtures.js';
import { press, type } from './user-input.js';

const post = (wall, topic, body) => wall.send(`readings?topic=${topic}`, body);
const pick = (page, topic) => page.locator('.topics').getByRole('button', { name: topic }).click();

test('a mapping is made by clicks, and its limit raises an alarm that is acknowledged and muted', async ({
  page,
  keywall,
  broker,
}) => {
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
  await press(dialog(page), 'All that fit plant/+/up');
  await type(page.getByLabel('Multiply by'), '0.1');
  await expect(page.locator('.outcome', { hasText: 'With your changes' })).toContainText('21.5');
  await publish(page);
  expect((await published(wall)).mapping).toEqual([
    { topic: 'plant/+/up', value: '/d/raw', device: 'topic:2', scale: 0.1 },
  ]);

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
  await expect
    .poll(async () => (await wall.send('alarms', undefined, 'GET')).items)
    .toMatchObject([{ subject: 'boiler', acknowledged: true, muted: true }]);
});

test('a segment widens a mapping only over the topics that it newly covers', () => {
  const heard = ['a/b/c', 'a/x/c', 'a/x/y', 'z/b/c'];
  for (const [before, source, others] of [
    [[], 'topic:2', ['a/x/c']],
    [[], 'topic:3', []],
    [[], '/id', []],
    [[{ topic: 'a/+/c' }], 'topic:2', []],
    [[{ topic: 'a/b/#' }], 'topic:2', ['a/x/c', 'a/x/y']],
    [[{ list: 'l' }, { topic: 'a/x/c' }], 'topic:2', ['a/x/c']],
  ]) {
    const narrow = assign(before, 'a/b/c', 'device', source, { widens: false });
    expect(
      newlyCovered(narrow, assign(before, 'a/b/c', 'device', source), heard),
      JSON.stringify([before, source]),
    ).toEqual(others);
  }
});

test('a mapping spreads to other topics only when asked, and shows each that it changes', async ({ page, keywall }) => {
  const wall = await keywall();
  await post(wall, 'site/boiler/up', { raw: 215 });
  await post(wall, 'site/door/up', { open: 1 });
  await post(wall, 'yard/gate', { open: 1 });
  await page.goto(`${wall.url}/console#messages`);
  await pick(page, 'site/boiler/up');
  await page.locator('[data-pointer="/raw"]').click();
  await press(dialog(page), 'Value');
  await press(page, 'boiler');
  await press(dialog(page), 'Device');
  await press(dialog(page), 'Only site/boiler/up');
  const changed = page.locator('.changed-topics tbody tr');
  await expect(changed).toHaveText([/site\/boiler\/up.*boiler · raw · 215/]);

  await press(page, 'boiler');
  await press(dialog(page), 'Device');
  await dialog(page).getByRole('button', { name: 'All that fit site/+/up' }).click();
  await expect(changed).toHaveText([/site\/door\/up Its readings stop.*open · 1/, /site\/boiler\/up/]);
});

test('any item of an array can be clicked, and what was misread leaves the wall on publishing', async ({
  page,
  context,
  keywall,
}) => {
  const wall = await keywall('screens.a.areas = ["devices readings"]');
  await post(wall, 'plc/1', { junk: 65535, regs: Array.from({ length: 40 }, (_, index) => 100 + index) });
  const display = await context.newPage();
  await open(display, wall.url);
  await expect(panel(display, 'devices')).toContainText(/65,?535/);
  await page.goto(`${wall.url}/console#messages`);
  await pick(page, 'plc/1');
  await expect(page.locator('[data-pointer="/regs/3"]')).toBeVisible();
  await press(page, '24 more');
  await page.locator('[data-pointer="/regs/39"]').click();
  await press(dialog(page), 'Value');
  await publish(page);
  await expect(panel(display, 'devices')).toContainText('139');
  await expect(display.locator('body')).not.toContainText(/65,?535/);
});

test("advice speaks of clicks and of the form's labels, in both languages", async ({ page, keywall }) => {
  const wall = await keywall();
  await post(wall, 'm/1', { t: 1, raw: '0215', time: '03/04/2026 10:00:00' });
  await fetch(`${wall.url}/api/v1/readings?topic=m/2`, { method: 'POST', body: '21,5' });
  for (const [language, value, format, decimal] of [
    ['en', 'click it and choose “Value”', '“Time format” under “More”', '“Decimal mark”'],
    ['zh', '请点击它并选择“数值”', '“更多”中填写“时间格式”', '“小数点符号”中填逗号'],
  ]) {
    await page.goto(`${wall.url}/console?lang=${language}#messages`);
    await pick(page, 'm/1');
    await expect(page.locator('.outcome')).toContainText(value);
    await expect(page.locator('.outcome')).toContainText(format);
    await pick(page, 'm/2');
    await expect(page.locator('.outcome')).toContainText(decimal);
    await expect(page.locator('.outcome')).not.toContainText(/[`[]/);
  }
});

test('a bare word can be clicked, and a field in a list can stand for every element', async ({
  page,
  keywall,
  broker,
}) => {
  const wall = await keywall('', broker.flags);
  broker.publish('gate/north', 'AJAR');
  await post(wall, 'plc', { rows: [{ v: 7 }, { v: 8 }] });
  await page.goto(`${wall.url}/console#messages`);
  const withChanges = page.locator('.outcome', { hasText: 'With your changes' });
  await pick(page, 'gate/north');
  await press(page, 'AJAR');
  await press(dialog(page), 'Value');
  await expect(withChanges.locator('tbody tr')).toHaveText([/gate.*north.*AJAR/]);

  await pick(page, 'plc');
  await page.locator('[data-pointer="/rows/0/v"]').click();
  await press(dialog(page), 'Value');
  await press(dialog(page), 'Every element of the list');
  await expect(withChanges.locator('tbody tr')).toHaveText([/7/, /8/]);

  await post(wall, 'numbered', { sensors: { 1: { t: 21 }, 2: { t: 22 } } });
  await pick(page, 'numbered');
  await page.locator('[data-pointer="/sensors/1/t"]').click();
  await press(dialog(page), 'Value');
  await expect(withChanges.locator('tbody tr')).toHaveText([/21/]);
});

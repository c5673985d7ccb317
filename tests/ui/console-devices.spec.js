// Devices, their alarms and their mutes in the console.

import { dialog } from './console.js';
import { expect, test } from './fixtures.js';
import { press } from './user-input.js';

const ODD_NAMES = ['..', '.', '/', 'a/../b', '-', '100%', '一号楼'];
const row = (page, id) => page.locator(`tr[data-id="${id}"]`);
const tab = (page, name) => page.getByRole('link', { name }).click();

test('a device that reports a fire shows its level, and so does its alarm after it has ended', async ({
  page,
  keywall,
}) => {
  const wall = await keywall('metrics.smoke.states = { "正常" = {}, "火警" = { level = "critical" } }');
  const calm = Object.fromEntries(Array.from({ length: 14 }, (_, n) => [`m${n}`, n]));
  await wall.send('readings', [
    { device: 'hall', ...calm, smoke: '火警' },
    { device: 'yard', status: '火警' },
  ]);
  await page.goto(`${wall.url}/console#devices`);
  await expect(row(page, 'hall').locator('.badge.bad')).toHaveText('!! Critical');
  await expect(row(page, 'hall').locator('.chip').first()).toHaveText('!! smoke 火警');
  await expect(row(page, 'hall')).toContainText('3 more');
  await expect(page.locator('.listing .badge.good')).toHaveCount(0);
  await wall.send('readings', { device: 'hall', smoke: '正常' });
  await tab(page, 'Alarms');
  await expect(page.locator('tr', { hasText: 'Cleared' })).toContainText('Critical');
});

test('a fire outlasts its silent detector on the wall, until a person ends it', async ({ page, context, keywall }) => {
  const wall = await keywall(`panels.devices.silent_after = "2s"
metrics.smoke.states."火警".level = "critical"
screens.s.areas = ["devices alarms"]`);
  await wall.send('readings', [
    { device: 'hall', smoke: '火警' },
    { device: 'yard', t: 21 },
  ]);
  const display = await context.newPage();
  await display.goto(wall.url);
  const tile = display.locator('[data-tile="hall"]');
  await expect(tile).toContainText('Silent for');
  await expect(tile).toHaveClass(/is-critical/);
  await expect(display.getByText('Last known: smoke 火警').first()).toBeVisible();
  await page.bringToFront();
  await page.goto(`${wall.url}/console#alarms`);
  await press(page.locator('tr', { hasText: '火警' }), 'End');
  await press(dialog(page), 'End');
  await expect(page.locator('tr', { hasText: '火警' })).toContainText('Ended by hand');
  await expect(tile).not.toHaveClass(/is-critical/);
});

test('a device or a group of any name is muted and unmuted, and the device forgotten', async ({ page, keywall }) => {
  const wall = await keywall(ODD_NAMES.map((name) => `groups."${name}".devices = ["x*"]`).join('\n'));
  await wall.send(
    'readings',
    ODD_NAMES.map((device) => ({ device, t: 1 })),
  );
  const mutes = async () => (await wall.send('mutes', undefined, 'GET')).items;
  await page.goto(`${wall.url}/console#devices`);
  for (const name of ODD_NAMES) {
    await press(row(page, name), 'Mute');
    await press(dialog(page), '2 h');
    await press(row(page, name), 'Forget');
    await press(dialog(page), 'Forget');
    await expect(row(page, name)).toHaveCount(0);
  }
  await tab(page, 'Alarms');
  const unmute = page.getByRole('button', { name: 'Unmute' });
  for (const [index, name] of ODD_NAMES.entries()) {
    await press(page, 'Mute a group');
    await press(dialog(page), name);
    await press(dialog(page), '2 h');
    // The button takes no press until its last one is done.
    await expect(unmute).toHaveCount(ODD_NAMES.length + index + 1);
  }
  await expect
    .poll(async () => (await mutes()).map(({ device, group }) => device ?? group).sort())
    .toEqual([...ODD_NAMES, ...ODD_NAMES].sort());
  for (let left = 2 * ODD_NAMES.length; left > 0; left--) {
    await expect(unmute).toHaveCount(left);
    await unmute.first().click();
  }
  await expect.poll(mutes).toEqual([]);
});

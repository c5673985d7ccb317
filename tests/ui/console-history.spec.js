// What was not counted, on the wall and in the console, and the admin's corrections.

import { dialog } from './console.js';
import { expect, open, panel, test } from './fixtures.js';
import { choose, press, type } from './user-input.js';
import { HOUR, recordPast, zoneAt } from './past.js';

test('a false reading is told of calmly, and the admin corrects an hour and blanks a day', async ({
  page,
  context,
  keywall,
  redis,
}) => {
  const { zone, midnight } = zoneAt(5.5);
  // It counts 1 a minute, but an earlier release took a leap at 02:30 for use.
  await recordPast(
    { keywall, redis },
    'kwh',
    { midnight, days: 2 },
    (time) => 50_000 + time / 60 + (time > 2.5 * HOUR ? 9000 : 0),
  );
  const wall = await keywall(`timezone = "${zone}"
    panels.level = { kind = "stat", key = "kwh", title = "Meter" }
    panels.used = { kind = "chart", key = "kwh", show = "increase", title = "Energy today", unit = "kWh" }
    screens.main.areas = ["level used used"]`);
  const display = await context.newPage();
  await open(display, wall.url);
  const level = Number(redis.run('GET', 'kwh').toString());
  for (const reading of [4294967295, level + 1]) {
    redis.run('SET', 'kwh', `${reading}`);
    await expect(panel(display, 'level')).toContainText(reading.toLocaleString('en'));
  }
  await expect(panel(display, 'used').locator('.note.is-calm')).toHaveText(/^Not counted: a false reading at 05:3\d$/);
  const total = async () => Number((await panel(display, 'used').locator('.number').textContent()).replace(/,/g, ''));
  const before = await total();
  expect(before).toBeGreaterThan(9000);

  await page.goto(`${wall.url}/console#history`);
  await expect(page.locator('tr', { hasText: `${level} → 4294967295` })).toContainText('Energy today');
  await choose(page.getByRole('combobox', { name: 'Series' }), 'Energy today');
  const hour = page.locator(`tr[data-id="${(midnight + 2 * HOUR) * 1000}"]`);
  await press(hour, 'Correct');
  await expect(dialog(page).getByLabel('Increase')).toHaveValue('9060');
  await type(dialog(page).getByLabel('Increase'), 'sixty');
  await press(dialog(page), 'Save');
  await expect(dialog(page).locator('.mistake')).toHaveText('Each figure must be a number, such as 1200.5.');
  await type(dialog(page).getByLabel('Increase'), '60');
  const lowest = await dialog(page).getByLabel('Lowest').inputValue();
  await type(dialog(page).getByLabel('Lowest'), '9999999');
  await press(dialog(page), 'Save');
  await expect(dialog(page).locator('.mistake')).toHaveText('The lowest value must not be above the highest.');
  await type(dialog(page).getByLabel('Lowest'), lowest);
  await press(dialog(page), 'Save');
  await expect(hour.locator('td').nth(1)).toHaveText('60');
  await display.bringToFront();
  await expect.poll(total, { timeout: 20_000 }).toBe(before - 9000);

  await page.bringToFront();
  await choose(page.getByRole('combobox', { name: 'Period' }), 'Days');
  const days = page.getByRole('button', { name: 'Blank' });
  await expect(days).toHaveCount(3);
  await days.last().click();
  await press(dialog(page), 'Blank');
  await expect(days).toHaveCount(2);
});

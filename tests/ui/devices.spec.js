// The manual's building, fed over MQTT. With KEYWALL_PICTURES set, saves the manual's picture.

import { readFileSync } from 'node:fs';
import { expect, open, panel, test } from './fixtures.js';
import { zoneAt } from './past.js';

const BUILDING = `timezone = "${zoneAt(15.5).zone}"\n${readFileSync('docs/examples/buildings.toml', 'utf8')}`;
const tile = (page, id) => page.locator(`[data-tile="${id}"]`);

async function start({ page, keywall, broker }, settings) {
  const wall = await keywall(settings, broker.flags);
  await expect.poll(() => wall.log).toContain('subscribed');
  await open(page, wall.url);
  return (deviceId, values) => broker.publish(`park/${deviceId}`, JSON.stringify({ deviceId, ...values }));
}

test("meters on a broker give today's energy, power and the online rate, with no glue", async ({
  page,
  keywall,
  broker,
}) => {
  const report = await start({ page, keywall, broker }, BUILDING);
  for (const [id, first, last, kW] of [
    ['EM-A1', 48_210.4, 48_902.7, 86.5],
    ['EM-A2', 9120, 10_014.5, 131.2],
    ['EM-B1', 77_000, 77_940.2, 102],
  ]) {
    for (const kWh of [first, 0, last]) report(id, { kW, kWh });
  }
  report('TH-A1', { Temperature: 26.4, Humidity: 55 });
  report('TH-A2', { Temperature: 26.1, Humidity: 41 });
  report('DOOR-A1', { door: 0 });
  await expect(panel(page, 'energy')).toContainText(/1,586\.8\s*kWh/);
  await expect(panel(page, 'power')).toContainText(/217\.7\s*kW/);
  await expect(panel(page, 'online')).toContainText('85.7');
  for (const text of ['Building A', '1,586.8', 'Building B', '940.2']) {
    await expect(panel(page, 'buildings')).toContainText(text);
  }
  await expect(page.locator('.tile.is-old')).toHaveCount(1);
  await expect(page.locator('[data-tile] .name')).toHaveText([
    'Server room',
    'Archive',
    'Chillers',
    'Lobby',
    'Main door',
    'Offices',
  ]);
  await expect(tile(page, 'TH-A1').locator('.detail')).toHaveText('Temperature · Humidity 55 %');
  await expect(tile(page, 'TH-A3')).toContainText('Never reported');
  await expect(tile(page, 'DOOR-A1').locator('.value')).toHaveText('Closed');
  if (process.env.KEYWALL_PICTURES) {
    await page.screenshot({ path: 'docs/images/buildings.png', animations: 'disabled' });
  }
});

test('a detector that sends only its battery, and a word in place of a number, look amiss', async ({
  page,
  keywall,
  broker,
}) => {
  const settings = `panels.devices.silent_after = "3s"
metrics.smoke.states = { fire.level = "critical", normal = {} }
metrics.t = { unit = "°C", critical_above = 80 }
screens.s.areas = ["devices"]`;
  const report = await start({ page, keywall, broker }, settings);
  report('calm', { smoke: 'normal' });
  report('burning', { smoke: 'fire' });
  report('melted', { t: 99 });
  await expect(async () => {
    for (const id of ['calm', 'burning']) report(id, { battery: 80 });
    for (const id of ['broken', 'melted']) report(id, { metric: 't', value: 'OL' });
    const details = [
      /^smoke silent \d+ s$/,
      't: alarm unconfirmed',
      /^battery · smoke silent \d+ s$/,
      't: cannot be judged',
    ];
    await expect(page.locator('[data-tile] .detail')).toHaveText(details, { timeout: 500 });
  }).toPass({ intervals: [100] });
  await expect(tile(page, 'calm')).toHaveClass(/is-silent/);
  await expect(tile(page, 'broken').locator('.unit')).toHaveText('');
});

test('a stopped metric and a lost broker each say so', async ({ page, keywall, broker }) => {
  const settings = `panels.devices.silent_after = "3s"
panels.power = { kind = "stat", from = "devices", metric = "kw", reduce = "sum" }
screens.s.areas = ["devices power"]`;
  const report = await start({ page, keywall, broker }, settings);
  report('a', { v: 230, kw: 7 });
  await expect(async () => {
    report('a', { v: 230 });
    report('b', { kw: 5 });
    await expect(tile(page, 'a').locator('.detail')).toHaveText(/^v · kw silent \d+ s$/, { timeout: 500 });
    await expect(panel(page, 'power').locator('.alert')).toHaveText('Devices missing: 1', { timeout: 500 });
  }).toPass({ intervals: [100] });
  await broker.kill();
  await expect(page.locator('[data-tile] .detail')).toHaveText([/^Unheard for/, /^Unheard for/]);
  await expect(panel(page, 'devices').locator('.alert')).toHaveText('2 cut off with the broker');
  await expect(panel(page, 'power').locator('header')).toContainText('MQTT broker lost');
});

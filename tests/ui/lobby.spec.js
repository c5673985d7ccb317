// A lobby's figures from an application's keys, with no glue. With KEYWALL_PICTURES set, saves the manual's picture.

import { expect, open, panel, test } from './fixtures.js';
import { DAY, zoneAt } from './past.js';

const SETTINGS = `
title = "Riverside Park"
screens.lobby.areas = ["visitors parking energy", "gates floors floors"]

[panels.visitors]
kind = "stat"
title = "Visitors yesterday"
key = "visitors:{date}"
date = "yyyyMMdd"
over = "yesterday"
compare = "previous"
better = "higher"
trend = false

[panels.parking]
kind = "gauge"
title = "Parking"
key = "parking"
compute = "used / (used + free)"
format = "percent"
decimals = 0

[panels.energy]
kind = "stat"
title = "Energy this month"
key = "kwh:{date}"
date = "yyyyMM"
with.budget.key = "budget"
target = "budget"
format = "compact"
unit = "kWh"
trend = false

[panels.gates]
kind = "bars"
title = "Entries by gate"
key = "gates:{date}"
date = "yyyyMMdd"
compare = "yesterday"

[panels.floors]
kind = "table"
title = "Offices let"
key = "let"
with.size.key = "sizes"
compute.share = "value / size"
sort = "-share"
columns = [
  { field = "name", heading = "Building" },
  { field = "value", heading = "Let", unit = "m²" },
  { field = "size", heading = "Floor area", unit = "m²" },
  { field = "share", heading = "Share", format = "percent", decimals = 0, max = 1 },
]
`;

test('a lobby has its comparisons, ratios and budget from plain keys', async ({ page, keywall, redis }) => {
  const { zone, midnight } = zoneAt(15.5);
  const offset = (DAY - (midnight % DAY)) % DAY;
  const date = (daysBack) =>
    new Date((midnight - daysBack * DAY + offset) * 1000).toISOString().slice(0, 10).replaceAll('-', '');
  redis.run('MSET', `visitors:${date(1)}`, '1148', `visitors:${date(2)}`, '1025');
  redis.run('MSET', `kwh:${date(0).slice(0, 6)}`, '128500', 'budget', '180000');
  redis.run('HSET', 'parking', 'used', '412', 'free', '188');
  redis.run('ZADD', `gates:${date(0)}`, '540', 'East', '322', 'South', '198', 'Garage', '64', 'West');
  redis.run('ZADD', `gates:${date(1)}`, '500', 'East', '350', 'South', '180', 'Garage', '80', 'West');
  redis.run('HSET', 'let', 'Tower A', '18400', 'Tower B', '12900', 'Studio C', '5100', 'Works D', '2700');
  redis.run('HSET', 'sizes', 'Tower A', '20000', 'Tower B', '21500', 'Studio C', '6000', 'Works D', '3600');
  await open(page, (await keywall(`timezone = "${zone}"\n${SETTINGS}`)).url);

  await expect(panel(page, 'visitors')).toContainText(/1,148.*↑ 12\.0%/s);
  await expect(panel(page, 'parking').locator('.hero')).toHaveText('69%');
  await expect(panel(page, 'energy')).toContainText(/129K.*71% reached/s);
  await expect(panel(page, 'gates').locator('.change')).toHaveText(['↑ 8.0%', '↓ 8.0%', '↑ 10.0%', '↓ 20.0%']);
  const rows = [/^Tower A.*92%/, /^Studio C.*85%/, /^Works D.*75%/, /^Tower B.*60%/];
  await expect(panel(page, 'floors').locator('[data-item]')).toHaveText(rows);
  if (process.env.KEYWALL_PICTURES) await page.screenshot({ path: 'docs/images/figures.png', animations: 'disabled' });
});

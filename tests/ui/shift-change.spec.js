// Machines and meters through a shift change, midnight, a month's end and restarts. Each expected figure is worked out
// here, from a ledger of what was made and when.

import { once } from 'node:events';
import { join } from 'node:path';
import { expect, open, panel, test } from './fixtures.js';
import { BINARY, Server, freePort, runToEnd, waitFor } from './servers.js';

const SETTINGS = `
title = "Press shop"
timezone = "+08:00"
shifts = ["08:00", "20:00"]
metrics.state.states = { 0 = { name = "Stopped" }, 1 = { name = "Running" } }
screens.shop.areas = ["output yield down visitors", "machines machines hourly hourly", "energy today yesterday shifts"]

[panels.output]
kind = "stat"
title = "Output, this shift"
from = "devices"
metric = "good"
over = "shift"
reduce = "sum"
compare = "previous"
better = "higher"
target = 2000
trend = false

[panels.yield]
kind = "gauge"
title = "Yield, this shift"
from = "devices"
metric = "good"
over = "shift"
reduce = "sum"
with.scrap = { from = "devices", metric = "scrap", over = "shift", reduce = "sum" }
compute = "value / (value + scrap)"
format = "percent"

[panels.down]
kind = "stat"
title = "Downtime, today"
from = "devices"
metric = "state"
over = "today"
show = "time"
state = "Stopped"
reduce = "sum"
trend = false

[panels.visitors]
kind = "stat"
key = "visitors:{date}"
date = "yyyyMMdd"
compare = "yesterday"
if_missing = 0
trend = false

[panels.machines]
kind = "table"
title = "Machines, this shift"
from = "devices"
metric = "good"
over = "shift"
with.scrap = { from = "devices", metric = "scrap", over = "shift" }
compute.yield = "value / (value + scrap)"
columns = ["name", { field = "value", heading = "good" }, "scrap", { field = "yield", format = "percent" }]

[panels.hourly]
kind = "chart"
title = "Yield by the hour"
from = "devices"
metric = "good"
reduce = "sum"
with.scrap = { from = "devices", metric = "scrap", reduce = "sum" }
compute = "value / (value + scrap)"
format = "percent"
show = "increase"
window = "shift"

[panels.energy]
kind = "stat"
title = "Energy, this month"
keys = "meter:*"
over = "month"
reduce = "sum"
unit = "kWh"
with.budget.key = "budget"
target = "budget"
trend = false

[panels.today]
kind = "bars"
title = "Energy, today"
keys = "meter:*"
over = "today"
unit = "kWh"

[panels.yesterday]
kind = "stat"
title = "Output, yesterday"
from = "devices"
metric = "good"
over = "yesterday"
reduce = "sum"
trend = false

[panels.shifts]
kind = "chart"
title = "Output by the shift"
from = "devices"
metric = "good"
reduce = "sum"
show = "increase"
per = "shift"
window = "48h"
`;

const at = (clock) => Date.parse(`2027-${clock}+08:00`);
const grouped = (number) => number.toLocaleString('en-US');
const percent = (share) => `${Number((share * 100).toFixed(2))}%`;

/** A wall whose clock can be started at any time, and a ledger of all that its machines and meters have counted. */
class Shop {
  ledger = [];

  constructor(server, redis) {
    Object.assign(this, { server, redis, url: `http://127.0.0.1:${server.port}` });
  }

  now() {
    return Date.now() + this.server.env.CLOCK_SHIFT_SECONDS * 1000;
  }

  /** With no `clock`, it goes on as it ran. */
  async start(clock) {
    if (clock) this.server.env.CLOCK_SHIFT_SECONDS = Math.round((at(clock) - Date.now()) / 1000);
    this.server.log = '';
    await this.server.start();
    await waitFor('keywall to start', () => this.server.log.includes('keywall is at'));
  }

  async stop() {
    this.server.child.kill('SIGTERM');
    await once(this.server.child, 'exit');
  }

  async pass(clock) {
    expect(this.now(), `${clock} came before the test was ready for it`).toBeLessThan(at(clock));
    await waitFor(clock, () => this.now() > at(clock) + 1500);
  }

  /** What has been counted of `what` between two times, by one machine or meter or by all. */
  sum(what, from = '01-01T00:00', to = '12-31T00:00', name = undefined) {
    const isMeant = (entry) => entry.at >= at(from) && entry.at < at(to) && (name ?? entry.name) === entry.name;
    return this.ledger.filter(isMeant).reduce((all, entry) => all + (entry[what] ?? 0), 0);
  }

  /** Counts more, and reports every counter's reading. Meters count in tenths of a kWh. */
  async count(amounts = {}, { stopped = [] } = {}) {
    for (const [name, amount] of Object.entries(amounts)) this.ledger.push({ name, at: this.now(), ...amount });
    const total = (what, name) => this.sum(what, undefined, undefined, name);
    for (const name of ['east', 'west']) {
      this.redis.run('SET', `meter:${name}`, ((1_000_001 + total('tenths', name)) / 10).toFixed(1));
    }
    for (const name of ['press1', 'press2']) {
      const state = stopped.includes(name) ? 0 : 1;
      const body = JSON.stringify({ good: 50_000 + total('good', name), scrap: 700 + total('scrap', name), state });
      const answer = await fetch(`${this.url}/api/v1/readings?device=${name}`, { method: 'POST', body });
      expect(answer.ok).toBe(true);
    }
  }

  /** The first readings after a start. What comes with them is taken to be from the time in which keywall was off. */
  async report(...more) {
    await this.count(...more);
    for (const id of ['output', 'yield', 'machines', 'hourly', 'shifts', 'yesterday']) {
      await waitFor(`${id} to hear its machines`, async () => {
        const data = await this.data(id);
        return data && 'unreadable' in data && !data.lacking;
      });
    }
  }

  async data(id) {
    return (await (await fetch(`${this.url}/api/v1/panels/${id}`)).json()).data;
  }
}

test('every figure equals the ledger, through a shift change, midnight, the end of a month and restarts', async ({
  page,
  redis,
}) => {
  test.setTimeout(300_000);
  const port = await freePort();
  const command = [BINARY, 'serve', '--listen', `127.0.0.1:${port}`, '--redis', `redis://127.0.0.1:${redis.port}`];
  const server = new Server(port, command, { 'keywall.toml': SETTINGS });
  server.env.LD_PRELOAD = join(server.dir, 'clock.so');
  runToEnd('cc', ['-shared', '-fPIC', '-o', server.env.LD_PRELOAD, 'tests/fixtures/shifted_clock.c']);
  const shop = new Shop(server, redis);

  const figure = (id) => panel(page, id).locator('.headline');
  const expectShift = async (from) => {
    const [good, scrap] = ['good', 'scrap'].map((what) => shop.sum(what, from));
    await expect(figure('output')).toHaveText(grouped(good));
    const ratio = (made, lost) => (made + lost ? percent(made / (made + lost)) : '');
    if (good) await expect(panel(page, 'yield')).toContainText(ratio(good, scrap));
    else await expect(panel(page, 'yield')).not.toContainText(/\d\.\d+%/);
    const rows = ['press1', 'press2'].map((name) => {
      const [made, lost] = ['good', 'scrap'].map((what) => shop.sum(what, from, undefined, name));
      return [name, grouped(made), grouped(lost), ratio(made, lost)].join('\\s*');
    });
    await expect(panel(page, 'machines').locator('[data-item]')).toHaveText(rows.map((row) => new RegExp(`^${row}`)));
  };
  const expectEnergy = async (day, month) => {
    const kwh = (from, name) => `${shop.sum('tenths', from, undefined, name) / 10}`;
    await expect(figure('energy')).toHaveText(new RegExp(`^${kwh(month)}(\\.0)?$`));
    const bars = ['east', 'west'].map((name) => `${name}\\s*${kwh(day, name)}(\\.0)?\\s*(kWh)?\\s*`);
    await expect(panel(page, 'today').locator('svg').first()).toHaveText(new RegExp(`^${bars.join('')}$`));
  };
  const startAt = async (clock) => {
    await shop.start(clock);
    await open(page, shop.url);
  };

  try {
    redis.run('MSET', 'budget', '200', 'visitors:20270130', '1000', 'visitors:20270131', '1148');

    await test.step('the first night shift is recorded only in part, and says so', async () => {
      await startAt('01-31T07:50:00');
      await shop.report();
      await expectShift('01-30T20:00');
      await expectEnergy('01-31T00:00', '01-01T00:00');
      await shop.count({ press1: { good: 30, scrap: 1 }, press2: { good: 20 }, east: { tenths: 2 } });
      await expectShift('01-30T20:00');
      await expectEnergy('01-31T00:00', '01-01T00:00');
      for (const id of ['output', 'yield', 'energy']) await expect(panel(page, id)).toContainText('Since 07:50');
      await expect(panel(page, 'output').locator('.change:visible')).toHaveCount(0);
      await shop.stop();
    });

    await test.step('the day shift starts from nothing', async () => {
      await startAt('01-31T07:59:40');
      await shop.report();
      await expectShift('01-30T20:00');
      await shop.pass('01-31T08:00:00');
      await expectShift('01-31T08:00');
      await expect(panel(page, 'output')).not.toContainText('Since');
      await shop.count({ press1: { good: 95, scrap: 5 }, press2: { good: 305, scrap: 45 }, west: { tenths: 101 } });
      await expectShift('01-31T08:00');
      await expectEnergy('01-31T00:00', '01-01T00:00');
      await shop.stop();
    });

    let stoppedSeconds;
    await test.step('a stop counts as downtime, and the hours in which keywall was off do not', async () => {
      await startAt('01-31T09:00:00');
      const stoppedAt = shop.now();
      await shop.report({}, { stopped: ['press2'] });
      await waitFor('five seconds of downtime', async () => (await shop.data('down')).value >= 5);
      stoppedSeconds = (shop.now() - stoppedAt) / 1000;
      await shop.stop();
      // The machines work on while keywall is off.
      shop.ledger.push({ name: 'press1', at: at('01-31T12:00'), good: 700, scrap: 20 });
      await startAt('01-31T19:00:00');
      await shop.report({ east: { tenths: 803 } });
      await expectShift('01-31T08:00');
      await expectEnergy('01-31T00:00', '01-01T00:00');
      const { value } = await shop.data('down');
      expect(Math.abs(value - stoppedSeconds)).toBeLessThanOrEqual(3);
      await expect(panel(page, 'down')).toContainText(`${value} s`);
      await expect(panel(page, 'down')).toContainText(/not recorded/i);
      await expect(panel(page, 'energy')).toContainText(`${Math.floor(shop.sum('tenths') / 20)}% reached`);
      await shop.stop();
    });

    await test.step('the night shift is held against the same point of the day shift', async () => {
      await startAt('01-31T20:20:00');
      await shop.report();
      await expectShift('01-31T20:00');
      await shop.count({ press1: { good: 240, scrap: 10 }, press2: { good: 210, scrap: 2 } });
      await expectShift('01-31T20:00');
      const change = shop.sum('good', '01-31T20:00') / shop.sum('good', '01-31T08:00', '01-31T08:20') - 1;
      await expect(panel(page, 'output')).toContainText(`↑ ${(change * 100).toFixed(1)}%`);
      await expect(panel(page, 'visitors')).toContainText(/1,148.*↑ 14\.8%/s);
      await shop.stop();
    });

    const expectFebruary = async () => {
      await expectShift('01-31T20:00');
      await expectEnergy('02-01T00:00', '02-01T00:00');
      await expect(figure('yesterday')).toHaveText(grouped(shop.sum('good', '01-31T00:00', '02-01T00:00')));
      await expect(panel(page, 'energy')).not.toContainText('Since');
      const points = async (id) => (await shop.data(id)).series[0]?.points.map(([, value]) => +value.toFixed(6));
      const hours = [
        ['01-31T20:00', '01-31T21:00'],
        ['01-31T23:00', '02-01T00:00'],
        ['02-01T00:00', '02-01T01:00'],
      ];
      const yieldIn = (hour) => shop.sum('good', ...hour) / (shop.sum('good', ...hour) + shop.sum('scrap', ...hour));
      await expect.poll(() => points('hourly')).toEqual(hours.map((hour) => +yieldIn(hour).toFixed(6)));
      await expect(panel(page, 'hourly')).toContainText(percent(yieldIn(['01-31T20:00'])));
      const shifts = [['01-30T20:00', '01-31T08:00'], ['01-31T08:00', '01-31T20:00'], ['01-31T20:00']];
      await expect.poll(() => points('shifts')).toEqual(shifts.map((shift) => shop.sum('good', ...shift)));
      await expect(panel(page, 'shifts')).toContainText(grouped(shop.sum('good')));
    };

    await test.step('at midnight the day and the month start again, and the shift goes on', async () => {
      await startAt('01-31T23:59:40');
      await shop.report();
      await expectShift('01-31T20:00');
      await shop.count({ press1: { good: 45, scrap: 5 }, west: { tenths: 7 } });
      await expectShift('01-31T20:00');
      await expectEnergy('01-31T00:00', '01-01T00:00');
      await shop.pass('02-01T00:00:00');
      await expect(figure('visitors')).toHaveText('0');
      await expectEnergy('02-01T00:00', '02-01T00:00');
      redis.run('SET', 'visitors:20270201', '287');
      await shop.count({ press2: { good: 79, scrap: 1 }, east: { tenths: 1 }, west: { tenths: 2 } });
      await expectFebruary();
      await expect(panel(page, 'visitors')).toContainText(/287.*↓ 75\.0%/s);
    });

    await test.step('a crash loses no count', async () => {
      await server.kill();
      await startAt();
      await shop.count({ press1: { good: 3 }, east: { tenths: 1 } });
      await expectFebruary();
    });
  } finally {
    await server.remove();
  }
});

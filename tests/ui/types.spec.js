// Holds the page's types against what the server really sends.

import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, open, test } from './fixtures.js';
import { runToEnd } from './servers.js';

const files = { 'floor.svg': readFileSync('docs/examples/floor.svg') };
const SETTINGS = `connections.lost.url = "redis://127.0.0.1:1"
shifts = ["08:00", "20:00"]
metrics.t = { name = "T", unit = "°C", decimals = 1, warn_above = 1 }
devices.a.name = "A"
[panels]
stat = { key = "n", warn_above = 1, target = 5, format = "duration" }
gauge = { key = "n", critical_below = 9, target = 5 }
bars = { key = "h", warn_above = 1, target = 5, max = "value" }
donut = { key = "h" }
radar = { key = "h" }
chart = { key = "x", x = "time", field = "v" }
table = { key = "x", columns = [{ field = "time", format = "ago" }, { field = "v", warn_above = 0, target = 2, format = "duration" }] }
notice = { key = "n", format = "duration" }
plan = { key = "h", image = "floor.svg", pins = { a = [1, 2] } }
image = { images = "floor.svg" }
frame = { url = "http://127.0.0.1:1/" }
used = { kind = "chart", key = "n", show = "increase", compare = "yesterday" }
shifts = { kind = "chart", key = "n", show = "increase", window = "week", per = "shift" }
today = { kind = "stat", key = "n", over = "today", compare = "yesterday" }
ranks = { kind = "table", key = "h", compare = "yesterday", with.other.key = "few" }
away = { kind = "stat", key = "n", connection = "lost" }
[screens.all]
areas = ["readings devices queues timeline views featured", "stat gauge bars donut radar chart",
  "table notice plan image frame away", "used shifts today ranks ranks alarms"]`;
/** The kinds of the panels that are not named after theirs. */
const FURTHER = { used: 'chart', shifts: 'chart', today: 'stat', ranks: 'table' };

test('every message, with no field more or less, is of the type that the page declares', async ({
  page,
  keywall,
  redis,
}, info) => {
  const wall = await keywall(SETTINGS, [], { files });
  for (const command of ['SET n 2.50', 'HSET h a 1 b 200 c 1 d soon', 'HSET few a 1 b 2', 'XADD x * v 1']) {
    redis.run(...command.split(' '));
  }
  await wall.send('readings', { device: 'a', t: 2 });
  await wall.send('queues/q/batch/jobs', [{ payload: 1 }, { payload: 1, type: 'mail', delay_ms: 600_000 }]);
  await wall.send('views', { home: 1 });
  await wall.send('lists/featured', [{ title: 'Tea' }], 'PUT');
  const latest = new Map();
  page.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => {
      const message = JSON.parse(payload);
      latest.set(message.id ?? message.type, message);
    }),
  );
  await open(page, wall.url);
  await expect(page.locator('.panel.has-data:not(.is-empty)')).toHaveCount(22);
  await expect(page.locator('.banner')).toBeVisible();

  const kinds = readdirSync('static/panels')
    .filter((name) => name.endsWith('.css'))
    .map((name) => name.slice(0, -4));
  const from = (module, name) => `import('${resolve('static', module)}').${name}`;
  const typed = ([type, value], line) => `/** @type {${type}} */ export const sent${line} = ${JSON.stringify(value)};`;
  const boot = await page.evaluate(() => JSON.parse(document.getElementById('boot').textContent));
  writeFileSync(
    info.outputPath('sent.js'),
    [
      [from('shared/protocol.js', 'Boot'), boot],
      ...[...latest.values()].map((message) => [from('shared/protocol.js', 'Message'), message]),
      // The frame reads any kind's caveats. `views` has a `partial` of its own.
      ...[...kinds, ...Object.keys(FURTHER)].map((id) => {
        const data = from(`panels/${FURTHER[id] ?? id}.js`, 'Data');
        return [`${data} & Partial<Omit<${from('shared/rows.js', 'Caveats')}, keyof ${data}>>`, latest.get(id).data];
      }),
    ]
      .map(typed)
      .join('\n'),
  );
  writeFileSync(
    info.outputPath('tsconfig.json'),
    JSON.stringify({ extends: resolve('tsconfig.json'), include: ['sent.js'] }),
  );
  const check = () => {
    try {
      return runToEnd('node_modules/.bin/tsc', ['-p', info.outputPath('tsconfig.json')]).toString();
    } catch (error) {
      return error.stdout.toString() || error.message;
    }
  };
  expect(check()).toBe('');
});

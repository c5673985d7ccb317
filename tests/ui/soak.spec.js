// Many updates through one tab, with reconnects and rotation. `scripts/soak` runs a day's worth.

import { readFileSync } from 'node:fs';
import { expect, open, test } from './fixtures.js';

const UPDATES = Number(process.env.KEYWALL_SOAK_UPDATES ?? 6000);
const ROUNDS = 10;
const PANELS = ['readings', 'r2', 'r3', 'r4', 'r5', 'r6', 'r7', 'r8'];
const OF_DEVICES = 'from = "devices", metric = "t"';
const config = (title) => `title = "${title}"
limits.pushes_per_second = 1000
playlist = { screens = ["one", "two", "three"], every = "1s" }
screens.one.areas = ["readings devices", "queues timeline"]
screens.two.areas = ["r2 r3 r4 r5 r6", "r7 r8 views featured length"]
screens.three = { theme = "showcase", areas = ["stat gauge bars donut", "radar chart table notice", "plan plan image alarms"] }
translations.en.d1 = "First"
${['stat', 'gauge', 'chart'].map((kind) => `panels.${kind} = { ${OF_DEVICES}, reduce = "avg" }`).join('\n')}
${['bars', 'donut', 'radar', 'table', 'notice'].map((kind) => `panels.${kind} = { ${OF_DEVICES}, limit = 6 }`).join('\n')}
panels.plan = { ${OF_DEVICES}, limit = 2, warn_above = 50, image = "site.svg", pins = { d0 = [20, 30], d1 = [70, 60] } }
panels.image.images = "site.svg"
panels.length = { kind = "stat", key = "keywall:{readings}" }
${PANELS.map((id) => `panels.${id}.kind = "readings"`).join('\n')}`;

// The page keeps running, so a reading can include garbage made since the collection before it.
async function liveHeap(devtools) {
  const readings = [];
  while (readings.length < 5) {
    await devtools.send('HeapProfiler.collectGarbage');
    readings.push((await devtools.send('Runtime.getHeapUsage')).usedSize);
  }
  return Math.min(...readings);
}

test('nodes, listeners and heap stay flat', async ({ page, keywall }) => {
  test.setTimeout(180_000 + UPDATES * 20);
  const wall = await keywall(config('0'), [], { files: { 'site.svg': readFileSync('docs/examples/site.svg') } });
  await wall.send('lists/featured', [...Array(16).keys()], 'PUT');
  await wall.send(
    'queues/q/batch/jobs',
    [1, 2, 3, 4, 5].map((n) => ({ payload: n, delay_ms: 3_000_000 + n })),
  );
  await wall.send('views', { a: 1, b: 1, c: 1 });

  // Counted in the page, so that only updates which it really received count.
  await page.addInitScript(() => {
    // Unpaced, so that a day's messages fit into minutes.
    window.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url.replace(/pace=\d+/, 'pace=0'));
      }
    };
    const parse = JSON.parse;
    window.updates = 0;
    JSON.parse = (text) => ((window.updates += text.startsWith('{"type":"panel"')), parse(text));
  });
  await open(page, `${wall.url}/?kiosk&name=soak`);
  const devtools = await page.context().newCDPSession(page);
  const read = async (expression) => (await devtools.send('Runtime.evaluate', { expression })).result.value;
  const until = (expression) => expect.poll(() => read(expression), { intervals: [50] }).toBe(true);

  let sent = 0;
  const pushUntil = async (updates) => {
    while ((await read('updates')) < updates) {
      for (let n = 0; n < 50; n++) await wall.send('readings', { device: `d${++sent % 36}`, t: Math.random() * 100 });
      await wall.send('views/a');
    }
  };
  const samples = [];
  // The first three rounds warm up the script engine, and are not measured.
  for (let round = 1; round <= ROUNDS + 3; round++) {
    await wall.kill();
    await wall.start();
    await until('document.documentElement.dataset.connection === "online"');
    wall.write('keywall.toml', config(round));
    await until(`document.title === "${round}"`);
    await pushUntil((await read('updates')) + UPDATES / ROUNDS);
    await until('document.querySelectorAll(".has-data").length === 25');
    const heap = await liveHeap(devtools);
    const { nodes, documents, jsEventListeners: listeners } = await devtools.send('Memory.getDOMCounters');
    samples.push({ updates: await read('updates'), documents, nodes, listeners, heap });
  }
  console.table(samples.slice(2));
  // A reload would start the count again, and hide a leak.
  expect(samples.at(-1).updates).toBeGreaterThanOrEqual(1.3 * UPDATES);
  for (const measure of ['nodes', 'listeners', 'heap']) {
    const least = (some) => Math.min(...some.map((sample) => sample[measure]));
    expect(least(samples.slice(-3)), measure).toBeLessThanOrEqual(1.1 * least(samples.slice(3, 6)));
  }
});

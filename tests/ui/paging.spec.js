// Panels that turn pages show every row, also in a playlist.

import { expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';

const numbered = (count, name) => Array.from({ length: count }, (_, n) => `${name}-${n + 1}`);

/** Gathers every text that is ever visible under `selector`, until all of `expected` have been. */
async function expectToSee(page, selector, expected) {
  await page.evaluate((all) => {
    const seen = new Set();
    window.seen = seen;
    setInterval(
      () =>
        document.querySelectorAll(all).forEach((element) => element.checkVisibility() && seen.add(element.textContent)),
      50,
    );
  }, selector);
  const missing = () => page.evaluate((texts) => texts.filter((text) => !window.seen.has(text)), expected);
  await expect.poll(missing, { timeout: 90_000 }).toEqual([]);
}

const playlist = (every, areas) =>
  `playlist = { screens = ["a", "b"], every = "${every}" }
screens.a.areas = ${areas}
screens.b.areas = ["timeline"]
`;

for (const [name, every, turn] of [
  ['keeps step with the pages', '2s', '1s'],
  ['is quicker than a page', '500ms', '1h'],
]) {
  test(`a playlist that ${name} still shows every row`, async ({ page, keywall }) => {
    const wall = await keywall(`${playlist(every, '["featured"]')}panels.featured.turn_every = "${turn}"`);
    await wall.send('lists/featured', numbered(16, 'item'), 'PUT');
    await open(page, wall.url);
    await expectToSee(page, '[data-item], .summary', [...numbered(16, 'item'), '1 / 4', '4 / 4']);
  });
}

for (const [kind, selector, areas] of [
  ['table', '[data-item]', '["p", ".", "."]'],
  ['bars', '.called', '["p", ".", ".", "."]'],
  ['notice', '.sheet li', '["p", ".", "."]'],
]) {
  test(`a ${kind} on two screens of different sizes shows its last rows`, async ({ page, keywall, redis }) => {
    const names = numbered(24, 'item');
    if (kind === 'bars') redis.run('ZADD', 'rows', ...names.flatMap((name, n) => [`${100 - n}`, name]));
    else redis.run('RPUSH', 'rows', ...names);
    const wall = await keywall(`playlist = { screens = ["large", "away", "small", "away"], every = "500ms" }
      screens.large = { areas = ["p", "."], rows = [3, 1] }
      screens.small.areas = ${areas}
      screens.away.areas = ["timeline"]
      panels.p = { kind = "${kind}", key = "rows", turn_every = "1h" }`);
    await open(page, wall.url);
    await expectToSee(page, selector, names);
  });
}

test('a replaced list starts from its first row', async ({ page, keywall }) => {
  const wall = await keywall('panels.featured.turn_every = "2s"');
  await wall.send('lists/featured', numbered(40, 'old'), 'PUT');
  await open(page, wall.url);
  await expect(page.locator('[data-item]').first()).toHaveText('old-5');
  const firstNew = page.waitForFunction(() => document.querySelector('[data-item]').textContent.match(/new-\d+/)?.[0]);
  await wall.send('lists/featured', numbered(40, 'new'), 'PUT');
  expect(await (await firstNew).jsonValue()).toBe('new-1');
});

test('a replaced ticker starts from its first text', async ({ page, keywall, redis }) => {
  redis.run('SET', 'news', JSON.stringify([...'abcdefgh']));
  await open(
    page,
    (await keywall('screens.s.areas = ["notice"]\npanels.notice = { key = "news", style = "ticker" }')).url,
  );
  await expect(page.locator('.ticker span').first()).not.toHaveText('a');
  const firstNew = page.waitForFunction(() => document.querySelector('.ticker span').textContent.match(/[A-H]/)?.[0]);
  redis.run('SET', 'news', JSON.stringify([...'ABCDEFGH']));
  expect(await (await firstNew).jsonValue()).toBe('A');
});

test('a list that is replaced all the time still gets to its last page', async ({ page, keywall }) => {
  const wall = await keywall('panels.featured.turn_every = "1s"');
  await open(page, wall.url);
  let version = 0;
  await expect
    .poll(
      async () => {
        await wall.send('lists/featured', numbered(16, `v${version++}`), 'PUT');
        return panel(page, 'featured').locator('.summary').textContent();
      },
      { intervals: [200] },
    )
    .toBe('4 / 4');
});

test('an item with other fields shows them, or is counted if `columns` keeps them off the wall', async ({
  page,
  keywall,
}) => {
  const wall = await keywall(
    'screens.s.areas = ["featured named"]\npanels.named = { kind = "table", columns = ["title", "price"] }',
  );
  await wall.send(
    'lists/featured',
    [
      { title: 'Tea', price: 3, size: 'L' },
      { headline: 'Closed on Monday', by: 'Ann' },
      {},
      { sessionId: 's1', url: 'https://x.test/?k=1' },
      { title: null },
    ],
    'PUT',
  );
  await open(page, wall.url);
  await expect(panel(page, 'featured').locator('[data-item]')).toHaveText(['Tea3L', 'Closed on Monday · Ann']);
  await expect(panel(page, 'featured').locator('.note')).toHaveText(
    "3 unreadable: a row has none of the table's columns",
  );
  await expect(panel(page, 'named').locator('[data-item]')).toHaveText(['Tea3']);
  await expect(panel(page, 'named').locator('.note')).toHaveText("4 unreadable: a row has none of the table's columns");
  await expect(page.locator('.summary')).toHaveText(['', '']);
  expect((await (await fetch(`${wall.url}/api/v1/panels/featured`)).json()).data.items).toHaveLength(2);
});

test('a page size beyond the room makes more pages', async ({ page, keywall }) => {
  const wall = await keywall('panels.featured = { page_size = 50, turn_every = "1s" }');
  await wall.send('lists/featured', numbered(50, 'item'), 'PUT');
  await open(page, wall.url);
  await expectToSee(page, '[data-item]', numbered(50, 'item'));
});

test('columns that find no room get pages of their own', async ({ page, keywall, redis }) => {
  const fields = numbered(7, 'f');
  const wall = await keywall(
    `screens.s.areas = ["wide . . . ."]
panels.wide = { kind = "table", key = "wide", turn_every = "1s", columns = ${JSON.stringify(['name', ...fields])} }`,
  );
  redis.run(
    'RPUSH',
    'wide',
    JSON.stringify({ name: 'pump', ...Object.fromEntries(fields.map((field, n) => [field, 101 + n])) }),
  );
  await open(page, wall.url);
  await expectToSee(
    page,
    '[data-item] > span',
    fields.map((_, n) => `${101 + n}`),
  );
  await expect(page.locator('[data-item] > span').first()).toHaveText('pump');
  await expectToFit(page);
});

test('every queue and ranked page is seen under a playlist, and a backed-up queue stays', async ({ page, keywall }) => {
  const wall = await keywall(
    `${playlist('500ms', '["queues views", ". ."]')}panels.queues.warn_above = 1\npanels.views.top = 30`,
  );
  for (const queue of [...numbered(20, 'q'), 'q-9']) await wall.send(`queues/${queue}/jobs`, { payload: 1 });
  await wall.send('views', Object.fromEntries(numbered(30, 'p').map((id, n) => [id, n + 1])));
  await open(page, wall.url);
  await expectToSee(page, '[data-queue] .name, [data-page] .name', [...numbered(20, 'q'), ...numbered(30, 'p')]);
  await expect(panel(page, 'queues').locator('.summary')).toHaveText(/^2 \/ \d$/);
  await expect(page.locator('[data-queue]').first()).toHaveAttribute('data-queue', 'q-9');
});

test("every device is seen when a playlist keeps step with the server's pages, which do not fit", async ({
  page,
  keywall,
}) => {
  const wall = await keywall(
    `${playlist('1s', '["devices . .", ". . .", ". . ."]')}panels.devices = { page_size = 8, turn_every = "1s" }`,
  );
  await wall.send(
    'readings',
    numbered(16, 'd').map((device) => ({ device, t: 1 })),
  );
  await open(page, wall.url);
  await expectToSee(page, '[data-tile] .name', numbered(16, 'd'));
});

test('readings say how many they leave out', async ({ page, keywall }) => {
  const wall = await keywall('readings_length = 50');
  await wall.send(
    'readings',
    numbered(50, 'd').map((device) => ({ device, t: 1 })),
  );
  await open(page, wall.url);
  await expect(page.locator('[data-row]').first()).toContainText('d-50');
  await expect(panel(page, 'readings').locator('.summary')).toHaveText(
    `${await page.locator('[data-row]').count()} of 50 shown`,
  );
});

// The `notice`, `image` and `frame` panels.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';
import { picture } from './media-files.js';
import { freePort } from './servers.js';

const alone = (options, more = '') => `panels.p = { ${options} }\nscreens.default.areas = ["p"]\n${more}`;

/** A site on loopback that counts its visits. */
async function site(port, html) {
  const server = createServer((request, response) => {
    if (request.method === 'GET' && request.url === '/') server.visits++;
    response.setHeader('content-type', 'text/html').end(html(server.visits));
  });
  await once(Object.assign(server, { visits: 0 }).listen(port, '127.0.0.1'), 'listening');
  return Object.assign(server, { stop: () => server.close().closeAllConnections() });
}

test('a notice follows its key, as text, and a short one is large', async ({ page, keywall, redis }) => {
  redis.run('SET', 'word', 'Welcome');
  await open(page, (await keywall(alone('kind = "notice", key = "word"'))).url);
  const lines = panel(page, 'p').locator('li');
  await expect(lines).toHaveText(['Welcome']);
  await expect(lines).toHaveCSS('font-size', '96px');
  redis.run('SET', 'word', '<b>欢迎</b> & more');
  await expect(lines).toHaveText(['<b>欢迎</b> & more']);
  redis.run('DEL', 'word');
  await expect(panel(page, 'p')).toHaveClass(/is-empty/);
});

test('pages of notices show every word', async ({ page, keywall, redis }) => {
  const items = [
    'First',
    Array.from({ length: 150 }, (_, n) => `word${n}`).join(' '),
    '东门今日维修，请从南门进出。'.repeat(12),
    'x'.repeat(300),
    'Last',
  ];
  redis.run('RPUSH', 'news', ...items);
  const config = `panels.p = { kind = "notice", key = "news", turn_every = "1s" }
screens.default = { areas = ["p views", "queues views"], columns = [1, 2] }`;
  await open(page, (await keywall(config)).url);
  await expect(panel(page, 'p').locator('.summary')).toHaveText(/\d \/ \d/);
  const pages = [];
  await expect
    .poll(
      async () => {
        const [summary, text] = await panel(page, 'p').evaluate((section) =>
          ['.summary', '.sheet'].map((part) => section.querySelector(part).textContent),
        );
        const [number, count] = summary.split(' / ').map(Number);
        pages[number - 1] = text;
        return pages.filter(Boolean).length === count;
      },
      { intervals: [100] },
    )
    .toBe(true);
  expect(pages.join('').replace(/\s/g, '')).toBe(items.join('').replace(/\s/g, ''));
});

test('a ticker keeps its pace through other messages and new texts, and stands still on request', async ({
  page,
  keywall,
  redis,
}) => {
  redis.run('RPUSH', 'news', 'One', 'Two');
  const config = `panels.p = { kind = "notice", key = "news", style = "ticker", turn_every = "2s" }
panels.n = { kind = "stat", key = "n" }
screens.default = { areas = ["n", "p"], rows = [5, 1] }`;
  await open(page, (await keywall(config)).url);
  const spans = panel(page, 'p').locator('.ticker span');
  await expect(spans.nth(2)).toHaveText(/One|Two/);
  const speeds = page.evaluate(async () => {
    const found = [];
    let last;
    for (
      const start = performance.now();
      performance.now() < start + 6000 || !document.querySelector('.ticker').textContent.includes('Three');
    ) {
      await new Promise(requestAnimationFrame);
      const span = last?.span.isConnected ? last.span : document.querySelector('.ticker span');
      const next = { span, x: span.getBoundingClientRect().left, at: document.timeline.currentTime };
      if (span === last?.span && next.at > last.at) {
        found.push((1000 * (last.x - next.x)) / (next.at - last.at) / parseFloat(getComputedStyle(span).fontSize));
      }
      last = next;
    }
    return found;
  });
  redis.run('SET', 'n', '41');
  await expect(panel(page, 'n')).toContainText('41');
  redis.run('RPUSH', 'news', 'Three');
  expect((await speeds).length).toBeGreaterThan(10);
  expect((await speeds).filter((ems) => Math.abs(ems - 3) > 0.3)).toEqual([]);

  await page.emulateMedia({ reducedMotion: 'reduce' });
  await expect(panel(page, 'p').locator('.ticker')).toBeHidden();
  await expect(panel(page, 'p').locator('li').last()).toHaveText('Three');
  expect(await panel(page, 'p').evaluate((section) => section.getAnimations({ subtree: true }).length)).toBe(0);
});

test('notices fit at every size, and one sentence stays on one page', async ({ page, keywall }) => {
  const sentence =
    'The east entrance is closed for repairs until Friday, so please use the south gate and show your badge.';
  const texts = {
    a: sentence,
    b: [
      '园区东门因道路施工临时关闭，请各位访客从南门进出并出示证件。'.repeat(9),
      `https://intranet.example/${'long'.repeat(30)}`,
      'Two\nlines',
    ],
  };
  const panels = Object.entries(texts).map(
    ([id, text]) => `panels.${id} = { kind = "notice", text = ${JSON.stringify(text)} }\n`,
  );
  await open(
    page,
    (await keywall(`${panels.join('')}screens.default = { areas = ["a views", "b views"], rows = [1, 3] }`)).url,
  );
  for (const size of [
    { width: 1920, height: 1080 },
    { width: 1024, height: 768 },
    { width: 390, height: 844 },
  ]) {
    await expectToFit(page, { size }, '[data-kind="notice"]');
    await expect(panel(page, 'a').locator('li')).toHaveText([sentence]);
  }
  await expectToFit(page, undefined, '[data-kind="notice"]');
});

test('pictures take turns with no blank, one that fails is tried again, and a save brings others', async ({
  page,
  keywall,
}) => {
  const files = { 'a.svg': picture('red'), 'b.svg': picture('green'), 'c.svg': picture('blue') };
  const wall = await keywall(alone('kind = "image", images = ["a.svg", "b.svg"], turn_every = "1s"'), [], { files });
  let isBroken = true;
  await page.route(
    (url) => !url.pathname.startsWith('/assets/') && url.pathname !== '/',
    async (route) => {
      const response = await route.fetch();
      await (isBroken && (await response.text()).includes('green') ? route.abort() : route.fulfill({ response }));
    },
  );
  const colour = async () =>
    (await (await fetch(await page.locator('img.is-shown').getAttribute('src'))).text()).match(/fill="(\w+)"/)?.[1];
  await open(page, wall.url);
  await expect(panel(page, 'p').locator('.note')).toHaveText('Picture 2 could not be loaded. Trying again.');
  expect(await colour()).toBe('red');
  await page.evaluate(() => {
    const look = () => {
      window.faintest = Math.min(
        window.faintest ?? 1,
        Math.max(
          ...[...document.querySelectorAll('.image img')].map((img) =>
            img.complete ? getComputedStyle(img).opacity : 0,
          ),
        ),
      );
      requestAnimationFrame(look);
    };
    return Promise.all(
      document
        .querySelector('.is-shown')
        .getAnimations()
        .map((fade) => fade.finished),
    ).then(look);
  });
  isBroken = false;
  for (const next of ['green', 'red']) await expect.poll(colour, { intervals: [100] }).toBe(next);
  await expect(panel(page, 'p').locator('.note')).toBeHidden();
  expect(await page.evaluate(() => window.faintest)).toBeGreaterThan(0.7);
  wall.write('keywall.toml', alone('kind = "image", images = ["c.svg"]'));
  await expect.poll(colour).toBe('blue');
});

test('an SVG runs no script, in a panel or at its own address', async ({ page, context, keywall, redis }) => {
  const files = {
    'a.svg': picture('red', '<script>document.documentElement.setAttribute("ran", ""); localStorage.ran = 1</script>'),
  };
  redis.run('HSET', 'h', 'a', '1');
  const config = `panels.i = { kind = "image", images = ["a.svg"] }
panels.p = { kind = "plan", key = "h", image = "a.svg", pins.a = [5, 5] }
screens.default.areas = ["i p"]`;
  await open(page, (await keywall(config, [], { files })).url);
  const direct = await context.newPage();
  for (const id of ['i', 'p']) {
    await expect(panel(page, id).locator('img')).toBeVisible();
    const response = await direct.goto(await panel(page, id).locator('img').getAttribute('src'));
    expect(response.headers()['content-type']).toContain('image/svg+xml');
    expect(
      await direct.evaluate(() => [
        document.querySelectorAll('script').length,
        document.documentElement.hasAttribute('ran'),
      ]),
    ).toEqual([1, false]);
  }
  expect(await page.evaluate(() => localStorage.ran)).toBeUndefined();
});

test('a frame fills its panel, cannot reach the wall, is reloaded, and follows a save', async ({ page, keywall }) => {
  const ports = [await freePort(), await freePort()];
  const tries = `[() => parent.document.title, () => (top.location = '/away'), () => open('/away').name].map((act) => { try { act(); return 'done'; } catch { return 'refused'; } })`;
  const sites = [
    await site(
      ports[0],
      (visit) =>
        `<h1>${visit}</h1><p></p><script>document.querySelector('p').append(${tries}, ':', document.referrer)</script>`,
    ),
    await site(ports[1], () => '<h1>Other</h1>'),
  ];
  try {
    const wall = await keywall(alone(`kind = "frame", url = "http://127.0.0.1:${ports[0]}/", reload_every = "5s"`));
    await open(page, wall.url);
    const frame = panel(page, 'p').locator('iframe').first();
    await expect(frame.contentFrame().locator('p')).toHaveText('refused,refused,refused:');
    expect(await frame.boundingBox()).toEqual(await panel(page, 'p').locator('.body').boundingBox());
    await expect(frame.contentFrame().locator('h1')).toHaveText('2');
    expect(page.url()).toBe(`${wall.url}/`);
    wall.write('keywall.toml', alone(`kind = "frame", url = "http://127.0.0.1:${ports[1]}/"`));
    await expect(frame.contentFrame().locator('h1')).toHaveText('Other');
  } finally {
    for (const each of sites) each.stop();
  }
});

test('a frame whose site is down says so, and comes back', async ({ page, keywall }) => {
  const port = await freePort();
  await open(page, (await keywall(alone(`kind = "frame", url = "http://127.0.0.1:${port}/"`))).url);
  await expect(panel(page, 'p').locator('.note')).toHaveText(`127.0.0.1:${port} does not answer. Trying again.`);
  const camera = await site(port, () => '<h1>Gate</h1>');
  try {
    await expect(panel(page, 'p').locator('iframe').contentFrame().locator('h1')).toHaveText('Gate');
    await expect(panel(page, 'p').locator('.note')).toBeHidden();
  } finally {
    camera.stop();
  }
});

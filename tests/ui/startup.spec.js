// A page whose scripts do not run says so, and comes back by itself.

import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, open, panel, test, watchForReload } from './fixtures.js';

const notice = (page) => page.locator('#startup');
const TV =
  'Mozilla/5.0 (SMART-TV; Linux; Tizen 5.0) AppleWebKit/537.36 (KHTML, like Gecko) SamsungBrowser/2.2 Chrome/63.0.3239.84 TV Safari/537.36';

async function expectNotStarted(page) {
  await expect(notice(page).locator('.startup-headline:visible')).toHaveText([
    'This page has not started',
    '页面未能启动',
  ]);
  await expect(notice(page)).toContainText(
    /This browser is Chromium \d+ \(Linux\)\. The page needs Chromium \d\d or later/,
  );
}

const FAULTS = {
  'its first script is cut off': { file: 'wall/main.js', answer: (route) => route.abort() },
  'a module is missing': { file: 'shared/dom.js', answer: (route) => route.fulfill({ status: 404 }) },
  "a kind's module is a portal's page": {
    file: 'panels/readings.js',
    answer: (route) => route.fulfill({ contentType: 'text/html', body: '<h1>Sign in</h1>' }),
  },
  'a module does not parse': {
    file: 'shared/words.js',
    answer: (route) => route.fulfill({ contentType: 'text/javascript', body: 'export const a = ;' }),
  },
  'the styles are cut off': { file: 'whole.css', answer: (route) => route.abort() },
};

for (const [fault, { file, answer }] of Object.entries(FAULTS)) {
  test(`when ${fault}, the page says so at once, and recovers`, async ({ context, keywall }) => {
    const wall = await keywall();
    // A page of its own, since its script errors are expected.
    const page = await context.newPage();
    await page.route(`**/assets/*/${file}`, answer);
    await page.goto(wall.url);
    await expect(page.locator('html')).toHaveAttribute('data-startup', 'failed');
    await expectNotStarted(page);
    await page.unrouteAll();
    await expect(panel(page, 'readings')).toHaveAttribute('data-state', 'live');
    await expect(notice(page)).toHaveCount(0);
  });
}

test('a page that keeps failing waits ever longer, and never loads while the server is away', async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  await page.clock.install();
  await page.route('**/wall/main.js', (route) => route.abort());
  const timers = [];
  await page.exposeFunction('noteTimer', (ms) => timers.push(ms));
  await page.addInitScript(() => {
    const later = setTimeout;
    window.setTimeout = (run, ms) => {
      if (['retry', 'reloadOnceServerAnswers'].includes(run.name)) window.noteTimer(ms);
      return later(run, ms);
    };
  });
  await page.goto(wall.url);
  for (let loads = 1; loads < 7; loads++) {
    await expect.poll(() => timers.length).toBe(loads);
    await page.clock.fastForward(timers.at(-1));
  }
  await expect.poll(() => timers).toEqual([5, 10, 20, 40, 80, 160, 160].map((seconds) => 1000 * seconds));

  const hasReloaded = await watchForReload(page);
  await wall.kill();
  await page.clock.fastForward(timers.at(-1));
  await expect.poll(() => timers.length).toBeGreaterThan(7);
  expect(await hasReloaded()).toBe(false);
  await page.unrouteAll();
  await wall.start();
  await expect(panel(page, 'readings')).toHaveAttribute('data-state', 'live');
});

for (const file of ['shared/dom.js', 'whole.css']) {
  test(`while ${file} hangs the notice is painted, after a wait, and then the request is given up`, async ({
    page,
    keywall,
  }) => {
    const wall = await keywall();
    await page.emulateMedia({ reducedMotion: 'reduce' });
    await page.clock.install();
    await page.route(`**/${file}`, () => {}, { times: 1 });
    await page.goto(wall.url, { waitUntil: 'commit' });
    await expect(notice(page)).toHaveCSS('animation-duration', '10s');
    await expectNotStarted(page);
    const { data } = await (await page.context().newCDPSession(page)).send('Page.captureScreenshot');
    // A blank picture packs into far less.
    expect(data.length).toBeGreaterThan(40_000);
    await page.clock.runFor('01:06');
    await expect(panel(page, 'readings')).toHaveAttribute('data-state', 'live');
  });
}

/**
 * A real proxy, since Playwright's routes bypass the cache and the pool of connections. `spoil` answers in its place
 * while it is set.
 */
async function startProxy(wall, spoil) {
  const proxy = createServer((asked, answer) => {
    if (proxy.spoil && asked.url.endsWith('.js')) return proxy.spoil(answer);
    const passed = request(`${wall.url}${asked.url}`, { headers: asked.headers }, (given) =>
      given.pipe(answer.writeHead(given.statusCode, given.headers)),
    );
    passed.on('error', () => answer.destroy()).end();
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(proxy, { spoil, url: `http://127.0.0.1:${proxy.address().port}` });
}

const cached = (text) => (answer) =>
  answer
    .writeHead(200, { 'content-type': 'text/javascript', 'cache-control': 'max-age=31536000, immutable' })
    .end(text);

for (const [fault, spoil] of Object.entries({
  'hang and hold every connection': () => {},
  'are cut off and cached': cached('import {'),
  'are empty and cached': cached(''),
})) {
  test(`after scripts that ${fault}, the page starts once the proxy is mended`, async ({ context, keywall }) => {
    const proxy = await startProxy(await keywall(), spoil);
    try {
      const page = await context.newPage();
      await page.clock.install();
      await page.goto(proxy.url, { waitUntil: 'commit' });
      await expectNotStarted(page);
      proxy.spoil = undefined;
      await page.clock.runFor('01:06');
      await expect(page.locator('html')).toHaveAttribute('data-startup', 'done');
    } finally {
      proxy.close().closeAllConnections();
    }
  });
}

test('styles and scripts that a TV or a proxy adds, and that fail, do not stop the wall', async ({
  context,
  keywall,
}) => {
  const wall = await keywall();
  const page = await context.newPage();
  await page.route(
    `${wall.url}/`,
    async (route) => {
      const response = await route.fetch();
      await route.fulfill({
        response,
        body: (await response.text()).replace(
          '</head>',
          '<link rel="stylesheet" href="/added.css"><script src="/added.js"></script>$&',
        ),
      });
    },
    { times: 1 },
  );
  const hasReloaded = await page.goto(wall.url).then(() => watchForReload(page));
  await expect(page.locator('html')).toHaveAttribute('data-startup', 'done');
  expect(await hasReloaded()).toBe(false);
});

test('with JavaScript off, every page still says so', async ({ browser, keywall }) => {
  const wall = await keywall();
  const context = await browser.newContext({ javaScriptEnabled: false });
  await Promise.all(
    ['', 'displays', 'console', 's/nowhere'].map(async (path) => {
      const page = await context.newPage();
      await page.goto(`${wall.url}/${path}`);
      await expectNotStarted(page);
    }),
  );
  await context.close();
});

test('a browser below the floor is named, told what to do in its own language first, and left alone', async ({
  browser,
  keywall,
}) => {
  const wall = await keywall();
  const context = await browser.newContext({ userAgent: TV, locale: 'zh-CN' });
  const page = await context.newPage();
  await page.clock.install();
  await page.addInitScript(() => delete window.AbortController);
  await page.goto(wall.url);
  await expect(notice(page).locator('p:visible')).toHaveText([
    '浏览器版本过低',
    '当前浏览器：Chromium 63 (Tizen 5.0)。本页面需要 Chromium 66 或更高版本。',
    /^请升级浏览器/,
    'This browser is too old',
    'This browser is Chromium 63 (Tizen 5.0). The page needs Chromium 66 or later.',
    /^Update it/,
  ]);
  await page.clock.runFor('10:00');
  await expect(page.locator('html')).toHaveAttribute('data-startup', 'too-old');
  await context.close();
});

test("a proxy's stricter content policy, which stops the watchdog, does not stop the wall", async ({
  context,
  keywall,
}) => {
  const wall = await keywall();
  const page = await context.newPage();
  await page.route(
    `${wall.url}/`,
    async (route) => {
      const response = await route.fetch();
      await route.fulfill({
        response,
        headers: { 'content-type': 'text/html', 'content-security-policy': "script-src 'self'; style-src 'self'" },
      });
    },
    { times: 1 },
  );
  await page.goto(wall.url);
  await expect(page.locator('html')).toHaveAttribute('data-startup', 'done');
  await expect(notice(page)).toHaveCount(0);
});

test('the page names every module that it needs, and a second visit fetches none', async ({ page, keywall }) => {
  const wall = await keywall();
  await open(page, wall.url);
  const fetched = () =>
    page.evaluate(() =>
      performance
        .getEntriesByType('resource')
        .filter(({ name }) => name.endsWith('.js'))
        .map(({ name, transferSize }) => ({ name, transferSize })),
    );
  const preloaded = await page.locator('link[rel=modulepreload]').evaluateAll((links) => links.map(({ href }) => href));
  expect((await fetched()).map(({ name }) => name).sort()).toEqual(preloaded.sort());
  expect(preloaded.filter((name) => /\/(plan|console)\b/.test(name))).toEqual([]);
  await open(page, `${wall.url}/?again`);
  expect((await fetched()).filter(({ transferSize }) => transferSize > 0)).toEqual([]);
});

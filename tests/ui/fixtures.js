// Playwright's `test`, with fixtures that start Redis, a broker and keywall for each test.

import { readFileSync, readdirSync } from 'node:fs';
import { test as base, expect } from '@playwright/test';
import { BINARY, Server, TIMEOUT_MS, brokerFiles, freePort, redisCommand, runToEnd, waitFor } from './servers.js';

export { expect };

export const panel = (page, id) => page.locator(`[data-panel="${id}"]`);

export async function open(page, url) {
  await page.goto(url);
  await expect(page.locator('html')).toHaveAttribute('data-connection', 'online');
}

/** Marks the document, and returns a check that it has not been loaded again since. */
export async function watchForReload(page) {
  await page.evaluate(() => (window.original = true));
  return () => page.evaluate(() => !window.original).catch(() => false);
}

/** Takes scripts, styles and phrases from a checkout, so that trying a change to them needs no build. */
export async function serveFromFolder(page, folder) {
  await page.route(/\/assets\/\w{16}\//, (route) => {
    const name = new URL(route.request().url()).pathname.replace(/.*\/assets\/\w{16}\//, '');
    if (name === 'whole.css') {
      const kinds = readdirSync(`${folder}/static/panels`)
        .filter((file) => file.endsWith('.css'))
        .map((file) => `panels/${file}`);
      const sheets = [
        'base.css',
        'wall/wall.css',
        'wall/panels.css',
        'wall/banner.css',
        'charts/picture.css',
        ...kinds,
        'wall/showcase.css',
      ];
      return route.fulfill({ contentType: 'text/css', body: sheets.map((sheet) => `@import "${sheet}";`).join('') });
    }
    if (name !== 'shared/words.js') return route.fulfill({ path: `${folder}/static/${name}` });
    const read = (file) => readFileSync(`${folder}/${file}`, 'utf8');
    const words = (tag) => `{ ...${read(`locales/${tag}.json`)}, ...${read(`locales/console.${tag}.json`)} }`;
    const body = read('static/shared/words.js').replace(
      'words = table;',
      () => `words = document.documentElement.lang === 'en' ? ${words('en')} : ${words('zh')};`,
    );
    return route.fulfill({ contentType: 'text/javascript', body });
  });
}

/**
 * Playwright sets a colour scheme for every context, by a command that Firefox ESR lacks. The wall never asks for one.
 */
function leaveOutColourScheme(browser) {
  const session = browser._connection.toImpl(browser)._browserSession;
  const send = session.send.bind(session);
  session.send = async (method, params) =>
    method === 'emulation.setMediaFeaturesOverride' ? {} : send(method, params);
}

export const test = base.extend({
  browser: [
    async ({ browser, browserName }, use) => {
      if (browserName === 'firefox') leaveOutColourScheme(browser);
      await use(browser);
    },
    { scope: 'worker' },
  ],

  /** Starts a server that ends with the test. */
  // eslint-disable-next-line no-empty-pattern
  launch: async ({}, use) => {
    const servers = [];
    await use((...parts) => servers[servers.push(new Server(...parts)) - 1].start());
    await Promise.all(servers.map((server) => server.remove()));
  },

  redis: async ({ launch }, use) => {
    const port = await freePort();
    const run = (...words) => runToEnd('redis-cli', ['-e', '-p', port, ...words]);
    await use(Object.assign(await launch(port, redisCommand(port)), { run }));
  },

  broker: async ({ launch }, use) => {
    const port = await freePort();
    const publish = (topic, payload) =>
      runToEnd('mosquitto_pub', ['-h', '127.0.0.1', '-p', port, '-q', '1', '-t', topic, '-m', payload]);
    const broker = await launch(port, ['mosquitto', '-c', 'mosquitto.conf'], brokerFiles(port));
    await use(Object.assign(broker, { publish, flags: ['--mqtt', `mqtt://127.0.0.1:${port}`] }));
  },

  keywall: async ({ launch, redis }, use) => {
    await use(async (config = '', flags = [], { files = {}, subcommand = 'serve' } = {}) => {
      const port = await freePort();
      const command = [
        BINARY,
        subcommand,
        '--listen',
        `127.0.0.1:${port}`,
        '--redis',
        `redis://127.0.0.1:${redis.port}`,
        ...flags,
      ];
      const wall = await launch(port, command, subcommand === 'serve' ? { 'keywall.toml': config, ...files } : {});
      await waitFor('keywall to start', () => wall.log.includes('keywall is at'));
      wall.url = `http://127.0.0.1:${port}`;
      wall.send = async (path, body, method = 'POST') => {
        const response = await fetch(`${wall.url}/api/v1/${path}`, {
          method,
          body: JSON.stringify(body),
          signal: AbortSignal.timeout(TIMEOUT_MS),
        });
        const text = await response.text();
        expect(response.ok, text).toBe(true);
        return text && JSON.parse(text);
      };
      return wall;
    });
  },

  /** Every test also fails on a script error, a breach of the content policy, or a request to another host. */
  page: async ({ page }, use) => {
    const faults = [];
    // Firefox reports a socket's loss as the page's error.
    page.on(
      'pageerror',
      ({ message }) => /^(Firefox can.t establish a|The) connection to .*wss?:/.test(message) || faults.push(message),
    );
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
    page.on(
      'request',
      (request) =>
        /^(data:|(blob:)?https?:\/\/(127\.0\.0\.1|localhost):)/.test(request.url()) || faults.push(request.url()),
    );
    if (process.env.KEYWALL_ASSETS) await serveFromFolder(page, process.env.KEYWALL_ASSETS);
    await use(page);
    expect(faults).toEqual([]);
  },
});

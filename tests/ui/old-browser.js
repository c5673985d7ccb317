// A real Chromium 69, as in Samsung's sets of 2020. Playwright cannot drive one so old, so this speaks DevTools itself.

import { resolve } from 'node:path';
import DevTools from 'chrome-remote-interface';
import { test as base, expect } from './fixtures.js';
import { freePort, runToEnd, waitFor } from './servers.js';

/** scripts/lib.sh installs it. */
const PYTHON = resolve(process.env.KEYWALL_OLD_PYTHON ?? '.cache/old-browser/bin/python');
const SCREENSHOT =
  'import sys; from PyQt5.QtGui import QGuiApplication as App; app = App([]); app.primaryScreen().grabWindow(0).save(sys.argv[1])';

/** The part of Playwright's page that the tests need. */
class OldPage {
  /** Script errors, and breaches of the content policy. */
  faults = [];

  constructor(devtools, display) {
    Object.assign(this, { devtools, display });
    devtools.on('Runtime.exceptionThrown', ({ exceptionDetails: { text, exception } }) =>
      this.faults.push(exception?.description ?? text),
    );
    devtools.on(
      'Runtime.consoleAPICalled',
      ({ type, args }) => type === 'error' && this.faults.push(args[0].description ?? args[0].value),
    );
    const isLostLink = ({ source, text }) => source === 'network' || text.startsWith('WebSocket connection to');
    devtools.on(
      'Log.entryAdded',
      ({ entry }) => entry.level === 'error' && !isLostLink(entry) && this.faults.push(entry.text),
    );
  }

  /** From the next page on, so that the shims for Chromium 66 to 68 are what runs. */
  forgetFunctionsAfter66() {
    const source =
      'delete Array.prototype.flat; delete Array.prototype.flatMap; delete Element.prototype.toggleAttribute';
    return this.devtools.Page.addScriptToEvaluateOnNewDocument({ source });
  }

  async goto(url) {
    await this.evaluate(() => (window.isLeft = true));
    await this.devtools.Page.navigate({ url });
    const hasLoaded = () => !window.isLeft && location.protocol === 'http:' && document.readyState === 'complete';
    await waitFor(`${url} to load`, () => this.evaluate(hasLoaded).catch(() => false));
  }

  /** The function must be written in the syntax that this browser has. */
  async evaluate(run, argument) {
    const expression = `(${run})(${JSON.stringify(argument)})`;
    const { result, exceptionDetails } = await this.devtools.Runtime.evaluate({
      expression,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(result.description);
    return result.value;
  }

  /** What a person sees in the first element that matches. */
  text(selector) {
    return this.evaluate((wanted) => (document.querySelector(wanted) || { innerText: '' }).innerText, selector);
  }

  /** @param key as X names it, such as `Right` */
  strike(key) {
    runToEnd('env', [`DISPLAY=${this.display}`, 'xdotool', 'key', key]);
  }

  /** Of the X display, since this browser hangs up when DevTools asks for one. */
  screenshot({ path }) {
    runToEnd('env', [`DISPLAY=${this.display}`, PYTHON, '-c', SCREENSHOT, path]);
  }
}

export const test = base.extend({
  /** Opens a window of the given size. The test fails on any fault of its page. */
  oldBrowser: async ({ launch }, use) => {
    const pages = [];
    await use(async ({ width, height } = { width: 1920, height: 1080 }) => {
      const server = await launch(null, [
        'Xvfb',
        '-displayfd',
        '1',
        '-nolisten',
        'tcp',
        '-screen',
        '0',
        `${width}x${height}x24`,
      ]);
      const display = `:${await waitFor('Xvfb', () => /^(\d+)$/m.exec(server.log)?.[1])}`;
      const port = await freePort();
      await launch(
        port,
        [PYTHON, resolve('tests/ui/old-browser.py'), `${width}`, `${height}`],
        {},
        {
          DISPLAY: display,
          LANG: 'en_US.UTF-8',
          QTWEBENGINE_DISABLE_SANDBOX: '1',
          QTWEBENGINE_REMOTE_DEBUGGING: `127.0.0.1:${port}`,
          QTWEBENGINE_CHROMIUM_FLAGS: '--disable-gpu',
          QT_QUICK_BACKEND: 'software',
        },
      );
      const address = { host: '127.0.0.1', port };
      const target = await waitFor('the old browser', async () =>
        (await DevTools.List(address)).find(({ type }) => type === 'page'),
      );
      const devtools = await DevTools({ ...address, target, local: true });
      await Promise.all([devtools.Page.enable(), devtools.Runtime.enable(), devtools.Log.enable()]);
      return pages[pages.push(new OldPage(devtools, display)) - 1];
    });
    for (const { devtools } of pages) await devtools.close();
    expect(pages.flatMap(({ faults }) => faults)).toEqual([]);
  },
});

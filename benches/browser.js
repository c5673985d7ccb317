// Starts Chromium, for the scenarios that measure up to what is painted.

import { execFileSync } from 'node:child_process';
import { chromium } from '@playwright/test';
import { launchOptions } from '../playwright.config.js';

const pinTo = (cores) => execFileSync('taskset', ['-pc', cores, String(process.pid)]);

/** A 1080p page. The browser gets both cores, or its own threads would count as delays of the page's. */
export async function newPage(rig) {
  pinTo('0,1');
  const browser = await chromium.launch(launchOptions).finally(() => pinTo('1'));
  rig.cleanups.push(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  const devtools = await page.context().newCDPSession(page);
  const received = { http: 0, socket: 0 };
  devtools.on('Network.loadingFinished', ({ encodedDataLength }) => (received.http += encodedDataLength));
  devtools.on(
    'Network.webSocketFrameReceived',
    ({ response }) => (received.socket += Buffer.byteLength(response.payloadData)),
  );
  await devtools.send('Network.enable');
  return { page, devtools, received };
}

export async function openWall(page, url) {
  await page.goto(url);
  await page.waitForSelector('html[data-connection=online]');
}

// How the browser tests in tests/ui run.

import { execSync } from 'node:child_process';
import { defineConfig } from '@playwright/test';

/**
 * The path of the first program that is installed. With none, the first name, so that only the tests which need it
 * fail.
 */
const firstOf = (...names) =>
  execSync(`${names.map((name) => `command -v ${name}`).join(' || ')} || echo ${names[0]}`, {
    encoding: 'utf8',
  }).trim();

/** The system's browser, since that is what a kiosk runs. */
export const launchOptions = {
  executablePath: firstOf('chromium', 'chromium-browser', 'google-chrome'),
  args: ['--disable-background-networking'],
};

/** The wall's main tests, which Firefox runs too. */
const MAIN = /\/(states|panels|refusal)\.spec\.js$/;

export default defineConfig({
  testDir: 'tests/ui',
  timeout: 120_000,
  expect: { timeout: 30_000 },
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  reporter: 'list',
  use: { viewport: { width: 1920, height: 1080 }, locale: 'en-US' },
  projects: [
    { name: 'chromium', use: { launchOptions } },
    // This channel drives a stock Firefox over WebDriver BiDi.
    {
      name: 'firefox',
      testMatch: MAIN,
      // Too slow to run twice.
      grepInvert: /a flood/,
      use: {
        browserName: 'firefox',
        channel: 'moz-firefox',
        launchOptions: { executablePath: firstOf('firefox-esr', 'firefox') },
      },
    },
  ],
});

import { execSync } from 'node:child_process';
import { defineConfig } from '@playwright/test';

/** The system's browser, since that is what a kiosk runs. */
export const launchOptions = {
  executablePath: execSync('command -v chromium || command -v chromium-browser || command -v google-chrome', { encoding: 'utf8' }).trim(),
  args: ['--disable-background-networking'],
};

export default defineConfig({
  testDir: 'tests/ui',
  timeout: 120_000,
  expect: { timeout: 30_000 },
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  reporter: 'list',
  use: { viewport: { width: 1920, height: 1080 }, locale: 'en-US', launchOptions },
});

// How the camera's test runs. `scripts/check-camera` uses it.

import { defineConfig } from '@playwright/test';
import main, { launchOptions } from '../../playwright.config.js';

export default defineConfig({
  ...main,
  testDir: '.',
  outputDir: '../../test-results',
  projects: [{ name: 'chromium', use: { launchOptions } }],
});

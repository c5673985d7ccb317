import { defineConfig } from '@playwright/test';
import main, { launchOptions } from '../../playwright.config.js';

export default defineConfig({
  ...main,
  testDir: '.',
  outputDir: '../../test-results',
  projects: [{ name: 'chromium', use: { launchOptions } }],
});

// What a display shows when a database is lost.

import { expect, open, panel } from './fixtures.js';
import { test } from './pulled-servers.js';

const WALL = `
panels.made = { kind = "stat", connection = "mes", sql = "SELECT sum(done) FROM work_order", every = "1s" }
panels.visits = { kind = "stat", key = "visits" }
screens.s.areas = ["made visits"]`;

for (const { language, cause } of [
  { language: 'en', cause: 'Source lost' },
  { language: 'zh', cause: '数据源失联' },
]) {
  test(`a lost database greys only its panels, and the header names it: ${language}`, async ({
    page,
    keywall,
    database,
    redis,
  }) => {
    redis.run('SET', 'visits', '5');
    const wall = await keywall(database.settings + WALL);
    await open(page, `${wall.url}/?lang=${language}`);
    const made = panel(page, 'made');
    await expect(made.locator('.headline')).toHaveText('72');

    await database.kill();
    await expect(made).toHaveAttribute('data-state', 'stale');
    await expect(made.locator('.alert')).toHaveText(new RegExp(`${cause} · .*\\d\\d:\\d\\d:\\d\\d`));
    await expect(made.locator('.headline')).toHaveText('72');
    await expect(page.locator('.notice')).toHaveText(new RegExp(`^${cause} ?[(（]mes[)）]`));
    redis.run('SET', 'visits', '6');
    await expect(panel(page, 'visits').locator('.headline')).toHaveText('6');
    await expect(panel(page, 'visits')).toHaveAttribute('data-state', 'live');

    await database.start();
    await expect(made).toHaveAttribute('data-state', 'live');
    await expect(page.locator('.notice')).toHaveCount(0);
  });
}

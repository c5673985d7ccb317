// Paused and unknown queues, wherever queues show.

import { expectToFit } from './clipping.js';
import { expect, open, panel, test } from './fixtures.js';

const SETTINGS = `screens.s.areas = ["queues timeline", "bars stat"]
  [panels]
  queues.queues = ["mail", "reports", "mial"]
  timeline.queues = ["mail", "mial"]
  bars = { from = "queues" }
  stat = { from = "queues", where = { name = ["reports", "mial"] }, reduce = "sum" }`;

const WORDS = {
  en: {
    paused: 'Paused',
    pausedMail: 'Paused: mail',
    count: '1 paused',
    unknown: 'No such queue yet',
    unknownMial: 'No such queue yet: mial',
  },
  zh: {
    paused: '已暂停',
    pausedMail: '已暂停：mail',
    count: '1 个已暂停',
    unknown: '尚无此队列',
    unknownMial: '尚无此队列：mial',
  },
};

for (const [language, words] of Object.entries(WORDS)) {
  test(`a paused and an unknown queue say so in words, in ${language}`, async ({ page, keywall }) => {
    const wall = await keywall(`language = "${language}"\n${SETTINGS}`);
    const note = (id) => panel(page, id).locator('.note');
    const row = (name) => page.locator(`[data-queue="${name}"]`);
    for (const queue of ['mail', 'reports']) {
      await wall.send(`queues/${queue}/batch/jobs`, [{ payload: 1 }, { payload: 1, delay_ms: 600_000 }]);
    }
    await open(page, wall.url);

    await expect(row('mial').locator('.unknown:visible')).toHaveText(words.unknown);
    await expect(row('mial').locator('.ready')).toBeHidden();
    for (const id of ['timeline', 'stat']) await expect(note(id)).toHaveText(words.unknownMial);
    await expect(page.locator('.is-warning, .alert:visible, .note:visible:not(.is-calm)')).toHaveCount(0);
    expect((await wall.send('alarms', undefined, 'GET')).items).toEqual([]);

    await wall.send('queues/mail/pause');
    await expect(row('mail').locator('.paused:visible')).toHaveText(words.paused);
    await expect(panel(page, 'queues').locator('.alert')).toHaveText(words.count);
    await expect(note('timeline')).toHaveText(`${words.pausedMail} · ${words.unknownMial}`);
    await expect(note('bars')).toHaveText(words.pausedMail);
    await expect(note('stat')).toHaveText(words.unknownMial);
    await expectToFit(page);

    await wall.send('queues/mail/resume');
    await wall.send('queues/mial/jobs', { payload: 1 });
    await expect(row('mial').locator('.ready:visible')).toHaveText('1');
    await expect(page.locator('.paused:visible, .unknown:visible, .note:visible')).toHaveCount(0);
  });
}

test('a queue past its critical limit looks worse than one with a warning', async ({ page, keywall }) => {
  const wall = await keywall('screens.s.areas = ["queues"]\npanels.queues = { warn_above = 1, critical_above = 3 }');
  for (const [queue, length] of Object.entries({ mail: 1, reports: 2, video: 4 })) {
    await wall.send(
      `queues/${queue}/batch/jobs`,
      Array.from({ length }, () => ({ payload: 1 })),
    );
  }
  await open(page, wall.url);
  await expect(page.locator('[data-queue].is-warning .name')).toHaveText(['reports', 'video']);
  await expect(page.locator('[data-queue].is-critical .name')).toHaveText(['video']);
});

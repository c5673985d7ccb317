// Managing queues and jobs in the console, also while they change.

import { dialog } from './console.js';
import { expect, test } from './fixtures.js';
import { press, pressKeys, type } from './user-input.js';

const LONG_ERROR = 'the mail server said no. '.repeat(10);
const row = (page, id) => page.locator(`tr[data-id="${id}"]`);
const held = (page) => page.getByText('held still while you work');
const listed = async (wall, state) =>
  (await wall.send(`queues/mail/jobs?state=${state}`, undefined, 'GET')).items.map(({ id }) => id);

async function kill(wall, ...ids) {
  for (const id of ids) {
    await wall.send('queues/mail/jobs', { id, payload: `for ${id}` });
    const { token } = await wall.send('queues/mail/claim', {});
    await wall.send(`queues/mail/jobs/${id}/fail`, { token, retry: false, error: LONG_ERROR });
  }
}

async function openDead(page, wall) {
  await page.goto(`${wall.url}/console#queues`);
  await page.getByRole('button', { name: 'mail Dead' }).click();
}

test('jobs are run and purged, and a lost Redis leaves no old counts', async ({ page, keywall, redis }) => {
  const wall = await keywall();
  await wall.send(
    'queues/mail/batch/jobs',
    ['a', 'b', 'c'].map((id) => ({ id, payload: `<i>${id}</i>`, delay_ms: 3_600_000 })),
  );
  await page.goto(`${wall.url}/console#queues`);
  await press(page, 'mail Delayed 3');
  await press(page.locator('tr', { hasText: '<i>b</i>' }), 'Run now');
  await expect(page.getByRole('button', { name: 'mail Ready 1' })).toBeVisible();
  await press(page, 'Purge');
  await press(dialog(page), 'Purge');
  await expect(page.getByRole('button', { name: 'mail Delayed 0' })).toBeVisible();
  await redis.kill();
  await expect(page.locator('main .listing')).toHaveCount(0);
  await expect(page.locator('main')).toContainText('Redis lost');
});

test('while jobs keep dying, Retry stays under the pointer, and the list says that it is held', async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  await kill(wall, 'a', 'b');
  await openDead(page, wall);
  await row(page, 'a').getByRole('button', { name: 'Retry' }).hover();
  await kill(wall, 'c');
  await expect(page.getByRole('button', { name: 'mail Dead 3' })).toBeVisible();
  await expect(held(page)).toBeVisible();
  await page.mouse.down();
  await page.mouse.up();
  await expect.poll(() => listed(wall, 'ready')).toEqual(['a']);
  await expect(row(page, 'c')).toBeVisible();
  await expect(held(page)).toHaveCount(0);
});

test('a new queue does not push the jobs away from under the pointer', async ({ page, keywall }) => {
  const wall = await keywall();
  await kill(wall, 'a');
  await openDead(page, wall);
  const retry = row(page, 'a').getByRole('button', { name: 'Retry' });
  await retry.hover();
  const before = await retry.boundingBox();
  await wall.send('queues/another/jobs', { payload: 1 });
  await expect(held(page)).toBeVisible();
  expect(await retry.boundingBox()).toEqual(before);
  await page.locator('.brand').hover();
  await expect(row(page, 'false another')).toBeVisible();
});

test("a click and a typed id outlast the late arrival of the wall's settings", async ({ page, keywall }) => {
  const wall = await keywall();
  await kill(wall, 'a');
  let arrive;
  const arrival = new Promise((resolve) => (arrive = resolve));
  await page.route('**/api/v1/wall', (route) => arrival.then(() => route.continue()));
  await openDead(page, wall);
  await page.getByRole('searchbox').click();
  await page.keyboard.type('order-7');
  const watched = page.getByRole('group', { name: "Other programs' queues to watch" });
  await expect(watched).toHaveCount(0);
  arrive();
  await expect(watched).toBeVisible();
  await expect(row(page, 'a')).toBeVisible();
  await expect(page.getByRole('searchbox')).toHaveValue('order-7');
});

test("an opened error, a selection and the keyboard's place outlast new deaths", async ({ page, keywall }) => {
  const wall = await keywall();
  await kill(wall, 'first');
  await openDead(page, wall);
  const outlast = async (id) => {
    await page.locator('.brand').hover();
    await kill(wall, id);
    await expect(held(page)).toBeVisible();
  };
  await row(page, 'first').locator('summary').click();
  await outlast('b');
  await press(page, 'Show changes');
  await expect(row(page, 'b')).toBeVisible();
  await expect(row(page, 'first').locator('pre')).toBeVisible();

  await row(page, 'first').locator('summary').click();
  await pressKeys(page, 'Tab');
  await outlast('c');
  await expect(row(page, 'first').getByRole('button', { name: 'Retry' })).toBeFocused();

  await row(page, 'first').locator('small').dblclick();
  await outlast('d');
  expect((await page.evaluate(() => String(getSelection()))).trim()).toBe('first');
});

test('a double click pauses and does not resume, and retries one job', async ({ page, keywall }) => {
  const wall = await keywall();
  await kill(wall, 'a', 'b');
  await openDead(page, wall);
  await expect(row(page, 'b')).toBeVisible();
  const clickTwice = async (control, changed) => {
    await control.click();
    await changed();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  };
  const resume = page.getByRole('button', { name: 'Resume' });
  await clickTwice(page.getByRole('button', { name: 'Pause' }), () => expect(resume).not.toHaveAttribute('aria-busy'));
  await clickTwice(row(page, 'b').getByRole('button', { name: 'Retry' }), () => expect(row(page, 'b')).toHaveCount(0));
  await row(page, 'a').locator('summary').dblclick();
  await expect(row(page, 'a').locator('pre')).toBeVisible();
  expect((await wall.send('jobs', undefined, 'GET')).items).toMatchObject([{ paused: true, ready: 1, dead: 1 }]);
});

test("a due time has its own date's offset, and a clicked count brings its list into view", async ({
  page,
  keywall,
}) => {
  const wall = await keywall('timezone = "Europe/Berlin"');
  const year = new Date().getFullYear() + 1;
  await wall.send(
    'queues/a/batch/jobs',
    ['01', '07'].map((month) => ({ id: month, payload: 1, run_at: Date.parse(`${year}-${month}-15T10:00:00Z`) })),
  );
  for (let n = 0; n < 40; n++) await wall.send(`queues/q${n}/jobs`, { payload: 1 });
  await page.goto(`${wall.url}/console#queues`);
  await press(page, 'a Delayed 2');
  await expect(row(page, '01')).toContainText(`${year}-01-15 11:00:00`);
  await expect(row(page, '07')).toContainText(`${year}-07-15 12:00:00`);
  await expect(row(page, '07')).toBeInViewport();
});

test('an emptied last page falls back to the one before', async ({ page, keywall }) => {
  const wall = await keywall();
  await wall.send(
    'queues/mail/batch/jobs',
    Array.from({ length: 21 }, (_, n) => ({ payload: n, delay_ms: 3_600_000 })),
  );
  await page.goto(`${wall.url}/console#queues`);
  await press(page, 'mail Delayed 21');
  await press(page, 'Next');
  const runs = page.getByRole('button', { name: 'Run now' });
  await expect(runs).toHaveCount(1);
  await runs.click();
  await expect(runs).toHaveCount(20);
});

test('a job with any id is found and tended, and its queue is removed once it is empty', async ({ page, keywall }) => {
  const wall = await keywall();
  const ids = ['订单/../7', '100% ?#', '-'];
  await wall.send(
    'queues/邮件/batch/jobs',
    ids.map((id) => ({ id, payload: 1, delay_ms: 3_600_000 })),
  );
  await page.goto(`${wall.url}/console#queues`);
  await expect(page.getByRole('button', { name: 'Remove queue' })).toBeDisabled();
  for (const id of ids) {
    await type(page.getByLabel("A job's id"), ` ${id} `);
    await pressKeys(page, 'Enter');
    await expect(page.locator('.jobs h3')).toHaveText('邮件Delayed');
    await press(page, 'Run now');
    await expect(page.locator('.jobs h3')).toHaveText('邮件Ready');
    await press(page, 'Cancel job');
    await press(dialog(page), 'Cancel job');
    await expect(page.locator('.jobs')).toContainText('No job with this id');
  }
  await press(page, 'Remove queue');
  await press(dialog(page), 'Remove queue');
  await expect(row(page, 'false 邮件')).toHaveCount(0);
});

// Making and changing panels on a database and on an HTTP service, in the console.

import { readFileSync } from 'node:fs';
import AxeBuilder from '@axe-core/playwright';
import { dialog, option, plainly, previewed, publish, published, tile, unfold } from './console.js';
import { expect } from './fixtures.js';
import { test } from './pulled-servers.js';
import { choose, compose, press, pressKeys, type, upload } from './user-input.js';

const BY_LINE = 'SELECT line, sum(done) AS made FROM work_order GROUP BY line';
const BARS = { kind: 'bars', title: 'Output', connection: 'mes', sql: BY_LINE, every: '1h' };
const PAGE = { code: 200, msg: 'ok', total: 137, rows: ['North', 'South'].map((site, n) => ({ site, tons: n + 4 })) };

const side = (page) => page.locator('.side');
const offer = (page, name) => dialog(page).locator('.offer', { hasText: name });
const query = (scope) => scope.getByRole('textbox', { name: 'Query' });
const path = (scope) => scope.getByRole('textbox', { name: 'Path', exact: true });
const preview = (page) => page.frameLocator('iframe').locator('[data-panel]');
const publishedPanels = async (page, wall) => {
  await publish(page);
  return Object.values(plainly(await published(wall)).panels);
};

/** Publishes a screen of these panels, and opens it in the editor. */
async function editPanels(page, wall, panels = {}) {
  const screens = { s: { areas: [Object.keys(panels).join(' ') || '.'] } };
  await wall.send('wall', { revision: 0, wall: { panels, screens } }, 'PUT');
  await page.goto(`${wall.url}/console`);
}

async function startAdding(page, wall, source) {
  await editPanels(page, wall);
  await press(page, 'Add panel');
  await offer(page, source).click();
}

/** Gives the panel `a` another title, and waits until the server has previewed that. */
async function retitle(page, title) {
  await type(option(side(page), 'title').getByRole('textbox'), title);
  await expect(previewed(page, 'a')).toContainText(title);
}

test('a table found by its comment becomes a panel, headed by its comments', async ({ page, keywall, database }) => {
  const wall = await keywall(database.settings);
  await startAdding(page, wall, 'mes');
  await expect(dialog(page).locator('.offer')).toHaveText(['order销售订单', 'work_order生产工单']);
  await compose(dialog(page).getByRole('searchbox'), '工单');
  await expect(dialog(page).locator('.offer')).toHaveCount(1);
  await offer(page, 'work_order').click();
  await expect(dialog(page).locator('.column-list')).toContainText('product产品名称varchar(40)');
  const sql = 'SELECT `id`, `product`, `line`, `done`\nFROM `work_order`\nORDER BY `id` DESC\nLIMIT 100';
  await expect(query(dialog(page))).toHaveValue(sql);
  expect(database.received('`work_order`')).toEqual([]);

  await press(dialog(page), 'Run');
  await expect(dialog(page).locator('.sample')).toContainText('<b>轴承');
  expect((await new AxeBuilder({ page }).include('dialog').analyze()).violations).toEqual([]);
  await press(dialog(page), 'Table');
  await expect(preview(page)).toContainText('法兰');
  const [panel] = await publishedPanels(page, wall);
  expect(panel).toMatchObject({ kind: 'table', title: '生产工单', connection: 'mes', sql });
  expect(panel.columns.map(({ heading }) => heading)).toEqual(['产品名称', '产线', '完成数量', 'Id']);
});

test("a query runs only when asked to, and shows the server's own error", async ({ page, keywall, database }) => {
  await startAdding(page, await keywall(database.settings), 'mes');
  await type(query(dialog(page)), 'SELECT sum(dnoe)\nFROM work_order');
  await pressKeys(page, 'Control+Enter');
  await expect(dialog(page).getByRole('alert')).toContainText("Unknown column 'dnoe'");
  expect(database.received('sum(').filter((line) => !line.includes('sum(dnoe)'))).toEqual([]);

  await type(query(dialog(page)), 'DELETE FROM work_order');
  await press(dialog(page), 'Run');
  await expect(dialog(page).getByRole('alert')).toContainText('keywall only reads');

  await type(query(dialog(page)), 'SELECT done FROM work_order LIMIT 2');
  await press(dialog(page), 'Run');
  await expect(dialog(page)).toContainText('LIMIT keeps this to 2 rows');
  await type(query(dialog(page)), 'SELECT sum(done) AS made FROM work_order');
  await expect(dialog(page).locator('.kind').first()).toBeDisabled();
  await pressKeys(page, 'Control+Enter');
  await dialog(page).locator('.kind.best', { hasText: 'Number' }).click();
  await expect(preview(page).locator('.headline')).toHaveText('72');
});

test('a typed query outlasts a click on a table, and Esc', async ({ page, keywall, database }) => {
  await startAdding(page, await keywall(database.settings), 'mes');
  await type(query(dialog(page)), 'SELECT ');
  await offer(page, '销售订单').click();
  await dialog(page).locator('.column-list button', { hasText: 'tons' }).click();
  await expect(query(dialog(page))).toHaveValue('SELECT `tons`');
  await pressKeys(page, 'Escape');
  await press(page, 'Add panel');
  await choose(dialog(page).getByLabel('Connection'), 'mes');
  await expect(query(dialog(page))).toHaveValue('SELECT `tons`');
  await offer(page, '销售订单').click();
  await press(dialog(page), 'Start over from it');
  await pressKeys(page, 'Control+Enter');
  await press(dialog(page), 'Bars');
  await expect(preview(page)).toContainText('Borg');
  // A ranking is of every row, so it does not keep the limit that the first query came with.
  await expect(query(side(page))).toHaveValue('SELECT `customer`, `tons`\nFROM `order`');
});

test('a database that is down says why, and can be tried again', async ({ page, keywall, database }) => {
  const wall = await keywall(database.settings);
  await database.kill();
  await startAdding(page, wall, 'mes');
  await expect(dialog(page).getByRole('alert')).toContainText(/cannot be reached.*refused/i);
  await database.start();
  // keywall repeats a failure to connect for a moment, without trying again.
  await expect(async () => {
    await press(dialog(page), 'Try again');
    await expect(dialog(page).getByText('Loading')).toHaveCount(0);
    expect(await offer(page, 'work_order').count()).toBe(1);
  }).toPass();
});

test('a path gives the rows inside its reply, and says that they are one page', async ({ page, keywall, service }) => {
  service.replies.set('sites/list', PAGE);
  service.replies.set('denied', { code: 500, msg: '没有权限' });
  const wall = await keywall(service.settings);
  await startAdding(page, wall, 'erp');
  await type(path(dialog(page)), 'denied');
  await pressKeys(page, 'Enter');
  await expect(dialog(page).getByRole('alert')).toContainText('没有权限');
  expect(service.requests).toEqual(['GET denied']);

  await type(path(dialog(page)), 'sites/list');
  await press(dialog(page), 'Run');
  await press(dialog(page), 'Use the rows inside /rows');
  await expect(dialog(page)).toContainText('only 2 of 137 rows');
  await expect(dialog(page).getByRole('button', { name: 'Number' })).toBeHidden();
  await press(dialog(page), 'Bars');
  await expect(preview(page)).toContainText('South');
  expect(await publishedPanels(page, wall)).toMatchObject([
    { title: 'Sites list', connection: 'erp', path: 'sites/list', rows: '/rows' },
  ]);
});

for (const { shape, data, kind, shown } of [
  { shape: 'parallel arrays', data: { days: ['Mon', 'Tue'], tons: [4, 9] }, kind: 'Chart', shown: 'Tue' },
  { shape: 'a few figures', data: { orders: 812, tons: 9 }, kind: 'Number', shown: '812' },
]) {
  test(`${shape} in a reply's data fit a panel`, async ({ page, keywall, service }) => {
    service.replies.set('week', { code: 200, msg: 'ok', data });
    await startAdding(page, await keywall(service.settings), 'erp');
    await type(path(dialog(page)), 'week');
    await pressKeys(page, 'Enter');
    await press(dialog(page), 'Use the rows inside /data');
    await dialog(page).locator('.kind.best', { hasText: kind }).click();
    await expect(preview(page)).toHaveAttribute('data-state', 'live');
    await expect(preview(page)).toContainText(shown);
  });
}

test('a late answer does not replace a newer one', async ({ page, keywall, service }) => {
  let answerSlowly;
  service.replies.set('slow', new Promise((resolve) => (answerSlowly = resolve)));
  service.replies.set('quick', [{ word: 'newer' }]);
  await startAdding(page, await keywall(service.settings), 'erp');
  for (const text of ['slow', 'quick']) {
    await type(path(dialog(page)), text);
    await pressKeys(page, 'Enter');
  }
  await expect(dialog(page).locator('.sample')).toContainText('newer');
  const late = page.waitForEvent('requestfinished', (request) => request.postData()?.includes('slow'));
  answerSlowly([{ word: 'older' }]);
  await late;
  await dialog(page).getByText('Other kinds').click();
  await expect(dialog(page).locator('.sample')).toContainText('newer');
});

test('with no database or service, the picker says where one is added', async ({ page, keywall }) => {
  await editPanels(page, await keywall());
  await press(page, 'Add panel');
  await expect(dialog(page)).toContainText('add a [connections.NAME] table to the settings file');
});

test('a list with a query is found and sampled before its first pull', async ({ page, keywall, database }) => {
  const wall = await keywall(`${database.settings}lists.output = { connection = "mes", sql = "${BY_LINE}" }`);
  await startAdding(page, wall, 'output');
  await expect(dialog(page).locator('.sample tbody tr')).toHaveText(['A65', 'B7']);
  await press(dialog(page), 'Bars');
  await expect(preview(page)).toContainText('65');
});

test('the form sends a query only when it is finished, and asks once', async ({ page, keywall, database }) => {
  const wall = await keywall(database.settings);
  await editPanels(page, wall, { a: BARS, b: { kind: 'notice', text: 'Hello' } });
  await tile(page, 'a').click();
  await expect(side(page)).toContainText('Rows: 2');
  await expect(previewed(page, 'a')).toContainText('65');
  const runs = database.received(BY_LINE).length;
  await tile(page, 'b').click();
  await tile(page, 'a').click();
  await choose(side(page).getByLabel('Shown as'), 'Donut');
  await choose(option(side(page), 'label').getByRole('combobox'), 'line');
  await retitle(page, 'Lines');
  expect(database.received(BY_LINE)).toHaveLength(runs);

  await type(query(side(page)), 'SELECT product, dnoe');
  // The draft is sent again from time to time, and must not have the text even then.
  const resent = await page.waitForRequest((request) => request.method() === 'PUT');
  expect(resent.postData()).not.toContain('dnoe');
  await page.keyboard.type(' FROM work_order');
  await pressKeys(page, 'Control+Enter');
  await expect(side(page).getByRole('status').first()).toContainText("Unknown column 'dnoe'");
  await expect(query(side(page))).toBeFocused();
  expect(database.received('SELECT product').filter((line) => !line.includes('dnoe FROM work_order'))).toEqual([]);

  await type(query(side(page)), 'SELECT product AS line, done AS made FROM work_order');
  await tile(page, 'b').click();
  await expect(option(side(page), 'text')).toBeVisible();
  await expect(previewed(page, 'a')).toContainText('齿轮');
});

test('the form sends a path only when it is finished, and Run asks again', async ({ page, keywall, service }) => {
  service.replies.set('one', [{ site: 'North', tons: 1 }]);
  const wall = await keywall(service.settings);
  await editPanels(page, wall, { a: { kind: 'table', connection: 'erp', path: 'one', every: '1h' } });
  await tile(page, 'a').click();
  await type(path(side(page)), 'other');
  await press(side(page), 'Run');
  await expect(side(page)).toContainText('404');
  service.replies.set('other', PAGE.rows);
  await press(side(page), 'Run');
  await expect(side(page)).toContainText('Rows: 2');
  expect(new Set(service.requests)).toEqual(new Set(['GET one', 'GET other']));
});

test('a change of source leaves none of the old one behind', async ({ page, keywall, database, service, redis }) => {
  redis.run('ZADD', 'rank', '3', 'Pumps');
  service.replies.set('sites', PAGE.rows);
  const wall = await keywall(database.settings + service.settings);
  await editPanels(page, wall, { a: BARS });
  const sourceOptions = async () => {
    const [panel] = await publishedPanels(page, wall);
    return ['connection', 'key', 'sql', 'path', 'every'].filter((name) => name in panel);
  };
  await tile(page, 'a').click();
  await press(side(page), 'Change source');
  await expect(query(dialog(page))).toHaveValue(BY_LINE);
  await choose(dialog(page).getByLabel('Connection'), 'erp');
  await type(path(dialog(page)), 'sites');
  await pressKeys(page, 'Enter');
  await press(dialog(page), 'Bars');
  await expect(previewed(page, 'a')).toContainText('South');
  expect(await sourceOptions()).toEqual(['connection', 'path', 'every']);

  await press(side(page), 'Change source');
  await choose(dialog(page).getByLabel('Connection'), "keywall's Redis");
  await offer(page, 'rank').click();
  await press(dialog(page), 'Bars');
  await expect(previewed(page, 'a')).toContainText('Pumps');
  expect(await sourceOptions()).toEqual(['key']);

  await unfold(side(page), 'Source in detail');
  await choose(option(side(page), 'connection').getByRole('combobox'), 'mes');
  await expect(option(side(page), 'sql')).toContainText('Write a query for this database.');
  await type(query(side(page)), BY_LINE);
  expect(await sourceOptions()).toEqual(['connection', 'sql']);
  await expect(option(side(page), 'every')).toContainText('Read every');
  await choose(option(side(page), 'connection').getByRole('combobox'), '–');
  await expect(side(page)).toContainText('Choose a source for this panel.');
  await expect(option(side(page), 'sql')).toHaveCount(0);
});

test('a kind that reads only Redis is offered no service', async ({ page, keywall, service, redis }) => {
  const wall = await keywall(`${service.settings}connections.app.url = "redis://127.0.0.1:${redis.port}"`);
  await editPanels(page, wall, { a: { kind: 'readings' }, b: { kind: 'stat', key: 'n' } });
  const connections = option(side(page), 'connection').locator('option');
  await tile(page, 'a').click();
  await expect(connections).toHaveText(['–', 'app', 'Type another…']);
  await tile(page, 'b').click();
  await expect(connections).toHaveText(['–', 'app', 'erp', 'Type another…']);
  await unfold(side(page), 'Source in detail');
  await type(option(side(page), 'list').getByRole('textbox'), 'also');
  await expect(side(page)).toContainText(
    "give only one of “Key”, “Key pattern”, “List”, “keywall's own”, “Query” and “Path”",
  );
});

test("a file's POST is not sampled, copied or exported", async ({ page, keywall, service }) => {
  service.replies.set('report', PAGE.rows);
  const wall = await keywall(`${service.settings}
panels.a = { kind = "table", connection = "erp", path = "report", body = { key = "hush" } }
screens.s.areas = ["a queues"]`);
  await page.goto(`${wall.url}/console`);
  await tile(page, 'a').click();
  await expect(side(page)).toContainText('sends a POST');
  await expect(side(page).getByRole('button', { name: /copy/i })).toHaveCount(0);
  await expect(previewed(page, 'a')).toContainText('South');
  const sample = { connection: 'erp', path: 'report', body: {} };
  expect((await page.request.post(`${wall.url}/api/v1/console/rows`, { data: sample })).status()).toBe(409);
  expect(new Set(service.requests)).toEqual(new Set(['POST report']));

  await page.locator('nav a[href="#revisions"]').click();
  const download = page.waitForEvent('download');
  await press(page, 'Export');
  const file = await (await download).path();
  await expect(page.locator('.toast')).toContainText('POST requests: a');
  expect(readFileSync(file, 'utf8')).not.toContain('hush');
  const other = await keywall('', ['--prefix', 'other']);
  await page.goto(`${other.url}/console#revisions`);
  await upload(page.getByRole('button', { name: 'Import' }), file);
  await publish(page);
  expect((await published(other)).screens.s.areas).toEqual(['. queues']);
});

test('a suggestion says how many keys it passed over', async ({ page, keywall, redis }) => {
  redis.run('SET', 'visits', '5');
  redis.run('SET', 'screen:total', '9', 'EX', '600');
  redis.run('SET', 'yield::week', '96');
  await page.goto(`${(await keywall()).url}/console`);
  await press(page, 'Suggest a screen');
  await expect(page.locator('.toast')).toContainText('Keys passed over as caches, sessions or secrets: 2.');
  await expect(preview(page)).toHaveCount(1);
});

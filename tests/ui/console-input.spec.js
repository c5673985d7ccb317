// What a person types, clicks or drags in the editor is kept, or they are told why not.

import { readFileSync } from 'node:fs';
import {
  TWO,
  dialog,
  edit,
  fillApplication,
  onWall,
  option,
  plainly,
  previewed,
  publish,
  published,
  tile,
  unfold,
} from './console.js';
import { expect, open, test } from './fixtures.js';
import { choose, compose, drag, press, pressKeys, spell, type, upload } from './user-input.js';

const side = (page) => page.locator('.side');
const addRow = (group) => group.locator('> .rows > .adding > button').click();
const lines = (group) => group.locator('> .rows > .line');
const beside = (b) => ({ ...TWO, panels: { a: TWO.panels.a, b } });
const stored = (page, wall) => publish(page).then(() => published(wall));

async function typeAnother(line, text) {
  await choose(line.locator('select').first(), 'Type another…');
  await line.page().keyboard.type(text);
}

test.beforeEach(({ redis }) => fillApplication(redis));

for (const [locale, words, title] of [
  [
    'en-US',
    { blank: 'Start with an empty screen', add: 'Add panel', bars: 'Bars', stat: 'Number', title: 'Title' },
    'Energy by tenant',
  ],
  ['zh-CN', { blank: '从空白画面开始', add: '添加面板', bars: '条形图', stat: '数字', title: '标题' }, '企业能耗排行'],
]) {
  test.describe(locale, () => {
    test.use({ locale });
    test('a first screen is built, titled and published by typing and dragging', async ({ page, keywall }) => {
      const wall = await keywall();
      const write = locale === 'en-US' ? type : compose;
      await page.goto(`${wall.url}/console`);
      await press(page, words.blank);
      await write(page.getByLabel(words.title), `${title} 1`);
      for (const [search, key, kind] of [
        ['today', 'park:today', words.stat],
        ['rank', 'park:energy:rank', words.bars],
      ]) {
        await press(page, words.add);
        await page.keyboard.type(search);
        await dialog(page).getByRole('button', { name: key }).click();
        await press(dialog(page), kind);
      }
      await write(page.getByLabel(words.title), title);
      await drag(page.locator('.tile').last(), page.locator('.tile').first());
      await publish(page);

      await open(page, wall.url);
      await expect(page.locator('h1')).toHaveText(`${title} 1`);
      await expect(page.locator('[data-kind=bars] h2')).toHaveText(title);
      await expect(page.locator('[data-kind=stat]')).toContainText('12,846');
      expect((await page.locator('[data-kind=bars]').boundingBox()).x).toBeLessThan(
        (await page.locator('[data-kind=stat]').boundingBox()).x,
      );
    });
  });
}

test('a field takes Backspace, paste and Tab, an input method keeps its Esc, and Delete takes only the clicked panel', async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  await edit(page, wall, { panels: { ...TWO.panels, c: TWO.panels.b }, screens: { lobby: { areas: ['a b c'] } } });
  await tile(page, 'a').click();
  const title = page.getByLabel('Title');
  await type(title, 'Hallo');
  await pressKeys(page, 'Backspace', 'Control+a', 'Control+c', 'End', 'Control+v');
  const commit = await spell(page, 'dating');
  await commit('', 'Escape');
  await expect(title).toBeFocused();
  await pressKeys(page, 'Tab');
  await expect(page.getByRole('button', { name: 'Change source' })).toBeFocused();
  await pressKeys(page, 'Escape');
  await expect(tile(page, 'a')).toBeFocused();

  await tile(page, 'c').click();
  await pressKeys(page, 'Delete', 'Delete');
  expect((await stored(page, wall)).panels).toEqual({ ...TWO.panels, a: { ...TWO.panels.a, title: 'HallHall' } });
});

test('two editors see both versions of what they both changed, and lose nothing else', async ({
  page,
  context,
  keywall,
}) => {
  const wall = await keywall();
  const other = await context.newPage();
  await edit(page, wall);
  await edit(other, wall, null);
  for (const [editor, name] of [
    [page, 'Mine'],
    [other, 'Theirs'],
  ]) {
    await tile(editor, 'a').click();
    await type(editor.getByLabel('Title'), name);
    await type(editor.getByLabel(editor === page ? 'Unit' : 'Decimals', { exact: true }), '1');
    await press(editor, '+ New screen');
    await press(dialog(editor), 'Start with an empty screen');
    await press(editor, 'Add panel');
    await press(dialog(editor), 'Fixed text');
    await type(side(editor).locator('textarea'), `${name} only`);
  }
  await publish(other);
  await press(page, 'Publish');
  const conflict = dialog(page).getByRole('group');
  await expect(conflict).toHaveText(/^Panels · Mine · TitleYoursMineTheirsTheirs$/);
  await expect(dialog(page)).toContainText('yours becomes screen-2');
  await expect(dialog(page).getByRole('button', { name: 'Combine with theirs' })).toBeDisabled();
  await conflict.getByRole('radio', { name: /^Theirs/ }).click();
  await press(dialog(page), 'Combine with theirs');
  await expect(previewed(page, 'text')).toContainText('Mine only');

  expect((await stored(page, wall)).panels.a).toMatchObject({ title: 'Theirs', unit: '1', decimals: 1 });
  for (const [screen, text] of [
    ['screen', 'Theirs only'],
    ['screen-2', 'Mine only'],
  ]) {
    await open(other, `${wall.url}/s/${screen}`);
    await expect(onWall(other, 'text').filter({ visible: true })).toContainText(text);
  }
});

test('a pin on a wide plan is saved where it is dropped, and Esc saves none', async ({ page, keywall, redis }) => {
  const wall = await keywall();
  for (const [room, temperature] of [
    ['Hall', 21],
    ['Lab', 23],
  ]) {
    redis.run('RPUSH', 'rooms', JSON.stringify({ room, temperature }));
  }
  const wide =
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 200" width="800" height="200"><path d="M0 0h800v200z"/></svg>';
  const { hash } = await (await fetch(`${wall.url}/api/v1/uploads`, { method: 'POST', body: wide })).json();
  await edit(page, wall, beside({ kind: 'plan', key: 'rooms', field: 'temperature', image: `upload:${hash}` }));
  await tile(page, 'b').click();
  for (const [room, end] of [
    ['Lab', () => pressKeys(page, 'Escape')],
    ['Hall', () => press(dialog(page), 'Done')],
  ]) {
    await press(page, 'Place pins');
    const picture = dialog(page).locator('img');
    await expect.poll(() => picture.boundingBox().then(({ width, height }) => (width / height).toFixed(1))).toBe('4.0');
    await drag(dialog(page).getByRole('button', { name: room }), picture, { x: 0.3, y: 0.1 });
    await end();
    if (room === 'Lab') await expect(page.locator('.toast')).toContainText('The pins are as they were.');
  }
  await press(page, 'Place pins');
  await dialog(page).getByRole('button', { name: 'Lab' }).hover();
  await page.mouse.down();
  await page.mouse.move(900, 500, { steps: 3 });
  await pressKeys(page, 'Escape');
  await page.mouse.up();
  await press(dialog(page), 'Done');
  expect((await stored(page, wall)).panels.b.pins).toEqual({ Hall: [expect.closeTo(30, 0), expect.closeTo(10, 0)] });
});

test('two filters on one field make a range, or a mistake that outlasts its form', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall, beside({ kind: 'table', keys: 'device:*', columns: ['name'] }));
  await tile(page, 'b').click();
  await unfold(side(page), 'Filter, group and sort');
  const where = option(side(page), 'where');
  const filter = async (field, value) => {
    await addRow(where);
    await typeAnother(lines(where).last(), field);
    await type(lines(where).last().locator('input').last(), value);
  };
  await filter('temperature', '> 20');
  await filter('temperature', '< 22');
  await expect(previewed(page, 'b').locator('.body')).toHaveText('Pumps', { useInnerText: true });
  await filter('site', 'North');
  await filter('site', 'South');
  await tile(page, 'a').click();
  await press(page, 'Publish');
  await dialog(page).getByRole('button', { name: 'Panels · b · Only rows where · site' }).click();
  await expect(lines(where).last()).toContainText('This field has a filter above');
  await expect(lines(where).last().locator('input')).toHaveValue('South');
  await lines(where).last().locator('> button').click();
  expect((await stored(page, wall)).panels.b.where).toEqual({ temperature: '> 20, < 22', site: 'North' });
});

test("a metric's row with no name or a repeated one stops a publication, and a list of ids is several devices", async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  await edit(page, wall, { ...TWO, groups: { East: { devices: 'X', metrics: { t: { warn_above: 30 } } } } });
  await page.getByRole('link', { name: 'Devices' }).click();
  await press(page, 'East');
  await type(option(dialog(page), 'devices').locator('input'), 'TH-A01， TH-A02');
  await expect(dialog(page)).toContainText('Taken one by one: “TH-A01”, “TH-A02”');
  const metrics = option(dialog(page), 'metrics');
  await addRow(metrics);
  const row = lines(metrics).last();
  await unfold(row, 'More');
  await type(row.getByLabel('Critical above'), '40');
  await expect(row).toContainText('Say what this row is for');
  await typeAnother(row, 'T');
  await expect(row).toContainText('A row above has this name');
  await press(dialog(page), 'Done');
  await press(page, 'Publish');
  await expect(dialog(page)).toContainText('Groups · East · Metrics · T');
  await pressKeys(page, 'Escape');
  await press(page, 'East');
  await expect(lines(metrics).first().locator('summary')).toHaveText('More: Warn above');
  await typeAnother(row, 'h');
  await press(dialog(page), 'Done');
  expect((await stored(page, wall)).groups.East).toEqual({
    devices: ['TH-A01', 'TH-A02'],
    metrics: { t: { warn_above: 30 }, h: { critical_above: 40 } },
  });
});

test('a name that is added stays, and several in one are refused', async ({ page, keywall }) => {
  const wall = await keywall();
  await page.goto(`${wall.url}/console#devices`);
  await press(page, 'Add device');
  await type(dialog(page).getByLabel('Name'), 'A1, A2');
  await pressKeys(page, 'Enter');
  await expect(dialog(page)).toContainText('That names several devices');
  await type(dialog(page).getByLabel('Name'), 'A1');
  await pressKeys(page, 'Enter');
  await press(dialog(page), 'Done');
  expect(await stored(page, wall)).toEqual({ devices: { A1: {} } });
});

test("limits that nobody could mean are refused in the form's own words", async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall);
  await tile(page, 'a').click();
  await unfold(side(page), 'Limits and states');
  await type(page.getByLabel('Warn above'), '30');
  for (const [label, typed, mistake] of [
    ['Critical above', '20', /^“Critical above” must be above “Warn above”/],
    ['Must return by', '-1', /^“Must return by” is a distance/],
    ['Multiply by', '0', /“Multiply by” of 0/],
  ]) {
    await type(page.getByLabel(label), typed);
    await expect(page.getByLabel(label)).toHaveAccessibleDescription(mistake);
  }
  await press(page, 'Publish');
  await expect(dialog(page).getByRole('button', { name: /^Panels · visitors · / })).toHaveCount(3);
});

test('a screen joins the playlist, and Remove in Portrait leaves the landscape alone', async ({ page, keywall }) => {
  const wall = await keywall();
  const screens = { ...TWO.screens, x: { areas: ['a'] }, y: { areas: ['a'] } };
  await edit(page, wall, { ...TWO, screens, playlist: { screens: ['x', 'y'], every: '1h' } });
  await press(page, 'Add this one to the playlist');
  await press(page, 'Portrait');
  await tile(page, 'b').click();
  await press(page, 'Remove from Portrait');
  await press(page, 'Close gaps');
  expect(await stored(page, wall)).toEqual({
    ...TWO,
    screens: { ...screens, lobby: { areas: ['a b'], portrait: ['a'] } },
    playlist: { screens: ['x', 'y', 'lobby'], every: '1h' },
  });
  await press(page, 'Add panel');
  await dialog(page).getByRole('button', { name: /^cars/ }).click();
  expect((await stored(page, wall)).screens.lobby).toEqual({ areas: ['a b'], portrait: ['a', 'b'] });
});

test('an export holds unpublished changes and translations, and an empty file is named as no export', async ({
  page,
  keywall,
}) => {
  const wall = await keywall('translations.zh_CN = { VISITORS = "访客" }');
  await edit(page, wall);
  await tile(page, 'b').click();
  await type(page.getByLabel('Title'), 'Unpublished');
  await page.getByRole('link', { name: 'Revisions' }).click();
  const download = page.waitForEvent('download');
  await press(page, 'Export');
  const buffer = readFileSync(await (await download).path());
  await press(page, 'Discard');
  await press(dialog(page), 'Discard');

  const site = await keywall('', ['--prefix', 'other']);
  await page.goto(`${site.url}/console#revisions`);
  const load = (bytes) =>
    upload(page.getByRole('button', { name: 'Import' }), {
      name: 'wall.json',
      mimeType: 'application/json',
      buffer: bytes,
    });
  await load(Buffer.from(''));
  await expect(page.locator('.toast')).toContainText('That is not a file that the console has exported.');
  await load(buffer);
  await expect(page.locator('.toast')).toContainText('Loaded');
  await publish(page);
  await open(page, `${site.url}/?lang=zh`);
  await expect(page.locator('.panel h2')).toHaveText(['访客', 'Unpublished']);
});

test("a table's masks come back with its kind, also after a reload, and a changed column gets its own heading", async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  redis.run('RPUSH', 'guests', '{"who":"13800138000","firm":"Acme","visits":3}');
  const columns = [
    { field: 'who', heading: 'Guest', format: 'mask' },
    { field: 'visits', heading: 'Times', unit: '×' },
  ];
  await edit(page, wall, beside({ kind: 'table', key: 'guests', columns }));
  await tile(page, 'b').click();
  await choose(page.getByLabel('Shown as'), 'Bars');
  await expect(previewed(page, 'b')).toHaveAttribute('data-kind', 'bars');
  await expect(previewed(page, 'b')).toContainText('Acme');
  await expect(side(page)).toContainText('Only a table masks who');
  await publish(page);
  await page.reload();
  await tile(page, 'b').click();
  await choose(page.getByLabel('Shown as'), 'Table');
  await expect(previewed(page, 'b')).toContainText('138****8000');

  await choose(
    lines(option(side(page), 'columns'))
      .last()
      .getByLabel('Field'),
    'firm',
  );
  await expect(page.locator('.toast')).toContainText('were reset: Unit');
  expect((await stored(page, wall)).panels.b.columns).toEqual([columns[0], { field: 'firm', heading: 'Firm' }]);
});

test("another source or field does not inherit the old one's format", async ({ page, keywall, redis }) => {
  const wall = await keywall();
  redis.run('SET', 'rate', '0.5');
  await edit(
    page,
    wall,
    beside({ kind: 'stat', key: 'rate', title: 'Mine', format: 'percent', warn_above: 0.9, window: '1h' }),
  );
  await tile(page, 'b').click();
  await press(page, 'Change source');
  await dialog(page).getByRole('button', { name: 'park:today' }).click();
  await press(dialog(page), 'Number');
  await expect(page.locator('.toast')).toContainText('were reset: Format, Warn above');
  await expect(previewed(page, 'b')).toContainText('12,846');
  await type(page.getByLabel('Unit', { exact: true }), 'people');
  await choose(option(side(page), 'field').locator('select'), 'cars');
  expect((await stored(page, wall)).panels.b).toEqual({
    kind: 'stat',
    key: 'park:today',
    field: 'cars',
    title: 'Mine',
    window: '1h',
  });
});

test('a resize stops before it crushes a neighbour, and Esc takes a drag back', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall, beside({ kind: 'gauge', key: 'park:today', field: 'cars' }));
  const edge = tile(page, 'a').locator('[data-handle=e]');
  await edge.hover();
  await page.mouse.down();
  await page.mouse.move(200, 500, { steps: 5 });
  await pressKeys(page, 'Escape');
  await page.mouse.up();
  await expect(page.locator('.publishing .state')).toHaveText('Revision 1');
  for (let times = 0; times < 2; times++) await drag(edge, tile(page, 'b'), { x: 0.92, y: 0.5 });
  await tile(page, 'a').click();
  await pressKeys(page, ...Array(12).fill('Shift+ArrowRight'));
  expect((await stored(page, wall)).screens.lobby.areas).toEqual(['a a a a a a a b']);
});

test("an application's list can be shown as the newest readings", async ({ page, keywall, redis }) => {
  const wall = await keywall();
  redis.run('LPUSH', 'app:latest', '{"deviceId":"boiler","temperature":81.5}');
  await edit(page, wall);
  await press(page, 'Add panel');
  await dialog(page).getByRole('button', { name: 'app:latest' }).click();
  await press(dialog(page).locator('.kinds'), 'Newest readings');
  await expect(previewed(page, 'app-latest')).toContainText('81.5');
  expect(plainly(await stored(page, wall)).panels['app-latest']).toMatchObject({ kind: 'readings', key: 'app:latest' });
});

test('a source that is typed over resets the old formats too, and the click that ends the typing still counts', async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  redis.run('MSET', 'rate', '0.5', 'people', '12846');
  await edit(page, wall, beside({ kind: 'stat', key: 'rate', title: 'Mine', format: 'percent' }));
  await tile(page, 'b').click();
  await unfold(side(page), 'Source in detail');
  await type(option(side(page), 'key').locator('input'), 'people');
  await side(page).locator('summary', { hasText: 'Limits and states' }).click({ delay: 100 });
  await expect(page.getByLabel('Warn above')).toBeVisible();
  await expect(side(page).locator('code')).toHaveText('people');
  expect((await stored(page, wall)).panels.b).toEqual({ kind: 'stat', key: 'people', title: 'Mine' });
});

for (const [how, delay] of [
  ['a click', 100],
  ['a tap', 0],
]) {
  test(`${how} on Add that ends the typing of a column's field adds a row, and brings no old format back`, async ({
    page,
    keywall,
  }) => {
    const wall = await keywall();
    await edit(
      page,
      wall,
      beside({
        kind: 'table',
        keys: 'device:*',
        columns: [{ field: 'temperature', heading: 'Temperature', format: 'percent' }],
      }),
    );
    await tile(page, 'b').click();
    const columns = option(side(page), 'columns');
    await typeAnother(lines(columns).first(), 'site');
    await columns.locator('> .rows > .adding > button').click({ delay });
    await expect(lines(columns).first().getByLabel('Heading')).toHaveValue('Site');
    await choose(lines(columns).nth(1).locator('select').first(), 'name');
    expect((await stored(page, wall)).panels.b.columns).toEqual([
      { field: 'site', heading: 'Site' },
      { field: 'name' },
    ]);
  });
}

test("a hash's number that becomes a table leaves out the phone number beside it", async ({ page, keywall, redis }) => {
  const wall = await keywall();
  redis.run('HSET', 'room', 'temp', '21', 'hum', '40', 'phone', '13800138000');
  await edit(page, wall, beside({ kind: 'stat', key: 'room', field: 'temp' }));
  await tile(page, 'b').click();
  await choose(page.getByLabel('Shown as'), 'Table');
  await expect(previewed(page, 'b')).toContainText('hum');
  await expect(previewed(page, 'b')).not.toContainText('138');
  await choose(page.getByLabel('Shown as'), 'Number');
  await expect(previewed(page, 'b')).toHaveAttribute('data-kind', 'stat');
  await expect(previewed(page, 'b')).toContainText('21');
});

test('a table with masks shows the fields of a new source that has none of its columns', async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  redis.run('HSET', 'room', 'temp', '21', 'hum', '40', 'phone', '13800138000');
  await edit(page, wall, beside({ kind: 'table', keys: 'device:*', columns: [{ field: 'site', format: 'mask' }] }));
  await tile(page, 'b').click();
  await press(page, 'Change source');
  await dialog(page).getByRole('button', { name: 'room' }).click();
  await press(dialog(page), 'Table');
  await expect(previewed(page, 'b').locator('[data-item]')).toHaveText([/temp.*21/, /hum.*40/]);
});

test('each removed column is a step to undo, and the last one goes only after a question', async ({
  page,
  keywall,
}) => {
  const wall = await keywall();
  await edit(
    page,
    wall,
    beside({ kind: 'table', keys: 'device:*', columns: [{ field: 'name', format: 'mask' }, 'site', 'temperature'] }),
  );
  await tile(page, 'b').click();
  const columns = lines(option(side(page), 'columns'));
  for (let times = 0; times < 3; times++) await columns.last().locator('> button').last().click();
  await expect(dialog(page)).toContainText('with no masks');
  await press(dialog(page), 'Go back');
  await press(page, 'Undo');
  await expect(columns).toHaveCount(2);
});

test('a masked field shows whole in no other kind, and stays masked through a change of source', async ({
  page,
  keywall,
  redis,
}) => {
  const wall = await keywall();
  for (const key of ['guests', 'staff']) redis.run('RPUSH', key, '{"who":"Zhang Sanfeng","card":4711,"visits":3}');
  const columns = [{ field: 'who', format: 'mask' }, { field: 'card', format: 'mask' }, 'visits'];
  await edit(page, wall, beside({ kind: 'table', key: 'guests', columns }));
  await tile(page, 'b').click();
  const showsNothingMasked = async (kind) => {
    await expect(previewed(page, 'b')).toHaveAttribute('data-kind', kind);
    await expect(previewed(page, 'b').locator('.body')).toContainText('3');
    await expect(previewed(page, 'b')).not.toContainText(/Sanfeng|4,?711/);
  };
  await choose(page.getByLabel('Shown as'), 'Bars');
  await showsNothingMasked('bars');
  await press(page, 'Change source');
  await dialog(page).getByRole('button', { name: 'staff' }).click();
  await press(dialog(page), 'Donut');
  await showsNothingMasked('donut');
  await choose(page.getByLabel('Shown as'), 'Table');
  await showsNothingMasked('table');
  await expect(previewed(page, 'b')).toContainText('**');
});

test('a stored name with a comma stays one name', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall, beside({ kind: 'devices', metrics: ['PM2,5'] }));
  await tile(page, 'b').click();
  const metrics = option(side(page), 'metrics');
  await addRow(metrics);
  await type(lines(metrics).last().locator('input'), 'co2');
  expect((await stored(page, wall)).panels.b.metrics).toEqual(['PM2,5', 'co2']);
});

test('what is typed while a slow publication waits is not published', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall);
  await tile(page, 'a').click();
  await type(page.getByLabel('Title'), 'Ready');
  let answer;
  const answered = new Promise((resolve) => {
    answer = resolve;
  });
  await page.route('**/api/v1/drafts/*', (route) => answered.then(() => route.continue()));
  await press(page, 'Publish');
  await expect(page.locator('.publishing .state')).toHaveText('Publishing…');
  await type(page.getByLabel('Title'), 'Half ty');
  answer();
  await expect(page.locator('.toast')).toContainText('Published as revision 2');
  expect((await published(wall)).panels.a.title).toBe('Ready');
  await expect(page.locator('.publishing .state')).toHaveText('Not yet published');
});

test('a dialog that was open while someone else published does not overwrite their work', async ({ page, keywall }) => {
  const wall = await keywall();
  await edit(page, wall, { ...TWO, groups: { East: { devices: ['A'] } } });
  await page.getByRole('link', { name: 'Devices' }).click();
  await press(page, 'East');
  await wall.send('wall', { revision: 1, wall: { ...TWO, groups: { East: { devices: ['A', 'theirs'] } } } }, 'PUT');
  await page.waitForResponse('**/api/v1/wall');
  await type(option(dialog(page), 'devices').locator('input').first(), 'mine');
  await press(dialog(page), 'Done');
  await press(page, 'Publish');
  await expect(dialog(page).getByRole('group')).toContainText('theirs');
});

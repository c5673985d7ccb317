// Typing, pasting and uploading tables in the console.

import AxeBuilder from '@axe-core/playwright';
import { dialog } from './console.js';
import { expect, open, panel, test } from './fixtures.js';
import { drag, paste, press, pressKeys, spell, type, upload } from './user-input.js';

const WORKBOOK = 'tests/fixtures/sheets/targets.xlsx';
const SUM = `panels.sum = { kind = "stat", list = "targets", field = "target", reduce = "sum" }
screens.a.areas = ["sum"]`;

/** Row 0 has the names, and column 0 is the first after the rows' numbers. */
const cell = (page, row, column) => page.locator(`[aria-rowindex="${row + 1}"] > *`).nth(column + 1);
const lines = ({ columns, rows }) => [columns, ...rows].map((row) => row.join('|'));
const stored = async (wall) => lines(await wall.send('tables/targets', undefined, 'GET'));
const csv = (buffer) => ({ name: '目标.csv', mimeType: 'text/csv', buffer });

function put(wall, ...texts) {
  const [columns, ...rows] = texts.map((text) => text.split('|'));
  return wall.send('tables/targets', { columns, rows, overwrite: true }, 'PUT');
}

async function askForNew(page, wall, name) {
  await page.goto(`${wall.url}/console#tables`);
  await press(page, 'New table');
  await type(dialog(page).getByLabel('Name'), name);
  await pressKeys(page, 'Enter');
}

async function create(page, wall) {
  await askForNew(page, wall, 'targets');
  await expect(page.locator('.sheet-input')).toBeFocused();
}

async function openTargets(page, wall) {
  await page.goto(`${wall.url}/console#tables`);
  await page.locator('[data-id="targets"]').click();
  await expect(page.locator('.sheet-input')).toBeFocused();
}

const expectSaved = (page) => expect(page.locator('.sheet-editor .badge')).toHaveText('Saved');

async function save(page) {
  await press(page, 'Save');
  await expectSaved(page);
}

test('a table is typed with the keyboard alone, and a panel adds it up', async ({ page, context, keywall }) => {
  const wall = await keywall(SUM);
  await create(page, wall);
  for (const text of ['line\ttarget\n', '007\t19.90\n', '<b>x</b>\t100\n']) {
    for (const key of text) await page.keyboard.press({ '\t': 'Tab', '\n': 'Enter' }[key] ?? key);
  }
  await pressKeys(page, 'ArrowUp', 'ArrowRight', 'F2', 'ArrowLeft', '5', 'Enter');
  await pressKeys(page, 'ArrowUp', '9', 'Escape', 'Control+s');
  await expectSaved(page);
  expect(await stored(wall)).toEqual(['line|target', '007|19.90', '<b>x</b>|1050']);
  await expect(cell(page, 2, 0)).toHaveText('<b>x</b>');
  await pressKeys(page, 'Escape', 'Tab');
  await expect(page.locator('.sheet-input')).not.toBeFocused();
  const display = await context.newPage();
  await open(display, wall.url);
  await expect(panel(display, 'sum')).toContainText('1,069.9');
});

test('an input method keeps its first letter, its Enter and its Esc', async ({ page, keywall }) => {
  const wall = await keywall();
  await put(wall, 'a|b', 'old|kept');
  await openTargets(page, wall);
  await cell(page, 1, 0).click();
  const first = await spell(page, 'chongya');
  await expect(page.locator('.sheet-input')).toHaveValue('chongya');
  await first('冲压', 'Enter');
  const dropped = await spell(page, 'x');
  await dropped('', 'Escape');
  const second = await spell(page, 'chejian');
  await second('车间');
  await pressKeys(page, 'Tab');
  // A word that is given up leaves the cell as it was.
  const givenUp = await spell(page, 'x');
  await givenUp('', 'Escape');
  await save(page);
  expect(await stored(wall)).toEqual(['a|b', '冲压车间|kept']);
});

test('cells are pasted whole and into the middle, copied, and undone', async ({ page, keywall }) => {
  const wall = await keywall();
  await create(page, wall);
  await paste(page, 'May\t\t\r\nline\ttarget\tnote\r\n007\t1,200.50\t"two\nlines"\r\n008\t5\t\r\n');
  await expect(page.locator('.toast')).toContainText('Left out, above the headings: May');
  await cell(page, 2, 1).click();
  await paste(page, '6\tx\ty\r\n7\t\tz\r\n');
  await press(page, 'Save');
  await expect(page.locator('.toast')).toContainText('Column D needs a name');
  await pressKeys(page, 'd', 'Enter');
  await save(page);
  const pasted = ['line|target|note|d', '007|1,200.50|two\nlines|', '008|6|x|y', '|7||z'];
  expect(await stored(wall)).toEqual(pasted);

  await drag(cell(page, 1, 0), cell(page, 2, 1));
  await pressKeys(page, 'Control+x');
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/^007\t1,200.50\r?\n008\t6\r?\n$/);
  await expect(cell(page, 1, 0)).toHaveText('');
  await pressKeys(page, 'Control+z');
  await expectSaved(page);
  await pressKeys(page, 'Control+y');
  await expect(cell(page, 1, 0)).toHaveText('');
});

test('rows and columns are inserted, removed and renamed, and the table is deleted', async ({ page, keywall }) => {
  const wall = await keywall();
  await put(wall, 'a|b|c', '1|2|3', '4|5|6', '7|8|9');
  await openTargets(page, wall);
  await drag(cell(page, 1, -1), cell(page, 2, -1));
  await press(page, 'Remove rows');
  await cell(page, 1, 1).click();
  await press(page, 'Remove columns');
  await press(page, 'Insert row');
  await pressKeys(page, 'x');
  await press(page, 'Insert column left');
  await pressKeys(page, 'n', 'Enter');
  await cell(page, 0, 0).dblclick();
  await pressKeys(page, '2');
  await save(page);
  expect(await stored(wall)).toEqual(['a2|n|c', '||x', '7||9']);
  await press(page, 'Delete table');
  await press(dialog(page), 'Delete');
  await expect(page.getByText('No tables yet.')).toBeVisible();
});

test("a workbook's sheet is chosen, and its total and its error are not saved unnoticed", async ({ page, keywall }) => {
  const wall = await keywall();
  await create(page, wall);
  await upload(page.getByRole('button', { name: 'Upload' }), WORKBOOK);
  await press(dialog(page), '五月');
  await expect(dialog(page)).toContainText('Left out, above the headings: 五月生产目标');
  await press(dialog(page), 'Use these rows');
  await pressKeys(page, 'Control+s');
  await expect(dialog(page)).toContainText('Row 4, “合  计”, looks like a total');
  await expect(dialog(page)).toContainText('#DIV/0!');
  await press(dialog(page), 'Go back');
  await pressKeys(page, 'x');
  await expect(page.locator('.sheet-input')).toHaveValue('x');
  await pressKeys(page, 'Escape');
  const { violations } = await new AxeBuilder({ page }).withTags(['wcag2a', 'wcag2aa']).analyze();
  expect(violations).toEqual([]);
  await press(page, 'Remove totals');
  await press(page, 'Empty these cells');
  await save(page);
  expect(await stored(wall)).toEqual([
    '车间|编号|日期|产量 计划|产量 实际|完成率|单价',
    '冲压|007|2030-05-03|1200|1020|85.0%|19.90',
    '冲压|008|2030-05-04|800|760|95.0%|0.30',
    '焊装|009|2030-05-05|0|0||1234.50',
  ]);
});

test('a GBK file takes one click, and decimal commas another', async ({ page, keywall }) => {
  const wall = await keywall();
  await create(page, wall);
  const lineInGbk = Buffer.from('b2facfdf', 'hex');
  await upload(
    page.getByRole('button', { name: 'Upload' }),
    csv(Buffer.concat([lineInGbk, Buffer.from(';b\r\nx;1.234')])),
  );
  await expect(dialog(page)).toContainText('the file is not UTF-8 text');
  await press(dialog(page), 'GBK (Chinese Excel)');
  await press(dialog(page), 'Use these rows');
  await expect(page.locator('[data-doubt="comma"]')).toContainText('“1.234” may mean 1234');
  await press(page, 'Use decimal points');
  await save(page);
  expect(await stored(wall)).toEqual(['产线|b', 'x|1234']);
});

test("nobody's edits are lost unasked", async ({ page, keywall }) => {
  const wall = await keywall();
  await put(wall, 'a', 'first');
  await openTargets(page, wall);
  await put(wall, 'a', 'second');
  await expect(cell(page, 1, 0)).toHaveText('second');

  await pressKeys(page, 'ArrowDown', 'm', 'Enter');
  await page.getByRole('link', { name: 'Health' }).click();
  await page.getByRole('link', { name: 'Tables' }).click();
  await press(page, 'New table');
  await expect(dialog(page)).toContainText('Your unsaved changes to targets will be lost.');
  await press(dialog(page), 'Go back');
  const asked = page.waitForEvent('dialog');
  await page.evaluate(() => void setTimeout(() => location.reload()));
  expect((await asked).type()).toBe('beforeunload');
  await (await asked).dismiss();

  await put(wall, 'a', 'theirs');
  await press(page, 'Save');
  await expect(dialog(page)).toContainText('someone else has saved this table');
  await press(dialog(page), 'Load theirs');
  await expect(cell(page, 1, 0)).toHaveText('theirs');
  await press(page.locator('.sheet-editor'), 'Undo');
  await expect(cell(page, 1, 0)).toHaveText('m');
  await wall.send('lists/targets', [{ a: 1 }], 'PUT');
  await press(page, 'Save');
  await expect(dialog(page)).toContainText('a program has replaced the rows');
  await press(dialog(page), 'Save mine over it');
  await expectSaved(page);
  expect(await stored(wall)).toEqual(['a', 'm']);
});

test("a new table's name may not be a filled list's, and a program's is asked about", async ({ page, keywall }) => {
  const wall = await keywall('lists.filled = { command = ["echo", "[]"], every = "1h" }');
  await wall.send('lists/featured', [1], 'PUT');
  await askForNew(page, wall, 'filled');
  await expect(dialog(page)).toContainText('The settings file fills a list of this name.');
  await type(dialog(page).getByLabel('Name'), 'featured');
  await pressKeys(page, 'Enter');
  await expect(dialog(page)).toContainText('A program has put a list named featured.');
});

test('a full table draws only the rows in sight, and takes nothing more', async ({ page, keywall }) => {
  const wall = await keywall();
  await create(page, wall);
  const row = (number) => Array.from({ length: 50 }, (_, column) => `r${number}c${column}`).join('\t');
  await paste(page, Array.from({ length: 5001 }, (_, number) => row(number)).join('\r\n'));
  await expect(page.getByText('Rows: 5,000. Columns: 50.')).toBeVisible();
  await pressKeys(page, 'Control+End');
  await expect(cell(page, 5000, 49)).toBeInViewport();
  expect(await page.getByRole('row').count()).toBeLessThan(50);
  await paste(page, 'a\r\nb\r\n');
  await expect(page.locator('.toast')).toContainText('at most 5,000 rows');
  await press(page, 'Insert column right');
  await expect(page.locator('.toast')).toContainText('at most 50 columns');
  await paste(page, 'x'.repeat(501));
  await expect(page.locator('.toast')).toContainText('more than 500 characters');
  await pressKeys(page, 'z', 'Enter');
  await cell(page, 4990, 48).hover();
  await page.mouse.wheel(0, -3200);
  await cell(page, 4890, 48).click();
  await pressKeys(page, 'y');
  await save(page);
  const saved = await stored(wall);
  expect(saved[4890]).toMatch(/\|r4890c47\|y\|r4890c49$/);
  expect(saved[5000]).toMatch(/^r5000c0\|.*\|r5000c48\|z$/);
});

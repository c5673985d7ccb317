// What a person does with a keyboard and a pointer. Playwright's shortcuts set a value without the events that lead to
// it, so they pass on a form that takes no typing; the linter refuses them.

import { expect } from '@playwright/test';

/** The key code that a browser reports while an input method has the keyboard. */
const INPUT_METHOD_KEY = 229;

/** Clicks the button with exactly this name. */
export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();

/** Strikes each key in turn, wherever the focus is. */
export async function pressKeys(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function enterAndEmpty(field) {
  await field.click();
  await expect(field).toBeFocused();
  if (await field.inputValue()) await pressKeys(field.page(), 'Control+a', 'Backspace');
}

/** Clicks a field, deletes what it holds, and types. */
export async function type(field, text) {
  await enterAndEmpty(field);
  await field.page().keyboard.type(text);
  await expect(field).toHaveValue(text);
}

/**
 * Spells a word into an input method, letter by letter, and leaves it open. Chromium only.
 * Returns `commit(text, key)`, which takes a candidate, or with no text gives the word up.
 */
export async function spell(page, spelling) {
  const session = await page.context().newCDPSession(page);
  const keyDown = (key) =>
    session.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key, windowsVirtualKeyCode: INPUT_METHOD_KEY });
  const show = (text) =>
    session.send('Input.imeSetComposition', { text, selectionStart: text.length, selectionEnd: text.length });
  for (let length = 1; length <= spelling.length; length++) {
    await keyDown('Process');
    await show(spelling.slice(0, length));
  }
  return async (text, key = 'Process') => {
    await keyDown(key);
    await (text ? session.send('Input.insertText', { text }) : show(''));
    await session.detach();
  };
}

/** As `type`, through an input method's composition events. */
export async function compose(field, text, spelling = 'pinyin') {
  await enterAndEmpty(field);
  const commit = await spell(field.page(), spelling);
  await commit(text);
  await expect(field).toHaveValue(text);
}

/** Types `2090-01-31 20:05` into a date and time field, part by part, as an American browser orders them. */
export async function typeTime(field, time) {
  const [year, month, day, hour, minute] = time.split(/\D/);
  const { keyboard } = field.page();
  await field.click({ position: { x: 14, y: 14 } });
  await keyboard.type(`${month}${day}${year}`);
  await keyboard.press('Tab');
  await keyboard.type(`${String(hour % 12 || 12).padStart(2, '0')}${minute}${hour < 12 ? 'A' : 'P'}`);
  await expect(field).toHaveValue(time.replace(' ', 'T'));
}

/** Opens a drop-down list, and walks to the option with this label. */
export async function choose(list, label) {
  await list.click();
  const labels = await list.locator('option').allTextContents();
  expect(labels).toContain(label);
  await pressKeys(list.page(), 'Home', ...Array(labels.indexOf(label)).fill('ArrowDown'), 'Enter');
}

/** Clicks a button that asks for a file, and answers with `{ name, mimeType, buffer }` or a path. */
export async function upload(button, file) {
  const asked = button.page().waitForEvent('filechooser');
  await button.click();
  await (await asked).setFiles(file);
}

/** Drags from the middle of one element to a place in another, given as shares of its width and height. */
export async function drag(from, to, place = { x: 0.5, y: 0.5 }) {
  const { mouse } = from.page();
  await from.hover();
  await mouse.down();
  const end = await to.boundingBox();
  await mouse.move(end.x + end.width * place.x, end.y + end.height * place.y, { steps: 5 });
  await mouse.up();
}

/** Puts text on the system's clipboard, as another program would, and strikes Ctrl+V. Chromium only. */
export async function paste(page, text) {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.evaluate((copied) => navigator.clipboard.writeText(copied), text);
  await page.keyboard.press('Control+v');
}

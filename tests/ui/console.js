// Helpers that the console's tests share.

import { expect } from './fixtures.js';

/** The id of a panel that the editor made goes on with a random part. */
const withId = (attribute, id) => `[${attribute}="${id}"], [${attribute}^="${id}_"]`;

export const tile = (page, id) => page.locator(withId('data-tile', id));
export const onWall = (page, id) => page.locator(withId('data-panel', id));
export const previewed = (page, id) => onWall(page.frameLocator('iframe'), id);
/** The published wall, with those random parts left out. */
export const plainly = (wall) => JSON.parse(JSON.stringify(wall).replace(/(?<!"name)_[0-9a-z]{8}(?=[" ])/g, ''));
/** The part of a form for one option. */
export const option = (scope, name) => scope.locator(`[data-option="${name}"]`).first();
export const dialog = (page) => page.locator('dialog[open]').last();
export const published = async (wall) => (await wall.send('wall', undefined, 'GET')).wall;

/** Opens the fold with this heading, unless it is open. */
export async function unfold(scope, heading) {
  const summary = scope.locator('summary', { hasText: heading }).first();
  if (!(await summary.evaluate((element) => element.parentElement.open))) await summary.click();
}

export async function publish(page) {
  await page.locator('.publishing .primary').click();
  await expect(page.locator('.publishing .state')).toHaveText(/^(Revision|版本) \d/);
}

export function fillApplication(redis) {
  redis.run('ZADD', 'park:energy:rank', '4820', 'Data centre', '3175', 'Laboratories', '2240', '<img src=x>');
  redis.run('SET', 'park:today', '{"visitors":12846,"cars":1932}');
  for (const [n, name] of ['Chillers', 'Pumps', 'Servers'].entries()) {
    redis.run('HSET', `device:${n}`, 'name', name, 'temperature', `${20 + n}`, 'site', 'North');
  }
}

export const PICTURE = {
  name: '<b>平面图.svg',
  mimeType: 'image/svg+xml',
  buffer: Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 2"><path d="M0 0h4v2z"/></svg>'),
};
const stat = (field) => ({ kind: 'stat', key: 'park:today', field, title: field });
/** Needs `fillApplication`. */
export const TWO = { panels: { a: stat('visitors'), b: stat('cars') }, screens: { lobby: { areas: ['a b'] } } };

/** Publishes a wall that has the panel `a` of `TWO`, and opens it in the editor. */
export async function edit(page, wall, document = TWO) {
  if (document) await wall.send('wall', { revision: 0, wall: document }, 'PUT');
  await page.goto(`${wall.url}/console`);
  await expect(previewed(page, 'a')).toContainText('12,846');
}

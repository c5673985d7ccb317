import { expect } from './fixtures.js';

export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
export const tile = (page, id) => page.locator(`[data-tile="${id}"]`);
export const previewed = (page, id) => page.frameLocator('iframe').locator(`[data-panel="${id}"]`);
export const dialog = (page) => page.locator('dialog[open]').last();
export const published = async (wall) => (await wall.send('wall', undefined, 'GET')).wall;

export async function publish(page) {
  await press(page, 'Publish');
  await expect(page.locator('.publishing .state')).toHaveText(/^Revision/);
}

export function fillApplication(redis) {
  redis.run('ZADD', 'park:energy:rank', '4820', 'Data centre', '3175', 'Laboratories', '2240', '<img src=x>');
  redis.run('SET', 'park:today', '{"visitors":12846,"cars":1932}');
  for (const [n, name] of ['Chillers', 'Pumps', 'Servers'].entries()) redis.run('HSET', `device:${n}`, 'name', name, 'temperature', `${20 + n}`, 'site', 'North');
}

export async function dragTo(page, from, to, position = { x: 0.5, y: 0.5 }) {
  const [start, end] = [await from.boundingBox(), await to.boundingBox()];
  await page.mouse.move(start.x + start.width / 2, start.y + start.height / 2);
  await page.mouse.down();
  await page.mouse.move(end.x + end.width * position.x, end.y + end.height * position.y, { steps: 5 });
  await page.mouse.up();
}

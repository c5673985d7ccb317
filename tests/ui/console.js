import { expect } from './fixtures.js';
import { press } from './hands.js';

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

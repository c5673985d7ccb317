// The manual's beacon, which counts a site's page views.

import { readFileSync } from 'node:fs';
import { expect, test } from './fixtures.js';
import { freePort } from './servers.js';

/** Each path of a site, and the id that it counts under. */
const PATHS = [
  ['/', '/'],
  ['/pricing?plan=a#top', '/pricing'],
  ['/sale-50%-off', '/sale-50%-off'],
  ['/五折-50%-off', '/五折-50%-off'],
  ['/gbk-%D6%D0%CE%C4', '/gbk-%D6%D0%CE%C4'],
  ['/a b/c%2Fd', '/a b/c%2Fd'],
  ['/line%0Abreak', '/line%0Abreak'],
  [`/${'页'.repeat(90)}`, `/${'页'.repeat(90)}`],
  [`/${'😀'.repeat(400)}`, `/${'😀'.repeat(255)}`],
];

test("the manual's beacon counts any path", async ({ page, keywall, launch }) => {
  const wall = await keywall();
  const port = await freePort();
  const snippet = readFileSync('docs/api.md', 'utf8')
    .match(/<script>[^]*?<\/script>/)[0]
    .replace('https://wall.example.com', wall.url);
  await launch(port, [
    'node',
    '-e',
    `require('http').createServer((_, r) => r.end(process.argv[1])).listen(${port}, '127.0.0.1')`,
    `<html>${snippet}`,
  ]);
  for (const [path, id] of PATHS) {
    await page.goto(`http://localhost:${port}${path}`);
    await expect.poll(() => wall.send(`views/${encodeURIComponent(id)}`, undefined, 'GET')).toEqual({ id, total: 1 });
  }
});

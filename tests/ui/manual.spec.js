// Runs each example of docs/panels.md as it is written. With KEYWALL_PICTURES set, saves the manual's pictures.

import { readFileSync, readdirSync } from 'node:fs';
import { expect, open, test } from './fixtures.js';
import { freePort, runToEnd } from './servers.js';

const files = Object.fromEntries(readdirSync('docs/examples').map((name) => [name, readFileSync(`docs/examples/${name}`)]));
const sections = readFileSync('docs/panels.md', 'utf8').split('\n## ').slice(1);
const block = (section, language) => section.match(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's'))?.[1] ?? '';

async function expectAllDrawn(page, panels) {
  await expect(page.locator('.panel.has-data[data-state=live]:not(.is-empty)')).toHaveCount(panels);
  await expect(page.locator('.plan:not(:has(.tag)), .image:not(:has(img)), .frame:not(:has(iframe))')).toHaveCount(0);
  await expect(page.locator('.note:visible')).toHaveCount(0);
}

async function save(page, picture, name) {
  if (!process.env.KEYWALL_PICTURES) return;
  await page.waitForLoadState('networkidle');
  await picture.screenshot({ path: `docs/images/${name}.png`, animations: 'disabled' });
}

test('the manual has a section and a picture for every kind', () => {
  const kinds = readdirSync('static/panels').filter((name) => name.endsWith('.css') && name !== 'featured.css').map((name) => name.slice(0, -4));
  expect(sections.map((section) => section.split('\n')[0]).sort()).toEqual(kinds.sort());
  expect(readdirSync('docs/images')).toEqual(expect.arrayContaining(kinds.map((kind) => `${kind}.png`)));
});

for (const section of sections) {
  const kind = section.split('\n')[0];
  test(`the manual's ${kind} works`, async ({ page, keywall, redis, launch }) => {
    const port = await freePort();
    if (kind === 'frame') await launch(port, ['python3', '-m', 'http.server', '--bind', '127.0.0.1', `${port}`], files);
    const settings = block(section, 'toml').replace(':8000', `:${port}`);
    const id = settings.match(/\[panels\.(\w+)\]/)[1];
    const wall = await keywall(`${settings}\n[screens.s]\nareas = ["${id} .", ". ."]\ncolumns = [2, 3]\nrows = [3, 4]`, [], { files });
    const tools = `set -e; redis-cli() { command redis-cli -e -p ${redis.port} "$@"; }; curl() { command curl -fsS --noproxy '*' "$@"; }`;
    runToEnd('bash', ['-c', `${tools}\n${block(section, 'sh').replaceAll('http://127.0.0.1:8080', wall.url)}`]);
    await open(page, wall.url);
    await expectAllDrawn(page, 1);
    await expect(page.locator('.panel')).toHaveAttribute('data-kind', kind);
    await save(page, page.locator('.panel'), kind);
  });
}

test("the lobby example fills a screen with an application's own keys", async ({ page, keywall, redis }) => {
  runToEnd('bash', ['docs/examples/park.sh', '-p', `${redis.port}`]);
  const wall = await keywall(files['park.toml'], [], { files });
  await open(page, wall.url);
  await expectAllDrawn(page, 10);
  await expect(page.locator('[data-panel=online] .headline')).toHaveText('98.4%');
  await save(page, page, 'park');
});

// Runs the examples of docs/panels.md, the README and the Chinese guide as they are written. With KEYWALL_PICTURES set,
// saves the manual's pictures.

import { readFileSync, readdirSync } from 'node:fs';
import { expect, open, test } from './fixtures.js';
import { fileServerCommand, freePort, runToEnd } from './servers.js';

const files = Object.fromEntries(
  readdirSync('docs/examples').map((name) => [name, readFileSync(`docs/examples/${name}`)]),
);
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
  const kinds = readdirSync('static/panels')
    .filter((name) => name.endsWith('.css') && name !== 'featured.css')
    .map((name) => name.slice(0, -4));
  expect(sections.map((section) => section.split('\n')[0]).sort()).toEqual(kinds.sort());
  expect(readdirSync('docs/images')).toEqual(expect.arrayContaining(kinds.map((kind) => `${kind}.png`)));
});

for (const section of sections) {
  const kind = section.split('\n')[0];
  test(`the manual's ${kind} works`, async ({ page, keywall, redis, launch }) => {
    const port = await freePort();
    if (kind === 'frame') await launch(port, fileServerCommand(port), files);
    const settings = block(section, 'toml').replace(':8000', `:${port}`);
    const id = settings.match(/\[panels\.(\w+)\]/)[1];
    const wall = await keywall(
      `${settings}\n[screens.s]\nareas = ["${id} .", ". ."]\ncolumns = [2, 3]\nrows = [3, 4]`,
      [],
      { files },
    );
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

test("the README's two readings reach the default screen", async ({ page, keywall, broker }) => {
  const wall = await keywall('', broker.flags);
  await open(page, wall.url);
  const commands = readFileSync('README.md', 'utf8').match(/```sh\n(mosquitto_pub.*?)```/s)[1];
  const local = commands
    .replace('mosquitto_pub', `$& -h 127.0.0.1 -p ${broker.port}`)
    .replace('curl http://127.0.0.1:8080', `curl --noproxy '*' ${wall.url}`);
  runToEnd('bash', ['-ec', local]);
  await expect(page.locator('[data-row]', { hasText: 'lab' })).toContainText('21.5');
  await expect(page.locator('[data-row]', { hasText: 'hall' })).toContainText('19.5');
});

test("the Chinese guide's steps make a first screen from an application's Redis", async ({ page, keywall, redis }) => {
  const guide = readFileSync('docs/guide.zh.md', 'utf8').split('\n## ');
  const settings = (section) =>
    `language = "zh"\n${block(section, 'toml')}`
      .replace(/^mqtt.*/m, '')
      .replace(':密码@10.0.0.5:6379/0', `127.0.0.1:${redis.port}/3`);
  redis.run('-n', '3', 'ZADD', 'park:energy:rank', '4820', '数据中心', '3175', '实验楼');
  expect(settings(guide[2]), 'the examples name other machines').not.toContain('10.0.0.');
  const wall = await keywall(settings(guide[2]));
  await page.goto(`${wall.url}/console`);
  for (const [, name] of guide[2].matchAll(/点“(.+?)”/g)) {
    await page.getByRole('button', { name, exact: true }).click();
    await expect(page.frameLocator('iframe').locator('[data-kind=bars]')).toContainText('数据中心');
  }
  await expect(page.locator('.publishing .state')).toHaveText(/^版本/);
  await open(page, wall.url);
  await expect(page.locator('[data-kind=bars]')).toContainText('数据中心');

  await page.goto(`${wall.url}/console`);
  await page.getByRole('button', { name: /点“(.+?)”/.exec(guide[3])[1] }).click();
  await expect(page.locator('.offer', { hasText: 'park:energy:rank' })).toBeVisible();
});

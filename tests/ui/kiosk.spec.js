// `keywall kiosk` with a real Chromium. The roster tells whether a display really draws.

import { once } from 'node:events';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { drawsAnew, expectEnded, family, processes, shareOfCards, test } from './desktops.js';
import { expect } from './fixtures.js';
import { fileServerCommand, freePort, nginxBefore, waitFor } from './servers.js';

const opens = ({ log }) => log.match(/INFO opened/g)?.length;
const says = (kiosk, words) => waitFor(`"${words}"`, () => kiosk.log.includes(words));

function signal(kiosk, type, name) {
  const members = family(kiosk.child.pid).filter(({ command }) => command.includes(`--type=${type}`));
  expect(members).not.toEqual([]);
  for (const { pid } of members) process.kill(pid, name);
  return members;
}

async function stop(kiosk, name) {
  const members = family(kiosk.child.pid);
  kiosk.child.kill(name);
  const [code] = await once(kiosk.child, 'exit');
  await expectEnded(members);
  return code;
}

function script(server, body) {
  writeFileSync(join(server.dir, 'browser'), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return join(server.dir, 'browser');
}

test("the packaged unit shows the wall under cage, by the host's name, and leaves nothing when stopped", async ({
  keywall,
  unit,
}) => {
  const wall = await keywall();
  const cage = await unit('keywall-kiosk.service', wall);
  await drawsAnew(wall, hostname());
  await expect.poll(() => shareOfCards(cage, 'HEADLESS-1')).toBeGreaterThan(0.5);
  await stop(cage, 'SIGTERM');
});

test('a page that crashes or stops drawing gets a new browser, and a sound one is left alone', async ({
  keywall,
  kiosk,
}) => {
  const wall = await keywall();
  const sound = await kiosk([`${wall.url}/?name=sound`]);
  await drawsAnew(wall, 'sound');
  const tv = await kiosk([`${wall.url}/?name=tv`]);
  await drawsAnew(wall, 'tv');
  signal(tv, 'renderer', 'SIGKILL');
  await drawsAnew(wall, 'tv');
  expect(tv.log).toContain('the page crashed');

  // Scripts go on, and so does the socket. Only the picture stands still.
  const frozen = signal(tv, 'gpu-process', 'SIGSTOP');
  await drawsAnew(wall, 'tv');
  expect(tv.log).toContain('has drawn nothing for 30 s');
  await expectEnded(frozen);
  expect([opens(sound), opens(tv)]).toEqual([1, 3]);
});

test('a token is not in the process list, outlasts any stop, and can be renewed in a file', async ({
  keywall,
  kiosk,
}) => {
  const view = 'v+&;' + crypto.randomUUID();
  const write = 'w' + crypto.randomUUID();
  const renewed = 'n' + crypto.randomUUID();
  const secrets = { view, write, token: '' };
  const wall = await keywall('', ['--view-token-file', 'view', '--write-token-file', 'write'], { files: secrets });
  const folder = join(wall.dir, '显示 屏');
  const start = (query, ...more) =>
    kiosk([`${wall.url}/?name=tv${query}`, '--data-dir', folder, ...more], { LANG: 'C', LC_ALL: 'C' });

  const first = await start(`&token=${write}`);
  await drawsAnew(wall, 'tv', write);
  const shown = JSON.stringify(processes()) + first.log;
  expect([view, write].filter((token) => shown.includes(token.slice(-36)))).toEqual([]);
  await stop(first, 'SIGKILL');
  const [kept] = readdirSync(join(folder, 'kiosk-tokens')).map((name) => join(folder, 'kiosk-tokens', name));
  expect([readFileSync(kept, 'utf8'), statSync(kept).mode & 0o777]).toEqual([view, 0o600]);

  const second = await start('', '--token-file', join(wall.dir, 'token'));
  await drawsAnew(wall, 'tv', write);
  await wall.kill();
  for (const file of ['view', 'token']) wall.write(file, `\ufeff${renewed}\r\n`);
  await wall.start();
  await drawsAnew(wall, 'tv', write);
  expect(opens(second)).toBe(1);
  expect(await stop(second, 'SIGTERM')).toBe(0);

  await start('');
  await drawsAnew(wall, 'tv', write);
});

test("a browser that lands on a proxy's error page is led back", async ({ keywall, kiosk, launch }) => {
  const wall = await keywall('', ['--base-path', '/wall', '--write-token', 'secret']);
  const port = await freePort();
  const nginx = await launch(port, ...nginxBefore(wall, port));
  // The server goes away between keywall's look and the browser's.
  const browser = script(wall, `kill -9 ${wall.child.pid}\nexec chromium "$@"`);
  const tv = await kiosk([`http://127.0.0.1:${port}/wall/?name=tv`, '--browser', browser]);
  await says(nginx, 'GET /wall/?name=tv');
  await wall.start();
  await drawsAnew(wall, 'tv', 'secret');
  expect(tv.log).toContain('the browser shows an error');
  expect(opens(tv)).toBe(1);
});

test("a browser that lands on a portal's page is led back once the wall is there", async ({
  keywall,
  kiosk,
  launch,
}) => {
  const wall = await keywall();
  await wall.kill();
  const portal = await launch(wall.port, fileServerCommand(wall.port));
  const tv = await kiosk([`${wall.url}/?name=tv`]);
  await says(portal, 'favicon');
  await portal.kill();
  await wall.start();
  await drawsAnew(wall, 'tv');
  expect(opens(tv)).toBe(1);
});

test('a browser that cannot start does not fill the disk, and is tried until it can', async ({ keywall, kiosk }) => {
  const wall = await keywall();
  const metrics = join(wall.dir, 'display/kiosk/BrowserMetrics');
  const browser = script(
    wall,
    `[ -e ${wall.dir}/mended ] && exec chromium "$@"
ls ${metrics}/* >&2; mkdir -p ${metrics}; touch ${metrics}/$$.pma; exit 1`,
  );
  const tv = await kiosk([`${wall.url}/?name=tv`, '--browser', browser, '--data-dir', join(wall.dir, 'display')]);
  await waitFor('three starts', () => opens(tv) >= 3);
  wall.write('mended', '');
  await drawsAnew(wall, 'tv');
  expect(tv.log).not.toContain('.pma');
});

test('a wrapper that closes the DevTools pipe still gets the wall', async ({ keywall, kiosk }) => {
  const wall = await keywall();
  const tv = await kiosk([`${wall.url}/?name=tv`, '--browser', script(wall, 'exec chromium "$@" 3<&- 4>&-')]);
  await drawsAnew(wall, 'tv');
  expect(tv.log).toContain('takes no DevTools pipe');
  expect(await stop(tv, 'SIGTERM')).toBe(0);
});

test("the manual's two monitors each get their screen under sway", async ({ keywall, unit }) => {
  const wall = await keywall(
    'screens.lobby.areas = ["readings"]\nscreens.ops = { areas = ["queues"], theme = "light" }',
  );
  const config = /```text\n(# \/etc\/keywall\/monitors\.conf[^`]*)/
    .exec(readFileSync('docs/kiosk.md', 'utf8'))[1]
    .replaceAll('HDMI-A-', 'HEADLESS-');
  const sway = await unit('keywall-kiosk-monitors.service', wall, { monitors: 2, files: { 'monitors.conf': config } });
  const shown = await Promise.all([1, 2].map((number) => drawsAnew(wall, `${hostname()}-HEADLESS-${number}`)));
  expect(shown.map(({ screen }) => screen)).toEqual(['lobby', 'ops']);
  const windowsOf = (node) =>
    node.app_id ? [`${node.app_id} ${node.fullscreen_mode}`] : node.nodes.flatMap(windowsOf);
  const outputs = () => sway.tellSway('--type', 'get_tree').nodes.filter(({ name }) => name.startsWith('HEADLESS'));
  await expect
    .poll(() => Object.fromEntries(outputs().map((output) => [output.name, windowsOf(output)])))
    .toEqual({
      'HEADLESS-1': ['keywall-HEADLESS-1 1'],
      'HEADLESS-2': ['keywall-HEADLESS-2 1'],
    });
  await expect.poll(() => shareOfCards(sway, 'HEADLESS-1')).toBeGreaterThan(0.5);
  expect(opens(sway)).toBe(2);

  // sway's programs are not its children.
  const kiosks = processes().filter(({ command }) => command.startsWith('keywall kiosk') && command.includes(wall.url));
  expect(kiosks).toHaveLength(2);
  const members = kiosks.flatMap(({ pid }) => family(pid));
  process.kill(kiosks[0].pid, 'SIGKILL');
  // With sway gone, systemd starts it all again.
  await expectEnded([...members, { pid: sway.child.pid }]);
});

test('two kiosks fill a monitor each under X11, and one waits for a monitor that is away', async ({
  keywall,
  x11,
  kiosk,
}) => {
  const wall = await keywall();
  const start = (monitor) =>
    kiosk([wall.url, '--name', 'pc', '--monitor', monitor, '--data-dir', join(wall.dir, 'display')], x11.env);
  const windows = () =>
    [...x11.run('xwininfo', '-root', '-tree').matchAll(/"Chromium"\) +(\d{4}x\d+)\S+ +(\S+)/gi)]
      .map(([, size, place]) => size + place)
      .sort();
  const [left, right] = await Promise.all(['left', 'right'].map(start));
  await Promise.all(['pc-left', 'pc-right'].map((name) => drawsAnew(wall, name)));
  await expect.poll(windows).toEqual(['1024x768+1280+0', '1280x720+0+0']);

  x11.run('xrandr', '--delmonitor', 'right');
  await says(right, 'there is no right; the monitors are left');
  expect(windows()).toEqual(['1280x720+0+0']);
  x11.run('xrandr', '--setmonitor', 'right', '1024/300x768/200+1280+0', 'none');
  await drawsAnew(wall, 'pc-right');
  await expect.poll(windows).toEqual(['1024x768+1280+0', '1280x720+0+0']);
  expect([opens(left), opens(right)]).toEqual([1, 2]);
});

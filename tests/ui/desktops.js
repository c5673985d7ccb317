// Compositors with no hardware, and `keywall kiosk` under them.

import { once } from 'node:events';
import { chownSync, copyFileSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { test as base, expect } from './fixtures.js';
import { BINARY, Server, runToEnd, waitFor } from './servers.js';

const NOBODY = 65534;
const WAYLAND = /^wayland-\d+$/;

const lines = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

export function processes() {
  const rows = runToEnd('ps', ['-eww', '-o', 'pid=,ppid=,stat=,args='])
    .toString()
    .matchAll(/^ *(\d+) +(\d+) +([^Z\s]\S*) +(.*)$/gm);
  return [...rows].map(([, pid, parent, , command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

/** A program and all that it has started. */
export function family(pid, all = processes()) {
  return [
    ...all.filter((one) => one.pid === pid),
    ...all.filter(({ parent }) => parent === pid).flatMap((child) => family(child.pid, all)),
  ];
}

export async function expectEnded(members) {
  await expect.poll(() => processes().filter(({ pid }) => members.some((member) => member.pid === pid))).toEqual([]);
}

/** Waits until the roster says that a display has drawn, over a connection made after this call. */
export async function drawsAnew(wall, name, token = '') {
  const since = Date.now();
  const roster = async () => (await wall.send(`displays?token=${token}`, undefined, 'GET')).displays;
  const isNew = (display) =>
    display.name === name && display.online && display.connected_at > since && display.painted_at > since;
  return waitFor(`${name} to draw`, async () => (await roster()).find(isNew), 90_000);
}

const socketOf = ({ dir }, pattern) =>
  readdirSync(dir)
    .filter((name) => pattern.test(name))
    .map((name) => join(dir, name))[0];

/** Returns its socket. cage and sway refuse to run as root. */
async function startCompositor(server, command, env = {}) {
  const isRoot = process.getuid() === 0;
  if (isRoot) chownSync(server.dir, NOBODY, NOBODY);
  server.command = [
    ...(isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : []),
    ...command,
  ];
  server.env = { WLR_BACKENDS: 'headless', WLR_RENDERER: 'pixman', XDG_RUNTIME_DIR: server.dir, ...env };
  await server.start();
  return waitFor(`${command[0]} to listen`, () => {
    if (server.child.exitCode !== null) throw new Error(server.log);
    return socketOf(server, WAYLAND);
  });
}

export const test = base.extend({
  /** `keywall kiosk`, with a Chromium that needs no display unless `env` names one. */
  kiosk: async ({ launch }, use, testInfo) => {
    const kiosks = [];
    await use(async (words, env = {}) => {
      const flags = env.DISPLAY ? [] : ['--', '--headless'];
      return kiosks[kiosks.push(await launch(null, [BINARY, 'kiosk', ...words, ...flags], {}, env)) - 1];
    });
    for (const { log } of kiosks) await testInfo.attach('kiosk', { body: log.replace(/^\[.*\n/gm, '') });
    // A browser that still writes would keep its folder from being removed.
    const members = kiosks
      .filter(({ child }) => child.exitCode === null && !child.signalCode)
      .flatMap(({ child }) => family(child.pid));
    await Promise.all(kiosks.map((kiosk) => kiosk.kill()));
    await expectEnded(members);
  },

  /** Runs a packaged unit's command with its variables, as systemd would, but on headless monitors. */
  // eslint-disable-next-line no-empty-pattern
  unit: async ({}, use) => {
    const unit = new Server(null, []);
    const outer = new Server(null, []);
    await use(async (file, wall, { files = {}, monitors = 1 } = {}) => {
      const localize = (text) =>
        text
          .replaceAll('%H', hostname())
          .replace(/http:\/\/[\d.]+:8080/g, wall.url)
          .replace(/\/etc\/keywall|\/usr\/bin(?=\/keywall)/g, unit.dir);
      const text = localize(readFileSync(`packaging/${file}`, 'utf8'));
      const settings = localize(readFileSync('packaging/kiosk.env', 'utf8'));
      const variables = [
        ...lines(text, /^Environment=(.*)$/gm).flatMap((line) => line.split(' ')),
        ...lines(settings, /^(\w+=.*)$/gm),
      ];
      const command = lines(text, /^ExecStart=(.*)$/gm)[0].split(' ');
      for (const [name, content] of Object.entries(files)) unit.write(name, localize(content));
      copyFileSync(BINARY, join(unit.dir, 'keywall'));
      // Not every machine that runs tests lets Chromium make its sandbox.
      writeFileSync(join(unit.dir, 'browser'), '#!/bin/sh\nexec chromium --no-sandbox "$@"\n', { mode: 0o755 });
      const env = {
        ...Object.fromEntries(variables.map((pair) => pair.split(/=(.*)/, 2))),
        WLR_HEADLESS_OUTPUTS: `${monitors}`,
        PATH: `${unit.dir}:${process.env.PATH}`,
        KEYWALL_BROWSER: join(unit.dir, 'browser'),
      };
      // cage's own screenshots miss a full-screen window, so sway plays its monitor.
      const sway = command[0].endsWith('cage') ? outer : unit;
      if (sway === outer) {
        outer.write('config', 'xwayland disable\nswaybg_command -\ndefault_border none\n');
        Object.assign(env, {
          WLR_BACKENDS: 'wayland',
          WAYLAND_DISPLAY: await startCompositor(outer, ['sway', '--config', 'config']),
        });
      }
      await startCompositor(unit, command, env);
      unit.run = (...words) => runToEnd('env', [`WAYLAND_DISPLAY=${socketOf(sway, WAYLAND)}`, ...words]);
      unit.tellSway = (...words) =>
        JSON.parse(runToEnd('swaymsg', ['--raw', '--socket', socketOf(sway, /^sway-ipc/), ...words]));
      return unit;
    });
    await Promise.all([unit.remove(), outer.remove()]);
  },

  /** An X server with a window manager, and the monitors `left` and `right`. */
  x11: async ({ launch }, use) => {
    const server = await launch(null, [
      'Xvfb',
      '-displayfd',
      '1',
      '-noreset',
      '-nolisten',
      'tcp',
      '-screen',
      '0',
      '2304x768x24',
    ]);
    const env = { DISPLAY: `:${await waitFor('Xvfb', () => /^(\d+)$/m.exec(server.log)?.[1])}` };
    const run = (...words) => runToEnd('env', [`DISPLAY=${env.DISPLAY}`, ...words]).toString();
    run('xrandr', '--setmonitor', 'left', '1280/300x720/200+0+0', 'screen');
    run('xrandr', '--setmonitor', 'right', '1024/300x768/200+1280+0', 'none');
    const manager = await launch(null, ['openbox', '--startup', 'echo ready'], {}, env);
    await waitFor('openbox', () => manager.log.includes('ready'));
    await use({ env, run });
    // Lets it remove its socket.
    server.child.kill();
    await once(server.child, 'exit');
  },
});

/** The share of a Wayland monitor's pixels that have the colour of the wall's cards. */
export function shareOfCards(unit, monitor) {
  const picture = unit.run('grim', '-t', 'ppm', '-s', '0.25', '-o', monitor, '-');
  const pixels = picture
    .subarray(picture.indexOf('255\n') + 4)
    .toString('hex')
    .match(/.{6}/g);
  return pixels.filter((pixel) => pixel === '111922').length / pixels.length;
}

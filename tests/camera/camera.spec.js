// The manual's recipe for a camera, with ffmpeg's test picture as the camera.

import { readFileSync } from 'node:fs';
import { expect, open, panel, test } from '../ui/fixtures.js';
import { freePort, runToEnd } from '../ui/servers.js';

const RECIPE = readFileSync('docs/kiosk.md', 'utf8')
  .split('## A camera')[1]
  .match(/```toml\n(.*?)```/s)[1];

/** An RTSP server with a password, as a camera is. */
const cameraSettings = (port) => `rtspAddress: 127.0.0.1:${port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers: [{ user: viewer, pass: password, permissions: [{ action: read }, { action: publish }] }]
paths: { all_others: {} }`;

test('the camera plays in a frame, says when its picture stops, and comes back', async ({
  page,
  keywall,
  launch,
}, info) => {
  test.setTimeout(300_000);
  const cameraPort = await freePort();
  const playerPort = await freePort();
  const local = (text) =>
    text
      .replace('10.0.0.31', '127.0.0.1')
      .replace('10.0.0.20:554', `127.0.0.1:${cameraPort}`)
      .replace(/(10\.0\.0\.5)?:8888/g, `127.0.0.1:${playerPort}`);
  const settings = local(readFileSync('docs/examples/mediamtx.yml', 'utf8'));
  expect(settings + local(RECIPE), 'the examples name other machines').not.toContain('10.0.0.');

  await launch(cameraPort, ['mediamtx'], { 'mediamtx.yml': cameraSettings(cameraPort) });
  const filming =
    '-loglevel error -re -f lavfi -i testsrc=size=640x360:rate=15 -c:v libx264 -preset ultrafast -pix_fmt yuv420p -g 15 -f rtsp -rtsp_transport tcp';
  const sensor = await launch(null, ['ffmpeg', ...filming.split(' '), settings.match(/source: (.*)/)[1]]);
  const restreamer = await launch(playerPort, ['mediamtx'], { 'mediamtx.yml': settings });
  await open(page, `${(await keywall(`${local(RECIPE)}\n[screens.s]\nareas = ["gate readings"]`)).url}/?kiosk`);

  const player = panel(page, 'gate').locator('iframe').first().contentFrame();
  const expectToPlay = () =>
    expect(async () => {
      const frames = () =>
        player.locator('video').evaluate((video) => video.getVideoPlaybackQuality().totalVideoFrames);
      const before = await frames();
      await expect.poll(frames, { timeout: 5000 }).toBeGreaterThan(before + 30);
      await expect(player.locator('#message')).toBeEmpty({ timeout: 100 });
    }).toPass({ timeout: 90_000 });
  await expectToPlay();
  await page.screenshot({ path: info.outputPath('playing.png') });

  const statusFrom = (address) =>
    String(
      runToEnd('curl', [
        '-s',
        '--noproxy',
        '*',
        '--interface',
        address,
        '-o',
        '/dev/null',
        '-w',
        '%{http_code}',
        `http://127.0.0.1:${playerPort}/gate/index.m3u8`,
      ]),
    );
  expect({ listed: statusFrom('127.0.0.1'), other: statusFrom('127.0.0.2') }).toEqual({ listed: '200', other: '401' });

  // A camera that hangs keeps its connection open.
  process.kill(sensor.child.pid, 'SIGSTOP');
  const stoppedAt = Date.now();
  await expect(player.locator('#message')).toContainText('retrying', { timeout: 60_000 });
  console.log(`the frame said so ${Math.round((Date.now() - stoppedAt) / 1000)} s after the picture stopped`);
  await page.screenshot({ path: info.outputPath('stopped.png') });
  await sensor.kill();
  await sensor.start();
  await expectToPlay();

  await restreamer.kill();
  await expect(panel(page, 'gate').locator('.note')).toContainText(`127.0.0.1:${playerPort}`, { timeout: 60_000 });
  await restreamer.start();
  await expectToPlay();
});

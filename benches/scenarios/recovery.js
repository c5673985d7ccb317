// How soon the wall tells the truth after a fault, and after its end.

import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, waitFor } from '../../tests/ui/servers.js';
import { call } from '../rig.js';

/** Seconds from the end of `event` until the readings panel passes `test`. */
async function secondsUntil(server, event, test) {
  await sleep(1000 + Math.random() * 3000);
  await event();
  const started = performance.now();
  await waitFor('the panel to follow', async () => test(await call(server, 'panels/readings')));
  return (performance.now() - started) / 1000;
}

const is = (state) => (panel) => panel.state === state;

export const recovery = {
  title: 'seconds until the readings panel follows',
  async run(rig) {
    const redis = await rig.redis();
    const server = await rig.keywall(redis);
    const figures = {
      'Redis killed': await secondsUntil(server, () => redis.kill(), is('stale')),
      restarted: await secondsUntil(server, () => redis.start(), is('live')),
      frozen: await secondsUntil(server, () => redis.child.kill('SIGSTOP'), is('stale')),
      thawed: await secondsUntil(server, () => redis.child.kill('SIGCONT'), is('live')),
    };
    await call(server, 'readings', { t: 1 });
    return {
      ...figures,
      FLUSHALL: await secondsUntil(
        server,
        () => redis.client.flushall(),
        (panel) => panel.data.items.length === 0,
      ),
    };
  },
};

export const failover = {
  title: "seconds from Sentinel's promotion until the readings panel is live",
  async run(rig) {
    const primary = await rig.redis('--repl-diskless-sync-delay', '0');
    const port = await freePort();
    const replica = await rig.redis('--replicaof', '127.0.0.1', primary.port);
    await waitFor('the replica', async () =>
      (await replica.client.info('replication')).includes('master_link_status:up'),
    );
    const config = `port ${port}
bind 127.0.0.1
sentinel monitor wall 127.0.0.1 ${primary.port} 1
sentinel down-after-milliseconds wall 1000
`;
    await rig.start(port, ['redis-server', 'sentinel.conf', '--sentinel'], { 'sentinel.conf': config });
    const server = await rig.keywall({ url: `redis+sentinel://127.0.0.1:${port}/wall` });
    const promote = async () => {
      await primary.kill();
      await waitFor('the promotion', async () => (await replica.client.role())[0] === 'master');
    };
    return { seconds: await secondsUntil(server, promote, is('live')) };
  },
};

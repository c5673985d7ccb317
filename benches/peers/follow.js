// The peers' half of keywall's main job: hear a change, keep one LRANGE in flight, skip what is unchanged.
// Items are joined as they are, with no parsing or sorting, which is the fastest that it can be done.

import Redis from 'ioredis';

const KEY = 'keywall:{readings}';

/** Calls `publish` with each new message, and returns a function that gives the latest. */
export async function follow(port, publish) {
  const reader = new Redis(port, '127.0.0.1');
  const subscriber = new Redis(port, '127.0.0.1');
  let items = null;
  let message = '';
  let isReading = false;
  let isStale = false;
  async function refresh() {
    isStale = true;
    if (isReading) return;
    isReading = true;
    while (isStale) {
      isStale = false;
      const latest = (await reader.lrange(KEY, 0, 9)).join(',');
      if (latest === items) continue;
      items = latest;
      publish(
        (message = `{"type":"panel","id":"readings","kind":"readings","state":"live","at":${Date.now()},"data":{"items":[${items}]}}`),
      );
    }
    isReading = false;
  }
  await reader.config('SET', 'notify-keyspace-events', 'Klgx');
  await subscriber.on('message', refresh).subscribe(`__keyspace@0__:${KEY}`);
  await refresh();
  return () => message;
}

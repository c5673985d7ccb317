// A wall that has every kind of panel, with data that holds still and needs no second page.

import { FLOOR, collection, districts, picture } from './media-files.js';
import { fileServerCommand } from './servers.js';

const HOUR = 3600e3;
const DISTRICTS = ['North', 'East', '青川', 'Harbour', 'West', 'Hills'];

export const SCREENS = ['lists', 'charts', 'media'];

const CONFIG = `title = "Riverside Works 滨江工厂"
logo = "logo.svg"
background = "photo.svg"
metrics.temperature = { unit = "°C", warn_above = 30, critical_above = 40 }
panels.readings.length = 4
panels.stat = { key = "total", unit = "kWh" }
panels.goal = { kind = "stat", key = "total", format = "compact", target = 12000000, trend = false }
panels.table = { key = "orders", field = "done", target = 300 }
panels.gauge = { key = "load", unit = "%", warn_above = 80, target = 70 }
panels.bars = { key = "use", unit = "kWh", warn_above = 50000, target = 40000 }
panels.columns = { kind = "bars", key = "ties", style = "columns", limit = 12 }
panels.donut = { key = "use" }
panels.radar = { key = "scores" }
panels.chart = { key = "power", x = "time", field = "w", unit = "W", warn_above = 1400000 }
panels.empty = { kind = "stat", key = "nothing" }
panels.notice = { text = "Fire drill at 14:00" }
panels.ticker = { kind = "notice", key = "news", style = "ticker", title = "News" }
panels.plan = { key = "rooms", image = "floor.svg", unit = "°C", warn_above = 30, pins = { Hall = [20, 35], Lab = [80, 70], Store = [50, 10] } }
panels.map = { kind = "plan", key = "use", geojson = "map.json", unit = "kWh" }
panels.image = { images = "photo.svg" }
panels.frame = { url = "FRAME_URL" }
screens.lists = { areas = ["readings devices devices views", "alarms queues queues views", "alarms timeline timeline featured"], banner = false }
screens.charts.areas = ["stat chart chart gauge", "bars columns columns donut", "radar table goal empty"]
screens.media = { areas = ["plan plan map map", "image notice notice frame", "ticker ticker ticker ticker"], rows = [6, 3, 1] }`;

const FILES = {
  'logo.svg': picture('#2f7fd8'),
  'photo.svg': picture('#24506e', '<circle cx="200" cy="100" r="70" fill="#e6f4fe"/>'),
  'floor.svg': FLOOR,
  'map.json': collection(districts(DISTRICTS, 3)),
};

/** A page for the frame. It ends with the test. */
export async function startSite(launch, port) {
  await launch(port, fileServerCommand(port), { 'index.html': '<!doctype html><h1>Gate</h1>' });
  return `http://127.0.0.1:${port}/`;
}

export async function startEveryKind(keywall, redis, frameUrl) {
  const wall = await keywall(CONFIG.replace('FRAME_URL', frameUrl), [], { files: FILES });
  const earlier = Date.now() - 30.5 * 60e3;
  await wall.send(
    'readings',
    [21.5, 22, 35, 44, -3.25, 19].map((temperature, n) => ({
      device: `${['Boiler', '冷库'][n % 2]} ${n}`,
      temperature,
      ts: earlier + n,
    })),
  );
  for (const hours of [2.5, 3.5, 4.5]) {
    await wall.send('queues/mail/jobs', { payload: 1, type: 'Reminder', delay_ms: hours * HOUR });
  }
  await wall.send('views', { home: 1234567, '/prices': 45678, '/关于': 9 });
  await wall.send(
    'lists/featured',
    [
      { title: 'Valve', price: 12.5 },
      { title: '水泵', price: 4200 },
    ],
    'PUT',
  );
  redis.run('MSET', 'total', '9876543.21', 'load', '86');
  redis.run(
    'RPUSH',
    'orders',
    ...[1, 2, 3].map((n) => JSON.stringify({ order: `WO-${n}`, product: '减速机 R47', done: 120 * n })),
  );
  redis.run('ZADD', 'use', ...DISTRICTS.slice(0, 5).flatMap((name, n) => [`${12345 * (n + 1)}`, name]));
  redis.run('ZADD', 'ties', ...Array.from({ length: 12 }, (_, n) => ['7', `L${n}`]).flat());
  redis.run('HSET', 'scores', 'Safety', '9', 'Quality', '7', 'Cost', '4', 'Speed', '8', 'Morale', '6');
  redis.run(
    'RPUSH',
    'power',
    ...Array.from({ length: 24 }, (_, n) =>
      JSON.stringify({ time: Date.UTC(2026, 2, 2, n), w: 1e6 + 5e5 * Math.sin(n / 3) }),
    ),
  );
  redis.run('HSET', 'rooms', 'Hall', '21.5', 'Lab', '31');
  redis.run('RPUSH', 'news', 'The canteen closes at 13:30 today', '欢迎市领导莅临指导');
  return wall;
}

// Data with long, similar and Chinese names, for every kind that the fitting tests draw.

export const LONG = '三号楼地下二层东侧冷冻机房循环水泵出口压力传感器';
export const NOTICE =
  'The north entrance is closed on Friday from 14:00 to 18:00 for maintenance; please use the south gate.';
export const QUEUES = [
  'notifications-sms',
  'notifications-push',
  'notifications-email-digest',
  '订单超时自动取消与库存回滚队列',
];
export const PAGES = [
  '/products/shoes/red',
  '/products/shoes/blue',
  '/products/shoes/running/womens/trail/2030',
  '/产品/运动鞋/女款/越野跑鞋',
  '/',
];
export const DEVICES = ['A', 'B'].flatMap((building) =>
  [1, 2].flatMap((n) => [`building-${building}-east-wing-chiller-pump-outlet-${n}`, `${building}${LONG}${n}`]),
);

const stat = (id, more) => `panels.${id} = { kind = "stat", key = "${id}", ${more} }`;
export const SETTINGS = `title = "Riverside Science and Technology Park"
metrics.pressure = { unit = "Pa", warn_above = 1e5 }
panels.queues.warn_above = 100
${stat('power', 'title = "Power drawn by building A", unit = "kW", warn_above = 100')}
${stat('water', 'title = "三号楼地下二层东侧冷冻机房今日用水量", unit = "立方米", warn_below = 0')}
${stat('visits', 'title = "Visitors today"')}
${stat('money', 'title = "Turnover", unit = "thousand yuan a month", decimals = 2')}
panels.featured = { columns = ["title", "place", "price"], headings = ["Event", "Place", "Price"] }
`;

export async function fill(wall, redis) {
  const values = [101325.5, -40, 99999999.5, 21.5, 'door is open', 0.00012, 65535, 3];
  await wall.send(
    'readings',
    DEVICES.map((device, n) => ({ device, metric: n % 2 ? '出口压力平均值与峰值之差' : 'pressure', value: values[n] })),
  );
  await wall.send('readings', [{ device: 'TH-01', temperature: 21.5, humidity: 40, battery_voltage: 3.31 }]);
  for (const [n, queue] of QUEUES.entries()) {
    await wall.send(`queues/${queue}/jobs`, {
      payload: 1,
      type: `App\\Jobs\\SendWeeklyDigestToCustomer${n}`,
      delay_ms: n === 1 ? 47.5 * 3600e3 : 600e3 * (n + 1),
    });
    await wall.send(`queues/${queue}/jobs`, { payload: 1 });
  }
  redis.run('EVAL', "for n=1,12344 do redis.call('RPUSH',KEYS[1],n) end", '1', `keywall:queue:{${QUEUES[0]}}:ready`);
  redis.run('MSET', 'power', '101325.5', 'water', '-9876543.21', 'visits', '7', 'money', '1234567.8');
  await wall.send('views', Object.fromEntries(PAGES.map((page, n) => [page, 98765 - 20000 * n])));
  const events = ['Open day of the materials laboratory', '园区消防演练暨安全生产月启动仪式', 'Tea'].map(
    (title, n) => ({ title, place: n ? '三号楼报告厅' : 'Hall A', price: 1990.5 * n }),
  );
  await wall.send('lists/featured', [NOTICE, ...events], 'PUT');
}

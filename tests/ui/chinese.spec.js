// What staff read when something is wrong. The browser is English, and the pages are not.

import { dialog, fillApplication, previewed, tile } from './console.js';
import { expect, open, panel, test } from './fixtures.js';
import { press, type, upload } from './user-input.js';
import { freePort } from './servers.js';

const FAULTY = `language = "zh"
title = "智慧园区"
screens.main.areas = ["log rank", "devices rows"]
[panels]
log = { kind = "readings", key = "text", title = "最新读数" }
rank = { kind = "bars", key = "hash", title = "能耗排行" }
rows = { kind = "table", key = "rows", title = "工单" }
`;

test.use({ viewport: { width: 1920, height: 1080 } });

test.beforeEach(({ redis }) => {
  redis.run('SET', 'text', 'words');
  redis.run('HSET', 'hash', 'A座', '未知');
  redis.run('RPUSH', 'rows', '{"工单":"空调检修"}', '{"工单":');
});

/** No three English words in a row. Leaves a picture among the test's results. */
async function expectChinese(page, name) {
  const text = await page.locator('body').innerText();
  expect(text.replace(/`.*?`/g, '').match(/[A-Za-z]+ [a-z]+ [a-z]+.*/g), name).toBeNull();
  await page.screenshot({ path: test.info().outputPath(`${name}.png`) });
}

test('the wall gives the cause of each fault', async ({ page, keywall, redis, broker }) => {
  const wall = await keywall(FAULTY, broker.flags);
  await open(page, wall.url);
  const notices = page.locator('.notices');
  await expect(panel(page, 'log')).toContainText('键 text 的类型不对：是 string，应为 list');
  await expect(panel(page, 'rank')).toContainText('各行的 `value` 都不是数字');
  await expect(panel(page, 'rows')).toContainText('1 条无法解析：某条数据有误，JSON 格式错误');
  await expect(page.locator('[data-light=mqtt]')).toHaveAttribute('data-link', 'up');
  broker.publish('lab/a', '{"t":');
  await expect(notices).toContainText('lab/a：JSON 格式错误');
  wall.write('keywall.toml', `titel = 1\n${FAULTY}`);
  await expect(notices).toContainText('未知的配置项 `titel`');
  await expectChinese(page, 'misfits');

  wall.write('keywall.toml', FAULTY);
  await broker.kill();
  await expect(notices).toContainText('MQTT 服务器');
  redis.run('CONFIG', 'SET', 'requirepass', 'right');
  redis.run('-a', 'right', 'CLIENT', 'KILL', 'USER', 'default');
  await expect(notices).toContainText('Redis 登录失败');
  await expectChinese(page, 'password');

  await redis.kill();
  await expect(notices).toContainText('Redis 连接中断连接被拒绝');
  await expectChinese(page, 'lost');
  await page.goto(`${wall.url}/displays`);
  await expect(page.getByRole('status')).toContainText('Redis 无法连接');
});

test('the console explains mistakes, messages and its health', async ({ page, keywall, broker }) => {
  const wall = await keywall(FAULTY, broker.flags);
  const panels = { a: { kind: 'gauge', key: 'hash', title: '负载' } };
  await wall.send('wall', { revision: 0, wall: { panels, screens: { 大厅: { areas: ['a'] } } } }, 'PUT');
  await wall.send('queues/mail/jobs', { payload: 1 });
  await page.goto(`${wall.url}/console`);
  await page.getByRole('button', { name: /^大厅/ }).click();
  await tile(page, 'a').click();
  await type(page.getByLabel('最大值'), '-5');
  await expect(page.getByLabel('最大值')).toHaveAccessibleDescription(/^“最大值”须大于“最小值”/);
  await expectChinese(page, 'screens');
  await press(page, '发布');
  await expect(dialog(page)).toContainText('“最大值”须大于“最小值”');
  await page.keyboard.press('Escape');
  await press(page, '撤销');

  const visit = (tab) => page.locator(`nav a[href="#${tab}"]`).click();
  await visit('messages');
  broker.publish('plant/boiler', '{"t":21.5,"raw":"0215","rssi":-70,"note":null}');
  await page.getByRole('button', { name: 'plant/boiler' }).click();
  await expect(page.locator('.outcome')).toContainText('以 0 开头，像是编号');
  await expectChinese(page, 'messages');

  await visit('revisions');
  await upload(page.getByRole('button', { name: '导入' }), {
    name: 'a.json',
    mimeType: 'application/json',
    buffer: Buffer.from('{"keywall_wall":9,"wall":{},"uploads":{}}'),
  });
  await expect(page.locator('.toast')).toContainText('文件格式为 9');
  await expectChinese(page, 'revisions');
  await page.getByRole('button', { name: '关闭' }).click();

  const signs = {
    health: 'text 的类型不对',
    look: '强调色',
    devices: 'plant',
    notices: '暂无公告',
    queues: 'mail',
    alarms: '当前无告警',
    displays: '还没有已命名的显示屏',
  };
  for (const [tab, sign] of Object.entries(signs)) {
    await visit(tab);
    await expect(page.locator('main')).toContainText(sign);
    await expectChinese(page, tab);
  }
});

test('a suggested table is headed in Chinese, and a connection that was passed over says why', async ({
  page,
  keywall,
  redis,
}) => {
  fillApplication(redis);
  redis.run('XADD', 'events', '*', 'deviceName', 'north', 'swipeMode', 'card');
  const wall = await keywall(`language = "zh"\nconnections.app.url = "redis://127.0.0.1:${await freePort()}"`);
  await page.goto(`${wall.url}/console`);
  await press(page, '自动生成画面');
  await expect(page.locator('.toast')).toContainText('app：Redis 无法连接');
  await expect(previewed(page, 'events').locator('.heading')).toHaveText([
    /时间|设备名称/,
    /设备名称|Swipe mode/,
    /时间|Swipe mode/,
  ]);
  await expect(previewed(page, 'events').locator('h2')).toHaveText('事件');
  await expectChinese(page, 'suggested');
});

test("a programmer's name gets a Chinese title only if all of it is known", async () => {
  const { inChinese } = await import('../../static/console/editor/glossary.js');
  const cases = {
    'Total power': '总功率',
    'Visitors today': '今日访客',
    'Total orders today': '今日总订单',
    Total: '总数',
    'Online rate': '在线率',
    Status: '状态',
    'Last month sales': '上月销售',
    Month: '月份',
    'Water level': '水位',
    'Output voltage': 'Output voltage',
    'Last name': 'Last name',
    '': '',
  };
  const titles = Object.keys(cases).map(inChinese);
  expect(titles).toEqual(Object.values(cases));
});

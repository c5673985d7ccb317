// MQTT intake in Node: one script call a message, for the list and the device's latest value.

import { createServer } from 'node:http';
import Redis from 'ioredis';
import mqtt from 'mqtt';

const [port, redisPort, brokerPort] = process.argv.slice(2).map(Number);
const redis = new Redis(redisPort, '127.0.0.1');
redis.defineCommand('store', {
  numberOfKeys: 3,
  lua: `redis.call('LPUSH', KEYS[1], ARGV[1]) redis.call('LTRIM', KEYS[1], 0, 9)
    redis.call('HSET', KEYS[2], ARGV[2], ARGV[1]) redis.call('ZADD', KEYS[3], ARGV[3], ARGV[2])`,
});
let stored = 0;
const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${brokerPort}`);
client.stream.setNoDelay(true);
client.on('message', async (_, payload) => {
  const { deviceId: device, temperature: value, createTime: ts } = JSON.parse(payload);
  await redis.store(
    'readings',
    'latest',
    'seen',
    JSON.stringify({ device, metric: 'temperature', value, ts }),
    device,
    Date.now(),
  );
  stored++;
});
await client.subscribeAsync('#', { qos: 1 });
createServer((_, response) => response.end(`keywall_readings_accepted_total ${stored}\n`)).listen(port, '127.0.0.1');

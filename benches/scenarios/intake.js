// From the broker into Redis.

import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { brokerFiles, freePort, waitFor } from '../../tests/ui/servers.js';
import { cpuMicros, here, mebibytes, metric } from '../rig.js';

const DEVICES = 10_000;
const SECONDS = 10;
const LIMITS =
  'metrics.temperature = { warn_above = 35, critical_above = 45, warn_below = 5, for = "10s", margin = 1 }';
const CONNECT = Buffer.from([0x10, 13, 0, 4, ...Buffer.from('MQTT'), 4, 2, 0, 0, 0, 1, 0x62]);

/** A client library would cost the load's core more than the broker does. */
function publishPacket(number, devices, qos) {
  const topic = `campus/d${number % devices}`;
  const payload = JSON.stringify({
    deviceId: `d${number % devices}`,
    temperature: 20 + (number % 97) / 10,
    createTime: Date.now(),
  });
  const id = qos ? String.fromCharCode(1 + ((number >> 8) % 255), number & 255) : '';
  const body = `\0${String.fromCharCode(topic.length)}${topic}${id}${payload}`;
  return String.fromCharCode(0x30 + 2 * qos, body.length) + body;
}

const intake = (qos) => ({
  title: `MQTT at QoS ${qos}, 10,000 devices, each once a second`,
  peers: ['Node mqtt.js'],
  scales: true,
  async run(rig, name, scale) {
    const redis = await rig.redis();
    const port = await freePort();
    const brokerPort = await freePort();
    const devices = DEVICES * scale;
    await rig.start(
      brokerPort,
      ['mosquitto', '-c', 'mosquitto.conf'],
      brokerFiles(brokerPort, 'max_queued_messages 0\nset_tcp_nodelay true'),
      '1',
    );
    const server = await (name === 'keywall'
      ? rig.keywallWith(redis, LIMITS, '--mqtt', `127.0.0.1:${brokerPort}`)
      : rig.start(port, ['node', here('peers/mqtt.js'), port, redis.port, brokerPort]));
    const publisher = connect(brokerPort, '127.0.0.1')
      .setNoDelay()
      .on('error', () => {})
      .resume();
    rig.cleanups.push(() => publisher.destroy());
    publisher.write(CONNECT);

    let sent = 0;
    const publishFor = async (seconds) => {
      const started = performance.now();
      const first = sent;
      while (sent < first + devices * seconds) {
        const due = first + Math.min(seconds, (performance.now() - started) / 1000) * devices;
        let packets = '';
        while (sent < due) packets += publishPacket(sent++, devices, qos);
        publisher.write(packets, 'latin1');
        await sleep(1);
      }
      await waitFor(
        'every reading to be stored',
        async () => (await metric(server, 'readings_accepted_total')) === sent,
      );
      return performance.now() - started - 1000 * seconds;
    };
    await publishFor(2);
    const before = [server, redis].map(cpuMicros);
    const behind = await publishFor(SECONDS);
    const own = (cpuMicros(server) - before[0]) / (devices * SECONDS);
    const inRedis = (cpuMicros(redis) - before[1]) / (devices * SECONDS);
    return {
      'CPU µs a reading': own + inRedis,
      "of that, Redis's": inRedis,
      'ms behind at the end': behind,
      'peak MiB': mebibytes(server, 'VmHWM'),
    };
  },
});

export const mqtt0 = intake(0);
export const mqtt1 = intake(1);

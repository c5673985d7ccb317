// The peer that sends a Redis list to WebSocket clients from Bun.

import { follow } from './follow.js';

const [port, redisPort] = process.argv.slice(2).map(Number);
let server = null;
const latest = await follow(redisPort, (message) => server?.publish('wall', message));
server = Bun.serve({
  hostname: '127.0.0.1',
  port,
  fetch: (request, server) => (server.upgrade(request) ? undefined : new Response('', { status: 400 })),
  websocket: {
    open(socket) {
      socket.subscribe('wall');
      socket.send(latest());
    },
    message() {},
  },
});

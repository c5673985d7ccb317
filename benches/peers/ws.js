// The peer that sends a Redis list to WebSocket clients from Node, with `ws`.

import { WebSocketServer } from 'ws';
import { follow } from './follow.js';

const [port, redisPort] = process.argv.slice(2).map(Number);
let server = null;
const latest = await follow(redisPort, (message) => {
  const bytes = Buffer.from(message);
  server?.clients.forEach((socket) => socket.send(bytes, { binary: false }));
});
server = new WebSocketServer({ host: '127.0.0.1', port, backlog: 4096 });
server.on('connection', (socket) => socket.on('error', () => {}).send(latest()));

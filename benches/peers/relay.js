// Bun, sending every message of one keywall socket to its own clients. It reads no Redis and draws no panel.

const [port, source] = process.argv.slice(2);
const latest = new Map();
const server = Bun.serve({
  hostname: '127.0.0.1',
  port: Number(port),
  fetch: (request, server) => (server.upgrade(request) ? undefined : new Response('', { status: 400 })),
  websocket: {
    open(socket) {
      socket.subscribe('wall');
      for (const message of latest.values()) socket.send(message);
    },
    message() {},
  },
});
new WebSocket(source).onmessage = ({ data }) => {
  latest.set(data.slice(0, data.indexOf('"at"')), data);
  server.publish('wall', data);
};

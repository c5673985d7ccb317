// The WebSocket to the server. It reconnects for ever, and treats a long silence as a lost connection.

/** @import { Message } from '../shared/protocol.js' */

/** The server sends a beat after five quiet seconds. */
const SILENCE_MS = 9000;
const CONNECT_MS = 5000;
const LONGEST_WAIT_MS = 3000;
const SCREENS_CHANGED = 1012;

/**
 * Handles a connection's events.
 * @typedef {object} Listener
 * @property {(message: Message) => void} onMessage
 * @property {() => void} onLost
 * @property {() => void} onRefused the server is down, wants another token, or no longer has this screen
 */

export class Connection {
  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
    /** @type {WebSocket | undefined} */
    this.socket = undefined;
    this.timer = 0;
    this.failures = 0;
  }

  /** @param {string} url */
  open(url) {
    this.drop();
    const socket = (this.socket = new WebSocket(url));
    let hasSpoken = false;
    const giveUp = (/** @type {number} */ code = 0) => {
      this.drop();
      if (code !== SCREENS_CHANGED) this.listener.onLost();
      if (!hasSpoken) this.listener.onRefused();
      // The jitter keeps a building's displays from all returning in the same instant.
      const longest = Math.min(LONGEST_WAIT_MS, 500 * 2 ** Math.min(this.failures++, 8));
      this.timer = setTimeout(() => this.open(url), longest * (0.2 + 0.8 * Math.random()));
    };
    this.timer = setTimeout(giveUp, CONNECT_MS);
    socket.onclose = (event) => giveUp(event.code);
    socket.onmessage = (event) => {
      hasSpoken = true;
      this.failures = 0;
      clearTimeout(this.timer);
      this.timer = setTimeout(giveUp, SILENCE_MS);
      this.listener.onMessage(JSON.parse(event.data));
    };
  }

  /** @param {object} message */
  send(message) {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  /** Does not wait for the close, which a hung server would never answer. */
  drop() {
    clearTimeout(this.timer);
    if (!this.socket) return;
    this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.socket = undefined;
  }
}

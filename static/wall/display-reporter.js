// Reports to the server that a named display really draws, at what size, and at what frame rate.

import { surface } from '../layout/surface.js';

const REPORT_MS = 5000;
/** Counting frames makes the browser draw them, so it is done only now and then. */
const COUNT_EVERY_MS = 30000;
const COUNT_FOR_MS = 1000;

export class DisplayReporter {
  /** @param {(picture: object) => void} send */
  constructor(send) {
    this.send = send;
    /** @type {number | undefined} */
    this.frameRate = undefined;
    this.countedAt = -Infinity;
  }

  keepReporting() {
    setInterval(() => {
      if (performance.now() - this.countedAt >= COUNT_EVERY_MS) this.countFrames();
      this.report();
    }, REPORT_MS);
    // A count is void if the page was hidden during it.
    document.addEventListener('visibilitychange', () => (this.countedAt = -Infinity));
  }

  /** Reports from an animation frame, since those run only while the browser really draws. */
  report() {
    if (document.hidden) return;
    requestAnimationFrame(() => {
      const size = {
        width: Math.round(innerWidth * devicePixelRatio),
        height: Math.round(innerHeight * devicePixelRatio),
      };
      this.send({ size, canvas: surface.canvas, frame_rate: this.frameRate });
    });
  }

  /** @private */
  async countFrames() {
    if (document.hidden) return;
    const askedAt = (this.countedAt = performance.now());
    const nextFrame = () => new Promise(requestAnimationFrame).then(() => performance.now());
    const start = await nextFrame();
    let frames = 0;
    let end = start;
    for (; end - start < COUNT_FOR_MS; frames++) end = await nextFrame();
    if (this.countedAt !== askedAt) return;
    this.frameRate = Math.round((1000 * frames) / (end - start));
    this.report();
  }
}

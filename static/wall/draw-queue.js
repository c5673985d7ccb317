// A queue of draws, which runs them as soon as it can, in slices so short that a weak display stays smooth.

const SLICE_MS = 10;

export class DrawQueue {
  constructor() {
    /** @type {Set<() => void>} a set, so that a draw which is scheduled twice runs once */
    this.waiting = new Set();
    this.timer = 0;
  }

  /** @param {Iterable<() => void>} draws */
  schedule(draws) {
    for (const draw of draws) this.waiting.add(draw);
    if (this.waiting.size) this.timer ||= setTimeout(() => this.drawSlice());
  }

  clear() {
    this.waiting.clear();
  }

  /** @private */
  drawSlice() {
    const end = performance.now() + SLICE_MS;
    this.timer = 0;
    try {
      for (const draw of this.waiting) {
        this.waiting.delete(draw);
        draw();
        if (performance.now() > end) break;
      }
    } finally {
      this.schedule([]);
    }
  }
}

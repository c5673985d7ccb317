// Draws what has changed as soon as it can, in slices so short that a weak display stays smooth.

const SLICE_MS = 10;

export class Painter {
  constructor() {
    /** @type {Set<() => void>} one that is asked for twice is drawn once */
    this.waiting = new Set();
    this.timer = 0;
  }

  /** @param {Iterable<() => void>} draws */
  soon(draws) {
    for (const draw of draws) this.waiting.add(draw);
    if (this.waiting.size) this.timer ||= setTimeout(() => this.drawSlice());
  }

  forget() {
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
      this.soon([]);
    }
  }
}

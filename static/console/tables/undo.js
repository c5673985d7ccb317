// The steps that can be undone and redone.

const MOST_STEPS = 100;

/** @template T */
export class UndoStack {
  /** @param {T} first */
  constructor(first) {
    this.current = first;
    /** @type {T[]} */
    this.earlier = [];
    /** @type {T[]} */
    this.later = [];
  }

  /** @param {T} next */
  push(next) {
    this.earlier = [...this.earlier, this.current].slice(-MOST_STEPS);
    this.later = [];
    this.current = next;
  }

  undo() {
    this.move(this.earlier, this.later);
  }

  redo() {
    this.move(this.later, this.earlier);
  }

  /**
   * @param {T[]} from
   * @param {T[]} to
   */
  move(from, to) {
    const step = from.pop();
    if (!step) return;
    to.push(this.current);
    this.current = step;
  }
}

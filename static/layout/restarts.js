// Decides when a list that is shown page by page starts again from its top.

/** After this many restarts a round runs to its end, or a list that keeps changing would never get there. */
const MOST_IN_A_ROW = 2;

/** Tells a replaced list from one that has only changed. */
export class Restarts {
  constructor() {
    /** @type {Set<string>} */
    this.names = new Set();
    this.inARow = 0;
  }

  /**
   * Whether to start again now. A list counts as replaced when half of its items are new.
   * @param {string[]} names one for each item
   */
  isDue(names) {
    // A program may empty its list for a moment, and fill it again with the same.
    if (!names.length) return false;
    const earlier = this.names;
    const added = names.filter((name) => !earlier.has(name)).length;
    this.names = new Set(names);
    if (added < names.length / 2) return false;
    if (!earlier.size) return false;
    if (this.inARow >= MOST_IN_A_ROW) return false;
    this.inARow++;
    return true;
  }

  /** Call this once every item has been shown. */
  noteWholeRound() {
    this.inARow = 0;
  }
}

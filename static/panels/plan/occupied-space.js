// A spatial index of the boxes that are in use on a plan.

/** @import { Box } from './placing.js' */

const CELL = 64;

/** Boxes by the cells that they touch, so that a thousand pins need not each be tried against all. */
export class OccupiedSpace {
  constructor() {
    /** @type {Map<number, Box[]>} */
    this.cells = new Map();
  }

  /** @param {Box} box */
  static cellsOf({ left, top, width, height }) {
    const cells = [];
    for (let x = Math.floor(left / CELL); x * CELL <= left + width; x++) {
      for (let y = Math.floor(top / CELL); y * CELL <= top + height; y++) cells.push(x * 4096 + y);
    }
    return cells;
  }

  /** @type {(box: Box, margin: number) => void} */
  add({ left, top, width, height }, margin) {
    const box = { left: left - margin, top: top - margin, width: width + 2 * margin, height: height + 2 * margin };
    for (const cell of OccupiedSpace.cellsOf(box)) this.cells.set(cell, [...(this.cells.get(cell) ?? []), box]);
  }

  /** @param {Box} a */
  meets(a) {
    const meets = (/** @type {Box} */ b) =>
      a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;
    return OccupiedSpace.cellsOf(a).some((cell) => this.cells.get(cell)?.some(meets));
  }
}

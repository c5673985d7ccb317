// Draws the grid. Only the rows in sight are in the page, so a full table is as quick as a short one.

import { t } from '../../shared/words.js';
import { on } from '../events.js';
import { fill, h } from '../ui.js';
import { lettersOf } from './cells.js';

/** @import { Area, Cells, Place } from './cells.js' */

/**
 * What the grid shows.
 * @typedef {object} Picture
 * @property {Cells} cells
 * @property {number} rowCount with the names, and any empty row at the end
 * @property {Set<string>} marked the `placeKey` of each cell that is in doubt
 */

/** tables.css has these two as well. */
const ROW_PX = 32;
const NUMBERS_PX = 56;
const COLUMN_PX = { least: 120, most: 320, padding: 24, letter: 9 };
/** How many rows decide the columns' widths. */
const MEASURED_ROWS = 200;
/** Drawn above and below those in sight, for a scroll that comes before its event. */
const SPARE_ROWS = 4;
const FIGURE = /^[-+¥￥$]?[\d,]*\.?\d+%?$/;

export const placeKey = (/** @type {Place} */ { row, column }) => `${row} ${column}`;

/** A Chinese character is as wide as two letters. */
const widthOf = (/** @type {string} */ text) => text.replace(/[\u2e80-\uffff]/g, '__').length * COLUMN_PX.letter;

export class GridView {
  /** @param {HTMLElement} input lies over the active cell */
  constructor(input) {
    this.input = input;
    this.names = h('div', { class: 'sheet-row sheet-names', role: 'row', 'aria-rowindex': 1 });
    this.body = h('div', { class: 'sheet-body', role: 'rowgroup' });
    this.grid = h('div', { class: 'sheet-cells', role: 'grid', 'aria-label': t('tables.grid') }, this.names, this.body);
    this.selection = h('div', 'sheet-selection');
    this.element = h('div', 'sheet', this.grid, this.selection, input);
    /** @type {Picture} */
    this.picture = { cells: [[]], rowCount: 1, marked: new Set() };
    /** Where each column starts, and where the last one ends. */
    this.edges = [NUMBERS_PX];
    /** @type {Map<number, HTMLElement>} */
    this.drawnRows = new Map();
    on(this.element, 'scroll', () => this.drawRowsInSight());
    new ResizeObserver(() => this.drawRowsInSight()).observe(this.element);
  }

  /** @param {Picture} picture */
  show(picture) {
    this.picture = picture;
    const measured = picture.cells.slice(0, MEASURED_ROWS);
    const widths = picture.cells[0].map((_, column) => {
      const widest = Math.max(...measured.map((row) => widthOf(row[column])));
      return Math.min(COLUMN_PX.most, Math.max(COLUMN_PX.least, widest + COLUMN_PX.padding));
    });
    this.edges = widths.reduce((edges, width) => [...edges, edges[edges.length - 1] + width], [NUMBERS_PX]);
    this.grid.style.setProperty('--columns', [NUMBERS_PX, ...widths].map((width) => `${width}px`).join(' '));
    this.grid.style.width = `${this.edges[widths.length]}px`;
    this.grid.style.height = `${picture.rowCount * ROW_PX}px`;
    this.grid.setAttribute('aria-rowcount', String(picture.rowCount));
    const name = (/** @type {string} */ text, /** @type {number} */ column) =>
      h('div', { role: 'columnheader', class: text ? undefined : 'is-unnamed' }, text || lettersOf(column));
    fill(this.names, h('div', { role: 'columnheader', class: 'sheet-number' }, '#'), picture.cells[0].map(name));
    this.drawnRows = new Map();
    fill(this.body);
    this.drawRowsInSight();
  }

  drawRowsInSight() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(1, Math.floor(scrollTop / ROW_PX) - SPARE_ROWS);
    const end = Math.min(this.picture.rowCount, Math.ceil((scrollTop + clientHeight) / ROW_PX) + SPARE_ROWS);
    for (const [row, element] of this.drawnRows) {
      if (row >= first && row < end) continue;
      element.remove();
      this.drawnRows.delete(row);
    }
    for (let row = end - 1; row >= first; row--) {
      if (this.drawnRows.has(row)) continue;
      const element = this.drawRow(row);
      this.body.insertBefore(element, this.drawnRows.get(row + 1) ?? null);
      this.drawnRows.set(row, element);
    }
  }

  /** @param {number} row */
  drawRow(row) {
    const { cells, marked } = this.picture;
    const cell = (/** @type {string} */ text, /** @type {number} */ column) => {
      const element = h('div', { role: 'gridcell' }, text);
      if (FIGURE.test(text)) element.classList.add('is-figure');
      if (marked.has(placeKey({ row, column }))) element.classList.add('is-doubted');
      return element;
    };
    const element = h(
      'div',
      { class: 'sheet-row', role: 'row', 'aria-rowindex': row + 1 },
      h('div', { role: 'rowheader', class: 'sheet-number' }, cells[row] ? String(row) : '+'),
      (cells[row] ?? cells[0].map(() => '')).map(cell),
    );
    element.style.top = `${row * ROW_PX}px`;
    return element;
  }

  /**
   * @param {Place} active
   * @param {Area} area
   */
  showSelection(active, area) {
    this.cover(this.selection, area);
    this.cover(this.input, { top: active.row, bottom: active.row, left: active.column, right: active.column });
    // The names stay above the other rows, and so must an input that is on one.
    this.input.classList.toggle('is-on-name', active.row === 0);
  }

  /**
   * @param {HTMLElement} element
   * @param {Area} area
   */
  cover({ style }, { top, left, bottom, right }) {
    style.top = `${top * ROW_PX}px`;
    style.left = `${this.edges[left]}px`;
    style.width = `${this.edges[right + 1] - this.edges[left]}px`;
    style.height = `${(bottom - top + 1) * ROW_PX}px`;
  }

  /**
   * Scrolls until a cell is clear of the names and the rows' numbers.
   * @param {Place} place
   */
  reveal({ row, column }) {
    const { element, edges } = this;
    const lowest = (row + 1) * ROW_PX - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), (row - 1) * ROW_PX);
    const rightmost = edges[column + 1] - element.clientWidth;
    element.scrollLeft = Math.min(Math.max(element.scrollLeft, rightmost), edges[column] - NUMBERS_PX);
    this.drawRowsInSight();
  }

  /**
   * The cell under the pointer, which may lie past the last. A row's number is in the column -1.
   * @param {MouseEvent} event
   * @returns {Place}
   */
  placeAt({ clientX, clientY }) {
    const { element } = this;
    const box = element.getBoundingClientRect();
    const x = clientX - box.left - element.clientLeft;
    const y = clientY - box.top - element.clientTop;
    const isOnNames = y >= 0 && y < ROW_PX;
    const isOnNumbers = x >= 0 && x < NUMBERS_PX;
    return {
      row: isOnNames ? 0 : Math.floor((y + element.scrollTop) / ROW_PX),
      column: isOnNumbers ? -1 : this.edges.filter((edge) => edge <= x + element.scrollLeft).length - 1,
    };
  }

  get rowsInSight() {
    return Math.max(1, Math.floor(this.element.clientHeight / ROW_PX) - 1);
  }
}

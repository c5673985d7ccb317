// One open table: its buttons, its warnings and its grid.

import { t } from '../../shared/words.js';
import { on } from '../events.js';
import { attempt, button, fill, h, toast } from '../ui.js';
import { fileButton } from '../uploads.js';
import * as edits from './cells.js';
import { withoutEmptyEnd } from './clipboard.js';
import { acceptsDoubts, doubtNotes } from './doubt-notes.js';
import { doubtsIn, mended } from './doubts.js';
import { placeKey } from './grid-view.js';
import { Grid } from './grid.js';
import { load, save } from './saving.js';
import { UndoStack } from './undo.js';
import { chooseSheet, readPasted, titlesNote } from './upload.js';

/** @import { Area, Cells, Limits, Place } from './cells.js' */
/** @import { DoubtKind } from './doubts.js' */
/** @import { Stored } from './saving.js' */
/** @import { Sheet } from './upload.js' */

/**
 * What one step of undo brings back.
 * @typedef {object} Step
 * @property {Cells} cells
 * @property {boolean} expectsCommas whether they came from a file of the sort that has decimal commas
 * @property {Place} place where the change that led to them was made
 */

const START = { row: 0, column: 0 };

export class TableEditor {
  /**
   * @param {string} name
   * @param {Stored} stored
   * @param {Limits} limits
   * @param {{ onSaved: () => unknown, remove: () => Promise<unknown> }} page
   */
  constructor(name, stored, limits, page) {
    this.name = name;
    this.stored = stored;
    this.limits = limits;
    this.page = page;
    /** @type {UndoStack<Step>} */
    this.steps = new UndoStack(/** @type {Step} */ ({ cells: stored.cells, expectsCommas: false, place: START }));
    this.isSaving = false;
    this.grid = new Grid({
      write: (place, text) => this.write(place, [[text]]),
      paste: (area, block) => attempt(() => this.paste(area, block)),
      empty: (area) => this.empty(area),
      noteTyping: () => this.drawState(),
    });
    this.state = h('span', { role: 'status' });
    this.size = h('small');
    this.notes = h('div', { class: 'sheet-notes', role: 'status' });
    this.undoButton = this.tool('publish.undo', () => this.undo());
    this.redoButton = this.tool('publish.redo', () => this.redo());
    this.element = h(
      'section',
      'card stack sheet-editor',
      this.heading(),
      this.toolbar(),
      this.grid.element,
      this.notes,
      h('p', 'row apart', h('small', {}, t('tables.keys')), this.size),
    );
    on(this.element, 'keydown', (event) => this.onKey(event));
    this.draw();
  }

  get cells() {
    return this.steps.current.cells;
  }

  get isChanged() {
    return this.cells !== this.stored.cells || this.grid.isTyping;
  }

  get doubts() {
    return doubtsIn(this.cells, this.steps.current.expectsCommas);
  }

  heading() {
    return h(
      'div',
      'row',
      h('h2', {}, this.name),
      h('small', 'grow', t('tables.source', { name: this.name })),
      this.state,
      button(t('tables.delete'), this.page.remove, 'danger'),
      button(t('tables.save'), () => this.save(), 'primary'),
    );
  }

  toolbar() {
    const { grid } = this;
    const isSelected = (/** @type {number} */ row) => row >= grid.area.top && row <= grid.area.bottom;
    return h(
      'div',
      'row',
      fileButton(t('tables.upload'), '.xlsx,.xlsm,.xls,.csv,.tsv,.txt', (file) => this.upload(file)),
      this.tool('tables.row_above', () => this.addRow(grid.area.top)),
      this.tool('tables.remove_rows', () => this.change(edits.withoutRows(this.cells, isSelected))),
      this.tool('tables.column_left', () => this.addColumn(grid.area.left)),
      this.tool('tables.column_right', () => this.addColumn(grid.area.right + 1)),
      this.tool('tables.remove_columns', () => this.change(edits.withoutColumns(this.cells, grid.area))),
      this.undoButton,
      this.redoButton,
    );
  }

  /**
   * A button that hands the keyboard back to the grid.
   * @param {string} key
   * @param {() => unknown} action
   */
  tool(key, action) {
    return button(t(key), () => {
      if (this.grid.endTyping()) action();
      this.grid.focus();
    });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
    if (key !== 's' && (this.grid.isTyping || (key !== 'z' && key !== 'y'))) return;
    event.preventDefault();
    // Elsewhere in the console, these keys undo changes to the wall.
    event.stopPropagation();
    if (key === 's') attempt(() => this.save());
    else if (key === 'z' && !event.shiftKey) this.undo();
    else this.redo();
  }

  draw() {
    const { cells, doubts, limits } = this;
    const marked = new Set([...doubts.values()].flat().map(placeKey));
    // Typing in the empty row at the end adds a row.
    this.grid.show({ cells, marked, rowCount: Math.min(cells.length, limits.rows) + 1 });
    const actions = { show: this.showNext.bind(this), mend: this.mend.bind(this) };
    fill(
      this.notes,
      this.stored.isReplaced && h('p', 'trouble warn', t('tables.replaced', limits)),
      edits.isBlank(cells) && h('p', 'sheet-hint', t('tables.start')),
      doubtNotes(cells, doubts, actions),
    );
    const size = t('tables.size', { rows: cells.length - 1, columns: cells[0].length });
    this.size.textContent = `${size} ${t('tables.limits', limits)}`;
    this.undoButton.disabled = !this.steps.earlier.length;
    this.redoButton.disabled = !this.steps.later.length;
    this.drawState();
  }

  drawState() {
    const isSaved = !this.isChanged && this.stored.version !== undefined;
    this.state.textContent = t(isSaved ? 'tables.saved' : 'tables.unsaved');
    this.state.className = `badge ${isSaved ? 'good' : 'warn'}`;
  }

  /**
   * @param {Cells} cells
   * @param {boolean} [expectsCommas]
   */
  change(cells, expectsCommas = this.steps.current.expectsCommas) {
    this.steps.push({ cells, expectsCommas, place: this.grid.active });
    this.draw();
  }

  undo() {
    if (!this.steps.earlier.length) return;
    const { place } = this.steps.current;
    this.steps.undo();
    this.draw();
    this.grid.goTo(place);
  }

  redo() {
    if (!this.steps.later.length) return;
    this.steps.redo();
    this.draw();
    this.grid.goTo(this.steps.current.place);
  }

  /**
   * Whether a block fits at a place. If not, it says why, since nothing is cut to fit.
   * @param {Place} place
   * @param {string[][]} block
   */
  admits(place, block) {
    const { limits } = this;
    const long = edits.longCell(block, limits);
    const refusal =
      (place.row + block.length - 1 > limits.rows && t('tables.too_many_rows', limits)) ||
      (block.some((row) => place.column + row.length > limits.columns) && t('tables.too_many_columns', limits)) ||
      (long &&
        t('tables.too_long', {
          ...limits,
          row: place.row + long.row,
          column: edits.lettersOf(place.column + long.column),
        }));
    if (refusal) toast(refusal, 'failed');
    return !refusal;
  }

  /**
   * @param {Place} place
   * @param {string[][]} block
   */
  write(place, block) {
    if (!this.admits(place, block)) return false;
    this.change(edits.withBlock(this.cells, place, block));
    return true;
  }

  /** @param {Area} area */
  empty(area) {
    if (!edits.isBlank(edits.cellsIn(this.cells, area))) this.change(edits.withAreaFilled(this.cells, area, ''));
  }

  /**
   * @param {Area} area
   * @param {string[][]} copied
   */
  async paste(area, copied) {
    const place = { row: area.top, column: area.left };
    const filled = withoutEmptyEnd(copied);
    if (edits.isBlank(this.cells) && filled.length > 1) {
      const sheet = await readPasted(filled);
      if (sheet.titles.length) toast(titlesNote(sheet));
      return this.useSheet(sheet);
    }
    const isOneCell = copied.length === 1 && copied[0].length === 1;
    if (isOneCell && area.bottom > area.top) {
      return this.admits(place, copied) && this.change(edits.withAreaFilled(this.cells, area, copied[0][0]));
    }
    // Empty cells at the end of a copy empty those under them, and add no rows or columns.
    const height = Math.max(filled.length, this.cells.length - place.row);
    const width = filled.reduce((most, row) => Math.max(most, row.length), this.cells[0].length - place.column);
    const block = copied.slice(0, height).map((row) => row.slice(0, width));
    if (!this.write(place, block)) return;
    this.grid.setSelection(place, { row: place.row + block.length - 1, column: place.column + block[0].length - 1 });
  }

  /** @param {File} file */
  async upload(file) {
    const { bytes } = this.limits;
    if (file.size > bytes) throw new Error(t('uploads.large', { name: file.name, size: bytes >> 20 }));
    const sheet = await chooseSheet(file, !edits.isBlank(this.cells));
    if (sheet) this.useSheet(sheet);
  }

  /** @param {Sheet} sheet */
  useSheet({ columns, rows, has_semicolons: hasSemicolons }) {
    this.change([columns, ...rows], hasSemicolons);
    this.grid.goTo(START);
  }

  /** @param {number} row */
  addRow(row) {
    const place = { row: Math.max(1, row), column: this.grid.active.column };
    if (!this.admits({ row: this.cells.length, column: 0 }, [['']])) return;
    this.change(edits.withRowAdded(this.cells, place.row));
    this.grid.goTo(place);
  }

  /** @param {number} column */
  addColumn(column) {
    if (!this.admits({ row: 0, column: this.cells[0].length }, [['']])) return;
    this.change(edits.withColumnAdded(this.cells, column));
    this.grid.goTo({ row: 0, column });
  }

  /**
   * Goes to the first of these after the active cell, or else starts over.
   * @param {Place[]} places
   */
  showNext(places) {
    const { row, column } = this.grid.active;
    const isLater = (/** @type {Place} */ place) => place.row > row || (place.row === row && place.column > column);
    this.grid.goTo(places.find(isLater) ?? places[0]);
  }

  /**
   * @param {DoubtKind} kind
   * @param {Place[]} places
   */
  mend(kind, places) {
    this.change(mended(this.cells, kind, places), this.steps.current.expectsCommas && kind !== 'comma');
    this.grid.focus();
  }

  async save() {
    if (this.isSaving || !this.grid.endTyping()) return;
    const { cells, limits } = this;
    const bad = edits.badName(cells, limits);
    if (bad) {
      this.grid.goTo({ row: 0, column: bad.column });
      throw new Error(t(`tables.name.${bad.reason}`, { ...limits, column: edits.lettersOf(bad.column) }));
    }
    this.isSaving = true;
    try {
      if (!(await acceptsDoubts(cells, this.doubts, doubtsIn(this.stored.cells, false)))) return;
      const outcome = await save(this.name, cells, this.stored.version);
      if (!outcome) return;
      if (outcome.isOwn) this.stored = outcome.stored;
      else this.adopt(outcome.stored);
      this.draw();
      toast(t(outcome.isOwn ? 'tables.done' : 'tables.theirs_loaded'));
      this.page.onSaved();
    } finally {
      this.isSaving = false;
    }
  }

  /**
   * Shows what the server has. Undo brings back what was shown before.
   * @param {Stored} stored
   */
  adopt(stored) {
    this.stored = stored;
    this.change(stored.cells, false);
  }

  /** Takes up what someone else has saved, unless there are edits here. */
  async catchUp() {
    const known = this.stored;
    if (this.isChanged || this.isSaving) return;
    const latest = await load(this.name);
    if (this.isChanged || this.stored !== known || latest.version === known.version) return;
    this.adopt(latest);
    toast(t('tables.caught_up'));
  }
}

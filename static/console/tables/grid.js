// The grid's keys, pointer and clipboard.
//
// One text box lies over the active cell and always has the focus. It is empty and clear until something is typed, so
// an input method's first letter goes into the same box as its last.

import { t } from '../../shared/words.js';
import { followDrag, on } from '../events.js';
import { h } from '../ui.js';
import { areaBetween, cellsIn, lettersOf } from './cells.js';
import { asCopied, parseCopied } from './clipboard.js';
import { GridView } from './grid-view.js';

/** @import { Area, Place } from './cells.js' */
/** @import { Picture } from './grid-view.js' */

/**
 * What the grid asks of the editor, which owns the cells.
 * @typedef {object} GridActions
 * @property {(place: Place, text: string) => boolean} write false if the text was refused
 * @property {(area: Area, block: string[][]) => unknown} paste
 * @property {(area: Area) => unknown} empty
 * @property {() => unknown} noteTyping called when typing in a cell starts or ends
 */

/** Safari ends a composition before it reports the key that ended it, which then has only this code. */
const INPUT_METHOD_KEY = 229;
/** @type {Record<string, Place>} */
const ARROWS = {
  ArrowUp: { row: -1, column: 0 },
  ArrowDown: { row: 1, column: 0 },
  ArrowLeft: { row: 0, column: -1 },
  ArrowRight: { row: 0, column: 1 },
};

const clamp = (/** @type {number} */ number, /** @type {number} */ most) => Math.max(0, Math.min(number, most));

export class Grid {
  /** @param {GridActions} actions */
  constructor(actions) {
    this.actions = actions;
    this.input = h('textarea', { class: 'sheet-input', spellcheck: 'false', autocomplete: 'off', rows: 1 });
    this.view = new GridView(this.input);
    this.element = this.view.element;
    /** @type {Place} */
    this.active = { row: 0, column: 0 };
    /** The selection's other corner. */
    this.corner = this.active;
    /**
     * While `replacing` a cell's text the arrows leave the cell, and while `amending` it they move the caret.
     * @type {'selecting' | 'replacing' | 'amending'}
     */
    this.mode = 'selecting';
    /**
     * The column in which a run of Tabs began, to which Enter goes back.
     * @type {number | undefined}
     */
    this.tabbedFrom = undefined;
    /** After Esc, Tab leaves the grid. */
    this.letsTabOut = false;

    const { input, view } = this;
    const onTyping = (/** @type {Event} */ { type }) => {
      if (this.isTyping) this.growInput();
      else if (input.value || type === 'compositionstart') this.setMode('replacing');
    };
    on(input, 'compositionstart', onTyping);
    // A word that is given up must not empty the cell.
    on(input, 'compositionend', () => this.mode === 'replacing' && !input.value && this.setMode('selecting'));
    on(input, 'input', onTyping);
    on(input, 'keydown', (event) => this.onKey(event));
    // A visit to another window, to look a figure up, ends nothing.
    on(input, 'blur', () => document.activeElement === input || this.endTyping());
    // When a dialog closes, Chromium gives back the focus without the caret, and then drops what is typed.
    on(input, 'focus', () => input.setSelectionRange(input.selectionStart, input.selectionEnd));
    on(input, 'copy', (event) => this.copy(event));
    on(input, 'cut', (event) => this.copy(event) && actions.empty(this.area));
    on(input, 'paste', (event) => this.paste(event));
    on(this.element, 'pointerdown', (event) => this.onPointer(event));
    on(this.element, 'mousedown', (event) => event.target === input || event.preventDefault());
    on(view.grid, 'dblclick', () => this.amend());
  }

  get area() {
    return areaBetween(this.active, this.corner);
  }

  get isTyping() {
    return this.mode !== 'selecting';
  }

  /** @param {Picture} picture */
  show(picture) {
    this.view.show(picture);
    this.setSelection(this.active, this.corner);
  }

  /** @param {Place} place */
  goTo(place) {
    this.tabbedFrom = undefined;
    this.setSelection(place, place);
    this.view.reveal(this.active);
    this.focus();
  }

  focus() {
    this.input.focus({ preventScroll: true });
  }

  /**
   * @param {Place} active
   * @param {Place} corner
   */
  setSelection(active, corner) {
    const { cells, rowCount } = this.view.picture;
    const inside = (/** @type {Place} */ { row, column }) => ({
      row: clamp(row, rowCount - 1),
      column: clamp(column, cells[0].length - 1),
    });
    this.active = inside(active);
    this.corner = inside(corner);
    this.view.showSelection(this.active, this.area);
    const { row, column } = this.active;
    const blanks = { row, column: (row && cells[0][column]) || lettersOf(column), text: this.activeText };
    this.input.setAttribute('aria-label', t(row ? 'tables.cell' : 'tables.name_cell', blanks));
  }

  get activeText() {
    return this.view.picture.cells[this.active.row]?.[this.active.column] ?? '';
  }

  /** @param {Grid['mode']} mode */
  setMode(mode) {
    this.mode = mode;
    this.input.classList.toggle('is-typing', this.isTyping);
    if (this.isTyping) this.view.reveal(this.active);
    else this.input.value = '';
    this.input.classList.remove('is-long');
    this.growInput();
    this.actions.noteTyping();
  }

  growInput() {
    const { input } = this;
    if (this.isTyping && input.scrollHeight > input.clientHeight) input.classList.add('is-long');
  }

  amend() {
    if (!this.isTyping) this.input.value = this.activeText;
    this.setMode('amending');
    this.focus();
  }

  /** Puts what was typed into the cell. Returns false if it was refused, and is still in the box. */
  endTyping() {
    if (!this.isTyping) return true;
    const text = this.input.value;
    if (text.trim() !== this.activeText && !this.actions.write(this.active, text)) return false;
    this.setMode('selecting');
    return true;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (event.keyCode === INPUT_METHOD_KEY || event.key === 'Shift') return;
    const { letsTabOut } = this;
    this.letsTabOut = event.key === 'Escape' && !this.isTyping;
    if (event.key === 'Tab' && letsTabOut) return;
    const action = this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  }

  /**
   * Gives nothing for a key that is the text box's own.
   * @param {KeyboardEvent} event
   * @returns {(() => unknown) | undefined}
   */
  actionFor(event) {
    const { key, shiftKey, altKey } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    if (key === 'Escape') return () => this.setMode('selecting');
    if (key === 'F2') return () => this.amend();
    if (key === 'Enter' && altKey) return () => this.breakLine();
    if (key === 'Enter') return () => this.endTyping() && this.enter(shiftKey ? -1 : 1);
    if (key === 'Tab') return () => this.endTyping() && this.tab(shiftKey ? -1 : 1);
    if (altKey || this.mode === 'amending') return undefined;
    if (this.isTyping && (!ARROWS[key] || shiftKey || isCommand)) return undefined;
    if (key === 'Delete' || key === 'Backspace') return () => this.actions.empty(this.area);
    if (isCommand && key.toLowerCase() === 'a') {
      return () => this.setSelection({ row: 0, column: 0 }, { row: Infinity, column: Infinity });
    }
    const target = this.targetOf(key, isCommand, shiftKey ? this.corner : this.active);
    if (!target) return undefined;
    if (!shiftKey) return () => this.endTyping() && this.goTo(target);
    return () => {
      this.setSelection(this.active, target);
      this.view.reveal(this.corner);
    };
  }

  /**
   * Where a key that moves leads.
   * @param {string} key
   * @param {boolean} isFar with Ctrl
   * @param {Place} from
   * @returns {Place | undefined}
   */
  targetOf(key, isFar, { row, column }) {
    const { cells } = this.view.picture;
    const lastRow = cells.length - 1;
    const step = ARROWS[key];
    if (step && !isFar) return { row: row + step.row, column: column + step.column };
    if (step?.row) return { row: step.row < 0 ? 0 : lastRow, column };
    if (step) return { row, column: step.column * Infinity };
    if (key === 'Home') return { row: isFar ? 0 : row, column: 0 };
    if (key === 'End') return { row: isFar ? lastRow : row, column: Infinity };
    if (isFar) return undefined;
    if (key === 'PageUp') return { row: row - this.view.rowsInSight, column };
    return key === 'PageDown' ? { row: row + this.view.rowsInSight, column } : undefined;
  }

  breakLine() {
    this.amend();
    this.input.setRangeText('\n', this.input.selectionStart, this.input.selectionEnd, 'end');
    this.growInput();
  }

  /** @param {number} step */
  enter(step) {
    this.goTo({ row: this.active.row + step, column: this.tabbedFrom ?? this.active.column });
  }

  /**
   * Past the end of a row, it goes on in the next.
   * @param {number} step
   */
  tab(step) {
    const { row, column } = this.active;
    const { cells, rowCount } = this.view.picture;
    const width = cells[0].length;
    const from = this.tabbedFrom ?? column;
    const index = clamp(row * width + column + step, rowCount * width - 1);
    this.goTo({ row: Math.floor(index / width), column: index % width });
    if (this.active.row === row) this.tabbedFrom = from;
  }

  /** @param {PointerEvent} event */
  onPointer(event) {
    const { view } = this;
    if (event.button !== 0 || event.target === this.input) return;
    // A scroll bar, or the room beside the cells.
    if (event.target === this.element) return this.focus();
    const place = view.placeAt(event);
    if (!this.endTyping()) return;
    if (event.shiftKey) this.setSelection(this.active, place);
    else this.goTo(place);
    const isWholeRow = place.column < 0;
    const stretchTo = (/** @type {Place} */ { row, column }) =>
      this.setSelection(this.active, { row, column: isWholeRow ? Infinity : column });
    stretchTo(place);
    this.focus();
    if (event.pointerType === 'touch') return;
    const move = (/** @type {PointerEvent} */ moved) => {
      stretchTo(view.placeAt(moved));
      if (!isWholeRow) view.reveal(this.corner);
    };
    followDrag(view.grid, event, { move, end: () => this.focus() });
  }

  /**
   * Returns whether it was cells that were copied, and not text within one.
   * @param {ClipboardEvent} event
   */
  copy(event) {
    if (this.isTyping) return false;
    event.preventDefault();
    event.clipboardData?.setData('text/plain', asCopied(cellsIn(this.view.picture.cells, this.area)));
    return true;
  }

  /** @param {ClipboardEvent} event */
  paste(event) {
    const text = event.clipboardData?.getData('text/plain') ?? '';
    // Cells from a spreadsheet are meant for the grid even after a double click, and other text for the open cell.
    if (this.isTyping && !/\t|\n$/.test(text)) return;
    event.preventDefault();
    if (text && this.endTyping()) this.actions.paste(this.area, parseCopied(text));
  }
}

// The handles over the preview, by which panels are chosen, moved, swapped and resized.

import { t } from '../../shared/words.js';
import { followDrag, on } from '../events.js';
import { h } from '../ui.js';
import * as grids from './grid.js';

/** @import { Preview } from './preview.js' */

/**
 * What the canvas draws: the layout, the chosen panel, and each panel's label and fault.
 * @typedef {object} Scene
 * @property {grids.Grid} grid
 * @property {string | undefined} chosen
 * @property {boolean} isLocked
 * @property {(id: string) => { label: string, fault?: string }} describe
 */

/**
 * What the canvas asks the editor to do.
 * @typedef {object} Actions
 * @property {(id: string | undefined) => void} choose
 * @property {(grid: grids.Grid) => void} arrange
 * @property {(id: string) => void} open
 * @property {(id: string) => void} remove
 * @property {(id: string) => void} copy
 * @property {() => unknown} add
 */

/** Each handle, and the sides of a box that it moves. */
const HANDLES = { n: [0], w: [1], s: [2], e: [3], nw: [0, 1], ne: [0, 3], sw: [2, 1], se: [2, 3] };
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class Canvas {
  /**
   * @param {Preview} preview
   * @param {Actions} actions
   */
  constructor(preview, actions) {
    this.preview = preview;
    this.actions = actions;
    /** @type {Map<string, HTMLElement>} */
    this.tiles = new Map();
    /** @type {Scene | undefined} */
    this.scene = undefined;
    this.isDragging = false;
    this.addButton = h(
      'button',
      { type: 'button', class: 'add-panel', onclick: () => actions.add() },
      t('editor.add_here'),
    );
    this.element = h(
      'div',
      { class: 'canvas', role: 'group', tabindex: -1, 'aria-label': t('option.panels') },
      this.addButton,
    );
    preview.viewport.append(this.element);
    on(
      preview.viewport,
      'pointerdown',
      ({ target }) => target instanceof Element && !target.closest('button') && actions.choose(undefined),
    );
    // The wall's header and banner change their height by themselves.
    const timer = setInterval(() => (this.element.isConnected ? this.cover() : clearInterval(timer)), 250);
  }

  /** @private */
  cover() {
    for (const [side, px] of Object.entries(this.preview.field())) this.element.style.setProperty(side, `${px}px`);
  }

  /** @param {Scene} scene */
  draw(scene) {
    this.scene = scene;
    this.cover();
    this.element.classList.toggle('is-locked', scene.isLocked);
    for (const [id, tile] of this.tiles) {
      if (scene.grid.boxes.has(id)) continue;
      tile.remove();
      this.tiles.delete(id);
    }
    for (const [id] of grids.inReadingOrder(scene.grid)) {
      const tile = this.tiles.get(id) ?? this.addTile(id);
      const { label, fault } = scene.describe(id);
      tile.setAttribute('aria-label', label);
      tile.setAttribute('aria-pressed', String(id === scene.chosen));
      tile.classList.toggle('has-fault', Boolean(fault));
      tile.children[0].textContent = fault ? t('alarm.named', { name: label, detail: fault }) : label;
    }
    if (!this.isDragging) this.lay(scene.grid);
  }

  /** @private @param {grids.Grid} grid */
  lay(grid) {
    const put = (/** @type {HTMLElement} */ element, /** @type {grids.Box} */ [top, left, bottom, right]) => {
      const down = 100 / grid.rows;
      const across = 100 / grid.columns;
      Object.assign(element.style, {
        top: `${top * down}%`,
        left: `${left * across}%`,
        height: `${(bottom - top) * down}%`,
        width: `${(right - left) * across}%`,
      });
    };
    for (const [id, tile] of this.tiles) put(tile, grid.boxes.get(id) ?? [0, 0, 0, 0]);
    const free = grids.room(grid);
    this.addButton.hidden =
      !free || this.isDragging || Boolean(this.scene?.isLocked) || free[2] - free[0] < 2 || free[3] - free[1] < 2;
    if (free) put(this.addButton, free);
  }

  /** @private @param {string} id */
  addTile(id) {
    const handles = Object.keys(HANDLES).map((name) => h('i', { class: 'handle', 'data-handle': name }));
    const tile = h(
      'button',
      { type: 'button', class: 'tile', 'data-tile': id, 'aria-describedby': 'canvas-keys' },
      h('span'),
      handles,
    );
    // The keys act on the panel that has the focus, so that is always the one that is chosen.
    on(tile, 'focus', () => this.actions.choose(id));
    on(tile, 'click', () => {
      tile.focus();
      this.actions.choose(id);
    });
    on(tile, 'pointerdown', (event) => this.drag(id, tile, event));
    on(tile, 'keydown', (event) => this.press(id, event));
    this.tiles.set(id, tile);
    return this.element.insertBefore(tile, this.addButton);
  }

  /**
   * @private
   * @param {string} id
   * @param {HTMLElement} tile
   * @param {PointerEvent} start
   */
  drag(id, tile, start) {
    if (start.button || !this.scene || this.scene.isLocked) return;
    const { grid } = this.scene;
    const field = this.element.getBoundingClientRect();
    const height = field.height / grid.rows;
    const width = field.width / grid.columns;
    const sides =
      HANDLES[/** @type {keyof typeof HANDLES} */ (/** @type {HTMLElement} */ (start.target).dataset.handle)];
    let result = grid;
    const move = (/** @type {PointerEvent} */ { clientX: x, clientY: y }) => {
      const box = grid.boxes.get(id) ?? [];
      const by = [Math.round((y - start.clientY) / height), Math.round((x - start.clientX) / width)];
      const ends = [grid.rows, grid.columns];
      if (sides) {
        result =
          grids.resize(
            grid,
            id,
            box.map((line, side) =>
              sides.includes(side) ? Math.min(Math.max(0, line + by[side % 2]), ends[side % 2]) : line,
            ),
          ) ?? result;
      } else {
        const under = grids.idAt(grid, Math.floor((y - field.top) / height), Math.floor((x - field.left) / width));
        const within = by.map((step, axis) => Math.min(Math.max(step, -box[axis]), ends[axis] - box[axis + 2]));
        result = grids.swap(grid, id, under ?? id) ?? grids.move(grid, id, within) ?? (under ? grid : result);
      }
      this.isDragging = true;
      this.element.classList.add('is-dragging');
      this.lay(result);
    };
    const end = (/** @type {boolean} */ isCancelled) => {
      this.isDragging = false;
      this.element.classList.remove('is-dragging');
      this.lay(grid);
      if (!isCancelled && result !== grid) this.actions.arrange(result);
    };
    followDrag(tile, start, { move, end });
  }

  /**
   * @private
   * @param {string} id
   * @param {KeyboardEvent} event
   */
  press(id, event) {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    const grid = this.scene?.grid;
    const by = ARROWS[key];
    const box = grid?.boxes.get(id);
    if (key === 'Enter') this.actions.open(id);
    else if (!grid || !box || this.scene?.isLocked) return;
    else if (key === 'Delete' || key === 'Backspace') this.actions.remove(id);
    else if (key === 'd' && (ctrlKey || metaKey)) this.actions.copy(id);
    else if (by && !altKey) {
      const moved = shiftKey ? (ctrlKey || metaKey ? 0 : 2) : undefined;
      const [row, column] = by.map((step, axis) => (step > 0 ? box[axis + 2] : box[axis] + step));
      const next =
        moved === undefined
          ? (grids.move(grid, id, by) ?? grids.swap(grid, id, grids.idAt(grid, row, column) ?? id))
          : grids.resize(
              grid,
              id,
              box.map((line, side) => (side - (side % 2) === moved ? line + by[side % 2] : line)),
            );
      if (next) this.actions.arrange(next);
    } else return;
    event.preventDefault();
  }
}

// The wall as it is being edited, with undo and redo. Nothing here needs a page or a server.

import { getIn, has, isSame, setIn } from './json.js';
import { mergeWalls, screenId } from './merge/wall.js';

/** @import { Settle } from './merge/values.js' */

/** @typedef {{ revision: number, wall: any }} Published A published wall, and its revision's number. */

/**
 * What the editor must know but cannot change: the settings file's entries, the connections and the schema.
 * @typedef {{
 *   file: any,
 *   file_hashes: Record<string, string>,
 *   connections: string[],
 *   databases: string[],
 *   services: string[],
 *   default_connection: string | null,
 *   default_screen: any,
 *   schema: any,
 * }} Surroundings
 */

const MOST_UNDONE = 200;
/** In these sections the settings file's entries stand beside the console's, and lock none of them. */
const SIDE_BY_SIDE = ['mapping', 'watch', 'translations'];
export const UPLOAD_PREFIX = 'upload:';

/** One editor's changes to a published wall. */
export class Edits {
  /**
   * @param {Published} published
   * @param {Surroundings} surroundings
   */
  constructor(published, surroundings) {
    this.published = published;
    this.surroundings = surroundings;
    this.wall = published.wall;
    /** @type {any[]} */
    this.past = [];
    /** @type {any[]} */
    this.future = [];
    /** The control that made the last change, if that was by typing. */
    this.lastTyped = '';
    /** The name of the screen that is open. */
    this.screen = this.screenNames()[0] ?? '';
  }

  get isChanged() {
    return !isSame(this.wall, this.published.wall);
  }

  /** Whether the settings file sets the entry that a path lies in. */
  isLocked(/** @type {string[]} */ [section, name]) {
    const own = SIDE_BY_SIDE.includes(section) ? undefined : this.surroundings.file[section];
    return name === undefined || section === 'playlist' ? own !== undefined : has(own, name);
  }

  /** The file's entry if it has one, and else the draft's. */
  get(/** @type {string[]} */ path) {
    return getIn(this.isLocked(path) ? this.surroundings.file : this.wall, path);
  }

  /** @param {string} section */
  names(section) {
    return Object.keys({ ...this.surroundings.file[section], ...this.wall[section] });
  }

  /** In the server's order. */
  screenNames() {
    return this.names('screens').sort((a, b) => Number(b === 'default') - Number(a === 'default'));
  }

  /**
   * How the console's wall names a picture that the settings file names by a path.
   * @param {string} name
   */
  asUpload(name) {
    const hash = getIn(this.surroundings.file_hashes, [name]);
    return hash ? UPLOAD_PREFIX + hash : name;
  }

  /**
   * A run of typing in one control is undone at once. Each press of a button, which has no id, is a step of its own.
   * @param {string[]} path
   * @param {unknown} value
   * @param {string} [control] its id
   */
  type(path, value, control) {
    if (isSame(getIn(this.wall, path), value)) return;
    const field = JSON.stringify([path, control]);
    if (!control || field !== this.lastTyped) this.remember();
    this.wall = setIn(this.wall, path, value);
    this.lastTyped = field;
    this.changed('typed');
  }

  /** @param {any} wall */
  replace(wall) {
    if (isSame(wall, this.wall)) return;
    this.remember();
    this.wall = wall;
    this.changed('replaced');
  }

  /**
   * @param {string[]} path
   * @param {unknown} value
   */
  set(path, value) {
    this.replace(setIn(this.wall, path, value));
  }

  /** @private */
  remember() {
    this.past = [...this.past.slice(1 - MOST_UNDONE), this.wall];
    this.future = [];
  }

  undo() {
    this.step(this.past, this.future);
  }

  redo() {
    this.step(this.future, this.past);
  }

  /**
   * Goes to the last wall of one stack, and puts the present wall on the other.
   * @private
   * @param {any[]} from
   * @param {any[]} to
   */
  step(from, to) {
    if (!from.length) return;
    to.push(this.wall);
    this.goTo(from.pop());
  }

  /**
   * The open screen stays open, whatever its name is in `wall`.
   * @private
   * @param {any} wall
   */
  goTo(wall) {
    const open = getIn(this.wall, ['screens', this.screen]);
    const isOpen = (/** @type {string} */ name) =>
      open && screenId(name, wall.screens[name]) === screenId(this.screen, open);
    this.screen = Object.keys(wall.screens ?? {}).find(isOpen) ?? this.screen;
    this.wall = wall;
    this.changed('replaced');
  }

  /** @param {string} screen */
  show(screen) {
    this.screen = screen;
    this.changed('replaced');
  }

  /**
   * What these changes and another editor's revision would make together.
   * @param {Published} latest
   * @param {Settle} settle
   * @param {any} [mine]
   */
  mergedWith(latest, settle, mine = this.wall) {
    return mergeWalls(
      { base: this.published.wall, mine, theirs: latest.wall },
      settle,
      Object.keys(this.surroundings.file.screens ?? {}),
    );
  }

  /**
   * Moves these changes onto another editor's revision. The undo steps move too, so undoing keeps the other's changes.
   * @param {Published} latest
   * @param {Settle} [settle] needed if there are changes
   */
  rebase(latest, settle = () => 'theirs') {
    const combined = (/** @type {any} */ step, /** @type {typeof settle} */ how) =>
      isSame(step, this.published.wall) ? latest.wall : this.mergedWith(latest, how, step).wall;
    const wall = combined(this.wall, settle);
    this.past = this.past.map((step) => combined(step, () => 'theirs'));
    this.future = this.future.map((step) => combined(step, () => 'theirs'));
    this.published = latest;
    this.goTo(wall);
  }

  /** @param {Surroundings} surroundings */
  setSurroundings(surroundings) {
    if (isSame(surroundings, this.surroundings)) return;
    this.surroundings = surroundings;
    this.changed('replaced');
  }

  /** @param {'typed' | 'replaced'} draftEvent after `typed`, forms stay as they are */
  changed(draftEvent) {
    if (draftEvent === 'replaced') this.lastTyped = '';
    if (!this.screenNames().includes(this.screen)) this.screen = this.screenNames()[0] ?? '';
  }
}

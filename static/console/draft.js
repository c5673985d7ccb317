// The wall as it is being edited: its changes, their undoing, and the server's verdict on it.

import { call, messageOf, root } from './api.js';
import { getIn, has, isSame, setIn } from './json.js';
import { merge } from './merge.js';

/**
 * @typedef {{ path: string[], message: string }} Fault
 * @typedef {{ revision: number, wall: any }} Published
 * @typedef {{ file: any, file_hashes: Record<string, string>, connections: string[], default_screen: any, schema: any }} Surroundings
 * @typedef {'typed' | 'replaced' | 'judged'} News after `typed`, forms stay as they are
 */

const MOST_UNDONE = 200;
const SETTLE_MS = { typed: 400, replaced: 30 };
/** The server forgets a draft after two minutes. A hidden tab's timers run once a minute. */
const RESEND_MS = 15000;
const RETRY_MS = 2000;

export class Draft {
  static async open() {
    const [published, around] = await Promise.all([call('GET', 'wall'), call('GET', 'wall/surroundings')]);
    return new Draft(published, around);
  }

  /**
   * @param {Published} published
   * @param {Surroundings} around
   */
  constructor(published, around) {
    this.id = [...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join('');
    this.published = published;
    this.around = around;
    this.wall = published.wall;
    /** @type {any[]} */
    this.past = [];
    /** @type {any[]} */
    this.future = [];
    this.lastTyped = '';
    /** @type {any} the wall last sent to be published: it may have arrived, and only the answer been lost */
    this.offered = undefined;
    this.screen = this.screenNames()[0] ?? '';
    /** @type {{ faults: Fault[], fed?: string, failure?: string }} `fed` is the screen that has a preview */
    this.verdict = { faults: [] };
    /** @type {Set<(news: News) => void>} */
    this.listeners = new Set();
    this.timer = 0;
    this.sending = Promise.resolve();
    addEventListener('pagehide', () => fetch(`${root}api/v1/drafts/${this.id}`, { method: 'DELETE', keepalive: true }).catch(() => {}));
    this.sendIn(0);
  }

  get isChanged() {
    return !isSame(this.wall, this.published.wall);
  }

  /** Whether the settings file sets the entry that a path lies in. Its lists stand beside the draft's. */
  isLocked(/** @type {string[]} */ [section, name]) {
    const own = ['mapping', 'watch'].includes(section) ? undefined : this.around.file[section];
    return name === undefined || section === 'playlist' ? own !== undefined : has(own, name);
  }

  /** The file's entry if it has one, and else the draft's. */
  get(/** @type {string[]} */ path) {
    return getIn(this.isLocked(path) ? this.around.file : this.wall, path);
  }

  /** @param {string} section */
  names(section) {
    return Object.keys({ ...this.around.file[section], ...this.wall[section] });
  }

  /** In the server's order. */
  screenNames() {
    return this.names('screens').sort((a, b) => Number(b === 'default') - Number(a === 'default'));
  }

  /**
   * A run of typing in one field is undone at once.
   * @param {string[]} path
   * @param {unknown} value
   */
  type(path, value) {
    const field = JSON.stringify([path, document.activeElement?.id]);
    if (field !== this.lastTyped) this.remember();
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
    [this.past, this.future] = [[...this.past.slice(1 - MOST_UNDONE), this.wall], []];
  }

  /** @param {boolean} isBack */
  travel(isBack) {
    const [from, to] = isBack ? [this.past, this.future] : [this.future, this.past];
    if (!from.length) return;
    to.push(this.wall);
    this.wall = from.pop();
    this.changed('replaced');
  }

  /** @param {string} screen */
  show(screen) {
    this.screen = screen;
    this.changed('replaced');
  }

  /**
   * Takes a revision as this editor's own, if it is.
   * @param {Published} latest
   */
  recognize(latest) {
    const isOwn = isSame(latest.wall, this.offered) || isSame(latest.wall, this.wall);
    this.offered = undefined;
    if (isOwn) this.published = latest;
    this.tell('judged');
    return isOwn;
  }

  /**
   * Goes on from another editor's revision. Undoing must not take their changes back.
   * @param {Published} latest
   */
  rebase(latest) {
    const base = this.published.wall;
    const moved = (/** @type {any} */ step) => (isSame(step, base) ? latest.wall : merge(base, latest.wall, step).wall);
    [this.past, this.future, this.wall] = [this.past.map(moved), this.future.map(moved), merge(base, this.wall, latest.wall).wall];
    this.published = latest;
    this.changed('replaced');
  }

  /** @param {Surroundings} around */
  resurround(around) {
    if (isSame(around, this.around)) return;
    this.around = around;
    this.changed('replaced');
  }

  /** @param {'typed' | 'replaced'} news */
  changed(news) {
    if (news === 'replaced') this.lastTyped = '';
    if (!this.screenNames().includes(this.screen)) this.screen = this.screenNames()[0] ?? '';
    this.sendIn(SETTLE_MS[news]);
    this.tell(news);
  }

  /** @param {News} news */
  tell(news) {
    for (const listener of [...this.listeners]) listener(news);
  }

  /** @param {number} ms */
  sendIn(ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.judge(), ms);
  }

  /** One at a time, or an earlier draft could arrive last. */
  judge() {
    clearTimeout(this.timer);
    this.sending = this.sending.then(async () => {
      const { wall } = this;
      const screen = this.screen || 'default';
      try {
        const { faults, screens } = await call('PUT', `drafts/${this.id}`, { wall, screen });
        this.verdict = { faults, fed: screens.includes(screen) ? screen : undefined };
      } catch (error) {
        this.verdict = { ...this.verdict, faults: [], failure: messageOf(error) };
      }
      if (wall === this.wall && screen === (this.screen || 'default')) this.sendIn(this.verdict.failure ? RETRY_MS : RESEND_MS);
      this.tell('judged');
    });
    return this.sending;
  }
}

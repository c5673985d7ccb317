// Splits what does not fit into pages, and turns them only while the panel is visible, so that a playlist skips no row.
// A pager remembers rows and not pages, because the same panel may have another size on its next screen.

import { t } from '../shared/words.js';
import { Restarts } from './restarts.js';

/** Draws come about once a second. Of a longer pause, only this much counts as time on show. */
const LONGEST_STEP_MS = 2000;
const JITTER_MS = 150;

/** @type {WeakMap<Element, number>} */
const timesHidden = new WeakMap();

/**
 * The stage calls this when a panel leaves the display.
 * @param {Element} section
 */
export function noteHidden(section) {
  timesHidden.set(section, (timesHidden.get(section) ?? 0) + 1);
}

/**
 * Make one in `mount`. On each draw, show `pager.turn(items, room, now)` and return `pager.summary` as the caption.
 *
 * A key is a number for something that must be seen, such as a row or a cell, and is the same at every size.
 * A round lasts until every key has been on show for a whole turn.
 */
export class Pager {
  /**
   * @param {Element} content any element of the panel
   * @param {number} turnMs may be changed at any time, say for a page that has to scroll
   */
  constructor(content, turnMs) {
    this.section = content.closest('.panel') ?? content;
    this.turnMs = turnMs;
    /** After `turn`, the index of the first item on show. */
    this.first = 0;
    /** Counted from 1. */
    this.page = 1;
    this.pages = 1;
    /** @type {Set<number>} the keys that have had their turn in this round */
    this.done = new Set();
    /** @type {number | undefined} the key whose turn it is, which picks the page */
    this.current = undefined;
    /** @type {number[]} the keys that were last drawn */
    this.shown = [];
    /** @type {Set<number> | undefined} the keys that have been on show since the turn began */
    this.watched = undefined;
    this.restarts = new Restarts();
    /** @type {number | undefined} since when everything has been on one page */
    this.fitsSince = undefined;
    this.seenMs = 0;
    this.drawnAt = NaN;
    this.timesHidden = timesHidden.get(this.section);
    this.cameWithScreen = true;
  }

  /**
   * Call it before turning, so that a list that has been replaced starts from its first page.
   * @param {string[]} names which tell the items apart, and do not change with their values
   */
  follow(names) {
    if (!this.restarts.isDue(names)) return;
    this.done.clear();
    this.beginTurn();
    this.seenMs = 0;
    this.cameWithScreen = this.timesHidden !== timesHidden.get(this.section);
    this.timesHidden = timesHidden.get(this.section);
  }

  /**
   * The page to show now, of pages that a kind has laid out itself. It may be called more than once in a draw.
   * @template Page
   * @param {Page[]} pages
   * @param {(page: Page) => number[]} keysOf
   * @param {number} now
   * @returns {Page | undefined}
   */
  turnPages(pages, keysOf, now) {
    this.page = 1;
    this.pages = Math.max(1, pages.length);
    // The position is kept, because a smaller screen of the playlist, or a refilled list, will have pages again.
    if (pages.length <= 1) {
      this.fitsSince ??= now;
      this.drawnAt = NaN;
      return pages[0];
    }
    if (now - (this.fitsSince ?? now) >= this.turnMs) this.restarts.noteWholeRound();
    this.fitsSince = undefined;
    // A draw may try several layouts, and only its last was seen.
    if (now !== this.drawnAt && this.shown.length) {
      const { watched } = this;
      this.watched = new Set(this.shown.filter((key) => !watched || watched.has(key)));
    }
    if (this.isDue(now)) {
      for (const key of this.watched ?? []) this.done.add(key);
      this.beginTurn();
    }
    const current = (this.current ??= this.nextKey(pages, keysOf));
    const index = pages.findIndex((page) => keysOf(page).includes(current));
    // A list that has shrunk may be refilled in a moment, so its last page is shown without counting as seen.
    this.page = index < 0 ? pages.length : index + 1;
    this.shown = index < 0 ? [] : keysOf(pages[index]);
    return pages[this.page - 1];
  }

  /**
   * The items to show now, where every page holds as many.
   * @template T
   * @param {T[]} items all of them
   * @param {number} room how many fit on a page
   * @param {number} now
   */
  turn(items, room, now) {
    const indexes = this.turnIndexes([...items.keys()], room, now);
    this.first = indexes[0] ?? 0;
    return indexes.map((index) => items[index]);
  }

  /**
   * As `turn`, but when there are several pages the urgent items come first, and stay on every page, up to half of it.
   * @template T
   * @param {T[]} items
   * @param {number} room
   * @param {number} now
   * @param {(item: T) => unknown} isUrgent
   */
  turnPinning(items, room, now, isUrgent) {
    if (items.length <= room) return this.turn(items, room, now);
    const urgent = [...items.keys()].filter((index) => isUrgent(items[index]));
    const others = [...items.keys()].filter((index) => !isUrgent(items[index]));
    const pinned = urgent.splice(0, Math.floor(room / 2));
    const turning = this.turnIndexes([...urgent, ...others], room - pinned.length, now);
    return [...pinned, ...turning].map((index) => items[index]);
  }

  /** The page's number, such as `2 / 5`. It is empty when there is one page. */
  get summary() {
    return this.pages > 1 ? t('page', { page: this.page, pages: this.pages }) : '';
  }

  /**
   * @private
   * @param {number[]} indexes
   * @param {number} room
   * @param {number} now
   */
  turnIndexes(indexes, room, now) {
    const size = Math.max(1, Math.floor(room) || 1);
    const pages = [];
    for (let first = 0; first < indexes.length; first += size) pages.push(indexes.slice(first, first + size));
    return this.turnPages(pages, (page) => page, now) ?? [];
  }

  /** @private */
  beginTurn() {
    this.current = undefined;
    this.watched = undefined;
    this.shown = [];
  }

  /**
   * The first key that has had no turn, in this round or else in a new one.
   * @private
   * @template Page
   * @param {Page[]} pages
   * @param {(page: Page) => number[]} keysOf
   */
  nextKey(pages, keysOf) {
    for (const page of pages) {
      const waiting = keysOf(page).find((key) => !this.done.has(key));
      if (waiting !== undefined) return waiting;
    }
    this.done.clear();
    this.restarts.noteWholeRound();
    return keysOf(pages[0])[0];
  }

  /**
   * @private
   * @param {number} now
   */
  isDue(now) {
    const step = Math.max(0, Math.min(now - this.drawnAt || 0, LONGEST_STEP_MS));
    const isBack = this.timesHidden !== timesHidden.get(this.section);
    this.drawnAt = now;
    this.timesHidden = timesHidden.get(this.section);
    if (!isBack) this.seenMs += step;
    // A page counts as seen if it showed for its screen's whole turn, however short. If it showed only briefly before
    // the screen changed, it shows again.
    const isDue = isBack
      ? this.cameWithScreen || this.seenMs >= this.turnMs / 2
      : this.seenMs >= this.turnMs - JITTER_MS;
    if (isBack || isDue) {
      this.seenMs = 0;
      this.cameWithScreen = isBack;
    }
    return isDue;
  }
}

/**
 * Gives each block its own pager, for rows that the server sends a block at a time. Each goes on where it left off.
 * @param {Element} content
 * @param {number} turnMs
 * @returns {(block: number) => Pager}
 */
export function blockPagers(content, turnMs) {
  /** @type {Map<number, Pager>} */
  const pagers = new Map();
  let current = NaN;
  return (block) => {
    if (block !== current) noteHidden(content.closest('.panel') ?? content);
    current = block;
    const pager = pagers.get(block) ?? new Pager(content, turnMs);
    pagers.set(block, pager);
    return pager;
  };
}

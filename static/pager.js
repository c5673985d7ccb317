// Pages that follow the room, and turn only while they are seen, so that a playlist skips none.

import { t } from './words.js';

/** Draws come about once a second. A longer pause was not watched. */
const LONGEST_STEP_MS = 2000;
const JITTER_MS = 150;

/** @type {WeakMap<Element, number>} */
const absences = new WeakMap();

/**
 * The stage calls this when a panel leaves the display.
 * @param {Element} section
 */
export function noteAbsence(section) {
  absences.set(section, (absences.get(section) ?? 0) + 1);
}

/**
 * Make one in `mount`. On each draw, show `pager.turn(items, room, now)` and put `pager.summary` in the verdict.
 */
export class Pager {
  /**
   * @param {Element} content any element of the panel
   * @param {number} turnMs may be changed at any time, say for a page that has to scroll
   */
  constructor(content, turnMs) {
    this.section = content.closest('.panel') ?? content;
    this.turnMs = turnMs;
    /** The index of the first item on show. */
    this.first = 0;
    /** Counted from 1. */
    this.page = 1;
    this.pages = 1;
    this.seenMs = 0;
    this.drawnAt = NaN;
    this.absences = absences.get(this.section);
    this.cameWithScreen = true;
  }

  /**
   * The items to show now. It may be called more than once in a draw.
   * @template T
   * @param {T[]} items all of them
   * @param {number} room how many fit on a page
   * @param {number} now
   */
  turn(items, room, now) {
    const size = Math.max(1, Math.floor(room) || 1);
    this.pages = Math.max(1, Math.ceil(items.length / size));
    const index = Math.floor(this.first / size) + Number(this.isDue(now));
    this.page = index < this.pages ? index + 1 : 1;
    this.first = (this.page - 1) * size;
    if (this.pages === 1) this.seenMs = 0;
    return items.slice(this.first, this.first + size);
  }

  /**
   * As `turn`, but when there are pages the troubled items come first, and stay on every page, up to half of it.
   * @template T
   * @param {T[]} items
   * @param {number} room
   * @param {number} now
   * @param {(item: T) => unknown} isTroubled
   */
  turnPinning(items, room, now, isTroubled) {
    if (items.length <= room) return this.turn(items, room, now);
    const troubled = items.filter(isTroubled);
    const pinned = troubled.splice(0, Math.floor(room / 2));
    return [...pinned, ...this.turn([...troubled, ...items.filter((item) => !isTroubled(item))], room - pinned.length, now)];
  }

  /** As `2 / 5`, or empty when there is one page. */
  get summary() {
    return this.pages > 1 ? t('page', { page: this.page, pages: this.pages }) : '';
  }

  /**
   * @private
   * @param {number} now
   */
  isDue(now) {
    const step = Math.max(0, Math.min(now - this.drawnAt || 0, LONGEST_STEP_MS));
    const isBack = this.absences !== absences.get(this.section);
    this.drawnAt = now;
    this.absences = absences.get(this.section);
    if (!isBack) this.seenMs += step;
    // A page that had its screen's whole turn is done, however short that was. One that was only glimpsed shows again.
    const isDue = isBack ? this.cameWithScreen || this.seenMs >= this.turnMs / 2 : this.seenMs >= this.turnMs - JITTER_MS;
    if (isBack || isDue) [this.seenMs, this.cameWithScreen] = [0, isBack];
    return isDue;
  }
}

/**
 * For rows that the server sends a block at a time. Each block has a pager, which goes on where it left off.
 * @param {Element} content
 * @param {number} turnMs
 * @returns {(block: number) => Pager}
 */
export function blockPagers(content, turnMs) {
  /** @type {Map<number, Pager>} */
  const pagers = new Map();
  let current = NaN;
  return (block) => {
    if (block !== current) noteAbsence(content.closest('.panel') ?? content);
    current = block;
    const pager = pagers.get(block) ?? new Pager(content, turnMs);
    pagers.set(block, pager);
    return pager;
  };
}

// The stage: the content of one fetched page, which is its header, its panels, and the screens that take turns to
// arrange them.

import { animationsWithin } from '../layout/animations.js';
import { noteHidden } from '../layout/pager.js';
import { stopRolling } from '../layout/rolling-digits.js';
import { scrollOnlyWhileSeen } from '../layout/scroll.js';
import { sum } from '../layout/space.js';
import { fitSurface, surface } from '../layout/surface.js';
import { isKiosk } from '../page/kiosk.js';
import { find, setAttribute, setStyle } from '../shared/dom.js';
import { phrase, setTranslations } from '../shared/translations.js';
import { setWords } from '../shared/words.js';
import { mountBanner } from './banner.js';
import { DrawQueue } from './draw-queue.js';
import { addressOf } from './empty-panel.js';
import { mountPageHeader } from './page-header.js';
import { Panel, loadKind } from './panel.js';

/** @import { Boot, Grid, Screen, ServerState } from '../shared/protocol.js' */

export class Stage {
  /**
   * Loads the scripts that a page's panels need.
   * @param {Document} page
   */
  static prepare(page) {
    return Promise.all(
      [...page.querySelectorAll('[data-kind]')].map((panel) => loadKind(panel.getAttribute('data-kind') ?? '')),
    );
  }

  /**
   * Puts a fetched page's content in place of this one's.
   * @param {Document} page
   */
  static adopt(page) {
    setAttribute(document.documentElement, 'lang', page.documentElement.lang);
    // A running animation would keep the old content in memory.
    for (const animation of animationsWithin(document)) animation.cancel();
    find(document, '.stage').replaceWith(find(page, '.stage'));
  }

  /**
   * @param {Boot} boot
   * @param {ServerState} serverState which the caller keeps current
   * @param {Stage} [earlier] the stage that this replaces; its screen stays on show if it still exists
   */
  constructor(boot, serverState, earlier) {
    /** @type {Boot} */
    this.boot = boot;
    this.serverState = serverState;
    const address = addressOf(boot);
    this.root = address.root;
    const isShown = (/** @type {{ name: string } | undefined} */ screen) => screen?.name === earlier?.screen.name;
    const place =
      earlier && isShown(boot.screens[earlier.turnNumber]) ? earlier.turnNumber : boot.screens.findIndex(isShown);
    /** @type {number} */
    this.turnNumber = Math.max(0, place);
    /** @type {number} */
    this.turnedAt = earlier && place >= 0 && earlier.boot.screens.length > 1 ? earlier.turnedAt : performance.now();
    /** @type {Screen} */
    this.screen = boot.screens[this.turnNumber];
    this.timer = 0;
    /** @type {boolean} whether someone has stopped the screens from taking turns */
    this.isHeld = earlier?.isHeld ?? false;
    setWords(boot.words);
    setTranslations(boot.translations);
    document.title = phrase(boot.title);
    document.documentElement.style.setProperty('--accent', boot.accent);
    document.documentElement.style.setProperty(
      '--backdrop',
      boot.background && `url("${this.root}${boot.background}")`,
    );
    this.drawPageHeader = mountPageHeader(find(document, '.page-header'));
    this.drawBanner = mountBanner(find(document, '.banner'));
    const sections = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[data-panel]')]);
    this.panels = new Map(sections.map((section) => [section.dataset.panel, new Panel(section, address)]));
    this.drawQueue = new DrawQueue();
    this.draws = this.listDraws();
    this.scheduleTurn();
  }

  /**
   * The draw functions by panel id. The page's frame comes first, since it decides the panels' sizes. They are made
   * here because closures from the constructor would keep every earlier stage in memory.
   * @returns {Map<string, () => void>}
   */
  listDraws() {
    const draws = new Map([['', () => this.drawFrame()]]);
    for (const [id = '', panel] of this.panels) {
      draws.set(id, () => panel.draw(this.serverState.panels.get(id), this.serverState));
    }
    return draws;
  }

  dispose() {
    this.drawQueue.clear();
    clearTimeout(this.timer);
  }

  /**
   * Turns to another screen. Every screen's panels are already here and current, so this shows no blank.
   * @param {number} step
   */
  turn(step) {
    const { screens } = this.boot;
    this.turnNumber = (this.turnNumber + step + screens.length) % screens.length;
    this.screen = screens[this.turnNumber];
    this.turnedAt = performance.now();
    this.scheduleTurn();
    this.draw();
  }

  /** @param {boolean} isHeld after a release, the screen gets a whole turn */
  hold(isHeld) {
    if (isHeld === this.isHeld) return;
    this.isHeld = isHeld;
    this.turnedAt = performance.now();
    this.scheduleTurn();
  }

  scheduleTurn() {
    clearTimeout(this.timer);
    if (this.boot.screens.length > 1 && this.boot.turn_ms && !this.isHeld) {
      this.timer = setTimeout(
        () => this.endTurn(),
        Math.min(this.turnedAt + this.boot.turn_ms - performance.now(), 2 ** 31 - 1),
      );
    }
  }

  /**
   * Ends a screen's turn after a random delay. Without it, pages that the server turns could keep in step with the
   * playlist, and some would never show.
   */
  endTurn() {
    const turns = [...this.panels.values()].map((panel) => (panel.section.hidden ? 0 : panel.serverTurnMs));
    const longest = Math.min(Math.max(0, ...turns), this.boot.turn_ms ?? 0);
    this.timer = setTimeout(() => this.turn(1), Math.random() * longest);
  }

  /** Draws everything at once, for a change that must not be seen half done. */
  draw() {
    this.drawQueue.clear();
    for (const draw of this.draws.values()) draw();
  }

  /** @param {string} [id] of the one panel that has changed */
  drawSoon(id) {
    this.drawQueue.schedule(id ? [this.draws.get(id) ?? []].flat() : this.draws.values());
  }

  drawFrame() {
    const { boot, screen, serverState } = this;
    const marks = {
      connection: serverState.link === 'online' ? 'online' : 'offline',
      screen: screen.name,
      theme: boot.asked_theme ?? screen.theme ?? boot.theme,
      lights: screen.lights ?? boot.lights,
    };
    for (const [name, value] of Object.entries(marks)) setAttribute(document.documentElement, `data-${name}`, value);
    // A canvas in the address is meant for this very display, and nobody scrolls a kiosk.
    const mayBePhone = !boot.asked_canvas?.size && !isKiosk;
    fitSurface(boot.asked_canvas ? boot.asked_canvas.size : screen.canvas, mayBePhone);
    this.drawPageHeader(phrase(screen.title ?? boot.title), serverState);
    this.drawBanner(screen.banner, serverState);
    this.arrange();
  }

  arrange() {
    const grid = this.screen[surface.isPhone ? 'landscape' : surface.shape];
    // Fractions that add up to less than one would leave the rest of the display blank.
    const tracks = (/** @type {number[]} */ shares) =>
      shares.map((share) => `minmax(0, ${(100 * share) / Math.max(...shares)}fr)`).join(' ');
    setStyle(find(document, '.grid'), '--tracks', `${tracks(grid.rows)} / ${tracks(grid.columns)}`);
    const centrepiece = centrepieceOf(grid);
    for (const [id, { section }] of this.panels) {
      const order = grid.places.findIndex(([name]) => name === id);
      if (section.hidden !== order < 0) {
        section.hidden = order < 0;
        scrollOnlyWhileSeen(section, !section.hidden);
        if (section.hidden) for (const leave of [noteHidden, stopRolling]) leave(section);
      }
      if (order < 0) continue;
      setStyle(section, '--area', grid.places[order][1].map((line) => line + 1).join(' / '));
      setStyle(section, '--order', String(order));
      section.classList.toggle('is-centrepiece', id === centrepiece);
    }
  }
}

/**
 * The panel that is plainly the largest, if one is.
 * @param {Grid} grid
 */
function centrepieceOf({ rows, columns, places }) {
  const sized = places.map(([id, [top, left, bottom, right]]) => ({
    id,
    area: sum(rows.slice(top, bottom)) * sum(columns.slice(left, right)),
  }));
  const [first, second] = sized.sort((a, b) => b.area - a.area);
  return second && first.area >= 1.6 * second.area ? first.id : undefined;
}

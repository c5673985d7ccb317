// One fetched page: its header, its panels, and the screens that take turns arranging them.

import { find, setAttribute, setText } from './dom.js';
import { drawMasthead } from './masthead.js';
import { noteAbsence } from './pager.js';
import { Panel, loadKind } from './panel.js';
import { scrollOnlyWhileSeen } from './scroll.js';
import { speak } from './words.js';

/**
 * @typedef {object} Known
 * @property {Map<string, import('./protocol.js').PanelMessage>} panels
 * @property {import('./protocol.js').Status | undefined} status
 * @property {'connecting' | 'online' | 'offline'} link
 * @property {number} heardAt
 */

/** Keep in step with the style sheets. */
const PHONE = matchMedia('(max-width: 700px)');

export class Stage {
  /**
   * Loads the scripts that a page's panels need.
   * @param {Document} page
   */
  static prepare(page) {
    return Promise.all([...page.querySelectorAll('[data-kind]')].map((panel) => loadKind(panel.getAttribute('data-kind') ?? '')));
  }

  /**
   * Puts a fetched page's content in place of this one's.
   * @param {Document} page
   */
  static adopt(page) {
    for (const name of ['lang', 'data-theme']) {
      setAttribute(document.documentElement, name, page.documentElement.getAttribute(name) ?? '');
    }
    // A running animation would keep the old content in memory.
    for (const animation of document.getAnimations()) animation.cancel();
    find(document, '.stage').replaceWith(find(page, '.stage'));
  }

  /**
   * @param {import('./protocol.js').Boot} boot
   * @param {() => void} repaint
   */
  constructor(boot, repaint) {
    this.boot = boot;
    this.repaint = repaint;
    this.root = new URL(boot.root, location.href).href;
    this.screen = boot.screens[0];
    this.turnNumber = 0;
    this.timer = 0;
    speak(boot.words);
    document.title = boot.title;
    document.documentElement.style.setProperty('--accent', boot.accent);
    const sections = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[data-panel]')]);
    this.panels = new Map(sections.map((section) => [section.dataset.panel, new Panel(section, this.root)]));
    this.scheduleTurn();
  }

  dispose() {
    clearTimeout(this.timer);
  }

  /**
   * Every screen's panels are already here and kept current, so a turn shows no blank.
   * @param {number} step
   */
  turn(step) {
    const { screens } = this.boot;
    this.turnNumber = (this.turnNumber + step + screens.length) % screens.length;
    this.screen = screens[this.turnNumber];
    this.scheduleTurn();
    this.repaint();
  }

  scheduleTurn() {
    clearTimeout(this.timer);
    if (this.boot.screens.length > 1 && this.boot.turn_ms) {
      this.timer = setTimeout(() => this.turn(1), Math.min(this.boot.turn_ms, 2 ** 31 - 1));
    }
  }

  /** @param {Known} known */
  draw(known) {
    setAttribute(document.documentElement, 'data-connection', known.link === 'online' ? 'online' : 'offline');
    setAttribute(document.documentElement, 'data-screen', this.screen.name);
    setText(find(document, 'h1'), this.screen.title ?? this.boot.title);
    drawMasthead(find(document, '.masthead'), known);
    this.arrange();
    for (const [id, panel] of this.panels) panel.draw(known.panels.get(id ?? ''), known);
  }

  arrange() {
    const shape = innerWidth / innerHeight;
    const { landscape, portrait, wide } = this.screen;
    const grid = PHONE.matches || (shape >= 1 && shape < 2.6) ? landscape : shape < 1 ? portrait : wide;
    const tracks = (/** @type {number[]} */ shares) => shares.map((share) => `minmax(0, ${share}fr)`).join(' ');
    find(document, '.grid').style.setProperty('--tracks', `${tracks(grid.rows)} / ${tracks(grid.columns)}`);
    for (const [id, { section }] of this.panels) {
      const order = grid.places.findIndex(([name]) => name === id);
      if (section.hidden !== order < 0) {
        section.hidden = order < 0;
        scrollOnlyWhileSeen(section, !section.hidden);
        if (section.hidden) noteAbsence(section);
      }
      if (order < 0) continue;
      section.style.setProperty('--area', grid.places[order][1].map((line) => line + 1).join(' / '));
      section.style.setProperty('--order', String(order));
    }
  }
}

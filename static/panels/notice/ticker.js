// A line of texts that scrolls at a constant speed. The page holds only the texts that are in view or about to be.

import { animate, frameTime, stopAnimation } from '../../layout/animations.js';
import { Restarts } from '../../layout/restarts.js';
import { SCROLL_ID } from '../../layout/scroll.js';
import { surface } from '../../layout/surface.js';
import { add, setStyle, setText } from '../../shared/dom.js';

/** @import { Room } from './pages.js' */

/** About six letters, or three Chinese characters. */
const EMS_A_SECOND = 3;
const AHEAD_SECONDS = 5;
/** Longer than the longest text takes to pass. */
const RUN_SECONDS = 3600;

export class Ticker {
  /** @param {HTMLElement} content */
  constructor(content) {
    this.element = add(content, 'div', 'ticker');
    this.track = add(this.element, 'div');
    this.track.toggleAttribute('data-scrolls', true);
    this.key = '';
    /** The index of the first item in the track. */
    this.first = 0;
    this.restarts = new Restarts();
    /** @type {number[]} */
    this.widths = [];
    /** @type {{ animation: Animation, from: number, speed: number } | undefined} */
    this.run = undefined;
  }

  /**
   * New texts take the places of the old, and scrolling goes on from where it is. A replaced list starts from its top.
   * @param {string[]} items
   * @param {Room} room
   */
  draw(items, { width, height, rem }) {
    this.element.toggleAttribute('hidden', !items.length);
    if (!items.length) return this.stop();
    // A text in which only a number has changed is still the same text.
    if (this.restarts.isDue(items.map((item) => item.replace(/[\d,.]+/g, '0')))) {
      this.stop();
      this.first = 0;
    }
    const { track, run } = this;
    const size = Math.ceil(Math.max(rem, Math.min(height * 0.7, width / 10, 3.5 * rem)));
    const speed = EMS_A_SECOND * size;
    const key = JSON.stringify([size, items]);
    const before = run ? run.from - (run.speed * Number(run.animation.currentTime)) / 1000 : width / 4;
    let x = before;
    if (key !== this.key) {
      const head = track.firstElementChild?.textContent ?? '';
      if (items[this.first] !== head) {
        this.first = items.includes(head) ? items.indexOf(head) : this.first % items.length;
      }
      setStyle(track, 'font-size', `${size}px`);
      Object.assign(this, { key, widths: [] });
    }
    for (; this.widths.length && x + this.widths[0] < 0; this.first = (this.first + 1) % items.length) {
      x += this.widths.shift() ?? 0;
      track.firstElementChild?.remove();
      if (this.first === items.length - 1) this.restarts.noteWholeRound();
    }
    for (let end = this.widths.reduce((sum, each) => sum + each, x); end < width + AHEAD_SECONDS * speed;) {
      const span = track.children[this.widths.length] ?? Object.assign(add(track, 'span'), { dir: 'auto' });
      setText(span, items[(this.first + this.widths.length) % items.length]);
      const taken = span.getBoundingClientRect().width / surface.scaleX || size;
      this.widths.push(taken);
      end += taken;
    }
    while (track.children.length > this.widths.length) track.lastElementChild?.remove();
    if (x !== before || speed !== run?.speed) this.moveFrom(x, speed);
  }

  /**
   * @private
   * @param {number} from
   * @param {number} speed in px a second
   */
  moveFrom(from, speed) {
    const frames = [from, from - speed * RUN_SECONDS].map((x) => ({ transform: `translateX(${x}px)` }));
    const animation = animate(this.track, frames, { id: SCROLL_ID, duration: RUN_SECONDS * 1000 });
    // Left to itself it would start a frame late, which shows as a stumble.
    animation.startTime = frameTime();
    this.run = { animation, from, speed };
  }

  /** @private */
  stop() {
    if (!this.run) return;
    stopAnimation(this.track);
    this.track.textContent = '';
    Object.assign(this, { run: undefined, key: '', widths: [] });
  }
}

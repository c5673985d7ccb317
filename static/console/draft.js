// The draft: an editor's unpublished changes, which the server previews and validates.

import { call, messageOf, root } from './api.js';
import { Edits } from './edits.js';
import { unfinishedRows, withoutUnfinishedRows } from './form/entries.js';
import { isSame } from './json.js';
import { randomId } from './names.js';

/** @typedef {import('./edits.js').Published} Published */
/** @typedef {{ path: string[], message: string }} Fault A mistake in the draft, with the path of its setting. */

/**
 * What has happened to the draft. Forms are not drawn again after `typed`.
 * @typedef {'typed' | 'replaced' | 'judged'} News
 */

const SETTLE_MS = { typed: 400, replaced: 30 };
/** The server forgets a draft after two minutes. A hidden tab's timers run once a minute. */
const RESEND_MS = 15000;
const RETRY_MS = 2000;

/** The changes that the console's tabs share. It notifies them of each change, and sends each to the server. */
export class Draft extends Edits {
  static async open() {
    const [published, around] = await Promise.all([call('GET', 'wall'), call('GET', 'wall/surroundings')]);
    return new Draft(published, around);
  }

  /**
   * @param {Published} published
   * @param {import('./edits.js').Surroundings} around
   */
  constructor(published, around) {
    super(published, around);
    this.id = randomId();
    /** @type {any} the wall last sent to be published: it may have arrived, and only the answer been lost */
    this.offered = undefined;
    /** @type {{ faults: Fault[], fed?: string, canvas?: import('../shared/protocol.js').Size | null, failure?: string }} `fed` is the screen that has a preview */
    this.verdict = { faults: [] };
    /** @type {Set<(news: News) => void>} */
    this.listeners = new Set();
    this.timer = 0;
    this.sending = Promise.resolve();
    addEventListener('pagehide', () =>
      fetch(`${root}api/v1/drafts/${this.id}`, { method: 'DELETE', keepalive: true }).catch(() => {}),
    );
    this.sendIn(0);
  }

  /**
   * If a revision is the wall that this editor sent or has, records it as published. Returns whether it is.
   * @param {Published} latest
   */
  recognize(latest) {
    const isOwn = isSame(latest.wall, this.offered) || isSame(latest.wall, this.wall);
    this.offered = undefined;
    if (isOwn) this.published = latest;
    this.tell('judged');
    return isOwn;
  }

  /** @param {'typed' | 'replaced'} news */
  changed(news) {
    super.changed(news);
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

  /** Sends the draft to be validated and previewed. Requests go one at a time, or an earlier draft could arrive last. */
  judge() {
    clearTimeout(this.timer);
    this.sending = this.sending.then(async () => {
      const { wall } = this;
      const screen = this.screen || 'default';
      const unfinished = unfinishedRows(wall);
      try {
        const { faults, screens, canvas } = await call('PUT', `drafts/${this.id}`, {
          wall: withoutUnfinishedRows(wall),
          screen,
        });
        this.verdict = {
          faults: [...unfinished, ...faults],
          fed: screens.includes(screen) ? screen : undefined,
          canvas,
        };
      } catch (error) {
        this.verdict = { ...this.verdict, faults: unfinished, failure: messageOf(error) };
      }
      if (wall === this.wall && screen === (this.screen || 'default')) {
        this.sendIn(this.verdict.failure ? RETRY_MS : RESEND_MS);
      }
      this.tell('judged');
    });
    return this.sending;
  }
}

// The draft: an editor's unpublished changes, which the server previews and validates.

import { call, messageOf, root } from './api.js';
import { Edits } from './edits.js';
import { unfinishedRows, withoutUnfinishedRows } from './form/entries.js';
import { isSame } from './json.js';
import { randomId } from './names.js';

/** @import { Size } from '../shared/protocol.js' */
/** @import { Published, Surroundings } from './edits.js' */

/** @typedef {{ path: string[], message: string }} Fault A mistake in the draft, with the path of its setting. */

/**
 * What has happened to the draft. Forms are not drawn again after `typed`.
 * @typedef {'typed' | 'replaced' | 'validated'} DraftEvent
 */

const SETTLE_MS = { typed: 400, replaced: 30 };
/** The server forgets a draft after two minutes. A hidden tab's timers run once a minute. */
const RESEND_MS = 15000;
const RETRY_MS = 2000;
/** As many as the server takes. */
const MOST_CHOICES = 40;

/** The changes that the console's tabs share. It notifies them of each change, and sends each to the server. */
export class Draft extends Edits {
  static async open() {
    const [published, surroundings] = await Promise.all([call('GET', 'wall'), call('GET', 'wall/surroundings')]);
    return new Draft(published, surroundings);
  }

  /**
   * @param {Published} published
   * @param {Surroundings} surroundings
   */
  constructor(published, surroundings) {
    super(published, surroundings);
    this.id = randomId();
    /** @type {any} the wall last sent to be published: it may have arrived, and only the answer been lost */
    this.unconfirmedWall = undefined;
    /**
     * @type {{ faults: Fault[], previewedScreen?: string, canvas?: Size | null, failure?: string }} `previewedScreen`
     *   is
     *   the screen that has a preview
     */
    this.validation = { faults: [] };
    /** @type {Set<(draftEvent: DraftEvent) => void>} */
    this.listeners = new Set();
    /** @type {Map<HTMLElement, () => Record<string, unknown>>} by the part of a form that shows their values */
    this.choices = new Map();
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
  adoptIfOwn(latest) {
    const isOwn = isSame(latest.wall, this.unconfirmedWall) || isSame(latest.wall, this.wall);
    this.unconfirmedWall = undefined;
    if (isOwn) this.published = latest;
    this.notify('validated');
    return isOwn;
  }

  /** @param {'typed' | 'replaced'} draftEvent */
  changed(draftEvent) {
    super.changed(draftEvent);
    this.sendIn(SETTLE_MS[draftEvent]);
    this.notify(draftEvent);
  }

  /** @param {DraftEvent} draftEvent */
  notify(draftEvent) {
    for (const listener of [...this.listeners]) listener(draftEvent);
  }

  /**
   * Has the server draw some panels that are no part of the wall, for as long as `element` is in the page.
   * @param {HTMLElement} element
   * @param {() => Record<string, unknown>} panels by their ids
   */
  offerChoices(element, panels) {
    this.choices.set(element, panels);
  }

  /** @private */
  choicesOnOffer() {
    for (const element of this.choices.keys()) if (!element.isConnected) this.choices.delete(element);
    const all = [...this.choices.values()].flatMap((panels) => Object.entries(panels()));
    return Object.fromEntries(all.slice(0, MOST_CHOICES));
  }

  /** @param {number} ms */
  sendIn(ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.validate(), ms);
  }

  /**
   * Sends the draft to be validated and previewed. Requests go one at a time, or an earlier draft could arrive last.
   */
  validate() {
    clearTimeout(this.timer);
    this.sending = this.sending.then(async () => {
      const { wall } = this;
      const screen = this.screen || 'default';
      const unfinished = unfinishedRows(wall);
      try {
        const { faults, screens, canvas } = await call('PUT', `drafts/${this.id}`, {
          wall: withoutUnfinishedRows(wall),
          screen,
          choices: this.choicesOnOffer(),
        });
        this.validation = {
          faults: [...unfinished, ...faults],
          previewedScreen: screens.includes(screen) ? screen : undefined,
          canvas,
        };
      } catch (error) {
        this.validation = { ...this.validation, faults: unfinished, failure: messageOf(error) };
      }
      if (wall === this.wall && screen === (this.screen || 'default')) {
        this.sendIn(this.validation.failure ? RETRY_MS : RESEND_MS);
      }
      this.notify('validated');
    });
    return this.sending;
  }
}

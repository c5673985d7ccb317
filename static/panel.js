// What every panel shares: its state, the reason for it, and the box that its kind draws in.

import * as clock from './clock.js';
import { find, setAttribute, setOrHide, setText } from './dom.js';
import { t } from './words.js';

/**
 * What a kind says about its data, for the frame to show.
 * @typedef {object} Verdict
 * @property {boolean} isEmpty
 * @property {string} [summary] beside the title
 * @property {string} [alert] beside the title, as a warning
 * @property {string} [quiet] the same, but only while the broker is not to blame
 * @property {string} [note] under the content, as a warning
 *
 * Each kind's module exports `mount`. Its result runs on every message and every second.
 * `now` is the server's time, and `asOf` the last time at which `data` was known to be true.
 * @typedef {(data: any, now: number, asOf: number) => Verdict} Draw
 * `root` is the server's address, and ends in a slash.
 * @typedef {{ mount: (content: HTMLElement, options: any, root: string) => Draw }} Kind
 */

/** @type {Map<string, Kind>} */
const kinds = new Map();

/** @param {string} name */
export async function loadKind(name) {
  kinds.set(name, await import(`./panels/${name}.js`));
}

export class Panel {
  /**
   * @param {HTMLElement} section
   * @param {string} root
   */
  constructor(section, root) {
    this.section = section;
    this.root = root;
    /** @type {Draw | undefined} */
    this.drawData = undefined;
    for (const example of section.querySelectorAll('[data-command]')) {
      const { command, body, method = body ? '' : 'POST' } = /** @type {HTMLElement} */ (example).dataset;
      setText(example, ['curl', method && `-X ${method}`, `${root}api/v1/${command}`, body && `-d '${body}'`].filter(Boolean).join(' '));
    }
  }

  /**
   * A kind that throws must neither stop the other panels nor leave its old picture looking live.
   * @param {import('./protocol.js').PanelMessage | undefined} message
   * @param {import('./stage.js').Known} known
   */
  draw(message, known) {
    try {
      this.drawMessage(message, known);
    } catch (error) {
      if (String(error) !== this.lastError) console.error(error);
      this.lastError = String(error);
      setAttribute(this.section, 'data-state', 'error');
      this.section.classList.remove('has-data', 'is-empty');
      setText(find(this.section, '.summary'), '');
      setOrHide(find(this.section, '.alert'), t('draw_failed'));
    }
  }

  /**
   * @param {import('./protocol.js').PanelMessage | undefined} message
   * @param {import('./stage.js').Known} known
   */
  drawMessage(message, { link, heardAt, status }) {
    const { section } = this;
    if (!message || message.kind !== section.dataset.kind) return;
    const state = link === 'offline' ? 'stale' : message.state;
    setAttribute(section, 'data-state', state);
    if (section.hidden) return;

    const now = clock.now();
    const liveUntil = link === 'offline' ? heardAt : now;
    const asOf = message.state === 'live' ? liveUntil : message.read_at;
    section.classList.toggle('has-data', asOf !== undefined);
    const verdict = asOf === undefined ? { isEmpty: false } : this.drawWithin(message.data, now, asOf);
    section.classList.toggle('is-empty', verdict.isEmpty);

    const cause = link === 'offline' ? t('server.lost') : t(`redis.${message.cause}`);
    const since = asOf === undefined ? cause : t('as_of', { cause, time: clock.moment(asOf) });
    const note = find(section, '.note');
    const hadNote = !note.hidden;
    setText(find(section, '.summary'), state === 'live' ? (verdict.summary ?? '') : '');
    const quiet = verdict.quiet && status?.mqtt.cause ? t(`mqtt.${status.mqtt.cause}`) : verdict.quiet;
    setOrHide(find(section, '.alert'), state === 'live' ? (verdict.alert ?? quiet) : since);
    setOrHide(note, state === 'error' ? message.reason : verdict.note);
    // A note takes its room from the content.
    if (hadNote === note.hidden && asOf !== undefined) this.drawWithin(message.data, now, asOf);
  }

  /**
   * Old browsers have no container queries, so the styles get the box's size as variables.
   * @type {Draw}
   */
  drawWithin(data, now, asOf) {
    const body = find(this.section, '.body');
    this.section.style.setProperty('--width', `${body.clientWidth}px`);
    body.style.setProperty('--height', `${body.clientHeight}px`);
    body.classList.toggle('is-flat', body.clientWidth > 2.2 * body.clientHeight);
    const [kind, content] = [/** @type {Kind} */ (kinds.get(this.section.dataset.kind ?? '')), find(this.section, '.content')];
    this.drawData ??= kind.mount(content, JSON.parse(content.dataset.options ?? '{}'), this.root);
    return this.drawData(data, now, asOf);
  }
}

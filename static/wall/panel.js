// The frame that every panel has: its state, the reason for that state, and the box that its kind draws in.

import { fitText, sizeToFit } from '../layout/fit.js';
import { mountPanelHeader, wraps } from '../layout/panel-header.js';
import { ROW_REM, clamp } from '../layout/space.js';
import { rem, surface } from '../layout/surface.js';
import { isKiosk } from '../page/kiosk.js';
import { noticesOf } from '../page/status-notices.js';
import * as clock from '../shared/clock.js';
import { find, setAttribute, setStyle, setText } from '../shared/dom.js';
import { phrase, translated } from '../shared/translations.js';
import { causeOf, duration, joined, serverText, shortDuration, t } from '../shared/words.js';
import { mountEmpty } from './empty-panel.js';

/** @import { Draw, Kind } from '../shared/kind.js' */
/** @import { PanelMessage, ServerState } from '../shared/protocol.js' */
/** @import { Caveats } from '../shared/rows.js' */
/** @import { Address } from './empty-panel.js' */

/** @type {Map<string, Kind>} */
const kinds = new Map();
/** The tone for each cause of staleness that is not a lost link. All others are `lost`. */
const TONES = new Map([
  ['old', 'warning'],
  ['refresh', 'warning'],
  ['scanning', 'calm'],
  ['source_pending', 'calm'],
]);

const LONGEST_STILL_MS = 20000;
const MOST_QUEUES_NAMED = 6;

/** @param {string} name */
export async function loadKind(name) {
  kinds.set(name, await import(`../panels/${name}.js`));
}

export class Panel {
  /**
   * @param {HTMLElement} section
   * @param {Address} address
   */
  constructor(section, address) {
    this.section = section;
    this.root = address.root;
    this.body = find(section, '.body');
    if (section.dataset.empty) section.dataset.empty = phrase(section.dataset.empty);
    this.drawHeader = mountPanelHeader(find(section, 'header'));
    this.drawEmpty = mountEmpty(section, address);
    /** @type {Draw | undefined} */
    this.drawData = undefined;
    this.serverTurnMs = 0;
    /**
     * @type {{ causes: unknown[], until: number } | undefined} the inputs of the last draw, while it needs no repeat
     */
    this.still = undefined;
  }

  /**
   * Draws the panel. If its kind throws, the other panels go on, and this one is marked so that it does not look live.
   * @param {PanelMessage | undefined} message
   * @param {ServerState} serverState
   */
  draw(message, serverState) {
    try {
      if (message && message.kind === this.section.dataset.kind) this.drawMessage(message, serverState);
    } catch (error) {
      if (String(error) !== this.lastError) console.error(error);
      this.lastError = String(error);
      setAttribute(this.section, 'data-state', 'error');
      this.section.classList.remove('has-data', 'is-empty');
      this.drawHeader('', t('draw_failed'), 'lost');
    }
  }

  /**
   * @param {PanelMessage} message
   * @param {ServerState} serverState
   */
  drawMessage(message, serverState) {
    const { section, body } = this;
    const { link, heardAt, status } = serverState;
    const causes = () => [
      message,
      link,
      status,
      section.hidden,
      section.offsetWidth,
      section.offsetHeight,
      rem(),
      document.documentElement.dataset.theme,
    ];
    if (
      this.still &&
      performance.now() < this.still.until &&
      causes().every((cause, index) => cause === this.still?.causes[index])
    ) {
      return;
    }
    this.still = undefined;
    const isOffline = link === 'offline';
    const state = isOffline ? 'stale' : message.state;
    const tone = (!isOffline && TONES.get(message.cause ?? '')) || 'lost';
    setAttribute(section, 'data-state', state);
    setAttribute(section, 'data-tone', state === 'live' ? '' : tone);
    if (section.hidden) return;

    const now = clock.now();
    const asOf = message.state !== 'live' ? message.read_at : isOffline ? heardAt : now;
    const hasData = asOf !== undefined && Boolean(message.data);
    section.classList.toggle('has-data', hasData);
    const caveats = /** @type {Partial<Caveats>} */ (message.data ?? {});

    // The header and the note take their room from the content, which then has to be drawn again.
    let stillMs = 0;
    let height = NaN;
    for (let pass = 0; pass < 3 && height !== body.clientHeight; pass++) {
      height = body.clientHeight;
      const result = hasData ? this.drawWithin(translated(message.data), now, asOf) : { isEmpty: false };
      this.serverTurnMs = result.serverTurnMs ?? 0;
      stillMs = result.stillMs ?? 0;
      section.classList.toggle('is-empty', result.isEmpty);
      if (state === 'live') {
        const quiet = result.quiet && status?.mqtt.cause ? t(`mqtt.${status.mqtt.cause}`) : result.quiet;
        const readAt = caveats.as_of ? t('read_at', { time: clock.moment(caveats.as_of) }) : '';
        const alert = joined([result.alert || quiet, caveats.lacking && t('lacking', { n: caveats.lacking })]);
        this.drawHeader(joined([readAt, result.summary, result.caption]), alert, result.level ?? 'warning');
      } else {
        // A kind that draws rows reads a key of any type, so for it `wrong_type` means that the rows do not suit it.
        const isUnsuitable = message.cause === 'wrong_type' && find(section, '.content').hasAttribute('data-options');
        const cause = isOffline
          ? t('server.lost')
          : causeOf(isUnsuitable ? 'misfit' : message.cause, tone === 'lost' ? message.connection : undefined);
        this.drawHeader(
          result.caption ?? '',
          asOf === undefined ? cause : this.badgeFor(cause, clock.moment(asOf), serverState),
          tone,
        );
      }
      const warning = state === 'error' ? serverText(message) : joined([result.note, ...notesOn(caveats)]);
      // A queue may be named ahead of its first job, which is no fault.
      this.drawNote(
        joined([
          warning,
          state === 'live' && caveats.slowed_to ? t('slowed', { time: duration(caveats.slowed_to) }) : '',
          ...(state === 'error' ? [] : partialNotes(caveats, now)),
          uncountedNote(caveats),
          queuesNote('queues.unknown.names', caveats.unknown_queues),
        ]),
        hasData,
      );
      find(section, '.note').classList.toggle('is-calm', !warning);
      if (result.isEmpty && tone !== 'warning') this.drawEmpty(caveats.awaited_key, now);
    }
    if (state === 'live' && stillMs) {
      this.still = { causes: causes(), until: performance.now() + Math.min(stillMs, LONGEST_STILL_MS) };
    }
  }

  /**
   * The badge of a stale panel. Two lines would crowd a narrow panel, so it may leave out a cause that the page's
   * header gives.
   * @param {string} cause
   * @param {string} time
   * @param {ServerState} serverState
   */
  badgeFor(cause, time, serverState) {
    const whole = t('as_of', { cause, time });
    // On a phone the page's header scrolls out of view.
    const isSaidAbove =
      !surface.isPhone && noticesOf(serverState).some(({ headline, explains }) => (explains ?? headline) === cause);
    return isSaidAbove && wraps(find(this.section, 'header'), whole) ? t('as_of.short', { time }) : whole;
  }

  /**
   * @param {string} text
   * @param {boolean} hasData if so, the note leaves most of the space to the data
   */
  drawNote(text, hasData) {
    const note = find(this.section, '.note');
    note.toggleAttribute('hidden', !text);
    if (!text) return setText(note.firstElementChild ?? note, '');
    const free = this.section.clientHeight - find(this.section, 'header').offsetHeight - 3 * rem();
    const height = Math.max(1.3 * rem(), hasData ? Math.min(0.3 * free, 6 * rem()) : free);
    const width = this.body.clientWidth;
    // A short note in a roomy panel is as large as a row. In a low one it leaves the data what it can.
    const largest = hasData ? clamp(rem(), free / 6, ROW_REM * rem()) : 1.25 * rem();
    const most = sizeToFit([text], { width, most: largest, least: Math.min(largest, 1.25 * rem()) });
    fitText(note, text, { width, height, most, least: rem() });
  }

  /**
   * Old browsers have no container queries, so the styles get the box's size as variables.
   * @type {Draw}
   */
  drawWithin(data, now, asOf) {
    const { body, section } = this;
    setStyle(section, '--width', `${body.clientWidth}px`);
    setStyle(body, '--height', `${body.clientHeight}px`);
    body.classList.toggle('is-flat', body.clientWidth > 2.2 * body.clientHeight);
    const kind = /** @type {Kind} */ (kinds.get(section.dataset.kind ?? ''));
    const content = find(section, '.content');
    this.drawData ??= kind.mount(content, translated(JSON.parse(content.dataset.options ?? '{}')), this.root);
    return this.drawData(data, now, asOf);
  }
}

/** @param {Partial<Caveats>} caveats */
function notesOn(caveats) {
  const { cut, unreadable } = caveats;
  const reason = serverText(caveats, 'unreadable_reason');
  return [
    cut && (cut.of ? t('cut', { shown: cut.shown, of: cut.of }) : t('cut.unknown', { shown: cut.shown })),
    caveats.unshown_columns ? t('cut.columns', { n: caveats.unshown_columns }) : '',
    // The reason is for whoever is setting up.
    unreadable ? t(isKiosk ? 'unreadable.count' : 'unreadable', { n: unreadable, reason }) : '',
    caveats.marked_unshown ? t('marked_unshown', { n: caveats.marked_unshown }) : '',
    caveats.unjudged ? t('unjudged', { n: caveats.unjudged }) : '',
    queuesNote('queues.paused.names', caveats.paused_queues),
  ];
}

/**
 * What the figures do not cover. Nothing has failed, so these are no warnings.
 * @param {Partial<Caveats>} caveats
 * @param {number} now
 */
function partialNotes({ partial, unpaired }, now) {
  const since = typeof partial?.since === 'number' && partial.since + partial.offset_ms - clock.utcOffset();
  return [
    since !== false && t('partial.since', { time: clock.minute(since, now) }),
    partial?.lacking_ms && t('partial.lacking', { time: shortDuration(Math.ceil(partial.lacking_ms / 1000)) }),
    partial?.rows && t('partial.rows', { n: partial.rows }),
    unpaired && t('unpaired', { n: unpaired }),
  ];
}

/** @param {Partial<Caveats>} caveats */
function uncountedNote({ uncounted }) {
  if (!uncounted) return '';
  const { count, at, reason } = uncounted;
  return t(`uncounted.${count > 1 ? 'several' : reason}`, { n: count, time: clock.moment(at).replace(/:\d\d$/, '') });
}

/**
 * @param {string} key of the phrase
 * @param {string[]} [names]
 */
function queuesNote(key, names = []) {
  const more = names.length - MOST_QUEUES_NAMED;
  const named = names.slice(0, MOST_QUEUES_NAMED).map(phrase).join(', ');
  return named && t(key, { names: more > 0 ? `${named} +${more}` : named });
}

// The banner across the screen, which shows unacknowledged critical alarms one at a time.

import { fitText } from '../layout/fit.js';
import { rem } from '../layout/surface.js';
import { stateOf, wordsOf } from '../shared/alarms.js';
import * as clock from '../shared/clock.js';
import { find, setText } from '../shared/dom.js';
import { translated } from '../shared/translations.js';
import { joined, t } from '../shared/words.js';

/** @import { ServerState } from '../shared/protocol.js' */

const TURN_MS = 5000;

/** @param {HTMLElement} element */
export function mountBanner(element) {
  const state = find(element, '.state');
  const what = find(element, '.what');
  const when = find(element, '.when');
  /** @type {Set<string>} */
  let known = new Set();
  let shownId = '';
  let turnAt = 0;

  return (/** @type {boolean} */ isWanted, /** @type {ServerState} */ { status, link }) => {
    const { items = [], total = 0, stale = false } = (isWanted && status?.banner) || {};
    const now = clock.now();
    const place = items.findIndex(({ id }) => id === shownId);
    // A new alarm does not wait for its turn.
    const alarm =
      items.find(({ id }) => !known.has(id)) ?? items[(place + Number(place < 0 || now >= turnAt)) % items.length];
    known = new Set(items.map(({ id }) => id));
    element.hidden = !alarm;
    if (!alarm) return;
    if (alarm.id !== shownId || now >= turnAt) {
      shownId = alarm.id;
      turnAt = now + TURN_MS;
    }

    const isOld = stale || link === 'offline' || status?.redis.state === 'down';
    element.classList.toggle('is-old', isOld);
    setText(state, stateOf(alarm));
    setText(
      when,
      joined([
        isOld ? t('banner.old') : t('banner.since', { time: clock.moment(alarm.since) }),
        total > 1 && t('banner.more', { n: total - 1 }),
      ]),
    );
    const isStacked = getComputedStyle(element).flexWrap === 'wrap';
    const width = element.clientWidth - (isStacked ? 3 * rem() : state.offsetWidth + when.offsetWidth + 7 * rem());
    const words = wordsOf(translated(alarm));
    // A viewer is not told the value of a panel that is on no screen.
    const named = alarm.kind === 'panel' && !alarm.text ? words.name : t('alarm.named', words);
    const sentence = alarm.kind === 'broker' ? words.detail : named;
    fitText(what, sentence, { width, height: 3.4 * rem(), most: 2.1 * rem(), least: 1.3 * rem(), weight: 650 });
  };
}

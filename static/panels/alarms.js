// The `alarms` panel: a list of the open alarms, and of some that have ended.

import { fitText, widest } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { clamp, fitRows } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { stateOf, wordsOf } from '../shared/alarms.js';
import * as clock from '../shared/clock.js';
import { find, repeat, setAttribute, setLevel, setStyle, setText } from '../shared/dom.js';
import { age, duration, joined, t } from '../shared/words.js';

/** @import { Alarm } from '../shared/alarms.js' */

/**
 * What the server sends: the open alarms, and then some that have ended.
 * @typedef {{ items: Alarm[], open: number, critical: number }} Data
 */

const LEAST_ROW_REM = 4;
const MOST_ROW_REM = 5.5;

/** @param {HTMLElement} list */
export function mount(list) {
  const pager = new Pager(list, Number(list.dataset.turnMs));

  return (/** @type {Data} */ data, /** @type {number} */ _, /** @type {number} */ asOf) => {
    const open = data.items.filter(({ ending }) => !ending);
    const { count, height } = fitRows(list, data.items.length, LEAST_ROW_REM, MOST_ROW_REM);
    pager.follow(open.map(({ id }) => id));
    // Those that ended only fill room that the open ones leave.
    const shown = pager.turnPinning(
      data.items.slice(0, Math.max(count, open.length)),
      count,
      clock.now(),
      ({ level }) => level === 'critical',
    );
    const size = clamp(1.25 * rem(), Math.min(0.4 * height, list.clientWidth / 18), 1.75 * rem());
    const small = Math.max(rem(), 0.72 * size);
    const whens = shown.map((alarm) => whenOf(alarm, asOf));
    const states = shown.map((alarm) => joined([stateOf(alarm), !alarm.ending && quietOf(alarm)]));
    setStyle(list, 'font-size', `${small}px`);
    repeat(list, shown, (element, alarm, index) => {
      const { name, detail } = wordsOf(alarm);
      const beside = (/** @type {string} */ text) =>
        Math.floor(list.clientWidth - widest([text], small, 650) - 3.2 * rem());
      setAttribute(element, 'data-alarm', alarm.id);
      setLevel(element, alarm.ending ? undefined : alarm.level);
      element.classList.toggle('is-ended', Boolean(alarm.ending));
      setText(find(element, '.state'), states[index]);
      setText(find(element, '.when'), whens[index]);
      fitText(find(element, '.name'), name, {
        width: beside(states[index]),
        height: 1.25 * size,
        most: size,
        least: 1.125 * rem(),
        weight: 500,
      });
      fitText(find(element, '.detail'), detail, {
        width: beside(whens[index]),
        height: 1.25 * small,
        most: small,
        least: rem(),
        weight: 400,
      });
    });
    return {
      isEmpty: data.items.length === 0,
      summary: joined([
        data.items.length > 0 && !data.open && t('alarms.calm'),
        data.open > open.length && t('alarms.worst', { n: open.length }),
      ]),
      caption: pager.summary,
      alert: joined([
        data.critical && t('alarms.critical', { n: data.critical }),
        data.open > data.critical && t('alarms.warning', { n: data.open - data.critical }),
      ]),
      level: data.critical ? 'critical' : 'warning',
    };
  };
}

/** @param {Alarm} alarm */
function quietOf({ muted, acknowledged }) {
  return muted ? t('alarm.muted') : acknowledged && t('alarm.acknowledged');
}

/**
 * @param {Alarm} alarm
 * @param {number} now
 */
function whenOf({ since, until }, now) {
  return until === undefined
    ? age(now - since)
    : joined([clock.moment(since), until - since >= 1000 && t('alarm.lasted', { time: duration(until - since) })]);
}

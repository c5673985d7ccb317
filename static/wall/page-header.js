// The header across the top of the wall: the title, the status lights, the clock, and notices of whatever is wrong.

import { fitText, sizeToFit, textWidth, widest } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { clamp, shareWidth, sum } from '../layout/space.js';
import { rem, surface } from '../layout/surface.js';
import { noticesOf } from '../page/status-notices.js';
import * as clock from '../shared/clock.js';
import { find, isShowcase, repeat, setAttribute, setText } from '../shared/dom.js';

/** @import { Notice } from '../page/status-notices.js' */
/** @import { ServerState } from '../shared/protocol.js' */

const TURN_MS = 6000;
/** These sizes are in rem, and match the style sheet. A notice's padding includes the gap to the next. */
const TITLE = 2.25;
const SHOWCASE_TITLE = 2.75;
const HEADLINE = 1.5;
const LEAST_HEADLINE = 1.2;
const PADDING = 2.9;
/** The most characters in a title that has room for wider letter spacing. */
const SHORT_TITLE = 14;
/** About what the date, the lights, the clock and the gaps take. */
const FIXED_PARTS_REM = 48;

/** @param {HTMLElement} header */
export function mountPageHeader(header) {
  const heading = find(header, 'h1');
  const brand = find(header, '.brand');
  const list = find(header, '.notices');
  const pager = new Pager(header, TURN_MS);

  return (/** @type {string} */ title, /** @type {ServerState} */ serverState) => {
    const now = clock.now();
    setText(find(header, 'time'), clock.timeOfDay(now));
    setText(find(header, '.date'), clock.date(now));
    drawLights(header, serverState);

    const unit = rem();
    const notices = noticesOf(serverState);
    const besideTitle = sum(
      [...brand.children].map((child) =>
        child === heading || getComputedStyle(child).position === 'absolute' ? 0 : child.clientWidth + 1.3 * unit,
      ),
    );
    const headlines = sum(notices.map(({ headline }) => textWidth(headline, HEADLINE * unit, 700) + PADDING * unit));
    // Upright displays and phones give the notices a row of their own.
    const sharesRow = notices.length > 0 && getComputedStyle(header).flexWrap === 'nowrap';
    header.classList.toggle('has-notices', notices.length > 0);
    header.classList.toggle(
      'is-crowded',
      sharesRow &&
        besideTitle + textWidth(title, TITLE * unit, 650) + headlines > header.clientWidth - FIXED_PARTS_REM * unit,
    );

    heading.classList.toggle('is-long', title.length > SHORT_TITLE);
    const free = brand.clientWidth + (sharesRow ? list.clientWidth : 0);
    const details = sum(notices.map(({ detail = '' }) => textWidth(detail, unit) / 2));
    const forBrand = sharesRow ? clamp(0.3 * free, free - headlines - details, 0.6 * free) : free;
    fitText(heading, title, {
      width: Math.floor(Math.max(6 * unit, forBrand - besideTitle - 2)),
      height: 4.4 * unit,
      most: (isShowcase() ? SHOWCASE_TITLE : TITLE) * unit,
      least: 1.4 * unit,
    });
    drawNotices(list, notices, pager, now);
  };
}

/**
 * @param {HTMLElement} header
 * @param {ServerState} serverState
 */
function drawLights(header, { status, link }) {
  const seen = (/** @type {'redis' | 'mqtt'} */ name) => (link === 'online' && status ? status[name].state : 'unknown');
  // One light stands for every Redis, and for no database or service. The notices name the one that is lost.
  const causes = Object.values(status?.connections ?? {}).map(({ cause }) => cause);
  const isPartly = seen('redis') === 'up' && causes.some((cause) => cause && !cause.startsWith('source_'));
  const lights = {
    mqtt: seen('mqtt'),
    redis: isPartly ? 'degraded' : seen('redis'),
    server: { online: 'up', offline: 'down', connecting: 'unknown' }[link],
  };
  for (const [name, state] of Object.entries(lights)) {
    setAttribute(find(header, `[data-light=${name}]`), 'data-link', state);
  }
  find(header, '.lights').classList.toggle(
    'is-well',
    Object.values(lights).every((state) => state === 'up' || state === 'off') || link === 'connecting',
  );
  find(header, '[data-light=mqtt]').toggleAttribute('hidden', !status || status.mqtt.state === 'off');
}

/**
 * Headlines get their room before any detail does. If they are too many, the worst stays and the rest take turns.
 * @param {HTMLElement} list
 * @param {Notice[]} notices
 * @param {Pager} pager
 * @param {number} now
 */
function drawNotices(list, notices, pager, now) {
  const unit = rem();
  const width = list.clientWidth;
  const isColumn = surface.isPhone;
  const longest =
    widest(
      notices.map(({ headline }) => headline),
      LEAST_HEADLINE * unit,
      700,
    ) +
    PADDING * unit;
  const room = isColumn ? notices.length : Math.max(2, Math.floor(width / longest));
  const shown = pager.turnPinning(notices, room, now, (notice) => notice === notices[0]);

  const free = width - PADDING * unit * (isColumn ? 1 : shown.length);
  const headlines = shown.map(({ headline }) => headline);
  const size = sizeToFit(isColumn ? headlines : [headlines.join(' ')], {
    width: free,
    most: HEADLINE * unit,
    least: LEAST_HEADLINE * unit,
    weight: 700,
  });
  const needs = headlines.map((headline) => widest([headline], size, 700) + 1);
  const wants = shown.map(({ detail = '' }, index) => Math.max(0, widest([detail], unit) + 1 - needs[index]));
  const extras = shareWidth(wants, free - sum(needs));
  const widths = isColumn
    ? needs.map(() => free)
    : sum(needs) > free
      ? shareWidth(needs, free)
      : needs.map((need, index) => need + extras[index]);
  repeat(list, shown, (element, { level, headline, detail = '' }, index) => {
    setAttribute(element, 'data-level', level);
    fitText(find(element, 'strong'), headline, { width: widths[index], height: 2.45 * unit, most: size, least: unit });
    fitText(find(element, '.notice > span'), detail, { width: widths[index], height: 2.45 * unit, most: unit });
  });
}

// Lays out a panel's header. The summary and the badge are never cut, and never squeeze out the title.

import { find, setAttribute, setOrHide, setText } from '../shared/dom.js';
import { phrase } from '../shared/translations.js';
import { fitText, textWidth } from './fit.js';
import { rem } from './surface.js';

/** These sizes are in rem or em, and match the style sheet. */
const TITLE = 1.2;
const SPACING = 0.08;
const SUMMARY = 1.25;
const ALERT = 1.125;
const ALERT_PADDING = 1.4;
const GAP = 0.9;

/**
 * The least width for a title. A long one may take two lines.
 * @param {string} title
 */
function leastFor(title) {
  const plain = textWidth(title, rem(), 650) + 1;
  return Math.min(plain, Math.max(10 * rem(), plain / 1.7));
}

/**
 * Whether a summary and a badge would share the title's row.
 * @param {HTMLElement} header
 * @param {string} summary
 * @param {string} alert
 */
export function fitsBesideTitle(header, summary, alert) {
  const unit = rem();
  const forSummary = summary ? textWidth(summary, unit) + GAP * unit + 1 : 0;
  return (
    leastFor(find(header, 'h2').textContent ?? '') +
      forSummary +
      textWidth(alert, unit, 600) +
      (ALERT_PADDING + GAP) * unit +
      1 <=
    header.clientWidth
  );
}

/**
 * Whether a badge would wrap even in a row of its own.
 * @param {HTMLElement} header
 * @param {string} alert
 */
export const wraps = (header, alert) => textWidth(alert, rem(), 600) + ALERT_PADDING * rem() > header.clientWidth;

/** @param {HTMLElement} header */
export function mountPanelHeader(header) {
  const heading = find(header, 'h2');
  const summaryBox = find(header, '.summary');
  const alertBox = find(header, '.alert');
  // The server has translated every title but a kind's own.
  if (heading.dataset.t) setText(heading, phrase(heading.textContent ?? ''));
  const title = heading.textContent ?? '';
  // In capitals, mW would become MW.
  heading.classList.toggle('keeps-case', /[a-zµ][A-Z]/.test(title));

  return (/** @type {string} */ summary, /** @type {string} */ alert, /** @type {string} */ tone) => {
    setText(summaryBox, summary);
    setOrHide(alertBox, alert);
    setAttribute(alertBox, 'data-tone', tone);

    const unit = rem();
    const width = header.clientWidth;
    const forSummary = (/** @type {number} */ size) => (summary ? textWidth(summary, size * unit) + GAP * unit + 1 : 0);
    const forAlert = (/** @type {number} */ size) =>
      alert ? textWidth(alert, size * unit, 600) + (ALERT_PADDING + GAP) * unit + 1 : 0;
    const inCapitals = textWidth(title.toUpperCase(), TITLE * unit, 650) + title.length * SPACING * TITLE * unit + 1;
    const plain = textWidth(title, unit, 650) + 1;

    const isStacked = Boolean(alert) && !fitsBesideTitle(header, summary, alert);
    const beside = (/** @type {number} */ summarySize, /** @type {number} */ alertSize) =>
      forSummary(summarySize) + (isStacked ? 0 : forAlert(alertSize));
    const isTight = inCapitals + beside(SUMMARY, ALERT) > width || forAlert(ALERT) - GAP * unit > width;
    const room = width - (isTight ? beside(1, 1) : beside(SUMMARY, ALERT));
    header.classList.toggle('is-tight', isTight);
    header.classList.toggle('is-stacked', isStacked);
    fitText(heading, title, {
      width: Math.floor(room < Math.min(plain, width / 2) && isTight && (isStacked || !alert) ? width : room),
      height: 2.45 * unit,
      most: TITLE * unit,
      least: unit,
    });
  };
}

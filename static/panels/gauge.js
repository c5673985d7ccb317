// The `gauge` panel: one value on a dial or a ring.

import { dialIn, drawDial, drawEmptyDial } from '../charts/dial.js';
import { alertOf, labelsOf } from '../charts/figures.js';
import { headline } from '../charts/headline.js';
import { bandsOf } from '../charts/limits.js';
import { mountPicture } from '../charts/picture.js';
import { remarksBeneath } from '../charts/remarks.js';
import { isNumber } from '../charts/scale.js';
import { fitsBesideTitle } from '../layout/panel-header.js';
import { remarksOf } from '../shared/comparison.js';
import { find } from '../shared/dom.js';
import { markOf } from '../shared/rows.js';
import { joined, t } from '../shared/words.js';

/** @import { Box, Room } from '../charts/shapes.js' */
/** @import { Scale, Standing } from '../shared/comparison.js' */
/** @import { Shown } from '../shared/rows.js' */

/** @typedef {Shown & Standing & { label?: string, scale: Scale | null }} Data What the server sends. */
/** @typedef {import('../charts/dial.js').Options} Options What a dial is drawn by. */

const HEADLINE_REM = 3.5;
/** A lower panel cannot spare a row for the badge. */
const TALL_REM = 20;

/**
 * @param {HTMLElement} content
 * @param {Omit<Options, 'min' | 'max' | 'target'>} settings
 */
export function mount(content, settings) {
  const section = /** @type {HTMLElement} */ (content.closest('.panel'));

  return mountPicture(content, settings, [], (/** @type {Data} */ data, room, now) => {
    const { value, level } = data;
    if (value === null) return {};
    const target = data.target?.value;
    const options = {
      ...settings,
      ...(data.scale ?? { min: 0, max: 1 }),
      target: isNumber(target) ? target : undefined,
    };
    const remarks = remarksBeneath(remarksOf(data), room);
    const badge = alertOf([data]);
    const fits = (/** @type {string} */ summary) =>
      !badge.alert ||
      section.offsetHeight > TALL_REM * room.rem ||
      fitsBesideTitle(find(section, 'header'), summary, badge.alert);
    // The mark shows once: in the badge, or else with the unit.
    const hasBadge = fits('');
    const caption = `${hasBadge ? '' : markOf(data)} ${options.unit ?? ''}`.trim();
    const { dial, figure } = arrange(data, caption, options, { ...room, height: room.height - remarks.height }, now);
    const { shapes, showsRange } = data.scale
      ? drawDial(dial, isNumber(value) ? value : undefined, level, bandsOf(options), options)
      : drawEmptyDial(dial);

    // A dial that ends at its target is meant to be passed.
    const isJudged = isNumber(value) && data.scale !== null && !(options.max === target && value > target);
    const beyond = isJudged && (value > options.max ? t('gauge.above') : value < options.min && t('gauge.below'));
    const isPlain =
      options.min === 0 && options.max === (options.format === 'percent' ? 1 : options.unit === '%' ? 100 : NaN);
    const range =
      !showsRange && !isPlain && isNumber(value) && labelsOf([options.min, options.max], options).join(' – ');
    const needed = joined([data.label, !figure.showsCaption && caption]);
    const scaleText = data.scale ? beyond || range : t('scale.unknown');
    const summary = fits(joined([scaleText, needed])) ? joined([scaleText]) : '';
    const lowest = Math.max(dial.bottom, figure.bottom);
    const remarksTop = Math.min(room.height - remarks.height, lowest + room.em);
    return {
      shapes: [...shapes, ...figure.shapes, ...remarks.shapesAt(remarksTop)],
      summary,
      caption: needed,
      ...(hasBadge ? badge : {}),
    };
  });
}

/**
 * The figure goes inside the dial, unless it would be small there and much larger beside or beneath it.
 * @param {Data} data
 * @param {string} caption
 * @param {Options} options
 * @param {Room} room
 * @param {number} now
 */
function arrange(data, caption, options, { width, height, rem }, now) {
  const figureIn = (/** @type {Box} */ box) => headline(data, caption, box, rem, now);
  const whole = dialIn({ x: 0, y: 0, width, height }, options, rem);
  const inside = { dial: whole, figure: figureIn(whole.hollow) };
  if (inside.figure.size >= HEADLINE_REM * rem && inside.figure.isWhole) return inside;

  const isWide = width > 1.9 * height;
  const side = Math.min(1.35 * height, 0.4 * width);
  const beneath = Math.min(0.45 * height, 7 * rem);
  const wide = Math.min(width - side - rem, 3 * height);
  const tall = Math.min(height - beneath, width);
  const left = (width - side - rem - wide) / 2;
  const top = (height - tall - beneath) / 2;
  const outside = isWide
    ? {
        dial: dialIn({ x: left, y: 0, width: side, height }, options, rem),
        figure: figureIn({ x: left + side + rem + wide / 2, y: height / 2, width: wide, height: 0.85 * height }),
      }
    : {
        dial: dialIn({ x: 0, y: top, width, height: tall }, options, rem),
        figure: figureIn({ x: width / 2, y: top + tall + beneath / 2, width, height: beneath }),
      };
  const isLegible =
    inside.figure.isWhole &&
    (inside.figure.size >= 0.8 * outside.figure.size || (!isWide && inside.figure.size >= 2.2 * rem));
  return isLegible ? inside : outside;
}

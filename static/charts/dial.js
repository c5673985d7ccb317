// Draws a gauge's dial or ring: its track, its bands of limits, its scale and the value's arc.

import { textWidth, widest } from '../layout/fit.js';
import { labelsOf } from './figures.js';
import { bandsOf } from './limits.js';
import { arc, polar, through } from './paths.js';
import { linear, roundRange } from './scale.js';
import { clamp, path } from './shapes.js';
import { text } from './text.js';

/** @import { Band } from './limits.js' */
/** @import { Box } from './shapes.js' */

/**
 * A gauge's settings, with the ends and the target that its data gives.
 * @typedef {import('../shared/rows.js').Options & {
 *   min: number,
 *   max: number,
 *   target?: number,
 *   style: 'dial' | 'ring',
 * }} Options
 */

/** @typedef {ReturnType<typeof dialIn>} Dial A dial's position and measurements. */

/**
 * The largest dial in a box. A large one has its scale around it; a small one only its ends.
 * @param {Box} box
 * @param {Options} options
 * @param {number} rem
 */
export function dialIn({ x, y, width, height }, options, rem) {
  const isRing = options.style === 'ring';
  const size = clamp(Math.min(width, height) / 18, rem, 2.2 * rem);
  const { ticks } = roundRange([], 6, options);
  const labelWidth = widest(labelsOf(ticks, options), size);
  const hasScale = !isRing && Math.min(width - 2 * labelWidth, 1.25 * height) > 17 * rem;
  const endsBeside =
    !hasScale &&
    width / 2 - (0.95 * height) / 1.56 > widest(labelsOf([options.min, options.max], options), size) - 0.4 * size;
  const beside = hasScale ? labelWidth + size / 2 : 0;
  const above = hasScale ? 1.5 * size : 0;
  const beneath = (hasScale ? 1.4 : isRing ? 0 : endsBeside ? 0.3 : 1.3) * size;
  const tall = isRing ? 2 : 1.56;
  const outer = Math.max(rem, Math.min(width / 2 - beside, (height - above - beneath) / tall));
  const centre = { x: x + width / 2, y: y + above + outer + (height - above - beneath - tall * outer) / 2 };
  const thickness = 0.14 * outer;
  const radius = outer - thickness * (bandsOf(options).length ? 1.05 : 0.5);
  const inner = radius - thickness / 2;
  const hollow = { ...centre, y: centre.y + (isRing ? 0 : 0.06 * inner), width: 1.66 * inner, height: 1.34 * inner };
  return {
    ...centre,
    outer,
    radius,
    thickness,
    size,
    width,
    hollow,
    bottom: centre.y + (tall - 1) * outer + beneath,
    endsBeside,
    ticks: hasScale ? ticks : [],
    start: isRing ? 0 : -1 / 3,
    sweep: isRing ? 1 : 2 / 3,
  };
}

/**
 * A dial whose ends are not known has no arc and no numbers, since any would mislead.
 * @param {Dial} dial
 */
export const drawEmptyDial = (dial) => ({
  shapes: [arc('groove', dial, { from: 0, to: dial.sweep })],
  showsRange: true,
});

/**
 * @param {Dial} dial
 * @param {number | undefined} value
 * @param {string | undefined} level
 * @param {Band[]} bands
 * @param {Options} options
 */
export function drawDial(dial, value, level, bands, options) {
  const { outer, radius, thickness, size, start, sweep } = dial;
  const { min, max } = options;
  const turn = (/** @type {number} */ at) => linear({ low: min, high: max }, 0, sweep)(clamp(at, min, max));
  const shapes = [arc('groove', dial, { from: 0, to: sweep })];
  for (const { from, to, level } of bands) {
    // A critical band is the thicker, for eyes that cannot tell the colours.
    const band = thickness * (level === 'critical' ? 0.38 : 0.18);
    shapes.push(
      arc(
        'band',
        { ...dial, radius: outer - 0.38 * thickness + band / 2, thickness: band },
        { from: turn(from), to: turn(to) },
        {
          'data-level': level,
        },
      ),
    );
  }
  if (value !== undefined) {
    // A scale that passes zero fills from there.
    const zero = turn(0);
    const end = turn(value);
    shapes.push(
      arc('sweep glides', dial, { from: Math.min(zero, end), to: Math.max(zero, end) }, { 'data-level': level }),
    );
    const beyond = value > max ? 1 : value < min ? -1 : 0;
    const step = (0.22 * thickness * beyond) / (2 * Math.PI * radius);
    const arrow = through([
      polar(dial, radius - 0.26 * thickness, start + end - step),
      polar(dial, radius, start + end + step),
      polar(dial, radius + 0.26 * thickness, start + end - step),
    ]);
    const knob = Math.min(end, 0.999);
    shapes.push(
      beyond
        ? path('beyond', arrow, { 'stroke-width': 0.16 * thickness })
        : arc('knob glides', { ...dial, thickness: 0.45 * thickness }, { from: knob, to: knob }),
    );
  }

  const { target } = options;
  if (target !== undefined && target >= min && target <= max) {
    const ends = [-0.75, 0.75].map((reach) => polar(dial, radius + reach * thickness, start + turn(target)));
    shapes.push(path('target', through(ends), { 'stroke-width': Math.max(0.2 * size, 0.16 * thickness) }));
  }

  const [low, high, ...labels] = labelsOf([min, max, ...dial.ticks], options);
  dial.ticks.forEach((tick, index) => {
    if (tick === min || tick === max) return;
    const [x, y] = polar(dial, outer + 0.4 * size, start + turn(tick));
    const [across, down] = polar({ x: 0, y: 0 }, 1, start + turn(tick));
    shapes.push(
      ...text('tick', labels[index], {
        x: x + (across * textWidth(labels[index], size)) / 2,
        y: y + 0.5 * size * down,
        size,
        anchor: 'middle',
      }),
    );
  });
  const [right, foot] = polar(dial, radius, start + sweep);
  const half = widest([low, high], size) / 2;
  const reach = clamp(
    right - dial.x + (dial.endsBeside ? thickness + half + 0.2 * size : 0),
    half + size / 2,
    dial.width / 2 - half,
  );
  const showsRange = sweep < 1 && reach + half <= dial.width / 2;
  const end = { y: foot + thickness / 2 + (dial.endsBeside ? 0.25 : 0.85) * size, size, anchor: 'middle' };
  if (showsRange) {
    shapes.push(
      ...text('tick', low, { ...end, x: dial.x - reach }),
      ...text('tick', high, { ...end, x: dial.x + reach }),
    );
  }
  return { shapes, showsRange };
}

// Draws a large figure, centred in a box, with a caption beneath.

import { sizeToFit, textWidth, widest } from '../layout/fit.js';
import { textOf } from '../shared/rows.js';
import { HEADLINE, figureOf, fitWords } from './figures.js';
import { clamp } from './shapes.js';
import { text } from './text.js';

/** @import { Shown } from '../shared/rows.js' */
/** @import { Box } from './shapes.js' */

/**
 * @param {Shown} shown
 * @param {string} caption
 * @param {Box} box whose `x` and `y` are its middle
 * @param {number} rem
 * @param {number} now
 */
export function headline(shown, caption, { x, y, width, height }, rem, now) {
  const captionSize = sizeToFit([caption], { width, most: clamp(0.16 * height, rem, 3.5 * rem), least: rem });
  const showsCaption = Boolean(caption) && height > 2.6 * rem && textWidth(caption, captionSize) <= width;
  const beneath = showsCaption ? 1.35 * captionSize : 0;

  const plain = { ...shown, level: undefined };
  const whole = textOf(plain, now);
  const room = {
    width: Math.floor(width),
    most: clamp(
      Math.floor(Math.min(height - beneath, 0.58 * width, Math.max(3.75 * rem, 0.45 * width))),
      rem,
      13 * rem,
    ),
    least: rem,
    weight: HEADLINE,
  };
  const words = typeof shown.value === 'string' && fitWords([whole], { ...room, height: height - beneath });
  const figure = words ? words.texts[0] : figureOf(plain, now, room.width, rem);
  const size = words ? words.size : sizeToFit([figure], room);

  const lines = figure.split('\n');
  const middle = y - beneath / 2;
  const centred = { x, anchor: 'middle', 'data-level': shown.level };
  const shapes = [
    ...text('hero', figure, { ...centred, y: middle, size }),
    ...text('aside measure', showsCaption ? caption : '', {
      ...centred,
      y: middle + size * (0.6 * lines.length - 0.08) + 0.75 * captionSize,
      size: captionSize,
    }),
  ];
  return {
    shapes,
    size,
    showsCaption,
    bottom: y + (1.2 * size * lines.length + beneath) / 2,
    isWhole: widest(lines, size, HEADLINE) <= room.width + 1 && (figure === whole || !/[≈…]/.test(figure)),
  };
}

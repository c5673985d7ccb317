// A large figure with a caption beneath, centred in a box.

import { fitNames, shorten, sizeToFit, textWidth } from '../fit.js';
import { markOf, textOf } from '../rows.js';
import { HEADLINE, figureOf } from './figures.js';
import { clamp, text } from './picture.js';

/**
 * @param {import('../rows.js').Shown} shown
 * @param {string} caption
 * @param {import('./picture.js').Box} box whose `x` and `y` are its middle
 * @param {number} rem
 * @param {number} now
 * @returns {{ shapes: import('./picture.js').Shape[], size: number, isWhole: boolean, showsCaption: boolean }}
 */
export function headline(shown, caption, { x, y, width, height }, rem, now) {
  const captionSize = sizeToFit([caption], { width, most: clamp(0.17 * height, rem, 3.5 * rem), least: rem });
  const showsCaption = Boolean(caption) && height > 2.6 * rem && shorten(caption, width, captionSize) === caption;
  const beneath = showsCaption ? 1.35 * captionSize : 0;
  const most = clamp(Math.floor(Math.min(height - beneath, 0.48 * width)), rem, 13 * rem);

  // The mark is smaller, as the figure needs the room. The panel's alert repeats it.
  const plain = { ...shown, level: undefined };
  const [mark, whole] = [markOf(shown), textOf(plain, now)];
  const markWidth = (/** @type {number} */ size) => (mark ? textWidth(`${mark} `, Math.max(rem, 0.3 * size)) : 0);
  const room = { width: Math.floor(width - markWidth(most)), most, least: rem, weight: HEADLINE };
  const fitted = typeof shown.value === 'string' && fitNames([whole], { ...room, height: height - beneath });
  const figure = fitted ? fitted.texts[0] : figureOf(plain, now, room.width, rem);
  const size = fitted ? fitted.size : sizeToFit([figure], room);

  const lines = figure.split('\n');
  const [middle, wide] = [y - beneath / 2, Math.max(...lines.map((line) => textWidth(line, size, HEADLINE)))];
  const level = { 'data-level': shown.level };
  const shapes = [
    ...text('tick', mark, { x: x - (wide + markWidth(size)) / 2, y: middle, size: Math.max(rem, 0.3 * size), ...level }),
    ...text('hero', figure, { x: x + markWidth(size) / 2, y: middle, size, anchor: 'middle', ...level }),
    ...text('aside measure', showsCaption ? caption : '', { x, y: middle + size * (0.6 * lines.length - 0.08) + 0.75 * captionSize, size: captionSize, anchor: 'middle' }),
  ];
  return { shapes, size, isWhole: wide <= room.width + 1 && (figure === whole || !/[≈…]/.test(figure)), showsCaption };
}

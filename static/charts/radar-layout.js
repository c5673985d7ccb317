// Lays out a radar chart, as large as leaves room for a name and a figure at the end of each spoke.

import { LINE_HEIGHT, fitNames, textWidth, widest } from '../layout/fit.js';
import { FIGURE, wordsOf } from './figures.js';
import { polar } from './paths.js';

/** @import { Box, Room } from './shapes.js' */

/**
 * The label at the end of a spoke. `side` is -1 on the left, 1 on the right, and otherwise 0.
 * @typedef {Box & { name: string, isLine: boolean, side: number }} Label
 */

/**
 * A radar chart's centre, radius, font size and labels.
 * @typedef {{ x: number, y: number, radius: number, size: number, labels: Label[] }} Radar
 */

const LEAST_RADIUS_REM = 2.6;

/**
 * @param {string[]} names
 * @param {string[]} figures
 * @param {Room} room
 * @returns {Radar | undefined} nothing if there is no room for a legible one
 */
export function planRadar(names, figures, room) {
  const { width, height, rem, em } = room;
  const largest = Math.min(width, height) / 2;
  // Whole names come first, then large type, then a large radius.
  for (const form of ['whole', 'cut', 'terse']) {
    const sizes = [1.625 * em, 1.4 * em, 1.2 * em, rem].filter((size) => size === rem || size < largest / 6);
    for (const size of sizes) {
      const least = Math.max(LEAST_RADIUS_REM * rem, largest * (size === rem ? 0.45 : 0.62));
      for (let radius = largest; radius >= least; radius *= 0.96) {
        const radar = place(names, figures, room, radius, size, form === 'terse');
        if (
          radar &&
          (form !== 'whole' ||
            radar.labels.every(({ name }, index) => !name.includes('…') || names[index].includes('…')))
        ) {
          return radar;
        }
      }
    }
  }
  return undefined;
}

/**
 * Places the labels around a given radius, or returns nothing if they do not fit. A terse label is always one line.
 * @type {(
 *   names: string[],
 *   figures: string[],
 *   room: Room,
 *   radius: number,
 *   size: number,
 *   isTerse: boolean,
 * ) => Radar | undefined}
 */
function place(names, figures, { width, height }, radius, size, isTerse) {
  const ends = names.map((_, index) => polar({ x: 0, y: 0 }, radius + 0.55 * size, index / names.length));
  const beside = Math.floor(width / 2 - Math.max(...ends.map(([x]) => x)));
  const ys = ends.map(([, y]) => y);
  const figureWidth = widest(figures, size, FIGURE);
  const nameWidth = Math.floor(isTerse ? beside - figureWidth - 0.4 * size : beside);
  const mayWrap = !isTerse && height > 16 * size && widest(wordsOf(names), size) <= nameWidth;
  if (
    Math.max(...ys) - Math.min(...ys) + size > height ||
    beside < figureWidth ||
    nameWidth < Math.min(widest(names, size), (isTerse ? 6 : 4) * size)
  ) {
    return undefined;
  }
  const { texts } = fitNames(names, { width: nameWidth, most: size, height: mayWrap ? 2.5 * size : 0 });

  const labels = ends.map(([x, y], index) => {
    const lines = texts[index].split('\n');
    const side = Math.abs(x) < 1 ? 0 : Math.sign(x);
    const name = widest(lines, size);
    const figure = textWidth(figures[index], size, FIGURE);
    const isLine =
      isTerse ||
      (lines.length === 1 &&
        (side ? (names.length > 6 || width > 3 * height) && name + figure + 0.4 * size <= beside : height < 16 * size));
    const box = {
      width: isLine ? name + figure + 0.4 * size : Math.max(name, figure),
      height: (isLine ? 1 : lines.length + 1) * LINE_HEIGHT * size,
    };
    const lean = side ? (y / (radius + 0.55 * size)) ** 3 : Math.sign(y);
    return {
      ...box,
      x: x + ((side - 1) * box.width) / 2,
      y: y + ((lean - 1) * box.height) / 2,
      name: texts[index],
      isLine,
      side,
    };
  });
  const top = Math.min(...labels.map(({ y }) => y));
  const bottom = Math.max(...labels.map(({ y, height }) => y + height));
  const collide = labels.some((a, index) =>
    labels
      .slice(0, index)
      .some(
        (b) =>
          a.x < b.x + b.width + size / 2 &&
          b.x < a.x + a.width + size / 2 &&
          a.y < b.y + b.height &&
          b.y < a.y + a.height,
      ),
  );
  if (collide || bottom - top > height || labels.some((label) => label.width > width)) return undefined;
  const centre = { x: width / 2, y: (height - top - bottom) / 2 };
  return {
    ...centre,
    radius,
    size,
    labels: labels.map((label) => ({ ...label, x: label.x + centre.x, y: label.y + centre.y })),
  };
}

// Draws vertical bars, each with its value on top and its name beneath.

import { sizeToFit, widest } from '../layout/fit.js';
import { bottomLabels, tickSize, unitLabel, valueAxis } from './axes.js';
import { notesOf, notesWidth, outOf } from './bar-notes.js';
import { FIGURE, figureOf, fitWords, wordsOf } from './figures.js';
import { limitsOf } from './limits.js';
import { through } from './paths.js';
import { extent, isNumber } from './scale.js';
import { clamp, path, shape } from './shapes.js';
import { text } from './text.js';

/** @import { Bar } from './bar-notes.js' */
/** @import { Layout } from './ranking.js' */

/**
 * The width that a name needs under a column. A long one has two lines.
 * @type {(names: string[], size: number) => number}
 */
export function slotFor(names, size) {
  const whole = widest(names, size);
  return (
    Math.max(widest(wordsOf(names), size), Math.min(0.6 * whole, 6 * size), Math.min(whole, 4.5 * size)) + 0.7 * size
  );
}

/**
 * Where a number stands on the axis. Columns with scales of their own stand on an axis of shares.
 * @type {(amount: unknown, bar: Bar, hasOwnScale?: boolean) => number | undefined}
 */
function onAxis(amount, { scale }, hasOwnScale) {
  if (!isNumber(amount)) return undefined;
  return hasOwnScale ? scale && (amount - scale.min) / (scale.max - scale.min) : amount;
}

/** @type {Layout} */
export function columns(items, settings, room, pager, now) {
  const { own_scales } = settings;
  /** @type {typeof settings} */
  const options = own_scales ? { format: 'percent', min: 0, max: 1 } : settings;
  const { width, height, rem, em } = room;
  const tick = tickSize(room);
  const labels = items.map(({ label }) => label);
  const figures = items.map((item) => figureOf(item, now, 0.52 * width, rem));
  const amounts = items.map((item) => onAxis(item.value, item, own_scales));
  const targets = items.map((item) => onAxis(item.target?.value, item, own_scales));
  const values = [options.min ?? 0, ...amounts, ...targets].filter(isNumber);
  const ends = { name: 'aside', texts: items.map((item) => outOf(item, settings)), tones: [] };
  const notes = [...(own_scales ? [ends] : []), ...notesOf(items)];
  const most = clamp(height / 9, rem, 1.625 * em);
  const unit = height > 11 * rem ? (options.unit ?? '') : '';
  const headroom = 1.35 * most + (unit ? 0.9 * tick : 0);
  const axisOver = (/** @type {number} */ foot, isBare = false) =>
    valueAxis(values, { x: 0, y: 0, width, height: height - foot }, { ...options, headroom, isBare }, room);

  // The names' height and the axis's width depend on each other, so the names are fitted to a first guess.
  const besideAxis = axisOver(2 * tick).plot.width;
  const needed = Math.max(
    slotFor(labels, rem),
    ...[widest(figures, rem, FIGURE), ...notes.map((one) => notesWidth(one, rem))].map((one) => one + 0.45 * rem),
  );
  // Each column has its value on it, so the axis gives way if that saves turning pages. Limits need their labels.
  const isBare = items.length * needed > besideAxis && items.length * needed <= width && !limitsOf(options).length;
  const guess = isBare ? width : besideAxis;
  const fitting = Math.max(1, Math.floor(guess / needed));
  const count = Math.ceil(items.length / Math.ceil(items.length / fitting));
  const names = fitWords(labels, {
    width: Math.floor(guess / count - 0.55 * rem),
    most: Math.max(tick, 0.9 * most),
    least: rem,
    height: Math.max(2.5 * rem, Math.min(0.2 * height, 2.5 * most)),
  });
  const lines = Math.max(...names.texts.map((name) => name.split('\n').length));
  const noteSize = sizeToFit(
    notes.flatMap(({ texts }) => texts),
    { width: guess / count - 0.55 * rem, most: Math.max(rem, 0.8 * most), least: rem, weight: FIGURE },
  );
  const forNames = names.size * (0.5 + 1.2 * lines);
  const { y, base, plot, grid, limits } = axisOver(forNames + 1.25 * noteSize * notes.length, isBare);
  const slot = plot.width / count;
  const size = sizeToFit(figures, { width: slot - 0.55 * rem, most, least: rem, weight: FIGURE });
  const thickness = Math.min(0.6 * slot, 5 * em);

  const page = pager.turn(items, count, now).map((item, index) => {
    const place = pager.first + index;
    const amount = amounts[place];
    const target = targets[place];
    const end = amount === undefined ? base : y(amount);
    const [top, length] = extent(base - end, (rise) => base - rise, rem / 8);
    return {
      id: item.label,
      level: item.level,
      place,
      top,
      length,
      aim: target === undefined ? undefined : y(target),
      at: plot.x + (index + 0.5) * slot,
      label: names.texts[place],
      figure: figures[place],
    };
  });
  const shapes = [
    ...grid,
    ...unitLabel(unit, width, 0.6 * tick, tick),
    ...page.map(({ id, at, top, length, level }) =>
      shape('rect', 'bar', {
        id,
        x: at - thickness / 2,
        y: top,
        width: thickness,
        height: length,
        rx: 0.25 * em,
        'data-level': level,
      }),
    ),
    ...limits,
    ...page.flatMap(({ id, at, aim }) =>
      aim === undefined
        ? []
        : [
            path(
              'target',
              through([
                [at - 0.65 * thickness, aim],
                [at + 0.65 * thickness, aim],
              ]),
              { id },
            ),
          ],
    ),
    ...page.flatMap(({ id, at, place }) =>
      notes.flatMap(({ name, texts, tones }, nth) =>
        text(name, texts[place], {
          id,
          x: at,
          y: plot.y + plot.height + forNames + 1.25 * noteSize * (nth + 0.5),
          size: noteSize,
          anchor: 'middle',
          'data-tone': tones[place],
        }),
      ),
    ),
    ...page.flatMap(({ id, at, top, aim, figure, level }) =>
      text('number glides halo', figure, {
        id,
        x: at,
        // A figure that the target's mark would strike through goes above the mark.
        y: (aim !== undefined && aim < top && aim > top - 1.25 * size ? aim : top) - 0.7 * size,
        size,
        anchor: 'middle',
        'data-level': level,
      }),
    ),
    ...bottomLabels(
      page.map(({ at, label }) => ({ at, label })),
      { y: plot.y + plot.height, size: names.size, right: width },
    ),
  ];
  return { shapes, showsUnit: Boolean(unit) };
}

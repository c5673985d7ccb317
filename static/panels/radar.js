// The `radar` panel: a spoke for each row.

import { apart, marksOf, tickSize } from '../charts/axes.js';
import { alertOf, figureOf, labelsOf } from '../charts/figures.js';
import { TURN_MS } from '../charts/legend.js';
import { limitsOf } from '../charts/limits.js';
import { marker, polar, runsOf, through } from '../charts/paths.js';
import { mountPicture } from '../charts/picture.js';
import { planRadar } from '../charts/radar-layout.js';
import { ranking } from '../charts/ranking.js';
import { isNumber, linear, roundRange } from '../charts/scale.js';
import { path } from '../charts/shapes.js';
import { text } from '../charts/text.js';
import { LINE_HEIGHT } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { joined } from '../shared/words.js';

/** @import { Label, Radar } from '../charts/radar-layout.js' */
/** @import { Room, Shape } from '../charts/shapes.js' */
/** @import { Item } from '../shared/rows.js' */

/** @typedef {{ items: Item[] }} Data What the server sends. */
/** @typedef {import('../shared/rows.js').Options & { max?: number | null }} Options The panel's settings. */

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const pager = new Pager(content, TURN_MS);
  /** @type {{ key?: string, radar?: Radar }} */
  let planned = {};

  return mountPicture(content, options, [pager], (/** @type {Data} */ { items }, room, now) => {
    if (!items.length) return {};
    const names = items.map(({ label }) => label);
    const figures = items.map((item) => figureOf(item, now, 0.3 * room.width, room.rem));
    const key = JSON.stringify([room, names, figures.join().replace(/\d/g, '0')]);
    if (key !== planned.key) planned = { key, radar: items.length < 3 ? undefined : planRadar(names, figures, room) };
    const { radar } = planned;

    // With fewer than three rows, or too little room, the same data is drawn as bars.
    if (!radar) {
      pager.follow(names);
      const { shapes, showsUnit } = ranking(items, options, room, pager, now);
      return { shapes, caption: joined([!showsUnit && options.unit, pager.summary]), ...alertOf(items) };
    }
    const { shapes, scale } = drawRadar(items, radar, options, room);
    const labels = radar.labels.flatMap((label, index) =>
      drawLabel(label, figures[index], items[index].level, radar.size),
    );
    return { shapes: [...shapes, ...labels], summary: scale, caption: options.unit, ...alertOf(items) };
  });
}

/**
 * Draws the rings, the spokes and the values. The result's `scale` gives the range if the rings are too small to label.
 * @param {Data['items']} items
 * @param {Radar} radar
 * @param {Options} options
 * @param {Room} room
 */
function drawRadar(items, radar, options, room) {
  const size = Math.max(room.rem, 0.85 * tickSize(room));
  const values = [0, ...[...items, ...limitsOf(options)].map(({ value }) => value).filter(isNumber)];
  const range = roundRange(values, Math.min(5, radar.radius / (1.9 * size)), options);
  const reach = linear(range, 0, radar.radius);
  const corner = (/** @type {number} */ radius, /** @type {number} */ index) =>
    polar(radar, radius, index / items.length);
  const ring = (/** @type {number} */ radius) => `${through(items.map((_, index) => corner(radius, index)))}Z`;
  const marks = marksOf(range, reach, options).filter(({ at }) => at > 0);
  const isLabelled = radar.radius > 6.5 * size;

  const points = items.map(({ value }, index) => (isNumber(value) ? corner(reach(value), index) : undefined));
  const known = points.flatMap((point) => (point ? [point] : []));
  const outline = runsOf(
    [...points, points[0]].map((point) => point ?? [0, null]),
    null,
  )
    .map(through)
    .join('');
  const dot = Math.min(0.36 * room.em, radar.radius / 14);
  const shapes = [
    path('web', ring(radar.radius)),
    ...marks.filter(({ level }) => !level).map(({ value, at }) => path(value ? 'rule' : 'rule zero', ring(at))),
    path('rule', items.map((_, index) => through([[radar.x, radar.y], corner(radar.radius, index)])).join('')),
    path('wash', known.length ? `${through(known)}Z` : ''),
    ...marks.filter(({ level }) => level).map(({ at, level }) => path('limit', ring(at), { 'data-level': level })),
    path('trace', outline, { 'stroke-width': 0.55 * dot }),
    ...points.flatMap((point, id) =>
      point ? [path('marker halo', marker(0, point, dot), { id, 'data-level': items[id].level })] : [],
    ),
    ...apart(isLabelled ? marks : [], 1.05 * size).flatMap(({ at, label, level }) =>
      text('tick halo', label, {
        x: radar.x - 0.55 * size,
        y: radar.y - at + 0.75 * size,
        size,
        anchor: 'end',
        'data-level': level,
      }),
    ),
  ];
  return { shapes, scale: isLabelled ? '' : labelsOf([range.low, range.high], options).join(' – ') };
}

/** @type {(label: Label, figure: string, level: string | undefined, size: number) => Shape[]} */
function drawLabel({ x, y, width, height, name, isLine, side }, figure, level, size) {
  const line = LINE_HEIGHT * size;
  const stacked = { x: x + ((1 - side) * width) / 2, anchor: ['end', 'middle', 'start'][side + 1] };
  return [
    ...text('called', name, {
      ...(isLine ? { x, anchor: 'start' } : stacked),
      y: y + (isLine ? line : height - line) / 2,
      size,
    }),
    ...text('number', figure, {
      ...(isLine ? { x: x + width, anchor: 'end' } : stacked),
      y: y + height - line / 2,
      size,
      'data-level': level,
    }),
  ];
}

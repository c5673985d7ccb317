// The `donut` panel: each row's share of the total, as a ring with a legend.

import { alertOf, figureOf } from '../charts/figures.js';
import { headline } from '../charts/headline.js';
import { LEAST_ROW, TURN_MS, legend, legendWidths, planLegend } from '../charts/legend.js';
import { arc, marker, polar } from '../charts/paths.js';
import { mountPicture } from '../charts/picture.js';
import { percentOf } from '../charts/scale.js';
import { clamp, path } from '../charts/shapes.js';
import { Pager } from '../layout/pager.js';
import { markOf } from '../shared/rows.js';
import { joined, t } from '../shared/words.js';

/** @import { LegendEntry } from '../charts/legend.js' */
/** @import { Room } from '../charts/shapes.js' */
/** @import { Item, Shown } from '../shared/rows.js' */

/**
 * One row, with its share of the total.
 * @typedef {Item & { share: number, other?: true }} Slice
 */

/**
 * What the server sends. `negative` rows were left out, and `folded` ones make the slice marked `other`.
 * @typedef {{ items: Slice[], sum: Shown, negative: number, folded: number }} Data
 */

/**
 * `negative` rows were left out, and `folded` ones make the slice marked `other`.
 * @typedef {import('../shared/rows.js').Options} Options
 */

/** The remainder always has the last colour, which is the dullest. */
const OTHER = 7;

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const pager = new Pager(content, TURN_MS);

  return mountPicture(content, options, [pager], (/** @type {Data} */ { items, sum, negative, folded }, room, now) => {
    const note = negative ? t('donut.negative', { n: negative }) : undefined;
    if (!items.length) return { note };
    const hasShares = items.some(({ share }) => share > 0);
    const entries = items.map((item, index) => ({
      series: item.other ? OTHER : index,
      colour: String(item.other ? OTHER : index),
      name: item.other ? remainderName(items, folded) : item.label,
      aside: figureOf({ ...item, level: undefined }, now, 0.3 * room.width, room.rem),
      figure: `${markOf(item)} ${hasShares ? percentOf(item.share) : '–'}`.trim(),
      level: item.level,
    }));
    const { x, y, outer, shown, plan, place } = arrange(entries, room);
    const thickness = Math.min(0.23 * outer, 3 * room.em);
    const ring = { x, y, radius: outer - thickness / 2, thickness };
    const total = headline(
      sum,
      `${markOf(sum)} ${options.unit ?? t('donut.total')}`.trim(),
      { x, y, width: 1.25 * outer, height: 0.8 * outer },
      room.rem,
      now,
    );

    let start = 0;
    const gap = items.filter(({ share }) => share > 0).length > 1 ? room.em / 5 / (2 * Math.PI * ring.radius) : 0;
    const slices = items.flatMap(({ share }, index) => {
      if (!(share > 0)) return [];
      const { series, colour } = entries[index];
      const from = start;
      const to = (start += share);
      const inset = Math.min(gap, share / 2) / 2;
      const cue = Math.min(0.18 * thickness, 0.5 * room.em);
      const hasCue = gap && 2 * Math.PI * ring.radius * share > 5 * cue;
      return [
        arc('slice glides', ring, { from: from + inset, to: to - inset }, { id: series, 'data-ink': colour }),
        ...(hasCue
          ? [path('cue glides', marker(series, polar(ring, ring.radius, (from + to) / 2), cue), { id: series })]
          : []),
      ];
    });
    const shapes = [
      ...(hasShares ? slices : [arc('groove', ring, { from: 0, to: 1 })]),
      ...(total.isWhole ? total.shapes : []),
      ...legend(shown, plan, place, pager, now),
    ];
    const figure = !total.isWhole && figureOf(sum, now, 0.4 * room.width, room.rem);
    const totalText = [figure, !(total.isWhole && total.showsCaption) && options.unit].filter(Boolean).join(' ');
    return { shapes, caption: joined([totalText, pager.summary]), note, ...alertOf(items) };
  });
}

/**
 * Names the remainder's slice. The name has a count in it, so that it cannot be taken for a row called "Other".
 * @param {Slice[]} items
 * @param {number} folded
 */
function remainderName(items, folded) {
  let name = t('donut.rest', { n: folded });
  while (items.some(({ label }) => label === name)) name = `(${name})`;
  return name;
}

/**
 * The legend goes beside the ring or beneath it. Where it is tight, it gives the shares without their values.
 * @param {LegendEntry[]} entries
 * @param {Room} room
 */
function arrange(entries, { width, height, rem, em }) {
  const isBeside = width > 1.15 * height;
  const gap = clamp(0.06 * width, 0.6 * rem, 4 * em);
  const box = isBeside
    ? { width: width - gap - Math.min(height, (width < 24 * rem ? 0.36 : 0.42) * width), height }
    : { width, height: height - gap - Math.min(width, 0.45 * height) };
  const { all, name } = legendWidths(entries, 1.45 * rem);
  const shown =
    all - name + Math.min(name, 10 * rem) <= box.width ? entries : entries.map((entry) => ({ ...entry, aside: '' }));
  const plan = planLegend(shown, { ...box, most: clamp(height / 18, 1.625 * em, 2 * em), least: rem, isTall: true });
  if (isBeside) {
    const outer = Math.min(height, width - gap - plan.width) / 2;
    const left = (width - 2 * outer - gap - plan.width) / 2;
    return { x: left + outer, y: height / 2, outer, shown, plan, place: { x: left + 2 * outer + gap, y: 0, height } };
  }
  const beneath = Math.min(
    box.height,
    plan.rows * plan.size * LEAST_ROW * (legendWidths(shown, plan.size).all > plan.column ? 2 : 1.3),
  );
  const outer = Math.min(width, height - gap - beneath) / 2;
  const top = (height - 2 * outer - gap - beneath) / 2;
  return {
    x: width / 2,
    y: top + outer,
    outer,
    shown,
    plan,
    place: { x: (width - plan.width) / 2, y: top + 2 * outer + gap, height: beneath },
  };
}

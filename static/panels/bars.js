// The `bars` panel: a bar for each row, horizontal or vertical.

import { columns } from '../charts/columns.js';
import { alertOf } from '../charts/figures.js';
import { mountPicture } from '../charts/picture.js';
import { ranking } from '../charts/ranking.js';
import { Pager } from '../layout/pager.js';
import { againstText, phrasesFor } from '../shared/comparison.js';
import { textOf } from '../shared/rows.js';
import { joined, t } from '../shared/words.js';

/** @import { Bar } from '../charts/bar-notes.js' */
/** @import { Against } from '../shared/comparison.js' */

/**
 * What the server sends. With `own_scales` the rows' ends differ, and a row with no `scale` has none that is known.
 * @typedef {{ items: Bar[], min?: number, max?: number, own_scales?: boolean, against?: Against }} Data
 */

/**
 * The panel's settings.
 * @typedef {import('../shared/rows.js').Options & { style: 'rows' | 'columns', turn_every: number }} Options
 */

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const pager = new Pager(content, options.turn_every);
  const layout = options.style === 'columns' ? columns : ranking;

  return mountPicture(content, options, [pager], (/** @type {Data} */ data, room, now) => {
    const { items, min, max, own_scales, against } = data;
    if (!items.length) return {};
    pager.follow(items.map(({ label }) => label));
    const { shapes, showsUnit } = layout(items, { ...options, min, max, own_scales }, room, pager, now);
    const unscaled = own_scales ? items.filter(({ scale }) => !scale).length : 0;
    const caption = joined([
      !showsUnit && options.unit,
      targetCaption(items),
      against && items.some(({ change }) => change) && againstText(against),
      unscaled && t('scale.unknown.rows', { n: unscaled }),
      pager.summary,
    ]);
    return { shapes, caption, ...alertOf(items) };
  });
}

/**
 * Names the target if all bars have the same, and else says what their shares are of.
 * @param {Bar[]} bars
 */
function targetCaption(bars) {
  const { target } = bars[0];
  if (!target) return '';
  const { alone, shares, marks, unknown } = phrasesFor(target);
  const hasShares = bars.some((bar) => bar.target?.share);
  if (bars.some((bar) => bar.target?.value !== target.value)) return t(hasShares ? shares : marks);
  return target.value === null ? t(unknown) : t(alone, { target: textOf(target, 0) });
}

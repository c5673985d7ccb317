// The `plan` panel: live pins on the user's picture, or shaded regions and pins on the user's GeoJSON.

import { Pager } from '../layout/pager.js';
import { rem } from '../layout/surface.js';
import { add, setStyle } from '../shared/dom.js';
import { Download } from '../shared/download.js';
import { t } from '../shared/words.js';
import { loadImage } from './plan/image.js';
import { Legend } from './plan/legend.js';
import { loadMap } from './plan/map.js';
import { Pins } from './plan/pins.js';

/** @import { Draw, DrawResult } from '../shared/kind.js' */
/** @import { Caveats } from '../shared/rows.js' */

/**
 * A row. On a picture, `x` and `y` are percent from its left and top. With GeoJSON they are its coordinates.
 * @typedef {import('../shared/rows.js').Item & { x?: number, y?: number }} Item
 */

/** @typedef {Caveats & { items: Item[] }} Data What the server sends. */

/**
 * The panel's settings.
 * @typedef {import('../shared/rows.js').Options & { image?: string, geojson?: string, name_property: string }} Options
 */

/**
 * An item with its position, in fractions of the background's width and height.
 * @typedef {{ item: Item, x: number, y: number, isRegion?: boolean }} Spot
 */

/**
 * The picture or the map that the pins are placed on.
 * @typedef {object} Background
 * @property {HTMLElement | SVGElement} element
 * @property {number} aspect its width over its height
 * @property {(item: Item) => Spot | undefined} locate
 * @property {(regions: Item[], tint: (item: Item) => number) => boolean} [shade] returns whether any region has no
 *   value
 */

const TURN_MS = 8000;
const MOST_NAMED = 4;

/**
 * @param {HTMLElement} content
 * @param {Options} options
 * @param {string} root
 * @returns {Draw}
 */
export function mount(content, options, root) {
  const { image, geojson, name_property } = options;
  const unit = options.unit ?? '';
  const field = add(content, 'div', 'field');
  const base = add(field, 'div', 'background');
  const pins = new Pins(field);
  const legend = new Legend(content);
  const pager = new Pager(content, TURN_MS);
  const download = new Download(async () => {
    const background = await (geojson
      ? loadMap(new URL(geojson, root), name_property)
      : loadImage(new URL(image ?? '', root)));
    base.append(background.element);
    return background;
  });

  return (/** @type {Data} */ { items }, now) => {
    const background = download.get();
    const alarmed = items.filter(({ level }) => level).length;
    const level = items.some((item) => item.level === 'critical') ? 'critical' : 'warning';
    /** @type {DrawResult} */
    const result = { isEmpty: !items.length, alert: alarmed ? t('plan.alarmed', { n: alarmed }) : undefined, level };
    if (!background) return { ...result, note: download.failures ? t('plan.failed') : undefined };

    const located = items.map(background.locate);
    // In an order that values do not change, so that labels keep their places.
    const spots = located.flatMap((spot) => spot ?? []).sort((a, b) => a.y - b.y || a.x - b.x);
    legend.draw(
      background,
      spots.filter(({ isRegion }) => isRegion).map(({ item }) => item),
      unit,
      now,
    );

    const room = { width: field.clientWidth, height: field.clientHeight, rem: rem() };
    // The margin keeps a pin on the very edge whole.
    const width = Math.max(
      0,
      Math.min(room.width - 1.5 * room.rem, (room.height - 1.5 * room.rem) * background.aspect),
    );
    const height = width / background.aspect;
    const box = { left: (room.width - width) / 2, top: (room.height - height) / 2, width, height };
    for (const [name, px] of Object.entries(box)) setStyle(base, name, `${px.toFixed(1)}px`);
    const inPixels = spots.map((spot) => ({
      ...spot,
      x: Math.round(box.left + spot.x * width),
      y: Math.round(box.top + spot.y * height),
    }));
    pager.follow(items.map(({ label }) => label));
    const unlabelled = pins.draw(inPixels, { ...room, backgroundArea: Math.round(width * height) }, unit, pager, now);

    // Items with the highest level are named first.
    const lost = items.filter((_, index) => !located[index]).sort((a, b) => Pins.rank(b) - Pins.rank(a));
    const names =
      lost
        .slice(0, MOST_NAMED)
        .map(({ label }) => label)
        .join(', ') + (lost.length > MOST_NAMED ? ', …' : '');
    const caption = unlabelled ? t('plan.unlabelled', { n: unlabelled }) : pager.summary;
    const stillMs = pager.pages === 1 && options.format !== 'ago' ? Infinity : 0;
    return { ...result, stillMs, caption, note: lost.length ? t('plan.lost', { n: lost.length, names }) : undefined };
  };
}

// The `devices` panel: a tile for each device.

import { fitNames } from '../layout/fit.js';
import { blockPagers } from '../layout/pager.js';
import { clamp, steadyWidths } from '../layout/space.js';
import { rem } from '../layout/surface.js';
import { find, repeat, setAttribute, setLevel, setStyle, setText } from '../shared/dom.js';
import { readingOf } from '../shared/rows.js';
import { joined, t } from '../shared/words.js';
import { drawTile, leastWidth } from './devices-tile.js';

/** @import { Measure } from '../shared/protocol.js' */

/**
 * One device, with its latest values.
 * @typedef {object} Tile
 * @property {string} device
 * @property {string} [device_name]
 * @property {number | null} seen_at null for a named device that has never reported
 * @property {boolean} silent
 * @property {boolean} [unheard] since keywall could not hear it, which is no fault of the device's
 * @property {Metric[]} metrics
 * @property {[number, number][]} history
 */

/**
 * When a metric last reported, and how far its value can be trusted.
 * @typedef {object} Freshness
 * @property {number} seen_at
 * @property {boolean} [late]
 * @property {boolean} [silent]
 * @property {boolean} [missed] it has limits, and has stopped while its device goes on
 * @property {boolean} [unjudged] its limits can say nothing of its value
 * @property {boolean} [unconfirmed] its level may no longer hold
 */

/** @typedef {Measure & Freshness} Metric One of a device's values. */
/** @typedef {{ width: number, height: number, em: number }} Box The space inside a tile, and its font size, in px. */

/**
 * What the server sends.
 * @typedef {{
 *   items: Tile[],
 *   reporting: number,
 *   silent: number,
 *   unheard: number,
 *   broker_lost?: boolean,
 *   alarmed: number,
 *   page: number,
 *   pages: number,
 * }} Data
 */

/** A tile's size in em: as designed, and the least that it can be. */
const WIDTH = 15.5;
const HEIGHT = 7;
const LEAST_WIDTH = 12;
const LEAST_HEIGHT = 6.2;
const GAP = 0.65;
const LARGEST_SCALE = 1.8;
/** A page that the panel has no room for is shown in parts, each at least this long. */
const LEAST_PART_MS = 4000;

/** @param {HTMLElement} grid */
export function mount(grid) {
  const turnMs = Number(grid.dataset.turnMs);
  const pagerOf = blockPagers(grid, turnMs);
  const steady = steadyWidths();

  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const { count, ...box } = arrange(
      grid,
      data.items.length,
      steady('figure', Math.max(0, ...data.items.map(leastWidth)), now) / rem(),
    );
    const pager = pagerOf(data.page);
    pager.turnMs = data.pages > 1 ? clamp(Math.min(LEAST_PART_MS, turnMs), turnMs / pager.pages, turnMs) : turnMs;
    const shown = pager.turnPinning(data.items, count, now, (tile) => isSilent(tile) || levelOf(tile));
    const room = {
      width: box.width,
      height: box.height - 3.9 * box.em,
      most: 1.25 * box.em,
      least: 1.125 * rem(),
      weight: 500,
    };
    const names = fitNames(
      data.items.map((tile) => tile.device_name ?? tile.device),
      room,
    );
    setStyle(grid, '--name', `${names.size}px`);
    repeat(grid, shown, (element, tile) => {
      setAttribute(element, 'data-tile', tile.device);
      element.classList.toggle('is-silent', isSilent(tile) && levelOf(tile) !== 'critical');
      setLevel(element, levelOf(tile));
      setText(find(element, '.name'), names.texts[data.items.indexOf(tile)]);
      drawTile(element, tile, box, now);
    });
    const page = (data.page - 1) * pager.pages + pager.page;
    const pages = data.pages * pager.pages;
    const counts = {
      alarmed: data.alarmed,
      silent: data.silent,
      [data.broker_lost ? 'unheard' : 'awaited']: data.unheard,
    };
    return {
      isEmpty: data.reporting + data.silent + data.unheard === 0,
      summary: data.items.length ? t('devices.reporting', { n: data.reporting }) : '',
      caption: pages > 1 ? t('page', { page, pages }) : '',
      alert: joined(Object.entries(counts).map(([problem, n]) => n && t(`devices.${problem}`, { n }))),
      level: data.items.some((tile) => levelOf(tile) === 'critical') ? 'critical' : undefined,
      serverTurnMs: data.pages > 1 ? turnMs : 0,
    };
  };
}

/**
 * Whether a device counts as silent. It also does if a metric with limits has stopped, as when a smoke detector sends
 * only its battery level.
 * @param {Tile} tile
 */
function isSilent({ silent, metrics }) {
  return silent || metrics.some((metric) => metric.missed);
}

/** @param {Tile} tile */
function levelOf({ metrics }) {
  const levels = metrics.map((metric) => readingOf(metric, 0).level);
  return levels.includes('critical') ? 'critical' : levels.find(Boolean);
}

/**
 * Picks the columns that make the tiles largest, and returns how many tiles fit and the `Box` of each.
 * @param {HTMLElement} grid
 * @param {number} wanted
 * @param {number} needed the width in rem that the longest number asks of a tile
 */
function arrange(grid, wanted, needed) {
  const width = grid.clientWidth / rem();
  const height = grid.clientHeight / rem();
  const mostColumns = Math.max(1, Math.floor(width / Math.max(LEAST_WIDTH, needed)));
  const mostRows = Math.max(1, Math.floor(height / LEAST_HEIGHT));
  const count = Math.max(1, Math.min(wanted, mostColumns * mostRows));
  let best = { columns: 1, rows: 1, scale: 0 };
  for (let rows = 1; rows <= mostRows; rows++) {
    const columns = Math.ceil(count / rows);
    const scale = Math.min(width / columns / Math.max(WIDTH, needed), height / rows / HEIGHT, LARGEST_SCALE);
    if (columns <= mostColumns && scale > best.scale) best = { columns, rows, scale };
  }
  const scale = Math.max(1, best.scale);
  const tileWidth = Math.min((width + GAP) / best.columns - GAP, 2 * WIDTH * scale);
  const tileHeight = Math.min((height + GAP) / best.rows - GAP, 1.35 * HEIGHT * scale);
  const sizes = {
    '--scale': scale.toFixed(3),
    '--columns': best.columns,
    '--tile-width': `${tileWidth.toFixed(2)}rem`,
    '--tile-height': `${tileHeight.toFixed(2)}rem`,
  };
  for (const [name, value] of Object.entries(sizes)) setStyle(grid, name, String(value));
  return {
    count,
    width: Math.floor((tileWidth - 1.7 * scale) * rem()),
    height: Math.floor((tileHeight - 0.6 * scale) * rem()),
    em: scale * rem(),
  };
}

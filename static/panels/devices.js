import { drawLine } from '../charts.js';
import { find, inTurn, rem, repeat, setAttribute, setFitted, setText, visualLength } from '../dom.js';
import { age, alarmMark, duration, measured, t, within } from '../words.js';

/**
 * @typedef {object} Tile
 * @property {string} device
 * @property {string} [device_name]
 * @property {number} seen_at
 * @property {boolean} silent
 * @property {(import('../protocol.js').Measure & { seen_at: number, late?: boolean })[]} metrics
 * @property {[number, number][]} history
 *
 * @typedef {{ items: Tile[], reporting: number, silent: number, alarmed: number, page: number, pages: number }} Data
 */

/** A tile's size in em: as designed, and the least that it can be. */
const [WIDTH, HEIGHT, LEAST_WIDTH, LEAST_HEIGHT] = [15.5, 7, 12, 6.2];
const LARGEST_SCALE = 1.8;
const LONGEST_CREDIBLE_MS = 5 * 365 * 86400e3;

/** @param {HTMLElement} grid */
export function mount(grid) {
  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const room = arrange(grid, data.items.length);
    repeat(grid, inTurn(data.items, room, now, Number(grid.dataset.turnMs)), (element, tile) => drawTile(element, tile, now));
    const troubles = [data.silent && t('devices.silent', { n: data.silent }), data.alarmed && t('devices.alarmed', { n: data.alarmed })];
    const page = data.pages > 1 ? ` · ${t('page', { page: data.page, pages: data.pages })}` : '';
    return {
      isEmpty: data.reporting + data.silent === 0,
      summary: data.items.length ? t('devices.reporting', { n: data.reporting }) + page : '',
      alert: troubles.filter(Boolean).join(' · '),
    };
  };
}

/**
 * Picks the columns that make the tiles largest, and returns how many tiles fit.
 * @param {HTMLElement} grid
 * @param {number} wanted
 */
function arrange(grid, wanted) {
  const [width, height] = [grid.clientWidth / rem(), grid.clientHeight / rem()];
  const [mostColumns, mostRows] = [width / LEAST_WIDTH, height / LEAST_HEIGHT].map((most) => Math.max(1, Math.floor(most)));
  const count = Math.max(1, Math.min(wanted, mostColumns * mostRows));
  let best = { columns: 1, rows: 1, scale: 0 };
  for (let rows = 1; rows <= mostRows; rows++) {
    const columns = Math.ceil(count / rows);
    const scale = Math.min(width / columns / WIDTH, height / rows / HEIGHT, LARGEST_SCALE);
    if (columns <= mostColumns && scale > best.scale) best = { columns, rows, scale };
  }
  const scale = Math.max(1, best.scale);
  const tileWidth = Math.min(width / best.columns, 1.5 * WIDTH * scale);
  const tileHeight = Math.min(height / best.rows, 1.35 * HEIGHT * scale);
  const sizes = { '--scale': scale.toFixed(3), '--columns': best.columns, '--tile-width': `${tileWidth.toFixed(2)}rem`, '--tile-height': `${tileHeight.toFixed(2)}rem` };
  for (const [name, value] of Object.entries(sizes)) grid.style.setProperty(name, String(value));
  return count;
}

/**
 * @param {HTMLElement} element
 * @param {Tile} tile
 * @param {number} now
 */
function drawTile(element, tile, now) {
  const [first, ...others] = tile.metrics;
  const name = (/** @type {typeof first} */ metric) => metric.metric_name ?? metric.metric;
  const details = [name(first), ...others.map((other) => `${alarmMark(other.alarm)}${measured(other.value)}${other.unit ? ` ${other.unit}` : ` ${name(other)}`}`)];
  setAttribute(element, 'data-tile', tile.device);
  element.classList.toggle('is-silent', tile.silent);
  element.classList.toggle('is-warning', Boolean(first.alarm) && !tile.silent);
  // Long names often differ only at the end, so that part is never cut.
  const letters = [...(tile.device_name ?? tile.device)];
  const ending = letters.length > 8 ? letters.splice(-3) : [];
  setText(find(element, '.name'), letters.join(''));
  setText(find(element, '.ending'), ending.join(''));
  setText(find(element, '.age'), tile.silent ? '' : first.late ? t('late') : age(now - first.seen_at));
  setFitted(find(element, '.value'), within(first.value, 7), alarmMark(first.alarm));
  element.style.setProperty('--unit-chars', String(Math.min(visualLength(first.unit ?? ''), 6)));
  setText(find(element, '.unit'), first.unit ?? '');
  setText(find(element, '.detail'), tile.silent ? silence(now - tile.seen_at) : details.join(' · '));

  const { history } = tile;
  const values = history.map(([, value]) => value);
  const steps = history.slice(1).map(([at], index) => at - history[index][0]).sort((a, b) => a - b);
  drawLine(find(element, '.chart'), history.length > 1 ? history : [], {
    from: history[0]?.[0],
    to: tile.silent ? now : history[history.length - 1]?.[0],
    low: Math.min(...values),
    high: Math.max(...values),
    // Devices report at their own pace, so a gap is a pause well beyond the usual one.
    gapMs: 3 * steps[Math.floor((steps.length - 1) / 2)],
  });
}

/** @param {number} ms which makes no sense if the server's clock has been wrong */
function silence(ms) {
  return ms < 0 || ms > LONGEST_CREDIBLE_MS ? t('devices.silent_since_unknown') : t('devices.silent_for', { time: duration(ms) });
}

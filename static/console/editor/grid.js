// A screen's layout as boxes on an even grid, and what dragging does to it. No function changes what it is given.

/** @typedef {number[]} Box A panel's first row and column, and then the row and column past its last. */

/**
 * A layout: how many rows and columns it has, and each panel's box.
 * @typedef {object} Grid
 * @property {number} rows
 * @property {number} columns
 * @property {Map<string, Box>} boxes
 * @property {(id: string) => number[]} [leastSize] the rows and columns below which a panel could not be read
 */

const MAX_TRACKS = 48;
/** The least steps along a screen's short and long side. */
const SHORT = 12;
const LONG = 24;

const area = (/** @type {Box} */ [top, left, bottom, right]) => Math.max(0, bottom - top) * Math.max(0, right - left);
const overlap = (/** @type {Box} */ a, /** @type {Box} */ b) =>
  a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
const largest = (/** @type {Box[]} */ boxes) =>
  boxes.reduce((best, box) => (area(box) > area(best) ? box : best), [0, 0, 0, 0]);
const isInside = (/** @type {Grid} */ { rows, columns }, /** @type {Box} */ box) =>
  box[0] >= 0 && box[1] >= 0 && box[2] <= rows && box[3] <= columns && area(box) > 0;
const withBoxes = (/** @type {Grid} */ grid, /** @type {[string, Box][]} */ changed) => ({
  ...grid,
  boxes: new Map([...grid.boxes, ...changed]),
});
const others = (/** @type {Grid} */ grid, /** @type {string} */ id) =>
  [...grid.boxes].filter(([other]) => other !== id);
const isFree = (/** @type {Grid} */ grid, /** @type {string} */ id, /** @type {Box} */ box) =>
  isInside(grid, box) && !others(grid, id).some(([, other]) => overlap(box, other));

export const contains = (/** @type {Box} */ outer, /** @type {Box} */ inner) =>
  outer[0] <= inner[0] && outer[1] <= inner[1] && outer[2] >= inner[2] && outer[3] >= inner[3];

/** @type {(a: number, b: number) => number} */
const greatestDivisor = (a, b) => (b ? greatestDivisor(b, a % b) : a);

/**
 * Whether a panel could be read in this box. One that is already too small may stay as it is.
 * @param {Grid} grid
 * @param {string} id
 * @param {Box} box
 */
function isLargeEnough({ boxes, leastSize }, id, box) {
  const old = boxes.get(id);
  return (leastSize?.(id) ?? [1, 1]).every(
    (least, axis) => box[axis + 2] - box[axis] >= Math.min(least, old ? old[axis + 2] - old[axis] : least),
  );
}

export const cellsOf = (/** @type {string} */ line) =>
  String(line)
    .split(/[\s,|，]+/)
    .filter(Boolean);

/**
 * Where each track begins, in even steps, and where the last ends.
 * @param {number} count
 * @param {number} least
 * @param {number[]} [shares]
 */
function edges(count, least, shares) {
  if (shares?.length !== count) {
    return Array.from({ length: count + 1 }, (_, track) => track * Math.ceil(least / count));
  }
  const total = shares.reduce((sum, share) => sum + share);
  const all = [0];
  let sum = 0;
  shares.forEach((share, track) => {
    const nearest = Math.round(((sum += share) / total) * MAX_TRACKS);
    all.push(Math.min(Math.max(nearest, all[track] + 1), MAX_TRACKS - (count - 1 - track)));
  });
  return all;
}

/**
 * @param {string[]} lines
 * @param {{ rows?: number[], columns?: number[], isUpright?: boolean }} [form]
 * @returns {Grid}
 */
export function parse(lines, { rows, columns, isUpright } = {}) {
  const cells = lines.map(cellsOf).filter((row) => row.length);
  const down = edges(cells.length || 1, isUpright ? LONG : SHORT, rows);
  const across = edges(cells[0]?.length ?? 1, isUpright ? SHORT : LONG, columns);
  const boxes = new Map();
  cells.forEach((row, y) =>
    row.slice(0, across.length - 1).forEach((id, x) => {
      const [top, left] = boxes.get(id) ?? [down[y], across[x]];
      if (id !== '.') boxes.set(id, [top, left, down[y + 1], across[x + 1]]);
    }),
  );
  return { rows: down[down.length - 1], columns: across[across.length - 1], boxes };
}

/**
 * Where each track begins, with as few tracks as keep the proportions.
 * @param {Grid} grid
 * @param {number} axis 0 for rows, 1 for columns
 */
function trackStarts({ rows, columns, boxes }, axis) {
  const count = axis ? columns : rows;
  const step = [...boxes.values()].flatMap((box) => [box[axis], box[axis + 2]]).reduce(greatestDivisor, count);
  return Array.from({ length: count / step }, (_, track) => track * step);
}

/** @param {Grid} grid */
export const isPrintable = (grid) => [0, 1].every((axis) => trackStarts(grid, axis).length <= MAX_TRACKS);

/** @param {Grid} grid */
export function print(grid) {
  const across = trackStarts(grid, 1);
  return trackStarts(grid, 0).map((y) => across.map((x) => idAt(grid, y, x) ?? '.').join(' '));
}

/**
 * The same layouts in steps of one size, so that their boxes can be compared.
 * @template {Record<string, Grid>} T
 * @param {T} named
 * @returns {T}
 */
export function onOneScale(named) {
  const leastMultiple = (/** @type {number[]} */ counts) => counts.reduce((a, b) => (a * b) / greatestDivisor(a, b));
  const rows = leastMultiple(Object.values(named).map((grid) => grid.rows));
  const columns = leastMultiple(Object.values(named).map((grid) => grid.columns));
  const scaled = (/** @type {Grid} */ grid) => {
    const factors = [rows / grid.rows, columns / grid.columns];
    return {
      rows,
      columns,
      boxes: new Map([...grid.boxes].map(([id, box]) => [id, box.map((line, side) => line * factors[side % 2])])),
    };
  };
  return /** @type {T} */ (Object.fromEntries(Object.entries(named).map(([name, grid]) => [name, scaled(grid)])));
}

/**
 * @param {Grid} grid
 * @param {number} row
 * @param {number} column
 */
export const idAt = ({ boxes }, row, column) =>
  [...boxes].find(([, box]) => overlap(box, [row, column, row + 1, column + 1]))?.[0];

/** @param {Grid} grid @returns {Grid} */
export const transposed = ({ rows, columns, boxes }) => ({
  rows: columns,
  columns: rows,
  boxes: new Map([...boxes].map(([id, [top, left, bottom, right]]) => [id, [left, top, right, bottom]])),
});

/** @param {Grid} grid */
export const inReadingOrder = ({ boxes }) => [...boxes].sort(([, a], [, b]) => a[0] - b[0] || a[1] - b[1]);

/**
 * Makes a portrait layout: small panels in pairs, and each other one full width. Returns nothing if they are too many.
 * @param {Grid} grid
 */
export function stacked(grid) {
  const lines = [];
  const queue = inReadingOrder(grid).map(([id, box]) => ({
    id,
    height: (box[2] - box[0]) / grid.rows,
    width: (box[3] - box[1]) / grid.columns,
  }));
  const isSmall = (/** @type {typeof queue[0] | undefined} */ panel) =>
    panel && panel.height <= 0.25 && panel.width <= 0.5;
  for (let panel; (panel = queue.shift());) {
    const partner = isSmall(panel) && isSmall(queue[0]) ? queue.shift() : panel;
    lines.push(...Array(panel.height < 0.15 ? 1 : panel.height <= 0.25 ? 2 : 3).fill(`${panel.id} ${partner?.id}`));
  }
  return lines.length && lines.length <= MAX_TRACKS ? lines : undefined;
}

/**
 * The largest empty box.
 * @param {Grid} grid
 */
export function room(grid) {
  const lines = (/** @type {number} */ axis, /** @type {number} */ end) =>
    [...new Set([0, end, ...[...grid.boxes.values()].flatMap((box) => [box[axis], box[axis + 2]])])].sort(
      (a, b) => a - b,
    );
  const down = lines(0, grid.rows);
  const across = lines(1, grid.columns);
  const found = [];
  for (const top of down) {
    for (const bottom of down.filter((line) => line > top)) {
      let left = 0;
      for (const right of across.slice(1)) {
        if (isFree(grid, '', [top, left, bottom, right])) found.push([top, left, bottom, right]);
        else left = right;
      }
    }
  }
  const best = largest(found);
  return area(best) ? best : undefined;
}

/**
 * Adds a panel in the free space or, if that is small, in half of the largest panel that can spare it. Returns nothing
 * if neither works.
 * @param {Grid} grid
 * @param {string} id
 * @param {boolean} [takesAnyRoom]
 */
export function add(grid, id, takesAnyRoom) {
  const free = room(grid);
  const hosts = [...grid.boxes.values()].sort((a, b) => area(b) - area(a));
  const isAmple = free && isLargeEnough(grid, id, free);
  if (free && (takesAnyRoom || !hosts.length || (isAmple && area(free) * 4 >= area(hosts[0])))) {
    return put(grid, id, free);
  }
  for (const [top, left, bottom, right] of hosts) {
    const rightHalf = [top, Math.ceil((left + right) / 2), bottom, right];
    const lowerHalf = [Math.ceil((top + bottom) / 2), left, bottom, right];
    const isWide = right - left >= 1.5 * (bottom - top);
    const split = resize(grid, id, isWide ? rightHalf : lowerHalf) ?? resize(grid, id, isWide ? lowerHalf : rightHalf);
    if (split) return split;
  }
  return free && isAmple ? put(grid, id, free) : undefined;
}

/**
 * Puts a panel in a box. Returns nothing if another panel or the edge is in the way.
 * @param {Grid} grid
 * @param {string} id
 * @param {Box} box
 * @returns {Grid | undefined}
 */
export const put = (grid, id, box) => (isFree(grid, id, box) ? withBoxes(grid, [[id, box]]) : undefined);

/** @param {Grid} grid @param {string} id @returns {Grid} */
export const remove = (grid, id) => ({ ...grid, boxes: new Map(others(grid, id)) });

/**
 * Swaps two panels. Returns nothing if either would become too small to read.
 * @param {Grid} grid
 * @param {string} id
 * @param {string} other
 */
export function swap(grid, id, other) {
  const own = grid.boxes.get(id);
  const theirs = grid.boxes.get(other);
  const fits = own && theirs && id !== other && isLargeEnough(grid, id, theirs) && isLargeEnough(grid, other, own);
  return fits
    ? withBoxes(grid, [
        [id, theirs],
        [other, own],
      ])
    : undefined;
}

/**
 * Moves a panel. Returns nothing if another panel or the edge is in the way.
 * @param {Grid} grid
 * @param {string} id
 * @param {number[]} by rows and columns
 */
export function move(grid, id, by) {
  const box = grid.boxes.get(id)?.map((line, side) => line + by[side % 2]);
  return box && put(grid, id, box);
}

/**
 * Resizes a panel, and shrinks the neighbours in its way. Returns nothing if any would become too small to read.
 * @param {Grid} grid
 * @param {string} id
 * @param {Box} box
 */
export function resize(grid, id, box) {
  const rest = (/** @type {string} */ name, /** @type {Box} */ [top, left, bottom, right]) => {
    const parts = [
      [top, left, box[0], right],
      [top, left, bottom, box[1]],
      [box[2], left, bottom, right],
      [top, box[3], bottom, right],
    ];
    return largest(parts.filter((part) => isLargeEnough(grid, name, part)));
  };
  /** @type {[string, Box][]} */
  const pushed = others(grid, id)
    .filter(([, other]) => overlap(box, other))
    .map(([name, other]) => [name, rest(name, other)]);
  const fits = isInside(grid, box) && isLargeEnough(grid, id, box) && pushed.every(([, other]) => area(other));
  return fits ? withBoxes(grid, [...pushed, [id, box]]) : undefined;
}

/**
 * Fills the gaps: each panel grows in turn, sideways first, until none can.
 * @param {Grid} grid
 */
export function closeGaps(grid) {
  for (const sides of [
    [3, 1],
    [2, 0],
  ]) {
    for (let before; before !== grid;) {
      before = grid;
      for (const id of before.boxes.keys()) {
        for (const side of sides) {
          const box = grid.boxes.get(id)?.map((line, nth) => (nth === side ? line + (side < 2 ? -1 : 1) : line));
          if (box && isFree(grid, id, box)) grid = withBoxes(grid, [[id, box]]);
        }
      }
    }
  }
  return grid;
}

// Places a plan's labels so that none covers another, and it is clear which pin each belongs to. Pure, and in px.

import { hasVisibleLine, isNearestToOwn, pointsOfLine } from './leaders.js';
import { OccupiedSpace } from './occupied-space.js';

/** @typedef {{ left: number, top: number, width: number, height: number }} Box A rectangle. */

/**
 * A label to place: its size, and the point that it is about. `rank` is 0 if normal, 1 for a warning, 2 if critical.
 * @typedef {{ x: number, y: number, width: number, height: number, rank: number, isRegion?: boolean }} LabelRequest
 */

/**
 * The space for labels, and the area of the picture or map within it.
 * @typedef {{ width: number, height: number, rem: number, backgroundArea: number }} Room
 */

const SIDES = [
  [0, -1],
  [1, 0],
  [-1, 0],
  [0, 1],
  [1, -1],
  [-1, -1],
  [1, 1],
  [-1, 1],
];
/** How far from its pin a label may stand, in rem. */
const REACHES = [0.9, 2.4, 4.5];
/** How many of the nearest free places are searched for one that hides nothing. */
const NEAREST_PLACES = 30;

/** @type {(request: LabelRequest, room: Room, left: number, top: number) => Box} */
const boxAt = ({ width, height }, room, left, top) => ({
  left: Math.round(Math.max(0, Math.min(left, room.width - width))),
  top: Math.round(Math.max(0, Math.min(top, room.height - height))),
  width,
  height,
});

/** @type {(box: Box, point: { x: number, y: number }) => boolean} */
export const covers = ({ left, top, width, height }, { x, y }) =>
  x >= left && x <= left + width && y >= top && y <= top + height;

/**
 * The places beside a pin, best first.
 * @type {(request: LabelRequest, room: Room) => Box[]}
 */
function near(request, room) {
  /** @type {(side: number[], gap: number) => Box} */
  const beside = ([dx, dy], gap) =>
    boxAt(
      request,
      room,
      request.x + dx * gap + ((dx - 1) * request.width) / 2,
      request.y + dy * gap + ((dy - 1) * request.height) / 2,
    );
  const around = REACHES.flatMap((reach) =>
    SIDES.map((side) => beside(side, (reach * room.rem) / Math.hypot(...side))),
  );
  const nudged = () => [0.25, 0.5, 0.75].flatMap((by) => SIDES.map(([dx, dy]) => beside([by * dx, by * dy], 0)));
  return request.isRegion ? [beside([0, 0], 0), ...nudged(), ...around] : around;
}

/**
 * Every place, nearest first.
 * @type {(request: LabelRequest, room: Room) => Box[]}
 */
function anywhere(request, room) {
  const boxes = [];
  for (let top = 0; top < room.height; top += request.height / 2) {
    for (let left = 0; left < room.width; left += request.width / 3) boxes.push(boxAt(request, room, left, top));
  }
  const distance = (/** @type {Box} */ box) =>
    (box.left + box.width / 2 - request.x) ** 2 + (box.top + box.height / 2 - request.y) ** 2;
  return boxes.sort((a, b) => distance(a) - distance(b));
}

/**
 * Returns pages of labels, by the index of their request. Those with a level are on every page, up to a third of the
 * room, and the rest take turns. A label is nearer to its own pin than to any other, or stands far enough for its line
 * to show.
 * A label is on no page only if the room cannot hold it beside the worst.
 * @param {LabelRequest[]} requests
 * @param {Room} room
 * @returns {Map<number, Box>[]}
 */
export function placeLabels(requests, room) {
  const pinOf = (/** @type {LabelRequest} */ { x, y }) => ({ left: x, top: y, width: 0, height: 0 });
  const areaOf = (/** @type {number} */ index) => requests[index].width * requests[index].height;
  // Labels that would hide the plan take more turns, with fewer on each.
  const isCrowded = requests.reduce((sum, _, index) => sum + areaOf(index), 0) > 0.75 * room.backgroundArea;
  const pins = new OccupiedSpace();
  const alarms = new OccupiedSpace();
  const fixed = new OccupiedSpace();
  for (const request of requests.filter(({ isRegion }) => !isRegion)) {
    for (const occupied of request.rank ? [pins, alarms] : [pins]) occupied.add(pinOf(request), 0.6 * room.rem);
  }
  /** @type {(box: Box, request: LabelRequest) => boolean} */
  const needsNoLine = (box, request) =>
    covers(box, request) ? Boolean(request.isRegion) : isNearestToOwn(box, request, requests, room.rem);
  /** @type {(box: Box, request: LabelRequest, occupied: OccupiedSpace) => boolean} */
  const lineMeets = (box, request, occupied) =>
    pointsOfLine(box, request, room.rem).some((point) => occupied.meets(point));
  // A line through an ordinary pin is a poor place, and covering one is a last resort.
  const choices = requests.map((request) => {
    const beside = near(request, room).filter((box) => !alarms.meets(box));
    const plain = beside.filter((box) => needsNoLine(box, request));
    const tied = beside.filter((box) => hasVisibleLine(box, request, room.rem));
    const clear = [...plain, ...tied].filter((box) => !pins.meets(box) && !lineMeets(box, request, pins));
    return [...new Set(isCrowded || !clear.length ? [...clear, ...plain, ...tied] : clear)];
  });

  /** @type {Map<number, Box>} */
  const always = new Map();
  let page = always;
  let turning = new OccupiedSpace();
  /** @type {(box: Box) => boolean} */
  const isFree = (box) => !fixed.meets(box) && !turning.meets(box);
  /** @type {(box: Box, request: LabelRequest) => boolean} */
  const isLineFree = (box, request) => pointsOfLine(box, request, room.rem).every(isFree);

  /** @type {(request: LabelRequest) => Box | undefined} */
  const bestAnywhere = (request) => {
    const free = anywhere(request, room).filter(isFree);
    const tied = free.filter((box) => hasVisibleLine(box, request, room.rem));
    const nearest = tied.slice(0, NEAREST_PLACES).filter((box) => isLineFree(box, request));
    return (
      nearest.find((box) => !pins.meets(box) && !lineMeets(box, request, pins)) ??
      nearest.find((box) => !alarms.meets(box)) ??
      tied.find((box) => !alarms.meets(box)) ??
      tied[0] ??
      free.find((box) => covers(box, request) || needsNoLine(box, request))
    );
  };

  /** @type {(index: number, reach: 'on' | 'near' | 'anywhere') => boolean} */
  const place = (index, reach) => {
    const request = requests[index];
    if (reach !== 'anywhere' && turning.meets(pinOf(request))) return false;
    const isInReach = (/** @type {Box} */ box) => reach !== 'on' || !request.isRegion || covers(box, request);
    const beside = choices[index].find((box) => isInReach(box) && isFree(box) && isLineFree(box, request));
    const box = beside ?? (reach === 'anywhere' ? bestAnywhere(request) : undefined);
    if (!box) return false;
    page.set(index, box);
    const occupied = page === always ? fixed : turning;
    occupied.add(box, 0.2 * room.rem);
    occupied.add(pinOf(request), 0.4 * room.rem);
    for (const point of pointsOfLine(box, request, room.rem)) occupied.add(point, 0.25 * room.rem);
    return true;
  };

  let waiting = [...requests.keys()].sort((a, b) => requests[b].rank - requests[a].rank);
  for (
    let spare = (room.width * room.height) / 3;
    spare > 0 && requests[waiting[0]]?.rank && place(waiting[0], 'anywhere');
    waiting.shift()
  ) {
    spare -= areaOf(waiting[0]);
  }
  const pages = [];
  while (waiting.length) {
    page = new Map(always);
    turning = new OccupiedSpace();
    let spare = isCrowded ? room.backgroundArea / 3 : Infinity;
    if (place(waiting[0], 'anywhere')) waiting.shift();
    // A region's label belongs on it, so those that can be there go first.
    for (const reach of /** @type {const} */ (['on', 'near'])) {
      for (const index of waiting) if (spare > 0 && place(index, reach)) spare -= areaOf(index);
      waiting = waiting.filter((index) => !page.has(index));
    }
    if (page.size === always.size) break;
    pages.push(page);
  }
  return pages.length ? pages : [always];
}

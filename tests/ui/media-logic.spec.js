// The plan's pure functions: matching names, projecting and placing labels. No browser or server is needed.

import { expect, test } from '@playwright/test';
import { matcher } from '../../static/panels/plan/names.js';
import { placeLabels } from '../../static/panels/plan/placing.js';
import { fitProjection } from '../../static/panels/plan/projection.js';
import { interiorPoint, shapeOf } from '../../static/panels/plan/shapes.js';
import { square } from './media-files.js';

test('a label finds its feature leniently, but never by a guess', () => {
  const match = matcher(['Old Town', 'dock', 'Dock', '青川省', '白河市', '白河县', '南岭壮族自治区', '市']);
  const cases = [
    ['Old Town', 'Old Town'],
    [' oldtown ', 'Old Town'],
    ['ＯＬＤ TOWN', 'Old Town'],
    ['Dock', 'Dock'],
    ['DOCK', undefined],
    ['青川', '青川省'],
    ['青川市', undefined],
    ['白河', undefined],
    ['白河县', '白河县'],
    ['南岭', '南岭壮族自治区'],
    ['省', undefined],
    ['', undefined],
  ];
  expect(cases.map(([label]) => [label, match(label)])).toEqual(cases);
  expect(matcher(['青川'])('青川省')).toBe('青川');
});

test('the projection keeps shapes, north up', () => {
  const cases = [
    ['at the equator', [square(10, -0.5, 1)], 1],
    ['where a degree east is half as long', [square(10, 59.5, 1)], 0.5],
    [
      'planar',
      [
        [
          [0, 0],
          [3000, 1000],
        ],
      ],
      3,
    ],
    ['across the date line', [square(179, -0.5, 1), square(-180, -0.5, 1)], 2],
    [
      'the world',
      [
        [
          [-180, -90],
          [0, 0],
          [180.0000001, 90],
        ],
      ],
      1.36,
    ],
    ['one point', [[[5, 5]]], 1],
    ['nothing', [], 1],
  ];
  for (const [name, lines, aspect] of cases) {
    const fitted = fitProjection(lines);
    expect(fitted.aspect, name).toBeCloseTo(aspect, 1);
    for (const share of lines.flat().flatMap(fitted.project)) expect(Math.abs(share - 0.5), name).toBeLessThan(0.5001);
  }
  expect(
    fitProjection([square(10, 10, 1)])
      .project([10, 11])
      .map((share) => Math.abs(Math.round(share))),
  ).toEqual([0, 0]);
});

test('malformed geometry gives nothing, and a label lies inside its largest part', () => {
  for (const geometry of [
    null,
    {},
    { type: 'Polygon' },
    { type: 'Polygon', coordinates: [[]] },
    { type: 'MultiPolygon', coordinates: [1] },
    { type: 'Point', coordinates: ['a', null] },
  ]) {
    expect(shapeOf(geometry)).toEqual({ polygons: [], lines: [], points: [] });
  }
  expect(
    shapeOf({ type: 'GeometryCollection', geometries: [{ type: 'MultiPoint', coordinates: [[1, 2, 3]] }] }).points,
  ).toEqual([[1, 2, 3]]);
  const within = ([x, y], from, to) => x > from && x < to && y > from && y < to;
  for (const wind of [(ring) => ring, (ring) => ring.reverse()]) {
    const heart = interiorPoint([[square(200, 200, 10)], [wind(square(0, 0, 100)), square(20, 20, 60)]]);
    expect([within(heart, 0, 100), within(heart, 20, 80)]).toEqual([true, false]);
  }
});

test('a label is nearer to its own pin than to any other, or has a line that shows and that no label hides', () => {
  let seed = 7;
  const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
  const room = { width: 900, height: 500, rem: 16, backgroundArea: 900 * 500 };
  const endOf = ({ left, top, width, height }, { x, y }) => ({
    x: Math.max(left, Math.min(x, left + width)),
    y: Math.max(top, Math.min(y, top + height)),
  });
  const distance = (box, pin) => Math.hypot(endOf(box, pin).x - pin.x, endOf(box, pin).y - pin.y);
  for (const [count, spread] of [
    [6, 0.2],
    [20, 0.5],
    [40, 1],
    [150, 1],
  ]) {
    const pins = Array.from({ length: count }, () => ({
      x: 900 * spread * random(),
      y: 500 * spread * random(),
      width: 110,
      height: 48,
      rank: 0,
    }));
    for (const page of placeLabels(pins, room)) {
      for (const [index, box] of page) {
        const own = pins[index];
        const end = endOf(box, own);
        const isNearest = pins.every((pin) => pin === own || distance(box, pin) > distance(box, own));
        expect(isNearest || distance(box, own) >= 2 * room.rem, `label ${index} of ${count}`).toBe(true);
        const line = [0, 0.25, 0.5, 0.75].map((share) => ({
          x: own.x + share * (end.x - own.x),
          y: own.y + share * (end.y - own.y),
        }));
        expect(
          [...page.values()].filter((other) => line.some((point) => distance(other, point) === 0)),
          `line ${index} of ${count}`,
        ).toEqual([]);
      }
    }
  }
});

test('labels never meet, each has a page, and the worst is on every page', () => {
  let seed = 1;
  const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
  const room = { width: 900, height: 500, rem: 16, backgroundArea: 900 * 500 };
  const meet = (a, b) =>
    a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;
  // How many labels, how far their pins are spread, and how many are warnings.
  for (const [count, spread, warnings] of [
    [1, 1, 0],
    [8, 1, 2],
    [30, 0, 5],
    [300, 1, 10],
    [200, 0.3, 199],
    [1000, 1, 0],
  ]) {
    const wishes = Array.from({ length: count }, (_, n) => ({
      x: 900 * spread * random(),
      y: 500 * spread * random(),
      width: 60 + Math.round(100 * random()),
      height: 48,
      rank: n === count - 1 ? 2 : Number(n < warnings),
      isRegion: n % 3 === 0,
    }));
    const pages = placeLabels(wishes, room);
    expect(new Set(pages.flatMap((page) => [...page.keys()])).size).toBe(count);
    for (const page of pages) {
      const boxes = [...page.values()];
      expect(page.has(count - 1)).toBe(true);
      expect(boxes.filter((a) => boxes.some((b) => a !== b && meet(a, b)))).toEqual([]);
      expect(
        boxes.filter(({ left, top, width, height }) => left < 0 || top < 0 || left + width > 900 || top + height > 500),
      ).toEqual([]);
    }
  }
  const two = [0, 2].map((rank) => ({ x: 50, y: 25, width: 100, height: 48, rank }));
  expect(
    placeLabels(two, { width: 110, height: 50, rem: 16, backgroundArea: 5000 }).map((page) => [...page.keys()]),
  ).toEqual([[1]]);
});

// Tables of cases for the charts' scales, ticks and paths. No browser or server is needed.

import { expect, test } from '@playwright/test';
import { bandsOf } from '../../static/charts/limits.js';
import { runFrom, runsOf, spread } from '../../static/charts/paths.js';
import { extent, linear, percentOf, roundRange, tickLabels, tightRange } from '../../static/charts/scale.js';
import { DAY, clockTicks } from '../../static/charts/times.js';

const check = (name, run, cases) =>
  test(name, () =>
    cases.forEach((row) => expect.soft(run(...row.slice(0, -1)), JSON.stringify(row)).toEqual(row.at(-1))),
  );

check('ticks are round', (values, most, ends) => roundRange(values, most, ends).ticks, [
  [[0, 97], 5, {}, [0, 20, 40, 60, 80, 100]],
  [[0, 97], 2, {}, [0, 50, 100]],
  [[0.1, 0.3], 4, {}, [0.1, 0.15, 0.2, 0.25, 0.3]],
  [[-7, 12], 5, {}, [-10, -5, 0, 5, 10, 15]],
  [[-30, -12], 2, {}, [-30, -20, -10]],
  [[0, 2], 7, {}, [0, 1, 2]],
  [[0, 7500], 5, { unit_seconds: 1 }, [0, 1800, 3600, 5400, 7200, 9000]],
  [[0, 725], 3, { unit_seconds: 1 }, [0, 300, 600, 900]],
  [[0, 170], 3, { unit_seconds: 60 }, [0, 60, 120, 180]],
  [[0, 0], 2, { unit_seconds: 1 }, [0, 0.5, 1]],
  [[101325.1, 101325.5], 2, {}, [101325, 101325.5]],
  [[50, 50], 2, {}, [45, 50, 55]],
  [[-50], 2, {}, [-55, -50, -45]],
  [[0.3, 0.1 + 0.2], 2, {}, [0.25, 0.3, 0.35]],
  [[0], 2, {}, [0, 0.5, 1]],
  [[], 2, {}, [0, 0.5, 1]],
  [[0, 3e21], 3, {}, [0, 1e21, 2e21, 3e21]],
  [[0, 2.5e-9], 3, {}, [0, 1e-9, 2e-9, 3e-9]],
  [[40], 4, { min: 0, max: 100 }, [0, 50, 100]],
  [[40], 5, { min: 15, max: 45 }, [20, 30, 40]],
  [[140], 4, { min: 0, max: 100 }, [0, 50, 100, 150]],
]);

check('a short axis wastes little room', (values, most) => tightRange(values, most), [
  [[-1200, 98000], 2, { low: -5000, high: 100000, ticks: [0, 50000, 100000] }],
  [[0, 97], 2, { low: 0, high: 100, ticks: [0, 50, 100] }],
]);

test('any two numbers get a finite axis that holds them', () => {
  const sizes = [
    0,
    Number.MIN_VALUE,
    1e-300,
    1e-7,
    0.1,
    1,
    1 + 1e-15,
    1 + 1e-11,
    999.99,
    2 ** 53,
    1e21,
    1e308,
    Number.MAX_VALUE,
  ];
  const numbers = sizes.flatMap((size) => [size, -size]);
  const cases = numbers.flatMap((a) => numbers.flatMap((b) => [0, 3, 7].map((most) => [[a, b], most])));
  const isSound = ([values, most]) => {
    const range = tightRange(values, most);
    const isInside = (value) => Math.abs(linear(range, 0, 1)(value) - 0.5) < 0.501;
    return (
      range.low < range.high &&
      [...values, ...range.ticks].every(isInside) &&
      new Set(tickLabels(range.ticks, 'en')).size === range.ticks.length
    );
  };
  expect(cases.filter((one) => !isSound(one))).toEqual([]);
});

check('tick labels are short and exact', (...words) => tickLabels(...words).join(' '), [
  [[0, 500, 1000], 'en', '0 500 1,000'],
  [[0, 5e5, 1e6, 1.5e6], 'en', '0 500K 1M 1.5M'],
  [[0, 5e4, 1e8], 'zh', '0 5万 1亿'],
  [[101325, 101325.5], 'en', '101,325 101,325.5'],
  [[-1e21, 0, 1.5e21], 'en', '-1e21 0 1.5e21'],
  [[0, 5e-7], 'en', '0 5e-7'],
  [[0, 0.07, 1], 'en', true, '0% 7% 100%'],
]);

function ticksBetween(from, to, hours, most, more) {
  const clock = { offsetMs: hours * 3600e3, language: 'en', ...more };
  return clockTicks(
    { low: Date.parse(`${from}Z`), high: Date.parse(`${to}Z`) },
    clock,
    (labels) => labels.length <= most,
  );
}

check(
  "clock ticks are round in the wall's zone",
  (...words) =>
    ticksBetween(...words)
      .map(({ label }) => label)
      .join(', '),
  [
    ['2026-03-02T10:00:05', '2026-03-02T10:00:50', 0, 3, '10:00:15, 10:00:30, 10:00:45'],
    ['2026-03-02T10:07', '2026-03-02T11:07', 8, 4, '18:15, 18:30, 18:45, 19:00'],
    ['2026-03-02T10:07', '2026-03-02T13:07', 5.75, 3, '16:00, 17:00, 18:00'],
    ['2026-03-02T09:00', '2026-03-03T09:00', 8, 4, '18:00, 3 Mar, 06:00, 12:00'],
    ['2026-03-02T09:00', '2026-03-03T09:00', -5, 2, '12:00, 3 Mar'],
    ['2026-03-01T16:00', '2026-03-03T16:00', 8, 9, { leastStep: DAY, language: 'zh' }, '3月2日, 3月3日, 3月4日'],
    ['2026-03-01T00:00', '2026-03-29T00:00', 0, 4, '2 Mar, 9 Mar, 16 Mar, 23 Mar'],
    ['2025-10-15T00:00', '2026-02-15T00:00', 0, 4, 'Nov, Dec, 2026, Feb'],
    ['2019-06-01T00:00', '2026-02-15T00:00', 0, 4, '2020, 2022, 2024, 2026'],
    ['2026-03-02T10:07:30', '2026-03-02T10:07:30', 0, 4, { leastStep: 60e3 }, '10:07'],
  ],
);

test("a date's tick lies at the zone's midnight", () => {
  expect(ticksBetween('2026-03-02T09:00', '2026-03-03T09:00', 8, 1)).toEqual([
    { at: Date.parse('2026-03-03T00:00+08:00'), label: '3 Mar' },
  ]);
});

check('a gap in the data is a gap in the line', runsOf, [
  [
    [
      [0, 1],
      [1, 0],
      [9, 2],
    ],
    null,
    [
      [
        [0, 1],
        [1, 0],
        [9, 2],
      ],
    ],
  ],
  [
    [
      [0, 1],
      [1, 0],
      [9, 2],
    ],
    1,
    [
      [
        [0, 1],
        [1, 0],
      ],
      [[9, 2]],
    ],
  ],
  [
    [
      [0, null],
      [1, 5],
      [2, null],
      [3, 6],
    ],
    9,
    [[[1, 5]], [[3, 6]]],
  ],
  [[], 1, []],
]);

check('a line starts at the edge of its window', runFrom, [
  [
    [
      [0, 0],
      [10, 20],
    ],
    5,
    [
      [5, 10],
      [10, 20],
    ],
  ],
  [
    [
      [0, 0],
      [10, 20],
    ],
    -1,
    [
      [0, 0],
      [10, 20],
    ],
  ],
  [
    [
      [0, 0],
      [10, 20],
    ],
    11,
    [],
  ],
]);

check('direct labels keep their order and their distance', spread, [
  [[80, 20], 10, 0, 100, [80, 20]],
  [[50, 50, 48], 10, 0, 100, [58, 68, 48]],
  [[100, 99], 10, 0, 100, [100, 90]],
]);

check(
  'a bar starts from zero, and only zero has no length',
  (value, from, to) => extent(value, linear({ low: -50, high: 50 }, from, to), 2),
  [
    [25, 0, 100, [50, 25]],
    [-25, 0, 100, [25, 25]],
    [25, 100, 0, [25, 25]],
    [-1e-30, 0, 100, [48, 2]],
    [0, 0, 100, [50, 0]],
  ],
);

check(
  "a gauge's bands keep to its scale",
  (limits) => bandsOf({ min: 0, max: 100, ...limits }).map(({ from, to, level }) => `${level} ${from}-${to}`),
  [
    [{ warn_above: 70, critical_above: 90 }, ['warning 70-100', 'critical 90-100']],
    [{ warn_below: 20, critical_below: 0, warn_above: null }, ['warning 0-20']],
    [{ warn_above: -5, critical_above: 200 }, ['warning 0-100']],
  ],
);

check('a share is never rounded to all or nothing', percentOf, [
  [0, '0%'],
  [0.001, '<1%'],
  [0.456, '46%'],
  [0.999, '>99%'],
  [1, '100%'],
]);

// Tables of cases for the page's pure parts, run in the browser on the modules that the server serves.

import { expect, open, test } from './fixtures.js';

/** Each case is the arguments and then the result of `call`, which gets the module first. */
function cases(title, file, call, table) {
  test(title, async ({ page, keywall }) => {
    await open(page, (await keywall()).url);
    const module = await page.evaluateHandle(async (name) => {
      // The paths start in static/, one folder above the page's first script.
      const load = (path) => import(new URL(`../${path}`, document.querySelector('script[src]').src));
      (await load('shared/words.js')).setWords(JSON.parse(document.getElementById('boot').textContent).words);
      return load(name);
    }, file);
    for (const row of table) {
      expect.soft(await module.evaluate(call, row.slice(0, -1)), JSON.stringify(row)).toEqual(row.at(-1));
    }
  });
}

cases(
  'names lose what they share, and never part of a number',
  'layout/shorten.js',
  ({ shortenNames }, [names, most]) => shortenNames(names, (text) => [...text].length <= most),
  [
    [['mail', 'reports'], 7, ['mail', 'reports']],
    [['notifications-sms', 'notifications-push'], 10, ['notifi…sms', 'notif…push']],
    [['pump-1-outlet-pressure', 'pump-2-outlet-pressure'], 8, ['…1-o…ure', '…2-o…ure']],
    [
      ['hall-A-east-pump-1', 'hall-A-east-pump-2', 'hall-B-east-pump-1'],
      8,
      [/A.*1$/, /A.*2$/, /B.*1$/].map((shape) => expect.stringMatching(shape)),
    ],
    [['三号楼冷冻机房水泵甲', '三号楼冷冻机房水泵乙'], 5, ['三号楼…甲', '三号楼…乙']],
    [['meter 20301231 west'], 12, ['meter…west']],
    [['😀😀😀😀😀😀'], 3, ['😀…😀']],
    [['', 'same name twice', 'same name twice'], 8, ['', 'same…ice', 'same…ice']],
  ],
);

cases('columns share a width', 'layout/space.js', ({ shareWidth }, row) => shareWidth(...row), [
  [[10, 20], 50, [20, 30]],
  [[10, 100, 200], 110, [10, 50, 50]],
  [[10, 40, 200], 110, [10, 40, 60]],
  [[10, 20], -5, [0, 0]],
  [[], 10, []],
]);

/** A step is the time of a draw, `away` for a turn of the playlist, or a new room. */
const pagesSeen = ({ Pager, noteHidden }, [count, steps]) => {
  const section = document.createElement('div');
  const items = [...Array(count).keys()];
  const pager = new Pager(section, 2000);
  let room = 2;
  return steps.flatMap((step) => {
    if (step === 'away') noteHidden(section);
    room = step.room ?? room;
    return typeof step === 'number' ? pager.turn(items, room, step).join('') : [];
  });
};
cases('pages turn by the time that they were seen', 'layout/pager.js', pagesSeen, [
  [0, [0, 2000], ['', '']],
  [5, [0, 1000, 2000, 2000, 4000, 6000], ['01', '01', '23', '23', '4', '01']],
  [6, [0, 'away', 60000, 'away', 120000], ['01', '23', '45']],
  [6, [0, 2000, 2100, 'away', 60000], ['01', '23', '23', '23']],
  [6, [0, 2000, 3500, 'away', 60000], ['01', '23', '23', '45']],
  [6, [0, 2000, 4000, { room: 3 }, 4100], ['01', '23', '45', '345']],
  [6, [9e6, 0, 9e9], ['01', '01', '23']],
]);

/**
 * The cells that a table never shows, when it is drawn once a second, and each screen of its playlist has a height and
 * a width.
 */
const cellsMissed = async ({ Pager, noteHidden }, [screens, seconds, leavesBetween]) => {
  const { cellKeys } = await import(new URL('../panels/table-layout.js', document.querySelector('script[src]').src));
  const parts = (count, size) =>
    Array.from({ length: Math.ceil(count / size) }, (_, part) =>
      [...Array(count).keys()].slice(part * size, (part + 1) * size).map((index) => ({ index })),
    );
  const section = document.createElement('div');
  const pager = new Pager(section, 8000);
  const missed = new Set(cellKeys({ rows: parts(24, 24)[0], columns: parts(6, 6)[0] }));
  for (let turn = 0; turn < 400; turn++) {
    const [height, width] = screens[turn % screens.length];
    const pages = parts(24, height).flatMap((rows) => parts(6, width).map((columns) => ({ rows, columns })));
    for (let second = 0; second < seconds; second++) {
      for (const key of cellKeys(pager.turnPages(pages, cellKeys, 1000 * (turn * seconds + second)))) {
        missed.delete(key);
      }
    }
    if (leavesBetween) noteHidden(section);
  }
  return [...missed];
};
const PLAYLISTS = [
  [
    [20, 6],
    [4, 6],
  ],
  [
    [10, 6],
    [5, 6],
    [7, 6],
  ],
  [
    [3, 6],
    [11, 2],
  ],
  [
    [5, 4],
    [5, 3],
    [23, 1],
  ],
];
cases(
  'every cell is shown, whatever the screens of a playlist',
  'layout/pager.js',
  cellsMissed,
  PLAYLISTS.flatMap((screens) =>
    [1, 8, 30].flatMap((seconds) => [
      [screens, seconds, false, []],
      [screens, seconds, true, []],
    ]),
  ),
);

/** Whether a list's last page shows, when its program keeps emptying it and filling it in steps. */
const showsLastPage = ({ Pager }, [lengths]) => {
  const pager = new Pager(document.createElement('div'), 8000);
  const seen = new Set();
  for (let now = 0; now < 200_000; now += 500) {
    const rows = [...Array(lengths[(now / 500) % lengths.length]).keys()].map(String);
    pager.follow(rows);
    seen.add(pager.turn(rows, 4, now)[0]);
  }
  return seen.has('20');
};
cases('a list that is emptied and filled again gets to its last page', 'layout/pager.js', showsLastPage, [
  [[24, 24, 24, 24, 0], true],
  [[24, 24, 24, 24, 24, 0, 3], true],
  [[24, 24, 24, 24, 24, 24, 10], true],
]);

/** A step is a list's names, or `round` once all of them have been shown. */
const restartsOf = ({ Restarts }, [steps]) => {
  const restarts = new Restarts();
  return steps.flatMap((step) => (step === 'round' ? (restarts.noteWholeRound() ?? []) : restarts.isDue([...step])));
};
cases('a replaced list starts again, but not for ever', 'layout/restarts.js', restartsOf, [
  [
    ['abcd', 'abcd', 'dcba', 'xabc', 'ab', '', 'ab'],
    [false, false, false, false, false, false, false],
  ],
  [
    ['ab', 'cd', 'ef', 'gh', 'round', 'ij'],
    [false, true, true, false, true],
  ],
]);

cases(
  'rows fill pages by their heights',
  'panels/table-layout.js',
  ({ paginate }, row) => paginate(...row).map((page) => page.map(({ height }) => height)),
  [
    [[], 100, 4, 10, []],
    [[30, 30, 30, 30], 100, 9, 10, [[33, 33, 33], [33]]],
    [[30, 90, 30], 100, 9, 0, [[30], [90], [30]]],
    [[10, 10, 10], 100, 2, 5, [[15, 15], [15]]],
  ],
);

const trend = ({ trendOf }, [values, steadyMinutes, options]) =>
  trendOf(
    values.map((value, minute) => [minute * 60e3, value]),
    (values.length - 1 - steadyMinutes) * 60e3,
    (values.length - 1) * 60e3,
    { window: 3600e3, ...options },
  );
cases("a stat's trend says only what is known", 'panels/stat.js', trend, [
  [[0, 500, 0], 0, {}, '0 to 500 in 2 min'],
  [[7, 7, 7], 0, {}, ''],
  [[7, 7, 7], 2, {}, 'Steady for 2 min'],
  [[0.1, 0.3], 0, {}, '↑ +0.2 in 1 min'],
  [[5, 2.5], 0, { decimals: 2 }, '↓ -2.50 in 1 min'],
  [[0, -0.01], 0, { decimals: 1 }, ''],
  [[0.5, 0.75], 0, { format: 'percent' }, '↑ +25% in 1 min'],
]);

cases('a countdown keeps its hours', 'panels/timeline.js', ({ countdown }, [ms]) => countdown(ms), [
  [4500, '0:05'],
  [3845e3, '1:04:05'],
  [86399_500, '1 d'],
  [47 * 3600e3, '1 d 23 h'],
  [400.5 * 86400e3, '400 d'],
]);

cases('only the number that a text starts with is grouped', 'shared/words.js', ({ grouped }, [text]) => grouped(text), [
  ['999', '999'],
  ['+1234.5678', '+1,234.5678'],
  ['1284600 m³ in 2027', '1,284,600 m³ in 2027'],
  ['1250%', '1,250%'],
  ['2027-01-31', '2027-01-31'],
  ['0123', '0123'],
]);

cases('zero has no sign', 'shared/rows.js', ({ textOf }, [value, text]) => textOf({ value, text }, 0), [
  [-0.01, '-0.0', '0.0'],
  [-0.01, '-0.01', '-0.01'],
  [-1234.5, '-1234.5', '-1,234.5'],
]);

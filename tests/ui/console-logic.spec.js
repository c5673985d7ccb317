// The console's pure functions. No browser or server is needed.

import { readFileSync, readdirSync } from 'node:fs';
import { expect, test } from '@playwright/test';
import * as grids from '../../static/console/editor/grid.js';
import {
  alternativesIn,
  namesIn,
  rowsIn,
  tableOf,
  unfinishedRows,
  withoutUnfinishedRows,
} from '../../static/console/form/entries.js';
import { numberOr } from '../../static/console/form/shape.js';
import { getIn, setIn } from '../../static/console/json.js';
import { KNOWN } from '../../static/console/known-errors.js';
import { assign } from '../../static/console/mapping.js';

test('a grid is changed as a person would expect', () => {
  for (const [before, change, after] of [
    ['a a b/c c b', (grid) => grid, 'a a b/c c b'],
    ['.', (grid) => grids.add(grid, 'n'), 'n'],
    ['a', (grid) => grids.add(grid, 'n'), 'a n'],
    ['a b', (grid) => grids.add(grid, 'n'), 'a b/n b'],
    ['a ./b b', (grid) => grids.add(grid, 'n'), 'a n/b b'],
    ['a . .', (grid) => grids.move(grid, 'a', [0, 8]), '. a .'],
    ['a b', (grid) => grids.move(grid, 'a', [0, 1]), undefined],
    ['a b/a c', (grid) => grids.resize(grid, 'a', [0, 0, 12, 18]), 'a a a b/a a a c'],
    ['a b', (grid) => grids.resize(grid, 'a', [0, 0, 12, 24]), undefined],
    ['a b', (grid) => grids.resize({ ...grid, leastSize: () => [3, 3] }, 'a', [0, 0, 12, 22]), undefined],
    ['a b', (grid) => grids.resize({ ...grid, leastSize: () => [3, 3] }, 'a', [0, 0, 2, 12]), undefined],
    ['a b', (grid) => grids.resize({ ...grid, leastSize: () => [3, 13] }, 'a', [0, 0, 6, 12]), 'a b/. b'],
    ['a b', (grid) => grids.add({ ...grid, leastSize: () => [7, 6] }, 'n'), 'a n b b'],
    ['a b', (grid) => grids.add({ ...grid, leastSize: () => [7, 7] }, 'n'), undefined],
    ['a a a b', (grid) => grids.swap({ ...grid, leastSize: (id) => [1, id === 'a' ? 7 : 1] }, 'b', 'a'), undefined],
    ['a . b/. . .', grids.closeGaps, 'a b'],
  ]) {
    const grid = change(grids.parse(before.split('/')));
    expect(grid && grids.print(grid).join('/'), `${before}: ${change}`).toBe(after);
  }
  expect(grids.print(grids.parse(['a | b'], { columns: [3, 1] }))).toEqual(['a a a b']);
  expect(grids.parse(['a b'], { columns: [1000, 1] }).boxes.get('b')).toEqual([0, 47, 12, 48]);
});

test("a click on a field changes the topic's mappings", () => {
  for (const [before, role, source, after] of [
    [[], 'value', '/t', [{ topic: 'a/b', value: '/t' }]],
    [[{ topic: 'a/b' }], 'device', 'topic:2', [{ topic: 'a/+', device: 'topic:2' }]],
    [
      [{ topic: '#', value: '/t', unit: 'C', time: '/at' }],
      'value',
      '/h',
      [
        { topic: '#', value: '/t', unit: 'C', time: '/at' },
        { topic: '#', value: '/h', time: '/at' },
      ],
    ],
    [[{ topic: 'a/b', value: '/rows/0/v' }], 'each', '/rows', [{ topic: 'a/b', value: '/v', each: '/rows' }]],
    [[{ topic: 'a/b', each: '/rows' }], 'metric', '/rows/2/n', [{ topic: 'a/b', each: '/rows', metric: '/n' }]],
    [[{ topic: 'a' }], 'unit', '/u', [{ topic: 'a' }, { topic: 'a/b', unit: '/u' }]],
  ]) {
    expect(assign(before, 'a/b', role, source)).toEqual(after);
  }
});

test('a typed number is read unless it is ambiguous, and any name is only a name', () => {
  for (const [typed, value] of [
    ['１２。５', 12.5],
    ['-3', -3],
    ['1,200,000', 1.2e6],
    ['1,200.5', 1200.5],
    ['1,200', '1,200'],
    ['0x10', '0x10'],
  ]) {
    expect(numberOr(typed)).toBe(value);
  }
  expect(getIn({ devices: {} }, ['devices', 'constructor'])).toBeUndefined();
  expect(JSON.stringify(setIn({}, ['devices', '__proto__', 'name'], 'a'))).toBe(
    '{"devices":{"__proto__":{"name":"a"}}}',
  );
});

test('an item of a list keeps its place while its fields are empty', () => {
  const wall = { mapping: [{ topic: '#' }, { topic: 'b' }] };
  expect(setIn(wall, ['mapping', '0', 'topic'], undefined)).toEqual({ mapping: [{}, { topic: 'b' }] });
  expect(setIn(wall, ['mapping', '0'], undefined)).toEqual({ mapping: [{ topic: 'b' }] });
});

test('every row of a form is either stored or named as unfinished', () => {
  for (const [option, typed, stored, faults] of [
    [
      'where',
      [
        ['t', '> 23'],
        ['T', '< 25'],
      ],
      { t: '> 23, < 25' },
      [],
    ],
    [
      'where',
      [
        ['t', ['<0', '>9']],
        ['t', '!= 10'],
      ],
      { t: ['<0, != 10', '>9, != 10'] },
      [],
    ],
    [
      'where',
      [
        ['site', 'North'],
        ['site', 'South'],
      ],
      { site: 'North' },
      ['row: two filters'],
    ],
    [
      'where',
      [
        ['site', undefined],
        ['', undefined],
      ],
      {},
      ['row: no value'],
    ],
    [
      'metrics',
      [
        ['t', { warn_above: 1 }],
        ['T', { unit: 'C' }],
      ],
      { t: { warn_above: 1 } },
      ['row: name twice'],
    ],
    [
      'metrics',
      [
        ['', { warn_above: 1 }],
        ['', { unit: 'C' }],
      ],
      {},
      ['row: no name', 'row: no name'],
    ],
    [
      'names',
      [
        ['a', 'x'],
        ['A', 'y'],
        ['__proto__', 'z'],
      ],
      JSON.parse('{"a":"x","A":"y","__proto__":"z"}'),
      [],
    ],
  ]) {
    const rows = typed.map(([name, value]) => ({ name, value }));
    const { table } = tableOf(rows, option);
    expect(JSON.stringify(withoutUnfinishedRows(table))).toBe(JSON.stringify(stored));
    expect(unfinishedRows({ [option]: table }).map(({ message }) => message)).toEqual(faults);
    if (faults.length) expect(rowsIn(table)).toEqual(rows.filter(({ name, value }) => name || value));
  }
});

test('several names in one row are several names, unless one name really is so', () => {
  const known = ['A1', 'A2', 'Hall, east'];
  for (const [typed, names] of [
    ['A1, A9', ['A1', 'A9']],
    ['甲、乙；丙，丁', [...'甲乙丙丁']],
    ['A1 A2', ['A1', 'A2']],
    ['Meeting room', ['Meeting room']],
    ['Hall, east', ['Hall, east']],
  ]) {
    expect(namesIn(typed, known)).toEqual(names);
  }
  for (const [typed, values] of [
    ['23, 24', [23, 24]],
    ['1，2、3', [1, 2, 3]],
    ['1,200', ['1,200']],
    ['> 23, < 25', ['> 23, < 25']],
    ['Hall, east', ['Hall, east']],
  ]) {
    expect(alternativesIn(typed)).toEqual(values);
  }
});

test('each message that the console rewords is one that the server still has', () => {
  const catalogue = readdirSync('locales/messages').map((name) => readFileSync(`locales/messages/${name}`, 'utf8'));
  const templates = [...catalogue.join('\n').matchAll(/^(["'])(.*?)\1 = /gm)].map((line) => line[2]);
  const messages = templates.flatMap((template) =>
    ['1', 'panel', 'screen'].map((value) => template.replace(/\{\w*(:\?)?\}/g, value)),
  );
  const ofTheServer = KNOWN.map(([pattern]) => pattern).filter((pattern) => !pattern.source.startsWith('^row:'));
  expect(ofTheServer.length).toBeGreaterThan(20);
  expect(ofTheServer.filter((pattern) => !messages.some((message) => pattern.test(message)))).toEqual([]);
});

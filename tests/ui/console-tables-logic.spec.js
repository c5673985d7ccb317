// The Tables tab's logic, with no server and no browser.

import { expect, test } from '@playwright/test';
import { badName, toTable, withBlock } from '../../static/console/tables/cells.js';
import { asCopied, parseCopied } from '../../static/console/tables/clipboard.js';
import { doubtsIn, mended } from '../../static/console/tables/doubts.js';

const cellsOf = (text) => text.split(' / ').map((row) => row.split('|'));

test('copied cells are read as spreadsheets write them', () => {
  for (const [copied, expected] of [
    ['a\tb\r\n1\t2\r\n', 'a|b / 1|2'],
    ['1,234.50', '1,234.50'],
    ['\ta\t\n\n', '|a| / '],
    ['"two\nlines"\t"say ""hi"""\n', 'two\nlines|say "hi"'],
    ['"quoted"\t5" pipe\n"open\tx', '"quoted"|5" pipe / "open|x'],
  ]) {
    expect(parseCopied(copied), copied).toEqual(cellsOf(expected));
    expect(parseCopied(asCopied(cellsOf(expected))), copied).toEqual(cellsOf(expected));
  }
});

test('a block adds the rows and columns that it needs, and a save leaves out those that are empty', () => {
  const before = cellsOf('a|b / 1|2');
  const after = withBlock(before, { row: 1, column: 1 }, cellsOf(' x | / | / y'));
  expect(after).toEqual(cellsOf('a|b| / 1|x| / || / |y|'));
  expect(before).toEqual(cellsOf('a|b / 1|2'));
  expect(toTable(after)).toEqual({ columns: ['a', 'b'], rows: cellsOf('1|x / |y') });
});

test('a column that holds anything needs a name of its own', () => {
  for (const [cells, expected] of [
    ['a|| / 1||', undefined],
    ['|', { column: 0, reason: 'missing' }],
    ['a| / 1|2', { column: 1, reason: 'missing' }],
    ['a|b|a', { column: 2, reason: 'repeated' }],
    ['@a', { column: 0, reason: 'reserved' }],
    ['abcd', { column: 0, reason: 'long' }],
  ]) {
    expect(badName(cellsOf(cells), { name_chars: 3 }), cells).toEqual(expected);
  }
});

test('cells that would give a wrong figure are found, and mended', () => {
  for (const [rows, kind, expected] of [
    ['x|1 / 合 计|1', 'total', 'x|1'],
    ['|总计： / 一车间小计|1 / x|1', 'total', 'x|1'],
    ['North Total|1 / Grand Total|1 / x|1', 'total', 'x|1'],
    ['1.234,56|1.234 / 1 234,5|12,5% / 1.234.567|1,234', 'comma', '1234.56|1234 / 1234.5|12.5% / 1234567|1.234'],
    ['(1,200.50)|1 200 / 120-|1’000.5', 'spelling', '-1,200.50|1200 / -120|1000.5'],
    ['#DIV/0!|#N/A / =SUM(A1:A2)|####', 'error', '| / |'],
  ]) {
    const cells = cellsOf(`a|b / ${rows}`);
    const doubts = doubtsIn(cells, false);
    expect([...doubts.keys()], rows).toEqual([kind]);
    expect(mended(cells, kind, doubts.get(kind))).toEqual(cellsOf(`a|b / ${expected}`));
  }
  expect([...doubtsIn(cellsOf('a / 1.10101E+17'), false).keys()]).toEqual(['lost']);
  expect([...doubtsIn(cellsOf('a / 1.234'), true).keys()]).toEqual(['comma']);
});

test('ordinary cells raise no doubt', () => {
  const figures = ['1,234', '1.234', '1,234,567.89', '007', '-0.125', '2030.01.31', '192.168.100.200', '138 0013 8000'];
  const words = ['#1', 'Totally', '综合计划部', '总计划', '1,2,3', '2030-01-31'];
  expect(doubtsIn([['Total'], ...[...figures, ...words].map((text) => [text])], false)).toEqual(new Map());
});

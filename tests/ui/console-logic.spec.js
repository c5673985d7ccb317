import { expect, test } from '@playwright/test';
import * as grids from '../../static/console/editor/grid.js';
import { idsOn } from '../../static/console/editor/placement.js';
import { numberOr } from '../../static/console/form/shape.js';
import { getIn, setIn } from '../../static/console/json.js';
import { assign } from '../../static/console/mapping.js';
import { merge } from '../../static/console/merge.js';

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
    ['a . b/. . .', grids.closeGaps, 'a b'],
  ]) {
    const grid = change(grids.parse(before.split('/')));
    expect(grid && grids.print(grid).join('/'), `${before}: ${change}`).toBe(after);
  }
  expect(grids.print(grids.parse(['a | b'], { columns: [3, 1] }))).toEqual(['a a a b']);
  expect(grids.parse(['a b'], { columns: [1000, 1] }).boxes.get('b')).toEqual([0, 47, 12, 48]);
});

test('two editors\' changes are merged entry by entry', () => {
  const showing = (areas) => ({ screens: { s: { areas } }, panels: Object.fromEntries(areas.split(' ').map((id) => [id, { title: id }])) });
  for (const [base, mine, theirs, wall, clashes] of [
    [{}, { title: 'm' }, { theme: 't' }, { title: 'm', theme: 't' }, []],
    [{ title: 'b' }, { title: 'm' }, { title: 't' }, { title: 'm' }, [['title']]],
    [{ panels: { a: 1, b: 1 } }, { panels: { b: 1 } }, { panels: { a: 1, b: 2 } }, { panels: { b: 2 } }, []],
    [{ mapping: [1, 2] }, { mapping: [2, 3] }, { mapping: [1, 2, 4] }, { mapping: [2, 4, 3] }, []],
    [showing('a b'), showing('b a'), showing('a'), showing('b a'), [['screens', 's']]],
  ]) expect(merge(base, mine, theirs)).toEqual({ wall, clashes });

  const { wall: both } = merge(showing('a b'), showing('a b m'), showing('a b t'));
  expect([[...idsOn(both.screens.s)].sort(), Object.keys(both.panels).sort()]).toEqual([[...'abmt'], [...'abmt']]);

  const [before, renamed] = [{ screens: { lobby: {}, hall: {} } }, { screens: { door: {}, hall: {} } }];
  for (const sides of [[renamed, { ...before, title: 't' }], [{ ...before, title: 'm' }, renamed]]) expect(Object.keys(merge(before, ...sides).wall.screens)).toEqual(['door', 'hall']);
});

test('a click on a field changes the topic\'s mappings', () => {
  for (const [before, role, source, after] of [
    [[], 'value', '/t', [{ topic: 'a/b', value: '/t' }]],
    [[{ topic: 'a/b' }], 'device', 'topic:2', [{ topic: 'a/+', device: 'topic:2' }]],
    [[{ topic: '#', value: '/t', unit: 'C', time: '/at' }], 'value', '/h', [{ topic: '#', value: '/t', unit: 'C', time: '/at' }, { topic: '#', value: '/h', time: '/at' }]],
    [[{ topic: 'a/b', value: '/rows/0/v' }], 'each', '/rows', [{ topic: 'a/b', value: '/v', each: '/rows' }]],
    [[{ topic: 'a/b', each: '/rows' }], 'metric', '/rows/2/n', [{ topic: 'a/b', each: '/rows', metric: '/n' }]],
    [[{ topic: 'a' }], 'unit', '/u', [{ topic: 'a' }, { topic: 'a/b', unit: '/u' }]],
  ]) expect(assign(before, 'a/b', role, source)).toEqual(after);
});

test('a typed number is read unless it is ambiguous, and any name is only a name', () => {
  for (const [typed, value] of [['１２。５', 12.5], ['-3', -3], ['1,200,000', 1.2e6], ['1,200.5', 1200.5], ['1,200', '1,200'], ['0x10', '0x10']]) expect(numberOr(typed)).toBe(value);
  expect(getIn({ devices: {} }, ['devices', 'constructor'])).toBeUndefined();
  expect(JSON.stringify(setIn({}, ['devices', '__proto__', 'name'], 'a'))).toBe('{"devices":{"__proto__":{"name":"a"}}}');
});

test('an item of a list keeps its place while its fields are empty', () => {
  const wall = { mapping: [{ topic: '#' }, { topic: 'b' }] };
  expect(setIn(wall, ['mapping', '0', 'topic'], undefined)).toEqual({ mapping: [{}, { topic: 'b' }] });
  expect(setIn(wall, ['mapping', '0'], undefined)).toEqual({ mapping: [{ topic: 'b' }] });
});

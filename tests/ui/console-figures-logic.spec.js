// The pure functions behind the editor's titles and calculations. No browser or server is needed.

import { readFileSync } from 'node:fs';
import { expect, test } from '@playwright/test';
import { OPERATORS, calculationIn, formulaOf, partnerName, refersTo } from '../../static/console/editor/calculation.js';
import { withPartnersInStep } from '../../static/console/editor/numbers.js';
import { titleOf } from '../../static/console/editor/titles.js';

test("titles are spelt as the server's are", () => {
  const titles = JSON.parse(readFileSync(new URL('../fixtures/titles.json', import.meta.url), 'utf8'));
  expect(Object.fromEntries(Object.keys(titles).map((name) => [name, titleOf(name)]))).toEqual(titles);
});

test('every calculation is read back from its formula, whatever its fields are called', () => {
  const fields = ['value', '良品', 'all spaces', 'a-b', '2nd', '12', '/data/n', 'a.b', '(x + y)'];
  for (const operator of OPERATORS) {
    for (const left of fields) {
      for (const right of [...fields, 0, -2.5, 1e21, 0.0000001]) {
        const calculation = { left, operator, right };
        expect(calculationIn(formulaOf(calculation), operator === 'percent')).toEqual(calculation);
      }
    }
  }
});

test('a formula that says more than the choices is left as text', () => {
  for (const formula of ['a', 'a / b * 100', 'a / (b + a)', 'a / (a - b)', '1 - a', '(a + b)', '', { x: 'a + b' }]) {
    expect(calculationIn(formula, false), String(formula)).toBeUndefined();
  }
});

test('another source gets a name that no field has, and is known to be in use', () => {
  expect(partnerName({ key: 'park:budget:{date}' }, [])).toBe('budget');
  expect(partnerName({ metric: 'kW' }, ['KW', 'kW2'])).toBe('kW3');
  expect(partnerName({ key: 'a:value' }, [])).toBe('value2');
  expect(partnerName({ sql: 'SELECT 1' }, [])).toBe('other');
  expect(refersTo({ compute: { a: 'x / `all in`' } }, 'all in')).toBe(true);
  expect(refersTo({ compute: 'value / scraps', target: 'goal' }, 'scrap')).toBe(false);
});

test('a new period goes to the other sources that shared the old one, and to no constant', () => {
  const before = { metric: 'good', over: 'shift' };
  const others = {
    scrap: { metric: 'scrap', over: 'shift' },
    goal: { key: 'goal' },
    all: { metric: 'n', over: 'year' },
  };
  expect(withPartnersInStep(before, { metric: 'good', field: 'today', with: others }).with).toEqual({
    ...others,
    scrap: { metric: 'scrap', field: 'today' },
  });
  const time = (over, state) => ({ metric: 'status', over, show: 'time', state });
  const running = { ...time('week', 'run'), with: { idle: time('shift', 'idle') } };
  expect(withPartnersInStep(time('shift', 'run'), running).with.idle).toEqual(time('week', 'idle'));
  expect(withPartnersInStep({ key: 'n' }, { key: 'n', over: 'month', with: others }).with).toEqual(others);
});

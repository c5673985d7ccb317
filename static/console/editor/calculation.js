// Turns the form's choices, such as "divided by", into `compute`, and back.

import { isTable } from '../json.js';

/**
 * A formula that the form's choices can express. Each operand is a field's name, or a number.
 * @typedef {object} Calculation
 * @property {string} left
 * @property {string} operator one of `OPERATORS`
 * @property {string | number} right
 */

/** @type {Record<string, string>} */
const SIGNS = { divided: '/', percent: '/', minus: '-', plus: '+', times: '*' };
export const OPERATORS = ['divided', 'percent', 'share', 'minus', 'plus', 'times'];
/** The operators whose result is shown as a percentage. */
export const PERCENTAGES = ['percent', 'share'];

const NAME = String.raw`[\p{L}_][\p{L}\p{N}_]*`;
const FIELD = `${NAME}|\`[^\`]+\``;
const OPERAND = String.raw`${FIELD}|-?\d+(?:\.\d+)?`;
const PLAIN = new RegExp(String.raw`^(${FIELD})\s*([-+*/])\s*(${OPERAND})$`, 'u');
const SHARE = new RegExp(String.raw`^(${FIELD})\s*/\s*\(\s*\1\s*\+\s*(${OPERAND})\s*\)$`, 'u');

/** @param {string | number} operand */
function written(operand) {
  if (typeof operand === 'number') {
    return operand.toLocaleString('en', { useGrouping: false, maximumFractionDigits: 20 });
  }
  return new RegExp(`^${NAME}$`, 'u').test(operand) ? operand : `\`${operand}\``;
}

const unquoted = (/** @type {string} */ text) => text.replace(/`/g, '');
const operandIn = (/** @type {string} */ text) => (/^-?\d/.test(text) ? Number(text) : unquoted(text));

/** @param {Calculation} calculation */
export function formulaOf({ left, operator, right }) {
  const [first, second] = [left, right].map(written);
  return operator === 'share' ? `${first} / (${first} + ${second})` : `${first} ${SIGNS[operator]} ${second}`;
}

/**
 * Nothing for a formula that only text can express.
 * @param {unknown} formula
 * @param {boolean} isPercentage how its result is shown
 * @returns {Calculation | undefined}
 */
export function calculationIn(formula, isPercentage) {
  if (typeof formula !== 'string') return undefined;
  const share = SHARE.exec(formula.trim());
  if (share) return { left: unquoted(share[1]), operator: 'share', right: operandIn(share[2]) };
  const [, left, sign, right] = PLAIN.exec(formula.trim()) ?? [];
  const operator = sign === '/' && isPercentage ? 'percent' : OPERATORS.find((name) => SIGNS[name] === sign);
  return sign && operator ? { left: unquoted(left), operator, right: operandIn(right) } : undefined;
}

/**
 * Whether the panel's formulas, target, scale, columns or order name a field.
 * @param {any} panel
 * @param {string} name
 */
export function refersTo({ compute, target, min, max, field, sort, columns }, name) {
  const formulas = isTable(compute) ? Object.values(compute) : [compute ?? ''];
  const inFormulas = formulas.flatMap((formula) => String(formula).match(new RegExp(FIELD, 'gu')) ?? []).map(unquoted);
  const inColumns = [columns ?? []].flat().map((column) => column?.field ?? column);
  const named = [...inFormulas, ...inColumns, target, min, max, field, String(sort ?? '').replace(/^-/, '')].flat();
  return named.some((one) => typeof one === 'string' && one.toLowerCase() === name.toLowerCase());
}

/**
 * A name for another source, which a formula can hold without backticks.
 * @param {any} source
 * @param {string[]} taken
 */
export function partnerName({ metric, field, key, keys, list, from }, taken) {
  const words = String(metric ?? field ?? key ?? keys ?? list ?? from ?? '').replace('{date}', '');
  const stem = words.match(new RegExp(NAME, 'gu'))?.pop() ?? 'other';
  const isTaken = (/** @type {string} */ name) =>
    [...taken, 'name', 'value', 'previous', 'change'].some((other) => other.toLowerCase() === name.toLowerCase());
  let name = stem;
  for (let number = 2; isTaken(name); number++) name = `${stem}${number}`;
  return name;
}

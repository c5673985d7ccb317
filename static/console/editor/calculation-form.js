// The part of a panel's form that works its number out: "divided by" a field, a number or another source.

import { t } from '../../shared/words.js';
import { withFaultSlot } from '../form/faults.js';
import { form } from '../form/form.js';
import { newControlId } from '../form/inputs.js';
import { namesAField } from '../form/percentages.js';
import { numberOr } from '../form/shape.js';
import { isTable, listOf, without } from '../json.js';
import { attempt, fill, h } from '../ui.js';
import { OPERATORS, PERCENTAGES, calculationIn, formulaOf } from './calculation.js';
import { withoutDroppedPartners } from './partners.js';
import { withFittingPeriod } from './periods.js';
import { withTitleFollowing } from './retarget.js';
import { fieldLabel } from './sources.js';
import { wallText } from './wall-words.js';

/** @import { Calculation } from './calculation.js' */
/** @import { Figures } from './figures-form.js' */

/** Nobody can type this character, so no field has these names. */
const A_NUMBER = '\0number';
const A_SOURCE = '\0source';
const FORMULA = 'formula';
/** The field that a table's calculation adds, since a table has no one value to replace. */
const RESULT = 'result';
/** With these, the other number is of the panel's own sort, and so is measured as the panel's is. */
const BETWEEN_LIKES = ['share', 'minus', 'plus'];

/** The panels whose formula is shown as text, although the choices could express it. */
const shownAsText = new Set();

/**
 * The panel's one formula, and the field that it adds, if it replaces no value.
 * @param {any} panel
 * @returns {{ formula?: unknown, result?: string }}
 */
function formulaIn({ kind, compute }) {
  if (!isTable(compute)) return { formula: compute, result: kind === 'table' && !compute ? RESULT : undefined };
  const [[result, formula] = [], ...others] = Object.entries(compute);
  return kind === 'table' && !others.length ? { formula, result } : { formula: compute };
}

/**
 * @param {any} panel
 * @returns {Calculation | undefined}
 */
function calculationOf(panel) {
  const { formula, result } = formulaIn(panel);
  const shownBy = result ? listOf(panel.columns).find((column) => column?.field === result) : panel;
  const found = calculationIn(formula, shownBy?.format === 'percent');
  return result || found?.left === 'value' || found?.left === panel.field ? found : undefined;
}

/**
 * The panel with a calculation, or with none, and with the format that goes with it.
 * @param {any} panel
 * @param {Calculation | undefined} calculation
 * @param {string[]} fields its rows'
 */
function withCalculation(panel, calculation, fields) {
  const { result } = formulaIn(panel);
  const before = calculationOf(panel)?.operator;
  const isPercentage = PERCENTAGES.includes(calculation?.operator ?? '');
  const formatted = (/** @type {any} */ shownBy) => {
    if (isPercentage === PERCENTAGES.includes(before ?? '') || shownBy.format === 'mask') return shownBy;
    // A unit and a scale that were meant for an amount do not fit a share, nor the other way round.
    const plain = without(shownBy, [
      'format',
      'unit',
      'scale',
      'min',
      'max',
      ...(namesAField(shownBy.target) ? [] : ['target']),
    ]);
    return isPercentage ? { ...plain, format: 'percent' } : plain;
  };
  const next = without(panel, ['compute']);
  if (!result) return formatted(calculation ? { ...next, compute: formulaOf(calculation) } : next);
  const isResult = (/** @type {any} */ column) => (column?.field ?? column) === result;
  const columns = listOf(panel.columns ?? fields.slice(0, 4));
  if (!calculation) return { ...next, columns: columns.filter((column) => !isResult(column)) };
  const all = columns.some(isResult)
    ? columns
    : [...columns, { field: result, heading: wallText('calculation.result') }];
  return {
    ...next,
    compute: { [result]: formulaOf(calculation) },
    columns: all.map((column) => (isResult(column) ? formatted(isTable(column) ? column : { field: result }) : column)),
  };
}

/**
 * A drop-down list, whose options are made anew as it is opened, since a source's fields may arrive late.
 * @param {string} label
 * @param {() => string[][]} options each value with its label
 * @param {string} chosen
 * @param {(value: string) => unknown} change
 */
function choiceField(label, options, chosen, change) {
  const id = newControlId();
  const offer = () =>
    fill(
      list,
      options().map(([value, text]) => h('option', { value, selected: value === chosen }, text)),
    );
  const onchange = () => attempt(() => change((chosen = list.value)));
  const list = h('select', { id, onchange, onfocus: offer, onpointerdown: offer });
  offer();
  return h('div', 'field', h('label', { for: id }, label), list);
}

/**
 * The text of a formula, or a row for each field that formulas add.
 * @param {Figures} figures
 */
function formulaText({ context, path, properties, panel }) {
  const { kind, compute } = panel();
  const text = { type: 'string' };
  const addsFields = isTable(compute) || (kind === 'table' && !compute);
  const schema = addsFields ? { type: 'object', additionalProperties: text } : text;
  return form(context, path, { ...properties, compute: schema }, ['compute']);
}

/**
 * @param {Figures} figures
 * @returns {{ element: HTMLElement, isText: boolean }}
 */
export function calculationForm(figures) {
  const { context, path, panel, numericFields, allFields, addPartner } = figures;
  const { draft } = context;
  const [, id] = path;
  const stored = calculationOf(panel());
  const isText = shownAsText.has(id) || (panel().compute !== undefined && !stored);
  const { result } = formulaIn(panel());
  /** @type {Partial<Calculation>} It is stored once it has both operands. */
  const parts = { ...stored };
  const leftOperand = () => parts.left ?? (result ? numericFields()[0] : undefined) ?? 'value';
  const changed = (from = panel()) => {
    const { operator, right } = parts;
    const calculation = operator && right !== undefined ? { left: leftOperand(), operator, right } : undefined;
    const next = withoutDroppedPartners(panel(), withCalculation(from, calculation, allFields()));
    return withTitleFollowing(panel(), withFittingPeriod(next));
  };

  const chooseOperator = (/** @type {string} */ operator) => {
    if (operator === FORMULA) shownAsText.add(id);
    else shownAsText.delete(id);
    parts.operator = operator === FORMULA ? parts.operator : operator;
    // A formula that the choices cannot express stays until they make a whole one.
    if (!operator || (operator !== FORMULA && parts.right !== undefined)) draft.set(path, changed());
    if (!operator || operator === FORMULA || parts.right !== undefined) draft.changed('replaced');
    else fill(rest, operands());
  };
  const chooseOperand = async (/** @type {string} */ operand) => {
    number.hidden = operand !== A_NUMBER;
    if (operand === A_NUMBER) return numberBox.focus();
    const added = operand === A_SOURCE ? await addPartner(BETWEEN_LIKES.includes(parts.operator ?? '')) : undefined;
    if (!operand || (operand === A_SOURCE && !added)) return fill(rest, operands());
    parts.right = added?.name ?? operand;
    draft.set(path, changed(added?.panel));
  };
  const chooseLeft = (/** @type {string} */ field) => {
    parts.left = field;
    if (parts.right !== undefined) draft.set(path, changed());
  };
  const typeNumber = () => {
    const typed = numberOr(numberBox.value);
    mistake.textContent = typeof typed === 'number' ? '' : t('calculation.needs_number');
    if (typeof typed !== 'number') return;
    parts.right = typed;
    draft.type(path, changed(), numberBox.id);
  };
  const numberBox = h('input', {
    id: newControlId(),
    inputmode: 'decimal',
    autocomplete: 'off',
    value: typeof parts.right === 'number' ? parts.right : undefined,
    oninput: typeNumber,
    // The format and the other sources may have changed with it.
    onchange: () => draft.changed('replaced'),
  });
  const mistake = h('p', { class: 'mistake', role: 'alert' });
  const number = h('div', 'field', h('label', { for: numberBox.id }, t('calculation.number')), numberBox, mistake);

  const named = (/** @type {(string | number | undefined)[]} */ names) =>
    [...new Set(names)].flatMap((name) => (typeof name === 'string' ? [[name, fieldLabel(name)]] : []));
  const others = () => {
    const own = result ? leftOperand() : (panel().field ?? 'value');
    const names = [...numericFields().filter((name) => name !== own), ...Object.keys(panel().with ?? {}), parts.right];
    return [['', '–'], ...named(names), [A_NUMBER, t('calculation.a_number')], [A_SOURCE, t('calculation.a_source')]];
  };
  /** @returns {HTMLElement} */
  const operands = () => {
    const isNumber = typeof parts.right === 'number';
    number.hidden = !isNumber;
    return h(
      'div',
      'fields',
      result &&
        choiceField(t('calculation.left'), () => named([leftOperand(), ...numericFields()]), leftOperand(), chooseLeft),
      choiceField(t('calculation.right'), others, isNumber ? A_NUMBER : String(parts.right ?? ''), chooseOperand),
      number,
    );
  };
  const operators = () => ['', ...OPERATORS, FORMULA].map((name) => [name, t(`calculation.${name || 'none'}`)]);
  const rest = h('div', {}, isText ? formulaText(figures) : stored && operands());
  const element = h(
    'fieldset',
    { class: 'stack calculation', disabled: draft.isLocked(path) },
    choiceField(t('calculation.operator'), operators, isText ? FORMULA : (stored?.operator ?? ''), chooseOperator),
    rest,
  );
  return { element: isText ? element : withFaultSlot(element, () => [...path, 'compute']), isText };
}

// Forms made from the wall's JSON Schema.

import { t } from '../../words.js';
import { getIn, listOf, setIn } from '../json.js';
import { button, fill, h, phrase } from '../ui.js';
import { answersFor } from './faults.js';
import { input } from './inputs.js';
import { shapeOf } from './shape.js';

/**
 * @typedef {object} Context
 * @property {import('../draft.js').Draft} draft
 * @property {string} [scope] a kind or a section, whose options may have labels of their own
 * @property {Record<string, () => (string | string[])[]>} [offers] by an option's format or name: values, each alone or with its label
 *
 * One value in a form.
 * @typedef {object} Spot
 * @property {string} id
 * @property {string} name
 * @property {any} value
 * @property {(value: any) => void} change
 * @property {() => string[]} path
 * @property {Context} context
 */

let count = 0;
const newId = () => `field-${++count}`;

/**
 * The options `names` of the entry at `path`. The file's are shown, and cannot be changed.
 * @param {Context} context
 * @param {string[]} path
 * @param {any} properties
 * @param {string[]} [names]
 */
export function form(context, path, properties, names = Object.keys(properties)) {
  const { draft } = context;
  return h('div', 'fields', names.map((name) => {
    const whole = [...path, name];
    const isLocked = draft.isLocked(whole);
    const value = getIn(isLocked ? draft.around.file : draft.wall, whole);
    const control = field(properties[name], { id: newId(), name, value, change: (next) => draft.type(whole, next), path: () => whole, context });
    return isLocked ? h('fieldset', { disabled: true, class: control.classList.contains('wide') ? 'wide' : undefined }, control, !path.length && h('small', {}, t('form.locked'))) : control;
  }));
}

/**
 * A control with its label, its help and its mistake.
 * @param {any} schema
 * @param {Spot} spot
 * @returns {HTMLElement}
 */
function field(schema, spot) {
  const { name, id, context: { scope } } = spot;
  const shape = shapeOf(schema);
  const [label, help] = [phrase(`option.${scope}.${name}`, `option.${name}`) ?? name, phrase(`help.${scope}.${name}`, `help.${name}`)];
  const parts = [control(shape, spot), help && h('small', {}, help)];
  if (['list', 'table', 'map'].includes(shape.is) || ['picture', 'map'].includes(shape.schema.format)) {
    return answersFor(h('fieldset', 'wide group', h('legend', {}, label), parts), spot.path);
  }
  const isWide = shape.is === 'switch' || name === 'title' || name === 'empty' || Boolean(help);
  return answersFor(h('div', `field ${shape.is} ${isWide ? 'wide' : ''}`, h('label', { for: id }, label), parts), spot.path);
}

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 * @returns {HTMLElement}
 */
function control(shape, spot) {
  if (shape.is === 'table') return tableOf(shape, spot);
  return shape.is === 'list' || shape.is === 'map' ? rowsOf(shape, spot) : input(shape, spot);
}

/**
 * Past its first two, a table's fields are folded away.
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
function tableOf({ schema: { properties } }, spot) {
  const names = Object.keys(properties);
  let value = typeof spot.value === 'string' ? { [names[0]]: spot.value } : spot.value ?? {};
  const fields = names.map((name) => {
    const change = (/** @type {unknown} */ next) => {
      value = setIn(value, [name], next);
      spot.change(Object.keys(value).length ? value : undefined);
    };
    return field(properties[name], { ...spot, id: newId(), name, value: value[name], change, path: () => [...spot.path(), name] });
  });
  const shown = names.length > 4 ? (names.includes('preset') ? 4 : 2) : names.length;
  return h('div', 'fields grow', fields.slice(0, shown), names.length > shown && h('details', 'wide', h('summary', {}, t('form.more')), h('div', 'fields', fields.slice(shown))));
}

/**
 * A list's items, or a map's entries. Those not yet filled in are kept out of the draft.
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
function rowsOf({ is, schema, takesOne }, spot) {
  const [isMap, box] = [is === 'map', h('div', 'rows grow')];
  const inner = shapeOf(isMap ? schema.additionalProperties : schema.items);
  const label = phrase(`option.${spot.name}`) ?? spot.name;
  /** @type {{ key: string, value: any }[]} */
  const rows = isMap ? Object.entries(spot.value ?? {}).map(([key, value]) => ({ key, value })) : listOf(spot.value).map((value) => ({ key: '', value }));
  const filled = () => rows.filter(({ key, value }) => (value !== undefined || spot.name === 'fields') && (key || !isMap));
  const emit = () => {
    const values = filled().map(({ value }) => value ?? '');
    const whole = isMap ? Object.fromEntries(filled().map(({ key, value }) => [key, value])) : takesOne && values.length === 1 ? values[0] : values;
    spot.change(values.length ? whole : undefined);
  };
  const rearrange = (/** @type {() => void} */ change, /** @type {string} */ focused) => () => {
    change();
    emit();
    draw();
    const first = [...box.querySelectorAll(focused)].pop()?.querySelector('input, select, textarea, button');
    if (first instanceof HTMLElement) first.focus();
  };
  const line = (/** @type {typeof rows[0]} */ row, /** @type {number} */ index) => {
    const path = () => [...spot.path(), isMap ? row.key : String(filled().indexOf(row))];
    const edit = (/** @type {Partial<typeof row>} */ part) => {
      Object.assign(row, part);
      emit();
    };
    const [keyId, id] = [newId(), newId()];
    const keyName = `${spot.name}.key`;
    const key = isMap && input(shapeOf({ type: 'string' }), { ...spot, id: keyId, name: keyName, value: row.key, change: (text = '') => edit({ key: text }) });
    const parts = [
      key && h('label', { for: keyId, class: 'unseen' }, phrase(`option.${keyName}`) ?? t('option.name')),
      key,
      !['table', 'list'].includes(inner.is) && inner.schema.format !== 'picture' && h('label', { for: id, class: 'unseen' }, `${label} ${index + 1}`),
      control(inner, { ...spot, id, name: isMap ? `${spot.name}.value` : spot.name, value: row.value, change: (value) => edit({ value }), path }),
      !isMap && index > 0 && button('↑', rearrange(() => rows.splice(index - 1, 2, row, rows[index - 1]), ':scope > .adding'), { class: 'quiet', 'aria-label': t('form.up') }),
      button('×', rearrange(() => rows.splice(index, 1), ':scope > .adding'), { class: 'quiet', 'aria-label': t('form.remove') }),
    ];
    return answersFor(h('div', `line ${inner.is}`, parts), path);
  };
  const add = () => rows.push({ key: '', value: undefined });
  const draw = () => fill(box, rows.map(line), h('p', 'adding', button(t('form.add'), rearrange(add, ':scope > .line'), { class: 'quiet', 'aria-label': `${t('form.add')}: ${label}` })));
  if (takesOne && !rows.length) add();
  return draw();
}

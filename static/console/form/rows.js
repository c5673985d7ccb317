// The part of a form for a list's items, or a table's named entries: rows that can be added, moved and removed.

import { t } from '../../shared/words.js';
import { confirm } from '../dialogs.js';
import { listOf } from '../json.js';
import { optionLabel } from '../labels.js';
import { button, fill, h, phrase } from '../ui.js';
import { alternativesIn, namesIn, rowsIn, tableOf } from './entries.js';
import { withFaultSlot } from './faults.js';
import { USUAL_RECENT, input, newControlId, offeredValues } from './inputs.js';
import { numberOr, shapeOf } from './shape.js';

/** @import { Row } from './entries.js' */
/** @import { Binding } from './form.js' */
/** @import { Shape } from './shape.js' */

/**
 * What some rows make: the option's value, and the name or index of each row in it.
 * @typedef {{ value: any, keys: (string | undefined)[] }} Stored
 */

/** The lists whose items are free text, in which a comma is only a comma. */
const PROSE = ['text', 'headings', 'images'];
/** The lists that go by position, so that an empty item counts. */
const BY_POSITION = ['fields'];

/**
 * The items that one row of a list stands for. Only what has just been typed can be several.
 * @param {Row} row
 * @param {Shape} inner
 * @param {Binding} binding
 * @returns {any[]}
 */
function itemsIn({ value, isTyped }, inner, binding) {
  let items = [value ?? ''];
  if (isTyped && typeof value === 'string' && inner.is !== 'table' && !PROSE.includes(binding.name)) {
    items =
      binding.name === 'where.value'
        ? alternativesIn(value)
        : namesIn(value, [...offeredValues(inner, binding), ...listOf(binding.value)]);
  }
  const kept = BY_POSITION.includes(binding.name) ? items : items.filter((item) => item !== '');
  return inner.is === 'number' ? kept.map((item) => numberOr(String(item))) : kept;
}

/**
 * @param {Row[]} rows
 * @param {Shape} shape
 * @param {Binding} binding
 * @returns {Stored}
 */
function storedList(rows, { schema, takesOne }, binding) {
  const inner = shapeOf(schema.items);
  /** @type {any[]} */
  const items = [];
  const keys = rows.map((row) => {
    const own = itemsIn(row, inner, binding);
    return own.length ? String(items.push(...own) - own.length) : undefined;
  });
  return { value: takesOne && items.length === 1 ? items[0] : items.length ? items : undefined, keys };
}

/**
 * @param {Row[]} rows
 * @param {Shape} inner
 * @param {Binding} binding
 * @returns {Stored}
 */
function storedTable(rows, inner, binding) {
  // A metric or a state that is named, and has no settings yet, is a whole entry.
  const whole = rows.map(({ name, value }) => ({
    name,
    value: value ?? (name && inner.is === 'table' ? {} : undefined),
  }));
  const { table, keys } = tableOf(whole, binding.name);
  return { value: table, keys };
}

/**
 * @param {Shape} shape a list or a map
 * @param {Binding} binding
 * @param {(shape: Shape, binding: Binding) => HTMLElement} control draws one row's value
 */
export function rowsOf(shape, binding, control) {
  const isMap = shape.is === 'map';
  const inner = shapeOf(isMap ? shape.schema.additionalProperties : shape.schema.items);
  const label = optionLabel(binding.name, binding.context.scope);
  const box = h('div', 'rows grow');
  const splitNote = h('small', { role: 'status' });
  /** @type {Row[]} */
  const rows = isMap ? rowsIn(binding.value) : listOf(binding.value).map((value) => ({ name: '', value }));
  const stored = () => (isMap ? storedTable(rows, inner, binding) : storedList(rows, shape, binding));
  let { keys } = stored();
  const store = () => {
    const now = stored();
    keys = now.keys;
    const split = isMap
      ? []
      : rows
          .map((row) => itemsIn(row, inner, binding))
          .filter((items) => items.length > 1)
          .flat();
    splitNote.textContent = split.length
      ? t('form.split', { names: split.map((item) => `“${item}”`).join(t('console.list_separator')) })
      : '';
    binding.change(now.value);
  };

  /**
   * @param {() => unknown} change
   * @param {'line' | 'adding'} focused the last such part gets the focus
   */
  const rearrange = (change, focused) => () => {
    change();
    store();
    draw();
    const first = [...box.querySelectorAll(`:scope > .${focused}`)]
      .pop()
      ?.querySelector('input, select, textarea, button');
    if (first instanceof HTMLElement) first.focus();
  };
  const nameBox = (/** @type {Row} */ row) => {
    const id = newControlId();
    const name = `${binding.name}.key`;
    const change = (text = '') => {
      row.name = text;
      store();
    };
    const caption = phrase(`option.${name}`) ?? t('option.name');
    return [
      h('label', { for: id, class: 'unseen' }, caption),
      input(shapeOf({ type: 'string' }), { ...binding, id, name, value: row.name, change, hint: caption }),
    ];
  };
  const line = (/** @type {Row} */ row, /** @type {number} */ index) => {
    const id = newControlId();
    const name = isMap ? `${binding.name}.value` : binding.name;
    const path = () => [...binding.path(), keys[rows.indexOf(row)] ?? ''];
    const change = (/** @type {any} */ value) => {
      row.value = value;
      row.isTyped = true;
      store();
    };
    const remove = async () => {
      // With no columns, a table shows its source's fields whole, also those that were masked or left out.
      const isLastColumn =
        binding.name === 'columns' &&
        listOf(binding.value).length > 0 &&
        keys.every((key, place) => Boolean(key) === (place === index));
      if (!isLastColumn || (await confirm(t('form.last_column'), t('form.remove')))) {
        rearrange(() => rows.splice(index, 1), 'adding')();
      }
    };
    const hasOneControl = !['table', 'list', 'map'].includes(inner.is) && inner.schema.format !== 'picture';
    return withFaultSlot(
      h(
        'div',
        `line ${inner.is}`,
        binding.name === 'where.value' && index > 0 && h('span', 'or', t('form.or')),
        isMap && nameBox(row),
        hasOneControl && h('label', { for: id, class: 'unseen' }, `${label} ${index + 1}`),
        control(inner, {
          ...binding,
          id,
          name,
          value: row.value,
          change,
          path,
          hint: isMap ? phrase(`option.${name}`) : undefined,
        }),
        !isMap &&
          index > 0 &&
          button(
            '↑',
            rearrange(() => rows.splice(index - 1, 2, row, rows[index - 1]), 'adding'),
            { class: 'quiet', 'aria-label': t('form.up') },
          ),
        button('×', remove, { class: 'quiet', 'aria-label': t('form.remove') }),
      ),
      path,
    );
  };
  const add = () => rows.push({ name: '', value: undefined });
  const adding = button(
    t(binding.name === 'where.value' ? 'form.add_alternative' : 'form.add'),
    rearrange(add, 'line'),
    {
      class: 'quiet',
      'aria-label': `${t('form.add')}: ${label}`,
    },
  );
  const addRecent = () => {
    const empty = rows.findIndex(({ value }) => value === undefined);
    rows.splice(empty < 0 ? rows.length : empty, 1, { name: '', value: USUAL_RECENT });
  };
  // Only rows have times. The filters of the other kinds name devices and metrics.
  const addingRecent =
    binding.name === 'where.value' &&
    !['readings', 'devices'].includes(binding.context.scope ?? '') &&
    button(t('form.add_recent'), rearrange(addRecent, 'line'), 'quiet');
  const draw = () => fill(box, rows.map(line), h('p', 'adding', adding, addingRecent, ' ', splitNote));
  if (shape.takesOne && !rows.length) add();
  return draw();
}

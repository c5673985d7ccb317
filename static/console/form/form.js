// Builds forms from the wall's JSON Schema.

import { t } from '../../shared/words.js';
import { getIn, setIn } from '../json.js';
import { optionLabel } from '../labels.js';
import { h, phrase } from '../ui.js';
import { withFaultSlot } from './faults.js';
import { input, newControlId } from './inputs.js';
import { rowsOf } from './rows.js';
import { shapeOf } from './shape.js';

/** @import { Draft } from '../draft.js' */
/** @import { Shape } from './shape.js' */

/**
 * What all the controls of a form share.
 * @typedef {object} Context
 * @property {Draft} draft
 * @property {string} [scope] a kind or a section, whose options may have labels of their own
 * @property {Record<string, () => (string | string[])[]>} [offers] by an option's format or name: values, each alone or
 *   with its label
 * @property {(path: string[], before: string) => void} [onReplaced] called when one value has replaced another
 * @property {(path: string[], value: unknown) => { path: string[], value: unknown } | undefined} [widen] gives the
 *   larger change that an option's new value amounts to, where other options must follow it
 * @property {(path: string[]) => void} [onSettled] called when a control is left with another value, or with none
 */

/**
 * Ties one control to its value in the draft.
 * @typedef {object} Binding
 * @property {string} id
 * @property {string} name
 * @property {any} value
 * @property {(value: any) => void} change
 * @property {() => string[]} path
 * @property {Context} context
 * @property {string} [hint] shown in an empty control that has no visible label
 */

/**
 * A form for the options `names` of the entry at `path`. Those that the settings file sets are read-only.
 * @param {Context} context
 * @param {string[]} path
 * @param {any} properties
 * @param {string[]} [names]
 */
export function form(context, path, properties, names = Object.keys(properties)) {
  const { draft } = context;
  return h(
    'div',
    'fields',
    names.map((name) => {
      const whole = [...path, name];
      const isLocked = draft.isLocked(whole);
      const value = getIn(isLocked ? draft.surroundings.file : draft.wall, whole);
      const change = (/** @type {unknown} */ next) => {
        const edit = context.widen?.(whole, next) ?? { path: whole, value: next };
        draft.type(edit.path, edit.value, document.activeElement?.id);
      };
      const control = field(properties[name], { id: newControlId(), name, value, change, path: () => whole, context });
      return isLocked
        ? h(
            'fieldset',
            { disabled: true, class: control.classList.contains('wide') ? 'wide' : undefined },
            control,
            !path.length && h('small', {}, t('form.locked')),
          )
        : control;
    }),
  );
}

/**
 * A control with its label, its help and its mistake.
 * @param {any} schema
 * @param {Binding} binding
 * @returns {HTMLElement}
 */
function field(schema, binding) {
  const {
    name,
    id,
    context: { scope },
  } = binding;
  const shape = shapeOf(schema);
  const label = optionLabel(name, scope);
  const help = phrase(`help.${scope}.${name}`, `help.${name}`);
  const parts = [control(shape, binding), help && h('small', {}, help)];
  if (['list', 'table', 'map'].includes(shape.is) || ['picture', 'map'].includes(shape.schema.format)) {
    return withFaultSlot(
      h('fieldset', { class: 'wide group', 'data-option': name }, h('legend', {}, label), parts),
      binding.path,
    );
  }
  const isWide = shape.is === 'switch' || name === 'title' || name === 'empty' || Boolean(help);
  return withFaultSlot(
    h(
      'div',
      { class: `field ${shape.is} ${isWide ? 'wide' : ''}`, 'data-option': name },
      h('label', { for: id }, label),
      parts,
    ),
    binding.path,
  );
}

/**
 * @param {Shape} shape
 * @param {Binding} binding
 * @returns {HTMLElement}
 */
function control(shape, binding) {
  if (shape.is === 'table') return fieldsOf(shape, binding);
  return shape.is === 'list' || shape.is === 'map' ? rowsOf(shape, binding, control) : input(shape, binding);
}

/**
 * Past its first two, a table's fields are folded away. The fold names those that are set.
 * @param {Shape} shape
 * @param {Binding} binding
 */
function fieldsOf({ schema: { properties } }, binding) {
  const names = Object.keys(properties);
  let value = typeof binding.value === 'string' ? { [names[0]]: binding.value } : (binding.value ?? {});
  const fields = names.map((name) => {
    const change = (/** @type {unknown} */ next) => {
      value = setIn(value, [name], next);
      binding.change(Object.keys(value).length ? value : undefined);
    };
    return field(properties[name], {
      ...binding,
      id: newControlId(),
      name,
      value: value[name],
      change,
      hint: undefined,
      path: () => [...binding.path(), name],
    });
  });
  const shown = names.length > 4 ? (names.includes('preset') ? 4 : 2) : names.length;
  const inUse = names
    .slice(shown)
    .filter((name) => name in value)
    .map((name) => optionLabel(name, binding.context.scope));
  const more = inUse.length
    ? t('alarm.named', { name: t('form.more'), detail: inUse.join(t('console.list_separator')) })
    : t('form.more');
  return h(
    'div',
    'fields grow',
    fields.slice(0, shown),
    names.length > shown && h('details', 'wide', h('summary', {}, more), h('div', 'fields', fields.slice(shown))),
  );
}

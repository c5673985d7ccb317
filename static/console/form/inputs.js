// The controls that hold one value.

import { t } from '../../words.js';
import { chooseUpload, uploadAddress } from '../uploads.js';
import { button, fill, h, phrase } from '../ui.js';
import { numberOr } from './shape.js';

/** @typedef {import('./form.js').Spot} Spot */

const OTHER = '\0';

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 * @returns {HTMLElement}
 */
export function input(shape, spot) {
  const { is, schema } = shape;
  if (is === 'switch') return checkbox(schema.default ?? false, spot);
  if (is === 'choice') return select(shape, spot);
  if (schema.format === 'picture' || schema.format === 'map') return file(schema.format, spot);
  if (schema.format === 'colour') return colour(spot);
  const offer = spot.context.offers?.[schema.format ?? spot.name];
  return offer ? offering(offer, () => textBox(shape, spot), spot) : textBox(shape, spot);
}

/**
 * @param {boolean} usual
 * @param {Spot} spot
 */
function checkbox(usual, { id, value, change }) {
  const box = h('input', { id, type: 'checkbox', checked: value ?? usual, onchange: () => change(box.checked === usual ? undefined : box.checked) });
  return box;
}

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
function select({ options, schema }, { id, name, value, change }) {
  const label = (/** @type {string} */ option) => phrase(`value.${name}.${option}`, `value.${option}`) ?? option;
  const all = [...new Set([schema.default ?? '', ...options, value ?? schema.default ?? ''])];
  const box = h('select', { id, onchange: () => change(box.selectedIndex ? box.value : undefined) },
    all.map((option) => h('option', { value: option, selected: option === value }, option ? label(option) : phrase(`value.${name}.`) ?? '–')));
  return box;
}

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
export function textBox({ is, schema }, { id, name, value, change }) {
  const examples = schema.examples && h('datalist', { id: `${id}-examples` }, schema.examples.map((/** @type {string} */ example) => h('option', { value: example })));
  const oninput = () => {
    // A separator may be a space.
    const text = name === 'split' ? box.value : box.value.trim();
    change(text === '' ? undefined : is === 'text' ? text : numberOr(text));
  };
  const box = name === 'text' ? h('textarea', { id, rows: 3, oninput }) : h('input', { id, oninput, list: examples?.id, placeholder: schema.default ?? undefined, autocomplete: 'off' });
  box.value = value ?? '';
  return examples ? h('span', 'grow', box, examples) : box;
}

/**
 * What is offered may arrive after the form is drawn, so the list is filled as it is opened.
 * @param {() => (string | string[])[]} offer
 * @param {() => HTMLElement} typed the control for any other text
 * @param {Spot} spot
 */
function offering(offer, typed, { id, value, change }) {
  let chosen = String(value ?? '');
  const offerAgain = () => {
    const offered = offer().map((option) => (typeof option === 'string' ? [option, option] : option));
    const all = [['', '–'], ...(chosen && !offered.some(([option]) => option === chosen) ? [[chosen, chosen]] : []), ...offered, [OTHER, t('form.other')]];
    fill(box, all.map(([option, label]) => h('option', { value: option, selected: option === chosen }, label)));
  };
  const onchange = () => {
    if (box.value !== OTHER) return change((chosen = box.value) || undefined);
    box.replaceWith(typed());
    const text = /** @type {HTMLInputElement} */ (document.getElementById(id));
    text.value = chosen;
    text.focus();
  };
  const box = h('select', { id, onchange, onfocus: offerAgain });
  offerAgain();
  return box;
}

/** @param {Spot} spot */
function colour({ id, value, change }) {
  const usual = getComputedStyle(document.documentElement).getPropertyValue('--accent').trim();
  const box = h('input', { id, type: 'color', value: value ?? usual, oninput: () => change(box.value) });
  const reset = () => {
    box.value = usual;
    change(undefined);
  };
  return h('span', 'row', box, button(t('form.reset'), reset, 'quiet'));
}

/**
 * @param {'picture' | 'map'} kind
 * @param {Spot} spot
 */
function file(kind, { value, change, context }) {
  const box = h('span', 'row grow');
  const take = (/** @type {string | undefined} */ name) => {
    change(name);
    draw(name);
    box.querySelector('button')?.focus();
  };
  const pick = async () => {
    const name = await chooseUpload(kind);
    if (name) take(name);
  };
  const draw = (/** @type {string | undefined} */ name) => fill(box,
    name && (kind === 'picture' ? h('img', { class: 'thumb', alt: '', src: uploadAddress(context.draft, name) }) : h('span', {}, 'GeoJSON')),
    button(t(name ? 'form.replace' : `form.choose_${kind}`), pick),
    name && button(t('form.clear'), () => take(undefined), 'quiet'));
  return draw(value);
}

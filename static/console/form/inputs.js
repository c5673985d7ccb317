// The controls that hold one value.

import { t } from '../../shared/words.js';
import { choiceLabel } from '../labels.js';
import { chooseUpload, uploadAddress } from '../uploads.js';
import { button, fill, h, phrase } from '../ui.js';
import { numberOr } from './shape.js';

/** @typedef {import('./form.js').Spot} Spot */

const OTHER = '\0';
/** The options that are as often a pattern, such as `TH-*`, as one of the offered values. */
const TYPED_FREELY = ['devices'];

let controlCount = 0;
export const newControlId = () => `field-${++controlCount}`;

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
const offerFor = ({ schema }, { name, context }) => context.offers?.[schema.format ?? name];

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
export const offeredValues = (shape, spot) =>
  (offerFor(shape, spot)?.() ?? []).map((option) => (typeof option === 'string' ? option : option[0]));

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
  if (schema.format === 'colour') return colour(shape, spot);
  if (TYPED_FREELY.includes(spot.name)) {
    return textBox({ ...shape, schema: { ...schema, examples: offeredValues(shape, spot) } }, spot);
  }
  const offer = offerFor(shape, spot);
  return offer ? offering(offer, shape, spot) : textBox(shape, spot);
}

/**
 * @param {boolean} usual
 * @param {Spot} spot
 */
function checkbox(usual, { id, value, change }) {
  const box = h('input', {
    id,
    type: 'checkbox',
    checked: value ?? usual,
    onchange: () => change(box.checked === usual ? undefined : box.checked),
  });
  return box;
}

/**
 * Returns a function to call with each value that a control settles on. It tells the form when one replaces another.
 * That includes a control that was emptied in between.
 * @param {Spot} spot
 */
function replacementsIn({ value, path, context }) {
  let last = String(value ?? '');
  return (/** @type {string} */ next) => {
    const before = last;
    last = next || before;
    if (before && last !== before) context.repicked?.(path(), before);
  };
}

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
function select({ options, schema }, spot) {
  const { id, name, value, change } = spot;
  const settleOn = replacementsIn(spot);
  const onchange = () => {
    change(box.selectedIndex ? box.value : undefined);
    settleOn(box.value);
  };
  const all = [...new Set([schema.default ?? '', ...options, value ?? schema.default ?? ''])];
  const box = h(
    'select',
    { id, onchange },
    all.map((option) =>
      h(
        'option',
        { value: option, selected: option === value },
        option ? choiceLabel(name, option) : (phrase(`value.${name}.`) ?? '–'),
      ),
    ),
  );
  return box;
}

/**
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 * @param {(text: string) => void} [settleOn] called with the text once the person has finished it
 */
function textBox({ is, schema }, spot, settleOn = replacementsIn(spot)) {
  const { id, name, value, change, hint } = spot;
  const examples =
    schema.examples &&
    h(
      'datalist',
      { id: `${id}-examples` },
      schema.examples.map((/** @type {string} */ example) => h('option', { value: example })),
    );
  const oninput = (/** @type {InputEvent} */ event) => {
    // An input method's letters are not yet the text.
    if (event.isComposing) return;
    // A separator may be a space.
    const text = name === 'split' ? box.value : box.value.trim();
    change(text === '' ? undefined : is === 'text' ? text : numberOr(text));
  };
  const onchange = () => settleOn(box.value.trim());
  const handlers = { oninput, oncompositionend: oninput, onchange };
  const box =
    name === 'text'
      ? h('textarea', { id, rows: 3, ...handlers })
      : h('input', { id, list: examples?.id, placeholder: schema.default ?? hint, autocomplete: 'off', ...handlers });
  box.value = value ?? '';
  return examples ? h('span', 'grow', box, examples) : box;
}

/**
 * A drop-down list of offered values. They may arrive after the form is drawn, so it is filled as it is opened.
 * @param {() => (string | string[])[]} offer
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
function offering(offer, shape, spot) {
  const { id, value, change, hint } = spot;
  const settleOn = replacementsIn(spot);
  let chosen = String(value ?? '');
  const offerAgain = () => {
    const offered = offer().map((option) => (typeof option === 'string' ? [option, option] : option));
    const all = [
      ['', hint ?? '–'],
      ...(chosen && !offered.some(([option]) => option === chosen) ? [[chosen, chosen]] : []),
      ...offered,
      [OTHER, t('form.other')],
    ];
    fill(
      box,
      all.map(([option, label]) => h('option', { value: option, selected: option === chosen }, label)),
    );
  };
  const typeAnother = () => {
    box.replaceWith(textBox(shape, spot, settleOn));
    const text = /** @type {HTMLInputElement} */ (document.getElementById(id));
    text.value = chosen;
    text.focus();
    text.select();
  };
  const onchange = () => {
    if (box.value === OTHER) return typeAnother();
    chosen = box.value;
    change(chosen || undefined);
    settleOn(chosen);
  };
  const box = h('select', { id, onchange, onfocus: offerAgain, onpointerdown: offerAgain });
  offerAgain();
  return box;
}

/**
 * A colour is picked, or typed as a brand's guide gives it.
 * @param {import('./shape.js').Shape} shape
 * @param {Spot} spot
 */
function colour(shape, spot) {
  const usual = getComputedStyle(document.documentElement).getPropertyValue('--accent').trim();
  const showInPicker = (/** @type {string} */ text = usual) =>
    /^#?[\da-f]{6}$/i.test(text) && (picker.value = `#${text.slice(-6)}`);
  const change = (/** @type {string | undefined} */ text) => {
    showInPicker(text);
    spot.change(text);
  };
  const typed = /** @type {HTMLInputElement} */ (textBox(shape, { ...spot, change, hint: usual }));
  const picker = h('input', {
    id: `${spot.id}-picker`,
    type: 'color',
    'aria-label': t('form.pick_colour'),
    oninput: () => change((typed.value = picker.value)),
  });
  showInPicker(spot.value);
  return h('span', 'line', picker, typed);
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
  const draw = (/** @type {string | undefined} */ name) =>
    fill(
      box,
      name &&
        (kind === 'picture'
          ? h('img', { class: 'thumb', alt: '', src: uploadAddress(context.draft, name) })
          : h('span', {}, 'GeoJSON')),
      button(t(name ? 'form.replace' : `form.choose_${kind}`), pick),
      name && button(t('form.clear'), () => take(undefined), 'quiet'),
    );
  return draw(value);
}

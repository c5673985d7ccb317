// The controls that hold one value.

import { t } from '../../shared/words.js';
import { choiceLabel } from '../labels.js';
import { button, fill, h, phrase } from '../ui.js';
import { chooseUpload, uploadAddress } from '../uploads.js';
import { TAKE_PERCENTAGES, shownPercentage, typedPercentage } from './percentages.js';
import { questionInput } from './question.js';
import { numberOr } from './shape.js';

/** @import { Binding } from './form.js' */
/** @import { Shape } from './shape.js' */

const OTHER = '\0';
/** The options that are as often typed, such as the pattern `TH-*` or a number, as one of the offered values. */
const TYPED_FREELY = ['devices', 'state', 'target'];
/** The filters on a time that a list offers. Any other can be typed. */
const RECENT = ['last 1m', 'last 5m', 'last 15m', 'last 1h', 'last 24h'];
export const USUAL_RECENT = RECENT[1];

let controlCount = 0;
export const newControlId = () => `field-${++controlCount}`;

/**
 * @param {Shape} shape
 * @param {Binding} binding
 */
const offerFor = ({ schema }, { name, context }) => context.offers?.[schema.format] ?? context.offers?.[name];

/**
 * @param {Shape} shape
 * @param {Binding} binding
 */
export const offeredValues = (shape, binding) =>
  (offerFor(shape, binding)?.() ?? []).map((option) => (typeof option === 'string' ? option : option[0]));

/**
 * @param {Shape} shape
 * @param {Binding} binding
 * @returns {HTMLElement}
 */
export function input(shape, binding) {
  const { is, schema } = shape;
  if (is === 'switch') return checkbox(schema.default ?? false, binding);
  if (is === 'choice') return select(shape, binding);
  if (schema.format === 'picture' || schema.format === 'map') return file(schema.format, binding);
  if (schema.format === 'colour') return colour(shape, binding);
  if (schema.format === 'sql' || binding.name === 'path') return questionInput(binding);
  if (TYPED_FREELY.includes(binding.name)) {
    return textBox({ ...shape, schema: { ...schema, examples: offerFor(shape, binding)?.() ?? [] } }, binding);
  }
  if (binding.name === 'where.value' && RECENT.includes(binding.value)) {
    return offerList(() => RECENT.map((filter) => [filter, t(`recent.${filter}`)]), shape, binding);
  }
  const offer = offerFor(shape, binding);
  return offer ? offerList(offer, shape, binding) : textBox(shape, binding);
}

/**
 * @param {boolean} usual
 * @param {Binding} binding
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
 * @param {Binding} binding
 */
function replacementsIn({ value, path, context }) {
  let last = String(value ?? '');
  return (/** @type {string} */ next) => {
    const before = last;
    last = next || before;
    if (before && last !== before) context.onReplaced?.(path(), before);
    context.onSettled?.(path());
  };
}

/**
 * @param {Shape} shape
 * @param {Binding} binding
 */
function select({ options, schema }, binding) {
  const { id, name, value, change } = binding;
  const settleOn = replacementsIn(binding);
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
 * @param {Shape} shape
 * @param {Binding} binding
 * @param {(text: string) => void} [settleOn] called with the text once the person has finished it
 */
function textBox({ is, schema }, binding, settleOn = replacementsIn(binding)) {
  const { id, name, value, change, hint } = binding;
  const examples =
    schema.examples &&
    h(
      'datalist',
      { id: `${id}-examples` },
      schema.examples.map((/** @type {string | string[]} */ example) => {
        const [offered, label] = [example].flat();
        return h('option', { value: offered, label });
      }),
    );
  // The format may change while the box is on the page.
  const isPercentage = () =>
    TAKE_PERCENTAGES.includes(name) &&
    binding.context.draft.get([...binding.path().slice(0, -1), 'format']) === 'percent';
  const oninput = (/** @type {InputEvent} */ event) => {
    // An input method's letters are not yet the text.
    if (event.isComposing) return;
    // A separator may be a space.
    const text = name === 'split' ? box.value : box.value.trim();
    change(text === '' ? undefined : is === 'text' ? text : isPercentage() ? typedPercentage(text) : numberOr(text));
  };
  const onchange = () => {
    if (isPercentage()) box.value = typedPercentage(box.value.trim());
    settleOn(box.value.trim());
  };
  const handlers = { oninput, oncompositionend: oninput, onchange };
  const box =
    name === 'text'
      ? h('textarea', { id, rows: 3, ...handlers })
      : h('input', { id, list: examples?.id, placeholder: schema.default ?? hint, autocomplete: 'off', ...handlers });
  box.value = isPercentage() ? shownPercentage(value) : (value ?? '');
  return examples ? h('span', 'grow', box, examples) : box;
}

/**
 * A drop-down list of offered values. They may arrive after the form is drawn, so it is filled as it is opened.
 * @param {() => (string | string[])[]} offer
 * @param {Shape} shape
 * @param {Binding} binding
 */
function offerList(offer, shape, binding) {
  const { id, value, change, hint } = binding;
  const settleOn = replacementsIn(binding);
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
    box.replaceWith(textBox(shape, binding, settleOn));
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
 * @param {Shape} shape
 * @param {Binding} binding
 */
function colour(shape, binding) {
  const usual = getComputedStyle(document.documentElement).getPropertyValue('--accent').trim();
  const showInPicker = (/** @type {string} */ text = usual) =>
    /^#?[\da-f]{6}$/i.test(text) && (picker.value = `#${text.slice(-6)}`);
  const change = (/** @type {string | undefined} */ text) => {
    showInPicker(text);
    binding.change(text);
  };
  const typed = /** @type {HTMLInputElement} */ (textBox(shape, { ...binding, change, hint: usual }));
  const picker = h('input', {
    id: `${binding.id}-picker`,
    type: 'color',
    'aria-label': t('form.pick_colour'),
    oninput: () => change((typed.value = picker.value)),
  });
  showInPicker(binding.value);
  return h('span', 'line', picker, typed);
}

/**
 * @param {'picture' | 'map'} kind
 * @param {Binding} binding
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

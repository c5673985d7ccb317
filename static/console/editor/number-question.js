// Asks what a panel's number should be. Beside each choice stands its value, as the server draws it for the draft.

import { textOf } from '../../shared/rows.js';
import { serverText, t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { withLabels } from '../error-messages.js';
import { withoutUnfinishedRows } from '../form/entries.js';
import { only, without } from '../json.js';
import { update } from '../patch.js';
import { when } from '../time.js';
import { button, h } from '../ui.js';
import { choicesFor, chosenIn, hasFieldsUnit, listed, withNumber, withSettings } from './numbers.js';
import { usesShifts } from './periods.js';
import { hasShifts } from './shifts.js';
import { PLACE, TIMING } from './source-options.js';
import { fieldLabel } from './sources.js';

/** @import { Draft } from '../draft.js' */
/** @import { NumberChoice } from './numbers.js' */
/** @import { Sample } from './retarget.js' */

/**
 * What a question is about.
 * @typedef {object} Subject
 * @property {string} question
 * @property {() => any} panel as it is now
 * @property {{ now: () => Sample, read: Promise<unknown> }} sample of its source
 * @property {string[]} [hidden] the fields that must not be offered
 * @property {(choice: NumberChoice, choices: NumberChoice[]) => unknown} choose
 */

const POLL_MS = 1000;
/** Until every choice has a value. */
const FIRST_POLLS_MS = 250;
const FIRST_POLLS = 12;
/** Beside its source, these decide a number and its text. */
const DRAWN_FROM = ['field', 'where', 'by', 'reduce', 'sort', 'limit', 'over', 'show', 'state', 'counter'];
const WRITTEN_BY = ['unit', 'decimals', 'scale', 'format', 'if_missing'];

/**
 * The latest message of each choice, by its id. A form that is drawn again shows these at once.
 * @type {Map<string, any>}
 */
let messages = new Map();

/**
 * An id that follows from a panel's settings, so that a value is never shown beside another choice than its own.
 * @param {unknown} panel
 */
function idOf(panel) {
  // The modulus is a prime that keeps each product exact.
  const step = (/** @type {number} */ sum, /** @type {string} */ sign) =>
    (sum * 251 + sign.charCodeAt(0)) % (2 ** 45 - 55);
  const hash = JSON.stringify(panel).split('').reduce(step, 0);
  return `choice-${hash.toString(36)}`;
}

/**
 * The `stat` that shows a choice's number with the panel's own filter and formats, before any calculation.
 * @param {any} panel
 * @param {NumberChoice} choice
 * @param {NumberChoice[]} choices
 */
function trialOf(panel, choice, choices) {
  const chosen = withoutUnfinishedRows(withNumber(panel, choice, choices).panel);
  const formats = panel.compute ? ['if_missing'] : WRITTEN_BY;
  const kept = only(chosen, [...PLACE, ...TIMING, ...DRAWN_FROM, ...formats]);
  const own = panel.kind === 'chart' ? without(kept, ['show']) : kept;
  return withSettings({ kind: 'stat', ...own }, { ...choice.stat, compare: null });
}

/**
 * A choice's value, and what must be said about it.
 * @param {any} message
 * @param {any} trial
 * @param {string} [unit]
 * @returns {{ text: string, note?: string }}
 */
function valueIn(message, trial, unit) {
  if (!message) return { text: '…' };
  if (message.state === 'error') return { text: '–', note: withLabels(serverText(message)) };
  const { data } = message;
  const since = data.partial?.since;
  // A rise of 0 in the seconds since the editor asked says nothing of the period.
  const isUnknown = since ? !data.value : data.value === null && trial.over && !trial.date;
  if (isUnknown) return { text: '–', note: t('number.unrecorded') };
  const text = [textOf(data, Date.now()), data.value !== null && unit].filter(Boolean).join(' ');
  if (message.state === 'stale') return { text, note: withLabels(serverText(message)) };
  return { text, note: since ? t('number.since', { time: when(since).slice(0, 16) }) : undefined };
}

/**
 * @param {NumberChoice} choice
 * @param {NumberChoice[]} choices
 */
function labelOf({ meaning, field }, choices) {
  const hasSeveralFields = choices.some((other) => other.field && other.field !== field);
  if (!field || !(hasSeveralFields || meaning !== 'value')) return t(`number.${meaning}`);
  return meaning === 'value'
    ? fieldLabel(field)
    : t('alarm.named', { name: fieldLabel(field), detail: t(`number.${meaning}`) });
}

/**
 * It stays hidden unless the source could mean several numbers.
 * @param {Draft} draft
 * @param {Subject} subject
 */
export function numberQuestion(draft, { question, panel, sample, hidden = [], choose }) {
  const element = h('fieldset', { class: 'numbers', hidden: true });
  const offers = () => {
    const now = panel();
    const choices = choicesFor(now, sample.now().numbers).filter(({ field }) => !hidden.includes(field ?? ''));
    return (choices.length > 1 ? listed(now, choices) : []).map((choice) => {
      const trial = trialOf(now, choice, choices);
      return { choice, choices, trial, id: idOf(trial), lacksShifts: usesShifts(trial) && !hasShifts(draft) };
    });
  };
  const trials = () =>
    Object.fromEntries(offers().flatMap(({ id, trial, lacksShifts }) => (lacksShifts ? [] : [[id, trial]])));

  // What has been typed since the last drawing may have changed what a choice amounts to.
  const chooseNow = (/** @type {NumberChoice} */ { meaning, field }) => {
    const offer = offers().find(({ choice }) => choice.meaning === meaning && choice.field === field);
    return offer && choose(offer.choice, offer.choices);
  };
  const entry = (/** @type {ReturnType<typeof offers>[0]} */ { choice, choices, trial, id, lacksShifts }) => {
    const { fields, rows } = sample.now();
    const stated = trial.metric && hasFieldsUnit(choice) ? rows[0]?.[fields.indexOf('unit')] : undefined;
    const { text, note } = lacksShifts
      ? { text: '–', note: t('number.needs_shifts') }
      : valueIn(messages.get(id), trial, trial.unit ?? stated);
    return button(
      [h('span', {}, labelOf(choice, choices)), h('b', {}, text), note && h('small', {}, note)],
      () => chooseNow(choice),
      {
        'data-id': `${choice.meaning} ${choice.field ?? ''}`.trim(),
        'aria-pressed': String(choice === chosenIn(panel(), choices)),
      },
    );
  };
  const draw = () => {
    const entries = offers().map(entry);
    element.hidden = !entries.length;
    update(element, [h('legend', {}, question), ...entries]);
  };

  let polls = 0;
  const poll = async () => {
    if (!element.isConnected) return;
    const ids = Object.keys(trials());
    if (ids.length) {
      // With no answer there are no values, since the last ones may be old.
      const { items = [] } = await call('GET', route`drafts/${draft.id}/choices`).catch(() => ({}));
      messages = new Map(items.map((/** @type {any} */ message) => [message.id, message]));
    }
    draw();
    const isWaiting = ++polls < FIRST_POLLS && ids.some((id) => !messages.has(id));
    setTimeout(poll, isWaiting ? FIRST_POLLS_MS : POLL_MS);
  };
  draw();
  draft.offerChoices(element, trials);
  sample.read.then(() => {
    if (!element.isConnected) return;
    draw();
    if (Object.keys(trials()).some((id) => !messages.has(id))) draft.sendIn(0);
    setTimeout(poll, FIRST_POLLS_MS);
  });
  return element;
}

// Rewords the server's commonest error messages for someone who fills in a form.

import { serverText, t } from '../shared/words.js';
import { KNOWN } from './known-errors.js';
import { choiceLabel, optionLabel } from './labels.js';

/** Matches the messages whose quoted names are the user's own, and not options. */
const QUOTES_USER = /^unknown /;
/** As in "No row has `title`", where the name is a field of the user's data. */
const BEFORE_USERS_FIELD = /(has|such field as|没有字段|一行含|各行的) $/;

/**
 * @param {any} holder a fault, or a problem
 * @param {string} [field] the one with its English
 */
export function reworded(holder, field = 'message') {
  for (const [pattern, key] of KNOWN) {
    const found = pattern.exec(holder[field] ?? '');
    if (found) return t(`mistake.${key}`, found.groups);
  }
  return holder.path && !QUOTES_USER.test(holder.message)
    ? withLabels(serverText(holder, field), holder.path[0])
    : serverText(holder, field);
}

/**
 * The server names options and their choices as the settings file spells them, which a form never shows.
 * @param {string} text
 * @param {string} [scope] a section, whose options may have labels of their own
 */
export function withLabels(text, scope) {
  const asSetting = (/** @type {string} */ spelled, /** @type {string} */ name, /** @type {string} */ value) => {
    const label = optionLabel(name, scope);
    const shown = ['kind', 'from', 'reduce'].includes(name) ? choiceLabel(name, value) : value;
    return label === name ? spelled : t('alarm.named', { name: `“${label}”`, detail: `“${shown}”` });
  };
  const asOption = (
    /** @type {string} */ spelled,
    /** @type {string} */ name,
    /** @type {number} */ offset,
    /** @type {string} */ whole,
  ) => {
    const label = optionLabel(name, scope);
    return label === name || BEFORE_USERS_FIELD.test(whole.slice(0, offset)) ? spelled : `“${label}”`;
  };
  const asChoice = (/** @type {string} */ spelled, /** @type {string} */ value) =>
    choiceLabel('', value) === value ? spelled : `“${choiceLabel('', value)}”`;
  const labelled = text
    .replace(/(\w+) = "([^"]*)"/g, asSetting)
    .replace(/`(\w+)`/g, asOption)
    .replace(/"(\w+)"/g, asChoice);
  // Chinese puts no spaces around quotation marks.
  return document.documentElement.lang === 'en' ? labelled : labelled.replace(/ ?(“[^”]*”) ?/g, '$1');
}

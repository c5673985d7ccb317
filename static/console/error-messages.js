// Rewords the server's commonest error messages for someone who fills in a form.

import { serverText, t } from '../shared/words.js';
import { choiceLabel, optionLabel } from './labels.js';

/** @type {[RegExp, string][]} */
const KNOWN = [
  [/^expected a number/, 'number'],
  [/^expected (a whole number|u\d+|usize)/, 'whole'],
  [/(?:from|between) (?<low>-?\d+) (?:to|and) (?<high>\d+)$/, 'range'],
  [/is not a duration/, 'period'],
  [/is not a (time )?zone/, 'zone'],
  [/^missing field `key`: name a source/, 'source'],
  [/^missing field/, 'missing'],
  [/^row: no name/, 'row_name'],
  [/^row: no value/, 'row_value'],
  [/^row: name twice/, 'row_twice'],
  [/^row: two filters/, 'two_filters'],
  [/^`where` has no field `(?<name>.*)` here: use (?<names>.*)/, 'where_field'],
  [/^unknown connection|^there is no table \[connections|^`connection` must name/, 'connection'],
  [/^a plan needs either/, 'plan'],
  [/^a playlist needs/, 'playlist'],
  [/^a mapping needs either/, 'mapping'],
  [/^unknown panel `(?<name>[^`]*)`/, 'panel'],
  [/^unknown screen `(?<name>[^`]*)`/, 'screen'],
  [/is not among the uploads/, 'upload_gone'],
  [/is not an SVG, PNG/, 'picture'],
  [/^the body is over this route's limit/, 'large'],
  [/^there may be (?<count>\d+) uploads, of (?<size>\d+) MiB/, 'uploads'],
  [/^the published wall shows this upload/, 'in_use'],
  [/^that is not the console's token/, 'token'],
  [/^too many wrong tokens; try again in (?<seconds>\d+)/, 'wait'],
  [/^sign in to the console/, 'signed_out'],
  [/^a notice has 1 to (?<count>\d+)/, 'notice'],
  [/^the end must be after/, 'end'],
  [/^there may be (?<count>\d+) notices/, 'notices'],
  [/^no \w+ job has this id/, 'job'],
  [/^no open alarm/, 'alarm'],
  [/^that is not a file that the console has exported/, 'bundle'],
];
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

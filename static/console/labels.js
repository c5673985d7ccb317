// Gives the labels that forms use for options, values and places in the wall.

import { t } from '../shared/words.js';
import { UPLOAD_PREFIX } from './edits.js';
import { typedName } from './form/entries.js';
import { getIn, isTable } from './json.js';
import { phrase } from './ui.js';

/** The options whose entries are named by the user. */
const NAMED_BY_USER = [
  'screens',
  'panels',
  'metrics',
  'devices',
  'groups',
  'translations',
  'where',
  'names',
  'states',
  'pins',
  'with',
  'compute',
];
const LISTS = ['mapping', 'watch', 'columns'];

/**
 * @param {string} name
 * @param {string} [scope] a kind or a section, whose options may have labels of their own
 */
export const optionLabel = (name, scope) => phrase(`option.${scope}.${name}`, `option.${name}`) ?? name;

/**
 * @param {string} name the option's
 * @param {string} value one of its choices
 */
export const choiceLabel = (name, value) =>
  phrase(`value.${name}.${value}`, name === 'kind' ? `kind.${value}` : `value.${value}`) ?? value;

/**
 * @param {string} id
 * @param {any} [panel]
 */
export const panelTitle = (id, panel) => String(panel?.title ?? phrase(`title.${panel?.kind ?? id}`) ?? id);

/**
 * Such as "Panels · Visitors · Columns 2 · Heading".
 * @param {string[]} path
 * @param {any[]} walls in which to look for a panel's title
 */
export function placeLabel(path, walls) {
  const panel = path[0] === 'panels' ? walls.map((wall) => getIn(wall, path.slice(0, 2))).find(Boolean) : undefined;
  const parts = [];
  for (let index = 0; index < path.length; index++) {
    const name = path[index];
    const next = path[index + 1];
    parts.push(optionLabel(name, index ? (panel?.kind ?? path[0]) : 'look'));
    if (next === undefined) break;
    if (name === 'translations') return [...parts, ...path.slice(1).map(typedName)].filter(Boolean).join(' · ');
    if (LISTS.includes(name)) parts[parts.length - 1] += ` ${Number(next) + 1}`;
    else if (NAMED_BY_USER.includes(name)) parts.push(name === 'panels' ? panelTitle(next, panel) : typedName(next));
    else continue;
    index++;
  }
  return parts.filter(Boolean).join(' · ');
}

/**
 * A value as one line of text.
 * @param {string} name the option's
 * @param {any} value
 * @returns {string}
 */
export function valueText(name, value) {
  if (value === undefined || value === null) return t('merge.not_set');
  if (typeof value === 'boolean') return t(value ? 'merge.on' : 'merge.off');
  if (Array.isArray(value)) {
    return value.map((item) => (isTable(item) ? `(${valueText('', item)})` : valueText(name, item))).join(', ');
  }
  if (isTable(value)) {
    const entry = (/** @type {[string, any]} */ [key, inner]) => {
      const label = NAMED_BY_USER.includes(name) ? typedName(key) : optionLabel(key, name);
      return t('alarm.named', { name: label, detail: valueText(key, inner) });
    };
    return Object.entries(value)
      .filter(([key]) => key !== 'other_kinds')
      .map(entry)
      .join('; ');
  }
  if (String(value).startsWith(UPLOAD_PREFIX)) return t('merge.upload');
  return [
    'kind',
    'theme',
    'lights',
    'language',
    'format',
    'level',
    'style',
    'reduce',
    'from',
    'per',
    'show',
    'compare',
    'over',
    'better',
    'fit',
    'newest',
  ].includes(name)
    ? choiceLabel(name, value)
    : String(value);
}

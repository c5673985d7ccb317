// The server's commonest refusals, reworded for someone who fills in a form.

import { said, t } from '../words.js';

/** @type {[RegExp, string][]} */
const KNOWN = [
  [/^expected a number/, 'number'],
  [/^expected (a whole number|u\d+|usize)/, 'whole'],
  [/(?:from|between) (?<low>-?\d+) (?:to|and) (?<high>\d+)$/, 'range'],
  [/is not a duration/, 'period'],
  [/is not a (time )?zone/, 'zone'],
  [/^missing field/, 'missing'],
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
  [/a file that the console has exported|^missing field `keywall_wall`/, 'bundle'],
];
/** Their `names` are the user's own, and not options. */
const QUOTES_USER = /^unknown |has no field/;

/**
 * @param {any} holder a fault, or a problem
 * @param {string} [field] the one with its English
 */
export function reworded(holder, field = 'message') {
  for (const [pattern, key] of KNOWN) {
    const found = pattern.exec(holder[field] ?? '');
    if (found) return t(`mistake.${key}`, found.groups);
  }
  return holder.path && !QUOTES_USER.test(holder.message) ? withLabels(said(holder, field)) : said(holder, field);
}

/**
 * A mistake names options as the file spells them, which a Chinese form never shows.
 * @param {string} text
 */
function withLabels(text) {
  if (document.documentElement.lang === 'en') return text;
  return text.replace(/ ?`(\w+)` ?/g, (spelled, name) => (t(`option.${name}`) === `option.${name}` ? spelled : `“${t(`option.${name}`)}”`));
}

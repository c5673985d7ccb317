// The server's commonest refusals, in the console's language. Others stay in English.

import { t } from '../words.js';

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

/** @param {string} message */
export function translated(message) {
  for (const [pattern, key] of KNOWN) {
    const found = pattern.exec(message);
    if (found) return t(`mistake.${key}`, found.groups);
  }
  return message;
}

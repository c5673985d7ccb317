// The words that the editor writes onto a wall, such as titles. They are in the wall's language, if it has one.

import { t } from '../../shared/words.js';

/** As `Language::from_tag` reads a tag. */
const ENGLISH = /^\s*(en|english)\b/i;
const CHINESE = /^\s*((zh|cn|chinese)([-_.]|$)|中文)/i;

/** @type {{ language: () => unknown, otherWords: Record<string, string> }} */
let wall = { language: () => undefined, otherWords: {} };

/**
 * @param {() => unknown} language gives the wall's setting, as it is now
 * @param {Record<string, string>} otherWords the console's, in the language that it is not in
 */
export function followWallsLanguage(language, otherWords) {
  wall = { language, otherWords };
}

const isConsoleEnglish = () => document.documentElement.lang === 'en';

export function isWallEnglish() {
  const tag = String(wall.language() ?? '');
  return ENGLISH.test(tag.replace('_', '-')) || (!CHINESE.test(tag) && isConsoleEnglish());
}

/**
 * As `t` does, it gives the key where there is no such phrase.
 * @param {string} key
 * @param {Record<string, string>} [blanks]
 */
export function wallText(key, blanks = {}) {
  const other = isWallEnglish() === isConsoleEnglish() ? undefined : wall.otherWords[key];
  return other?.replace(/\{(\w+)\}/g, (_, name) => blanks[name]) ?? t(key, blanks);
}

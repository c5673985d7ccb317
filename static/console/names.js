// Makes names for new screens and panels.

const MAX_STEM_CHARS = 30;
const RANDOM_CHARS = 8;

/** An id that is random, so that two editors who cannot see each other's work do not make the same one. */
export function randomId() {
  const digits = [...crypto.getRandomValues(new Uint32Array(RANDOM_CHARS))].map((number) => (number % 36).toString(36));
  return digits.join('');
}

/**
 * The words of a title, as a name may hold them.
 * @param {string} title
 */
function stemOf(title) {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['panel'];
  const stem = [...words.join('-')].slice(0, MAX_STEM_CHARS).join('').replace(/-\d*$/, '');
  // An object lists names of digits alone first, which would change the order of the screens.
  return /^\d+$/.test(stem) ? `n${stem}` : stem;
}

/**
 * A screen's name is its address, so it stays short enough to type on a TV.
 * @param {string} wanted
 * @param {string[]} taken
 */
export function freeScreenName(wanted, taken) {
  const stem = stemOf(wanted);
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

/**
 * Such as `visitors_k3f9x2ab`.
 * @param {string} wanted a title, a kind, or the id of the panel that is copied
 */
export function newPanelId(wanted) {
  const withoutRandomPart = wanted.replace(new RegExp(`_[0-9a-z]{${RANDOM_CHARS}}$`), '');
  return `${stemOf(withoutRandomPart)}_${randomId()}`;
}

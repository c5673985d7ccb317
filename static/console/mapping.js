// What a click on a payload's field does to a topic's mappings.

import { without } from './json.js';

/** @typedef {'value' | 'device' | 'metric' | 'unit' | 'time' | 'each'} Role What a mapping uses a field for. */

const POINTED = ['value', 'device', 'metric', 'unit', 'time'];

/**
 * @param {unknown} filter as MQTT writes one
 * @param {string} topic
 */
export function covers(filter, topic) {
  if (typeof filter !== 'string') return false;
  const wanted = filter.split('/');
  const given = topic.split('/');
  const isOpen = wanted[wanted.length - 1] === '#';
  const fixed = isOpen ? wanted.slice(0, -1) : wanted;
  return (
    (isOpen ? given.length >= fixed.length : given.length === fixed.length) &&
    fixed.every((part, index) => part === '+' || part === given[index])
  );
}

/**
 * The topics that a mapping covers in `wide`, and did not in `narrow`. Both are the same list after `assign`.
 * @param {any[]} narrow
 * @param {any[]} wide
 * @param {string[]} topics
 */
export function newlyCovered(narrow, wide, topics) {
  return topics.filter((topic) =>
    wide.some((mapping, index) => covers(mapping.topic, topic) && !covers(narrow[index].topic, topic)),
  );
}

/**
 * Makes a pointer relative to an element of the list `each`, as a mapping needs it.
 * @param {string} source
 * @param {string} [each]
 */
const within = (source, each) =>
  each !== undefined && source.startsWith(`${each}/`) ? source.slice(each.length).replace(/^\/\d+(?=\/)/, '') : source;

/**
 * @param {any[]} all
 * @param {string} topic
 */
export const hasEach = (all, topic) =>
  all.some((mapping) => covers(mapping.topic, topic) && mapping.each !== undefined);

/**
 * Gives a field a role in a topic's mappings. A second value gets a mapping of its own. A metric or a unit goes to the
 * last value's mapping, and the other roles go to all.
 * @param {any[]} all
 * @param {string} topic
 * @param {Role} role
 * @param {string} source a JSON Pointer, or `topic:N`
 * @param {{ widens?: boolean }} [options] whether a segment that is used becomes `+` in the mapping's topic
 */
export function assign(all, topic, role, source, { widens = true } = {}) {
  const mappings = all.some((mapping) => covers(mapping.topic, topic)) ? all : [...all, { topic }];
  const own = mappings.filter((mapping) => covers(mapping.topic, topic));
  const last = own[own.length - 1];
  if (role === 'value' && last.value) {
    const value = within(source, last.each);
    return own.some((mapping) => mapping.value === value)
      ? all
      : [...mappings, { ...without(last, ['metric', 'unit', 'scale', 'offset', 'int16']), value }];
  }
  const changed = (/** @type {any} */ mapping) => {
    if (role === 'each') {
      const moved = POINTED.filter((name) => typeof mapping[name] === 'string').map((name) => [
        name,
        within(mapping[name], source),
      ]);
      return { ...mapping, ...Object.fromEntries(moved), each: source };
    }
    // A segment that names the sender differs from one sender to the next.
    const filter = mapping.topic
      .split('/')
      .map((/** @type {string} */ part, /** @type {number} */ index) =>
        widens && source === `topic:${index + 1}` && part !== '#' ? '+' : part,
      );
    return { ...mapping, topic: filter.join('/'), [role]: within(source, mapping.each) };
  };
  const meant = ['device', 'time', 'each'].includes(role) ? own : [last];
  return mappings.map((mapping) => (meant.includes(mapping) ? changed(mapping) : mapping));
}

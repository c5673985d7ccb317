// Applies the user's `[translations]` to titles, names and values. Each text is replaced only as a whole.

/** The fields of a message that people read. Other fields are for scripts, and are never translated. */
const TRANSLATED_FIELDS = new Set([
  'items',
  'rows',
  'headings',
  'points',
  'label',
  'text',
  'name',
  'value',
  'unit',
  'type',
  'queue',
  'group',
  'device',
  'device_name',
  'metric',
  'metric_name',
]);

/** @type {Map<string, string>} */
let phrases = new Map();
/** @type {WeakMap<object, unknown>} a cache, so that unchanged data gives the same object again */
let cache = new WeakMap();
/** @type {WeakMap<object, unknown>} */
const originals = new WeakMap();

/** @param {Record<string, string> | null} table */
export function setTranslations(table) {
  phrases = new Map(Object.entries(table ?? {}));
  cache = new WeakMap();
}

/** @param {string} text */
export const phrase = (text) => phrases.get(text) || text;

/**
 * @template T
 * @param {T} data
 * @returns {T}
 */
export function translated(data) {
  if (!phrases.size || !data || typeof data !== 'object') return data;
  if (!cache.has(data)) cache.set(data, translateFields(data, ''));
  return /** @type {T} */ (cache.get(data));
}

/** @type {(value: unknown, field: string) => unknown} */
function translateFields(value, field) {
  if (typeof value === 'string') return TRANSLATED_FIELDS.has(field) ? phrase(value) : value;
  if (Array.isArray(value)) return value.map((item) => translateFields(item, field));
  if (!value || typeof value !== 'object') return value;
  const copy = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, translateFields(inner, name)]));
  originals.set(copy, value);
  return copy;
}

/**
 * Returns a row as the server sent it, for a kind that matches the row's name against something else.
 * @template {object} T
 * @param {T} row
 */
export const untranslated = (row) => /** @type {T} */ (originals.get(row) ?? row);

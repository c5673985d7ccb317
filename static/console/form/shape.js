// What a JSON Schema asks for, reduced to the few shapes that forms draw.

/**
 * The type of control that a schema needs.
 * @typedef {object} Shape
 * @property {'choice' | 'switch' | 'number' | 'text' | 'any' | 'list' | 'table' | 'map'} is
 * @property {any} schema
 * @property {string[]} options of a choice
 * @property {boolean} takesOne a list's only item, or a table's first field, may stand alone
 */

/**
 * @param {any} schema
 * @returns {any[]}
 */
function alternatives(schema) {
  const inner = schema.anyOf ?? schema.oneOf;
  return inner ? inner.flatMap(alternatives) : schema.type === 'null' ? [] : [schema];
}

/**
 * @param {any} whole
 * @returns {Shape}
 */
export function shapeOf(whole) {
  const all = alternatives(whole);
  const schema = { default: whole.default, ...all[0] };
  const options = all.flatMap((one) => one.enum ?? one.const ?? []).filter((option) => option !== null);
  const type = [schema.type].flat().find((name) => name !== 'null');
  /** @type {Record<string, Shape['is']>} */
  const shapes = {
    boolean: 'switch',
    integer: 'number',
    number: 'number',
    string: 'text',
    array: 'list',
    object: schema.properties ? 'table' : 'map',
  };
  return { is: options.length ? 'choice' : (shapes[type] ?? 'any'), schema, options, takesOne: all.length > 1 };
}

/**
 * Reads a number, also in full-width characters. Other text is returned as it is, for the server to refuse.
 * @param {string} typed
 */
export function numberOr(typed) {
  const text = typed.normalize('NFKC').trim().replace('。', '.').replace('−', '-');
  const plain =
    /^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text) && (text.includes('.') || text.split(',').length > 2)
      ? text.replace(/,/g, '')
      : text;
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i.test(plain) ? Number(plain) : typed;
}

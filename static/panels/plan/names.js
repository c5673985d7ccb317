// Matches a row's name to a map's feature, allowing for case, spaces and Chinese place-name endings.

const ENDING = /(特别行政区|(壮族|回族|维吾尔)?自治区|自治[州县]|地区|[省市区县])$/;

/**
 * Ways to normalise a name, from the strictest to the most lenient.
 * @type {((name: string) => string)[]}
 */
const READINGS = [(name) => name, plain, (name) => plain(name).replace(ENDING, '') || name];

/** @param {string} name */
function plain(name) {
  return name.normalize('NFKC').toLowerCase().replace(/\s/g, '');
}

/**
 * @param {string[]} names each once
 * @returns {(label: string) => string | undefined} the one name that a label can mean
 */
export function matcher(names) {
  const indexes = READINGS.map((read) => {
    /** @type {Map<string, string[]>} */
    const index = new Map();
    for (const name of names) index.set(read(name), [...(index.get(read(name)) ?? []), name]);
    return index;
  });
  return (label) => {
    // 吉林市 is not 吉林省: only one of the two may go without its ending.
    const agrees = (/** @type {string} */ name) =>
      plain(name) === plain(label) || !(ENDING.test(plain(name)) && ENDING.test(plain(label)));
    for (const [n, read] of READINGS.entries()) {
      const found = indexes[n].get(read(label))?.filter(agrees);
      if (found?.length) return found.length === 1 ? found[0] : undefined;
    }
    return undefined;
  };
}

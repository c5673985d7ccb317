// What a panel's form offers in its drop-down lists, from the first rows of its source.

import { t } from '../../shared/words.js';
import { PERIODS } from './periods.js';
import { sampleOnce } from './samples.js';
import { propertiesOf } from './screens.js';
import { hasBody, placeOf } from './source-options.js';

/** @import { Draft } from '../draft.js' */
/** @import { Sample } from './retarget.js' */

const DEVICE_FIELDS = ['name', 'id', 'group', 'online', 'level'];
const CHART_SPANS = ['1h', '24h', '7d', '30d', ...PERIODS];

/**
 * The first rows of a panel's source. A source that cannot be read has none.
 * A form that is drawn again offers the rows last read at once.
 * @param {any} panel
 * @returns {{ now: () => Sample, read: Promise<unknown> }}
 */
export function sampleOf(panel) {
  const none = { fields: ['readings', 'devices'].includes(panel.kind) ? DEVICE_FIELDS : [], rows: [] };
  if (panel.kind === 'readings' || !placeOf(panel) || hasBody(panel)) {
    return { now: () => none, read: Promise.resolve() };
  }
  const sampling = sampleOnce(panel);
  return { now: () => sampling.sample ?? sampling.earlier ?? none, read: sampling.finished };
}

/**
 * The values that the form's drop-down lists offer, taken from the source's rows.
 * @param {Draft} draft
 * @param {any} panel
 * @param {() => Sample} sample
 */
export function offersFor(draft, panel, sample) {
  const fields = () => sample().fields;
  const cellsOf = (/** @type {string} */ field) =>
    sample()
      .rows.map((row) => row[fields().indexOf(field)])
      .filter(Boolean);
  const labels = () => {
    const { label, by } = panel;
    return [
      ...new Set(
        label || by
          ? cellsOf(label ?? by)
          : fields()
              .flatMap(cellsOf)
              .filter((cell) => Number.isNaN(Number(cell))),
      ),
    ];
  };
  // One number may be picked out of a hash, or an object in a reply, by its name.
  const picksByName = (panel.key || panel.path) && ['stat', 'gauge', 'chart'].includes(panel.kind) && !panel.reduce;
  const { connections, databases, services } = draft.surroundings;
  const readsOnlyRedis = !('sql' in propertiesOf(draft, panel.kind));
  return {
    field: () => (picksByName && fields().join() === 'name,value' ? cellsOf('name') : fields()),
    sort: () =>
      fields().flatMap((name) => [
        [`-${name}`, t('form.descending', { name })],
        [name, t('form.ascending', { name })],
      ]),
    'where.key': fields,
    state: () => {
      const states = { ...(panel.metric && draft.get(['metrics', panel.metric, 'states'])), ...panel.states };
      const values = new Set([...Object.keys(states), ...cellsOf(panel.field ?? 'value')]);
      return [...values].map((value) => [value, states[value]?.name ?? value]);
    },
    ...(panel.kind === 'chart' && { window: () => CHART_SPANS.map((span) => [span, t(`span.${span}`)]) }),
    'names.key': () => [...labels(), ...fields()],
    connection: () => (readsOnlyRedis ? connections : [...connections, ...databases, ...services]),
  };
}

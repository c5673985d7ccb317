// A panel's form: its source, its kind, and its schema's options in groups.

import { t } from '../../words.js';
import { call } from '../api.js';
import { answersFor } from '../form/faults.js';
import { form } from '../form/form.js';
import { without } from '../json.js';
import { button, h, phrase } from '../ui.js';
import { pickPanel } from './picker.js';
import { placePins } from './pins.js';
import { kindsOf, panelOf, screensWith } from './screens.js';
import { PLACE, placeOf, sourceLabel, titleFrom } from './sources.js';

/** @typedef {import('../draft.js').Draft} Draft */

const FORMAT = ['unit', 'decimals', 'scale', 'format'];
const DEVICE_FIELDS = ['name', 'id', 'group', 'online', 'level'];
/** The groups that are unfolded, which stay so from panel to panel. */
const unfolded = new Set(['own', 'fields', 'format']);

/** @param {Draft} draft @param {string} id */
export function titleOf(draft, id) {
  const { title, kind } = panelOf(draft, id);
  return String(title ?? phrase(`title.${kind}`) ?? id);
}

/**
 * What the source's rows let the form offer.
 * @param {Draft} draft
 * @param {any} panel
 */
function offersFor(draft, panel) {
  /** @type {{ fields: string[], rows: string[][] }} */
  let sample = { fields: ['readings', 'devices'].includes(panel.kind) ? DEVICE_FIELDS : [], rows: [] };
  const place = placeOf(panel);
  if (place && panel.kind !== 'readings') call('POST', 'console/rows', place).then((answer) => (sample = answer), () => {});
  const names = () => [...new Set(sample.rows.map((row) => row[sample.fields.indexOf('name')]).filter(Boolean))];
  // One number may be picked out of a hash by its name.
  const picksByName = panel.key && ['stat', 'gauge', 'chart'].includes(panel.kind) && !panel.reduce;
  const field = () => (picksByName && sample.fields.join() === 'name,value' ? names() : sample.fields);
  const sort = () => sample.fields.flatMap((name) => [[`-${name}`, t('form.descending', { name })], [name, t('form.ascending', { name })]]);
  return { names, offers: { field, sort, 'where.key': () => sample.fields, 'names.key': () => [...names(), ...sample.fields], connection: () => draft.around.connections } };
}

/**
 * @param {Draft} draft
 * @param {string} id
 * @param {{ copy: (id: string) => void, remove: (id: string) => void, unlock: (id: string) => void }} deeds
 */
export function panelForm(draft, id, deeds) {
  const [path, panel] = [['panels', id], panelOf(draft, id)];
  const propertiesOf = (/** @type {string} */ kind) => kindsOf(draft).find(({ title }) => title === kind)?.properties;
  const properties = propertiesOf(panel.kind) ?? {};
  const inGroup = (/** @type {string} */ group) => Object.keys(properties).filter((name) => properties[name]['x-group'] === group);
  const [isLocked, isScreenLocked] = [draft.isLocked(path), draft.isLocked(['screens', draft.screen])];
  const { names, offers } = offersFor(draft, panel);
  const fields = (/** @type {string[]} */ options) => form({ draft, scope: panel.kind, offers }, path, properties, options.filter((name) => name in properties));
  const fold = (/** @type {string} */ group, /** @type {string[]} */ options) => {
    const ontoggle = () => (box.open ? unfolded.add(group) : unfolded.delete(group));
    const box = h('details', { open: unfolded.has(group), ontoggle }, h('summary', {}, t(`group.${group}`)), fields(options));
    return options.length > 0 && box;
  };

  const changeKind = () => {
    const kept = without(panelOf(draft, id), inGroup('own'));
    const implied = panel.kind === 'notice' ? { from: 'notices' } : { list: 'featured' };
    draft.set(path, { ...kept, kind: kinds.value, ...(!placeOf(kept) && implied) });
  };
  const drawsRows = (/** @type {string} */ kind) => 'keys' in (propertiesOf(kind) ?? {});
  const alike = kindsOf(draft).map(({ title }) => title).filter((kind) => kind === panel.kind || (drawsRows(kind) && kind !== 'featured'));
  const kinds = h('select', { id: 'kind', disabled: isLocked, onchange: changeKind }, alike.map((kind) => h('option', { value: kind, selected: kind === panel.kind }, t(`kind.${kind}`))));
  const changeSource = async () => {
    const [next, now] = [await pickPanel(draft, true), panelOf(draft, id)];
    if (!next) return;
    const moved = next.kind === now.kind ? { ...without(now, [...PLACE, ...inGroup('fields'), ...inGroup('steps'), 'columns', 'x', 'text']), ...without(next, ['image']) } : next;
    const isTitledByHand = now.title && ![now.key, now.keys, now.list, now.metric, now.field].some((name) => typeof name === 'string' && titleFrom(name) === now.title);
    draft.set(path, isTitledByHand ? { ...moved, title: now.title } : moved);
  };
  const elsewhere = screensWith(draft, id).filter((name) => name !== draft.screen);
  const isPicturePlan = panel.kind === 'plan' && !panel.geojson;

  return [
    answersFor(h('header', 'stack', h('h2', {}, phrase(`kind.${panel.kind}`) ?? panel.kind, ' ', h('small', {}, id))), () => path),
    isLocked && h('p', 'locked', t('form.locked'), panel.kind !== 'frame' && button(t('form.edit_copy'), () => deeds.unlock(id), 'primary')),
    !isScreenLocked && h('p', 'row', panel.kind !== 'frame' && button(t('editor.copy'), () => deeds.copy(id)), button(t('editor.remove'), () => deeds.remove(id), 'danger')),
    elsewhere.length > 0 && h('small', {}, t('editor.also_on', { names: elsewhere.join(', ') })),
    fields(['title']),
    drawsRows(panel.kind) && h('div', 'fields',
      h('div', 'field wide', h('span', 'label', t('editor.source')), h('p', 'row apart', h('code', {}, sourceLabel(panel)), !isLocked && button(t('editor.change_source'), changeSource))),
      h('div', 'field wide', h('label', { for: 'kind' }, t('editor.kind')), kinds)),
    isPicturePlan && !isLocked && h('p', {}, button(t('pins.title'), () => placePins(draft, id, names()), 'primary')),
    fold('own', inGroup('own').filter((name) => name !== 'pins' || !isPicturePlan)),
    fold('fields', inGroup('fields')),
    fold('format', inGroup('style').filter((name) => FORMAT.includes(name))),
    fold('steps', inGroup('steps')),
    fold('limits', inGroup('style').filter((name) => !FORMAT.includes(name))),
    fold('source', inGroup('source')),
    fold('shared', inGroup('shared').filter((name) => name !== 'title')),
  ];
}

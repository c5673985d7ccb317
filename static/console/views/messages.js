// Recent messages, what came of each, and mappings made by clicking.

import { said, t } from '../../words.js';
import { call } from '../api.js';
import { choose } from '../dialogs.js';
import { answersFor, showFaults } from '../form/faults.js';
import { form } from '../form/form.js';
import { isSame, listOf } from '../json.js';
import { live } from '../live.js';
import { assign, covers } from '../mapping.js';
import { badge, button, h, refill, table, when } from '../ui.js';
import { payload } from './payload.js';

const FIRST = ['topic', 'device', 'metric', 'value', 'unit', 'scale'];

/**
 * @param {string} heading
 * @param {any} explanation
 */
function outcome(heading, explanation) {
  const { readings, total, rejection, remarks, unlisted } = explanation;
  const row = (/** @type {any} */ { device, metric, value, unit = '', ts }) => ({ id: `${device} ${metric}`, cells: [device, metric, `${value} ${unit}`, when(ts)] });
  const remark = (/** @type {any} */ one) => h('li', {}, badge(t(one.left_out ? 'messages.left_out' : 'messages.kept'), one.routine ? '' : 'warn'), ' ', said(one, 'text'));
  return h('section', 'stack outcome', h('h3', {}, heading),
    rejection && h('p', 'trouble', t('alarm.named', { name: t('messages.rejected'), detail: said(explanation, 'rejection') })),
    table(['device', 'metric', 'value', 'time'].map((name) => t(`option.mapping.${name}`)), readings.map(row), t('messages.no_readings')),
    total > readings.length && h('small', {}, t('banner.more', { n: total - readings.length })),
    h('ul', 'stack', remarks.map(remark), unlisted > 0 && h('li', {}, t('banner.more', { n: unlisted }))));
}

/**
 * @param {import('../draft.js').Draft} draft
 * @returns {import('../main.js').View}
 */
export function messages(draft) {
  /** @type {string | undefined} */
  let topic;
  const open = (/** @type {string | undefined} */ next) => {
    topic = next;
    drawMappings();
    return Promise.all([topics.refresh(), message.refresh()]);
  };

  const topics = live(async () => {
    const { items } = await call('GET', 'messages');
    const entry = (/** @type {any} */ heard) => {
      const mark = heard.rejection ? badge(t('messages.rejected'), 'bad') : heard.retained ? badge(t('messages.retained')) : badge(t('messages.count', { n: heard.readings }), heard.readings ? 'good' : 'warn');
      return button([h('span', {}, heard.topic), mark], () => open(heard.topic === topic ? undefined : heard.topic), { class: 'offer', 'data-id': heard.topic, 'aria-pressed': String(heard.topic === topic) });
    };
    const fitting = items.filter((/** @type {any} */ heard) => heard.topic.toLowerCase().includes(search.value.trim().toLowerCase()));
    return fitting.length ? fitting.map(entry) : [h('p', 'nothing', t('messages.none'))];
  });
  const search = h('input', { type: 'search', placeholder: t('console.search'), 'aria-label': t('console.search'), oninput: topics.refresh });

  const use = async (/** @type {string} */ source, /** @type {boolean} */ isList) => {
    /** @type {import('../mapping.js').Role[]} */
    const roles = isList ? ['each'] : source.startsWith('/') ? ['value', 'device', 'metric', 'unit', 'time'] : ['device', 'metric'];
    const role = await choose(t('messages.use_as', { name: source }), roles.map((one) => [t(`option.mapping.${one}`), one]));
    if (role && topic) draft.set(['mapping'], assign(listOf(draft.wall.mapping), topic, role, source));
  };
  const message = live(async () => {
    if (topic === undefined) return [h('p', 'nothing', t('messages.choose'))];
    const isChanged = !isSame(draft.wall.mapping, draft.published.wall.mapping);
    const segments = topic.split('/').map((segment, index) => button(segment || '∅', () => use(`topic:${index + 1}`, false), 'chip'));
    const [now, next] = await Promise.all([call('POST', 'messages/explain', { topic }), isChanged && call('POST', 'messages/explain', { topic, wall: draft.wall })]);
    return [
      h('div', 'row apart', h('h2', 'row', segments), h('small', {}, `${when(now.at)} · ${now.bytes} B`)),
      h('small', {}, t(now.is_decoded_again ? 'messages.click' : 'messages.fixed')),
      h('div', 'halves', h('div', 'stack', payload(now.payload, use)), h('div', 'stack', next && outcome(t('messages.with_changes'), next), outcome(t('messages.as_published'), now))),
    ];
  }, 3000);

  const mappings = h('section', 'card stack');
  const drawMappings = () => {
    const { properties } = draft.around.schema.properties.mapping.items;
    const isMeant = (/** @type {any} */ mapping) => topic === undefined || covers(mapping.topic, topic);
    const own = listOf(draft.wall.mapping).map((mapping, index) => {
      const path = ['mapping', String(index)];
      const fields = (/** @type {string[]} */ names) => form({ draft, scope: 'mapping' }, path, properties, names);
      const isFaulty = draft.verdict.faults.some((fault) => isSame(fault.path.slice(0, 2), path));
      return (isMeant(mapping) || isFaulty) && answersFor(h('div', 'mapping stack', fields(FIRST),
        h('details', {}, h('summary', {}, t('form.more')), fields(Object.keys(properties).filter((name) => !FIRST.includes(name)))),
        h('p', {}, button(t('form.remove'), () => draft.set(path, undefined), 'quiet'))), () => path);
    });
    const add = (/** @type {unknown} */ mapping) => () => draft.set(['mapping'], [...listOf(draft.wall.mapping), mapping]);
    const locked = listOf(draft.around.file.mapping).filter(isMeant).map((mapping) => h('p', 'locked', h('code', {}, JSON.stringify(mapping)), t('messages.locked'), button(t('form.edit_copy'), add(mapping))));
    refill(mappings, h('div', 'row apart', h('h2', {}, t('option.mapping')), button(t('form.add'), add({ topic: topic ?? '#' }))), locked, own);
    showFaults(draft);
  };
  drawMappings();
  const hear = (/** @type {import('../draft.js').News} */ news) => (news === 'replaced' ? drawMappings() : news === 'judged' && message.refresh());
  const list = h('section', 'card stack topics', h('h2', {}, t('messages.topics')), search, topics.element);
  return { element: h('div', 'page aside-first', list, h('div', 'stack', h('section', 'card', message.element), mappings)), hear };
}

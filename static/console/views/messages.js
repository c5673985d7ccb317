// The Messages tab: recent messages, what came of each, and mappings made by clicking.

import { t } from '../../shared/words.js';
import { call } from '../api.js';
import { choose } from '../dialogs.js';
import { showFaults, withFaultSlot } from '../form/faults.js';
import { form } from '../form/form.js';
import { isSame, listOf } from '../json.js';
import { live } from '../live.js';
import { assign, covers, hasEach, newlyCovered } from '../mapping.js';
import { when } from '../time.js';
import { badge, button, h, refill } from '../ui.js';
import { changedTopics, outcome } from './outcomes.js';
import { WHOLE_PAYLOAD, payload } from './payload.js';

/** @import { Draft, DraftEvent } from '../draft.js' */
/** @import { View } from '../main.js' */
/** @import { Role } from '../mapping.js' */
/** @import { Clicked } from './payload.js' */

const FIRST = ['topic', 'device', 'metric', 'value', 'unit', 'scale'];
const COMPARE_EVERY_MS = 5000;

/**
 * The mappings after a click on a payload that is one bare value. A mapping reads that once it names the metric.
 * @param {any[]} all
 * @param {{ topic: string }} clicked
 */
async function askAboutBareValue(all, { topic }) {
  const isValue = await choose(t('messages.use_as', { name: t('messages.whole') }), [
    [t('option.mapping.value'), true],
  ]);
  return isValue && assign(all, topic, 'metric', `topic:${topic.split('/').length}`, { widens: false });
}

/**
 * The mappings after a click on a field or a segment, or nothing if the person cancels.
 * @param {any[]} all
 * @param {Clicked & { topic: string }} clicked
 */
async function askWhatItIs(all, { topic, source, isList, inList }) {
  /** @type {Role[]} */
  const roles = isList
    ? ['each']
    : source.startsWith('/')
      ? ['value', 'device', 'metric', 'unit', 'time']
      : ['device', 'metric'];
  const name = source.startsWith('/') ? source : topic.split('/')[Number(source.slice('topic:'.length)) - 1];
  const role = await choose(
    t('messages.use_as', { name }),
    roles.map((one) => [t(`option.mapping.${one}`), one]),
  );
  if (!role) return undefined;
  if (!isList && inList !== undefined && !hasEach(all, topic)) {
    return choose(t('messages.which_elements'), [
      [t('messages.every_element'), assign(assign(all, topic, 'each', inList), topic, role, source)],
      [t('messages.one_element', { name }), assign(all, topic, role, source)],
    ]);
  }
  const narrow = assign(all, topic, role, source, { widens: false });
  const wide = assign(all, topic, role, source);
  const widened = wide.findIndex((mapping, index) => mapping.topic !== narrow[index].topic);
  if (widened < 0) return narrow;
  const { items } = await call('GET', 'messages');
  const others = newlyCovered(
    narrow,
    wide,
    items.map((/** @type {any} */ heard) => heard.topic),
  );
  // Even with none heard lately, there may be such topics, whose devices report seldom.
  const wideLabel = others.length ? 'messages.like_topic' : 'messages.like_topic_unheard';
  return choose(t('messages.which_topics'), [
    [t('messages.only_topic', { topic: narrow[widened].topic }), narrow],
    [t(wideLabel, { topic: wide[widened].topic, n: others.length, example: others[0] }), wide],
  ]);
}

/**
 * @param {Draft} draft
 * @returns {View}
 */
export function messages(draft) {
  /** @type {string | undefined} */
  let topic;
  /** @type {Map<string, number>} */
  const unfolded = new Map();
  const isChanged = () => !isSame(draft.wall.mapping, draft.published.wall.mapping);
  const open = (/** @type {string | undefined} */ next) => {
    topic = next;
    unfolded.clear();
    drawMappings();
    return Promise.all([topics.refresh(), message.refresh()]);
  };

  const topics = live(async () => {
    const { items } = await call('GET', 'messages');
    const entry = (/** @type {any} */ heard) => {
      const mark = heard.rejection
        ? badge(t('messages.rejected'), 'bad')
        : heard.retained
          ? badge(t('messages.retained'))
          : badge(t('messages.count', { n: heard.readings }), heard.readings ? 'good' : 'warn');
      return button([h('span', {}, heard.topic), mark], () => open(heard.topic === topic ? undefined : heard.topic), {
        class: 'offer',
        'data-id': heard.topic,
        'aria-pressed': String(heard.topic === topic),
      });
    };
    const fitting = items.filter((/** @type {any} */ heard) =>
      heard.topic.toLowerCase().includes(search.value.trim().toLowerCase()),
    );
    return fitting.length ? fitting.map(entry) : [h('p', 'nothing', t('messages.none'))];
  });
  const search = h('input', {
    type: 'search',
    placeholder: t('console.search'),
    'aria-label': t('console.search'),
    oninput: topics.refresh,
  });

  const use = async (/** @type {Clicked} */ clicked) => {
    const ask = clicked.source === WHOLE_PAYLOAD ? askAboutBareValue : askWhatItIs;
    const assigned = topic !== undefined && (await ask(listOf(draft.wall.mapping), { ...clicked, topic }));
    if (assigned) draft.set(['mapping'], assigned);
  };
  const message = live(async () => {
    if (topic === undefined) return [h('p', 'nothing', t('messages.choose'))];
    const segments = topic
      .split('/')
      .map((segment, index) => button(segment || '∅', () => use({ source: `topic:${index + 1}` }), 'chip'));
    const [now, next] = await Promise.all([
      call('POST', 'messages/explain', { topic }),
      isChanged() && call('POST', 'messages/explain', { topic, wall: draft.wall }),
    ]);
    return [
      h('div', 'row apart', h('h2', 'row', segments), h('small', {}, `${when(now.at)} · ${now.bytes} B`)),
      h('small', {}, t(now.is_decoded_again ? 'messages.click' : 'messages.fixed')),
      h(
        'div',
        'halves',
        h('div', 'stack', payload(now.payload, { click: use, unfolded, redraw: message.refresh })),
        h('div', 'stack', next && outcome(t('messages.with_changes'), next), outcome(t('messages.as_published'), now)),
      ),
    ];
  }, 3000);
  const changes = live(
    async () => [isChanged() && changedTopics((await call('POST', 'messages/compare', { wall: draft.wall })).items)],
    COMPARE_EVERY_MS,
  );

  const mappings = h('section', 'card stack');
  const drawMappings = () => {
    const { properties } = draft.surroundings.schema.properties.mapping.items;
    const isMeant = (/** @type {any} */ mapping) => topic === undefined || covers(mapping.topic, topic);
    const own = listOf(draft.wall.mapping).map((mapping, index) => {
      const path = ['mapping', String(index)];
      const fields = (/** @type {string[]} */ names) => form({ draft, scope: 'mapping' }, path, properties, names);
      const isFaulty = draft.validation.faults.some((fault) => isSame(fault.path.slice(0, 2), path));
      return (
        (isMeant(mapping) || isFaulty) &&
        withFaultSlot(
          h(
            'div',
            'mapping stack',
            fields(FIRST),
            h(
              'details',
              {},
              h('summary', {}, t('form.more')),
              fields(Object.keys(properties).filter((name) => !FIRST.includes(name))),
            ),
            h(
              'p',
              {},
              button(t('form.remove'), () => draft.set(path, undefined), 'quiet'),
            ),
          ),
          () => path,
        )
      );
    });
    const add = (/** @type {unknown} */ mapping) => () =>
      draft.set(['mapping'], [...listOf(draft.wall.mapping), mapping]);
    const locked = listOf(draft.surroundings.file.mapping)
      .filter(isMeant)
      .map((mapping) =>
        h(
          'p',
          'locked',
          h('code', {}, JSON.stringify(mapping)),
          t('messages.locked'),
          button(t('form.edit_copy'), add(mapping)),
        ),
      );
    refill(
      mappings,
      h('div', 'row apart', h('h2', {}, t('option.mapping')), button(t('form.add'), add({ topic: topic ?? '#' }))),
      locked,
      own,
    );
    showFaults(draft);
  };
  drawMappings();
  const compared = () => JSON.stringify([draft.wall.mapping, draft.published.revision]);
  let lastCompared = compared();
  const onDraftEvent = (/** @type {DraftEvent} */ draftEvent) => {
    if (draftEvent === 'replaced') drawMappings();
    // A draft is also validated when nothing has changed.
    if (draftEvent !== 'validated' || compared() === lastCompared) return;
    lastCompared = compared();
    message.refresh();
    changes.refresh();
  };
  const list = h('section', 'card stack topics', h('h2', {}, t('messages.topics')), search, topics.element);
  return {
    element: h(
      'div',
      'page aside-first',
      list,
      h('div', 'stack', h('section', 'card', message.element), changes.element, mappings),
    ),
    onDraftEvent,
  };
}

// Shows what comes of messages: one message's readings and remarks, and the topics that a change of mappings affects.

import { serverText, t } from '../../shared/words.js';
import { when } from '../time.js';
import { badge, h, phrase, table } from '../ui.js';

/**
 * A reading that was decoded from a message.
 * @typedef {{ device: string, metric: string, value: unknown, unit?: string, ts?: number }} Reading
 */

/**
 * A message's first few readings, and how many it has in all.
 * @typedef {{ readings: Reading[], total: number }} FirstReadings
 */

/**
 * A topic's readings under the published mappings, and under the draft's.
 * @typedef {{ topic: string, before: FirstReadings, after: FirstReadings | null }} ChangedTopic
 */

/**
 * The names in the server's advice that are no options.
 * @type {Map<string, string>}
 */
const PLACES = new Map([
  ['more', 'form.more'],
  ['devices', 'tab.devices'],
]);

/**
 * The server names an option in backticks, and the person knows it by its label.
 * @param {string} advice
 */
function labelledAdvice(advice) {
  return advice.replace(/`(\w+)`/g, (whole, name) => {
    const label = phrase(PLACES.get(name) ?? `option.mapping.${name}`, `option.${name}`);
    return label ? `“${label}”` : whole;
  });
}

/**
 * @param {string} heading
 * @param {any} explanation
 */
export function outcome(heading, explanation) {
  const { readings, total, rejection, remarks, unlisted } = explanation;
  const row = (/** @type {Reading} */ { device, metric, value, unit = '', ts }) => ({
    id: `${device} ${metric}`,
    cells: [device, metric, `${value} ${unit}`, when(ts)],
  });
  const remark = (/** @type {any} */ one) =>
    h(
      'li',
      {},
      badge(t(one.left_out ? 'messages.left_out' : 'messages.kept'), one.routine ? '' : 'warn'),
      ' ',
      labelledAdvice(serverText(one, 'text')),
    );
  return h(
    'section',
    { class: 'stack outcome', 'data-id': heading },
    h('h3', {}, heading),
    rejection &&
      h(
        'p',
        'trouble',
        t('alarm.named', {
          name: t('messages.rejected'),
          detail: labelledAdvice(serverText(explanation, 'rejection')),
        }),
      ),
    table(
      ['device', 'metric', 'value', 'time'].map((name) => t(`option.mapping.${name}`)),
      readings.map(row),
      t('messages.no_readings'),
    ),
    total > readings.length && h('small', {}, t('banner.more', { n: total - readings.length })),
    h('ul', 'stack', remarks.map(remark), unlisted > 0 && h('li', {}, t('banner.more', { n: unlisted }))),
  );
}

/**
 * @param {FirstReadings | null} given
 * @param {boolean} showsTimes
 */
function brief(given, showsTimes) {
  if (!given) return t('messages.untried');
  const { readings, total } = given;
  const line = (/** @type {Reading} */ { device, metric, value, unit = '', ts }) =>
    h(
      'li',
      {},
      `${device} · ${metric} · ${value} ${unit}`,
      showsTimes && Boolean(ts) && h('small', {}, ` ${when(ts)}`),
    );
  return total
    ? h(
        'ul',
        {},
        readings.map(line),
        total > readings.length && h('li', {}, h('small', {}, t('banner.more', { n: total - readings.length }))),
      )
    : t('messages.no_readings');
}

/**
 * Those whose readings would stop come first, and then those that would lose some.
 * @param {ChangedTopic[]} topics
 */
export function changedTopics(topics) {
  const loses = (/** @type {ChangedTopic} */ { before, after }) => after !== null && after.total < before.total;
  const harm = (/** @type {ChangedTopic} */ changed) => (loses(changed) ? (changed.after?.total ? 1 : 2) : 0);
  const row = (/** @type {ChangedTopic} */ changed) => {
    const { topic, before, after } = changed;
    const showsTimes = before.readings[0]?.ts !== after?.readings[0]?.ts;
    const warning =
      loses(changed) && (after?.total ? badge(t('messages.fewer'), 'warn') : badge(t('messages.stop'), 'bad'));
    return {
      id: topic,
      cells: [[h('strong', {}, topic), ' ', warning], brief(before, showsTimes), brief(after, showsTimes)],
    };
  };
  const sorted = [...topics].sort((a, b) => harm(b) - harm(a));
  return h(
    'section',
    'card stack changed-topics',
    h('h2', {}, t('messages.changed_topics', { n: topics.length })),
    topics.length > 0 && h('small', {}, t('messages.taken_back')),
    table(
      ['option.topic', 'messages.as_published', 'messages.with_changes'].map((key) => t(key)),
      sorted.map(row),
      t('messages.no_change'),
    ),
  );
}

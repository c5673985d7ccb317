// The Queues tab: the queues with their counts, above the jobs that were asked for.

import { count, serverText, t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { confirm } from '../dialogs.js';
import { form } from '../form/form.js';
import { live } from '../live.js';
import { actions, badge, button, fill, h, refill, table } from '../ui.js';
import { jobList, jobSearch } from './jobs.js';

/** @import { Draft, DraftEvent } from '../draft.js' */
/** @import { View } from '../main.js' */
/** @import { After, Place } from './jobs.js' */

const STATES = ['ready', 'delayed', 'active', 'dead'];

/**
 * @param {() => Draft | undefined} currentDraft
 * @returns {View}
 */
export function queues(currentDraft) {
  const jobsCard = h('section', 'card jobs', h('p', 'nothing', t('jobs.choose')));
  /** @type {ReturnType<typeof live> | undefined} */
  let jobs;
  /** @type {Place | undefined} */
  let chosen;
  const refresh = () => Promise.all([overview.refresh(), jobs?.refresh()]);
  /** @type {After} */
  const after = (action) => () => action().finally(refresh);

  /**
   * @param {ReturnType<typeof live>} list
   * @param {typeof chosen} [place]
   */
  const show = async (list, place) => {
    jobs = list;
    chosen = place;
    fill(jobsCard, list.element);
    await refresh();
    jobsCard.scrollIntoView({ block: 'nearest' });
  };

  const remove = async (/** @type {string} */ name) => {
    if (await confirm(t('jobs.remove_it', { name }), t('jobs.remove'))) await call('DELETE', route`queues/${name}`);
  };
  const row = (/** @type {any} */ queue) => {
    const { name, watched, paused, error } = queue;
    const stage = (/** @type {string} */ state) => {
      if (queue[state] === null) return '–';
      const place = { queue: name, watched, state };
      return button(count(queue[state]), () => show(jobList(place, after), place), {
        class: state === 'dead' && queue.dead ? 'count bad' : 'count',
        'aria-label': `${name} ${t(`jobs.${state}`)} ${queue[state]}`,
        'aria-pressed': String(chosen?.queue === name && chosen?.watched === watched && chosen?.state === state),
      });
    };
    const verb = paused ? 'resume' : 'pause';
    const isEmpty = STATES.every((state) => queue[state] === 0);
    return {
      id: `${watched} ${name}`,
      cells: [
        [
          h('strong', {}, name),
          ' ',
          watched && badge(t('jobs.watched')),
          paused && badge(t('jobs.paused'), 'warn'),
          error && h('div', 'error', serverText(queue, 'error')),
        ],
        ...STATES.map(stage),
        ...[queue.done, queue.failed].map((total) => (total === null ? '–' : count(total))),
        !watched &&
          actions(
            button(
              t(`jobs.${verb}`),
              after(() => call('POST', route`queues/${name}/${verb}`)),
            ),
            button(
              t('jobs.remove'),
              after(() => remove(name)),
              { class: 'quiet', disabled: !isEmpty, title: !isEmpty && t('jobs.remove_when') },
            ),
          ),
      ],
    };
  };
  const overview = live(async () => {
    const headings = ['queue', ...STATES, 'done', 'failed'].map((key) => t(`jobs.${key}`)).concat(t('displays.action'));
    return [table(headings, (await call('GET', 'jobs')).items.map(row), t('queues.empty'))];
  });

  const wantedId = h('input', {
    type: 'search',
    required: true,
    maxlength: 256,
    placeholder: t('jobs.id'),
    'aria-label': t('jobs.id'),
  });
  const find = (/** @type {Event} */ event) => {
    event.preventDefault();
    wantedId.value = wantedId.value.trim();
    if (wantedId.reportValidity()) show(jobSearch(wantedId.value, after));
  };
  const heading = h(
    'div',
    'row apart',
    h('h2', {}, t('tab.queues')),
    h('form', { class: 'row job-finder', role: 'search', onsubmit: find }, wantedId, h('button', {}, t('jobs.find'))),
  );

  const watching = h('section', { class: 'card', hidden: true });
  const onDraftEvent = (/** @type {DraftEvent} */ draftEvent) => {
    const draft = currentDraft();
    if (draft && draftEvent === 'replaced') {
      watching.hidden = false;
      refill(
        watching,
        form(
          { draft, scope: 'watch', offers: { connection: () => draft.surroundings.connections } },
          [],
          draft.surroundings.schema.properties,
          ['watch'],
        ),
      );
    }
  };
  onDraftEvent('replaced');
  return {
    element: h('div', 'page stack', h('section', 'card stack', heading, overview.element), jobsCard, watching),
    onDraftEvent,
  };
}

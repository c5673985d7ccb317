// Lists the jobs in one state of a queue, or those that have one id.

import { serverText, t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { confirm } from '../dialogs.js';
import { live, pageOrLast } from '../live.js';
import { when } from '../time.js';
import { actions, badge, button, h, pages, table, toast } from '../ui.js';

/** @typedef {{ queue: string, watched: boolean, state: string }} Place The queue and the state that a job is in. */
/** @typedef {(action: () => Promise<unknown>) => () => unknown} After Wraps an action so that a refresh follows it. */

const PAGE_SIZE = 20;
const FOLD_PAST_CHARS = 160;
/** A search reads through every queue, so it is repeated less often than a listing. */
const SEARCH_EVERY_MS = 10000;

/** @param {string} text */
function folded(text) {
  if (text.length <= FOLD_PAST_CHARS) return h('code', {}, text);
  return h(
    'details',
    {},
    h('summary', {}, h('code', {}, `${text.slice(0, FOLD_PAST_CHARS)}…`)),
    h('pre', { tabindex: 0 }, text),
  );
}

const isManageable = (/** @type {Place} */ { watched, state }) => !watched && state !== 'active';

/**
 * @param {any} job
 * @param {Place} place
 * @param {After} after
 */
function jobRow(job, place, after) {
  const { queue, state } = place;
  const cancel = async () => {
    if (!(await confirm(t('jobs.cancel_it', { id: job.id }), t('jobs.cancel')))) return;
    await call('DELETE', route`queues/${queue}/${state === 'delayed' ? 'jobs' : state}/${job.id}`);
  };
  const isCut = new Blob([job.payload]).size < job.payload_bytes;
  return {
    id: job.id ?? job.payload,
    cells: [
      [h('strong', {}, job.type ?? ''), h('div', {}, h('small', {}, job.id ?? ''))],
      [folded(job.payload), isCut && h('div', {}, h('small', {}, t('jobs.cut', { n: job.payload_bytes })))],
      [job.attempts ?? '–', job.max_attempts].filter((part) => part !== null).join(' / '),
      job.error &&
        h('div', 'error', folded(job.error === 'the lease expired' ? t('jobs.expired') : serverText(job, 'error'))),
      when(job.at),
      isManageable(place) &&
        actions(
          state === 'dead' &&
            button(
              t('jobs.retry'),
              after(() => call('POST', route`queues/${queue}/dead/${job.id}/retry`)),
            ),
          state === 'delayed' &&
            button(
              t('jobs.run'),
              after(() => call('POST', route`queues/${queue}/jobs/${job.id}/run`)),
            ),
          button(t('jobs.cancel'), after(cancel), 'quiet'),
        ),
    ],
  };
}

/**
 * @param {any[]} jobs
 * @param {Place} place
 * @param {After} after
 */
function jobTable(jobs, place, after) {
  const headings = ['job', 'payload', 'attempts', 'error', `at_${place.state}`].map((key) => t(`jobs.${key}`));
  return table(
    [...headings, t('displays.action')],
    jobs.map((job) => jobRow(job, place, after)),
    t('jobs.none'),
  );
}

/**
 * @param {Place} place
 * @param {After} after
 */
export function jobList(place, after) {
  const { queue, watched, state } = place;
  let page = 1;
  const pathOf = (/** @type {number} */ number) =>
    route`queues/${queue}/jobs?state=${state}&watched=${String(watched)}&page=${number}&size=${PAGE_SIZE}`;
  const turnTo = (/** @type {number} */ number) => {
    page = number;
    return list.refresh();
  };
  const retryAll = async () =>
    toast(t('jobs.retried', { n: (await call('POST', route`queues/${queue}/dead/retry`)).retried }));
  const purge = async () => {
    // The list may have been held, and its total with it.
    const { total } = await call('GET', pathOf(1));
    if (!(await confirm(t('jobs.purge_them', { n: total, state: t(`jobs.${state}`), name: queue }), t('jobs.purge')))) {
      return;
    }
    toast(t('jobs.purged', { n: (await call('DELETE', route`queues/${queue}/${state}`)).purged }));
  };
  const list = live(async () => {
    const asked = page;
    const listing = await pageOrLast(pathOf, asked);
    if (page === asked) page = listing.page;
    return [
      h(
        'div',
        'row apart',
        h('h2', {}, `${queue} · ${t(`jobs.${state}`)}`),
        watched && h('small', {}, t('jobs.read_only')),
        isManageable(place) &&
          listing.total > 0 &&
          actions(
            state === 'dead' && button(t('jobs.retry_all'), after(retryAll)),
            button(t('jobs.purge'), after(purge), 'danger'),
          ),
      ),
      jobTable(listing.items, place, after),
      pages(listing, turnTo),
    ];
  });
  return list;
}

/**
 * @param {string} id
 * @param {After} after
 */
export function jobSearch(id, after) {
  const shown = (/** @type {any} */ job) => {
    const { queue, state } = job;
    return h(
      'section',
      { class: 'stack', 'data-id': `${queue} ${state}` },
      h('h3', 'row', queue, badge(t(`jobs.${state}`), state === 'dead' ? 'bad' : '')),
      jobTable([job], { queue, state, watched: false }, after),
    );
  };
  return live(async () => {
    const { items, partly_searched: partlySearched } = await call('GET', route`jobs/${id}`);
    return [
      h('h2', {}, t('jobs.with_id', { id })),
      ...items.map(shown),
      !items.length &&
        partlySearched.length > 0 &&
        h('p', 'trouble warn', t('jobs.partly_searched', { names: partlySearched.join(', ') })),
      !items.length && h('p', 'nothing', t('jobs.not_found')),
    ];
  }, SEARCH_EVERY_MS);
}

// The queues and their jobs.

import { count, said, t } from '../../words.js';
import { call, route } from '../api.js';
import { confirm } from '../dialogs.js';
import { form } from '../form/form.js';
import { live } from '../live.js';
import { actions, badge, button, h, pages, refill, table, toast, when } from '../ui.js';

/** @typedef {{ name: string, watched: boolean, state: string, page: number }} Choice */

const STATES = ['ready', 'delayed', 'active', 'dead'];
const PAGE_SIZE = 20;
const FOLD_PAST_CHARS = 160;

/** @param {string} text */
const folded = (text) => (text.length > FOLD_PAST_CHARS ? h('details', {}, h('summary', {}, h('code', {}, `${text.slice(0, FOLD_PAST_CHARS)}…`)), h('pre', { tabindex: 0 }, text)) : h('code', {}, text));

/**
 * @param {Choice} choice
 * @param {(action: () => Promise<unknown>) => () => unknown} after
 * @param {(page: number) => unknown} turnTo
 */
async function jobsOf({ name, watched, state, page }, after, turnTo) {
  const queue = route`queues/${name}`;
  const listing = await call('GET', `${queue}/jobs?state=${state}&watched=${watched}&page=${page}&size=${PAGE_SIZE}`);
  const isTended = !watched && state !== 'active';
  const row = (/** @type {any} */ job) => {
    const address = `${queue}/${state === 'delayed' ? 'jobs' : state}/${encodeURIComponent(job.id)}`;
    const cancel = async () => (await confirm(t('jobs.cancel_it', { id: job.id }), t('jobs.cancel'))) && call('DELETE', address);
    const isCut = new Blob([job.payload]).size < job.payload_bytes;
    return { id: job.id ?? '', cells: [
      [h('strong', {}, job.type ?? ''), h('div', {}, h('small', {}, job.id ?? ''))],
      [folded(job.payload), isCut && h('div', {}, h('small', {}, t('jobs.cut', { n: job.payload_bytes })))],
      [job.attempts ?? '–', job.max_attempts].filter((part) => part !== null).join(' / '),
      job.error && h('div', 'error', folded(job.error === 'the lease expired' ? t('jobs.expired') : said(job, 'error'))),
      when(job.at),
      isTended && actions(
        state === 'dead' && button(t('jobs.retry'), after(() => call('POST', `${address}/retry`))),
        state === 'delayed' && button(t('jobs.run'), after(() => call('POST', `${address}/run`))),
        button(t('jobs.cancel'), after(cancel), 'quiet')),
    ] };
  };
  const purge = async () => {
    if (!(await confirm(t('jobs.purge_them', { n: listing.total, state: t(`jobs.${state}`), name }), t('jobs.purge')))) return;
    toast(t('jobs.purged', { n: (await call('DELETE', `${queue}/${state}`)).purged }));
  };
  const retryAll = async () => toast(t('jobs.retried', { n: (await call('POST', `${queue}/dead/retry`)).retried }));
  return [
    h('div', 'row apart', h('h2', {}, `${name} · ${t(`jobs.${state}`)}`), watched && h('small', {}, t('jobs.read_only')),
      isTended && listing.total > 0 && actions(state === 'dead' && button(t('jobs.retry_all'), after(retryAll)), button(t('jobs.purge'), after(purge), 'danger'))),
    table(['job', 'payload', 'attempts', 'error', `at_${state}`].map((key) => t(`jobs.${key}`)).concat(t('displays.action')), listing.items.map(row), t('jobs.none')),
    pages(listing, turnTo),
  ];
}

/**
 * @param {import('../draft.js').Draft} [draft]
 * @returns {import('../main.js').View}
 */
export function queues(draft) {
  /** @type {Choice | undefined} */
  let choice;
  const refresh = () => Promise.all([overview.refresh(), jobs.refresh()]);
  const after = (/** @type {() => Promise<unknown>} */ action) => () => action().finally(refresh);
  const open = (/** @type {Choice} */ next) => {
    choice = next;
    return refresh();
  };

  const overview = live(async () => {
    const row = (/** @type {any} */ queue) => {
      const { name, watched, paused, error } = queue;
      const stage = (/** @type {string} */ state) => (queue[state] === null ? '–' : button(count(queue[state]), () => open({ name, watched, state, page: 1 }), {
        class: state === 'dead' && queue.dead ? 'count bad' : 'count',
        'aria-label': `${name} ${t(`jobs.${state}`)} ${queue[state]}`,
        'aria-pressed': String(choice?.name === name && choice?.watched === watched && choice?.state === state),
      }));
      const verb = paused ? 'resume' : 'pause';
      return { id: `${watched} ${name}`, cells: [
        [h('strong', {}, name), ' ', watched && badge(t('jobs.watched')), paused && badge(t('jobs.paused'), 'warn'), error && h('div', 'error', said(queue, 'error'))],
        ...STATES.map(stage),
        ...[queue.done, queue.failed].map((total) => (total === null ? '–' : count(total))),
        !watched && button(t(`jobs.${verb}`), after(() => call('POST', route`queues/${name}/${verb}`))),
      ] };
    };
    const headings = ['queue', ...STATES, 'done', 'failed'].map((key) => t(`jobs.${key}`)).concat(t('displays.action'));
    return [table(headings, (await call('GET', 'jobs')).items.map(row), t('queues.empty'))];
  });
  const jobs = live(async () => (choice ? jobsOf(choice, after, (page) => choice && open({ ...choice, page })) : [h('p', 'nothing', t('jobs.choose'))]));

  const watching = h('section', { class: 'card', hidden: !draft });
  const hear = (/** @type {import('../draft.js').News} */ news) => {
    if (draft && news === 'replaced') refill(watching, form({ draft, scope: 'watch', offers: { connection: () => draft.around.connections } }, [], draft.around.schema.properties, ['watch']));
  };
  hear('replaced');
  return { element: h('div', 'page stack', h('section', 'card', overview.element), h('section', 'card', jobs.element), watching), hear };
}

// The top bar's Undo, Redo, Discard and Publish, with the checks and conflicts that can stop a publication.

import { t } from '../shared/words.js';
import { ApiError, call, isOutage, messageOf, root, route } from './api.js';
import { confirm, dialog } from './dialogs.js';
import { reveal } from './editor/view.js';
import { reworded } from './error-messages.js';
import { unfinishedRows } from './form/entries.js';
import { has, isSame } from './json.js';
import { placeLabel } from './labels.js';
import { askToMerge } from './merge-dialog.js';
import { update } from './patch.js';
import { button, h, toast } from './ui.js';

/** @import { Draft } from './draft.js' */

/** @type {Record<string, string>} */
const TABS = {
  screens: 'screens',
  panels: 'screens',
  metrics: 'devices',
  devices: 'devices',
  groups: 'devices',
  mapping: 'messages',
  watch: 'queues',
};

/** How many of a publication's requests are under way. */
let openRequests = 0;

/**
 * The top bar says "Publishing…" until the server has answered.
 * @template T
 * @param {Draft} draft
 * @param {Promise<T>} answer
 */
function waitFor(draft, answer) {
  const count = (/** @type {number} */ change) => {
    openRequests += change;
    draft.notify('validated');
  };
  count(1);
  return answer.finally(() => count(-1));
}

/** @param {Draft} draft */
function listFaults(draft) {
  return dialog(t('publish.mend'), (close) =>
    draft.validation.faults.map((fault) => {
      const { path } = fault;
      const goThere = () => {
        close();
        location.hash = TABS[path[0]] ?? 'look';
        reveal(draft, path);
      };
      return h('p', {}, button(placeLabel(path, [draft.wall]), goThere, 'link'), ' ', reworded(fault));
    }),
  );
}

/**
 * @param {Draft} draft
 * @param {any} wall the one that was refused
 * @returns {Promise<unknown>}
 */
async function mergeWithLatest(draft, wall) {
  const latest = await waitFor(draft, call('GET', 'wall'));
  if (draft.adoptIfOwn(latest)) return isSame(latest.wall, wall) ? undefined : publish(draft, wall);
  const settle = await askToMerge(draft, latest);
  if (!settle) return;
  draft.rebase(latest, settle);
  toast(t('publish.combined'));
}

/**
 * Asks first, if a named display is on a screen that the wall deletes or renames.
 * @param {Draft} draft
 * @param {any} wall
 */
async function confirmRemovedScreens(draft, wall) {
  const gone = Object.keys(draft.published.wall.screens ?? {}).filter(
    (name) => !has(wall.screens, name) && !draft.isLocked(['screens', name]),
  );
  if (!gone.length) return true;
  /** @type {{ displays: { name: string, screen: string, sent_to?: string }[] }} */
  const { displays } = await waitFor(draft, call('GET', 'displays'));
  const names = displays.filter((display) => gone.includes(display.sent_to ?? display.screen)).map(({ name }) => name);
  return !names.length || confirm(t('publish.strands', { names: names.join(', ') }), t('publish.publish'));
}

/** @param {Draft} draft */
function announcePublished({ published: { revision }, screen }) {
  toast([
    t('publish.done', { revision: String(revision) }),
    h('a', { href: root + (screen && route`s/${screen}`), target: '_blank' }, t('publish.open')),
  ]);
}

/**
 * The answer was lost, and the wall may have arrived all the same. Says so once the server shows that it did.
 * @param {Draft} draft
 * @param {any} wall
 */
function awaitConfirmation(draft, wall) {
  const listener = () => {
    if (draft.unconfirmedWall === wall) return;
    draft.listeners.delete(listener);
    if (isSame(draft.published.wall, wall)) announcePublished(draft);
  };
  draft.unconfirmedWall = wall;
  draft.listeners.add(listener);
}

/**
 * @param {Draft} draft
 * @param {any} wall as it was when Publish was pressed. What is typed while a slow server is asked stays unpublished
 * @returns {Promise<unknown>}
 */
async function publish(draft, wall) {
  const follows = draft.published.revision;
  await waitFor(draft, draft.validate());
  // The validation covers only the latest changes. An earlier wall is validated by the server as it is published.
  if (unfinishedRows(wall).length || (wall === draft.wall && draft.validation.faults.length)) return listFaults(draft);
  if (!(await confirmRemovedScreens(draft, wall))) return;
  try {
    const { revision } = await waitFor(draft, call('PUT', 'wall', { revision: follows, wall }));
    draft.published = { revision, wall };
    draft.unconfirmedWall = undefined;
    draft.notify('validated');
    announcePublished(draft);
  } catch (error) {
    if (error instanceof ApiError && error.status === 409 && !error.reason) return mergeWithLatest(draft, wall);
    if (isOutage(error)) awaitConfirmation(draft, wall);
    toast(t(isOutage(error) ? 'publish.unconfirmed' : 'publish.failed', { reason: messageOf(error) }), 'failed');
  }
}

/**
 * @param {Draft} draft
 * @param {HTMLElement} bar
 */
export function publishing(draft, bar) {
  const discard = async () =>
    (await confirm(t('publish.lose'), t('publish.discard'))) && draft.replace(draft.published.wall);
  const draw = () => {
    const {
      isChanged,
      validation: { faults },
      published: { revision },
    } = draft;
    const settled = isChanged
      ? t('publish.changed')
      : revision
        ? t('publish.revision', { revision: String(revision) })
        : t('publish.never');
    const state = openRequests ? t('publish.sending') : settled;
    update(bar, [
      h(
        'span',
        isChanged ? 'state is-changed' : 'state',
        faults.length ? button(t('publish.faults', { n: faults.length }), () => listFaults(draft), 'link bad') : state,
      ),
      button(t('publish.undo'), () => draft.undo(), { disabled: !draft.past.length, title: 'Ctrl+Z' }),
      button(t('publish.redo'), () => draft.redo(), { disabled: !draft.future.length, title: 'Ctrl+Y' }),
      button(t('publish.discard'), discard, { disabled: !isChanged }),
      button(t('publish.publish'), () => openRequests || publish(draft, draft.wall), {
        class: 'primary',
        disabled: !isChanged,
      }),
    ]);
  };
  draft.listeners.add(draw);
  draw();

  addEventListener('beforeunload', (event) => {
    if (!draft.isChanged) return;
    event.preventDefault();
    event.returnValue = t('publish.lose');
  });
  addEventListener('keydown', (event) => {
    const key = event.key?.toLowerCase();
    const isTyping = event.target instanceof Element && event.target.closest('input, textarea, dialog');
    if (isTyping || !(event.ctrlKey || event.metaKey) || (key !== 'z' && key !== 'y')) return;
    event.preventDefault();
    if (key === 'z' && !event.shiftKey) draft.undo();
    else draft.redo();
  });
}

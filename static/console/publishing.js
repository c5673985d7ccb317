// Undo, and Publish with all that can stand in its way.

import { t } from '../words.js';
import { Refused, call, isOutage, messageOf, root, route } from './api.js';
import { askToCombine } from './combining.js';
import { confirm, dialog } from './dialogs.js';
import { reveal } from './editor/view.js';
import { unfinishedRows } from './form/entries.js';
import { isSame } from './json.js';
import { placeLabel } from './labels.js';
import { update } from './live.js';
import { reworded } from './mistakes.js';
import { button, h, toast } from './ui.js';

/** @typedef {import('./draft.js').Draft} Draft */

/** @type {Record<string, string>} */
const TABS = { screens: 'screens', panels: 'screens', metrics: 'devices', devices: 'devices', groups: 'devices', mapping: 'messages', watch: 'queues' };

/** @param {Draft} draft */
function listFaults(draft) {
  return dialog(t('publish.mend'), (close) => draft.verdict.faults.map((fault) => {
    const { path } = fault;
    const goThere = () => {
      close();
      location.hash = TABS[path[0]] ?? 'look';
      reveal(draft, path);
    };
    return h('p', {}, button(placeLabel(path, [draft.wall]), goThere, 'link'), ' ', reworded(fault));
  }));
}

/**
 * @param {Draft} draft
 * @returns {Promise<unknown>}
 */
async function meetOtherEditor(draft) {
  const latest = await call('GET', 'wall');
  if (draft.recognize(latest)) return draft.isChanged ? publish(draft) : undefined;
  const settle = await askToCombine(draft, latest);
  if (!settle) return;
  draft.rebase(latest, settle);
  toast(t('publish.combined'));
}

/**
 * Asks first, if a named display is on a screen that the draft deletes or renames.
 * @param {Draft} draft
 */
async function mayStrandDisplays(draft) {
  const gone = Object.keys(draft.published.wall.screens ?? {}).filter((name) => !draft.screenNames().includes(name));
  if (!gone.length) return true;
  /** @type {{ displays: { name: string, screen: string, sent_to?: string }[] }} */
  const { displays } = await call('GET', 'displays');
  const names = displays.filter((display) => gone.includes(display.sent_to ?? display.screen)).map(({ name }) => name);
  return !names.length || confirm(t('publish.strands', { names: names.join(', ') }), t('publish.publish'));
}

/** @param {Draft} draft */
function tellPublished({ published: { revision }, screen }) {
  toast([t('publish.done', { revision: String(revision) }), h('a', { href: root + (screen && route`s/${screen}`), target: '_blank' }, t('publish.open'))]);
}

/**
 * The answer was lost, and the wall may have arrived all the same. Says so once the server shows that it did.
 * @param {Draft} draft
 * @param {any} wall
 */
function awaitConfirmation(draft, wall) {
  const listener = () => {
    if (draft.offered === wall) return;
    draft.listeners.delete(listener);
    if (isSame(draft.published.wall, wall)) tellPublished(draft);
  };
  draft.offered = wall;
  draft.listeners.add(listener);
}

/**
 * @param {Draft} draft
 * @returns {Promise<unknown>}
 */
async function publish(draft) {
  await draft.judge();
  if (draft.verdict.faults.length) return listFaults(draft);
  if (!(await mayStrandDisplays(draft))) return;
  const { wall } = draft;
  // The editor may have typed on while the server was asked.
  if (unfinishedRows(wall).length) return publish(draft);
  try {
    const { revision } = await call('PUT', 'wall', { revision: draft.published.revision, wall });
    [draft.published, draft.offered] = [{ revision, wall }, undefined];
    draft.tell('judged');
    tellPublished(draft);
  } catch (error) {
    if (error instanceof Refused && error.status === 409 && !error.reason) return meetOtherEditor(draft);
    if (isOutage(error)) awaitConfirmation(draft, wall);
    toast(t(isOutage(error) ? 'publish.unconfirmed' : 'publish.failed', { reason: messageOf(error) }), 'failed');
  }
}

/**
 * @param {Draft} draft
 * @param {HTMLElement} bar
 */
export function publishing(draft, bar) {
  const discard = async () => (await confirm(t('publish.lose'), t('publish.discard'))) && draft.replace(draft.published.wall);
  const draw = () => {
    const { isChanged, verdict: { faults }, published: { revision } } = draft;
    const state = isChanged ? t('publish.changed') : revision ? t('publish.revision', { revision: String(revision) }) : t('publish.never');
    update(bar, [
      h('span', isChanged ? 'state is-changed' : 'state', faults.length ? button(t('publish.faults', { n: faults.length }), () => listFaults(draft), 'link bad') : state),
      button(t('publish.undo'), () => draft.travel(true), { disabled: !draft.past.length, title: 'Ctrl+Z' }),
      button(t('publish.redo'), () => draft.travel(false), { disabled: !draft.future.length, title: 'Ctrl+Y' }),
      button(t('publish.discard'), discard, { disabled: !isChanged }),
      button(t('publish.publish'), () => publish(draft), { class: 'primary', disabled: !isChanged }),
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
    draft.travel(key === 'z' && !event.shiftKey);
  });
}

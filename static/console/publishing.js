// Undo, and Publish with all that can stand in its way.

import { t } from '../words.js';
import { Refused, call, isOutage, messageOf, root, route } from './api.js';
import { confirm, dialog } from './dialogs.js';
import { reveal } from './editor/view.js';
import { update } from './live.js';
import { merge } from './merge.js';
import { reworded } from './mistakes.js';
import { button, h, phrase, toast } from './ui.js';

/** @typedef {import('./draft.js').Draft} Draft */

/** @type {Record<string, string>} */
const TABS = { screens: 'screens', panels: 'screens', metrics: 'devices', devices: 'devices', groups: 'devices', mapping: 'messages', watch: 'queues' };

/** @param {string[]} path */
const nameOf = ([section, entry]) => [phrase(`option.${section}`) ?? section, section !== 'playlist' && entry].filter(Boolean).join(' · ');

/** @param {Draft} draft */
function listFaults(draft) {
  return dialog(t('publish.mend'), (close) => draft.verdict.faults.map((fault) => {
    const { path } = fault;
    const goThere = () => {
      close();
      location.hash = TABS[path[0]] ?? 'look';
      reveal(draft, path);
    };
    return h('p', {}, button(nameOf(path), goThere, 'link'), ' ', reworded(fault));
  }));
}

/**
 * @param {Draft} draft
 * @returns {Promise<unknown>}
 */
async function meetOtherEditor(draft) {
  const latest = await call('GET', 'wall');
  if (draft.recognize(latest)) return draft.isChanged ? publish(draft) : undefined;
  const { clashes } = merge(draft.published.wall, draft.wall, latest.wall);
  const isWanted = await dialog(t('publish.refused'), (close) => [
    h('p', {}, t('publish.outdated', { revision: String(latest.revision) })),
    clashes.length > 0 && h('p', 'trouble warn', t('publish.clashes', { names: clashes.map(nameOf).join(', ') })),
    h('p', 'row end', button(t('console.cancel'), () => close()), button(t('publish.combine'), () => close(true), 'primary')),
  ]);
  if (!isWanted) return;
  draft.rebase(latest);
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
async function publish(draft) {
  await draft.judge();
  if (draft.verdict.faults.length) return listFaults(draft);
  if (!(await mayStrandDisplays(draft))) return;
  const { wall, screen } = draft;
  try {
    const { revision } = await call('PUT', 'wall', { revision: draft.published.revision, wall });
    [draft.published, draft.offered] = [{ revision, wall }, undefined];
    draft.tell('judged');
    toast([t('publish.done', { revision: String(revision) }), h('a', { href: root + (screen && route`s/${screen}`), target: '_blank' }, t('publish.open'))]);
  } catch (error) {
    if (error instanceof Refused && error.status === 409 && !error.reason) return meetOtherEditor(draft);
    if (isOutage(error)) draft.offered = wall;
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

// The console's entry point and frame: its tabs, what is wrong with the server, and the view that the address names.

import { runPage } from '../page/startup.js';
import { noticesOf } from '../page/status-notices.js';
import * as clock from '../shared/clock.js';
import { serverText, setWords, t } from '../shared/words.js';
import { boot, call, messageOf } from './api.js';
import { confirm } from './dialogs.js';
import { guardAgainstDoubleClicks } from './double-click.js';
import { Draft } from './draft.js';
import { editor } from './editor/view.js';
import { followWallsLanguage } from './editor/wall-words.js';
import { showFaults } from './form/faults.js';
import { live } from './live.js';
import { askAgainWhenSignedOut, loginPage } from './login.js';
import { publishing } from './publishing.js';
import { tables } from './tables/view.js';
import { setZone } from './time.js';
import { announceRecovery, button, fill, h } from './ui.js';
import { alarms } from './views/alarms.js';
import { devices } from './views/devices.js';
import { displays } from './views/displays.js';
import { health } from './views/health.js';
import { history } from './views/history.js';
import { look } from './views/look.js';
import { messages } from './views/messages.js';
import { notices } from './views/notices.js';
import { queues } from './views/queues.js';
import { revisions } from './views/revisions.js';

/** @import { DraftEvent } from './draft.js' */

/**
 * One tab's content, and its handler for changes of the draft.
 * @typedef {{ element: HTMLElement, onDraftEvent?: (draftEvent: DraftEvent) => void }} View
 */

/** @type {Record<string, (draft: Draft) => View>} */
const BUILDING = { screens: editor, look, devices, messages, revisions };
/**
 * These work while the wall's document cannot be read. They ask for the draft when they need it, since it may come
 * after they are in use, and drawing them anew would lose what has been clicked or typed.
 * @type {Record<string, (currentDraft: () => Draft | undefined) => View>}
 */
const RUNNING = { notices, tables, queues, alarms, history, displays, health };

const tabs = boot.role === 'admin' ? [...Object.keys(BUILDING), ...Object.keys(RUNNING)] : ['notices'];
const nav = h('nav');
const bar = h('div', 'publishing');
const main = h('main');
/** @type {Draft | undefined} */
let draft;
/** @type {View | undefined} */
let view;
let wasDown = false;

function openTab() {
  const name = tabs.find((tab) => `#${tab}` === location.hash) ?? tabs[0];
  for (const link of nav.querySelectorAll('a')) {
    link.setAttribute('aria-current', link.hash === `#${name}` ? 'page' : 'false');
  }
  view = RUNNING[name]?.(() => draft) ?? (draft && BUILDING[name](draft));
  fill(main, h('h1', 'unseen', t(`tab.${name}`)), view?.element ?? h('p', 'nothing', t('console.loading')));
  if (draft) showFaults(draft);
}

/** @param {number} revision the latest */
async function keepDraftCurrent(revision) {
  if (draft) {
    draft.setSurroundings(await call('GET', 'wall/surroundings'));
    const known = draft.published;
    if (revision === known.revision || (draft.isChanged && !draft.unconfirmedWall)) return;
    const latest = await call('GET', 'wall');
    if (known !== draft.published || draft.adoptIfOwn(latest) || draft.isChanged) return;
    // An open dialog holds what it was opened with, and would write that over the other editor's work unasked.
    if (!document.querySelector('dialog[open]')) draft.rebase(latest);
    return;
  }
  const opened = (draft = await Draft.open());
  opened.listeners.add((draftEvent) => {
    view?.onDraftEvent?.(draftEvent);
    showFaults(opened);
  });
  publishing(opened, bar);
  if (!view) return openTab();
  view.onDraftEvent?.('replaced');
  showFaults(opened);
}

async function statusNotices() {
  const answer = await call('GET', 'console/status').catch((error) => {
    wasDown = true;
    throw error;
  });
  const { at, utc_offset: offset, revision, status } = answer;
  if (wasDown && status.redis.state === 'up') announceRecovery();
  wasDown = status.redis.state !== 'up';
  clock.synchronize(at, true);
  clock.setUtcOffset(offset);
  setZone(answer.utc_offsets);
  const all = noticesOf({ status, link: 'online', heardAt: at, panels: new Map() });
  await keepDraftCurrent(revision).catch(
    (error) => all.length || all.push({ level: 'bad', headline: messageOf(error) }),
  );
  if (answer.copy_fault) {
    all.push({ level: 'warn', headline: t('console.no_copy'), detail: serverText(answer, 'copy_fault') });
  }
  return all.map(({ level, headline, detail }) => h('p', `trouble ${level}`, h('strong', {}, headline), ' ', detail));
}

async function signOut() {
  if (draft?.isChanged && !(await confirm(t('publish.lose'), t('door.sign_out')))) return;
  await call('DELETE', 'session');
  draft?.replace(draft.published.wall);
  location.reload();
}

function languageLink() {
  const other = document.documentElement.lang === 'en' ? 'zh' : 'en';
  const label = other === 'zh' ? '中文' : 'English';
  const link = h('a', { href: `?lang=${other}`, lang: other, onclick: () => (link.hash = location.hash) }, label);
  return link;
}

function start() {
  setWords(Object.assign({}, ...boot.words));
  followWallsLanguage(() => draft?.get(['language']), boot.other_words);
  document.title = t('console.title');
  guardAgainstDoubleClicks();
  if (boot.role) {
    fill(
      nav,
      tabs.map((tab) => h('a', { href: `#${tab}` }, t(`tab.${tab}`))),
    );
    const account = h(
      'div',
      'row account',
      languageLink(),
      boot.takes_sign_in && button(t('door.sign_out'), signOut, 'quiet'),
    );
    const alerts = h(
      'aside',
      { class: 'troubles', 'aria-label': t('tab.health') },
      boot.role === 'admin' && live(statusNotices, 3000).element,
    );
    fill(document.body, h('header', 'top', h('strong', 'brand', 'keywall'), nav, bar, account), alerts, main);
    askAgainWhenSignedOut();
    addEventListener('hashchange', openTab);
    openTab();
  } else {
    fill(document.body, loginPage(), h('footer', 'login', languageLink()));
  }
}

runPage(start);

// Runs the wall: passes the socket's messages to the stage, and replaces the stage when settings or screen change.

import { isKiosk, startKiosk } from '../page/kiosk.js';
import { fetchPage, framesNewSite, reloadOnceServerAnswers, setAddress } from '../page/navigation.js';
import * as clock from '../shared/clock.js';
import { readBoot } from '../shared/protocol.js';
import { Controls } from './controls.js';
import { DisplayReporter } from './display-reporter.js';
import { ScreenSelection } from './screen-selection.js';
import { Connection } from './socket.js';
import { Stage } from './stage.js';

/** @import { Boot, Message, ServerState } from '../shared/protocol.js' */

/** In a flood, the server sends each panel no more often than this. A lone change comes at once. */
const PACE_MS = 400;
const REFETCH_MS = 2000;
/** During a rolling upgrade, page and socket may come from different builds for a while. */
const UPGRADE_PACE_MS = 20000;

/** @type {ServerState} */
const serverState = { panels: new Map(), status: undefined, link: 'connecting', heardAt: 0 };
const connection = new Connection({ onMessage, onLost, onRefused: () => follow() });
const displayName = new URLSearchParams(location.search).get('name');
const reporter = displayName
  ? new DisplayReporter((picture) => connection.send({ type: 'painted', screen: stage.screen.name, ...picture }))
  : undefined;

const selection = new ScreenSelection(readBoot(document).screen);
const controls = new Controls({ stage: () => stage, selection, follow });

/** @type {Stage} */
let stage;
let isFetching = false;
/** What the last fetch was for, and when it ended. Only a repeat of the same fetch has to wait. */
let fetched = { aim: '', at: -Infinity };

export async function start() {
  const boot = readBoot(document);
  clock.synchronize(boot.now, true);
  await Stage.prepare(document);
  mount(boot);
  for (const event of ['resize', 'downloaded']) addEventListener(event, paint);
  if (isKiosk) startKiosk();
  controls.listen();
  tick();
  reporter?.keepReporting();
}

/** @param {Boot} boot */
function mount(boot) {
  clock.setUtcOffset(boot.utc_offset);
  stage?.dispose();
  stage = new Stage(boot, serverState, stage);
  connect();
  paint();
}

function connect() {
  const url = new URL('ws', stage.root);
  url.protocol = url.protocol.replace('http', 'ws');
  const token = new URLSearchParams(location.search).get('token');
  for (const [name, value] of Object.entries({
    screen: stage.boot.screen,
    name: displayName,
    token,
    pace: String(PACE_MS),
  })) {
    if (value) url.searchParams.set(name, value);
  }
  if (selection.sent !== null) url.searchParams.set('sent', selection.sent);
  connection.open(url.href);
}

/** @param {Message} message */
function onMessage(message) {
  if (message.type === 'reload') return void reloadOnceServerAnswers();
  if (message.type === 'show') return onSentToScreen(message.screen);
  if (message.at) clock.synchronize(message.at, message.type === 'hello' || message.type === 'beat');
  serverState.heardAt = clock.now();
  if (message.type === 'panel') {
    serverState.panels.set(message.id, message);
    stage.drawSoon(message.id);
  }
  if (message.type === 'status') {
    serverState.status = message;
    clock.setUtcOffset(message.utc_offset);
    stage.drawSoon();
    keepCurrent();
  }
  if (message.type === 'hello') {
    serverState.link = 'online';
    paint();
    reporter?.report();
  }
}

/** @param {string | null} screen */
function onSentToScreen(screen) {
  selection.send(screen);
  setAddress(selection.addressOf(stage.root, stage.boot.screen ?? ''));
  // The socket's address tells the server where the display was sent, so it has to be opened anew.
  connect();
}

function onLost() {
  serverState.link = 'offline';
  paint();
}

function paint() {
  stage.draw();
  controls.drawCaption();
  keepCurrent();
}

/** Once a second, on the second, for the clock and the ages. */
function tick() {
  setTimeout(tick, 1010 - (clock.now() % 1000));
  stage.drawSoon();
  controls.drawCaption();
  keepCurrent();
}

function keepCurrent() {
  const { status, link } = serverState;
  if (!status || link !== 'online') return;
  if (status.build !== stage.boot.build) {
    if (performance.now() > UPGRADE_PACE_MS || status.at > stage.boot.now) reloadOnceServerAnswers();
    return;
  }
  const wanted = selection.choices().find((name) => !name || stage.boot.all_screens.includes(name));
  const aim = `${status.layout} ${wanted}`;
  const isCurrent = status.layout === stage.boot.layout && wanted === (stage.boot.screen ?? '');
  if (!isCurrent && (aim !== fetched.aim || performance.now() - fetched.at > REFETCH_MS)) follow(aim);
}

/** Shows the selected screen with no reload. If that screen is gone, the next choice shows until it is back. */
async function follow(aim = '') {
  if (isFetching) return;
  isFetching = true;
  try {
    let refusal;
    for (const screen of selection.choices()) {
      const url = selection.addressOf(stage.root, screen);
      const answer = await fetchPage(url);
      if (answer.page) await swap(answer.page, url);
      refusal = answer.refusal;
      if (answer.status !== 404) break;
    }
    // The server's refusal page says why, and returns to the wall once it is allowed to.
    if (refusal) reloadOnceServerAnswers();
  } finally {
    isFetching = false;
    fetched = { aim, at: performance.now() };
  }
}

/**
 * @param {Document} page
 * @param {string} url
 */
async function swap(page, url) {
  const boot = readBoot(page);
  if (boot.build !== stage.boot.build) {
    setAddress(url);
    return reloadOnceServerAnswers();
  }
  if (boot.layout === stage.boot.layout && boot.screen === stage.boot.screen) return;
  await Stage.prepare(page).catch(reloadOnceServerAnswers);
  setAddress(url);
  if (framesNewSite(page)) return reloadOnceServerAnswers();
  Stage.adopt(page);
  // The server no longer updates the panels of other screens, so their data is dropped.
  for (const id of serverState.panels.keys()) {
    if (!stage.panels.has(id)) serverState.panels.delete(id);
  }
  mount(boot);
}

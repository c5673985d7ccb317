// What a person in front of the wall can do: change screens, hold a playlist, go back, and go full screen. People walk
// away from a remote, so a hold, and a kiosk's visit to another screen, end by themselves.

import { isKiosk } from '../page/kiosk.js';
import { listenToRemote } from '../page/remote.js';
import { add, setOrHide } from '../shared/dom.js';
import { phrase } from '../shared/translations.js';
import { joined, t } from '../shared/words.js';

/** @import { Button } from '../page/remote.js' */
/** @import { ScreenSelection } from './screen-selection.js' */
/** @import { Stage } from './stage.js' */

/** How long after the last key a hold or a visit ends. The phrases `remote.held` and `remote.visiting` state it. */
const RETURN_MS = 120000;
const CAPTION_MS = 4000;

/**
 * What the controls need from the wall.
 * @typedef {object} Wall
 * @property {() => Stage} stage the current one
 * @property {ScreenSelection} selection
 * @property {() => Promise<void>} follow shows the selected screen
 */

export class Controls {
  /** @param {Wall} wall */
  constructor(wall) {
    this.wall = wall;
    this.caption = add(document.body, 'p', 'remote-caption');
    this.caption.hidden = true;
    this.captionEndsAt = 0;
    this.returnTimer = 0;
  }

  listen() {
    listenToRemote((button) => this.press(button));
    addEventListener('click', ({ target }) => target instanceof HTMLButtonElement && setFullScreen(!isFullScreen()));
  }

  /** @private @param {Button} button */
  async press(button) {
    if (button === 'full_screen') return setFullScreen(!isFullScreen());
    clearTimeout(this.returnTimer);
    this.returnTimer = setTimeout(() => this.goBack(), RETURN_MS);
    if (button === 'back') await this.goBack();
    else if (button === 'ok') this.confirm();
    else await this.step(button === 'right' || button === 'down' ? 1 : -1);
    this.captionEndsAt = performance.now() + CAPTION_MS;
    this.drawCaption();
  }

  /** @private @param {number} step */
  async step(step) {
    const { selection } = this.wall;
    const stage = this.wall.stage();
    if (stage.boot.screens.length > 1) return stage.turn(step);
    const names = stage.boot.all_screens;
    if (names.length < 2) return;
    // A second press may come before the first one's screen has loaded.
    const from = selection.choices()[0] || stage.screen.name;
    const next = names[(names.indexOf(from) + step + names.length) % names.length];
    if (isKiosk) selection.visit(next);
    else selection.moveHome(next);
    await this.wall.follow();
  }

  /** @private */
  confirm() {
    const stage = this.wall.stage();
    if (stage.boot.screens.length > 1) stage.hold(!stage.isHeld);
    // A TV's browser goes full screen only in answer to a key, so this is the chance to hide its toolbar.
    if (outerHeight > innerHeight || screen.height > innerHeight) setFullScreen(true);
  }

  /** @private */
  async goBack() {
    const { selection } = this.wall;
    this.wall.stage().hold(false);
    if (selection.visited === null) return;
    selection.visit(null);
    await this.wall.follow();
  }

  /** Names the screen for a few seconds after a key. */
  drawCaption() {
    if (performance.now() >= this.captionEndsAt) return setOrHide(this.caption);
    const { selection } = this.wall;
    const { boot, screen, turnNumber, isHeld } = this.wall.stage();
    const takesTurns = boot.screens.length > 1;
    const place = t('remote.place', {
      name: phrase(screen.title ?? screen.name),
      n: 1 + (takesTurns ? turnNumber : boot.all_screens.indexOf(screen.name)),
      of: (takesTurns ? boot.screens : boot.all_screens).length,
    });
    setOrHide(
      this.caption,
      joined([
        place,
        takesTurns && t(isHeld ? 'remote.held' : 'remote.turning'),
        !takesTurns && selection.sent !== null && t('remote.sent'),
        selection.visited === screen.name && t('remote.visiting'),
      ]),
    );
  }
}

/**
 * Chromium before 71 has only the prefixed names.
 * @type {any}
 */
const page = document;

const isFullScreen = () => Boolean(page.fullscreenElement ?? page.webkitFullscreenElement);

/** @param {boolean} isWanted */
function setFullScreen(isWanted) {
  if (isWanted === isFullScreen()) return;
  const root = page.documentElement;
  const done = isWanted
    ? (root.requestFullscreen ?? root.webkitRequestFullscreen)?.call(root)
    : (page.exitFullscreen ?? page.webkitExitFullscreen).call(page);
  // A frame, or a TV, may refuse.
  done?.catch(() => {});
}

// Turns the keys of a remote control or a keyboard into buttons, and stops any of them from leaving the wall.

import { surface } from '../layout/surface.js';
import { isKiosk } from './kiosk.js';
import { setAddress } from './navigation.js';

/** @typedef {'left' | 'right' | 'up' | 'down' | 'ok' | 'back' | 'full_screen'} Button What a key means. */

/**
 * By code, since TVs give many of their keys no name.
 * @type {Record<number, Button>}
 */
const BY_CODE = {
  37: 'left',
  38: 'up',
  39: 'right',
  40: 'down',
  13: 'ok',
  23: 'ok', // Android
  29443: 'ok', // Samsung
  4: 'back', // Android
  8: 'back', // Backspace
  27: 'back', // Escape
  166: 'back', // a keyboard's or a USB remote's Back
  461: 'back', // LG
  10009: 'back', // Samsung
};
/** @type {Record<string, Button>} */
const BY_NAME = {
  Select: 'ok',
  GoBack: 'back',
  BrowserBack: 'back',
  XF86Back: 'back',
  f: 'full_screen',
  F: 'full_screen',
};

/** Marks the history entry that a kiosk stays on. */
const GUARD = 'guard';

/** @param {(button: Button) => void} press */
export function listenToRemote(press) {
  // Some TVs send no key for Back, and go back in the history instead.
  const guardsHistory = isKiosk && window.top === window;
  addEventListener('keydown', (event) => {
    const button = buttonOf(event);
    if (!button) return;
    event.preventDefault();
    if (!event.repeat) press(button);
  });
  if (!guardsHistory) return;
  guardHistory(() => press('back'));
  // A framed page that took the focus would get the keys.
  addEventListener('blur', () =>
    setTimeout(() => document.activeElement instanceof HTMLIFrameElement && document.activeElement.blur()),
  );
}

/** @param {KeyboardEvent} event */
function buttonOf({ key, keyCode, ctrlKey, metaKey, altKey, target }) {
  if (ctrlKey || metaKey || altKey) return undefined;
  const button = BY_NAME[key] ?? BY_CODE[keyCode];
  const scrolls = surface.isPhone && (button === 'up' || button === 'down');
  const clicks = button === 'ok' && target instanceof HTMLButtonElement;
  return scrolls || clicks || (isKiosk && button === 'full_screen') ? undefined : button;
}

/**
 * Keeps Back from leaving the wall: it lands on the wall's own earlier history entry, and the page steps forward again.
 * Adding an entry each time would not work, because a browser's Back button skips those that a page adds without a key
 * or a click.
 * @param {() => void} onBack
 */
function guardHistory(onBack) {
  addEventListener('popstate', () => {
    if (history.state !== GUARD) return history.forward();
    // The address may have changed while the other entry was the current one.
    setAddress();
    onBack();
  });
  if (history.state !== GUARD) history.pushState(GUARD, '');
}

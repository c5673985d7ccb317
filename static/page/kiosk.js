// Kiosk mode, for a display that nobody touches. It hides the cursor, stays awake, and shifts to avoid burn-in.

const SHIFT_EVERY_MS = 120000;
const SHIFTS = [
  [0, 0],
  [3, 1],
  [1, 3],
  [-2, 2],
  [-3, -1],
  [-1, -3],
  [2, -2],
];

export const isKiosk = !['0', 'false', null].includes(new URLSearchParams(location.search).get('kiosk'));

export function startKiosk() {
  const root = document.documentElement;
  root.toggleAttribute('data-kiosk', true);
  let shifts = 0;
  setInterval(() => {
    const [x, y] = SHIFTS[++shifts % SHIFTS.length];
    root.style.setProperty('--shift', `translate(${x}px, ${y}px)`);
  }, SHIFT_EVERY_MS);

  // The browser lets go of the lock whenever the page is hidden, and has none on plain HTTP.
  // eslint-disable-next-line floor/supported -- a browser without it is left to the TV's own settings
  const stayAwake = () => document.hidden || navigator.wakeLock?.request('screen').catch(() => {});
  document.addEventListener('visibilitychange', stayAwake);
  stayAwake();
}

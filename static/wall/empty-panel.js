// Draws an empty panel: a message for everyone, and hints on how to fill it for whoever is setting up.

import { fitText } from '../layout/fit.js';
import { rem } from '../layout/surface.js';
import { find, setText } from '../shared/dom.js';
import { t } from '../shared/words.js';

/** @import { Boot } from '../shared/protocol.js' */
/** @import { Caveats } from '../shared/rows.js' */

/**
 * Where the server is, and whether writing needs a token. `root` ends in a slash.
 * @typedef {{ root: string, needsToken: boolean }} Address
 */

const DEFAULT_ROOT = 'http://127.0.0.1:8080/';

/**
 * @param {Boot} boot
 * @returns {Address}
 */
export function addressOf(boot) {
  return { root: new URL(boot.root, location.href).href, needsToken: boot.needs_token };
}

/**
 * @param {HTMLElement} section
 * @param {Address} address
 */
export function mountEmpty(section, address) {
  const box = find(section, '.empty');
  const headline = find(box, 'strong');
  const kindsOwn = `${section.dataset.kind}.empty`;
  const usual = t(kindsOwn) === kindsOwn ? 'no_data' : kindsOwn;
  const hints = [...box.children].filter((child) => child !== headline);
  for (const hint of hints) hint.classList.add('hint');
  for (const example of box.querySelectorAll('.command')) {
    setText(example, command(/** @type {HTMLElement} */ (example), address));
  }
  let drawnFor = '';

  return (/** @type {Caveats['awaited_key']} */ key, /** @type {number} */ now) => {
    const text = section.dataset.empty ?? t(key ? `no_data.${key.period}` : usual);
    // Every period begins with no key.
    const isEarly = key !== undefined && now < key.due_at;
    const room = { width: box.clientWidth, height: box.clientHeight, most: 1.75 * rem(), least: rem() };
    const causes = JSON.stringify([room, key, isEarly]);
    if (drawnFor === causes) return;
    drawnFor = causes;
    if (key) setText(find(box, '.hint code'), key.name);
    fitText(headline, text, room);
    for (const hint of hints) hint.removeAttribute('hidden');
    // A hint that does not fit is hidden whole, since part of a command is of no use.
    for (const hint of [...hints].reverse()) {
      hint.toggleAttribute('hidden', isEarly || box.scrollHeight > box.clientHeight + 1);
    }
  };
}

/**
 * @param {HTMLElement} example
 * @param {Address} address
 */
function command(example, { root, needsToken }) {
  const { command: path, body, method = body ? '' : 'POST' } = example.dataset;
  if (!path) {
    const flags = [root !== DEFAULT_ROOT && `--url ${root.slice(0, -1)}`, needsToken && '--token TOKEN'];
    return (example.textContent ?? '').replace(/^keywall \w+/, (start) => [start, ...flags].filter(Boolean).join(' '));
  }
  // Anyone may count a page view.
  const token = needsToken && !path.startsWith('views/') && "-H 'Authorization: Bearer TOKEN'";
  return ['curl', method && `-X ${method}`, token, `${root}api/v1/${path}`, body && `-d '${body}'`]
    .filter(Boolean)
    .join(' ');
}

// The dialog in which pins are dragged onto a plan's picture.

import { serverText, t } from '../../shared/words.js';
import { call, messageOf, route } from '../api.js';
import { askName, dialog } from '../dialogs.js';
import { withLabels } from '../error-messages.js';
import { followDrag, on } from '../events.js';
import { isEqual } from '../json.js';
import { update } from '../patch.js';
import { button, fill, h, toast } from '../ui.js';
import { chooseUpload, uploadAddress } from '../uploads.js';

/** @import { Draft } from '../draft.js' */

/** @typedef {number[]} Place A pin's position, in percent of the picture from the left and from the top. */

/** @type {Record<string, Place>} */
const NUDGES = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const MOST_OFFERED = 60;
/** How far past the picture's edge a pin must be dragged to come off, in percent. */
const EDGE = 3;
/** What the wall takes for a picture that has no size of its own. */
const USUAL_ASPECT = 2;

const percent = (/** @type {number} */ value) => Math.round(Math.min(100, Math.max(0, value)) * 10) / 10;
/** The wall matches a pin to a row in any letter case. */
const folded = (/** @type {string} */ name) => name.trim().toLowerCase();

/**
 * The names of the panel's rows, as the preview has them after the panel's filters and groups.
 * @param {Draft} draft
 * @param {string} id
 * @returns {Promise<string[]>}
 */
async function rowNames(draft, id) {
  await draft.validate();
  const message = await call('GET', route`drafts/${draft.id}/panels/${id}`);
  if (!message.data?.items) throw new Error(withLabels(serverText(message)));
  // A pin goes by the name in the data, not by the one that is shown for it.
  const stored = new Map(
    Object.entries(draft.get(['panels', id, 'names']) ?? {}).map(([name, shown]) => [shown, name]),
  );
  return [
    ...new Set(message.data.items.map((/** @type {{ label: string }} */ { label }) => stored.get(label) ?? label)),
  ].filter(Boolean);
}

/** A picture with pins on it, and the names that wait to be placed. */
class PinBoard {
  /**
   * @param {string} address the picture's
   * @param {Record<string, Place>} pins
   */
  constructor(address, pins) {
    this.pins = new Map(Object.entries(pins));
    /** @type {string[]} */
    this.names = [];
    // The background element gets the picture's proportions, so that a percentage means the same in both.
    const onload = () =>
      this.background.style.setProperty(
        '--aspect',
        String(this.picture.naturalWidth / this.picture.naturalHeight || USUAL_ASPECT),
      );
    /** @type {HTMLImageElement} */
    this.picture = h('img', { alt: '', draggable: 'false', src: address, onload });
    this.background = h('div', 'background', this.picture);
    this.waiting = h('div', 'row waiting');
    this.search = h('input', {
      type: 'search',
      hidden: true,
      placeholder: t('console.search'),
      'aria-label': t('console.search'),
      oninput: () => this.drawWaiting(),
    });
    for (const name of this.pins.keys()) this.add(name);
    this.drawWaiting();
  }

  /** @param {string[]} names */
  offer(names) {
    this.names = names;
    this.search.hidden = names.length <= MOST_OFFERED;
    this.drawWaiting();
  }

  /** @private */
  drawWaiting() {
    const placed = new Set([...this.pins.keys()].map(folded));
    const another = async () => {
      const name = await askName(t('pins.another'), {
        check: (text) => placed.has(folded(text)) && t('mistake.taken'),
      });
      if (name) this.add(name).focus();
    };
    const chip = (/** @type {string} */ name) => {
      const onpointerdown = (/** @type {PointerEvent} */ event) => {
        event.preventDefault();
        this.drag(this.add(name), name, event, undefined);
      };
      return button(name, () => this.add(name).focus(), { class: 'chip', 'data-id': name, onpointerdown });
    };
    const wanted = this.names.filter(
      (name) => !placed.has(folded(name)) && folded(name).includes(folded(this.search.value)),
    );
    const more = wanted.length > MOST_OFFERED && h('small', {}, t('banner.more', { n: wanted.length - MOST_OFFERED }));
    update(this.waiting, [
      button(t('pins.another'), another, 'quiet'),
      ...wanted.slice(0, MOST_OFFERED).map(chip),
      more,
    ]);
  }

  /**
   * @private
   * @param {string} name
   */
  add(name) {
    const pin = h('button', { type: 'button', class: 'pin' }, h('span', {}, name));
    on(pin, 'pointerdown', (event) => this.drag(pin, name, event, this.pins.get(name)));
    on(pin, 'keydown', (event) => {
      const by = NUDGES[event.key];
      if (by) {
        this.move(
          pin,
          name,
          (this.pins.get(name) ?? []).map((part, axis) => part + by[axis] * (event.shiftKey ? 5 : 1)),
        );
      } else if (event.key === 'Delete' || event.key === 'Backspace') this.takeOff(pin, name);
      else return;
      event.preventDefault();
    });
    // New pins stand apart, so that none hides another.
    const { size } = this.pins;
    this.move(pin, name, this.pins.get(name) ?? [20 + (size % 5) * 15, 30 + (Math.floor(size / 5) % 5) * 12]);
    this.background.append(pin);
    this.drawWaiting();
    return pin;
  }

  /**
   * @private
   * @param {HTMLElement} pin
   * @param {string} name
   * @param {Place} place
   */
  move(pin, name, place) {
    const [x, y] = place.map(percent);
    this.pins.set(name, [x, y]);
    Object.assign(pin.style, { left: `${x}%`, top: `${y}%` });
  }

  /**
   * @private
   * @param {HTMLElement} pin
   * @param {string} name
   */
  takeOff(pin, name) {
    this.pins.delete(name);
    pin.remove();
    this.drawWaiting();
  }

  /**
   * @private
   * @param {HTMLElement} pin
   * @param {string} name
   * @param {PointerEvent} start
   * @param {Place | undefined} origin where it goes back to, unless it is new
   */
  drag(pin, name, start, origin) {
    let isOutside = false;
    const move = (/** @type {PointerEvent} */ { clientX, clientY }) => {
      const { left, top, width, height } = this.picture.getBoundingClientRect();
      const place = [((clientX - left) / width) * 100, ((clientY - top) / height) * 100];
      isOutside = place.some((part) => part < -EDGE || part > 100 + EDGE);
      pin.classList.toggle('is-leaving', isOutside);
      this.move(pin, name, place);
    };
    const end = (/** @type {boolean} */ isCancelled) => {
      pin.classList.remove('is-leaving');
      if (isCancelled && origin) this.move(pin, name, origin);
      else if (isCancelled || isOutside) this.takeOff(pin, name);
    };
    pin.focus({ preventScroll: true });
    followDrag(pin, start, { move, end });
  }
}

/**
 * Opens the dialog. Only Done keeps the pins, but after Esc a message offers to keep them all the same.
 * @param {Draft} draft
 * @param {string} id
 */
export async function placePins(draft, id) {
  const path = ['panels', id];
  const image = draft.get([...path, 'image']) ?? (await chooseUpload('picture'));
  if (!image) return;
  draft.set([...path, 'image'], image);

  const before = draft.get([...path, 'pins']);
  const board = new PinBoard(uploadAddress(draft, image), before ?? {});
  const help = h('small', {}, t('pins.help'));
  rowNames(draft, id).then(
    (names) => board.offer(names),
    (error) => fill(help, t('pins.no_names', { reason: messageOf(error) })),
  );
  const isDone = await dialog(
    t('pins.title'),
    (close) => [
      h('div', 'row apart', help, board.search),
      board.waiting,
      h('div', 'pinning', board.background),
      h(
        'p',
        'row end',
        button(t('console.cancel'), () => close()),
        button(t('console.done'), () => close(true), 'primary'),
      ),
    ],
    'large',
  );
  const pins = board.pins.size ? Object.fromEntries(board.pins) : undefined;
  const keep = () => draft.get(path) && draft.set([...path, 'pins'], pins);
  if (isDone) keep();
  else if (!isEqual(pins, before)) toast([t('pins.cancelled'), button(t('pins.keep'), keep, 'link')]);
}

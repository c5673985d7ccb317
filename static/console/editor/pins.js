// Dragging pins onto a plan.

import { t } from '../../words.js';
import { askName, dialog } from '../dialogs.js';
import { update } from '../live.js';
import { button, h } from '../ui.js';
import { chooseUpload, uploadAddress } from '../uploads.js';

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

const percent = (/** @type {number} */ value) => Math.round(Math.min(100, Math.max(0, value)) * 10) / 10;

/**
 * @param {import('../draft.js').Draft} draft
 * @param {string} id
 * @param {string[]} names of the source's first rows
 */
export async function placePins(draft, id, names) {
  const path = ['panels', id];
  const image = draft.get([...path, 'image']) ?? (await chooseUpload('picture'));
  if (!image) return;
  /** @type {Map<string, number[]>} */
  const pins = new Map(Object.entries(draft.get([...path, 'pins']) ?? {}));
  const picture = h('img', { alt: '', draggable: 'false', src: uploadAddress(draft, image) });
  const [ground, waiting] = [h('div', 'ground', picture), h('div', 'row')];

  const drawWaiting = () => {
    const another = async () => {
      const name = await askName(t('pins.another'), { check: (text) => pins.has(text) && t('mistake.taken') });
      if (name) addPin(name).focus();
    };
    const chip = (/** @type {string} */ name) => {
      const element = button(name, () => addPin(name).focus(), { class: 'chip', 'data-id': name });
      element.onpointerdown = (event) => {
        event.preventDefault();
        drag(addPin(name), name, event);
      };
      return element;
    };
    update(waiting, [...names.filter((name) => !pins.has(name)).map(chip), button(t('pins.another'), another, 'quiet')]);
  };
  const move = (/** @type {HTMLElement} */ pin, /** @type {string} */ name, /** @type {number[]} */ to) => {
    const [x, y] = to.map(percent);
    pins.set(name, [x, y]);
    Object.assign(pin.style, { left: `${x}%`, top: `${y}%` });
  };
  const takeOff = (/** @type {HTMLElement} */ pin, /** @type {string} */ name) => {
    pins.delete(name);
    pin.remove();
    drawWaiting();
  };
  const drag = (/** @type {HTMLElement} */ pin, /** @type {string} */ name, /** @type {PointerEvent} */ start) => {
    let isOutside = false;
    pin.focus();
    pin.setPointerCapture(start.pointerId);
    pin.onpointermove = ({ clientX, clientY }) => {
      if (Math.hypot(clientX - start.clientX, clientY - start.clientY) < 4) return;
      const { left, top, width, height } = picture.getBoundingClientRect();
      const to = [((clientX - left) / width) * 100, ((clientY - top) / height) * 100];
      isOutside = to.some((part) => part < -3 || part > 103);
      pin.classList.toggle('is-leaving', isOutside);
      move(pin, name, to);
    };
    pin.onpointerup = pin.onpointercancel = () => {
      pin.onpointermove = pin.onpointerup = pin.onpointercancel = null;
      if (isOutside) takeOff(pin, name);
    };
  };
  /** New pins stand apart, so that none hides another. */
  const addPin = (/** @type {string} */ name) => {
    const pin = h('button', { type: 'button', class: 'pin' }, h('span', {}, name));
    pin.onpointerdown = (event) => drag(pin, name, event);
    pin.onkeydown = (event) => {
      const [by, at] = [ARROWS[event.key], pins.get(name) ?? []];
      if (by) move(pin, name, at.map((part, axis) => part + by[axis] * (event.shiftKey ? 5 : 1)));
      else if (event.key === 'Delete' || event.key === 'Backspace') takeOff(pin, name);
      else return;
      event.preventDefault();
    };
    move(pin, name, pins.get(name) ?? [20 + (pins.size % 5) * 15, 30 + (Math.floor(pins.size / 5) % 5) * 12]);
    ground.append(pin);
    drawWaiting();
    return pin;
  };

  [...pins.keys()].forEach(addPin);
  drawWaiting();
  await dialog(t('pins.title'), (close) => [h('small', {}, t('pins.help')), waiting, h('div', 'pinning', ground), h('p', 'row end', button(t('console.done'), () => close(), 'primary'))], 'large');
  draft.set(path, { ...draft.get(path), image, pins: Object.fromEntries(pins) });
}

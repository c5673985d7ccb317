// The notices that staff post, from a desk or a phone.

import { t } from '../../words.js';
import { boot, call, isOutage, messageOf, route } from '../api.js';
import { confirm } from '../dialogs.js';
import { live } from '../live.js';
import { actions, badge, button, h, toast } from '../ui.js';

/** @typedef {{ id: string, text: string, start: number | null, end: number | null, clock: (string | null)[] }} Notice */

const MAX_CHARS = 500;

const readable = (/** @type {string} */ time) => time.replace('T', ' ');

/** Kept, so that a half-written notice outlasts a visit to another tab. @type {HTMLElement | undefined} */
let page;
/** @type {() => unknown} */
let resume;

/** @returns {import('../main.js').View} */
export function notices() {
  if (page) {
    queueMicrotask(resume);
    return { element: page };
  }
  const text = h('textarea', { rows: 4, required: true });
  const times = [h('input', { type: 'datetime-local' }), h('input', { type: 'datetime-local' })];
  const [mistake, clock, post] = [h('p', { class: 'mistake', role: 'alert' }), h('small'), h('button', 'primary')];
  const cancel = button(t('console.cancel'), () => edit());
  /** @type {Notice | undefined} */
  let edited;
  let wasOut = false;
  const edit = (/** @type {Notice | undefined} */ notice = undefined) => {
    edited = notice;
    text.value = notice?.text ?? '';
    times.forEach((input, index) => (input.value = notice?.clock[index] ?? ''));
    [mistake.textContent, post.textContent, cancel.hidden] = ['', t(notice ? 'notices.save' : 'notices.post'), !notice];
    if (notice) text.focus();
  };
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const [start, end] = times.map(({ value }) => value && `${readable(value).slice(0, 16)}:00`);
    post.disabled = true;
    try {
      await call(edited ? 'PUT' : 'POST', edited ? route`notices/${edited.id}` : 'notices', { text: text.value, start, end });
      edit();
      toast(t('notices.posted'));
    } catch (error) {
      [mistake.textContent, wasOut] = [messageOf(error), isOutage(error)];
    }
    post.disabled = false;
    board.refresh();
  };

  const board = live(async () => {
    /** @type {{ at: number, clock: string, is_placed: boolean, items: Notice[] }} */
    const { at, clock: now, is_placed: isPlaced, items } = await call('GET', 'notices');
    if (wasOut && mistake.textContent) mistake.textContent = t('console.back');
    wasOut = false;
    clock.textContent = t('notices.clock', { time: readable(now) });
    const card = (/** @type {Notice} */ notice) => {
      const state = (notice.end ?? Infinity) <= at ? 'ended' : (notice.start ?? 0) > at ? 'waiting' : 'showing';
      const span = notice.clock.map((time, index) => time && t(index ? 'notices.until' : 'notices.from', { time: readable(time) })).filter(Boolean).join(' ');
      const remove = async () => (await confirm(t('notices.take_down_it'), t('notices.take_down'))) && call('DELETE', route`notices/${notice.id}`).then(() => edited?.id === notice.id && edit());
      return h('article', { class: 'card stack', 'data-id': notice.id }, h('p', 'row', badge(t(`notices.${state}`), state === 'showing' ? 'good' : ''), h('small', {}, span)),
        h('p', 'written', notice.text), actions(button(t('console.edit'), () => edit(notice)), button(t('notices.take_down'), board.after(remove), 'danger')));
    };
    return [!isPlaced && h('p', 'trouble warn', t(boot.role === 'admin' ? 'notices.unplaced_admin' : 'notices.unplaced')), ...items.map(card), !items.length && h('p', 'nothing', t('notices.none'))];
  }, 3000);

  edit();
  const writing = h('form', { class: 'card stack', onsubmit }, h('label', 'field', t('notices.text', { n: MAX_CHARS }), text),
    h('div', 'halves', times.map((input, index) => h('label', 'field', t(index ? 'notices.end' : 'notices.start'), input))), clock, mistake, actions(post, cancel));
  page = h('div', 'page narrow stack', writing, board.element);
  resume = () => {
    board.element.replaceChildren();
    board.refresh();
  };
  return { element: page };
}

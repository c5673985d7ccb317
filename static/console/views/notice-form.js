// The form in which a notice is written or changed. It asks before it drops anything that was typed.

import { t } from '../../shared/words.js';
import { ApiError, call, isOutage, messageOf, route } from '../api.js';
import { confirm, dialog } from '../dialogs.js';
import { actions, button, h, toast } from '../ui.js';

/**
 * A posted notice. `clock` has its start and end in the wall's zone.
 * @typedef {{
 *   id: string,
 *   text: string,
 *   start: number | null,
 *   end: number | null,
 *   clock: (string | null)[],
 *   version: string,
 * }} Notice
 */

/** @typedef {{ text: string, times: string[] }} FieldValues What the form's fields hold. */

const MAX_CHARS = 500;
/** @type {FieldValues} */
const BLANK = { text: '', times: ['', ''] };

export const readable = (/** @type {string} */ time) => time.replace('T', ' ');

/** From when until when it shows. */
export const spanOf = (/** @type {Notice} */ { clock }) =>
  clock
    .map((time, index) => time && t(index ? 'notices.until' : 'notices.from', { time: readable(time) }))
    .filter(Boolean)
    .join(' ');

/** @returns {FieldValues} */
const valuesOf = (/** @type {Notice} */ { text, clock }) => ({ text, times: clock.map((time) => time ?? '') });

/**
 * @param {Notice} theirs
 * @returns {Promise<'mine' | 'both' | undefined>}
 */
function askAboutConflict(theirs) {
  return dialog(
    t('notices.conflict'),
    (close) => [
      h('p', {}, t('notices.theirs')),
      h('blockquote', 'outcome stack', h('p', 'written', theirs.text), h('small', {}, spanOf(theirs))),
      h(
        'p',
        'row end',
        button(t('console.go_back'), () => close()),
        button(t('notices.keep_both'), () => close('both')),
        button(t('notices.replace'), () => close('mine'), 'danger'),
      ),
    ],
    'medium',
  );
}

/** @param {() => unknown} onSent called after each attempt to save, whether or not it worked */
export function noticeForm(onSent) {
  const text = h('textarea', { rows: 4, required: true });
  const times = [h('input', { type: 'datetime-local' }), h('input', { type: 'datetime-local' })];
  const mistake = h('p', { class: 'mistake', role: 'alert' });
  const clock = h('small');
  const asideNote = h('p', { class: 'trouble warn', role: 'status' }, t('notices.set_aside'));
  // The first half of a double click may bring back a notice that was set aside, which the second must not post.
  const post = h('button', {
    class: 'primary',
    onclick: (/** @type {MouseEvent} */ event) => event.detail > 1 && event.preventDefault(),
  });
  const cancel = button(t('console.cancel'), () => finish());
  /**
   * The notice that is being changed, as it was read.
   * @type {Notice | undefined}
   */
  let edited;
  /**
   * A half-written new notice, which comes back after the change.
   * @type {FieldValues | undefined}
   */
  let setAside;
  let wasDown = false;

  /** @returns {FieldValues} */
  const written = () => ({ text: text.value, times: times.map(({ value }) => value) });
  const isTouched = () => JSON.stringify(written()) !== JSON.stringify(edited ? valuesOf(edited) : BLANK);

  /**
   * @param {Notice | undefined} notice
   * @param {FieldValues} values
   */
  const show = (notice, values) => {
    edited = notice;
    text.value = values.text;
    times.forEach((input, index) => (input.value = values.times[index]));
    mistake.textContent = '';
    post.textContent = t(notice ? 'notices.save' : 'notices.post');
    cancel.hidden = !notice && !setAside;
    asideNote.hidden = !setAside;
  };
  const finish = () => {
    const values = setAside ?? BLANK;
    setAside = undefined;
    show(undefined, values);
  };
  const goOnAsNew = () => {
    show(undefined, written());
    mistake.textContent = t('notices.gone');
  };

  const edit = async (/** @type {Notice} */ notice) => {
    if (!isTouched() || edited?.id !== notice.id) {
      if (isTouched() && !edited && !setAside) setAside = written();
      else if (isTouched() && !(await confirm(t('notices.lose'), t('publish.discard')))) return;
      show(notice, valuesOf(notice));
    }
    text.focus();
  };
  const noteRemoval = (/** @type {string} */ id) => {
    if (edited?.id !== id) return;
    if (isTouched()) goOnAsNew();
    else finish();
  };

  /** A time that was not touched keeps its seconds, and its side of an hour that the end of summer time repeats. */
  const timeToSend = (/** @type {HTMLInputElement} */ { value }, /** @type {number} */ index) => {
    if (edited && value === edited.clock[index]) return index ? edited.end : edited.start;
    return value && `${readable(value).slice(0, 16)}:00`;
  };
  /**
   * @param {{ id: string, version: string } | undefined} replaced
   * @returns {Promise<void>}
   */
  const send = async (replaced) => {
    const [start, end] = times.map(timeToSend);
    try {
      await call(replaced ? 'PUT' : 'POST', replaced ? route`notices/${replaced.id}` : 'notices', {
        text: text.value,
        start,
        end,
        version: replaced?.version,
      });
    } catch (error) {
      if (replaced && error instanceof ApiError && [404, 409].includes(error.status)) {
        return settleConflict(replaced.id);
      }
      throw error;
    }
    finish();
    toast(t('notices.posted'));
  };
  const settleConflict = async (/** @type {string} */ id) => {
    /** @type {{ items: Notice[] }} */
    const { items } = await call('GET', 'notices');
    const theirs = items.find((notice) => notice.id === id);
    if (!theirs) return goOnAsNew();
    const answer = await askAboutConflict(theirs);
    if (answer) await send(answer === 'mine' ? theirs : undefined);
  };
  const setBusy = (/** @type {boolean} */ isBusy) => {
    post.disabled = isBusy;
    for (const field of [text, ...times]) field.readOnly = isBusy;
  };
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    setBusy(true);
    await send(edited).catch((error) => {
      mistake.textContent = messageOf(error);
      wasDown = isOutage(error);
    });
    setBusy(false);
    onSent();
  };

  /** @param {string} time on the wall's clock, which the server has just told */
  const showClock = (time) => {
    if (wasDown && mistake.textContent) mistake.textContent = t('console.back');
    wasDown = false;
    clock.textContent = t('notices.clock', { time: readable(time) });
  };

  addEventListener('beforeunload', (event) => (isTouched() || setAside) && event.preventDefault());
  finish();
  const element = h(
    'form',
    { class: 'card stack', onsubmit },
    asideNote,
    h('label', 'field', t('notices.text', { n: MAX_CHARS }), text),
    h(
      'div',
      'halves',
      times.map((input, index) => h('label', 'field', t(index ? 'notices.end' : 'notices.start'), input)),
    ),
    clock,
    mistake,
    actions(post, cancel),
  );
  return { element, edit, noteRemoval, showClock };
}

// The login form, shown at first and again when a session ends in the middle of the work.

import { t } from '../shared/words.js';
import { boot, call, messageOf } from './api.js';
import { dialog } from './dialogs.js';
import { h } from './ui.js';

/** @param {() => void} then */
function signInForm(then) {
  const input = h('input', { type: 'password', autocomplete: 'current-password', required: true, autofocus: true });
  const mistake = h('p', { class: 'mistake', role: 'alert' });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    mistake.textContent = '';
    call('POST', 'session', { token: input.value }).then(then, (error) => (mistake.textContent = messageOf(error)));
  };
  return h(
    'form',
    { class: 'stack', onsubmit },
    h('label', 'field', t('door.token'), input),
    mistake,
    h('button', 'primary', t('door.sign_in')),
  );
}

export function loginPage() {
  const content = boot.takes_sign_in
    ? [signInForm(() => location.reload())]
    : [h('p', {}, t('door.off')), h('code', {}, 'keywall serve --admin-token TOKEN')];
  return h('main', 'login card stack', h('h1', {}, t('console.title')), content);
}

export function askAgainWhenSignedOut() {
  let isAsking = false;
  addEventListener('signed-out', async () => {
    if (isAsking) return;
    isAsking = true;
    await dialog(t('door.sign_in'), (close) => [h('p', {}, t('door.again')), signInForm(() => close())]);
    isAsking = false;
  });
}

// The form for a screen's own settings, with the address at which displays find it.

import { t } from '../../shared/words.js';
import { root, route } from '../api.js';
import { askName, confirm } from '../dialogs.js';
import { withFaultSlot } from '../form/faults.js';
import { form } from '../form/form.js';
import { listOf } from '../json.js';
import { button, h } from '../ui.js';
import { copyScreen, renameScreen } from './screens.js';

/** @import { Draft } from '../draft.js' */

/** @param {Draft} draft */
export function screenForm(draft) {
  const name = draft.screen;
  const path = ['screens', name];
  const address = `${root}s/${name}`;
  const atRoot = listOf(draft.get(['playlist', 'screens']) ?? draft.screenNames()[0]);
  const check = (/** @type {string} */ text) => {
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_-]{0,39}$/u.test(text)) return t('mistake.name');
    // A JavaScript object lists names of digits first, which would change which screen is at `/`.
    if (/^\d+$/.test(text)) return t('mistake.digits');
    return text !== name && draft.screenNames().includes(text) && t('mistake.taken');
  };
  const rename = async () => {
    const next = await askName(t('editor.rename'), { value: name, check });
    if (next) renameScreen(draft, next);
  };
  const remove = async () =>
    (await confirm(t('editor.delete_screen', { name }), t('console.delete'))) && renameScreen(draft);
  const turns = listOf(draft.get(['playlist', 'screens']));
  // A playlist of one screen only says which is at the main address, so it is replaced. A longer one is added to.
  const showAtRoot = () => draft.set(['playlist', 'screens'], turns.length > 1 ? [...turns, name] : [name]);
  const isLocked = draft.isLocked(path);
  return [
    withFaultSlot(h('header', 'stack', h('h2', {}, t('editor.screen', { name }))), () => path),
    isLocked
      ? h(
          'p',
          'locked',
          t('form.locked'),
          button(t('form.edit_copy'), () => copyScreen(draft), 'primary'),
        )
      : h(
          'p',
          'row',
          button(t('editor.rename'), rename),
          button(t('editor.copy'), () => copyScreen(draft)),
          button(t('console.delete'), remove, 'danger'),
        ),
    form(
      { draft, scope: 'screens' },
      path,
      draft.surroundings.schema.properties.screens.additionalProperties.properties,
      ['title', 'theme', 'lights', 'banner', 'canvas'],
    ),
    h(
      'section',
      'stack',
      h('h3', {}, t('editor.address')),
      h('a', { href: root + route`s/${name}`, target: '_blank' }, address),
      h('small', {}, t(atRoot.includes(name) ? 'editor.at_root' : 'editor.not_at_root', { root })),
      !atRoot.includes(name) &&
        !draft.isLocked(['playlist']) &&
        h('p', {}, button(t(turns.length > 1 ? 'editor.add_to_playlist' : 'editor.show_at_root'), showAtRoot)),
    ),
    h('small', {}, t('editor.choose_panel')),
  ];
}

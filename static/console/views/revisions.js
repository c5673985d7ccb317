// Earlier revisions, moving a wall to another site, and the uploads.

import { t } from '../../words.js';
import { call, root } from '../api.js';
import { confirm } from '../dialogs.js';
import { live } from '../live.js';
import { actions, badge, button, h, table, toast, when } from '../ui.js';
import { fileButton, gallery } from '../uploads.js';

/**
 * @param {import('../draft.js').Draft} draft
 * @returns {import('../main.js').View}
 */
export function revisions(draft) {
  const mayReplace = (/** @type {string} */ deed) => !draft.isChanged || confirm(t('revisions.replaces'), deed);
  const review = (/** @type {unknown} */ wall, note = '') => {
    draft.replace(wall);
    location.hash = 'screens';
    toast(`${t(draft.isChanged ? 'revisions.review' : 'revisions.same')} ${note}`);
  };
  const list = live(async () => {
    const row = (/** @type {{ revision: number, at: number }} */ { revision, at }, /** @type {number} */ index) => {
      const restore = async () => (await mayReplace(t('revisions.restore'))) && review((await call('GET', `wall/revisions/${revision}`)).wall);
      return { id: String(revision), cells: [String(revision), when(at), index ? button(t('revisions.restore'), restore) : badge(t('revisions.current'), 'good')] };
    };
    return [table(['revisions.number', 'revisions.at', 'displays.action'].map((key) => t(key)), (await call('GET', 'wall/revisions')).items.map(row), t('publish.never'))];
  }, 5000);
  const uploads = gallery(() => true);
  const importWall = async (/** @type {File} */ file) => {
    if (!(await mayReplace(t('revisions.import')))) return;
    const { wall, left_out: leftOut } = await call('POST', 'wall/import', file).catch((error) => {
      throw error.detail?.startsWith('invalid JSON') ? new Error(t('mistake.bundle')) : error;
    });
    review(wall, leftOut.length ? t('revisions.left_out', { names: leftOut.join(', ') }) : '');
  };
  const moving = h('section', 'card stack', h('h2', {}, t('revisions.move')), h('small', {}, t('revisions.move_help')),
    actions(h('a', { class: 'button', href: `${root}api/v1/wall/export`, download: 'keywall-wall.json' }, t('revisions.export')), fileButton(t('revisions.import'), '.json', importWall)));
  const element = h('div', 'page halves', h('section', 'card stack', h('h2', {}, t('revisions.title')), list.element),
    h('div', 'stack', moving, h('section', 'card stack', h('h2', {}, t('uploads.title')), uploads.element)));
  return { element };
}

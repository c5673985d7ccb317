// The Revisions tab: earlier revisions, export and import, and the uploads.

import { t } from '../../shared/words.js';
import { call } from '../api.js';
import { confirm } from '../dialogs.js';
import { unfinishedRows, withoutUnfinishedRows } from '../form/entries.js';
import { placeLabel } from '../labels.js';
import { live } from '../live.js';
import { when } from '../time.js';
import { actions, badge, button, h, table, toast } from '../ui.js';
import { fileButton, gallery } from '../uploads.js';

/** @import { Draft } from '../draft.js' */
/** @import { View } from '../main.js' */

/** Time enough for the browser to have saved an exported file. */
const DOWNLOAD_MS = 60000;

/**
 * @param {Draft} draft
 * @returns {View}
 */
export function revisions(draft) {
  const mayReplace = (/** @type {string} */ actionLabel) =>
    !draft.isChanged || confirm(t('revisions.replaces'), actionLabel);
  const review = (/** @type {unknown} */ wall, note = '') => {
    draft.replace(wall);
    location.hash = 'screens';
    toast(`${t(draft.isChanged ? 'revisions.review' : 'revisions.same')} ${note}`);
  };
  const list = live(async () => {
    const row = (/** @type {{ revision: number, at: number }} */ { revision, at }, /** @type {number} */ index) => {
      const restore = async () =>
        (await mayReplace(t('revisions.restore'))) && review((await call('GET', `wall/revisions/${revision}`)).wall);
      return {
        id: String(revision),
        cells: [
          String(revision),
          when(at),
          index ? button(t('revisions.restore'), restore) : badge(t('revisions.current'), 'good'),
        ],
      };
    };
    return [
      table(
        ['revisions.number', 'revisions.at', 'displays.action'].map((key) => t(key)),
        (await call('GET', 'wall/revisions')).items.map(row),
        t('publish.never'),
      ),
    ];
  }, 5000);
  const uploads = gallery(() => true);
  const importWall = async (/** @type {File} */ file) => {
    if (!(await mayReplace(t('revisions.import')))) return;
    const { wall, left_out: leftOut } = await call('POST', 'wall/import', file);
    review(wall, leftOut.length ? t('revisions.left_out', { names: leftOut.join(', ') }) : '');
  };
  const exportWall = async () => {
    const bundle = await call('POST', 'wall/export', { wall: withoutUnfinishedRows(draft.wall) });
    const address = URL.createObjectURL(new Blob([JSON.stringify(bundle)], { type: 'application/json' }));
    h('a', { href: address, download: 'keywall-wall.json' }).click();
    setTimeout(() => URL.revokeObjectURL(address), DOWNLOAD_MS);
    const names = [...bundle.left_out, ...unfinishedRows(draft.wall).map(({ path }) => placeLabel(path, [draft.wall]))];
    const leftOut = names.length > 0 && t('revisions.left_out', { names: names.join(', ') });
    toast([t(draft.isChanged ? 'revisions.exported_draft' : 'revisions.exported'), leftOut].filter(Boolean).join(' '));
  };
  const moving = h(
    'section',
    'card stack',
    h('h2', {}, t('revisions.move')),
    h('small', {}, t('revisions.move_help')),
    actions(button(t('revisions.export'), exportWall), fileButton(t('revisions.import'), '.json', importWall)),
  );
  const element = h(
    'div',
    'page halves',
    h('section', 'card stack', h('h2', {}, t('revisions.title')), list.element),
    h('div', 'stack', moving, h('section', 'card stack', h('h2', {}, t('uploads.title')), uploads.element)),
  );
  return { element };
}

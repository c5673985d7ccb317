// The Notices tab: the notices that staff post, from a desk or a phone.

import { t } from '../../shared/words.js';
import { boot, call, route } from '../api.js';
import { confirm } from '../dialogs.js';
import { live } from '../live.js';
import { actions, badge, button, h } from '../ui.js';
import { noticeForm, spanOf } from './notice-form.js';

/** @import { View } from '../main.js' */
/** @import { Notice } from './notice-form.js' */

/**
 * Kept, so that a half-written notice outlasts a visit to another tab.
 * @type {{ element: HTMLElement, restart: () => unknown } | undefined}
 */
let kept;

/** @returns {View} */
export function notices() {
  if (kept) {
    kept.restart();
    return { element: kept.element };
  }
  const form = noticeForm(() => board.refresh());
  const takeDown = async (/** @type {Notice} */ { id }) => {
    if (!(await confirm(t('notices.take_down_it'), t('notices.take_down')))) return;
    await call('DELETE', route`notices/${id}`);
    form.noteRemoval(id);
  };
  const board = live(async () => {
    /** @type {{ at: number, clock: string, is_placed: boolean, items: Notice[] }} */
    const { at, clock, is_placed: isPlaced, items } = await call('GET', 'notices');
    form.showClock(clock);
    const card = (/** @type {Notice} */ notice) => {
      const state = (notice.end ?? Infinity) <= at ? 'ended' : (notice.start ?? 0) > at ? 'waiting' : 'showing';
      return h(
        'article',
        { class: 'card stack', 'data-id': notice.id },
        h('p', 'row', badge(t(`notices.${state}`), state === 'showing' ? 'good' : ''), h('small', {}, spanOf(notice))),
        h('p', 'written', notice.text),
        actions(
          button(t('console.edit'), () => form.edit(notice)),
          button(
            t('notices.take_down'),
            board.after(() => takeDown(notice)),
            'danger',
          ),
        ),
      );
    };
    return [
      !isPlaced && h('p', 'trouble warn', t(boot.role === 'admin' ? 'notices.unplaced_admin' : 'notices.unplaced')),
      ...items.map(card),
      !items.length && h('p', 'nothing', t('notices.none')),
    ];
  }, 3000);
  kept = { element: h('div', 'page narrow stack', form.element, board.element), restart: board.restart };
  return { element: kept.element };
}

// The Look tab: the form for the wall's look and its playlist, beside a preview.

import { t } from '../../shared/words.js';
import { Preview } from '../editor/preview.js';
import { form } from '../form/form.js';
import { h, refill } from '../ui.js';

/** @import { Draft, DraftEvent } from '../draft.js' */
/** @import { View } from '../main.js' */

/**
 * @param {Draft} draft
 * @returns {View}
 */
export function look(draft) {
  const preview = new Preview(draft);
  const side = h('aside', { class: 'side card', 'aria-label': t('editor.settings') });
  const onDraftEvent = (/** @type {DraftEvent} */ draftEvent) => {
    preview.draw();
    if (draftEvent !== 'replaced') return;
    const { properties } = draft.surroundings.schema;
    const names = [
      ...Object.keys(properties).filter((name) => properties[name]['x-group'] === 'look'),
      'timezone',
      'shifts',
      'playlist',
      'translations',
    ];
    const offers = {
      screens: () => draft.screenNames(),
      'translations.key': () => ['zh', 'en'].map((tag) => [tag, t(`value.${tag}`)]),
    };
    refill(side, h('h2', {}, t('tab.look')), form({ draft, scope: 'look', offers }, [], properties, names));
  };
  onDraftEvent('replaced');
  return { element: h('div', 'editor', preview.element, side), onDraftEvent };
}

// The part of a panel's form for its query or its path, with what the server answered.

import { t } from '../../shared/words.js';
import { messageOf } from '../api.js';
import { button, fill, h } from '../ui.js';
import { isSourceFailure, sampleNow, sampleOnce } from './samples.js';
import { panelOf } from './screens.js';
import { partialNote } from './source-detail.js';
import { hasBody, questionOf } from './source-options.js';

/** @import { Draft } from '../draft.js' */
/** @import { Sampling } from './samples.js' */

/**
 * A failure that is not the source's is a mistake in the draft, and shows at its own field.
 * @param {Sampling} sampling
 */
function outcomeOf({ sample, failure }) {
  if (sample) return [h('small', {}, t('picker.rows', { n: sample.length ?? 0 })), partialNote(sample)];
  if (failure) return [isSourceFailure(failure) && h('p', 'trouble', messageOf(failure))];
  return [h('small', {}, t('picker.asking'))];
}

/**
 * @param {Draft} draft
 * @param {string} id
 * @param {HTMLElement} field the form's field for `sql` or `path`
 */
export function questionForm(draft, id, field) {
  const panel = panelOf(draft, id);
  if (hasBody(panel)) return h('div', 'stack wide', field, h('small', {}, t('editor.has_body')));
  const outcome = h('div', { role: 'status' });
  const hasQuestion = questionOf(panel) !== undefined;
  if (hasQuestion) {
    const sampling = sampleOnce(panel);
    fill(outcome, outcomeOf(sampling));
    sampling.finished.then(() => fill(outcome, outcomeOf(sampling)));
  }
  const run = () => {
    const current = panelOf(draft, id);
    if (questionOf(current) !== undefined) sampleNow(current);
    // The whole form offers the fields of the new answer.
    draft.changed('replaced');
  };
  return h('div', 'stack wide', field, h('div', 'running', button(t('picker.run'), run), outcome));
}

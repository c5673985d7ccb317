// The warnings about cells that are in doubt.

import { t } from '../../shared/words.js';
import { dialog } from '../dialogs.js';
import { button, h } from '../ui.js';
import { mendedText } from './doubts.js';

/** @import { Cells, Place } from './cells.js' */
/** @import { DoubtKind, Doubts } from './doubts.js' */

/**
 * Says what is wrong, with the first such cell as the example.
 * @param {Cells} cells
 * @param {DoubtKind} kind
 * @param {Place[]} places
 */
function sentence(cells, kind, places) {
  const [{ row, column }] = places;
  const text = cells[row][column];
  const more = places.length > 1 ? ` ${t('tables.doubt.more', { n: places.length - 1 })}` : '';
  return (
    t(`tables.doubt.${kind}`, { row: String(row), text: text.slice(0, 40), mended: mendedText(kind, text) }) + more
  );
}

/**
 * @param {Cells} cells
 * @param {Doubts} doubts
 * @param {{ show: (places: Place[]) => unknown, mend: (kind: DoubtKind, places: Place[]) => unknown }} actions
 */
export function doubtNotes(cells, doubts, { show, mend }) {
  return [...doubts].map(([kind, places]) =>
    h(
      'p',
      { class: 'trouble warn row', 'data-doubt': kind },
      h('span', 'grow', sentence(cells, kind, places)),
      button(t('tables.doubt.show'), () => show(places)),
      // Lost digits can only be typed again.
      kind !== 'lost' && button(t(`tables.mend.${kind}`), () => mend(kind, places)),
    ),
  );
}

/**
 * Asks before a save, about the doubts of which there are more than in the saved table.
 * @param {Cells} cells
 * @param {Doubts} doubts
 * @param {Doubts} accepted
 * @returns {Promise<boolean | undefined>}
 */
export async function acceptsDoubts(cells, doubts, accepted) {
  const fresh = [...doubts].filter(([kind, places]) => places.length > (accepted.get(kind)?.length ?? 0));
  if (!fresh.length) return true;
  return dialog(t('tables.doubt.title'), (close) => [
    ...fresh.map(([kind, places]) => h('p', {}, sentence(cells, kind, places))),
    h(
      'p',
      'row end',
      button(t('console.go_back'), () => close()),
      button(t('tables.doubt.save'), () => close(true), 'danger'),
    ),
  ]);
}

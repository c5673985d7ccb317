// The dialog in which an editor combines their changes with a revision that someone else has published.

import { t } from '../shared/words.js';
import { dialog } from './dialogs.js';
import { UPLOAD_PREFIX } from './edits.js';
import { getIn, isEqual, isTable, only } from './json.js';
import { panelTitle, placeLabel, valueText } from './labels.js';
import { button, fill, h, refill } from './ui.js';
import { uploadAddress } from './uploads.js';

/** @import { Draft } from './draft.js' */
/** @import { Published } from './edits.js' */
/** @import { Grid } from './editor/grid.js' */
/** @import { Conflict, Settle, Side } from './merge/values.js' */

/** @type {Side[]} */
const SIDES = ['mine', 'theirs'];

const keyOf = (/** @type {Conflict} */ { path, of }) => JSON.stringify([of, path]);

/**
 * A small picture of a layout.
 * @param {Grid} grid
 * @param {any[]} walls
 */
function sketch({ rows, columns, boxes }, walls) {
  return h(
    'span',
    'sketch',
    [...boxes].map(([id, [top, left, bottom, right]]) => {
      const cell = h('span', {}, panelTitle(id, walls.map((wall) => getIn(wall, ['panels', id])).find(Boolean)));
      const percent = (/** @type {number} */ part, /** @type {number} */ whole) => `${(100 * part) / whole}%`;
      Object.assign(cell.style, {
        top: percent(top, rows),
        left: percent(left, columns),
        height: percent(bottom - top, rows),
        width: percent(right - left, columns),
      });
      return cell;
    }),
  );
}

/**
 * Shows one editor's version of the thing in conflict.
 * @param {Draft} draft
 * @param {Conflict} conflict
 * @param {Side} side
 * @param {any[]} walls in which to look for panels' titles, that side's first
 */
function shown(draft, conflict, side, walls) {
  const { path, of, mine, theirs } = conflict;
  const value = conflict[side];
  const name = path[path.length - 1];
  if (of === 'layout') return sketch(value, walls);
  if (of === 'removal') return t(value ? 'merge.keep' : 'merge.remove');
  if (String(value).startsWith(UPLOAD_PREFIX) && !Array.isArray(value) && name !== 'geojson') {
    return h('img', { class: 'thumb', alt: t('merge.upload'), src: uploadAddress(draft, value) });
  }
  if (!isTable(mine) || !isTable(theirs)) return valueText(name, value);
  return valueText(
    '',
    only(
      value,
      Object.keys(value).filter((option) => !isEqual(mine[option], theirs[option])),
    ),
  );
}

/**
 * Resolves with how to settle each conflict, or with nothing if the editor goes back.
 * @param {Draft} draft
 * @param {Published} latest
 * @returns {Promise<Settle | undefined>}
 */
export function askToMerge(draft, latest) {
  /** @type {Map<string, Side>} */
  const choices = new Map();
  const settle = (/** @type {Conflict} */ conflict) => choices.get(keyOf(conflict)) ?? 'mine';
  const walls = {
    mine: [draft.wall, latest.wall, draft.surroundings.file],
    theirs: [latest.wall, draft.wall, draft.surroundings.file],
  };

  return dialog(
    t('publish.refused'),
    (close) => {
      const questions = h('div', 'stack');
      const remaining = h('small', { role: 'status' });
      const combine = button(t('publish.combine'), () => close(settle), 'primary');
      const question = (/** @type {Conflict} */ conflict, /** @type {number} */ index) => {
        const answer = (/** @type {Side} */ side) => {
          const onchange = () => {
            choices.set(keyOf(conflict), side);
            draw();
          };
          const radio = h('input', {
            type: 'radio',
            name: `conflict-${index}`,
            checked: choices.get(keyOf(conflict)) === side,
            onchange,
          });
          return h(
            'label',
            'version',
            h('span', 'row', radio, h('strong', {}, t(`merge.${side}`))),
            h('span', {}, shown(draft, conflict, side, walls[side])),
          );
        };
        const place = [placeLabel(conflict.path, walls.mine), conflict.of === 'layout' && t('option.areas')]
          .filter(Boolean)
          .join(' · ');
        return h(
          'fieldset',
          'conflict',
          h('legend', {}, place),
          SIDES.map(answer),
          conflict.of === 'layout' && h('small', {}, t('merge.layout')),
        );
      };
      // One answer can bring or end other questions, as keeping a screen does for its panels.
      const draw = () => {
        /** @type {Conflict[]} */
        const conflicts = [];
        const { renamed } = draft.mergedWith(latest, (conflict) => {
          conflicts.push(conflict);
          return settle(conflict);
        });
        const open = conflicts.filter((conflict) => !choices.has(keyOf(conflict))).length;
        refill(
          questions,
          h('p', {}, t(conflicts.length ? 'merge.conflicts' : 'merge.no_conflicts')),
          conflicts.map(question),
          renamed.map((names) => h('p', 'trouble warn', t('merge.renamed', names))),
        );
        fill(remaining, open > 0 && t('merge.remaining', { n: open }));
        combine.disabled = open > 0;
      };
      draw();
      return [
        h('p', {}, t('publish.outdated', { revision: String(latest.revision) })),
        questions,
        h(
          'p',
          'row end',
          remaining,
          button(t('console.cancel'), () => close()),
          combine,
        ),
      ];
    },
    'medium',
  );
}

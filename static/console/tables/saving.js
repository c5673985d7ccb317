// Loads and saves a table, and asks before a save replaces what someone else has put there.

import { t } from '../../shared/words.js';
import { ApiError, call, route } from '../api.js';
import { dialog } from '../dialogs.js';
import { button, h } from '../ui.js';
import { toTable } from './cells.js';

/** @import { Cells } from './cells.js' */

/**
 * A table as the server has it. A new one has no `version`.
 * @typedef {{ cells: Cells, version?: string, isReplaced?: boolean }} Stored
 */

/**
 * @param {string} name
 * @returns {Promise<Stored>}
 */
export async function load(name) {
  const { columns, rows, version, is_replaced: isReplaced } = await call('GET', route`tables/${name}`);
  return { cells: [columns, ...rows], version, isReplaced };
}

/**
 * @param {ApiError} conflict
 * @returns {Promise<'mine' | 'theirs' | undefined>}
 */
function askWhoseToKeep(conflict) {
  return dialog(
    t('tables.conflict'),
    (close) => [
      h('p', {}, t('tables.conflict_reason', { reason: conflict.message })),
      h(
        'p',
        'row end',
        button(t('console.go_back'), () => close()),
        conflict.field?.[0] === 'version' && button(t('tables.load_theirs'), () => close('theirs')),
        button(t('tables.overwrite'), () => close('mine'), 'danger'),
      ),
    ],
    'medium',
  );
}

/**
 * Resolves with what the server then has, or with nothing if the person goes back.
 * @param {string} name
 * @param {Cells} cells
 * @param {string | undefined} version the one that they were made from
 * @returns {Promise<{ stored: Stored, isOwn: boolean } | undefined>}
 */
export async function save(name, cells, version) {
  const put = async (/** @type {boolean} */ overwrite) => {
    const saved = await call('PUT', route`tables/${name}`, { ...toTable(cells), version, overwrite });
    return { stored: { cells, version: saved.version }, isOwn: true };
  };
  try {
    return await put(false);
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 409 && error.field)) throw error;
    const kept = await askWhoseToKeep(error);
    if (kept === 'theirs') return { stored: await load(name), isOwn: false };
    return kept && put(true);
  }
}

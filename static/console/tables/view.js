// The Tables tab: the list of tables, beside the one that is open.

import { t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { askName, confirm } from '../dialogs.js';
import { live } from '../live.js';
import { attempt, button, fill, h } from '../ui.js';
import { blankCells } from './cells.js';
import { TableEditor } from './editor.js';
import { load } from './saving.js';

/** @import { View } from '../main.js' */
/** @import { Limits } from './cells.js' */
/** @import { Stored } from './saving.js' */

/** @typedef {{ name: string, row_count: number, version: string }} ListedTable */
/** @typedef {{ items: ListedTable[], program_lists: string[], filled_lists: string[], limits: Limits }} Listing */

const NAME = /^(?=.*[\p{L}\p{N}])[\p{L}\p{N}_.:-]+$/u;
const MAX_NAME_BYTES = 128;

/**
 * Kept, so that unsaved edits outlast a visit to another tab.
 * @type {{ element: HTMLElement, restart: () => unknown } | undefined}
 */
let kept;
/** @type {TableEditor | undefined} */
let editor;

/**
 * @param {string} name
 * @param {Listing} listing
 */
function mistakeInName(name, { items, filled_lists: filled }) {
  if (!NAME.test(name) || new Blob([name]).size > MAX_NAME_BYTES) return t('tables.bad_name');
  if (filled.includes(name)) return t('tables.filled');
  return items.some((item) => item.name === name) && t('tables.exists');
}

const mayLeave = async () =>
  !editor?.isChanged || confirm(t('tables.lose', { name: editor.name }), t('publish.discard'));

function page() {
  const pane = h('div', 'sheet-pane');
  const close = () => {
    editor = undefined;
    fill(pane, h('p', 'card nothing', t('tables.about')));
  };

  const remove = async () => {
    if (!editor) return;
    const { name, stored } = editor;
    if (!(await confirm(t('tables.delete_it', { name }), t('console.delete')))) return;
    if (stored.version) {
      await call('DELETE', route`tables/${name}?version=${stored.version}`).catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
    close();
    await list.refresh();
  };

  /**
   * @param {string} name
   * @param {Stored} stored
   * @param {Limits} limits
   */
  const show = (name, stored, limits) => {
    editor = new TableEditor(name, stored, limits, { onSaved: list.refresh, remove });
    fill(pane, editor.element);
    editor.grid.focus();
    return list.refresh();
  };

  const create = async () => {
    if (!(await mayLeave())) return;
    /** @type {Listing} */
    const listing = await call('GET', 'tables');
    const name = await askName(t('tables.new'), { check: (text) => mistakeInName(text, listing) });
    if (!name) return;
    if (listing.program_lists.includes(name) && !(await confirm(t('tables.taken', { name }), t('tables.use_name')))) {
      return;
    }
    await show(name, { cells: blankCells() }, listing.limits);
  };

  /** The open table's version when it was last listed. */
  let listedVersion = '';
  const list = live(async () => {
    /** @type {Listing} */
    const { items, limits } = await call('GET', 'tables');
    const version = items.find(({ name }) => name === editor?.name)?.version ?? '';
    if (version && version !== listedVersion && version !== editor?.stored.version) attempt(() => editor?.catchUp());
    listedVersion = version;
    const entry = (/** @type {ListedTable} */ { name, row_count: rows }) =>
      button(
        [h('span', {}, name), h('small', {}, t('tables.rows', { rows }))],
        async () => (await mayLeave()) && show(name, await load(name), limits),
        { class: 'sheet-entry', 'data-id': name, 'aria-pressed': String(name === editor?.name) },
      );
    return items.length ? items.map(entry) : [h('p', 'nothing', t('tables.none'))];
  }, 3000);

  addEventListener('beforeunload', (event) => {
    if (!editor?.isChanged) return;
    event.preventDefault();
    event.returnValue = t('tables.lose', { name: editor.name });
  });
  close();
  const side = h('div', 'stack sheet-list', button(t('tables.new'), create), list.element);
  return { element: h('div', 'sheet-page', side, pane), restart: list.restart };
}

/** @returns {View} */
export function tables() {
  if (kept) kept.restart();
  else kept = page();
  return { element: kept.element };
}

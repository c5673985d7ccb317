// The picker's two halves for a database or a service: what there is to ask for, and the pane that asks.

import { t } from '../../shared/words.js';
import { call, messageOf, route } from '../api.js';
import { panelTitle } from '../labels.js';
import { button, fill, h } from '../ui.js';
import { searchTables } from './catalog.js';
import { QuestionPane } from './question-pane.js';
import { panelOf } from './screens.js';
import { QUESTION, hasBody, questionOf } from './source-options.js';

/** @import { Draft } from '../draft.js' */
/** @import { Catalog, Table } from './catalog.js' */
/** @import { Finder } from './picker.js' */
/** @import { Question } from './question-pane.js' */
/** @import { Picking } from './source-detail.js' */

const MOST_TABLES = 200;

/**
 * @param {string} label
 * @param {string} note
 * @param {() => unknown} action
 */
const entry = (label, note, action) => button([h('span', {}, label), h('small', {}, note)], action, 'offer described');

/**
 * Lists a database's tables. They are fetched once and searched in the page, so that typing asks nothing of it.
 * @param {string} connection
 * @param {QuestionPane} pane
 */
function tableList(connection, pane) {
  const element = h('div', 'stack');
  /** @type {Catalog | undefined} */
  let catalog;
  let wanted = '';
  const search = (/** @type {string} */ text) => {
    wanted = text;
    if (!catalog) return;
    const found = searchTables(catalog.tables, text);
    const offer = (/** @type {Table} */ table) => entry(table.name, table.comment, () => pane.showTable(table));
    fill(
      element,
      found.slice(0, MOST_TABLES).map(offer),
      !found.length && h('small', {}, t('picker.no_tables')),
      found.length > MOST_TABLES && h('small', {}, t('picker.more_tables', { n: found.length - MOST_TABLES })),
      !catalog.is_complete && h('small', {}, t('picker.unlisted_tables')),
    );
  };
  // A failure is not retried by itself, since a database may lock a user whose login keeps failing.
  const load = async () => {
    fill(element, h('small', {}, t('console.loading')));
    try {
      catalog = /** @type {Catalog} */ (await call('GET', route`console/catalog?connection=${connection}`));
      pane.tables = catalog.tables;
      search(wanted);
    } catch (error) {
      fill(element, h('p', { class: 'trouble', role: 'alert' }, messageOf(error)), button(t('picker.retry'), load));
    }
  };
  load();
  return { element: h('div', 'stack', h('h3', {}, t('picker.tables')), element), search };
}

/**
 * Lists the paths that panels already ask of a service, since a service does not say which it has.
 * @param {Draft} draft
 * @param {string} connection
 * @param {QuestionPane} pane
 */
function pathList(draft, connection, pane) {
  const element = h('div', 'stack');
  const users = draft
    .names('panels')
    .map((id) => ({ id, panel: panelOf(draft, id) }))
    .filter(({ panel }) => panel.connection === connection && panel.path && !hasBody(panel));
  const search = (/** @type {string} */ text) => {
    const found = users.filter(({ panel }) => String(panel.path).toLowerCase().includes(text.toLowerCase()));
    fill(
      element,
      h('h3', {}, t('picker.paths')),
      found.map(({ id, panel }) => entry(panel.path, panelTitle(id, panel), () => pane.write(panel))),
      !found.length && h('small', {}, t('picker.no_paths')),
    );
  };
  return { element, search };
}

/**
 * @param {Draft} draft
 * @param {{ connection: string, server: 'database' | 'service', current?: any }} wanted `current` is the panel whose
 *   source is being changed
 * @param {Omit<Picking, 'goInside'>} picking
 * @returns {Finder}
 */
export function pullFinder(draft, { connection, server, current }, picking) {
  /** @type {Question | undefined} */
  const start = current?.connection === connection && questionOf(current) !== undefined ? current : undefined;
  const pane = new QuestionPane({ connection, option: QUESTION[server], start }, picking);
  const { element, search } = server === 'database' ? tableList(connection, pane) : pathList(draft, connection, pane);
  return { offers: [element], detail: pane.element, search, placeholder: t(`picker.search_${server}`) };
}

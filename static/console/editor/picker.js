// The dialog for making a panel: choose a connection, find a source there, and pick among the kinds that fit.

import { t } from '../../shared/words.js';
import { dialog } from '../dialogs.js';
import { button, fill, h } from '../ui.js';
import { chooseUpload } from '../uploads.js';
import { pullFinder } from './pull-finder.js';
import { redisFinder } from './redis-finder.js';
import { serverOf } from './source-options.js';

/** @import { Draft } from '../draft.js' */
/** @import { Surroundings } from '../edits.js' */

/**
 * What the dialog shows for one connection.
 * @typedef {object} Finder
 * @property {HTMLElement[]} offers the lists on the left
 * @property {HTMLElement} detail the pane on the right
 * @property {(text: string) => void} search narrows the lists
 * @property {string} placeholder says what a search finds
 */

/**
 * @param {Surroundings} surroundings
 * @param {(connection: string) => void} turnTo
 */
function connectionList({ connections, databases, services, default_connection: usual }, turnTo) {
  const options = (/** @type {string[]} */ names) => names.map((name) => h('option', { value: name }, name));
  const group = (/** @type {string} */ server, /** @type {string[]} */ names) =>
    names.length > 0 && h('optgroup', { label: t(`source.${server}`) }, options(names));
  const list = h(
    'select',
    {
      'aria-label': t('option.connection'),
      hidden: !(connections.length + databases.length + services.length),
      onchange: () => turnTo(list.value),
    },
    h('option', { value: '' }, usual ?? t('picker.own_redis')),
    options(connections),
    group('database', databases),
    group('service', services),
  );
  return list;
}

/**
 * The databases and the services as entries beside the keys, where a newcomer looks first.
 * @param {Surroundings} surroundings
 * @param {string} text
 * @param {(connection: string) => void} turnTo
 */
function pullEntries(surroundings, text, turnTo) {
  const names = [...surroundings.databases, ...surroundings.services];
  const found = names.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
  const entry = (/** @type {string} */ name) =>
    button(
      [h('span', {}, name), h('small', {}, t(`source.${serverOf(surroundings, name)}`))],
      () => turnTo(name),
      'offer',
    );
  return found.length ? [h('h3', {}, t('picker.pulled')), ...found.map(entry)] : [];
}

/**
 * Resolves with a panel's options, or with the id of one that there is.
 * @param {Draft} draft
 * @param {{ needsRows?: boolean, needsNoKind?: boolean, placed?: string[], current?: any }} wanted only sources, or
 *   also the panels that are not among `placed`; `current` is the panel whose source is being changed
 * @returns {Promise<any>}
 */
export function pickPanel(draft, { needsRows = false, needsNoKind = false, placed = [], current }) {
  const { surroundings } = draft;
  const content = (/** @type {(panel?: any) => void} */ close) => {
    const take = async (/** @type {any} */ panel) => {
      const needed = !needsRows && { plan: 'image', image: 'images' }[String(panel.kind)];
      const picture = needed && (await chooseUpload('picture'));
      close(needed && picture ? { ...panel, [needed]: picture } : panel);
    };
    /** @type {Finder | undefined} */
    let finder;
    const isRedis = (/** @type {string} */ connection) => serverOf(surroundings, connection) === 'redis';
    const narrow = () => {
      const text = search.value.trim();
      fill(pulled, isRedis(connections.value) ? pullEntries(surroundings, text, enter) : []);
      finder?.search(text);
    };
    /** @type {(connection: string, onNoKeys?: () => void) => void} */
    const turnTo = (connection, onNoKeys) => {
      const server = serverOf(surroundings, connection);
      const shown = finder;
      finder =
        server === 'redis'
          ? redisFinder(draft, { connection, placed, onNoKeys }, { take, needsRows, needsNoKind })
          : pullFinder(draft, { connection, server, current }, { take, needsRows, needsNoKind });
      connections.value = connection;
      search.placeholder = finder.placeholder;
      search.setAttribute('aria-label', finder.placeholder);
      fill(offers, pulled, finder.offers);
      shown?.detail.remove();
      picker.append(finder.detail);
      narrow();
    };
    const enter = (/** @type {string} */ connection) => {
      search.value = '';
      turnTo(connection);
      search.focus();
    };
    const search = h('input', { type: 'search', autofocus: true, oninput: narrow });
    const connections = connectionList(surroundings, turnTo);
    const pulled = h('div', 'stack');
    const offers = h('div', 'offers');
    const hasNoPulled = !surroundings.databases.length && !surroundings.services.length;
    const picker = h('div', 'picker', h('div', 'stack finder', search, connections, offers));

    // Where keywall's own Redis has no other keys, the application's is the one that is meant.
    const [application] = surroundings.connections;
    const moveOn = () => application && !connections.value && turnTo(application);
    if (current && !isRedis(current.connection)) turnTo(current.connection);
    else turnTo('', moveOn);
    return [picker, hasNoPulled && h('small', {}, t('picker.none_pulled'))];
  };
  return dialog(
    t(needsNoKind ? 'picker.partner' : needsRows ? 'editor.change_source' : 'editor.add'),
    content,
    'large',
  );
}

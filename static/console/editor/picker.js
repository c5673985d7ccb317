// The dialog for making a panel: find a source, see its rows, and pick among the kinds that fit.

import { add } from '../../shared/dom.js';
import { serverText, t } from '../../shared/words.js';
import { call, messageOf } from '../api.js';
import { dialog } from '../dialogs.js';
import { panelTitle } from '../labels.js';
import { live } from '../live.js';
import { button, fill, h, phrase } from '../ui.js';
import { chooseUpload } from '../uploads.js';
import { idsOn } from './placement.js';
import { panelOf, screensWith } from './screens.js';
import { deviceOffers, keyOffers, ownOffers, titleFrom, withHeadings } from './sources.js';

/** @import { Draft } from '../draft.js' */
/** @import { Offer } from './sources.js' */

const SETTLE_MS = 300;
const UNFOLDED = 10;
/**
 * The kinds that can show a source, each with its sign.
 * @type {Record<string, string>}
 */
const GLYPHS = {
  readings: 'M4 5h3M11 5h21M4 12h3M11 12h21M4 19h3M11 19h21',
  stat: 'M8 8l4-3v14M17 8c1-4 8-4 8 1 0 3-8 6-8 10h9',
  gauge: 'M7 20a12 12 0 1 1 22 0M18 16l6-7',
  bars: 'M5 5h26M5 12h18M5 19h10',
  donut: 'M20 3a9 9 0 0 1 6 13M24 19A9 9 0 1 1 16 3',
  radar: 'M18 2l11 8-4 12H11L7 10zM18 7l5 5-1 6-7-1-3-6z',
  chart: 'M4 3v18h28M8 16l6-7 6 5 10-9',
  table: 'M4 3h28v18H4zM4 9h28M4 15h28M14 3v18',
  notice: 'M11 5h14M18 5v15',
  plan: 'M18 22c-9-9-8-19 0-19s9 10 0 19zM18 10v.1',
};

/** @param {string} kind */
function glyph(kind) {
  const picture = add(h('span'), 'svg');
  picture.setAttribute('viewBox', '0 0 36 24');
  add(picture, 'path').setAttribute('d', GLYPHS[kind]);
  return picture;
}

/**
 * Any list can be shown as the newest readings. That comes first where its rows name a sender.
 * @param {Offer} offer
 * @param {{ fields: string[], panels: any[] }} sample
 * @param {boolean} needsRows leaves out the `readings` kind, whose source could not be changed again
 */
function panelsFor({ panels, holds, place }, sample, needsRows) {
  const fitting = panels ?? sample.panels;
  if (needsRows || holds !== 'list' || place?.rows) return fitting;
  const readings = { kind: 'readings' };
  return sample.fields.some((field) => /device|sensor|设备|传感器/i.test(field))
    ? [readings, ...fitting]
    : [...fitting, readings];
}

/**
 * @param {Offer} offer
 * @param {{ take: (panel: any) => unknown, open: (offer: Offer) => unknown, needsRows: boolean }} picking
 */
async function detailOf(offer, { take, open, needsRows }) {
  const { place, label } = offer;
  const sample = offer.rows
    ? { fields: offer.rows[0], rows: offer.rows.slice(1), length: offer.rows.length - 1 }
    : await call('POST', 'console/rows', place);
  const fitting = panelsFor(offer, sample, needsRows);
  const kindButton = (/** @type {any} */ options, /** @type {number} */ index) => {
    const title =
      typeof options.field === 'string' && ['stat', 'gauge'].includes(options.kind)
        ? titleFrom(options.field)
        : offer.title;
    const face = [glyph(options.kind), t(`kind.${options.kind}`)];
    return button(
      face,
      () => take({ kind: options.kind, title, ...place, ...withHeadings(options) }),
      index ? 'kind' : 'kind best',
    );
  };
  const others = Object.keys(GLYPHS).filter(
    (kind) => kind !== 'readings' && !fitting.some((panel) => panel.kind === kind),
  );
  const cells = (/** @type {'th' | 'td'} */ tag, /** @type {string[]} */ row) =>
    h(
      'tr',
      {},
      row.map((text) => h(tag, {}, text)),
    );
  const inner = { ...offer, label: `${label} ${sample.inner_rows}`, place: { ...place, rows: sample.inner_rows } };
  return [
    h('h3', {}, label, ' ', h('small', {}, t('picker.rows', { n: sample.length }))),
    sample.unreadable && h('p', 'trouble warn', serverText(sample, 'unreadable')),
    h(
      'div',
      { class: 'sample', tabindex: 0, role: 'region', 'aria-label': label },
      sample.rows.length
        ? h(
            'table',
            {},
            h('thead', {}, cells('th', sample.fields)),
            h(
              'tbody',
              {},
              sample.rows.map((/** @type {string[]} */ row) => cells('td', row)),
            ),
          )
        : h('p', 'nothing', t('no_data')),
    ),
    sample.inner_rows &&
      h(
        'p',
        {},
        button(t('picker.inner', { name: sample.inner_rows }), () => open(inner), 'link'),
      ),
    h('h3', {}, t('picker.fitting')),
    h('div', 'kinds', fitting.map(kindButton)),
    others.length > 0 &&
      h(
        'details',
        {},
        h('summary', {}, t('picker.others')),
        h(
          'div',
          'kinds',
          others.map((kind) => kindButton({ kind }, 1)),
        ),
      ),
  ];
}

/**
 * Resolves with a panel's options, or with the id of one that there is.
 * @param {Draft} draft
 * @param {{ needsRows?: boolean, placed?: string[] }} wanted only sources, or also the panels that are not among
 *   `placed`
 * @returns {Promise<any>}
 */
export function pickPanel(draft, { needsRows = false, placed = [] }) {
  return dialog(
    t(needsRows ? 'editor.change_source' : 'editor.add'),
    (close) => {
      const take = async (/** @type {any} */ panel) => {
        const needed = !needsRows && { plan: 'image', image: 'images' }[String(panel.kind)];
        const picture = needed && (await chooseUpload('picture'));
        close(needed && picture ? { ...panel, [needed]: picture } : panel);
      };
      const detail = h('div', 'stack detail', h('p', 'nothing', t('picker.help')));
      /** @type {Offer | undefined} */
      let opened;
      const open = async (/** @type {Offer} */ offer) => {
        if (!offer.place) return take(offer.panels?.[0]);
        opened = offer;
        fill(detail, h('p', 'nothing', t('console.loading')));
        const parts = await detailOf(offer, { take, open, needsRows }).catch((error) => [
          h('p', 'trouble', messageOf(error)),
        ]);
        if (opened !== offer) return;
        fill(detail, parts);
        if (document.activeElement?.matches('.offer:focus-visible')) {
          /** @type {HTMLElement | null} */ (detail.querySelector('.kind'))?.focus();
        }
      };

      const entry = (/** @type {Offer} */ offer) =>
        button([h('span', {}, offer.label), h('small', {}, offer.note)], () => open(offer), {
          class: 'offer',
          'data-id': `${offer.label} ${offer.note}`,
        });
      const section = (
        /** @type {string} */ name,
        /** @type {{ offers: Offer[], isComplete?: boolean }} */ { offers, isComplete = true },
      ) => [
        (offers.length > 0 || name === 'keys') && h('h3', {}, t(`picker.${name}`)),
        ...offers.slice(0, UNFOLDED).map(entry),
        offers.length > UNFOLDED &&
          h(
            'details',
            {},
            h('summary', {}, t('banner.more', { n: offers.length - UNFOLDED })),
            h('div', 'stack', offers.slice(UNFOLDED).map(entry)),
          ),
        !isComplete && h('small', {}, t('picker.narrow')),
        !offers.length && name === 'keys' && h('small', {}, t('picker.no_keys')),
      ];
      const text = () => search.value.trim();
      const fitting = (/** @type {Offer[]} */ offers) => ({
        offers: offers.filter(
          ({ label, place }) => label.toLowerCase().includes(text().toLowerCase()) && (place || !needsRows),
        ),
      });
      const known = new Set([...draft.names('panels'), ...idsOn(draft.get(['screens', draft.screen]))]);
      const noteOn = (/** @type {string} */ id) =>
        [phrase(`kind.${panelOf(draft, id).kind}`), ...screensWith(draft, id)].filter(Boolean).join(' · ');
      const existing = [...known]
        .filter((id) => !placed.includes(id))
        .map((id) => ({ label: panelTitle(id, panelOf(draft, id)), note: noteOn(id), panels: [id] }));
      let isFirstSearch = true;
      /** Where keywall's own Redis has no other keys, the application's is the one that is meant. */
      const keys = async () => {
        const found = await keyOffers(text(), server.value);
        const [connection] = draft.surroundings.connections;
        const movesOn =
          isFirstSearch && connection && !server.value && !text() && found.offers.every(({ place }) => place?.list);
        isFirstSearch = false;
        if (!movesOn) return found;
        server.value = connection;
        return keyOffers(text(), server.value);
      };
      const lists = [
        live(async () => section('keys', await keys()), 0),
        live(async () => section('devices', await deviceOffers(text())), 0),
        live(async () => [...section('own', fitting(ownOffers())), ...section('existing', fitting(existing))], 0),
      ];
      let timer = 0;
      const searchSoon = () => {
        clearTimeout(timer);
        timer = setTimeout(() => lists.forEach((list) => list.refresh()), SETTLE_MS);
      };
      const search = h('input', {
        type: 'search',
        autofocus: true,
        placeholder: t('picker.search'),
        'aria-label': t('picker.search'),
        oninput: searchSoon,
      });
      const { connections } = draft.surroundings;
      const server = h(
        'select',
        { 'aria-label': t('option.connection'), hidden: !connections.length, onchange: searchSoon },
        h('option', { value: '' }, draft.surroundings.default_connection ?? t('picker.own_redis')),
        connections.map((name) => h('option', { value: name }, name)),
      );
      return [
        h(
          'div',
          'picker',
          h(
            'div',
            'stack finder',
            search,
            server,
            h(
              'div',
              'offers',
              lists.map(({ element }) => element),
            ),
          ),
          detail,
        ),
      ];
    },
    'large',
  );
}

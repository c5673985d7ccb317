// The picker's two halves for Redis: its keys and keywall's own sources, and the rows of the one that is chosen.

import { t } from '../../shared/words.js';
import { messageOf } from '../api.js';
import { panelTitle } from '../labels.js';
import { live } from '../live.js';
import { button, fill, h, phrase } from '../ui.js';
import { idsOn } from './placement.js';
import { sampleNow } from './samples.js';
import { panelOf, screensWith } from './screens.js';
import { sourceDetail } from './source-detail.js';
import { deviceOffers, keyOffers, ownOffers } from './sources.js';

/** @import { Draft } from '../draft.js' */
/** @import { Finder } from './picker.js' */
/** @import { Picking } from './source-detail.js' */
/** @import { Offer } from './sources.js' */

const SETTLE_MS = 300;
const UNFOLDED = 10;

/**
 * The pane that shows one offer's rows, and the function that opens an offer in it.
 * @param {Omit<Picking, 'goInside'>} picking
 */
function offerPane(picking) {
  const detail = h('div', 'stack detail', h('p', 'nothing', t('picker.help')));
  /** @type {Offer | undefined} */
  let opened;
  /** @type {(offer: Offer) => Promise<unknown>} */
  const open = async (offer) => {
    const { label, place, rows: known } = offer;
    if (!place) return picking.take(offer.panels?.[0]);
    opened = offer;
    fill(detail, h('p', 'nothing', t('console.loading')));
    const { sample, failure } = known
      ? { sample: { fields: known[0], rows: known.slice(1) }, failure: undefined }
      : await sampleNow(place).finished;
    if (opened !== offer) return;
    const goInside = (/** @type {string} */ rows) =>
      open({ ...offer, label: `${label} ${rows}`, place: { ...place, rows } });
    fill(
      detail,
      sample ? sourceDetail(offer, sample, { ...picking, goInside }) : h('p', 'trouble', messageOf(failure)),
    );
    if (document.activeElement?.matches('.offer:focus-visible')) {
      /** @type {HTMLElement | null} */ (detail.querySelector('.kind'))?.focus();
    }
  };
  return { detail, open };
}

/**
 * The panels that there are, but for those that are placed.
 * @param {Draft} draft
 * @param {string[]} placed
 * @returns {Offer[]}
 */
function existingOffers(draft, placed) {
  const known = new Set([...draft.names('panels'), ...idsOn(draft.get(['screens', draft.screen]))]);
  const noteOn = (/** @type {string} */ id) =>
    [phrase(`kind.${panelOf(draft, id).kind}`), ...screensWith(draft, id)].filter(Boolean).join(' · ');
  return [...known]
    .filter((id) => !placed.includes(id))
    .map((id) => ({ label: panelTitle(id, panelOf(draft, id)), note: noteOn(id), panels: [id] }));
}

/**
 * @param {Draft} draft
 * @param {{ connection: string, placed: string[], onNoKeys?: () => void }} wanted `onNoKeys` is called if the first
 *   look finds none but keywall's own
 * @param {Omit<Picking, 'goInside'>} picking
 * @returns {Finder}
 */
export function redisFinder(draft, { connection, placed, onNoKeys }, picking) {
  const { detail, open } = offerPane(picking);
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
  let text = '';
  const fitting = (/** @type {Offer[]} */ offers) => ({
    offers: offers.filter(
      ({ label, place }) => label.toLowerCase().includes(text.toLowerCase()) && (place || !picking.needsRows),
    ),
  });
  let isFirstSearch = true;
  const keys = async () => {
    const found = await keyOffers(text, connection);
    if (isFirstSearch && !text && found.offers.every(({ place }) => place?.list)) onNoKeys?.();
    isFirstSearch = false;
    return found;
  };
  const existing = existingOffers(draft, placed);
  const lists = [
    live(async () => section('keys', await keys()), 0),
    live(async () => section('devices', await deviceOffers(text)), 0),
    live(async () => [...section('own', fitting(ownOffers())), ...section('existing', fitting(existing))], 0),
  ];
  let timer = 0;
  const search = (/** @type {string} */ wanted) => {
    if (wanted === text) return;
    text = wanted;
    clearTimeout(timer);
    timer = setTimeout(() => lists.forEach((list) => list.refresh()), SETTLE_MS);
  };
  return { offers: lists.map(({ element }) => element), detail, search, placeholder: t('picker.search') };
}

// The gallery of uploaded pictures and maps, for choosing one or adding more.

import { t } from '../shared/words.js';
import { call, root, route } from './api.js';
import { confirm, dialog } from './dialogs.js';
import { UPLOAD_PREFIX } from './edits.js';
import { live } from './live.js';
import { attempt, button, h } from './ui.js';

/** @import { Draft } from './draft.js' */

/**
 * An uploaded file, as the server lists it.
 * @typedef {{ hash: string, name: string, media_type: string, bytes: number }} Upload
 */

const MAX_BYTES = 8 << 20;

/**
 * @param {Draft} draft
 * @param {string} name
 */
export const uploadAddress = (draft, name) =>
  root + route`api/v1/uploads/${draft.asUpload(name).replace(UPLOAD_PREFIX, '')}`;

/**
 * @param {string} label
 * @param {string} accept
 * @param {(file: File) => Promise<unknown>} take
 */
export function fileButton(label, accept, take) {
  const onchange = async () => {
    const [file] = chooser.files ?? [];
    chooser.value = '';
    opener.setAttribute('aria-busy', 'true');
    if (file) await attempt(() => take(file));
    opener.removeAttribute('aria-busy');
  };
  const chooser = h('input', { type: 'file', accept, hidden: true, onchange });
  const opener = button(label, () => chooser.click());
  return h('span', {}, opener, chooser);
}

/**
 * @param {(upload: Upload) => boolean} isWanted
 * @param {(upload: Upload) => void} [pick]
 */
export function gallery(isWanted, pick) {
  const list = live(async () => {
    /** @type {Upload[]} */
    const uploads = (await call('GET', 'uploads')).items.filter(isWanted);
    const card = (/** @type {Upload} */ upload) => {
      const name = upload.name || upload.hash.slice(0, 8);
      const address = route`uploads/${upload.hash}`;
      const face = [
        upload.media_type.startsWith('image/')
          ? h('img', { alt: '', loading: 'lazy', src: `${root}api/v1/${address}` })
          : h('b', {}, 'GeoJSON'),
        h('span', {}, name),
      ];
      const remove = async () =>
        (await confirm(t('uploads.delete', { name }), t('console.delete'))) && call('DELETE', address);
      return h(
        'li',
        { 'data-id': upload.hash },
        pick ? button(face, () => pick(upload), 'face') : h('div', 'face', face),
        h(
          'p',
          'row apart',
          h('small', {}, `${Math.ceil(upload.bytes / 1024)} KiB`),
          button(t('console.delete'), list.after(remove), 'quiet'),
        ),
      );
    };
    return [uploads.length ? h('ul', 'gallery', uploads.map(card)) : h('p', 'nothing', t('uploads.none'))];
  }, 0);
  return list;
}

/**
 * Resolves with the name by which a wall knows it.
 * @param {'picture' | 'map'} kind
 * @returns {Promise<string | undefined>}
 */
export function chooseUpload(kind) {
  return dialog(
    t(`form.choose_${kind}`),
    (close) => {
      const pick = (/** @type {Upload} */ { hash }) => close(UPLOAD_PREFIX + hash);
      const upload = async (/** @type {File} */ file) => {
        if (file.size > MAX_BYTES) throw new Error(t('uploads.large', { name: file.name, size: MAX_BYTES >> 20 }));
        pick(await call('POST', route`uploads?name=${file.name}`, file));
      };
      const { element } = gallery(({ media_type: type }) => type.startsWith('image/') === (kind === 'picture'), pick);
      return [
        h(
          'p',
          'row',
          fileButton(t('uploads.add'), kind === 'picture' ? 'image/*' : '.json,.geojson', upload),
          h('small', {}, t(`uploads.${kind}`)),
        ),
        element,
      ];
    },
    'large',
  );
}

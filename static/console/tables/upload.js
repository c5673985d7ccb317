// Has the server read a file, and shows what it found before that replaces a table's cells.

import { serverText, t } from '../../shared/words.js';
import { ApiError, call, messageOf, route } from '../api.js';
import { dialog } from '../dialogs.js';
import { button, fill, h, table } from '../ui.js';
import { asCopied } from './clipboard.js';

/**
 * The server's reading of a file.
 * @typedef {object} Sheet
 * @property {string[]} columns
 * @property {string[][]} rows
 * @property {string[]} titles the lines above the header
 * @property {boolean} has_semicolons
 * @property {string[]} sheets a workbook's sheets
 * @property {string | null} sheet the one that was read
 * @property {string} [fault] why it gives no table
 */

/** @typedef {{ sheet?: string, encoding?: string }} Choices */

/** GBK is what Chinese Excel saves CSV in. */
const ENCODINGS = ['GBK', 'UTF-8', 'Big5', 'windows-1252', 'UTF-16LE'];
const PREVIEW_ROWS = 6;

/**
 * @param {Blob} file
 * @param {Choices} choices
 * @returns {Promise<Sheet>}
 */
function read(file, { sheet, encoding = 'UTF-8' }) {
  return call('POST', sheet ? route`console/sheet?sheet=${sheet}` : route`console/sheet?encoding=${encoding}`, file);
}

/**
 * Has a pasted table's header found, as a file's is.
 * @param {string[][]} block
 */
export const readPasted = (block) => read(new Blob([`sep=\t\n${asCopied(block)}`]), {});

/** @param {Sheet} sheet */
export const titlesNote = ({ titles }) => t('tables.titles', { titles: titles.join(' / ').slice(0, 300) });

/** @param {Sheet} sheet */
function preview(sheet) {
  const rows = sheet.rows.slice(0, PREVIEW_ROWS).map((cells, index) => ({ id: String(index), cells }));
  return [
    h('p', {}, t('tables.size', { rows: sheet.rows.length, columns: sheet.columns.length })),
    sheet.titles.length > 0 && h('small', {}, titlesNote(sheet)),
    h('div', { class: 'sheet-preview', tabindex: 0 }, table(sheet.columns, rows, sheet.columns.join(' · '))),
  ];
}

/**
 * Resolves with the sheet that the person takes, if any.
 * @param {File} file
 * @param {boolean} replacesCells
 * @returns {Promise<Sheet | undefined>}
 */
export function chooseSheet(file, replacesCells) {
  const content = (/** @type {(sheet?: Sheet) => void} */ close) => {
    const box = h('div', 'stack', h('p', 'nothing', t('console.loading')));
    let round = 0;

    /**
     * @param {'sheet' | 'encoding'} choice
     * @param {string[]} values
     * @param {string | null | undefined} chosen
     */
    const offer = (choice, values, chosen) =>
      h(
        'p',
        'row',
        h('small', {}, t(`tables.${choice}`)),
        values.map((value) =>
          button(choice === 'sheet' ? value : t(`tables.encoding.${value}`), () => show({ [choice]: value }), {
            'aria-pressed': String(value === chosen),
          }),
        ),
      );

    /** @param {Choices} choices */
    const show = async (choices) => {
      const own = ++round;
      /** @type {{ sheet?: Sheet, error?: unknown }} */
      const { sheet, error } = await read(file, choices).then(
        (found) => ({ sheet: found }),
        (cause) => ({ error: cause }),
      );
      if (own !== round) return;
      const fault = sheet ? serverText(sheet, 'fault') : messageOf(error);
      const isMisread = error instanceof ApiError && error.field?.[0] === 'encoding';
      const isText = sheet ? !sheet.sheets.length : isMisread || choices.encoding;
      const use =
        sheet && !fault && button(t(replacesCells ? 'tables.replace' : 'tables.use'), () => close(sheet), 'primary');
      fill(
        box,
        fault && h('p', { class: 'trouble', role: 'alert' }, fault),
        isText && offer('encoding', ENCODINGS, choices.encoding),
        sheet && sheet.sheets.length > 1 && offer('sheet', sheet.sheets, sheet.sheet),
        sheet && !fault && preview(sheet),
        h(
          'p',
          'row end',
          button(t('console.cancel'), () => close()),
          use,
        ),
      );
      (use || box.querySelector('button'))?.focus();
    };
    show({});
    return [box];
  };
  return dialog(file.name, content, 'large');
}

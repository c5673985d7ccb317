// The picker's pane for a database or a service: a query or a path, which runs only when the person says so.

import { t } from '../../shared/words.js';
import { messageOf } from '../api.js';
import { isSendKey, questionBox } from '../form/question.js';
import { isSame, only } from '../json.js';
import { optionLabel } from '../labels.js';
import { button, fill, h } from '../ui.js';
import { captionOf, firstQuery, limitOf, tableOf, withoutFirstLimit } from './catalog.js';
import { sampleNow } from './samples.js';
import { sourceDetail } from './source-detail.js';
import { titleFrom } from './sources.js';

/** @import { Column, Table } from './catalog.js' */
/** @import { Sample } from './retarget.js' */
/** @import { Picking } from './source-detail.js' */
/** @import { Offer } from './sources.js' */

/** @typedef {{ sql?: string, path?: string, rows?: string, timeout?: string }} Question What the pane's boxes hold. */

/**
 * By connection, what was typed and never made into a panel, so that a stray Esc loses no query.
 * @type {Map<string, Question>}
 */
const unfinished = new Map();

/** One connection's boxes, and the answer to what was last run. */
export class QuestionPane {
  /**
   * @param {{ connection: string, option: 'sql' | 'path', start?: Question }} asking
   * @param {Omit<Picking, 'goInside'>} picking
   */
  constructor({ connection, option, start = unfinished.get(connection) ?? {} }, picking) {
    this.connection = connection;
    this.option = option;
    this.picking = picking;
    /** @type {Table[]} the database's, once they are known */
    this.tables = [];
    /** The query that a click on a table wrote. Another click may replace it, since nobody typed it. */
    this.written = '';
    /** @type {Record<string, string> | undefined} the source whose answer is shown or awaited */
    this.asked = undefined;
    const handlers = {
      oninput: () => this.noteEdit(),
      onkeydown: (/** @type {KeyboardEvent} */ event) => isSendKey(event) && this.run(),
    };
    this.question = questionBox(option, start[option] ?? '', {
      ...handlers,
      placeholder: t(`picker.${option}_example`),
    });
    this.rows = questionBox('rows', start.rows ?? '', handlers);
    this.timeout = questionBox('timeout', start.timeout ?? '', { ...handlers, placeholder: '10s' });
    this.columns = h('div', 'stack table-columns');
    this.hint = h('small', { role: 'status' });
    this.answer = h('fieldset', 'stack answer');
    const field = (/** @type {string} */ name, /** @type {HTMLElement} */ box) =>
      h('label', `field for-${name}`, h('span', 'label', optionLabel(name)), box);
    this.element = h(
      'div',
      'stack detail',
      h('div', 'asking', field(option, this.question), this.columns),
      h(
        'div',
        'row sending',
        option === 'path' && field('rows', this.rows),
        field('timeout', this.timeout),
        // It does not wait for the answer, so that a slow query can be mended and run again meanwhile.
        button(t('picker.run'), () => void this.run(), 'primary'),
        this.hint,
      ),
      this.answer,
    );
    this.markIfOutdated();
  }

  /** The source that the boxes describe. */
  place() {
    const rows = this.rows.value.trim();
    const timeout = this.timeout.value.trim();
    return {
      connection: this.connection,
      [this.option]: this.question.value.trim(),
      ...(rows && { rows }),
      ...(timeout && { timeout }),
    };
  }

  /** @private */
  noteEdit() {
    unfinished.set(this.connection, this.place());
    this.markIfOutdated();
  }

  /**
   * No kind can be picked for rows that the text in the box did not give.
   * @private
   */
  markIfOutdated() {
    const isOutdated = Boolean(this.asked) && !isSame(this.asked, this.place());
    this.answer.disabled = isOutdated;
    this.answer.classList.toggle('is-old', isOutdated);
    this.hint.textContent = t(isOutdated ? 'picker.outdated' : `picker.${this.option}_help`);
  }

  /**
   * Puts a question into the boxes, and does not run it.
   * @param {Question} question
   */
  write(question) {
    this.question.value = question[this.option] ?? '';
    this.rows.value = question.rows ?? '';
    this.noteEdit();
    this.question.focus();
  }

  /**
   * Shows a table's columns. A query that someone has typed stays, since they may be about to join this table.
   * @param {Table} table
   */
  showTable(table) {
    const startOver = () => {
      this.written = firstQuery(table);
      this.write({ sql: this.written });
      offerToStartOver.remove();
    };
    const insert = (/** @type {string} */ text) => {
      const { selectionStart: start, selectionEnd: end } = this.question;
      this.question.setRangeText(text, start ?? 0, end ?? 0, 'end');
      this.noteEdit();
      this.question.focus();
    };
    const entry = (/** @type {Column} */ { name, quoted, type, comment }) =>
      button([h('span', {}, name), h('small', {}, comment), h('small', {}, type)], () => insert(quoted), {
        title: comment,
      });
    const offerToStartOver = button(t('picker.start_over'), startOver, 'link');
    fill(
      this.columns,
      h('p', 'row apart', h('span', 'label', t('picker.columns', { name: table.name })), offerToStartOver),
      h('div', 'column-list', table.columns.map(entry)),
    );
    if (['', this.written].includes(this.question.value.trim())) startOver();
  }

  async run() {
    const place = this.place();
    if (this.option === 'sql' && !this.question.value.trim()) return this.question.focus();
    this.asked = place;
    this.markIfOutdated();
    fill(this.answer, h('p', 'nothing', t('picker.asking')));
    const { sample, failure } = await sampleNow(place).finished;
    if (this.asked !== place) return;
    fill(
      this.answer,
      sample ? this.detailOf(place, sample) : h('p', { class: 'trouble', role: 'alert' }, messageOf(failure)),
    );
  }

  /**
   * @private
   * @param {Record<string, string>} place
   * @param {Sample} sample
   */
  detailOf(place, sample) {
    const { sql = '', path = '' } = place;
    const table = tableOf(this.tables, sql);
    const name = table?.name ?? path.split('?')[0].replace(/\//g, ':');
    /** @type {Offer} */
    const offer = {
      label: this.connection,
      title: captionOf(table) ?? (titleFrom(name) || titleFrom(this.connection)),
      place,
      captionFor: (field) => captionOf(table?.columns.find((column) => column.name === field)),
    };
    const take = (/** @type {any} */ panel) => {
      unfinished.delete(this.connection);
      // A total or a ranking of the newest rows would be wrong as soon as the table outgrew the limit.
      const needsEveryRow = panel.reduce || panel.sort || ['bars', 'donut', 'radar'].includes(panel.kind);
      return this.picking.take(needsEveryRow && panel.sql ? { ...panel, sql: withoutFirstLimit(panel.sql) } : panel);
    };
    const goInside = (/** @type {string} */ rows) => {
      this.write({ ...only(place, [this.option]), rows });
      return this.run();
    };
    const [heading, ...rest] = sourceDetail(offer, sample, { ...this.picking, take, goInside });
    const limit = limitOf(sql) ?? 0;
    const isCutByLimit = limit > 1 && limit === sample.length;
    return [heading, isCutByLimit && h('p', 'trouble warn', t('picker.limited', { n: limit })), ...rest];
  }
}

// The `table` panel: rows and columns, on as many pages as they need.

import { fitText } from '../layout/fit.js';
import { blockPagers } from '../layout/pager.js';
import { rem } from '../layout/surface.js';
import { againstText, phrasesFor } from '../shared/comparison.js';
import { add, keepChildren, setAttribute, setLevel, setOrHide, setStyle } from '../shared/dom.js';
import { agoText, markOf } from '../shared/rows.js';
import { grouped, joined, serverText, t } from '../shared/words.js';
import { besideBars, cellKeys, isPlainRow, layOut, weightOf } from './table-layout.js';

/** @import { Against } from '../shared/comparison.js' */
/** @import { Cell, Layout, Progress } from './table-layout.js' */

/**
 * A cell that is more than its text.
 * @typedef {Omit<Cell, 'text'> & { row: number, column: number, text_zh?: string }} Mark
 */

/**
 * What the server sends.
 * @typedef {object} Data
 * @property {string[][]} items
 * @property {number} first the offset in `total` of these rows
 * @property {number} total
 * @property {string[]} headings
 * @property {boolean[]} numeric
 * @property {number[][]} [amounts] for each row, the columns whose thousands are set apart
 * @property {Mark[]} marks
 * @property {{ against: Against, change: number | null, previous: number | null }} [compared] what the changes are
 *   against, and the columns whose headings say so
 */

/** An age that takes as much room as any. */
const WIDE_AGE_MS = 59 * 60e3;

/**
 * @param {HTMLElement} content
 * @param {{ page_size: number | null, turn_every: number }} options
 */
export function mount(content, options) {
  content.classList.add('table');
  const head = add(content, 'div', 'head');
  const body = add(content, 'div', 'rows');
  const pagerOf = blockPagers(content, options.turn_every);
  /** @type {{ data: Data, size: string, layout: Layout, rows: Cell[][] } | undefined} */
  let laidOut;

  return (/** @type {Data} */ data, /** @type {number} */ now) => {
    const room = {
      width: content.clientWidth,
      height: content.clientHeight,
      rem: rem(),
      mostRows: options.page_size ?? Infinity,
    };
    const headings = headingsOf(data);
    if (laidOut?.data !== data || laidOut.size !== JSON.stringify(room)) {
      const rows = cellsOf(data);
      laidOut = { data, rows, size: JSON.stringify(room), layout: layOut(rows, headings, data.numeric, room) };
    }
    const { rows, layout } = laidOut;
    const pager = pagerOf(data.first);
    pager.follow(namesOf(data));
    const page = pager.turnPages(layout.pages, cellKeys, now) ?? { rows: [], columns: [] };
    setStyle(content, '--columns', page.columns.map(({ width }) => `${width}px`).join(' '));
    setStyle(content, '--gap', `${layout.gap}px`);
    setStyle(content, '--head', `${layout.headHeight}px`);

    const besides = page.columns.map(({ index, size }) => besideBars(rows, index, size));
    keepChildren(head, headings.length && page.columns.length, () => add(add(head, 'span', 'heading'), 'span')).forEach(
      (element, place) => {
        const { index, width } = page.columns[place];
        element.classList.toggle('is-numeric', Boolean(data.numeric[index]) && !besides[place]);
        fitText(inner(element), headings[index] ?? '', {
          width,
          height: layout.headHeight - 0.3 * room.rem,
          most: layout.headSize,
          least: room.rem,
          weight: 400,
        });
      },
    );
    let scrollMs = 0;
    keepChildren(body, page.rows.length, () => add(body, 'div').toggleAttribute('data-item')).forEach((line, place) => {
      const { index: row, height } = page.rows[place];
      const isPlain = isPlainRow(rows[row], data.numeric);
      const columns = isPlain ? [{ index: 0, width: room.width, size: layout.size }] : page.columns;
      line.classList.toggle('is-plain', isPlain);
      setStyle(line, 'height', `${height}px`);
      keepChildren(line, columns.length, () => add(add(line, 'span'), 'span')).forEach((element, at) => {
        const { index, width, size } = columns[at];
        const cell = rows[row][index] ?? { text: '' };
        element.classList.toggle('is-numeric', !isPlain && Boolean(data.numeric[index]));
        setLevel(element, cell.level);
        setStyle(element, 'font-size', `${size}px`);
        const text = cell.at === undefined ? cell.text : marked(cell, agoText(now - cell.at));
        // A word in place of a number stands where the numbers do, and may run on where their bars are.
        const beside = isPlain ? undefined : besides[at];
        setAttribute(element, 'data-tone', cell.level ? '' : (cell.tone ?? ''));
        drawBar(element, cell.bar, beside);
        const fitted = fitText(inner(element), text, {
          width: (cell.bar && beside?.text) || width,
          height: height - 1,
          most: size,
          least: Math.min(size, layout.leastSize),
          weight: weightOf(cell, index),
        });
        scrollMs = Math.max(scrollMs, fitted.scrollMs);
      });
    });
    pager.turnMs = Math.max(options.turn_every, scrollMs);

    const isBlock = rows.length > 0 && rows.length < data.total;
    const from = data.first + (page.rows[0]?.index ?? 0) + 1;
    const { compared } = data;
    // Where no heading says what the shares are of, or what the changes are against, the caption does.
    const withShare = !headings.length && data.marks.find(({ bar }) => bar?.share)?.bar;
    const against = compared && (compared.change === null || !headings.length) && againstText(compared.against);
    return {
      isEmpty: rows.length === 0,
      caption: joined([
        withShare && t(phrasesFor(withShare).shares),
        against,
        isBlock ? t('rows', { from, to: from + page.rows.length - 1, total: data.total }) : pager.summary,
      ]),
      stillMs: pager.pages === 1 && !isBlock && data.marks.every(({ at }) => at === undefined) ? Infinity : 0,
      serverTurnMs: isBlock ? options.turn_every : 0,
    };
  };
}

const inner = (/** @type {HTMLElement} */ cell) => /** @type {HTMLElement} */ (cell.firstElementChild);

/** @param {Data} data */
function headingsOf({ headings, compared, marks }) {
  return headings.map((heading, index) => {
    if (index === compared?.change) return againstText(compared.against);
    if (index === compared?.previous) return t(`earlier.${compared.against}`);
    const withShare = marks.find(({ column, bar }) => column === index && bar?.share)?.bar;
    return withShare ? joined([heading, t(phrasesFor(withShare).heading)]) : heading;
  });
}

/**
 * Puts a share and a bar after a cell's text, or takes them away.
 * @param {HTMLElement} cell
 * @param {Progress | undefined} bar
 * @param {ReturnType<typeof besideBars>} beside
 */
function drawBar(cell, bar, beside) {
  cell.classList.toggle('has-bar', Boolean(beside));
  const [, meter, share] = keepChildren(cell, bar && beside ? 3 : 1, () => add(cell, 'span'));
  if (!beside) return;
  if (!bar) return setStyle(cell, 'grid-template-columns', `minmax(${beside.text}px, max-content) 0`);
  const [fill, mark] = keepChildren(meter, 2, () => add(meter, 'span', meter.firstChild ? 'mark' : 'fill'));
  const along = (/** @type {number} */ place) => `${(100 * place).toFixed(1)}%`;
  setAttribute(meter, 'class', bar.fill === null ? '' : 'meter');
  setAttribute(share, 'class', 'remark share');
  setStyle(cell, 'grid-template-columns', `${beside.text}px ${beside.share ? `${beside.share}px ` : ''}1fr`);
  setStyle(fill, 'width', along(bar.fill ?? 0));
  setStyle(mark, 'left', along(bar.target ?? 0));
  mark.toggleAttribute('hidden', bar.target === undefined);
  setOrHide(share, bar.share);
}

const marked = (/** @type {Omit<Cell, 'text'>} */ mark, /** @type {string} */ text) =>
  mark.level ? `${markOf(mark)}\u00a0${text}` : text;

/**
 * A row is known by its first cell and its other words, since its numbers may change at any time.
 * @param {Data} data
 */
function namesOf({ items: rows, numeric }) {
  return rows.map((row) => row.filter((_, column) => column === 0 || !numeric[column]).join('\t'));
}

/** @param {Data} data */
function cellsOf({ items: rows, amounts = [], marks }) {
  const cells = rows.map((row, index) =>
    row.map((text, column) => ({ text: amounts[index]?.includes(column) ? grouped(text) : text })),
  );
  for (const mark of marks) {
    const cell = cells[mark.row]?.[mark.column];
    if (cell) {
      const text = serverText({ ...cell, ...mark }, 'text');
      Object.assign(cell, mark, { text: marked(mark, mark.at === undefined ? text : agoText(WIDE_AGE_MS)) });
    }
  }
  return cells;
}

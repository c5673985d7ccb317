// Cells as spreadsheets put them on the clipboard: tabs between cells, and a line for each row.

/**
 * Excel quotes only a cell that holds a tab or a line break, and Google Sheets and WPS also one that holds a quote. Any
 * other quotes are part of the text.
 */
const QUOTED_CELL = /"([^"]*(?:""[^"]*)*)"(?=[\t\n]|$)/y;
const PLAIN_CELL = /[^\t\n]*/y;
const NEEDS_QUOTES = /[\t\n"]/;

/**
 * @param {string} copied
 * @returns {string[][]}
 */
export function parseCopied(copied) {
  const text = copied.replace(/\r\n?/g, '\n').replace(/\n$/, '');
  /** @type {string[][]} */
  const rows = [[]];
  for (let at = 0; at <= text.length; at++) {
    QUOTED_CELL.lastIndex = at;
    PLAIN_CELL.lastIndex = at;
    const quoted = QUOTED_CELL.exec(text);
    const isQuoted = quoted && NEEDS_QUOTES.test(quoted[1]);
    const written = (isQuoted ? quoted : PLAIN_CELL.exec(text))?.[0] ?? '';
    rows[rows.length - 1].push(isQuoted ? quoted[1].replace(/""/g, '"') : written);
    at += written.length;
    if (text[at] === '\n') rows.push([]);
  }
  return rows;
}

/** @param {string[][]} block */
export function asCopied(block) {
  const written = (/** @type {string} */ text) => (NEEDS_QUOTES.test(text) ? `"${text.replace(/"/g, '""')}"` : text);
  return block.map((row) => `${row.map(written).join('\t')}\r\n`).join('');
}

/**
 * Without the empty rows and columns at its end, of which a copy of whole columns or rows has very many.
 * @param {string[][]} block
 */
export function withoutEmptyEnd(block) {
  let height = 1;
  let width = 1;
  block.forEach((texts, row) =>
    texts.forEach((text, column) => {
      if (!text) return;
      height = row + 1;
      width = Math.max(width, column + 1);
    }),
  );
  return block.slice(0, height).map((texts) => texts.slice(0, width));
}

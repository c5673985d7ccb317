// A table's cells, and the changes that the grid makes to them. A change returns new cells that share the rows it left
// alone, so a step to undo costs little.

/**
 * Rows of one length. The first holds the columns' names, so a row's index is also its number.
 * @typedef {string[][]} Cells
 */

/** @typedef {{ row: number, column: number }} Place */

/**
 * A rectangle of cells, with both ends included.
 * @typedef {{ top: number, left: number, bottom: number, right: number }} Area
 */

/**
 * The sizes that the server allows.
 * @typedef {{ rows: number, columns: number, cell_chars: number, name_chars: number, bytes: number }} Limits
 */

/** @returns {string[]} */
const blanks = (/** @type {number} */ count) => Array(count).fill('');

const isFilled = (/** @type {string[]} */ row) => row.some(Boolean);

/** @returns {Cells} */
export const blankCells = () => [blanks(3)];

export const isBlank = (/** @type {Cells} */ cells) => !cells.some(isFilled);

/**
 * A, B, … Z, AA, and so on.
 * @param {number} column
 * @returns {string}
 */
export function lettersOf(column) {
  return (column < 26 ? '' : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));
}

/**
 * @param {Place} one
 * @param {Place} other
 * @returns {Area}
 */
export const areaBetween = (one, other) => ({
  top: Math.min(one.row, other.row),
  left: Math.min(one.column, other.column),
  bottom: Math.max(one.row, other.row),
  right: Math.max(one.column, other.column),
});

/**
 * @param {Cells} cells
 * @param {Area} area
 */
export const cellsIn = (cells, { top, left, bottom, right }) =>
  cells.slice(top, bottom + 1).map((row) => row.slice(left, right + 1));

/**
 * Writes a block with its first cell at a place, and adds the rows and columns that it needs.
 * @param {Cells} cells
 * @param {Place} place
 * @param {string[][]} block
 * @returns {Cells}
 */
export function withBlock(cells, place, block) {
  const width = block.reduce((most, row) => Math.max(most, place.column + row.length), cells[0].length);
  const changed = cells.map((row) => (row.length < width ? [...row, ...blanks(width - row.length)] : row));
  while (changed.length < place.row + block.length) changed.push(blanks(width));
  block.forEach((texts, offset) => {
    const index = place.row + offset;
    // A name has one line.
    const tidy = texts.map((text) => (index ? text : text.replace(/\s+/g, ' ')).trim());
    changed[index] = [...changed[index]];
    changed[index].splice(place.column, tidy.length, ...tidy);
  });
  return changed;
}

/**
 * Gives every cell of an area one text.
 * @param {Cells} cells
 * @param {Area} area
 * @param {string} text
 */
export function withAreaFilled(cells, area, text) {
  const block = cellsIn(cells, area).map((row) => row.map(() => text));
  return withBlock(cells, { row: area.top, column: area.left }, block);
}

/**
 * @param {Cells} cells
 * @param {number} row the new row's index
 */
export const withRowAdded = (cells, row) => [...cells.slice(0, row), blanks(cells[0].length), ...cells.slice(row)];

/**
 * The names stay.
 * @param {Cells} cells
 * @param {(row: number) => boolean} isRemoved
 */
export const withoutRows = (cells, isRemoved) => cells.filter((_, row) => row === 0 || !isRemoved(row));

/**
 * @param {Cells} cells
 * @param {number} column the new column's index
 */
export const withColumnAdded = (cells, column) =>
  cells.map((row) => [...row.slice(0, column), '', ...row.slice(column)]);

/**
 * @param {Cells} cells
 * @param {Area} area
 */
export function withoutColumns(cells, { left, right }) {
  const kept = cells.map((row) => row.filter((_, column) => column < left || column > right));
  return kept[0].length ? kept : blankCells();
}

/**
 * The table as it is saved, without the rows and the nameless columns that hold nothing.
 * @param {Cells} cells
 */
export function toTable(cells) {
  const isUsed = cells[0].map((_, column) => cells.some((row) => row[column]));
  const used = (/** @type {string[]} */ row) => row.filter((_, column) => isUsed[column]);
  return { columns: used(cells[0]), rows: cells.slice(1).filter(isFilled).map(used) };
}

/**
 * The first column whose name stops a save, with the reason as the end of a phrase's key.
 * @param {Cells} cells
 * @param {Limits} limits
 * @returns {{ column: number, reason: string } | undefined}
 */
export function badName(cells, limits) {
  if (isBlank(cells)) return { column: 0, reason: 'missing' };
  for (const [column, name] of cells[0].entries()) {
    if (!name && cells.some((row) => row[column])) return { column, reason: 'missing' };
    if (name && cells[0].indexOf(name) < column) return { column, reason: 'repeated' };
    if (name.startsWith('@')) return { column, reason: 'reserved' };
    if ([...name].length > limits.name_chars) return { column, reason: 'long' };
  }
  return undefined;
}

/**
 * The first cell of a block that is over the limit.
 * @param {string[][]} block
 * @param {Limits} limits
 * @returns {Place | undefined}
 */
export function longCell(block, { cell_chars: most }) {
  for (const [row, texts] of block.entries()) {
    const column = texts.findIndex((text) => text.length > most && [...text.trim()].length > most);
    if (column >= 0) return { row, column };
  }
  return undefined;
}

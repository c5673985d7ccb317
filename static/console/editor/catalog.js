// What the picker makes of a database's tables: a search, a first query, and words for a panel.

/** @typedef {{ name: string, quoted: string, type: string, comment: string }} Column One of a table's columns. */
/** @typedef {{ name: string, quoted: string, comment: string, columns: Column[] }} Table A table or a view. */
/** @typedef {{ tables: Table[], is_complete: boolean }} Catalog The tables that a connection's user can read. */

const FIRST_QUERY_ROWS = 100;
const FIRST_QUERY_COLUMNS = 12;
const LONGEST_CAPTION = 20;
const BULKY_TYPES = /blob|binary|bytea|longtext|geometry|geography|polygon/i;
const SECRET_NAMES = /passw|pwd|secret|token|(^|_)salt$/i;

/**
 * The tables whose names or comments hold the text, and then those with such a column.
 * @param {Table[]} tables
 * @param {string} text
 */
export function searchTables(tables, text) {
  const wanted = text.toLowerCase();
  const fits = (/** @type {Table | Column} */ { name, comment }) =>
    `${name}\n${comment}`.toLowerCase().includes(wanted);
  return [...tables.filter(fits), ...tables.filter((table) => !fits(table) && table.columns.some(fits))];
}

/**
 * A query that is cheap on a table of any size. So it sorts only by `id`, which is nearly always the primary key.
 * @param {Table} table
 */
export function firstQuery({ quoted, columns }) {
  const plain = columns.filter(({ name, type }) => !BULKY_TYPES.test(type) && !SECRET_NAMES.test(name));
  const chosen = plain.slice(0, FIRST_QUERY_COLUMNS).map((column) => column.quoted);
  const id = columns.find(({ name }) => name.toLowerCase() === 'id');
  return [
    `SELECT ${chosen.join(', ') || 'count(*)'}`,
    `FROM ${quoted}`,
    ...(id && chosen.length ? [`ORDER BY ${id.quoted} DESC`] : []),
    `LIMIT ${FIRST_QUERY_ROWS}`,
  ].join('\n');
}

/**
 * A query without the `LIMIT` that `firstQuery` gave it, if it still has that.
 * @param {string} sql
 */
export const withoutFirstLimit = (sql) => sql.replace(new RegExp(`\\nLIMIT ${FIRST_QUERY_ROWS}$`), '');

/**
 * The number in a query's closing `LIMIT`, if it has one.
 * @param {string} sql
 */
export const limitOf = (sql) => Number(/\blimit\s+(\d+)[\s;]*$/i.exec(sql)?.[1]) || undefined;

/**
 * The first of these tables that a query reads from.
 * @param {Table[]} tables
 * @param {string} sql
 */
export function tableOf(tables, sql) {
  const names = [...sql.matchAll(/\bfrom\s+([^\s,;()]+)/gi)].map(([, name]) => name.replace(/[`"]/g, '').toLowerCase());
  return names.map((name) => tables.find((table) => table.name.toLowerCase() === name)).find(Boolean);
}

/**
 * A comment's first words, if they are few enough for a heading. `状态（0正常 1停用）` gives `状态`.
 * @param {{ comment: string }} [described]
 */
export function captionOf(described) {
  const [start] = (described?.comment ?? '').split(/[(（:：,，;；。\n]|\s+\d/);
  const caption = start.trim();
  return caption && caption.length <= LONGEST_CAPTION ? caption : undefined;
}

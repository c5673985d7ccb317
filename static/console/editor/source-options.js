// The options of a panel that say where its rows come from.

import { only } from '../json.js';

/** @import { Surroundings } from '../edits.js' */

/** @typedef {'redis' | 'database' | 'service'} Server What a connection leads to. */

/** Each of these names a source in Redis by itself. */
export const SOURCE_NAMES = ['key', 'keys', 'list', 'from', 'metric'];
/** The option that holds a panel's question: what it asks of a database, or of a service. */
export const QUESTION = /** @type {const} */ ({ database: 'sql', service: 'path' });
/** How often a question is asked, and for how long. */
export const TIMING = ['every', 'timeout'];
export const PLACE = ['connection', ...SOURCE_NAMES, 'date', 'sql', 'path', 'encoding', 'read_as', 'rows'];

/**
 * The source options that go with each sort of connection.
 * @type {Record<Server, string[]>}
 */
const OPTIONS = {
  redis: ['connection', ...SOURCE_NAMES, 'date', 'encoding', 'read_as', 'rows'],
  database: ['connection', 'sql', ...TIMING],
  service: ['connection', 'path', 'date', 'rows', ...TIMING],
};

/**
 * @param {Surroundings} surroundings
 * @param {string} [connection]
 * @returns {Server}
 */
export const serverOf = ({ databases, services }, connection = '') =>
  databases.includes(connection) ? 'database' : services.includes(connection) ? 'service' : 'redis';

/**
 * The source options that belong to other sorts of connection than this one.
 * @param {Server} server
 */
export const foreignOptions = (server) => [...PLACE, ...TIMING].filter((name) => !OPTIONS[server].includes(name));

/**
 * A panel's query or path, if it has one. An empty path asks for the service's own address.
 * @param {any} panel
 * @returns {string | undefined}
 */
export const questionOf = (panel) => panel.sql ?? panel.path ?? undefined;

/**
 * Whether the panel sends a POST, which only the settings file may ask for.
 * @param {any} panel
 */
export const hasBody = (panel) => panel.body !== undefined;

/**
 * A panel's source options, or nothing if it has no source.
 * @param {any} panel
 */
export const placeOf = (panel) =>
  SOURCE_NAMES.some((name) => panel[name]) || questionOf(panel) !== undefined ? only(panel, PLACE) : undefined;

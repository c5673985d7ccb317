// The options of a panel that say where its rows come from.

import { only } from '../json.js';

/** Each of these names a source by itself. */
export const SOURCE_NAMES = ['key', 'keys', 'list', 'from', 'metric'];
export const PLACE = ['connection', ...SOURCE_NAMES, 'encoding', 'read_as', 'rows'];

/**
 * A panel's source options, or nothing if it has no source.
 * @param {any} panel
 */
export const placeOf = (panel) => (SOURCE_NAMES.some((name) => panel[name]) ? only(panel, PLACE) : undefined);

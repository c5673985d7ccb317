// The `featured` panel, which is a `table` whose source is a list of keywall's own.

/** @typedef {import('./table.js').Data} Data What the server sends. */

export { mount } from './table.js';

// The table under its first name.

/** @typedef {import('./table.js').Data & { page: number, pages: number }} Data those two are for older clients */

export { mount } from './table.js';

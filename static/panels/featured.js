// The table under its first name.

export { mount } from './table.js';

// Which panels a screen shows.

import { listOf } from '../json.js';
import { cellsOf } from './grid.js';

/** @typedef {'areas' | 'portrait' | 'wide'} Form */

/** @type {Form[]} */
export const FORMS = ['areas', 'portrait', 'wide'];

/** @param {any} screen */
export const idsOn = (screen) => new Set(FORMS.flatMap((form) => listOf(screen?.[form]).flatMap(cellsOf)).filter((id) => id !== '.'));

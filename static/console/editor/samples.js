// Reads a source's first rows. Those of a query or a request are kept, so that drawing a form asks no database.

import { ApiError, call } from '../api.js';
import { only } from '../json.js';
import { PLACE, questionOf } from './source-options.js';

/** @import { Sample } from './retarget.js' */

/**
 * One request for a source's rows. It is under way until it has a `sample` or a `failure`.
 * @typedef {object} Sampling
 * @property {Promise<Sampling>} finished never rejects
 * @property {Sample} [sample]
 * @property {unknown} [failure]
 * @property {number} [failedAt]
 * @property {Sample} [earlier] what the same source gave before
 */

const MOST_KEPT = 30;
/** After this, the next form that needs the rows asks again. */
const FAILURE_KEPT_MS = 30000;
/** The server ends a pull itself, at the latest after a wait and a run of ten minutes each. */
const PULL_TIMEOUT_MS = 21 * 60000;

/**
 * By source, with the one that was asked longest ago first.
 * @type {Map<string, Sampling>}
 */
const kept = new Map();

/** @param {Record<string, unknown>} place */
const idOf = (place) => JSON.stringify(PLACE.map((name) => place[name]));

/** Whether a database or a service itself has failed, and not the settings that lead to it. */
export const isSourceFailure = (/** @type {unknown} */ error) => error instanceof ApiError && error.isFromSource;

/**
 * Asks for the rows now, unless the same source is being asked already.
 * @param {any} panel or just its source options
 * @returns {Sampling}
 */
export function sampleNow(panel) {
  const id = idOf(panel);
  const before = kept.get(id);
  if (before && !before.sample && !before.failure) return before;
  const mayBePulled = questionOf(panel) !== undefined || panel.list;
  const asked = only(panel, [...PLACE, 'timeout', 'body']);
  /** @type {Sampling} */
  const sampling = {
    earlier: before?.sample ?? before?.earlier,
    finished: call('POST', 'console/rows', asked, mayBePulled ? PULL_TIMEOUT_MS : undefined).then(
      (sample) => Object.assign(sampling, { sample }),
      (failure) => Object.assign(sampling, { failure, failedAt: Date.now() }),
    ),
  };
  kept.delete(id);
  kept.set(id, sampling);
  if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]);
  return sampling;
}

/**
 * As `sampleNow`, but a database or a service that has answered is not asked again.
 * @param {any} panel
 */
export function sampleOnce(panel) {
  const known = kept.get(idOf(panel));
  const hasJustFailed = isSourceFailure(known?.failure) && Date.now() - (known?.failedAt ?? 0) < FAILURE_KEPT_MS;
  return known && (known.sample?.is_pulled || hasJustFailed) ? known : sampleNow(panel);
}

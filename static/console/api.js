// Calls the server's API. `/api/v1/openapi.json` describes what each route takes and gives.

import { serverText, t } from '../shared/words.js';
import { reworded } from './error-messages.js';

/**
 * @type {{
 *   root: string,
 *   role: 'admin' | 'notices' | null,
 *   takes_sign_in: boolean,
 *   words: Record<string, string>[],
 *   other_words: Record<string, string>,
 * }}
 */
export const boot = JSON.parse(document.getElementById('boot')?.textContent ?? '');
export const root = new URL(boot.root, location.href).href;

const TIMEOUT_MS = 30000;
const UPLOAD_TIMEOUT_MS = 120000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if nothing answered
   * @param {{ detail?: string, detail_zh?: string, cause?: string, field?: string[] }} problem
   */
  constructor(status, problem) {
    const { cause, field } = problem;
    const isFromSource = Boolean(cause?.startsWith('source_'));
    const isRedisOutage = status === 503 && cause && cause !== 'limit';
    const usual = isRedisOutage ? t(`redis.${cause}`) : reworded(problem, 'detail') || `HTTP ${status}`;
    super(isFromSource ? serverText(problem, 'detail') : usual);
    /** A database or a service has failed, and the message has its own words. */
    this.isFromSource = isFromSource;
    this.detail = problem.detail;
    this.status = status;
    this.reason = cause;
    this.field = field;
  }
}

/**
 * A path under `/api/v1/`, with each blank escaped. Browsers take `.` and `..` out of a path however they are escaped,
 * and some proxies do the same to a name with slashes. So such a name goes in the query, and `-` holds its place.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} blanks
 */
export function route(parts, ...blanks) {
  let path = parts[0];
  const moved = [];
  for (const [index, blank] of blanks.entries()) {
    const isMoved = !path.includes('?') && /^(-|\.\.?)$|\//.test(String(blank));
    if (isMoved) moved.push(`segment=${encodeURIComponent(blank)}`);
    path += (isMoved ? '-' : encodeURIComponent(blank)) + parts[index + 1];
  }
  return moved.length ? `${path}${path.includes('?') ? '&' : '?'}${moved.join('&')}` : path;
}

/**
 * @param {'GET' | 'POST' | 'PUT' | 'DELETE'} method
 * @param {string} path
 * @param {Blob | object} [content]
 * @param {number} [timeoutMs]
 * @returns {Promise<any>}
 */
export async function call(method, path, content, timeoutMs = TIMEOUT_MS) {
  const abort = new AbortController();
  const isFile = content instanceof Blob;
  const timer = setTimeout(() => abort.abort(), isFile ? UPLOAD_TIMEOUT_MS : timeoutMs);
  const lost = () => Promise.reject(new ApiError(0, { detail: t('console.no_server') }));
  try {
    const response = await fetch(`${root}api/v1/${path}`, {
      method,
      headers: { 'accept-language': document.documentElement.lang },
      body: isFile ? content : JSON.stringify(content),
      signal: abort.signal,
    }).catch(lost);
    // A proxy's error page is not JSON.
    const answer = response.status === 204 ? {} : await response.json().catch(response.ok ? lost : () => ({}));
    if (response.status === 401 && path !== 'session') dispatchEvent(new Event('signed-out'));
    if (!response.ok) throw new ApiError(response.status, answer);
    return answer;
  } finally {
    clearTimeout(timer);
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Whether the request may have been carried out all the same. */
export const isOutage = (/** @type {unknown} */ error) =>
  error instanceof ApiError && (error.status === 0 || error.status >= 500);

// Downloads the user's pictures and maps, with retries, for the kinds that show them.

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30000;
export const TIMEOUT_MS = 60000;

/**
 * A download that is retried until it succeeds, and then has the wall redrawn. Only `get` starts an attempt, so retries
 * end when the panel is no longer drawn.
 * @template T
 */
export class Download {
  /** @param {() => Promise<T>} load */
  constructor(load) {
    this.load = load;
    /** @type {T | undefined} */
    this.value = undefined;
    this.failures = 0;
    this.dueAt = 0;
  }

  /** Returns the value if it has arrived. Until then, starts an attempt whenever one is due. */
  get() {
    if (performance.now() >= this.dueAt) {
      this.dueAt = Infinity;
      this.load().then(
        (value) => {
          Object.assign(this, { value, failures: 0 });
          dispatchEvent(new Event('downloaded'));
        },
        () => (this.dueAt = performance.now() + Math.min(FIRST_RETRY_MS * 2 ** this.failures++, LONGEST_RETRY_MS)),
      );
    }
    return this.value;
  }
}

/**
 * Loads and decodes a picture. It goes into an `img`, where an SVG cannot run scripts.
 * @param {URL} url
 */
export async function loadPicture(url) {
  const picture = Object.assign(new Image(), { alt: '', src: url.href });
  await new Promise((resolve, reject) => {
    Object.assign(picture, { onload: resolve, onerror: reject });
    setTimeout(reject, TIMEOUT_MS);
  });
  // A browser may decline to decode a very large one ahead of time, and still paint it.
  await picture.decode().catch(() => {});
  return picture;
}

/**
 * Runs a request, and ends it when `use` is done or the time is up.
 * @template T
 * @param {number} ms
 * @param {(signal: AbortSignal) => Promise<T>} use
 */
export function withTimeout(ms, use) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), ms);
  return use(request.signal).finally(() => {
    clearTimeout(timer);
    request.abort();
  });
}

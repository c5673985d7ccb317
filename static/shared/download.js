// What the kinds that show the user's own files share.

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30000;
export const PATIENCE_MS = 60000;

/**
 * Something fetched until it arrives, which has the wall painted. Only draws start a try, so none outlives its panel.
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

  /** The value once it is here. Until then, this starts a try whenever one is due. */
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
 * A picture that is ready to paint. In an `img`, an SVG runs no script.
 * @param {URL} url
 */
export async function loadPicture(url) {
  const picture = Object.assign(new Image(), { alt: '', src: url.href });
  await new Promise((resolve, reject) => {
    Object.assign(picture, { onload: resolve, onerror: reject });
    setTimeout(reject, PATIENCE_MS);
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
export function within(ms, use) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), ms);
  return use(request.signal).finally(() => {
    clearTimeout(timer);
    request.abort();
  });
}

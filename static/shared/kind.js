// The types that join a panel kind's script to the panel that it draws in.

/**
 * What each `panels/KIND.js` exports. `root` is the server's address, and ends in a slash.
 * @typedef {{ mount: (content: HTMLElement, options: any, root: string) => Draw }} Kind
 */

/**
 * Draws a kind's data. While the panel is visible, it runs on every message and, unless its result has `stillMs`, every
 * second. `now` is the server's time, and `asOf` the last time at which `data` was known to be true.
 * @typedef {(data: any, now: number, asOf: number) => DrawResult} Draw
 */

/**
 * What a kind reports about the data that it drew, for the panel's frame to show. The frame adds the `Caveats` itself.
 * @typedef {object} DrawResult
 * @property {boolean} isEmpty
 * @property {string} [summary] shown beside the title while the data is live
 * @property {string} [caption] shown beside the title even when the data is stale: a unit or a page's number, say
 * @property {string} [alert] shown beside the title as a warning
 * @property {'warning' | 'critical'} [level] the level of `alert`
 * @property {string} [quiet] an alert about silent devices, which gives way to the broker's fault if there is one
 * @property {string} [note] shown under the content as a warning
 * @property {number} [stillMs] how long the picture needs no redraw, if its data and size stay the same
 * @property {number} [serverTurnMs] how often the server turns the pages, if it does
 */

export {};

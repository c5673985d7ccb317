// The types of what the server sends to a page: the socket's messages, and the boot data in the page's HTML.
// The server's side is in `src/panels/feed/protocol.rs` and `src/web/routes/pages.rs`.

/** @import { Alarm } from './alarms.js' */

/**
 * One panel's state and data.
 * @typedef {object} PanelMessage
 * @property {'panel'} type
 * @property {string} id
 * @property {string} kind
 * @property {'live' | 'stale' | 'error'} state
 * @property {number} at
 * @property {string} [reason]
 * @property {string} [reason_zh]
 * @property {string} [cause]
 * @property {number} [read_at]
 * @property {string} [connection]
 * @property {unknown} data
 */

/**
 * The state of the server's link to a Redis or to the broker.
 * @typedef {{ state: 'off' | 'up' | 'degraded' | 'down', cause?: string, reason?: string, reason_zh?: string }} Light
 */

/**
 * The state of the server as a whole: its links, its faults and the banner's alarms.
 * @typedef {object} Status
 * @property {'status'} type
 * @property {number} at
 * @property {string} build
 * @property {string} layout
 * @property {number} utc_offset
 * @property {{ items: Alarm[], total: number, stale: boolean }} banner
 * @property {Light} redis
 * @property {Light} mqtt
 * @property {Record<string, Light>} connections
 * @property {string | null} changes
 * @property {{ count: number, reason: string, reason_zh: string } | null} rejected
 * @property {{ cause: string, reason: string, reason_zh: string } | null} config
 * @property {{ cause: 'damaged' | 'repaired', reason: string, reason_zh: string } | null} storage
 * @property {{ cause: 'behind' | 'ahead' | 'set_back' | 'unset', reason: string, reason_zh: string } | null} clock
 * @property {{ cause: 'different', reason: string, reason_zh: string } | null} instances
 */

/**
 * Anything that arrives on the socket.
 * @typedef {| PanelMessage
 *   | Status
 *   | { type: 'hello' | 'beat', at: number }
 *   | { type: 'reload' }
 *   | { type: 'show', screen: string | null }} Message
 */

/** @typedef {'dark' | 'light' | 'showcase'} Theme A colour scheme's name. */
/** @typedef {'always' | 'faults'} Lights When the header shows the status lights. */
/** @typedef {{ width: number, height: number }} Size A width and a height, in px. */

/**
 * A screen's layout: each track's share, and each panel's id with its top, left, bottom and right lines.
 * @typedef {{ columns: number[], rows: number[], places: [string, number[]][] }} Grid
 */

/**
 * One screen's settings, with a grid for each shape of display.
 * @typedef {{
 *   name: string,
 *   title: string | null,
 *   banner: boolean,
 *   theme: Theme | null,
 *   lights: Lights | null,
 *   canvas: Size | null,
 *   landscape: Grid,
 *   portrait: Grid,
 *   wide: Grid,
 * }} Screen
 */

/**
 * What a page's script needs in order to start.
 * @typedef {object} Boot
 * @property {string} root
 * @property {string} build
 * @property {string} layout
 * @property {number} now
 * @property {number} utc_offset
 * @property {string} title
 * @property {string | null} accent
 * @property {Theme} theme
 * @property {Theme | null} asked_theme
 * @property {Lights} lights
 * @property {string | null} background
 * @property {Record<string, string>} words
 * @property {Record<string, string> | null} translations
 * @property {string | null} screen
 * @property {Screen[]} screens
 * @property {{ size: Size | null } | null} asked_canvas from the address, which beats the screens' own
 * @property {number | null} turn_ms
 * @property {string[]} all_screens
 * @property {string[]} framed_origins those that the page's content policy allows
 * @property {boolean} needs_token for writes
 */

/** @typedef {{ step_ms: number, points: [number, number][] }} Series Sampled values, each with its time. */

/**
 * One metric's value from a device.
 * @typedef {object} Measure
 * @property {string} metric
 * @property {string} [metric_name]
 * @property {number | string} value
 * @property {string} [unit]
 * @property {'high' | 'low'} [alarm]
 * @property {string} [text] shown in place of the value
 * @property {string} [text_zh]
 * @property {boolean} [verbatim] the number is a code, so its thousands are not set apart
 * @property {'warning' | 'critical'} [level]
 * @property {number} [at] the time whose age is shown in place of the value
 */

/**
 * The latest that a page has heard from the server.
 * @typedef {object} ServerState
 * @property {Map<string, PanelMessage>} panels by panel id
 * @property {Status | undefined} status
 * @property {'connecting' | 'online' | 'offline'} link the state of the page's socket
 * @property {number} heardAt when the last message came, in the server's time
 */

/**
 * @param {Document} page
 * @returns {Boot}
 */
export function readBoot(page) {
  return JSON.parse(page.getElementById('boot')?.textContent ?? '');
}

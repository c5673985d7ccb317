// Selects the screen that a display should show: the one that it was sent to, or is visiting, or else its own, or else
// the default.

/**
 * While a display is away, `home` and `sent` are kept in its address, so that they outlast a reload. An empty name
 * means the screen at the root.
 */
export class ScreenSelection {
  /** @param {string | null} shown */
  constructor(shown) {
    const query = new URLSearchParams(location.search);
    this.home = query.get('home') ?? shown ?? '';
    this.sent = query.get('sent');
    /** @type {string | null} where a remote control has taken a kiosk for a while; a reload ends that */
    this.visited = null;
  }

  /**
   * Makes `screen` the display's own. One that was sent elsewhere stays there, and keeps the home that it will return
   * to.
   * @param {string} screen
   */
  moveHome(screen) {
    if (this.sent === null) this.home = screen;
  }

  /** @param {string | null} screen none, or its own, ends the visit */
  visit(screen) {
    this.visited = this.sent === null && screen !== this.home ? screen : null;
  }

  /** @param {string | null} screen where the console wants it, or none */
  send(screen) {
    this.sent = screen;
    this.visited = null;
  }

  /** The screens to try, in order of preference. */
  choices() {
    return [...new Set([this.sent ?? this.visited ?? this.home, this.home, ''])];
  }

  /**
   * @param {string} root
   * @param {string} screen
   */
  addressOf(root, screen) {
    const kept = location.search
      .slice(1)
      .split('&')
      .filter((part) => part && !/^(home|sent)=/.test(part));
    if (screen !== this.home) kept.push(`home=${encodeURIComponent(this.home)}`);
    if (this.sent !== null) kept.push(`sent=${encodeURIComponent(this.sent)}`);
    return `${root}${screen && `s/${encodeURIComponent(screen)}`}${kept.length ? '?' : ''}${kept.join('&')}`;
  }
}

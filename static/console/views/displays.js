// The Displays tab: where each named display is, and sending it to another screen.

import { frameRateOf, sizeOf } from '../../shared/displays.js';
import { duration, t } from '../../shared/words.js';
import { call, root, route } from '../api.js';
import { choose, confirm } from '../dialogs.js';
import { live } from '../live.js';
import { actions, badge, button, h, table, toast } from '../ui.js';

/** @import { Display } from '../../shared/displays.js' */
/** @import { View } from '../main.js' */

/**
 * @param {string} name
 * @param {string[]} screens
 */
async function send(name, screens) {
  /** @type {[string, { screen: string | null }][]} */
  const orders = screens.map((screen) => [screen, { screen }]);
  const order = await choose(t('displays.send_where', { name }), [
    ...orders,
    [t('displays.root'), { screen: '' }],
    [t('displays.own'), { screen: null }],
  ]);
  if (order) await call('PUT', route`displays/${name}/screen`, order);
}

/** @returns {View} */
export function displays() {
  const roster = live(async () => {
    /** @type {[{ at: number, displays: Display[] }, { screens: string[] }]} */
    const [{ at, displays: all }, { screens }] = await Promise.all([
      call('GET', 'displays'),
      call('GET', 'console/status'),
    ]);
    const row = (/** @type {Display} */ display) => {
      const {
        name,
        online,
        confirmed,
        screen,
        sent_to: sentTo,
        address,
        browser = '–',
        painted_at: paintedAt,
        connected_at: since,
      } = display;
      const reload = async () =>
        call('POST', route`displays/${name}/reload`).then(() => toast(t('displays.asked', { name })));
      const forget = async () =>
        (await confirm(t('displays.forget_it', { name }), t('devices.forget'))) &&
        call('DELETE', route`displays/${name}`);
      return {
        id: `${name} ${since}`,
        cells: [
          [
            h('strong', {}, name),
            all.filter((other) => other.name === name).length > 1 && h('div', {}, badge(t('displays.twin'), 'warn')),
          ],
          [
            badge(t(online ? 'displays.online' : 'displays.offline'), online ? 'good' : 'bad'),
            !confirmed && h('div', {}, badge(t('displays.unconfirmed'), 'warn')),
          ],
          [
            screen,
            sentTo !== undefined &&
              h('div', {}, h('small', {}, t('displays.sent', { name: sentTo || t('displays.root') }))),
            sentTo && !screens.includes(sentTo) && badge(t('displays.no_screen'), 'warn'),
          ],
          paintedAt ? t('ago', { time: duration(at - paintedAt) }) : '–',
          browser,
          sizeOf(display),
          frameRateOf(display, at),
          address,
          actions(
            !confirmed &&
              button(
                t('displays.confirm'),
                roster.after(() => call('POST', route`displays/${name}/confirm`)),
                'primary',
              ),
            button(
              t('displays.send'),
              roster.after(() => send(name, screens)),
            ),
            online ? button(t('displays.reload'), reload) : button(t('devices.forget'), roster.after(forget), 'quiet'),
          ),
        ],
      };
    };
    return [
      table(
        ['name', 'state', 'screen', 'painted', 'browser', 'size', 'frame_rate', 'address', 'action'].map((key) =>
          t(`displays.${key}`),
        ),
        all.map(row),
        t('displays.none'),
      ),
    ];
  });
  return {
    element: h(
      'div',
      'page',
      h(
        'section',
        'card stack',
        h('p', {}, t('displays.help'), ' ', h('code', {}, `${root}?kiosk&name=lobby`)),
        h('p', {}, t('displays.why_confirm')),
        roster.element,
      ),
    ),
  };
}

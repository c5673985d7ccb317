// The Alarms tab: the open alarms, the mutes, and the alarms that have ended.

import { stateOf, wordsOf } from '../../shared/alarms.js';
import { exactDuration, t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { choose, confirm } from '../dialogs.js';
import { live, pageOrLast } from '../live.js';
import { when } from '../time.js';
import { actions, badge, button, h, pages, table, toast } from '../ui.js';

/** @import { Alarm } from '../../shared/alarms.js' */
/** @import { Draft } from '../draft.js' */
/** @import { View } from '../main.js' */

const MUTE_MINUTES = [30, 120, 480, 1440, 10080];
const PAGE_SIZE = 20;

/**
 * @param {'devices' | 'groups'} section
 * @param {string} name
 * @param {'warning'} [level] the highest level to mute, if not all
 */
export async function mute(section, name, level) {
  const minutes = await choose(
    t(level ? 'alarms.mute_warnings_for' : 'alarms.mute_for', { name }),
    MUTE_MINUTES.map((length) => [exactDuration(length * 60000), length]),
  );
  if (minutes) {
    toast(
      t('alarms.muted_until', {
        name,
        time: when((await call('PUT', route`mutes/${section}/${name}`, { for: `${minutes}m`, level })).until),
      }),
    );
  }
}

/** @param {Alarm} alarm */
async function end({ id, name }) {
  if (await confirm(t('alarms.end_it', { name }), t('alarms.end'))) await call('POST', route`alarms/${id}/end`);
}

/** @param {Alarm} alarm */
function described(alarm) {
  const { name, detail } = wordsOf(alarm);
  const level = badge(stateOf({ ...alarm, ending: undefined }), alarm.level === 'critical' ? 'bad' : 'warn');
  return [[level, ' ', alarm.ending && badge(stateOf(alarm))], h('strong', {}, name), detail, when(alarm.since)];
}

/**
 * @param {() => Draft | undefined} currentDraft
 * @returns {View}
 */
export function alarms(currentDraft) {
  const headings = (/** @type {string} */ last) =>
    ['displays.state', 'displays.name', 'alarms.what', 'alarms.since', last].map((key) => t(key));
  const page = { open: 1, ended: 1 };
  const turn = (/** @type {'open' | 'ended'} */ list) => (/** @type {number} */ number) => {
    page[list] = number;
    return all.refresh();
  };
  const all = live(async () => {
    const asked = page.ended;
    const history = pageOrLast((number) => route`alarms/history?page=${number}&size=${PAGE_SIZE}`, asked);
    const [open, mutes, ended] = await Promise.all([call('GET', 'alarms'), call('GET', 'mutes'), history]);
    if (page.ended === asked) page.ended = ended.page;
    // The two lists are read apart, so an alarm that has just ended may be in both.
    const endedIds = new Set(ended.items.map((/** @type {Alarm} */ alarm) => alarm.id));
    open.items = open.items.filter((/** @type {Alarm} */ alarm) => !endedIds.has(alarm.id));
    const openRow = (/** @type {Alarm} */ alarm) => ({
      id: alarm.id,
      cells: [
        ...described(alarm),
        actions(
          h(
            'span',
            'steady',
            alarm.acknowledged
              ? badge(t('alarm.acknowledged'))
              : button(
                  t('alarms.acknowledge'),
                  all.after(() => call('POST', route`alarms/${alarm.id}/ack`)),
                ),
          ),
          alarm.muted
            ? badge(t('alarm.muted'))
            : ['metric', 'silent'].includes(alarm.kind) &&
                button(
                  t('alarms.mute'),
                  all.after(() => mute('devices', alarm.subject, alarm.level === 'warning' ? 'warning' : undefined)),
                  'quiet',
                ),
          (alarm.kind === 'metric' || (alarm.kind === 'panel' && alarm.unconfirmed)) &&
            button(
              t('alarms.end'),
              all.after(() => end(alarm)),
              'quiet',
            ),
        ),
      ],
    });
    const muteRow = (/** @type {any} */ { device, group, until, level }) => {
      const name = device ?? group;
      const address = device ? route`mutes/devices/${device}` : route`mutes/groups/${group}`;
      return {
        id: address,
        cells: [
          level === 'warning' ? t('alarms.warnings_of', { name }) : name,
          when(until),
          button(
            t('alarms.unmute'),
            all.after(() => call('DELETE', address)),
          ),
        ],
      };
    };
    const groups = currentDraft()?.names('groups') ?? [];
    const muteGroup = async () => {
      const group = await choose(
        t('alarms.mute_group'),
        groups.map((name) => [name, name]),
      );
      if (group) await mute('groups', group);
    };
    page.open = Math.min(page.open, Math.ceil(open.items.length / PAGE_SIZE) || 1);
    return [
      h(
        'section',
        'card stack',
        h('h2', {}, t('alarms.open')),
        table(
          headings('displays.action'),
          open.items.slice((page.open - 1) * PAGE_SIZE, page.open * PAGE_SIZE).map(openRow),
          t('alarms.calm'),
        ),
        pages({ page: page.open, size: PAGE_SIZE, total: open.items.length }, turn('open')),
      ),
      h(
        'section',
        'card stack',
        h(
          'div',
          'row apart',
          h('h2', {}, t('alarms.mutes')),
          groups.length > 0 && button(t('alarms.mute_group'), all.after(muteGroup)),
        ),
        table(
          ['displays.name', 'alarms.until', 'displays.action'].map((key) => t(key)),
          mutes.items.map(muteRow),
          t('alarms.no_mutes'),
        ),
      ),
      h(
        'section',
        'card stack',
        h('h2', {}, t('alarms.history')),
        table(
          headings('alarms.until'),
          ended.items.map((/** @type {Alarm} */ alarm) => ({
            id: alarm.id,
            cells: [...described(alarm), when(alarm.until)],
          })),
          t('alarms.empty'),
        ),
        pages(ended, turn('ended')),
      ),
    ];
  });
  return {
    element: h('div', 'page', all.element),
    onDraftEvent: (draftEvent) => draftEvent === 'replaced' && all.refresh(),
  };
}

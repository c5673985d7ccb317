// The Devices tab: the devices that report, and their names, groups and limits.

import { markOf } from '../../shared/rows.js';
import { t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { askName, confirm, dialog } from '../dialogs.js';
import { namesIn } from '../form/entries.js';
import { showFaults, withFaultSlot } from '../form/faults.js';
import { form } from '../form/form.js';
import { live } from '../live.js';
import { when } from '../time.js';
import { actions, badge, button, h, refill, table } from '../ui.js';
import { mute } from './alarms.js';

/** @import { Draft } from '../draft.js' */
/** @import { View } from '../main.js' */

/** @typedef {'warning' | 'critical'} Level How far past its limits a value is. */

/**
 * A metric's latest value.
 * @typedef {{ metric: string, value: unknown, unit?: string, level?: Level, alarm?: 'high' | 'low' }} Reading
 */

/**
 * A device, as the console lists it.
 * @typedef {{
 *   id: string,
 *   online: boolean,
 *   unheard: boolean,
 *   level?: Level,
 *   seen_at: number | null,
 *   readings: Reading[],
 *   unlisted: number,
 * }} Device
 */

const TONES = { warning: 'warn', critical: 'bad' };

/**
 * "Online" is not green, because it says only that a device reports. Its values may be bad and have no limits set.
 * @param {Device} device
 */
function stateBadge({ online, unheard, level, seen_at: seenAt }) {
  if (level) return badge(`${markOf({ level })} ${t(`alarm.${level}`)}`, TONES[level]);
  if (online || unheard) return badge(t(online ? 'devices.online' : 'devices.cut_off'));
  return badge(t(seenAt === null ? 'devices.never' : 'alarm.silent'), 'warn');
}

/**
 * @param {Draft} draft
 * @returns {View}
 */
export function devices(draft) {
  /** @type {Record<string, string[]>} */
  const heard = { devices: [], metrics: [], groups: [] };
  const offers = { devices: () => heard.devices, 'metrics.key': () => heard.metrics };
  /** Settings match in any letter case. */
  const known = (/** @type {string} */ section, /** @type {string} */ name) =>
    draft.names(section).find((other) => other.toLowerCase() === name.toLowerCase());

  const edit = async (/** @type {string} */ section, /** @type {string} */ name) => {
    const path = [section, known(section, name) ?? name];
    const { properties } = draft.surroundings.schema.properties[section].additionalProperties;
    const closed = dialog(
      t('alarm.named', { name: t(`devices.one_of_${section}`), detail: path[1] }),
      (close) => {
        const copy = async () => {
          close();
          await add(section, draft.get(path));
        };
        return [
          draft.isLocked(path) && h('p', 'locked', t('form.locked'), button(t('form.edit_copy'), copy)),
          withFaultSlot(h('div', {}, form({ draft, scope: section, offers }, path, properties)), () => path),
          h(
            'p',
            'row end',
            button(t('console.done'), () => close(), 'primary'),
          ),
        ];
      },
      'medium',
    );
    showFaults(draft);
    await closed;
    draw();
    list.refresh();
  };
  const add = async (/** @type {string} */ section, /** @type {unknown} */ copied = undefined) => {
    const check = (/** @type {string} */ text) => {
      if (section !== 'groups' && namesIn(text, heard[section]).length > 1) return t(`mistake.several_${section}`);
      return Boolean(copied && known(section, text)) && t('mistake.taken');
    };
    const name = await askName(t(`devices.add_${section}`), { examples: heard[section], check });
    if (!name) return;
    if (!known(section, name)) draft.set([section, name], copied ?? {});
    await edit(section, name);
  };

  const list = live(async () => {
    /** @type {{ items: Device[], total: number, metrics: object }} */
    const { items, total, metrics } = await call('GET', route`console/devices?text=${search.value}`);
    heard.devices = items.map(({ id }) => id);
    heard.metrics = Object.keys(metrics);
    const row = (/** @type {Device} */ device) => {
      const { id, seen_at: seenAt, readings, unlisted } = device;
      const forget = async () =>
        (await confirm(t('devices.forget_it', { name: id }), t('devices.forget'))) &&
        call('DELETE', route`devices/${id}`);
      const values = readings.map((reading) => {
        const { metric, value, unit = '', level } = reading;
        return button(`${markOf(reading)} ${metric} ${value} ${unit}`.trim(), () => edit('metrics', metric), {
          class: `chip ${level ? TONES[level] : ''}`,
          'data-id': metric,
        });
      });
      return {
        id,
        cells: [
          [h('strong', {}, id), h('div', {}, String(draft.get(['devices', known('devices', id) ?? id, 'name']) ?? ''))],
          [stateBadge(device), h('div', {}, h('small', {}, when(seenAt)))],
          actions(...values, unlisted > 0 && h('small', {}, t('banner.more', { n: unlisted }))),
          actions(
            button(t('console.edit'), () => edit('devices', id)),
            button(t('alarms.mute'), () => mute('devices', id), 'quiet'),
            seenAt !== null && button(t('devices.forget'), list.after(forget), 'quiet'),
          ),
        ],
      };
    };
    return [
      table(
        ['devices.one_of_devices', 'displays.state', 'messages.readings', 'displays.action'].map((key) => t(key)),
        items.map(row),
        t('devices.empty'),
      ),
      total > items.length && h('small', {}, t('devices.some', { shown: items.length, of: total })),
    ];
  }, 3000);
  const search = h('input', {
    type: 'search',
    placeholder: t('console.search'),
    'aria-label': t('console.search'),
    oninput: list.refresh,
  });

  const settings = h('div', 'stack');
  const sectionOf = (/** @type {string} */ section) => {
    const entry = (/** @type {string} */ name) => {
      const isLocked = draft.isLocked([section, name]);
      const remove = button('×', () => draft.set([section, name], undefined), {
        class: 'quiet',
        'aria-label': `${t('form.remove')}: ${name}`,
      });
      return withFaultSlot(
        h(
          'li',
          'row apart',
          button(name, () => edit(section, name), 'link'),
          isLocked ? badge(t('editor.file')) : remove,
        ),
        () => [section, name],
      );
    };
    return h(
      'section',
      'card stack',
      h(
        'div',
        'row apart',
        h('h2', {}, t(`option.${section}`)),
        button(t(`devices.add_${section}`), () => add(section)),
      ),
      h('small', {}, t(`devices.help_${section}`)),
      h('ul', 'entries', draft.names(section).map(entry)),
    );
  };
  const draw = () => {
    refill(settings, ['groups', 'metrics', 'devices'].map(sectionOf));
    showFaults(draft);
  };
  draw();
  const reporting = h(
    'section',
    'card stack',
    h('div', 'row apart', h('h2', {}, t('devices.reporting_now')), search),
    list.element,
  );
  return {
    element: h('div', 'page beside', reporting, settings),
    onDraftEvent: (draftEvent) => draftEvent === 'replaced' && draw(),
  };
}

// The editor: the screens' tabs, the live wall with its handles, and the form beside it.

import { writtenSize } from '../../shared/displays.js';
import { serverText, t } from '../../shared/words.js';
import { call } from '../api.js';
import { choose } from '../dialogs.js';
import { reworded } from '../error-messages.js';
import { on } from '../events.js';
import { showFaults } from '../form/faults.js';
import { panelTitle } from '../labels.js';
import { update } from '../patch.js';
import { attempt, button, h, toast } from '../ui.js';
import { Canvas } from './canvas.js';
import { FormPane } from './form-pane.js';
import { closeGaps, stacked } from './grid.js';
import { panelForm } from './panel-form.js';
import { pickPanel } from './picker.js';
import { FORMS, gridOf, idsOn, withGrid } from './placement.js';
import { Preview } from './preview.js';
import { screenForm } from './screen-form.js';
import * as screens from './screens.js';
import { withHeadings } from './sources.js';

/** @import { Draft, DraftEvent } from '../draft.js' */
/** @import { View } from '../main.js' */
/** @import { Actions } from './canvas.js' */
/** @import { Form } from './placement.js' */

/**
 * The panel whose form is open. It outlasts a visit to another tab.
 * @type {string | undefined}
 */
let chosen;

/**
 * Opens the screen or the panel that a path lies in.
 * @param {Draft} draft
 * @param {string[]} path
 */
export function reveal(draft, [section, name]) {
  if (section !== 'screens' && section !== 'panels') return;
  chosen = section === 'panels' ? name : undefined;
  draft.show(section === 'screens' ? name : (screens.screensWith(draft, name)[0] ?? draft.screen));
}

/** @param {Draft} draft */
async function suggest(draft) {
  const suggestion = await call('GET', 'wall/suggestion');
  const { wall, keys_seen: n, keys_passed_over: passedOver, is_complete: isComplete } = suggestion;
  const unread = serverText(suggestion, 'unread');
  for (const id of Object.keys(wall.panels ?? {})) wall.panels[id] = withHeadings(wall.panels[id]);
  const [name, screen] = Object.entries(wall.screens ?? {})[0] ?? [];
  // Only a portrait layout that the editor made follows the landscape one.
  if (name) screens.addScreen(draft, name, { ...screen, portrait: stacked(gridOf(screen, 'areas')) }, wall);
  const found = t(name ? 'editor.suggested' : 'editor.nothing_found', { n });
  toast(
    [found, passedOver > 0 && t('editor.passed_over', { n: passedOver }), !isComplete && t('editor.budget'), ...unread]
      .filter(Boolean)
      .join(' '),
    name && !unread.length ? 'done' : 'failed',
  );
}

/** @param {Draft} draft @returns {[string, () => unknown][]} */
const screenStarters = (draft) => [
  [t('editor.suggest'), () => suggest(draft)],
  [t('editor.blank'), () => screens.addScreen(draft, 'screen', { areas: ['.'] })],
  [t('editor.sensors'), () => screens.addScreen(draft, 'sensors', draft.surroundings.default_screen)],
];

/**
 * @param {Draft} draft
 * @returns {View}
 */
export function editor(draft) {
  const preview = new Preview(draft);
  const tools = h('div', 'tools');
  const side = h('aside', { class: 'side card', 'aria-label': t('editor.settings') });
  const path = () => ['screens', draft.screen];
  const grid = () => screens.openGrid(draft, preview.form);
  const pick = (/** @type {string | undefined} */ id) => {
    if (id === chosen) return;
    chosen = id;
    redrawForm();
    side.scrollTop = 0;
  };
  const pickAndFocus = (/** @type {string | undefined} */ id) => {
    pick(id);
    // With no panel chosen, no panel may have the focus, or a second Delete would take it.
    (canvas.tiles.get(id ?? '') ?? canvas.element).focus();
  };
  const place = (/** @type {any} */ panel, takesAnyRoom = false) => {
    const id = screens.addPanel(draft, preview.form, panel, takesAnyRoom);
    if (id) pickAndFocus(id);
    else toast(t('editor.full'), 'failed');
  };
  const add = async (takesAnyRoom = false) => {
    const panel = await pickPanel(draft, { placed: [...grid().boxes.keys()] });
    if (panel) place(panel, takesAnyRoom);
  };
  /** @type {Actions & { unlock: (id: string) => void }} */
  const actions = {
    choose: pick,
    arrange: (next) => draft.set(path(), withGrid(draft.get(path()), preview.form, next)),
    add: () => attempt(() => add(true)),
    copy: (id) => place(screens.copyOf(draft, id)),
    unlock: (id) => pickAndFocus(screens.unlockPanel(draft, id)),
    open(id) {
      pick(id);
      side.querySelector('input')?.focus();
    },
    remove(id) {
      screens.removePanel(draft, preview.form, id);
      pickAndFocus(undefined);
    },
  };
  const canvas = new Canvas(preview, actions);
  on(side, 'keydown', ({ key }) => key === 'Escape' && canvas.tiles.get(chosen ?? '')?.focus());

  const start = h(
    'div',
    'start card stack',
    h('h2', {}, t('editor.start')),
    h('p', {}, t('editor.start_help')),
    h(
      'div',
      'choices',
      screenStarters(draft).map(([label, action], index) => button(label, action, index ? {} : 'primary')),
    ),
  );
  const work = h(
    'div',
    'editor',
    tools,
    preview.element,
    h('p', { id: 'canvas-keys', class: 'keys' }, t('editor.keys')),
    side,
  );

  const drawTools = (/** @type {boolean} */ isLocked) => {
    const turnTo = (/** @type {Form} */ form) => () => {
      preview.chosenForm = form;
      redrawForm();
    };
    const open = (/** @type {string} */ name) => () => {
      chosen = undefined;
      draft.show(name);
    };
    const formLabel = (/** @type {Form} */ form) => {
      const { canvas: size } = draft.validation;
      return size && form === preview.canvasForm
        ? `${t(`editor.${form}`)} · ${writtenSize(size)}`
        : t(`editor.${form}`);
    };
    update(tools, [
      h(
        'div',
        { class: 'row tabs', role: 'group', 'aria-label': t('option.screens') },
        draft.screenNames().map((name) =>
          button([name, draft.isLocked(['screens', name]) && h('small', {}, t('editor.file'))], open(name), {
            'aria-pressed': String(name === draft.screen),
          }),
        ),
        button(
          t('editor.new_screen'),
          async () => (await choose(t('editor.new_screen'), screenStarters(draft)))?.(),
          'quiet',
        ),
      ),
      h(
        'div',
        'row',
        h(
          'span',
          'segments',
          FORMS.map((form) => button(formLabel(form), turnTo(form), { 'aria-pressed': String(form === preview.form) })),
        ),
        button(t('editor.close_gaps'), () => actions.arrange(closeGaps(grid())), { disabled: isLocked }),
        button(t('editor.add'), add, { class: 'primary', disabled: isLocked }),
      ),
    ]);
  };
  const describe = (/** @type {string} */ id) => {
    const fault = draft.validation.faults.find(({ path: [section, name] }) => section === 'panels' && name === id);
    return { label: panelTitle(id, screens.panelOf(draft, id)), fault: fault && reworded(fault) };
  };
  const pane = new FormPane(
    side,
    () => (chosen ? panelForm(draft, chosen, preview.form, actions) : screenForm(draft)),
    () => showFaults(draft),
  );
  const redrawForm = () => onDraftEvent('replaced');
  const onDraftEvent = (/** @type {DraftEvent} */ draftEvent) => {
    start.hidden = Boolean(draft.screen);
    work.hidden = !draft.screen;
    if (!draft.screen) return;
    const isLocked = draft.isLocked(path());
    const isOnNoScreen = chosen && draft.get(['panels', chosen]) && !screens.screensWith(draft, chosen).length;
    if (chosen && !idsOn(draft.get(path())).has(chosen) && !isOnNoScreen) chosen = undefined;
    drawTools(isLocked);
    preview.draw();
    canvas.draw({ grid: grid(), chosen, isLocked, describe });
    if (draftEvent === 'replaced') pane.redraw();
  };
  onDraftEvent('replaced');
  return { element: h('div', 'whole', start, work), onDraftEvent };
}

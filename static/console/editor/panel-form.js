// A panel's form: its source, its kind, and its schema's options in groups.

import { serverText, t } from '../../shared/words.js';
import { call, route } from '../api.js';
import { withLabels } from '../error-messages.js';
import { withFaultSlot } from '../form/faults.js';
import { form } from '../form/form.js';
import { optionLabel } from '../labels.js';
import { live } from '../live.js';
import { attempt, button, h, phrase, toast } from '../ui.js';
import { BESIDE_FIGURES, figuresForm, followFigureChange, storeWithShifts } from './figures-form.js';
import { numberQuestion } from './number-question.js';
import { showsOneNumber, withNumber } from './numbers.js';
import { offersFor, sampleOf } from './offers.js';
import { withFilter } from './partners.js';
import { pickPanel } from './picker.js';
import { placePins } from './pins.js';
import { questionForm } from './question-form.js';
import {
  afterColumnChange,
  afterConnectionChange,
  afterDataChange,
  maskedFields,
  withKind,
  withSource,
  withTitleFollowing,
} from './retarget.js';
import { kindsOf, panelOf, propertiesOf, screensWith } from './screens.js';
import { QUESTION, SOURCE_NAMES, foreignOptions, hasBody, questionOf, serverOf } from './source-options.js';
import { headingFor, sourceLabel, withHeadings } from './sources.js';

/** @import { Draft } from '../draft.js' */
/** @import { Context } from '../form/form.js' */
/** @import { Form } from './placement.js' */
/** @import { OptionsOf, Retargeted } from './retarget.js' */

/**
 * What the form's buttons ask the editor to do.
 * @typedef {{ copy: (id: string) => void, remove: (id: string) => void, unlock: (id: string) => void }} Actions
 */

const FORMAT = ['unit', 'decimals', 'scale', 'format'];
/** The groups that are unfolded, which stay so from panel to panel. */
const unfolded = new Set(['figures', 'own', 'fields', 'format']);

/**
 * @param {Draft} draft
 * @returns {OptionsOf}
 */
const optionsIn = (draft) => (kind, group) =>
  Object.entries(propertiesOf(draft, kind))
    .filter(([, option]) => option['x-group'] === group)
    .map(([name]) => name);

/**
 * Stores a changed panel, and tells the person which of its settings were cleared.
 * @param {Draft} draft
 * @param {string} id
 * @param {Retargeted} retargeted
 */
function retarget(draft, id, { panel, cleared }) {
  draft.set(['panels', id], panel);
  tellOfCleared(cleared);
}

/** @param {string[]} cleared */
function tellOfCleared(cleared) {
  if (cleared.length) {
    toast(t('editor.cleared', { names: cleared.map((name) => optionLabel(name)).join(t('console.list_separator')) }));
  }
}

/**
 * Asks which of its source's numbers a panel should show.
 * @param {Draft} draft
 * @param {string} id
 * @param {ReturnType<typeof sampleOf>} sample
 */
const whichNumber = (draft, id, sample) =>
  numberQuestion(draft, {
    question: t('number.question'),
    panel: () => panelOf(draft, id),
    sample,
    hidden: maskedFields(panelOf(draft, id)),
    async choose(choice, choices) {
      const before = panelOf(draft, id);
      const { panel, cleared } = withNumber(before, choice, choices);
      if (await storeWithShifts(draft, id, withTitleFollowing(before, panel))) tellOfCleared(cleared);
    },
  });

/**
 * @param {Draft} draft
 * @param {string} id
 * @param {string[]} option the path, within the panel, of a control whose value was `before`
 * @param {string} before
 */
function followDataChange(draft, id, [name, index, inner], before) {
  const panel = panelOf(draft, id);
  const isSource = SOURCE_NAMES.includes(name);
  if ((isSource || name === 'field') && typeof panel[name] === 'string') {
    retarget(draft, id, afterDataChange(panel, { option: name, before }, optionsIn(draft)));
  }
  // The form names the source, and offers its fields.
  if (isSource) draft.changed('replaced');
  const column = name === 'columns' && inner === 'field' && panel.columns?.[index];
  if (column?.field) retarget(draft, id, afterColumnChange(panel, Number(index), headingFor(column.field)));
}

/**
 * Another connection takes other options, and another question gives other fields, so the form is drawn again.
 * @param {Draft} draft
 * @param {string} id
 * @param {string} option the one that a person has just finished
 */
function followSourceChange(draft, id, option) {
  const panel = panelOf(draft, id);
  const isAsked = questionOf(panel) !== undefined;
  if (option === 'connection' && 'sql' in propertiesOf(draft, panel.kind)) {
    retarget(draft, id, afterConnectionChange(panel, serverOf(draft.surroundings, panel.connection)));
    draft.changed('replaced');
  } else if (option === 'sql' || option === 'path' || (option === 'rows' && isAsked)) {
    draft.changed('replaced');
  }
}

/**
 * Shows why the preview cannot draw the panel, with the form's labels in place of the settings' names.
 * @param {Draft} draft
 * @param {string} id
 */
function mismatchOf(draft, id) {
  const { element } = live(async () => {
    // The server has no such panel until it has validated the draft, or while the panel has a mistake.
    const message = await call('GET', route`drafts/${draft.id}/panels/${id}`).catch(() => ({}));
    return [message.state === 'error' && h('p', 'trouble warn', withLabels(serverText(message)))];
  });
  element.classList.add('mismatch');
  return element;
}

/**
 * The source, and the kind that draws it.
 * @param {Draft} draft
 * @param {string} id
 * @param {ReturnType<typeof sampleOf>} sample
 * @param {HTMLElement | false} question the part of the form for a query or a path
 */
function sourceAndKind(draft, id, sample, question) {
  const panel = panelOf(draft, id);
  const isLocked = draft.isLocked(['panels', id]);
  const changeKind = async () => {
    await sample.read;
    const { panels = [], ...rows } = sample.now();
    draft.set(
      ['panels', id],
      withKind(panelOf(draft, id), kinds.value, optionsIn(draft), {
        ...rows,
        panels: panels.map((fitting) => withHeadings(fitting)),
      }),
    );
  };
  const changeSource = async () => {
    const offered = await pickPanel(draft, { needsRows: true, current: panelOf(draft, id) });
    if (!offered) return;
    const next = sampleOf(offered);
    if (maskedFields(panelOf(draft, id)).length) await next.read;
    retarget(draft, id, withSource(panelOf(draft, id), offered, optionsIn(draft), next.now()));
  };
  const alike = kindsOf(draft)
    .map(({ title }) => title)
    .filter((kind) => kind === panel.kind || ('keys' in propertiesOf(draft, kind) && kind !== 'featured'));
  const kinds = h(
    'select',
    { id: 'kind', disabled: isLocked, onchange: () => attempt(changeKind) },
    alike.map((kind) => h('option', { value: kind, selected: kind === panel.kind }, t(`kind.${kind}`))),
  );
  const unmasked = panel.columns ? [] : maskedFields(panel);
  return h(
    'div',
    'fields',
    h(
      'div',
      'field wide',
      h('span', 'label', t('editor.source')),
      h(
        'p',
        'row apart',
        h('code', {}, question ? panel.connection : sourceLabel(panel)),
        !isLocked && button(t('editor.change_source'), changeSource),
      ),
    ),
    question,
    h('div', 'field wide', h('label', { for: 'kind' }, t('option.kind')), kinds),
    unmasked.length > 0 &&
      h('p', 'trouble warn wide', t('editor.unmasked', { names: unmasked.join(t('console.list_separator')) })),
  );
}

/**
 * @param {Draft} draft
 * @param {string} id
 * @param {Form} layout the one that is open
 * @param {Actions} actions
 */
export function panelForm(draft, id, layout, actions) {
  const path = ['panels', id];
  const panel = panelOf(draft, id);
  const properties = propertiesOf(draft, panel.kind);
  const inGroup = (/** @type {string} */ group) => optionsIn(draft)(panel.kind, group);
  const isLocked = draft.isLocked(path);
  const sample = sampleOf(panel);
  /** The panel as it was when a control was last left. */
  let settled = panel;
  /** @type {Context} */
  const context = {
    draft,
    scope: panel.kind,
    offers: offersFor(draft, panel, sample.now),
    onReplaced: (control, before) => followDataChange(draft, id, control.slice(path.length), before),
    widen: (control, value) =>
      control[path.length] === 'where' && panel.with
        ? { path, value: withFilter(panelOf(draft, id), value) }
        : undefined,
    onSettled(control) {
      followSourceChange(draft, id, control[path.length]);
      const before = settled;
      settled = panelOf(draft, id);
      attempt(() => followFigureChange(draft, id, control.slice(path.length), before));
    },
  };
  const fields = (/** @type {string[]} */ options) =>
    form(
      context,
      path,
      properties,
      options.filter((name) => name in properties),
    );
  const fold = (/** @type {string} */ group, /** @type {string[]} */ options, draw = fields) => {
    const ontoggle = () => (box.open ? unfolded.add(group) : unfolded.delete(group));
    if (!options.length) return undefined;
    const box = h(
      'details',
      { open: unfolded.has(group), ontoggle },
      h('summary', {}, t(`group.${group}`)),
      draw(options),
    );
    return box;
  };
  const server = serverOf(draft.surroundings, panel.connection);
  const asked = server === 'redis' ? undefined : QUESTION[server];
  // An option that does not belong stays while it is set, so that the mistake can be mended.
  const isInDetail = (/** @type {string} */ name) =>
    name !== asked && (name in panel || !('sql' in properties && foreignOptions(server).includes(name)));
  const canBeCopied = panel.kind !== 'frame' && !hasBody(panel);
  const elsewhere = screensWith(draft, id).filter((name) => name !== draft.screen);
  const isPicturePlan = panel.kind === 'plan' && !panel.geojson;
  const removal = layout === 'areas' ? t('editor.remove') : t('editor.remove_from', { name: t(`editor.${layout}`) });

  return [
    withFaultSlot(
      h('header', 'stack', h('h2', {}, phrase(`kind.${panel.kind}`) ?? panel.kind, ' ', h('small', {}, id))),
      () => path,
    ),
    isLocked &&
      h(
        'p',
        'locked',
        t('form.locked'),
        canBeCopied && button(t('form.edit_copy'), () => actions.unlock(id), 'primary'),
      ),
    !draft.isLocked(['screens', draft.screen]) &&
      h(
        'p',
        'row',
        canBeCopied && button(t('editor.copy'), () => actions.copy(id)),
        button(removal, () => actions.remove(id), 'danger'),
      ),
    elsewhere.length > 0 && h('small', {}, t('editor.also_on', { names: elsewhere.join(', ') })),
    fields(['title']),
    'keys' in properties &&
      sourceAndKind(draft, id, sample, asked !== undefined && questionForm(draft, id, fields([asked]))),
    !isLocked && showsOneNumber(panel) && whichNumber(draft, id, sample),
    fold('figures', inGroup('figures'), () => figuresForm(context, id, properties, sample.now)),
    isPicturePlan &&
      !isLocked &&
      h(
        'p',
        {},
        button(t('pins.title'), () => placePins(draft, id), 'primary'),
      ),
    fold(
      'own',
      inGroup('own').filter((name) => !BESIDE_FIGURES.includes(name) && (name !== 'pins' || !isPicturePlan)),
    ),
    fold('fields', inGroup('fields')),
    fold(
      'format',
      inGroup('style').filter((name) => FORMAT.includes(name)),
    ),
    fold('steps', inGroup('steps')),
    fold(
      'limits',
      inGroup('style').filter((name) => !FORMAT.includes(name)),
    ),
    fold('source', inGroup('source').filter(isInDetail)),
    fold(
      'shared',
      inGroup('shared').filter((name) => name !== 'title'),
    ),
    mismatchOf(draft, id),
  ];
}

// The part of a panel's form for its period, its calculation, its comparison and its target.

import { t } from '../../shared/words.js';
import { withFaultSlot } from '../form/faults.js';
import { form } from '../form/form.js';
import { amountIn, namesAField } from '../form/percentages.js';
import { shapeOf } from '../form/shape.js';
import { getIn, isEqual, only, setIn, without } from '../json.js';
import { button, h } from '../ui.js';
import { calculationForm } from './calculation-form.js';
import { numberQuestion } from './number-question.js';
import { showsOneNumber, withNumber, withPartnersInStep } from './numbers.js';
import { offersFor, sampleOf } from './offers.js';
import { partnerFor, withFittingPartners, withPartner, withoutDroppedPartners } from './partners.js';
import {
  isRecordedChart,
  periodChoices,
  periodOptions,
  usesShifts,
  usualMeasure,
  withFittingPeriod,
} from './periods.js';
import { pickPanel } from './picker.js';
import { withTitleFollowing } from './retarget.js';
import { panelOf } from './screens.js';
import { askForShifts, hasShifts } from './shifts.js';
import { foreignOptions, questionOf, serverOf } from './source-options.js';
import { sourceLabel } from './sources.js';

/** @import { Draft } from '../draft.js' */
/** @import { Context } from '../form/form.js' */
/** @import { Sample } from './retarget.js' */

/**
 * What the parts of this form share.
 * @typedef {object} Figures
 * @property {Context} context
 * @property {string[]} path the panel's
 * @property {any} properties the schema of its kind's options
 * @property {() => any} panel as it is now
 * @property {() => string[]} allFields
 * @property {() => string[]} numericFields
 * @property {(isLikeThePanel: boolean) => Promise<{ panel: any, name: string } | undefined>} addPartner asks for
 *   another source, and gives the panel as it would be with it
 */

/** The kinds' own options that belong beside the period and the comparison. */
export const BESIDE_FIGURES = ['better', 'target'];
const PERIOD = ['over', 'show', 'state', 'counter'];
/** A change to one of these decides which others apply. */
const LEADING = ['over', 'show', 'compare', 'window', 'per', 'x', 'reduce', 'date'];

/** The other sources whose settings are unfolded, by their paths. */
const unfolded = new Set();

/**
 * Stores a panel. If it is the first to need shifts, it asks for them, and stores nothing without an answer.
 * @param {Draft} draft
 * @param {string} id
 * @param {any} panel
 * @returns {Promise<boolean>} whether it was stored
 */
export async function storeWithShifts(draft, id, panel) {
  const lacksShifts = usesShifts(panel) && !hasShifts(draft);
  const shifts = lacksShifts ? await askForShifts() : undefined;
  if (lacksShifts && !shifts) return false;
  draft.replace(setIn(shifts ? setIn(draft.wall, ['shifts'], shifts) : draft.wall, ['panels', id], panel));
  return true;
}

/**
 * Brings the rest of a panel into line with a period, a measure or a target that a person has just chosen.
 * @param {Draft} draft
 * @param {string} id
 * @param {string[]} option its path within the panel
 * @param {any} drawn the panel before that choice
 */
export async function followFigureChange(draft, id, option, drawn) {
  const panel = panelOf(draft, id);
  const [name, , inner] = option;
  let next;
  if (name === 'target') {
    next = withFittingPeriod(withRoomForTarget(withoutDroppedPartners(drawn, panel)));
  } else if (name === 'with' && [...LEADING, 'connection'].includes(inner)) {
    next = withFittingPeriod(withFittingPartners(panel));
  } else if (LEADING.includes(name)) {
    // A device's use today is a rise already, and has no period of its own.
    const isUseToday = panel.over && panel.metric && panel.field === 'today';
    const measured = withPartnersInStep(drawn, isUseToday ? without(panel, ['field']) : panel);
    next = withTitleFollowing({ ...drawn, title: panel.title }, withFittingPeriod(measured));
  } else {
    return;
  }
  if (!(await storeWithShifts(draft, id, next))) draft.undo();
  const hasOtherOptions = ['with', 'compare'].includes(name) || !isEqual(periodChoices(drawn), periodChoices(next));
  if (
    hasOtherOptions ||
    !isEqual(periodOptions(drawn), periodOptions(next)) ||
    usesShifts(drawn) !== usesShifts(next)
  ) {
    draft.changed('replaced');
  }
}

/**
 * With no `max`, a gauge's dial ends a little past its target.
 * @param {any} panel
 */
function withRoomForTarget(panel) {
  const { kind, target, max } = panel;
  const mayPassTheEnd = namesAField(target) || amountIn(target, panel) > amountIn(max, panel);
  return kind === 'gauge' && mayPassTheEnd && !namesAField(max) ? without(panel, ['max']) : panel;
}

/**
 * The schema of the period's options, with only the values that the panel can have.
 * @param {any} properties
 * @param {any} panel
 */
function narrowed(properties, panel) {
  const { over, show, compare } = periodChoices(panel);
  const oneOf = (/** @type {string} */ name, /** @type {string[]} */ values) =>
    values.length ? { enum: values } : properties[name];
  return {
    ...properties,
    over: oneOf('over', over),
    // Dated keys are added up where no measure is named, and `increase` means the same for them.
    show: {
      ...oneOf('show', panel.date ? show.filter((name) => name !== 'increase') : show),
      default: panel.date ? undefined : usualMeasure(panel),
    },
    compare: oneOf('compare', compare),
  };
}

/**
 * One of the panel's other sources: what it is, which of its numbers is meant, and all its settings.
 * @param {Figures} figures
 * @param {string} name
 */
function partnerForm({ context, path: panelPath, properties: all, panel }, name) {
  const { draft } = context;
  const [, id] = panelPath;
  const path = [...panelPath, 'with', name];
  const partner = () => getIn(panel(), ['with', name]) ?? {};
  const { properties } = shapeOf(shapeOf(all.with).schema.additionalProperties).schema;
  const asPanel = () => ({ kind: 'stat', ...partner() });
  const sample = sampleOf(asPanel());
  const isLocked = draft.isLocked(path);
  const foreign = foreignOptions(serverOf(draft.surroundings, partner().connection));
  // A recorded chart measures its other sources for each step, with no period of their own.
  const isInChart = isRecordedChart(panel());
  const unfit = [...foreign, ...PERIOD.filter((option) => !isInChart && !periodOptions(partner()).includes(option))];
  const options = Object.keys(properties).filter((option) => option in partner() || !unfit.includes(option));
  const key = path.join('\n');
  const fold = h(
    'details',
    { open: unfolded.has(key), ontoggle: () => (fold.open ? unfolded.add(key) : unfolded.delete(key)) },
    h('summary', {}, t('calculation.partner_settings')),
    form(
      { ...context, offers: offersFor(draft, asPanel(), sample.now) },
      path,
      isInChart ? properties : narrowed(properties, partner()),
      options,
    ),
  );
  const question =
    !isLocked &&
    showsOneNumber(panel()) &&
    !isInChart &&
    numberQuestion(draft, {
      question: t('number.question_partner'),
      panel: asPanel,
      sample,
      choose: (choice, choices) => {
        const next = only(withNumber(asPanel(), choice, choices).panel, Object.keys(properties));
        return storeWithShifts(draft, id, setIn(panel(), ['with', name], next));
      },
    });
  const source = questionOf(partner()) === undefined ? sourceLabel(partner()) : partner().connection;
  return withFaultSlot(
    h(
      'div',
      { class: 'stack partner', 'data-option': 'with', 'data-partner': name },
      h(
        'p',
        'row apart',
        h('span', {}, h('strong', {}, name), ' ', source !== name && h('small', {}, source)),
        !isLocked &&
          button('×', () => draft.set(path, undefined), { class: 'quiet', 'aria-label': t('calculation.remove') }),
      ),
      question,
      fold,
    ),
    () => path,
  );
}

/**
 * The fields whose first rows hold numbers. A hash's are its entries, if the panel picks one of them.
 * @param {any} panel
 * @param {Sample} sample
 */
function numericFieldsOf(panel, { numbers = [], fields }) {
  const named = numbers.flatMap(({ field }) => field ?? []);
  const hasValue = fields.includes('value') && numbers.some(({ field, meaning }) => !field && meaning === 'sum');
  return [...new Set([...(hasValue && !panel.field ? ['value'] : []), ...named])];
}

/**
 * @param {Context} context
 * @param {string} id
 * @param {any} properties the schema of its kind's options
 * @param {() => Sample} sample of its source
 */
export function figuresForm(context, id, properties, sample) {
  const { draft } = context;
  const path = ['panels', id];
  const panel = () => panelOf(draft, id);
  const isLocked = draft.isLocked(path);
  const numericFields = () => numericFieldsOf(panel(), sample());
  /** @type {Figures['addPartner']} */
  const addPartner = async (isLikeThePanel) => {
    const picked = await pickPanel(draft, { needsRows: true, needsNoKind: true });
    if (!picked) return undefined;
    const other = sampleOf(picked);
    await other.read;
    const taken = [...sample().fields, ...numericFields()];
    return withPartner(panel(), partnerFor(panel(), picked, other.now(), isLikeThePanel), taken);
  };
  const figures = { context, path, properties, panel, allFields: () => sample().fields, numericFields, addPartner };
  const calculation = calculationForm(figures);

  const takeTarget = async () => {
    const added = await addPartner(false);
    if (added) {
      draft.set(path, withRoomForTarget(withoutDroppedPartners(panel(), { ...added.panel, target: added.name })));
    }
  };
  const addSource = async () => {
    const added = await addPartner(false);
    if (added) draft.set(path, added.panel);
  };
  const offers = { ...context.offers, target: () => [...numericFields(), ...Object.keys(panel().with ?? {})] };
  // An option that does not apply stays while it is set, so that the mistake can be mended.
  const fields = (/** @type {string[]} */ names) => {
    const applying = [...periodOptions(panel()), 'target'];
    const shown = names.filter((name) => name in properties && (applying.includes(name) || name in panel()));
    return shown.length > 0 && form({ ...context, offers }, path, narrowed(properties, panel()), shown);
  };
  const takesTargetField = 'target' in properties && panel().kind !== 'chart';
  return h(
    'div',
    'stack',
    fields(PERIOD),
    usesShifts(panel()) && form({ draft }, [], draft.surroundings.schema.properties, ['shifts']),
    calculation.element,
    Object.keys(panel().with ?? {}).map((name) => partnerForm(figures, name)),
    calculation.isText && !isLocked && h('p', {}, button(t('calculation.add_source'), addSource, 'quiet')),
    fields(['compare']),
    fields(['target']),
    takesTargetField && !isLocked && h('p', {}, button(t('calculation.target_source'), takeTarget, 'link')),
    fields(['better']),
  );
}

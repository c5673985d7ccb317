//! Takes a `Derivation` out of a panel's query, once its kind has prepared that.

use super::{ChartUse, Comparison, Computation, Derivation, Input};
use crate::base::calendar::{Compare, Over};
use crate::base::{Message, message};
use crate::panels::{Query, require};
use crate::rows::{Field, Format, Reduce, Steps, Style};
use crate::sources::Source;

/// The kinds that draw a comparison beside a value. A chart draws yesterday by itself.
const COMPARING_KINDS: [&str; 5] = ["stat", "gauge", "bars", "table", "featured"];

impl Derivation {
    /// `None` for a query that asks for nothing derived, and then stays as it is.
    pub fn split_from(query: &mut Query) -> Result<Option<Self>, Message> {
        if !query.needs_deriving() {
            return Ok(None);
        }
        let computation = std::mem::take(&mut query.computation);
        let field = query.field();
        let changes_value = query.records_its_period() || !computation.is_own(&field);
        computation.check_outputs(query)?;
        require(
            query.style.format != Some(Format::Mask) || !query.records_its_period(),
            "over",
            message!("`over` would record the numbers that `mask` hides"),
        )?;
        let comparison = comparison_of(query, &computation)?;
        let mut inputs = match computation.chart {
            Some(ChartUse::Steps { most_series }) => computation.recorded(query, most_series)?,
            _ => computation.current(query, changes_value)?,
        };
        if let Some(comparison) = comparison {
            let decisive = computation.formula.inputs_of(&field);
            let (own, partners) = inputs.split_at_mut(1);
            own[0].compare(computation.own_among(decisive.clone()), comparison);
            for partner in partners {
                if decisive.iter().any(|field| field.is_like(&partner.name)) {
                    partner.compare(vec![partner.query.field()], comparison);
                }
            }
            query.period.over = inputs.iter().find_map(Input::compared_period);
        }
        query.keep_only_last_steps();
        let Computation { formula, chart, .. } = computation;
        Ok(Some(Self { inputs, formula, comparison, chart, changes_value }))
    }
}

impl Query {
    pub fn compares(kind: &str) -> bool {
        COMPARING_KINDS.contains(&kind)
    }

    fn needs_deriving(&self) -> bool {
        self.source.is_some()
            && (self.records_its_period()
                || !self.computation.is_empty()
                || !self.carried.is_empty()
                || self.computation.chart.is_some()
                || self.period.compare.is_some())
    }

    pub(super) fn shows_one_value(&self) -> bool {
        ["stat", "gauge"].contains(&self.kind)
    }

    /// Leaves what the kind does to the derived rows.
    fn keep_only_last_steps(&mut self) {
        let Steps { by, sort, limit, .. } = std::mem::take(&mut self.steps);
        // Groups have no order of their own, so the first few can only mean the largest.
        let is_top = by.is_some() && limit.is_some() && !self.is_table();
        let sort = sort.or_else(|| is_top.then(|| format!("-{}", self.field()).into()));
        self.steps = Steps { sort, limit, ..Steps::default() };
        if self.fields.is_empty() {
            self.fields.push(self.field());
        }
        self.rows_at = None;
        self.is_derived = true;
    }
}

impl Computation {
    /// Whether it has neither `with` nor `compute`.
    pub fn is_empty(&self) -> bool {
        self.partners.is_empty() && self.formula.is_empty()
    }

    /// Whether a field is the panel's own source's, and neither computed nor a partner's.
    pub fn is_own(&self, field: &Field) -> bool {
        !self.formula.sets(field) && !self.is_partner(field)
    }

    pub(super) fn is_partner(&self, field: &Field) -> bool {
        self.partners.iter().any(|partner| partner.name.is_like(field))
    }

    pub(super) fn own_among(&self, mut fields: Vec<Field>) -> Vec<Field> {
        fields.retain(|field| !self.is_partner(field));
        fields
    }

    /// The panel's query, for reading its own source.
    pub(super) fn own_query(&self, query: &Query) -> Query {
        let Style { unit, scale, format, .. } = query.style.clone();
        let format = format.filter(|format| [Format::Percent, Format::Text].contains(format));
        let style = Style { unit, scale, format, ..Style::default() };
        Query { style: self.source_style.clone().unwrap_or(style), ..query.clone() }
    }

    /// Whether it multiplies fields of the panel's own rows with each other.
    pub fn multiplies(&self) -> bool {
        self.formula.multiplies(&|field| !self.is_partner(field))
    }

    /// Refuses what would look like a total of each row's result, and is none.
    pub(super) fn check_totals(&self, query: &Query) -> Result<(), Message> {
        let (holds, mistake) = match query.steps.reduce {
            Some(Reduce::Sum | Reduce::Avg) => (
                !self.multiplies(),
                message!(
                    "`compute` comes after `reduce`, so this would multiply two totals: let the source give each row's product"
                ),
            ),
            Some(Reduce::Min | Reduce::Max) => (
                self.own_among(self.formula.inputs()).len() <= 1,
                message!(
                    "`compute` comes after `reduce`, so this would mix the fields of different rows: pick the row with `sort` and `limit`"
                ),
            ),
            Some(Reduce::Count) | None => return Ok(()),
        };
        require(holds, "compute", mistake)
    }

    /// For a field that is a target or a scale's end. It is read in the value's `style`, so a
    /// partner's number in another unit would be drawn as if it were in the value's.
    pub fn check_goal_unit(&self, field: &Field, style: &Style) -> Result<(), Message> {
        let is_converted = self.formula.inputs().iter().any(|input| input.is_like(field));
        let partner = self.partners.iter().find(|one| one.name.is_like(field) && !is_converted);
        let Some(partner) = partner else { return Ok(()) };
        match partner.query.style.unit.as_deref().zip(style.target_unit()) {
            Some((unit, wanted)) if style.size_of(unit).is_some_and(|size| size != 1.0) => {
                Err(partner.mistake(message!(
                    "it is in {unit}, but would be drawn as {wanted}: give it that `unit`, and a `scale` if its numbers come with no unit",
                    unit,
                    wanted
                )))
            }
            _ => Ok(()),
        }
    }

    /// Only a table shows a field that no setting names.
    fn check_outputs(&self, query: &Query) -> Result<(), Message> {
        let sorted = query.steps.sort.iter().map(|sort| &sort.field);
        let named = [&query.fields, &query.carried, &query.option_fields].into_iter().flatten();
        let is_used = named.chain(sorted).chain([&query.field()]).any(|one| self.formula.sets(one));
        require(
            is_used || self.formula.is_empty() || query.is_table(),
            "compute",
            message!(
                "nothing shows these computed fields: name one in `field`, or write `compute` as one text"
            ),
        )
    }
}

impl Input {
    fn compared_period(&self) -> Option<Over> {
        self.query.period.over.filter(|_| !self.compared.is_empty())
    }

    fn compare(&mut self, fields: Vec<Field>, comparison: Comparison) {
        self.compared = fields;
        let source = self.query.source.as_ref().filter(|_| !self.compared.is_empty());
        self.earlier = source.and_then(|source| source.earlier(comparison.against));
    }
}

fn comparison_of(query: &Query, computation: &Computation) -> Result<Option<Comparison>, Message> {
    let Some(against) = query.period.compare else { return Ok(None) };
    let check = |holds, mistake| require(holds, "compare", mistake);
    check(
        Query::compares(query.kind),
        message!("`compare` goes with a stat, a gauge, bars, a table or a recorded chart"),
    )?;
    check(query.fields.len() <= 1, message!("`compare` takes one `field`"))?;
    check(
        query.style.format != Some(Format::Mask),
        message!("`compare` would give away the numbers that `mask` hides"),
    )?;
    let decisive = computation.formula.inputs_of(&query.field());
    let partners = computation.partners.iter();
    let partners = partners.filter(|one| decisive.iter().any(|field| field.is_like(&one.name)));
    let sources = Vec::from_iter([query].into_iter().chain(partners.map(|one| &one.query)));
    let over = sources.iter().find_map(|query| query.period.over);
    let follows_calendar =
        |one: &Query| one.source.as_ref().is_some_and(Source::follows_the_calendar);
    let is_dated = follows_calendar(query);
    let has_other_period = |one: &&Query| match one.period.over {
        None => follows_calendar(one) && over.is_some_and(|over| over != Over::Today),
        own => own != over,
    };
    check(
        !sources.iter().any(has_other_period),
        message!(
            "`compare` needs one period: give the panel and each `with` in its value the same `over`"
        ),
    )?;
    check(
        against == Compare::Yesterday || over.is_some() || is_dated,
        message!(
            "compare = \"previous\" needs a period in `over`; for the same time a day ago, write \"yesterday\""
        ),
    )?;
    check(
        against == Compare::Previous
            || !matches!(over, Some(Over::Week | Over::Month | Over::Year)),
        message!(
            "a week, a month or a year is held against the one before: write compare = \"previous\""
        ),
    )?;
    Ok(Some(Comparison { against, over: over.unwrap_or(Over::Today) }))
}

//! Takes a `Derivation` out of a panel's query, once its kind has prepared that.

use super::{ChartUse, Comparison, Computation, Derivation, Input, Partner, Yields};
use crate::base::calendar::{Compare, Over, Show};
use crate::base::{Message, message};
use crate::panels::{Query, require};
use crate::rows::{Field, Format, Reduce, Steps, Style};
use crate::sources::{Source, Want};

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

    fn shows_one_value(&self) -> bool {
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

    fn is_partner(&self, field: &Field) -> bool {
        self.partners.iter().any(|partner| partner.name.is_like(field))
    }

    fn own_among(&self, mut fields: Vec<Field>) -> Vec<Field> {
        fields.retain(|field| !self.is_partner(field));
        fields
    }

    /// The fields of its own source that decide those that the kind shows.
    fn own_behind(&self, query: &Query) -> Vec<Field> {
        let shown =
            if query.fields.is_empty() { vec![query.field()] } else { query.fields.clone() };
        let behind = shown.iter().flat_map(|field| self.formula.inputs_of(field));
        self.own_among(Field::distinct(behind))
    }

    /// The panel's query, for reading its own source.
    fn own_query(&self, query: &Query) -> Query {
        let Style { unit, scale, format, .. } = query.style.clone();
        let format = format.filter(|format| [Format::Percent, Format::Text].contains(format));
        let style = Style { unit, scale, format, ..Style::default() };
        Query { style: self.source_style.clone().unwrap_or(style), ..query.clone() }
    }

    /// The inputs of a panel that shows what its sources hold now, or held over a period.
    fn current(&self, query: &Query, changes_value: bool) -> Result<Vec<Input>, Message> {
        let own = self.own_input(query, changes_value)?;
        let is_nameless = own.is_nameless();
        let mut inputs = vec![own];
        for partner in &self.partners {
            let mut query = partner.query.clone();
            query.prepare_period().map_err(|cause| partner.mistake(cause))?;
            inputs.push(partner.input(query, is_nameless));
        }
        Ok(inputs)
    }

    fn own_input(&self, panel: &Query, changes_value: bool) -> Result<Input, Message> {
        let value = Field::from("value");
        let mut query = self.own_query(panel);
        let operands = self.own_among(self.formula.inputs());
        let measured = self.fields_to_measure(panel, &operands);
        let carried = panel.carried.iter().flat_map(|field| self.formula.inputs_of(field));
        let shown = panel.fields.iter().filter(|field| self.is_own(field)).cloned();
        let read = measured.iter().chain(&operands).cloned().chain(shown);
        let read = Field::distinct(read.chain(self.own_among(carried.collect())));
        // Where `field` names what an expression calls `value`, that is read under its own name.
        let aliased = !self.measured.is_empty() && read.len() == 2 && read[1] == value;
        let read = if aliased { read[..1].to_vec() } else { read };
        let is_one_field = read.len() == 1;
        query.fields = Vec::from_iter(
            Some(read[0].clone()).filter(|first| *first != value || panel.fields.contains(&value)),
        );
        query.carried = read.clone();
        query.carried.retain(|field| {
            *field != value && (*field != read[0] || operands.contains(field) || !is_one_field)
        });
        query.option_fields.extend(read.iter().skip(1).cloned());

        let is_counted = !changes_value || !query.has_a_value_in_each_row();
        let yields = match is_one_field {
            _ if !panel.shows_one_value() || panel.has_steps() => Yields::Rows,
            true if is_counted => Yields::Value,
            false if !query.has_a_value_in_each_row() => Yields::Record,
            _ => Yields::Rows,
        };
        let needs_every_row = changes_value || panel.style.can_mark();
        let want = match panel.want(usize::MAX >> 1) {
            Want::First(_) | Want::Highest(_) | Want::Lowest(_) if needs_every_row => Want::Most,
            want => want,
        };
        query.steps.sort = None;
        query.steps.limit = None;
        if let Some(ChartUse::Points { x, by, merge, .. }) = &self.chart {
            query.steps.by = Some(by.as_ref().unwrap_or(x).clone());
            // The ratio of two means is that of the totals.
            query.steps.reduce = merge.or(Some(Reduce::Avg));
        }
        query.prepare_period()?;
        self.check_totals(&query)?;

        let mut input = Input::new(value, query, yields);
        match &self.chart {
            Some(ChartUse::Points { want, .. }) => input.want = want.clone(),
            _ if yields == Yields::Rows => input.want = want,
            _ => {}
        }
        Ok(Input { if_missing: self.if_missing.clone(), measured, operands, ..input })
    }

    /// What `field` names, or else the value, or else all that the expressions take. Never empty.
    fn fields_to_measure(&self, panel: &Query, operands: &[Field]) -> Vec<Field> {
        let value = Field::from("value");
        let named = Vec::from_iter(panel.fields.iter().filter(|field| self.is_own(field)).cloned());
        match () {
            () if !self.measured.is_empty() => self.measured.clone(),
            () if !named.is_empty() => named,
            () if operands.is_empty() || operands.contains(&value) => vec![value],
            () => operands.to_vec(),
        }
    }

    fn check_totals(&self, query: &Query) -> Result<(), Message> {
        let is_totalled = |field: &Field| !self.is_partner(field) && !self.formula.sets(field);
        let multiplies =
            self.formula.multiplies(&|field| is_totalled(field) || field.name() == "value");
        require(
            query.steps.reduce != Some(Reduce::Sum) || !multiplies,
            "compute",
            message!(
                "`compute` comes after `reduce`, so this would multiply two totals: let the source give each row's product"
            ),
        )
    }

    /// The inputs of a chart that computes each recorded step: one for each field of its own
    /// source, and then the partners.
    fn recorded(&self, panel: &Query, most_series: usize) -> Result<Vec<Input>, Message> {
        let show = panel.period.show.unwrap_or(Show::Mean);
        let mut own = self.own_behind(panel);
        if own.is_empty() {
            own.push("value".into());
        }
        self.check_totals(panel)?;
        let mut inputs = Vec::new();
        for name in own {
            let mut query = self.own_query(panel);
            query.fields = match name.name() {
                "value" => Vec::from_iter(self.measured.first().cloned()),
                _ => vec![name.clone()],
            };
            // The panel's `scale` is for the result.
            query.style.scale = None;
            query.prepare_steps(show)?;
            inputs.push(recorded_input(name, query, most_series));
        }
        for partner in &self.partners {
            let mut query = partner.query.clone();
            let usual = match query.period.over {
                None => show,
                Some(_) if query.records_its_period() => Show::Increase,
                Some(_) => Show::Mean,
            };
            let show = query.period.show.unwrap_or(usual);
            query.prepare_steps(show).map_err(|cause| partner.mistake(cause))?;
            let input = recorded_input(partner.name.clone(), query, usize::MAX >> 1);
            inputs.push(Input { if_missing: partner.if_missing.clone(), ..input });
        }
        Ok(inputs)
    }
}

impl Query {
    /// For a value of which a chart draws `show` for each step.
    pub fn prepare_steps(&mut self, show: Show) -> Result<(), Message> {
        self.period.show = Some(show);
        if self.records_its_period() {
            self.period.over = None;
        }
        self.prepare_measure(show)?;
        // Each device has counted its own use, through silences, resets and glitches.
        if show == Show::Increase && self.fields.len() <= 1 && self.shows_a_metric() {
            self.fields = vec!["today".into()];
        }
        Ok(())
    }
}

fn recorded_input(name: Field, mut query: Query, most_series: usize) -> Input {
    // A limit that keeps every row makes a lone device's value the one that is meant.
    if query.has_a_value_in_each_row() && !query.has_steps() {
        query.steps.limit = Some(crate::base::Within(2));
    }
    match query.steps.by {
        None => Input::new(name, query, Yields::Value),
        Some(_) => Input { want: query.want(most_series), ..Input::new(name, query, Yields::Rows) },
    }
}

impl Partner {
    /// Beside one value it is read as a `stat` would read it.
    fn input(&self, query: Query, is_beside_one_value: bool) -> Input {
        let is_one = is_beside_one_value && !query.has_steps() && !query.has_a_value_in_each_row();
        let yields = if is_one { Yields::Value } else { Yields::Rows };
        let mut input = Input::new(self.name.clone(), query, yields);
        if !is_one && input.query.records_its_period() && input.query.steps.reduce.is_none() {
            input.want = Want::Most;
        }
        Input { if_missing: self.if_missing.clone(), ..input }
    }

    fn mistake(&self, cause: Message) -> Message {
        message!("{}: {}", format!("`with.{}`", self.name), cause).about("with")
    }
}

impl Input {
    fn compare(&mut self, fields: Vec<Field>, comparison: Comparison) {
        let is_value = |field: &Field| field.name() == "value";
        let own = |field: Field| if is_value(&field) { self.query.field() } else { field };
        self.compared = fields.into_iter().map(own).collect();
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
    let partners = computation.partners.iter().map(|partner| &partner.query);
    let over = [query].into_iter().chain(partners).find_map(|query| query.period.over);
    let is_dated = query.source.as_ref().is_some_and(Source::follows_the_calendar);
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

//! Figures that no source holds as they are: measured over a period, joined from several sources,
//! computed, or held against an earlier period.
//!
//! Such a panel's query is split in two. The `Derivation` gets its sources and the steps up to
//! `compute`, and `view/derived/` makes rows of those. The kind keeps `sort`, `limit` and the
//! formats, and draws these rows as it would any others.

mod current;
mod input;
mod recorded;
mod split;

use std::slice::from_ref;

use serde_json::Value as Json;

use super::Query;
use crate::base::calendar::{Compare, Over};
use crate::base::{Message, Name, message};
use crate::rows::{Field, Formula, Reduce, Style};
use crate::sources::{Source, Want};
pub use input::{Input, Yields};

/// What the settings ask to have worked out, until the query is split.
#[derive(Clone, Default)]
pub struct Computation {
    pub partners: Vec<Partner>,
    pub formula: Formula,
    /// What `field` names of its own source: the fields for `over` to measure.
    pub measured: Vec<Field>,
    pub if_missing: Option<Json>,
    /// How the source's own numbers are read, where the panel's style is for other numbers.
    pub source_style: Option<Style>,
    pub chart: Option<ChartUse>,
}

/// One `with.NAME` table.
#[derive(Clone)]
pub struct Partner {
    pub name: Field,
    pub query: Query,
    pub if_missing: Option<Json>,
}

/// How a chart divides its values into points.
#[derive(Clone)]
pub enum ChartUse {
    /// The rows of one `x` and one `by` are merged before anything is computed from them.
    Points { x: Field, by: Option<Field>, merge: Option<Reduce>, want: Want },
    /// Each input is recorded, and the chart computes each step.
    Steps { most_series: usize },
}

/// All that makes the rows that a kind gets.
pub struct Derivation {
    /// The panel's own source comes first.
    pub inputs: Vec<Input>,
    pub formula: Formula,
    pub comparison: Option<Comparison>,
    pub chart: Option<ChartUse>,
    /// Whether the value is another than the panel's own source and steps would give alone.
    pub changes_value: bool,
}

/// What `compare` asks for.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub against: Compare,
    /// The period by which a value with no `over` of its own goes back.
    pub over: Over,
}

/// A source that a panel reads beside its own.
pub struct FurtherSource<'a> {
    pub source: &'a Source,
    pub connection: &'a Option<Name>,
    pub want: &'a Want,
}

impl Derivation {
    pub fn own(&self) -> &Input {
        &self.inputs[0]
    }

    /// Whether an input's total is computed with another that is recorded over the same period.
    pub fn aligns(&self, input: &Input) -> bool {
        let operands = self.formula.inputs();
        let totals_in = |one: &Input| {
            let is_alike = one.query.records_its_period()
                && one.show().is_a_total()
                && one.query.period.over == input.query.period.over;
            let names =
                if std::ptr::eq(one, self.own()) { &one.measured } else { from_ref(&one.name) };
            let is_operand = |name: &&Field| operands.iter().any(|operand| operand.is_like(name));
            names.iter().filter(|_| is_alike).filter(is_operand).count()
        };
        totals_in(input) > 0 && self.inputs.iter().map(totals_in).sum::<usize>() > 1
    }

    /// Whether its figures would have a gap if it were read only while it is shown.
    pub fn records_history(&self) -> bool {
        let is_recalled = |input: &Input| !input.compared.is_empty() && input.earlier.is_none();
        self.inputs.iter().any(|input| input.query.records_its_period() || is_recalled(input))
    }

    /// Those of the other inputs, and then the earlier period of each input that has a source for it.
    pub fn further_sources(&self) -> Vec<FurtherSource<'_>> {
        let present = self.inputs[1..].iter().map(|input| (input, &input.query.source));
        let earlier = self.inputs.iter().map(|input| (input, &input.earlier));
        let named = present.chain(earlier).filter_map(|(input, source)| {
            let Input { query, want, .. } = input;
            Some(FurtherSource { source: source.as_ref()?, connection: &query.connection, want })
        });
        named.collect()
    }
}

impl Partner {
    fn mistake(&self, cause: Message) -> Message {
        message!("{}: {}", format!("`with.{}`", self.name), cause).about("with")
    }
}

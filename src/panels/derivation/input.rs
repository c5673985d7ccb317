//! One source of a derived figure, with the steps that it takes by itself.

use serde_json::Value as Json;

use crate::base::calendar::Show;
use crate::base::{Message, message};
use crate::panels::{Query, require};
use crate::rows::counter::CounterKind;
use crate::rows::{Field, Reduce};
use crate::sources::{Builtin, Source, Want};

/// A source and its steps: the panel's own, or a `with`.
#[derive(Clone)]
pub struct Input {
    /// The field that its value is known by.
    pub name: Field,
    pub query: Query,
    pub yields: Yields,
    pub want: Want,
    pub if_missing: Option<Json>,
    /// The fields that `over` measures.
    pub measured: Vec<Field>,
    /// The fields that `compute` takes from its rows.
    pub operands: Vec<Field>,
    /// The fields whose earlier values `compare` needs.
    pub compared: Vec<Field>,
    /// For a source that can give the earlier period by itself.
    pub earlier: Option<Source>,
}

/// What is taken from a source.
#[derive(Clone, Copy, PartialEq)]
pub enum Yields {
    /// The value that a `stat` would show.
    Value,
    /// Several fields of one row, or of one hash.
    Record,
    Rows,
}

impl Input {
    pub fn new(name: Field, query: Query, yields: Yields) -> Self {
        Self {
            name,
            want: match yields {
                Yields::Value => query.want_one(),
                Yields::Record => Want::First(1),
                Yields::Rows => query.want(usize::MAX >> 1),
            },
            measured: vec![query.field()],
            query,
            yields,
            if_missing: None,
            operands: Vec::new(),
            compared: Vec::new(),
            earlier: None,
        }
    }

    /// Whether it gives one row, which has no name.
    pub fn is_nameless(&self) -> bool {
        let steps = &self.query.steps;
        self.yields != Yields::Rows || (steps.reduce.is_some() && steps.by.is_none())
    }

    /// What is measured of it, where that is anything.
    pub fn show(&self) -> Show {
        self.query.period.show.unwrap_or(Show::Increase)
    }
}

impl Query {
    /// Whether `over` is to be worked out from what keywall records.
    pub fn records_its_period(&self) -> bool {
        self.period.over.is_some()
            && !self.source.as_ref().is_some_and(Source::follows_the_calendar)
    }

    /// Whether its rows are values of their own, and nobody would mean their count.
    pub(super) fn has_a_value_in_each_row(&self) -> bool {
        matches!(self.source, Some(Source::Keys(_) | Source::From(Builtin::Metric(_))))
    }

    /// Checks `state` and `counter` against what is measured, and settles which counter counts.
    pub fn prepare_measure(&mut self, show: Show) -> Result<(), Message> {
        let has_state = self.period.state.as_ref().is_some_and(|state| !state.0.is_empty());
        let mistake = message!("show = \"time\" needs the `state` whose time is counted");
        require(show != Show::Time || has_state, "show", mistake)?;
        let mistake = message!("`state` goes only with show = \"time\"");
        require(show == Show::Time || !has_state, "state", mistake)?;
        if show == Show::Time {
            let field = self.field();
            let picks_value = self.steps.filter.keys().any(|name| field.is_like(&name[..].into()));
            let mistake = message!(
                "with show = \"time\", `state` picks the values: take them out of `where`"
            );
            require(!picks_value, "where", mistake)?;
            let mistake = message!("time is added up with reduce = \"sum\", and cannot be counted");
            require(self.steps.reduce != Some(Reduce::Count), "reduce", mistake)?;
        }
        if show != Show::Increase {
            self.counter = None;
            let mistake = message!("`counter` goes only with show = \"increase\"");
            return require(self.period.counter.is_none(), "counter", mistake);
        }
        let Some(kind) = self.period.counter else { return Ok(()) };
        if self.shows_a_metric() && self.fields.len() <= 1 {
            let mistake =
                message!("each device counts its own use, so set `counter` on the metric");
            return require(self.counter == Some(kind), "counter", mistake);
        }
        // Only a chart counts a total as one. `over` counts each row.
        let counts_a_total = self.steps.reduce.is_some() && self.period.over.is_none();
        require(
            kind != CounterKind::Amounts || !counts_a_total,
            "reduce",
            message!("counter = \"amounts\" adds up one value, so it cannot go with `reduce`"),
        )?;
        self.counter = Some(kind);
        Ok(())
    }

    /// Checks the settings of a source whose rows are measured over a period.
    pub(super) fn prepare_period(&mut self) -> Result<(), Message> {
        if !self.records_its_period() {
            return Ok(());
        }
        require(
            self.steps.reduce != Some(Reduce::Count),
            "over",
            message!(
                "`over` measures each row's value, so it leaves a count of rows as it is: use reduce = \"sum\", or count recent rows with where.FIELD = \"last 8h\""
            ),
        )?;
        self.prepare_measure(self.period.show.unwrap_or(Show::Increase))
    }
}

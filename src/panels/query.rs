//! The settings that every kind that draws rows has: a source, steps, formats and limits.

use std::{collections::BTreeMap, ops::Range};

use super::derivation::Computation;
use super::{PeriodSettings, Reads, require};
use crate::base::calendar::{Calendar, Over};
use crate::base::{Message, Name, message};
use crate::rows::counter::CounterKind;
use crate::rows::{Catalog, Field, Format, Meaning, Reduce, Steps, Style};
use crate::sources::dated::PLACEHOLDER;
use crate::sources::{Builtin, Contents, Coverage, Source, Want};

/// Which rows a panel takes, from where, and how it shows their values.
#[derive(Clone, Default)]
pub struct Query {
    pub kind: &'static str,
    pub source: Option<Source>,
    pub connection: Option<Name>,
    /// The connection as the settings have it. Stored ids go by this, so that history outlasts a
    /// move from `--redis` to `--app-redis`.
    pub named_connection: Option<Name>,
    /// The field whose elements are the rows.
    pub rows_at: Option<Field>,
    pub steps: Steps,
    /// The fields as the user named them. Some kinds take several.
    pub fields: Vec<Field>,
    pub label: Option<Field>,
    /// The fields that the kind's own options name, such as a chart's `x` or a table's columns.
    pub option_fields: Vec<Field>,
    /// What to show in place of a label or a series' name.
    pub names: BTreeMap<String, String>,
    pub style: Style,
    /// The panel's own, or that of the metric that it shows.
    pub counter: Option<CounterKind>,
    pub period: PeriodSettings,
    pub calendar: Calendar,
    /// The fields that a kind reads beside each value, such as its target.
    pub carried: Vec<Field>,
    /// An `if_missing` says what a key that is missing stands for.
    pub has_stand_in: bool,
    pub computation: Computation,
    /// Its rows come from a `Derivation`, which has taken its first steps.
    pub is_derived: bool,
}

impl Query {
    pub fn reads(&self) -> Reads {
        self.source.as_ref().map_or(Reads::OwnData, Source::reads)
    }

    pub fn check(&self) -> Result<(), Message> {
        let Steps { by, reduce, .. } = &self.steps;
        let place = self.source.as_ref().map(Source::place);
        let mistake = message!(
            "missing field `key`: name a source with `key`, `keys`, `list`, `from`, `sql` or `path`"
        );
        require(place.is_some(), "key", mistake)?;
        let is_keywalls = matches!(place, Some(Source::List(_) | Source::From(_)));
        let mistake = message!("`connection` goes only with `key`, `keys`, `sql` or `path`");
        require(!is_keywalls || self.connection.is_none(), "connection", mistake)?;
        let mistake =
            message!("`by` needs `reduce`: \"sum\", \"avg\", \"min\", \"max\" or \"count\"");
        require(by.is_none() || reduce.is_some(), "by", mistake)?;
        let mistake = message!("format = \"bar\" is for the cells of a table");
        require(self.style.format != Some(Format::Bar) || self.is_table(), "format", mistake)?;
        let mistake = message!("`reduce` takes one `field`");
        let is_computed = !self.computation.formula.is_empty();
        require(self.fields.len() <= 1 || reduce.is_none() || is_computed, "reduce", mistake)
    }

    /// `check`, for a kind that draws its values as lengths or angles.
    pub fn check_amounts(&self) -> Result<(), Message> {
        let mistake = message!("this kind draws amounts, so its `format` cannot be \"text\"");
        require(self.style.format != Some(Format::Text), "format", mistake)?;
        self.check()
    }

    /// `check`, for a kind that shows one field.
    pub fn check_one_field(&self) -> Result<(), Message> {
        require(self.fields.len() <= 1, "field", message!("this kind takes one `field`"))?;
        self.check()
    }

    /// Makes each row keep this field beside its value. `reduce` totals it too.
    pub fn carry(&mut self, field: &Field) {
        if !self.carried.contains(field) {
            self.carried.push(field.clone());
        }
    }

    pub fn coverage_of(&self, contents: &Contents) -> Coverage {
        if self.has_stand_in { contents.coverage.with_stand_in() } else { contents.coverage }
    }

    /// The time within which its value is of one period. `None` if it has no periods.
    pub fn present_period(&self, now: i64) -> Option<Range<i64>> {
        match self.period.over {
            Some(Over::Yesterday) => Some(self.calendar.period(Over::Today, now)),
            Some(over) => Some(self.calendar.period(over, now)),
            None => self.source.as_ref()?.unchanged_around(now),
        }
    }

    pub fn needs_shifts() -> Message {
        message!(
            "the wall has no shifts: set their starts at the top of the settings, as in shifts = [\"08:00\", \"20:00\"]"
        )
    }

    pub fn is_pulled(&self) -> bool {
        matches!(self.source, Some(Source::Pulled(_)))
    }

    pub fn is_table(&self) -> bool {
        ["table", "featured"].contains(&self.kind)
    }

    pub fn field(&self) -> Field {
        self.fields.first().cloned().unwrap_or("value".into())
    }

    /// A count or a sum is no state, so `states` beside `by` can only be meant for the groups.
    pub fn with_states_naming_groups(mut self) -> Self {
        if self.steps.by.is_some() && matches!(self.steps.reduce, Some(Reduce::Count | Reduce::Sum))
        {
            for (stored, state) in self.style.states.take().unwrap_or_default() {
                if let Some(name) = state.name {
                    self.names.entry(stored).or_insert(name);
                }
            }
        }
        self
    }

    /// A panel that shows a metric has its unit, digits and states, unless it sets its own.
    pub fn with_metrics_formats(mut self, catalog: &Catalog) -> Self {
        let Some(Source::From(Builtin::Metric(metric))) = &self.source else { return self };
        if let Some(info) =
            catalog.general(metric).filter(|_| self.fields.len() <= 1 && self.shows_a_metric())
        {
            self.counter = info.counter;
            let Style { unit, decimals, format, .. } = info.style.clone();
            let format =
                format.filter(|format| [Format::Compact, Format::Duration].contains(format));
            let states = info.style.state_names();
            // These kinds have a `unit` field to show.
            let unit = unit.filter(|_| !["table", "featured", "notice"].contains(&self.kind));
            let states =
                states.filter(|_| self.steps.reduce.is_none() && self.field().name() == "value");
            self.style =
                self.style.or(&Style { unit, decimals, format, states, ..Style::default() });
        }
        self
    }

    /// Whether its numbers are a metric's, and so are missing while a device is silent.
    pub fn shows_a_metric(&self) -> bool {
        matches!(self.source, Some(Source::From(Builtin::Metric(_))))
            && self.steps.reduce != Some(Reduce::Count)
            && ["value", "today"].iter().any(|name| self.field().name().eq_ignore_ascii_case(name))
    }

    /// What the panel's value is, going by its settings and by the names of its field and source.
    pub fn meaning(&self) -> Meaning {
        let is_total = matches!(self.steps.reduce, Some(Reduce::Sum | Reduce::Count | Reduce::Avg));
        if is_total || self.is_derived {
            return Meaning::Amount;
        }
        let name = match (self.fields.first(), self.source.as_ref().map(Source::place)) {
            (Some(field), _) => field.name().to_owned(),
            (None, Some(Source::From(Builtin::Metric(metric)))) => metric.to_string(),
            (None, Some(Source::Key(key))) => {
                let name = key.to_string().replace(PLACEHOLDER, "");
                name.rsplit(':').find(|part| !part.is_empty()).unwrap_or_default().to_owned()
            }
            (None, _) => String::new(),
        };
        Meaning::of(&self.style, [name.as_str()])
    }

    pub fn shown_name<'a>(&'a self, stored: &'a str) -> &'a str {
        self.names.get(stored).map_or(stored, String::as_str)
    }

    pub fn has_steps(&self) -> bool {
        let Steps { filter, by, reduce, sort, limit } = &self.steps;
        self.rows_at.is_some()
            || self.is_derived
            || !filter.is_empty()
            || by.is_some()
            || reduce.is_some()
            || sort.is_some()
            || limit.is_some()
    }

    /// The least that must be read to show up to `most` rows.
    pub fn want(&self, most: usize) -> Want {
        let Steps { filter, by, reduce, sort, limit } = &self.steps;
        let count = limit.map_or(most, |limit| limit.0.min(most)) as u64;
        match (reduce, sort) {
            (Some(_), _) if self.rows_at.is_some() => Want::All,
            _ if self.rows_at.is_some() => Want::Most,
            (Some(Reduce::Count), _) if filter.is_empty() && by.is_none() => Want::Length,
            (Some(_), _) => Want::All,
            _ if !filter.is_empty() => Want::Most,
            (None, None) => Want::First(count),
            (None, Some(sort)) if sort.field.name() != "value" => Want::Most,
            (None, Some(sort)) if sort.descends => Want::Highest(count),
            (None, Some(_)) => Want::Lowest(count),
        }
    }

    /// For a kind that shows one value. With no step, a collection gives its length, and a hash its field.
    pub fn want_one(&self) -> Want {
        match self.fields.first() {
            _ if self.has_steps() => self.want(1),
            Some(field) => Want::Field(field.name().to_owned()),
            // A query that counts gives one row, so its length is never what is meant.
            None if self.is_pulled() => Want::First(1),
            None => Want::Length,
        }
    }
}

//! A view's rows after the panel's steps.

use std::{iter::repeat, sync::Arc, time::Duration};

use serde_json::Value as Json;

use super::{Cut, View};
use crate::base::{Message, message};
use crate::rows::{
    Condition, Field, Filter, Now, Reduce, Row, Rows, Steps, Subject, shortened, text_of,
};
use crate::sources::{MAX_ROWS, Source, Want};
use crate::store::{Cause, Error, KeyType, Result};

const ROWS_TO_NAME: usize = 5;

impl<'a> View<'a> {
    /// Up to `most` rows after the panel's steps. `total` then says how many the steps gave.
    pub fn rows(&mut self, most: usize) -> Result<Rows> {
        self.rows_through(&self.query.steps, most)
    }

    pub(super) fn rows_through(&mut self, steps: &Steps, most: usize) -> Result<Rows> {
        if self.contents.is_unknown {
            return Ok(Rows::new());
        }
        let read = self.part.rows.clone();
        let is_cut = self.part.is_cut;
        let length = self.length;
        self.require_whole_source()?;
        let is_length_known = !(is_cut
            && matches!(self.query.source.as_ref().map(Source::place), Some(Source::Keys(_))));
        if *self.want == Want::Length && is_length_known {
            // A count lacks nothing, whatever the rows hold.
            let queues = std::mem::take(&mut self.caveats.queues);
            self.caveats = super::Caveats { queues, ..Default::default() };
            self.total = 1;
            let names = ["value".to_owned(), format!("@{}", self.query.field())];
            return Ok(vec![Arc::new(Row::of_fields(names.map(|name| (name, length.into()))))]);
        }
        if is_cut && matches!(self.want, Want::All | Want::Length) {
            let reason = message!(
                "{} is too large to total: keywall reads at most {MAX_ROWS} rows, or 64 MiB",
                self.source(),
                MAX_ROWS
            );
            return Err(Error::new(Cause::Limit, reason));
        }
        self.check_steps(steps)?;
        self.follow_recent_times(&steps.filter)?;
        if !self.note_absences(steps) && steps.reduce != Some(Reduce::Count) {
            self.total = 0;
            return Ok(Rows::new());
        }
        let field = self.query.field();
        // Groups of rows that have no order of their own come by name.
        let by_name = (steps.by.is_some() && steps.sort.is_none() && !self.is_ordered())
            .then(|| Steps { sort: Some("name".to_owned().into()), ..steps.clone() });
        let mut outcome = by_name.as_ref().unwrap_or(steps).apply(&read, self.subject(&field));
        outcome.lacking.retain(|row| !self.is_lacking(row));
        self.note_numberless(&outcome.lacking, &field);

        let is_reshaped = !steps.filter.is_empty() || steps.reduce.is_some();
        let unlimited = if is_reshaped { outcome.total as u64 } else { length };
        self.total = steps.limit.map_or(unlimited, |limit| unlimited.min(limit.0 as u64));
        self.unshown = outcome.rows.split_off(most.min(outcome.rows.len()));
        self.unshown.append(&mut outcome.past_limit);
        self.first = outcome.rows.first().cloned();
        if is_cut {
            let of = Some(length).filter(|length| *length > read.len() as u64);
            self.caveats.cut = Some(Cut { shown: read.len(), of });
        } else if self.total > most as u64 {
            self.caveats.cut = Some(Cut { shown: most, of: Some(self.total) });
        }
        Ok(outcome.rows)
    }

    pub fn moment(&self) -> Now<'a> {
        Now { at: self.now, decoder: self.decoder }
    }

    pub fn subject<'b>(&'b self, field: &'b Field) -> Subject<'b> {
        Subject { field, others: &self.query.carried, style: &self.query.style, now: self.moment() }
    }

    /// Rows grow old with no write, so the panel is drawn again when the next one does.
    fn follow_recent_times(&mut self, filter: &Filter) -> Result<()> {
        for (name, condition) in filter.iter().flat_map(|(name, any)| repeat(name).zip(&any.0)) {
            let Condition::Recent(period, _) = condition else { continue };
            let field = Field::from(&name[..]);
            let cells = Vec::from_iter(self.part.rows.iter().filter_map(|row| row.get(&field)));
            let times = cells.iter().filter_map(|cell| self.decoder.time_or_date(cell));
            let ms_left = Vec::from_iter(times.map(|at| at + period.millis() - self.now));
            // A report's column may name its periods in these very words.
            let names_a_period =
                |cell: &&Json| matches!((*cell).clone().into(), Condition::Recent(..));
            if ms_left.is_empty() && !cells.is_empty() && !cells.iter().any(names_a_period) {
                let advice = message!("`{name}` is not a time in any row", name);
                return Err(self.mismatch(advice));
            }
            let next = ms_left.into_iter().filter(|left| *left >= 0).min();
            next.into_iter().for_each(|ms| self.redraw_in(Duration::from_millis(ms as u64 + 1)));
        }
        Ok(())
    }

    /// Whether the source gives its rows an order of their own.
    pub(super) fn is_ordered(&self) -> bool {
        use KeyType::{List, Stream, String, Zset};
        matches!(self.contents.holds, Some(List | Zset | Stream | String)) || self.query.is_pulled()
    }

    pub(super) fn note_numberless(&mut self, rows: &[Arc<Row>], field: &Field) {
        if rows.is_empty() {
            return;
        }
        let names =
            rows.iter().filter_map(|row| row.get(&"@key".into()).or(row.get(&"name".into())));
        let names: Vec<_> =
            names.take(ROWS_TO_NAME).map(|name| shortened(&text_of(name), 40)).collect();
        let which = match names.is_empty() {
            true => message!("some rows"),
            false => Message::verbatim(names.join(", ")),
        };
        let reason = message!("no number in `{field}` of {which}", field.name(), which);
        self.note_unreadable(rows.len(), reason);
    }
}

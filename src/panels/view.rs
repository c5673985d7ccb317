//! A source's contents as one panel sees them: through its steps, formats and limits.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use super::Query;
use super::queue_notes::QueueNotes;
use super::uncounted::UncountedNote;
use super::unshown::Unshown;
use crate::alarms::Marks;
use crate::decode::Decoder;
use crate::history::Recording;
use crate::rows::{Field, LimitTracker, Reduce, Row, Rows, Shown, Steps, shortened, text_of};
use crate::sources::{Contents, Freshness, MAX_ROWS, Part, Source, Want};
use crate::store::{Cause, Error, KeyType, Result, Store};

const ROWS_TO_NAME: usize = 5;

pub struct View<'a> {
    pub query: &'a Query,
    pub contents: &'a Contents,
    pub decoder: &'a Decoder,
    /// keywall's own Redis, where it may write. `None` under `keywall doctor`.
    pub home: Option<&'a Store>,
    /// `None` under `keywall doctor`.
    pub recording: Option<&'a Recording>,
    /// Off while reading values that the panel's limits are not meant for.
    pub is_judging: bool,
    pub now: i64,
    pub caveats: Caveats,
    pub part: Part,
    /// How many rows there are, of which `part` may have only some.
    pub(super) length: u64,
    want: &'a Want,
    /// Of all that the drawing depends on. Only `depend_on` changes it.
    freshness: Freshness,
    /// By how much what it shows is older than its source's last write.
    pub(super) lag_ms: i64,
    pub(super) unshown: Unshown,
    /// Whether any device that it is meant for has no current value.
    pub has_absent: bool,
    /// The first row that the steps gave.
    pub first: Option<Arc<Row>>,
    /// What its limits have marked. `None` for rows that raise no alarm, and end none.
    pub marks: Option<Marks>,
    pub(super) judges: &'a mut LimitTracker,
    expires_in: Duration,
}

/// What a drawing found, beside its data.
pub struct Finished {
    pub caveats: Caveats,
    pub freshness: Freshness,
    pub lag_ms: i64,
    /// The time until the drawing would change with no write.
    pub expires_in: Duration,
}

/// What the data leaves out.
#[derive(Default, Serialize)]
pub struct Caveats {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    pub unreadable: usize,
    /// How many devices a total leaves out, since they are silent.
    #[serde(skip_serializing_if = "is_zero")]
    pub lacking: usize,
    /// How many rows of a source that is too large to read are not held against the limits.
    #[serde(skip_serializing_if = "is_zero")]
    pub unjudged: usize,
    /// How many rows that `limit` leaves out are past a limit.
    #[serde(skip_serializing_if = "is_zero")]
    pub marked_unshown: usize,
    #[serde(flatten, serialize_with = "crate::base::message::unreadable_reason")]
    pub unreadable_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_of: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<UncountedNote>,
    #[serde(flatten)]
    pub queues: QueueNotes,
    /// For `keywall doctor`: why there is no value, though the source exists.
    #[serde(skip)]
    pub absence: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Serialize)]
pub struct Cut {
    pub shown: usize,
    pub of: Option<u64>,
}

#[derive(Serialize)]
pub struct Item {
    pub label: String,
    /// Before `names`.
    #[serde(skip)]
    pub stored_label: String,
    #[serde(flatten)]
    pub shown: Shown,
}

#[derive(Serialize)]
pub struct Items<T = Item> {
    pub items: Vec<T>,
}

impl<'a> View<'a> {
    pub fn new(
        query: &'a Query,
        (contents, want): (&'a Contents, &'a Want),
        (decoder, home): (&'a Decoder, Option<&'a Store>),
        (judges, now): (&'a mut LimitTracker, i64),
    ) -> Self {
        let part = contents.parts.get(want).cloned().unwrap_or_default();
        let unreadable = part.unreadable;
        let unreadable_reason = part.unreadable_reason.clone();
        let caveats = Caveats { unreadable, unreadable_reason, ..Caveats::default() };
        Self {
            query,
            contents,
            decoder,
            home,
            recording: None,
            is_judging: true,
            now,
            caveats,
            part,
            length: contents.length,
            want,
            freshness: Freshness::Current,
            lag_ms: 0,
            unshown: Unshown::default(),
            has_absent: false,
            first: None,
            marks: Some(Marks::default()),
            judges,
            expires_in: Duration::MAX,
        }
    }

    /// Makes the drawing no fresher than `freshness`. Stale values are not recorded.
    pub fn depend_on(&mut self, freshness: Freshness) {
        if let Some(recording) = self.recording.filter(|_| freshness.is_stale()) {
            recording.pause();
        }
        self.freshness = std::mem::take(&mut self.freshness).worst(freshness);
    }

    pub fn finish(self) -> Finished {
        let next_verdict_in = self.judges.end_drawing(self.now, self.marks.is_some());
        Finished {
            caveats: Caveats { as_of: self.freshness.as_of(), ..self.caveats },
            freshness: self.freshness,
            lag_ms: self.lag_ms,
            expires_in: self.expires_in.min(next_verdict_in),
        }
    }

    pub fn redraw_in(&mut self, wait: Duration) {
        self.expires_in = self.expires_in.min(wait);
    }

    /// Up to `most` rows after the steps, and how many the steps gave.
    pub fn rows(&mut self, most: usize) -> Result<(Rows, u64)> {
        self.rows_through(&self.query.steps, most)
    }

    pub fn rows_through(&mut self, steps: &Steps, most: usize) -> Result<(Rows, u64)> {
        let Part { rows: read, is_cut, .. } = self.part.clone();
        let length = self.length;
        let is_length_known = !(is_cut && matches!(self.query.source, Some(Source::Keys(_))));
        if *self.want == Want::Length && is_length_known {
            self.caveats = Caveats::default();
            let count = ["value".to_owned(), format!("@{}", self.query.field())]
                .map(|name| (name, length.into()));
            return Ok((vec![Arc::new(Row::of_fields(count))], 1));
        }
        if is_cut && matches!(self.want, Want::All | Want::Length) {
            let reason = format!(
                "{} is too large to total: keywall reads at most {MAX_ROWS} rows, or 64 MiB",
                self.source()
            );
            return Err(Error::new(Cause::Limit, reason));
        }
        self.check_steps(steps)?;
        if !self.note_absences(steps) && steps.reduce != Some(Reduce::Count) {
            return Ok((Rows::new(), 0));
        }
        let field = self.query.field();
        // Groups of rows that have no order of their own come by name.
        let by_name = (steps.by.is_some() && steps.sort.is_none() && !self.is_ordered())
            .then(|| Steps { sort: Some("name".to_owned().into()), ..steps.clone() });
        let mut outcome = by_name.as_ref().unwrap_or(steps).apply(&read, &field, &self.query.style);
        outcome.lacking.retain(|row| !self.is_lacking(row));
        if !outcome.lacking.is_empty() {
            let names = outcome
                .lacking
                .iter()
                .filter_map(|row| row.get(&"@key".into()).or(row.get(&"name".into())));
            let names: Vec<_> =
                names.take(ROWS_TO_NAME).map(|name| shortened(&text_of(name), 40)).collect();
            let which = if names.is_empty() { "some rows".into() } else { names.join(", ") };
            self.note_unreadable(
                outcome.lacking.len(),
                format!("no number in `{field}` of {which}"),
            );
        }
        let is_reshaped = !steps.filter.is_empty() || steps.reduce.is_some();
        let unlimited = if is_reshaped { outcome.total as u64 } else { length };
        let total = steps.limit.map_or(unlimited, |limit| unlimited.min(limit.0 as u64));
        self.unshown.rows = outcome.rows.split_off(most.min(outcome.rows.len()));
        self.unshown.rows.append(&mut outcome.past_limit);
        self.first = outcome.rows.first().cloned();
        if is_cut {
            self.caveats.cut = Some(Cut {
                shown: read.len(),
                of: Some(length).filter(|length| *length > read.len() as u64),
            });
        } else if total > most as u64 {
            self.caveats.cut = Some(Cut { shown: most, of: Some(total) });
        }
        Ok((outcome.rows, total))
    }

    pub fn is_ordered(&self) -> bool {
        matches!(
            self.contents.holds,
            Some(KeyType::List | KeyType::Zset | KeyType::Stream | KeyType::String)
        )
    }

    /// With `rows`, puts in each row's place the elements or entries of that field.
    pub fn descend(&mut self) -> Result<()> {
        let Some(field) = &self.query.rows_at else { return Ok(()) };
        self.merge_hash_if_it_has(&[field
            .name()
            .split(['/', '.'])
            .find(|step| !step.is_empty())
            .unwrap_or_default()
            .into()]);
        self.require("rows", field)?;
        let cells = self.part.rows.iter().filter_map(|row| row.get_whole(field));
        let inner = cells.flat_map(|cell| self.query.rows_within(cell));
        let rows: Rows = inner.take(MAX_ROWS as usize + 1).map(Arc::new).collect();
        self.part.is_cut |= rows.len() as u64 > MAX_ROWS;
        self.replace_rows(rows);
        Ok(())
    }

    /// A hash is one record, and not a row for each field, to a panel that names its fields.
    pub fn merge_hash_if_it_has(&mut self, fields: &[Field]) {
        let rows = &self.part.rows;
        let name_of = |row: &Row| row.get(&"@key".into()).map(|name| text_of(name).into_owned());
        let is_hash_field = |field: &Field| {
            !rows.iter().any(|row| row.has(field))
                && rows.iter().any(|row| name_of(row).as_deref() == Some(field.name()))
        };
        if self.contents.holds == Some(KeyType::Hash) && fields.iter().any(is_hash_field) {
            let record = Row::of_fields(
                rows.iter().filter_map(|row| Some((name_of(row)?, row.stored_value()))),
            );
            self.replace_rows(vec![record.into()]);
        }
    }

    pub fn replace_rows(&mut self, rows: Rows) {
        (self.length, self.part.rows) = (rows.len() as u64, Arc::new(rows));
    }

    /// Tells the doctor of a field that no row has. On the wall it may be one that is seldom set.
    pub fn note_absent(&mut self, fields: &[Field]) {
        let rows = &self.part.rows;
        let absent =
            fields.iter().find(|field| !rows.is_empty() && !rows.iter().any(|row| row.has(field)));
        if let Some(field) = absent {
            self.caveats.absence =
                Some(self.mismatch(&format!("No row has `{field}`")).reason.english());
        }
    }

    pub fn note_unreadable(&mut self, count: usize, reason: String) {
        self.caveats.unreadable += count;
        self.caveats.unreadable_reason.get_or_insert(reason);
    }

    pub fn source(&self) -> String {
        self.query.source.as_ref().map(Source::to_string).unwrap_or_default()
    }
}

//! A source's contents as one panel sees them: through its steps, formats and limits.

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use serde_json::Value as Json;

use super::Query;
use crate::decode::Decoder;
use crate::rows::{Field, Judges, Reduce, Row, Rows, Shown, Steps, Style, number_in, shortened};
use crate::sources::{Contents, MAX_ROWS, Part, Source, Want};
use crate::store::{Cause, Error, Result, Store};

const MAX_LABEL_BYTES: usize = 300;
const FIELDS_TO_NAME: usize = 12;
const ROWS_TO_DESCRIBE: usize = 50;

pub struct View<'a> {
    pub query: &'a Query,
    pub contents: &'a Contents,
    pub decoder: &'a Decoder,
    /// keywall's own Redis, where it may write. `None` under `keywall doctor`.
    pub home: Option<&'a Store>,
    pub now: i64,
    pub caveats: Caveats,
    pub part: Part,
    want: &'a Want,
    judges: &'a mut Judges,
    expires_in: Duration,
}

/// What the data leaves out.
#[derive(Default, Serialize)]
pub struct Caveats {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    pub unreadable: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreadable_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_of: Option<i64>,
    /// For `keywall doctor`: why there is no value, though the source exists.
    #[serde(skip)]
    pub absence: Option<String>,
}

#[derive(Serialize)]
pub struct Cut {
    pub shown: usize,
    pub of: Option<u64>,
}

#[derive(Serialize)]
pub struct Item {
    pub label: String,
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
        (judges, now): (&'a mut Judges, i64),
    ) -> Self {
        let part = contents.parts.get(want).cloned().unwrap_or_default();
        let (unreadable, unreadable_reason) = (part.unreadable, part.unreadable_reason.clone());
        let caveats =
            Caveats { unreadable, unreadable_reason, as_of: contents.as_of, ..Caveats::default() };
        Self {
            query,
            contents,
            decoder,
            home,
            now,
            caveats,
            part,
            want,
            judges,
            expires_in: Duration::MAX,
        }
    }

    /// The caveats, and the time until the drawing would change with no write.
    pub fn finish(self) -> (Caveats, Duration) {
        (self.caveats, self.expires_in.min(self.judges.end_drawing(self.now)))
    }

    pub fn redraw_in(&mut self, wait: Duration) {
        self.expires_in = self.expires_in.min(wait);
    }

    /// Up to `most` rows after the steps, and how many the steps gave.
    pub fn rows(&mut self, most: usize) -> Result<(Rows, u64)> {
        self.rows_through(&self.query.steps, most)
    }

    pub fn rows_through(&mut self, steps: &Steps, most: usize) -> Result<(Rows, u64)> {
        let (Part { rows: read, is_cut, .. }, length) = (self.part.clone(), self.contents.length);
        let is_length_known = !(is_cut && matches!(self.query.source, Some(Source::Keys(_))));
        if *self.want == Want::Length && is_length_known {
            self.caveats = Caveats { as_of: self.caveats.as_of, ..Caveats::default() };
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
        let field = self.query.field();
        let mut outcome = steps.apply(&read, &field);
        if outcome.lacking > 0 {
            self.note_unreadable(outcome.lacking, format!("a row has no number in `{field}`"));
        }
        let is_reshaped = !steps.filter.is_empty() || steps.reduce.is_some();
        let unlimited =
            if is_reshaped { outcome.total as u64 } else { length.max(outcome.total as u64) };
        let total = steps.limit.map_or(unlimited, |limit| unlimited.min(limit.0 as u64));
        outcome.rows.truncate(most);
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

    pub fn note_unreadable(&mut self, count: usize, reason: String) {
        self.caveats.unreadable += count;
        self.caveats.unreadable_reason.get_or_insert(reason);
    }

    fn check_steps(&self, steps: &Steps) -> Result<()> {
        for name in steps.filter.keys() {
            self.require("where", &name[..].into())?;
        }
        steps.by.iter().try_for_each(|by| self.require("by", by))?;
        match steps.reduce {
            Some(Reduce::Count) => Ok(()),
            Some(_) => self.require_numbers(&self.part.rows, &self.query.field()),
            None => steps.sort.iter().try_for_each(|sort| self.require("sort", &sort.field)),
        }
    }

    /// Fails if the source has rows, and none has this field.
    pub fn require(&self, setting: &str, field: &Field) -> Result<()> {
        if self.part.rows.is_empty() || self.part.rows.iter().any(|row| row.has(field)) {
            return Ok(());
        }
        Err(self
            .mismatch(&format!("No row has `{field}`: name one of those fields in `{setting}`")))
    }

    pub fn require_numbers(&self, rows: &[Arc<Row>], field: &Field) -> Result<()> {
        if rows.is_empty() || rows.iter().any(|row| row.get(field).and_then(number_in).is_some()) {
            return Ok(());
        }
        let fields = || self.part.rows.iter().take(ROWS_TO_DESCRIBE).flat_map(|row| row.fields());
        let is_measure = |(name, cell): &(&String, &Json)| {
            number_in(cell).is_some() && !["id", "name", "time"].contains(&&name[..])
        };
        let advice = match (fields().find(is_measure), fields().next()) {
            (Some((name, _)), _) => format!("set field = \"{name}\""),
            (_, Some((name, _))) => {
                format!("set by = \"{name}\" and reduce = \"count\", or kind = \"table\"")
            }
            _ => "name another source".to_owned(),
        };
        Err(self.mismatch(&format!("`{field}` is not a number in any row: {advice}")))
    }

    /// Says what the source holds, and then `advice`.
    pub fn mismatch(&self, advice: &str) -> Error {
        let mut names: Vec<&String> = Vec::new();
        for (name, _) in self.part.rows.iter().take(ROWS_TO_DESCRIBE).flat_map(|row| row.fields()) {
            if !names.contains(&name) && names.len() < FIELDS_TO_NAME {
                names.push(name);
            }
        }
        let names: Vec<_> = names.into_iter().map(|name| shortened(name, 40)).collect();
        let holds = match self.contents.holds {
            Some(kind) => format!("is a {} whose rows have", kind.name()),
            None => "gives rows that have".to_owned(),
        };
        Error::new(
            Cause::WrongType,
            format!("{} {holds} the fields {}. {advice}", self.source(), names.join(", ")),
        )
    }

    pub fn source(&self) -> String {
        self.query.source.as_ref().map(Source::to_string).unwrap_or_default()
    }

    /// `subject` tells this value from the panel's others, for `for` and `margin`.
    pub fn show(&mut self, subject: &str, cell: Option<&Json>, style: &Style) -> Shown {
        let cell = cell.unwrap_or(&Json::Null);
        Shown {
            verdict: self.judges.judge(subject, style, cell, self.now),
            ..style.show(cell, self.decoder)
        }
    }

    pub fn item(&mut self, label: &str, cell: Option<&Json>) -> Item {
        Item {
            label: shortened(self.query.shown_name(label), MAX_LABEL_BYTES),
            shown: self.show(label, cell, &self.query.style),
        }
    }
}

//! What a panel that shows use says of the changes that its counters did not count.

use serde::{Deserialize, Serialize};

use super::View;
use crate::history::Uncounted;
use crate::rows::counter::SkipReason;
use crate::rows::{Field, Row, keeps, text_of};
use crate::sources::readers::devices::{USE_DETAILS, UseDetails};
use crate::sources::{Builtin, Source};

/// What the panel says of them. The readings themselves are only for the console.
#[derive(Serialize)]
pub struct UncountedNote {
    count: usize,
    /// When the last was, and why.
    at: i64,
    reason: SkipReason,
}

impl View<'_> {
    pub fn note_uncounted(&mut self, mut all: Vec<Uncounted>) {
        all.sort_by_key(|one| std::cmp::Reverse(one.skip.at));
        self.caveats.uncounted = all.first().map(|last| UncountedNote {
            count: all.len(),
            at: last.skip.at,
            reason: last.skip.reason(),
        });
        if let Some(recording) = self.recording() {
            recording.set_uncounted(all);
        }
    }

    /// If `today` is among these fields, notes what the panel's devices have not counted today.
    pub fn note_uncounted_today(&mut self, fields: &[Field]) {
        let is_of_metric = matches!(self.query.source, Some(Source::From(Builtin::Metric(_))));
        if !is_of_metric || !fields.iter().any(|field| field.name().eq_ignore_ascii_case("today")) {
            return;
        }
        let is_kept = keeps(&self.query.steps.filter, self.moment());
        let mut all = Vec::new();
        for row in self.part.rows.iter().filter(|row| is_kept(row)) {
            for skip in use_details_in(row).skips {
                let name = row.get(&"name".into()).map(text_of).unwrap_or_default().into_owned();
                all.push(Uncounted { name, skip });
            }
        }
        self.note_uncounted(all);
    }
}

pub fn use_details_in(row: &Row) -> UseDetails {
    let cell = row.exactly(USE_DETAILS);
    cell.and_then(|cell| UseDetails::deserialize(cell).ok()).unwrap_or_default()
}

//! Pulled rows that are only a part of what their source has.

use super::{Cut, View};
use crate::base::message;
use crate::rows::Steps;
use crate::sources::pull::MAX_PULLED_BYTES;
use crate::sources::{MAX_ROWS, Want};
use crate::store::{Cause, Error, Result};

impl View<'_> {
    /// Fails if the panel totals or counts the rows, since it would show a wrong number.
    pub(super) fn require_whole_source(&self) -> Result<()> {
        let needs_all = matches!(self.want, Want::All | Want::Length);
        let Some(shortfall) = self.contents.shortfall.filter(|_| needs_all) else { return Ok(()) };
        let reason = match shortfall.of {
            Some(total) => message!(
                "{source} gives only {count} of {total} rows, so they cannot be totalled: ask for a larger page",
                self.source(),
                self.contents.length,
                total
            ),
            None => message!(
                "{source} gives over {MAX_ROWS} rows or {} MiB, so they cannot be totalled: let the source add them up",
                self.source(),
                MAX_ROWS,
                MAX_PULLED_BYTES >> 20
            ),
        };
        Err(Error::new(Cause::Limit, reason))
    }

    pub(super) fn note_shortfall(&mut self) {
        let Some(shortfall) = self.contents.shortfall else { return };
        let length = self.contents.length;
        let Steps { filter, reduce, sort, limit, .. } = &self.query.steps;
        let takes_the_first = filter.is_empty() && reduce.is_none() && sort.is_none();
        if takes_the_first && limit.is_some_and(|limit| limit.0 as u64 <= length) {
            return;
        }
        let shown = self.caveats.cut.as_ref().map_or(length as usize, |cut| cut.shown);
        self.caveats.cut = Some(Cut { shown, of: shortfall.of });
    }
}

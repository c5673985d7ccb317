//! Pulled rows that are only a part of what their source has.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{Cut, View};
use crate::base::message;
use crate::rows::{Field, Row, Steps};
use crate::sources::pull::{Fetch, Selection, select};
use crate::sources::{Source, Want};
use crate::store::{Cause, Error, Result};

impl View<'_> {
    /// For a whole reply that a list holds, in which only the panel says where the rows are.
    pub(super) fn find_shortfall_within(&mut self, field: &Field) {
        let is_page = |row: &&Arc<Row>| row.get_whole(field).is_some_and(Json::is_array);
        let Some(reply) =
            self.part.rows.first().filter(is_page).filter(|_| self.contents.is_pulled)
        else {
            return;
        };
        let json =
            Json::from_iter(reply.fields().map(|(name, cell)| (name, cell.clone()))).to_string();
        if let Selection::Array { shortfall, .. } = select(&json, Some(field), None) {
            self.shortfall = self.shortfall.or(shortfall);
        }
    }

    /// Fails if the panel totals or counts the rows, and would show a wrong number.
    pub(super) fn require_whole_source(&self) -> Result<()> {
        let needs_all = matches!(self.want, Want::All | Want::Length);
        if let Some(Source::Pulled(pull)) = &self.query.source
            && let Fetch::Sql { statement, .. } = pull.fetch.as_written()
            && needs_all
            && self.query.steps.filter.is_empty()
            && statement.has_subtotals()
        {
            let reason = message!(
                "{} has rows that are subtotals, which a total would count twice: ask without them, or pick rows with `where`",
                self.source()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        let Some(shortfall) = self.shortfall.filter(|_| needs_all) else { return Ok(()) };
        let reason = match shortfall.of {
            Some(total) => message!(
                "{source} gives only {count} of {total} rows, so they cannot be totalled: ask for a larger page",
                self.source(),
                self.length,
                total
            ),
            None => message!(
                "{source} has more than the {count} rows that were read, so they cannot be totalled: ask for a larger page, or let the source add them up",
                self.source(),
                self.length
            ),
        };
        Err(Error::new(Cause::Limit, reason))
    }

    pub(super) fn note_shortfall(&mut self) {
        let Some(shortfall) = self.shortfall else { return };
        let length = self.length;
        let Steps { filter, reduce, sort, limit, .. } = &self.query.steps;
        let takes_the_first = filter.is_empty() && reduce.is_none() && sort.is_none();
        if takes_the_first && limit.is_some_and(|limit| limit.0 as u64 <= length) {
            return;
        }
        let shown = self.caveats.cut.as_ref().map_or(length as usize, |cut| cut.shown);
        self.caveats.cut = Some(Cut { shown, of: shortfall.of });
    }
}

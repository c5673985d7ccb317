//! Settings that do not fit their rows: what the source holds, and what would show it.

use std::sync::Arc;

use serde_json::Value as Json;

use super::View;
use crate::base::{Message, message};
use crate::rows::{Field, Reduce, Row, Steps, keeps, number_in, shortened};
use crate::store::{Cause, Error, Result};

const FIELDS_TO_NAME: usize = 12;
const ROWS_TO_DESCRIBE: usize = 50;

impl View<'_> {
    pub(super) fn check_steps(&self, steps: &Steps) -> Result<()> {
        for name in steps.filter.keys() {
            self.require("where", &name[..].into())?;
        }
        steps.by.iter().try_for_each(|by| self.require("by", by))?;
        match steps.reduce {
            Some(Reduce::Count) => Ok(()),
            Some(_) => {
                // A sum of no rows is 0, but these rows exist.
                if self.part.rows.is_empty() {
                    self.require_all_read()?;
                }
                let field = self.query.field();
                self.require_numbers(&self.part.rows, &field)?;
                let is_kept = keeps(&steps.filter, self.moment());
                let kept = self.part.rows.iter().filter(|row| is_kept(row));
                self.require_one_unit(kept, &field, &self.query.style, steps.by.as_ref())
            }
            None => steps.sort.iter().try_for_each(|sort| self.require("sort", &sort.field)),
        }
    }

    /// Fails if some of the source could not be read.
    pub(super) fn require_all_read(&self) -> Result<()> {
        match &self.part.unreadable_reason {
            Some(reason) => Err(self.unreadable(reason)),
            None => Ok(()),
        }
    }

    /// Fails if the source has rows, and none has this field.
    pub fn require(&self, setting: &str, field: &Field) -> Result<()> {
        if self.part.rows.is_empty() || self.part.rows.iter().any(|row| row.has(field)) {
            return Ok(());
        }
        Err(self.missing_field(setting, field))
    }

    /// Tells the doctor of a field that no row has. On the wall it may be one that is seldom set.
    pub fn note_absent(&mut self, fields: &[Field]) {
        let rows = &self.part.rows;
        let is_absent = |field: &&Field| !rows.is_empty() && !rows.iter().any(|row| row.has(field));
        if let Some(field) = fields.iter().find(is_absent) {
            let mismatch = self.mismatch(message!("No row has `{field}`", field.name()));
            self.caveats.absence = Some(mismatch.reason);
        }
    }

    pub(super) fn unreadable(&self, reason: &Message) -> Error {
        Error::new(Cause::WrongType, self.source().because(reason))
    }

    pub(super) fn missing_field(&self, setting: &str, field: &Field) -> Error {
        self.mismatch(message!(
            "No row has `{field}`: name one of those fields in `{setting}`",
            field.name(),
            setting
        ))
    }

    pub(super) fn no_such_field(&self, field: &Field) -> Message {
        message!("{} has no such field as `{field}`", self.source(), field.name())
    }

    /// Fails if there are rows, and none has a number in this field.
    pub fn require_numbers(&self, rows: &[Arc<Row>], field: &Field) -> Result<()> {
        let may_be_one = |row: &Arc<Row>| {
            let may_lack_it =
                self.is_lacking(row) || (self.query.is_derived && row.get(field).is_none());
            row.get(field).and_then(number_in).is_some() || (may_lack_it && row.has(field))
        };
        if rows.is_empty() || rows.iter().any(may_be_one) {
            return Ok(());
        }
        let fields = || self.part.rows.iter().take(ROWS_TO_DESCRIBE).flat_map(|row| row.fields());
        let is_measure = |(name, cell): &(&String, &Json)| {
            number_in(cell).is_some() && !["id", "name", "time"].contains(&&name[..])
        };
        let advice = match (fields().find(is_measure), fields().next()) {
            (Some((name, _)), _) => message!("set field = \"{name}\"", name),
            (_, Some((name, _))) => {
                message!("set by = \"{name}\" and reduce = \"count\", or kind = \"table\"", name)
            }
            _ => message!("name another source"),
        };
        Err(self.mismatch(message!(
            "`{field}` is not a number in any row: {advice}",
            field.name(),
            advice
        )))
    }

    /// Says what the source holds, and then `advice`.
    pub fn mismatch(&self, advice: Message) -> Error {
        let mut names: Vec<&String> = Vec::new();
        for (name, _) in self.part.rows.iter().take(ROWS_TO_DESCRIBE).flat_map(|row| row.fields()) {
            if !names.contains(&name) && names.len() < FIELDS_TO_NAME {
                names.push(name);
            }
        }
        let names: Vec<_> = names.into_iter().map(|name| shortened(name, 40)).collect();
        let inner_list = self.part.rows.first().and_then(|row| row.path_to_a_list());
        let advice = match inner_list.filter(|_| self.query.rows_at.is_none()) {
            Some(path) => {
                message!("{advice}; for the list inside it, set rows = \"{path}\"", advice, path)
            }
            None => advice,
        };
        let holds = match self.contents.holds {
            Some(kind) => message!("is a {} whose rows have", kind.name()),
            None => message!("gives rows that have"),
        };
        Error::new(
            Cause::WrongType,
            message!(
                "{} {holds} the fields {}. {advice}",
                self.source(),
                holds,
                names.join(", "),
                advice
            ),
        )
    }
}

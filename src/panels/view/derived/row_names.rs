//! The names by which rows are followed from one drawing to the next. They are part of their
//! series' names, so each must stay the same for as long as its row lives.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::reading::Reading;
use crate::base::message;
use crate::panels::Query;
use crate::panels::derivation::Yields;
use crate::rows::{Field, Row, Steps, text_of};
use crate::sources::readers::devices::METRIC_NAME;
use crate::store::{Cause, Error, KeyType, Result};

/// The most rows of one source that are measured over a period, or compared.
pub const MOST_ROWS: usize = 200;

/// A row, and the name that its series goes by.
pub struct NamedRow {
    /// Its place among its input's rows.
    pub place: usize,
    pub name: Json,
}

impl Reading<'_> {
    /// The rows to record. A comparison takes those that come first, as far as can be told yet.
    pub fn named_rows(&self, panel: &Query) -> Result<Vec<NamedRow>> {
        let query = &self.input.query;
        let mut followed = self.rows.clone();
        if followed.len() > MOST_ROWS {
            if query.records_its_period() {
                let reason = message!(
                    "`over` measures at most {MOST_ROWS} rows, and {source} gives {count}: keep fewer with `where`",
                    MOST_ROWS,
                    self.view.source(),
                    self.rows.len()
                );
                return Err(Error::new(Cause::Limit, reason));
            }
            let steps = Steps { sort: panel.steps.sort.clone(), ..Steps::default() };
            followed = steps.apply(&followed, self.view.subject(&query.field())).rows;
            followed.truncate(MOST_ROWS);
        }
        let followed = HashSet::<_>::from_iter(followed.iter().map(Arc::as_ptr));
        let mut seen = HashSet::new();
        let mut named = Vec::new();
        for (place, row) in self.rows.iter().enumerate() {
            if !followed.contains(&Arc::as_ptr(row)) {
                continue;
            }
            let Some(name) = self.name_of(row).filter(|name| seen.insert(name.to_string())) else {
                return Err(self.view.mismatch(self.advice_on_names()));
            };
            named.push(NamedRow { place, name });
        }
        Ok(named)
    }

    fn advice_on_names(&self) -> crate::base::Message {
        if !self.input.query.records_its_period() {
            return message!(
                "`compare` follows each row by its name, and these have none of their own: set `label`"
            );
        }
        message!(
            "`over` follows each row by its name, and these have none of their own: set `label`, or use :from and :to in a query, or where.FIELD = \"last 8h\" for recent rows"
        )
    }

    pub fn name_of(&self, row: &Row) -> Option<Json> {
        let query = &self.input.query;
        let is_reduced = query.steps.reduce.is_some() && !query.records_its_period();
        let is_log = self.is_log();
        let key = row.exactly("@key").filter(|_| !is_log && query.rows_at.is_none());
        if self.input.yields != Yields::Rows {
            Some(Json::Null)
        } else if is_reduced {
            Some(row.exactly("name").cloned().unwrap_or_default())
        } else if self.view.is_of_devices() {
            // An id outlasts a new name.
            Some(json!([row.exactly("id")?, row.exactly(METRIC_NAME)]))
        } else if let Some(key) = key {
            Some(key.clone())
        } else {
            // Such a name may be unique only among the rows that `where` keeps.
            let label = self.naming_field(row);
            let name = label.as_ref().and_then(|label| row.get(label)).map(text_of);
            let is_alone = self.rows.len() == 1 && !is_log;
            (name.is_some() || is_alone).then(|| json!([query.canonical_filter(), name]))
        }
    }

    fn is_log(&self) -> bool {
        matches!(self.view.contents.holds, Some(KeyType::Stream | KeyType::List))
    }

    /// No field is guessed that may be a time or a state, except in a query of two columns.
    pub fn naming_field(&self, row: &Row) -> Option<Field> {
        let is_log = self.is_log();
        let usual = ["name"].into_iter().chain((!is_log).then_some("id")).map(Field::from);
        let beside_value = row.name_of_value().and_then(|value| {
            let (name, _) = row.fields().find(|(name, _)| *name != value)?;
            Some(Field::from(&name[..]))
        });
        let label = self.input.query.label.clone();
        label.into_iter().chain(usual).chain(beside_value).find(|field| row.has(field))
    }
}

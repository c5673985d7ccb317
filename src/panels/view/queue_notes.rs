//! Which of a panel's queues are paused or unknown, for the kinds that have no row to say so on.

use serde::Serialize;
use serde_json::Value as Json;

use super::View;
use crate::rows::{Condition, Field, Row, keeps, text_of};
use crate::sources::{Builtin, Source};

/// Names of queues, which the panel's frame shows.
#[derive(Default, Serialize)]
pub struct QueueNotes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paused_queues: Vec<String>,
    /// The settings name them, and they are mistyped or have had no job yet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown_queues: Vec<String>,
}

impl View<'_> {
    /// The notes on the queues that `where` keeps or names. Other sources have none.
    pub(super) fn queue_notes(&self) -> QueueNotes {
        if self.query.source != Some(Source::From(Builtin::Queues)) {
            return QueueNotes::default();
        }
        let filter = &self.query.steps.filter;
        let rows = || self.part.rows.iter().map(|row| &**row);
        let name_field = Field::from("name");
        let name_of = |row: &Row| row.get(&name_field).map(|name| text_of(name).into_owned());

        let is_kept = keeps(filter, self.moment());
        let is_paused = |row: &Row| row.get(&"paused".into()) == Some(&Json::Bool(true));
        let paused = rows().filter(|row| is_paused(row) && is_kept(row));

        let on_name = filter.iter().filter(|(field, _)| field.eq_ignore_ascii_case("name"));
        let named = on_name.flat_map(|(_, any)| &any.0).filter_map(|wanted| match wanted {
            Condition::Like(glob, _) => Some(glob),
            Condition::Compared(..) | Condition::Range(_) | Condition::Recent(..) => None,
        });
        let unknown =
            named.filter(|glob| !rows().filter_map(name_of).any(|name| glob.matches(&name)));
        QueueNotes {
            paused_queues: paused.filter_map(name_of).collect(),
            unknown_queues: unknown
                .map(|glob| glob.canonical())
                .filter(|name| !name.contains('*'))
                .collect(),
        }
    }
}

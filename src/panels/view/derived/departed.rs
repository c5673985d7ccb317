//! Rows that have left their source within a period, as keys do that expire. What they measured
//! stays in the period. A note in keywall's own Redis carries the rows across a restart.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::reading::Reading;
use super::row_names::MOST_ROWS;
use crate::base::digest;
use crate::panels::derivation::Yields;
use crate::rows::{Field, Row, shortened, text_of};

const MAX_CELL_BYTES: usize = 300;

/// The rows that an input has had in its period, by their names. The names are the stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster(BTreeMap<String, KnownRow>);

/// What is needed to go on showing a row.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct KnownRow {
    /// Those that name it and group it.
    cells: Map<String, Json>,
    /// When it was found to be gone, in epoch ms.
    left_at: Option<i64>,
}

impl Reading<'_> {
    /// Adds a row with no value for each that has left since the period began.
    pub async fn keep_departed_rows(&mut self) {
        let query = &self.input.query;
        let view = &self.view;
        // A device leaves only when the admin forgets it.
        let has_own_rows = self.input.yields == Yields::Rows && !view.is_of_devices();
        let Some(over) = query.period.over.filter(|_| has_own_rows && query.records_its_period())
        else {
            return;
        };
        let Some(live) = view.live.filter(|_| !view.part.is_cut) else { return };
        let id = query.row_series_id(&query.field(), &query.canonical_filter());
        let subject = digest(("roster", id, over, query.steps.by.as_ref(), query.label.as_ref()));
        let stored = match self.view.memory.roster.take() {
            Some(roster) => roster,
            None => match live.home.note(subject).await {
                Ok(note) => serde_json::from_str(&note.unwrap_or_default()).unwrap_or_default(),
                Err(_) => return,
            },
        };
        let roster = self.followed_by(&stored, query.calendar.period(over, self.view.now).start);
        if roster != stored {
            let _ = live.home.set_note(subject, &json!(roster).to_string()).await;
        }
        let departed = roster.0.values().filter(|known| known.left_at.is_some());
        let departed = departed.map(|known| Arc::new(Row::of(known.cells.clone().into())));
        self.rows.extend(departed);
        self.view.memory.roster = Some(roster);
    }

    /// The roster as it is now.
    fn followed_by(&self, roster: &Roster, period_start: i64) -> Roster {
        let name_of = |row: &Arc<Row>| self.name_of(row).map(|name| name.to_string());
        let present = |row: &Arc<Row>| {
            let known = KnownRow { cells: self.naming_cells(row), left_at: None };
            let stand_in = Arc::new(Row::of(known.cells.clone().into()));
            Some((name_of(row).filter(|name| name_of(&stand_in).as_ref() == Some(name))?, known))
        };
        let mut now = BTreeMap::from_iter(self.rows.iter().take(MOST_ROWS).filter_map(present));
        let missing = Vec::from_iter(roster.0.iter().filter(|(name, _)| !now.contains_key(*name)));
        if missing.is_empty() {
            return Roster(now);
        }
        // A row that `where` no longer keeps has not left.
        let in_source = HashSet::<_>::from_iter(self.view.part.rows.iter().filter_map(name_of));
        let departed = missing.into_iter().filter(|(name, _)| !in_source.contains(*name));
        let departed = departed.map(|(name, known)| {
            let left_at = known.left_at.or(Some(self.view.now));
            (name.clone(), KnownRow { left_at, ..known.clone() })
        });
        let of_period = departed.filter(|(_, known)| known.left_at >= Some(period_start));
        now.extend(Vec::from_iter(of_period.take(MOST_ROWS.saturating_sub(self.rows.len()))));
        Roster(now)
    }

    fn naming_cells(&self, row: &Row) -> Map<String, Json> {
        let query = &self.input.query;
        let named =
            query.label.iter().chain(&query.steps.by).cloned().chain(self.naming_field(row));
        let fields = Field::distinct(["name", "@key"].map(Field::from).into_iter().chain(named));
        let cell = |field: Field| {
            let text = shortened(&text_of(row.get(&field)?), MAX_CELL_BYTES);
            Some((field.to_string(), text.into()))
        };
        fields.into_iter().filter_map(cell).collect()
    }
}

//! A list that turns its own pages: keywall's, or any list of JSON or text.

use askama::Template;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Common, Content, Context, Kind, Snapshot, Watch};
use crate::decode::{stored_json, untyped};
use crate::model::java::{OBJECT_ADVICE, Unreadable};
use crate::model::{Name, Period, Within, clip, millis_until, now_ms};
use crate::store::lists::Freshness;
use crate::store::{Key, KeyType, Keys, Result};

const MAX_COLUMNS: usize = 8;
const GUESSED_COLUMNS: usize = 3;
const MAX_CELL_BYTES: usize = 300;

#[derive(Deserialize, Template)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/featured.html")]
pub struct Featured {
    list: Name,
    /// Another program's list, shown instead.
    key: Option<Key>,
    /// Field names or JSON Pointers.
    columns: Vec<String>,
    headings: Vec<String>,
    page_size: Within<1, 50>,
    turn_every: Period,
}

impl Default for Featured {
    fn default() -> Self {
        Self {
            list: "featured".parse().expect("a valid name"),
            key: None,
            columns: Vec::new(),
            headings: Vec::new(),
            page_size: Within(4),
            turn_every: Period::secs(8),
        }
    }
}

#[derive(Serialize)]
struct Data {
    /// Each row's cells.
    items: Vec<Vec<String>>,
    total: u64,
    page: u64,
    pages: u64,
    replaced_at: Option<i64>,
    /// The cause stays in the log, since a command's output may hold a password.
    refresh_failed: bool,
    unreadable: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable_reason: Option<String>,
}

impl Kind for Featured {
    type Memory = ();

    fn check(&self) -> std::result::Result<(), String> {
        if self.columns.len() > MAX_COLUMNS {
            return Err(format!("a list may show at most {MAX_COLUMNS} columns"));
        }
        if !self.headings.is_empty() && self.headings.len() != self.columns.len() {
            return Err("`headings` needs one entry for each of `columns`".into());
        }
        Ok(())
    }

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, _: &Common) -> Vec<Watch> {
        match &self.key {
            Some(key) => vec![Watch::new(key.clone(), &[KeyType::List], Content::Rows)],
            None => vec![
                Watch::ours(keys.list(&self.list), &[KeyType::List]),
                Watch::ours(keys.list_part(&self.list, "meta"), &[KeyType::Hash]),
            ],
        }
    }

    async fn load(&self, (): &mut (), context: Context<'_>) -> Result<Snapshot> {
        let Context { store, .. } = context;
        let (key, freshness) = match &self.key {
            Some(key) => (
                store.locate(key).await?.map_or(key.clone(), |found| found.0),
                Freshness::default(),
            ),
            None => (store.keys().list(&self.list), store.list_freshness(&self.list).await?),
        };
        let (now, size) = (now_ms(), self.page_size.0 as u64);
        let pages_of = |total: u64| total.div_ceil(size).max(1);
        let turn = (now / self.turn_every.millis()) as u64;
        let mut page = turn % pages_of(store.length(&key, KeyType::List).await?);
        let (mut total, mut items) = store.list_run(&key, (page * size) as i64, size).await?;
        // The list was replaced by a shorter one between the two reads.
        if items.is_empty() && total > 0 {
            page = 0;
            (total, items) = store.list_run(&key, 0, size).await?;
        }
        let parsed: Vec<_> = items.iter().map(|item| stored_json(item)).collect();
        let rows: Vec<&Json> = parsed.iter().flatten().collect();
        let columns =
            if self.columns.is_empty() { guess_columns(&rows) } else { self.columns.clone() };
        let data = Data {
            items: rows.iter().map(|row| cells(row, &columns)).collect(),
            total,
            page: page + 1,
            pages: pages_of(total),
            replaced_at: freshness.replaced_at,
            refresh_failed: freshness.refresh_failed,
            unreadable: parsed.len() - rows.len(),
            unreadable_reason: parsed.iter().find_map(|item| item.as_ref().err()).map(|fault| {
                match fault {
                    Unreadable::JavaObject => format!("an item is {OBJECT_ADVICE}"),
                    Unreadable::NotUtf8 => "an item is not UTF-8 text".to_owned(),
                }
            }),
        };
        let next_turn = millis_until(self.turn_every.millis(), now);
        Ok(Snapshot::new(data, (total, freshness.replaced_at)).expiring_in(next_turn))
    }
}

/// The first fields that a passer-by could read: no ids, links or class names.
fn guess_columns(rows: &[&Json]) -> Vec<String> {
    let mut fields: Vec<(&String, bool)> = Vec::new();
    for (name, value) in rows.iter().filter_map(|row| row.as_object()).flatten() {
        let value = untyped(value);
        let is_shown = !(name.starts_with('@') || value.is_object() || value.is_array());
        if is_shown && fields.len() < 100 && fields.iter().all(|(known, _)| *known != name) {
            let is_id = name == "id" || name.ends_with("Id") || name.ends_with("_id");
            fields.push((name, is_id || value.as_str().is_some_and(|text| text.contains("://"))));
        }
    }
    let all_dull = fields.iter().all(|(_, is_dull)| *is_dull);
    fields.retain(|(_, is_dull)| all_dull || !is_dull);
    fields.sort_by_key(|(name, _)| !["title", "name"].contains(&name.as_str()));
    fields.into_iter().take(GUESSED_COLUMNS).map(|(name, _)| name.clone()).collect()
}

fn cells(row: &Json, columns: &[String]) -> Vec<String> {
    let text = |json: &Json| match untyped(json) {
        Json::Null => String::new(),
        Json::String(text) => clip(text, MAX_CELL_BYTES).to_owned(),
        other => clip(&other.to_string(), MAX_CELL_BYTES).to_owned(),
    };
    let field = |column: &String| {
        if column.starts_with('/') { row.pointer(column) } else { row.get(column) }
    };
    match row {
        Json::Object(_) | Json::Array(_) if !columns.is_empty() => {
            columns.iter().map(|column| field(column).map(text).unwrap_or_default()).collect()
        }
        Json::Array(items) => items.iter().take(MAX_COLUMNS).map(text).collect(),
        other => vec![text(other)],
    }
}

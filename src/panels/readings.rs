//! The newest readings in a list, keywall's own or another program's.

use std::{cmp::Reverse, time::Duration};

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

use super::{Common, Content, Context, Kind, Reads, Snapshot, Watch};
use crate::base::{Encoding, Period, Reading, ToMessage, Value, Within, digest, last_part, now_ms};
use crate::decode::{Decoder, Incoming};
use crate::rows;
use crate::rows::{Filter, Labels, Rules, filter_on, keeps};
use crate::store::inspect::unless_denied;
use crate::store::{End, Key, KeyType, Keys, ReadingsList, Result};

/// How far into the list `where` looks.
const ITEMS_TO_FILTER: usize = 100;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Readings {
    key: Option<Key>,
    newest: Option<End>,
    length: Option<Within<1, 100>>,
    quiet_after: Option<Period>,
    encoding: Encoding,
    #[serde(rename = "where", deserialize_with = "filter")]
    filter: Filter,
}

fn filter<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Filter, D::Error> {
    filter_on(&["name", "id", "device", "group", "metric", "value", "unit", "level"], input)
}

#[derive(Template)]
#[template(path = "panels/readings.html")]
struct Body {
    list: ReadingsList,
    quiet_after: Period,
}

/// An item's readings, or why it is unreadable.
type Decoded = std::result::Result<Vec<Reading>, String>;

#[derive(Default)]
pub struct Memory {
    /// Most items of a load were in the last one, and are not decoded again.
    items: Vec<(Vec<u8>, Decoded)>,
    loaded_before: bool,
}

#[derive(Serialize)]
struct Data<'a> {
    items: Vec<Row<'a>>,
    unreadable: usize,
    #[serde(flatten, serialize_with = "crate::base::message::unreadable_reason")]
    unreadable_reason: Option<&'a String>,
    /// Tells quiet sensors from busy ones whose clocks are behind or absent.
    changed_at: Option<i64>,
    /// Nothing is known of changes before this.
    watched_since: i64,
}

#[derive(Serialize)]
struct Row<'a> {
    device: &'a str,
    metric: &'a str,
    value: Value,
    ts: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    late: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_name: Option<String>,
    #[serde(flatten)]
    labels: Labels,
}

impl Readings {
    fn list(&self, common: &Common) -> ReadingsList {
        let main = &common.readings;
        let connection =
            if self.key.is_some() { &common.default_connection } else { &main.connection };
        ReadingsList {
            connection: connection.clone(),
            key: self.key.as_ref().unwrap_or(&main.key).clone(),
            newest: self.newest.unwrap_or(if self.key.is_some() { End::Head } else { main.newest }),
            length: self.length.map_or(main.length, |length| length.0),
            encoding: self.encoding,
            writable: main.writable && self.key.as_ref().is_none_or(|key| *key == main.key),
        }
    }
}

impl Kind for Readings {
    type Memory = Memory;
    const PACE: Duration = Duration::ZERO;

    fn reads(&self) -> Reads {
        if self.key.is_some() { Reads::ForeignKeys } else { Reads::MainReadings }
    }

    fn html(&self, _: &Keys, common: &Common) -> askama::Result<String> {
        let quiet_after = self.quiet_after.unwrap_or(Period::secs(60));
        Body { list: self.list(common), quiet_after }.render()
    }

    fn watches(&self, _: &Keys, common: &Common) -> Vec<Watch> {
        let list = self.list(common);
        vec![Watch::new(list.key.clone(), &[KeyType::List], Content::Readings(list))]
    }

    async fn load(&self, memory: &mut Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { store, common, activity, .. } = context;
        let mut list = self.list(common);
        let most = list.length;
        if !self.filter.is_empty() {
            list.length = ITEMS_TO_FILTER;
        }
        let mut items = store.newest(&list).await?;
        if items.is_empty() && !list.is_own(store.keys()) {
            let twin = ReadingsList { key: list.key.java_twin(), ..list.clone() };
            items = unless_denied(store.newest(&twin).await)?;
        }
        let now = now_ms();
        let witness = digest(&items);
        if !items.iter().eq(memory.items.iter().map(|(item, _)| item)) {
            if memory.loaded_before {
                activity.note_change();
            }
            memory.replace_items(items, &list, &common.rules.decoder);
        } else {
            activity.settle_doubt().await;
        }
        memory.loaded_before = true;

        let decoded = memory.items.iter().map(|(_, decoded)| decoded);
        let is_kept = keeps(&self.filter);
        let rows =
            decoded.clone().flatten().flatten().map(|reading| row(reading, &common.rules, now));
        let rows = rows
            .filter(|row| self.filter.is_empty() || row.forms(&common.rules).iter().any(&is_kept));
        let mut faults = decoded.filter_map(|decoded| decoded.as_ref().err());
        let data = Data {
            items: by_time(rows.take(most).collect()),
            unreadable: faults.clone().count(),
            unreadable_reason: faults.next(),
            changed_at: activity.changed_at(),
            watched_since: activity.watched_since(),
        };
        Ok(Snapshot::new(data, witness))
    }
}

impl Memory {
    fn replace_items(&mut self, items: Vec<Vec<u8>>, list: &ReadingsList, decoder: &Decoder) {
        let mut earlier = std::mem::take(&mut self.items);
        for item in items {
            self.items.push(match earlier.iter().position(|(known, _)| *known == item) {
                Some(index) => earlier.swap_remove(index),
                None => {
                    let decoded = decode_item(&item, list, decoder);
                    (item, decoded)
                }
            });
        }
    }
}

pub fn decode_item(item: &[u8], list: &ReadingsList, decoder: &Decoder) -> Decoded {
    let name = list.key.to_string();
    let mut decoded = decoder
        .decode(Incoming {
            payload: item,
            list: Some(&name),
            encoding: list.encoding,
            ..Incoming::default()
        })
        .map_err(|cause| cause.english())?;
    decoded.readings.truncate(list.length);
    for reading in &mut decoded.readings {
        reading.late = item.ends_with(Reading::LATE_ENDING);
    }
    match decoded.most_severe() {
        _ if decoded.had_values => Ok(decoded.readings),
        Some(part) => Err(format!("the item holds no value: {part}", part = part.to_message())),
        None => Err("the item holds no value".into()),
    }
}

fn row<'a>(reading: &'a Reading, rules: &Rules, now: i64) -> Row<'a> {
    let mut shown = reading.clone();
    let profile = rules.catalog.profile(&reading.device);
    let labels = profile.labels(&mut shown, &rules.decoder);
    Row {
        device: &reading.device,
        metric: &reading.metric,
        value: shown.value,
        ts: reading.credible_ts(now),
        late: reading.late,
        device_name: profile.name.clone(),
        labels,
    }
}

impl Row<'_> {
    /// As `where` sees it: under its metric's whole name, and under the last part.
    fn forms(&self, rules: &Rules) -> [rows::Row; 2] {
        [self.metric, last_part(self.metric)].map(|metric| {
            let mut row = rules.catalog.profile(self.device).row(self.device);
            (row["device"], row["metric"]) = (self.device.into(), metric.into());
            (row["value"], row["unit"]) = (json!(self.value), json!(self.labels.unit));
            row["level"] = json!(self.labels.level);
            rows::Row::of(row)
        })
    }
}

/// Newest first, with ties in list order. A row with no time keeps its place.
fn by_time(rows: Vec<Row>) -> Vec<Row> {
    let has_time: Vec<bool> = rows.iter().map(|row| row.ts.is_some()).collect();
    let (mut timed, untimed): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.ts.is_some());
    timed.sort_by_key(|row| Reverse(row.ts));
    let mut timed = timed.into_iter();
    let mut untimed = untimed.into_iter();
    has_time.into_iter().filter_map(|has| if has { timed.next() } else { untimed.next() }).collect()
}

//! The newest readings in a list, keywall's own or another program's.

use std::cmp::Reverse;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

use crate::base::{Encoding, Message, Period, Reading, Value, Within, last_part};
use crate::panels::{Files, Kind, Query, View};
use crate::rows::{Filter, Labels, Row, Rules, filter_on, keeps};
use crate::sources::readers::readings::{ListChoice, NewestItems};
use crate::sources::{Source, Typed, Unreadable, WallSettings};
use crate::store::{self, End, Key, ReadingsList};

/// The options of a `readings` panel.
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

fn filter<'de, D: Deserializer<'de>>(input: D) -> Result<Filter, D::Error> {
    filter_on(&["name", "id", "device", "group", "metric", "value", "unit", "level"], input)
}

/// The panel's body.
#[derive(Template)]
#[template(path = "panels/readings.html")]
struct Body {
    list: ReadingsList,
    quiet_after: Period,
}

/// The readings, newest first.
#[derive(Serialize)]
pub struct Data {
    items: Vec<ShownReading>,
    #[serde(flatten)]
    unreadable: Unreadable,
    /// Tells quiet sensors from busy ones whose clocks are behind or absent.
    changed_at: Option<i64>,
    /// Nothing is known of changes before this.
    watched_since: i64,
}

/// One line of the panel.
#[derive(Serialize)]
struct ShownReading {
    device: String,
    metric: String,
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
    fn choice(&self) -> ListChoice {
        ListChoice {
            key: self.key.clone(),
            newest: self.newest,
            length: self.length.map(|length| length.0),
            encoding: self.encoding,
            is_filtered: !self.filter.is_empty(),
        }
    }
}

impl Kind for Readings {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        query.source = Some(Source::Typed(Typed::Readings(self.choice())));
        Ok(())
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let last_change = view.last_change().await;
        let newest: &NewestItems = view.contents.value();
        let rules = &view.settings.rules;
        let is_kept = keeps(&self.filter, view.moment());
        let decoded = newest.items.iter().map(|item| &item.decoded);
        let shown = (decoded.clone().flatten().flatten())
            .map(|reading| ShownReading::new(reading, rules, view.now))
            .filter(|shown| self.filter.is_empty() || shown.as_rows(rules).iter().any(&is_kept))
            .take(newest.length);
        let mut unreadable = Unreadable::default();
        decoded.filter_map(|item| item.as_ref().err()).for_each(|reason| unreadable.note(reason));
        Ok(Data {
            items: by_time(shown.collect()),
            unreadable,
            changed_at: last_change.at,
            watched_since: last_change.watched_since,
        })
    }

    fn html(&self, settings: &WallSettings) -> Option<askama::Result<String>> {
        let quiet_after = self.quiet_after.unwrap_or(Period::secs(60));
        Some(Body { list: self.choice().list(settings), quiet_after }.render())
    }
}

impl ShownReading {
    fn new(reading: &Reading, rules: &Rules, now: i64) -> Self {
        let profile = rules.catalog.profile(&reading.device);
        let mut shown = reading.clone();
        let labels = profile.labels(&mut shown, &rules.decoder);
        Self {
            device: shown.device,
            metric: shown.metric,
            value: shown.value,
            ts: reading.credible_ts(now),
            late: reading.late,
            device_name: profile.name.clone(),
            labels,
        }
    }

    /// As `where` sees it: under its metric's whole name, and under the last part.
    fn as_rows(&self, rules: &Rules) -> [Row; 2] {
        [&self.metric[..], last_part(&self.metric)].map(|metric| {
            let mut row = rules.catalog.profile(&self.device).row(&self.device);
            row["device"] = json!(self.device);
            row["metric"] = json!(metric);
            row["value"] = json!(self.value);
            row["unit"] = json!(self.labels.unit);
            row["level"] = json!(self.labels.level);
            Row::of(row)
        })
    }
}

/// Newest first, with ties in list order. A reading with no time keeps its place.
fn by_time(all: Vec<ShownReading>) -> Vec<ShownReading> {
    let has_time: Vec<bool> = all.iter().map(|shown| shown.ts.is_some()).collect();
    let (mut timed, untimed): (Vec<_>, _) = all.into_iter().partition(|shown| shown.ts.is_some());
    timed.sort_by_key(|shown| Reverse(shown.ts));
    let mut timed = timed.into_iter();
    let mut untimed = untimed.into_iter();
    has_time.into_iter().filter_map(|has| if has { timed.next() } else { untimed.next() }).collect()
}

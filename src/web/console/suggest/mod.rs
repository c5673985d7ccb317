//! Proposes a screen from the data that is there.

mod caches;
mod dates;
mod fitting;
mod frameworks;
mod layout;
mod names;
mod numbers;
mod quantities;
mod titles;

use std::{collections::BTreeSet, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value as Json, json};
use tokio::time::Instant;

use super::explore::{MAX_SIBLINGS, Scan};
use super::sample::RowSample;
use super::{Explorer, Place};
use crate::base::{Message, Name, clip, message};
use crate::devices::Survey;
use crate::panels::Registered;
use crate::rows::{Row, Shape, text_of};
use crate::settings::Document;
use crate::settings::wall::Wall;
use crate::store::{KeyType, Keys, Result};
use caches::{expires_like_a_cache, is_named_like_a_cache};
pub use dates::{DatedKeys, calendar_of, today_in};
pub use fitting::Fitting;
use fitting::headline_fields;
pub use names::families;
use names::is_private;
pub use numbers::NumberChoice;
use numbers::{Meaning, joined};
use titles::title_of;

/// The most keys that are read on each server.
const MAX_READS: usize = 150;
const READING_TIME: Duration = Duration::from_secs(3);
/// The most metrics of devices that are looked at.
const MAX_METRICS: usize = 30;
const COMPARED_MEMBERS: usize = 3;
const HEADLINES_OF_ONE_KEY: usize = 4;
/// Which large panels get a place first.
const BY_PRIORITY: [&str; 8] =
    ["bars", "chart", "devices", "table", "queues", "donut", "readings", "views"];

/// A proposed screen, and how much of the data it was made from.
#[derive(Default, Serialize, JsonSchema)]
pub struct Suggestion {
    /// Empty if nothing was found to show.
    pub wall: Document,
    /// How many keys' names were seen.
    pub keys_seen: usize,
    /// How many of those look like caches, sessions or credentials. A search still finds them.
    pub keys_passed_over: usize,
    /// False if the budget ran out first.
    pub is_complete: bool,
    /// Why each connection that was passed over could not be read.
    pub unread: Vec<Message>,
    pub unread_zh: Vec<String>,
}

/// A panel that could be on the screen, with the name of its source.
struct Candidate {
    name: String,
    panel: Json,
}

/// All that was found to show, before the best are given places.
#[derive(Default)]
struct Candidates {
    panels: Vec<Candidate>,
    watches: Vec<Json>,
}

/// A key, with its first rows.
struct SampledKey<'a> {
    name: &'a str,
    place: Place,
    sample: RowSample,
}

impl SampledKey<'_> {
    /// False where the server's user may not ask when a key expires.
    async fn is_expiring_cache(&self, explorer: &Explorer) -> bool {
        let Ok(store) = explorer.store(&self.place.connection) else { return false };
        let life = store.expires_in(&self.name.to_owned().into()).await.ok().flatten();
        life.is_some_and(|life| expires_like_a_cache(self.name, self.sample.holds, life))
    }
}

/// Its names differ from those in the present `wall`.
pub async fn suggest(explorer: &Explorer, wall: &Wall) -> Result<Suggestion> {
    let mut found = Candidates::default();
    let mut suggestion = Suggestion { is_complete: true, ..Suggestion::default() };
    let named = explorer.common.connections_to_name().cloned().map(Some);
    for connection in [None].into_iter().chain(named) {
        let outcome = found.add_from_server(explorer, &connection, &mut suggestion).await;
        match (outcome, connection.or(explorer.common.default_connection.clone())) {
            (Ok(()), _) => {}
            (Err(error), Some(name)) => {
                let reason = message!("{}: {}", name, error);
                suggestion.unread_zh.push(reason.chinese());
                suggestion.unread.push(reason);
            }
            (Err(error), None) => return Err(error),
        }
    }
    found.add_keywalls_own(explorer).await;
    Ok(Suggestion { wall: found.into_document(wall), ..suggestion })
}

impl Candidates {
    async fn add_from_server(
        &mut self,
        explorer: &Explorer,
        connection: &Option<Name>,
        suggestion: &mut Suggestion,
    ) -> Result<()> {
        let Scan { mut names, is_complete } = explorer.scan(connection, "").await?;
        let other_keywalls = Vec::from_iter(names.iter().filter_map(|name| Keys::marked_by(name)));
        names.retain(|name| !other_keywalls.iter().any(|keys| keys.owns(name)));
        suggestion.keys_seen += names.len();
        suggestion.is_complete &= is_complete;
        for mut watch in tokio::task::block_in_place(|| frameworks::take_queues(&mut names)) {
            if let Some(name) = connection {
                watch["connection"] = json!(name);
            }
            self.watches.push(watch);
        }
        let readings = explorer.common.readings.key.to_string();
        let named = names.len();
        names.retain(|name| !is_private(name) && !is_named_like_a_cache(name));
        suggestion.keys_passed_over += named - names.len();
        let today = today_in(&explorer.common);
        let dated = tokio::task::block_in_place(|| DatedKeys::take_from(&mut names, today));
        let mut families = Vec::from_iter(dated.families().into_iter().chain(families(&names)));
        families.sort_by_key(|(pattern, _)| pattern.matches(':').count());
        let deadline = Instant::now() + READING_TIME;
        let mut reads = 0..MAX_READS;
        for (pattern, mut members) in families {
            let date = dated.format_of(members[0]);
            let place = Place { connection: connection.clone(), date, ..Place::default() };
            members.retain(|name| *name != readings);
            let mut samples = Vec::new();
            let mut expiring = 0;
            let is_large = members.len() > MAX_SIBLINGS;
            for name in members.iter().take(if is_large { COMPARED_MEMBERS } else { MAX_SIBLINGS })
            {
                if reads.next().is_none() || Instant::now() > deadline {
                    suggestion.is_complete = false;
                    return Ok(());
                }
                let place = Place { key: Some((*name).into()), ..place.clone() };
                match explorer.sample(&place).await {
                    Ok(sample) if !sample.rows.is_empty() => {
                        let key = SampledKey { name, place, sample };
                        if key.is_expiring_cache(explorer).await {
                            expiring += 1;
                        } else {
                            samples.push(key);
                        }
                    }
                    Err(error) if error.is_outage() => return Err(error),
                    _ => {}
                }
                if samples.len() == COMPARED_MEMBERS && as_family(&pattern, &samples).is_some() {
                    break;
                }
            }
            match as_family(&pattern, &samples) {
                Some(family) => {
                    let sample = RowSample { length: members.len() as u64, ..family };
                    self.add(
                        explorer,
                        &pattern,
                        &Place { keys: Some(pattern.clone()), ..place.clone() },
                        &sample,
                    );
                }
                // The few that were read stand for the whole family.
                None if is_large && expiring > samples.len() => {
                    suggestion.keys_passed_over += members.len();
                }
                None if is_large => {}
                None => {
                    suggestion.keys_passed_over += expiring;
                    for key in &samples {
                        self.add(explorer, key.name, &key.place, &key.sample);
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, explorer: &Explorer, name: &str, place: &Place, sample: &RowSample) {
        let decoder = &explorer.common.rules.decoder;
        if let Some(path) = sample.rows[0].path_to_a_list().filter(|_| sample.is_one_value) {
            let inner = sample.within(&path[..].into());
            if !inner.rows.is_empty() && !is_private(&path) {
                self.add(explorer, name, &Place { rows: Some(path), ..place.clone() }, &inner);
            }
        }
        let mut add = |name: &str, options: Json| {
            if names::words(name).iter().any(|word| names::looks_personal(word)) {
                return;
            }
            let head = json!({ "kind": options["kind"], "title": title_of(name) });
            let panel = joined(joined(head, &json!(place)), &options);
            self.panels.push(Candidate { name: name.into(), panel });
        };
        let headlines = headline_fields(sample, decoder);
        let fitting = Fitting::of(place, sample, &explorer.common);
        for field in headlines.iter().take(HEADLINES_OF_ONE_KEY) {
            let best = fitting.numbers.iter().find(|number| number.field.as_ref() == Some(field));
            if let Some(panel) = best.and_then(|best| best.panel("stat")) {
                add(field, panel);
            }
        }
        let best = fitting.panels.into_iter().next().filter(|_| headlines.is_empty());
        if let Some(best) = best.filter(|best| is_safe_to_show(name, best, sample)) {
            add(name, best);
        }
    }

    async fn add_keywalls_own(&mut self, explorer: &Explorer) {
        let store = &explorer.connections.home.store;
        let common = &explorer.common;
        let has = async |from: &str| {
            explorer
                .sample(&Place { from: Some(from.into()), ..Place::default() })
                .await
                .is_ok_and(|sample| sample.length > 0)
        };
        let has_queues = !self.watches.is_empty() || has("queues").await;
        let list_server = &explorer.connections.of(&common.readings.connection).store;
        let has_readings = matches!(list_server.locate(&common.readings.key).await, Ok(Some(_)));
        let own = [
            ("devices", has("devices").await),
            ("readings", has_readings),
            ("queues", has_queues),
            ("views", has("pages").await),
            ("notice", has("notices").await),
        ];
        let present = own.into_iter().filter(|(_, is_present)| *is_present);
        self.panels.splice(
            0..0,
            present
                .map(|(kind, _)| Candidate { name: kind.into(), panel: json!({ "kind": kind }) }),
        );
        self.add_metrics_totals(explorer).await;
        // Before the first start, the private Redis is not there.
        for name in store.registered(store.keys().list_names(), 3).await.unwrap_or_default() {
            let place = Place { list: Some(name.clone()), ..Place::default() };
            if let Some(sample) =
                explorer.sample(&place).await.ok().filter(|sample| !sample.rows.is_empty())
            {
                self.add(explorer, &name, &place, &sample);
            }
        }
    }

    /// A headline for each metric whose total means something: power now, and energy today.
    async fn add_metrics_totals(&mut self, explorer: &Explorer) {
        let names = |mut survey: Survey| {
            let devices = survey.statuses(None);
            let metrics = devices.iter().flat_map(|device| &device.metrics);
            let names = BTreeSet::from_iter(metrics.map(|metric| metric.name));
            Vec::from_iter(names.into_iter().take(MAX_METRICS).map(String::from))
        };
        let metrics = explorer.connections.fleet.survey(&explorer.common.rules, names).await;
        for metric in metrics.unwrap_or_default().into_iter().filter(|name| !is_private(name)) {
            let from = Some("devices".into());
            let place = Place { from, metric: Some(metric.clone()), ..Place::default() };
            let Ok(sample) = explorer.sample(&place).await else { continue };
            let best = Fitting::of(&place, &sample, &explorer.common).numbers.into_iter().next();
            let name = match best.as_ref().map(|best| best.meaning) {
                Some(Meaning::Sum) => metric,
                Some(Meaning::RiseToday) => format!("{metric}_today"),
                _ => continue,
            };
            let head = joined(json!({ "kind": "stat", "title": title_of(&name) }), &json!(place));
            self.panels
                .extend(best.map(|best| Candidate { name, panel: joined(head, &best.stat) }));
        }
    }

    fn into_document(self, wall: &Wall) -> Document {
        // Each kind gets a place before any gets a second.
        let mut ranked: Vec<(usize, &Candidate)> = Vec::new();
        for candidate in &self.panels {
            let alike = ranked
                .iter()
                .filter(|(_, other)| other.panel["kind"] == candidate.panel["kind"])
                .count();
            ranked.push((alike, candidate));
        }
        let priority = |panel: &Json| BY_PRIORITY.iter().position(|kind| panel["kind"] == *kind);
        ranked.sort_by_key(|(alike, candidate)| (*alike, priority(&candidate.panel)));
        let mut panels = Map::new();
        let mut headlines = Vec::new();
        let mut large = Vec::new();
        let mut strips = Vec::new();
        for (_, Candidate { name, panel }) in ranked {
            let (band, room) = match panel["kind"].as_str() {
                Some("stat") => (&mut headlines, layout::MAX_HEADLINES),
                Some("notice") => (&mut strips, 1),
                _ => (&mut large, layout::MAX_LARGE),
            };
            if band.len() < room {
                let is_own = panel["kind"] == **name;
                let id = free_name(name, |id| {
                    panels.contains_key(id)
                        || (Registered::named(id).is_some() && !is_own)
                        || wall
                            .panels
                            .iter()
                            .any(|known| *known.id == *id && !(is_own && known.kind == id))
                });
                panels.insert(id.clone(), panel.clone());
                band.push(id);
            }
        }
        if panels.is_empty() {
            return Document::default();
        }
        let name =
            free_name("overview", |name| wall.screens.iter().any(|screen| *screen.name == *name));
        let screens = json!({ name: layout::screen(&headlines, &large, strips.first()) });
        let watches = (!self.watches.is_empty()).then(|| ("watch".to_owned(), self.watches.into()));
        Document(
            [("screens".into(), screens), ("panels".into(), panels.into())]
                .into_iter()
                .chain(watches)
                .collect(),
        )
    }
}

/// The rows that a pattern would give, if its keys are records of one kind, or numbered counters.
fn as_family(pattern: &str, samples: &[SampledKey]) -> Option<RowSample> {
    let (start, end) = pattern.split_once('*').filter(|_| samples.len() > 1)?;
    let row = |SampledKey { name, sample, .. }: &SampledKey| {
        let part = name.strip_prefix(start)?.strip_suffix(end)?;
        let entry = |row: &std::sync::Arc<Row>| {
            Some((
                text_of(row.get(&"name".into())?).into_owned(),
                row.get(&"value".into())?.clone(),
            ))
        };
        let row = match sample.holds? {
            KeyType::Hash => Row::of_fields(sample.rows.iter().filter_map(entry)),
            KeyType::String if sample.is_one_value => (*sample.rows[0]).clone(),
            _ => return None,
        };
        let is_numbered = part.contains(|c: char| c.is_ascii_digit());
        (row.shape == Shape::Object || is_numbered).then(|| row.named(part))
    };
    let rows: Vec<Row> = samples.iter().filter_map(row).collect();
    let is_like_first = |row: &&Row| {
        let shared = row.fields().filter(|(name, _)| rows[0].has(&name[..].into())).count();
        shared > 1 && shared * 3 >= row.fields().count().max(rows[0].fields().count()) * 2
    };
    let alike = rows.iter().filter(is_like_first).count();
    (alike > 1 && alike * 2 > samples.len()).then(|| RowSample {
        rows: rows.into_iter().map(Into::into).collect(),
        ..RowSample::default()
    })
}

/// Loose text is a notice only where its name says so. Anything else may be an id or a secret.
fn is_safe_to_show(name: &str, panel: &Json, sample: &RowSample) -> bool {
    let is_for_people = ["notice", "news", "announce", "welcome", "bulletin", "公告", "通知"]
        .iter()
        .any(|word| name.to_lowercase().contains(word));
    let is_number =
        || sample.rows[0].get(&"value".into()).and_then(crate::rows::number_in).is_some();
    let mut cells = sample
        .rows
        .iter()
        .flat_map(|row| ["name", "value"].map(|field| row.get(&field.into())))
        .flatten();
    match panel["kind"].as_str() {
        // Only a table can mask them.
        kind if kind != Some("table")
            && cells.any(|cell| names::looks_personal(&text_of(cell))) =>
        {
            false
        }
        Some("notice") => is_for_people,
        Some("stat") => {
            is_for_people || (is_number() && panel["format"].is_null() && !names::is_serial(name))
        }
        Some("table") => {
            panel["columns"].as_array().is_some_and(|columns| columns.len() > 1)
                && !(sample.is_one_value || holds_private_entries(sample))
        }
        _ => !holds_private_entries(sample),
    }
}

fn holds_private_entries(sample: &RowSample) -> bool {
    let names = sample.rows.iter().filter_map(|row| row.get(&"name".into())).map(text_of);
    sample.holds == Some(KeyType::Hash)
        && names.into_iter().any(|name| is_private(&name) || names::is_personal(&name))
}

fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = names::words(&title_of(wanted).to_lowercase()).join("-");
    let stem = Name::lenient(clip(&stem, 40)).map_or("panel".into(), |name| name.to_string());
    let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
    names.find(|name| !is_taken(name)).unwrap_or(stem)
}

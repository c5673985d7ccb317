//! Finding something to show: keys, devices, a source's rows, or a whole screen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use crate::base::{Message, Reading, clip, message};
use crate::devices::{DeviceStatus, MetricStatus, Presence, Survey};
use crate::rows::{Level, Side, text_of};
use crate::sources::pull::sql::{self, Catalog};
use crate::store;
use crate::web::console::{Fitting, Found, KeySearch, NumberChoice, Place, Suggestion, suggest};
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::SMALL;

const MOST_LISTS: usize = 100;
const MOST_FIELDS: usize = 100;
const CELL_BYTES: usize = 200;
const MOST_DEVICES: usize = 100;
const MOST_METRICS: usize = 200;
const METRICS_OF_A_DEVICE: usize = 12;

routes! {
    /// A screen proposed from the data that is there
    suggestScreen: GET "/api/v1/wall/suggestion", Admin, suggestion => 200: Suggestion;
    /// The keys, patterns and lists whose names hold `text`
    searchKeys: GET "/api/v1/console/keys" ? text connection, Admin, keys => 200: KeySearch;
    /// The devices whose ids, names or groups hold `text`, and all devices' metrics
    searchDevices: GET "/api/v1/console/devices" ? text, Admin, devices => 200: DeviceSearch;
    /// The tables and columns of the database that is `connection`
    listDatabaseTables: GET "/api/v1/console/catalog" ? connection, Admin, catalog => 200: Catalog;
    /// A source's first rows, and the panels that would fit them
    sampleSource: POST "/api/v1/console/rows", Admin, rows, Place, SMALL => 200: SourceRows;
}

/// A source's first rows, and the panels that would fit them.
#[derive(Serialize, JsonSchema)]
struct SourceRows {
    /// How many there are in all.
    length: u64,
    /// Whether a database or a service was asked for them.
    is_pulled: bool,
    /// Whether a query or a request has more than were read.
    is_partial: bool,
    /// How many it has then, if it says.
    stated_total: Option<u64>,
    fields: Vec<String>,
    /// As text, in the order of `fields`.
    rows: Vec<Vec<String>>,
    /// Why some are left out.
    unreadable: Option<Message>,
    unreadable_zh: Option<String>,
    /// A field of the first row that holds rows itself.
    inner_rows: Option<String>,
    /// The dated key that the rows are from, if the present one is not there yet.
    earlier_key: Option<String>,
    /// The best first, each without its source.
    panels: Vec<Json>,
    /// What a panel of one number could show, the likeliest first.
    numbers: Vec<NumberChoice>,
}

/// The first of the devices that a search found.
#[derive(Serialize, JsonSchema)]
struct DeviceSearch {
    total: usize,
    items: Vec<FoundDevice>,
    /// Each with how many devices have it.
    metrics: BTreeMap<String, usize>,
}

/// A device, with its state and its current readings.
#[derive(Serialize, JsonSchema)]
struct FoundDevice {
    id: String,
    online: bool,
    /// Silent only since the broker was lost.
    unheard: bool,
    /// The worst of its readings'.
    level: Option<Level>,
    seen_at: Option<i64>,
    /// The first of the current ones, with those that have a level in front.
    readings: Vec<JudgedReading>,
    /// How many more are current.
    unlisted: usize,
}

/// A reading, and how it stands against its limits.
#[derive(Serialize, JsonSchema)]
struct JudgedReading {
    #[serde(flatten)]
    reading: Reading,
    level: Option<Level>,
    alarm: Option<Side>,
}

async fn suggestion(request: Request) -> Reply {
    let _turn = request.web.console.scans.acquire().await;
    reply::json(200, suggest(&request.web.explorer(), &request.web.wall()).await?)
}

async fn keys(request: Request) -> Reply {
    let web = &request.web;
    let text = request.query("text").unwrap_or_default();
    let connection = match request.query("connection") {
        Some(name) if !name.is_empty() => Some(name.parse().map_err(Problem::bad_request)?),
        _ => None,
    };
    let text = text.trim();
    let _turn = web.console.scans.acquire().await;
    let mut search = web.explorer().search(&connection, text).await?;
    if connection.is_none() {
        let stored = web.store.registered(web.store.keys().list_names(), MOST_LISTS).await?;
        // A list with a query is not in Redis until a panel has needed it.
        let lists = BTreeSet::from_iter(stored.into_iter().chain(web.wall().lists.keys().cloned()));
        let fitting =
            lists.into_iter().filter(|name| name.to_lowercase().contains(&text.to_lowercase()));
        search.items.extend(fitting.map(|name| Found {
            source: Place { list: Some(name), ..Place::default() },
            holds: None,
            count: None,
        }));
    }
    reply::json(200, search)
}

async fn catalog(request: Request) -> Reply {
    let explorer = request.web.explorer();
    let name = request.query("connection").and_then(|name| name.parse().ok());
    let found =
        explorer.upstream(&name).and_then(|upstream| Some((upstream, upstream.database()?)));
    let no_database = || Problem::not_found(message!("`connection` must name a database"));
    let (upstream, database) = found.ok_or_else(no_database)?;
    reply::json(
        200,
        sql::tables(upstream, database.address.engine).await.map_err(store::Error::from)?,
    )
}

async fn rows(request: Request) -> Reply {
    let explorer = request.web.explorer();
    let place: Place = request.json()?;
    let list = place.list.as_ref().and_then(|name| request.web.wall().lists.get(name).cloned());
    let sample = match list.filter(|list| list.pull.connection().is_some()) {
        // What Redis has of it may be old or missing, since it is pulled only while it is needed.
        Some(list) => explorer.sample_pull(list.pull).await?.at(place.rows.as_deref()),
        // A database or a service has turns of its own.
        None if explorer.upstream(&place.connection).is_some() => explorer.sample(&place).await?,
        None => {
            let _turn = request.web.console.scans.acquire().await;
            explorer.sample(&place).await?
        }
    };
    let mut fields = Vec::new();
    for (name, _) in sample.rows.iter().flat_map(|row| row.fields()) {
        if fields.len() < MOST_FIELDS && !fields.contains(name) {
            fields.push(name.clone());
        }
    }
    let rows = sample.rows.iter().map(|row| {
        let cells =
            fields.iter().map(|field| row.get(&field[..].into()).map(text_of).unwrap_or_default());
        cells.map(|text| clip(&text, CELL_BYTES).to_owned()).collect()
    });
    let rows = rows.collect();
    let Fitting { panels, numbers } = explorer.fitting(&place, &sample);
    let inner_rows = sample.inner_rows();
    reply::json(
        200,
        SourceRows {
            length: sample.length,
            is_pulled: sample.is_pulled,
            is_partial: sample.shortfall.is_some(),
            stated_total: sample.shortfall.and_then(|shortfall| shortfall.of),
            fields,
            rows,
            unreadable_zh: sample.unreadable.as_ref().map(Message::chinese),
            unreadable: sample.unreadable,
            inner_rows,
            earlier_key: sample.earlier_key,
            panels,
            numbers,
        },
    )
}

async fn devices(request: Request) -> Reply {
    let explorer = request.web.explorer();
    let text = request.query("text").unwrap_or_default().trim().to_lowercase();
    let search = |mut survey: Survey| {
        let mut devices = survey.statuses(None);
        let metrics = count_metrics(&devices);
        devices.retain(|device| {
            let holds_text = |row: Json| {
                ["id", "name", "group"]
                    .iter()
                    .any(|field| text_of(&row[field]).to_lowercase().contains(&text))
            };
            text.is_empty() || holds_text(device.row())
        });
        if devices.len() > MOST_DEVICES {
            // A missing device stays until someone forgets it here, so it must be among those listed.
            devices.sort_by_cached_key(|one| {
                (Reverse(one.level()), !(one.presence == Presence::Silent && one.is_established()))
            });
        }
        DeviceSearch {
            total: devices.len(),
            items: devices.iter().take(MOST_DEVICES).map(FoundDevice::of).collect(),
            metrics,
        }
    };
    reply::json(200, explorer.connections.fleet.survey(&explorer.common.rules, search).await?)
}

/// How many devices have each metric.
fn count_metrics(devices: &[DeviceStatus]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for metric in devices.iter().flat_map(|device| &device.metrics) {
        if let Some(count) = counts.get_mut(metric.name) {
            *count += 1;
        } else if counts.len() < MOST_METRICS {
            counts.insert(metric.name.to_owned(), 1);
        }
    }
    counts
}

impl FoundDevice {
    fn of(device: &DeviceStatus) -> Self {
        let mut current = Vec::from_iter(
            device
                .metrics
                .iter()
                .filter(|metric| metric.is_current || metric.verdict.level.is_some()),
        );
        current.sort_by_key(|metric| Reverse(metric.verdict.level));
        let judged = |metric: &&MetricStatus| JudgedReading {
            reading: metric.reading(device.id),
            level: metric.verdict.level,
            alarm: metric.verdict.alarm,
        };
        Self {
            id: device.id.into(),
            online: device.presence == Presence::Online,
            unheard: device.presence == Presence::Unheard,
            level: device.level(),
            seen_at: device.seen_at,
            readings: current.iter().take(METRICS_OF_A_DEVICE).map(judged).collect(),
            unlisted: current.len().saturating_sub(METRICS_OF_A_DEVICE),
        }
    }
}

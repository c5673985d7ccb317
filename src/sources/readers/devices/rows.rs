//! Rows of the devices that came through keywall's intake.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};

use crate::base::names_metric;
use crate::devices::{DeviceStatus, MetricStatus, Presence, Survey};
use crate::rows::counter::{CounterKind, Revisions, Skip};
use crate::rows::{Format, Relation, Row, Rules, Verdict, cell, plain};
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{Keys, Result};

/// Marks a row whose value is not current.
pub const LACKING: &str = "@lacking";
/// Marks a row that may yet report after keywall's downtime, with when it stopped being current.
pub const AWAITED: &str = "@awaited";
/// Marks a row of which nothing is known while the broker is lost, with when it was last heard.
pub const CUT_OFF: &str = "@cut_off";
/// A row's whole metric, where that only ends in the name that was asked for.
pub const METRIC_NAME: &str = "@whole_metric";
/// Which of its limits a row's value has passed.
const SIDE: &str = "@side";
/// Holds a row's `UseDetails`, if there is anything to say.
pub const USE_DETAILS: &str = "@counted";

/// What lies behind a row's `today`.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct UseDetails {
    /// After the metric's `scale`.
    pub revisions: Revisions,
    pub skips: Vec<Skip>,
    /// Its use may be negative.
    pub is_signed: bool,
    /// When its count began, on its first day.
    pub since: Option<i64>,
}

/// The verdict that a row was given with its device, which every panel then shows.
pub fn verdict_in(row: &Row) -> Verdict {
    fn field<T: DeserializeOwned>(row: &Row, name: &str) -> Option<T> {
        T::deserialize(row.get(&name.into())?).ok()
    }
    Verdict { level: field(row, "level"), alarm: field(row, SIDE) }
}

/// For a row whose value is no longer the reading that its device has judged.
pub fn without_verdict(row: Row, keeps_unit: bool) -> Row {
    let names = ["level", SIDE].into_iter().chain((!keeps_unit).then_some("unit"));
    let present = Vec::from_iter(names.filter(|name| row.exactly(name).is_some()));
    row.with(present.into_iter().map(|name| (name.to_owned(), Json::Null)))
}

/// `from = "devices"`: a row for each device or, with `metric`, for each that has it.
pub struct RowReader {
    pub metric: Option<String>,
}

impl Reader for RowReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        super::watches(keys)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        let rules = &request.settings.rules;
        Box::pin(async move {
            let look = |mut survey: Survey| (self.rows(&mut survey, rules), survey.expires_in());
            let (rows, expires_in) = request.connections.fleet.survey(rules, look).await?;
            Ok(request.answer_with(rows).expiring_in(expires_in))
        })
    }
}

impl RowReader {
    fn rows(&self, survey: &mut Survey, rules: &Rules) -> Vec<Json> {
        let mut rows = Vec::new();
        for status in survey.statuses(None) {
            let first = rows.len();
            match &self.metric {
                Some(metric) => rows.extend(metric_rows(&status, metric, rules, survey.midnight)),
                None => rows.push(device_row(&status)),
            }
            if survey.is_broker_lost() && status.presence == Presence::Unheard {
                rows[first..].iter_mut().for_each(|row| row[CUT_OFF] = status.seen_at.into());
            }
        }
        rows
    }
}

fn device_row(status: &DeviceStatus) -> Json {
    let mut row = status.row();
    row["@value"] = row["online"].clone();
    if status.presence == Presence::Unheard {
        row[LACKING] = true.into();
    }
    row
}

/// One for the metric of that whole name, or else one for each that ends in it.
fn metric_rows(status: &DeviceStatus, name: &str, rules: &Rules, midnight: i64) -> Vec<Json> {
    let named = || status.metrics.iter().filter(|metric| names_metric(name, metric.name));
    let whole = named().filter(|metric| metric.name.len() == name.len());
    let found = match whole.max_by_key(|metric| metric.arrival()) {
        Some(metric) => vec![metric],
        None => named().collect(),
    };
    let mut rows: Vec<_> =
        found.iter().map(|metric| metric_row(status, metric, rules, midnight)).collect();
    for (row, metric) in rows.iter_mut().zip(&found).filter(|(_, one)| one.name.len() > name.len())
    {
        row[METRIC_NAME] = metric.name.into();
    }
    if found.len() > 1 {
        for (row, metric) in rows.iter_mut().zip(found) {
            row["name"] =
                format!("{} {}", row["name"].as_str().unwrap_or_default(), metric.name).into();
        }
    } else if status.seen_at.is_none() && rules.catalog.expects(status.id, name) {
        let mut row = status.row();
        for field in ["value", "unit", "today"] {
            row[field] = Json::Null;
        }
        row[LACKING] = true.into();
        rows.push(row);
    }
    rows
}

/// Numbers are after the metric's `scale`, as its tile shows them.
fn metric_row(status: &DeviceStatus, metric: &MetricStatus, rules: &Rules, midnight: i64) -> Json {
    let mut row = status.row();
    let mut reading = metric.reading(status.id);
    let stored_unit = reading.unit.clone();
    // The metric's `unit` may have been set since the reading came.
    status.profile.convert(&mut reading);
    let style = status.profile.style(metric.name).unwrap_or_default();
    let cell = cell(&reading.value);
    let is_masked = style.format == Some(Format::Mask);
    let scaled = |cell: &Json| style.number(cell).map(plain).map(Json::from);
    row["value"] = match style.scale {
        _ if !metric.is_current => Json::Null,
        _ if is_masked => style.show(&cell, &rules.decoder).value,
        Some(_) => scaled(&cell).unwrap_or(cell),
        None => cell,
    };
    row["unit"] = style.unit.clone().or(reading.unit).into();
    row["today"] = metric.today.filter(|_| !is_masked).and_then(|used| scaled(&used.into())).into();
    if let Some(tally) = metric.daily_use().filter(|_| !is_masked) {
        let differs = |unit: &&str| {
            row["unit"]
                .as_str()
                .is_some_and(|shown| Relation::between(unit, shown).changes_numbers())
        };
        let counted_unit = tally.own_unit().or(stored_unit.as_deref()).filter(differs);
        if let Some(unit) = counted_unit.filter(|_| style.scale.is_none()) {
            row["today"] = format!("{} {unit}", plain(tally.used_since(midnight))).into();
        }
        let mut counted = UseDetails {
            skips: tally.skips_since(midnight).collect(),
            is_signed: status.profile.counter(metric.name).is_some_and(CounterKind::is_signed),
            since: tally.began_since(midnight),
            ..UseDetails::default()
        };
        if let Some(revisions) = tally.revisions_since(midnight) {
            counted.revisions.join(&revisions, style.scale.unwrap_or(1.0));
        }
        if counted != UseDetails::default() {
            row[USE_DETAILS] = json!(counted);
        }
    }
    row["level"] = json!(metric.verdict.level);
    row["time"] = metric.arrival().into();
    if let Some(side) = metric.verdict.alarm {
        row[SIDE] = json!(side);
    }
    if let Some(stopped_at) = metric.stopped_unseen_at {
        row[AWAITED] = stopped_at.into();
    }
    if !metric.is_current {
        row[LACKING] = true.into();
    }
    row
}

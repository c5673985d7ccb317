//! Every device's latest values, a page at a time, with the troubled ones first.

use std::{cmp::Reverse, time::Duration};

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Common, Context, Kind, Snapshot, Watch};
use crate::base::{OrNever, Period, Reading, Value, Within, millis_until, names_metric};
use crate::decode::Decoder;
use crate::devices::{DeviceStatus, MetricStatus, Presence, Survey};
use crate::rows::{Filter, Format, Labels, Row, USUAL_SILENCE, filter_on, keeps};
use crate::sources;
use crate::store::{Keys, Result};

const METRICS_PER_TILE: usize = 3;

#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/devices.html")]
pub struct Devices {
    silent_after: Option<OrNever>,
    page_size: Within<1, 100>,
    turn_every: Period,
    /// The metrics that a tile shows first.
    metrics: Vec<String>,
    #[serde(rename = "where", deserialize_with = "filter")]
    filter: Filter,
}

fn filter<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Filter, D::Error> {
    filter_on(&["name", "id", "group", "online", "level", "time"], input)
}

impl Default for Devices {
    fn default() -> Self {
        Self {
            silent_after: None,
            page_size: Within(12),
            turn_every: Period::secs(8),
            metrics: vec!["temperature".into()],
            filter: Filter::new(),
        }
    }
}

#[derive(Serialize)]
struct Data {
    items: Vec<Tile>,
    reporting: usize,
    silent: usize,
    unheard: usize,
    /// Whether that is why some are unheard.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    broker_lost: bool,
    alarmed: usize,
    page: usize,
    pages: usize,
}

#[derive(Serialize)]
struct Tile {
    device: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_name: Option<String>,
    seen_at: Option<i64>,
    silent: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unheard: bool,
    metrics: Vec<Metric>,
    /// Of the first metric.
    history: Vec<(i64, f64)>,
}

#[derive(Serialize)]
struct Metric {
    metric: String,
    value: Value,
    seen_at: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    late: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    silent: bool,
    /// It has limits, and has stopped while its device goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    missed: bool,
    /// Its limits can say nothing of its value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unjudged: bool,
    /// Its level may no longer hold, although its value is current.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unconfirmed: bool,
    #[serde(flatten)]
    labels: Labels,
}

impl Kind for Devices {
    type Memory = ();
    const PACE: Duration = Duration::from_millis(500);

    fn silent_after(&self) -> Option<OrNever> {
        self.silent_after
    }

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, _: &Common) -> Vec<Watch> {
        vec![sources::devices::watch(keys)]
    }

    async fn load(&self, (): &mut (), context: Context<'_>) -> Result<Snapshot> {
        let rules = &context.common.rules;
        context.connections.fleet.survey(rules, |survey| self.draw(survey, &rules.decoder)).await
    }
}

impl Devices {
    fn draw(&self, mut survey: Survey, decoder: &Decoder) -> Snapshot {
        let mut all = survey.statuses(self.silent_after.or(Some(USUAL_SILENCE)));
        let total = all.len();
        let is_kept = keeps(&self.filter);
        all.retain(|standing| self.filter.is_empty() || is_kept(&Row::of(standing.row())));
        all.sort_by_cached_key(|one| (Reverse(one.level()), !is_amiss(one)));
        let count = |presence| all.iter().filter(|one| one.presence == presence).count();
        let alarmed = all.partition_point(|one| one.level().is_some());
        let silent = count(Presence::Silent);
        let turn = (survey.now / self.turn_every.millis()) as usize;
        let troubled = all.partition_point(|one| one.level().is_some() || is_amiss(one));
        let (shown, page, pages) = page(&all, troubled, self.page_size.0, turn);
        let data = Data {
            items: shown.map(|standing| self.tile(standing, decoder)).collect(),
            reporting: count(Presence::Online),
            unheard: count(Presence::Unheard),
            broker_lost: survey.is_broker_lost(),
            silent,
            alarmed,
            page,
            pages,
        };
        let next_turn = millis_until(self.turn_every.millis(), survey.now);
        Snapshot::new(data, total).expiring_in(next_turn.min(survey.expires_in()))
    }

    fn tile(&self, standing: &DeviceStatus, decoder: &Decoder) -> Tile {
        let mut metrics = Vec::from_iter(&standing.metrics);
        metrics.sort_by_key(|metric| {
            let preference = self.metrics.iter().position(|name| names_metric(name, metric.name));
            (Reverse(metric.verdict.level), !metric.is_current, preference.unwrap_or(usize::MAX))
        });
        let is_missed = |metric: &MetricStatus| standing.lacks_a_metric() && metric.is_missed();
        // After the tile's figure, those that need a look must not be the ones left out.
        if let Some((_, others)) = metrics.split_first_mut() {
            others.sort_by_key(|metric| {
                (Reverse(metric.verdict.level), !(is_missed(metric) || metric.is_unjudged()))
            });
        }
        let shown = |metric: &&MetricStatus| {
            let mut reading = metric.reading(standing.id);
            let mut labels = standing.profile.labels(&mut reading, decoder);
            (labels.level, labels.alarm) = (metric.verdict.level, metric.verdict.alarm);
            let Reading { metric: name, value, ts: seen_at, late, .. } = reading;
            Metric {
                labels,
                metric: name,
                value,
                seen_at,
                late,
                silent: !metric.is_current,
                missed: is_missed(metric),
                unjudged: metric.is_unjudged(),
                unconfirmed: metric.is_current
                    && metric.verdict.level.is_some()
                    && !metric.is_confirmed(),
            }
        };
        let is_masked = |metric| {
            standing.profile.style(metric).is_some_and(|style| style.format == Some(Format::Mask))
        };
        Tile {
            device: standing.id.to_owned(),
            device_name: standing.profile.name.clone(),
            seen_at: standing.seen_at,
            silent: standing.presence == Presence::Silent,
            unheard: standing.presence == Presence::Unheard,
            history: metrics
                .first()
                .filter(|metric| !is_masked(metric.name))
                .map(|metric| metric.sparkline())
                .unwrap_or_default(),
            metrics: metrics.iter().take(METRICS_PER_TILE).map(shown).collect(),
        }
    }
}

fn is_amiss(standing: &DeviceStatus) -> bool {
    standing.presence == Presence::Silent || standing.lacks_a_metric()
}

/// What is on a turn's page, its number and the number of pages. The `troubled` come first, and
/// stay on every page, up to half of it.
fn page<T>(
    all: &[T],
    troubled: usize,
    size: usize,
    turn: usize,
) -> (impl Iterator<Item = &T>, usize, usize) {
    let (pinned, rest) = all.split_at(troubled.min(size / 2));
    let room = size - pinned.len();
    let pages = rest.len().div_ceil(room).max(1);
    // The last page is filled from the one before, so that no page stands half empty.
    let first = (turn % pages * room).min(rest.len().saturating_sub(room));
    (pinned.iter().chain(rest[first..].iter().take(room)), turn % pages + 1, pages)
}

//! One page of devices, with the troubled ones first. The page is picked while the devices are
//! locked, so that the others are never copied.

use std::{cmp::Reverse, time::Duration};

use futures_util::future::BoxFuture;
use serde::Serialize;

use crate::base::{OrNever, Period, Reading, Value, millis_until, names_metric};
use crate::decode::Decoder;
use crate::devices::{DeviceStatus, MetricStatus, Presence, Survey};
use crate::rows::{Filter, Format, Labels, Now, Row, USUAL_SILENCE, keeps};
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{Keys, Result};

const PACE: Duration = Duration::from_millis(500);
const METRICS_PER_TILE: usize = 3;

/// Which devices to give the `devices` kind, as a `TilePage`.
#[derive(Clone, Debug)]
pub struct TileChoice {
    pub filter: Filter,
    pub silent_after: Option<OrNever>,
    pub page_size: usize,
    pub turn_every: Period,
    /// The metrics that a tile shows first.
    pub first_metrics: Vec<String>,
}

/// The page whose turn it is, and counts of all the devices.
#[derive(Clone, Serialize)]
pub struct TilePage {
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

/// One device.
#[derive(Clone, Serialize)]
struct Tile {
    device: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_name: Option<String>,
    seen_at: Option<i64>,
    silent: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unheard: bool,
    metrics: Vec<Metric>,
    /// The first metric's recent values.
    history: Vec<(i64, f64)>,
}

/// One of a device's values.
#[derive(Clone, Serialize)]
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

impl Reader for TileChoice {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        super::watches(keys)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        let rules = &request.settings.rules;
        Box::pin(
            request.connections.fleet.survey(rules, |survey| self.page(survey, &rules.decoder)),
        )
    }

    fn pace(&self, _: Duration) -> Duration {
        PACE
    }
}

impl TileChoice {
    fn page(&self, mut survey: Survey, decoder: &Decoder) -> Contents {
        let now = Now { at: survey.now, decoder };
        let mut all = survey.statuses(self.silent_after.or(Some(USUAL_SILENCE)));
        let total = all.len();
        let is_kept = keeps(&self.filter, now);
        all.retain(|status| self.filter.is_empty() || is_kept(&Row::of(status.row())));
        all.sort_by_cached_key(|one| (Reverse(one.level()), !needs_attention(one)));
        let count = |presence| all.iter().filter(|one| one.presence == presence).count();
        let alarmed = all.partition_point(|one| one.level().is_some());
        let silent = count(Presence::Silent);
        let turn = (survey.now / self.turn_every.millis()) as usize;
        let troubled = all.partition_point(|one| one.level().is_some() || needs_attention(one));
        // The troubled stay on every page, up to half of it, and the others take turns.
        let (pinned, rest) = all.split_at(troubled.min(self.page_size / 2));
        let room = self.page_size - pinned.len();
        let pages = rest.len().div_ceil(room).max(1);
        // The last page is filled from the one before, so that no page stands half empty.
        let first = (turn % pages * room).min(rest.len().saturating_sub(room));
        let shown = pinned.iter().chain(rest[first..].iter().take(room));
        let page = TilePage {
            items: shown.map(|status| self.tile(status, decoder)).collect(),
            reporting: count(Presence::Online),
            unheard: count(Presence::Unheard),
            broker_lost: survey.is_broker_lost(),
            silent,
            alarmed,
            page: turn % pages + 1,
            pages,
        };
        let next_turn = millis_until(self.turn_every.millis(), survey.now);
        Contents::typed(page, total).expiring_in(next_turn.min(survey.expires_in()))
    }

    fn tile(&self, status: &DeviceStatus, decoder: &Decoder) -> Tile {
        let mut metrics = Vec::from_iter(&status.metrics);
        metrics.sort_by_key(|metric| {
            let preference =
                self.first_metrics.iter().position(|name| names_metric(name, metric.name));
            (Reverse(metric.verdict.level), !metric.is_current, preference.unwrap_or(usize::MAX))
        });
        let is_missed = |metric: &MetricStatus| status.lacks_a_metric() && metric.is_missed();
        // After the tile's figure, those that need a look must not be the ones left out.
        if let Some((_, others)) = metrics.split_first_mut() {
            others.sort_by_key(|metric| {
                (Reverse(metric.verdict.level), !(is_missed(metric) || metric.is_unjudged()))
            });
        }
        let shown = |metric: &&MetricStatus| {
            let mut reading = metric.reading(status.id);
            let mut labels = status.profile.labels(&mut reading, decoder);
            labels.level = metric.verdict.level;
            labels.alarm = metric.verdict.alarm;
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
            status.profile.style(metric).is_some_and(|style| style.format == Some(Format::Mask))
        };
        Tile {
            device: status.id.to_owned(),
            device_name: status.profile.name.clone(),
            seen_at: status.seen_at,
            silent: status.presence == Presence::Silent,
            unheard: status.presence == Presence::Unheard,
            history: metrics
                .first()
                .filter(|metric| !is_masked(metric.name))
                .map(|metric| metric.sparkline())
                .unwrap_or_default(),
            metrics: metrics.iter().take(METRICS_PER_TILE).map(shown).collect(),
        }
    }
}

fn needs_attention(status: &DeviceStatus) -> bool {
    status.presence == Presence::Silent || status.lacks_a_metric()
}

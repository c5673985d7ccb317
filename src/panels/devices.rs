//! Every device's latest values, a page at a time, with the troubled ones first.

use std::{collections::HashSet, ops::RangeInclusive, time::Duration};

use askama::Template;
use serde::{Deserialize, Serialize};

use super::{Common, Context, Kind, Snapshot, Watch};
use crate::model::{
    MAX_CLOCK_LEAD_MS, Period, Reading, Value, Within, millis_until, natural_order, now_ms,
};
use crate::rows::{Catalog, Labels, Rules};
use crate::store::devices::{Census, MetricState};
use crate::store::{KeyType, Keys, Result, Store};

const METRICS_PER_TILE: usize = 3;

#[derive(Deserialize, Template)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/devices.html")]
pub struct Devices {
    silent_after: Period,
    page_size: Within<1, 100>,
    turn_every: Period,
    /// The metrics that a tile shows first.
    metrics: Vec<String>,
}

impl Default for Devices {
    fn default() -> Self {
        Self {
            silent_after: Period::secs(600),
            page_size: Within(12),
            turn_every: Period::secs(8),
            metrics: vec!["temperature".into()],
        }
    }
}

/// All the names, read again only at a page turn or when a count changes.
#[derive(Default)]
pub struct Roster {
    read_for: Option<(Census, i64)>,
    /// The troubled devices come first.
    names: Vec<String>,
    troubled: usize,
}

#[derive(Serialize)]
struct Data {
    items: Vec<Tile>,
    reporting: usize,
    silent: usize,
    alarmed: usize,
    page: usize,
    pages: usize,
}

#[derive(Serialize)]
struct Tile {
    device: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_name: Option<String>,
    seen_at: i64,
    silent: bool,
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
    #[serde(flatten)]
    labels: Labels,
}

impl Kind for Devices {
    type Memory = Roster;
    const PACE: Duration = Duration::from_millis(500);

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, keys: &Keys, _: &Common) -> Vec<Watch> {
        ["seen", "alarms"].map(|part| Watch::ours(keys.devices(part), &[KeyType::Zset])).into()
    }

    async fn load(&self, roster: &mut Roster, context: Context<'_>) -> Result<Snapshot> {
        let Context { store, common, .. } = context;
        let (now, catalog) = (now_ms(), &common.rules.catalog);
        // A time ahead of the clock says that one of the two is wrong, not that a device is alive.
        let recently = now - self.silent_after.millis() + 1..=now + MAX_CLOCK_LEAD_MS;
        let turn = now / self.turn_every.millis();
        let census = store.device_census(&recently).await?;
        if roster.read_for != Some((census, turn)) {
            *roster = Roster::read(store, census, &recently, catalog).await?;
            roster.read_for = Some((census, turn));
        }
        let (names, page, pages) = roster.page(self.page_size.0, turn as usize);
        let states = store.device_states(&names).await?;
        let data = Data {
            items: states
                .into_iter()
                .filter_map(|state| self.tile(state, &common.rules, &recently))
                .collect(),
            reporting: census.total.saturating_sub(census.silent),
            silent: census.silent,
            alarmed: census.alarmed,
            page,
            pages,
        };
        let next_turn = millis_until(self.turn_every.millis(), now);
        Ok(Snapshot::new(data, census.total).expiring_in(next_turn))
    }
}

impl Devices {
    fn tile(
        &self,
        mut state: Vec<MetricState>,
        rules: &Rules,
        recently: &RangeInclusive<i64>,
    ) -> Option<Tile> {
        let catalog = &rules.catalog;
        let times = state.iter().filter_map(|metric| metric.latest.ts);
        let seen_at = times.max_by_key(|at| (recently.contains(at), *at))?;
        state.sort_by_key(|MetricState { latest, .. }| {
            let preference =
                self.metrics.iter().position(|name| name.eq_ignore_ascii_case(&latest.metric));
            let has_stopped =
                latest.ts.is_none_or(|at| (at - seen_at).abs() > self.silent_after.millis());
            (!catalog.is_alarming(latest), has_stopped, preference.unwrap_or(usize::MAX))
        });
        let (device, history) =
            (state[0].latest.device.clone(), std::mem::take(&mut state[0].history));
        let metric = |MetricState { mut latest, .. }| {
            let labels = rules.labels(&mut latest);
            let Reading { metric, value, ts: seen_at, late, .. } = latest;
            Metric { labels, metric, value, seen_at, late }
        };
        Some(Tile {
            device_name: catalog.device_name(&device),
            device,
            seen_at,
            silent: !recently.contains(&seen_at),
            metrics: state.into_iter().take(METRICS_PER_TILE).map(metric).collect(),
            history,
        })
    }
}

impl Roster {
    async fn read(
        store: &Store,
        census: Census,
        recently: &RangeInclusive<i64>,
        catalog: &Catalog,
    ) -> Result<Self> {
        let alarmed = store.alarmed_devices(census.alarmed).await?;
        let alarmed: HashSet<String> = alarmed.into_iter().map(|(name, _)| name).collect();
        let by_silence = store.quietest_devices(census.total).await?.into_iter();
        let mut ranked: Vec<_> = by_silence
            .map(|(name, seen_at)| {
                let (is_heard, is_calm) =
                    (recently.contains(&(seen_at as i64)), !alarmed.contains(&name));
                let shown = catalog.device_name(&name);
                (is_heard, is_calm, natural_order(shown.as_ref().unwrap_or(&name)), name)
            })
            .collect();
        ranked.sort_unstable();
        let troubled = ranked.partition_point(|(is_heard, is_calm, ..)| !(*is_heard && *is_calm));
        Ok(Self { read_for: None, troubled, names: ranked.into_iter().map(|row| row.3).collect() })
    }

    /// The names on a turn's page, its number and the number of pages.
    /// Troubled devices stay on every page, up to half of it.
    fn page(&self, size: usize, turn: usize) -> (Vec<&String>, usize, usize) {
        let (pinned, rest) = self.names.split_at(self.troubled.min(size / 2));
        let room = size - pinned.len();
        let pages = rest.len().div_ceil(room).max(1);
        // The last page is filled from the one before, so that no page stands half empty.
        let first = (turn % pages * room).min(rest.len().saturating_sub(room));
        (pinned.iter().chain(rest[first..].iter().take(room)).collect(), turn % pages + 1, pages)
    }
}

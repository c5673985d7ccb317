//! Page views: the total, today's, the last hour by the minute, and the top pages.

use std::time::Duration;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counters::Counters;
use super::{Common, Context, Kind, Reads, Snapshot, Watch};
use crate::base::{MINUTE_MS, Within, millis_until, now_ms};
use crate::store::views::PageTotal;
use crate::store::{Key, KeyType, Keys, Result, Store};

#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/views.html")]
pub struct Views {
    top: Within<1, 50>,
    /// Rank only the pages that have a display name.
    only_named: bool,
    /// Show another program's counters, under this prefix, instead of keywall's.
    prefix: Option<Key>,
}

impl Default for Views {
    fn default() -> Self {
        Self { top: Within(5), only_named: false, prefix: None }
    }
}

#[derive(Default)]
pub struct Memory {
    counters: Counters,
    /// The minute and total at which today's minutes were read, and their sum before that hour.
    earlier_today: Option<(i64, u64, u64)>,
}

#[derive(Default, Serialize)]
struct Data<'a> {
    total: u64,
    today: Option<u64>,
    minutes: Option<Minutes>,
    top: Vec<Page<'a>>,
    /// Another program's counters are still being found.
    partial: bool,
    /// When another program's counters were read, if finding them all takes long.
    as_of: Option<i64>,
    /// Keys under the prefix that hold no count.
    unreadable: usize,
    #[serde(flatten, serialize_with = "crate::base::message::unreadable_reason")]
    unreadable_reason: Option<&'a str>,
}

#[derive(Serialize)]
struct Minutes {
    start: i64,
    counts: Vec<u64>,
}

#[derive(Serialize)]
struct Page<'a> {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a String>,
    total: u64,
}

impl Kind for Views {
    type Memory = Memory;
    const PACE: Duration = Duration::from_millis(500);

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn scanned_prefix(&self) -> Option<&Key> {
        self.prefix.as_ref()
    }

    fn reads(&self) -> Reads {
        if self.prefix.is_some() { Reads::ForeignKeys } else { Reads::OwnData }
    }

    /// Counters under a prefix may change very often, so they are scanned and not listened to.
    fn watches(&self, keys: &Keys, _: &Common) -> Vec<Watch> {
        let total = || Watch::ours(keys.views("total"), &[KeyType::String]);
        self.prefix.is_none().then(total).into_iter().collect()
    }

    async fn load(&self, memory: &mut Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { store, common, .. } = context;
        let Some(prefix) = &self.prefix else { return self.load_ours(memory, store, common).await };
        let is_ranked = |id: &str| !self.only_named || common.page_names.contains_key(id);
        let next_step = memory.counters.advance(store, prefix, self.top.0, is_ranked).await?;
        let (tally, partial) = memory.counters.best();
        let top = self.ranking(tally.top.clone(), common);
        let freshness = tally.freshness(now_ms());
        let data = Data {
            total: tally.total,
            top,
            partial,
            as_of: freshness.as_of(),
            unreadable: tally.unreadable,
            unreadable_reason: tally.unreadable_reason.as_deref(),
            ..Data::default()
        };
        Ok(Snapshot { freshness, ..Snapshot::new(data, tally.total) }.expiring_in(next_step))
    }
}

impl Views {
    async fn load_ours(
        &self,
        memory: &mut Memory,
        store: &Store,
        common: &Common,
    ) -> Result<Snapshot> {
        let total = store.views().total().await?;
        if total == 0 {
            return Ok(Snapshot::new(Data { today: Some(0), ..Data::default() }, total));
        }
        let pages = if self.only_named {
            store.views().of(common.page_names.keys().cloned().collect()).await?
        } else {
            store.views().top(self.top.0).await?
        };
        let now = now_ms();
        let minute = now / MINUTE_MS;
        let midnight = midnight_minute(common);
        let hour_start = minute - 59;
        let counts = store.views().by_minute(hour_start..=minute).await?;
        let earlier = match memory.earlier_today {
            Some((read_in, total_then, sum)) if read_in == minute && total_then <= total => sum,
            _ => store.views().by_minute(midnight..=hour_start - 1).await?.iter().sum(),
        };
        memory.earlier_today = Some((minute, total, earlier));
        let this_hour: u64 = counts.iter().skip((midnight - hour_start).max(0) as usize).sum();
        let data = Data {
            total,
            today: Some(earlier + this_hour),
            minutes: Some(Minutes { start: hour_start * MINUTE_MS, counts }),
            top: self.ranking(pages, common),
            ..Data::default()
        };
        Ok(Snapshot::new(data, total).expiring_in(millis_until(MINUTE_MS, now)))
    }

    fn ranking<'a>(&self, mut pages: Vec<PageTotal>, common: &'a Common) -> Vec<Page<'a>> {
        pages.sort_by_key(|page| std::cmp::Reverse(page.total));
        let named = |PageTotal { id, total }| Page { name: common.page_names.get(&id), id, total };
        pages.into_iter().filter(|page| page.total > 0).take(self.top.0).map(named).collect()
    }
}

/// The minute, counted from the epoch, at which today began in the configured zone.
fn midnight_minute(common: &Common) -> i64 {
    let now = crate::base::now().to_zoned_datetime(common.rules.decoder.zone.clone());
    now.start_of_day().unwrap_or(now).timestamp().as_millisecond() / MINUTE_MS
}

//! keywall's own page views: the total, today's, the last hour by the minute, and the top pages.

use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;

use super::{Minutes, PACE, Ranking, ViewTotals};
use crate::base::{MINUTE_MS, millis_until, now_ms};
use crate::sources::{Contents, Reader, Request, WallSettings, Watch};
use crate::store::{KeyType, Keys, Result};

/// Gives the `views` kind the `ViewTotals`.
pub struct TotalsReader {
    ranking: Ranking,
    earlier_today: Option<EarlierToday>,
}

/// Today's views before the last hour. They are read only once a minute.
#[derive(Clone, Copy)]
struct EarlierToday {
    sum: u64,
    read_in_minute: i64,
    /// A lower total than this means that the counts were cleared.
    total: u64,
}

impl TotalsReader {
    pub fn new(ranking: Ranking) -> Self {
        Self { ranking, earlier_today: None }
    }

    async fn read_totals(&mut self, request: Request<'_>) -> Result<Contents> {
        let Request { store, settings, .. } = request;
        let total = store.views().total().await?;
        if total == 0 {
            return Ok(Contents::typed(ViewTotals { today: Some(0), ..Default::default() }, total));
        }
        let pages = if self.ranking.only_named {
            store.views().of(settings.page_names.keys().cloned().collect()).await?
        } else {
            store.views().top(self.ranking.top).await?
        };
        let now = now_ms();
        let minute = now / MINUTE_MS;
        let midnight = midnight_minute(&settings.rules.decoder.zone);
        let hour_start = minute - 59;
        let counts = store.views().by_minute(hour_start..=minute).await?;
        let earlier = match self.earlier_today {
            Some(known) if known.read_in_minute == minute && known.total <= total => known.sum,
            _ => store.views().by_minute(midnight..=hour_start - 1).await?.iter().sum(),
        };
        self.earlier_today = Some(EarlierToday { sum: earlier, read_in_minute: minute, total });
        let this_hour: u64 = counts.iter().skip((midnight - hour_start).max(0) as usize).sum();
        let totals = ViewTotals {
            total,
            today: Some(earlier + this_hour),
            minutes: Some(Minutes { start: hour_start * MINUTE_MS, counts }),
            pages,
            ..ViewTotals::default()
        };
        Ok(Contents::typed(totals, total).expiring_in(millis_until(MINUTE_MS, now)))
    }
}

impl Reader for TotalsReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![Watch::ours(keys.views("total"), &[KeyType::String])]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(self.read_totals(request))
    }

    fn pace(&self, _: Duration) -> Duration {
        PACE
    }
}

/// The minute, counted from the epoch, at which today began in `zone`.
fn midnight_minute(zone: &TimeZone) -> i64 {
    let now = crate::base::now().to_zoned_datetime(zone.clone());
    now.start_of_day().unwrap_or(now).timestamp().as_millisecond() / MINUTE_MS
}

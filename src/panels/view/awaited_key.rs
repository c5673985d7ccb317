//! What an empty panel says of a dated key, whose name a page cannot work out.

use serde::Serialize;

use super::View;
use crate::base::calendar::Over;
use crate::sources::Source;
use crate::sources::dated::Unit;

/// For this long after its time has begun, a key that nobody has written is no sign of a mistake.
const LONGEST_GRACE_MS: i64 = 3_600_000;
/// An hourly key gets a quarter of its hour.
const GRACES_A_KEY: i64 = 4;

/// The newest key, or pattern, that a dated source stands for.
#[derive(Serialize)]
pub struct AwaitedKey {
    name: String,
    /// Such as `today` or `hour`.
    period: &'static str,
    /// From when its absence is worth a hint, in epoch ms.
    due_at: i64,
}

impl View<'_> {
    pub fn note_awaited_key(&mut self) {
        let Some(Source::Dated(dated)) = &self.query.source else { return };
        let time = dated.unchanged_around(self.now);
        let grace_ms = match dated.timeframe.over {
            Some(Over::Yesterday) => 0,
            _ => ((time.end - time.start) / GRACES_A_KEY).min(LONGEST_GRACE_MS),
        };
        let own_period = match dated.format.unit {
            Unit::Year => "year",
            Unit::Month => "month",
            Unit::Day => "today",
            Unit::Hour | Unit::Minute | Unit::Second => "hour",
        };
        self.caveats.awaited_key = Some(AwaitedKey {
            name: dated.newest(self.now).to_string(),
            period: dated.timeframe.over.map_or(own_period, Over::name),
            due_at: time.start + grace_ms,
        });
    }
}

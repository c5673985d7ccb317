//! Page views: keywall's own, as rows or as totals, and another program's counters.

mod counters;
mod rows;
mod totals;

use std::time::Duration;

use serde::Serialize;

use crate::sources::Unreadable;
use crate::store::views::PageTotal;
pub use counters::{CounterReader, count_in};
pub use rows::RowReader;
pub use totals::TotalsReader;

const PACE: Duration = Duration::from_millis(500);

/// Which pages are ranked.
#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    pub top: usize,
    /// Only those that have a display name.
    pub only_named: bool,
}

/// What the typed sources of views give. Another program's counters have no times.
#[derive(Clone, Default)]
pub struct ViewTotals {
    pub total: u64,
    pub today: Option<u64>,
    pub minutes: Option<Minutes>,
    /// The candidates for the ranking.
    pub pages: Vec<PageTotal>,
    /// Another program's counters are still being found.
    pub is_partial: bool,
    /// The keys under the prefix that hold no count.
    pub unreadable: Unreadable,
}

/// The views in each minute of the last hour.
#[derive(Clone, Serialize)]
pub struct Minutes {
    start: i64,
    counts: Vec<u64>,
}

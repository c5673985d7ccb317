//! A time axis whose ends the calendar sets, and which therefore does not slide.

use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;

use crate::base::calendar::offset_ms;

/// The ends of the axis, in epoch ms.
#[derive(Serialize)]
pub struct Span {
    from: i64,
    to: i64,
    /// How long each point lasts, where those are hours or days.
    slot_ms: Option<i64>,
    /// The zone's offset in ms from each of these times on, since summer time may end within a day.
    offsets: Vec<(i64, i64)>,
}

impl Span {
    pub fn new(from: i64, to: i64, slot_ms: Option<i64>, zone: &TimeZone) -> Self {
        let start = Timestamp::from_millisecond(from).unwrap_or_default();
        let changes = zone.following(start).map(|change| change.timestamp().as_millisecond());
        let times = [from].into_iter().chain(changes.take_while(|at| *at < to));
        Self { from, to, slot_ms, offsets: times.map(|at| (at, offset_ms(at, zone))).collect() }
    }
}

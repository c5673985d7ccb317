//! A time axis whose ends the calendar sets, and which therefore does not slide.

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

use super::columns::Per;
use crate::base::calendar::{Calendar, offset_ms};

/// The ends of the axis, in epoch ms.
#[derive(Serialize)]
pub struct Span {
    from: i64,
    to: i64,
    per: Option<Per>,
    /// How long each point usually lasts, with `per`.
    slot_ms: Option<i64>,
    /// Where each column begins and the last ends, unless they are plain hours or days.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edges: Vec<i64>,
    /// The zone's offset in ms from each of these times on, since summer time may end within a day.
    offsets: Vec<(i64, i64)>,
}

impl Span {
    pub fn new(range: Range<i64>, per: Option<Per>, calendar: &Calendar) -> Self {
        let zone = &calendar.zone;
        let start = Timestamp::from_millisecond(range.start).unwrap_or_default();
        let changes = zone.following(start).map(|change| change.timestamp().as_millisecond());
        let times = [range.start].into_iter().chain(changes.take_while(|at| *at < range.end));
        Self {
            from: range.start,
            to: range.end,
            per,
            slot_ms: per.map(|per| per.usual_ms(calendar)),
            edges: Vec::new(),
            offsets: times.map(|at| (at, offset_ms(at, zone))).collect(),
        }
    }

    pub fn of_columns(edges: &[i64], per: Option<Per>, calendar: &Calendar) -> Self {
        Self { edges: edges.to_vec(), ..Self::new(edges[0]..edges[edges.len() - 1], per, calendar) }
    }
}

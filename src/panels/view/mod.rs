//! A source's contents as one panel sees them: through its steps, formats and limits.
//!
//! Each file here adds one group of methods to `View`. A kind starts from `rows`, `items` or
//! `one_value`, and passes any other value that it shows through `show`, which judges it.

mod absent_devices;
mod awaited_key;
mod caveats;
mod derived;
mod items;
mod limits;
mod measures;
mod mismatch;
mod one_value;
mod partial;
mod queue_notes;
mod reshape;
mod shortfall;
mod steps;
mod trend;
mod uncounted;
mod units;
mod unshown;

use std::{collections::HashSet, sync::Arc, time::Duration};

use super::Query;
use crate::alarms::Marks;
use crate::base::calendar::offset_ms;
use crate::base::{Message, ToMessage, now_ms};
use crate::decode::Decoder;
use crate::history::{Measure, Recording, SeriesId};
use crate::rows::{LimitTracker, Row, Rows};
use crate::sources::{Activity, Contents, Freshness, LastChange, Part};
use crate::sources::{Source, WallSettings, Want};
use crate::store::lists::Shortfall;
use crate::store::{Result, Store};
pub use caveats::{Caveats, Cut};
pub use derived::{Derived, EVERY_ROW, Operand, Operands};
pub use items::{Item, Items};
pub use limits::Cell;
use partial::Partial;
pub use trend::{Trend, trend_step_ms};
pub use unshown::{Extent, LimitedField};

/// One drawing's rows, and what it has found out about them so far.
pub struct View<'a> {
    pub query: &'a Query,
    pub contents: &'a Contents,
    pub settings: &'a WallSettings,
    pub decoder: &'a Decoder,
    pub now: i64,
    /// The rows that were read, before the steps.
    pub part: Part,
    /// How many rows the steps gave.
    pub total: u64,
    pub caveats: Caveats,
    /// Off while reading values that the panel's limits are not meant for.
    pub is_judging: bool,
    /// What its limits have marked. `None` for rows that raise no alarm, and end none.
    pub marks: Option<Marks>,
    /// What a recorded chart computes its steps from, if it does.
    pub operands: Option<Operands>,
    /// How its one value is recorded, if its rows are derived.
    derived_measure: Option<Measure>,
    want: &'a Want,
    live: Option<Live<'a>>,
    memory: &'a mut ViewMemory,
    /// How many rows there are, of which `part` may have only some.
    length: u64,
    /// The source has more rows than were pulled from it.
    shortfall: Option<Shortfall>,
    /// The first row that the steps gave.
    first: Option<Arc<Row>>,
    /// The rows that the last steps cut off.
    unshown: Rows,
    /// How much the next drawing must read. It is kept only if this one succeeds.
    extent: Option<Extent>,
    /// Whether any device that it is meant for has no current value.
    has_absent: bool,
    /// The worst of all that the drawing depends on. Only `depend_on` changes it.
    freshness: Freshness,
    lag_ms: i64,
    expires_in: Duration,
}

/// What one drawing starts from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub contents: &'a Contents,
    /// What each of `Options::further_sources` has given.
    pub further: &'a [Result<Arc<Contents>>],
    pub want: &'a Want,
    pub settings: &'a WallSettings,
    /// `None` under `keywall doctor`, which writes nothing.
    pub live: Option<Live<'a>>,
}

/// What only a running panel has.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    /// keywall's own Redis.
    pub home: &'a Store,
    pub recording: &'a Recording,
    pub activity: &'a Arc<Activity>,
}

/// What views keep from one drawing to the next.
#[derive(Default)]
pub struct ViewMemory {
    pub limit_tracker: LimitTracker,
    /// `None` where the limits raise no alarm.
    pub extent: Option<Extent>,
    /// Whether the key last held a collection. `None` until that is known.
    was_collection: Option<bool>,
    /// Whether the source's numbers have come with units.
    has_units: bool,
    /// The series of the rows that were last measured over a period. `None` before the first time.
    followed: Option<HashSet<SeriesId>>,
    /// `None` until it has been read.
    roster: Option<derived::Roster>,
}

/// A finished drawing.
pub struct Drawing {
    /// The message's `data`, as JSON.
    pub data: String,
    pub caveats: Caveats,
    /// What its limits mark. With `None`, its alarms stay as they are.
    pub marks: Option<Marks>,
    pub freshness: Freshness,
    /// By how much the data is older than its source's last write. `max_age` counts it.
    pub lag_ms: i64,
    /// The time until it would change with no write, such as at a page turn.
    pub expires_in: Duration,
}

impl<'a> View<'a> {
    /// Gives the rows the shape that the query means, ready for its steps.
    pub(super) fn new(
        query: &'a Query,
        inputs: Inputs<'a>,
        memory: &'a mut ViewMemory,
    ) -> Result<Self> {
        let Inputs { contents, want, settings, live, .. } = inputs;
        let part = contents.parts.get(want).cloned().unwrap_or_default();
        if let Some(refusal) = part.refusal {
            return Err(refusal);
        }
        let mut view = Self {
            query,
            contents,
            settings,
            decoder: &settings.rules.decoder,
            now: now_ms(),
            caveats: Caveats {
                unreadable: part.unreadable,
                unreadable_reason: part.unreadable_reason.clone(),
                partial: Partial::of_dates(query.coverage_of(contents)),
                ..Caveats::default()
            },
            part,
            total: 0,
            is_judging: true,
            marks: Some(Marks::default()),
            operands: None,
            derived_measure: None,
            want,
            live,
            extent: memory.extent,
            memory,
            length: contents.length,
            shortfall: contents.shortfall,
            first: None,
            unshown: Rows::new(),
            has_absent: false,
            freshness: Freshness::Current,
            lag_ms: 0,
            expires_in: Duration::MAX,
        };
        view.depend_on(contents.freshness.clone());
        if query.is_derived {
            return Ok(view);
        }
        view.caveats.queues = view.queue_notes();
        view.reshape()?;
        view.attach_stated_units();
        view.note_uncounted_today(&query.fields);
        Ok(view)
    }

    /// The caveats that go beside the kind's data. A typed source's kind has its own among that.
    pub(super) fn caveats_to_send(&mut self) -> Option<&Caveats> {
        self.note_shortfall();
        if let Some(partial) = &mut self.caveats.partial {
            partial.offset_ms = offset_ms(partial.since.unwrap_or(self.now), &self.decoder.zone);
        }
        self.caveats.as_of = self.freshness.as_of();
        self.caveats.slowed_to = self.contents.slowed_to.map(|period| period.as_millis() as u64);
        (!matches!(self.query.source, Some(Source::Typed(_)))).then_some(&self.caveats)
    }

    pub(super) fn finish(mut self, data: String) -> Drawing {
        self.memory.extent = self.extent;
        let next_verdict_in = self.memory.limit_tracker.end_drawing(self.now, self.marks.is_some());
        Drawing {
            data,
            marks: self.take_marks(),
            caveats: self.caveats,
            freshness: self.freshness,
            lag_ms: self.lag_ms,
            expires_in: self.expires_in.min(next_verdict_in),
        }
    }

    /// Makes the drawing no fresher than `freshness`. Stale values are not recorded.
    pub fn depend_on(&mut self, freshness: Freshness) {
        if let Some(recording) = self.recording().filter(|_| freshness.is_stale()) {
            recording.pause();
        }
        self.freshness = std::mem::take(&mut self.freshness).worst(freshness);
    }

    /// Asks for another drawing after `wait`, even if the source stays as it is.
    pub fn redraw_in(&mut self, wait: Duration) {
        self.expires_in = self.expires_in.min(wait);
    }

    pub fn note_unreadable(&mut self, count: usize, reason: Message) {
        self.caveats.unreadable += count;
        self.caveats.unreadable_reason.get_or_insert(reason);
    }

    /// `None` under `keywall doctor`.
    pub fn recording(&self) -> Option<&'a Recording> {
        self.live.map(|live| live.recording)
    }

    /// When the source was last written.
    pub async fn last_change(&self) -> LastChange {
        match self.live {
            Some(live) => live.activity.last_change().await,
            None => LastChange { at: None, watched_since: self.now },
        }
    }

    /// The source's name, for a message.
    pub fn source(&self) -> Message {
        self.query.source.as_ref().map_or(Message::verbatim(""), Source::to_message)
    }
}

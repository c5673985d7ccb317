//! Keeps keywall's time from following a clock that has gone back.
//!
//! History, today's totals and alarms are all dated by `now_ms`. While the system's clock is not
//! believed, that runs on from the last time that was, so nothing is booked on a day that is over.

mod ages;
pub(super) mod mark;
mod timeline;

use std::{sync::Arc, time::Duration};

use jiff::{Timestamp, tz::TimeZone};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tracing::warn;

use super::{Result, Store};
use crate::base::health::{Health, Notice};
use crate::base::{message, now_ms, now_us, set_time};
pub use ages::AgeCheck;
use timeline::{Doubt, Mark, Timeline};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const SAVE_EVERY: Duration = Duration::from_secs(60);
/// Following a smaller difference would only let the time jitter.
const LEAST_CORRECTION_US: u64 = 500;

/// Sets keywall's time, and says when the system's clock is not credible.
pub struct Clock {
    timeline: Mutex<Timeline>,
    store: Store,
    health: Health,
    zone: TimeZone,
}

/// The stored form of a mark for data that is known to reach to `at`.
pub fn mark_at(at: i64) -> String {
    json!(Mark { at, leap: None }).to_string()
}

/// Whether the system's clock is much earlier than a stored mark.
pub fn is_behind(mark: &str) -> bool {
    let system = Timestamp::now().as_millisecond();
    let mut timeline = Timeline::starting_at(system, TimeZone::UTC, false);
    serde_json::from_str(mark).is_ok_and(|mark| timeline.resume(mark, system) != system)
}

impl Clock {
    /// Must come before the store's first connection.
    pub fn start(store: Store, health: Health, zone: TimeZone, is_trusting: bool) -> Arc<Self> {
        let system_us = Timestamp::now().as_microsecond();
        set_time(system_us);
        let timeline = Timeline::starting_at(system_us / 1000, zone.clone(), is_trusting).into();
        let clock = Arc::new(Self { timeline, store, health, zone });
        let reader = Arc::downgrade(&clock);
        clock.store.on_first_clock_mark(move |stored| {
            let mark = stored.and_then(|text| serde_json::from_str(&text).ok());
            if let Some((clock, mark)) = reader.upgrade().zip(mark) {
                clock.follow(|timeline, _, system| timeline.resume(mark, system));
            }
        });
        clock
    }

    pub async fn keep_watching(self: Arc<Self>) {
        loop {
            self.follow(Timeline::observe);
            sleep(LOOK_EVERY).await;
        }
    }

    pub async fn keep_saving(self: Arc<Self>) {
        let mut due = Instant::now();
        let mut saved_leap = None;
        loop {
            let leap = self.timeline.lock().mark().leap;
            if (due <= Instant::now() || leap != saved_leap) && self.store.has_written() {
                // keywall may be killed just before the next save, and must then go on from no
                // earlier than its last reading.
                let saved = self.save_mark(SAVE_EVERY + 2 * LOOK_EVERY).await;
                let is_outage = saved.is_err_and(|error| error.is_outage());
                if !is_outage {
                    due = Instant::now() + SAVE_EVERY;
                    saved_leap = leap;
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Stores the time at a stop, after the last write.
    pub async fn save(&self) -> Result<()> {
        self.save_mark(Duration::ZERO).await
    }

    /// Stores that keywall has run, or will have, until `lead` from now.
    async fn save_mark(&self, lead: Duration) -> Result<()> {
        // A wall that only watches has dated nothing, and leaves no key.
        if !self.store.has_written() {
            return Ok(());
        }
        let mark = Mark { at: now_ms() + lead.as_millis() as i64, ..self.timeline.lock().mark() };
        self.store.save_clock_mark(&json!(mark).to_string()).await
    }

    /// Whether the time may still prove to be ahead by more than `ms`.
    pub fn may_be_ahead_by(&self, ms: i64) -> bool {
        self.timeline.lock().may_be_ahead_by(ms)
    }

    /// `decide` takes keywall's time and the system's, and returns the one to go by.
    fn follow(&self, decide: impl FnOnce(&mut Timeline, i64, i64) -> i64) {
        let mut timeline = self.timeline.lock();
        let own_us = now_us();
        let system = Timestamp::now();
        let own = own_us.div_euclid(1000);
        let system_us = system.as_microsecond();
        let chosen = decide(&mut timeline, own, system.as_millisecond());
        if chosen != system.as_millisecond() {
            if chosen != own {
                set_time(chosen * 1000);
            }
        } else if own_us.abs_diff(system_us) > LEAST_CORRECTION_US {
            set_time(Timestamp::now().as_microsecond());
        }
        let notice = timeline.doubt().map(|doubt| self.notice_of(doubt, system));
        if self.health.update(|status| status.clock = notice.clone()) {
            notice.inspect(|notice| warn!("{}", notice.reason));
        }
    }

    fn notice_of(&self, doubt: Doubt, system: Timestamp) -> Notice {
        let date = system.to_zoned_datetime(self.zone.clone()).date();
        match doubt {
            Doubt::Behind { hours } => Notice {
                cause: "behind",
                reason: message!(
                    "the server's clock has gone back by about {hours} h, to {date}, so keywall counts on from its own last \
                     time: set the clock or, if it is right, restart keywall with --trust-clock",
                    hours,
                    date
                ),
            },
            Doubt::Ahead { days } => Notice {
                cause: "ahead",
                reason: message!(
                    "the server's clock has leapt by {days} days, to {date}: check it",
                    days,
                    date
                ),
            },
            Doubt::SetBack => Notice {
                cause: "set_back",
                reason: message!(
                    "the server's clock was set back to {date}, and keywall has followed it",
                    date
                ),
            },
            Doubt::Unset => Notice {
                cause: "unset",
                reason: message!("the server's clock says {date}: set it", date),
            },
        }
    }
}

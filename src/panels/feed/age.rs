//! `max_age`: how long a panel's source has not changed. A note in keywall's own Redis carries
//! that across a restart, which would otherwise make a dead source look new.

use std::time::Duration;

use tokio::time::Instant;

use crate::base::{Period, now_ms};
use crate::sources::{Activity, Freshness};
use crate::store::{Cause, Store};

const NOTE_EVERY: Duration = Duration::from_secs(2);

pub struct Age {
    max: Period,
    subject: u64,
    /// A draft reads the note, and leaves it to the published panel.
    writes_note: bool,
    /// The witness and the time of its change, as the note has them. `None` until it has been read.
    noted: Option<Option<(u64, i64)>>,
    next_note: Instant,
}

/// What `max_age` makes of a source now.
pub struct Standing {
    pub freshness: Freshness,
    pub look_again_in: Duration,
}

impl Age {
    pub fn new(max: Period, subject: u64, writes_note: bool) -> Self {
        Self { max, subject, writes_note, noted: None, next_note: Instant::now() }
    }

    /// What the panel shows is `lag_ms` older than its source's last change.
    pub async fn judge(
        &mut self,
        witness: u64,
        lag_ms: i64,
        activity: &Activity,
        home: &Store,
    ) -> Standing {
        if self.noted.is_none() {
            self.noted = home.note(self.subject).await.ok().map(|note| parse(&note?));
        }
        activity.settle_doubt().await;
        let unchanged_since =
            self.noted.flatten().filter(|(noted, _)| *noted == witness).map(|(_, at)| at);
        let changed_at =
            activity.changed_at().or(unchanged_since).unwrap_or(activity.watched_since());
        let known_at = changed_at.saturating_sub(lag_ms).max(0);
        let left =
            u64::try_from(known_at + self.max.millis() - now_ms()).ok().filter(|left| *left > 0);
        // Before the note is written, or a write to the source meanwhile would wake nobody.
        activity.set_old(left.is_none());
        let mut look_again_in = left.map_or(Duration::MAX, Duration::from_millis);
        if self.writes_note && self.noted.is_some_and(|noted| noted != Some((witness, changed_at)))
        {
            if self.next_note <= Instant::now() {
                let _ = home.set_note(self.subject, &format!("{witness} {changed_at}")).await;
                (self.noted, self.next_note) =
                    (Some(Some((witness, changed_at))), Instant::now() + NOTE_EVERY);
            } else {
                look_again_in = look_again_in.min(self.next_note - Instant::now());
            }
        }
        let reason = "the source has not changed within this panel's max_age";
        let freshness = match left {
            Some(_) => Freshness::Current,
            None => Freshness::stale(Some(known_at), Cause::Old, reason),
        };
        Standing { freshness, look_again_in }
    }
}

fn parse(note: &str) -> Option<(u64, i64)> {
    let (witness, at) = note.split_once(' ')?;
    Some((witness.parse().ok()?, at.parse().ok()?))
}

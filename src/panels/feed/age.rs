//! `max_age`: how long a panel's source has not changed. A note in keywall's own Redis carries
//! that across a restart, which would otherwise make a dead source look new.

use std::time::Duration;

use tokio::time::Instant;

use crate::base::{Period, message, now_ms};
use crate::sources::{Activity, Freshness};
use crate::store::{Cause, Store};

const NOTE_EVERY: Duration = Duration::from_secs(2);

/// Holds one panel's source against its `max_age`.
pub struct Age {
    max: Period,
    /// Names the note.
    subject: u64,
    /// A draft reads the note, and leaves the writing to the published panel.
    writes_note: bool,
    has_read_note: bool,
    note: Option<Note>,
    next_write: Instant,
}

/// What the source held, and since when.
#[derive(Clone, Copy, PartialEq)]
struct Note {
    content_hash: u64,
    changed_at: i64,
}

/// What `max_age` makes of a source now, and for how long.
pub struct AgeVerdict {
    pub freshness: Freshness,
    pub expires_in: Duration,
}

impl Age {
    pub fn new(max: Period, subject: u64, writes_note: bool) -> Self {
        let next_write = Instant::now();
        Self { max, subject, writes_note, has_read_note: false, note: None, next_write }
    }

    /// What the panel shows is `lag_ms` older than its source's last change.
    pub async fn judge(
        &mut self,
        content_hash: u64,
        lag_ms: i64,
        activity: &Activity,
        home: &Store,
    ) -> AgeVerdict {
        if !self.has_read_note
            && let Ok(stored) = home.note(self.subject).await
        {
            self.note = stored.as_deref().and_then(Note::parse);
            self.has_read_note = true;
        }
        let last_change = activity.last_change().await;
        let noted = self.note.filter(|note| note.content_hash == content_hash);
        let changed_at = (last_change.at.or(noted.map(|note| note.changed_at)))
            .unwrap_or(last_change.watched_since);
        let known_at = changed_at.saturating_sub(lag_ms).max(0);
        let ms_left =
            u64::try_from(known_at + self.max.millis() - now_ms()).ok().filter(|left| *left > 0);
        // This comes before the note is written, or a write to the source meanwhile would wake nobody.
        activity.set_old(ms_left.is_none());
        let note_due_in = self.write_note(Note { content_hash, changed_at }, home).await;
        let reason = message!("the source has not changed within this panel's max_age");
        AgeVerdict {
            freshness: match ms_left {
                Some(_) => Freshness::Current,
                None => Freshness::stale(Some(known_at), Cause::Old, reason),
            },
            expires_in: ms_left.map_or(Duration::MAX, Duration::from_millis).min(note_due_in),
        }
    }

    /// If it is too soon for another write, returns how long that must wait.
    async fn write_note(&mut self, note: Note, home: &Store) -> Duration {
        if !(self.writes_note && self.has_read_note) || self.note == Some(note) {
            return Duration::MAX;
        }
        if self.next_write > Instant::now() {
            return self.next_write - Instant::now();
        }
        let text = format!("{} {}", note.content_hash, note.changed_at);
        let _ = home.set_note(self.subject, &text).await;
        self.note = Some(note);
        self.next_write = Instant::now() + NOTE_EVERY;
        Duration::MAX
    }
}

impl Note {
    fn parse(text: &str) -> Option<Self> {
        let (content_hash, changed_at) = text.split_once(' ')?;
        Some(Self {
            content_hash: content_hash.parse().ok()?,
            changed_at: changed_at.parse().ok()?,
        })
    }
}

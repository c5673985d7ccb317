//! Feeds the devices from a list of readings that another program writes. That list is only read.
//!
//! Each item counts once. An instance claims new items by moving the shared bookmark, which stores
//! them with their time of arrival. Whoever then finds them there merges them, and a record takes
//! no reading twice under one arrival. So neither a crash nor a second instance changes the result.

mod bookmark;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use prost::Message as _;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::failures::Failures;
use super::originals::Originals;
use super::rejections::Rejections;
use super::tracker::DeviceTracker;
use crate::base::{MAX_CLOCK_LEAD_MS, Message, Reading, message, now_ms, offload};
use crate::decode::{Decoded, Incoming};
use crate::devices::{Arrival, Gap, MergeContext, ReadingBuffer};
use crate::rows::Rules;
use crate::store::changes::{Interest, Write};
use crate::store::inspect::unless_denied;
use crate::store::remote::Connection;
use crate::store::{Cause, Error, KeyType, ReadingsList, Result, Store};
use bookmark::{Bookmark, ListSnapshot, REMEMBERED};

/// How many items are read at first, and then if the bookmark is not among those.
const DEPTHS: [usize; 3] = [64, 1000, 10_000];
/// The list is read this often even if no change is announced.
const READ_EVERY: Duration = Duration::from_secs(2);
const PACE: Duration = Duration::from_millis(5);
const PAUSE_WHEN_DENIED: Duration = Duration::from_secs(30);
/// Items that are found after this long with no read are late.
const LATE_AFTER_MS: i64 = 6000;
/// An announcement within this time of the last new items may be about those.
const HINT_DELAY_MS: i64 = 1000;

/// One instance's reader of the list.
pub struct Follower<'a> {
    /// keywall's own, which holds the bookmark.
    pub store: &'a Store,
    /// The Redis that holds the list.
    pub list_server: &'a Connection,
    pub list: &'a ReadingsList,
    pub devices: &'a DeviceTracker,
    pub rules: &'a watch::Receiver<Arc<Rules>>,
    pub rejections: &'a Rejections,
    pub originals: &'a Originals,
}

/// What an instance remembers of its last read of the list.
#[derive(Default)]
struct LastRead {
    /// Stands in for the stored one in a Redis that was emptied.
    bookmark: Option<Bookmark>,
    read_at: i64,
}

impl Follower<'_> {
    /// Does nothing for keywall's own list.
    pub async fn follow(&self) {
        let changes = &self.list_server.changes;
        if self.list.is_own(self.store.keys()) {
            return std::future::pending().await;
        }
        let changed = Arc::new(Notify::new());
        let was_written = Arc::new(AtomicBool::new(false));
        let _listener = changes.listen_for_hints(
            vec![Interest::key(self.list.key.clone(), &[KeyType::List])],
            {
                let changed = changed.clone();
                let was_written = was_written.clone();
                move |hint| {
                    was_written.fetch_or(hint.write == Write::Value, Relaxed);
                    changed.notify_one();
                }
            },
        );
        let mut last_read = LastRead::default();
        let mut failing_since = None;
        loop {
            let outcome = self.catch_up(&mut last_read, was_written.swap(false, Relaxed)).await;
            // No device can be heard while the list cannot be read.
            let is_unreadable = outcome.as_ref().is_err_and(|error| error.cause != Cause::Denied);
            let from = match is_unreadable {
                true => Some(*failing_since.get_or_insert_with(now_ms)),
                false => failing_since.take(),
            };
            if let Some(from) = from {
                self.devices.fleet.note_gap(Gap { from, until: now_ms() });
            }
            match outcome {
                Ok(true) => _ = timeout(READ_EVERY, changed.notified()).await,
                Ok(false) => {}
                Err(error) if error.cause == Cause::Denied => {
                    // A wall that only shows the list needs no permission to write.
                    if !self.rules.borrow().catalog.is_empty() {
                        self.note_failure(&error);
                    }
                    sleep(PAUSE_WHEN_DENIED).await;
                }
                Err(error) => {
                    // The header tells of an outage already.
                    if error.cause == Cause::WrongType {
                        self.note_failure(&error);
                    }
                    _ = timeout(READ_EVERY, changed.notified()).await;
                }
            }
            sleep(PACE).await;
        }
    }

    fn note_failure(&self, error: &Error) {
        self.note(&message!("its items reach no device and raise no alarm: {error}", error));
    }

    fn note(&self, cause: &Message) {
        self.rejections.note(Some(&self.list.key.to_string()), cause);
    }

    /// Returns false if it must be called again at once.
    async fn catch_up(&self, last_read: &mut LastRead, was_written: bool) -> Result<bool> {
        let stored = self.store.bookmark(self.list).await?;
        let shared =
            Bookmark::decode(&stored.bytes[..]).ok().filter(|_| !stored.version.is_empty());
        if let Some(unfinished) = shared.as_ref().filter(|bookmark| !bookmark.unmerged.is_empty()) {
            self.merge(unfinished, &stored.version).await?;
            return Ok(false);
        }
        // The list is read after the bookmark, so that it cannot be the older of the two.
        let started = now_ms();
        let moved = match shared.as_ref().or(last_read.bookmark.as_ref()) {
            Some(bookmark) => self.advance(bookmark, last_read.read_at, was_written).await?,
            // What is there already is of unknown age.
            None => Advance {
                bookmark: Bookmark::default().moved_to(&self.read_newest(REMEMBERED).await?),
                may_lack_some: false,
            },
        };
        let Advance { bookmark, may_lack_some } = moved;
        if shared.as_ref() != Some(&bookmark) {
            let bytes = bookmark.encode_to_vec();
            let Some(version) =
                self.store.save_bookmark(self.list, &stored.version, &bytes).await?
            else {
                return Ok(false);
            };
            if may_lack_some {
                self.note(&message!(
                    "more items may have come than the list holds, so devices and alarms may have \
                     missed some: let the program that writes it keep more"
                ));
            }
            if !bookmark.unmerged.is_empty() {
                self.merge(&bookmark, &version).await?;
            }
        }
        last_read.bookmark = Some(bookmark.merged());
        last_read.read_at = started;
        Ok(true)
    }

    /// Reads the list as far back as the bookmark.
    async fn advance(
        &self,
        bookmark: &Bookmark,
        read_at: i64,
        was_written: bool,
    ) -> Result<Advance> {
        let was_written = was_written && now_ms() - bookmark.arrival > HINT_DELAY_MS;
        let mut snapshot = self.read_newest(DEPTHS[0]).await?;
        let mut new_items = bookmark.new_items_in(&snapshot, was_written);
        for depth in &DEPTHS[1..] {
            let is_certain =
                new_items.lines_up && new_items.places.len() + REMEMBERED <= snapshot.items.len();
            if snapshot.items.len() as u64 >= snapshot.length || is_certain {
                break;
            }
            snapshot = match self.read_newest(*depth).await {
                Err(error) if error.cause == Cause::Limit => break,
                deeper => deeper?,
            };
            new_items = bookmark.new_items_in(&snapshot, was_written);
        }
        let count = new_items.places.len();
        let is_cut_short = count == snapshot.items.len() && (count as u64) < snapshot.length;
        let mut moved = bookmark.moved_to(&snapshot);
        if count > 0 {
            let now = now_ms();
            // Arrivals rise, even if another instance's clock is a little ahead.
            let next = Some(bookmark.arrival + 1).filter(|next| *next < now + MAX_CLOCK_LEAD_MS);
            moved.arrival = now.max(next.unwrap_or(now));
            moved.late = now - read_at.max(bookmark.arrival) > LATE_AFTER_MS;
            moved.unmerged = new_items
                .places
                .iter()
                .rev()
                .map(|at| std::mem::take(&mut snapshot.items[*at]))
                .collect();
        }
        Ok(Advance { bookmark: moved, may_lack_some: new_items.may_lack_some || is_cut_short })
    }

    async fn read_newest(&self, depth: usize) -> Result<ListSnapshot> {
        let mut list = ReadingsList { length: depth, ..self.list.clone() };
        let store = &self.list_server.store;
        let mut newest = store.length_and_newest(&list).await?;
        if newest.total == 0 {
            list.key = list.key.java_twin();
            newest = unless_denied(store.length_and_newest(&list).await)?;
        }
        Ok(ListSnapshot::of(newest.items, newest.total))
    }

    /// Merges the items that the bookmark holds, and then takes them off it.
    async fn merge(&self, bookmark: &Bookmark, version: &str) -> Result<()> {
        let rules = self.rules.borrow().clone();
        let mut waiting = ReadingBuffer::default();
        let failures = Failures::default();
        offload::at_once(bookmark.unmerged.iter().map(Vec::len).sum(), || {
            let mut context = MergeContext::of(&rules);
            for item in &bookmark.unmerged {
                let Decoded { readings, failed, .. } = self.decode(item, bookmark.arrival, &rules);
                for reading in readings {
                    let reading = Reading { late: bookmark.late, ..reading };
                    if let Err(device) = waiting.add(
                        reading,
                        Arrival { at: bookmark.arrival, session: 0 },
                        true,
                        &mut context,
                    ) {
                        self.devices.note_crowded(device);
                    }
                }
                for metric in failed {
                    failures.add(metric, waiting.next_arrival_us(bookmark.arrival));
                }
            }
        });
        // Each reading took a microsecond of its own, and later items must come after them all.
        let arrival = waiting.next_arrival_us(bookmark.arrival) / 1000;
        self.devices.merge_now(waiting.take()).await?;
        failures.save(failures.waiting(), &self.devices.fleet).await?;
        let mut merged = bookmark.merged();
        merged.arrival = arrival;
        self.store.save_bookmark(self.list, version, &merged.encode_to_vec()).await.map(drop)
    }

    fn decode(&self, item: &[u8], arrival: i64, rules: &Rules) -> Decoded {
        if self.list.writable && is_keywalls_own(item) {
            return Decoded::default();
        }
        let name = self.list.key.to_string();
        let message = Incoming {
            payload: item,
            list: Some(&name),
            encoding: self.list.encoding,
            ..Incoming::default()
        };
        match rules.decoder.decode(message) {
            Ok(decoded) => {
                decoded.faults.iter().take(1).for_each(|fault| self.note(fault));
                self.originals.keep(&message, arrival, &decoded.readings);
                decoded
            }
            Err(cause) => {
                self.note(&cause);
                Decoded::default()
            }
        }
    }
}

/// A bookmark that was moved to the list's newest item.
struct Advance {
    bookmark: Bookmark,
    may_lack_some: bool,
}

/// With `--readings-write`, the list also holds what intake has given to the devices already. Such
/// an item is written exactly as keywall writes a reading, with its time or as late.
fn is_keywalls_own(item: &[u8]) -> bool {
    serde_json::from_slice::<OwnItem>(item).is_ok_and(|own| {
        (own.ts.is_some() || own.late) && serde_json::to_vec(&own).is_ok_and(|text| text == item)
    })
}

/// A `Reading` as it is written, read with no mapping in between.
#[derive(Serialize, Deserialize)]
struct OwnItem<'a> {
    device: String,
    metric: String,
    #[serde(borrow)]
    value: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ts: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    late: bool,
}

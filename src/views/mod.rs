//! Page views: counted in memory on the request path, and flushed to Redis each second.
//!
//! Invariant: a view that has reached Redis is counted exactly once. A batch has a number and never
//! changes once it has been tried, so Redis recognises a retry.

mod flusher;

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use regex_lite::Regex;
use serde::Deserialize;

use crate::base::metrics::METRICS;
use crate::base::{Message, message, now_ms};
pub use flusher::Flusher;

/// Room for 256 characters of any script.
pub const MAX_ID_BYTES: usize = 1024;
/// Of the ids that wait for Redis.
const MAX_WAITING_BYTES: usize = 64 << 20;
/// Redis keeps the series no longer than this.
const MAX_MINUTES: usize = 3 * 24 * 60;

/// The `[views]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub allow: Option<Pattern>,
    pub names: BTreeMap<String, String>,
    pub public: bool,
}

/// A regular expression that must match a whole id.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).and_then(|_| Regex::new(&format!("^(?:{text})$"))).map(Self)
    }
}

/// Refuses a page id that is malformed, or that `views.allow` does not match.
pub fn check_id(id: &str, allow: Option<&Pattern>) -> Result<(), Message> {
    if id.is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        Err(message!(
            "a page id has 1 to {MAX_ID_BYTES} bytes and no control character",
            MAX_ID_BYTES
        ))
    } else if allow.is_some_and(|pattern| !pattern.0.is_match(id)) {
        Err(message!("the page id {id:?} does not match views.allow", id))
    } else {
        Ok(())
    }
}

/// Counts the views that have not been handed to the flusher yet.
pub struct Counter {
    waiting: Mutex<Waiting>,
    max_waiting_pages: usize,
}

/// The views in memory, by page and by minute.
#[derive(Default)]
struct Waiting {
    pages: HashMap<String, u64>,
    id_bytes: usize,
    /// Views by the minute they came in, so that an outage does not move them.
    minutes: BTreeMap<i64, u64>,
}

impl Counter {
    pub fn new(max_waiting_pages: usize) -> Self {
        Self { waiting: Mutex::default(), max_waiting_pages }
    }

    /// Counts all of `views`, each a page id and a count. If they do not all fit, it counts none.
    pub fn add(&self, views: &[(impl AsRef<str>, u64)]) -> Result<(), Message> {
        let mut waiting = self.waiting.lock();
        let room = self.max_waiting_pages.saturating_sub(waiting.pages.len());
        let is_new = |(id, _): &&(_, u64)| !waiting.pages.contains_key(AsRef::<str>::as_ref(id));
        if views.len() > room && views.iter().filter(is_new).count() > room {
            return Err(message!(
                "views of {} pages are waiting for Redis, and limits.waiting_pages allows {}",
                waiting.pages.len(),
                self.max_waiting_pages
            ));
        }
        let has_room = |ids: usize| waiting.id_bytes + ids <= MAX_WAITING_BYTES;
        let id_bytes = |(id, _): &(_, u64)| AsRef::<str>::as_ref(id).len();
        if !has_room(views.iter().map(id_bytes).sum())
            && !has_room(views.iter().filter(is_new).map(id_bytes).sum())
        {
            let limit = MAX_WAITING_BYTES >> 20;
            return Err(message!("{limit} MiB of page ids are waiting for Redis", limit));
        }
        let mut sum = 0;
        for (id, count) in views.iter().filter(|(_, count)| *count > 0) {
            match waiting.pages.get_mut(id.as_ref()) {
                Some(total) => *total += count,
                None => {
                    waiting.id_bytes += id.as_ref().len();
                    waiting.pages.insert(id.as_ref().to_owned(), *count);
                }
            }
            sum += count;
        }
        if sum > 0 {
            *waiting.minutes.entry(now_ms() / 60_000).or_default() += sum;
        }
        if waiting.minutes.len() > MAX_MINUTES {
            waiting.minutes.pop_first();
        }
        METRICS.views_accepted.inc_by(sum);
        METRICS.views_waiting.inc_by(sum as i64);
        Ok(())
    }

    /// Drops a page's views that are still in memory.
    pub fn forget(&self, id: &str) -> bool {
        let dropped = self.waiting.lock().pages.remove(id);
        METRICS.views_waiting.dec_by(dropped.unwrap_or(0) as i64);
        dropped.is_some()
    }
}

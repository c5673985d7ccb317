//! The last message on each recent topic, for the console.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::base::{Message, Reading, natural_order};
use crate::decode::{Decoded, Incoming, sparkplug};

/// Twice this many are held, since the older half is dropped at once.
const TOPICS_IN_A_HALF: usize = 250;
const MAX_TOPIC_BYTES: usize = 1024;
pub const KEPT_PAYLOAD_BYTES: usize = 32 << 10;
const KEPT_READINGS: usize = 100;

/// The last message on one topic, and how many the topic has had.
#[derive(Clone, Default)]
pub struct LastMessage {
    /// At most `KEPT_PAYLOAD_BYTES` of it.
    pub payload: Vec<u8>,
    pub bytes: usize,
    pub at: i64,
    pub count: u64,
    pub is_retained: bool,
    /// How many readings it gave when it came.
    pub readings: usize,
    pub rejection: Option<Message>,
    /// Its readings, if it cannot be decoded again: it is cut short, or needs the Sparkplug births
    /// of its time.
    pub kept_readings: Option<Vec<Reading>>,
}

/// The last message on each of a few hundred topics.
#[derive(Default)]
pub struct Recent(Mutex<Halves>);

/// The topics in two generations, so that the stalest can be dropped at once.
#[derive(Default)]
struct Halves {
    newer: HashMap<String, LastMessage>,
    older: HashMap<String, LastMessage>,
}

impl Recent {
    /// With no outcome, the message was a retained one.
    pub(super) fn note(&self, message: &Incoming, outcome: Option<Result<&Decoded, &Message>>) {
        let Some(topic) = message.topic.filter(|topic| topic.len() <= MAX_TOPIC_BYTES) else {
            return;
        };
        let Halves { newer, older } = &mut *self.0.lock();
        let last = match newer.get_mut(topic) {
            Some(last) => last,
            None => {
                let earlier = older.remove(topic).unwrap_or_default();
                if newer.len() >= TOPICS_IN_A_HALF {
                    std::mem::swap(newer, older);
                    newer.clear();
                }
                newer.entry(topic.to_owned()).or_insert(earlier)
            }
        };
        let readings = outcome.and_then(Result::ok).map_or(&[][..], |decoded| &decoded.readings);
        last.payload.clear();
        last.payload.extend(&message.payload[..message.payload.len().min(KEPT_PAYLOAD_BYTES)]);
        last.bytes = message.payload.len();
        last.at = message.arrival.unwrap_or_default();
        last.count += 1;
        last.is_retained = outcome.is_none();
        last.readings = readings.len();
        last.rejection = outcome.and_then(Result::err).cloned();
        last.kept_readings = (last.bytes > KEPT_PAYLOAD_BYTES
            || sparkplug::Topic::parse(topic).is_some())
        .then(|| readings.iter().take(KEPT_READINGS).cloned().collect());
    }

    /// Describes each topic, in the order of their names.
    pub fn topics<T>(&self, describe: impl Fn(&str, &LastMessage) -> T) -> Vec<T> {
        let halves = self.0.lock();
        let mut all: Vec<_> = halves.newer.iter().chain(&halves.older).collect();
        all.sort_by_cached_key(|(topic, _)| natural_order(topic));
        all.into_iter().map(|(topic, last)| describe(topic, last)).collect()
    }

    pub fn last_on(&self, topic: &str) -> Option<LastMessage> {
        let halves = self.0.lock();
        halves.newer.get(topic).or_else(|| halves.older.get(topic)).cloned()
    }
}

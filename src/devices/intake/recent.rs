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

#[derive(Clone, Default)]
pub struct LastMessage {
    /// At most `KEPT_PAYLOAD_BYTES` of it.
    pub payload: Vec<u8>,
    pub bytes: usize,
    pub at: i64,
    pub count: u64,
    pub is_retained: bool,
    /// What it gave as it came.
    pub readings: usize,
    pub rejection: Option<Message>,
    /// Of one that cannot be decoded again: it is cut short, or needs the Sparkplug births of its time.
    pub kept_readings: Option<Vec<Reading>>,
}

#[derive(Default)]
pub struct Recent(Mutex<[HashMap<String, LastMessage>; 2]>);

impl Recent {
    /// With no outcome, the message was a retained one.
    pub(super) fn note(&self, message: &Incoming, outcome: Option<Result<&Decoded, &Message>>) {
        let Some(topic) = message.topic.filter(|topic| topic.len() <= MAX_TOPIC_BYTES) else {
            return;
        };
        let [newer, older] = &mut *self.0.lock();
        let heard = match newer.get_mut(topic) {
            Some(heard) => heard,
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
        heard.payload.clear();
        heard.payload.extend(&message.payload[..message.payload.len().min(KEPT_PAYLOAD_BYTES)]);
        (heard.bytes, heard.at, heard.count) =
            (message.payload.len(), message.arrival.unwrap_or_default(), heard.count + 1);
        (heard.is_retained, heard.readings) = (outcome.is_none(), readings.len());
        heard.rejection = outcome.and_then(Result::err).cloned();
        heard.kept_readings = (heard.bytes > KEPT_PAYLOAD_BYTES
            || sparkplug::Topic::parse(topic).is_some())
        .then(|| readings.iter().take(KEPT_READINGS).cloned().collect());
    }

    /// By their names.
    pub fn topics<T>(&self, describe: impl Fn(&str, &LastMessage) -> T) -> Vec<T> {
        let halves = self.0.lock();
        let mut all: Vec<_> = halves.iter().flatten().collect();
        all.sort_by_cached_key(|(topic, _)| natural_order(topic));
        all.into_iter().map(|(topic, heard)| describe(topic, heard)).collect()
    }

    pub fn last_on(&self, topic: &str) -> Option<LastMessage> {
        self.0.lock().iter().find_map(|half| half.get(topic)).cloned()
    }
}

//! Tells the log, once for each topic, what its messages lose.

use std::collections::HashMap;

use parking_lot::Mutex;
use tracing::warn;

use crate::decode::{Decoded, Decoder, HoursOff};
use crate::model::{clip, digest};

/// A topic is remembered only once it has something wrong with it.
const MAX_TOPICS: usize = 1000;
/// One message that is whole hours old may be a replay.
const STEADY_AFTER: u8 = 3;
const MAX_TOPIC_BYTES: usize = 300;

#[derive(Default)]
pub struct Findings(Mutex<HashMap<u64, Told>>);

#[derive(Default)]
struct Told {
    of_loss: bool,
    /// With the number of messages in a row that showed it.
    clock: Option<(HoursOff, u8)>,
    of_clock: bool,
}

impl Findings {
    pub fn note(&self, topic: &str, decoded: &Decoded, arrival: i64, decoder: &Decoder) {
        let off = decoded.local_time.and_then(|time| HoursOff::between(time, arrival));
        let warning = decoded.warning();
        if warning.is_none() && off.is_none() {
            return;
        }
        let (mut topics, key) = (self.0.lock(), digest(topic));
        if !topics.contains_key(&key) {
            match topics.len() {
                ..MAX_TOPICS => {}
                MAX_TOPICS => warn!("over {MAX_TOPICS} topics have warnings; no more are logged"),
                _ => return,
            }
        }
        let (told, topic) = (topics.entry(key).or_default(), clip(topic, MAX_TOPIC_BYTES));
        if let Some(warning) = warning.filter(|_| !std::mem::replace(&mut told.of_loss, true)) {
            let outcome = if decoded.had_values { "is in doubt" } else { "gives no reading" };
            warn!("the topic {topic:?} {outcome}: {warning}");
        }
        let in_a_row = told.clock.filter(|(known, _)| Some(*known) == off).map_or(0, |run| run.1);
        told.clock = off.map(|off| (off, STEADY_AFTER.min(in_a_row + 1)));
        if let (Some((off, STEADY_AFTER)), false) = (told.clock, told.of_clock) {
            told.of_clock = true;
            warn!("the clock on {topic:?} is {off}: {}", decoder.zone_advice(topic, off));
        }
    }
}

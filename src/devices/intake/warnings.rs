//! Warns in the log, once for each topic, of messages that lose values or have a clock in another
//! zone.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use tracing::warn;

use crate::base::{ToMessage, clip, digest};
use crate::decode::{Decoded, Decoder, HoursOff};

/// A topic is remembered only once it has something wrong with it.
const MAX_TOPICS: usize = 1000;
/// One message that is whole hours old may be a replay.
const STEADY_AFTER: u8 = 3;
const MAX_TOPIC_BYTES: usize = 300;
/// This many ids on a topic, none of them twice, more likely count messages than name senders.
const CHANGING_AFTER: usize = 100;

/// What has been logged of each topic, by a digest of its name.
#[derive(Default)]
pub struct TopicWarnings {
    logged: Mutex<HashMap<u64, Logged>>,
    /// The ids that named a device on each topic, or `None` once it is clear what they are.
    ids: Mutex<HashMap<u64, Option<HashSet<u64>>>>,
}

/// Which warnings one topic has had.
#[derive(Default)]
struct Logged {
    of_loss: bool,
    /// By how much the last messages' clock was off, and how many in a row showed that.
    hours_off: Option<HoursOff>,
    in_a_row: u8,
    of_clock: bool,
    of_gap: bool,
}

impl TopicWarnings {
    pub fn note(&self, topic: &str, decoded: &Decoded, arrival: i64, decoder: &Decoder) {
        if decoded.naming_id.is_some_and(|id| self.ids_keep_changing(topic, id)) {
            warn!(
                "{CHANGING_AFTER} messages on {:?} each had a new `id`, and each made a device: \
                 if it numbers the messages, set `device` in a [[mapping]]",
                clip(topic, MAX_TOPIC_BYTES)
            );
        }
        let off = decoded.local_time.and_then(|time| HoursOff::between(time, arrival));
        let warning = decoded.warning();
        let is_sound = warning.is_none() && off.is_none() && decoded.out_of_sequence.is_none();
        if is_sound && decoded.local_time.is_none() {
            return;
        }
        let mut topics = self.logged.lock();
        let key = digest(topic);
        if !topics.contains_key(&key) {
            match topics.len() {
                _ if is_sound => return,
                ..MAX_TOPICS => {}
                MAX_TOPICS => warn!("over {MAX_TOPICS} topics have warnings; no more are logged"),
                _ => return,
            }
        }
        let logged = topics.entry(key).or_default();
        let topic = clip(topic, MAX_TOPIC_BYTES);
        if let Some(warning) = warning.filter(|_| !std::mem::replace(&mut logged.of_loss, true)) {
            let outcome = if decoded.had_values { "is in doubt" } else { "gives no reading" };
            warn!("the topic {topic:?} {outcome}: {}", warning.to_message());
        }
        if decoded.out_of_sequence.is_some() && !std::mem::replace(&mut logged.of_gap, true) {
            warn!("Sparkplug messages were missed before one on {topic:?}: its `seq` skips");
        }
        let earlier_in_a_row = if logged.hours_off == off { logged.in_a_row } else { 0 };
        logged.hours_off = off;
        logged.in_a_row = STEADY_AFTER.min(earlier_in_a_row + 1);
        if let Some(off) = off
            && logged.in_a_row == STEADY_AFTER
            && !logged.of_clock
        {
            logged.of_clock = true;
            let advice = decoder.zone_advice(topic, off);
            warn!("the clock on {topic:?} is {}: {advice}", off.to_message());
        }
    }

    /// Whether the topic has now brought many ids and none twice. It is true at most once for a
    /// topic.
    fn ids_keep_changing(&self, topic: &str, id: u64) -> bool {
        let mut topics = self.ids.lock();
        let key = digest(topic);
        if topics.len() >= MAX_TOPICS && !topics.contains_key(&key) {
            return false;
        }
        let watched = topics.entry(key).or_insert_with(|| Some(HashSet::new()));
        let Some(ids) = watched else { return false };
        let is_new = ids.insert(id);
        let is_many = ids.len() >= CHANGING_AFTER;
        if !is_new || is_many {
            *watched = None;
        }
        is_many
    }
}

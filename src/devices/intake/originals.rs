//! The messages that the devices' latest values came from, kept so that a new mapping can be
//! checked against them. A topic has several if its messages name different devices or metrics.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::{Encoding, Message, Reading};
use crate::decode::{Incoming, sparkplug};

/// Twice this much is held, since the older half is dropped at once.
const BYTES_IN_A_HALF: usize = 8 << 20;
/// About what an entry takes beside its texts.
const OVERHEAD_BYTES: usize = 160;

/// A message as it came.
pub struct Original {
    /// Its topic, or the list that held it.
    origin: String,
    is_listed: bool,
    encoding: Encoding,
    payload: Vec<u8>,
    /// The `?device=` of an HTTP post.
    device: Option<String>,
    pub arrival: i64,
    pub unread: Mutex<Option<Unread>>,
}

/// The values of a message that still stand, although the present mappings fail to read them.
#[derive(Clone)]
pub struct Unread {
    pub readings: Vec<Reading>,
    /// What the mappings that did read them failed on, which is thus no slip.
    pub known_failures: BTreeSet<Message>,
}

/// The last message for each topic and set of values, as far as there is room.
#[derive(Default)]
pub struct Originals(Mutex<Halves>);

/// The kept messages in two generations, each keyed by a digest of the topic, the devices and the
/// metrics.
#[derive(Default)]
struct Halves {
    newer: HashMap<u64, Arc<Original>>,
    newer_bytes: usize,
    older: HashMap<u64, Arc<Original>>,
}

impl Original {
    pub fn message(&self) -> Incoming<'_> {
        Incoming {
            payload: &self.payload,
            topic: Some(&*self.origin).filter(|_| !self.is_listed),
            list: Some(&*self.origin).filter(|_| self.is_listed),
            encoding: self.encoding,
            device: self.device.as_deref(),
            arrival: Some(self.arrival).filter(|_| !self.is_listed),
            ..Incoming::default()
        }
    }

    fn bytes(&self) -> usize {
        let device_bytes = self.device.as_ref().map_or(0, String::len);
        OVERHEAD_BYTES + self.origin.len() + self.payload.len() + device_bytes
    }
}

impl Originals {
    pub fn keep(&self, message: &Incoming, arrival: i64, readings: &[Reading]) {
        // No mapping covers a message with no topic or list, and Sparkplug needs the births of its time.
        let Some(origin) = message.topic.or(message.list) else { return };
        if readings.is_empty() || message.topic.and_then(sparkplug::Topic::parse).is_some() {
            return;
        }
        let mut hasher = DefaultHasher::new();
        origin.hash(&mut hasher);
        for reading in readings {
            (&reading.device, &reading.metric).hash(&mut hasher);
        }
        let original = Original {
            origin: origin.to_owned(),
            is_listed: message.topic.is_none(),
            encoding: message.encoding,
            payload: message.payload.to_vec(),
            device: message.device.map(String::from),
            arrival,
            unread: Mutex::default(),
        };
        self.0.lock().insert(hasher.finish(), original);
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<Arc<Original>> {
        let halves = self.0.lock();
        let mut all = Vec::from_iter(halves.older.values().chain(halves.newer.values()).cloned());
        drop(halves);
        all.sort_by_key(|original| original.arrival);
        all
    }
}

impl Halves {
    fn insert(&mut self, key: u64, original: Original) {
        self.older.remove(&key);
        self.newer_bytes += original.bytes();
        if let Some(replaced) = self.newer.insert(key, Arc::new(original)) {
            self.newer_bytes -= replaced.bytes();
        }
        if self.newer_bytes > BYTES_IN_A_HALF {
            self.older = std::mem::take(&mut self.newer);
            self.newer_bytes = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Value;

    #[test]
    fn a_gateway_has_one_message_for_each_device_within_the_limit() {
        let originals = Originals::default();
        let payload = vec![b' '; 1 << 20];
        let hear = |device: usize| {
            let reading = Reading {
                device: device.to_string(),
                metric: "t".into(),
                value: Value::Number(1.into()),
                unit: None,
                ts: None,
                late: false,
            };
            let message = Incoming { payload: &payload, topic: Some("gw"), ..Incoming::default() };
            originals.keep(&message, 0, &[reading]);
        };
        (0..50).for_each(|turn| hear(turn % 3));
        assert_eq!(originals.all().len(), 3);
        (0..50).for_each(hear);
        assert!((8..=16).contains(&originals.all().len()));
    }
}

//! What Sparkplug births have declared, since later messages give only an alias or a name.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::Topic;

/// Of all nodes together, where each node and each device counts as one more.
pub const MAX_DECLARED: usize = 250_000;

/// What the births so far have declared, shared by all messages of one connection.
#[derive(Default)]
pub struct Births(Mutex<Nodes>);

/// Every node that has sent a birth, by `GROUP/NODE`.
#[derive(Default)]
pub(super) struct Nodes {
    by_name: HashMap<String, Node>,
    size: usize,
}

/// One edge node, with its own birth and those of its devices.
#[derive(Default)]
struct Node {
    /// `bdSeq`, which a death repeats.
    session: Option<u64>,
    /// Of its latest message.
    seq: Option<u8>,
    /// The node's own birth is under "".
    births: HashMap<String, Birth>,
}

/// The metrics that one birth declared.
#[derive(Default)]
pub(super) struct Birth {
    pub by_alias: HashMap<u64, Arc<Declared>>,
    pub by_name: HashMap<String, Arc<Declared>>,
}

/// What a birth says of one metric.
pub(super) struct Declared {
    pub name: String,
    pub datatype: Option<u32>,
    pub unit: Option<String>,
}

impl Births {
    /// For when messages may have been missed, since a new birth can give an alias another meaning.
    pub fn forget(&self) {
        *self.0.lock() = Nodes::default();
    }

    /// For a message that cannot be read. If it is a birth, the aliases before it are void.
    pub fn miss(&self, topic: &str) {
        if let Some(topic) = Topic::parse(topic).filter(|topic| topic.event() == Some("BIRTH")) {
            let (node, device) = topic.node_and_device();
            self.lock().remove_birth(&node, &device);
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Nodes> {
        self.0.lock()
    }
}

impl Birth {
    fn size(&self) -> usize {
        1 + self.by_name.len().max(self.by_alias.len())
    }
}

impl Nodes {
    pub fn birth(&self, node: &str, device: &str) -> Option<&Birth> {
        self.by_name.get(node)?.births.get(device)
    }

    pub fn session(&self, node: &str) -> Option<u64> {
        self.by_name.get(node)?.session
    }

    /// Notes a message's `seq`, which wraps at 256, and returns whether any were skipped.
    pub fn skips(&mut self, node: &str, seq: Option<u64>) -> bool {
        let Some((node, seq)) = self.by_name.get_mut(node).zip(seq) else { return false };
        node.seq.replace(seq as u8).is_some_and(|last| (seq as u8).wrapping_sub(last) > 1)
    }

    /// A node's birth ends those of its devices. Returns whether there was room.
    pub fn declare(
        &mut self,
        node: &str,
        device: &str,
        session: Option<u64>,
        birth: Birth,
    ) -> bool {
        self.remove_birth(node, device);
        if self.size + birth.size() > MAX_DECLARED {
            return false;
        }
        self.size += birth.size();
        let node = self.by_name.entry(node.to_owned()).or_default();
        node.session = node.session.or(session);
        node.births.insert(device.to_owned(), birth);
        true
    }

    /// Forgets a device's birth or, with no device, all those of the node.
    pub fn remove_birth(&mut self, node: &str, device: &str) {
        let Some(Node { births, .. }) = self.by_name.get_mut(node) else { return };
        self.size -= match device {
            "" => births.drain().map(|(_, birth)| birth.size()).sum(),
            _ => births.remove(device).map_or(0, |birth| birth.size()),
        };
        if births.is_empty() {
            self.by_name.remove(node);
        }
    }
}

//! Decides when a message is acknowledged, and recognises one that the broker sends again.
//!
//! A message that is not yet acknowledged survives keywall's death. But a broker sends only so many
//! of those, so while Redis is away only the newest are held back, and the rest rely on memory.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};

use super::Delivery;

/// One less than the smallest default window, which is RabbitMQ's.
const MOST_HELD: usize = 9;
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub struct Receipts {
    /// The writer's number for the last reading taken.
    pub last_number: u64,
    /// Each packet id, with the writer's number that it waits for.
    owed: VecDeque<(u16, u64)>,
    /// A digest of each of the last messages.
    seen: VecDeque<u64>,
    hasher: RandomState,
}

impl Receipts {
    /// Remembers the message, and says whether it has come before.
    pub fn is_repeat(&mut self, delivery: &Delivery) -> bool {
        let Delivery { packet_id: Some(id), topic, payload, .. } = delivery else { return false };
        let digest = self.hasher.hash_one((id, topic, payload));
        if delivery.is_resent && self.seen.contains(&digest) {
            return true;
        }
        if self.seen.len() == REMEMBERED {
            self.seen.pop_front();
        }
        self.seen.push_back(digest);
        false
    }

    pub fn owe(&mut self, delivery: &Delivery) {
        let is_owed = |id| delivery.is_resent && self.owed.iter().any(|(owed, _)| *owed == id);
        if let Some(id) = delivery.packet_id.filter(|id| !is_owed(*id)) {
            self.owed.push_back((id, self.last_number));
        }
    }

    /// The ids to acknowledge now that the writer has reached `written`.
    pub fn take_due(&mut self, written: u64) -> Vec<u16> {
        let stored = self.owed.partition_point(|(_, number)| *number <= written);
        let due = stored.max(self.owed.len().saturating_sub(MOST_HELD));
        self.owed.drain(..due).map(|(id, _)| id).collect()
    }

    /// The number at which nothing will be held any more.
    pub fn awaited(&self) -> Option<u64> {
        self.owed.back().map(|(_, number)| *number)
    }

    /// A new connection is sent again whatever was owed.
    pub fn forget_owed(&mut self) {
        self.owed.clear();
    }
}

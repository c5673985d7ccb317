//! Decides when a message is acknowledged, and recognises one that the broker sends again.
//!
//! A message that is not yet acknowledged survives keywall's death. But a broker sends only so many
//! of those, so while Redis is away only the newest are held back, and the rest rely on memory.

use std::collections::VecDeque;

use super::Delivery;
use crate::devices::intake::unacknowledged::Fingerprint;

/// One less than the smallest default window, which is RabbitMQ's.
const MOST_HELD: usize = 9;
const REMEMBERED: usize = 1024;

/// The messages that wait for their acknowledgement, and those that the broker may send again.
#[derive(Default)]
pub struct Acks {
    /// The writer's number for the last reading taken.
    pub last_number: u64,
    pending: VecDeque<PendingAck>,
    /// The messages that were unacknowledged when the connection was lost. The broker sends them
    /// again first.
    expected: VecDeque<Fingerprint>,
    /// The packet id and fingerprint of each of the last messages.
    seen: VecDeque<(u16, Fingerprint)>,
}

/// A message that has not been acknowledged yet.
struct PendingAck {
    packet_id: u16,
    fingerprint: Option<Fingerprint>,
    /// The writer's number that it waits for.
    number: u64,
}

impl Acks {
    /// Remembers the message, and says whether it has come before.
    pub fn is_repeat(&mut self, delivery: &Delivery, fingerprint: Fingerprint) -> bool {
        let seen = (delivery.packet_id.unwrap_or_default(), fingerprint);
        let is_marked = delivery.is_resent && self.seen.contains(&seen);
        // Not every broker keeps a message's packet id, or marks it as sent before.
        let is_expected = self.expected.front() == Some(&fingerprint);
        if is_expected {
            self.expected.pop_front();
        }
        if self.seen.len() == REMEMBERED {
            self.seen.pop_front();
        }
        self.seen.push_back(seen);
        is_marked || is_expected
    }

    pub fn add_pending(&mut self, delivery: &Delivery, fingerprint: Option<Fingerprint>) {
        let is_pending =
            |id| delivery.is_resent && self.pending.iter().any(|pending| pending.packet_id == id);
        if let Some(packet_id) = delivery.packet_id.filter(|id| !is_pending(*id)) {
            self.pending.push_back(PendingAck { packet_id, fingerprint, number: self.last_number });
        }
    }

    /// The ids to acknowledge now that the writer has reached `written`.
    pub fn take_due(&mut self, written: u64) -> Vec<u16> {
        let stored = self.pending.partition_point(|pending| pending.number <= written);
        let due = stored.max(self.pending.len().saturating_sub(MOST_HELD));
        self.pending.drain(..due).map(|pending| pending.packet_id).collect()
    }

    /// How many messages have been taken, and will come again if keywall stops now.
    pub fn unacknowledged(&self) -> usize {
        self.pending.len() + self.expected.len()
    }

    /// The writer's number at which every message can be acknowledged.
    pub fn awaited(&self) -> Option<u64> {
        self.pending.back().map(|pending| pending.number)
    }

    /// Call at a new connection, whose backlog starts with whatever was unacknowledged.
    pub fn expect_pending_again(&mut self) {
        for fingerprint in self.pending.drain(..).rev().filter_map(|pending| pending.fingerprint) {
            self.expected.push_front(fingerprint);
        }
    }

    /// For when the backlog has ended, or there is none.
    pub fn expect_nothing(&mut self) {
        self.expected.clear();
    }
}

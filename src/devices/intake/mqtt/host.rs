//! keywall's part as a Sparkplug host application: deciding which nodes to ask for their births.

use std::collections::BTreeSet;
use std::time::Instant;

use super::nodes::KnownNodes;
use super::rebirths::{Expiry, MAX_NODES, Rebirths};
use crate::base::now_ms;
use crate::decode::Decoded;

/// What is known of the Sparkplug nodes. It outlasts a connection.
pub struct SparkplugHost<'a> {
    nodes: &'a KnownNodes,
    rebirths: Rebirths,
    /// The nodes to ask for their births at the next review, which comes after any backlog.
    distrusted: BTreeSet<String>,
}

impl<'a> SparkplugHost<'a> {
    pub fn new(nodes: &'a KnownNodes) -> Self {
        Self { nodes, rebirths: Rebirths::default(), distrusted: BTreeSet::new() }
    }

    /// Marks every node to be asked, for when any of their messages may have been missed.
    pub fn distrust_all(&mut self) {
        self.distrusted.extend(self.nodes.all());
    }

    /// Notes a node's birth, death or gap. A death in a late message is removed from `decoded`: a
    /// broker keeps a will for keywall, but not the birth that followed it, so only the node can
    /// tell whether it is still gone.
    pub fn note_message(&mut self, decoded: &mut Decoded, is_late: bool) {
        let Some(node) = &decoded.node else { return };
        self.nodes.add(node);
        if decoded.is_birth {
            self.rebirths.note_birth(node);
        }
        if decoded.death.as_ref() == Some(node) {
            if is_late && self.distrusted.len() < MAX_NODES {
                self.distrusted.extend(decoded.death.take());
                return;
            }
            self.rebirths.note_death(node);
        }
        if decoded.missed_birth.is_some() || decoded.out_of_sequence.is_some() {
            self.rebirths.request_birth(node.clone(), Instant::now());
        }
    }

    /// Decides which nodes to ask now, and returns those whose old values have expired.
    pub fn review(&mut self) -> Vec<Expiry> {
        let now = Instant::now();
        for node in
            std::mem::take(&mut self.distrusted).into_iter().chain(self.nodes.take_recalled())
        {
            // A millisecond early, since an answer may arrive within this one.
            self.rebirths.distrust(node, now_ms() - 1, now);
        }
        self.rebirths.review(now)
    }

    pub fn take_nodes_to_ask(&mut self) -> Vec<String> {
        self.rebirths.take_due()
    }
}

//! keywall's part as a Sparkplug host application: deciding which nodes to ask for their births.

use std::collections::BTreeSet;
use std::time::Instant;

use super::nodes::KnownNodes;
use super::rebirths::{Lapse, MAX_NODES, Rebirths};
use crate::base::now_ms;
use crate::decode::Decoded;

/// What is known of the nodes, which outlasts a connection.
pub struct SparkplugHost<'a> {
    nodes: &'a KnownNodes,
    rebirths: Rebirths,
    /// The nodes that are in doubt from the next review on, which comes after any backlog.
    suspects: BTreeSet<String>,
}

impl<'a> SparkplugHost<'a> {
    pub fn new(nodes: &'a KnownNodes) -> Self {
        Self { nodes, rebirths: Rebirths::default(), suspects: BTreeSet::new() }
    }

    /// For when any node's messages may have been missed.
    pub fn doubt_all(&mut self) {
        self.suspects.extend(self.nodes.all());
    }

    /// Takes a node's death out of a late message. A broker keeps a will for keywall, but not the
    /// birth that followed it, so only the node can tell whether it is still gone.
    pub fn hear(&mut self, decoded: &mut Decoded, is_late: bool) {
        let Some(node) = &decoded.node else { return };
        self.nodes.add(node);
        if decoded.is_birth {
            self.rebirths.note_birth(node);
        }
        if decoded.death.as_ref() == Some(node) {
            if is_late && self.suspects.len() < MAX_NODES {
                self.suspects.extend(decoded.death.take());
                return;
            }
            self.rebirths.note_death(node);
        }
        if decoded.missed_birth.is_some() || decoded.out_of_sequence.is_some() {
            self.rebirths.want(node.clone(), Instant::now());
        }
    }

    pub fn review(&mut self) -> Vec<Lapse> {
        let now = Instant::now();
        for node in std::mem::take(&mut self.suspects).into_iter().chain(self.nodes.take_recalled())
        {
            // A millisecond early, since an answer may arrive within this one.
            self.rebirths.doubt(node, now_ms() - 1, now);
        }
        self.rebirths.review(now)
    }

    pub fn take_nodes_to_ask(&mut self) -> Vec<String> {
        self.rebirths.take_due()
    }
}

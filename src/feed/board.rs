//! The latest message on each topic. There is no queue: a reader that falls behind skips ahead.

use std::collections::BTreeMap;

use bytes::Bytes;
use tokio::sync::watch;

use crate::model::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Panel(Name),
    Status,
}

#[derive(Default)]
pub struct Posts {
    /// Rises with every post.
    pub version: u64,
    /// Each message, with the version at which it was posted.
    pub latest: BTreeMap<Topic, (u64, Bytes)>,
}

#[derive(Default)]
pub struct Board(watch::Sender<Posts>);

impl Board {
    pub fn post(&self, topic: Topic, message: String) {
        self.0.send_modify(|posts| {
            posts.version += 1;
            posts.latest.insert(topic, (posts.version, message.into()));
        });
    }

    pub fn message(&self, topic: &Topic) -> Option<Bytes> {
        self.0.borrow().latest.get(topic).map(|(_, message)| message.clone())
    }

    pub fn subscribe(&self) -> watch::Receiver<Posts> {
        self.0.subscribe()
    }

    pub(super) fn keep_panels(&self, keep: impl Fn(&Name) -> bool) {
        let is_kept = |topic: &Topic| !matches!(topic, Topic::Panel(id) if !keep(id));
        self.0.send_modify(|posts| posts.latest.retain(|topic, _| is_kept(topic)));
    }
}

//! The latest message on each topic. There is no queue: a reader that falls behind skips ahead.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::watch;

use crate::base::Name;

/// Long enough for a frozen Redis to be named as the cause.
const FIRST_READ_PATIENCE: Duration = Duration::from_secs(4);

/// What a message is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    Panel(Name),
    Status,
}

/// The latest message on every topic.
#[derive(Default)]
pub struct Posts {
    /// Rises with every post.
    pub version: u64,
    /// Each message, with the version at which it was posted.
    pub latest: BTreeMap<Topic, (u64, Bytes)>,
}

/// Where feeds post, and sockets read.
#[derive(Default)]
pub struct Board {
    posts: watch::Sender<Posts>,
    /// The panels that a client has asked for by name.
    asked: watch::Sender<BTreeSet<Name>>,
}

impl Board {
    pub fn post(&self, topic: Topic, message: String) {
        self.posts.send_modify(|posts| {
            posts.version += 1;
            posts.latest.insert(topic, (posts.version, message.into()));
        });
    }

    pub fn message(&self, topic: &Topic) -> Option<Bytes> {
        self.posts.borrow().latest.get(topic).map(|(_, message)| message.clone())
    }

    pub fn subscribe(&self) -> watch::Receiver<Posts> {
        self.posts.subscribe()
    }

    /// Wakes those of these panels that nothing needed, and waits a while for their first messages.
    pub async fn ask_for(&self, panels: &[Name]) {
        self.asked.send_if_modified(|asked| {
            let before = asked.len();
            asked.extend(panels.iter().cloned());
            asked.len() > before
        });
        let topics = Vec::from_iter(panels.iter().cloned().map(Topic::Panel));
        let has_all = |posts: &Posts| topics.iter().all(|topic| posts.latest.contains_key(topic));
        let _ = tokio::time::timeout(FIRST_READ_PATIENCE, self.subscribe().wait_for(has_all)).await;
    }

    pub(super) fn was_asked_for(&self, panel: &Name) -> bool {
        self.asked.borrow().contains(panel)
    }

    pub(super) async fn until_asked_for(&self, panel: &Name) {
        let _ = self.asked.subscribe().wait_for(|asked| asked.contains(panel)).await;
    }

    pub(super) fn keep_asked(&self, keep: impl Fn(&Name) -> bool) {
        self.asked.send_modify(|asked| asked.retain(keep));
    }

    pub(super) fn keep_panels(&self, keep: impl Fn(&Name) -> bool) {
        let is_kept = |topic: &Topic| !matches!(topic, Topic::Panel(id) if !keep(id));
        self.posts.send_modify(|posts| posts.latest.retain(|topic, _| is_kept(topic)));
    }
}

//! The broadcaster: one task for each core, each writing the board's changes to its own sockets.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};
use tokio::task::{coop::unconstrained, yield_now};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_util::sync::CancellationToken;

use super::frame::{Frame, FrameBatch, Slot};
use super::pacing::{Pacing, Versioned};
use super::writer::SocketWriter;
use crate::base::now_ms;
use crate::panels::feed::protocol::ToClient;
use crate::panels::feed::{Board, Posts, Topic};

const BEAT_AFTER: Duration = Duration::from_secs(5);
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// A long broadcast lets the core's other tasks run this often.
const SOCKETS_PER_TURN: usize = 1024;

/// What a socket subscribes to, and the least time between a topic's messages in a flood.
#[derive(PartialEq, Eq, Hash)]
pub struct Subscription {
    pub topics: Vec<Topic>,
    pub pace: Duration,
}

/// What the hub asks of a shard.
enum Command {
    Join(Arc<SocketWriter>, Subscription),
    Resubscribe,
}

/// Sends each new post on the board to the sockets that subscribe to it.
#[derive(Clone)]
pub struct Hub {
    /// The connection limit bounds these queues.
    shards: Arc<[mpsc::UnboundedSender<Command>]>,
    joins: Arc<AtomicUsize>,
}

impl Hub {
    /// Closes every socket at `stop`.
    pub fn start(board: &Board, stop: &CancellationToken) -> Self {
        let start_shard = |_| {
            let (commands, inbox) = mpsc::unbounded_channel();
            let shard = Shard::default().run(board.subscribe(), inbox, stop.clone());
            // tokio's fairness budget would make writes fail as if the sockets were full.
            tokio::spawn(unconstrained(shard));
            commands
        };
        let cores = tokio::runtime::Handle::current().metrics().num_workers();
        Self { shards: (0..cores).map(start_shard).collect(), joins: Arc::default() }
    }

    pub(super) fn join(&self, writer: Arc<SocketWriter>, subscription: Subscription) {
        let shard = self.joins.fetch_add(1, Ordering::Relaxed) % self.shards.len();
        let _ = self.shards[shard].send(Command::Join(writer, subscription));
    }

    /// Closes every socket, asking its client to connect again.
    pub fn resubscribe_all(&self) {
        for shard in self.shards.iter() {
            let _ = shard.send(Command::Resubscribe);
        }
    }
}

/// One core's share of the sockets.
#[derive(Default)]
struct Shard {
    /// The board's version that has been framed.
    version: u64,
    /// The latest of each topic.
    frames: BTreeMap<Topic, Versioned<Frame>>,
    /// Sockets by what they subscribe to, so that a change is joined into one write once.
    groups: HashMap<Subscription, Group>,
    /// When the first of the frames that are held back may go.
    holds_until: Option<Instant>,
}

/// The sockets that have the same subscription, and so get the same writes.
struct Group {
    members: Vec<Member>,
    pacing: Pacing,
}

/// A socket in a group, and when it was last sent anything.
struct Member {
    writer: Arc<SocketWriter>,
    sent_at: Instant,
}

impl Shard {
    async fn run(
        mut self,
        mut posts: watch::Receiver<Posts>,
        mut commands: mpsc::UnboundedReceiver<Command>,
        stop: CancellationToken,
    ) {
        let mut sweeps = tokio::time::interval(SWEEP_EVERY);
        sweeps.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut stopped = std::pin::pin!(stop.cancelled());
        posts.mark_changed();
        loop {
            let holds_until = self.holds_until;
            let released = async {
                match holds_until {
                    Some(at) => tokio::time::sleep_until(at.into()).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                () = released => self.broadcast(&mut posts).await,
                Ok(()) = posts.changed() => self.broadcast(&mut posts).await,
                Some(command) = commands.recv() => match command {
                    Command::Join(writer, subscription) => {
                        if posts.has_changed().unwrap_or_default() {
                            self.broadcast(&mut posts).await;
                        }
                        self.add_socket(writer, subscription);
                    }
                    Command::Resubscribe => self.close_all(CloseCode::Restart, "the screens changed"),
                },
                _ = sweeps.tick() => self.sweep(),
                () = &mut stopped => return self.close_all(CloseCode::Away, "keywall is stopping"),
            }
        }
    }

    async fn broadcast(&mut self, posts: &mut watch::Receiver<Posts>) {
        self.frame_new_posts(&posts.borrow_and_update());
        let now = Instant::now();
        for (Subscription { topics, .. }, Group { members, pacing }) in &mut self.groups {
            let latest = |topic| self.frames.get(topic).map(Versioned::as_ref);
            let batch = FrameBatch::new(pacing.release(topics.iter().map(latest), now));
            if batch.frames.is_empty() {
                continue;
            }
            for (turn, members) in members.chunks_mut(SOCKETS_PER_TURN).enumerate() {
                if turn > 0 {
                    yield_now().await;
                }
                for member in members {
                    member.writer.send(&batch);
                    member.sent_at = now;
                }
            }
        }
        self.holds_until =
            self.groups.values().filter_map(|group| group.pacing.holds_until()).min();
    }

    fn frame_new_posts(&mut self, posts: &Posts) {
        for (topic, (version, message)) in &posts.latest {
            if *version > self.version {
                let frame = Frame::text(Slot::Topic(topic.clone()), message.clone());
                self.frames.insert(topic.clone(), Versioned { version: *version, value: frame });
            }
        }
        if self.frames.len() > posts.latest.len() {
            self.frames.retain(|topic, _| posts.latest.contains_key(topic));
        }
        self.version = posts.version;
    }

    /// Sends a new socket the latest frame of each of its topics, and adds it to its group.
    fn add_socket(&mut self, writer: Arc<SocketWriter>, subscription: Subscription) {
        let hello = Frame::message(Slot::Hello, &ToClient::Hello { at: now_ms() });
        let latest = subscription.topics.iter().filter_map(|topic| self.frames.get(topic));
        writer.send(&FrameBatch::new(latest.map(|frame| &frame.value).chain([&hello]).collect()));
        let now = Instant::now();
        let pacing = Pacing::new(subscription.pace, &subscription.topics, self.version, now);
        let group =
            self.groups.entry(subscription).or_insert(Group { members: Vec::new(), pacing });
        group.members.push(Member { writer, sent_at: now });
    }

    /// Drops closed and stalled sockets, and sends a beat to those that have heard nothing.
    fn sweep(&mut self) {
        let now = Instant::now();
        let beat = Frame::message(Slot::Beat, &ToClient::Beat { at: now_ms() });
        let beat = FrameBatch::new(vec![&beat]);
        self.groups.retain(|_, Group { members, .. }| {
            members.retain_mut(|member| {
                if now - member.sent_at >= BEAT_AFTER {
                    member.writer.send(&beat);
                    member.sent_at = now;
                }
                member.writer.stays_open(now)
            });
            !members.is_empty()
        });
    }

    fn close_all(&mut self, code: CloseCode, reason: &'static str) {
        for member in self.groups.drain().flat_map(|(_, group)| group.members) {
            member.writer.close(Frame::close(code, reason));
        }
    }
}

//! The broadcaster: one task for each core, each writing the board's changes to its own sockets.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};
use tokio::task::{coop::unconstrained, yield_now};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_util::sync::CancellationToken;

use super::frame::{Frame, Lane, Parcel};
use super::outlet::Outlet;
use super::pacing::Pacing;
use crate::base::now_ms;
use crate::panels::feed::protocol::ToClient;
use crate::panels::feed::{Board, Posts, Topic};

const BEAT_AFTER: Duration = Duration::from_secs(5);
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// A long broadcast lets the core's other tasks run this often.
const SOCKETS_PER_TURN: usize = 1024;

/// What a socket subscribes to, and the least time between a topic's messages in a flood.
#[derive(PartialEq, Eq, Hash)]
pub struct Wish {
    pub topics: Vec<Topic>,
    pub pace: Duration,
}

enum Order {
    Join(Arc<Outlet>, Wish),
    Resubscribe,
}

#[derive(Clone)]
pub struct Hub {
    /// The connection limit bounds these queues.
    shards: Arc<[mpsc::UnboundedSender<Order>]>,
    joins: Arc<AtomicUsize>,
}

impl Hub {
    /// Closes every socket at `stop`.
    pub fn start(board: &Board, stop: &CancellationToken) -> Self {
        let start_shard = |_| {
            let (orders, inbox) = mpsc::unbounded_channel();
            // tokio's fairness budget would make writes fail as if the sockets were full.
            tokio::spawn(unconstrained(Shard::default().run(
                board.subscribe(),
                inbox,
                stop.clone(),
            )));
            orders
        };
        let cores = tokio::runtime::Handle::current().metrics().num_workers();
        Self { shards: (0..cores).map(start_shard).collect(), joins: Arc::default() }
    }

    pub(super) fn join(&self, outlet: Arc<Outlet>, wish: Wish) {
        let shard = self.joins.fetch_add(1, Ordering::Relaxed) % self.shards.len();
        let _ = self.shards[shard].send(Order::Join(outlet, wish));
    }

    /// Closes every socket, asking its client to connect again.
    pub fn resubscribe_all(&self) {
        for shard in self.shards.iter() {
            let _ = shard.send(Order::Resubscribe);
        }
    }
}

#[derive(Default)]
struct Shard {
    /// The board's version that has been framed.
    version: u64,
    frames: BTreeMap<Topic, (u64, Frame)>,
    /// Sockets by what they subscribe to, so that a change is joined into one write once.
    groups: HashMap<Wish, Group>,
    /// When the first of the frames that are held back may go.
    holds_until: Option<Instant>,
}

struct Group {
    members: Vec<Member>,
    pacing: Pacing,
}

struct Member {
    outlet: Arc<Outlet>,
    sent_at: Instant,
}

impl Shard {
    async fn run(
        mut self,
        mut posts: watch::Receiver<Posts>,
        mut orders: mpsc::UnboundedReceiver<Order>,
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
                Some(order) = orders.recv() => match order {
                    Order::Join(outlet, wish) => {
                        if posts.has_changed().unwrap_or_default() {
                            self.broadcast(&mut posts).await;
                        }
                        self.admit(outlet, wish);
                    }
                    Order::Resubscribe => self.close_all(CloseCode::Restart, "the screens changed"),
                },
                _ = sweeps.tick() => self.sweep(),
                () = &mut stopped => return self.close_all(CloseCode::Away, "keywall is stopping"),
            }
        }
    }

    async fn broadcast(&mut self, posts: &mut watch::Receiver<Posts>) {
        self.frame_new_posts(&posts.borrow_and_update());
        let now = Instant::now();
        for (Wish { topics, .. }, Group { members, pacing }) in &mut self.groups {
            let latest = |topic| self.frames.get(topic).map(|(version, frame)| (*version, frame));
            let parcel = Parcel::new(pacing.release(topics.iter().map(latest), now));
            if parcel.frames.is_empty() {
                continue;
            }
            for (turn, members) in members.chunks_mut(SOCKETS_PER_TURN).enumerate() {
                if turn > 0 {
                    yield_now().await;
                }
                for member in members {
                    member.outlet.send(&parcel);
                    member.sent_at = now;
                }
            }
        }
        self.holds_until =
            self.groups.values().filter_map(|group| group.pacing.holds_until()).min();
    }

    fn frame_new_posts(&mut self, posts: &Posts) {
        for (topic, (version, message)) in
            posts.latest.iter().filter(|(_, (version, _))| *version > self.version)
        {
            self.frames.insert(
                topic.clone(),
                (*version, Frame::text(Lane::Topic(topic.clone()), message.clone())),
            );
        }
        if self.frames.len() > posts.latest.len() {
            self.frames.retain(|topic, _| posts.latest.contains_key(topic));
        }
        self.version = posts.version;
    }

    fn admit(&mut self, outlet: Arc<Outlet>, wish: Wish) {
        let hello = Frame::message(Lane::Hello, &ToClient::Hello { at: now_ms() });
        let latest = wish.topics.iter().filter_map(|topic| self.frames.get(topic));
        outlet.send(&Parcel::new(latest.map(|(_, frame)| frame).chain([&hello]).collect()));
        let now = Instant::now();
        let pacing = Pacing::new(wish.pace, &wish.topics, self.version, now);
        let group = self.groups.entry(wish).or_insert(Group { members: Vec::new(), pacing });
        group.members.push(Member { outlet, sent_at: now });
    }

    /// Drops closed and stalled sockets, and sends a beat to those that have heard nothing.
    fn sweep(&mut self) {
        let now = Instant::now();
        let beat = Frame::message(Lane::Beat, &ToClient::Beat { at: now_ms() });
        let beat = Parcel::new(vec![&beat]);
        self.groups.retain(|_, Group { members, .. }| {
            members.retain_mut(|member| {
                if now - member.sent_at >= BEAT_AFTER {
                    member.outlet.send(&beat);
                    member.sent_at = now;
                }
                member.outlet.survives(now)
            });
            !members.is_empty()
        });
    }

    fn close_all(&mut self, code: CloseCode, reason: &'static str) {
        for member in self.groups.drain().flat_map(|(_, group)| group.members) {
            member.outlet.close(code, reason);
        }
    }
}

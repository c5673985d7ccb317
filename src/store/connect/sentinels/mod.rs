//! Follows every Sentinel, since only the one that leads a failover announces its start.

mod view;

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use redis::ConnectionAddr;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::dial::{RESPONSE_TIMEOUT, within};
use super::endpoint::Sentinel;
use super::session::timeouts;
use crate::base::message;
use crate::store::{Cause, Endpoint, Error, Result};
use view::View;

/// How often to ask anyway, in case an event is missed or may not be subscribed to.
const ASK_EVERY: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(500);
/// How many are followed besides those in the URL.
const MAX_DISCOVERED: usize = 16;

/// Where the primary is, or why that is not known. `None` until the Sentinels have been tried.
type Primary = Option<Result<ConnectionAddr>>;

/// Says where the primary is, for as long as it lives.
pub struct Sentinels {
    current: watch::Receiver<Primary>,
    _task: AbortOnDropHandle<()>,
}

/// The task that listens to every Sentinel and combines their views.
struct Follower {
    endpoint: Endpoint,
    sentinel: Sentinel,
    /// By each Sentinel's address.
    views: Mutex<BTreeMap<String, Result<View>>>,
    /// Outlasts the Sentinels, since a primary needs none to be healthy.
    last_named: Mutex<Option<ConnectionAddr>>,
    current: watch::Sender<Primary>,
}

impl Sentinels {
    /// `None` for an endpoint that has no Sentinels.
    pub fn follow(endpoint: &Endpoint) -> Option<Self> {
        let (sender, current) = watch::channel(None);
        let follower = Follower {
            endpoint: endpoint.clone(),
            sentinel: endpoint.sentinel.clone()?,
            views: Mutex::default(),
            last_named: Mutex::default(),
            current: sender,
        };
        Some(Self { current, _task: AbortOnDropHandle::new(tokio::spawn(follower.run())) })
    }

    pub async fn primary(&self) -> Result<ConnectionAddr> {
        self.wait_for_primary(|_| true).await
    }

    /// Returns once `primary` must no longer be written to, with the reason.
    pub async fn until_replaced(&self, primary: &ConnectionAddr) -> Error {
        match self.wait_for_primary(|current| current.as_ref() != Ok(primary)).await {
            Ok(_) => moving(),
            Err(error) => error,
        }
    }

    /// Returns when what is known of the primary next changes.
    pub async fn changed(&self) {
        let mut current = self.current.clone();
        current.mark_unchanged();
        let _ = current.changed().await;
    }

    async fn wait_for_primary(
        &self,
        is_wanted: impl Fn(&Result<ConnectionAddr>) -> bool,
    ) -> Result<ConnectionAddr> {
        let mut updates = self.current.clone();
        let found = updates.wait_for(|current| current.as_ref().is_some_and(&is_wanted)).await;
        let stopped = || Err(Error::new(Cause::Unreachable, message!("keywall is stopping")));
        found.ok().and_then(|current| current.clone()).unwrap_or_else(stopped)
    }
}

fn moving() -> Error {
    Error::new(Cause::Unreachable, message!("Sentinel is moving Redis to a new primary"))
}

impl Follower {
    async fn run(self) {
        let (mention, mut mentioned) = mpsc::channel(MAX_DISCOVERED);
        let mut followed = self.endpoint.seeds.clone();
        let limit = followed.len() + MAX_DISCOVERED;
        let mut tasks: FuturesUnordered<_> =
            followed.iter().map(|seed| self.follow(seed.clone(), &mention)).collect();
        loop {
            tokio::select! {
                Some(gone) = tasks.next() => followed.retain(|address| *address != gone),
                Some(peer) = mentioned.recv() => {
                    if followed.len() < limit && !followed.contains(&peer) {
                        followed.push(peer.clone());
                        tasks.push(self.follow(peer, &mention));
                    }
                }
            }
        }
    }

    /// A Sentinel that is not in the URL is let go when it fails, until another mentions it again.
    async fn follow(
        &self,
        address: ConnectionAddr,
        mention: &mpsc::Sender<ConnectionAddr>,
    ) -> ConnectionAddr {
        loop {
            let Err(error) = self.listen(&address, mention).await;
            let is_seed = self.endpoint.seeds.contains(&address);
            self.record(&address, is_seed.then(|| Err(error.of_a_sentinel())));
            sleep(RETRY).await;
            if !is_seed {
                return address;
            }
        }
    }

    /// An event is a hint to ask again, so a lost one costs only time.
    async fn listen(
        &self,
        address: &ConnectionAddr,
        mention: &mpsc::Sender<ConnectionAddr>,
    ) -> Result<Infallible> {
        let Sentinel { primary_name, login } = &self.sentinel;
        let mut sentinel = self.endpoint.connect_node(address, login.clone(), &timeouts()).await?;
        let (mut requests, mut events) =
            self.endpoint.connect_subscriber(address, login.clone()).await?.split();
        let is_subscribed = within(RESPONSE_TIMEOUT, requests.psubscribe("*")).await.is_ok();
        loop {
            self.record(address, Some(Ok(View::ask(&mut sentinel, primary_name).await?)));
            for peer in view::peers(&mut sentinel, primary_name).await {
                let _ = mention.try_send(peer);
            }
            match timeout(ASK_EVERY, events.next()).await {
                Ok(Some(_)) => {}
                Ok(None) if !is_subscribed => sleep(ASK_EVERY).await,
                Ok(None) => {
                    return Err(Error::new(Cause::Unreachable, message!("Redis is unreachable")));
                }
                // A firewall may have forgotten the quiet connection.
                Err(_) if is_subscribed => within(RESPONSE_TIMEOUT, requests.ping::<()>()).await?,
                Err(_) => {}
            }
        }
    }

    fn record(&self, address: &ConnectionAddr, view: Option<Result<View>>) {
        let mut views = self.views.lock();
        let mut last_named = self.last_named.lock();
        match view {
            Some(view) => views.insert(address.to_string(), view),
            None => views.remove(&address.to_string()),
        };
        let has_failed = |seed: &ConnectionAddr| views.contains_key(&seed.to_string());
        let current = match View::best_informed(views.values().flatten()) {
            Some(view) => {
                let primary = last_named.insert(view.primary.clone());
                Some(if view.is_promoting { Err(moving()) } else { Ok(primary.clone()) })
            }
            None if last_named.is_some() => last_named.clone().map(Ok),
            None if self.endpoint.seeds.iter().all(has_failed) => {
                Some(Err(Error::most_telling(views.values().filter_map(|view| view.clone().err()))))
            }
            None => None,
        };
        self.current.send_if_modified(|old| std::mem::replace(old, current.clone()) != current);
    }
}

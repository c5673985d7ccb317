//! Listens to the broker for a while, and takes nothing from a running keywall.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;

use crate::base::{Message, now_ms, random_id};
use crate::devices::intake::mqtt::{Broker, Delivery, Failure, Session};

pub const MAX_TOPICS: usize = 200;
/// The shared subscription starts earlier and ends later, so that it misses nothing by chance.
const SHARE_MARGIN: Duration = Duration::from_millis(500);

/// What came from the broker while the doctor listened.
#[derive(Default)]
pub struct Traffic {
    /// The last message on each topic.
    pub latest: BTreeMap<String, Heard>,
    /// Whether more topics came than are kept.
    pub is_cut: bool,
    pub subscription: Subscription,
    /// The indexes of the filters that brought a message that was not a retained one.
    live_filters: BTreeSet<usize>,
}

/// A message from the broker.
pub struct Heard {
    /// The error is why it was not kept.
    pub payload: Result<Bytes, Message>,
    pub is_retained: bool,
    pub at: i64,
}

/// What the broker made of the filters.
#[derive(Default)]
pub enum Subscription {
    #[default]
    Accepted,
    Refused(Message),
    /// The broker accepted this `$share` filter, and sends on its topics only to others.
    SharesNothing(String),
}

impl Traffic {
    /// Under an id of its own. Each shared filter is tried both plain and in a group of its own.
    pub async fn observe(broker: &Broker, duration: Duration) -> Result<Self, Failure> {
        let observer = broker.as_observer();
        if observer.filters == broker.filters {
            return Self::listen(&observer, duration, false).await;
        }
        let mut sharer = broker.as_observer();
        let group = random_id();
        for (filter, given) in sharer.filters.iter_mut().zip(&broker.filters) {
            if filter != given {
                *filter = format!("$share/{group}/{filter}");
            }
        }
        let plain = async {
            tokio::time::sleep(SHARE_MARGIN).await;
            Self::listen(&observer, duration, false).await
        };
        let (mut plain, shared) =
            tokio::try_join!(plain, Self::listen(&sharer, duration + 2 * SHARE_MARGIN, false))?;
        let is_shared = |index: &&usize| sharer.filters[**index] != observer.filters[**index];
        let silent = plain.live_filters.difference(&shared.live_filters).find(is_shared);
        if let (Some(index), Subscription::Accepted) = (silent, shared.subscription) {
            plain.subscription = Subscription::SharesNothing(broker.filters[*index].clone());
        }
        Ok(plain)
    }

    /// Under keywall's own id, to which a broker may tie the login or the rules. A session that
    /// exists is kept, with all its messages; otherwise none is left behind.
    pub async fn borrow_id(broker: &Broker, duration: Duration) -> Result<Self, Failure> {
        let mut borrower = broker.as_observer();
        borrower.client_id.clone_from(&broker.client_id);
        borrower.is_persistent = broker.is_persistent && broker.has_session().await? != Some(false);
        Self::listen(&borrower, duration, true).await
    }

    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    async fn listen(
        broker: &Broker,
        duration: Duration,
        is_borrowed: bool,
    ) -> Result<Self, Failure> {
        let mut session = Session::open(broker).await?;
        let mut traffic = Self::default();
        match timeout(duration, traffic.collect(broker, &mut session)).await {
            // The keywall that owns the id takes it back.
            Ok(Err(error)) if !is_borrowed => Err(error),
            _ => Ok(traffic),
        }
    }

    async fn collect(&mut self, broker: &Broker, session: &mut Session) -> Result<(), Failure> {
        loop {
            let deliveries = session.receive().await?;
            if !broker.is_persistent {
                session.acknowledge(&deliveries).await?;
            }
            if let Some(Some(refusal)) = session.take_subscription_result() {
                self.subscription = Subscription::Refused(refusal);
                return Ok(());
            }
            deliveries.into_iter().for_each(|delivery| self.add(delivery, &broker.filters));
        }
    }

    fn add(&mut self, delivery: Delivery, filters: &[String]) {
        let topic = String::from_utf8_lossy(&delivery.topic).into_owned();
        if !delivery.is_retained {
            let brought = |index: &usize| {
                let filter = &filters[*index];
                rumqttc::matches(&topic, Broker::shared_part(filter).unwrap_or(filter))
            };
            self.live_filters.extend((0..filters.len()).filter(brought));
            if self.latest.len() >= MAX_TOPICS {
                self.latest.retain(|_, earlier| !earlier.is_retained);
            }
        }
        if self.latest.len() < MAX_TOPICS || self.latest.contains_key(&topic) {
            let Delivery { payload, is_retained, .. } = delivery;
            self.latest.insert(topic, Heard { payload, is_retained, at: now_ms() });
        } else {
            self.is_cut = true;
        }
    }
}

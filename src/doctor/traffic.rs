//! Listens to the broker for a while, and takes nothing from a running keywall.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::timeout;

use crate::base::{now_ms, random_id};
use crate::devices::intake::mqtt::{Broker, Delivery, Failure, Session};

pub const MAX_TOPICS: usize = 200;
/// The shared subscription starts earlier and ends later, so that it misses nothing by chance.
const SHARE_MARGIN: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Sample {
    /// By topic, with its arrival.
    pub latest: BTreeMap<String, (Delivery, i64)>,
    /// Whether more topics came than are kept.
    pub is_cut: bool,
    pub subscription: Subscription,
    /// The indexes of the filters that brought a message that was not a retained one.
    live_filters: BTreeSet<usize>,
}

#[derive(Default)]
pub enum Subscription {
    #[default]
    Sound,
    Refused(String),
    /// The broker accepted this `$share` filter, and sends on its topics only to others.
    SharesNothing(String),
}

impl Sample {
    /// Under an id of its own. Each shared filter is tried both plain and in a group of its own.
    pub async fn observe(broker: &Broker, duration: Duration) -> Result<Self, Failure> {
        let observer = broker.as_observer();
        if observer.filters == broker.filters {
            return Self::take(&observer, duration, false).await;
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
            Self::take(&observer, duration, false).await
        };
        let (mut plain, shared) =
            tokio::try_join!(plain, Self::take(&sharer, duration + 2 * SHARE_MARGIN, false))?;
        let is_shared = |index: &&usize| sharer.filters[**index] != observer.filters[**index];
        let barren = plain.live_filters.difference(&shared.live_filters).find(is_shared);
        if let (Some(index), Subscription::Sound) = (barren, shared.subscription) {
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
        Self::take(&borrower, duration, true).await
    }

    pub fn is_barren(&self) -> bool {
        self.latest.is_empty()
    }

    async fn take(broker: &Broker, duration: Duration, is_borrowed: bool) -> Result<Self, Failure> {
        let mut session = Session::open(broker).await?;
        let mut sample = Self::default();
        match timeout(duration, sample.collect(broker, &mut session)).await {
            // The keywall that owns the id takes it back.
            Ok(Err(error)) if !is_borrowed => Err(error),
            _ => Ok(sample),
        }
    }

    async fn collect(&mut self, broker: &Broker, session: &mut Session) -> Result<(), Failure> {
        loop {
            let deliveries = session.receive().await?;
            if !broker.is_persistent {
                session.acknowledge(&deliveries).await?;
            }
            if let Some(Some(refusal)) = session.take_subscription_result() {
                self.subscription = Subscription::Refused(refusal.to_string());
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
                self.latest.retain(|_, (earlier, _)| !earlier.is_retained);
            }
        }
        if self.latest.len() < MAX_TOPICS || self.latest.contains_key(&topic) {
            self.latest.insert(topic, (delivery, now_ms()));
        } else {
            self.is_cut = true;
        }
    }
}

//! The MQTT client: connects for ever, and goes on reading while Redis is away.

mod backlog;
mod broker;
mod failure;
mod flow;
mod gather;

mod host;
mod identity;
mod nodes;
mod rebirths;
mod receipts;
mod session;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;
use tracing::{info, warn};

use super::Intake;
use super::unacknowledged::Origin;
use super::writer::Messages;
use crate::base::health::{Health, LinkState};
use crate::base::metrics::METRICS;
use crate::base::{Context, Message, Reading, message, now_ms};
use crate::decode::{Decoded, Incoming, sparkplug};
pub use broker::Broker;
pub use failure::{Failure, FailureCause};
use gather::Gather;

use host::SparkplugHost;
use nodes::KnownNodes;
use rebirths::Lapse;
use receipts::Receipts;
use session::Batch;
pub use session::{Delivery, Session};

pub struct Client {
    pub broker: Broker,
    pub intake: Arc<Intake>,
    pub health: Health,
}

impl Client {
    pub async fn run(self) {
        let client_id = self.broker.client_id.as_deref().unwrap_or_default();
        self.intake.devices.listen_as(client_id, self.broker.is_shared());
        if self.broker.is_persistent {
            self.intake.writer.keep_notes_for(client_id);
        }
        let nodes = KnownNodes::default();
        let subscription = self.broker.subscription_id();
        let storing =
            nodes.keep_stored(&self.intake.store, &self.intake.devices.fleet, &subscription);
        tokio::select! {
            () = self.keep_listening(&nodes) => {}
            () = storing, if self.broker.asks_for_rebirths => {}
        }
    }

    async fn keep_listening(&self, nodes: &KnownNodes) {
        let mut receipts = Receipts::default();

        // A broker that keeps dropping the connection must not make every node start over each time.
        let mut sparkplug = SparkplugHost::new(nodes);
        loop {
            let Err(error) = self.listen(&mut receipts, &mut sparkplug).await;
            let cause = error.cause.code();
            let reason = message!("the MQTT broker at {}: {error}", self.broker, error);
            METRICS.mqtt_up.set(0);
            self.intake.devices.fleet.note_broker(false);
            if self
                .health
                .update(|status| status.mqtt = LinkState::Down { cause, reason: reason.clone() })
            {
                warn!("{reason}; retrying");
            }
            sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
        }
    }

    /// Connects, and takes messages until the connection fails.
    async fn listen(
        &self,
        receipts: &mut Receipts,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<Infallible, Failure> {
        let session = Session::open(&self.broker).await?;
        receipts.expect_owed();
        self.intake.births.forget();
        sparkplug.doubt_all();
        let taken = self.take_messages(session, receipts, sparkplug).await;
        Ok(taken.context(message!("the connection was lost"))?)
    }

    async fn take_messages(
        &self,
        mut session: Session,
        receipts: &mut Receipts,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<Infallible, Failure> {
        let mut gather = Gather::new();
        let mut progress = self.intake.writer.progress();
        let mut is_reported = false;
        let mut is_caught_up = !session.has_backlog();
        loop {
            if let Some(awaited) = receipts.awaited() {
                let is_written = tokio::select! {
                    biased;
                    _ = progress.wait_for(|now| now.written >= awaited) => true,
                    waited = session.wait_for_packets() => waited.map(|()| false)?,
                };
                if is_written {
                    session.acknowledge_ids(receipts.take_due(awaited)).await?;
                    self.intake.writer.note_acknowledgements(receipts.unacknowledged());
                    // Those may have filled a small window.
                    session.expect_backlog();
                }
            }
            let had_backlog = session.has_backlog();
            let Batch { deliveries, is_late } = session.receive_batch().await?;
            if !is_late && !session.has_backlog() {
                receipts.expect_nothing();
            }
            if had_backlog && !session.has_backlog() && !std::mem::replace(&mut is_caught_up, true)
            {
                info!("caught up with the messages that waited at the MQTT broker");
            }
            // A long backlog may come before the answer to the subscription.
            if !session.has_backlog() || !deliveries.is_empty() {
                let first_report = (!std::mem::replace(&mut is_reported, true)).then_some(None);
                if let Some(refused) = session.take_subscription_result().or(first_report) {
                    self.report_subscribed(refused);
                }
            }
            let received_at = Instant::now();
            self.take_batch(&deliveries, is_late, receipts, sparkplug).await;
            // An answer that came during a backlog would be taken as late.
            if self.broker.asks_for_rebirths && !session.has_backlog() {
                self.ask_for_rebirths(&mut session, sparkplug).await?;
            }
            let due = receipts.take_due(progress.borrow().written);
            let next_at = received_at + gather.after(received_at, deliveries.len(), due.len());
            session.acknowledge_ids(due).await?;
            self.intake.writer.note_acknowledgements(receipts.unacknowledged());
            if session.is_behind() || is_late || deliveries.is_empty() || next_at <= Instant::now()
            {
                tokio::task::yield_now().await;
            } else {
                session.gather_until(next_at.into()).await;
            }
        }
    }

    async fn take_batch(
        &self,
        deliveries: &[Delivery],
        is_late: bool,
        receipts: &mut Receipts,
        sparkplug: &mut SparkplugHost<'_>,
    ) {
        let arrival = now_ms();
        let fingerprints = Vec::from_iter(deliveries.iter().map(Delivery::fingerprint));
        let no_messages = || Messages { arrival, is_late, ..Messages::default() };
        let mut messages = no_messages();
        let mut failed = BTreeSet::new();
        for (delivery, fingerprint) in deliveries.iter().zip(&fingerprints) {
            if fingerprint.is_some_and(|fingerprint| receipts.is_repeat(delivery, fingerprint)) {
                continue;
            }
            let mut decoded = self.decode(delivery, arrival);
            if self.broker.asks_for_rebirths {
                sparkplug.hear(&mut decoded, is_late);
            }
            if !failed.is_empty() {
                decoded.readings.iter().for_each(|reading| _ = failed.remove(&reading.id()));
            }
            failed.append(&mut decoded.failed);
            let start = messages.readings.len();
            let dated = |reading| Reading { late: is_late, ..reading };
            messages.readings.extend(decoded.readings.into_iter().map(dated));
            let readings = start..messages.readings.len();
            messages
                .origins
                .extend(fingerprint.map(|fingerprint| Origin { fingerprint, readings }));
            if let Some(device) = decoded.death {
                // What came before a death must be heard before it.
                self.keep(std::mem::replace(&mut messages, no_messages()), receipts).await;
                self.intake.devices.hear_death(device, arrival);
            }
        }
        self.keep(messages, receipts).await;
        self.intake.note_failures(failed, arrival);
        for (delivery, fingerprint) in deliveries.iter().zip(fingerprints) {
            receipts.owe(delivery, fingerprint);
        }
    }

    async fn keep(&self, messages: Messages, receipts: &mut Receipts) {
        if let Some(number) = self.intake.keep(messages).await {
            receipts.last_number = number;
        }
    }

    async fn ask_for_rebirths(
        &self,
        session: &mut Session,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<(), Failure> {
        for Lapse { node, since } in sparkplug.review() {
            self.intake.devices.hear_lapse(node, since);
        }
        for node in sparkplug.take_nodes_to_ask() {
            let (topic, payload) = sparkplug::rebirth_request(&node, now_ms());
            session.publish(topic, payload).await?;
        }
        Ok(())
    }

    fn decode(&self, delivery: &Delivery, arrival: i64) -> Decoded {
        let topic = String::from_utf8_lossy(&delivery.topic);
        let refusal = self.intake.refusal();
        let message = |payload| Incoming {
            payload,
            topic: Some(&topic),
            arrival: Some(arrival),
            ..Incoming::default()
        };
        if delivery.payload.is_err() {
            self.intake.births.miss(&topic);
        }
        match refusal.as_ref().map_or(delivery.payload.as_ref(), Err) {
            Ok(payload) if delivery.is_retained => self.intake.recall(message(payload)),
            Err(_) if delivery.is_retained => _ = METRICS.messages_ignored.inc(),
            Err(cause) => {
                let payload = delivery.payload.as_deref().unwrap_or_default();
                self.intake.recent.note(&message(payload), Some(Err(cause)));
                self.intake.reject(Some(&topic), cause);
            }
            Ok(payload) => return self.intake.decode(message(payload)).unwrap_or_default(),
        }
        Decoded::default()
    }

    fn report_subscribed(&self, refused: Option<Message>) {
        METRICS.mqtt_up.set(1);
        self.intake.devices.fleet.note_broker(true);
        let light = refused.clone().map_or(LinkState::Up, |reason| LinkState::Degraded {
            cause: "filter_refused",
            reason,
        });
        if self.health.update(|status| status.mqtt = light) {
            match refused {
                Some(reason) => warn!("{reason}"),
                None => info!("subscribed to the MQTT broker at {}", self.broker),
            }
        }
    }
}

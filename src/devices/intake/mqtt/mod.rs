//! The MQTT client: connects for ever, and goes on reading while Redis is away.

mod backlog;
mod backlog_rate;
mod batch_delay;
mod broker;
mod failure;

mod acks;
mod host;
mod identity;
mod nodes;
mod rebirths;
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
use batch_delay::BatchDelay;
pub use broker::Broker;
pub use failure::{Failure, FailureCause};

use acks::Acks;
use host::SparkplugHost;
use nodes::KnownNodes;
use rebirths::Expiry;
use session::Batch;
pub use session::{Delivery, Session};

/// Takes messages from one broker to the intake, and reconnects whenever the connection fails.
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
        let mut acks = Acks::default();

        // A broker that keeps dropping the connection must not make every node start over each time.
        let mut sparkplug = SparkplugHost::new(nodes);
        loop {
            let Err(error) = self.listen(&mut acks, &mut sparkplug).await;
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
        acks: &mut Acks,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<Infallible, Failure> {
        let session = Session::open(&self.broker).await?;
        acks.expect_pending_again();
        self.intake.births.forget();
        sparkplug.distrust_all();
        let taken = self.take_messages(session, acks, sparkplug).await;
        Ok(taken.context(message!("the connection was lost"))?)
    }

    async fn take_messages(
        &self,
        mut session: Session,
        acks: &mut Acks,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<Infallible, Failure> {
        let mut batch_delay = BatchDelay::new();
        let mut progress = self.intake.writer.progress();
        let mut is_reported = false;
        let mut is_caught_up = !session.has_backlog();
        loop {
            if let Some(awaited) = acks.awaited() {
                let is_written = tokio::select! {
                    biased;
                    _ = progress.wait_for(|now| now.written >= awaited) => true,
                    waited = session.wait_for_packets() => waited.map(|()| false)?,
                };
                if is_written {
                    session.acknowledge_ids(acks.take_due(awaited)).await?;
                    self.intake.writer.note_acknowledgements(acks.unacknowledged());
                    // Those may have filled a small window.
                    session.expect_backlog();
                }
            }
            let had_backlog = session.has_backlog();
            let Batch { deliveries, is_late } = session.receive_batch().await?;
            if !is_late && !session.has_backlog() {
                acks.expect_nothing();
            }
            if had_backlog && !session.has_backlog() && !is_caught_up {
                is_caught_up = true;
                info!("caught up with the messages that waited at the MQTT broker");
            }
            // A long backlog may come before the answer to the subscription.
            if !session.has_backlog() || !deliveries.is_empty() {
                let answer = session.take_subscription_result();
                if answer.is_some() || !is_reported {
                    self.report_subscribed(answer.flatten());
                }
                is_reported = true;
            }
            let received_at = Instant::now();
            self.take_batch(&deliveries, is_late, acks, sparkplug).await;
            // An answer that came during a backlog would be taken as late.
            if self.broker.asks_for_rebirths && !session.has_backlog() {
                self.ask_for_rebirths(&mut session, sparkplug).await?;
            }
            let due = acks.take_due(progress.borrow().written);
            let next_at = received_at + batch_delay.after(received_at, deliveries.len(), due.len());
            session.acknowledge_ids(due).await?;
            self.intake.writer.note_acknowledgements(acks.unacknowledged());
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
        acks: &mut Acks,
        sparkplug: &mut SparkplugHost<'_>,
    ) {
        let arrival = now_ms();
        let fingerprints = Vec::from_iter(deliveries.iter().map(Delivery::fingerprint));
        let no_messages = || Messages { arrival, is_late, ..Messages::default() };
        let mut messages = no_messages();
        let mut failed = BTreeSet::new();
        for (delivery, fingerprint) in deliveries.iter().zip(&fingerprints) {
            if fingerprint.is_some_and(|fingerprint| acks.is_repeat(delivery, fingerprint)) {
                continue;
            }
            let mut decoded = self.decode(delivery, arrival);
            if self.broker.asks_for_rebirths {
                sparkplug.note_message(&mut decoded, is_late);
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
                // What came before a death must be buffered before it.
                self.keep(std::mem::replace(&mut messages, no_messages()), acks).await;
                self.intake.devices.add_death(device, arrival);
            }
        }
        self.keep(messages, acks).await;
        self.intake.note_failures(failed, arrival);
        for (delivery, fingerprint) in deliveries.iter().zip(fingerprints) {
            acks.add_pending(delivery, fingerprint);
        }
    }

    async fn keep(&self, messages: Messages, acks: &mut Acks) {
        if let Some(number) = self.intake.keep(messages).await {
            acks.last_number = number;
        }
    }

    async fn ask_for_rebirths(
        &self,
        session: &mut Session,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<(), Failure> {
        for Expiry { node, since } in sparkplug.review() {
            self.intake.devices.add_past_death(node, since);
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
            Ok(payload) if delivery.is_retained => self.intake.note_retained(message(payload)),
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

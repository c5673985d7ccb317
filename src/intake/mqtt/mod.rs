//! The MQTT client: connects for ever, and goes on reading while Redis is away.

mod backlog;
mod broker;
mod gather;
mod handover;
mod identity;
mod rebirths;
mod receipts;
mod session;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::Intake;
use crate::decode::{Decoded, Message, sparkplug};
use crate::health::{Health, Light};
use crate::metrics::METRICS;
use crate::model::{Reading, now_ms};
pub use broker::Broker;
use gather::Gather;
use handover::Handover;
use rebirths::Rebirths;
use receipts::Receipts;
use session::Batch;
pub use session::{Delivery, Refused, Session};

pub struct Client {
    pub broker: Broker,
    pub intake: Arc<Intake>,
    pub health: Health,
}

impl Client {
    pub async fn run(self) {
        self.intake.devices.listen_as(self.broker.client_id.as_deref().unwrap_or_default());
        let (mut has_taken_over, mut receipts) = (false, Receipts::default());
        // A broker that keeps dropping the connection must not make every node start over each time.
        let (mut handover, mut rebirths) = (Handover::default(), Rebirths::default());
        loop {
            let attempt = async {
                has_taken_over =
                    has_taken_over || self.take_over_former_session(&mut handover).await?;
                self.listen(&self.broker, &mut receipts, &mut rebirths).await
            };
            let Err(error) = attempt.await else { continue };
            let cause = match &error {
                error if error.is::<session::Refused>() => "refused",
                error if error.is::<crate::tls::Problem>() => "certificate",
                _ => "unreachable",
            };
            let reason = format!("the MQTT broker at {}: {error:#}", self.broker);
            METRICS.mqtt_up.set(0);
            self.intake.devices.fleet.note_broker(false);
            if self
                .health
                .update(|status| status.mqtt = Light::Down { cause, reason: reason.clone() })
            {
                warn!("{reason}; retrying");
            }
            sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
        }
    }

    /// Ends well only for a session that is being left, once Redis holds all that was in it.
    async fn listen(
        &self,
        broker: &Broker,
        receipts: &mut Receipts,
        rebirths: &mut Rebirths,
    ) -> anyhow::Result<()> {
        let session = Session::open(broker).await?;
        receipts.forget_owed();
        self.intake.births.forget();
        let taken = self.take_messages(session, receipts, rebirths, broker.is_leaving).await;
        taken.context("the connection was lost")
    }

    async fn take_messages(
        &self,
        mut session: Session,
        receipts: &mut Receipts,
        rebirths: &mut Rebirths,
        is_leaving: bool,
    ) -> anyhow::Result<()> {
        let (mut gather, mut progress) = (Gather::new(), self.intake.writer.progress());
        let mut is_reported = false;
        loop {
            if let Some(awaited) = receipts.awaited() {
                let is_written = tokio::select! {
                    biased;
                    _ = progress.wait_for(|now| now.written >= awaited) => true,
                    waited = session.wait_for_packets() => waited.map(|()| false)?,
                };
                if is_written {
                    session.acknowledge_ids(receipts.take_due(awaited)).await?;
                    // Those may have filled a small window.
                    session.expect_backlog();
                }
            } else if is_leaving {
                match timeout(handover::DRAINED_AFTER, session.wait_for_packets()).await {
                    Ok(waited) => waited?,
                    Err(_) => return Ok(()),
                }
            }
            let Batch { deliveries, is_late } = session.receive_batch().await?;
            // A long backlog may come before the answer to the subscription.
            if !session.has_backlog() || !deliveries.is_empty() {
                let first_report = (!std::mem::replace(&mut is_reported, true)).then_some(None);
                if let Some(refused) = session.take_subscription_result().or(first_report) {
                    self.report_subscribed(refused);
                }
            }
            let (arrival, received_at) = (now_ms(), Instant::now());
            let mut readings = Vec::new();
            for delivery in &deliveries {
                if receipts.is_repeat(delivery) {
                    continue;
                }
                let decoded = self.decode(delivery, arrival);
                let dated = |reading| Reading { late: is_late, ..reading };
                readings.extend(decoded.readings.into_iter().map(dated));
                if let Some(device) = decoded.death {
                    // What came before a death must be heard before it.
                    self.keep(std::mem::take(&mut readings), arrival, receipts).await;
                    self.intake.devices.hear_death(device, arrival);
                }
                let unsure = decoded.unborn.or(decoded.out_of_sequence);
                if let Some(node) = unsure.filter(|_| self.broker.asks_for_rebirths) {
                    rebirths.want(node, received_at);
                }
            }
            for node in rebirths.take_due() {
                let (topic, payload) = sparkplug::rebirth_request(&node, arrival);
                session.publish(topic, payload).await?;
            }
            self.keep(readings, arrival, receipts).await;
            deliveries.iter().for_each(|delivery| receipts.owe(delivery));
            let due = receipts.take_due(progress.borrow().written);
            let next_at = received_at + gather.after(received_at, deliveries.len(), due.len());
            session.acknowledge_ids(due).await?;
            if session.is_behind() || is_late || deliveries.is_empty() || next_at <= Instant::now()
            {
                tokio::task::yield_now().await;
            } else {
                session.gather_until(next_at.into()).await;
            }
        }
    }

    async fn keep(&self, readings: Vec<Reading>, arrival: i64, receipts: &mut Receipts) {
        if !readings.is_empty() {
            receipts.last_number = self.intake.keep(readings, arrival).await;
        }
    }

    fn decode(&self, delivery: &Delivery, arrival: i64) -> Decoded {
        let topic = String::from_utf8_lossy(&delivery.topic);
        let refusal = self.intake.refusal();
        let message = |payload| Message {
            payload,
            topic: Some(&topic),
            arrival: Some(arrival),
            ..Message::default()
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

    fn report_subscribed(&self, refused: Option<String>) {
        METRICS.mqtt_up.set(1);
        self.intake.devices.fleet.note_broker(true);
        let light = refused
            .clone()
            .map_or(Light::Up, |reason| Light::Degraded { cause: "filter_refused", reason });
        if self.health.update(|status| status.mqtt = light) {
            match refused {
                Some(reason) => warn!("{reason}"),
                None => info!("subscribed to the MQTT broker at {}", self.broker),
            }
        }
    }
}

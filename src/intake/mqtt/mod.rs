//! The MQTT client: connects for ever, and acknowledges a message only once Redis holds it.

mod broker;
mod gather;
mod handover;
mod identity;
mod session;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::time::sleep;
use tracing::{info, warn};

use super::Intake;
use crate::decode::Message;
use crate::health::{Health, Light};
use crate::metrics::METRICS;
use crate::model::{Reading, now_ms};
pub use broker::Broker;
use gather::Gather;
pub use session::{Delivery, Refused, Session};

const WRITE_RETRY: Duration = Duration::from_millis(250);

pub struct Client {
    pub broker: Broker,
    pub intake: Arc<Intake>,
    pub health: Health,
}

impl Client {
    pub async fn run(self) {
        let mut has_taken_over = false;
        loop {
            let attempt = async {
                has_taken_over = has_taken_over || self.take_over_former_session().await?;
                self.listen(&self.broker).await
            };
            let Err(error) = attempt.await else { continue };
            let cause = match &error {
                error if error.is::<session::Refused>() => "refused",
                error if error.is::<crate::tls::Problem>() => "certificate",
                _ => "unreachable",
            };
            let reason = format!("the MQTT broker at {}: {error:#}", self.broker);
            METRICS.mqtt_up.set(0);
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
    async fn listen(&self, broker: &Broker) -> anyhow::Result<()> {
        let (mut session, mut gather) = (Session::open(broker).await?, Gather::new());
        // A resumed session's backlog may come before the answer to the subscription.
        let mut first_packet = Some(None);
        loop {
            let deliveries = tokio::select! {
                biased;
                received = session.receive() => received.context("the connection was lost")?,
                () = sleep(handover::DRAINED_AFTER), if broker.is_leaving => return Ok(()),
            };
            if let Some(refused) = session.take_subscription_result().or(first_packet.take()) {
                self.report_subscribed(refused);
            }
            let (arrival, received_at) = (now_ms(), Instant::now());
            let mut readings: Vec<_> =
                deliveries.iter().flat_map(|delivery| self.decode(delivery, arrival)).collect();
            while !readings.is_empty() {
                let Err((error, unwritten)) = self.intake.write(readings, arrival).await else {
                    break;
                };
                if !error.is_outage() && !error.refuses_writes() {
                    self.intake.rejections.note(None, &format!("readings are waiting: {error}"));
                }
                // Reading nothing more meanwhile leaves the backlog with the broker.
                readings = unwritten;
                session.stay_alive(WRITE_RETRY).await.context("the connection was lost")?;
            }
            let acknowledged =
                session.acknowledge(&deliveries).await.context("the connection was lost")?;
            let next_at = received_at + gather.after(received_at, deliveries.len(), acknowledged);
            if session.is_behind() || deliveries.is_empty() || next_at <= Instant::now() {
                tokio::task::yield_now().await;
            } else {
                session.gather_until(next_at.into()).await;
            }
        }
    }

    fn decode(&self, delivery: &Delivery, arrival: i64) -> Vec<Reading> {
        let topic = String::from_utf8_lossy(&delivery.topic);
        let refusal = self.intake.refusal();
        match refusal.as_ref().map_or(delivery.payload.as_ref(), Err) {
            _ if delivery.is_retained => _ = METRICS.messages_ignored.inc(),
            Err(cause) => self.intake.reject(Some(&topic), cause),
            Ok(payload) => {
                let message = Message {
                    payload,
                    topic: Some(&topic),
                    arrival: Some(arrival),
                    ..Message::default()
                };
                return self.intake.decode(message).unwrap_or_default().readings;
            }
        }
        Vec::new()
    }

    fn report_subscribed(&self, refused: Option<String>) {
        METRICS.mqtt_up.set(1);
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

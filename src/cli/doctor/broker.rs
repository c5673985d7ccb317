//! The doctor's few seconds of listening to the broker.

use std::{collections::BTreeMap, time::Duration};

use super::Report;
use crate::config::Settings;
use crate::decode::{Decoder, Message};
use crate::intake::mqtt::{Delivery, Session};
use crate::model::now_ms;

const MAX_TOPICS: usize = 40;

pub async fn check(
    settings: &Settings,
    sample: Duration,
    report: &mut Report,
) -> anyhow::Result<()> {
    report.section("MQTT");
    let Some(broker) = settings.startup.broker()? else {
        report.fine("no broker is set; readings can come by HTTP, or from another program's list");
        return Ok(());
    };
    if !settings.startup.readings().writable {
        report.fault(
            "readings from MQTT are refused, since another program owns the list",
            "add --readings-write, or drop --mqtt",
        );
    }
    let mut latest: BTreeMap<_, Delivery> = BTreeMap::new();
    let listen = async {
        let mut session = Session::open(&broker.as_observer()).await?;
        report.fine(format!("connected to {broker}; listening for {sample:?}"));
        let collect = async {
            loop {
                let deliveries = session.receive().await?;
                session.acknowledge(&deliveries).await?;
                if let Some(Some(refusal)) = session.take_subscription_result() {
                    anyhow::bail!(refusal);
                }
                for delivery in deliveries {
                    if latest.len() >= MAX_TOPICS && !delivery.is_retained {
                        latest.retain(|_, earlier| !earlier.is_retained);
                    }
                    if latest.len() < MAX_TOPICS {
                        latest.insert(
                            String::from_utf8_lossy(&delivery.topic).into_owned(),
                            delivery,
                        );
                    }
                }
            }
        };
        tokio::time::timeout(sample, collect).await.unwrap_or(Ok(()))
    };
    match listen.await {
        Err(error) => report.fault(
            format!("the broker at {broker}: {error:#}"),
            "check the host, port, user and password in --mqtt, and the broker's rules for that user",
        ),
        Ok(()) if latest.is_empty() => report.note(
            format!("no message came on {}", broker.filters.join(", ")),
            "check --mqtt-topic, or listen for longer with --sample 60s",
        ),
        Ok(()) => {}
    }
    for (topic, delivery) in &latest {
        describe(topic, delivery, &settings.wall.common.rules.decoder, report);
    }
    Ok(())
}

fn describe(topic: &str, delivery: &Delivery, decoder: &Decoder, report: &mut Report) {
    let decoded = delivery.payload.clone().and_then(|payload| {
        decoder.decode(Message {
            payload: &payload,
            topic: Some(topic),
            arrival: Some(now_ms()),
            ..Message::default()
        })
    });
    let retained =
        if delivery.is_retained { " (retained, so not shown until it is sent again)" } else { "" };
    match decoded.map(|decoded| decoded.readings) {
        Err(cause) => report.fault(
            format!("{topic} is rejected: {cause}"),
            "mend the sender, or leave its topic out with --mqtt-topic",
        ),
        Ok(readings) if readings.is_empty() => {
            report.fine(format!("{topic} is ignored: it has no value to show"))
        }
        Ok(readings) => {
            let value = |reading: &crate::model::Reading| {
                format!("{} = {}", reading.metric, serde_json::json!(reading.value))
            };
            let values: Vec<_> = readings.iter().take(4).map(value).collect();
            let more = if readings.len() > values.len() { ", …" } else { "" };
            report.fine(format!(
                "{topic} → device {}: {}{more}{retained}",
                readings[0].device,
                values.join(", ")
            ));
        }
    }
}

//! The doctor's few seconds of listening to the broker.

use super::sample::{Sample, Subscription};
use super::{Report, Visit};
use crate::devices::intake::mqtt::{Broker, Failure, FailureCause};
use crate::settings::Settings;

pub async fn check(
    settings: &Settings,
    Visit { listens_for: duration, may_borrow_id }: Visit,
    report: &mut Report,
) -> anyhow::Result<()> {
    report.section("MQTT");
    let Some(broker) = settings.startup.broker()? else {
        report.fine("no broker is set; readings can come by HTTP, or from another program's list");
        return Ok(());
    };
    let readings = settings.startup.readings();
    if !readings.writable {
        let advice = match readings.connection {
            Some(_) => "drop --readings-key, and name that list as a readings panel's `key`",
            None => "add --readings-write, or drop --mqtt",
        };
        report.fault("readings from MQTT are refused, since another program owns the list", advice);
    }
    let mut outcome = Sample::observe(&broker, duration).await;
    let may_need_id = outcome
        .as_ref()
        .map_or_else(|error| error.cause == FailureCause::Refused, Sample::is_barren);
    if let Some(id) = broker.client_id.as_ref().filter(|_| may_need_id && may_borrow_id) {
        report.note(
            format!("another client id got nothing, so the doctor uses {id} itself"),
            "a keywall that runs with this id reconnects, and its waiting messages stay",
        );
        outcome = Sample::borrow_id(&broker, duration).await;
    }
    match outcome {
        Err(error) => report.fault(format!("the broker at {broker}: {error:#}"), advice(&error)),
        Ok(sample) => {
            report.fine(format!("connected to {broker}; listened for up to {duration:?}"));
            judge(&broker, &sample, report);
            super::topics::describe(&sample, &settings.wall.common.rules.decoder, report);
        }
    }
    Ok(())
}

fn advice(error: &Failure) -> &'static str {
    if error.cause == FailureCause::Certificate {
        "do as that says; docs/operations.md has more under \"Certificates\""
    } else if error.cause == FailureCause::Refused {
        "check the user and password in --mqtt, --mqtt-client-id, and the broker's rules for them"
    } else {
        "check the host and port in --mqtt, and whether that port wants mqtt:// or mqtts://"
    }
}

fn judge(broker: &Broker, sample: &Sample, report: &mut Report) {
    match &sample.subscription {
        Subscription::Refused(refusal) if refusal.contains("\"#\"") => report.fault(
            refusal,
            "a stock EMQX denies # to clients on other machines: name your topics, as in \
             --mqtt-topic 'sensors/#', or allow # for this user in EMQX's acl.conf",
        ),
        Subscription::Refused(refusal) => {
            report.fault(refusal, "check the broker's rules for this user and client id");
        }
        Subscription::SharesNothing(filter) => report.fault(
            format!("{filter} brings nothing, though messages come on its topics"),
            "this broker accepts $share and does not support it: drop $share/GROUP/ from \
             --mqtt-topic, and give --mqtt to one instance only",
        ),
        Subscription::Sound if sample.latest.is_empty() => report.note(
            format!("no message came on {}", broker.filters.join(", ")),
            "check --mqtt-topic, or listen for longer with --sample 60s",
        ),
        Subscription::Sound => {}
    }
}

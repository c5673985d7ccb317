//! The doctor's few seconds of listening to the broker.

use super::traffic::{Subscription, Traffic};
use super::{ListenOptions, Report};
use crate::base::{Message, message};
use crate::devices::intake::mqtt::{Failure, FailureCause};
use crate::settings::Settings;

pub async fn check(
    settings: &Settings,
    ListenOptions { listens_for: duration, may_borrow_id }: ListenOptions,
    report: &mut Report,
) -> Result<(), Message> {
    report.section(Message::verbatim("MQTT"));
    let Some(broker) = settings.startup.broker()? else {
        report.ok(message!(
            "no broker is set; readings can come by HTTP, or from another program's list"
        ));
        return Ok(());
    };
    let readings = settings.startup.readings();
    if !readings.writable {
        let advice = match readings.connection {
            Some(_) => {
                message!("drop --readings-key, and name that list as a readings panel's `key`")
            }
            None => message!("add --readings-write, or drop --mqtt"),
        };
        report.fault(
            message!("readings from MQTT are refused, since another program owns the list"),
            advice,
        );
    }
    let mut outcome = Traffic::observe(&broker, duration).await;
    let may_need_id = outcome
        .as_ref()
        .map_or_else(|error| error.cause == FailureCause::Refused, Traffic::is_empty);
    if let Some(id) = broker.client_id.as_ref().filter(|_| may_need_id && may_borrow_id) {
        report.note(
            message!("another client id got nothing, so the doctor uses {id} itself", id),
            message!("a keywall that runs with this id reconnects, and its waiting messages stay"),
        );
        outcome = Traffic::borrow_id(&broker, duration).await;
    }
    match outcome {
        Err(error) => {
            report.fault(message!("the broker at {broker}: {error}", broker, error), advice(&error))
        }
        Ok(traffic) => {
            report.ok(message!(
                "connected to {broker}; listened for up to {duration}",
                broker,
                format!("{duration:?}")
            ));
            judge(&broker.filters, &traffic, report);
            super::topics::describe(&traffic, &settings.wall.common.rules.decoder, report);
        }
    }
    Ok(())
}

fn advice(error: &Failure) -> Message {
    if error.cause == FailureCause::Certificate {
        message!("do as that says; docs/operations.md has more under \"Certificates\"")
    } else if error.cause == FailureCause::Refused {
        message!(
            "check the user and password in --mqtt, --mqtt-client-id, and the broker's rules for them"
        )
    } else {
        message!(
            "check the host and port in --mqtt, and whether that port wants mqtt:// or mqtts://"
        )
    }
}

fn judge(filters: &[String], traffic: &Traffic, report: &mut Report) {
    match &traffic.subscription {
        Subscription::Refused(refusal) if refusal.includes(&Message::verbatim("#")) => report
            .fault(
                refusal,
                message!(
                    "a stock EMQX denies # to clients on other machines: name your topics, as in \
             --mqtt-topic 'sensors/#', or allow # for this user in EMQX's acl.conf"
                ),
            ),
        Subscription::Refused(refusal) => {
            report.fault(refusal, message!("check the broker's rules for this user and client id"));
        }
        Subscription::SharesNothing(filter) => report.fault(
            message!("{filter} brings nothing, though messages come on its topics", filter),
            message!(
                "this broker accepts $share and does not support it: drop $share/GROUP/ from \
             --mqtt-topic, and give --mqtt to one instance only"
            ),
        ),
        Subscription::Accepted if traffic.latest.is_empty() => report.note(
            message!("no message came on {}", filters.join(", ")),
            message!("check --mqtt-topic, or listen for longer with --sample 60s"),
        ),
        Subscription::Accepted => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::report::findings_of;

    #[test]
    fn a_subscription_that_brings_nothing_has_its_cause_named() {
        let refused = |filter| Subscription::Refused(message!("{}: {}", "refused", filter));
        for (subscription, expected) in [
            (refused("#"), "Fault: refused: # → a stock EMQX denies #"),
            (refused("lab/#"), "Fault: refused: lab/# → check the broker's rules"),
            (Subscription::SharesNothing("$share/a/#".into()), "Fault: $share/a/# brings nothing"),
            (Subscription::Accepted, "Note: no message came on a/#, b/#"),
        ] {
            let mut traffic = Traffic::default();
            traffic.subscription = subscription;
            let found =
                findings_of(|report| judge(&["a/#".into(), "b/#".into()], &traffic, report));
            assert!(found.starts_with(expected), "{found}");
        }
    }
}

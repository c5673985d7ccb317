//! What the doctor says of each topic that it heard.

use super::Report;
use super::traffic::{MAX_TOPICS, Traffic};
use crate::base::{Message, Reading, ToMessage, message};
use crate::decode::sparkplug::Births;
use crate::decode::{Decoded, Decoder, HoursOff, Incoming, Severity};

/// Topics that are in order are only counted past this.
const MAX_GOOD_TOPICS: usize = 40;
const VALUES_SHOWN: usize = 4;
const LOSSES_SHOWN: usize = 4;

pub fn describe(traffic: &Traffic, decoder: &Decoder, report: &mut Report) {
    let births = Births::default();
    let mut good = Vec::new();
    let mut topics = Vec::from_iter(&traffic.latest);
    // Sparkplug data is read by the births before it, and a node's birth ends its devices'.
    topics.sort_by_key(|(topic, _)| (!topic.contains("/NBIRTH/"), !topic.contains("/DBIRTH/")));
    for (topic, heard) in topics {
        let decoded = heard.payload.clone().and_then(|payload| {
            decoder.decode(Incoming {
                payload: &payload,
                topic: Some(topic),
                arrival: Some(heard.at),
                births: Some(&births),
                explains: true,
                ..Incoming::default()
            })
        });
        let decoded = match decoded {
            Ok(decoded) => decoded,
            Err(cause) => {
                let advice = message!("mend the sender, or leave its topic out with --mqtt-topic");
                report.fault(message!("{topic} is rejected: {cause}", topic, cause), advice);
                continue;
            }
        };
        warn_of_losses(topic, &decoded, report);
        let off = decoded.local_time.and_then(|time| HoursOff::between(time, heard.at));
        if let (Some(off), Some(first), false) = (off, decoded.readings.first(), heard.is_retained)
        {
            report.note(
                message!(
                    "the clock of {} on {topic} is {off}, and names no zone",
                    first.device,
                    topic,
                    off
                ),
                decoder.zone_advice(topic, off),
            );
        }
        good.extend(summary(topic, &decoded, heard.is_retained));
    }
    good.iter().take(MAX_GOOD_TOPICS).for_each(|finding| report.ok(finding.clone()));
    if good.len() > MAX_GOOD_TOPICS {
        report.ok(message!("{} more topics", good.len() - MAX_GOOD_TOPICS));
    }
    if traffic.is_cut {
        let finding = message!("only the first {MAX_TOPICS} topics were looked at", MAX_TOPICS);
        report.note(finding, message!("look at the others with --mqtt-topic"));
    }
}

fn warn_of_losses(topic: &str, decoded: &Decoded, report: &mut Report) {
    let explain =
        message!("`keywall decode --explain --topic TOPIC` gives every reason for a payload");
    if let Some(fault) = decoded.faults.first() {
        report
            .note(message!("part of {topic} is rejected: {fault}", topic, fault), explain.clone());
    }
    match decoded.warning() {
        Some(_) if decoded.missed_birth.is_some() && !decoded.had_values => report.note(
            message!(
                "{topic} gives only aliases, and its Sparkplug birth came before the doctor",
                topic
            ),
            message!("a running keywall asks the node for it, unless --sparkplug-rebirth=false"),
        ),
        Some(part) if decoded.had_values => {
            report.note(message!("{}: {}", topic, part), explain.clone())
        }
        Some(part) => report.note(
            message!("{topic} brings data and gives no reading: {part}", topic, part),
            explain.clone(),
        ),
        None => {}
    }
    if let Some(losses) = losses(decoded).filter(|_| decoded.had_values) {
        report.note(message!("{topic} gives readings, but {losses}", topic, losses), explain);
    }
}

/// What someone might miss among a message's readings.
fn losses(decoded: &Decoded) -> Option<Message> {
    let mut all = decoded.left_out.iter().filter(|part| part.reason.severity == Severity::Data);
    let mut shown = Vec::from_iter(all.by_ref().take(LOSSES_SHOWN).map(ToMessage::to_message));
    shown.extend(
        Some(all.count()).filter(|more| *more > 0).map(|more| message!("{more} more", more)),
    );
    Message::join(shown)
}

fn summary(topic: &str, decoded: &Decoded, is_retained: bool) -> Option<Message> {
    let Some(first) = decoded.readings.first() else {
        let why = decoded.most_severe().map_or(message!("it is empty"), ToMessage::to_message);
        return decoded
            .warning()
            .is_none()
            .then(|| message!("{topic} is ignored: {why}", topic, why));
    };
    let value =
        |reading: &Reading| format!("{} = {}", reading.metric, serde_json::json!(reading.value));
    let values: Vec<_> = decoded.readings.iter().take(VALUES_SHOWN).map(value).collect();
    let more = if decoded.readings.len() > values.len() { ", …" } else { "" };
    let finding =
        message!("{topic} → device {}: {}", topic, first.device, values.join(", ") + more);
    Some(match is_retained {
        true => message!("{finding} (retained, so not shown until it is sent again)", finding),
        false => finding,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::now_ms;
    use crate::doctor::report::findings_of;
    use crate::doctor::traffic::Heard;

    fn describe_all(topics: impl IntoIterator<Item = String>, payload: &'static str) -> String {
        let heard = || Heard { payload: Ok(payload.into()), is_retained: false, at: now_ms() };
        let mut traffic = Traffic::default();
        traffic.latest.extend(topics.into_iter().map(|topic| (topic, heard())));
        let zone = jiff::tz::TimeZone::UTC;
        let decoder = Decoder { zone, mappings: Vec::new(), filter: Default::default() };
        findings_of(|report| describe(&traffic, &decoder, report))
    }

    #[test]
    fn each_topic_is_told_with_its_readings_or_with_why_it_has_none() {
        for (topic, payload, expected) in [
            ("lab/temperature", "21.5", "Ok: lab/temperature → device lab: temperature = 21.5"),
            ("lab", r#"{"co2":1,"pm1":2,"pm10":3,"pm25":4,"voc":5}"#, "pm25 = 4, …"),
            ("lab/availability", "online", "Ok: lab/availability is ignored"),
            ("lab/broken", "{", "Fault: lab/broken is rejected"),
        ] {
            let found = describe_all([topic.into()], payload);
            assert!(found.contains(expected), "{found}");
        }
    }

    #[test]
    fn past_a_limit_good_topics_are_only_counted() {
        let found = describe_all((0..45).map(|number| format!("lab{number}/humidity")), "50");
        assert_eq!(found.lines().nth(MAX_GOOD_TOPICS), Some("Ok: 5 more topics"));
    }
}

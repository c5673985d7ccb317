//! What the doctor says of each topic that it heard.

use super::Report;
use super::sample::{MAX_TOPICS, Sample};
use crate::base::{Reading, ToMessage};
use crate::decode::sparkplug::Births;
use crate::decode::{Decoded, Decoder, HoursOff, Incoming, Severity};

/// Topics that are in order are only counted past this.
const MOST_FINE: usize = 40;
const VALUES_SHOWN: usize = 4;
const LOSSES_SHOWN: usize = 4;

pub fn describe(sample: &Sample, decoder: &Decoder, report: &mut Report) {
    let births = Births::default();
    let mut fine = Vec::new();
    let mut heard = Vec::from_iter(&sample.latest);
    // Sparkplug data is read by the births before it, and a node's birth ends its devices'.
    heard.sort_by_key(|(topic, _)| (!topic.contains("/NBIRTH/"), !topic.contains("/DBIRTH/")));
    for (topic, (delivery, arrival)) in heard {
        let decoded = delivery.payload.clone().and_then(|payload| {
            decoder.decode(Incoming {
                payload: &payload,
                topic: Some(topic),
                arrival: Some(*arrival),
                births: Some(&births),
                explains: true,
                ..Incoming::default()
            })
        });
        let decoded = match decoded {
            Ok(decoded) => decoded,
            Err(cause) => {
                let advice = "mend the sender, or leave its topic out with --mqtt-topic";
                report.fault(format!("{topic} is rejected: {cause}"), advice);
                continue;
            }
        };
        warn_of_losses(topic, &decoded, report);
        let off = decoded.local_time.and_then(|time| HoursOff::between(time, *arrival));
        if let (Some(off), Some(first), false) =
            (off, decoded.readings.first(), delivery.is_retained)
        {
            report.note(
                format!(
                    "the clock of {} on {topic} is {off}, and names no zone",
                    first.device,
                    off = off.to_message()
                ),
                decoder.zone_advice(topic, off),
            );
        }
        fine.extend(summary(topic, &decoded, delivery.is_retained));
    }
    fine.iter().take(MOST_FINE).for_each(|finding| report.fine(finding));
    if fine.len() > MOST_FINE {
        report.fine(format!("{} more topics", fine.len() - MOST_FINE));
    }
    if sample.is_cut {
        let finding = format!("only the first {MAX_TOPICS} topics were looked at");
        report.note(finding, "look at the others with --mqtt-topic");
    }
}

fn warn_of_losses(topic: &str, decoded: &Decoded, report: &Report) {
    let explain = "`keywall decode --explain --topic TOPIC` gives every reason for a payload";
    if let Some(fault) = decoded.faults.first() {
        report.note(format!("part of {topic} is rejected: {fault}"), explain);
    }
    match decoded.warning() {
        Some(_) if decoded.missed_birth.is_some() && !decoded.had_values => report.note(
            format!("{topic} gives only aliases, and its Sparkplug birth came before the doctor"),
            "a running keywall asks the node for it, unless --sparkplug-rebirth=false",
        ),
        Some(part) if decoded.had_values => {
            report.note(format!("{topic}: {part}", part = part.to_message()), explain)
        }
        Some(part) => report.note(
            format!("{topic} brings data and gives no reading: {part}", part = part.to_message()),
            explain,
        ),
        None => {}
    }
    if let Some(losses) = losses(decoded).filter(|_| decoded.had_values) {
        report.note(format!("{topic} gives readings, but {losses}"), explain);
    }
}

/// What someone might miss among a message's readings.
fn losses(decoded: &Decoded) -> Option<String> {
    let mut all = decoded.left_out.iter().filter(|part| part.reason.severity == Severity::Data);
    let mut shown =
        Vec::from_iter(all.by_ref().take(LOSSES_SHOWN).map(|part| part.to_message().english()));
    shown.extend(Some(all.count()).filter(|more| *more > 0).map(|more| format!("{more} more")));
    (!shown.is_empty()).then(|| shown.join("; "))
}

fn summary(topic: &str, decoded: &Decoded, is_retained: bool) -> Option<String> {
    let Some(first) = decoded.readings.first() else {
        let why =
            decoded.most_severe().map_or("it is empty".into(), |part| part.to_message().english());
        return decoded.warning().is_none().then(|| format!("{topic} is ignored: {why}"));
    };
    let value =
        |reading: &Reading| format!("{} = {}", reading.metric, serde_json::json!(reading.value));
    let values: Vec<_> = decoded.readings.iter().take(VALUES_SHOWN).map(value).collect();
    let more = if decoded.readings.len() > values.len() { ", …" } else { "" };
    let finding = format!("{topic} → device {}: {}", first.device, values.join(", ") + more);
    Some(match is_retained {
        true => format!("{finding} (retained, so not shown until it is sent again)"),
        false => finding,
    })
}

//! Sparkplug B: protobuf, in which a birth declares the metrics and a death ends them.

mod births;
mod compression;
mod metrics;
mod wire;

#[cfg(test)]
mod tests;

use prost::Message as _;
use serde_json::Value as Json;

use super::found::bounded;
use super::{Decoded, Incoming, MAX_READINGS, reasons};
use crate::base::{Message, message};
pub use births::Births;
use births::MAX_DECLARED;
use wire::{Metric, Payload};

const NAMESPACE: &str = "spBv1.0/";
/// RabbitMQ turns every dot in a topic into a slash.
const NAMESPACE_BY_RABBITMQ: &str = "spBv1/0/";
const BOOLEAN: u32 = 11;

/// The parts of a Sparkplug topic.
#[derive(Clone, Copy)]
pub struct Topic<'a> {
    group: &'a str,
    /// Such as `NBIRTH` or `DDATA`.
    kind: &'a str,
    node: &'a str,
    /// Empty for the node itself.
    device: &'a str,
}

impl<'a> Topic<'a> {
    pub fn parse(topic: &'a str) -> Option<Self> {
        let rest = topic.strip_prefix(NAMESPACE).or(topic.strip_prefix(NAMESPACE_BY_RABBITMQ))?;
        let mut segments = rest.splitn(4, '/');
        let mut next = || segments.next().unwrap_or_default();
        Some(Self { group: next(), kind: next(), node: next(), device: next() })
    }

    /// `BIRTH`, `DATA`, `DEATH` or `CMD`.
    fn event(self) -> Option<&'a str> {
        self.kind.strip_prefix(['N', 'D']).filter(|_| self.group != "STATE")
    }

    fn node_and_device(self) -> (String, String) {
        (bounded(&format!("{}/{}", self.group, self.node)), bounded(self.device))
    }
}

/// The topic and payload that ask `GROUP/NODE` to send its births again.
pub fn rebirth_request(node: &str, now: i64) -> (String, Vec<u8>) {
    let name = Some("Node Control/Rebirth".into());
    let timestamp = Some(now as u64);
    let metric = Metric {
        name,
        timestamp,
        datatype: Some(BOOLEAN),
        boolean: Some(true),
        ..Metric::default()
    };
    let payload = Payload { timestamp, metrics: vec![metric], ..Payload::default() };
    (format!("{NAMESPACE}{}", node.replacen('/', "/NCMD/", 1)), payload.encode_to_vec())
}

/// A document for each metric that has a value.
pub(super) fn documents(
    topic: Topic,
    message: Incoming,
    decoded: &mut Decoded,
) -> Result<Vec<Json>, Message> {
    let event = topic.event();
    let Some(event @ ("BIRTH" | "DATA" | "DEATH")) = event else {
        let reason = match event {
            Some("CMD") => reasons::COMMAND,
            _ if topic.group == "STATE" => reasons::LINK,
            _ => reasons::NETWORK,
        };
        decoded.leave_out(reason, || message!("the topic"));
        return Ok(Vec::new());
    };
    let (node, device) = topic.node_and_device();
    let name = if device.is_empty() { node.clone() } else { format!("{node}/{device}") };
    let payload = compression::unpack(message.payload);
    let unshared = Births::default();
    let mut births = message.births.unwrap_or(&unshared).lock();
    // Even a birth that cannot be read gives the aliases new meanings.
    if event == "BIRTH" {
        births.remove_birth(&node, &device);
    }
    let payload = payload?;
    decoded.node = Some(node.clone());
    decoded.is_birth = event == "BIRTH" && device.is_empty();
    let metrics = metrics::flattened(payload.metrics, births.birth(&node, &device))
        .ok_or_else(|| message!("the payload has over {MAX_READINGS} readings", MAX_READINGS))?;
    let session = metrics.iter().find(|metric| metric.name.as_deref() == Some("bdSeq"));
    let session = session.and_then(|metric| metric.long.or(metric.int.map(u64::from)));

    if event == "DEATH" {
        // A broker may send an old connection's will after the new one's birth.
        let is_old = session.zip(births.session(&node)).is_some_and(|(dead, alive)| dead != alive);
        decoded.leave_out(if is_old { reasons::OLD_DEATH } else { reasons::DEATH }, || {
            message!("the topic")
        });
        // A node's death is its will, which has no place in the sequence.
        if !device.is_empty() && births.skips(&node, payload.seq) {
            decoded.out_of_sequence = Some(node.clone());
        }
        if !is_old {
            // With no birth to compare it with, it may be an old connection's will all the same.
            if device.is_empty() && births.birth(&node, "").is_none() {
                decoded.missed_birth = Some(node.clone());
            }
            births.remove_birth(&node, &device);
            decoded.death = Some(name);
        }
        return Ok(Vec::new());
    }
    if event == "BIRTH" && !births.declare(&node, &device, session, metrics::declared_by(&metrics))
    {
        decoded
            .fault(message!("Sparkplug births declare over {MAX_DECLARED} metrics", MAX_DECLARED));
    }
    if births.skips(&node, payload.seq) {
        decoded.out_of_sequence = Some(node.clone());
    }
    let birth = births.birth(&node, &device);
    let is_unknown = |metric: &Metric| {
        let alias = metric.alias.filter(|_| metric.name.as_deref().is_none_or(str::is_empty));
        birth.is_none_or(|birth| alias.is_some_and(|alias| !birth.by_alias.contains_key(&alias)))
    };
    decoded.missed_birth = (event == "DATA" && metrics.iter().any(is_unknown)).then_some(node);
    let document = |metric: &Metric| {
        let mut point = metrics::point(&name, metric, birth, decoded)?;
        // A birth repeats values that are current, with the times when they last changed.
        let ts = if event == "BIRTH" {
            payload.timestamp
        } else {
            metric.timestamp.or(payload.timestamp)
        };
        ts.inspect(|ts| point["ts"] = (*ts).into());
        Some(point)
    };
    Ok(metrics.iter().filter_map(document).collect())
}

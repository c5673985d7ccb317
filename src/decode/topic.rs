//! What an MQTT topic says of the device and the metric.

use super::keys::is_any;
use super::values::is_digits;

pub const UNKNOWN_DEVICE: &str = "unknown";
/// Segments that say how a message travels, and not what it is about.
#[rustfmt::skip]
const ENVELOPE: &[&str] = &[
    "", "telemetry", "data", "json", "value", "values", "readings", "measurements", "metrics",
    "sensor", "sensors", "attributes", "properties", "property", "event", "events", "message",
    "messages", "msg", "up", "uplink", "upload", "update", "report", "post", "pub", "publish", "rx",
    "sys", "thing", "gateway", "subdevices",
];

/// What a message is called before its payload names anything.
pub struct Origin {
    pub device: String,
    /// The start of every metric's name.
    pub path: String,
    /// The device is only the topic, which several may share.
    pub is_anonymous: bool,
}

/// What a payload holds, which decides whether the topic's last segment names the metric.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Bare,
    /// Such as `{"value":21.5}`.
    OneValue,
    Fields,
}

pub fn identify(topic: Option<&str>, shape: Shape) -> Origin {
    let topic = topic.unwrap_or_default();
    let segments: Vec<&str> = topic.split('/').collect();
    let (parent, last) = topic.rsplit_once('/').unwrap_or(("", topic));
    let names_metric = match shape {
        Shape::Bare => true,
        Shape::OneValue => !parent.is_empty() && !is_any(last, ENVELOPE),
        Shape::Fields => false,
    };
    let (device, metric) = if names_metric { (parent, last) } else { (topic, "") };
    let known = match &segments[..] {
        ["zigbee2mqtt", name] => Some((*name, vec![])),
        ["zigbee2mqtt", _, ..] => Some((&device["zigbee2mqtt/".len()..], vec![metric])),
        _ => by_convention(&segments, shape),
    };
    let is_anonymous = known.as_ref().is_none_or(|(device, _)| *device == "me");
    let (device, path) = known.unwrap_or((device, vec![metric]));
    let device = if device.is_empty() { UNKNOWN_DEVICE } else { device };
    Origin { device: device.to_owned(), path: path.join("."), is_anonymous }
}

fn by_convention<'a>(segments: &[&'a str], shape: Shape) -> Option<(&'a str, Vec<&'a str>)> {
    let (device, metric): (&str, &[&str]) = match segments {
        ["tele", device, _] => (device, &[]),
        ["stat", device, relay] if is_relay(relay) => (device, &segments[2..]),
        ["homie", "5", device, metric @ ..] | ["homie" | "shellies", device, metric @ ..] => {
            (device, metric)
        }
        ["homeassistant", _, device, "state"] if shape == Shape::Bare => (device, &segments[3..]),
        ["homeassistant", _, device, metric @ .., "state"] => (device, metric),
        [device, "sensor" | "binary_sensor" | "switch", _, "state"] => (device, &segments[2..3]),
        [device, "status", component] if is_component(component) => (device, &segments[2..]),
        ["", "sys", _, device, "thing", "event", event, "post"] if *event != "property" => {
            (device, &segments[6..7])
        }
        ["", product, device, "user", rest @ ..] if is_product_key(product) => {
            return Some((device, subjects(rest, shape)));
        }
        ["", "sys", _, device, _, ..] | ["$sys", _, device, _, ..] => (device, &[]),
        _ => {
            let word = segments.iter().position(|word| matches!(*word, "device" | "devices"))?;
            let (device, rest) = segments[word + 1..].split_first()?;
            return Some((device, subjects(rest, shape)));
        }
    };
    Some((device, metric.to_vec()))
}

fn subjects<'a>(segments: &[&'a str], shape: Shape) -> Vec<&'a str> {
    let is_subject = |segment: &&str| {
        let is_report = shape == Shape::Fields && is_any(segment, &["state", "status"]);
        !(is_report || is_any(segment, ENVELOPE) || segment.contains('='))
    };
    segments.iter().copied().filter(is_subject).collect()
}

/// A segment with two digits or more, such as `TH-01`, that is no chip or bus.
pub fn has_identifier(topic: &str) -> bool {
    topic.split('/').any(|segment| {
        segment.bytes().filter(u8::is_ascii_digit).count() >= 2
            && !is_any(segment, &["esp32", "esp8266", "stm32", "rs232", "rs485", "rtl433"])
    })
}

/// Aliyun's are 11 letters and digits.
fn is_product_key(segment: &str) -> bool {
    segment.len() == 11
        && segment.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !segment.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Tasmota's `POWER` or `POWER2`.
pub fn is_relay(name: &str) -> bool {
    name.trim_end_matches(|c: char| c.is_ascii_digit()) == "POWER"
}

/// A Shelly component, such as `switch:0`.
pub fn is_component(name: &str) -> bool {
    name.split_once(':').is_some_and(|(kind, index)| !kind.is_empty() && is_digits(index))
}

pub fn matches(filter: &str, topic: &str) -> bool {
    let mut segments = topic.split('/');
    for wanted in filter.split('/') {
        match (wanted, segments.next()) {
            ("#", _) => return true,
            ("+", Some(_)) => {}
            (_, segment) if segment == Some(wanted) => {}
            _ => return false,
        }
    }
    segments.next().is_none()
}

//! What an MQTT topic says: whether it is noise, and which device it belongs to.

use super::values::is_digits;

const NOISE_PREFIXES: &[&str] =
    &["homeassistant/", "tasmota/discovery/", "zigbee2mqtt/bridge/", "cmnd/", "stat/", "$SYS/"];
#[rustfmt::skip]
const NOISE_ENDINGS: &[&str] = &[
    "set", "get", "command", "online", "availability", "announce", "config", "reply", "accepted",
    "rejected",
];
const UNKNOWN_DEVICE: &str = "unknown";

pub fn is_noise(topic: &str) -> bool {
    let segments: Vec<&str> = topic.split('/').collect();
    let last = segments[segments.len() - 1];
    NOISE_PREFIXES.iter().any(|prefix| topic.starts_with(prefix))
        || NOISE_ENDINGS.contains(&last)
        || last.ends_with("_reply")
        || segments[1..].iter().any(|segment| segment.starts_with('$'))
        || match segments[..] {
            ["rtl_433", _, "devices", _, ..] => true,
            ["tele", _, kind] => !matches!(kind, "SENSOR" | "RESULT"),
            _ => false,
        }
}

/// The device and the start of the metric's name.
pub fn identify(topic: Option<&str>, bare_value: bool) -> (String, String) {
    let topic = topic.unwrap_or_default();
    let segments: Vec<&str> = topic.split('/').collect();
    let after_device_word = segments.windows(2).find_map(|pair| match pair {
        ["device" | "devices", device] => Some(*device),
        _ => None,
    });
    let (device, metric): (&str, &[&str]) = match &segments[..] {
        ["zigbee2mqtt", _, ..] => (&topic["zigbee2mqtt/".len()..], &[]),
        ["tele", device, _] => (device, &[]),
        ["homie", "5", device, metric @ ..] | ["homie" | "shellies", device, metric @ ..] => {
            (device, metric)
        }
        [device, "sensor" | "binary_sensor" | "switch", _, "state"] => (device, &segments[2..3]),
        [device, "status", component] if is_component(component) => (device, &segments[2..]),
        ["", "sys", _, device, _, ..] | ["$sys", _, device, _, ..] => (device, &[]),
        _ => match after_device_word {
            Some(device) => (device, &[]),
            None if bare_value => {
                (topic.rsplit_once('/').unwrap_or_default().0, &segments[segments.len() - 1..])
            }
            None => (topic, &[]),
        },
    };
    (if device.is_empty() { UNKNOWN_DEVICE } else { device }.to_owned(), metric.join("."))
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

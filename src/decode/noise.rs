//! Topics that carry no measurements.

use super::keys::ends_with_any;
use super::reasons::{COMMAND, DISCOVERY, HOUSEKEEPING, LINK, RADIO, REPEAT, Reason};

/// As a whole segment, anywhere in the topic.
#[rustfmt::skip]
const WORDS: &[(Reason, &[&str])] = &[
    (COMMAND, &[
        "set", "get", "cmnd", "commands", "write", "down", "downlinks", "rpc", "invoke", "desired",
        "request", "response", "accepted", "rejected",
    ]),
    (DISCOVERY, &["config", "discover", "discovery", "announce", "meta", "ota"]),
    (LINK, &[
        "online", "offline", "availability", "lwt", "connect", "disconnect", "connected",
        "disconnected", "keepalive",
    ]),
];
/// Also as a segment's last word, as in `post_reply`.
const COMMAND_ENDINGS: &[&str] = &["reply", "cmd", "command", "downlink"];

pub fn reason(topic: &str) -> Option<Reason> {
    let segments: Vec<&str> = topic.split('/').collect();
    match segments[..] {
        // Shelly's notifications are its measurements.
        [ref before @ .., "events", "rpc"] => by_word(before),
        _ => by_word(&segments).or_else(|| by_convention(&segments)),
    }
}

fn by_word(segments: &[&str]) -> Option<Reason> {
    segments.iter().find_map(|segment| {
        let is_listed =
            |words: &[&str]| words.iter().any(|word| segment.eq_ignore_ascii_case(word));
        let listed = WORDS.iter().find(|(_, words)| is_listed(words)).map(|(reason, _)| *reason);
        listed.or_else(|| ends_with_any(segment, COMMAND_ENDINGS).then_some(COMMAND))
    })
}

fn by_convention(segments: &[&str]) -> Option<Reason> {
    let is_eui = |id: &str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some(match segments {
        ["homeassistant", _, _, .., "state"] => return None,
        ["homeassistant", _, ..] => DISCOVERY,
        ["stat", _, ..] | [.., "controls", _, "on"] | [.., "control" | "ctrl"] => COMMAND,
        ["", "sys", _, _, "thing", "service", ..] => COMMAND,
        ["$SYS", _, ..] | ["zigbee2mqtt", "bridge", _, ..] => HOUSEKEEPING,
        ["tele", _, kind] if !matches!(*kind, "SENSOR" | "RESULT") => HOUSEKEEPING,
        [_, rest @ ..] if rest.iter().any(|segment| segment.starts_with('$')) => HOUSEKEEPING,
        [.., "status", "mqtt" | "cloud" | "wifi" | "ws" | "ble" | "eth" | "sys"] => LINK,
        ["rtl_433", _, "devices", _, ..] | [.., "update", "delta" | "documents"] => REPEAT,
        [.., "gateway", id, "event" | "state", _] | [.., "gateway", id, "rx" | "tx" | "stats"]
            if is_eui(id) =>
        {
            RADIO
        }
        _ => return None,
    })
}

//! The settings file and the flags, as hashes that another instance can compare with its own.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::startup::StartupSources;
use super::{Settings, Startup};
use crate::alarms::notify::Receiver;
use crate::alarms::{SettingsDigests, short_hash};
use crate::base::digest;
use crate::base::tree::Node;

/// The settings that decide which alarms are raised, beside the panels that have limits.
const DECIDING_ALARMS: [&str; 7] =
    ["devices", "groups", "metrics", "watch", "connections", "app_redis", "notify"];

/// `settings` are those of `tree` alone. Start-up settings that are each instance's own, such as
/// its address, are left out.
pub fn of(tree: &Node, settings: &Settings, sources: &StartupSources) -> SettingsDigests {
    let Settings { startup, wall, .. } = settings;
    let sections = tree.entries().filter(|(name, _)| !Startup::NAMES.contains(name));
    let mut values =
        BTreeMap::from_iter(sections.map(|(name, node)| (name.to_owned(), node.to_sorted_json())));
    // One zone has several spellings, and this moment is the same for every instance.
    let offset = startup.zone().to_offset(jiff::Timestamp::constant(1_767_225_600, 0)).seconds();
    let receivers = Vec::from_iter(wall.receivers.iter().map(Receiver::digest));
    let resolved = [
        ("timezone", json!(offset)),
        ("readings_key", json!(sources.readings.key.to_string())),
        ("readings_length", json!(sources.readings.length)),
        ("app_redis", json!(sources.app.as_ref().map(|app| app.digest))),
        ("mqtt", json!(startup.mqtt.is_some())),
        ("notify", json!(receivers)),
    ];
    values.extend(resolved.map(|(name, value)| (name.to_owned(), value)));

    let judging = wall.panels.iter().filter(|panel| {
        (panel.raises_alarms && panel.options.has_limits())
            || panel.options.silent_after().is_some()
    });
    let written = |id: &str| values.get("panels")?.get(id).cloned();
    let panels =
        BTreeMap::from_iter(judging.filter_map(|panel| Some((&*panel.id, written(&panel.id)?))));
    SettingsDigests {
        has_alarms: !(panels.is_empty()
            && receivers.is_empty()
            && wall.common.rules.catalog.is_empty()),
        receivers: receivers.into_iter().map(short_hash).collect(),
        alarms: hash(&json!([DECIDING_ALARMS.map(|name| values.get(name)), panels])),
        sections: values.iter().map(|(name, value)| (name.clone(), hash(value))).collect(),
    }
}

fn hash(value: &Json) -> String {
    short_hash(digest(value.to_string()))
}

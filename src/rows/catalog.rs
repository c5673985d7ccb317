//! What the user has said about devices, groups and metrics. The most specific setting wins.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::{cmp::Reverse, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::profile::{MetricInfo, Metrics, Profile};
use crate::base::{Glob, OrNever, Period, Several, natural_order};

pub const USUAL_SILENCE: OrNever = OrNever(Some(Period::secs(600)));
/// Above the most devices that there may be.
const MAX_PROFILES: usize = 120_000;
/// What people put between ids.
const SEPARATORS: [char; 5] = [',', ';', '，', '；', '、'];

/// The settings of one device, or of all whose ids match a pattern.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeviceInfo {
    name: Option<String>,
    silent_after: Option<OrNever>,
    metrics: BTreeMap<String, MetricInfo>,
}

/// A group of devices, and the settings that they share.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupInfo {
    devices: Several<String>,
    silent_after: Option<OrNever>,
    #[serde(default)]
    metrics: BTreeMap<String, MetricInfo>,
}

/// All the settings under `[devices]`, `[groups]` and `[metrics]`, from which each device's
/// `Profile` is worked out.
#[derive(Debug)]
pub struct Catalog {
    /// For a device whose settings have none, where no panel says.
    pub silent_after: OrNever,
    /// A random number that tells it from any other catalog, for caches. Never 0.
    pub edition: u64,
    layers: Vec<Layer>,
    /// The entries that name a device with no wildcard, by its id in lower case.
    by_id: HashMap<String, Vec<Member<String>>>,
    by_glob: Vec<Member<Glob>>,
    /// A group's entries such as `"A1, A2"`, each with the ids in it, all in lower case. Such an entry names
    /// several devices, unless `[devices]` has that id, or a device reports under it.
    listings: HashMap<String, Vec<String>>,
    general: Metrics,
    profiles: Mutex<HashMap<String, Arc<Profile>>>,
}

/// The settings of one entry of `[devices]` or `[groups]`.
#[derive(Debug)]
struct Layer {
    group: Option<String>,
    name: Option<String>,
    silent_after: Option<OrNever>,
    metrics: Metrics,
}

/// An id or a pattern as it was written, with the index of the layer that names it.
#[derive(Debug)]
struct Member<Id> {
    id: Id,
    layer: usize,
}

impl Default for Catalog {
    fn default() -> Self {
        Self::new(BTreeMap::new(), BTreeMap::new(), BTreeMap::new())
    }
}

impl Catalog {
    pub fn new(
        devices: BTreeMap<String, DeviceInfo>,
        groups: BTreeMap<String, GroupInfo>,
        metrics: BTreeMap<String, MetricInfo>,
    ) -> Self {
        let named: HashSet<_> = devices.keys().map(|id| lookup_key(id)).collect();
        let devices =
            devices.into_iter().map(|(id, DeviceInfo { name, silent_after, metrics })| {
                (vec![id], Layer { group: None, name, silent_after, metrics: metrics.into() })
            });
        let groups =
            groups.into_iter().map(|(name, GroupInfo { devices, silent_after, metrics })| {
                (
                    devices.0,
                    Layer { group: Some(name), name: None, silent_after, metrics: metrics.into() },
                )
            });
        let mut layers = Vec::new();
        let mut by_id = HashMap::<_, Vec<_>>::new();
        let mut by_glob = Vec::new();
        let mut listings = HashMap::new();
        for (index, (mut members, layer)) in devices.chain(groups).enumerate() {
            let is_listing = |member: &&String| {
                member.contains(SEPARATORS) && !named.contains(&lookup_key(member))
            };
            for listing in members.clone().iter().filter(is_listing) {
                let ids = Vec::from_iter(listing.split(SEPARATORS).map(|id| id.trim().to_owned()));
                listings.insert(lookup_key(listing), ids.iter().map(|id| lookup_key(id)).collect());
                members.extend(ids);
            }
            layers.push(layer);
            for member in members.into_iter().filter(|member| !member.trim().is_empty()) {
                match member.contains('*') {
                    true => by_glob.push(Member { id: member.into(), layer: index }),
                    false => by_id
                        .entry(lookup_key(&member))
                        .or_default()
                        .push(Member { id: member, layer: index }),
                }
            }
        }
        let general = metrics.into();
        let profiles = Mutex::default();
        Self {
            silent_after: USUAL_SILENCE,
            edition: fastrand::u64(1..),
            layers,
            by_id,
            by_glob,
            listings,
            general,
            profiles,
        }
    }

    /// Whether the settings say nothing of any device or metric.
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.general.0.is_empty()
    }

    /// The settings that apply to a device. They are cached.
    pub fn profile(&self, id: &str) -> Arc<Profile> {
        let mut profiles = self.profiles.lock();
        if let Some(known) = profiles.get(id) {
            return known.clone();
        }
        if profiles.len() >= MAX_PROFILES {
            profiles.clear();
        }
        profiles.entry(id.to_owned()).or_insert(Arc::new(self.resolve(id))).clone()
    }

    fn resolve(&self, id: &str) -> Profile {
        let named = self.by_id.get_key_value(&lookup_key(id));
        let mut found = Vec::new();
        for member in named.into_iter().flat_map(|(_, members)| members) {
            // An id is more precise than any pattern, and most precise in the same letter case.
            let precision = if member.id == id { usize::MAX } else { usize::MAX - 1 };
            found.push((precision, &self.layers[member.layer]));
        }
        for member in self.by_glob.iter().filter(|member| member.id.matches(id)) {
            found.push((member.id.precision(), &self.layers[member.layer]));
        }
        found.sort_by_key(|(precision, layer)| (layer.group.is_some(), Reverse(*precision)));
        let layers = || found.iter().map(|(_, layer)| *layer);
        let name = layers().find_map(|layer| layer.name.clone());
        Profile {
            order: (natural_order(name.as_deref().unwrap_or(id)), id.to_owned()),
            name,
            named_as: named.map(|(key, _)| key.clone()),
            groups: layers().filter_map(|layer| layer.group.clone()).collect(),
            silent_after: layers().find_map(|layer| layer.silent_after),
            metrics: layers()
                .map(|layer| &layer.metrics)
                .chain([&self.general])
                .filter(|metrics| !metrics.0.is_empty())
                .cloned()
                .collect(),
        }
    }

    /// The devices that the settings name with no wildcard, and that are none of `known`.
    pub fn named_besides<'a>(&self, known: impl Iterator<Item = &'a Profile>) -> Vec<&str> {
        let mut known: HashSet<_> = known.filter_map(|profile| profile.named_as.as_ref()).collect();
        for (listing, ids) in &self.listings {
            if known.contains(listing) {
                known.extend(ids);
            }
        }
        let is_missing = |key: &String| !known.contains(key) && !self.listings.contains_key(key);
        let others = self.by_id.iter().filter(|(key, _)| is_missing(key));
        others.map(|(_, members)| members[0].id.trim()).collect()
    }

    /// Whether a device's own entry, with no wildcard, has settings for this metric.
    pub fn expects(&self, id: &str, metric: &str) -> bool {
        let mut own = self
            .by_id
            .get(&lookup_key(id))
            .into_iter()
            .flatten()
            .map(|member| &self.layers[member.layer]);
        own.any(|layer| layer.group.is_none() && layer.metrics.about(metric).next().is_some())
    }

    /// What `[metrics]` alone says.
    pub fn general(&self, metric: &str) -> Option<&MetricInfo> {
        self.general.about(metric).next()
    }

    pub fn metrics_with_states(&self) -> Vec<String> {
        let with_states = self.all_metrics().filter(|(_, info)| info.style.states.is_some());
        with_states.map(|(name, _)| name.clone()).collect()
    }

    pub fn metrics_with_settings(&self) -> Vec<String> {
        self.all_metrics().map(|(name, _)| name.clone()).collect()
    }

    /// The group's name as the settings write it.
    pub fn group(&self, name: &str) -> Option<&str> {
        let mut groups = self.layers.iter().filter_map(|layer| layer.group.as_deref());
        groups.find(|group| lookup_key(group) == lookup_key(name))
    }

    fn all_metrics(&self) -> impl Iterator<Item = (&String, &MetricInfo)> {
        let tables = self.layers.iter().map(|layer| &layer.metrics).chain([&self.general]);
        tables.flat_map(|metrics| metrics.0.iter())
    }
}

fn lookup_key(id: &str) -> String {
    id.trim().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_setting_wins() {
        let devices = r#"
            "TH-*" = { silent_after = "1m", metrics.t.warn_above = 1 }
            "TH-A*".metrics.t.warn_above = 2
            TH-A1 = { name = "Hall", metrics.T.warn_above = 3 }
            door.silent_after = "never"
            freezer.metrics.t.warn_above = -15
        "#;
        let groups = r#"
            All = { devices = "*", metrics.t.warn_above = 4 }
            East = { devices = ["em-*", "TH-A*", "gone"], silent_after = "30s", metrics."probe.t".warn_above = 5 }
        "#;
        let metrics = "t = { warn_above = 6, warn_below = 0 }\nh.warn_above = 7";
        let [devices, groups, metrics] =
            [devices, groups, metrics].map(|text| text.parse::<toml::Table>().unwrap());
        let catalog = Catalog::new(
            devices.try_into().unwrap(),
            groups.try_into().unwrap(),
            metrics.try_into().unwrap(),
        );
        for (id, metric, groups, silent_secs, above, below) in [
            ("th-a1", "t", "East All", Some(60), 3.0, Some(0.0)),
            ("TH-A2", "AM2301.T", "East All", Some(60), 2.0, Some(0.0)),
            ("TH-B1", "t", "All", Some(60), 1.0, Some(0.0)),
            ("EM-1", "Probe.T", "East All", Some(30), 5.0, Some(0.0)),
            ("EM-1", "t", "East All", Some(30), 4.0, Some(0.0)),
            ("door", "h", "All", Some(0), 7.0, None),
            ("freezer", "t", "All", None, -15.0, None),
        ] {
            let profile = catalog.profile(id);
            let secs =
                profile.silent_after.map(|after| after.0.map_or(0, |period| period.0.as_secs()));
            let style = profile.style(metric).unwrap();
            assert_eq!(
                (&profile.groups.join(" ")[..], secs, style.warn_above, style.warn_below),
                (groups, silent_secs, Some(above), below),
                "{id} {metric}"
            );
        }
        let known = ["th-a1", "DOOR", "freezer", "other"].map(|id| catalog.profile(id));
        assert_eq!(catalog.named_besides(known.iter().map(|profile| &**profile)), ["gone"]);
    }

    #[test]
    fn ids_in_one_text_are_several_devices_unless_one_has_that_id() {
        let groups = "g.devices = ['A1, A2、B*，', 'Hall, east']";
        let catalog =
            Catalog::new(BTreeMap::new(), toml::from_str(groups).unwrap(), BTreeMap::new());
        let known = ["a1", "B7", "Hall, east"].map(|id| catalog.profile(id));
        assert!(
            known.iter().all(|profile| profile.groups.first().is_some_and(|group| group == "g"))
        );
        assert_eq!(catalog.named_besides(known.iter().map(|profile| &**profile)), ["A2"]);

        let devices = toml::from_str("'Hall, east' = {}").unwrap();
        let catalog = Catalog::new(devices, toml::from_str(groups).unwrap(), BTreeMap::new());
        assert!(catalog.profile("Hall").groups.is_empty());
    }
}

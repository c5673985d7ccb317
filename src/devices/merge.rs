//! Merges buffered readings into their devices' records, within the limits on devices and metrics.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::buffer::BufferedDevice;
use super::buffered_metric::BufferedMetric;
use super::daily_use::CounterInput;
use super::levels::{LevelChanges, LevelTracker};
use super::lifespan::{has_lasting_alarm, is_established};
use super::mirror::{Change, Mirror, OFFLINE_MARK, StoredMetric};
use super::record::Record;
use super::sample::DeviceSample;
use crate::base::{Days, now_ms};
use crate::rows::{Catalog, Profile, Rules};

pub const MAX_METRICS_PER_DEVICE: usize = 256;
/// On average, over as many devices as there may be.
pub const METRICS_PER_DEVICE: usize = 32;
/// How far the limit may be passed for urgent devices, when no other can be evicted.
const RESERVED_DEVICES: usize = 1000;
/// How many values one save may remove to make room, well within what a script can take.
const MOST_REMOVALS: usize = 2000;

/// The settings and the facts about the MQTT session that buffering and merging need.
pub struct MergeContext<'a> {
    pub days: Days,
    pub rules: &'a Rules,
    /// The last arrival by this instance's MQTT session in an earlier run.
    pub last_arrival_of_earlier_run: i64,
    /// The broker gives each message to only one of the instances.
    pub is_shared: bool,
}

impl<'a> MergeContext<'a> {
    pub fn of(rules: &'a Rules) -> Self {
        let days = Days::new(rules.decoder.zone.clone());
        Self { days, rules, last_arrival_of_earlier_run: 0, is_shared: false }
    }
}

/// Works out the changes of one save, and counts how many devices and values still fit.
pub struct Merger<'a> {
    mirror: &'a Mirror,
    /// The devices of this save.
    batch: &'a [BufferedDevice],
    /// Below zero while the reserve is in use.
    free_devices: isize,
    free_values: usize,
    /// The ids that may be forgotten to make room, the stalest last. They are listed only once room
    /// is short.
    evictable: Option<Vec<Evictable<'a>>>,
    removals: usize,
    now: i64,
    pub overflow: Overflow,
}

/// A short-lived id with no alarm, which may be forgotten to make room for a new device.
struct Evictable<'a> {
    id: &'a str,
    is_silent: bool,
    arrival: i64,
}

/// What was refused or forgotten because of the limits on devices and metrics.
#[derive(Default)]
pub struct Overflow {
    /// How many values of new devices were refused.
    pub of_new_devices: u64,
    /// How many short-lived ids were forgotten for new devices.
    pub displaced: u64,
    /// A device that lost a metric for want of room.
    pub crowded_device: Option<String>,
}

/// What a metric's samples are merged into.
#[derive(Clone, Copy)]
enum Base<'a> {
    Stored(&'a Record),
    New { rank: u32 },
}

impl<'a> Merger<'a> {
    pub fn new(mirror: &'a Mirror, batch: &'a [BufferedDevice], max_devices: usize) -> Self {
        let max_values = MAX_METRICS_PER_DEVICE.max(max_devices * METRICS_PER_DEVICE);
        Self {
            mirror,
            batch,
            free_devices: max_devices as isize - mirror.devices.len() as isize,
            free_values: max_values.saturating_sub(mirror.stored),
            evictable: None,
            removals: 0,
            now: now_ms(),
            overflow: Overflow::default(),
        }
    }

    /// Returns whether a new device fits, after evicting another if need be. A silent id is evicted
    /// for any device. One that still reports is evicted only for an urgent device, or a fleet over
    /// the limit would never settle.
    fn admit(
        &mut self,
        buffered: &BufferedDevice,
        catalog: &Catalog,
        changes: &mut Vec<Change>,
    ) -> bool {
        if self.free_devices <= 0 || self.free_values < buffered.metrics.len() {
            let is_urgent = is_urgent(buffered, &catalog.profile(&buffered.device));
            match self.take_evictable(catalog, is_urgent) {
                Some(id) => {
                    let entries = self.mirror.entries(id);
                    changes.extend(entries.iter().map(|entry| Change::of(id, &entry.metric, None)));
                    self.free_devices += 1;
                    self.free_values += entries.len();
                    self.removals += entries.len();
                    self.overflow.displaced += 1;
                }
                None if is_urgent && self.free_devices > -(RESERVED_DEVICES as isize) => {
                    self.free_values = self.free_values.max(buffered.metrics.len());
                }
                None if self.free_devices <= 0 => return false,
                None => {}
            }
        }
        self.free_devices -= 1;
        true
    }

    fn take_evictable(&mut self, catalog: &Catalog, is_urgent: bool) -> Option<&'a str> {
        if self.removals >= MOST_REMOVALS {
            return None;
        }
        let all = self
            .evictable
            .get_or_insert_with(|| evictable(self.mirror, self.batch, catalog, self.now));
        all.pop_if(|candidate| candidate.is_silent || is_urgent).map(|candidate| candidate.id)
    }

    /// The changes that one device's readings make, with the removals that make room for them.
    pub fn merge(&mut self, buffered: &BufferedDevice, context: &mut MergeContext) -> Vec<Change> {
        let BufferedDevice { device, metrics } = buffered;
        let catalog = &context.rules.catalog;
        let mut changes = Vec::with_capacity(metrics.len());
        let entries = self.mirror.entries(device);
        if entries.is_empty() && !self.admit(buffered, catalog, &mut changes) {
            self.overflow.of_new_devices += metrics.len() as u64;
            return changes;
        }
        let profile = catalog.profile(device);
        let mut count = entries.len();
        let mut stalest = None;
        let mut ranks = entries.last().map_or(0, |entry| entry.record.rank.saturating_add(1))..;
        for metric in metrics {
            let known = entries.iter().find(|entry| entry.metric == metric.metric);
            if known.is_none() && count < MAX_METRICS_PER_DEVICE && self.free_values > 0 {
                count += 1;
                self.free_values -= 1;
            } else if known.is_none() {
                self.overflow.crowded_device = Some(device.clone());
                match stalest.get_or_insert_with(|| evictable_metrics(entries, metrics)).pop() {
                    Some(entry) => changes.push(Change::of(device, &entry.metric, None)),
                    None => continue,
                }
            }
            let base = match known {
                Some(entry) => Base::Stored(&entry.record),
                None => Base::New { rank: ranks.next().unwrap_or_default() },
            };
            changes.extend(self.merge_metric(device, &profile, metric, base, context));
        }
        changes
    }

    /// The change that one metric's samples make, unless its record has them all.
    fn merge_metric(
        &self,
        device: &str,
        profile: &Profile,
        buffered: &BufferedMetric,
        base: Base,
        context: &mut MergeContext,
    ) -> Option<Change> {
        let BufferedMetric { metric, unit, samples, .. } = buffered;
        let catalog = &context.rules.catalog;
        let known = match base {
            Base::Stored(record) => Some(record),
            Base::New { .. } => None,
        };
        let mut record = match base {
            Base::Stored(record) => record.clone(),
            Base::New { rank } => Record::new(rank, samples),
        };
        let limits = profile.limits(metric);
        let silent_after_ms = profile.silent_after_ms(catalog.silent_after);
        let mut levels =
            limits.as_ref().map(|limits| LevelTracker::of(known, limits, silent_after_ms));
        let is_superseded = |sample: &DeviceSample| {
            known.is_some_and(|known| {
                known.supersedes(sample, context.last_arrival_of_earlier_run, limits.as_deref())
            })
        };
        let samples = samples.iter().filter(|sample| !is_superseded(sample));
        let input = CounterInput {
            is_shared: context.is_shared,
            ..CounterInput::of(profile, metric, &record.unit, unit.as_deref())
        };
        if let Some(daily_use) = record.daily_use.as_mut().filter(|_| input.has_new_unit) {
            daily_use.note_former_unit(&record.unit);
        }
        if !record.take(samples, self.now, input, &mut context.days, levels.as_mut()) {
            return None;
        }
        let has_new_value = known.is_none_or(|known| known.arrival_us != record.arrival_us);
        if has_new_value || input.adds_amounts() {
            record.unit = unit.clone().unwrap_or_default();
        }
        let changes = levels.map(|levels| levels.changes).filter(|changes| !changes.is_empty());
        let level_changes = changes.map(|changes| LevelChanges {
            device: device.to_owned(),
            metric: metric.clone(),
            unit: unit.clone(),
            changes,
        });
        // Only a record that took a sample has been judged under these limits.
        let is_normal = has_new_value && record.limit_state.is_none();
        let normal_under = if is_normal { catalog.edition } else { 0 };
        Some(Change { level_changes, normal_under, ..Change::of(device, metric, Some(record)) })
    }
}

/// Whether the settings name it, or one of its readings is past a limit.
fn is_urgent(buffered: &BufferedDevice, profile: &Profile) -> bool {
    let is_marked = |one: &BufferedMetric| {
        one.samples.iter().any(|sample| profile.marks(&one.metric, &sample.value))
    };
    profile.is_named() || buffered.metrics.iter().any(is_marked)
}

fn evictable<'a>(
    mirror: &'a Mirror,
    batch: &[BufferedDevice],
    catalog: &Catalog,
    now: i64,
) -> Vec<Evictable<'a>> {
    let in_this_save: HashSet<_> = batch.iter().map(|buffered| &buffered.device).collect();
    let mut evictable = Vec::new();
    for (id, entries) in &mirror.devices {
        let profile = catalog.profile(id);
        if is_established(entries, &profile) || in_this_save.contains(id) {
            continue;
        }
        let arrival = entries.iter().map(|entry| entry.record.arrival()).max().unwrap_or(0);
        let is_silent = now - arrival >= profile.silent_after_ms(catalog.silent_after);
        let has_alarm = match is_silent {
            true => has_lasting_alarm(entries, &profile),
            false => entries.iter().any(|entry| entry.record.limit_state.is_some()),
        };
        if !has_alarm {
            evictable.push(Evictable { id, is_silent, arrival });
        }
    }
    evictable.sort_unstable_by_key(|candidate| (candidate.is_silent, Reverse(candidate.arrival)));
    evictable
}

/// A device's metrics that may be evicted for new ones, the stalest last. One that is past a limit
/// may not.
fn evictable_metrics<'a>(
    entries: &'a [StoredMetric],
    buffered: &[BufferedMetric],
) -> Vec<&'a StoredMetric> {
    let may_go = |entry: &&StoredMetric| {
        entry.metric != OFFLINE_MARK
            && entry.record.limit_state.is_none()
            && buffered.iter().all(|one| one.metric != entry.metric)
    };
    let mut candidate: Vec<_> = entries.iter().filter(may_go).collect();
    candidate.sort_by_key(|entry| -entry.record.arrival_us);
    candidate
}

//! Merges what was heard into a device's records, within the limits on devices and metrics.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::lifespan::{has_lasting_alarm, is_established};
use super::mirror::{Change, DEATH, Entry, Mirror};
use super::record::Record;
use super::sample::Sample;
use super::series::{Series, Sieve};
use super::tally::Metering;
use super::trial::{LevelChanges, Trial};
use super::waiting::Heard;
use crate::base::now_ms;
use crate::rows::{Catalog, Profile};

pub const MAX_METRICS_PER_DEVICE: usize = 256;
/// On average, over as many devices as there may be.
pub const METRICS_PER_DEVICE: usize = 32;
/// Past the limit, for devices that are named or past a limit when no other can give way.
const RESERVED_DEVICES: usize = 1000;
/// How many values one save may remove to make room, well within what a script can take.
const MOST_REMOVALS: usize = 2000;

/// What is left for the devices of one save.
pub struct Room<'a> {
    mirror: &'a Mirror,
    /// All that this save is about.
    step: &'a [Heard],
    /// Below zero while the reserve is in use.
    devices: isize,
    values: usize,
    /// The ids that may give way, the stalest last. Worked out only once room is short.
    spares: Option<Vec<Spare<'a>>>,
    removals: usize,
    now: i64,
    pub refused: Refused,
}

/// A short-lived id with no alarm.
struct Spare<'a> {
    id: &'a str,
    is_silent: bool,
    arrival: i64,
}

/// What found no room, or had to give way.
#[derive(Default)]
pub struct Refused {
    pub of_new_devices: u64,
    /// How many short-lived ids were forgotten for new devices.
    pub displaced: u64,
    /// A device that lost a metric for want of room.
    pub crowded: Option<String>,
}

impl<'a> Room<'a> {
    pub fn left_in(mirror: &'a Mirror, step: &'a [Heard], max_devices: usize) -> Self {
        let max_values = MAX_METRICS_PER_DEVICE.max(max_devices * METRICS_PER_DEVICE);
        Self {
            mirror,
            step,
            devices: max_devices as isize - mirror.devices.len() as isize,
            values: max_values.saturating_sub(mirror.stored),
            spares: None,
            removals: 0,
            now: now_ms(),
            refused: Refused::default(),
        }
    }

    /// Returns whether a new device may come in. A silent spare gives way to any. One that still
    /// reports gives way only to an urgent one, or a fleet over the limit would never settle.
    fn admit(&mut self, heard: &Heard, catalog: &Catalog, changes: &mut Vec<Change>) -> bool {
        if self.devices <= 0 || self.values < heard.series.len() {
            let is_urgent = is_urgent(heard, &catalog.profile(&heard.device));
            match self.take_spare(catalog, is_urgent) {
                Some(id) => {
                    let entries = self.mirror.entries(id);
                    changes.extend(entries.iter().map(|entry| Change::of(id, &entry.metric, None)));
                    self.devices += 1;
                    self.values += entries.len();
                    self.removals += entries.len();
                    self.refused.displaced += 1;
                }
                None if is_urgent && self.devices > -(RESERVED_DEVICES as isize) => {
                    self.values = self.values.max(heard.series.len());
                }
                None if self.devices <= 0 => return false,
                None => {}
            }
        }
        self.devices -= 1;
        true
    }

    fn take_spare(&mut self, catalog: &Catalog, is_urgent: bool) -> Option<&'a str> {
        if self.removals >= MOST_REMOVALS {
            return None;
        }
        let all =
            self.spares.get_or_insert_with(|| spares(self.mirror, self.step, catalog, self.now));
        all.pop_if(|spare| spare.is_silent || is_urgent).map(|spare| spare.id)
    }

    pub fn merge(&mut self, heard: &Heard, sieve: &mut Sieve) -> Vec<Change> {
        let Heard { device, series } = heard;
        let mut changes = Vec::with_capacity(heard.series.len());
        let entries = self.mirror.entries(device);
        if entries.is_empty() && !self.admit(heard, &sieve.rules.catalog, &mut changes) {
            self.refused.of_new_devices += series.len() as u64;
            return changes;
        }
        let catalog = &sieve.rules.catalog;
        let profile = sieve.rules.catalog.profile(device);
        let silent_after_ms = profile.silent_after_ms(catalog.silent_after);
        let mut count = entries.len();
        let mut stalest = None;
        let mut ranks = entries.last().map_or(0, |entry| entry.record.rank.saturating_add(1))..;
        for Series { metric, unit, samples, .. } in series {
            let known = entries.iter().find(|entry| entry.metric == *metric);
            if known.is_none() && count < MAX_METRICS_PER_DEVICE && self.values > 0 {
                (count, self.values) = (count + 1, self.values - 1);
            } else if known.is_none() {
                self.refused.crowded = Some(device.clone());
                match stalest.get_or_insert_with(|| unheard(entries, series)).pop() {
                    Some(entry) => changes.push(Change::of(device, &entry.metric, None)),
                    None => continue,
                }
            }
            let new = || Record::new(ranks.next().unwrap_or_default(), samples);
            let mut record = known.map_or_else(new, |entry| entry.record.clone());
            let limits = profile.limits(metric);
            let mut trial = limits
                .as_ref()
                .map(|limits| Trial::of(known.map(|entry| &entry.record), limits, silent_after_ms));
            let is_outlasted = |sample: &Sample| {
                known.is_some_and(|known| {
                    known.record.outlasts(sample, sieve.heard_before_start, limits.as_deref())
                })
            };
            let samples = samples.iter().filter(|sample| !is_outlasted(sample));
            let metering = Metering {
                is_shared: sieve.is_shared,
                ..Metering::of(&profile, metric, &record.unit, unit.as_deref())
            };
            if let Some(tally) = record.counter.as_mut().filter(|_| metering.has_new_unit) {
                tally.note_former_unit(&record.unit);
            }
            if record.take(samples, (self.now, Some(metering)), &mut sieve.days, trial.as_mut()) {
                let has_new_value =
                    known.is_none_or(|known| known.record.arrival_us != record.arrival_us);
                if has_new_value || metering.adds_amounts() {
                    record.unit = unit.clone().unwrap_or_default();
                }
                let swings = trial.map(|trial| trial.swings).filter(|swings| !swings.is_empty());
                let swings = swings.map(|swings| LevelChanges {
                    device: device.clone(),
                    metric: metric.clone(),
                    unit: unit.clone(),
                    changes: swings,
                });
                // Only a record that took a sample has been judged under these limits.
                let calm_under =
                    if has_new_value && record.case.is_none() { catalog.edition } else { 0 };
                changes.push(Change {
                    swings,
                    calm_under,
                    ..Change::of(device, metric, Some(record))
                });
            }
        }
        changes
    }
}

/// Whether the settings name it, or one of its readings is past a limit.
fn is_urgent(heard: &Heard, profile: &Profile) -> bool {
    let is_marked = |series: &Series| {
        series.samples.iter().any(|sample| profile.marks(&series.metric, &sample.value))
    };
    profile.is_named() || heard.series.iter().any(is_marked)
}

fn spares<'a>(mirror: &'a Mirror, step: &[Heard], catalog: &Catalog, now: i64) -> Vec<Spare<'a>> {
    let being_heard: HashSet<_> = step.iter().map(|heard| &heard.device).collect();
    let mut spares = Vec::new();
    for (id, entries) in &mirror.devices {
        let profile = catalog.profile(id);
        if is_established(entries, &profile) || being_heard.contains(id) {
            continue;
        }
        let arrival = entries.iter().map(|entry| entry.record.arrival()).max().unwrap_or(0);
        let is_silent = now - arrival >= profile.silent_after_ms(catalog.silent_after);
        let has_alarm = match is_silent {
            true => has_lasting_alarm(entries, &profile),
            false => entries.iter().any(|entry| entry.record.case.is_some()),
        };
        if !has_alarm {
            spares.push(Spare { id, is_silent, arrival });
        }
    }
    spares.sort_unstable_by_key(|spare| (spare.is_silent, Reverse(spare.arrival)));
    spares
}

/// The metrics that may give way to new ones, the stalest last. One past a limit does not.
fn unheard<'a>(entries: &'a [Entry], heard: &[Series]) -> Vec<&'a Entry> {
    let is_spare = |entry: &&Entry| {
        entry.metric != DEATH
            && entry.record.case.is_none()
            && heard.iter().all(|series| series.metric != entry.metric)
    };
    let mut spare: Vec<_> = entries.iter().filter(is_spare).collect();
    spare.sort_by_key(|entry| -entry.record.arrival_us);
    spare
}

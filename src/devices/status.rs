//! Each device's status at one moment: whether it is online, and which of its values are current or
//! past a limit.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use serde_json::{Value as Json, json};

use super::daily_use::DailyUse;
use super::downtime::{Downtime, Gap};
use super::lifespan::is_established;
use super::mirror::{Mirror, OFFLINE_MARK, StoredMetric};
use super::profiles::ProfileCache;
use super::record::Record;
use super::sparkline::Sparkline;
use crate::base::{Days, MAX_CLOCK_LEAD_MS, OrNever, Reading};
use crate::rows::{Level, Profile, Rules, Verdict};

/// While devices are unheard, the broker may return at any time.
const UNHEARD_CHECK_MS: i64 = 1000;

/// Whether a device is reporting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Online,
    Silent,
    /// It is silent, but only since keywall could not have received its readings.
    Unheard,
}

/// A view of all devices at one moment, from which their statuses are worked out.
pub struct Survey<'a> {
    pub now: i64,
    mirror: &'a Mirror,
    profiles: &'a ProfileCache,
    rules: &'a Rules,
    downtime: Downtime,
    pub midnight: i64,
    /// The earliest time at which a status changes with no write.
    changes_at: i64,
}

/// One device at the moment of a survey.
pub struct DeviceStatus<'a> {
    pub id: &'a str,
    pub profile: &'a Profile,
    pub presence: Presence,
    /// `None` for a named device that has never reported.
    pub seen_at: Option<i64>,
    /// For how many ms it may say nothing. 0 while it is declared dead.
    pub silent_after_ms: i64,
    pub metrics: Vec<MetricStatus<'a>>,
    entries: &'a [StoredMetric],
}

/// One metric of a device at the moment of a survey.
pub struct MetricStatus<'a> {
    pub name: &'a str,
    /// Its device is online, and it has not stopped by itself.
    pub is_current: bool,
    /// It is not current, but only because of keywall's own downtime.
    pub is_awaited: bool,
    /// When it stopped being current, while it may still be about to report after keywall's last
    /// downtime. Whoever knows when that began can tell whether it had stopped before.
    pub stopped_unseen_at: Option<i64>,
    /// It has a level that no reading has confirmed within its `silent_after`, though keywall was
    /// receiving.
    pub has_lapsed: bool,
    /// A value that is not current keeps only a level that outlasts silence.
    pub verdict: Verdict,
    pub today: Option<f64>,
    record: &'a Record,
    profile: &'a Profile,
}

/// How old one device's values may be at the moment of a survey.
#[derive(Clone, Copy)]
struct AgeLimit {
    now: i64,
    silent_after_ms: i64,
    /// When the device was last declared offline.
    offline_at_us: Option<i64>,
}

impl AgeLimit {
    /// An arrival ahead of the clock says that one of the two is wrong, not that a device is alive.
    fn has_arrived_in_time(self, record: &Record) -> bool {
        (-MAX_CLOCK_LEAD_MS..self.silent_after_ms)
            .contains(&self.now.saturating_sub(record.arrival()))
    }

    /// Whether it was also measured in time, which a late reading may not have been.
    fn is_fresh(self, record: &Record) -> bool {
        self.has_arrived_in_time(record)
            && self.now.saturating_sub(record.true_at()) < self.silent_after_ms
    }

    fn is_after_offline(self, record: &Record) -> bool {
        self.offline_at_us.is_none_or(|offline_at_us| offline_at_us < record.arrival_us)
    }
}

impl<'a> Survey<'a> {
    pub(super) fn of(
        mirror: &'a Mirror,
        profiles: &'a ProfileCache,
        rules: &'a Rules,
        downtime: Downtime,
        now: i64,
    ) -> Self {
        let day = Days::new(rules.decoder.zone.clone()).around(now);
        Self { now, mirror, profiles, rules, downtime, midnight: day.start, changes_at: day.end }
    }

    /// For how long the statuses that were taken stay true, if nothing is written.
    pub fn expires_in(&self) -> Duration {
        Duration::from_millis(self.changes_at.abs_diff(self.now))
    }

    /// Every device's status, by name. `silent_after` is for the devices whose settings have none.
    pub fn statuses(&mut self, silent_after: Option<OrNever>) -> Vec<DeviceStatus<'a>> {
        let mut all = Vec::from_iter(self.unsorted_statuses(silent_after).map(Some));
        self.profiles.by_name.iter().filter_map(|place| all[*place].take()).collect()
    }

    pub fn unsorted_statuses(
        &mut self,
        silent_after: Option<OrNever>,
    ) -> impl Iterator<Item = DeviceStatus<'a>> {
        let usual = silent_after.unwrap_or(self.rules.catalog.silent_after);
        let profiles = self.profiles;
        let known = self.mirror.devices.iter().map(|(id, entries)| (id, &entries[..]));
        let all = known.chain(profiles.absent.iter().map(|id| (id, &[][..])));
        all.zip(&profiles.profiles)
            .map(move |((id, entries), profile)| self.status(id, entries, profile, usual))
    }

    pub fn is_broker_lost(&self) -> bool {
        self.broker_back_at() == i64::MAX
    }

    /// When the broker last came back: `i64::MAX` while it is lost.
    pub fn broker_back_at(&self) -> i64 {
        self.downtime.broker_back_at()
    }

    /// The last time that keywall could not hear.
    pub fn last_gap(&self) -> Option<Gap> {
        self.downtime.last_gap()
    }

    fn status(
        &mut self,
        id: &'a str,
        entries: &'a [StoredMetric],
        profile: &'a Profile,
        usual: OrNever,
    ) -> DeviceStatus<'a> {
        let offline_mark = entries.iter().find(|entry| entry.metric == OFFLINE_MARK);
        let age = AgeLimit {
            now: self.now,
            silent_after_ms: profile.silent_after_ms(usual),
            offline_at_us: offline_mark.map(|mark| mark.record.arrival_us),
        };
        let values = || entries.iter().filter(|entry| entry.metric != OFFLINE_MARK);
        let records = || values().map(|entry| &entry.record);
        let latest =
            records().max_by_key(|record| (age.has_arrived_in_time(record), record.arrival_us));
        let presence = match latest.filter(|latest| age.is_after_offline(latest)) {
            Some(latest) if self.is_awaited(latest, latest.arrival(), age.silent_after_ms) => {
                Presence::Unheard
            }
            Some(_) if records().any(|record| age.is_fresh(record)) => Presence::Online,
            // Only old readings out of a backlog have come, which say nothing of it now.
            Some(latest) if age.has_arrived_in_time(latest) => Presence::Unheard,
            _ => Presence::Silent,
        };

        let mut metrics = Vec::with_capacity(entries.len());
        let filter = &self.rules.decoder.filter;
        for entry in values().filter(|entry| filter.keeps(&entry.metric)) {
            metrics.push(self.metric_status(entry, profile, presence, age));
        }

        for time in records().flat_map(|record| [record.arrival(), record.true_at()]) {
            let expires_at = time.saturating_add(age.silent_after_ms);
            if expires_at > self.now {
                self.changes_at = self.changes_at.min(expires_at);
            }
        }
        let is_never_silent = age.silent_after_ms == i64::MAX;
        if presence == Presence::Unheard || (is_never_silent && self.downtime.has_broker()) {
            self.changes_at = self.changes_at.min(self.now + UNHEARD_CHECK_MS);
        }

        let is_offline = latest.is_some_and(|latest| !age.is_after_offline(latest));
        let silent_after_ms = if is_offline { 0 } else { age.silent_after_ms };
        let seen_at = latest.map(Record::arrival);
        DeviceStatus { id, profile, presence, seen_at, silent_after_ms, metrics, entries }
    }

    fn metric_status(
        &mut self,
        entry: &'a StoredMetric,
        profile: &'a Profile,
        presence: Presence,
        age: AgeLimit,
    ) -> MetricStatus<'a> {
        let record = &entry.record;
        let silent_after_ms = age.silent_after_ms;
        let is_current = presence == Presence::Online
            && age.is_fresh(record)
            && age.is_after_offline(record)
            && !record.has_failed();
        let is_awaited = !is_current
            && age.is_after_offline(record)
            && self.is_awaited(record, record.true_at(), silent_after_ms);
        let stopped_at = (!is_current).then(|| record.true_at().saturating_add(silent_after_ms));
        let grace_ends = self.downtime.grace_ends(silent_after_ms);
        let grace_ends = grace_ends.filter(|end| *end > self.now && !is_current);
        self.changes_at = self.changes_at.min(grace_ends.unwrap_or(i64::MAX));
        let verdict = self.verdict(entry, profile, stopped_at);
        let limits = verdict.level.and_then(|_| profile.limits(&entry.metric));
        let has_lapsed = limits.is_some_and(|limits| {
            let judged_at = record.judged(&limits).at;
            self.now.saturating_sub(judged_at) >= silent_after_ms
                && !self.is_awaited(record, judged_at, silent_after_ms)
        });
        let today = record.daily_use.as_ref().map(|daily_use| daily_use.used_since(self.midnight));
        MetricStatus {
            name: &entry.metric,
            is_current,
            is_awaited,
            // A later time is from a clock that was ahead.
            stopped_unseen_at: grace_ends.and(stopped_at).filter(|at| *at <= self.now),
            has_lapsed,
            verdict,
            today,
            record,
            profile,
        }
    }

    /// A metric's level now. `stopped_at` is when it stopped being current, if it has.
    fn verdict(
        &mut self,
        entry: &StoredMetric,
        profile: &Profile,
        stopped_at: Option<i64>,
    ) -> Verdict {
        let edition = self.rules.catalog.edition;
        if entry.normal_under.load(Relaxed) == edition {
            return Verdict::default();
        }
        let limits = profile.limits(&entry.metric);
        let state =
            limits.as_ref().map(|limits| entry.record.state_under(limits)).unwrap_or_default();
        let Some(limits) = limits.filter(|_| !state.is_normal()) else {
            entry.normal_under.store(edition, Relaxed);
            return Verdict::default();
        };
        self.changes_at =
            self.changes_at.min(state.next_due(&limits, self.now).unwrap_or(i64::MAX));
        match stopped_at {
            Some(stopped_at) => state.verdict_in_silence(&limits, stopped_at, self.now),
            None => state.verdict_at(&limits, self.now),
        }
    }

    /// Whether its next reading is overdue only because keywall could not have heard it.
    fn is_awaited(&self, record: &Record, heard_at: i64, silent_after_ms: i64) -> bool {
        let deadline = self.downtime.deadline(heard_at, silent_after_ms);
        let is_by_mqtt = record.session != 0;
        (heard_at.saturating_add(silent_after_ms)..deadline).contains(&self.now)
            || (is_by_mqtt && self.downtime.is_cut_off(deadline, silent_after_ms, self.now))
    }
}

impl DeviceStatus<'_> {
    /// Whether it is a device to be missed, and not an id that came and went.
    pub fn is_established(&self) -> bool {
        is_established(self.entries, self.profile)
    }

    pub fn level(&self) -> Option<Level> {
        self.metrics.iter().filter_map(|metric| metric.verdict.level).max()
    }

    /// Whether it reports, but not one of the metrics that have limits.
    pub fn lacks_a_metric(&self) -> bool {
        self.presence == Presence::Online && self.metrics.iter().any(MetricStatus::is_missed)
    }

    /// The fields that `where` and the source of rows know.
    pub fn row(&self) -> Json {
        let online = (self.presence != Presence::Unheard)
            .then_some(u8::from(self.presence == Presence::Online));
        let mut row = self.profile.row(self.id);
        (row["online"], row["level"], row["time"]) =
            (online.into(), json!(self.level()), self.seen_at.into());
        row
    }
}

impl MetricStatus<'_> {
    pub fn daily_use(&self) -> Option<&DailyUse> {
        self.record.daily_use.as_ref()
    }

    /// Whether a person has ended the alarm of this very reading.
    pub fn is_dismissed(&self) -> bool {
        self.record.is_dismissed
    }

    /// Whether it has limits, and they can say nothing of its value.
    pub fn is_unjudged(&self) -> bool {
        let limits = self.profile.limits(self.name);
        limits.is_some_and(|limits| !limits.can_judge(&self.record.value[..].into()))
    }

    /// Whether it has limits, and has stopped although keywall was receiving.
    pub fn is_missed(&self) -> bool {
        !self.is_current && !self.is_awaited && self.profile.limits(self.name).is_some()
    }

    /// Whether it has a level that a reading with an older time leaves in doubt.
    pub fn is_in_doubt(&self) -> bool {
        self.verdict.level.is_some() && self.record.is_in_doubt()
    }

    /// Whether its level is known to hold now.
    pub fn is_confirmed(&self) -> bool {
        self.is_current && !self.is_in_doubt() && !self.is_unjudged()
    }

    /// The reading that its level comes from, which may be an earlier one.
    pub fn judged_reading(&self, device: &str) -> Reading {
        let limits = self.profile.limits(self.name).unwrap_or_default();
        let value = self.record.judged(&limits).value;
        Reading { value, ..self.reading(device) }
    }

    /// When its value arrived or, if it is not current, when that was last known to be true.
    pub fn arrival(&self) -> i64 {
        if self.is_current { self.record.arrival() } else { self.record.true_at() }
    }

    /// Its latest reading. The `ts` is its arrival, which a device's own clock cannot falsify.
    pub fn reading(&self, device: &str) -> Reading {
        Reading {
            device: device.to_owned(),
            metric: self.name.to_owned(),
            value: self.record.value(),
            unit: Some(self.record.unit.clone()).filter(|unit| !unit.is_empty()),
            ts: Some(self.arrival()),
            late: self.record.late,
        }
    }

    /// Its last points, as epoch ms and value, oldest first.
    pub fn sparkline(&self) -> Vec<(i64, f64)> {
        let points = Sparkline::unpack(&self.record.sparkline).0.into_iter();
        points.map(|(second, value)| (second.saturating_mul(1000), value)).collect()
    }
}

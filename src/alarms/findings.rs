//! What is wrong now: with devices, panels, displays and links.

use std::collections::{BTreeMap, HashMap};

use super::open_alarms::{Finding, Findings, OpenAlarm, OpenAlarms};
use super::{Alarm, Ending, Key, Kind, LiveAlarms, Marks, Outcome, Reliance, loss};
use crate::base::health::{LinkState, Status};
use crate::base::{Name, Reading};
use crate::devices::{DeviceStatus, Gap, LONGEST_GRACE_MS, Presence, Survey};
use crate::rows::{BRIEF_ABSENCE_MS, Level, Rules, Verdict, cell};
use crate::store::displays::Display;

/// A link that is back sooner than this was only restarted.
pub const LINK_GRACE_MS: i64 = 3000;
/// This limit keeps ids that came and went from flooding the list, the history and the chat.
const MOST_SHORT_LIVED_SILENCES: usize = 500;
/// How long the readings that waited in memory may take to be saved.
const CATCH_UP_MS: i64 = 2000;
const LOSS_STANDS_MS: i64 = 24 * 3_600_000;
const DISPLAY_GRACE_MS: i64 = 30_000;
/// How long a link's first attempt to connect may take.
const START_GRACE_MS: i64 = 15_000;

/// One look at everything that can raise an alarm, which collects the findings.
pub struct Inspection<'a> {
    pub findings: Findings,
    pub open: &'a OpenAlarms,
    pub started_at: i64,
    /// The last time since then that keywall could not have noted a report. `devices` finds it.
    pub last_gap: Option<Gap>,
    pub now: i64,
    /// Since when each link has been down, or each marked row gone.
    pub lost_at: HashMap<Key, i64>,
    /// The same, as the last inspection found it.
    pub earlier_lost_at: &'a HashMap<Key, i64>,
    /// Some silent device may only have had no chance to report yet.
    pub has_devices_in_grace: bool,
}

/// Describes the alarm that a reading raises. Returns `None` for one that is within its limits.
pub fn alarm_of(reading: &Reading, verdict: Verdict, since: i64, rules: &Rules) -> Option<Alarm> {
    let level = verdict.level?;
    let profile = rules.catalog.profile(&reading.device);
    let mut style = profile.style(&reading.metric).unwrap_or_default().into_owned();
    style.unit = style.unit.or_else(|| reading.unit.clone());
    let shown = style.show(&cell(&reading.value), &rules.decoder);
    Some(Alarm {
        name: profile.name.clone().unwrap_or_else(|| reading.device.clone()),
        metric: Some(reading.metric.clone()),
        metric_name: profile.metric_name(&reading.metric),
        side: verdict.alarm,
        value: Some(shown.value.clone()),
        text_zh: style.with_unit_zh(&shown),
        text: Some(style.with_unit(shown)),
        ..Alarm::about(&Key::of_metric(reading), level, since)
    })
}

/// How a reading with no level ends its metric's alarm.
pub fn ending_of(reading: &Reading, rules: &Rules) -> Ending {
    let profile = rules.catalog.profile(&reading.device);
    let is_judged =
        profile.style(&reading.metric).is_none_or(|style| style.can_judge(&cell(&reading.value)));
    if is_judged { Ending::Normal } else { Ending::Silent }
}

impl Inspection<'_> {
    fn mark(&mut self, key: Key, alarm: Alarm) {
        self.findings.insert(key, Finding::Marked(alarm.into()));
    }

    /// Gives a finding to each of a subject's open alarms that has none yet.
    fn others(&mut self, kind: Kind, subject: &str, finding: impl Fn(&Key) -> Finding) {
        for key in self.open.of_subject(kind, subject) {
            self.findings.entry(key.clone()).or_insert_with(|| finding(key));
        }
    }

    /// Whether something that reports every `patience` ms has had too little time to do so, since a
    /// start or since keywall could not hear.
    fn is_in_grace(&self, patience: i64) -> bool {
        let patience = patience.min(LONGEST_GRACE_MS);
        self.now < self.started_at + patience
            || self.last_gap.is_some_and(|gap| self.now < gap.grace_ends(patience))
    }

    /// Whether readings that waited for keywall may not have been saved yet.
    fn is_catching_up(&self) -> bool {
        self.now - self.last_gap.map_or(self.started_at, |gap| gap.until) < CATCH_UP_MS
    }

    fn lost_since(&mut self, key: &Key) -> i64 {
        let since = self.earlier_lost_at.get(key).copied().unwrap_or(self.now);
        *self.lost_at.entry(key.clone()).or_insert(since)
    }

    pub fn devices(&mut self, survey: &mut Survey, rules: &Rules) {
        self.last_gap = survey.last_gap();
        let since_broker = self.now.saturating_sub(survey.broker_back_at());
        let mut short_lived = Vec::new();
        for device in survey.unsorted_statuses(None) {
            // Nobody knows by which way one that has never reported would.
            let may_be_cut_off = device.seen_at.is_none()
                && since_broker < device.silent_after_ms.min(LONGEST_GRACE_MS);
            let is_unknown = device.presence == Presence::Unheard
                || may_be_cut_off
                || self.is_in_grace(device.silent_after_ms);
            self.device(&device, is_unknown, rules);
            match device.presence {
                Presence::Silent if is_unknown => {}
                Presence::Silent if device.is_established() => self.silence(&device),
                Presence::Silent => short_lived.push(device),
                Presence::Online | Presence::Unheard => {}
            }
        }
        self.short_lived_silences(short_lived);
    }

    fn silence(&mut self, device: &DeviceStatus) {
        let key = Key::of(Kind::Silent, device.id);
        let name = device.profile.name.clone().unwrap_or_else(|| device.id.to_owned());
        self.mark(key.clone(), Alarm { name, ..Alarm::about(&key, Level::Warning, self.now) });
    }

    /// Raises a limited number of silence alarms for devices that were only heard briefly. Those
    /// that are open stay so, and the others wait.
    fn short_lived_silences(&mut self, silent: Vec<DeviceStatus>) {
        let is_open =
            |one: &DeviceStatus| self.open.by_key.contains_key(&Key::of(Kind::Silent, one.id));
        let (open, waiting): (Vec<_>, Vec<_>) = silent.into_iter().partition(is_open);
        let free_places = MOST_SHORT_LIVED_SILENCES.saturating_sub(open.len());
        for device in open.iter().chain(waiting.iter().take(free_places)) {
            self.silence(device);
        }
        if waiting.len() > free_places {
            self.mark(Key::overflow(), Alarm::about(&Key::overflow(), Level::Warning, self.now));
        }
    }

    /// Inspects a device's metrics. With `is_unknown`, it may only have had no chance to report.
    fn device(&mut self, device: &DeviceStatus, is_unknown: bool, rules: &Rules) {
        self.has_devices_in_grace |= is_unknown && device.presence != Presence::Online;
        for metric in device.metrics.iter().filter(|metric| metric.verdict.level.is_some()) {
            let reading = metric.judged_reading(device.id);
            if let Some(alarm) = alarm_of(&reading, metric.verdict, self.now, rules) {
                // The reading that would have broken its `for` may still be waiting.
                let is_timed =
                    || device.profile.style(metric.name).is_some_and(|style| style.r#for.is_some());
                let alarm = Box::new(Alarm { unconfirmed: !metric.is_confirmed(), ..alarm });
                let finding = if self.is_catching_up() && is_timed() {
                    Finding::Unknown
                } else if metric.has_lapsed && !is_unknown {
                    Finding::Lapsed(alarm)
                } else {
                    Finding::Marked(alarm)
                };
                self.findings.insert(Key::of_metric(&reading), finding);
            }
        }
        if self.open.by_key.is_empty() {
            return;
        }
        let is_online = device.presence == Presence::Online;
        self.others(Kind::Silent, device.id, |_| {
            if is_online { Finding::Ended(Ending::Normal) } else { Finding::Unknown }
        });
        self.others(Kind::Metric, device.id, |key| {
            let metric = device.metrics.iter().find(|metric| metric.name == key.part);
            match metric.filter(|metric| device.profile.limits(metric.name).is_some()) {
                None => Finding::Ended(Ending::Removed),
                Some(metric) if metric.is_dismissed() => Finding::Ended(Ending::Dismissed),
                Some(metric) if metric.is_current => {
                    Finding::Ended(ending_of(&metric.reading(device.id), rules))
                }
                Some(metric) if is_unknown || metric.is_awaited => Finding::Unknown,
                Some(_) => Finding::Ended(Ending::Silent),
            }
        });
    }

    /// Inspects the panels' marks. It must come after `devices`.
    pub fn panels(&mut self, titles: &BTreeMap<Name, String>, live: &LiveAlarms) {
        for (id, title) in titles {
            match live.marks_of(id) {
                Some(marks) => self.panel(id, title, &marks),
                None => self.others(Kind::Panel, id, |_| Finding::Unknown),
            }
        }
    }

    fn panel(&mut self, id: &str, title: &str, marks: &Marks) {
        for (subject, outcome) in &marks.by_subject {
            let Outcome::Marked(mark) = outcome else { continue };
            let key = Key::of(Kind::Panel, id).with(subject);
            let alarm = Alarm {
                name: title.to_owned(),
                metric: Some(mark.label.clone()).filter(|label| !label.is_empty()),
                side: mark.verdict.alarm,
                value: Some(mark.value.clone()),
                text: Some(mark.text.clone()),
                text_zh: mark.text_zh.clone(),
                ..Alarm::about(&key, mark.verdict.level.unwrap_or(Level::Warning), self.now)
            };
            let is_doubtful = self.has_devices_in_grace && marks.absence_explains(mark);
            self.findings.insert(
                key,
                if is_doubtful { Finding::Unknown } else { Finding::Marked(alarm.into()) },
            );
        }
        for key in self.open.of_subject(Kind::Panel, id) {
            let open = &self.open.by_key[key].alarm;
            let is_lasting = open.verdict().outlasts_silence();
            let finding =
                match key.part.parse().ok().and_then(|subject| marks.by_subject.get(&subject)) {
                    Some(Outcome::Marked(_)) => continue,
                    Some(Outcome::Calm) => Finding::Ended(Ending::Normal),
                    // A device's row may lack its value only because keywall could not hear it.
                    Some(Outcome::Unjudged) if self.has_devices_in_grace && is_lasting => {
                        Finding::Unknown
                    }
                    Some(Outcome::Missing | Outcome::Unjudged)
                        if self.has_devices_in_grace && marks.reliance != Reliance::None =>
                    {
                        Finding::Unknown
                    }
                    _ if self.now - self.lost_since(key) < BRIEF_ABSENCE_MS => Finding::Unknown,
                    Some(Outcome::Unjudged) if is_lasting => {
                        Finding::Lapsed(Alarm { unconfirmed: true, ..open.clone() }.into())
                    }
                    Some(Outcome::Missing | Outcome::Unjudged) => Finding::Ended(Ending::Silent),
                    None => Finding::Ended(Ending::Removed),
                };
            self.findings.insert(key.clone(), finding);
        }
    }

    pub fn displays(&mut self, displays: &[Display]) {
        for display in displays {
            let key = Key::of(Kind::Display, &display.name);
            let finding = match display.is_online(self.now) {
                true => Finding::Ended(Ending::Normal),
                false if self.is_in_grace(DISPLAY_GRACE_MS) => Finding::Unknown,
                false => Finding::Marked(Alarm::about(&key, Level::Warning, self.now).into()),
            };
            self.findings.insert(key, finding);
        }
    }

    /// Keeps the alarm for lost data open until it has been seen, since no later inspection can
    /// find the loss again.
    pub fn loss(&mut self) {
        let Some(OpenAlarm { key, alarm, .. }) = self.open.by_key.get(&loss::key()) else { return };
        let finding = if alarm.acknowledged {
            Finding::Ended(Ending::Dismissed)
        } else if self.now - alarm.since > LOSS_STANDS_MS {
            Finding::Ended(Ending::Silent)
        } else {
            Finding::Marked(alarm.clone().into())
        };
        self.findings.insert(key.clone(), finding);
    }

    pub fn links(&mut self, status: &Status) {
        let connections =
            status.connections.iter().map(|(name, state)| (Key::of(Kind::Connection, name), state));
        for (key, state) in connections.chain([(Key::of(Kind::Broker, "mqtt"), &status.mqtt)]) {
            let finding = match state {
                LinkState::Down { cause, .. } => {
                    let since = self.lost_since(&key);
                    let alarm = Alarm {
                        cause: Some((*cause).into()),
                        ..Alarm::about(&key, Level::Critical, since)
                    };
                    if self.now - since < LINK_GRACE_MS {
                        Finding::Unknown
                    } else {
                        Finding::Marked(alarm.into())
                    }
                }
                LinkState::Off if self.is_in_grace(START_GRACE_MS) => Finding::Unknown,
                LinkState::Off => Finding::Ended(Ending::Removed),
                LinkState::Up | LinkState::Degraded { .. } => Finding::Ended(Ending::Normal),
            };
            self.findings.insert(key, finding);
        }
    }
}

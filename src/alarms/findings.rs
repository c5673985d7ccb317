//! What is wrong now: with devices, panels, displays and links.

use std::collections::{BTreeMap, HashMap};

use super::ledger::{Entry, Finding, Findings, Ledger};
use super::{Alarm, Ending, Key, Kind, LiveAlarms, Marks, Outcome, Reliance, loss};
use crate::base::health::{LinkState, Status};
use crate::base::{Name, Reading};
use crate::devices::{DeviceStatus, Gap, LONGEST_GRACE_MS, Presence, Survey};
use crate::rows::{BRIEF_ABSENCE_MS, Level, Rules, Verdict, cell};
use crate::store::displays::Display;

/// A link that is back sooner than this was only restarted.
pub const LINK_GRACE_MS: i64 = 3000;
/// So that ids that came and went cannot flood the list, the history and the chat.
const MOST_SHORT_LIVED_SILENCES: usize = 500;
/// For what waited in memory to be saved.
const CATCH_UP_MS: i64 = 2000;
const LOSS_STANDS_MS: i64 = 24 * 3_600_000;
const DISPLAY_GRACE_MS: i64 = 30_000;
/// For a link's first attempt to connect.
const START_GRACE_MS: i64 = 15_000;

pub struct Inquiry<'a> {
    pub findings: Findings,
    pub ledger: &'a Ledger,
    pub started_at: i64,
    /// The last time since then that keywall could not have noted a report. `devices` finds it.
    pub last_gap: Option<Gap>,
    pub now: i64,
    /// Since when each link has been down, or each marked row gone: as last time, and as now.
    pub lost_at: (HashMap<Key, i64>, HashMap<Key, i64>),
    /// Some silent device may yet be catching up.
    pub has_excused: bool,
}

/// `None` for a reading that is within its limits.
pub fn of_reading(
    reading: &Reading,
    verdict: Verdict,
    since: i64,
    rules: &Rules,
) -> (Key, Option<Alarm>) {
    let key = Key::of(Kind::Metric, &reading.device).with(&reading.metric);
    let alarm = verdict.level.map(|level| {
        let profile = rules.catalog.profile(&reading.device);
        let mut style = profile.style(&reading.metric).unwrap_or_default().into_owned();
        style.unit = style.unit.or_else(|| reading.unit.clone());
        let shown = style.show(&cell(&reading.value), &rules.decoder);
        Alarm {
            name: profile.name.clone().unwrap_or_else(|| reading.device.clone()),
            metric: Some(reading.metric.clone()),
            metric_name: profile.metric_name(&reading.metric),
            side: verdict.alarm,
            value: Some(shown.value.clone()),
            text: Some(style.with_unit(shown)),
            ..Alarm::about(&key, level, since)
        }
    });
    (key, alarm)
}

/// How a reading with no level ends its metric's alarm.
pub fn ending_of(reading: &Reading, rules: &Rules) -> Ending {
    let profile = rules.catalog.profile(&reading.device);
    let is_judged =
        profile.style(&reading.metric).is_none_or(|style| style.can_judge(&cell(&reading.value)));
    if is_judged { Ending::Normal } else { Ending::Silent }
}

impl Inquiry<'_> {
    fn mark(&mut self, key: Key, alarm: Alarm) {
        self.findings.insert(key, Finding::Marked(alarm.into()));
    }

    /// For each of a subject's open alarms that has no finding yet.
    fn others(&mut self, kind: Kind, subject: &str, finding: impl Fn(&Key) -> Finding) {
        for key in self.ledger.of_subject(kind, subject) {
            self.findings.entry(key.clone()).or_insert_with(|| finding(key));
        }
    }

    /// Whether something that reports every `patience` ms may yet be catching up.
    fn is_excused(&self, patience: i64) -> bool {
        let patience = patience.min(LONGEST_GRACE_MS);
        self.now < self.started_at + patience
            || self.last_gap.is_some_and(|gap| self.now < gap.grace_ends(patience))
    }

    /// Whether readings that waited for keywall may not have been saved yet.
    fn is_catching_up(&self) -> bool {
        self.now - self.last_gap.map_or(self.started_at, |gap| gap.until) < CATCH_UP_MS
    }

    fn lost_since(&mut self, key: &Key) -> i64 {
        let (earlier, current) = &mut self.lost_at;
        *current.entry(key.clone()).or_insert(*earlier.get(key).unwrap_or(&self.now))
    }

    pub fn devices(&mut self, survey: &mut Survey, rules: &Rules) {
        self.last_gap = survey.last_gap();
        let since_broker = self.now.saturating_sub(survey.broker_back_at());
        let mut short_lived = Vec::new();
        for standing in survey.unsorted_statuses(None) {
            // Nobody knows by which way one that has never reported would.
            let may_be_cut_off = standing.seen_at.is_none()
                && since_broker < standing.silent_after_ms.min(LONGEST_GRACE_MS);
            let is_unknown = standing.presence == Presence::Unheard
                || may_be_cut_off
                || self.is_excused(standing.silent_after_ms);
            self.device(&standing, is_unknown, rules);
            match standing.presence {
                Presence::Silent if is_unknown => {}
                Presence::Silent if standing.is_established() => self.silence(&standing),
                Presence::Silent => short_lived.push(standing),
                Presence::Online | Presence::Unheard => {}
            }
        }
        self.short_lived_silences(short_lived);
    }

    fn silence(&mut self, standing: &DeviceStatus) {
        let key = Key::of(Kind::Silent, standing.id);
        let name = standing.profile.name.clone().unwrap_or_else(|| standing.id.to_owned());
        self.mark(key.clone(), Alarm { name, ..Alarm::about(&key, Level::Warning, self.now) });
    }

    /// Those that are open stay so, and the others wait for room.
    fn short_lived_silences(&mut self, silent: Vec<DeviceStatus>) {
        let is_open =
            |one: &DeviceStatus| self.ledger.open.contains_key(&Key::of(Kind::Silent, one.id));
        let (open, waiting): (Vec<_>, Vec<_>) = silent.into_iter().partition(is_open);
        let room = MOST_SHORT_LIVED_SILENCES.saturating_sub(open.len());
        for standing in open.iter().chain(waiting.iter().take(room)) {
            self.silence(standing);
        }
        if waiting.len() > room {
            self.mark(Key::overflow(), Alarm::about(&Key::overflow(), Level::Warning, self.now));
        }
    }

    /// With `is_unknown`, it may only have had no chance to report.
    fn device(&mut self, standing: &DeviceStatus, is_unknown: bool, rules: &Rules) {
        self.has_excused |= is_unknown && standing.presence != Presence::Online;
        for metric in standing.metrics.iter().filter(|metric| metric.verdict.level.is_some()) {
            if let (key, Some(alarm)) =
                of_reading(&metric.judged_reading(standing.id), metric.verdict, self.now, rules)
            {
                // The reading that would have broken its `for` may still be waiting.
                let is_timed = || {
                    standing.profile.style(metric.name).is_some_and(|style| style.r#for.is_some())
                };
                let alarm = Box::new(Alarm { unconfirmed: !metric.is_confirmed(), ..alarm });
                let finding = if self.is_catching_up() && is_timed() {
                    Finding::Unknown
                } else if metric.has_lapsed && !is_unknown {
                    Finding::Lapsed(alarm)
                } else {
                    Finding::Marked(alarm)
                };
                self.findings.insert(key, finding);
            }
        }
        if self.ledger.open.is_empty() {
            return;
        }
        let is_online = standing.presence == Presence::Online;
        self.others(Kind::Silent, standing.id, |_| {
            if is_online { Finding::Ended(Ending::Normal) } else { Finding::Unknown }
        });
        self.others(Kind::Metric, standing.id, |key| {
            let metric = standing.metrics.iter().find(|metric| metric.name == key.part);
            match metric.filter(|metric| standing.profile.limits(metric.name).is_some()) {
                None => Finding::Ended(Ending::Removed),
                Some(metric) if metric.is_dismissed() => Finding::Ended(Ending::Dismissed),
                Some(metric) if metric.is_current => {
                    Finding::Ended(ending_of(&metric.reading(standing.id), rules))
                }
                Some(metric) if is_unknown || metric.is_awaited => Finding::Unknown,
                Some(_) => Finding::Ended(Ending::Silent),
            }
        });
    }

    /// After `devices`.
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
                ..Alarm::about(&key, mark.verdict.level.unwrap_or(Level::Warning), self.now)
            };
            let is_doubtful = self.has_excused && marks.absence_explains(mark);
            self.findings.insert(
                key,
                if is_doubtful { Finding::Unknown } else { Finding::Marked(alarm.into()) },
            );
        }
        for key in self.ledger.of_subject(Kind::Panel, id) {
            let open = &self.ledger.open[key].alarm;
            let is_lasting = open.verdict().outlasts_silence();
            let finding =
                match key.part.parse().ok().and_then(|subject| marks.by_subject.get(&subject)) {
                    Some(Outcome::Marked(_)) => continue,
                    Some(Outcome::Calm) => Finding::Ended(Ending::Normal),
                    // A device's row may lack its value only because keywall could not hear it.
                    Some(Outcome::Unjudged) if self.has_excused && is_lasting => Finding::Unknown,
                    Some(Outcome::Missing | Outcome::Unjudged)
                        if self.has_excused && marks.reliance != Reliance::None =>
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
                false if self.is_excused(DISPLAY_GRACE_MS) => Finding::Unknown,
                false => Finding::Marked(Alarm::about(&key, Level::Warning, self.now).into()),
            };
            self.findings.insert(key, finding);
        }
    }

    /// No later look can find a loss again, so its alarm stands until it has been seen.
    pub fn loss(&mut self) {
        let Some(Entry { key, alarm, .. }) = self.ledger.open.get(&loss::key()) else { return };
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
            status.connections.iter().map(|(name, light)| (Key::of(Kind::Connection, name), light));
        for (key, light) in connections.chain([(Key::of(Kind::Broker, "mqtt"), &status.mqtt)]) {
            let finding = match light {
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
                LinkState::Off if self.is_excused(START_GRACE_MS) => Finding::Unknown,
                LinkState::Off => Finding::Ended(Ending::Removed),
                LinkState::Up | LinkState::Degraded { .. } => Finding::Ended(Ending::Normal),
            };
            self.findings.insert(key, finding);
        }
    }
}

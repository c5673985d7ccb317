//! The open alarms, and every change to them. Pure: it collects the changes for a save.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Alarm, Ending, Event, Key, Kind, State};
use crate::base::job_id;
use crate::rows::{Level, Verdict};

/// Of silence alarms, and again of all others, so that neither crowds out the other.
const MAX_OPEN: usize = 5000;
/// So that a flood of warnings cannot keep out a critical alarm.
const MAX_OPEN_CRITICAL: usize = MAX_OPEN + 1000;
/// With nothing known of this many open alarms, as after a stall, nothing is known of those that
/// waited for room either.
const MANY_UNKNOWN: usize = 100;
/// Two pauses that differ by less than one part in this many are a device's own pace.
const PACE_TOLERANCE: i64 = 10;

#[derive(Clone)]
pub enum Finding {
    Marked(Box<Alarm>),
    /// It stands, though its value has long stopped. So the next report may be of a new trouble.
    Lapsed(Box<Alarm>),
    /// Nothing can be said of it now, so it stays as it is.
    Unknown,
    Ended(Ending),
}

/// An open alarm with no finding has lost its subject.
pub type Findings = HashMap<Key, Finding>;

/// The stored form of an open alarm.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub key: Key,
    /// At its present level, with the value that it had at its worst level.
    pub alarm: Alarm,
    worst: Level,
    /// The highest level at which receivers have been told of it.
    told: Option<Level>,
    /// It was raised while muted, and is to be sent when that ends.
    is_held: bool,
    #[serde(default)]
    lapses: Lapses,
    /// The name of the scope that holds it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub scope: String,
}

/// What an alarm knows of the times when its value stopped coming.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Lapses {
    is_lapsed: bool,
    /// When a report last ended a lapse.
    resumed_at: Option<i64>,
    /// From the resumption before that one, or else from the first start.
    interval_ms: Option<i64>,
}

pub struct Change {
    pub id: String,
    /// What it is now, or else as it ended.
    pub outcome: Result<Entry, Alarm>,
    pub event: Option<Event>,
}

#[derive(Default)]
pub struct Ledger {
    pub open: BTreeMap<Key, Entry>,
    pub unsaved: Vec<Change>,
    /// How many of the open ones are about a device's silence.
    silences: usize,
    /// The name of the scope that it raises alarms in.
    scope: String,
}

impl Ledger {
    pub fn of(entries: Vec<Entry>, scope: &str) -> Self {
        let silences = entries.iter().filter(|entry| entry.key.kind == Kind::Silent).count();
        let open = entries.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
        Self { open, unsaved: Vec::new(), silences, scope: scope.into() }
    }

    /// Goes on with an alarm of another scope, unless this one has an alarm for its key.
    pub fn take_in(&mut self, mut entry: Entry, is_copy: bool, now: i64) {
        match self.open.get(&entry.key) {
            Some(own) if is_copy || own.alarm.id == entry.alarm.id => {}
            Some(_) => self.discard(entry, Ending::Changed, now),
            None => {
                if is_copy {
                    entry.alarm.id = job_id();
                }
                entry.scope.clone_from(&self.scope);
                self.put(entry, None);
            }
        }
    }

    /// Ends an alarm of another scope, with no message, since this one's receivers were not told of it.
    pub fn discard(&mut self, Entry { alarm, .. }: Entry, ending: Ending, now: i64) {
        let alarm = alarm.ended(ending, now);
        self.unsaved.push(Change { id: alarm.id.clone(), outcome: Err(alarm), event: None });
    }

    fn has_room(&self, kind: Kind, level: Level) -> bool {
        let others = self.open.len() - self.silences;
        match kind {
            Kind::Overflow => true,
            Kind::Silent => self.silences < MAX_OPEN,
            _ if level == Level::Critical => others < MAX_OPEN_CRITICAL,
            _ => others < MAX_OPEN,
        }
    }

    /// Returns false if there is no room for it.
    pub fn mark(&mut self, key: &Key, found: &Alarm, is_muted: bool) -> bool {
        if self.open.get(key).is_some_and(|known| !known.alarm.has_cause_of(found)) {
            self.end(key, Ending::Changed, found.since);
        }
        let lapses = if found.unconfirmed { None } else { self.resume(key, found) };
        let mut entry = match self.open.get(key) {
            None if !self.has_room(key.kind, found.level) => return false,
            None => {
                let alarm = Alarm { id: job_id(), ..found.clone() };
                let lapses = lapses.unwrap_or_default();
                let worst = alarm.level;
                Entry {
                    key: key.clone(),
                    worst,
                    told: None,
                    is_held: true,
                    lapses,
                    alarm,
                    scope: self.scope.clone(),
                }
            }
            Some(known) if found.level > known.alarm.level => {
                let alarm = Alarm { acknowledged: false, ..known.alarm.described_as(found) };
                Entry { alarm, worst: found.level, is_held: true, ..known.clone() }
            }
            Some(known) if found.level < known.alarm.level || (known.is_held && !is_muted) => {
                Entry {
                    alarm: Alarm { level: found.level, ..known.alarm.clone() },
                    ..known.clone()
                }
            }
            Some(_) => return true,
        };
        let event = (entry.is_held && !is_muted).then(|| {
            (entry.is_held, entry.told) = (false, entry.told.max(Some(found.level)));
            Event { state: State::Raised, alarm: entry.alarm.described_as(found) }
        });
        self.put(entry, event);
        true
    }

    /// A report after a lapse may be of a second fire, so it ends the old alarm to raise a new one.
    /// It does not if it is milder, or comes at the pace of a device that repeats itself slowly.
    /// Returns what the new alarm takes over.
    fn resume(&mut self, key: &Key, found: &Alarm) -> Option<Lapses> {
        let known = self.open.get(key).filter(|known| known.lapses.is_lapsed)?.clone();
        let interval_ms = found.since - known.lapses.resumed_at.unwrap_or(known.alarm.since);
        let is_usual = |last: i64| (interval_ms - last).abs() < last / PACE_TOLERANCE;
        let lapses = Lapses {
            is_lapsed: false,
            resumed_at: Some(found.since),
            interval_ms: Some(interval_ms),
        };
        if known.lapses.interval_ms.is_some_and(is_usual) || found.level < known.alarm.level {
            self.put(Entry { lapses, ..known }, None);
            return None;
        }
        self.end(key, Ending::Silent, found.since);
        Some(lapses)
    }

    fn note_lapse(&mut self, key: &Key) {
        if let Some(mut entry) = self.open.get(key).filter(|known| !known.lapses.is_lapsed).cloned()
        {
            entry.lapses.is_lapsed = true;
            self.put(entry, None);
        }
    }

    fn put(&mut self, entry: Entry, event: Option<Event>) {
        let is_new = self.open.insert(entry.key.clone(), entry.clone()).is_none();
        self.silences += usize::from(is_new && entry.key.kind == Kind::Silent);
        self.unsaved.push(Change { id: entry.alarm.id.clone(), outcome: Ok(entry), event });
    }

    /// Whoever was told of it hears of its end.
    pub fn end(&mut self, key: &Key, ending: Ending, at: i64) {
        let Some(Entry { alarm, worst, told, .. }) = self.open.remove(key) else {
            return;
        };
        self.silences -= usize::from(key.kind == Kind::Silent);
        let alarm = Alarm { level: worst, ..alarm.ended(ending, at) };
        let event = told
            .map(|level| Event { state: State::Cleared, alarm: Alarm { level, ..alarm.clone() } });
        self.unsaved.push(Change { id: alarm.id.clone(), outcome: Err(alarm), event });
    }

    /// Brings the open alarms into line with the findings. Those may say themselves that some are
    /// left out, by marking `Key::overflow`.
    pub fn settle(
        &mut self,
        findings: &Findings,
        now: i64,
        is_muted: impl Fn(&Key, Level) -> bool,
    ) {
        let overflow = Key::overflow();
        let ending = |key: &Key| match findings.get(key) {
            Some(Finding::Ended(ending)) => Some((key.clone(), *ending)),
            None if *key != overflow => Some((key.clone(), Ending::Removed)),
            _ => None,
        };
        for (key, ending) in Vec::from_iter(self.open.keys().filter_map(ending)) {
            self.end(&key, ending, now);
        }
        let mut marked =
            Vec::from_iter(findings.iter().filter_map(|(key, finding)| match finding {
                Finding::Marked(alarm) | Finding::Lapsed(alarm) => Some((key, alarm)),
                _ => None,
            }));
        marked.sort_unstable_by_key(|(key, _)| *key);
        let mut is_full = findings.contains_key(&overflow);
        for (key, alarm) in marked {
            is_full |= !self.mark(key, alarm, is_muted(key, alarm.level));
            if matches!(findings[key], Finding::Lapsed(_)) {
                self.note_lapse(key);
            }
        }
        let unknown = findings.values().filter(|finding| matches!(finding, Finding::Unknown));
        match is_full {
            true => _ = self.mark(&overflow, &Alarm::about(&overflow, Level::Warning, now), false),
            false if unknown.count() >= MANY_UNKNOWN => {}
            false => self.end(&overflow, Ending::Normal, now),
        }
    }

    /// Returns whether it is open.
    pub fn acknowledge(&mut self, id: &str) -> bool {
        let Some(mut entry) = self.open.values().find(|entry| entry.alarm.id == id).cloned() else {
            return false;
        };
        entry.alarm.acknowledged = true;
        self.put(entry, None);
        true
    }

    /// For a Redis that has lost them.
    pub fn save_again(&mut self) {
        for entry in Vec::from_iter(self.open.values().cloned()) {
            self.put(entry, None);
        }
    }

    pub fn verdicts_of_panels(&self) -> Vec<(Key, Verdict)> {
        let verdict = |Entry { key, alarm, .. }: &Entry| (key.clone(), alarm.verdict());
        self.open.values().filter(|entry| entry.key.kind == Kind::Panel).map(verdict).collect()
    }

    pub fn of_subject<'a>(&'a self, kind: Kind, subject: &'a str) -> impl Iterator<Item = &'a Key> {
        let from = self.open.range(Key::of(kind, subject)..).map(|(key, _)| key);
        from.take_while(move |key| key.kind == kind && key.subject == subject)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(subject: &str, level: Level) -> (Key, Finding) {
        let key = Key::of(Kind::Metric, subject);
        (key.clone(), Finding::Marked(Alarm::about(&key, level, 0).into()))
    }

    /// A step is a level, `?` for unknown, `.` for calm or `-` for gone; after `m` it is muted.
    #[test]
    fn each_transition_gives_one_event() {
        for (steps, events, history) in [
            ("w w ? w . .", "Raised Warning, Cleared Warning", "Warning Normal"),
            ("w C C w .", "Raised Warning, Raised Critical, Cleared Critical", "Critical Normal"),
            ("C w C -", "Raised Critical, Raised Critical, Cleared Critical", "Critical Removed"),
            ("mC mC m.", "", "Critical Normal"),
            ("mC mw w w", "Raised Warning", ""),
            ("w mC m.", "Raised Warning, Cleared Warning", "Critical Normal"),
        ] {
            let mut ledger = Ledger::default();
            for step in steps.split(' ') {
                let key = Key::of(Kind::Metric, "a");
                let finding = match step.trim_start_matches('m') {
                    "w" => Some(marked("a", Level::Warning)),
                    "C" => Some(marked("a", Level::Critical)),
                    "?" => Some((key, Finding::Unknown)),
                    "." => Some((key, Finding::Ended(Ending::Normal))),
                    _ => None,
                };
                ledger.settle(&finding.into_iter().collect(), 1, |_, _| step.starts_with('m'));
            }
            let sent = ledger.unsaved.iter().filter_map(|change| change.event.as_ref());
            let sent = Vec::from_iter(
                sent.map(|event| format!("{:?} {:?}", event.state, event.alarm.level)),
            );
            let ended = ledger.unsaved.iter().filter_map(|change| change.outcome.as_ref().err());
            let ended = String::from_iter(
                ended.map(|alarm| format!("{:?} {:?}", alarm.level, alarm.ending.unwrap())),
            );
            assert_eq!((&sent.join(", ")[..], &ended[..]), (events, history), "{steps}");
        }
    }

    #[test]
    fn a_report_after_a_lapse_is_a_new_alarm_unless_it_keeps_the_devices_pace() {
        let key = Key::of(Kind::Metric, "a");
        for (reports, raised) in [
            (&[0, 900][..], &[0, 900][..]),
            (&[0, 900, 1810, 2700, 3600], &[0, 900]),
            (&[0, 900, 1800, 9000], &[0, 900, 9000]),
        ] {
            let mut ledger = Ledger::default();
            for at in reports {
                let alarm = Alarm::about(&key, Level::Critical, *at);
                let lapsed = Finding::Lapsed(Alarm { unconfirmed: true, ..alarm.clone() }.into());
                let marked = Finding::Marked(alarm.into());
                for finding in [marked.clone(), Finding::Unknown, marked, lapsed] {
                    ledger.settle(&[(key.clone(), finding)].into(), *at, |_, _| false);
                }
            }
            let events = ledger.unsaved.iter().filter_map(|change| change.event.as_ref());
            let raises = events.filter(|event| event.state == State::Raised);
            assert_eq!(Vec::from_iter(raises.map(|event| event.alarm.since)), raised);
        }
    }

    #[test]
    fn silence_alarms_leave_the_others_their_room() {
        let mut ledger = Ledger::default();
        let mut raise = |kind, subject: usize| {
            let key = Key::of(kind, &subject.to_string());
            ledger.mark(&key, &Alarm::about(&key, Level::Warning, 0), false)
        };
        assert_eq!((0..=MAX_OPEN).filter(|n| raise(Kind::Silent, *n)).count(), MAX_OPEN);
        assert_eq!((0..=MAX_OPEN).filter(|n| raise(Kind::Metric, *n)).count(), MAX_OPEN);
    }

    #[test]
    fn past_the_limit_one_alarm_says_so_and_a_critical_one_still_opens() {
        let mut findings: Findings =
            (0..=MAX_OPEN).map(|n| marked(&n.to_string(), Level::Warning)).collect();
        findings.extend([marked("fire", Level::Critical)]);
        let mut ledger = Ledger::default();
        ledger.settle(&findings, 0, |_, _| false);
        let has = |ledger: &Ledger, kind, subject| ledger.of_subject(kind, subject).count() == 1;
        assert!(has(&ledger, Kind::Metric, "fire") && has(&ledger, Kind::Overflow, "keywall"));
        assert_eq!(ledger.open.len(), MAX_OPEN + 2);
        let unknown = ledger.open.keys().filter(|key| key.kind == Kind::Metric);
        let unknown = unknown.map(|key| (key.clone(), Finding::Unknown)).collect();
        ledger.settle(&unknown, 1, |_, _| false);
        assert!(has(&ledger, Kind::Overflow, "keywall"));
        ledger.settle(&Findings::new(), 1, |_, _| false);
        assert!(ledger.open.is_empty());
    }
}

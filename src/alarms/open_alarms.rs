//! The open alarms, and every change to them. Pure: it collects the changes for a save.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Alarm, Ending, Event, Key, Kind, State};
use crate::base::job_id;
use crate::rows::{Level, Verdict};

/// The limit on silence alarms, and again on all others, so that neither crowds out the other.
const MAX_OPEN: usize = 5000;
/// Critical alarms have a higher limit, so that a flood of warnings cannot keep one out.
const MAX_OPEN_CRITICAL: usize = MAX_OPEN + 1000;
/// With nothing known of this many open alarms, as after a stall, nothing is known of those that
/// waited for room either.
const MANY_UNKNOWN: usize = 100;
/// Two pauses that differ by less than one part in this many are a device's own pace.
const PACE_TOLERANCE: i64 = 10;

/// What an inspection has found about one alarm's key.
#[derive(Clone)]
pub enum Finding {
    /// It is past a limit, or otherwise wrong.
    Marked(Box<Alarm>),
    /// The alarm stands, though its value stopped coming long ago. So the next report may be of a
    /// new trouble.
    Lapsed(Box<Alarm>),
    /// Nothing can be said of it now, so it stays as it is.
    Unknown,
    Ended(Ending),
}

/// All that one inspection has found. An open alarm with no finding has lost its subject.
pub type Findings = HashMap<Key, Finding>;

/// An open alarm, as it is stored, with what its receivers have been told.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenAlarm {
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

/// One change to the open alarms.
pub struct Change {
    pub outcome: Outcome,
    /// What receivers are to be told of it.
    pub event: Option<Event>,
}

/// What a change has made of an alarm.
pub enum Outcome {
    Open(OpenAlarm),
    Ended(Alarm),
}

impl Change {
    pub fn id(&self) -> &str {
        match &self.outcome {
            Outcome::Open(OpenAlarm { alarm, .. }) | Outcome::Ended(alarm) => &alarm.id,
        }
    }

    pub fn open(&self) -> Option<&OpenAlarm> {
        if let Outcome::Open(open) = &self.outcome { Some(open) } else { None }
    }

    pub fn ended(&self) -> Option<&Alarm> {
        if let Outcome::Ended(alarm) = &self.outcome { Some(alarm) } else { None }
    }
}

/// The open alarms of one scope, and the changes to them that are not yet saved.
#[derive(Default)]
pub struct OpenAlarms {
    pub by_key: BTreeMap<Key, OpenAlarm>,
    pub unsaved: Vec<Change>,
    /// How many of the open ones are about a device's silence.
    silences: usize,
    /// The name of the scope that it raises alarms in.
    scope: String,
}

impl OpenAlarms {
    pub fn of(alarms: Vec<OpenAlarm>, scope: &str) -> Self {
        let silences = alarms.iter().filter(|open| open.key.kind == Kind::Silent).count();
        let by_key = alarms.into_iter().map(|open| (open.key.clone(), open)).collect();
        Self { by_key, unsaved: Vec::new(), silences, scope: scope.into() }
    }

    /// Takes over an alarm of another scope, unless this scope has an alarm for its key.
    pub fn adopt(&mut self, mut open: OpenAlarm, is_copy: bool, now: i64) {
        match self.by_key.get(&open.key) {
            Some(own) if is_copy || own.alarm.id == open.alarm.id => {}
            Some(_) => self.discard(open, Ending::Changed, now),
            None => {
                if is_copy {
                    open.alarm.id = job_id();
                }
                open.scope.clone_from(&self.scope);
                self.put(open, None);
            }
        }
    }

    /// Ends an alarm of another scope, with no message, since this one's receivers were not told of it.
    pub fn discard(&mut self, OpenAlarm { alarm, .. }: OpenAlarm, ending: Ending, now: i64) {
        let alarm = alarm.ended(ending, now);
        self.unsaved.push(Change { outcome: Outcome::Ended(alarm), event: None });
    }

    fn is_below_limit(&self, kind: Kind, level: Level) -> bool {
        let others = self.by_key.len() - self.silences;
        match kind {
            Kind::Overflow => true,
            Kind::Silent => self.silences < MAX_OPEN,
            _ if level == Level::Critical => others < MAX_OPEN_CRITICAL,
            _ => others < MAX_OPEN,
        }
    }

    /// Raises an alarm, or brings an open one up to date. Returns false if too many are open.
    pub fn mark(&mut self, key: &Key, found: &Alarm, is_muted: bool) -> bool {
        if self.by_key.get(key).is_some_and(|known| !known.alarm.has_cause_of(found)) {
            self.end(key, Ending::Changed, found.since);
        }
        let lapses = if found.unconfirmed { None } else { self.resume(key, found) };
        let mut open = match self.by_key.get(key) {
            None if !self.is_below_limit(key.kind, found.level) => return false,
            None => {
                let alarm = Alarm { id: job_id(), ..found.clone() };
                let lapses = lapses.unwrap_or_default();
                let worst = alarm.level;
                OpenAlarm {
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
                OpenAlarm { alarm, worst: found.level, is_held: true, ..known.clone() }
            }
            Some(known) if found.level < known.alarm.level || (known.is_held && !is_muted) => {
                OpenAlarm {
                    alarm: Alarm { level: found.level, ..known.alarm.clone() },
                    ..known.clone()
                }
            }
            Some(_) => return true,
        };
        let mut event = None;
        if open.is_held && !is_muted {
            open.is_held = false;
            open.told = open.told.max(Some(found.level));
            event = Some(Event { state: State::Raised, alarm: open.alarm.described_as(found) });
        }
        self.put(open, event);
        true
    }

    /// A report after a lapse may be of a second fire, so it ends the old alarm to raise a new one.
    /// It does not if it is milder, or comes at the pace of a device that repeats itself slowly.
    /// Returns what the new alarm takes over.
    fn resume(&mut self, key: &Key, found: &Alarm) -> Option<Lapses> {
        let known = self.by_key.get(key).filter(|known| known.lapses.is_lapsed)?.clone();
        let interval_ms = found.since - known.lapses.resumed_at.unwrap_or(known.alarm.since);
        let is_usual = |last: i64| (interval_ms - last).abs() < last / PACE_TOLERANCE;
        let lapses = Lapses {
            is_lapsed: false,
            resumed_at: Some(found.since),
            interval_ms: Some(interval_ms),
        };
        if known.lapses.interval_ms.is_some_and(is_usual) || found.level < known.alarm.level {
            self.put(OpenAlarm { lapses, ..known }, None);
            return None;
        }
        self.end(key, Ending::Silent, found.since);
        Some(lapses)
    }

    fn note_lapse(&mut self, key: &Key) {
        if let Some(mut open) =
            self.by_key.get(key).filter(|known| !known.lapses.is_lapsed).cloned()
        {
            open.lapses.is_lapsed = true;
            self.put(open, None);
        }
    }

    fn put(&mut self, open: OpenAlarm, event: Option<Event>) {
        let is_new = self.by_key.insert(open.key.clone(), open.clone()).is_none();
        self.silences += usize::from(is_new && open.key.kind == Kind::Silent);
        self.unsaved.push(Change { outcome: Outcome::Open(open), event });
    }

    /// Ends an alarm. Receivers that were told of it are told of its end.
    pub fn end(&mut self, key: &Key, ending: Ending, at: i64) {
        let Some(OpenAlarm { alarm, worst, told, .. }) = self.by_key.remove(key) else {
            return;
        };
        self.silences -= usize::from(key.kind == Kind::Silent);
        let alarm = Alarm { level: worst, ..alarm.ended(ending, at) };
        let event = told
            .map(|level| Event { state: State::Cleared, alarm: Alarm { level, ..alarm.clone() } });
        self.unsaved.push(Change { outcome: Outcome::Ended(alarm), event });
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
        for (key, ending) in Vec::from_iter(self.by_key.keys().filter_map(ending)) {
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
        if is_full {
            self.mark(&overflow, &Alarm::about(&overflow, Level::Warning, now), false);
        } else if unknown.count() < MANY_UNKNOWN {
            self.end(&overflow, Ending::Normal, now);
        }
    }

    /// Marks an alarm as seen, and returns whether it is open.
    pub fn acknowledge(&mut self, id: &str) -> bool {
        let Some(mut open) = self.by_key.values().find(|open| open.alarm.id == id).cloned() else {
            return false;
        };
        open.alarm.acknowledged = true;
        self.put(open, None);
        true
    }

    /// Marks every alarm as unsaved, for a Redis that has lost them.
    pub fn save_again(&mut self) {
        for open in Vec::from_iter(self.by_key.values().cloned()) {
            self.put(open, None);
        }
    }

    pub fn verdicts_of_panels(&self) -> Vec<(Key, Verdict)> {
        let verdict = |OpenAlarm { key, alarm, .. }: &OpenAlarm| (key.clone(), alarm.verdict());
        self.by_key.values().filter(|open| open.key.kind == Kind::Panel).map(verdict).collect()
    }

    pub fn of_subject<'a>(&'a self, kind: Kind, subject: &'a str) -> impl Iterator<Item = &'a Key> {
        let from = self.by_key.range(Key::of(kind, subject)..).map(|(key, _)| key);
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
            let mut open = OpenAlarms::default();
            for step in steps.split(' ') {
                let key = Key::of(Kind::Metric, "a");
                let finding = match step.trim_start_matches('m') {
                    "w" => Some(marked("a", Level::Warning)),
                    "C" => Some(marked("a", Level::Critical)),
                    "?" => Some((key, Finding::Unknown)),
                    "." => Some((key, Finding::Ended(Ending::Normal))),
                    _ => None,
                };
                open.settle(&finding.into_iter().collect(), 1, |_, _| step.starts_with('m'));
            }
            let sent = open.unsaved.iter().filter_map(|change| change.event.as_ref());
            let sent = Vec::from_iter(
                sent.map(|event| format!("{:?} {:?}", event.state, event.alarm.level)),
            );
            let ended = open.unsaved.iter().filter_map(Change::ended);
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
            let mut open = OpenAlarms::default();
            for at in reports {
                let alarm = Alarm::about(&key, Level::Critical, *at);
                let lapsed = Finding::Lapsed(Alarm { unconfirmed: true, ..alarm.clone() }.into());
                let marked = Finding::Marked(alarm.into());
                for finding in [marked.clone(), Finding::Unknown, marked, lapsed] {
                    open.settle(&[(key.clone(), finding)].into(), *at, |_, _| false);
                }
            }
            let events = open.unsaved.iter().filter_map(|change| change.event.as_ref());
            let raises = events.filter(|event| event.state == State::Raised);
            assert_eq!(Vec::from_iter(raises.map(|event| event.alarm.since)), raised);
        }
    }

    #[test]
    fn silence_alarms_leave_the_others_their_room() {
        let mut open = OpenAlarms::default();
        let mut raise = |kind, subject: usize| {
            let key = Key::of(kind, &subject.to_string());
            open.mark(&key, &Alarm::about(&key, Level::Warning, 0), false)
        };
        assert_eq!((0..=MAX_OPEN).filter(|n| raise(Kind::Silent, *n)).count(), MAX_OPEN);
        assert_eq!((0..=MAX_OPEN).filter(|n| raise(Kind::Metric, *n)).count(), MAX_OPEN);
    }

    #[test]
    fn past_the_limit_one_alarm_says_so_and_a_critical_one_still_opens() {
        let mut findings: Findings =
            (0..=MAX_OPEN).map(|n| marked(&n.to_string(), Level::Warning)).collect();
        findings.extend([marked("fire", Level::Critical)]);
        let mut open = OpenAlarms::default();
        open.settle(&findings, 0, |_, _| false);
        let has = |open: &OpenAlarms, kind, subject| open.of_subject(kind, subject).count() == 1;
        assert!(has(&open, Kind::Metric, "fire") && has(&open, Kind::Overflow, "keywall"));
        assert_eq!(open.by_key.len(), MAX_OPEN + 2);
        let unknown = open.by_key.keys().filter(|key| key.kind == Kind::Metric);
        let unknown = unknown.map(|key| (key.clone(), Finding::Unknown)).collect();
        open.settle(&unknown, 1, |_, _| false);
        assert!(has(&open, Kind::Overflow, "keywall"));
        open.settle(&Findings::new(), 1, |_, _| false);
        assert!(open.by_key.is_empty());
    }
}

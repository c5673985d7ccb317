//! What one receiver has yet to be told, and which message comes next. It is stored in Redis, so
//! it holds across restarts and instances. Pure: the caller gives the time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::folding::{Condition, DueReason, Numbered};
use super::refusal::Form;
use super::wording::{Digest, Line};
use crate::alarms::{Alarm, Event, Kind};

/// Past this, those with nothing untold are forgotten, and then no new one is folded.
const MAX_CONDITIONS: usize = 6000;
/// A refused digest is halved this often, to send its harmless alarms in full.
const MOST_HALVINGS: u8 = 4;

/// What one receiver has yet to be told, and what it has refused.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// By kind, subject and metric.
    conditions: BTreeMap<String, Condition>,
    /// The conditions that were in a refused message.
    refused: BTreeMap<String, Attempt>,
    /// The last number that an event or a group was given.
    counter: u64,
    /// The jobs that were last taken in. After a crash they may come again.
    pub taken_jobs: Vec<String>,
}

/// How a refused alarm is sent next.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Attempt {
    /// The alarms of a group go together, and with no others.
    group: u64,
    halvings: u8,
    form: Form,
    /// How many messages with this alarm were refused.
    refusals: u8,
    first_refused_at: i64,
}

/// A message that is due.
pub struct DueMessage {
    pub digest: Digest,
    /// The worst first.
    conditions: Vec<(String, DueReason)>,
    attempt: Option<Attempt>,
}

impl DueMessage {
    pub fn was_refused_before(&self) -> bool {
        self.attempt.is_some()
    }

    pub fn first_refused_at(&self) -> Option<i64> {
        self.attempt.map(|attempt| attempt.first_refused_at)
    }
}

impl Schedule {
    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    /// New events should stay in their queue until some refused ones are settled.
    pub fn is_full(&self) -> bool {
        self.refused.len() >= MAX_CONDITIONS
    }

    pub fn note(&mut self, event: Event, folds: bool, now: i64) {
        let Alarm { kind, subject, metric, .. } = &event.alarm;
        let key = serde_json::json!([kind, subject, metric]).to_string();
        if self.conditions.get(&key).is_some_and(|condition| condition.is_over(now)) {
            self.conditions.remove(&key);
        }
        let has_room = self.conditions.len() < MAX_CONDITIONS || self.conditions.contains_key(&key);
        // The loss of Redis is told from memory, so this never learns of it in time.
        let may_fold = folds && has_room && *kind != Kind::Redis;
        self.counter += 1;
        let new = Numbered { number: self.counter, event };
        self.conditions.entry(key).or_default().note(new, may_fold, now);
    }

    /// When the next message is due.
    pub fn due_at(&self) -> Option<i64> {
        self.conditions.values().filter_map(Condition::next).map(|next| next.at).min()
    }

    /// Refused alarms never share a message with new ones. Where both are due, `refused_first` decides.
    /// Among refused ones of one level, those with the fewest refusals are the likeliest to be taken.
    pub fn due(&self, most_events: usize, refused_first: bool, now: i64) -> Option<DueMessage> {
        let mut waiting = Vec::from_iter(self.conditions.iter().filter_map(|(key, condition)| {
            let reason = condition.next().filter(|next| next.at <= now)?.reason;
            let attempt = self.refused.get(key).copied();
            Some(Waiting { key, condition, reason, events: condition.events(reason), attempt })
        }));
        waiting.sort_by_key(|one| one.events.first().map(|first| first.number));
        let rank = |one: &&Waiting| {
            let refusals = one.attempt.map(|attempt| attempt.refusals);
            (one.attempt.is_some() != refused_first, Reverse(one.level()), refusals)
        };
        let attempt = waiting.iter().min_by_key(rank)?.attempt;
        let mut count = 0;
        waiting.retain(|one| {
            if one.attempt.map(|own| own.group) != attempt.map(|chosen| chosen.group) {
                return false;
            }
            let is_first = count == 0;
            count += one.events.len();
            is_first || count <= most_events
        });

        let mut lines = Vec::new();
        for Waiting { condition, reason, events, .. } in &waiting {
            for Numbered { number, event } in events {
                let repeats = condition.repeats(event, *reason);
                lines.push((*number, Line { event: event.clone(), repeats }));
            }
        }
        lines.sort_by_key(|(number, _)| *number);
        waiting.sort_by_key(|one| Reverse(one.level()));
        Some(DueMessage {
            digest: Digest {
                lines: lines.into_iter().map(|(_, line)| line).collect(),
                form: attempt.unwrap_or_default().form,
            },
            conditions: waiting.iter().map(|one| (one.key.clone(), one.reason)).collect(),
            attempt,
        })
    }

    pub fn mark_told(&mut self, due: &DueMessage, now: i64) {
        for (key, reason) in &due.conditions {
            self.refused.remove(key);
            if let Some(condition) = self.conditions.get_mut(key) {
                condition.mark_told(*reason, now);
            }
        }
    }

    /// Plans to send it in halves, or else in a barer form. Returns false if nothing is left to try.
    pub fn mark_refused(&mut self, due: &DueMessage, now: i64) -> bool {
        let mut last =
            due.attempt.unwrap_or(Attempt { first_refused_at: now, ..Attempt::default() });
        last.refusals = last.refusals.saturating_add(1);
        let count = due.conditions.len();
        let (next, group_size) = match last.form.next_shorter() {
            _ if count > 1 && last.halvings < MOST_HALVINGS => {
                (Attempt { halvings: last.halvings + 1, ..last }, count.div_ceil(2))
            }
            Some(form) => (Attempt { form, ..last }, count),
            None => return false,
        };
        for group in due.conditions.chunks(group_size) {
            self.counter += 1;
            for (key, _) in group {
                self.refused.insert(key.clone(), Attempt { group: self.counter, ..next });
            }
        }
        true
    }

    /// Forgets what is over, and when there is no room, what has been quiet for longest.
    pub fn prune(&mut self, now: i64) {
        self.conditions.retain(|_, condition| !condition.is_over(now));
        if self.conditions.len() >= MAX_CONDITIONS {
            let told = self.conditions.iter().filter(|(_, condition)| !condition.has_untold());
            let mut by_age =
                Vec::from_iter(told.map(|(key, told)| (told.changed_at(), key.clone())));
            by_age.sort();
            for (_, key) in by_age.iter().take(self.conditions.len() - MAX_CONDITIONS * 9 / 10) {
                self.conditions.remove(key);
            }
        }
    }
}

/// A condition whose message is due.
struct Waiting<'a> {
    key: &'a String,
    condition: &'a Condition,
    reason: DueReason,
    events: Vec<&'a Numbered>,
    attempt: Option<Attempt>,
}

impl Waiting<'_> {
    fn level(&self) -> Option<crate::rows::Level> {
        self.events.iter().map(|untold| untold.event.alarm.level).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alarms::{Key, State};
    use crate::rows::Level;

    fn raised(subject: &str) -> Event {
        let alarm = Alarm::about(&Key::of(Kind::Silent, subject), Level::Warning, 0);
        Event { state: State::Raised, alarm }
    }

    fn subjects(due: &DueMessage) -> Vec<String> {
        due.digest.events().into_iter().map(|event| event.alarm.subject).collect()
    }

    #[test]
    fn one_refused_alarm_in_a_digest_costs_the_others_nothing() {
        let mut schedule = Schedule::default();
        let names = Vec::from_iter(('a'..='p').map(String::from));
        names.iter().for_each(|name| schedule.note(raised(name), true, 0));
        let mut taken = Vec::new();
        let mut posts = 0;
        while let Some(due) = schedule.due(usize::MAX, true, 0) {
            posts += 1;
            if subjects(&due).contains(&"f".into()) {
                assert!(schedule.mark_refused(&due, 0));
            } else {
                taken.extend(subjects(&due));
                schedule.mark_told(&due, 0);
            }
        }
        assert_eq!((taken.concat(), posts), ("ijklmnopabcdghe…".into(), 11));
    }

    #[test]
    fn a_new_alarm_goes_apart_from_a_refused_one() {
        let mut schedule = Schedule::default();
        schedule.note(raised("refused"), true, 0);
        schedule.mark_refused(&schedule.due(9, false, 0).unwrap(), 0);
        schedule.note(raised("new"), true, 0);
        assert_eq!(subjects(&schedule.due(9, false, 0).unwrap()), ["new"]);
        assert_eq!(subjects(&schedule.due(9, true, 0).unwrap()), ["refused"]);
    }

    #[test]
    fn past_its_limit_it_tells_all_and_remembers_fewer() {
        let mut schedule = Schedule::default();
        (0..MAX_CONDITIONS + 9).for_each(|n| schedule.note(raised(&n.to_string()), true, 0));
        let due = schedule.due(usize::MAX, false, 0).unwrap();
        assert_eq!(due.digest.lines.len(), MAX_CONDITIONS + 9);
        schedule.mark_told(&due, 0);
        schedule.prune(0);
        assert!(schedule.conditions.len() < MAX_CONDITIONS);
    }
}

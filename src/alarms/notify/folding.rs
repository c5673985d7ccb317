//! When to tell a chat of an alarm that keeps coming back. Pure: the caller gives the time.
//!
//! From its third time, a chat is left with "raised", and hears of the end only once that has lasted.
//! So nobody is told that all is well while it is not, and a raise after an end never waits. Each wait
//! doubles when it has been used, which makes the messages fewer and fewer.

use serde::{Deserialize, Serialize};

use crate::alarms::{Alarm, Event, State};
use crate::rows::{Level, Side};

const FOLDS_FROM_TIMES: u32 = 3;
const FIRST_SETTLING_MS: i64 = 20_000;
/// An alarm that has not changed for this long starts afresh.
const LONGEST_SETTLING_MS: i64 = 2 * 3_600_000;
const FIRST_REMINDER_MS: i64 = 60_000;
const LONGEST_REMINDER_MS: i64 = 6 * 3_600_000;
const MAX_VARIANTS: usize = 32;
/// Nothing says which of two critical states is the graver, so a change between them is told at
/// once. After this many they are flapping, and each reminder names them all.
const MOST_CRITICAL_SWAPS: u32 = 10;

/// What makes one alarm of a subject differ from another. A number's exact value does not.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    level: Level,
    side: Option<Side>,
    /// A state such as 火警, or why a link is lost.
    state: Option<String>,
}

impl Variant {
    pub fn of(alarm: &Alarm) -> Self {
        let text = alarm.text.as_ref().filter(|_| alarm.side.is_none());
        Self { level: alarm.level, side: alarm.side, state: text.or(alarm.cause.as_ref()).cloned() }
    }
}

/// How often an alarm has come.
#[derive(Clone, Copy)]
pub struct Repeats {
    pub times: u32,
    pub since: i64,
    /// Its next changes will not each get a message.
    pub is_folded: bool,
}

/// An event, with its place among all of a receiver's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Numbered {
    pub number: u64,
    pub event: Event,
}

/// Why a message is due.
#[derive(Clone, Copy, PartialEq)]
pub enum DueReason {
    /// The alarm does not repeat, so each change is told.
    Change,
    /// It is different from, or worse than, what the chat was told.
    Snapshot,
    /// It has stayed as it is.
    Settled,
    Reminder,
}

/// When a condition's next message is due.
pub struct NextMessage {
    /// 0 for at once.
    pub at: i64,
    pub reason: DueReason,
}

/// One subject's metric, or its silence: what it has done, and what a receiver knows of that.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    /// The earliest first. Once it is folded, only the last raise and end of each variant.
    untold: Vec<Numbered>,
    /// How often each variant was raised.
    counts: Vec<(Variant, u32)>,
    began_at: i64,
    changed_at: i64,
    /// The variants that were told as raised since the last end or reminder, the latest last.
    told: Vec<Variant>,
    told_at: i64,
    /// How often each wait has been used.
    reminders: u32,
    settled_ends: u32,
    settled_raises: u32,
    /// How often it went back to a critical variant that was told already.
    critical_swaps: u32,
}

impl Condition {
    /// Adds an event. With `may_fold` false, every event is due at once.
    pub fn note(&mut self, new: Numbered, may_fold: bool, now: i64) {
        let variant = Variant::of(&new.event.alarm);
        if self.counts.is_empty() {
            self.began_at = new.event.alarm.since.min(now);
        }
        self.changed_at = now;
        if may_fold && new.event.state == State::Raised {
            match self.counts.iter().position(|(known, _)| *known == variant) {
                Some(at) => self.counts[at].1 = self.counts[at].1.saturating_add(1),
                None if self.counts.len() < MAX_VARIANTS => self.counts.push((variant.clone(), 1)),
                None => {}
            }
        }
        if self.is_folded() {
            self.untold.retain(|Numbered { event, .. }| {
                event.state != new.event.state || Variant::of(&event.alarm) != variant
            });
        }
        self.untold.push(new);
    }

    fn is_folded(&self) -> bool {
        self.counts.iter().any(|(_, times)| *times >= FOLDS_FROM_TIMES)
    }

    pub fn has_untold(&self) -> bool {
        !self.untold.is_empty()
    }

    pub fn changed_at(&self) -> i64 {
        self.changed_at
    }

    /// Whether nothing would be lost by forgetting it.
    pub fn is_over(&self, now: i64) -> bool {
        let is_quiet = self.counts.is_empty() || now - self.changed_at >= LONGEST_SETTLING_MS;
        is_quiet && !self.has_untold()
    }

    fn untold_in(&self, state: State) -> impl Iterator<Item = &Numbered> {
        self.untold.iter().filter(move |untold| untold.event.state == state)
    }

    fn news(&self) -> impl Iterator<Item = &Numbered> {
        self.untold_in(State::Raised).filter(|raise| {
            let variant = Variant::of(&raise.event.alarm);
            let is_worse = self.told.last().is_none_or(|last| variant.level > last.level);
            let is_swap = self.is_critical_swap(&variant);
            is_worse
                || !self.told.contains(&variant)
                || (is_swap && self.critical_swaps < MOST_CRITICAL_SWAPS)
        })
    }

    fn is_critical_swap(&self, variant: &Variant) -> bool {
        variant.level == Level::Critical
            && self.told.contains(variant)
            && self.told.last().is_some_and(|last| last.level == variant.level && last != variant)
    }

    /// Says when its next message is due, and why.
    pub fn next(&self) -> Option<NextMessage> {
        let last = self.untold.last()?;
        if !self.is_folded() {
            return Some(NextMessage { at: 0, reason: DueReason::Change });
        }
        if self.news().next().is_some() {
            return Some(NextMessage { at: 0, reason: DueReason::Snapshot });
        }
        let settlings = match last.event.state {
            State::Raised => self.settled_raises,
            State::Cleared => self.settled_ends,
        };
        let settled_at =
            self.changed_at + doubled(FIRST_SETTLING_MS, settlings).min(LONGEST_SETTLING_MS);
        let reminder_at =
            self.told_at + doubled(FIRST_REMINDER_MS, self.reminders).min(LONGEST_REMINDER_MS);
        let has_come_again = self.untold_in(State::Raised).next().is_some();
        Some(match has_come_again && reminder_at < settled_at {
            true => NextMessage { at: reminder_at, reason: DueReason::Reminder },
            false => NextMessage { at: settled_at, reason: DueReason::Settled },
        })
    }

    /// What a message tells, the earliest first.
    pub fn events(&self, reason: DueReason) -> Vec<&Numbered> {
        let last = self.untold.last();
        match reason {
            DueReason::Change => self.untold.iter().collect(),
            DueReason::Snapshot => self.news().collect(),
            DueReason::Settled if last.is_some_and(|last| last.event.state == State::Cleared) => {
                self.untold_in(State::Cleared).collect()
            }
            DueReason::Settled => Vec::from_iter(last),
            DueReason::Reminder => {
                let level = |raise: &Numbered| raise.event.alarm.level;
                let worst = self.untold_in(State::Raised).map(level).max();
                self.untold_in(State::Raised).filter(|raise| Some(level(raise)) == worst).collect()
            }
        }
    }

    /// Says how often an event's alarm has come, or `None` if only once.
    pub fn repeats(&self, event: &Event, reason: DueReason) -> Option<Repeats> {
        let variant = Variant::of(&event.alarm);
        let (_, times) =
            self.counts.iter().find(|(known, times)| *known == variant && *times > 1)?;
        let is_folded = matches!(reason, DueReason::Snapshot | DueReason::Reminder);
        Some(Repeats { times: *times, since: self.began_at, is_folded })
    }

    /// Notes that the receiver has been sent `events(reason)`.
    pub fn mark_told(&mut self, reason: DueReason, now: i64) {
        let events = Vec::from_iter(self.events(reason).into_iter().cloned());
        let Some(last) = events.last() else { return };
        let uses = match (reason, last.event.state) {
            (DueReason::Change | DueReason::Snapshot, _) => None,
            (DueReason::Reminder, _) => Some(&mut self.reminders),
            (DueReason::Settled, State::Raised) => Some(&mut self.settled_raises),
            (DueReason::Settled, State::Cleared) => Some(&mut self.settled_ends),
        };
        if let Some(uses) = uses {
            *uses = uses.saturating_add(1);
            self.told.clear();
        }
        for Numbered { event, .. } in &events {
            let variant = Variant::of(&event.alarm);
            if reason == DueReason::Snapshot && self.is_critical_swap(&variant) {
                self.critical_swaps += 1;
            }
            self.told.retain(|told| event.state == State::Raised && *told != variant);
            self.told.extend((event.state == State::Raised).then_some(variant));
        }
        self.told.drain(..self.told.len().saturating_sub(MAX_VARIANTS));
        self.untold.retain(|untold| untold.number > last.number);
        self.told_at = now;
    }
}

fn doubled(first_ms: i64, times: u32) -> i64 {
    first_ms << times.min(20)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alarms::{Key, Kind};

    const HOUR: i64 = 3600;
    const DAY: i64 = 24 * HOUR;

    /// A chat that is sent each message when it is due. Times are in seconds.
    #[derive(Default)]
    struct Chat {
        condition: Condition,
        events: u64,
        now: i64,
        /// When, and the step that its last line stands for.
        messages: Vec<(i64, char)>,
        last_times: u32,
    }

    impl Chat {
        /// A step is `w` for a warning, `C` for critical, `F` for a fire or `.` for the end.
        fn step(&mut self, at: i64, step: char) {
            self.wait_until(at);
            if self.condition.is_over(at * 1000) {
                self.condition = Condition::default();
            }
            let level = if step.is_uppercase() { Level::Critical } else { Level::Warning };
            let mut alarm = Alarm::about(&Key::of(Kind::Metric, "a"), level, at * 1000);
            alarm.name = step.into();
            alarm.text = (step == 'F').then(|| "火警".into());
            let state = if step == '.' { State::Cleared } else { State::Raised };
            self.events += 1;
            let new = Numbered { number: self.events, event: Event { state, alarm } };
            self.condition.note(new, true, at * 1000);
            self.wait_until(at);
        }

        fn wait_until(&mut self, end: i64) {
            while let Some(NextMessage { at: due, reason }) = self.condition.next()
                && due <= end * 1000
            {
                self.now = self.now.max(due / 1000);
                let event = &self.condition.events(reason).pop().unwrap().event;
                let repeats = self.condition.repeats(event, reason);
                self.last_times = repeats.map_or(1, |repeats| repeats.times);
                self.messages.push((self.now, event.alarm.name.chars().next().unwrap()));
                self.condition.mark_told(reason, self.now * 1000);
            }
            self.now = end;
        }

        /// With a second for each step.
        fn after(steps: &str) -> Self {
            let mut chat = Self::default();
            steps.chars().zip(0..).for_each(|(step, at)| chat.step(at, step));
            chat
        }

        fn story(&self) -> String {
            self.messages.iter().map(|(_, step)| step).collect()
        }
    }

    #[test]
    fn what_is_new_or_worse_goes_at_once_and_the_last_state_soon() {
        for (steps, at_once, at_last) in [
            ("w.w.", "w.w.", "w.w."),
            ("w.w.w.w.w.", "w.w.w", "w.w.w."),
            ("w.w.w.w.w", "w.w.w", "w.w.ww"),
            ("w.w.w.w.C", "w.w.wC", "w.w.wC"),
            ("C.C.C.C.F", "C.C.CF", "C.C.CF"),
            ("F.F.FCF", "F.F.FCF", "F.F.FCF"),
            ("C.C.C.w.C", "C.C.CwC", "C.C.CwC"),
            ("wC.wC.wC.wC.wC.", "wC.wC.wC", "wC.wC.wC."),
        ] {
            let mut chat = Chat::after(steps);
            assert_eq!(chat.story(), at_once, "{steps}");
            chat.wait_until(chat.now + 20);
            assert_eq!(chat.story(), at_last, "{steps}");
            assert!(!chat.condition.has_untold(), "{steps}");
        }
    }

    #[test]
    fn a_month_of_flapping_at_any_pace_costs_few_messages_and_is_counted() {
        for (open, calm) in [(10, 10), (1, 59), (299, 1), (300, 300), (60, HOUR), (HOUR, HOUR)] {
            let mut chat = Chat::default();
            let times = 30 * DAY / (open + calm);
            for time in 0..times {
                chat.step(time * (open + calm), 'w');
                chat.step(time * (open + calm) + open, '.');
            }
            chat.wait_until(31 * DAY);
            let count = chat.messages.len();
            assert!(count < 160, "{count} messages at {open} s and {calm} s");
            assert_eq!((chat.story().pop(), i64::from(chat.last_times)), (Some('.'), times));
        }
    }

    #[test]
    fn a_month_of_two_critical_states_in_turn_costs_few_messages() {
        let mut chat = Chat::default();
        (0..30 * DAY / 60).for_each(|time| chat.step(time * 60, ['C', 'F'][time as usize % 2]));
        assert!(chat.messages.len() < 160, "{}", chat.messages.len());
    }

    #[test]
    fn a_chat_never_takes_a_raised_alarm_for_ended_or_for_milder() {
        for seed in 1..=50_u64 {
            let mut random = seed;
            let mut below = |limit: u64| {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                (random >> 33) % limit
            };
            let mut chat = Chat::default();
            let mut step = '.';
            for _ in 0..500 {
                step = if step == '.' { ['w', 'w', 'C', 'F'][below(4) as usize] } else { '.' };
                let longest = 1 << below(12);
                chat.step(chat.now + below(longest) as i64, step);
                let believed = chat.story().pop().unwrap();
                assert!(step == '.' || believed != '.', "seed {seed}");
                assert!(!step.is_uppercase() || believed.is_uppercase(), "seed {seed}");
            }
            chat.wait_until(chat.now + 2 * HOUR);
            assert_eq!(chat.story().pop(), Some(step), "seed {seed}");
        }
    }
}

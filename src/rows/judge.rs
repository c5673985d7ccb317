//! Whether a value is past a limit, and has been for long enough.

use std::{collections::HashMap, time::Duration};

use prost::Message;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Style;
use super::style::State;
use crate::base::Period;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "warn")]
    Warning,
    Critical,
}

// What a state's `level` may say. `normal` takes back a more general entry's level.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StateLevel {
    #[serde(alias = "warn")]
    Warning,
    Critical,
    Normal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    High,
    Low,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// Which limit was passed. A state gives a level and none of these.
    pub alarm: Option<Side>,
}

impl State {
    pub fn alarm_level(&self) -> Option<Level> {
        match self.level? {
            StateLevel::Warning => Some(Level::Warning),
            StateLevel::Critical => Some(Level::Critical),
            StateLevel::Normal => None,
        }
    }
}

impl Verdict {
    /// Whether a state gave its level, and no limit.
    pub fn is_of_state(self) -> bool {
        self.level.is_some() && self.alarm.is_none()
    }

    /// Whether it stands when its value stops coming. A state is often sent only as it changes,
    /// and what is critical may be what stopped the sensor.
    pub fn outlasts_silence(self) -> bool {
        self.is_of_state() || self.level == Some(Level::Critical)
    }
}

impl Style {
    /// With no regard for `for`. A limit that `standing` has passed is `margin` nearer.
    pub fn verdict(&self, cell: &Json, standing: Verdict) -> Verdict {
        let passed = |level, above: Option<f64>, below: Option<f64>| {
            let number = self.judged_number(cell)?;
            let margin = |side| match standing {
                Verdict { level: Some(held), alarm } if held >= level && alarm == Some(side) => {
                    self.margin.unwrap_or(0.0).abs()
                }
                _ => 0.0,
            };
            let high =
                above.filter(|limit| number > limit - margin(Side::High)).map(|_| Side::High);
            let low = below.filter(|limit| number < limit + margin(Side::Low)).map(|_| Side::Low);
            Some(Verdict { level: Some(level), alarm: Some(high.or(low)?) })
        };
        let by_limit = passed(Level::Critical, self.critical_above, self.critical_below)
            .or_else(|| passed(Level::Warning, self.warn_above, self.warn_below))
            .unwrap_or_default();
        match self.state(cell).and_then(State::alarm_level) {
            level if level > by_limit.level => Verdict { level, alarm: None },
            _ => by_limit,
        }
    }
}

/// What `for` and `margin` must remember of one value. The tags are part of the stored format.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Case {
    /// Since when it has been at least at a warning, in epoch ms.
    #[prost(int64, optional, tag = "1")]
    warning_since: Option<i64>,
    #[prost(int64, optional, tag = "2")]
    critical_since: Option<i64>,
    #[prost(bool, optional, tag = "3")]
    is_high: Option<bool>,
}

impl Case {
    /// As if `verdict` had stood for longer than any `for`.
    fn holding(verdict: Verdict) -> Self {
        Self::default().finding(verdict, 0)
    }

    fn finding(self, found: Verdict, at: i64) -> Self {
        let since = |level, since: Option<i64>| {
            (found.level >= Some(level)).then(|| since.unwrap_or(at).min(at))
        };
        Self {
            warning_since: since(Level::Warning, self.warning_since),
            critical_since: since(Level::Critical, self.critical_since),
            is_high: found.alarm.map(|side| side == Side::High),
        }
    }

    /// Judging the same value again changes nothing, unless the limits have changed.
    pub fn after(self, style: &Style, cell: &Json, at: i64) -> Self {
        self.finding(style.verdict(cell, self.standing(style, at)), at)
    }

    /// When each level that it has reached counts, the lower first.
    fn dues(&self, style: &Style) -> impl Iterator<Item = (Level, i64)> + use<> {
        let wait = style.r#for.map_or(0, Period::millis);
        let levels = [(Level::Warning, self.warning_since), (Level::Critical, self.critical_since)];
        levels
            .into_iter()
            .filter_map(move |(level, since)| Some((level, since?.saturating_add(wait))))
    }

    pub fn standing(&self, style: &Style, now: i64) -> Verdict {
        // With no `for`, another instance's clock must not put a level off.
        let counts = |(_, due): &(Level, i64)| *due <= now || style.r#for.is_none();
        let level = self.dues(style).filter(counts).last().map(|(level, _)| level);
        let side = self.is_high.map(|is_high| if is_high { Side::High } else { Side::Low });
        Verdict { level, alarm: level.and(side) }
    }

    /// What stands at `now` of a value that has not been current since `stopped_at`. A state goes
    /// on, and so may yet pass its `for`; a number does not.
    pub fn standing_in_silence(&self, style: &Style, stopped_at: i64, now: i64) -> Verdict {
        let is_of_state = self.is_high.is_none();
        let verdict = self.standing(style, if is_of_state { now } else { stopped_at.min(now) });
        if verdict.outlasts_silence() { verdict } else { Verdict::default() }
    }

    /// With no regard for `for`.
    pub fn outlasts_silence(&self) -> bool {
        self.standing(&Style::default(), 0).outlasts_silence()
    }

    /// When the level that stands at `now` began to count.
    pub fn stands_since(&self, style: &Style, now: i64) -> i64 {
        self.dues(style).map(|(_, due)| due).filter(|due| *due <= now).last().unwrap_or(now)
    }

    /// When its verdict will change with no new value.
    pub fn next_due(&self, style: &Style, now: i64) -> Option<i64> {
        self.dues(style).map(|(_, due)| due).find(|due| *due > now)
    }

    pub fn is_calm(&self) -> bool {
        self.warning_since.is_none()
    }
}

/// A value that is missing for less than this, as while its key is rebuilt, keeps its case.
pub const BRIEF_ABSENCE_MS: i64 = 3000;

/// Remembers each subject's case from one drawing to the next.
#[derive(Default)]
pub struct LimitTracker {
    /// By subject and by its place among namesakes, each with when it went missing.
    cases: HashMap<(u64, u32), (Case, Option<i64>)>,
    /// The oldest case of each subject in the last drawing, since its rows may change places.
    oldest: HashMap<u64, Case>,
    /// How often each subject has come in this drawing.
    namesakes: HashMap<u64, u32>,
    next_due: Option<i64>,
}

impl LimitTracker {
    /// Goes on from verdicts that were reached before a restart.
    pub fn resume(&mut self, verdicts: impl IntoIterator<Item = (u64, Verdict)>) {
        for (subject, verdict) in verdicts {
            self.cases.insert((subject, 0), (Case::holding(verdict), None));
            self.oldest.insert(subject, Case::holding(verdict));
        }
    }

    pub fn has_judged(&self, subject: u64) -> bool {
        self.namesakes.contains_key(&subject)
    }

    pub fn judge(&mut self, subject: u64, style: &Style, cell: &Json, now: i64) -> Verdict {
        if !style.can_judge(cell) {
            return Verdict::default();
        }
        let key =
            (subject, *self.namesakes.entry(subject).and_modify(|count| *count += 1).or_default());
        let known = self
            .cases
            .remove(&key)
            .filter(|(_, gone_at)| gone_at.is_none_or(|at| now - at < BRIEF_ABSENCE_MS));
        let is_past_a_limit = |_: &Case| style.verdict(cell, Verdict::default()).level.is_some();
        let namesakes = || self.oldest.get(&subject).copied().filter(is_past_a_limit);
        let case = known
            .map(|(case, _)| case)
            .or_else(namesakes)
            .unwrap_or_default()
            .after(style, cell, now);
        self.next_due = self.next_due.into_iter().chain(case.next_due(style, now)).min();
        if !case.is_calm() {
            self.cases.insert(key, (case, None));
        }
        case.standing(style, now)
    }

    /// Returns the time until a verdict is due. Only a drawing of all that matters shows what is gone.
    pub fn end_drawing(&mut self, now: i64, is_whole: bool) -> Duration {
        let judged = std::mem::take(&mut self.namesakes);
        self.cases.retain(|(subject, place), (_, gone_at)| {
            !is_whole
                || judged.get(subject) >= Some(place)
                || now - *gone_at.get_or_insert(now) < BRIEF_ABSENCE_MS
        });
        self.oldest.clear();
        for ((subject, _), (case, _)) in
            self.cases.iter().filter(|(_, (_, gone_at))| gone_at.is_none())
        {
            let oldest = self.oldest.entry(*subject).or_insert(*case);
            *oldest = std::cmp::min_by_key(*oldest, *case, |case| case.warning_since);
        }
        self.next_due.take().map_or(Duration::MAX, |due| Duration::from_millis(due.abs_diff(now)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_keeps_its_time_when_a_namesake_comes_before_it() {
        let style = toml::from_str("warn_above = 5\nfor = '2s'").unwrap();
        let mut judges = LimitTracker::default();
        judges.judge(1, &style, &9.into(), 0);
        judges.end_drawing(0, true);
        let levels = [1, 9].map(|value| judges.judge(1, &style, &value.into(), 2000).level);
        assert_eq!(levels, [None, Some(Level::Warning)]);
    }

    #[test]
    fn limits_hold_for_their_time_and_clear_past_their_margin() {
        let both = "warn_above = 10\ncritical_above = 20\nwarn_below = 0\n";
        // One value a second, and a letter for each verdict.
        for (settings, values, verdicts) in [
            (both.to_owned(), "10 11 21 20 0 -1 soon", ".wCw.w."),
            (format!("{both}margin = 2"), "9 11 9 8 21 19 18 -1 1 2", ".ww.CCwww."),
            (format!("{both}for = '2s'"), "11 11 5 11 11 21 21 21 11 5", ".....wwCw."),
            (format!("{both}for = '1s'\nmargin = 2"), "11 11 - 9 - - - - 11", ".w.w....."),
            ("scale = 0.1\nwarn_above = 10".into(), "100 101", ".w"),
            (
                "states = { '火警'.level = 'critical', 2.level = 'warn' }".into(),
                "ok 火警 2.0",
                ".Cw",
            ),
        ] {
            let style = toml::from_str(&settings).unwrap();
            let mut judges = LimitTracker::default();
            let letter = |(value, second): (&str, i64)| {
                let verdict = judges.judge(1, &style, &value.into(), second * 1000);
                judges.end_drawing(second * 1000, true);
                verdict.level.map_or('.', |level| if level == Level::Warning { 'w' } else { 'C' })
            };
            assert_eq!(
                String::from_iter(values.split(' ').zip(0..).map(letter)),
                verdicts,
                "{settings}"
            );
        }
    }
}

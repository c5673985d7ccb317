//! Whether a value is past a limit, and has been for long enough.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Style;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "warn")]
    Warning,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Alarm {
    High,
    Low,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Verdict {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// Which limit was passed. A state gives a level and none of these.
    pub alarm: Option<Alarm>,
}

impl Style {
    /// With no regard for `for`. A limit that `standing` has passed is `margin` nearer.
    pub fn verdict(&self, cell: &Json, standing: Verdict) -> Verdict {
        let passed = |level, above: Option<f64>, below: Option<f64>| {
            let number = self.number(cell)?;
            let margin = |side| match standing {
                Verdict { level: Some(held), alarm } if held >= level && alarm == Some(side) => {
                    self.margin.unwrap_or(0.0).abs()
                }
                _ => 0.0,
            };
            let high =
                above.filter(|limit| number > limit - margin(Alarm::High)).map(|_| Alarm::High);
            let low = below.filter(|limit| number < limit + margin(Alarm::Low)).map(|_| Alarm::Low);
            Some(Verdict { level: Some(level), alarm: Some(high.or(low)?) })
        };
        let by_limit = passed(Level::Critical, self.critical_above, self.critical_below)
            .or_else(|| passed(Level::Warning, self.warn_above, self.warn_below))
            .unwrap_or_default();
        match self.state(cell).and_then(|state| state.level) {
            level if level > by_limit.level => Verdict { level, alarm: None },
            _ => by_limit,
        }
    }
}

/// Remembers each subject's verdict from one drawing to the next.
#[derive(Default)]
pub struct Judges {
    earlier: HashMap<String, Case>,
    current: HashMap<String, Case>,
    next_due: Option<i64>,
}

#[derive(Clone, Copy, Default)]
struct Case {
    standing: Verdict,
    /// Since when the value has been at least at a warning, and critical.
    since: [Option<i64>; 2],
}

impl Judges {
    pub fn judge(&mut self, subject: &str, style: &Style, cell: &Json, now: i64) -> Verdict {
        let mut case = self.earlier.get(subject).copied().unwrap_or_default();
        let found = style.verdict(cell, case.standing);
        let mut level = None;
        for (at_least, since) in [Level::Warning, Level::Critical].into_iter().zip(&mut case.since)
        {
            *since = (found.level >= Some(at_least)).then(|| since.unwrap_or(now).min(now));
            match since.map(|since| since + style.r#for.map_or(0, |period| period.millis())) {
                Some(due) if due <= now => level = Some(at_least),
                Some(due) => self.next_due = Some(self.next_due.map_or(due, |next| next.min(due))),
                None => {}
            }
        }
        case.standing = Verdict { level, alarm: level.and(found.alarm) };
        if found.level.is_some() {
            self.current.insert(subject.to_owned(), case);
        }
        case.standing
    }

    /// Forgets the subjects that were not judged, and returns the time until a verdict is due.
    pub fn end_drawing(&mut self, now: i64) -> Duration {
        self.earlier = std::mem::take(&mut self.current);
        self.next_due.take().map_or(Duration::MAX, |due| Duration::from_millis(due.abs_diff(now)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_hold_for_their_time_and_clear_past_their_margin() {
        let both = "warn_above = 10\ncritical_above = 20\nwarn_below = 0\n";
        // One value a second, and a letter for each verdict.
        for (settings, values, verdicts) in [
            (both.to_owned(), "10 11 21 20 0 -1 soon", ".wCw.w."),
            (format!("{both}margin = 2"), "9 11 9 8 21 19 18 -1 1 2", ".ww.CCwww."),
            (format!("{both}for = '2s'"), "11 11 5 11 11 21 21 21 11 5", ".....wwCw."),
            ("scale = 0.1\nwarn_above = 10".into(), "100 101", ".w"),
            (
                "states = { '火警'.level = 'critical', 2.level = 'warn' }".into(),
                "ok 火警 2.0",
                ".Cw",
            ),
        ] {
            let (style, mut judges) = (toml::from_str(&settings).unwrap(), Judges::default());
            let letter = |(value, second): (&str, i64)| {
                let verdict = judges.judge("a", &style, &value.into(), second * 1000);
                judges.end_drawing(second * 1000);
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

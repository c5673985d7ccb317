//! Judges a metric's readings one by one as they are saved, and notes each change of level. So a
//! value that is replaced before anyone looks still raises its alarm.

use serde::{Deserialize, Serialize};

use super::record::{Record, Sample};
use crate::model::Value;
use crate::rows::{Case, Style, Verdict, cell};

/// The changes of level in one save of one metric, oldest first.
#[derive(Serialize, Deserialize)]
pub struct Swings {
    pub device: String,
    pub metric: String,
    pub unit: Option<String>,
    pub swings: Vec<Swing>,
}

#[derive(Serialize, Deserialize)]
pub struct Swing {
    pub at: i64,
    pub value: Value,
    #[serde(flatten)]
    pub verdict: Verdict,
}

pub struct Trial<'a> {
    pub case: Case,
    pub swings: Vec<Swing>,
    limits: &'a Style,
    /// After this long with no reading a metric has no level, and so its alarm has ended.
    patience: i64,
    last: Option<(Value, i64)>,
    noted: Verdict,
}

impl<'a> Trial<'a> {
    pub fn of(known: Option<&Record>, limits: &'a Style, patience: i64) -> Self {
        let case = known.map(|record| record.case(limits)).unwrap_or_default();
        let last = known.map(|record| (record.value(), record.true_at()));
        let noted = last.as_ref().map(|(_, at)| case.standing(limits, *at)).unwrap_or_default();
        Self { case, swings: Vec::new(), limits, patience, last, noted }
    }

    /// A late reading goes by its own time only if it is too old to be current, since a device's
    /// slow clock would otherwise pass for time spent past a limit.
    pub fn time_of(&self, sample: &Sample) -> i64 {
        let arrival = sample.arrival_us / 1000;
        if sample.late && arrival.saturating_sub(sample.stamp) >= self.patience {
            sample.stamp
        } else {
            arrival
        }
    }

    pub fn hear(&mut self, value: &Value, at: i64) {
        match self.last.take() {
            // The earlier value may have held for its `for` since it came.
            Some((earlier, before)) if at.saturating_sub(before) < self.patience => {
                self.note(&earlier, self.case.stands_since(self.limits, at), at);
            }
            Some((_, before))
                if self
                    .case
                    .standing(self.limits, before.saturating_add(self.patience))
                    .level
                    .is_none() =>
            {
                (self.case, self.noted) = Default::default();
            }
            _ => self.noted = Verdict::default(),
        }
        self.case = self.case.after(self.limits, &cell(value), at);
        self.note(value, at, at);
        self.last = Some((value.clone(), at));
    }

    fn note(&mut self, value: &Value, at: i64, now: i64) {
        let verdict = self.case.standing(self.limits, now);
        if std::mem::replace(&mut self.noted, verdict).level != verdict.level {
            self.swings.push(Swing { at, value: value.clone(), verdict });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Readings are `value@second`, and a metric stops after 100 s.
    #[test]
    fn every_change_of_level_is_noted_once() {
        for (settings, readings, swings) in [
            ("", "20@0 90@0 20@0", "Warning 90@0, calm 20@0"),
            ("", "40@0 41@1 100@2 42@3", "Warning 40@0, Critical 100@2, Warning 42@3"),
            ("margin = 5", "31@0 29@1 31@2 25@3", "Warning 31@0, calm 25@3"),
            ("for = '10s'", "90@0 20@9 90@10 20@19", ""),
            ("for = '10s'", "90@0 91@4 20@30", "Warning 91@10, calm 20@30"),
            ("for = '10s'", "90@0 20@500", ""),
            ("for = '200s'", "90@0 91@500", ""),
            ("", "90@0 91@500", "Warning 90@0, Warning 91@500"),
        ] {
            let limits =
                toml::from_str(&format!("warn_above = 30\ncritical_above = 99\n{settings}"))
                    .unwrap();
            let mut trial = Trial::of(None, &limits, 100_000);
            for reading in readings.split(' ') {
                let (value, second) = reading.split_once('@').unwrap();
                trial.hear(
                    &Value::Number(value.parse().unwrap()),
                    second.parse::<i64>().unwrap() * 1000,
                );
            }
            let told = |Swing { at, value, verdict }: &Swing| {
                let level = verdict.level.map_or("calm".into(), |level| format!("{level:?}"));
                format!("{level} {}@{}", value.as_f64().unwrap(), at / 1000)
            };
            assert_eq!(
                Vec::from_iter(trial.swings.iter().map(told)).join(", "),
                swings,
                "{settings} {readings}"
            );
        }
    }
}

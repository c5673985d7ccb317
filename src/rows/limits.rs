//! Whether a value is past a limit, and has been for long enough.

use prost::Message;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Style;
use super::states::State;
use crate::base::Period;

/// How serious it is that a value is past a limit, or in a state.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "warn")]
    Warning,
    Critical,
}

/// The level that a state gives. `normal` takes back the level of a more general entry.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StateLevel {
    #[serde(alias = "warn")]
    Warning,
    Critical,
    Normal,
}

/// Whether a value is above its upper limit, or below its lower one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    High,
    Low,
}

/// What the limits and the states say of one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    /// Which limit was passed. A state gives a level and none of these.
    pub alarm: Option<Side>,
}

impl Verdict {
    /// Whether a state gave its level, and no limit.
    pub fn is_of_state(self) -> bool {
        self.level.is_some() && self.alarm.is_none()
    }

    /// Whether the level stays when its value stops coming. A state is often sent only as it
    /// changes, and whatever is critical may be what stopped the sensor.
    pub fn outlasts_silence(self) -> bool {
        self.is_of_state() || self.level == Some(Level::Critical)
    }
}

impl Style {
    /// Judges one cell, with no regard for `for`. A limit that the `current` verdict has passed is
    /// nearer by `margin`, so that a value near it does not flap.
    pub fn verdict(&self, cell: &Json, current: Verdict) -> Verdict {
        let passed = |level, above: Option<f64>, below: Option<f64>| {
            let number = self.judged_number(cell)?;
            let margin = |side| match current {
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

/// What `for` and `margin` must remember of one value: since when it has been past each limit. The
/// tags are part of the stored format.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct LimitState {
    /// Since when it has been at least at a warning, in epoch ms.
    #[prost(int64, optional, tag = "1")]
    pub(super) warning_since: Option<i64>,
    #[prost(int64, optional, tag = "2")]
    critical_since: Option<i64>,
    #[prost(bool, optional, tag = "3")]
    is_high: Option<bool>,
}

impl LimitState {
    /// The state of a value that has had `verdict` for longer than any `for`.
    pub(super) fn settled_at(verdict: Verdict) -> Self {
        Self::default().with_verdict(verdict, 0)
    }

    fn with_verdict(self, found: Verdict, at: i64) -> Self {
        let since = |level, since: Option<i64>| {
            (found.level >= Some(level)).then(|| since.unwrap_or(at).min(at))
        };
        Self {
            warning_since: since(Level::Warning, self.warning_since),
            critical_since: since(Level::Critical, self.critical_since),
            is_high: found.alarm.map(|side| side == Side::High),
        }
    }

    /// The state once `cell` has come. Judging the same value again changes nothing, unless the
    /// limits have changed.
    pub fn after(self, style: &Style, cell: &Json, at: i64) -> Self {
        self.with_verdict(style.verdict(cell, self.verdict_at(style, at)), at)
    }

    /// Each level that the value has reached, with the time at which it has lasted for `for`. The
    /// lower comes first.
    fn due_times(&self, style: &Style) -> impl Iterator<Item = (Level, i64)> + use<> {
        let wait = style.r#for.map_or(0, Period::millis);
        let levels = [(Level::Warning, self.warning_since), (Level::Critical, self.critical_since)];
        levels
            .into_iter()
            .filter_map(move |(level, since)| Some((level, since?.saturating_add(wait))))
    }

    /// The highest level that has lasted for `for` by `now`.
    pub fn verdict_at(&self, style: &Style, now: i64) -> Verdict {
        // With no `for`, another instance's clock must not put a level off.
        let counts = |(_, due): &(Level, i64)| *due <= now || style.r#for.is_none();
        let level = self.due_times(style).filter(counts).last().map(|(level, _)| level);
        let side = self.is_high.map(|is_high| if is_high { Side::High } else { Side::Low });
        Verdict { level, alarm: level.and(side) }
    }

    /// The verdict at `now` on a value that has not been current since `stopped_at`. A state is
    /// taken to go on, and so may still last for its `for`. A number is not.
    pub fn verdict_in_silence(&self, style: &Style, stopped_at: i64, now: i64) -> Verdict {
        let is_of_state = self.is_high.is_none();
        let verdict = self.verdict_at(style, if is_of_state { now } else { stopped_at.min(now) });
        if verdict.outlasts_silence() { verdict } else { Verdict::default() }
    }

    /// Whether its level stays when its value stops coming, with no regard for `for`.
    pub fn outlasts_silence(&self) -> bool {
        self.verdict_at(&Style::default(), 0).outlasts_silence()
    }

    /// When the level that holds at `now` began to count.
    pub fn verdict_since(&self, style: &Style, now: i64) -> i64 {
        self.due_times(style).map(|(_, due)| due).filter(|due| *due <= now).last().unwrap_or(now)
    }

    /// When its verdict will change with no new value.
    pub fn next_due(&self, style: &Style, now: i64) -> Option<i64> {
        self.due_times(style).map(|(_, due)| due).find(|due| *due > now)
    }

    pub fn is_normal(&self) -> bool {
        self.warning_since.is_none()
    }
}

//! Which of an object's fields gives its time, and which others are clocks.

use serde_json::Value as Json;

use super::keys::{self, Object, Role};
use super::reasons::{self, Reason};
use super::time::{self, Moment};
use super::values::{self, identifier, is_digits};
use super::walk::{Place, Scope, Walker};
use crate::base::message;

/// Before `time`, these make a duration, however much its milliseconds look like an epoch.
#[rustfmt::skip]
const SPANS: &[&str] = &[
    "run", "running", "up", "on", "work", "working", "operating", "elapsed", "total", "idle", "运行",
    "工作", "累计",
];

impl Walker<'_> {
    pub fn time(&mut self, json: Option<&Json>) -> Option<i64> {
        let (moment, ms) = self.moment(json?)?;
        self.note_zone(json?, moment, ms);
        Some(ms)
    }

    pub fn time_of(&mut self, object: &Object) -> Option<i64> {
        let by = |role| keys::best(object, role, |json| Some((json, self.moment(json)?)));
        let Some((json, (moment, ms))) = by(Role::Time).or_else(|| by(Role::MaybeTime)) else {
            return self.date_and_clock(object);
        };
        self.note_zone(json, moment, ms);
        Some(ms)
    }

    pub fn is_time(&self, json: &Json) -> bool {
        self.moment(json).is_some()
    }

    pub fn why_no_time(&self, json: &Json) -> Reason {
        self.dialect.moment(json).err().unwrap_or(reasons::NOT_A_TIME)
    }

    /// For a key that is meant to give the time. Below the top, `scope` may only have inherited one.
    pub fn time_reason(&self, json: &Json, scope: Scope) -> Reason {
        let is_used = || scope.place == Place::Top || self.is_time(json) || clock(json).is_some();
        if scope.ts.is_some() && is_used() { reasons::TIME } else { self.why_no_time(json) }
    }

    /// Whether a key that ends in `time` holds a point in time, and not a duration.
    pub fn is_clock_time(&self, key: &str, json: &Json) -> bool {
        let subject = key.get(..key.len() - if key.ends_with("时间") { "时间".len() } else { 4 });
        let is_span =
            keys::ends_with_any(subject.unwrap_or_default().trim_end_matches(['_', '-']), SPANS);
        !is_span && (self.is_time(json) || json.as_str().is_some_and(|text| text.contains(':')))
    }

    /// Such as `"date":"2026-03-25","time":"08:00:00"`.
    fn date_and_clock(&mut self, object: &Object) -> Option<i64> {
        let date = keys::first(object, &["date", "日期"], identifier)?;
        let clock = keys::best(object, Role::Time, clock)?;
        let gap = if is_digits(&date) && is_digits(clock) { "" } else { " " };
        let whole = Json::from(format!("{date}{gap}{clock}"));
        let ms = self.time(Some(&whole));
        if ms.is_none() {
            self.leave_out_part(&message!("date and time"), Some(&whole), self.why_no_time(&whole));
        }
        ms
    }

    fn moment(&self, json: &Json) -> Option<(Moment, i64)> {
        let moment = self.dialect.moment(json).ok()?;
        Some((moment, moment.in_zone(self.dialect.zone)?))
    }

    /// Notes a time that had no zone, or only letters that are not those of the wall's.
    fn note_zone(&mut self, json: &Json, moment: Moment, ms: i64) {
        let Moment::Local(_) = moment else { return };
        self.decoded.local_time = self.decoded.local_time.max(Some(ms));
        let text = values::untyped(json).as_str().filter(|_| !self.dialect.has_own_zone);
        if text.is_some_and(|text| time::names_another_zone(text, ms, self.dialect.zone)) {
            self.leave_out_part(&message!("the time"), Some(json), reasons::ZONE_LETTERS);
        }
    }
}

/// A time of day alone: `8:00`, `08:00:00` or `080000`.
fn clock(json: &Json) -> Option<&str> {
    json.as_str().filter(|text| {
        let hour = text.split_once(':').map(|(hour, _)| hour);
        hour.map_or(text.len() == 6 && is_digits(text), |hour| hour.len() <= 2 && is_digits(hour))
    })
}

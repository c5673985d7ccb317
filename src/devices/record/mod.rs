//! What is stored of one metric of one device, and how a new reading changes it.

#[cfg(test)]
mod tests;

use prost::Message;

use super::clock::Timing;
use super::lifespan::ESTABLISHED_AFTER_MS;
use super::sample::Sample;
use super::tally::{Metering, Tally};
use super::trail::Trail;
use super::trial::Trial;
use crate::base::{Days, MAX_CLOCK_LEAD_MS, Value};
use crate::decode::HoursOff;
use crate::rows::counter::CounterReading;
use crate::rows::{LimitState, Style, Verdict, cell};

/// Two instances save the same message from a broker within this time, or one of them as late.
const SAVED_BY_BOTH_MS: i64 = 6000;
/// Readings that arrive within this time were sent together.
const SAME_BATCH_US: i64 = 1_000_000;
/// A device whose times have been older than its stored one for this long has a clock that stands.
const CLOCK_SET_AFTER_MS: i64 = 300_000;
/// An older time is a wrong clock, and says nothing of the day.
const OLDEST_CREDIBLE_MS: i64 = 48 * 3_600_000;

/// The tags are the stored format.
#[derive(Clone, PartialEq, Message)]
pub struct Record {
    #[prost(string, tag = "1")]
    pub value: String,
    #[prost(bool, tag = "2")]
    pub is_text: bool,
    #[prost(string, tag = "3")]
    pub unit: String,
    #[prost(int64, tag = "4")]
    pub arrival_us: i64,
    /// From the reading's own time to its arrival.
    #[prost(sint64, tag = "5")]
    pub lag_ms: i64,
    #[prost(bool, tag = "6")]
    pub late: bool,
    /// The MQTT session that it came by, or 0.
    #[prost(fixed32, tag = "7")]
    pub session: u32,
    /// Its place among the device's metrics, in the order that they first came.
    #[prost(uint32, tag = "8")]
    pub rank: u32,
    #[prost(bytes = "vec", tag = "9")]
    pub trail: Vec<u8>,
    #[prost(message, optional, tag = "10")]
    pub counter: Option<Tally>,
    /// How it stood against its limits when it came.
    #[prost(message, optional, tag = "11")]
    pub case: Option<LimitState>,
    /// Since when it has brought only times older than its own.
    #[prost(int64, optional, tag = "12")]
    pub behind_since: Option<i64>,
    /// The epoch second of the trail's last point, so that most readings need not unpack it.
    #[prost(int64, tag = "13")]
    pub last_point: i64,
    /// The first of those older readings that the later ones have kept pace with.
    #[prost(message, optional, tag = "20")]
    pub behind: Option<Timing>,
    /// The epoch second of its first arrival, or 0 if version 0.2.0 stored it.
    #[prost(int64, tag = "21")]
    pub first_second: i64,
    /// The own time of its last reading that had a level, by which a repeat is known.
    #[prost(int64, optional, tag = "22")]
    pub marked_stamp: Option<i64>,
    /// A person has ended its alarm, so it has no level until the next reading.
    #[prost(bool, tag = "23")]
    pub is_dismissed: bool,
    /// The value came with an older time than the one before, and counts only because it is worse.
    /// `lag_ms` then leads to that newer time, which a reading must pass to end the alarm.
    #[prost(bool, tag = "24")]
    pub is_out_of_order: bool,
    /// A better reading that came after the value, with an older time. Either may be the true one.
    #[prost(message, optional, boxed, tag = "25")]
    pub contradiction: Option<Box<Remembered>>,
    /// The reading whose alarm stands, while the value is one that the limits cannot judge.
    #[prost(message, optional, boxed, tag = "26")]
    pub last_judged: Option<Box<Remembered>>,
    /// The last own time of a trouble that another of its level replaced.
    #[prost(int64, optional, tag = "27")]
    pub replaced_stamp: Option<i64>,
    /// When a read of it was marked as failed. The value does not hold if it arrived before that.
    #[prost(int64, tag = "30")]
    pub failed_at_us: i64,
}

/// A reading that a record keeps beside its value. The tags are the stored format.
#[derive(Clone, PartialEq, Message)]
pub struct Remembered {
    #[prost(string, tag = "1")]
    value: String,
    #[prost(bool, tag = "2")]
    is_text: bool,
    #[prost(message, required, tag = "3")]
    timing: Timing,
}

impl Remembered {
    fn of(value: &Value, timing: Timing) -> Box<Self> {
        let (value, is_text) = stored_form(value);
        Box::new(Self { value, is_text, timing })
    }

    fn value(&self) -> Value {
        value_of(&self.value, self.is_text)
    }
}

/// Its text, and whether it is no number.
fn stored_form(value: &Value) -> (String, bool) {
    match value {
        Value::Number(number) => (number.to_string(), false),
        Value::Text(text) => (text.clone(), true),
    }
}

fn value_of(text: &str, is_text: bool) -> Value {
    let number = text.parse().ok().filter(|_| !is_text);
    number.map_or_else(|| Value::Text(text.to_owned()), Value::Number)
}

impl Record {
    /// For a metric that is heard for the first time.
    pub fn new(rank: u32, samples: &[Sample]) -> Self {
        let first_us = samples.iter().map(|sample| sample.arrival_us).min().unwrap_or(0);
        Self { rank, first_second: first_us / 1_000_000, ..Self::default() }
    }

    /// For a value that version 0.2.0 stored, the earliest arrival that it still shows.
    pub fn first_arrival(&self) -> i64 {
        if self.first_second != 0 {
            return self.first_second.saturating_mul(1000);
        }
        let trail = Trail::unpack(&self.trail);
        let first = trail.0.first().map(|(second, _)| second.saturating_mul(1000));
        // A full trail has dropped its start, and no throw-away id reports that often.
        let unseen = if trail.is_full() { ESTABLISHED_AFTER_MS } else { 0 };
        first.unwrap_or(i64::MAX).min(self.arrival()).saturating_sub(unseen)
    }

    pub fn arrival(&self) -> i64 {
        self.arrival_us / 1000
    }

    /// When its value was known to be true. The arrival of a late one says nothing of that.
    pub fn true_at(&self) -> i64 {
        if self.late { self.stamp().min(self.arrival()) } else { self.arrival() }
    }

    pub fn has_failed(&self) -> bool {
        self.failed_at_us > self.arrival_us
    }

    fn stamp(&self) -> i64 {
        self.arrival().saturating_sub(self.lag_ms)
    }

    pub fn value(&self) -> Value {
        value_of(&self.value, self.is_text)
    }

    /// The value that its level comes from, and when that was known to be true.
    pub fn judged(&self, limits: &Style) -> (Value, i64) {
        match &self.last_judged {
            Some(last) if !limits.can_judge(&self.value[..].into()) => {
                (last.value(), last.timing.arrival)
            }
            _ => (self.value(), self.true_at()),
        }
    }

    /// Whether a reading with an older time leaves it open what the device says now.
    pub fn is_in_doubt(&self) -> bool {
        self.is_out_of_order || self.contradiction.is_some()
    }

    /// Under the limits as they are now.
    pub fn case(&self, limits: &Style) -> LimitState {
        if self.is_dismissed {
            return LimitState::default();
        }
        let (value, _) = self.judged(limits);
        self.case.unwrap_or_default().after(limits, &cell(&value), self.arrival())
    }

    pub fn set_value(&mut self, value: &Value) {
        (self.value, self.is_text) = stored_form(value);
    }

    /// Takes the samples that are newer than what it holds, oldest first. Returns whether it changed.
    pub fn take<'a>(
        &mut self,
        samples: impl IntoIterator<Item = &'a Sample>,
        (now, metering): (i64, Option<Metering>),
        days: &mut Days,
        mut trial: Option<&mut Trial>,
    ) -> bool {
        let mut trail = None;
        let mut latest = None;
        let was_behind = (self.behind_since, self.behind, self.contradiction.clone());
        if self.first_second == 0 && self.arrival_us != 0 {
            self.first_second = self.first_arrival() / 1000;
        }
        let mut metering = metering.unwrap_or_default();
        let samples = Vec::from_iter(samples);
        let saved_before = self.counter.as_ref().map_or(0, |tally| tally.saved_before(&samples));
        let mut has_added = false;
        for (place, sample) in samples.iter().copied().enumerate() {
            let arrival = sample.arrival_us / 1000;
            // An amount counts whether or not it is the newest.
            if metering.adds_amounts() && (sample.is_timed || place >= saved_before) {
                has_added |= self.count(sample, &mut metering, days);
            }
            if !self.gives_way_to(sample, now) {
                // Of older ones that come together, only the last can say how the device stands.
                let is_followed = samples
                    .get(place + 1)
                    .is_some_and(|next| next.arrival_us - sample.arrival_us < SAME_BATCH_US);
                if sample.late || sample.arrival_us <= self.arrival_us || is_followed {
                    continue;
                }
                if !self.behind.is_some_and(|earlier| Timing::of(sample).runs_on_from(earlier)) {
                    if self.take_older(sample, trial.as_deref_mut()) {
                        latest = Some(sample);
                    }
                    continue;
                }
            }
            if !metering.adds_amounts() {
                self.count(sample, &mut metering, days);
            }
            if let Some(number) = sample.value.as_f64()
                && !sample.late
                && Trail::is_due(self.last_point, arrival / 1000)
            {
                self.last_point = arrival / 1000;
                let trail = trail.get_or_insert_with(|| Trail::unpack(&self.trail));
                trail.add(self.last_point, number);
            }
            let contradiction = self.contradiction_confirmed_by(sample);
            (self.arrival_us, self.lag_ms) = (sample.arrival_us, arrival - sample.stamp);
            (self.behind_since, self.behind, self.is_out_of_order) = (None, None, false);
            if let Some(trial) = &mut trial {
                if let Some(earlier) = contradiction {
                    trial.hear(&earlier.value(), earlier.timing.arrival);
                }
                self.judge(sample, trial);
            }
            latest = Some(sample);
        }
        let Some(latest) = latest else {
            return has_added
                || (self.behind_since, self.behind, self.contradiction.clone()) != was_behind;
        };
        self.set_value(&latest.value);
        self.is_dismissed = false;
        self.case = trial.as_ref().map(|trial| trial.case).filter(|case| !case.is_normal());
        let held = trial.as_ref().and_then(|trial| trial.held());
        self.last_judged =
            held.map(|(value, at)| Remembered::of(value, Timing { arrival: *at, stamp: *at }));
        (self.late, self.session) = (latest.late, latest.session);
        if let Some(trail) = trail {
            self.trail = trail.pack();
        }
        true
    }

    /// Gives its number to the tally. Returns whether that changed.
    fn count(&mut self, sample: &Sample, batch: &mut Metering, days: &mut Days) -> bool {
        let Some(number) = sample.value.as_f64() else { return false };
        // Only to the first number of a batch is its unit new.
        let metering = std::mem::replace(batch, Metering { has_new_unit: false, ..*batch });
        let measured_at = self.time_of(sample);
        // A count never goes back to an earlier day.
        let counted_at = self.counter.as_ref().map(Tally::at);
        let counted_at = counted_at.filter(|at| *at <= sample.arrival_us / 1000);
        let at = measured_at.max(counted_at.unwrap_or(i64::MIN));
        let midnight = days.around(at).start;
        let tally = self.counter.get_or_insert_with(|| Tally::starting(number, at));
        if metering.adds_amounts() {
            let amount = CounterReading::new(number + sample.dropped_sum, measured_at);
            return tally.add(sample, amount, midnight, metering);
        }
        tally.read(
            CounterReading { value: number, at, dropped: sample.dropped },
            midnight,
            metering,
        );
        true
    }

    fn gives_way_to(&self, sample: &Sample, now: i64) -> bool {
        let arrival = sample.arrival_us / 1000;
        let is_from_before_a_setting = self.arrival() - arrival > CLOCK_SET_AFTER_MS && !self.late;
        let is_clock_set =
            self.behind_since.is_some_and(|since| arrival - since > CLOCK_SET_AFTER_MS);
        (sample.order() > (self.stamp(), self.arrival_us) && !is_from_before_a_setting)
            || (is_clock_set && !sample.late)
            || self.arrival() > now + MAX_CLOCK_LEAD_MS
    }

    fn judge(&mut self, sample: &Sample, trial: &mut Trial) {
        if trial.is_another_trouble(&sample.value) {
            self.replaced_stamp = self.marked_stamp;
        }
        trial.hear(&sample.value, trial.time_of(sample));
        if !trial.case.is_normal() && trial.held().is_none() {
            self.marked_stamp = Some(sample.stamp);
        }
    }

    /// For a sample that came later than the value, with an older time. It was either sent again or
    /// taken after the clock was set back. Until that shows, the worse of the two stands, in doubt.
    /// Returns whether that is the sample.
    fn take_older(&mut self, sample: &Sample, trial: Option<&mut Trial>) -> bool {
        let timing = Timing::of(sample);
        self.behind_since.get_or_insert(timing.arrival);
        self.behind = self.behind.filter(|first| timing.keeps_pace_with(*first)).or(Some(timing));
        let Some(trial) = trial.filter(|_| !self.has_had(sample)) else { return false };
        let was_replaced = trial.is_another_trouble(&sample.value)
            && self.replaced_stamp.is_some_and(|last| sample.stamp <= last);
        if trial.is_graver(&sample.value) && !was_replaced {
            (self.lag_ms, self.arrival_us) = (timing.arrival - self.stamp(), sample.arrival_us);
            (self.is_out_of_order, self.contradiction) = (true, None);
            self.judge(sample, trial);
            return true;
        }
        if trial.is_milder(&sample.value) {
            self.contradiction = Some(Remembered::of(&sample.value, timing));
        }
        false
    }

    /// Whether an older sample is a copy of one that was judged already.
    fn has_had(&self, sample: &Sample) -> bool {
        let is_anothers = self.session != sample.session && self.session.min(sample.session) > 0;
        self.marked_stamp == Some(sample.stamp)
            || (is_anothers && sample.arrival_us / 1000 - self.arrival() < SAVED_BY_BOTH_MS)
    }

    /// The contradiction was true if `next` comes from its clock, and not from the value's.
    fn contradiction_confirmed_by(&mut self, next: &Sample) -> Option<Box<Remembered>> {
        let own = Timing { arrival: self.arrival(), stamp: self.stamp() };
        let next = Timing::of(next);
        let contradiction = self.contradiction.take()?;
        (next.keeps_pace_with(contradiction.timing) && !next.keeps_pace_with(own))
            .then_some(contradiction)
    }

    /// Whether another instance heard this value while `sample` waited, so that nobody knows which
    /// is newer, and `sample` has no better claim: a higher level, or the higher of two late counts.
    pub fn outlasts(
        &self,
        sample: &Sample,
        heard_before_start: i64,
        limits: Option<&Style>,
    ) -> bool {
        let is_anothers = ![0, sample.session].contains(&self.session);
        let level = |value: &Value| limits?.verdict(&cell(value), Verdict::default()).level;
        sample
            .sent_after
            .is_some_and(|after| is_anothers && self.arrival() > after.max(heard_before_start))
            && level(&sample.value) <= level(&self.value())
            && !(self.late && sample.value.as_f64() > self.value().as_f64())
    }

    /// When it was measured: by its own time, unless that is plainly in another zone or year.
    fn time_of(&self, sample: &Sample) -> i64 {
        let arrival = sample.arrival_us / 1000;
        let off = HoursOff::between(sample.stamp, arrival);
        let is_zone_off = off.is_some() && off == HoursOff::between(self.stamp(), self.arrival());
        let is_wrong = is_zone_off || arrival - sample.stamp > OLDEST_CREDIBLE_MS;
        if is_wrong { arrival } else { sample.stamp.min(arrival) }
    }
}

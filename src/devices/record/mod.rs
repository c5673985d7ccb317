//! What is stored of one metric of one device, and how a new reading changes it.

mod ordering;
#[cfg(test)]
mod tests;

use prost::Message;

use super::timing::Timing;

use super::daily_use::{CounterInput, DailyUse};
use super::levels::LevelTracker;
use super::sample::DeviceSample;
use super::sparkline::Sparkline;
use crate::base::{Days, Value};

use crate::rows::counter::CounterReading;
use crate::rows::{LimitState, Style, cell};
use ordering::Order;

/// The stored state of one metric of one device. The tags are the stored format.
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
    pub sparkline: Vec<u8>,
    #[prost(message, optional, tag = "10")]
    pub daily_use: Option<DailyUse>,
    /// Since when it has been past its limits, as they were when it came. `None` if it was normal.
    #[prost(message, optional, tag = "11")]
    pub limit_state: Option<LimitState>,
    /// Since when only readings with times older than the value's have come.
    #[prost(int64, optional, tag = "12")]
    pub older_since: Option<i64>,
    /// The epoch second of the sparkline's last point, so that most readings need not unpack it.
    #[prost(int64, tag = "13")]
    pub last_point: i64,
    /// The first of those older readings that the later ones have kept pace with.
    #[prost(message, optional, tag = "20")]
    pub first_older: Option<Timing>,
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
    pub contradiction: Option<Box<KeptReading>>,
    /// The reading whose alarm holds, while the value is one that the limits cannot judge.
    #[prost(message, optional, boxed, tag = "26")]
    pub last_judged: Option<Box<KeptReading>>,
    /// The last own time of an alarm that another of its level replaced.
    #[prost(int64, optional, tag = "27")]
    pub replaced_stamp: Option<i64>,
    /// When a read of it was marked as failed. The value does not hold if it arrived before that.
    #[prost(int64, tag = "30")]
    pub failed_at_us: i64,
}

/// A reading that a record keeps beside its value. The tags are the stored format.
#[derive(Clone, PartialEq, Message)]
pub struct KeptReading {
    #[prost(string, tag = "1")]
    value: String,
    #[prost(bool, tag = "2")]
    is_text: bool,
    #[prost(message, required, tag = "3")]
    timing: Timing,
}

/// The value that a metric's level comes from.
pub struct Judged {
    pub value: Value,
    /// When it was known to be true.
    pub at: i64,
}

impl KeptReading {
    fn of(value: &Value, timing: Timing) -> Box<Self> {
        Box::new(Self { value: text_of(value), is_text: matches!(value, Value::Text(_)), timing })
    }

    fn value(&self) -> Value {
        value_of(&self.value, self.is_text)
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => text.clone(),
    }
}

fn value_of(text: &str, is_text: bool) -> Value {
    let number = text.parse().ok().filter(|_| !is_text);
    number.map_or_else(|| Value::Text(text.to_owned()), Value::Number)
}

impl Record {
    /// For a metric that is heard for the first time.
    pub fn new(rank: u32, samples: &[DeviceSample]) -> Self {
        let first_us = samples.iter().map(|sample| sample.arrival_us).min().unwrap_or(0);
        Self { rank, first_second: first_us / 1_000_000, ..Self::default() }
    }

    /// When its first reading arrived, in epoch ms.
    pub fn first_arrival(&self) -> i64 {
        match self.first_second {
            0 => self.first_arrival_by_sparkline(),
            second => second.saturating_mul(1000),
        }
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

    /// The value's own time, or else its arrival.
    fn stamp(&self) -> i64 {
        self.arrival().saturating_sub(self.lag_ms)
    }

    pub fn value(&self) -> Value {
        value_of(&self.value, self.is_text)
    }

    /// The value that its level comes from, and when that was known to be true.
    pub fn judged(&self, limits: &Style) -> Judged {
        match &self.last_judged {
            Some(last) if !limits.can_judge(&self.value[..].into()) => {
                Judged { value: last.value(), at: last.timing.arrival }
            }
            _ => Judged { value: self.value(), at: self.true_at() },
        }
    }

    /// Whether a reading with an older time leaves it open what the device says now.
    pub fn is_in_doubt(&self) -> bool {
        self.is_out_of_order || self.contradiction.is_some()
    }

    /// Its state under the limits as they are now, which may have changed since it came.
    pub fn state_under(&self, limits: &Style) -> LimitState {
        if self.is_dismissed {
            return LimitState::default();
        }
        let value = self.judged(limits).value;
        self.limit_state.unwrap_or_default().after(limits, &cell(&value), self.arrival())
    }

    /// Judges a value that another instance stored by this one's limits, going on from `earlier`.
    pub fn follow_own_limits(&mut self, earlier: &Self, limits: &Style) {
        self.limit_state = Some(earlier.state_under(limits));
        self.limit_state = Some(self.state_under(limits)).filter(|state| !state.is_normal());
    }

    pub fn set_value(&mut self, value: &Value) {
        self.value = text_of(value);
        self.is_text = matches!(value, Value::Text(_));
    }

    /// Takes samples, oldest first, and keeps the newest as its value. Each is counted, and judged
    /// by `levels` if the metric has limits. Returns whether the record changed.
    pub fn take<'a>(
        &mut self,
        samples: impl IntoIterator<Item = &'a DeviceSample>,
        now: i64,
        mut input: CounterInput,
        days: &mut Days,
        mut levels: Option<&mut LevelTracker>,
    ) -> bool {
        let mut sparkline = None;
        let mut latest = None;
        let older_since = self.older_since;
        let first_older = self.first_older;
        let contradiction = self.contradiction.clone();
        self.fill_in_first_arrival();

        let samples = Vec::from_iter(samples);
        let saved_before =
            self.daily_use.as_ref().map_or(0, |daily_use| daily_use.saved_before(&samples));
        let mut has_added = false;
        for (place, sample) in samples.iter().copied().enumerate() {
            // An amount counts whether or not it is the newest.
            if input.adds_amounts() && (sample.is_timed || place >= saved_before) {
                has_added |= self.count(sample, &mut input, days);
            }
            match self.order_of(sample, samples.get(place + 1).copied(), now) {
                Order::Newer => {}
                Order::Outdated => continue,
                Order::Unclear => {
                    if self.take_older(sample, levels.as_deref_mut()) {
                        latest = Some(sample);
                    }
                    continue;
                }
            }
            if !input.adds_amounts() {
                self.count(sample, &mut input, days);
            }
            let second = sample.arrival() / 1000;
            if let Some(number) = sample.value.as_f64()
                && !sample.late
                && Sparkline::is_due(self.last_point, second)
            {
                self.last_point = second;
                let sparkline = sparkline.get_or_insert_with(|| Sparkline::unpack(&self.sparkline));
                sparkline.add(self.last_point, number);
            }
            self.move_on_to(sample, levels.as_deref_mut());
            latest = Some(sample);
        }
        let Some(latest) = latest else {
            return has_added
                || self.older_since != older_since
                || self.first_older != first_older
                || self.contradiction != contradiction;
        };
        self.set_value(&latest.value);
        self.is_dismissed = false;
        self.limit_state = levels
            .as_ref()
            .map(|levels| levels.limit_state)
            .filter(|limit_state| !limit_state.is_normal());
        let held = levels.as_ref().and_then(|levels| levels.held());
        self.last_judged = held
            .map(|held| KeptReading::of(&held.value, Timing { arrival: held.at, stamp: held.at }));
        self.late = latest.late;
        self.session = latest.session;
        if let Some(sparkline) = sparkline {
            self.sparkline = sparkline.pack();
        }
        true
    }

    /// Takes the times of a sample that replaces the value, and judges it.
    fn move_on_to(&mut self, sample: &DeviceSample, levels: Option<&mut LevelTracker>) {
        let confirmed = self.contradiction_confirmed_by(sample);
        self.arrival_us = sample.arrival_us;
        self.lag_ms = sample.arrival() - sample.stamp;
        self.older_since = None;
        self.first_older = None;
        self.is_out_of_order = false;
        let Some(levels) = levels else { return };
        if let Some(earlier) = confirmed {
            levels.judge(&earlier.value(), earlier.timing.arrival);
        }
        self.judge(sample, levels);
    }

    /// Gives a sample's number to the daily use. Returns whether that changed.
    fn count(&mut self, sample: &DeviceSample, batch: &mut CounterInput, days: &mut Days) -> bool {
        let Some(number) = sample.value.as_f64() else { return false };
        let input = *batch;
        // The unit is new only to the first number of a batch.
        batch.has_new_unit = false;
        let measured_at = self.time_of(sample);
        // A count never goes back to an earlier day.
        let counted_at = self.daily_use.as_ref().map(DailyUse::at);
        let counted_at = counted_at.filter(|at| *at <= sample.arrival());
        let at = measured_at.max(counted_at.unwrap_or(i64::MIN));
        let midnight = days.around(at).start;
        let daily_use = self.daily_use.get_or_insert_with(|| DailyUse::starting(number, at));
        if input.adds_amounts() {
            let amount = CounterReading::new(number + sample.dropped_sum, measured_at);
            return daily_use.add(sample, amount, midnight, input);
        }
        daily_use.read(
            CounterReading { value: number, at, dropped: sample.dropped },
            midnight,
            input,
        );
        true
    }

    fn judge(&mut self, sample: &DeviceSample, levels: &mut LevelTracker) {
        if levels.is_other_alarm(&sample.value) {
            self.replaced_stamp = self.marked_stamp;
        }
        levels.judge(&sample.value, levels.time_of(sample));
        if !levels.limit_state.is_normal() && levels.held().is_none() {
            self.marked_stamp = Some(sample.stamp);
        }
    }
}

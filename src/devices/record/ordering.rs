//! Decides between a stored value and a sample, when times are out of order or clocks are wrong.

use super::{KeptReading, Record};
use crate::base::{MAX_CLOCK_LEAD_MS, Value};
use crate::decode::HoursOff;
use crate::devices::levels::LevelTracker;
use crate::devices::sample::DeviceSample;
use crate::devices::timing::Timing;
use crate::rows::{Style, Verdict, cell};

/// Readings that arrive within this time were sent together.
const SAME_BATCH_US: i64 = 1_000_000;
/// Two instances save the same message from a broker within this time, or one of them as late.
const SAVED_BY_BOTH_MS: i64 = 6000;
/// If a device's times have been older than its stored one for this long, its clock has been set
/// back.
const CLOCK_SET_AFTER_MS: i64 = 300_000;
/// An older time is a wrong clock, and says nothing of the day.
const OLDEST_CREDIBLE_MS: i64 = 48 * 3_600_000;

/// How a sample relates to the stored value.
pub(super) enum Order {
    Newer,
    /// It is known to be older, or a later sample says more.
    Outdated,
    /// It came later with an older time, so either may be the newer.
    Unclear,
}

impl Record {
    /// `next` is the sample that follows it in the same save.
    pub(super) fn order_of(
        &self,
        sample: &DeviceSample,
        next: Option<&DeviceSample>,
        now: i64,
    ) -> Order {
        if self.is_replaced_by(sample, now) {
            return Order::Newer;
        }
        // Of older ones that come together, only the last can give the device's present state.
        let is_followed =
            next.is_some_and(|next| next.arrival_us - sample.arrival_us < SAME_BATCH_US);
        if sample.late || sample.arrival_us <= self.arrival_us || is_followed {
            return Order::Outdated;
        }
        // Older times that run on as keywall's clock does come from a clock that was set back.
        let runs_on = self.first_older.is_some_and(|first| Timing::of(sample).runs_on_from(first));
        if runs_on { Order::Newer } else { Order::Unclear }
    }

    /// Whether the sample is newer than the value, or the value's own time cannot be trusted.
    fn is_replaced_by(&self, sample: &DeviceSample, now: i64) -> bool {
        let arrival = sample.arrival();
        let is_from_before_a_setting = self.arrival() - arrival > CLOCK_SET_AFTER_MS && !self.late;
        let is_clock_set =
            self.older_since.is_some_and(|since| arrival - since > CLOCK_SET_AFTER_MS);
        (sample.order() > (self.stamp(), self.arrival_us) && !is_from_before_a_setting)
            || (is_clock_set && !sample.late)
            || self.arrival() > now + MAX_CLOCK_LEAD_MS
    }

    /// Takes a sample that came later than the value, with an older time. It was either sent again,
    /// or taken after the clock was set back. Until that shows, the worse of the two holds, in
    /// doubt. Returns whether that is the sample.
    pub(super) fn take_older(
        &mut self,
        sample: &DeviceSample,
        levels: Option<&mut LevelTracker>,
    ) -> bool {
        let timing = Timing::of(sample);
        self.older_since.get_or_insert(timing.arrival);
        self.first_older =
            self.first_older.filter(|first| timing.keeps_pace_with(*first)).or(Some(timing));
        let Some(levels) = levels.filter(|_| !self.has_judged(sample)) else { return false };
        let was_replaced = levels.is_other_alarm(&sample.value)
            && self.replaced_stamp.is_some_and(|last| sample.stamp <= last);
        if levels.is_more_severe(&sample.value) && !was_replaced {
            self.lag_ms = timing.arrival - self.stamp();
            self.arrival_us = sample.arrival_us;
            self.is_out_of_order = true;
            self.contradiction = None;
            self.judge(sample, levels);
            return true;
        }
        if levels.is_less_severe(&sample.value) {
            self.contradiction = Some(KeptReading::of(&sample.value, timing));
        }
        false
    }

    /// Whether an older sample is a copy of one that was judged already.
    fn has_judged(&self, sample: &DeviceSample) -> bool {
        let is_anothers = self.session != sample.session && self.session.min(sample.session) > 0;
        self.marked_stamp == Some(sample.stamp)
            || (is_anothers && sample.arrival() - self.arrival() < SAVED_BY_BOTH_MS)
    }

    /// The contradiction was true if `next` comes from its clock, and not from the value's.
    pub(super) fn contradiction_confirmed_by(
        &mut self,
        next: &DeviceSample,
    ) -> Option<Box<KeptReading>> {
        let own = Timing { arrival: self.arrival(), stamp: self.stamp() };
        let next = Timing::of(next);
        let contradiction = self.contradiction.take()?;
        (next.keeps_pace_with(contradiction.timing) && !next.keeps_pace_with(own))
            .then_some(contradiction)
    }

    /// Whether this value should stay in place of a late sample with no time. That is so if another
    /// instance stored it while the sample waited, so that nobody knows which is newer, unless the
    /// sample has a higher level or is the higher of two late counts.
    pub fn supersedes(
        &self,
        sample: &DeviceSample,
        last_arrival_of_earlier_run: i64,
        limits: Option<&Style>,
    ) -> bool {
        let is_anothers = ![0, sample.session].contains(&self.session);
        let level = |value: &Value| limits?.verdict(&cell(value), Verdict::default()).level;
        let came_while_it_waited = sample
            .sent_after
            .is_some_and(|after| self.arrival() > after.max(last_arrival_of_earlier_run));
        is_anothers
            && came_while_it_waited
            && level(&sample.value) <= level(&self.value())
            && !(self.late && sample.value.as_f64() > self.value().as_f64())
    }

    /// When it was measured: by its own time, unless that is plainly in another zone or year.
    pub(super) fn time_of(&self, sample: &DeviceSample) -> i64 {
        let arrival = sample.arrival();
        let off = HoursOff::between(sample.stamp, arrival);
        let is_zone_off = off.is_some() && off == HoursOff::between(self.stamp(), self.arrival());
        let is_wrong = is_zone_off || arrival - sample.stamp > OLDEST_CREDIBLE_MS;
        if is_wrong { arrival } else { sample.stamp.min(arrival) }
    }
}

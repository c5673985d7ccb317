//! A series' measure over a stretch of the calendar, from the longest steps that fit in it. Pure.

use std::ops::Range;

use jiff::tz::TimeZone;

use super::head::SHORT_PAUSE_MS;
use super::pauses::{Pause, Sampled};
use super::{Bucket, Series, Tier, tidy};
use crate::base::MINUTE_MS;
use crate::base::calendar::Show;

/// A period whose recording began this little after its start passes for whole.
const UNNOTICED_DELAY_MS: i64 = 15_000;
/// A stretch that lacks less than a minute, or than one part in so many, passes for whole.
const UNNOTICED_SHARE: i64 = 500;
/// One that lacks more than one part in so many is no fair match for another.
const COMPARABLE_SHARE: i64 = 20;

/// What is known of a series' past.
pub struct Past<'a> {
    /// Each tier's buckets, the longest steps first.
    pub tiers: Vec<(Tier, Vec<Bucket>)>,
    pub sampled: Sampled,
    /// A device counts its day by itself, also before its series begins on that day.
    pub day_counted_since: Option<i64>,
    pub zone: &'a TimeZone,
    pub now: i64,
}

/// A measure over a stretch of time, and how much of that it covers.
#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    /// `None` if nothing was recorded in the stretch.
    pub value: Option<f64>,
    pub range: Range<i64>,
    /// Nothing is known of the stretch before this time.
    pub since: i64,
    /// How much of it after that was not recorded.
    pub lacking_ms: i64,
}

/// When a series' recording began within a stretch of time.
#[derive(Clone, Copy)]
pub struct Start {
    pub since: i64,
    /// From here on it has only whole steps, as any older series has.
    next_step: i64,
}

/// A bucket, and the part of its time that lies in a stretch.
struct Piece {
    tier: Tier,
    bucket: Bucket,
    part: Range<i64>,
    share: f64,
}

impl Start {
    /// For a caller that takes only whole steps by itself.
    pub fn at(since: i64) -> Self {
        Self { since, next_step: since }
    }

    /// From when all of these can be measured alike. `None` if they began together.
    pub fn common(all: &[Self]) -> Option<i64> {
        let first = all.iter().map(|start| start.since).min()?;
        let late = all.iter().filter(|start| start.since - first > UNNOTICED_DELAY_MS);
        late.map(|start| start.next_step).max()
    }
}

impl Measured {
    pub fn began_late(&self) -> bool {
        self.since - self.range.start > UNNOTICED_DELAY_MS
    }

    /// Whether so much time is worth telling of, in a stretch of this length.
    pub fn is_noticeable(&self, lacking_ms: i64) -> bool {
        lacking_ms > MINUTE_MS.max(length(&self.range) / UNNOTICED_SHARE)
    }

    pub fn unrecorded_ms(&self) -> i64 {
        self.since - self.range.start + self.lacking_ms
    }

    /// Whether enough of it was recorded to hold it against another.
    pub fn is_nearly_whole(&self) -> bool {
        self.unrecorded_ms() <= UNNOTICED_DELAY_MS.max(length(&self.range) / COMPARABLE_SHARE)
    }
}

impl<'a> Past<'a> {
    /// What is in memory of a series, from the step that `from` lies in.
    pub fn of(series: &Series, tiers: &[Tier], from: i64, zone: &'a TimeZone, now: i64) -> Self {
        let buckets = |tier: &Tier| (*tier, series.buckets(*tier, tier.start(from, zone)));
        Self {
            tiers: tiers.iter().map(buckets).collect(),
            sampled: series.pauses(),
            day_counted_since: None,
            zone,
            now,
        }
    }

    pub fn scaled(mut self, scale: f64) -> Self {
        let buckets = self.tiers.iter_mut().flat_map(|(_, buckets)| buckets);
        buckets.for_each(|bucket| *bucket = bucket.scaled(scale));
        for pause in &mut self.sampled.pauses {
            pause.amount *= scale;
            pause.in_hour *= scale;
        }
        self
    }

    /// `range` ends now or earlier.
    pub fn measure(&self, range: Range<i64>, show: Show) -> Measured {
        let mut pieces = Vec::new();
        self.cover(0, range.clone(), &mut pieces);
        let Some(first) = pieces.first() else {
            return Measured { value: None, since: range.end, lacking_ms: 0, range };
        };
        let since = self.recorded_since(&range, first, show);
        let buckets = || pieces.iter().map(|piece| &piece.bucket);
        let sampled = |piece: &Piece| f64::from(piece.bucket.seconds) * piece.share;
        let seconds: f64 = pieces.iter().map(sampled).sum();
        let sum: f64 = pieces.iter().map(|piece| piece.bucket.sum * piece.share).sum();
        let min = buckets().map(|bucket| bucket.min).fold(f64::INFINITY, f64::min);
        let max = buckets().map(|bucket| bucket.max).fold(f64::NEG_INFINITY, f64::max);
        let mut covered_ms = (seconds * 1000.0) as i64;
        let value = match show {
            Show::Mean if seconds == 0.0 => first.bucket.first,
            Show::Mean => tidy(sum / seconds, 10).max(min).min(max),
            Show::Min => min,
            Show::Max => max,
            Show::Time => sum.round(),
            Show::Increase => {
                covered_ms = pieces.iter().map(|piece| self.counted_ms(piece, since)).sum();
                let mut increase: f64 = pieces.iter().map(Piece::increase).sum();
                for pause in &self.sampled.pauses {
                    if let Some(amount) = self.use_in_pause(pause, &range, &pieces) {
                        increase += amount;
                        covered_ms += length(&overlap(&(pause.from..pause.to), &range));
                    }
                }
                // A day's share of a long pause across its start is only an estimate.
                let is_shared = |pause: &&Pause| {
                    first.tier == Tier::DAY && pause.amount != 0.0 && pause.from < range.start
                };
                let shared = self.sampled.pauses.iter().filter(is_shared);
                covered_ms -= shared
                    .map(|pause| length(&overlap(&(pause.from..pause.to), &range)))
                    .sum::<i64>();
                tidy(increase, 13)
            }
        };
        let lacking_ms = (range.end - since - covered_ms).max(0);
        Measured { value: Some(value), range, since, lacking_ms }
    }

    /// `measure`, of only that part of `range` which comes after `start`.
    pub fn measure_from(&self, start: i64, range: Range<i64>, show: Show) -> Measured {
        if start > range.end {
            return Measured { value: None, since: start, lacking_ms: 0, range };
        }
        Measured { range: range.clone(), ..self.measure(start..range.end, show) }
    }

    /// `None` if nothing of `range` was recorded.
    pub fn start_within(&self, range: &Range<i64>, show: Show) -> Option<Start> {
        let Measured { value, since, .. } = self.measure(range.clone(), show);
        let is_reached = |tier: &&Tier| self.now - since < tier.span_ms();
        let shortest = self.tiers.iter().map(|(tier, _)| tier).rfind(is_reached)?;
        let is_whole_day =
            self.tiers[0].0 == Tier::DAY && Tier::DAY.start(since, self.zone) == since;
        let sampled_since = since.max(self.sampled.began_at.unwrap_or(since));
        let next_step =
            if is_whole_day { since } else { shortest.end(sampled_since - 1, self.zone) };
        value.map(|_| Start { since, next_step })
    }

    /// The value at a moment, as nearly as the shortest step that holds it can tell.
    pub fn value_at(&self, at: i64) -> Option<f64> {
        let Sampled { began_at, last_at, pauses } = &self.sampled;
        let is_in_a_pause = pauses.iter().any(|pause| (pause.from..pause.to).contains(&at));
        if is_in_a_pause || Some(at) < *began_at || at > *last_at {
            return None;
        }
        let (tier, buckets) = self.tiers.last()?;
        let start = tier.start(at, self.zone);
        let Bucket { first, min, max, .. } = *buckets.iter().find(|one| one.start == start)?;
        let whole = start.max(began_at.unwrap_or(start))..tier.end(at, self.zone);
        let share = (at - whole.start) as f64 / length(&whole) as f64;
        // It is taken to have gone steadily to where the next step begins, within its own bounds.
        let next = buckets.iter().find(|one| one.start == whole.end).map_or(first, |one| one.first);
        Some(tidy(first + part_of(tidy(next.max(min).min(max) - first, 10), share), 13))
    }

    /// Adds the pieces of `range` in the order of their times.
    fn cover(&self, level: usize, range: Range<i64>, pieces: &mut Vec<Piece>) {
        let (tier, buckets) = &self.tiers[level];
        let reaches_now = range.end >= self.now;
        if range.is_empty() && !reaches_now {
            return;
        }
        let first = tier.start(range.start, self.zone);
        let whole_from = if first == range.start { first } else { tier.end(first, self.zone) };
        let whole_to = match reaches_now {
            true => tier.end(self.now, self.zone),
            false => tier.start(range.end, self.zone),
        };
        let is_shortest = level + 1 == self.tiers.len();
        if !is_shortest && whole_from >= whole_to {
            return self.cover(level + 1, range, pieces);
        }
        let starts = match is_shortest {
            true => first..range.end.max(whole_to),
            false => whole_from..whole_to,
        };
        if !is_shortest && range.start < whole_from {
            self.cover(level + 1, range.start..whole_from, pieces);
        }
        let place_of = |at: i64| buckets.partition_point(|bucket| bucket.start < at);
        for bucket in &buckets[place_of(starts.start)..place_of(starts.end.max(starts.start))] {
            let whole = bucket.start..tier.end(bucket.start, self.zone).min(self.now);
            let part = overlap(&whole, &range);
            let share =
                if part == whole { 1.0 } else { length(&part) as f64 / length(&whole) as f64 };
            pieces.push(Piece { tier: *tier, bucket: *bucket, part, share });
        }
        if !is_shortest && !reaches_now {
            self.cover(level + 1, whole_to..range.end, pieces);
        }
    }

    fn recorded_since(&self, range: &Range<i64>, first: &Piece, show: Show) -> i64 {
        let of_day = self.day_counted_since.filter(|_| first.tier == Tier::DAY);
        let began_at = of_day.or(self.sampled.began_at).unwrap_or(0);
        let since = first.part.start.max(began_at).min(range.end);
        let is_use = show == Show::Increase;
        match self
            .sampled
            .pauses
            .iter()
            .find(|pause| pause.from <= range.start && since <= pause.to)
        {
            // A day gets its share of what was used in a pause.
            _ if is_use && first.tier == Tier::DAY => since,
            Some(pause) if is_use && pause.amount == 0.0 && pause.from <= range.start => {
                range.start
            }
            Some(pause) => pause.to.min(range.end),
            None => since,
        }
    }

    /// For how much of the piece's time its increase accounts.
    fn counted_ms(&self, piece: &Piece, since: i64) -> i64 {
        let whole_ms = length(&overlap(&piece.part, &(since..self.sampled.last_at)));
        let counted_ms = (f64::from(piece.bucket.counted) * piece.share * 1000.0) as i64;
        // The use in a short pause is in the next bucket, and a day has its share of any pause.
        let lacks_nothing = piece.tier == Tier::DAY || whole_ms - counted_ms <= SHORT_PAUSE_MS;
        if lacks_nothing { whole_ms } else { counted_ms }
    }

    /// What a pause adds to the pieces. `None` if they account for it, or if nobody knows how much
    /// of its use lies in `range`.
    fn use_in_pause(&self, pause: &Pause, range: &Range<i64>, pieces: &[Piece]) -> Option<f64> {
        let last = pieces.iter().rfind(|piece| piece.part.start <= pause.to.min(range.end));
        let is_within = range.start <= pause.from && pause.to <= range.end;
        match last {
            _ if pause.to <= range.start || pause.from >= range.end => None,
            Some(piece) if piece.tier == Tier::DAY || piece.holds(pause) => None,
            _ if pause.amount == 0.0 => Some(0.0),
            _ if !is_within || pieces.iter().any(|piece| piece.is_day_touched_by(pause)) => None,
            Some(piece) if piece.tier == Tier::HOUR => Some(pause.amount - pause.in_hour),
            _ => Some(pause.amount),
        }
    }
}

impl Piece {
    fn increase(&self) -> f64 {
        part_of(self.bucket.increase, self.share)
    }

    fn holds(&self, pause: &Pause) -> bool {
        self.part.start <= pause.from && pause.to <= self.part.end
    }

    fn is_day_touched_by(&self, pause: &Pause) -> bool {
        self.tier == Tier::DAY && !overlap(&self.part, &(pause.from..pause.to)).is_empty()
    }
}

/// A part of a whole number of things is a whole number too.
fn part_of(amount: f64, share: f64) -> f64 {
    match amount * share {
        _ if share == 1.0 => amount,
        part if amount.fract() == 0.0 => part.round(),
        part => tidy(part, 4),
    }
}

fn overlap(one: &Range<i64>, other: &Range<i64>) -> Range<i64> {
    one.start.max(other.start)..one.end.min(other.end)
}

fn length(range: &Range<i64>) -> i64 {
    (range.end - range.start).max(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::base::HOUR_MS;
    use crate::history::Reach;
    use crate::history::head::{FoldRules, SeriesSample};
    use crate::history::local::LocalSeries;

    const START: i64 = 20_000 * 24 * HOUR_MS;
    const ALL: [Tier; 3] = [Tier::DAY, Tier::HOUR, Tier::FIVE_MINUTES];
    static UTC: TimeZone = TimeZone::UTC;

    /// Of a series that has one sample in each of these minutes since a midnight.
    fn past(samples: impl IntoIterator<Item = (i64, f64)>, tiers: &[Tier]) -> Past<'static> {
        let mut local =
            LocalSeries::new(FoldRules { zone: UTC.clone(), is_daily: false, counter: None });
        local.reach = ALL
            .map(|tier| Reach::of(tier, tier.span_ms()))
            .into_iter()
            .fold(Reach::default(), Reach::and);
        for (minute, value) in samples {
            local.add(SeriesSample { at: START + minute * MINUTE_MS, value, ..Default::default() });
        }
        let head = &local.head;
        Past {
            tiers: tiers.iter().map(|tier| (*tier, local.buckets(*tier, 0))).collect(),
            sampled: Sampled {
                began_at: head.began_at,
                last_at: head.at,
                pauses: head.pauses.all().to_vec(),
            },
            day_counted_since: None,
            zone: &UTC,
            now: head.at,
        }
    }

    fn minutes(range: Range<i64>) -> Range<i64> {
        START + range.start * MINUTE_MS..START + range.end * MINUTE_MS
    }

    /// A meter that counts 1 a minute, and is not sampled in a pause.
    fn meter(until: i64, pause: Range<i64>) -> impl Iterator<Item = (i64, f64)> {
        (0..=until)
            .filter(move |minute| !pause.contains(minute))
            .map(|minute| (minute, 500.0 + minute as f64))
    }

    #[test]
    fn use_in_a_pause_counts_only_where_it_is_known_to_lie() {
        for (pause, range, used, since, lacking) in [
            (0..0, 450..1200, 751.0, 450, 0),
            (500..520, 450..1200, 751.0, 450, 0),
            (455..470, 450..1200, 751.0, 450, 0),
            (500..900, 450..1200, 751.0, 450, 0),
            (400..500, 450..1200, 700.0, 500, 0),
            (0..600, 450..1200, 600.0, 600, 0),
            (1000..1100, 450..1050, 550.0, 450, 51),
        ] {
            let measured =
                past(meter(1200, pause.clone()), &ALL[1..]).measure(minutes(range), Show::Increase);
            let found = (
                measured.value,
                (measured.since - START) / MINUTE_MS,
                measured.lacking_ms / MINUTE_MS,
            );
            assert_eq!(found, (Some(used), since, lacking), "{pause:?}");
        }
    }

    #[test]
    fn a_pause_in_which_nothing_was_used_leaves_a_period_whole() {
        let past = past([(0, 7.0), (600, 7.0), (601, 9.0)], &ALL[1..]);
        let measured = past.measure(minutes(450..601), Show::Increase);
        assert_eq!((measured.value, measured.unrecorded_ms()), (Some(2.0), 0));
    }

    #[test]
    fn a_pause_is_no_time_at_a_state() {
        let measured =
            past([(0, 1.0), (600, 1.0), (601, 0.0)], &ALL).measure(minutes(0..601), Show::Time);
        assert_eq!((measured.value, measured.is_nearly_whole()), (Some(2.0), false));
    }

    #[test]
    fn a_value_is_known_only_while_it_was_sampled() {
        let past = past(meter(1200, 500..900).skip(60), &ALL);
        let at = |minute: i64| past.value_at(START + minute * MINUTE_MS);
        assert_eq!([30, 100, 102, 600, 1300].map(at), [None, Some(600.0), Some(602.0), None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, failure_persistence: None, rng_seed: RngSeed::Fixed(29), ..ProptestConfig::default() })]

        #[test]
        fn a_stretch_holds_what_a_meter_gained_in_it(from in 1..300_i64, pause in 0..200_i64, length in 0..300_i64) {
            let from = from * 5;
            let pause = from + 1 + pause..from + 1 + pause + length;
            let measured = past(meter(2100, pause), &ALL[1..]).measure(minutes(from..2100), Show::Increase);
            prop_assert_eq!(measured.value, Some((2100 - from + 1) as f64));
            // The minute before a step began is counted in that step, but not as its time.
            prop_assert!(measured.unrecorded_ms() <= 2 * MINUTE_MS);
        }
    }
}

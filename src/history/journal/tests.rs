//! The journal as a whole: whatever instances save and fold, a series is what its samples make it.

use jiff::tz::TimeZone;

use super::mirror::{Author, Mirror};
use super::{Offer, Rules, Segments};
use crate::base::DAY_MS;
use crate::history::checkpoint::{Checkpoint, Replay};
use crate::history::head::{FoldRules, SeriesSample};
use crate::history::local::{LocalSeries, Tails, apply};
use crate::history::series::json;
use crate::history::{Reach, SeriesId, Tier, tidy};
use crate::rows::counter::CounterKind;

const ID: SeriesId = SeriesId(1);

/// What Redis holds of the series beside the journal.
#[derive(Clone, Default)]
struct Stored {
    head: String,
    tails: Tails,
}

fn whole() -> Reach {
    Reach(std::array::from_fn(|tier| Tier(tier).length()))
}

impl Stored {
    fn fold(&mut self, segments: &Segments, now: i64) {
        let mut checkpoint = Checkpoint::parse(self.head.as_bytes());
        let replay = Replay { id: ID, segments, zone: &TimeZone::UTC, now };
        checkpoint.replay(replay, |effect| apply(effect, &mut self.tails, whole()));
        self.head = json(checkpoint);
    }
}

/// The samples of one second of a meter that now and then stands still, glitches or is reset.
fn next_second(random: &mut fastrand::Rng, at: i64, level: &mut f64) -> [SeriesSample; 2] {
    let repeat = SeriesSample { at, value: *level, ..SeriesSample::default() };
    *level = match random.u32(..1000) {
        0 => 0.0,
        1..200 => *level,
        _ => tidy(*level + f64::from(random.u32(1..500)) / 100.0, 15),
    };
    let value = if random.u32(..1000) == 0 { 4_294_967_295.0 } else { *level };
    [repeat, SeriesSample { at: at + random.i64(1..1000), value, ..repeat }]
}

#[test]
fn two_instances_that_save_and_fold_at_any_time_store_what_one_would_have_in_memory() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let counter = [None, Some(CounterKind::Resets), Some(CounterKind::Net)][seed as usize % 3];
        let zone = TimeZone::get("Asia/Kathmandu").unwrap();
        // From an hour before its midnight.
        let start = Tier::DAY.start(20_000 * DAY_MS, &zone) - 3_600_000;
        let rules = FoldRules { zone, is_daily: false, counter };
        let new_local = || {
            let mut local = LocalSeries::new(rules.clone());
            local.reach = whole();
            local
        };
        let mut expected = new_local();
        let (mut mirror, mut stored) = (Mirror::default(), Stored::default());
        let mut unsaved = [Vec::new(), Vec::new()];
        let (mut now, mut level) = (start, 123_456.78);
        let mut folded_segments = 0;
        for second in (0..5000).rev() {
            now += if random.u32(..2000) == 0 { 400_000 } else { 0 };
            for sample in next_second(&mut random, now, &mut level) {
                expected.add(sample);
                unsaved.iter_mut().for_each(|own| own.push(sample));
            }
            now += 1000;
            for own in unsaved.iter_mut().filter(|_| second == 0 || random.u32(..10) == 0) {
                let samples = std::mem::take(own);
                let offer =
                    Offer { id: ID, rules: Rules::of(&rules, true), samples, can_wait: false };
                for item in mirror.addition(&[offer], now).items {
                    assert!(mirror.push(item, Author::Unknown));
                }
            }
            if random.u32(..1500) == 0 {
                stored.fold(mirror.segments(), now);
            }
            if let Some(finished) = mirror.finished(now) {
                // Both instances do.
                (0..2).for_each(|_| stored.fold(&finished, now));
                mirror.drop_oldest();
                folded_segments += 1;
            }
        }
        stored.fold(mirror.segments(), now);
        let mut loaded = new_local();
        loaded.rebase(Checkpoint::parse(stored.head.as_bytes()).head, stored.tails);
        assert!(folded_segments > 0);
        for tier in Tier::all() {
            let [loaded, expected] = [&loaded, &expected].map(|series| {
                let buckets = series.buckets(tier, 0).into_iter();
                let rounded = |number: f64| tidy(number, 11);
                Vec::from_iter(buckets.map(|one| {
                    let times = (one.start, one.seconds, one.counted);
                    (times, [one.first, one.min, one.max, rounded(one.sum), rounded(one.increase)])
                }))
            });
            assert_eq!(loaded.len(), expected.len(), "seed {seed}, {}", tier.name());
            for (loaded, expected) in loaded.iter().zip(&expected) {
                assert_eq!(loaded, expected, "seed {seed}, {}", tier.name());
            }
        }
    }
}

//! This instance's copy of the journal, from which it works out what to add. Pure.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;

use super::entry::{Entry, Position, Run, TrackName};
use super::segment::{Item, RunPlace, Segment, Segments};
use super::step::Rules;
use super::track::Track;
use crate::base::HOUR_MS;
use crate::history::handover::LastStored;
use crate::history::head::{MOST_LEAD_MS, SeriesSample};
use crate::history::{SeriesId, Tier};
use crate::store::history::JournalExtent;

/// Each segment costs every series in it a checkpoint, and a load replays up to one and a bit.
const SEGMENT_MS: i64 = HOUR_MS;
const LARGEST_SEGMENT_BYTES: usize = 4 << 20;
/// With more than this many, the oldest is folded however young it is.
const MOST_SEGMENTS: usize = 3;
/// With more than this many, the oldest is removed even if some of it cannot be folded.
const MOST_SEGMENTS_UNFOLDED: usize = 12;
/// How long another instance may take to store seconds that this one has missed.
const WAIT_FOR_OTHERS_MS: i64 = 15_000;
/// Samples come each second, so a longer time between two has missed some.
const LONGEST_STEP_MS: i64 = 2000;

/// The journal as far as it has been read.
#[derive(Default)]
pub struct Mirror {
    segments: Segments,
    /// Where each track of the last segment stands.
    tracks: Vec<(SeriesId, Track)>,
    progress: HashMap<SeriesId, Progress>,
}

/// How far the journal has come with one series.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    last: LastStored,
    /// This instance knows that sample to be its own.
    is_own: bool,
    /// Its last entry that this instance does not know to be its own.
    pub from_others: Option<Position>,
}

/// Who added an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    ThisInstance,
    Unknown,
}

/// The samples that one series would like stored.
pub struct Offer {
    pub id: SeriesId,
    pub rules: Rules,
    pub samples: Vec<SeriesSample>,
    /// It may be held back for another instance's samples.
    pub can_wait: bool,
}

/// What is to be added to the journal for some offers.
#[derive(Default)]
pub struct Addition {
    pub items: Vec<Vec<u8>>,
    /// The series that are held back.
    pub waiting: Vec<SeriesId>,
}

impl Progress {
    /// Whether the sample's second is yet to be stored. One that a wrong clock has stored far in
    /// the future holds nothing up.
    pub fn lacks(&self, sample: &SeriesSample, now: i64) -> bool {
        sample.at / 1000 > self.last.at / 1000 || self.last.at > now + MOST_LEAD_MS
    }

    /// Those of the samples that are to be stored.
    fn missing<'a>(&self, samples: &'a [SeriesSample], now: i64) -> &'a [SeriesSample] {
        if !self.is_own && self.last.at > now + MOST_LEAD_MS {
            // An instance whose clock is ahead may have stored all but the last under other times.
            return &samples[samples.len().saturating_sub(1)..];
        }
        &samples[samples.partition_point(|sample| !self.lacks(sample, now))..]
    }

    /// Whether another instance may be about to store the seconds before this sample.
    fn awaits_others(&self, first: &SeriesSample, now: i64) -> bool {
        first.at - self.last.at > LONGEST_STEP_MS && now - self.last.at < WAIT_FOR_OTHERS_MS
    }
}

impl Mirror {
    pub fn segments(&self) -> &Segments {
        &self.segments
    }

    pub fn progress(&self, id: SeriesId) -> Option<Progress> {
        self.progress.get(&id).copied()
    }

    pub fn extent(&self) -> JournalExtent<'_> {
        let all = &self.segments.0;
        JournalExtent {
            first: all.first().map_or(&[], |segment| &segment.items[0].bytes),
            last: all.last().and_then(|segment| segment.items.last()).map_or(&[], |one| &one.bytes),
            length: all.iter().map(|segment| segment.items.len()).sum(),
        }
    }

    /// Takes the journal's next item. Returns false if it is the first that cannot be read in its
    /// segment.
    pub fn push(&mut self, bytes: Vec<u8>, author: Author) -> bool {
        let bytes = Bytes::from(bytes);
        let entry = Entry::parse(&bytes);
        if let Some(Entry::Opening { position, second }) = entry {
            let opened_at = second.saturating_mul(1000);
            self.segments.0.push(Arc::new(Segment {
                start: position,
                opened_at,
                ..Segment::default()
            }));
            self.tracks.clear();
        } else if self.segments.0.is_empty() {
            self.segments.0.push(Arc::default());
        }
        let segment = self.last_segment();
        let was_damaged = segment.is_damaged;
        let mut saved_at = segment.last_saved_at();
        let is_sound = match entry {
            Some(Entry::Opening { .. }) => true,
            Some(Entry::Save { wait, runs }) if !was_damaged && !segment.items.is_empty() => {
                saved_at = saved_at.saturating_add(wait.saturating_mul(1000));
                runs.iter().all(|run| self.follow(run, &bytes, author).is_some())
            }
            _ => false,
        };
        let segment = self.last_segment();
        segment.is_damaged = !is_sound;
        segment.size += bytes.len();
        segment.items.push(Item { bytes, saved_at });
        is_sound || was_damaged
    }

    fn last_segment(&mut self) -> &mut Segment {
        Arc::make_mut(self.segments.0.last_mut().expect("an item has a segment"))
    }

    /// Takes one run of the item that is being added.
    fn follow(&mut self, run: &Run, item: &[u8], author: Author) -> Option<()> {
        let segment = Arc::make_mut(self.segments.0.last_mut()?);
        let place = match run.track {
            TrackName::Place(place) => place,
            TrackName::New(id) => {
                segment.places.insert(id, self.tracks.len());
                segment.runs.push(Vec::new());
                self.tracks.push((id, Track::default()));
                self.tracks.len() - 1
            }
        };
        let (id, track) = self.tracks.get_mut(place)?;
        let samples = track.read(run.steps)?;
        let from = (run.steps.as_ptr().addr() - item.as_ptr().addr()) as u32;
        let to = from + run.steps.len() as u32;
        segment.runs[place].push(RunPlace { item: segment.items.len() as u32, from, to });
        if let Some(last) = samples.last() {
            let progress = self.progress.entry(*id).or_default();
            progress.last = LastStored { at: last.at, value: last.value };
            progress.is_own = author == Author::ThisInstance;
            if author == Author::Unknown {
                progress.from_others = Some(segment.end().plus(1));
            }
        }
        Some(())
    }

    /// The items that store those seconds of the offers which the journal lacks.
    pub fn addition(&self, offers: &[Offer], now: i64) -> Addition {
        let mut addition = Addition::default();
        let open = self.segments.0.last().filter(|segment| {
            !segment.is_damaged
                && segment.size < LARGEST_SEGMENT_BYTES
                && now.abs_diff(segment.opened_at) < SEGMENT_MS as u64
        });
        let mut runs = Vec::new();
        for offer in offers {
            let progress = self.progress(offer.id).unwrap_or_default();
            let samples = progress.missing(&offer.samples, now);
            if offer.can_wait && samples.first().is_some_and(|one| progress.awaits_others(one, now))
            {
                addition.waiting.push(offer.id);
                continue;
            }
            let samples = &Vec::from_iter(samples.iter().map(|one| progress.last.catch_up(*one)));
            let (track, steps) = match open.and_then(|segment| segment.places.get(&offer.id)) {
                Some(place) => (
                    TrackName::Place(*place),
                    self.tracks[*place].1.steps_to(&offer.rules, samples),
                ),
                None if samples.is_empty() => continue,
                None => {
                    (TrackName::New(offer.id), Track::default().steps_to(&offer.rules, samples))
                }
            };
            runs.extend((!steps.is_empty()).then_some((track, steps)));
        }
        if runs.is_empty() {
            return addition;
        }
        let second = now / 1000;
        if open.is_none() {
            addition
                .items
                .push(Entry::Opening { position: self.next_position(), second }.to_bytes());
        }
        let wait = open.map_or(0, |segment| second - segment.last_saved_at() / 1000);
        let runs = runs.iter().map(|(track, steps)| Run { track: *track, steps }).collect();
        addition.items.push(Entry::Save { wait, runs }.to_bytes());
        addition
    }

    fn next_position(&self) -> Position {
        match self.segments.end().filter(|end| end.lineage != 0) {
            Some(end) => end.plus(1),
            None => Position { lineage: fastrand::u32(1..), entry: 0 },
        }
    }

    /// The oldest segment, once it is time to fold it into checkpoints. It stays for as long as the
    /// finest tier reaches, so that those buckets never have to be stored.
    pub fn finished(&self, now: i64) -> Option<Segments> {
        let [oldest, _, ..] = &self.segments.0[..] else { return None };
        let is_due = now.abs_diff(oldest.last_saved_at()) > Tier::SECOND.span_ms() as u64
            || self.segments.0.len() > MOST_SEGMENTS;
        is_due.then(|| Segments(vec![oldest.clone()]))
    }

    pub fn is_overfull(&self) -> bool {
        self.segments.0.len() > MOST_SEGMENTS_UNFOLDED
    }

    /// Follows the removal of the oldest segment.
    pub fn drop_oldest(&mut self) {
        self.segments.0.remove(0);
        let left = &self.segments.0;
        self.progress.retain(|id, _| left.iter().any(|segment| segment.places.contains_key(id)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: SeriesId = SeriesId(7);
    const START: i64 = 1_800_000_000;

    /// Offers a sample for each of these seconds, whose value is its second. Returns the addition.
    fn save(mirror: &mut Mirror, seconds: std::ops::Range<i64>) -> Addition {
        let now = (START + seconds.end) * 1000;
        let sample = |second| SeriesSample {
            at: (START + second) * 1000,
            value: second as f64,
            ..SeriesSample::default()
        };
        let samples = seconds.map(sample).collect();
        let offer = Offer { id: ID, rules: Rules::default(), samples, can_wait: true };
        let addition = mirror.addition(&[offer], now);
        addition.items.iter().for_each(|item| assert!(mirror.push(item.clone(), Author::Unknown)));
        addition
    }

    fn values(mirror: &Mirror, after: Option<Position>) -> Vec<i64> {
        let mut all = Vec::new();
        mirror.segments().each_save(ID, after, |saved| {
            all.extend(saved.samples.iter().map(|sample| sample.value as i64));
        });
        all
    }

    #[test]
    fn each_second_is_added_once_and_a_gap_waits_for_other_instances() {
        let mut mirror = Mirror::default();
        save(&mut mirror, 0..3);
        let first = mirror.segments().end();
        assert!(save(&mut mirror, 1..3).items.is_empty());
        save(&mut mirror, 1..5);
        assert_eq!(save(&mut mirror, 17..18).waiting, [ID]);
        save(&mut mirror, 18..20);
        assert_eq!(values(&mirror, None), [0, 1, 2, 3, 4, 18, 19]);
        assert_eq!(values(&mirror, first), [3, 4, 18, 19]);
    }

    #[test]
    fn a_segment_is_finished_after_its_hour_and_twelve_minutes_and_the_next_stands_alone() {
        let mut mirror = Mirror::default();
        for from in [0, 3590, 3610] {
            save(&mut mirror, from..from + 2);
        }
        let finished = |second| mirror.finished((START + second) * 1000);
        assert!(finished(4300).is_none());
        let end = finished(4320).unwrap().end().unwrap();
        mirror.drop_oldest();
        assert!(mirror.finished(i64::MAX).is_none());
        assert_eq!(values(&mirror, Some(end)), [3610, 3611]);
    }

    #[test]
    fn a_clock_that_was_ahead_holds_nothing_up() {
        let mut mirror = Mirror::default();
        for from in [0, 900_000, 30] {
            save(&mut mirror, from..from + 1);
        }
        assert_eq!(values(&mirror, None), [0, 900_000, 30]);
    }

    #[test]
    fn seconds_that_a_clock_ahead_may_have_stored_are_not_stored_again() {
        let mut mirror = Mirror::default();
        save(&mut mirror, 7203..7205);
        save(&mut mirror, 0..10);
        assert_eq!(values(&mirror, None), [7203, 7204, 9]);
    }

    #[test]
    fn damage_costs_only_the_rest_of_its_segment() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut mirror = Mirror::default();
            save(&mut mirror, 0..2);
            let junk = Vec::from_iter((0..random.usize(..12)).map(|_| random.u8(..)));
            mirror.push(junk, Author::Unknown);
            save(&mut mirror, 9000..9001);
            let values = values(&mirror, None);
            assert!(values.starts_with(&[0, 1]) && values.ends_with(&[9000]), "seed {seed}");
        }
    }
}

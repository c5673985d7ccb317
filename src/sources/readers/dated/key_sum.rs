//! A dated key over a period. It keeps what each date's key held, so that a write to one key
//! costs a read of that key and of the newest.

use std::collections::{BTreeSet, HashMap};
use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use tokio::time::Instant;

use super::key_values::{KeyValues, SummedKey};
use super::totals::{Totals, too_large};
use crate::base::calendar::Show;
use crate::base::{digest, message, offload};
use crate::decode::Decoder;
use crate::sources::contents::MAX_WEIGHT;
use crate::sources::coverage::{Coverage, Date};
use crate::sources::dated::{Dated, PLACEHOLDER, common_prefix};
use crate::sources::reader::KeyFilter;
use crate::sources::{Contents, Decoding, Expected, MAX_ROWS, Part, Reader, Request};
use crate::sources::{WallSettings, Want, Watch};
use crate::store::changes::Interest;
use crate::store::{Cause, Error, Key, KeyType, Keys, Result, Store};

const KEYS_AT_ONCE: usize = 8;
/// How many older keys each check reads, since Redis announces no flush.
const KEYS_A_CHECK: usize = 10;
/// Where hints name no key, as under polling, reads of all the keys are this far apart for each.
const SWEEP_REST_A_KEY: Duration = Duration::from_millis(50);

/// `key = "NAME:{date}"`, with an `over` that spans several keys.
pub struct KeySumReader {
    template: String,
    decoding: Decoding,
    show: Option<Show>,
    /// The oldest first.
    keys: Vec<DatedKey>,
    /// The place in `keys` of each spelling of each name.
    places: Arc<HashMap<Vec<u8>, usize>>,
    /// The places of the keys that must be read. They outlast a read that fails or is dropped.
    due: BTreeSet<usize>,
    /// The totals of all but the newest key. `None` once one of those has changed.
    older_totals: Option<Totals>,
    /// Any key may have changed.
    needs_sweep: bool,
    next_sweep: Instant,
    next_to_check: usize,
}

/// One date's key, and what was last read of it.
struct DatedKey {
    key: Key,
    start: i64,
    /// An error says why what it holds cannot be added up.
    values: Result<Option<KeyValues>>,
}

impl Reader for KeySumReader {
    fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
        let prefix = Key::from(common_prefix(self.keys.iter().map(|dated| dated.key.to_string())));
        let watch = |prefix| Watch::new(Interest::prefix(prefix, KeyType::ALL), Expected::Rows);
        prefix.spellings(self.decoding.encoding).map(watch).collect()
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            if let Err(error) = self.read_changes(request).await {
                self.due.extend(0..self.keys.len());
                return Err(error);
            }
            let decoder = &request.settings.rules.decoder;
            offload::in_turn(self.weight(), || self.add_up(request.wants, decoder)).await
        })
    }

    fn key_filter(&self) -> Option<KeyFilter> {
        let places = self.places.clone();
        Some(Arc::new(move |key| places.contains_key(key)))
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn next_scan_in(&self) -> Option<Duration> {
        self.needs_sweep.then(|| self.next_sweep - Instant::now())
    }
}

impl KeySumReader {
    pub fn new(dated: &Dated, now: i64) -> Self {
        let template = dated.template.to_string();
        let decoding = dated.template.decoding();
        let keys = Vec::from_iter(dated.dates(now).into_iter().map(|date| DatedKey {
            key: template.replace(PLACEHOLDER, &date.text).into(),
            start: date.start,
            values: Ok(None),
        }));
        let places = keys.iter().enumerate().flat_map(|(place, dated)| {
            dated.key.spellings(decoding.encoding).map(move |spelling| (spelling.0, place))
        });
        Self {
            template,
            decoding,
            show: dated.timeframe.show,
            places: Arc::new(places.collect()),
            keys,
            due: BTreeSet::new(),
            older_totals: None,
            needs_sweep: true,
            next_sweep: Instant::now(),
            next_to_check: 0,
        }
    }

    async fn read_changes(&mut self, request: Request<'_>) -> Result<()> {
        let store = request.store;
        let changed = request.changed_keys.take();
        let newest = self.keys.len() - 1;
        self.due.extend(changed.keys.iter().filter_map(|key| self.places.get(key)));
        self.needs_sweep |= changed.has_every_key;
        let announced = self.due.clone();
        self.due.insert(newest);
        if request.is_check_due {
            let turns = self.next_to_check..self.next_to_check + KEYS_A_CHECK;
            self.next_to_check = turns.end % self.keys.len();
            self.due.extend(turns.map(|turn| turn % self.keys.len()));
        }
        let is_sweep_due = self.needs_sweep && self.next_sweep <= Instant::now();
        if !is_sweep_due {
            // Such a change is a sign of a flush, so no other key can be trusted either.
            let changes = self.read_due(store).await?;
            let is_surprise = |place: &usize| {
                !announced.contains(place) && (*place != newest || self.keys[newest].is_missing())
            };
            if !changes.iter().any(is_surprise) {
                return Ok(());
            }
        }
        self.needs_sweep = false;
        self.due.extend(0..self.keys.len());
        let started = Instant::now();
        self.read_due(store).await?;
        self.next_sweep = Instant::now() + started.elapsed() + SWEEP_REST_A_KEY * newest as u32;
        Ok(())
    }

    /// Returns the places of the keys that had changed.
    async fn read_due(&mut self, store: &Store) -> Result<Vec<usize>> {
        let mut changes = Vec::new();
        for places in Vec::from_iter(self.due.iter().copied()).chunks(KEYS_AT_ONCE) {
            let read =
                |place: &usize| KeyValues::read(store, &self.keys[*place].key, self.decoding);
            for (&place, values) in places.iter().zip(join_all(places.iter().map(read)).await) {
                let values = match values {
                    Err(error) if ![Cause::WrongType, Cause::Limit].contains(&error.cause) => {
                        return Err(error);
                    }
                    values => values,
                };
                if self.keep(place, values) {
                    changes.push(place);
                }
            }
        }
        Ok(changes)
    }

    /// Returns whether they differ from what the key held before.
    fn keep(&mut self, place: usize, values: Result<Option<KeyValues>>) -> bool {
        let before = self.keys[place].digest();
        self.keys[place].values = values;
        if self.weight() > MAX_WEIGHT {
            self.keys[place].values = Err(too_large(&self.template));
        }
        self.due.remove(&place);
        let has_changed = self.keys[place].digest() != before;
        if has_changed && place + 1 < self.keys.len() {
            self.older_totals = None;
        }
        has_changed
    }

    fn weight(&self) -> usize {
        self.keys.iter().filter_map(DatedKey::found).map(|values| values.weight).sum()
    }

    fn add_up(&mut self, wants: &BTreeSet<Want>, decoder: &Decoder) -> Result<Contents> {
        let Some(kind) = self.common_kind()? else {
            return Ok(Contents::whole(Part::default(), wants, 0));
        };
        let (newest, older) = self.keys.split_last().expect("a period has a key");
        let older_totals = self.older_totals.get_or_insert_with(|| {
            let mut totals = Totals::new(self.show);
            older
                .iter()
                .filter_map(DatedKey::found)
                .for_each(|values| values.add_to(&mut totals, decoder));
            totals
        });
        let mut totals = older_totals.clone();
        newest.found().inspect(|values| values.add_to(&mut totals, decoder));
        if totals.len() as u64 > MAX_ROWS {
            return Err(too_large(&self.template));
        }
        let mut unread = Part::default();
        for values in self.keys.iter().filter_map(DatedKey::found) {
            if let Some(reason) = &values.unreadable_reason {
                unread.note_unreadable(values.unreadable, || reason.clone());
            }
        }
        let found = self.keys.iter().filter(|dated| !dated.is_missing());
        let digest = digest(Vec::from_iter(found.map(|dated| (dated.start, dated.digest()))));
        let summed = SummedKey { template: &self.template, kind, totals: &totals, unread, digest };
        let date = |dated: &DatedKey| Date { start: dated.start, has_key: !dated.is_missing() };
        let coverage = Coverage::of(&Vec::from_iter(self.keys.iter().map(date)));
        Ok(Contents { coverage, ..summed.contents(wants) })
    }

    /// The type that the keys have. `None` if none exists.
    fn common_kind(&self) -> Result<Option<KeyType>> {
        let mut first: Option<(&Key, KeyType)> = None;
        for DatedKey { key, values, .. } in &self.keys {
            let Some(KeyValues { kind, .. }) = values.as_ref().map_err(Error::clone)? else {
                continue;
            };
            let (first_key, first_kind) = *first.get_or_insert((key, *kind));
            if first_kind != *kind {
                let reason = message!(
                    "{} is a {} and {} is a {}, so they cannot be added up",
                    first_key,
                    first_kind.name(),
                    key,
                    kind.name()
                );
                return Err(Error::new(Cause::WrongType, reason));
            }
        }
        Ok(first.map(|(_, kind)| kind))
    }
}

impl DatedKey {
    fn found(&self) -> Option<&KeyValues> {
        self.values.as_ref().ok()?.as_ref()
    }

    fn is_missing(&self) -> bool {
        matches!(self.values, Ok(None))
    }

    fn digest(&self) -> Option<u64> {
        match &self.values {
            Ok(values) => values.as_ref().map(|values| values.digest),
            Err(error) => Some(digest(&error.reason)),
        }
    }
}

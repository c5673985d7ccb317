//! A row for each key that fits a pattern. One scan finds the keys; after that only those that
//! change are read.

use std::collections::{BTreeMap, BTreeSet};
use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, try_join_all};

use tokio::time::Instant;

use super::audit::{Audit, KeysToCheck};
use super::parser::{Parsed, Parser};
use super::{Pattern, record};
use crate::base::{digest, message, natural_order, now_ms};
use crate::sources::contents::MAX_WEIGHT;
use crate::sources::reader::KeyFilter;
use crate::sources::{Contents, Freshness, MAX_ROWS, Part, Reader, Request, WallSettings, Watch};
use crate::store::collections::Record;
use crate::store::inspect::{Cursor, ScanStep};
use crate::store::{Cause, Error, Key, Keys, Result, Store};

const KEYS_AT_ONCE: usize = 100;
/// How long one read may scan. The reader then rests, and attends to the keys that changed.
const SCAN_SLICE: Duration = Duration::from_millis(200);
/// Where nothing announces changes, scans take at most about one part in this many of the time.
const SCAN_REST_FACTOR: u32 = 4;
const SHORTEST_SCAN_REST: Duration = Duration::from_secs(1);
const SLOW_SCAN: Duration = Duration::from_secs(10);

/// `keys = "PATTERN"`.
pub struct PatternReader {
    pattern: Pattern,
    known: BTreeMap<Place, KnownKey>,
    /// About what the known keys take in memory.
    weight: usize,
    /// There was no room for some keys.
    is_cut: bool,
    /// A scan has ended, and no change can have been lost since.
    is_complete: bool,
    needs_scan: bool,
    /// When the next scan may start.
    next_scan: Option<Instant>,
    scan: Option<Scan>,
    /// When the last scan began, if it was slow.
    as_of: Option<i64>,
    audit: Audit,
}

/// Where a key stands among the rows.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// The natural order of what the stars matched, and then that text.
    order: (Vec<u8>, String),
    key: Key,
}

/// What was last read of one key.
struct KnownKey {
    parsed: Vec<Parsed>,
    digest: u64,
    weight: usize,
}

/// A scan that is under way.
struct Scan {
    cursor: Cursor,
    started: Instant,
    started_at: i64,
    /// Keys that were known before, and have not been met yet.
    unmet: BTreeSet<Key>,
    is_cut: bool,
}

impl Reader for PatternReader {
    fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
        self.pattern.watches()
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(self.read_changes(request))
    }

    fn key_filter(&self) -> Option<KeyFilter> {
        let pattern = self.pattern.clone();
        Some(Arc::new(move |key| pattern.fits(key)))
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn next_scan_in(&self) -> Option<Duration> {
        let rest = self.next_scan.map_or(Duration::ZERO, |at| at - Instant::now());
        self.scan.as_ref().map(|_| Duration::ZERO).or(self.needs_scan.then_some(rest))
    }
}

impl PatternReader {
    pub fn new(pattern: Pattern) -> Self {
        Self {
            pattern,
            known: BTreeMap::new(),
            weight: 0,
            is_cut: false,
            is_complete: false,
            needs_scan: false,
            next_scan: None,
            scan: None,
            as_of: None,
            audit: Audit::default(),
        }
    }

    /// The first scan waits for the hint that the subscription stands, so one scan is enough.
    async fn read_changes(&mut self, request: Request<'_>) -> Result<Contents> {
        let Request { store, wants, is_check_due, .. } = request;
        let changed = request.changed_keys.take();
        if let Err(error) = store.session() {
            self.is_complete = false;
            self.needs_scan = false;
            self.scan = None;
            self.next_scan = None;
            return Err(error);
        }
        self.needs_scan |= changed.has_every_key;
        // Should this fail or be dropped, the announced keys are lost, and a scan makes up for it.
        let needs_scan = std::mem::replace(&mut self.needs_scan, true);
        let was_complete = std::mem::take(&mut self.is_complete);
        self.refresh(store, changed.keys.into_iter().map(Key)).await?;
        let is_at_rest = !needs_scan && self.scan.is_none();
        let has_missed = is_check_due && is_at_rest && self.audit(request).await?;
        let mut needs_scan = needs_scan || has_missed;
        if needs_scan && self.scan.is_none() && self.next_scan.is_none_or(|at| at <= Instant::now())
        {
            let unmet = self.known.keys().map(|place| place.key.clone()).collect();
            let started = Instant::now();
            let started_at = now_ms();
            self.scan =
                Some(Scan { cursor: Cursor::default(), started, started_at, unmet, is_cut: false });
            needs_scan = false;
        }
        let has_ended = self.scan_a_slice(store).await?;
        // The keys that were left out may fit by now.
        needs_scan |= self.is_cut && !self.is_full() && self.scan.is_none();
        self.needs_scan = needs_scan;
        self.is_complete = has_ended || (was_complete && !has_missed);
        if !self.is_complete {
            return Err(Error::new(
                Cause::Scanning,
                message!(
                    "keywall is finding the keys that fit {pattern}",
                    self.pattern.to_string()
                ),
            ));
        }
        let mut part = Part { is_cut: self.is_cut, ..Part::default() };
        self.known
            .values()
            .flat_map(|known| &known.parsed)
            .for_each(|parsed| parsed.add_to(&mut part));
        let sum = self.known.values().fold(0, |sum: u64, known| sum.wrapping_add(known.digest));
        // An old scan matters only while nothing announces what has changed since.
        let as_of = self.as_of.filter(|_| needs_scan || self.scan.is_some());
        Ok(Contents {
            freshness: as_of.map_or(Freshness::Current, Freshness::AsOf),
            ..Contents::whole(part, wants, digest((sum, self.is_cut)))
        })
    }

    pub fn known_keys(&self) -> impl Iterator<Item = &Key> {
        self.known.keys().map(|place| &place.key)
    }

    fn is_full(&self) -> bool {
        self.known.len() >= MAX_ROWS as usize || self.weight > MAX_WEIGHT
    }

    /// Returns whether a scan has come to its end.
    async fn scan_a_slice(&mut self, store: &Store) -> Result<bool> {
        let Some(mut scan) = self.scan.take() else { return Ok(false) };
        let slice_end = Instant::now() + SCAN_SLICE;
        loop {
            let ScanStep { keys, next } =
                store.scan(&self.pattern.scanned_prefix(), scan.cursor).await?;
            keys.iter().for_each(|key| _ = scan.unmet.remove(key));
            scan.is_cut |= !self.refresh(store, keys).await?;
            let Some(cursor) = next else { break };
            scan.cursor = cursor;
            if Instant::now() > slice_end {
                self.scan = Some(scan);
                return Ok(false);
            }
        }
        self.refresh(store, scan.unmet).await?;
        let rest = (scan.started.elapsed() * SCAN_REST_FACTOR).max(SHORTEST_SCAN_REST);
        self.as_of = (scan.started.elapsed() + rest > SLOW_SCAN).then_some(scan.started_at);
        self.is_cut = scan.is_cut;
        self.next_scan = Some(Instant::now() + rest);
        Ok(true)
    }

    /// Returns whether it found a sign of changes that no hint has named, which calls for a scan.
    async fn audit(&mut self, request: Request<'_>) -> Result<bool> {
        let store = request.store;
        let known = Vec::from_iter(self.known.keys().map(|place| &place.key));
        let KeysToCheck { mut sampled, unknown, unmet } =
            self.audit.next_round(store, &self.pattern, &known).await?;
        if !self.is_cut {
            sampled.extend(unknown);
        }
        let before = Vec::from_iter(sampled.iter().map(|key| self.digest_of(key)));
        self.refresh(store, sampled.iter().cloned().chain(unmet)).await?;
        let mut changed: Vec<_> = (sampled.iter().zip(before))
            .filter_map(|(key, before)| (self.digest_of(key) != before).then_some(key))
            .collect();
        if changed.is_empty() {
            return Ok(false);
        }
        // The hint of a change that has just been made may still be on its way.
        tokio::time::sleep(SCAN_SLICE).await;
        changed.retain(|key| !request.changed_keys.contains(key));
        // A sound subscription is silent too about a flush, and about a replica's expired keys.
        if changed.iter().any(|key| self.digest_of(key).is_some()) {
            request.connection.changes.report_missed();
        }
        Ok(!changed.is_empty())
    }

    fn digest_of(&self, key: &Key) -> Option<u64> {
        Some(self.known.get(&place_of(&self.pattern, key.clone())?)?.digest)
    }

    /// Returns whether there was room for them all.
    async fn refresh(
        &mut self,
        store: &Store,
        keys: impl IntoIterator<Item = Key>,
    ) -> Result<bool> {
        let places =
            Vec::from_iter(keys.into_iter().filter_map(|key| place_of(&self.pattern, key)));
        let mut had_room = true;
        for places in places.chunks(KEYS_AT_ONCE) {
            let is_full = self.is_full();
            let wanted: Vec<_> =
                places.iter().filter(|place| !is_full || self.known.contains_key(place)).collect();
            had_room &= wanted.len() == places.len();
            let read_as = self.pattern.decoding.read_as;
            let reads = wanted.iter().map(|place| record::read(store, &place.key, read_as));
            let records = try_join_all(reads).await?;
            for (place, record) in wanted.into_iter().zip(records) {
                self.weight -= self.known.remove(place).map_or(0, |old| old.weight);
                match record {
                    None => {}
                    // This is asked for each key, since a few can outweigh the limit, also by growing.
                    Some(_) if self.is_full() => had_room = false,
                    Some(record) => {
                        let known = KnownKey::new(place, &record, &self.pattern);
                        self.weight += known.weight;
                        self.known.insert(place.clone(), known);
                    }
                }
            }
        }
        self.is_cut |= !had_room;
        Ok(had_room)
    }
}

/// `None` for a key that does not fit the pattern.
fn place_of(pattern: &Pattern, key: Key) -> Option<Place> {
    Some(Place { order: natural_order(&pattern.name_of(&key)?), key })
}

impl KnownKey {
    fn new(place: &Place, record: &Record, pattern: &Pattern) -> Self {
        let Place { order: (_, name), key } = place;
        let mut parser = Parser::new(pattern.decoding.encoding);
        let parsed = match pattern.check_name(key) {
            Ok(()) => record::rows(key, name, record, &mut parser),
            Err(reason) => vec![parser.finish(Err(reason))],
        };
        Self { parsed, digest: digest((key, record)), weight: parser.weight + 4 * key.0.len() }
    }
}

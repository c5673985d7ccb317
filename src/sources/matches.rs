//! A row for each key that fits a pattern. One scan finds the keys; after that only those that
//! change are read.

use std::collections::{BTreeMap, BTreeSet};
use std::{sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::audit::{Audit, Suspects};
use super::contents::{Contents, MAX_ROWS, MAX_WEIGHT, Part, Want};
use super::parser::{Parsed, Parser};
use super::{Freshness, Pattern, record};
use crate::base::{digest, natural_order, now_ms};
use crate::store::collections::Record;
use crate::store::inspect::Cursor;
use crate::store::{Cause, Error, Key, Result, Store};

const KEYS_AT_ONCE: usize = 100;
/// How long one load may scan. The reader then rests, and attends to the keys that changed.
const SCAN_SLICE: Duration = Duration::from_millis(200);
/// Where nothing announces changes, scans take at most about one part in this many of the time.
const SCAN_REST_FACTOR: u32 = 4;
const SHORTEST_SCAN_REST: Duration = Duration::from_secs(1);
const SLOW_SCAN: Duration = Duration::from_secs(10);

/// What has been announced since the last load.
#[derive(Default)]
pub struct Heard {
    keys: BTreeSet<Key>,
    anything: bool,
}

type Place = ((Vec<u8>, String), Key);

struct Known {
    parsed: Vec<Parsed>,
    digest: u64,
    weight: usize,
}

#[derive(Default)]
pub struct Matches {
    pub heard: Arc<Mutex<Heard>>,
    known: BTreeMap<Place, Known>,
    weight: usize,
    is_cut: bool,
    is_complete: bool,
    /// When the next scan may start, and whether one is needed.
    next_scan: Option<Instant>,
    needs_scan: bool,
    scan: Option<Scan>,
    as_of: Option<i64>,
    audit: Audit,
    /// The audit has found a write that was not announced.
    pub has_missed_a_write: bool,
}

struct Scan {
    cursor: Cursor,
    started: Instant,
    started_at: i64,
    /// Keys that were known before, and have not been met yet.
    unmet: BTreeSet<Key>,
    is_cut: bool,
}

impl Heard {
    /// Returns whether the hint concerns the pattern.
    pub fn hear(&mut self, pattern: &Pattern, key: Option<&[u8]>) -> bool {
        match key.map(|key| Key(key.to_vec())) {
            Some(key) if pattern.name_of(&key).is_none() => return false,
            Some(key) if self.keys.len() < MAX_ROWS as usize => _ = self.keys.insert(key),
            _ => self.anything = true,
        }
        true
    }
}

impl Matches {
    /// With no listener to say when its subscription stands.
    pub fn scanning_at_once() -> Self {
        Self { needs_scan: true, ..Self::default() }
    }

    /// The first scan waits for the hint that the subscription stands, so one scan is enough.
    pub async fn read(
        &mut self,
        store: &Store,
        pattern: &Pattern,
        wants: &BTreeSet<Want>,
        is_check_due: bool,
    ) -> Result<Contents> {
        let Heard { keys, anything } = std::mem::take(&mut *self.heard.lock());
        if let Err(error) = store.session() {
            (self.is_complete, self.needs_scan, self.scan, self.next_scan) =
                (false, false, None, None);
            return Err(error);
        }
        self.needs_scan |= anything;
        // Should this fail or be dropped, the keys that were heard of are lost, and a scan makes up for it.
        let needs_scan = std::mem::replace(&mut self.needs_scan, true);
        let was_complete = std::mem::take(&mut self.is_complete);
        self.refresh(store, pattern, keys).await?;
        let is_at_rest = !needs_scan && self.scan.is_none();
        let has_missed = is_check_due && is_at_rest && self.audit(store, pattern).await?;
        let mut needs_scan = needs_scan || has_missed;
        if needs_scan && self.scan.is_none() && self.next_scan.is_none_or(|at| at <= Instant::now())
        {
            let unmet = self.known.keys().map(|(_, key)| key.clone()).collect();
            let started = Instant::now();
            let started_at = now_ms();
            self.scan =
                Some(Scan { cursor: Cursor::default(), started, started_at, unmet, is_cut: false });
            needs_scan = false;
        }
        let has_ended = self.scan_a_slice(store, pattern).await?;
        // The keys that were left out may fit by now.
        needs_scan |= self.is_cut && !self.is_full() && self.scan.is_none();
        self.needs_scan = needs_scan;
        self.is_complete = has_ended || (was_complete && !has_missed);
        if !self.is_complete {
            return Err(Error::new(
                Cause::Scanning,
                format!("keywall is finding the keys that fit {pattern}"),
            ));
        }
        let mut part = Part { is_cut: self.is_cut, ..Part::default() };
        self.known.values().flat_map(|known| &known.parsed).for_each(|parsed| part.add(parsed));
        let sum = self.known.values().fold(0, |sum: u64, known| sum.wrapping_add(known.digest));
        // An old scan matters only while nothing announces what has changed since.
        let as_of = self.as_of.filter(|_| needs_scan || self.scan.is_some());
        Ok(Contents {
            freshness: as_of.map_or(Freshness::Current, Freshness::AsOf),
            ..Contents::whole(part, wants, digest((sum, self.is_cut)))
        })
    }

    /// The time until there is scanning to do.
    pub fn busy_in(&self) -> Option<Duration> {
        let rest = self.next_scan.map_or(Duration::ZERO, |at| at - Instant::now());
        self.scan.as_ref().map(|_| Duration::ZERO).or(self.needs_scan.then_some(rest))
    }

    fn is_full(&self) -> bool {
        self.known.len() >= MAX_ROWS as usize || self.weight > MAX_WEIGHT
    }

    /// Returns whether a scan has come to its end.
    async fn scan_a_slice(&mut self, store: &Store, pattern: &Pattern) -> Result<bool> {
        let Some(mut scan) = self.scan.take() else { return Ok(false) };
        let slice_end = Instant::now() + SCAN_SLICE;
        loop {
            let (keys, next) = store.scan(&pattern.scanned_prefix(), scan.cursor).await?;
            keys.iter().for_each(|key| _ = scan.unmet.remove(key));
            scan.is_cut |= !self.refresh(store, pattern, keys).await?;
            let Some(cursor) = next else { break };
            scan.cursor = cursor;
            if Instant::now() > slice_end {
                self.scan = Some(scan);
                return Ok(false);
            }
        }
        self.refresh(store, pattern, scan.unmet).await?;
        let rest = (scan.started.elapsed() * SCAN_REST_FACTOR).max(SHORTEST_SCAN_REST);
        self.as_of = (scan.started.elapsed() + rest > SLOW_SCAN).then_some(scan.started_at);
        (self.is_cut, self.next_scan) = (scan.is_cut, Some(Instant::now() + rest));
        Ok(true)
    }

    /// Returns whether it found a sign of changes that no hint has named, which calls for a scan.
    async fn audit(&mut self, store: &Store, pattern: &Pattern) -> Result<bool> {
        let known = Vec::from_iter(self.known.keys().map(|(_, key)| key));
        let Suspects { mut sampled, unknown, unmet } =
            self.audit.next_round(store, pattern, &known).await?;
        if !self.is_cut {
            sampled.extend(unknown);
        }
        let before = Vec::from_iter(sampled.iter().map(|key| self.digest_of(pattern, key)));
        self.refresh(store, pattern, sampled.iter().cloned().chain(unmet)).await?;
        let mut changed: Vec<_> = (sampled.iter().zip(before))
            .filter_map(|(key, before)| (self.digest_of(pattern, key) != before).then_some(key))
            .collect();
        if changed.is_empty() {
            return Ok(false);
        }
        // The hint of a change that has just been made may still be on its way.
        tokio::time::sleep(SCAN_SLICE).await;
        let heard = self.heard.lock();
        changed.retain(|key| !heard.anything && !heard.keys.contains(key));
        // A sound subscription is silent too about a flush, and about a replica's expired keys.
        self.has_missed_a_write |= changed.iter().any(|key| self.digest_of(pattern, key).is_some());
        Ok(!changed.is_empty())
    }

    fn digest_of(&self, pattern: &Pattern, key: &Key) -> Option<u64> {
        Some(self.known.get(&place_of(pattern, key.clone())?)?.digest)
    }

    /// Returns whether there was room for them all.
    async fn refresh(
        &mut self,
        store: &Store,
        pattern: &Pattern,
        keys: impl IntoIterator<Item = Key>,
    ) -> Result<bool> {
        let (places, mut had_room): (Vec<Place>, _) =
            (keys.into_iter().filter_map(|key| place_of(pattern, key)).collect(), true);
        for places in places.chunks(KEYS_AT_ONCE) {
            let is_full = self.is_full();
            let wanted: Vec<_> =
                places.iter().filter(|place| !is_full || self.known.contains_key(place)).collect();
            had_room &= wanted.len() == places.len();
            let read_as = pattern.decoding.read_as;
            let reads = wanted.iter().map(|(_, key)| record::read(store, key, read_as));
            let records = try_join_all(reads).await?;
            for (place, record) in wanted.into_iter().zip(records) {
                self.weight -= self.known.remove(place).map_or(0, |old| old.weight);
                match record {
                    None => {}
                    // Asked of each key, since a few can outweigh the limit, also by growing.
                    Some(_) if self.is_full() => had_room = false,
                    Some(record) => {
                        let known = Known::new(place, &record, pattern);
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

/// Where a key stands among the rows, if it fits the pattern.
fn place_of(pattern: &Pattern, key: Key) -> Option<Place> {
    Some((natural_order(&pattern.name_of(&key)?), key))
}

impl Known {
    fn new(((_, name), key): &Place, record: &Record, pattern: &Pattern) -> Self {
        let mut parser = Parser::new(pattern.decoding.encoding);
        let parsed = match pattern.check_name(key) {
            Ok(()) => record::rows(key, name, record, &mut parser),
            Err(reason) => vec![parser.finish(Err(reason))],
        };
        Self { parsed, digest: digest((key, record)), weight: parser.weight + 4 * key.0.len() }
    }
}

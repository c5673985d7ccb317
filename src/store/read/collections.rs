//! Any key's contents, read in steps that are each short for Redis.

use std::{collections::HashSet, time::Duration};

use redis::cmd;

use super::sizes::{KeySize, MAX_READ_BYTES, too_large};
use crate::base::Message;
use crate::decode::hyperloglog::without_cached_count;
use crate::store::{Cause, Error, Key, KeyType, Result, STEP_BYTES, Store};

const MAX_STRING_BYTES: usize = 4 << 20;
/// The most that is read of each of the many keys under a pattern.
const MAX_RECORD_BYTES: usize = 256 << 10;
const MAX_RECORD_FIELDS: u64 = 2000;
const MAX_RECORD_ENTRIES: usize = 20;
/// The most members that are read of a GEO set under a pattern.
const MAX_RECORD_MEMBERS: usize = 2000;

/// The names and values of a hash's or a stream entry's fields.
pub type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

/// One element of a collection.
#[derive(Hash)]
pub enum Element {
    /// Of a list or a set.
    Item(Vec<u8>),
    /// A hash's field and its value.
    Field(Vec<u8>, Vec<u8>),
    /// A zset's member, with the bits of its score.
    Member(Vec<u8>, u64),
    /// A stream's entry, with the time in its id.
    Event(Pairs, i64),
}

/// The whole of a small key, as a pattern's row shows it.
#[derive(Hash)]
pub enum Record {
    Text(Vec<u8>),
    Fields(Pairs),
    /// A zset's, each with the bits of its score.
    Members(Vec<(Vec<u8>, u64)>),
    /// With the newest value of each field in its last few entries.
    Stream {
        length: u64,
        newest: Pairs,
    },
    Length(u64),
    /// Of a module's type, which the text names.
    Foreign(Message),
    TooLarge,
}

impl Element {
    pub fn parts(&self) -> Vec<&[u8]> {
        match self {
            Self::Item(bytes) | Self::Member(bytes, _) => vec![bytes],
            Self::Field(name, value) => vec![name, value],
            Self::Event(pairs, _) => {
                pairs.iter().flat_map(|(name, value)| [&name[..], value]).collect()
            }
        }
    }
}

/// A walk through one collection: a zset from its highest score, a stream from its newest entry.
pub struct Walk<'a> {
    store: &'a Store,
    key: &'a Key,
    kind: KeyType,
    first: u64,
    next: u64,
    end: u64,
    step: u64,
    longest_step: u64,
    size: KeySize,
    /// A scan's cursor, or the id before which a stream goes on. `None` at the end.
    cursor: Option<String>,
    /// A scan may return a member twice.
    seen: HashSet<u64>,
}

impl Store {
    /// Whether the key exists and has no expiry.
    pub async fn is_permanent(&self, key: &Key) -> Result<bool> {
        const NO_EXPIRY: i64 = -1;
        Ok(self.query::<i64>(cmd("PTTL").arg(key)).await? == NO_EXPIRY)
    }

    /// How long the key has left. `None` if it has no expiry, or does not exist.
    pub async fn expires_in(&self, key: &Key) -> Result<Option<Duration>> {
        let ms = self.query::<i64>(cmd("PTTL").arg(key)).await?;
        Ok(u64::try_from(ms).ok().map(Duration::from_millis))
    }

    pub async fn string(&self, key: &Key) -> Result<Vec<u8>> {
        if self.length(key, KeyType::String).await? > MAX_STRING_BYTES as u64 {
            return Err(too_large(key, MAX_STRING_BYTES));
        }
        let read = cmd("GETRANGE").arg(key).arg(0).arg(MAX_STRING_BYTES).take();
        self.query(&read).await.map(without_cached_count)
    }

    /// How many bits of a string are set.
    pub async fn set_bits(&self, key: &Key) -> Result<u64> {
        let length = self.length(key, KeyType::String).await?;
        let mut count = 0;
        for first in (0..length).step_by(STEP_BYTES) {
            let read = cmd("BITCOUNT").arg((key, first, first + STEP_BYTES as u64 - 1)).take();
            count += self.query_key::<u64>(&read, key, KeyType::String).await?;
        }
        Ok(count)
    }

    /// A whole small zset.
    pub async fn members(&self, key: &Key) -> Result<Record> {
        let size = self.key_size(key, KeyType::Zset).await?;
        if size.bytes > Some(MAX_RECORD_BYTES) || size.length > MAX_RECORD_MEMBERS as u64 {
            return Ok(Record::TooLarge);
        }
        let members = self.lowest::<Vec<u8>>(key, 2 * MAX_RECORD_MEMBERS).await?;
        let mut members: Vec<_> =
            members.into_iter().map(|(member, score)| (member, score.to_bits())).collect();
        // By their scores, they would change places as they move.
        members.sort();
        Ok(Record::Members(members))
    }

    /// `bytes` is what the whole stream takes, if that is known.
    async fn stream_record(&self, key: &Key, bytes: Option<usize>) -> Result<Record> {
        let length = self.length(key, KeyType::Stream).await?;
        let entry_bytes = bytes.unwrap_or(0) / length.max(1) as usize;
        let count = (MAX_RECORD_BYTES / entry_bytes.max(1)).min(MAX_RECORD_ENTRIES);
        let read = cmd("XREVRANGE").arg((key, "+", "-", "COUNT", count)).take();
        let entries: Vec<redis::Value> = match self.query(&read).await {
            Err(error) if error.is_outage() => return Err(error),
            // A user who may only ask for lengths still gets those.
            entries => entries.unwrap_or_default(),
        };
        let mut seen = HashSet::new();
        let newest = entries
            .into_iter()
            .filter_map(|entry| redis::from_redis_value::<(String, Pairs)>(entry).ok())
            .flat_map(|(_, pairs)| pairs)
            .filter(|(name, _)| seen.insert(name.clone()));
        Ok(Record::Stream { length, newest: newest.collect() })
    }

    /// Starts to read `count` elements. Only a list or a zset can start past its first one.
    pub async fn walk<'a>(
        &'a self,
        key: &'a Key,
        kind: KeyType,
        first: u64,
        count: u64,
    ) -> Result<Walk<'a>> {
        let size = self.key_size(key, kind).await?;
        if size.mean_item_bytes() > MAX_READ_BYTES {
            return Err(too_large(key, MAX_READ_BYTES));
        }
        self.check_refusals(key, first as i64, size)?;
        let most = if kind == KeyType::List { 5000 } else { 1000 };
        let longest_step = (STEP_BYTES / 2 / size.mean_item_bytes().max(1)).clamp(1, most) as u64;
        // A large list may hide a few huge items among small ones, most likely at its head.
        let is_risky =
            kind == KeyType::List && size.bytes.is_none_or(|bytes| bytes > MAX_READ_BYTES);
        let step = if is_risky { 1 } else { longest_step };
        let cursor = Some(if kind == KeyType::Stream { "+" } else { "0" }.to_owned());
        let next = first;
        let end = first + count;
        let seen = HashSet::new();
        Ok(Walk {
            store: self,
            key,
            kind,
            first,
            next,
            end,
            step,
            longest_step,
            size,
            cursor,
            seen,
        })
    }

    /// `None` for a key that is missing, or has changed its type since it was asked.
    pub async fn record(&self, key: &Key) -> Result<Option<Record>> {
        let read = async {
            let (kind, bytes) =
                match tokio::try_join!(self.key_type(key), self.memory_usage(key, 5)) {
                    Err(error) if error.cause == Cause::WrongType => {
                        return Ok(Some(Record::Foreign(error.reason)));
                    }
                    facts => facts?,
                };
            let Some(kind) = kind else { return Ok(None) };
            let is_large = match (kind, bytes) {
                (KeyType::String | KeyType::Hash, Some(bytes)) => bytes > MAX_RECORD_BYTES,
                (KeyType::String, None) => self.length(key, kind).await? > MAX_RECORD_BYTES as u64,
                (KeyType::Hash, None) => self.length(key, kind).await? > MAX_RECORD_FIELDS,
                (KeyType::Stream, _) => return self.stream_record(key, bytes).await.map(Some),
                _ => return Ok(Some(Record::Length(self.length(key, kind).await?))),
            };
            Ok(match kind {
                _ if is_large => Some(Record::TooLarge),
                KeyType::String => {
                    let bytes: Option<_> = self.query(cmd("GET").arg(key)).await?;
                    bytes.map(without_cached_count).map(Record::Text)
                }
                _ => {
                    let pairs: Pairs = self.query(cmd("HGETALL").arg(key)).await?;
                    (!pairs.is_empty()).then_some(Record::Fields(pairs))
                }
            })
        };
        match read.await {
            Err(Error { cause: Cause::WrongType, .. }) => Ok(None),
            outcome => outcome,
        }
    }
}

impl Walk<'_> {
    /// The next few entries, or `None` after the last.
    pub async fn step(&mut self) -> Result<Option<Vec<Element>>> {
        let Some(cursor) = self.cursor.take().filter(|_| self.next < self.end) else {
            return Ok(None);
        };
        let mut entries = self.read(cursor, self.step.min(self.end - self.next)).await?;
        let bytes = entries.iter().flat_map(Element::parts).map(<[u8]>::len).sum();
        self.store.refuse_if_over(self.key, self.first as i64, self.size, bytes)?;
        if matches!(self.kind, KeyType::Hash | KeyType::Set) {
            entries.retain(|entry| self.seen.insert(crate::base::digest(entry.parts()[0])));
        }
        self.next += entries.len() as u64;
        self.step = (self.step * 8).min(self.longest_step);
        Ok(Some(entries))
    }

    async fn read(&mut self, cursor: String, count: u64) -> Result<Vec<Element>> {
        let Self { store, key, kind, .. } = *self;
        let ranks = (key, self.next, self.next + count - 1);
        let scan = |verb| cmd(verb).arg((key, &cursor, "COUNT", self.step)).take();
        let (next, entries): (String, Vec<_>) = match kind {
            KeyType::Hash => {
                let (next, pairs): (_, Pairs) = store.query_key(&scan("HSCAN"), key, kind).await?;
                (next, pairs.into_iter().map(|(name, value)| Element::Field(name, value)).collect())
            }
            KeyType::Set => {
                let (next, members): (_, Vec<_>) =
                    store.query_key(&scan("SSCAN"), key, kind).await?;
                (next, members.into_iter().map(Element::Item).collect())
            }
            KeyType::Zset => {
                let read = cmd("ZREVRANGE").arg(ranks).arg("WITHSCORES").take();
                let members: Vec<(_, f64)> = store.query_key(&read, key, kind).await?;
                let entry = |(member, score): (_, f64)| Element::Member(member, score.to_bits());
                (String::new(), members.into_iter().map(entry).collect())
            }
            KeyType::Stream => {
                let read = cmd("XREVRANGE").arg((key, &cursor, "-", "COUNT", count)).take();
                let replies: Vec<redis::Value> = store.query_key(&read, key, kind).await?;
                let events: Vec<(String, Pairs)> = replies
                    .into_iter()
                    .filter_map(|reply| redis::from_redis_value(reply).ok())
                    .collect();
                let next = events.last().and_then(|(id, _)| id_before(id)).unwrap_or("0".into());
                let entry = |(id, pairs): (String, _)| {
                    Element::Event(
                        pairs,
                        id.split('-').next().and_then(|ms| ms.parse().ok()).unwrap_or(0),
                    )
                };
                (next, events.into_iter().map(entry).collect())
            }
            KeyType::List | KeyType::String => {
                let items: Vec<_> = store.query_key(cmd("LRANGE").arg(ranks), key, kind).await?;
                (String::new(), items.into_iter().map(Element::Item).collect())
            }
        };
        let is_scan = matches!(kind, KeyType::Hash | KeyType::Set);
        self.cursor =
            Some(next).filter(|next| next != "0" && (is_scan || entries.len() as u64 == count));
        Ok(entries)
    }
}

/// Redis before 6.2 cannot leave out the start of a range.
fn id_before(id: &str) -> Option<String> {
    let (ms, sequence) = id.split_once('-')?;
    Some(match (ms.parse::<u64>().ok()?, sequence.parse::<u64>().ok()?) {
        (ms, 0) => format!("{}-{}", ms.checked_sub(1)?, u64::MAX),
        (ms, sequence) => format!("{ms}-{}", sequence - 1),
    })
}

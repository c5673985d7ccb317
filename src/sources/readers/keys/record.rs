//! One of the keys under a pattern: what is read of it, and the rows that it gives.

use serde_json::Value as Json;

use super::parser::{Parsed, Parser};
use super::read_as::ReadAs;
use crate::base::message;
use crate::rows::Row;
use crate::store::collections::{Pairs, Record};
use crate::store::{Cause, Error, Key, KeyType, Result, Store};

/// `None` for a key that is missing.
pub async fn read(store: &Store, key: &Key, read_as: Option<ReadAs>) -> Result<Option<Record>> {
    let Some(read_as) = read_as else { return store.record(key).await };
    let read = async {
        let Some(kind) = store.key_type(key).await? else { return Ok(None) };
        read_as.check(key, kind)?;
        Ok(Some(match kind {
            KeyType::Zset => store.members(key).await?,
            _ => Record::Length(store.set_bits(key).await?),
        }))
    };
    match read.await {
        Err(Error { cause: Cause::WrongType, reason, .. }) => Ok(Some(Record::Foreign(reason))),
        outcome => outcome,
    }
}

/// One row, but for a GEO set, which gives one for each member. `name` is what `*` matched.
pub fn rows(key: &Key, name: &str, record: &Record, parser: &mut Parser) -> Vec<Parsed> {
    let row = match record {
        Record::Members(members) => {
            let row = |(member, score): &(Vec<u8>, u64)| {
                let row = parser.place(member, f64::from_bits(*score));
                parser.weight += name.len();
                parser.finish(row.map(|row| row.with([("key".to_owned(), name.into())])))
            };
            return members.iter().map(row).collect();
        }
        Record::Text(bytes) => parser.string(bytes).map(Row::of),
        Record::Fields(pairs) => parser.fields(pairs).map(Row::of_hash),
        Record::Length(length) => Ok(Row::of((*length).into())),
        Record::Stream { length, newest } => Ok(of_stream(*length, newest, parser)),
        Record::Foreign(reason) => Err(reason.clone()),
        Record::TooLarge => Err(message!("{key} is over the limit of 256 KiB", key)),
    };
    vec![parser.finish(row.map(|row| row.named(name)))]
}

/// Its `value` is its length. A panel may also name a field of its entries.
fn of_stream(length: u64, newest: &Pairs, parser: &mut Parser) -> Row {
    // A panel that shows lengths has lost nothing, and any other says that it lacks a number.
    let mut quiet = parser.another();
    let entry = Row::of_fields(quiet.fields(newest).unwrap_or_default());
    parser.weight += quiet.weight;
    let unlisted = |(name, cell): (&String, &Json)| (format!("@{name}"), cell.clone());
    Row::of(length.into()).with(entry.fields().map(unlisted))
}

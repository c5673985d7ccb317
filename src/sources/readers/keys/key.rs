//! The rows of one key, of any type. It reads only as much as the wants need.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::parser::{Parsed, Parser};
use super::read_as::{Decoding, ReadAs};
use crate::base::{Encoding, Message, digest, natural_order};
use crate::rows::{Field, Row, text_of};
use crate::sources::contents::MAX_WEIGHT;
use crate::sources::{
    Contents, Expected, MAX_ROWS, Part, Reader, Request, WallSettings, Want, Watch,
};
use crate::store::changes::Interest;
use crate::store::collections::Element;
use crate::store::inspect::Located;
use crate::store::{Cause, Key, KeyType, Keys, Result, Store};

/// Up to these sizes, Redis keeps a hash's fields in the order in which they were added.
const ORDERED_FIELDS: u64 = 128;
const ORDERED_BYTES: usize = 64;
/// How far back a stream is searched for a field that its newest entry lacks.
pub const ENTRIES_TO_SEARCH: u64 = 200;
/// The time in a stream entry's id. The entry may have a `time` of its own.
pub const ENTRY_TIME: &str = "@entry_time";

/// `key = "NAME"`.
pub struct KeyReader {
    pub key: Key,
    pub decoding: Decoding,
}

impl Reader for KeyReader {
    fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
        let watch = |key| Watch::new(Interest::key(key, KeyType::ALL), Expected::Rows);
        self.key.spellings(self.decoding.encoding).map(watch).collect()
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let found = request.store.locate_in(&self.key, self.decoding.encoding).await?;
            read(request.store, found, self.decoding, request.wants).await
        })
    }
}

/// One read of a key that holds a collection.
struct CollectionRead<'a> {
    store: &'a Store,
    key: Key,
    kind: KeyType,
    decoding: Decoding,
    length: u64,
    spans: Vec<Span>,
}

/// A run of entries that has been read.
struct Span {
    first: u64,
    /// How many were asked for.
    count: u64,
    /// Each with its digest.
    entries: Vec<(Parsed, u64)>,
    is_cut: bool,
}

/// `found` is the key and its type, if it exists.
pub async fn read(
    store: &Store,
    found: Option<Located>,
    decoding: Decoding,
    wants: &BTreeSet<Want>,
) -> Result<Contents> {
    let Some(Located { key, kind }) = found else {
        return Ok(Contents::whole(Part::default(), wants, 0));
    };
    if let Some(read_as) = decoding.read_as {
        read_as.check(&key, kind)?;
    }
    if decoding.read_as == Some(ReadAs::Bitmap) {
        let count = store.set_bits(&key).await?.to_string();
        return Ok(of_string(count.as_bytes(), Encoding::default(), wants));
    }
    if kind == KeyType::String {
        return Ok(of_string(&store.string(&key).await?, decoding.encoding, wants));
    }
    let length = store.length(&key, kind).await?;
    let mut collection = CollectionRead { store, key, kind, decoding, length, spans: Vec::new() };
    // The longest first, so that the others can use what it read.
    let mut wants: Vec<_> = wants.iter().collect();
    wants.sort_by_key(|want| std::cmp::Reverse(collection.places_for(want).count()));
    let mut contents = Contents { holds: Some(kind), exists: true, length, ..Contents::default() };
    for want in wants {
        let part = match collection.answer(want).await {
            // A panel that wants too much must not cost the others their rows.
            Err(error) if error.cause == Cause::Limit => {
                Part { digest: digest(&error.reason), refusal: Some(error), ..Part::default() }
            }
            answer => answer?,
        };
        contents.parts.insert(want.clone(), part);
    }
    let parts = Vec::from_iter(contents.parts.values().map(|part| part.digest));
    Ok(Contents { digest: digest((kind, length, parts)), ..contents })
}

fn of_string(bytes: &[u8], encoding: Encoding, wants: &BTreeSet<Want>) -> Contents {
    let mut part = Part::default();
    let mut array_length = None;
    let mut parser = Parser::new(encoding);
    match parser.string(bytes) {
        Ok(Json::Array(elements)) => {
            array_length = Some(elements.len() as u64);
            part = Part::of(elements.into_iter().take(MAX_ROWS as usize).map(Row::of));
            part.is_cut = array_length > Some(MAX_ROWS);
        }
        value => parser.finish(value.map(Row::of)).add_to(&mut part),
    }
    Contents {
        holds: Some(KeyType::String),
        exists: true,
        is_one_value: array_length.is_none(),
        length: array_length.unwrap_or(1),
        ..Contents::whole(part, wants, digest(bytes))
    }
}

impl CollectionRead<'_> {
    /// The places of the entries that answer a want.
    fn places_for(&self, want: &Want) -> Range<u64> {
        use KeyType::{Hash, List, Stream, Zset};
        let (first, count) = match (want, self.kind) {
            (Want::Length, _) | (Want::Field(_), Hash) => (0, 0),
            (Want::All, _) if self.length > MAX_ROWS => (0, 0),
            (Want::Field(_), List | Zset | Stream) => (0, 1),
            (Want::First(count), List | Zset | Stream) => (0, *count),
            (Want::Highest(count), Zset) | (Want::Newest(count), Zset | Stream) => (0, *count),
            (Want::Lowest(count), Zset) => (self.length.saturating_sub(*count), *count),
            (Want::Block(first, count), List | Zset) => (*first, *count),
            (Want::Block(first, count), Stream) => (0, first + count),
            _ => (0, self.length),
        };
        first..first + count.min(self.length.saturating_sub(first))
    }

    async fn answer(&mut self, want: &Want) -> Result<Part> {
        match want {
            Want::Field(name) if self.kind == KeyType::Hash => return self.field(name).await,
            Want::Field(name) if self.kind == KeyType::Stream => {
                return self.newest_with(&name[..].into()).await;
            }
            Want::All if self.length > MAX_ROWS => {
                return Ok(Part { is_cut: true, ..Part::default() });
            }
            _ => {}
        }
        let part = self.span(self.places_for(want)).await?;
        // Members that have a `value` of their own are not in its order.
        let is_ranking = matches!(want, Want::Highest(_) | Want::Lowest(_));
        if is_ranking && !part.rows.iter().all(|row| row.is_ranked_by_value()) {
            return self.span(0..self.length).await;
        }
        Ok(part)
    }

    /// The newest entry, and then the newest that has the field if that is another. A stream often
    /// mixes entries of several shapes.
    async fn newest_with(&mut self, field: &Field) -> Result<Part> {
        let newest = self.span(0..self.length.min(1)).await?;
        if newest.unreadable > 0 || newest.rows.iter().all(|row| row.has(field)) {
            return Ok(newest);
        }
        let span = self.walk(0, self.length.min(ENTRIES_TO_SEARCH)).await?;
        // What cannot be read may be the field, and an older value must not stand in for it.
        let ends_the_search = |parsed: &Parsed| {
            parsed.lost_fields.is_some()
                || parsed.row.as_ref().ok().is_none_or(|row| row.has(field))
        };
        let Some((parsed, entry)) = span.entries.iter().find(|(parsed, _)| ends_the_search(parsed))
        else {
            return Ok(newest);
        };
        let mut part = Part { digest: digest((entry, newest.digest)), ..Part::default() };
        parsed.add_to(&mut part);
        if part.unreadable == 0 {
            part.rows = Arc::new([&newest.rows[..], &part.rows[..]].concat());
        }
        Ok(part)
    }

    /// One row that has just this field. A JSON Pointer may lead into its value.
    async fn field(&mut self, wanted: &str) -> Result<Part> {
        let first_step = wanted.strip_prefix('/').and_then(|path| path.split('/').next());
        let encoding = self.decoding.encoding;
        let mut part = Part::default();
        for name in std::iter::once(wanted).chain(first_step) {
            if let Some(value) = self.store.hash_field_in(&self.key, name, encoding).await? {
                part.digest = digest(&value);
                let mut parser = Parser::new(encoding);
                let row =
                    parser.value(&value).map(|cell| Row::of_fields([(name.to_owned(), cell)]));
                parser.finish(row).add_to(&mut part);
                break;
            }
        }
        Ok(part)
    }

    async fn span(&mut self, places: Range<u64>) -> Result<Part> {
        let first = places.start;
        let count = places.end - first;
        if count == 0 {
            return Ok(Part { first, ..Part::default() });
        }
        let covers = |span: &Span| span.first == first && span.count >= count;
        if let Some(span) = self.spans.iter().find(|span| covers(span)) {
            return Ok(span.part(count));
        }
        let span = self.walk(first, count).await?;
        let part = span.part(count);
        self.spans.push(span);
        Ok(part)
    }

    async fn walk(&self, first: u64, count: u64) -> Result<Span> {
        let mut walk = self.store.walk(&self.key, self.kind, first, count.min(MAX_ROWS)).await?;
        let mut entries = Vec::new();
        let mut parser = Parser::new(self.decoding.encoding);
        let mut keeps_order = self.kind == KeyType::Hash && self.length <= ORDERED_FIELDS;
        'steps: while let Some(step) = walk.step().await? {
            for entry in step {
                keeps_order &= entry.parts().iter().all(|bytes| bytes.len() <= ORDERED_BYTES);
                let row = row_of(&entry, self.decoding.read_as, &mut parser);
                if parser.weight > MAX_WEIGHT || entries.len() as u64 == MAX_ROWS {
                    break 'steps;
                }
                entries.push((parser.finish(row), digest(&entry)));
            }
        }
        if matches!(self.kind, KeyType::Hash | KeyType::Set) && !keeps_order {
            entries.sort_by_cached_key(|(parsed, digest)| {
                let name = parsed.row.as_deref().ok().and_then(name_of);
                (name.map(|name| natural_order(&text_of(name))), *digest)
            });
        }
        Ok(Span { first, count, entries, is_cut: parser.weight > MAX_WEIGHT || count > MAX_ROWS })
    }
}

impl Span {
    /// What a read of just `count` entries would have given, so that no panel depends on another.
    fn part(&self, count: u64) -> Part {
        // A scan of a key that grows meanwhile gives more than was asked for.
        let most = if count < self.count { count as usize } else { usize::MAX };
        let is_cut = self.is_cut && (self.entries.len() as u64) < count;
        let mut part = Part { first: self.first, is_cut, ..Part::default() };
        for (row, entry) in self.entries.iter().take(most) {
            row.add_to(&mut part);
            part.digest = digest((part.digest, entry));
        }
        part
    }
}

/// The name that a row is stored under, or else its first cell.
fn name_of(row: &Row) -> Option<&Json> {
    row.get(&"@key".into()).or_else(|| Some(row.fields().next()?.1))
}

fn row_of(
    entry: &Element,
    read_as: Option<ReadAs>,
    parser: &mut Parser,
) -> std::result::Result<Row, Message> {
    Ok(match entry {
        Element::Item(item) => Row::of(parser.value(item)?),
        Element::Field(name, value) => Row::of(parser.value(value)?).named(&parser.name(name)?),
        Element::Member(member, score) if read_as == Some(ReadAs::Geo) => {
            parser.place(member, f64::from_bits(*score))?
        }
        Element::Member(member, score) => {
            Row::ranked(parser.value(member)?, f64::from_bits(*score))
        }
        Element::Event(pairs, at) => Row::of_fields(parser.fields(pairs)?)
            .led_by("time", (*at).into())
            .with([(ENTRY_TIME.to_owned(), (*at).into())]),
    })
}

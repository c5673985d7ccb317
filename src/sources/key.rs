//! The rows of one key, of any type. It reads only as much as the wants need.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value as Json;

use super::contents::{
    Contents, MAX_ROWS, MAX_WEIGHT, Part, Want, name_in, parsed, row_of_pairs, weight,
};
use crate::model::{digest, natural_order};
use crate::rows::{Row, text_of};
use crate::store::collections::Entry;
use crate::store::{Key, KeyType, Result, Store};

/// Up to these sizes, Redis keeps a hash's fields in the order in which they were added.
const ORDERED_FIELDS: u64 = 128;
const ORDERED_BYTES: usize = 64;

struct Reading<'a> {
    store: &'a Store,
    key: Key,
    kind: KeyType,
    length: u64,
    /// What has been read, each with how many entries it covers.
    spans: Vec<(Part, u64)>,
    hasher: DefaultHasher,
}

pub async fn read(store: &Store, key: &Key, wants: &BTreeSet<Want>) -> Result<Contents> {
    let Some((key, kind)) = store.locate(key).await? else {
        return Ok(Contents::whole(Part::default(), wants, 0));
    };
    if kind == KeyType::String {
        let bytes = store.string(&key).await?;
        let whole = Contents::whole(part_of_string(&bytes), wants, digest(&bytes));
        return Ok(Contents { holds: Some(kind), exists: true, ..whole });
    }
    let length = store.length(&key, kind).await?;
    let mut reading =
        Reading { store, key, kind, length, spans: Vec::new(), hasher: DefaultHasher::new() };
    // The longest first, so that the others can use what it read.
    let mut wants: Vec<_> = wants.iter().collect();
    wants.sort_by_key(|want| std::cmp::Reverse(reading.span_for(want).1));
    let mut contents = Contents { holds: Some(kind), exists: true, length, ..Contents::default() };
    for want in wants {
        contents.parts.insert(want.clone(), reading.answer(want).await?);
    }
    Ok(Contents { digest: digest((kind, length, reading.hasher.finish())), ..contents })
}

fn part_of_string(bytes: &[u8]) -> Part {
    let mut part = Part::default();
    match parsed(bytes) {
        Ok(Json::Array(elements)) => {
            part = Part {
                is_cut: elements.len() as u64 > MAX_ROWS,
                ..Part::of(elements.into_iter().take(MAX_ROWS as usize).map(Row::of))
            };
        }
        value => part.add(value.map(Row::of).map(Arc::new)),
    }
    part
}

impl Reading<'_> {
    /// The first entry and how many.
    fn span_for(&self, want: &Want) -> (u64, u64) {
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
        (first, count.min(self.length.saturating_sub(first)))
    }

    async fn answer(&mut self, want: &Want) -> Result<Part> {
        match want {
            Want::Field(name) if self.kind == KeyType::Hash => return self.field(name).await,
            Want::All if self.length > MAX_ROWS => {
                return Ok(Part { is_cut: true, ..Part::default() });
            }
            _ => {}
        }
        let part = self.span(self.span_for(want)).await?;
        // Members that have a `value` of their own are not in its order.
        let is_ranking = matches!(want, Want::Highest(_) | Want::Lowest(_));
        if is_ranking && !part.rows.iter().all(|row| row.is_ranked_by_value()) {
            return self.span((0, self.length)).await;
        }
        Ok(part)
    }

    /// One row that has just this field. A JSON Pointer may lead into its value.
    async fn field(&mut self, wanted: &str) -> Result<Part> {
        let first_step = wanted.strip_prefix('/').and_then(|path| path.split('/').next());
        let mut part = Part::default();
        for name in std::iter::once(wanted).chain(first_step) {
            if let Some(value) = self.store.hash_field(&self.key, name).await? {
                value.hash(&mut self.hasher);
                part.add(
                    parsed(&value).map(|cell| Row::of_fields([(name.to_owned(), cell)]).into()),
                );
                break;
            }
        }
        Ok(part)
    }

    async fn span(&mut self, (first, count): (u64, u64)) -> Result<Part> {
        if count == 0 {
            return Ok(Part { first, ..Part::default() });
        }
        let is_useful =
            |(part, read): &&(Part, u64)| part.first == first && (*read >= count || part.is_cut);
        if let Some((part, read)) = self.spans.iter().find(is_useful) {
            return Ok(Part { is_cut: *read < count, ..part.clone() });
        }
        let mut walk = self.store.walk(&self.key, self.kind, first, count.min(MAX_ROWS)).await?;
        let (mut part, mut read, mut total_weight) = (Part { first, ..Part::default() }, 0, 0);
        let mut keeps_order = self.kind == KeyType::Hash && self.length <= ORDERED_FIELDS;
        'steps: while let Some(entries) = walk.step().await? {
            for entry in entries {
                keeps_order &= entry.parts().iter().all(|bytes| bytes.len() <= ORDERED_BYTES);
                total_weight += entry.parts().into_iter().map(weight).sum::<usize>();
                if total_weight > MAX_WEIGHT || read == MAX_ROWS {
                    break 'steps;
                }
                entry.hash(&mut self.hasher);
                part.add(row_of(&entry).map(Arc::new));
                read += 1;
            }
        }
        part.is_cut = total_weight > MAX_WEIGHT || count > MAX_ROWS;
        if matches!(self.kind, KeyType::Hash | KeyType::Set) && !keeps_order {
            let name =
                |row: &Row| row.fields().next().map(|(_, cell)| natural_order(&text_of(cell)));
            let stored_name =
                |row: &Row| row.get(&"@key".into()).map(|cell| natural_order(&text_of(cell)));
            Arc::make_mut(&mut part.rows)
                .sort_by_cached_key(|row| stored_name(row).or_else(|| name(row)));
        }
        // A key that shrank while it was read has been read to its end.
        self.spans.push((part.clone(), if part.is_cut { read } else { count }));
        Ok(part)
    }
}

fn row_of(entry: &Entry) -> std::result::Result<Row, String> {
    Ok(match entry {
        Entry::Item(item) => Row::of(parsed(item)?),
        Entry::Field(name, value) => Row::of(parsed(value)?).named(&name_in(name)?),
        Entry::Member(member, score) => Row::ranked(parsed(member)?, f64::from_bits(*score)),
        Entry::Event(pairs, at) => row_of_pairs(pairs)?.led_by("time", (*at).into()),
    })
}

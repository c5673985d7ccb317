//! What one date's key adds to its period, and the rows that the period's totals make.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::totals::{Totals, too_large};
use crate::base::{Message, message, natural_order};
use crate::decode::Decoder;
use crate::rows::{Row, number_in, text_of};
use crate::sources::readers::keys::{self, weight_of};
use crate::sources::{Contents, Decoding, Part, Want};
use crate::store::{Cause, Error, Key, KeyType, Result, Store};

/// The values of one key that exists.
pub struct KeyValues {
    pub kind: KeyType,
    /// By a hash's field, or by a zset's member as JSON. Any other key has one, with no name.
    values: Vec<(String, Json)>,
    pub unreadable: usize,
    pub unreadable_reason: Option<Message>,
    pub digest: u64,
    /// About what it takes in memory.
    pub weight: usize,
}

impl KeyValues {
    /// `None` for a key that is missing.
    pub async fn read(store: &Store, key: &Key, decoding: Decoding) -> Result<Option<Self>> {
        let Some(found) = store.locate_in(key, decoding.encoding).await? else { return Ok(None) };
        let kind = found.kind;
        let want = if has_only_a_length(kind) { Want::Length } else { Want::All };
        let wants = BTreeSet::from([want.clone()]);
        let mut contents = keys::read_key(store, Some(found), decoding, &wants).await?;
        let part = contents.parts.remove(&want).unwrap_or_default();
        if let Some(refusal) = part.refusal {
            return Err(refusal);
        }
        if kind == KeyType::String && !contents.is_one_value {
            let reason = message!("{key} holds an array, which `over` cannot add up", key);
            return Err(Error::new(Cause::WrongType, reason));
        }
        if part.is_cut {
            return Err(too_large(&key.to_string()));
        }
        let values = match has_only_a_length(kind) {
            true => vec![(String::new(), contents.length.into())],
            false => Vec::from_iter(part.rows.iter().map(|row| named_value(row))),
        };
        Ok(Some(Self {
            kind,
            weight: values.iter().map(|(name, value)| name.len() + weight_of(value)).sum(),
            values,
            unreadable: part.unreadable,
            unreadable_reason: part.unreadable_reason,
            digest: contents.digest,
        }))
    }

    pub fn add_to(&self, totals: &mut Totals, decoder: &Decoder) {
        match self.kind {
            KeyType::Hash => totals.add_hash(&self.values, decoder),
            _ => self.values.iter().for_each(|(name, value)| totals.add(name, value, decoder)),
        }
    }
}

/// The items of these have no names to be added up by.
fn has_only_a_length(kind: KeyType) -> bool {
    matches!(kind, KeyType::List | KeyType::Set | KeyType::Stream)
}

fn named_value(row: &Row) -> (String, Json) {
    let Some(score) = row.exactly("@score") else {
        let name = row.exactly("@key").map(text_of).unwrap_or_default();
        return (name.into_owned(), row.stored_value());
    };
    let own = row.fields().filter(|(name, _)| *name != "value" || !row.is_ranked_by_value());
    let member = Json::Object(own.map(|(name, cell)| (name.clone(), cell.clone())).collect());
    (member.to_string(), score.clone())
}

/// The totals of keys of one `kind`, as if one such key held them.
pub struct SummedKey<'a> {
    pub template: &'a str,
    pub kind: KeyType,
    pub totals: &'a Totals,
    /// What the keys had that could not be read. It has no rows.
    pub unread: Part,
    pub digest: u64,
}

impl SummedKey<'_> {
    pub fn contents(&self, wants: &BTreeSet<Want>) -> Contents {
        let mut whole = self.part_of(self.rows());
        self.totals.note_left_out(&mut whole);
        let length = match whole.rows.first().filter(|_| has_only_a_length(self.kind)) {
            Some(row) => row.exactly("value").and_then(number_in).unwrap_or(0.0).round() as u64,
            None => whole.rows.len() as u64,
        };
        Contents {
            holds: Some(self.kind),
            exists: true,
            is_one_value: !matches!(self.kind, KeyType::Hash | KeyType::Zset),
            length,
            parts: wants.iter().map(|want| (want.clone(), self.answer(want, &whole))).collect(),
            digest: self.digest,
            ..Contents::default()
        }
    }

    fn part_of(&self, rows: Vec<Row>) -> Part {
        Part { rows: Part::of(rows).rows, digest: self.digest, ..self.unread.clone() }
    }

    fn rows(&self) -> Vec<Row> {
        let mut values = Vec::from_iter(self.totals.values());
        values.sort_by_cached_key(|(name, _)| natural_order(name));
        let values = values.into_iter();
        match self.kind {
            KeyType::Hash => values.map(|(name, value)| Row::of(value).named(name)).collect(),
            KeyType::Zset => {
                let scored = |(member, score)| (member, number_in(&score).unwrap_or(f64::NAN));
                let mut members = Vec::from_iter(values.map(scored));
                members.sort_by(|one, other| other.1.total_cmp(&one.1));
                let row = |(member, score)| {
                    Row::ranked(serde_json::from_str(member).unwrap_or_default(), score)
                };
                members.into_iter().map(row).collect()
            }
            _ => values.map(|(_, value)| Row::of(value)).collect(),
        }
    }

    fn answer(&self, want: &Want, whole: &Part) -> Part {
        let refusal = match (self.kind, want) {
            (KeyType::Hash, Want::Field(wanted)) => return self.field(wanted, whole),
            (KeyType::Hash | KeyType::Zset, Want::Length) if !self.totals.is_a_sum() => message!(
                "`show` goes over the values in {}, so name one in `field`, or set `reduce`",
                self.template
            ),
            (kind, want) if has_only_a_length(kind) && *want != Want::Length => message!(
                "{} is a {}, of which `over` adds up only the length; a `stat` or a `gauge` with no `field` shows that",
                self.template,
                kind.name()
            ),
            _ => return whole.clone(),
        };
        Part { refusal: Some(Error::new(Cause::WrongType, refusal)), ..Part::default() }
    }

    /// One row that has just this field of the hash. A JSON Pointer may lead into its value.
    fn field(&self, wanted: &str, whole: &Part) -> Part {
        let first_step = wanted.strip_prefix('/').and_then(|path| path.split('/').next());
        let row = std::iter::once(wanted).chain(first_step).find_map(|name| {
            let (name, value) = self.totals.values().find(|(known, _)| *known == name)?;
            Some(Row::of_fields([(name.to_owned(), value)]))
        });
        Part { rows: Part::of(row).rows, ..whole.clone() }
    }
}

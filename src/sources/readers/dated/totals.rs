//! Adds up what several dates' keys hold under the same name.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::base::calendar::Show;
use crate::base::message;
use crate::decode::{Decoder, untyped};
use crate::rows::{Meaning, Quantity, Reduce, Style, as_written, is_id, number_in, reduce};
use crate::sources::{MAX_ROWS, Part};
use crate::store::{Cause, Error};

/// Fields that say which thing an object is, even with a number.
const NAMING_FIELDS: [&str; 3] = ["name", "label", "title"];
/// Parts of the names of fields that may hold a time, in lower case.
#[rustfmt::skip]
const TIME_WORDS: [&str; 13] = [
    "time", "date", "created", "modified", "expire", "last", "seen", "since", "stamp", "epoch",
    "时间", "日期", "时刻",
];
/// Whole names of such fields.
const TIME_NAMES: [&str; 9] = ["t", "ts", "at", "dt", "day", "when", "start", "end", "due"];

/// The sum, mean, least or greatest of each name's values.
#[derive(Clone)]
pub struct Totals {
    how: Reduce,
    by_name: IndexMap<String, Tally>,
    /// A hash's fields that are named as ids and names are.
    labels: HashMap<String, Label>,
    /// Whether a hash has held a text or a time, and so describes one thing.
    is_a_record: bool,
    /// How many values were no numbers, though others in their place were.
    left_out: usize,
}

/// A field that may be its hash's id or name, or else one of the things that the hash counts, as
/// `id` is among languages.
#[derive(Clone)]
struct Label {
    latest: Json,
    has_varied: bool,
}

/// What one place has held so far.
#[derive(Clone, Default)]
enum Tally {
    #[default]
    Nothing,
    /// For a mean, `total` is the sum.
    Numbers {
        total: Json,
        count: u32,
    },
    Fields(IndexMap<String, Tally>),
    /// The latest value, where none has been a number.
    Text(Json),
    /// The latest time.
    Time(Json),
    /// Numbers that measure different things, or arrays. They have no total.
    Unaddable,
}

impl Totals {
    pub fn new(show: Option<Show>) -> Self {
        let how = match show {
            Some(Show::Mean) => Reduce::Avg,
            Some(Show::Min) => Reduce::Min,
            Some(Show::Max) => Reduce::Max,
            _ => Reduce::Sum,
        };
        Self {
            how,
            by_name: IndexMap::new(),
            labels: HashMap::new(),
            is_a_record: false,
            left_out: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn is_a_sum(&self) -> bool {
        self.how == Reduce::Sum
    }

    /// The dates come in their order. `name` is that of a member or a key, and tells nothing.
    pub fn add(&mut self, name: &str, value: &Json, decoder: &Decoder) {
        let tally = self.by_name.entry(name.to_owned()).or_default();
        self.left_out += tally.add(value, self.how, decoder);
    }

    /// Adds one date's hash.
    pub fn add_hash(&mut self, fields: &[(String, Json)], decoder: &Decoder) {
        let is_text = |cell: &Json| untyped(cell).is_string() && number_in(untyped(cell)).is_none();
        self.is_a_record |=
            fields.iter().any(|(name, cell)| is_text(cell) || is_time(name, cell, decoder));
        for (name, cell) in fields {
            let tally = self.by_name.entry(name.clone()).or_default();
            if is_naming(name) {
                let before = self.labels.get(name);
                let has_varied = before.is_some_and(|old| old.has_varied || old.latest != *cell);
                self.labels.insert(name.clone(), Label { latest: cell.clone(), has_varied });
                if self.is_a_record {
                    continue;
                }
            }
            self.left_out += tally.add_field(name, cell, self.how, decoder);
        }
    }

    /// Each name with its total, in the order in which they first came.
    pub fn values(&self) -> impl Iterator<Item = (&str, Json)> {
        self.by_name.iter().map(|(name, tally)| {
            let label = self.labels.get(name).filter(|label| self.is_a_record || !label.has_varied);
            (&name[..], label.map_or_else(|| tally.value(self.how), |label| label.latest.clone()))
        })
    }

    pub fn note_left_out(&self, part: &mut Part) {
        if self.left_out > 0 {
            let reason = || message!("some of the period's values cannot be added to the others");
            part.note_unreadable(self.left_out, reason);
        }
    }
}

impl Tally {
    /// As `add`, for a value whose name may show that it is a time.
    fn add_field(&mut self, name: &str, cell: &Json, how: Reduce, decoder: &Decoder) -> usize {
        if is_time(name, cell, decoder) {
            *self = Self::Time(cell.clone());
        }
        self.add(cell, how, decoder)
    }

    /// Returns how many values it had to leave out.
    fn add(&mut self, value: &Json, how: Reduce, decoder: &Decoder) -> usize {
        let value = untyped(value);
        let is_number = number_in(value).is_some();
        match (&mut *self, value) {
            (_, Json::Null) | (Self::Unaddable | Self::Time(_), _) => {}
            (Self::Nothing, Json::Array(_)) => *self = Self::Unaddable,
            (Self::Nothing, Json::Object(_)) => {
                *self = Self::Fields(IndexMap::new());
                return self.add(value, how, decoder);
            }
            (Self::Fields(tallies), Json::Object(fields)) => {
                let add = |(name, cell): (&String, &Json)| {
                    let tally = tallies.entry(name.clone()).or_default();
                    if is_naming(name) {
                        *tally = Self::Text(cell.clone());
                        return 0;
                    }
                    tally.add_field(name, cell, how, decoder)
                };
                return fields.iter().map(add).sum();
            }
            (Self::Numbers { total, count }, _) if is_number => {
                let how = if how == Reduce::Avg { Reduce::Sum } else { how };
                *total = reduce(how, &[Some(total), Some(value)], &Style::default());
                *count += 1;
                if total.is_null() {
                    *self = Self::Unaddable;
                    return 1;
                }
            }
            (Self::Numbers { .. } | Self::Fields(_), _) | (_, Json::Array(_) | Json::Object(_)) => {
                return 1;
            }
            (Self::Nothing | Self::Text(_), _) if is_number => {
                let before =
                    std::mem::replace(self, Self::Numbers { total: value.clone(), count: 1 });
                return usize::from(matches!(before, Self::Text(_)));
            }
            (Self::Nothing | Self::Text(_), _) => *self = Self::Text(value.clone()),
        }
        0
    }

    fn value(&self, how: Reduce) -> Json {
        match self {
            Self::Nothing | Self::Unaddable => Json::Null,
            Self::Numbers { total, count } if how == Reduce::Avg => mean(total, *count).into(),
            Self::Numbers { total: value, .. } | Self::Text(value) | Self::Time(value) => {
                value.clone()
            }
            Self::Fields(tallies) => Json::Object(
                tallies.iter().map(|(name, tally)| (name.clone(), tally.value(how))).collect(),
            ),
        }
    }
}

fn is_naming(name: &str) -> bool {
    is_id(name) || NAMING_FIELDS.contains(&name)
}

/// It takes both the name and the value, since `downtime` is an amount, and a day's sales may have
/// ten digits.
fn is_time(name: &str, cell: &Json, decoder: &Decoder) -> bool {
    let lower = name.to_lowercase();
    let sounds_like_one = TIME_WORDS.iter().any(|word| lower.contains(word))
        || TIME_NAMES.contains(&&lower[..])
        || ["_at", "_ts"].iter().any(|end| lower.ends_with(end))
        || ["At", "Ts"].iter().any(|end| name.ends_with(end));
    sounds_like_one
        && Meaning::of(&Style::default(), [name]) != Meaning::Amount
        && decoder.time_or_date(cell).is_some()
}

pub fn too_large(source: &str) -> Error {
    let reason = message!(
        "{} is too large to total: keywall reads at most {MAX_ROWS} rows, or 64 MiB",
        source,
        MAX_ROWS
    );
    Error::new(Cause::Limit, reason)
}

/// It has the digits of any other average, and the unit of its parts.
fn mean(sum: &Json, count: u32) -> Option<Json> {
    let sum = Quantity::of(sum)?;
    let mean = Json::from(sum.number / f64::from(count));
    Some(if sum.unit.is_empty() { mean } else { sum.with_digits(&as_written(&mean)?).into() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn decoder() -> Decoder {
        Decoder { zone: jiff::tz::TimeZone::UTC, mappings: Vec::new(), filter: Default::default() }
    }

    #[test]
    fn times_and_ids_are_the_latest_and_what_is_counted_is_added() {
        let (early, late) = (1_798_900_000_u64, 1_799_000_000_u64);
        for (days, expected, holds_for_objects) in [
            (
                json!([{ "n": 1, "time": early }, { "n": 1, "time": late }]),
                json!({ "n": "2", "time": late }),
                true,
            ),
            (
                json!([{ "paidAt": 0 }, { "paidAt": late * 1000 }, { "paidAt": 0 }]),
                json!({ "paidAt": late * 1000 }),
                true,
            ),
            (
                json!([{ "id": 7, "date": 20270103 }, { "id": 8, "date": 20270104 }]),
                json!({ "id": 8, "date": 20270104 }),
                true,
            ),
            (json!([{ "id": 7, "n": 1 }, { "id": 7, "n": 2 }]), json!({ "id": 7, "n": "3" }), true),
            (
                json!([{ "time": 60, "updated": 2 }, { "time": 30, "updated": 1 }]),
                json!({ "time": "90", "updated": "3" }),
                true,
            ),
            (
                json!([{ "sales": late, "update_bytes": late }, { "sales": late, "update_bytes": late }]),
                json!({ "sales": "3598000000", "update_bytes": "3598000000" }),
                true,
            ),
            (
                json!([{ "en": 9, "id": 4 }, { "id": 5 }, { "id": 5 }]),
                json!({ "en": 9, "id": "14" }),
                false,
            ),
        ] {
            let (mut of_hashes, mut of_objects) = (Totals::new(None), Totals::new(None));
            for day in days.as_array().unwrap() {
                of_hashes.add_hash(&Vec::from_iter(day.as_object().unwrap().clone()), &decoder());
                of_objects.add("", day, &decoder());
            }
            assert_eq!(
                (Json::from_iter(of_hashes.values()), of_hashes.left_out),
                (expected.clone(), 0)
            );
            if holds_for_objects {
                assert_eq!(of_objects.values().next().unwrap().1, expected);
            }
        }
    }

    #[test]
    fn numbers_are_added_wherever_they_lie_and_names_are_not() {
        let day = |total| json!({ "id": 7, "name": "101", "site": "N", "sales": { "total": total }, "tags": [1] });
        let both =
            json!({ "id": 7, "name": "101", "site": "N", "sales": { "total": "5" }, "tags": null });
        for (show, days, expected, left_out) in [
            (None, json!(["0.1", "0.2", "19.90"]), json!("20.20"), 0),
            (None, json!([["java.lang.Long", 7], null, "1,000"]), json!("1007"), 0),
            (None, json!(["900 W", "1 kW"]), json!("1900 W"), 0),
            (None, json!(["1 kW", "2 kg", "3 kg"]), json!(null), 1),
            (None, json!(["n/a", 2, "n/a", 3]), json!("5"), 2),
            (None, json!(["open", "shut"]), json!("shut"), 0),
            (None, json!([day(2), day(3)]), both, 0),
            (Some(Show::Mean), json!([1, 2, 6]), json!(3.0), 0),
            (Some(Show::Mean), json!(["1 kW", "2 kW"]), json!("1.5 kW"), 0),
            (Some(Show::Min), json!(["10", "9.50", 11]), json!("9.50"), 0),
            (Some(Show::Max), json!(["10", "9.50", 11]), json!(11), 0),
        ] {
            let mut totals = Totals::new(show);
            days.as_array().unwrap().iter().for_each(|value| totals.add("", value, &decoder()));
            assert_eq!(
                (totals.values().next().unwrap().1, totals.left_out),
                (expected, left_out),
                "{days}"
            );
        }
    }

    #[test]
    fn a_year_of_decimals_adds_up_as_whole_cents_do() {
        let mut random = fastrand::Rng::with_seed(29);
        let text = |cents: u64| Json::from(format!("{}.{:02}", cents / 100, cents % 100));
        for _ in 0..20 {
            let days = Vec::from_iter((0..366).map(|_| random.u64(..10_000_000_000)));
            let mut totals = Totals::new(None);
            days.iter().for_each(|cents| totals.add("", &text(*cents), &decoder()));
            assert_eq!(totals.values().next().unwrap().1, text(days.iter().sum()));
        }
    }
}

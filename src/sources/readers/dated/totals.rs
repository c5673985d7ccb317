//! Adds up what several dates' keys hold under the same name.

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::base::calendar::Show;
use crate::base::message;
use crate::decode::untyped;
use crate::rows::{Quantity, Reduce, Style, as_written, is_id, number_in, reduce};
use crate::sources::{MAX_ROWS, Part};
use crate::store::{Cause, Error};

/// Fields that say which thing an object is, even with a number.
const NAMING_FIELDS: [&str; 3] = ["name", "label", "title"];

/// The sum, mean, least or greatest of each name's values.
#[derive(Clone)]
pub struct Totals {
    how: Reduce,
    by_name: IndexMap<String, Tally>,
    /// How many values were no numbers, though others in their place were.
    left_out: usize,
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
        Self { how, by_name: IndexMap::new(), left_out: 0 }
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn is_a_sum(&self) -> bool {
        self.how == Reduce::Sum
    }

    /// The dates come in their order.
    pub fn add(&mut self, name: &str, value: &Json) {
        let tally = self.by_name.entry(name.to_owned()).or_default();
        self.left_out += tally.add(value, self.how);
    }

    /// Each name with its total, in the order in which they first came.
    pub fn values(&self) -> impl Iterator<Item = (&str, Json)> {
        self.by_name.iter().map(|(name, tally)| (&name[..], tally.value(self.how)))
    }

    pub fn note_left_out(&self, part: &mut Part) {
        if self.left_out > 0 {
            let reason = || message!("some of the period's values cannot be added to the others");
            part.note_unreadable(self.left_out, reason);
        }
    }
}

impl Tally {
    /// Returns how many values it had to leave out.
    fn add(&mut self, value: &Json, how: Reduce) -> usize {
        let value = untyped(value);
        let is_number = number_in(value).is_some();
        match (&mut *self, value) {
            (_, Json::Null) | (Self::Unaddable, _) => {}
            (Self::Nothing, Json::Array(_)) => *self = Self::Unaddable,
            (Self::Nothing, Json::Object(_)) => {
                *self = Self::Fields(IndexMap::new());
                return self.add(value, how);
            }
            (Self::Fields(tallies), Json::Object(fields)) => {
                let add = |(name, cell): (&String, &Json)| {
                    let tally = tallies.entry(name.clone()).or_default();
                    if is_id(name) || NAMING_FIELDS.contains(&&name[..]) {
                        *tally = Self::Text(cell.clone());
                        return 0;
                    }
                    tally.add(cell, how)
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
            Self::Numbers { total: value, .. } | Self::Text(value) => value.clone(),
            Self::Fields(tallies) => Json::Object(
                tallies.iter().map(|(name, tally)| (name.clone(), tally.value(how))).collect(),
            ),
        }
    }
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
            days.as_array().unwrap().iter().for_each(|value| totals.add("", value));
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
            days.iter().for_each(|cents| totals.add("", &text(*cents)));
            assert_eq!(totals.values().next().unwrap().1, text(days.iter().sum()));
        }
    }
}

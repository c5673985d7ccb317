//! The `sort` step, which orders numbers by size, dates by the calendar and names as people would.

use std::{cmp::Ordering, sync::Arc};

use serde::Deserialize;
use serde_json::Value as Json;

use super::reduce::smallest_unit;
use super::{Field, Quantity, Row, Rows, calendar_order, text_of};
use crate::base::natural_order;

/// The `sort` setting: a field, with `-` before it for the highest first.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Sort {
    pub field: Field,
    pub descends: bool,
}

/// A row with what it is sorted by: a number, or else its text.
struct Keyed<'a> {
    is_missing: bool,
    number: Option<f64>,
    text: Option<Vec<u8>>,
    row: &'a Arc<Row>,
}

impl Sort {
    /// Numbers come before text, and rows without the field come last, in either direction.
    pub(super) fn applied_to(&self, rows: Rows) -> Rows {
        let cells: Vec<_> = rows.iter().map(|row| row.get(&self.field)).collect();
        let numbers = numbers_to_sort_by(&cells);
        let mut keyed = Vec::with_capacity(rows.len());
        for ((row, cell), number) in rows.iter().zip(cells).zip(numbers) {
            let text =
                cell.filter(|_| number.is_none()).map(|cell| natural_order(&text_of(cell)).0);
            keyed.push(Keyed { is_missing: cell.is_none(), number, text, row });
        }
        keyed.sort_by(|a, b| {
            let by_kind =
                a.is_missing.cmp(&b.is_missing).then(a.text.is_some().cmp(&b.text.is_some()));
            let by_number = a.number.partial_cmp(&b.number).unwrap_or(Ordering::Equal);
            let by_value = by_number.then(a.text.cmp(&b.text));
            by_kind.then(if self.descends { by_value.reverse() } else { by_value })
        });
        keyed.into_iter().map(|keyed| keyed.row.clone()).collect()
    }
}

/// Each cell's number, if it is to be sorted as one.
fn numbers_to_sort_by(cells: &[Option<&Json>]) -> Vec<Option<f64>> {
    let texts = cells.iter().flatten().map(|cell| text_of(cell));
    if let Some(order) = calendar_order(texts) {
        let present: Vec<_> = (0..cells.len()).filter(|at| cells[*at].is_some()).collect();
        let mut ranks = vec![None; cells.len()];
        for (rank, index) in order.into_iter().enumerate() {
            ranks[present[index]] = Some(rank as f64);
        }
        return ranks;
    }
    let quantities: Vec<_> = cells.iter().map(|cell| Quantity::of((*cell)?)).collect();
    let Some(common) = smallest_unit(quantities.iter().flatten().copied()) else {
        return vec![None; cells.len()];
    };
    // Beside `2F` or `3B`, `3A` is a name too, and no current.
    let is_a_code = |(cell, quantity): (&Option<&Json>, &Option<Quantity>)| match quantity {
        Some(quantity) => quantity.number_like(&common).is_none(),
        None => {
            let text = cell.and_then(Json::as_str).unwrap_or_default();
            common.may_be_a_code() && text.starts_with(|c: char| c.is_ascii_digit())
        }
    };
    let holds_codes = cells.iter().zip(&quantities).any(is_a_code);
    let number = |quantity: Option<Quantity>| {
        quantity.filter(|quantity| !holds_codes || quantity.is_bare())?.number_like(&common)
    };
    quantities.into_iter().map(number).collect()
}

impl From<String> for Sort {
    fn from(text: String) -> Self {
        let text = text.trim();
        let field = text.strip_prefix(['-', '+']).unwrap_or(text).trim().into();
        Self { field, descends: text.starts_with('-') }
    }
}

crate::base::schema::schemas! {
    Sort: { "type": "string", "format": "sort" },
}

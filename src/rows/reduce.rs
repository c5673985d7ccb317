//! The `reduce` step: sums, averages and extremes of cells that may be written in different units.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::number::{as_written, decimals_in, number_in, plain, rounded};
use super::{Quantity, Style};

const MAX_SUM_DECIMALS: usize = 10;

/// How the values of several rows become one.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reduce {
    Sum,
    #[serde(alias = "average", alias = "mean")]
    Avg,
    Min,
    Max,
    Count,
}

/// Makes one value of several. It is in the style's unit, or else in that of its parts, and a sum
/// has as many decimals as they do. Cells with no number give null, and never 0. So do cells that
/// measure different things.
pub fn reduce(how: Reduce, cells: &[Option<&Json>], style: &Style) -> Json {
    match in_unit_of(style, cells) {
        Some(converted) => reduce_as_written(how, &Vec::from_iter(converted.iter().map(Some))),
        None => reduce_as_written(how, cells),
    }
}

/// The cells' numbers as bare digits in the style's unit. `None` if they need no converting, or if
/// one cannot be converted.
fn in_unit_of(style: &Style, cells: &[Option<&Json>]) -> Option<Vec<Json>> {
    style.target_unit()?;
    let is_worded = |cell: &&Json| Quantity::of(cell).is_some_and(|quantity| !quantity.is_bare());
    if !cells.iter().flatten().any(is_worded) {
        return None;
    }
    let converted = |cell: &Option<&Json>| match cell {
        Some(cell) if is_worded(cell) => {
            let number = style.number(cell)?;
            let is_unchanged = number_in(cell) == Some(number);
            let digits =
                if is_unchanged { rounded(number, decimals_in(cell)) } else { plain(number) };
            Some(digits.into())
        }
        other => Some(other.cloned().unwrap_or_default()),
    };
    cells.iter().map(converted).collect()
}

fn reduce_as_written(how: Reduce, cells: &[Option<&Json>]) -> Json {
    match how {
        Reduce::Count => return cells.len().into(),
        Reduce::Sum if cells.is_empty() => return 0.into(),
        _ => {}
    }
    let quantities =
        || cells.iter().flatten().filter_map(|cell| Some((Quantity::of(cell)?, *cell)));
    let Some(common) = smallest_unit(quantities().map(|(quantity, _)| quantity)) else {
        return Json::Null;
    };
    let numbers = quantities().map(|(quantity, cell)| Some((quantity.number_like(&common)?, cell)));
    let Some(numbers) = numbers.collect::<Option<Vec<_>>>() else { return Json::Null };
    let sum: f64 = numbers.iter().map(|(number, _)| number).sum();
    let by_size = |a: &&(f64, &Json), b: &&(f64, &Json)| a.0.total_cmp(&b.0);
    match how {
        Reduce::Min => numbers.iter().min_by(by_size).map(|(_, cell)| (*cell).clone()).into(),
        Reduce::Max => numbers.iter().max_by(by_size).map(|(_, cell)| (*cell).clone()).into(),
        Reduce::Avg => {
            let mean = Json::from(sum / numbers.len() as f64);
            let digits = as_written(&mean).filter(|_| !common.unit.is_empty());
            digits.map_or(mean, |digits| common.with_digits(&digits).into())
        }
        Reduce::Sum | Reduce::Count => {
            let decimals = numbers.iter().map(|(_, cell)| decimals_in(cell)).max().unwrap_or(0);
            common.with_digits(&rounded(sum, decimals.min(MAX_SUM_DECIMALS))).into()
        }
    }
}

/// One that has the smallest unit among them, in which the others lose no digits.
pub(super) fn smallest_unit<'a>(
    quantities: impl Iterator<Item = Quantity<'a>>,
) -> Option<Quantity<'a>> {
    quantities.reduce(|smallest, next| {
        let size = Quantity { number: 1.0, ..next }.number_like(&smallest);
        if smallest.unit.is_empty() || size.is_some_and(|size| size < 1.0) {
            next
        } else {
            smallest
        }
    })
}

//! The steps that reshape rows: `where`, `by` with `reduce`, `sort` and `limit`.

use std::collections::{BTreeMap, HashMap};
use std::{cmp::Ordering, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::number::{as_written, decimals_in, number_in, plain, rounded};
use super::wanted::Condition;
use super::{Field, Quantity, Row, Rows, Style, calendar_order, text_of};
use crate::base::{Several, Within, message, natural_order};

const MAX_SUM_DECIMALS: usize = 10;
/// A device may be in several groups. `group` is the first, and `where` and `by` know them all.
pub(super) const ALL_GROUPS: &str = "@groups";

pub type Filter = BTreeMap<String, Several<Condition>>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Steps {
    #[serde(rename = "where")]
    pub filter: Filter,
    pub by: Option<Field>,
    pub reduce: Option<Reduce>,
    pub sort: Option<Sort>,
    pub limit: Option<Within<1, 50_000>>,
}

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

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Sort {
    pub field: Field,
    pub descends: bool,
}

pub struct Outcome {
    pub rows: Rows,
    pub past_limit: Rows,
    /// How many there were before `limit`.
    pub total: usize,
    /// Rows that `reduce` left out, since they have no number.
    pub lacking: Rows,
}

impl Steps {
    /// `style` gives the unit that a total is worked out in.
    pub fn apply(&self, rows: &[Arc<Row>], field: &Field, style: &Style) -> Outcome {
        let is_kept = keeps(&self.filter);
        let (mut rows, mut lacking): (Rows, _) =
            (rows.iter().filter(|row| is_kept(row)).cloned().collect(), Rows::new());
        if let Some(how) = self.reduce {
            let is_lacking = |row: &&Arc<Row>| row.get(field).and_then(number_in).is_none();
            if how != Reduce::Count {
                lacking = rows.iter().filter(is_lacking).cloned().collect();
            }
            rows = self.grouped(&rows, how, field, style);
        }
        if let Some(sort) = &self.sort {
            rows = sort.applied_to(rows);
        }
        let total = rows.len();
        let past_limit = rows.split_off(self.limit.map_or(total, |limit| limit.0.min(total)));
        Outcome { rows, past_limit, total, lacking }
    }

    /// Groups come in the order of their first rows.
    fn grouped(&self, rows: &Rows, how: Reduce, field: &Field, style: &Style) -> Rows {
        let reduced = |cells: &[Option<&Json>]| {
            let result = reduce(how, cells, style);
            [("value".to_owned(), result.clone()), (format!("@{field}"), result)]
        };
        let Some(by) = &self.by else {
            let cells: Vec<_> = rows.iter().map(|row| row.get(field)).collect();
            return vec![Row::of_fields(reduced(&cells)).into()];
        };
        let mut places = HashMap::new();
        let mut groups = Vec::<(Json, Vec<_>)>::new();
        let several = by.name().eq_ignore_ascii_case("group").then(|| Field::from(ALL_GROUPS));
        let asked = self.filter.iter().find(|(name, _)| name.eq_ignore_ascii_case("group"));
        let is_asked = |group: &&Json| {
            asked.is_none_or(|(_, any)| any.0.iter().any(|wanted| wanted.matches(group)))
        };
        for row in rows {
            let all = several.as_ref().and_then(|field| row.get(field)?.as_array());
            let own = all.is_none().then(|| row.get(by).unwrap_or(&Json::Null));
            for group in all.into_iter().flatten().filter(is_asked).chain(own) {
                let place = *places.entry(text_of(group)).or_insert_with(|| {
                    groups.push((group.clone(), Vec::new()));
                    groups.len() - 1
                });
                groups[place].1.push(row.get(field));
            }
        }
        let row = |(group, cells): (Json, Vec<_>)| {
            let names = [("name".to_owned(), group.clone()), (format!("@{by}"), group)];
            Arc::new(Row::of_fields(names.into_iter().chain(reduced(&cells))))
        };
        groups.into_iter().map(row).collect()
    }
}

pub fn keeps(filter: &Filter) -> impl Fn(&Row) -> bool + use<'_> {
    let with_field = |(name, any): (&String, _)| {
        let others = name.eq_ignore_ascii_case("group").then(|| Field::from(ALL_GROUPS));
        (Field::from(&name[..]), others, any)
    };
    let filter: Vec<(_, _, &Several<Condition>)> = filter.iter().map(with_field).collect();
    move |row| {
        filter.iter().all(|(field, others, any)| {
            let others = others.as_ref().and_then(|field| row.get(field)?.as_array());
            let mut cells = row.get(field).into_iter().chain(others.into_iter().flatten());
            cells.any(|cell| any.0.iter().any(|wanted| wanted.matches(cell)))
        })
    }
}

/// Reads a `where` for rows whose fields are known beforehand.
pub fn filter_on<'de, D: Deserializer<'de>>(
    fields: &'static [&str],
    input: D,
) -> Result<Filter, D::Error> {
    let filter = Filter::deserialize(input)?;
    let is_unknown = |name: &&String| !fields.iter().any(|field| field.eq_ignore_ascii_case(name));
    match filter.keys().find(is_unknown) {
        Some(name) => Err(serde::de::Error::custom(message!(
            "`where` has no field `{name}` here: use {}",
            name,
            fields.join(", ")
        ))),
        None => Ok(filter),
    }
}

/// A total is in the style's unit, or else in that of its parts, and a sum has as many decimals as
/// they do. Cells with no number give null, and never 0. So do cells that measure different things.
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
fn smallest_unit<'a>(quantities: impl Iterator<Item = Quantity<'a>>) -> Option<Quantity<'a>> {
    quantities.reduce(|smallest, next| {
        let size = Quantity { number: 1.0, ..next }.number_like(&smallest);
        if smallest.unit.is_empty() || size.is_some_and(|size| size < 1.0) {
            next
        } else {
            smallest
        }
    })
}

impl Sort {
    /// Numbers come before text, and rows without the field come last, in either direction.
    fn applied_to(&self, rows: Rows) -> Rows {
        let cells: Vec<_> = rows.iter().map(|row| row.get(&self.field)).collect();
        let numbers = numbers_to_sort_by(&cells);
        let keyed = |((row, cell), number): ((&Arc<Row>, Option<&Json>), Option<f64>)| {
            let text =
                cell.filter(|_| number.is_none()).map(|cell| natural_order(&text_of(cell)).0);
            ((cell.is_none(), text.is_some()), number, text, row.clone())
        };
        let mut keyed: Vec<_> = rows.iter().zip(cells).zip(numbers).map(keyed).collect();
        keyed.sort_by(|a, b| {
            let order = a.1.partial_cmp(&b.1).unwrap_or(Ordering::Equal).then(a.2.cmp(&b.2));
            a.0.cmp(&b.0).then(if self.descends { order.reverse() } else { order })
        });
        keyed.into_iter().map(|(.., row)| row).collect()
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn steps_run_in_their_order() {
        let rows = [
            json!({ "name": "m10", "site": "North", "kw": "1.10", "on": true }),
            json!({ "name": "m9", "site": "South", "kw": "-2", "on": 0 }),
            json!({ "name": "M1", "site": "North", "kw": "0.2", "on": "1" }),
            json!({ "name": "x", "site": "Yard", "kw": "n/a" }),
            json!({ "name": "y", "kw": 30 }),
        ]
        .map(|row| Arc::new(Row::of(row)));
        for (settings, expected, lacking) in [
            ("", "m10=1.10 m9=-2 M1=0.2 x=n/a y=30", 0),
            ("where.site = 'north'", "m10=1.10 M1=0.2", 0),
            ("where = { site = ['S*', 'Y*'], name = 'm*' }", "m9=-2", 0),
            ("where.on = 1", "m10=1.10 M1=0.2", 0),
            ("where.on = false", "m9=-2", 0),
            ("where.kw = 1.1", "m10=1.10", 0),
            ("where.kw = '> 1.1'", "y=30", 0),
            ("where.kw = ['<0', '>=1.1']", "m10=1.10 m9=-2 y=30", 0),
            ("where.name = 'm.'", "", 0),
            ("sort = 'name'\nlimit = 3", "M1=0.2 m9=-2 m10=1.10", 0),
            ("sort = '-kw'", "y=30 m10=1.10 M1=0.2 m9=-2 x=n/a", 0),
            ("sort = '-site'", "x=n/a m9=-2 m10=1.10 M1=0.2 y=30", 0),
            ("reduce = 'sum'", "=29.30", 1),
            ("reduce = 'sum'\nlimit = 1\nwhere.site = 'none'", "=0", 0),
            ("reduce = 'avg'\nwhere.site = 'none'", "=", 0),
            ("reduce = 'avg'\nwhere.name = ['m9', 'y']", "=14.0", 0),
            ("reduce = 'min'", "=-2", 1),
            ("reduce = 'count'", "=5", 0),
            ("by = 'site'\nreduce = 'sum'", "North=1.30 South=-2 Yard= =30", 1),
            ("by = 'site'\nreduce = 'max'\nsort = '-value'\nlimit = 2", "=30 North=1.10", 1),
            ("by = 'site'\nreduce = 'count'\nsort = '-site'\nlimit = 1", "Yard=1", 0),
        ] {
            let outcome = toml::from_str::<Steps>(settings).unwrap().apply(
                &rows,
                &"kw".into(),
                &Style::default(),
            );
            let cell = |row: &Row, name: &str| {
                row.get(&name.into()).map(text_of).unwrap_or_default().into_owned()
            };
            let pairs =
                outcome.rows.iter().map(|row| format!("{}={}", cell(row, "name"), cell(row, "kw")));
            assert_eq!(
                (&Vec::from_iter(pairs).join(" ")[..], outcome.lacking.len()),
                (expected, lacking),
                "{settings}"
            );
        }
    }
}

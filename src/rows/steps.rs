//! The steps that reshape rows: `where`, `by` with `reduce`, `sort` and `limit`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::condition::{Condition, Now};
use super::sort::Sort;
use super::{Field, Reduce, Row, Rows, Style, number_in, reduce, text_of};
use crate::base::{Several, Within, message};

/// A device may be in several groups. `group` is the first, and `where` and `by` know them all.
pub(super) const ALL_GROUPS: &str = "@groups";

/// The `where` setting: for each field, the conditions of which one must hold.
pub type Filter = BTreeMap<String, Several<Condition>>;

/// The steps that reshape a panel's rows. They run in the order `where`, `by` with `reduce`,
/// `sort`, `limit`.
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

/// What the steps work on, beside the rows.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The field that `reduce` makes the `value` of.
    pub field: &'a Field,
    /// More fields that it totals, each under its own name. `field` may be among them.
    pub others: &'a [Field],
    /// It gives the unit that a total is worked out in.
    pub style: &'a Style,
    pub now: Now<'a>,
}

/// The rows that the steps gave, and those that they left out.
pub struct Outcome {
    pub rows: Rows,
    pub past_limit: Rows,
    /// How many there were before `limit`.
    pub total: usize,
    /// Rows that `reduce` left out, since they have no number.
    pub lacking: Rows,
}

impl Steps {
    pub fn apply(&self, rows: &[Arc<Row>], subject: Subject) -> Outcome {
        let field = subject.field;
        let is_kept = keeps(&self.filter, subject.now);
        let mut rows: Rows = rows.iter().filter(|row| is_kept(row)).cloned().collect();
        let mut lacking = Rows::new();
        if let Some(how) = self.reduce {
            let is_lacking = |row: &&Arc<Row>| row.get(field).and_then(number_in).is_none();
            if how != Reduce::Count {
                lacking = rows.iter().filter(is_lacking).cloned().collect();
            }
            rows = self.grouped(&rows, how, subject);
        }
        if let Some(sort) = &self.sort {
            rows = sort.applied_to(rows);
        }
        let total = rows.len();
        let past_limit = rows.split_off(self.limit.map_or(total, |limit| limit.0.min(total)));
        Outcome { rows, past_limit, total, lacking }
    }

    /// Groups come in the order of their first rows.
    fn grouped(&self, rows: &Rows, how: Reduce, subject: Subject) -> Rows {
        let reduced = |rows: &[&Row]| subject.totals(how, rows);
        let Some(by) = &self.by else {
            let rows = Vec::from_iter(rows.iter().map(|row| &**row));
            return vec![Row::of_fields(reduced(&rows)).into()];
        };
        let mut places = HashMap::new();
        let mut groups = Vec::<(Json, Vec<_>)>::new();
        let several = by.name().eq_ignore_ascii_case("group").then(|| Field::from(ALL_GROUPS));
        let asked = self.filter.iter().find(|(name, _)| name.eq_ignore_ascii_case("group"));
        let is_asked = |group: &&Json| {
            asked.is_none_or(|(_, any)| any.0.iter().any(|condition| condition.matches(group)))
        };
        for row in rows {
            let all = several.as_ref().and_then(|field| row.get(field)?.as_array());
            let own = all.is_none().then(|| row.get(by).unwrap_or(&Json::Null));
            for group in all.into_iter().flatten().filter(is_asked).chain(own) {
                let place = *places.entry(text_of(group)).or_insert_with(|| {
                    groups.push((group.clone(), Vec::new()));
                    groups.len() - 1
                });
                groups[place].1.push(&**row);
            }
        }
        let row = |(group, rows): (Json, Vec<_>)| {
            let names = [("name".to_owned(), group.clone()), (format!("@{by}"), group)];
            Arc::new(Row::of_fields(names.into_iter().chain(reduced(&rows))))
        };
        groups.into_iter().map(row).collect()
    }
}

impl Subject<'_> {
    /// The fields of the one row that `reduce` makes of these.
    fn totals(&self, how: Reduce, rows: &[&Row]) -> Vec<(String, Json)> {
        let total = |field: &Field, style: &Style| {
            reduce(how, &Vec::from_iter(rows.iter().map(|row| row.get(field))), style)
        };
        let field = self.field;
        let value = total(field, self.style);
        let is_named = how != Reduce::Count && self.others.contains(field);
        let names = match is_named {
            true => [field.to_string(), "@value".to_owned()],
            false => ["value".to_owned(), format!("@{field}")],
        };
        let others = self.others.iter().filter(|other| how != Reduce::Count && *other != field);
        // A total that is of fewer rows than the value is no match for it.
        let has_number = |row: &Row, field| row.get(field).and_then(number_in).is_some();
        let others = others.map(|other| {
            let is_whole = rows.iter().all(|row| has_number(row, other) || !has_number(row, field));
            (other.to_string(), if is_whole { total(other, &Style::default()) } else { Json::Null })
        });
        names.into_iter().map(|name| (name, value.clone())).chain(others).collect()
    }
}

/// A test for whether a row passes the filter.
pub fn keeps<'a>(filter: &'a Filter, now: Now<'a>) -> impl Fn(&Row) -> bool + use<'a> {
    let with_field = |(name, any): (&String, _)| {
        let others = name.eq_ignore_ascii_case("group").then(|| Field::from(ALL_GROUPS));
        (Field::from(&name[..]), others, any)
    };
    let filter: Vec<(_, _, &Several<Condition>)> = filter.iter().map(with_field).collect();
    move |row| {
        filter.iter().all(|(field, others, any)| {
            let others = others.as_ref().and_then(|field| row.get(field)?.as_array());
            let mut cells = row.get(field).into_iter().chain(others.into_iter().flatten());
            cells.any(|cell| any.0.iter().any(|condition| condition.holds(cell, now)))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decode::Decoder;

    #[test]
    fn steps_run_in_their_order() {
        let rows = [
            json!({ "name": "m10", "site": "North", "kw": "1.10", "on": true, "at": 1_800_000_002 }),
            json!({ "name": "m9", "site": "South", "kw": "-2", "on": 0, "at": "2027-01-15 07:55:00" }),
            json!({ "name": "M1", "site": "North", "kw": "0.2", "on": "1", "at": "2027-01-15 07:54:59" }),
            json!({ "name": "x", "site": "Yard", "kw": "n/a", "at": "2027-01-15 15:58:00" }),
            json!({ "name": "y", "kw": 30 }),
        ]
        .map(|row| Arc::new(Row::of(row)));
        let zone = jiff::tz::TimeZone::UTC;
        let decoder = &Decoder { zone, mappings: Vec::new(), filter: Default::default() };
        let now = Now { at: 1_800_000_000_000, decoder };
        let subject = Subject { field: &"kw".into(), others: &[], style: &Style::default(), now };
        for (settings, expected, lacking) in [
            ("where.at = 'last 5m'", "m10=1.10 m9=-2", 0),
            ("where.at = 'Within 10 minutes'", "m10=1.10 m9=-2 M1=0.2", 0),
            ("where.at = '最近1分钟'", "m10=1.10", 0),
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
            let outcome = toml::from_str::<Steps>(settings).unwrap().apply(&rows, subject);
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

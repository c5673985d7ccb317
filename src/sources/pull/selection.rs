//! Finds the rows inside a reply without parsing them, and whether they are only a page of more.

use serde::de::IgnoredAny;
use serde_json::{Map, Value as Json, value::RawValue};

use crate::base::{Capped, CappedEntries, plain_name};
use crate::rows::{Field, bare_number_in, is_id};
use crate::store::lists::Shortfall;

/// An object with more entries than this is data, and no wrapper around it.
const MAX_WRAPPER_ENTRIES: usize = 1000;
const TOTALS: [&str; 10] = [
    "total",
    "totalcount",
    "totalelements",
    "totalrows",
    "totalrow",
    "totalrecords",
    "totalitems",
    "totalsize",
    "recordstotal",
    "count",
];
/// The objects in which some frameworks put the total, beside the rows.
const PAGE_NOTES: [&str; 5] = ["meta", "page", "pageinfo", "pagination", "paging"];
const PAGES: [&str; 8] =
    ["rows", "list", "records", "content", "items", "data", "result", "results"];

/// What lies at the place that `rows` names, as JSON.
#[derive(Debug, PartialEq)]
pub enum Selection<'a> {
    /// A null on the way there is an empty array, as services write one.
    Array {
        text: &'a str,
        shortfall: Option<Shortfall>,
    },
    One(&'a str),
    Missing,
}

/// An object whose values have not been parsed.
pub(super) struct Wrapper<'a>(pub Vec<(String, &'a RawValue)>);

impl<'a> Wrapper<'a> {
    pub fn of(json: &'a str) -> Option<Self> {
        let CappedEntries::<&RawValue, MAX_WRAPPER_ENTRIES>(entries) =
            serde_json::from_str(json).ok()?;
        Some(Self(entries))
    }

    /// The entry with exactly this name, or else with it in another letter case.
    fn get(&self, name: &str) -> Option<&'a str> {
        let exactly = self.0.iter().find(|(known, _)| known == name);
        let loosely = || self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        exactly.or_else(loosely).map(|(_, value)| value.get())
    }

    /// The entry with the first of these plain names that it has.
    pub fn any_of(&self, names: &[&str]) -> Option<&'a str> {
        let named = |name: &&str| self.0.iter().find(|(known, _)| plain_name(known) == *name);
        names.iter().find_map(named).map(|(_, value)| value.get())
    }

    /// The objects inside it that may tell of paging, such as `meta.pagination`.
    fn page_notes(&self) -> impl Iterator<Item = Self> {
        let inner = |wrapper: &Self| Self::of(wrapper.any_of(&PAGE_NOTES)?);
        std::iter::successors(inner(self), inner).take(2)
    }

    /// Java services often write a long as text.
    fn largest_of(&self, names: &[&str]) -> Option<u64> {
        names.iter().filter_map(|name| self.any_of(&[name])?.trim_matches('"').parse().ok()).max()
    }

    fn has_other_pages(&self) -> bool {
        self.largest_of(&["pages", "totalpages", "totalpage", "pagecount"]) > Some(1)
            || self.any_of(&["last", "islastpage"]) == Some("false")
            || self.any_of(&["hasnext", "hasnextpage", "hasmore"]) == Some("true")
    }
}

/// What the wrappers around some rows say of the rest.
#[derive(Default)]
struct Paging {
    total: Option<u64>,
    has_other_pages: bool,
}

impl Paging {
    /// A `count` may be that of the page alone, so the largest number is the total.
    fn add(&mut self, wrapper: &Wrapper) {
        self.total = self.total.max(wrapper.largest_of(&TOTALS));
        self.has_other_pages |= wrapper.has_other_pages();
    }

    fn shortfall_of(&self, array: &str) -> Option<Shortfall> {
        let of = self.total.filter(|total| *total > count_of(array));
        let counts_rows = of.is_some_and(|total| !is_sum_of_a_field(array, total));
        (self.has_other_pages || counts_rows).then_some(Shortfall { of })
    }
}

/// `json` is valid. `stated_total` is what a header says of it.
pub fn select<'a>(
    json: &'a str,
    rows_at: Option<&Field>,
    stated_total: Option<u64>,
) -> Selection<'a> {
    let steps = rows_at.map(Field::steps).unwrap_or_default();
    let mut text = json.trim();
    let mut paging = Paging::default();
    for step in &steps {
        if ["null", "[]"].contains(&text) {
            break;
        }
        if let Some(element) = step.parse().ok().and_then(|index| element_of(text, index)) {
            text = element;
            continue;
        }
        let Some(wrapper) = Wrapper::of(text) else { return Selection::Missing };
        let Some(inner) = wrapper.get(step) else { return Selection::Missing };
        let arrays = wrapper.0.iter().filter(|(_, value)| value.get().starts_with('[')).count();
        // Beside several arrays, a total is one of a dashboard's figures.
        if arrays <= 1 || PAGES.contains(&&*plain_name(step)) {
            paging.add(&wrapper);
            wrapper.page_notes().for_each(|note| paging.add(&note));
        } else {
            paging = Paging::default();
        }
        text = inner;
    }
    match text {
        "null" => Selection::Array { text: "[]", shortfall: None },
        _ if text.starts_with('[') => {
            paging.total = paging.total.max(stated_total);
            Selection::Array { text, shortfall: paging.shortfall_of(text) }
        }
        _ => Selection::One(text),
    }
}

fn element_of(array: &str, index: usize) -> Option<&str> {
    let Capped::<&RawValue, MAX_WRAPPER_ENTRIES>(elements) = serde_json::from_str(array).ok()?;
    elements.get(index).map(|element| element.get())
}

/// How many elements a JSON array has.
pub fn count_of(array: &str) -> u64 {
    serde_json::from_str::<Vec<IgnoredAny>>(array).map_or(0, |elements| elements.len() as u64)
}

/// In `{"total": 9, "list": [{"n": 4}, {"n": 5}]}` the total counts no rows.
fn is_sum_of_a_field(array: &str, total: u64) -> bool {
    const MOST_BYTES: usize = 256 << 10;
    if array.len() > MOST_BYTES {
        return false;
    }
    let rows: Vec<Json> = serde_json::from_str(array).unwrap_or_default();
    let sum_of = |cell_of: &dyn Fn(&Json) -> &Json| {
        rows.iter().filter_map(|row| bare_number_in(cell_of(row))).sum::<f64>()
    };
    let names = rows.first().and_then(Json::as_object).into_iter().flat_map(Map::keys);
    let names = names.filter(|name| !is_id(name));
    let mut sums = names.map(|name| sum_of(&|row| &row[name])).chain([sum_of(&|row| row)]);
    sums.any(|sum| (sum - total as f64).abs() < 1e-6)
}

#[cfg(test)]
mod tests {
    use super::Selection::*;
    use super::*;

    #[test]
    fn rows_are_found_with_what_they_lack() {
        let whole = |text| Array { text, shortfall: None };
        let page = |text, of| Array { text, shortfall: Some(Shortfall { of: Some(of) }) };
        for (json, rows_at, expected) in [
            (" [1] ", None, whole("[1]")),
            (r#"{"a":1}"#, None, One(r#"{"a":1}"#)),
            (r#"{"data":{"list":[19.90]}}"#, Some("/data/list"), whole("[19.90]")),
            (r#"{"Data":{"list":[1]}}"#, Some("data.list"), whole("[1]")),
            (r#"{"data":null}"#, Some("/data/list"), whole("[]")),
            ("[]", Some("/data"), whole("[]")),
            (r#"{"data":{"a":[1]}}"#, Some("data"), One(r#"{"a":[1]}"#)),
            (r#"{"data":[1]}"#, Some("rows"), Missing),
            (r#"{"total":137,"rows":[{}]}"#, Some("rows"), page("[{}]", 137)),
            (r#"{"r":[{"total":9,"rows":[{}]}]}"#, Some("/r/0/rows"), page("[{}]", 9)),
            (r#"{"code":0,"count":137,"data":[{}]}"#, Some("data"), page("[{}]", 137)),
            (r#"{"total":4,"pages":4,"records":[4]}"#, Some("records"), page("[4]", 4)),
            (
                r#"{"content":[{}],"last":false}"#,
                Some("content"),
                Array { text: "[{}]", shortfall: Some(Shortfall { of: None }) },
            ),
            (r#"{"content":[{}],"last":true}"#, Some("content"), whole("[{}]")),
            (
                r#"{"count":1,"data":[{}],"meta":{"pagination":{"total":9}}}"#,
                Some("data"),
                page("[{}]", 9),
            ),
            (r#"{"total":9,"data":{"count":1,"list":[{}]}}"#, Some("data.list"), page("[{}]", 9)),
            (r#"{"total":9,"list":[{"id":9}]}"#, Some("list"), page(r#"[{"id":9}]"#, 9)),
            (r#"{"total":1,"rows":[{}]}"#, Some("rows"), whole("[{}]")),
            (r#"{"d":{"totalElements":"9","content":[]}}"#, Some("d.content"), page("[]", 9)),
            (r#"{"total_count":9,"d":{"orders":[{}]}}"#, Some("/d/orders"), page("[{}]", 9)),
            (r#"{"meta":{"total":9},"data":[{}]}"#, Some("data"), page("[{}]", 9)),
            (r#"{"total":9,"orders":[],"records":[{}]}"#, Some("records"), page("[{}]", 9)),
            (r#"{"total":9,"top":[{}],"days":[]}"#, Some("top"), whole("[{}]")),
            (
                r#"{"total":9,"list":[{"n":4},{"n":5}]}"#,
                Some("list"),
                whole(r#"[{"n":4},{"n":5}]"#),
            ),
            (r#"{"total":9.5,"list":[{}]}"#, Some("list"), whole("[{}]")),
        ] {
            assert_eq!(select(json, rows_at.map(Field::from).as_ref(), None), expected, "{json}");
        }
    }
}

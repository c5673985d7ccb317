//! Which panels would show some rows well.

use serde_json::{Value as Json, json};

use super::dates::today_in;
use super::names::{
    is_bookkeeping, is_category, is_personal, is_private, is_serial, looks_personal,
};
use super::numbers::{Meaning, NumberChoice, Subject};
use super::titles::title_of;
use crate::decode::Decoder;
use crate::rows::{Field, Shape, bare_number_in, number_in, text_of};
use crate::sources::WallSettings;
use crate::store::KeyType;
use crate::web::console::Place;
use crate::web::console::sample::RowSample;

const MAX_FIELDS: usize = 100;
const MAX_COLUMNS: usize = 5;
const MOST_BARS: u64 = 10;
const MAX_HEADLINES: usize = 6;
const SHORT_TEXT_CHARS: usize = 16;
const CELL_CHARS: usize = 60;

/// A sample's fields, by what they hold. None is private.
#[derive(Default)]
struct Fields {
    numbers: Vec<String>,
    times: Vec<String>,
    texts: Vec<String>,
    /// All of those, and serial numbers, in the rows' order.
    readable: Vec<String>,
    /// Of the readable ones.
    personal: Vec<String>,
}

impl Fields {
    fn of(sample: &RowSample, decoder: &Decoder) -> Self {
        let mut fields = Self::default();
        let mut names = Vec::<&String>::new();
        for (name, _) in sample.rows.iter().flat_map(|row| row.fields()) {
            if names.len() < MAX_FIELDS
                && !names.contains(&name)
                && !is_private(name)
                && !is_bookkeeping(name)
            {
                names.push(name);
            }
        }
        // Java frameworks put these before a row's own fields.
        names.sort_by_key(|name| {
            is_category(name) || ["create", "update"].iter().any(|start| name.starts_with(start))
        });
        for name in names {
            let field = Field::from(&name[..]);
            let cells: Vec<_> = sample
                .rows
                .iter()
                .filter_map(|row| row.get(&field))
                .filter(|cell| *cell != "")
                .collect();
            let mostly = |holds: &dyn Fn(&Json) -> bool| {
                cells.iter().filter(|cell| holds(cell)).count() * 4 >= cells.len() * 3
            };
            let is_short = |cell: &Json| {
                !cell.is_object()
                    && !cell.is_array()
                    && text_of(cell).chars().count() <= CELL_CHARS
                    && !text_of(cell).contains("://")
            };
            if cells.len() * 2 < sample.rows.len() || !mostly(&is_short) {
                continue;
            }
            fields.readable.push(name.clone());
            let kind = match () {
                () if is_personal(name)
                    || cells.iter().any(|cell| looks_personal(&text_of(cell))) =>
                {
                    &mut fields.personal
                }
                () if is_serial(name) => continue,
                () if mostly(&|cell| is_time(cell, decoder)) => &mut fields.times,
                () if name != "name" && !is_category(name) && mostly(&is_number) => {
                    &mut fields.numbers
                }
                () => &mut fields.texts,
            };
            kind.push(name.clone());
        }
        fields
    }

    fn table(&self) -> Json {
        let is_personal = |name: &String| self.personal.contains(name);
        let column = |name: &String| match () {
            () if is_personal(name) => {
                json!({ "field": name, "heading": title_of(name), "format": "mask" })
            }
            () => json!({ "field": name, "heading": title_of(name) }),
        };
        let mut shown: Vec<_> = self.readable.iter().collect();
        if shown.iter().filter(|name| !is_personal(name)).count() >= 3 {
            shown.retain(|name| !is_personal(name));
        }
        shown.sort_by_key(|name| {
            (!["name", "title"].contains(&&name[..]), is_serial(name) && !is_personal(name))
        });
        if let Some(place) = shown.iter().position(|name| self.times.first() == Some(name)) {
            shown.swap(place, place.min(MAX_COLUMNS - 1));
        }
        match shown[..] {
            [] => json!({ "kind": "table" }),
            _ => {
                json!({ "kind": "table", "columns": Vec::from_iter(shown.into_iter().take(MAX_COLUMNS).map(column)) })
            }
        }
    }
}

/// A switch reads as 0 or 1, and is no measure.
fn is_number(cell: &Json) -> bool {
    bare_number_in(cell).is_some() && text_of(cell).contains(|c: char| c.is_ascii_digit())
}

/// A plain number counts only between 2014 and 2049, since a total may have ten digits too.
fn is_time(cell: &Json, decoder: &Decoder) -> bool {
    let at = decoder.time_or_date(cell);
    at.is_some_and(|at| {
        number_in(cell).is_none() || (1_400_000_000_000..2_500_000_000_000).contains(&at)
    })
}

/// The fields of one object or small hash that would each make a headline number.
pub fn headline_fields(sample: &RowSample, decoder: &Decoder) -> Vec<String> {
    if sample.is_one_record() && sample.rows.iter().all(|row| row.shape == Shape::Object) {
        return Fields::of(sample, decoder).numbers;
    }
    let entries = sample
        .rows
        .iter()
        .filter_map(|row| Some((text_of(row.get(&"name".into())?), row.get(&"value".into())?)));
    let entries: Vec<_> = entries.filter(|_| sample.holds == Some(KeyType::Hash)).collect();
    // A program names its measures, and people name the things that are compared.
    let is_identifier = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && !name.ends_with(|c: char| c.is_ascii_digit())
            && !name.contains(' ')
    };
    let is_measure = |(name, cell): &&(std::borrow::Cow<str>, &Json)| {
        let is_hidden = is_private(name) || looks_personal(&text_of(cell));
        is_number(cell) && !is_time(cell, decoder) && !is_serial(name) && !is_hidden
    };
    let measures: Vec<_> =
        entries.iter().filter(is_measure).map(|(name, _)| name.to_string()).collect();
    let is_mixed = measures.len() * 4 < entries.len() * 3;
    let are_measures =
        measures.iter().filter(|name| is_identifier(name)).count() * 2 > measures.len();
    if (is_mixed || are_measures || measures.len() == 1) && measures.len() <= MAX_HEADLINES {
        measures
    } else {
        Vec::new()
    }
}

/// What could be made of a source.
pub struct Fitting {
    /// Without their source, the best first.
    pub panels: Vec<Json>,
    /// What a panel of one number could show, the likeliest first.
    pub numbers: Vec<NumberChoice>,
}

impl Fitting {
    pub fn of(place: &Place, sample: &RowSample, settings: &WallSettings) -> Self {
        let decoder = &settings.rules.decoder;
        let fields = Fields::of(sample, decoder);
        let subject = Subject {
            place,
            sample,
            catalog: &settings.rules.catalog,
            today: today_in(settings),
            headlines: &headline_fields(sample, decoder),
            numeric: &fields.numbers,
        };
        // A total of one page would be refused, and parallel arrays are no rows until they are named.
        let has_numbers = sample.shortfall.is_none() && !sample.is_from_parallel_arrays;
        let numbers = if has_numbers { subject.choices() } else { Vec::new() };
        let panels = match place.metric {
            Some(_) => for_metric(&numbers),
            None => fitting_panels(sample, &fields, &numbers, decoder),
        };
        Self { panels, numbers }
    }
}

/// A stat, a gauge and a chart of the likeliest number.
fn of_one_number(numbers: &[NumberChoice]) -> impl Iterator<Item = Json> {
    ["stat", "gauge", "chart"].into_iter().filter_map(|kind| numbers.first()?.panel(kind))
}

fn for_metric(numbers: &[NumberChoice]) -> Vec<Json> {
    let is_meter = numbers.first().is_some_and(|best| best.meaning == Meaning::RiseToday);
    let mut bars = json!({ "kind": "bars", "sort": "-value", "limit": MOST_BARS });
    let mut table = json!({ "kind": "table", "columns": ["name", "value", "unit"] });
    if is_meter {
        bars["field"] = "today".into();
        bars["sort"] = "-today".into();
        table["columns"] = json!(["name", "today", "value", "unit"]);
    }
    let others = [table, json!({ "kind": "plan" })];
    [bars].into_iter().chain(of_one_number(numbers)).chain(others).collect()
}

fn fitting_panels(
    sample: &RowSample,
    fields: &Fields,
    numbers: &[NumberChoice],
    decoder: &Decoder,
) -> Vec<Json> {
    let kind = |kind: &str| json!({ "kind": kind });
    let Some(first) = sample.rows.first() else { return vec![kind("table"), kind("stat")] };
    if sample.is_from_parallel_arrays {
        return for_parallel_arrays(fields);
    }
    if sample.is_one_value && first.shape == Shape::Bare {
        return match first.get(&"value".into()).unwrap_or(&Json::Null) {
            cell if is_time(cell, decoder) => vec![json!({ "kind": "stat", "format": "datetime" })],
            _ if !numbers.is_empty() => of_one_number(numbers).collect(),
            cell if text_of(cell).chars().count() <= SHORT_TEXT_CHARS => {
                vec![kind("stat"), kind("notice")]
            }
            _ => vec![kind("notice")],
        };
    }
    let mut panels = Vec::new();
    if !headline_fields(sample, decoder).is_empty() {
        panels.extend(of_one_number(numbers));
    }
    if sample.is_one_record() {
        let measures = &fields.numbers[..fields.numbers.len().min(8)];
        let shares =
            ["bars", "donut", "radar"].into_iter().take(if measures.len() > 2 { 3 } else { 2 });
        panels.extend(
            shares
                .filter(|_| measures.len() > 1)
                .map(|kind| json!({ "kind": kind, "field": measures })),
        );
        panels.push(fields.table());
    } else {
        panels.extend(if sample.is_table || sample.is_pulled {
            for_result(sample, fields)
        } else {
            Vec::new()
        });
        panels.extend(for_collection(sample, fields, numbers));
    }
    // One row with words in it is more likely a list that is short today than a set of totals.
    if sample.is_one_record() && !sample.is_one_value && !fields.texts.is_empty() {
        panels.insert(0, fields.table());
    }
    if let Some(table) = table_of_impersonal_entries(sample) {
        panels
            .iter_mut()
            .filter(|panel| panel["kind"] == "table")
            .for_each(|panel| *panel = table.clone());
    }
    if sample.shortfall.is_some() {
        // A total of one page would be refused.
        panels.retain(|panel| panel["reduce"].is_null() && panel["kind"] != "donut");
    }
    let mut kinds = std::collections::HashSet::new();
    panels.retain(|panel| kinds.insert(panel["kind"].to_string()));
    panels
}

/// A hash's values are one column, so masking one phone number would mask every measure beside it.
fn table_of_impersonal_entries(sample: &RowSample) -> Option<Json> {
    let is_whole_hash =
        sample.holds == Some(KeyType::Hash) && sample.length == sample.rows.len() as u64;
    let mut names = Vec::new();
    let mut has_personal = false;
    for row in sample.rows.iter().filter(|_| is_whole_hash) {
        let name = text_of(row.get(&"name".into())?);
        let is_hidden = looks_personal(&text_of(row.get(&"value".into())?));
        has_personal |= is_hidden;
        if !(is_hidden || is_personal(&name) || is_private(&name) || looks_personal(&name)) {
            names.push(name);
        }
    }
    let is_mostly_impersonal = names.len() * 2 > sample.rows.len();
    (has_personal && is_mostly_impersonal)
        .then(|| json!({ "kind": "table", "where": { "name": names } }))
}

fn for_collection(sample: &RowSample, fields: &Fields, choices: &[NumberChoice]) -> Vec<Json> {
    let Fields { numbers, times, texts, readable, .. } = fields;
    let mut panels = Vec::new();
    let is_ranking = sample.holds == Some(KeyType::Zset);
    let value = numbers.iter().find(|name| *name == "value").or(numbers.first());
    let is_bare = sample.rows.iter().all(|row| row.shape == Shape::Bare);
    if is_bare && value.is_none() && times.is_empty() {
        panels.push(json!({ "kind": "notice" }));
    }
    if let Some(x) = times.first().filter(|_| value.is_some()) {
        let chart = json!({ "kind": "chart", "x": x, "field": &numbers[..numbers.len().min(3)] });
        panels.extend(if texts.is_empty() { vec![chart] } else { vec![fields.table(), chart] });
    }
    if readable.len() > 2 && !(is_ranking && value.is_some_and(|name| name == "value")) {
        panels.push(fields.table());
    }
    if let Some(field) =
        value.filter(|_| !texts.is_empty() || readable.iter().any(|name| name == "name"))
    {
        let with_field = |mut panel: Json| {
            if field != "value" {
                panel["field"] = field[..].into();
            }
            panel
        };
        let bars = if is_ranking {
            json!({ "kind": "bars", "limit": MOST_BARS })
        } else {
            json!({ "kind": "bars", "sort": format!("-{field}"), "limit": MOST_BARS })
        };
        let mut shares = vec![bars, json!({ "kind": "donut" })];
        // Counts are shares of a whole. Temperatures are not.
        let mut numbers =
            sample.rows.iter().filter_map(|row| number_in(row.get(&field[..].into())?));
        let are_counts = numbers.all(|number| number >= 0.0 && number.fract() == 0.0);
        if sample.holds == Some(KeyType::Hash) && (2..=6).contains(&sample.length) && are_counts {
            shares.reverse();
        }
        shares.extend((3..=12).contains(&sample.length).then(|| json!({ "kind": "radar" })));
        panels.extend(shares.into_iter().map(with_field));
    }
    panels.push(if is_bare { json!({ "kind": "table" }) } else { fields.table() });
    if let Some(by) = texts.iter().find(|name| !["name", "title", "value"].contains(&&name[..])) {
        panels.extend(
            ["donut", "bars"].map(|kind| json!({ "kind": kind, "by": by, "reduce": "count" })),
        );
    }
    let best = choices.first();
    panels.extend(best.and_then(|best| best.panel("stat")));
    // A count has no natural end for a dial.
    panels.extend(
        best.filter(|best| best.meaning != Meaning::Count).and_then(|best| best.panel("gauge")),
    );
    if let Some(field) = value {
        // The mean of a result's rows, such as of its years, would be a number that nobody asked for.
        let is_result = sample.is_table || sample.is_pulled;
        let of_values = choices.iter().find(|choice| choice.meaning != Meaning::Count);
        panels.extend(of_values.filter(|_| !is_result).and_then(|choice| choice.panel("chart")));
        panels.push(json!({ "kind": "plan", "field": field }));
    }
    panels
}

/// For the rows of a query, a request or a typed table, in which one column names the rows.
fn for_result(sample: &RowSample, fields: &Fields) -> Vec<Json> {
    let Fields { numbers, times, texts, readable, .. } = fields;
    // With nothing but numbers, the first column is the hour or the year that the others are of.
    let Some(label) = texts.first().or(times.first()).or(readable.first()) else {
        return Vec::new();
    };
    let Some(field) = numbers.iter().find(|name| *name != label) else { return Vec::new() };
    let chart = json!({ "kind": "chart", "x": label, "field": field });
    let mut bars = json!({ "kind": "bars", "label": label, "field": field });
    if texts.is_empty() {
        return if times.is_empty() { vec![bars, chart] } else { Vec::new() };
    }
    if sample.length > MOST_BARS {
        bars["sort"] = format!("-{field}").into();
        bars["limit"] = MOST_BARS.into();
    }
    let table = (readable.len() > 2).then(|| fields.table());
    let donut = json!({ "kind": "donut", "label": label, "field": field });
    table.into_iter().chain([bars, donut]).chain(times.is_empty().then_some(chart)).collect()
}

/// A panel has a row for each index only if it names the arrays.
fn for_parallel_arrays(fields: &Fields) -> Vec<Json> {
    let Fields { numbers, times, texts, .. } = fields;
    let mut panels = Vec::new();
    if let (Some(field), Some(label)) = (numbers.first(), times.first().or(texts.first())) {
        panels.extend([
            json!({ "kind": "chart", "x": label, "field": &numbers[..numbers.len().min(3)] }),
            json!({ "kind": "bars", "label": label, "field": field }),
            json!({ "kind": "donut", "label": label, "field": field }),
        ]);
    }
    panels.push(fields.table());
    panels
}

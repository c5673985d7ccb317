//! A panel's values as the recorder takes them.

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value as Json, json};

use super::uncounted::use_details_in;
use super::{Item, View};
use crate::base::digest;
use crate::history::{Measure, Meter, Meters, Parts, SeriesId};
use crate::panels::Query;
use crate::rows::counter::{CounterKind, Revisions};
use crate::rows::{Field, Quantity, Reduce, Row, Shown, Steps, Style, text_of};
use crate::sources::{Builtin, Source};

/// What a value is made of.
#[derive(Default)]
struct Composition {
    parts: Parts,
    /// Each row's number, by a digest of its name.
    rows: HashMap<u64, f64>,
    /// The rest is only for devices' use today.
    devices: Vec<Meter>,
    revisions: Revisions,
    is_signed: bool,
}

impl View<'_> {
    /// The measure of a panel that shows one value.
    pub fn measure_of_one(&self, shown: &Shown) -> Measure {
        if let Some(measure) = &self.derived_measure {
            let scale = self.query.style.scale.unwrap_or(1.0);
            let ends_at = self.query.present_period(self.now).map(|period| period.end);
            return Measure { value: shown.value.as_f64(), scale, ends_at, ..measure.clone() };
        }
        let mut composition = self.compositions(None).remove("").unwrap_or_default();
        if let Some(row) = self.first.as_ref().filter(|_| self.is_daily())
            && self.query.steps.reduce.is_none()
        {
            composition.add_device(row, &self.query.style);
        }
        let id = self.query.series_id(self.query.fields.first(), None);
        self.measure(Measure::plain(id, String::new(), shown.value.as_f64()), composition)
    }

    /// A measure for each group of `by`, or else each name in `field`.
    pub fn measures_of(&self, items: &[Item]) -> Vec<Measure> {
        let query = self.query;
        let mut compositions = self.compositions(query.steps.by.as_ref());
        let measure = |Item { label, stored_label, shown, .. }: &Item| {
            let id = match query.fields.len() {
                ..=1 => query.series_id(query.fields.first(), Some(stored_label)),
                _ => query.series_id(Some(&stored_label[..].into()), None),
            };
            let composition = compositions.remove(stored_label).unwrap_or_default();
            self.measure(Measure::plain(id, label.clone(), shown.value.as_f64()), composition)
        };
        items.iter().map(measure).collect()
    }

    /// Whether its value is devices' use today.
    fn is_daily(&self) -> bool {
        self.query.shows_a_metric()
            && self.query.fields.len() == 1
            && self.query.field().name().eq_ignore_ascii_case("today")
    }

    fn measure(&self, plain: Measure, composition: Composition) -> Measure {
        let Query { source, steps, style, counter, .. } = self.query;
        let is_daily = self.is_daily();
        let counter = counter.filter(|_| !is_daily);
        let is_average = steps.reduce == Some(Reduce::Avg);
        let weight =
            if is_average { 1.0 / f64::from(composition.parts.count().max(1)) } else { 1.0 };
        let mut revisions = Revisions::default();
        revisions.join(&composition.revisions, weight);
        let has_named_rows = steps.reduce == Some(Reduce::Sum)
            && !is_daily
            && composition.rows.len() == composition.parts.count() as usize;
        let meters = match source {
            Some(Source::From(Builtin::Metric(metric))) if !composition.devices.is_empty() => {
                Some(Arc::new(Meters {
                    metric: metric.clone(),
                    devices: composition.devices,
                    weight,
                }))
            }
            _ => None,
        };
        Measure {
            id: counter.map_or(plain.id, |kind| plain.id.counted_as(kind)),
            predecessor: counter.map(|_| plain.id),
            scale: style.scale.unwrap_or(1.0),
            parts: composition.parts,
            read: self.contents.read,
            ends_at: self.query.present_period(self.now).map(|period| period.end),
            awaited_since: is_daily.then(|| self.awaited_since()).flatten(),
            counts_from: self.contents.counts_from,
            rows: has_named_rows.then(|| composition.rows.into()),
            is_signed: composition.is_signed
                || self.query.counter.is_some_and(CounterKind::is_signed),
            is_daily,
            counter,
            revisions,
            meters,
            ..plain
        }
    }

    /// What each group's sum or average is made of.
    fn compositions(&self, by: Option<&Field>) -> HashMap<String, Composition> {
        let steps = &self.query.steps;
        let field = self.query.field();
        let mut compositions = HashMap::<_, Composition>::new();
        let is_whole_groups = steps.by.as_ref() == by;
        if !(is_whole_groups && matches!(steps.reduce, Some(Reduce::Sum | Reduce::Avg))) {
            return compositions;
        }
        let is_daily = self.is_daily();
        let names = ["@key", "id", "name"].map(Field::from);
        let kept = Steps { filter: steps.filter.clone(), ..Steps::default() };
        for row in kept.apply(&self.part.rows, self.subject(&field)).rows {
            let number = row.get(&field).and_then(|cell| self.query.style.unscaled_number(cell));
            let Some(number) = number else { continue };
            let group = by.map_or("".into(), |by| row.get(by).map_or("–".into(), text_of));
            let composition = compositions.entry(group.into_owned()).or_default();
            composition.parts.add(number);
            if is_daily {
                composition.add_device(&row, &self.query.style);
            } else if steps.reduce == Some(Reduce::Sum)
                && let Some(name) = names.iter().find_map(|field| row.get(field))
            {
                composition.rows.insert(digest(text_of(name)), number);
            }
        }
        compositions
    }
}

impl Composition {
    fn add_device(&mut self, row: &Row, style: &Style) {
        let counted = use_details_in(row);
        let today = "today".into();
        let written = row.get(&today).and_then(Quantity::of).map(|quantity| quantity.unit);
        let unit = written.filter(|unit| !unit.is_empty());
        let unit_size = unit.and_then(|unit| style.size_of(unit)).unwrap_or(1.0);
        self.revisions.join(&counted.revisions, unit_size);
        self.is_signed |= counted.is_signed;
        let id = row.exactly("id").map(|id| text_of(id).into_owned());
        // A device with several such metrics has a row for each.
        let id = id.filter(|id| self.devices.last().is_none_or(|last| last.device != *id));
        self.devices.extend(id.map(|device| Meter { device, unit_size }));
    }
}

impl Query {
    /// The id covers all that decides the number, and nothing that only shows it. A change here
    /// loses every user's history.
    pub(super) fn series_id(&self, field: Option<&Field>, group: Option<&str>) -> SeriesId {
        let source = self.source.as_ref().map(origin);
        let Steps { by, reduce, sort, .. } = &self.steps;
        // With no field and no step, the value is a length.
        let field = field.map(Field::name).or(self.has_steps().then_some("value"));
        let sort = sort.as_ref().filter(|_| group.is_none());
        SeriesId::of(&json!([
            source,
            self.named_connection,
            self.rows_at.as_ref().map(Field::name),
            self.canonical_filter(),
            by.as_ref().map(Field::name),
            reduce.map(|how| format!("{how:?}").to_lowercase()),
            sort.map(|sort| (sort.field.name(), sort.descends)),
            field,
            group,
        ]))
    }

    pub(super) fn canonical_filter(&self) -> Json {
        let filter = self.steps.filter.iter().map(|(name, any)| {
            json!([name, Vec::from_iter(any.0.iter().map(|wanted| wanted.canonical()))])
        });
        filter.collect()
    }

    /// For one row's field, whichever steps a panel takes, so that panels share it.
    pub(super) fn row_series_id(&self, field: &Field, name: &Json) -> SeriesId {
        let source = self.source.as_ref().map(origin);
        let rows_at = self.rows_at.as_ref().map(Field::name);
        SeriesId::of(&json!(["row", source, self.named_connection, rows_at, field.name(), name]))
    }
}

/// A source's part in a series' id. It leaves out the encoding, which changes no number.
fn origin(source: &Source) -> String {
    match source {
        Source::Key(key) => format!("key {key}"),
        Source::Keys(pattern) => format!("keys {pattern}"),
        Source::List(name) => format!("list {name}"),
        Source::Pulled(pull) => format!("pull:{:016x}", pull.fetch.question_digest()),
        Source::From(Builtin::Metric(name)) => format!("metric {}", name.to_lowercase()),
        Source::From(builtin) => format!("from {builtin:?}").to_lowercase(),
        Source::Dated(dated) => format!("{} {}", origin(&dated.template), dated.describe_period()),
        Source::Typed(_) => unreachable!("a typed source's kind names its own series"),
        Source::Encoded(plain, decoding) => match decoding.read_as {
            Some(read_as) => {
                format!("{}/{}", origin(plain), format!("{read_as:?}").to_lowercase())
            }
            None => origin(plain),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(steps: &str, group: Option<&str>) -> SeriesId {
        let source = Some(Source::Key("meters".to_owned().into()));
        let query = Query { source, steps: toml::from_str(steps).unwrap(), ..Query::default() };
        query.series_id(None, group)
    }

    #[test]
    fn a_series_is_named_by_what_decides_its_number() {
        let sums = "by = 'site'\nreduce = 'sum'\n";
        for (one, other, group, is_same) in [
            ("", "limit = 1", None, false),
            ("reduce = 'sum'", "reduce = 'avg'", None, false),
            ("sort = 'kw'", "sort = '-kw'", None, false),
            ("where.site = 'North'", "where.site = ['north ']", None, true),
            ("where.site = 'North'", "where.site = 'North*'", None, false),
            ("where.kw = '>1'", "where.kw = '> 1.0'", None, true),
            ("where.kw = '>1'", "where.kw = '>=1'", None, false),
            (sums, &format!("{sums}sort = '-value'\nlimit = 3"), Some("North"), true),
        ] {
            assert_eq!(id(one, group) == id(other, group), is_same, "{one} and {other}");
        }
        assert_ne!(id(sums, Some("North")), id(sums, Some("South")));
    }

    #[test]
    fn what_names_a_series_stays_as_it_is_stored() {
        let steps = "where = { kw = '>=1', site = 'N.*' }\nby = 'site'\nreduce = 'sum'";
        let stored = json!([
            "key meters",
            null,
            null,
            [["kw", ["1 0 1"]], ["site", ["n.*"]]],
            "site",
            "sum",
            null,
            "value",
            "North"
        ]);
        assert_eq!(id(steps, Some("North")), SeriesId::of(&stored));
    }
}

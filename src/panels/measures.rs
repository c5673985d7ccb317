//! A panel's values as the recorder takes them.

use std::collections::HashMap;

use serde_json::json;

use super::{Item, Query, View};
use crate::history::{Measure, Parts, SeriesId};
use crate::model::digest;
use crate::rows::{Field, Reduce, Shown, Steps, number_in, text_of};
use crate::sources::{Own, Source};

impl View<'_> {
    /// Of a panel that shows one value.
    pub fn measure_of_one(&self, shown: &Shown) -> Measure {
        let parts = self.parts(None).remove("").unwrap_or_default();
        let id = self.query.series_id(self.query.fields.first(), None);
        self.measure(Measure { parts, ..Measure::plain(id, String::new(), shown.value.as_f64()) })
    }

    /// Of each group of `by`, or else each name in `field`.
    pub fn measures_of(&self, items: &[Item]) -> Vec<Measure> {
        let query = self.query;
        let parts = self.parts(query.steps.by.as_ref());
        let measure = |Item { label, stored_label, shown }: &Item| {
            let id = match query.fields.len() {
                ..=1 => query.series_id(query.fields.first(), Some(stored_label)),
                _ => query.series_id(Some(&stored_label[..].into()), None),
            };
            let parts = parts.get(stored_label).copied().unwrap_or_default();
            self.measure(Measure {
                parts,
                ..Measure::plain(id, label.clone(), shown.value.as_f64())
            })
        };
        items.iter().map(measure).collect()
    }

    fn measure(&self, plain: Measure) -> Measure {
        let Query { source, steps, style, .. } = self.query;
        let is_daily = matches!(source, Some(Source::From(Own::Metric(_))))
            && self.query.fields.len() == 1
            && self.query.field().name().eq_ignore_ascii_case("today")
            && steps.reduce != Some(Reduce::Count);
        Measure { scale: style.scale.unwrap_or(1.0), is_daily, ..plain }
    }

    /// What each group's sum or average is made of.
    fn parts(&self, by: Option<&Field>) -> HashMap<String, Parts> {
        let (steps, field, mut parts) = (&self.query.steps, self.query.field(), HashMap::new());
        let is_whole_groups = steps.by.as_ref() == by;
        if !(is_whole_groups && matches!(steps.reduce, Some(Reduce::Sum | Reduce::Avg))) {
            return parts;
        }
        let kept = Steps { filter: steps.filter.clone(), ..Steps::default() };
        for row in kept.apply(&self.part.rows, &field).rows {
            let Some(number) = row.get(&field).and_then(number_in) else { continue };
            let group = by.map_or("".into(), |by| row.get(by).map_or("–".into(), text_of));
            parts.entry(group.into_owned()).or_default().add(number);
        }
        parts
    }
}

impl Query {
    /// From all that decides the number, and nothing that only shows it. A change here loses
    /// every user's history.
    fn series_id(&self, field: Option<&Field>, group: Option<&str>) -> SeriesId {
        let source = self.source.as_ref().map(origin);
        let Steps { filter, by, reduce, sort, .. } = &self.steps;
        let filter = filter.iter().map(|(name, any)| {
            (name, Vec::from_iter(any.0.iter().map(|wanted| wanted.canonical())))
        });
        // With no field and no step, the value is a length.
        let field = field.map(Field::name).or(self.has_steps().then_some("value"));
        let sort = sort.as_ref().filter(|_| group.is_none());
        SeriesId::of(&json!([
            source,
            self.connection,
            self.rows_at.as_ref().map(Field::name),
            Vec::from_iter(filter),
            by.as_ref().map(Field::name),
            reduce.map(|how| format!("{how:?}").to_lowercase()),
            sort.map(|sort| (sort.field.name(), sort.descends)),
            field,
            group,
        ]))
    }

    /// How earlier releases began the name of this value's list of samples.
    pub fn former_list(&self) -> String {
        let field = self.fields.first().map_or("", Field::name);
        match &self.source {
            Some(Source::Key(key))
                if self.connection.is_none() && !self.has_steps() && self.style.scale.is_none() =>
            {
                format!("stat:{key}:{field}")
            }
            source => {
                let steps = format!("{:?}", (&self.rows_at, &self.steps, self.style.scale));
                format!("rows:{:016x}", digest((source, &self.connection, steps, field)))
            }
        }
    }
}

/// Without its encoding, which changes no number.
fn origin(source: &Source) -> String {
    match source {
        Source::Key(key) => format!("key {key}"),
        Source::Keys(pattern) => format!("keys {pattern}"),
        Source::List(name) => format!("list {name}"),
        Source::From(Own::Metric(name)) => format!("metric {}", name.to_lowercase()),
        Source::From(own) => format!("from {own:?}").to_lowercase(),
        Source::Encoded(plain, _) => origin(plain),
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

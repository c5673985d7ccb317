//! The numbers that one source could mean, such as its rows' sum or their use today.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::dates::of_any_age;
use super::quantities::Quantity;
use crate::rows::{Catalog, Field, Quantity as Written, number_in, text_of};
use crate::sources::dated::{DateFormat, Recognised, Unit};
use crate::web::console::Place;
use crate::web::console::sample::RowSample;

/// How many of a source's numeric fields get choices.
const MOST_FIELDS: usize = 6;
const USUAL_SCALE: f64 = 100.0;

/// One number that a source could mean, with the settings that show it as each kind. A null
/// takes away one of the source's own settings.
#[derive(Clone, Serialize, JsonSchema)]
pub struct NumberChoice {
    pub meaning: Meaning,
    /// `None` for the rows' own value, or for the rows themselves.
    pub field: Option<String>,
    pub stat: Json,
    pub gauge: Json,
    /// `None` for a number that has no history to draw.
    pub chart: Option<Json>,
}

/// How a number comes from a source's rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// As it is stored.
    Value,
    Sum,
    Average,
    Lowest,
    Highest,
    /// Of the rows.
    Count,
    RiseToday,
    RiseThisShift,
    RiseThisMonth,
    /// The devices that are online, as a share of all.
    OnlineShare,
    OnlineCount,
    /// Of a key that has the day in its name.
    TodaysKey,
    /// Of one that has another unit of time, such as the month.
    PresentKey,
    YesterdaysKey,
    KeysThisWeek,
    KeysThisMonth,
}

/// A source, with what its first rows show.
pub struct Subject<'a> {
    pub place: &'a Place,
    pub sample: &'a RowSample,
    pub catalog: &'a Catalog,
    /// On the wall's calendar.
    pub today: Date,
    /// The fields that are each a figure of one record. If there are any, the rows are not combined.
    pub headlines: &'a [String],
    /// The fields that hold a number in most rows.
    pub numeric: &'a [String],
}

impl NumberChoice {
    fn new(meaning: Meaning, field: Option<&str>, settings: Json) -> Self {
        let settings = with_field(settings, field);
        let chart = Some(settings.clone());
        Self {
            meaning,
            field: field.map(Into::into),
            gauge: settings.clone(),
            chart,
            stat: settings,
        }
    }

    /// Gives its gauge a scale that holds a number of about this size.
    fn sized(mut self, size: f64) -> Self {
        let size = size.clamp(1.0, 1e15);
        let decade = 10_f64.powf(size.log10().floor());
        let round = [1.0, 2.0, 5.0, 10.0, 20.0].map(|step| step * decade);
        let max = round.into_iter().find(|max| *max >= size * 1.2).filter(|_| size > USUAL_SCALE);
        self.gauge["max"] = (max.unwrap_or(USUAL_SCALE) as u64).into();
        self
    }

    fn is_a_rise(&self) -> bool {
        matches!(self.meaning, Meaning::RiseToday | Meaning::RiseThisShift | Meaning::RiseThisMonth)
    }

    /// A panel of this kind, without its source.
    pub fn panel(&self, kind: &str) -> Option<Json> {
        let settings = match kind {
            "stat" => &self.stat,
            "gauge" => &self.gauge,
            _ => self.chart.as_ref()?,
        };
        Some(joined(json!({ "kind": kind }), settings))
    }
}

impl Subject<'_> {
    /// The likeliest first.
    pub fn choices(&self) -> Vec<NumberChoice> {
        // A request's `date` says how it writes the ends of its period.
        if let Some(date) = self.place.date.as_ref().filter(|_| !self.sample.is_pulled) {
            return self.of_dated_key(self.of_stored_rows(), date);
        }
        let Some(Recognised { template, date }) = self.date_under_wildcard() else {
            return self.of_stored_rows();
        };
        let fields = self.numeric.iter().take(MOST_FIELDS);
        let fields = fields.map(|field| Some(&field[..]).filter(|field| *field != "value"));
        let values = fields.flat_map(|field| self.of_one_value(field)).collect();
        let source = json!({ "keys": null, "key": template, "date": date });
        let of_one_key = |choice: NumberChoice| NumberChoice {
            stat: joined(choice.stat, &source),
            gauge: joined(choice.gauge, &source),
            chart: choice.chart.map(|chart| joined(chart, &source)),
            ..choice
        };
        let dated = self.of_dated_key(values, &date).into_iter().map(of_one_key);
        dated
            .chain(self.of_stored_rows().into_iter().filter(|choice| !choice.is_a_rise()))
            .collect()
    }

    /// For a pattern such as `visitors:*`, whose keys differ only in their date.
    fn date_under_wildcard(&self) -> Option<Recognised> {
        let pattern = self.place.keys.as_ref().filter(|keys| keys.matches('*').count() == 1)?;
        let mut found = self.sample.rows.iter().map(|row| {
            let name = row.get(&"key".into()).or(row.get(&"name".into()))?;
            of_any_age(&pattern.replace('*', &text_of(name)), self.today)
        });
        let first = found.next()??;
        found.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    /// A dated key holds its own period's figure, so it has no rise. A count that nobody has
    /// written yet today is 0.
    fn of_dated_key(&self, stored: Vec<NumberChoice>, date: &str) -> Vec<NumberChoice> {
        let is_daily =
            DateFormat::try_from(date.to_owned()).is_ok_and(|date| date.unit == Unit::Day);
        let mut choices = Vec::new();
        for mut choice in stored.into_iter().filter(|choice| !choice.is_a_rise()) {
            let field = choice.field.clone();
            let is_value = choice.meaning == Meaning::Value;
            let adds_up = self.is_a_count(field.as_deref())
                && (is_value || matches!(choice.meaning, Meaning::Sum | Meaning::Count));
            for settings in [&mut choice.stat, &mut choice.gauge] {
                if adds_up {
                    settings["if_missing"] = 0.into();
                }
                if is_daily {
                    settings["compare"] = "yesterday".into();
                }
            }
            if is_value {
                choice.meaning = if is_daily { Meaning::TodaysKey } else { Meaning::PresentKey };
            }
            choices.push(choice);
            let size = self.highest(field.as_deref().unwrap_or("value"));
            let over = |meaning, period: &str, days: f64| {
                let choice = NumberChoice::new(
                    meaning,
                    field.as_deref(),
                    json!({ "over": period, "compare": "previous" }),
                );
                NumberChoice { chart: None, ..choice.sized(size * days) }
            };
            if is_value && is_daily {
                choices.push(over(Meaning::YesterdaysKey, "yesterday", 1.0));
            }
            if is_value && is_daily && adds_up {
                choices.push(over(Meaning::KeysThisWeek, "week", 7.0));
                choices.push(over(Meaning::KeysThisMonth, "month", 31.0));
            }
        }
        choices
    }

    fn is_a_count(&self, field: Option<&str>) -> bool {
        let numbers = self.numbers(field.unwrap_or("value"));
        match self.quantity(field) {
            Quantity::Unknown => {
                numbers.iter().all(|number| *number >= 0.0 && number.fract() == 0.0)
            }
            quantity => quantity == Quantity::Amount,
        }
    }

    fn highest(&self, field: &str) -> f64 {
        self.numbers(field).into_iter().fold(0.0, f64::max)
    }

    fn of_stored_rows(&self) -> Vec<NumberChoice> {
        let Self { place, sample, headlines, numeric, .. } = self;
        if place.metric.is_some() {
            return [self.totals(None), vec![self.count()]].concat();
        }
        if place.from.as_deref() == Some("devices") {
            return self.of_devices();
        }
        if !headlines.is_empty() {
            let fields = headlines.iter().take(MOST_FIELDS);
            return fields.flat_map(|field| self.of_one_value(Some(field))).collect();
        }
        if sample.is_one_value {
            let is_number = numeric.iter().any(|field| field == "value");
            return if is_number { self.of_one_value(None) } else { Vec::new() };
        }
        let mut fields = Vec::from_iter(numeric.iter().map(|field| &field[..]));
        // A sorted set has its `value` as `score` too.
        fields.retain(|field| *field != "score" || !numeric.iter().any(|other| other == "value"));
        let mut fields = Vec::from_iter(
            fields.into_iter().map(|field| Some(field).filter(|field| *field != "value")),
        );
        fields.sort_by_key(|field| !self.quantity(*field).is_known_to_add_up());
        fields.truncate(MOST_FIELDS);
        let mut choices = Vec::from_iter(fields.iter().flat_map(|field| self.totals(*field)));
        // A total of a log's entries, or of a query's years, would be a number that nobody asked for.
        let has_a_total = self.is_of_things()
            && fields.first().is_some_and(|field| self.quantity(*field).is_known_to_add_up());
        choices.insert(if has_a_total { choices.len() } else { 0 }, self.count());
        choices
    }

    /// Whether each row is a thing that stays, such as a meter, and no entry of a log or a result.
    fn is_of_things(&self) -> bool {
        let is_named = self.sample.rows.iter().all(|row| row.has(&"name".into()));
        let is_result = self.sample.is_pulled || self.sample.is_table;
        is_named && !is_result && self.place.list.is_none()
    }

    fn cells(&self, field: &str) -> Vec<&Json> {
        let in_hash = self.sample.rows.iter().filter(|_| !self.headlines.is_empty());
        let mut in_hash =
            in_hash.filter(|row| row.get(&"name".into()).is_some_and(|name| name == field));
        if let Some(cell) = in_hash.next().and_then(|entry| entry.get(&"value".into())) {
            return vec![cell];
        }
        let field = Field::from(field);
        self.sample.rows.iter().filter_map(|row| row.get(&field)).collect()
    }

    fn numbers(&self, field: &str) -> Vec<f64> {
        self.cells(field).into_iter().filter_map(number_in).collect()
    }

    /// From the first rows, as if the others were like them.
    fn estimated_sum(&self, field: &str) -> f64 {
        let rows = self.sample.rows.len().max(1) as f64;
        self.numbers(field).iter().sum::<f64>() * (self.sample.length as f64 / rows).max(1.0)
    }

    fn quantity(&self, field: Option<&str>) -> Quantity {
        let Place { metric, key, keys, .. } = self.place;
        let info = metric.as_ref().and_then(|metric| self.catalog.general(metric));
        if info.is_some_and(|info| info.counter.is_some()) {
            return Quantity::Reading;
        }
        let in_cell = self.cells(field.unwrap_or("value")).into_iter().find_map(Written::of);
        let stated = [
            in_cell.map(|written| written.unit.to_owned()),
            self.cells("unit")
                .into_iter()
                .find(|unit| unit.is_string())
                .map(|unit| text_of(unit).into()),
            info.and_then(|info| info.style.unit.clone()),
        ];
        let unit = stated.into_iter().flatten().find(|unit| !unit.is_empty()).unwrap_or_default();
        let name = field.or(metric.as_deref()).or(key.as_deref()).or(keys.as_deref());
        match Quantity::of(name.unwrap_or_default(), &unit) {
            // A program that ranks things by kWh, or keeps it by the day, has worked out their use already.
            Quantity::Reading
                if self.place.date.is_some() || (metric.is_none() && keys.is_none()) =>
            {
                Quantity::Amount
            }
            quantity => quantity,
        }
    }

    fn of_one_value(&self, field: Option<&str>) -> Vec<NumberChoice> {
        let size = self.highest(field.unwrap_or("value"));
        let value = NumberChoice::new(Meaning::Value, field, json!({})).sized(size);
        let can_rise = !matches!(self.quantity(field), Quantity::Level | Quantity::Rate)
            && !self.sample.is_pulled;
        let rises = self.rises(field, &json!({})).into_iter().filter(|_| can_rise);
        [value].into_iter().chain(rises).collect()
    }

    fn totals(&self, field: Option<&str>) -> Vec<NumberChoice> {
        let name = field.unwrap_or("value");
        let highest = self.highest(name);
        let total = |meaning, reduce: &str, size| {
            vec![NumberChoice::new(meaning, field, json!({ "reduce": reduce })).sized(size)]
        };
        let sum = total(Meaning::Sum, "sum", self.estimated_sum(name));
        let average = total(Meaning::Average, "avg", highest);
        let extremes =
            [total(Meaning::Highest, "max", highest), total(Meaning::Lowest, "min", highest)]
                .concat();
        let rises = match self.is_of_things() {
            true => self.rises(field, &json!({ "reduce": "sum" })),
            false => Vec::new(),
        };
        match self.quantity(field) {
            Quantity::Amount => [sum, average, extremes, rises].concat(),
            Quantity::Rate => [sum, average, extremes].concat(),
            Quantity::Reading => [rises, sum, average, extremes].concat(),
            Quantity::Level => [average, extremes].concat(),
            Quantity::Unknown => [average, sum, extremes, rises].concat(),
        }
    }

    /// `total` has the steps that make one number of the rows.
    fn rises(&self, field: Option<&str>, total: &Json) -> Vec<NumberChoice> {
        let rise = |meaning, period: &str| {
            let settings = joined(json!({ "over": period }), total);
            let chart = joined(json!({ "show": "increase", "window": period }), total);
            let chart = Some(with_field(chart, field));
            NumberChoice { chart, ..NumberChoice::new(meaning, field, settings) }
        };
        let mut today = rise(Meaning::RiseToday, "today");
        if self.place.metric.is_some() {
            // Each device has counted its use since midnight, whether or not a panel asked.
            let counted = with_field(total.clone(), Some("today"));
            today = NumberChoice { stat: counted.clone(), gauge: counted, ..today }
                .sized(self.estimated_sum("today"));
        }
        vec![today, rise(Meaning::RiseThisShift, "shift"), rise(Meaning::RiseThisMonth, "month")]
    }

    fn count(&self) -> NumberChoice {
        let count = NumberChoice::new(Meaning::Count, None, json!({ "reduce": "count" }));
        count.sized(self.sample.length as f64)
    }

    /// A device's value is 1 while it is online.
    fn of_devices(&self) -> Vec<NumberChoice> {
        let share = json!({ "reduce": "avg", "format": "percent" });
        let mut online = NumberChoice::new(Meaning::OnlineCount, None, json!({ "reduce": "sum" }));
        online.gauge["with"] = json!({ "all": { "from": "devices", "reduce": "count" } });
        online.gauge["max"] = "all".into();
        vec![NumberChoice::new(Meaning::OnlineShare, None, share), online, self.count()]
    }
}

fn with_field(settings: Json, field: Option<&str>) -> Json {
    match field {
        Some(field) => joined(json!({ "field": field }), &settings),
        None => settings,
    }
}

/// Both objects' entries. The second's win.
pub fn joined(mut first: Json, second: &Json) -> Json {
    for (name, value) in second.as_object().into_iter().flatten() {
        first[name] = value.clone();
    }
    first
}

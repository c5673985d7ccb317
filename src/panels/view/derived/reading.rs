//! One input's rows, through the steps that it takes by itself.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::base::calendar::Show;
use crate::base::message;
use crate::panels::derivation::{ChartUse, Derivation, Input, Yields};
use crate::panels::view::{Cut, Inputs, View, ViewMemory};
use crate::rows::{Field, Quantity, Reduce, Row, Rows, Shape, Steps, number_in, text_of};
use crate::sources::{Contents, Want};
use crate::store::{Cause, Error, KeyType, Result};

/// One input as a drawing finds it.
pub struct Reading<'a> {
    pub input: &'a Input,
    pub view: View<'a>,
    /// After its steps. Where it is measured over a period, only `where` has run until it is.
    pub rows: Rows,
    /// The same rows in the earlier period. `None` where nothing is known of that.
    pub earlier: Option<Rows>,
}

impl<'a> Reading<'a> {
    pub fn new(input: &'a Input, inputs: Inputs<'a>, memory: &'a mut ViewMemory) -> Result<Self> {
        let mut view = View::new(&input.query, inputs, memory)?;
        view.is_judging = false;
        Ok(Self { input, view, rows: Rows::new(), earlier: None })
    }

    pub async fn read(&mut self, derivation: &Derivation) -> Result<()> {
        let Input { query, if_missing, .. } = self.input;
        if !self.is_own(derivation) {
            self.check_partner()?;
        }
        if self.input.yields == Yields::Value {
            let cell = self.view.one_cell(if_missing.is_some()).await?;
            // Otherwise nothing would say which input a blank result lacks.
            if let Some(absence) = self.view.caveats.absence.clone()
                && !derivation.formula.is_empty()
            {
                self.view.note_unreadable(1, absence);
            }
            let whole = self.view.part.rows.first().filter(|_| self.view.contents.is_one_value);
            let row =
                self.view.first.as_ref().or(whole).map_or_else(no_fields, |row| (**row).clone());
            self.rows = vec![row.with_cell(&query.field(), cell.unwrap_or_default()).into()];
            return self.require_something_to_measure();
        }
        self.reshape(derivation)?;
        if query.records_its_period() {
            let kept = Steps { filter: query.steps.filter.clone(), ..Steps::default() };
            self.rows = self.view.rows_through(&kept, usize::MAX)?;
            self.view.note_absences(&query.steps);
        } else {
            self.drop_incomplete_rows();
            self.rows = self.view.rows(usize::MAX)?;
            if matches!(derivation.chart, Some(ChartUse::Points { .. })) && self.is_own(derivation)
            {
                let rows = self.view.part.rows.clone();
                self.rows = self.reduced(derivation, &rows, &query.steps);
            }
            // A sum of nothing is 0, but a source that is missing says nothing.
            if !self.view.contents.exists && query.steps.reduce != Some(Reduce::Count) {
                self.rows.clear();
            }
        }
        if !derivation.formula.is_empty() && query.steps.reduce.is_none() {
            self.view.require_one_unit(&self.rows, &query.field(), &query.style, None)?;
        }
        if self.input.yields == Yields::Record {
            self.view.require_a_first(&self.rows)?;
            self.rows.truncate(1);
        }
        if self.rows.is_empty() && self.input.yields == Yields::Record {
            self.rows.push(no_fields().into());
        }
        self.require_something_to_measure()
    }

    /// An earlier period that cannot be read whole is just not known.
    pub async fn read_earlier(
        &mut self,
        derivation: &Derivation,
        contents: Option<&Result<Arc<Contents>>>,
        inputs: Inputs<'_>,
    ) {
        let Some(Ok(contents)) = contents else { return };
        let inputs = Inputs { contents, want: &self.input.want, live: None, ..inputs };
        let mut memory = ViewMemory::default();
        let Ok(mut earlier) = Reading::new(self.input, inputs, &mut memory) else { return };
        let is_covered =
            |contents: &&Contents| self.input.query.coverage_of(contents).is_nearly_whole();
        let is_whole = earlier.read(derivation).await.is_ok()
            && !earlier.view.freshness.is_stale()
            && [&**contents, self.view.contents].iter().all(is_covered);
        self.earlier = is_whole.then_some(earlier.rows);
    }

    pub fn is_own(&self, derivation: &Derivation) -> bool {
        std::ptr::eq(self.input, derivation.own())
    }

    /// The unit that its numbers are in, if anything says so.
    pub fn unit(&self) -> Option<&str> {
        let query = &self.input.query;
        let field = query.field();
        let of_row = |row| {
            let written =
                Row::get(row, &field).and_then(Quantity::of).map(|quantity| quantity.unit);
            written.filter(|unit| !unit.is_empty()).or_else(|| Row::stated_unit(row, &field))
        };
        let rows = self.rows.iter().chain(self.view.part.rows.iter()).map(|row| &**row);
        let own = || rows.clone().find_map(of_row).filter(|_| query.style.scale.is_none());
        let is_time = query.period.show == Some(Show::Time);
        query.style.unit.as_deref().or_else(own).filter(|_| !is_time)
    }

    /// The field that names its rows.
    pub fn label(&self) -> Result<Field> {
        match self.input.query.steps.reduce {
            Some(_) => Ok("name".into()),
            None => self.view.label_field(&self.rows),
        }
    }

    /// Rows through `steps`. A chart's rows are grouped within each `x`.
    pub fn reduced(&self, derivation: &Derivation, rows: &Rows, steps: &Steps) -> Rows {
        let field = self.input.query.field();
        let apply = |rows: &Rows| steps.apply(rows, self.view.subject(&field)).rows;
        let x = match &derivation.chart {
            Some(ChartUse::Points { x, by: Some(_), .. }) if self.is_own(derivation) => x,
            _ => return apply(rows),
        };
        let mut by_x = IndexMap::<_, Rows>::new();
        for row in rows {
            by_x.entry(row.get(x).map(text_of)).or_default().push(row.clone());
        }
        let points = by_x.values().flat_map(|rows| {
            let place = rows[0].get(x).cloned().unwrap_or_default();
            apply(rows)
                .into_iter()
                .map(move |row| (*row).clone().with_cell(x, place.clone()).into())
        });
        points.collect()
    }

    /// A partner that is missing leaves a blank, which must name it and not the panel's own source.
    pub fn check_partner(&mut self) -> Result<()> {
        let Input { name, query, if_missing, want, .. } = self.input;
        let view = &mut self.view;
        let is_counted = query.steps.reduce == Some(Reduce::Count);
        if !(view.contents.exists || view.contents.is_unknown || is_counted || if_missing.is_some())
        {
            let absence = message!("there is nothing in {}", view.source());
            view.caveats.absence.get_or_insert(absence);
        }
        let has_values = matches!(view.contents.holds, Some(KeyType::Hash | KeyType::Zset));
        if *want == Want::Length && has_values && !is_counted {
            let reason = message!(
                "`with.{name}` has a value for each name: give it `reduce`, such as \"sum\", or a `field`",
                name.name()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        Ok(())
    }

    /// Gives the rows the shape that the named fields mean.
    fn reshape(&mut self, derivation: &Derivation) -> Result<()> {
        let Input { query, operands, if_missing, .. } = self.input;
        let is_own = self.is_own(derivation);
        let view = &mut self.view;
        view.merge_hash_if_it_has(&[&query.fields[..], &query.carried].concat());
        if let [only] = &view.part.rows[..]
            && view.contents.is_one_value
            && query.fields.is_empty()
            && query.carried.is_empty()
            && only.shape == Shape::Object
            && !only.has(&query.field())
        {
            let numbers = only.fields().filter(|(_, cell)| number_in(cell).is_some());
            let named = numbers.map(|(name, cell)| Row::of(cell.clone()).named(name).into());
            view.replace_rows(named.collect());
        }
        let read = view.part.rows.len() + view.part.lost_rows;
        if matches!(view.want, Want::Newest(_)) && (read as u64) < view.contents.length {
            view.caveats.cut = Some(Cut { shown: read, of: Some(view.contents.length) });
        }
        if !is_own && query.steps.reduce.is_none() {
            return view.require("field", &query.field());
        }
        let is_absent = |field: &&Field| !view.part.rows.iter().any(|row| row.has(field));
        let is_checked = !view.part.rows.is_empty();
        if let Some(field) = operands.iter().find(is_absent).filter(|_| is_checked) {
            let mistake = view.missing_field("compute", field);
            if if_missing.is_some() {
                view.caveats.assumed = Some(mistake.reason);
                return Ok(());
            }
            if operands.iter().all(|field| is_absent(&field)) {
                return Err(mistake);
            }
            // A program may write a field only once it has something to count.
            view.note_unreadable(1, message!("no row has `{field}`", field.name()));
            view.caveats.absence = Some(mistake.reason);
        }
        Ok(())
    }

    /// A ratio of totals must have the same rows above and below the line.
    pub fn drop_incomplete_rows(&mut self) {
        if self.input.query.steps.reduce.is_some_and(|how| how != Reduce::Count) {
            self.view.part.rows = Arc::new(self.with_whole_rows(&self.view.part.rows));
        }
    }

    /// The rows, of which any that lacks one of the operands has lost the others too.
    pub fn with_whole_rows(&self, rows: &Rows) -> Rows {
        let Input { operands: fields, if_missing, .. } = self.input;
        if fields.len() < 2 {
            return rows.clone();
        }
        let whole = |row: &Arc<Row>| {
            let lacks = |field: &&Field| row.get(field).and_then(number_in).is_none();
            let lacking = Vec::from_iter(fields.iter().filter(lacks));
            let (fields, cell) = match if_missing {
                _ if lacking.is_empty() => return row.clone(),
                Some(stand_in) if lacking.len() < fields.len() => (lacking, stand_in.clone()),
                _ => (fields.iter().collect(), Json::Null),
            };
            let set = |row: Row, field| row.with_cell(field, cell.clone());
            Arc::new(fields.into_iter().fold((**row).clone(), set))
        };
        rows.iter().map(whole).collect()
    }

    fn require_something_to_measure(&self) -> Result<()> {
        let Input { query, yields, .. } = self.input;
        if !query.records_its_period() {
            return Ok(());
        }
        let field = query.field();
        if *yields == Yields::Rows {
            self.view.require("field", &field)?;
            query.steps.by.iter().try_for_each(|by| self.view.require("by", by))?;
        }
        let texts =
            Vec::from_iter(self.rows.iter().filter(|row| row.get(&field).is_some()).cloned());
        match self.input.show() {
            Show::Time => Ok(()),
            _ => self.view.require_numbers(&texts, &field),
        }
    }
}

pub fn no_fields() -> Row {
    Row::of_fields([])
}

/// `None` unless the two units are of one measure.
pub fn in_unit(number: f64, unit: &str, wanted: &str) -> Option<f64> {
    let quantity = Quantity { number, unit, is_multiplied: false };
    quantity.converts_to(wanted).then(|| quantity.number_in(wanted))?
}

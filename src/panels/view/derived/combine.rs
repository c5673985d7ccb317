//! The steps `with`, `compute` and `compare`, on the rows that the inputs have given.

use std::sync::Arc;

use serde_json::Value as Json;

use super::reading::{Reading, in_unit, no_fields};
use crate::base::calendar::Show;
use crate::base::message;
use crate::panels::Query;
use crate::panels::comparison::{CHANGE, PREVIOUS};
use crate::panels::derivation::{Derivation, Input};
use crate::panels::view::Caveats;
use crate::rows::{
    Condition, Field, Partners, Quantity, Row, Rows, names_of, number_cell, number_in,
    pairing_name, text_of,
};
use crate::sources::readers::devices::without_verdict;
use crate::store::Result;

/// Which of a reading's rows are meant.
#[derive(Clone, Copy, PartialEq)]
enum When {
    Now,
    Earlier,
}

/// Rows with their partners' values and their computed fields.
struct Computed {
    rows: Vec<Row>,
    /// How many have found no partner.
    unpaired: usize,
    /// For each row that has one, an operand whose text is no number.
    numberless: Vec<Field>,
}

impl Derivation {
    /// `readings` has one for each input.
    pub(super) fn combine(
        &self,
        panel: &Query,
        readings: &[Reading],
        caveats: &mut Caveats,
    ) -> Result<Rows> {
        let own = &readings[0];
        let Computed { mut rows, unpaired, numberless } = self.computed(readings, When::Now)?;
        caveats.unpaired = unpaired;
        caveats.unreadable += numberless.len();
        caveats.unreadable_reason =
            numberless.first().map(|field| message!("`{field}` is not a number", field.name()));
        if self.comparison.is_some() {
            let earlier = self.computed(readings, When::Earlier).map(|computed| computed.rows);
            rows = compared(rows, &earlier.unwrap_or_default(), panel, own)?;
        }
        if self.changes_value && own.view.is_of_devices() {
            let is_measured = own.input.query.records_its_period();
            let keeps_unit = is_measured && own.input.show() != Show::Time;
            let keeps_unit = keeps_unit && !self.formula.sets(&panel.field());
            rows = rows.into_iter().map(|row| without_verdict(row, keeps_unit)).collect();
        }
        Ok(rows.into_iter().map(Arc::new).collect())
    }

    fn computed(&self, readings: &[Reading], when: When) -> Result<Computed> {
        let own = &readings[0];
        let label = own.label()?;
        let operands = self.formula.inputs();
        let partners = readings[1..].iter().map(|partner| {
            partner.partners(own, when, operands.iter().any(|one| one.is_like(&partner.input.name)))
        });
        let partners = partners.collect::<Result<Vec<_>>>()?;
        let mut own_rows = own.rows_at(when).cloned().unwrap_or_default();
        if own_rows.is_empty() && own.input.is_nameless() && when == When::Now {
            own_rows.push(no_fields().into());
        }
        let mut computed = Computed { rows: Vec::new(), unpaired: 0, numberless: Vec::new() };
        for row in own_rows {
            let mut row = own.with_stand_ins(Arc::unwrap_or_clone(row), when);
            let mut is_unpaired = false;
            for (reading, partners) in readings[1..].iter().zip(&partners) {
                let found = partners.of_row(&row, &label);
                let stand_in = reading.stand_in(found, when);
                is_unpaired |= found.is_none() && stand_in.is_none();
                let cell = stand_in.or(found).cloned().unwrap_or_default();
                row = row.with_cell(&reading.input.name, cell);
            }
            computed.unpaired += usize::from(is_unpaired);
            let is_text =
                |field: &&Field| row.get(field).is_some_and(|cell| number_in(cell).is_none());
            computed.numberless.extend(operands.iter().find(is_text).cloned());
            let is_partners =
                |field: &Field| self.inputs[1..].iter().any(|one| one.name.is_like(field));
            computed.rows.push(self.formula.applied_to(row, |row, field| {
                match is_partners(field) {
                    true => number_in(row.get(field)?),
                    false => own.number_of(row, field),
                }
            }));
        }
        // A total answers to `value` too.
        let field = own.input.query.field();
        if own.input.query.steps.reduce.is_some()
            && self.formula.sets(&field)
            && field.name() != "value"
        {
            for row in &mut computed.rows {
                let result = row.get(&field).cloned().unwrap_or_default();
                *row = row.clone().with([("@value".to_owned(), result)]);
            }
        }
        Ok(computed)
    }
}

/// Gives each row its earlier value, and the change since.
fn compared(rows: Vec<Row>, earlier: &[Row], panel: &Query, own: &Reading) -> Result<Vec<Row>> {
    let field = panel.field();
    let label = own.label()?;
    let earlier = match earlier {
        [only] if own.input.is_nameless() || (rows.len() == 1 && !only.has(&label)) => {
            Partners::Shared(only)
        }
        _ => {
            let named = earlier.iter().filter_map(|row| Some((names_of(row, &label).next()?, row)));
            Partners::named(named).unwrap_or_else(Partners::none)
        }
    };
    let compare = |row: Row| {
        let cell = earlier.of_row(&row, &label).and_then(|earlier| earlier.get(&field));
        let number = |cell: Option<&Json>| panel.style.unscaled_number(cell?);
        let change = number(row.get(&field)).zip(number(cell)).and_then(|(now, before)| {
            Some((now - before) / before.abs()).filter(|change| change.is_finite())
        });
        let previous = cell.cloned().unwrap_or_default();
        row.with_cell(&PREVIOUS.into(), previous).with_cell(&CHANGE.into(), number_cell(change))
    };
    Ok(rows.into_iter().map(compare).collect())
}

impl Reading<'_> {
    fn rows_at(&self, when: When) -> Option<&Rows> {
        match when {
            // Its earlier values decide nothing.
            When::Earlier if !self.input.compared.is_empty() => self.earlier.as_ref(),
            _ => Some(&self.rows),
        }
    }

    /// An operand from one of the panel's own rows. The query's unit is that of its own field.
    fn number_of(&self, row: &Row, field: &Field) -> Option<f64> {
        let query = &self.input.query;
        let cell = row.get(field)?;
        if *field == query.field() { query.style.unscaled_number(cell) } else { number_in(cell) }
    }

    /// `if_missing` in the place of what the panel's own row lacks. The past has no stand-in.
    fn with_stand_ins(&self, mut row: Row, when: When) -> Row {
        let Input { query, operands, .. } = self.input;
        // A period has had its stand-in as it was recorded.
        let is_measured = query.records_its_period() && !self.rows.is_empty();
        let stand_in = self.if_missing().filter(|_| when == When::Now && !is_measured);
        let named = operands.iter().filter(|field| field.name() != "value").cloned();
        for field in named.chain(self.input.is_nameless().then(|| query.field())) {
            if row.get(&field).is_none() && (stand_in.is_some() || !row.has(&field)) {
                let cell = stand_in.map(|cell| text_of(cell).into()).unwrap_or_default();
                row = row.with_cell(&field, cell);
            }
        }
        row
    }

    /// What has not been read yet is not missing.
    pub fn if_missing(&self) -> Option<&Json> {
        self.input.if_missing.as_ref().filter(|_| !self.view.contents.is_unknown)
    }

    /// A partner's `if_missing`, if it stands for what was `found`.
    fn stand_in(&self, found: Option<&Json>, when: When) -> Option<&Json> {
        let is_missing = match when {
            When::Now if self.input.query.records_its_period() => found.is_none(),
            When::Now => found.is_none_or(Json::is_null),
            // A recorded value that is not known is not thereby missing.
            When::Earlier if self.input.earlier.is_none() => found.is_none(),
            When::Earlier => self.earlier.is_some() && found.is_none_or(Json::is_null),
        };
        self.if_missing().filter(|_| is_missing)
    }

    /// This partner's value for each of the panel's `own` rows. An operand comes in their unit.
    fn partners(&self, own: &Reading, when: When, is_operand: bool) -> Result<Partners<Json>> {
        let query = &self.input.query;
        let Some(rows) = self.rows_at(when) else { return Ok(Partners::Shared(Json::Null)) };
        let field = query.field();
        let converts = query.style.scale.is_some() || query.style.unit.is_some();
        // Finding a unit may read every row.
        let units = is_operand.then(|| Some((self.unit()?, own.unit()?))).flatten();
        let units = units.filter(|(unit, owns)| unit != owns);
        let value = |row: &Row| {
            let cell = match row.get(&field) {
                Some(cell) if converts => number_cell(query.style.number(cell)),
                cell => cell.cloned().unwrap_or_default(),
            };
            let in_owns_unit = units.and_then(|(unit, owns)| {
                let written = Quantity::of(&cell)?;
                let unit = if written.unit.is_empty() { unit } else { written.unit };
                in_unit(written.number, unit, owns)
            });
            in_owns_unit.map_or(cell, |number| number_cell(Some(number)))
        };
        let owns_label = own.label()?;
        let shares_label = query.label.is_none() && rows.iter().any(|row| row.has(&owns_label));
        let label = if shares_label { owns_label.clone() } else { self.label()? };
        if let [only] = &rows[..]
            && self.is_for_every_row(only, &label, own, &owns_label)
        {
            return Ok(Partners::Shared(value(only)));
        }
        let name = self.input.name.name();
        let named =
            rows.iter().filter_map(|row| Some((text_of(row.get(&label)?).into(), value(row))));
        if rows.len() > 1 && (own.input.is_nameless() || named.clone().next().is_none()) {
            return Err(self.view.mismatch(message!(
                "`with.{name}` has several rows, and no name to pair them by: give it `reduce`, such as \"sum\", or pick one with `where`",
                name
            )));
        }
        Partners::named(named).ok_or_else(|| {
            self.view.mismatch(message!(
                "`with.{name}` has several rows of one name: total them with `by` and `reduce`, or name them by another `label`",
                name
            ))
        })
    }

    /// Whether a lone row stands for the whole, and is not just the first of several to come.
    fn is_for_every_row(
        &self,
        row: &Row,
        label: &Field,
        own: &Reading,
        owns_label: &Field,
    ) -> bool {
        let steps = &self.input.query.steps;
        let is_picked = steps.limit.is_some() || steps.filter.iter().any(|(name, any)| {
            let is_one =
                matches!(&any.0[..], [Condition::Like(glob, _)] if !glob.canonical().contains('*'));
            is_one && ["id", "name"].iter().any(|known| known.eq_ignore_ascii_case(name))
        });
        let name = row.get(label).map(|name| pairing_name(&text_of(name)));
        let Some(name) = name.filter(|_| !self.input.is_nameless()) else { return true };
        let is_one_of_own = || {
            let mut all = own.view.part.rows.iter().chain(&own.rows);
            all.any(|row| names_of(row, owns_label).any(|known| known == name))
        };
        let is_of_a_collection =
            steps.by.is_some() || row.has(&"@key".into()) || row.is_ranked_by_value();
        own.input.is_nameless() || is_picked || !(is_of_a_collection || is_one_of_own())
    }
}

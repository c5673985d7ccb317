//! The values from which a recorded chart computes each of its steps.

use std::sync::Arc;

use serde_json::json;

use super::followed::time_at_state;
use super::reading::{Reading, in_unit};
use crate::base::calendar::Show;
use crate::history::Measure;
use crate::panels::derivation::{Derivation, Input, Yields};
use crate::rows::{Field, Formula, Partners, Row, number_cell, number_in};
use crate::store::Result;

/// What a chart needs to compute its lines.
pub struct Operands {
    pub formula: Formula,
    /// The one value's, or those of each group of `by`.
    pub groups: Vec<Group>,
}

/// The operands that go together.
pub struct Group {
    pub label: String,
    pub operands: Vec<Operand>,
}

/// One value to record, under the name that the expressions know it by.
#[derive(Clone)]
pub struct Operand {
    pub name: Field,
    pub show: Show,
    /// `None` for a partner that this group has none of.
    pub measure: Option<Measure>,
    pub if_missing: Option<f64>,
    /// What one of it is in the unit of the panel's own source.
    pub size: f64,
}

/// A measure, and the group that it is of.
struct Labelled {
    stored_label: String,
    measure: Measure,
}

impl Operands {
    pub(super) async fn of(
        derivation: &Derivation,
        readings: &mut [Reading<'_>],
        most_series: usize,
    ) -> Result<Self> {
        let own = readings[0].measures(most_series).await?;
        let group = |one: &Labelled| Group {
            label: one.measure.label.clone(),
            operands: vec![readings[0].operand(Some(&one.measure))],
        };
        let mut groups = Vec::from_iter(own.iter().map(group));
        let mut unpaired = vec![false; groups.len()];
        let owns_unit = readings[0].unit().map(str::to_owned);
        for reading in &mut readings[1..] {
            reading.check_partner()?;
            let mut all = reading.measures(usize::MAX).await?;
            let units = reading.unit().zip(owns_unit.as_deref());
            // Degrees have no one size.
            let units = units.filter(|(unit, owns)| in_unit(0.0, unit, owns) == Some(0.0));
            let size = units.and_then(|(unit, owns)| in_unit(1.0, unit, owns)).unwrap_or(1.0);
            let partners = match reading.input.yields {
                Yields::Value => Partners::Shared(all.remove(0).measure),
                _ => {
                    let named = all.into_iter().map(|one| (one.stored_label, one.measure));
                    Partners::named(named).unwrap_or_else(Partners::none)
                }
            };
            for ((group, own), is_unpaired) in groups.iter_mut().zip(&own).zip(&mut unpaired) {
                let operand =
                    Operand { size, ..reading.operand(partners.of_name(&own.stored_label)) };
                *is_unpaired |= operand.measure.is_none() && operand.if_missing.is_none();
                group.operands.push(operand);
            }
        }
        readings[0].view.caveats.unpaired = unpaired.into_iter().filter(|one| *one).count();
        Ok(Self { formula: derivation.formula.clone(), groups })
    }
}

impl Reading<'_> {
    fn operand(&self, measure: Option<&Measure>) -> Operand {
        Operand {
            name: self.input.name.clone(),
            show: self.input.show(),
            measure: measure.cloned(),
            if_missing: self.input.if_missing.as_ref().and_then(number_in),
            size: 1.0,
        }
    }

    async fn measures(&mut self, most: usize) -> Result<Vec<Labelled>> {
        let query = &self.input.query;
        let is_time = self.input.show() == Show::Time;
        if is_time {
            let field = query.field();
            let at_state = |row: &Arc<Row>| match row.get(&field) {
                None => row.clone(),
                cell => Arc::new(
                    (**row).clone().with_cell(&field, number_cell(query.period.at_state(cell))),
                ),
            };
            self.view.part.rows = Arc::new(self.view.part.rows.iter().map(at_state).collect());
        }
        self.drop_incomplete_rows();
        self.note_units();
        let if_missing = self
            .if_missing()
            .filter(|_| !self.view.is_of_devices() || !self.view.contents.exists)
            .cloned();
        let view = &mut self.view;
        let mut all = Vec::new();
        if self.input.yields == Yields::Value {
            let shown =
                view.one_value(if_missing.as_ref().filter(|_| !is_time)).await?.into_amount();
            all.push(Labelled {
                stored_label: String::new(),
                measure: view.measure_of_one(&shown),
            });
        } else {
            let items = view.items(most)?;
            let measures = view.measures_of(&items);
            let pairs = items.into_iter().zip(measures);
            all.extend(
                pairs.map(|(item, measure)| Labelled { stored_label: item.stored_label, measure }),
            );
        }
        for Labelled { measure, .. } in &mut all {
            *measure = self.set_apart(measure.clone());
        }
        Ok(all)
    }

    /// Gives a value a series of its own if it is not what a plain chart of its source would record.
    fn set_apart(&self, measure: Measure) -> Measure {
        let Input { query, operands, if_missing, .. } = self.input;
        if self.input.show() == Show::Time {
            let id = measure.id.varied(json!(query.period.canonical_state()));
            return Measure {
                label: measure.label,
                read: measure.read,
                ..time_at_state(id, measure.value)
            };
        }
        let drops_rows = operands.len() > 1 && query.steps.reduce.is_some();
        if !drops_rows && if_missing.is_none() {
            return self.in_own_unit(measure);
        }
        let id = measure
            .id
            .varied(json!([Vec::from_iter(operands.iter().map(Field::name)), if_missing]));
        self.in_own_unit(Measure { id, predecessor: None, ..measure })
    }
}

//! Numbers are added up, drawn side by side or held against one limit only if their units agree.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::View;
use crate::base::message;
use crate::rows::{Field, Format, Quantity, Relation, Row, Style, as_written, text_of};
use crate::store::{Cause, Error, Result};

/// Comparing each unit with every other costs their number squared, and no real source has more.
const MAX_STATED_UNITS: usize = 64;

impl View<'_> {
    /// Fails if `field` is written in units that differ, and that the style's `unit` cannot bring
    /// together. With `by`, each group may have its own.
    pub fn require_one_unit<'a>(
        &self,
        rows: impl IntoIterator<Item = &'a Arc<Row>>,
        field: &Field,
        style: &Style,
        by: Option<&Field>,
    ) -> Result<()> {
        let converts = |quantity: &Quantity| {
            style.target_unit().is_some_and(|unit| quantity.converts_to(unit))
        };
        let mut firsts = HashMap::new();
        let mut has_multiplied = false;
        let mut has_bare = false;
        for row in rows {
            let Some(quantity) = row.get(field).and_then(Quantity::of) else { continue };
            has_multiplied |= quantity.is_multiplied;
            has_bare |= quantity.is_bare() && quantity.number != 0.0;
            if quantity.unit.is_empty() {
                continue;
            }
            let group = by.and_then(|by| row.get(by)).map(text_of);
            let first = *firsts.entry(group).or_insert(quantity);
            if quantity.has_scale_of(&first) || (converts(&quantity) && converts(&first)) {
                continue;
            }
            let advice = match quantity.compare(&first) {
                Some(_) => message!("set `unit` to one of them, with no `scale`"),
                None => message!("keep the rows of one of them with `where`"),
            };
            let reason = message!(
                "in {}, `{field}` is written both in {} and in {}: {advice}",
                self.source(),
                field.name(),
                first.unit,
                quantity.unit,
                advice
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        // A bare number is taken to be in `unit`, but beside `4.2万` a bare 9800 is no 9800万.
        if has_multiplied && has_bare && style.target_unit().is_some_and(Quantity::has_multiplier) {
            let reason = message!(
                "in {}, `{field}` is written both with and without 万 or 亿: take that word out of `unit`, or set `scale` too",
                self.source(),
                field.name()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        Ok(())
    }

    /// Writes the unit that a row states beside its number into that number, where it matters:
    /// where another row or the panel has a larger or a smaller unit of the same measure.
    pub(super) fn attach_stated_units(&mut self) {
        let query = self.query;
        // A table shows such a unit in a column of its own.
        let shows_rows_as_stored = query.is_table() && query.steps.reduce.is_none();
        let rewrites_otherwise =
            query.style.scale.is_some() || query.style.format == Some(Format::Text);
        if shows_rows_as_stored || rewrites_otherwise {
            return;
        }
        let only_field = query.fields.is_empty().then(|| query.field());
        for field in query.fields.iter().chain(&only_field) {
            let rows = self.part.rows.clone();
            let stated: HashSet<_> = rows.iter().filter_map(|row| row.stated_unit(field)).collect();
            if stated.is_empty() {
                continue;
            }
            let written = rows.iter().filter_map(|row| Some(Quantity::of(row.get(field)?)?.unit));
            let others: HashSet<_> = written.chain(stated.iter().copied()).collect();
            let others = Vec::from_iter(others.into_iter().take(MAX_STATED_UNITS));
            let matters = |unit: &&str| {
                query.style.size_of(unit).is_some_and(|size| size != 1.0)
                    || others.iter().any(|other| Relation::between(unit, other).changes_numbers())
            };
            let mattering: HashSet<_> = stated.iter().copied().filter(matters).collect();
            if mattering.is_empty() {
                continue;
            }
            let with_unit = |row: &Arc<Row>| {
                let unit = row.stated_unit(field).filter(|unit| mattering.contains(unit))?;
                let text = format!("{} {unit}", as_written(row.get(field)?)?).into();
                Quantity::of(&text)?;
                Some(Arc::new(Row::clone(row).with([(field.name().to_owned(), text)])))
            };
            let attached = rows.iter().map(|row| with_unit(row).unwrap_or_else(|| row.clone()));
            self.part.rows = Arc::new(attached.collect());
        }
    }
}

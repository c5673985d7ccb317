//! The inputs of a chart that computes each recorded step.

use super::{Computation, Input, Yields};
use crate::base::calendar::Show;
use crate::base::{Message, Within};
use crate::panels::Query;
use crate::rows::Field;

impl Computation {
    /// The fields of its own source that decide those that the kind shows.
    fn own_behind(&self, query: &Query) -> Vec<Field> {
        let shown =
            if query.fields.is_empty() { vec![query.field()] } else { query.fields.clone() };
        let behind = shown.iter().flat_map(|field| self.formula.inputs_of(field));
        self.own_among(Field::distinct(behind))
    }

    /// One for each field of its own source, and then the partners.
    pub(super) fn recorded(
        &self,
        panel: &Query,
        most_series: usize,
    ) -> Result<Vec<Input>, Message> {
        let show = panel.period.show.unwrap_or(Show::Mean);
        let mut own = self.own_behind(panel);
        if own.is_empty() {
            own.push("value".into());
        }
        self.check_totals(panel)?;
        let mut inputs = Vec::new();
        for name in own.iter().cloned() {
            let mut query = self.own_query(panel);
            query.fields = Vec::from_iter(Some(name.clone()).filter(|name| name.name() != "value"));
            // The panel's `scale` is for the result.
            query.style.scale = None;
            query.prepare_steps(show)?;
            inputs
                .push(Input { operands: own.clone(), ..recorded_input(name, query, most_series) });
        }
        for partner in &self.partners {
            let mut query = partner.query.clone();
            let usual = match query.period.over {
                None => show,
                Some(_) if query.records_its_period() => Show::Increase,
                Some(_) => Show::Mean,
            };
            let show = query.period.show.unwrap_or(usual);
            query.prepare_steps(show).map_err(|cause| partner.mistake(cause))?;
            let input = recorded_input(partner.name.clone(), query, usize::MAX >> 1);
            inputs.push(Input { if_missing: partner.if_missing.clone(), ..input });
        }
        Ok(inputs)
    }
}

impl Query {
    /// For a value of which a chart draws `show` for each step.
    pub fn prepare_steps(&mut self, show: Show) -> Result<(), Message> {
        self.period.show = Some(show);
        if self.records_its_period() {
            self.period.over = None;
        }
        self.prepare_measure(show)?;
        // Each device has counted its own use, through silences, resets and glitches.
        if show == Show::Increase && self.fields.len() <= 1 && self.shows_a_metric() {
            self.fields = vec!["today".into()];
        }
        Ok(())
    }
}

fn recorded_input(name: Field, mut query: Query, most_series: usize) -> Input {
    // With no step at all, the value would be the count of rows.
    if query.has_a_value_in_each_row() && !query.has_steps() {
        query.steps.limit = Some(Within(2));
    }
    match query.steps.by {
        None => Input::new(name, query, Yields::Value),
        Some(_) => Input { want: query.want(most_series), ..Input::new(name, query, Yields::Rows) },
    }
}

//! The inputs of a panel that shows what its sources hold now, or held over a period.

use super::{ChartUse, Computation, Input, Partner, Yields};
use crate::base::Message;
use crate::panels::Query;
use crate::rows::{Field, Reduce};
use crate::sources::Want;

impl Computation {
    /// The panel's own source, and then the partners.
    pub(super) fn current(
        &self,
        panel: &Query,
        changes_value: bool,
    ) -> Result<Vec<Input>, Message> {
        let own = self.own_input(panel, changes_value)?;
        let is_nameless = own.is_nameless();
        let partners = self.partners.iter().map(|partner| partner.input(is_nameless));
        [Ok(own)].into_iter().chain(partners).collect()
    }

    fn own_input(&self, panel: &Query, changes_value: bool) -> Result<Input, Message> {
        let operands = self.own_among(self.formula.inputs());
        let measured = self.fields_to_measure(panel, &operands);
        let used = panel.fields.iter().chain(&panel.carried);
        let used = self.own_among(used.flat_map(|field| self.formula.inputs_of(field)).collect());
        let read = Field::distinct([&measured[..], &operands, &used].concat());
        let mut query = self.query_for(panel, &read, &operands);
        query.prepare_period()?;
        self.check_totals(&query)?;

        let means_its_rows = query.has_a_value_in_each_row() && (changes_value || read.len() > 1);
        let yields = if !panel.shows_one_value() || panel.has_steps() || means_its_rows {
            Yields::Rows
        } else if read.len() == 1 {
            Yields::Value
        } else {
            Yields::Record
        };
        let mut input = Input::new("value".into(), query, yields);
        if yields == Yields::Rows {
            input.want = self.rows_wanted(panel, changes_value);
        }
        Ok(Input { if_missing: self.if_missing.clone(), measured, operands, ..input })
    }

    /// What `field` names, or else the value, or else all that the expressions take. Never empty.
    fn fields_to_measure(&self, panel: &Query, operands: &[Field]) -> Vec<Field> {
        let value = Field::from("value");
        let named = Vec::from_iter(panel.fields.iter().filter(|field| self.is_own(field)).cloned());
        if !self.measured.is_empty() {
            self.measured.clone()
        } else if !named.is_empty() {
            named
        } else if operands.is_empty() || operands.contains(&value) {
            vec![value]
        } else {
            operands.to_vec()
        }
    }

    /// The panel's first steps, on the fields in `read`. The first of those is the query's own.
    fn query_for(&self, panel: &Query, read: &[Field], operands: &[Field]) -> Query {
        let mut query = self.own_query(panel);
        let is_named = |field: &&Field| field.name() != "value";
        // A `field` that says `value` still tells a row's value from a count of rows.
        let first = read.first().filter(|first| is_named(first) || panel.fields.contains(first));
        query.fields = Vec::from_iter(first.cloned());
        let has_others = read.len() > 1 || !operands.is_empty();
        query.carried =
            read.iter().filter(|field| has_others && is_named(field)).cloned().collect();
        query.option_fields.extend(read.iter().skip(1).cloned());
        query.steps.sort = None;
        query.steps.limit = None;
        if let Some(ChartUse::Points { x, by, merge, .. }) = &self.chart {
            query.steps.by = Some(by.as_ref().unwrap_or(x).clone());
            // The ratio of two means is that of the totals.
            query.steps.reduce = merge.or(Some(Reduce::Avg));
        }
        query
    }

    fn rows_wanted(&self, panel: &Query, changes_value: bool) -> Want {
        if let Some(ChartUse::Points { want, .. }) = &self.chart {
            return want.clone();
        }
        // The source's order says nothing of another value's, and limits judge every row.
        let needs_every_row = changes_value || panel.style.can_mark();
        match panel.want(usize::MAX >> 1) {
            Want::First(_) | Want::Highest(_) | Want::Lowest(_) if needs_every_row => Want::Most,
            want => want,
        }
    }
}

impl Partner {
    /// Beside one value it is read as a `stat` would read it.
    fn input(&self, is_beside_one_value: bool) -> Result<Input, Message> {
        let mut query = self.query.clone();
        query.prepare_period().map_err(|cause| self.mistake(cause))?;
        let is_one = is_beside_one_value && !query.has_steps() && !query.has_a_value_in_each_row();
        let yields = if is_one { Yields::Value } else { Yields::Rows };
        let mut input = Input::new(self.name.clone(), query, yields);
        if !is_one && input.query.records_its_period() && input.query.steps.reduce.is_none() {
            input.want = Want::Most;
        }
        Ok(Input { if_missing: self.if_missing.clone(), ..input })
    }
}

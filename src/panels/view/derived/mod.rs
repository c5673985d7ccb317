//! Makes a derived panel's rows: reads each input, measures it, and joins the results.

mod combine;
mod departed;
mod followed;
mod operands;
mod reading;
mod recording;
mod row_names;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{Caveats, Inputs, View, ViewMemory};
use crate::history::{Measure, SeriesId};
use crate::panels::Query;
use crate::panels::derivation::{ChartUse, Derivation, Input};
use crate::rows::{Row, Rows};
use crate::sources::{Contents, Part, Want};
use crate::store::{KeyType, Result};
pub use departed::Roster;
pub use operands::{Operand, Operands};
use reading::Reading;

/// What a kind asks of derived rows.
pub const EVERY_ROW: Want = Want::Most;

/// The rows that a kind gets, and what it cannot tell from them.
pub struct Derived {
    pub contents: Contents,
    pub findings: Findings,
}

/// What the inputs' views have found out, for the kind's view to go on from.
#[derive(Default)]
pub struct Findings {
    pub(super) caveats: Caveats,
    pub(super) has_absent: bool,
    pub(super) lag_ms: i64,
    pub(super) expires_in: Option<Duration>,
    /// How the panel's one value is recorded.
    pub(super) measure: Option<Measure>,
    pub(super) operands: Option<Operands>,
}

impl Derivation {
    /// `panel` is the kind's part of the query, and `memories` has one for each input.
    pub(in crate::panels) async fn derive(
        &self,
        panel: &Query,
        inputs: Inputs<'_>,
        memories: &mut [ViewMemory],
    ) -> Result<Derived> {
        let (present, earlier) = inputs.further.split_at(self.inputs.len() - 1);
        let present = present.iter().map(|contents| contents.as_deref().map_err(Clone::clone));
        let all_contents = [Ok(inputs.contents)].into_iter().chain(present);
        let mut earlier = earlier.iter();
        let mut readings = Vec::new();
        let mut failure = None;
        for ((input, contents), memory) in self.inputs.iter().zip(all_contents).zip(memories) {
            let earlier = input.earlier.as_ref().and_then(|_| earlier.next());
            let read = async {
                let inputs = Inputs { contents: contents?, want: &input.want, ..inputs };
                let mut reading = Reading::new(input, inputs, memory)?;
                if !self.is_per_step() {
                    reading.read(self).await?;
                    reading.keep_departed_rows().await;
                    reading.read_earlier(self, earlier, inputs).await;
                }
                Ok(reading)
            };
            match read.await {
                Ok(reading) => readings.push(reading),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        let mut findings = Findings::default();
        let mut rows = Rows::new();
        if let Some(ChartUse::Steps { most_series }) = self.chart {
            failure.map_or(Ok(()), Err)?;
            findings.operands = Some(Operands::of(self, &mut readings, most_series).await?);
        } else {
            // The other inputs go on being recorded while one fails.
            let measured = recording::measure_all(self, panel, &mut readings).await;
            failure.map_or(measured, Err)?;
            findings.measure = Some(self.measure_of_value(panel, &readings[0]));
            rows = self.combine(panel, &readings, &mut findings.caveats)?;
        }
        let mut contents = self.contents_of(rows, &readings[0].view);
        for Reading { view, .. } in readings {
            contents.freshness = contents.freshness.worst(view.freshness.clone());
            contents.slowed_to = contents.slowed_to.max(view.contents.slowed_to);
            findings.take_from(view);
        }
        Ok(Derived { contents, findings })
    }

    fn is_per_step(&self) -> bool {
        matches!(self.chart, Some(ChartUse::Steps { .. }))
    }

    /// A value that only gains a comparison or a target keeps its series.
    fn measure_of_value(&self, panel: &Query, own: &Reading) -> Measure {
        if !self.changes_value && own.input.is_nameless() {
            return own.view.measure_of_one(&Default::default());
        }
        let of_input = |Input { name, query, if_missing, .. }: &Input| {
            let period = &query.period;
            let state = period.canonical_state();
            let series = query.series_id(query.fields.first(), None);
            // The panel's own `scale` only shows the result.
            let scale = query.style.scale.filter(|_| name.name() != "value");
            let measure = json!([period.over, period.show, state, query.counter]);
            series.varied(json!([name.name(), measure, scale, if_missing]))
        };
        let sort = panel.steps.sort.as_ref().map(|sort| (sort.field.name(), sort.descends));
        let formula = SeriesId::of(&json!([self.formula.canonical(), panel.field().name(), sort]));
        let id = self.inputs.iter().map(of_input).fold(formula, SeriesId::joined);
        own.in_own_unit(Measure::plain(id, String::new(), None))
    }

    fn contents_of(&self, mut rows: Rows, own: &View) -> Contents {
        let is_reduced = own.query.steps.reduce.is_some();
        let is_ranking = own.contents.holds == Some(KeyType::Zset) && !is_reduced;
        if is_ranking && self.changes_value {
            let number = |row: &Arc<Row>| row.get(&"value".into()).and_then(crate::rows::number_in);
            let size = |row| number(row).unwrap_or(f64::NEG_INFINITY);
            let mut sized = Vec::from_iter(rows.iter().map(|row| (size(row), row.clone())));
            sized.sort_by(|a, b| b.0.total_cmp(&a.0));
            rows = sized.into_iter().map(|(_, row)| row).collect();
        }
        let part = Part { rows: Arc::new(rows), is_cut: own.part.is_cut, ..Part::default() };
        let whole = Contents::whole(part, [&EVERY_ROW], 0);
        Contents {
            holds: own.contents.holds.filter(|_| !is_reduced),
            is_table: own.contents.is_table && !is_reduced,
            is_pulled: own.contents.is_pulled,
            length: if own.part.is_cut { own.length.max(whole.length) } else { whole.length },
            shortfall: own.shortfall,
            replaced_at: own.contents.replaced_at,
            ..whole
        }
    }
}

impl Findings {
    fn take_from(&mut self, view: View) {
        let View { caveats: found, .. } = view;
        let all = &mut self.caveats;
        all.unpaired += found.unpaired;
        all.unreadable += found.unreadable;
        all.unreadable_reason = all.unreadable_reason.take().or(found.unreadable_reason);
        all.cut = all.cut.take().or(found.cut);
        all.assumed = all.assumed.take().or(found.assumed);
        all.absence = all.absence.take().or(found.absence);
        all.uncounted = all.uncounted.take().or(found.uncounted);
        all.queues.paused_queues.extend(found.queues.paused_queues);
        all.queues.unknown_queues.extend(found.queues.unknown_queues);
        // Two inputs often lack the same devices.
        all.lacking = all.lacking.max(found.lacking);
        all.partial =
            all.partial.into_iter().chain(found.partial).reduce(|one, other| one.and(other));
        self.has_absent |= view.has_absent;
        self.lag_ms = self.lag_ms.max(view.lag_ms);
        self.expires_in =
            Some(self.expires_in.map_or(view.expires_in, |own| own.min(view.expires_in)));
    }
}

impl View<'_> {
    /// Goes on from what the inputs of its derived rows have found out.
    pub(in crate::panels) fn adopt(&mut self, findings: Findings) {
        self.caveats = findings.caveats;
        self.has_absent = findings.has_absent;
        self.lag_ms = findings.lag_ms;
        self.redraw_in(findings.expires_in.unwrap_or(Duration::MAX));
        self.derived_measure = findings.measure;
        self.operands = findings.operands;
    }
}

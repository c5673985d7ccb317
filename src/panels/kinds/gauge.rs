//! One value on a dial or a ring.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{Message, message};
use crate::panels::comparison::{Against, Better, Change};
use crate::panels::goal::{Goal, NumberOrField, Scale, Target};
use crate::panels::{Files, Kind, Query, View, require};
use crate::rows::{Format, Shown, Style, plain};
use crate::sources::Want;
use crate::store;

/// A dial with a target and no `max` ends at the first of these, times a power of ten, that leaves
/// room to pass the target.
const ROUND_ENDS: [f64; 10] = [1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0];
const LEAST_ROOM_PAST_TARGET: f64 = 1.1;

/// The options of a `gauge` panel.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gauge {
    #[serde(skip_serializing)]
    min: Option<NumberOrField>,
    #[serde(skip_serializing)]
    max: Option<NumberOrField>,
    /// What the value should reach.
    #[serde(skip_serializing)]
    target: Option<NumberOrField>,
    /// Which way is better. It colours the comparison, and `lower` makes the target a limit.
    #[serde(skip_serializing)]
    better: Option<Better>,
    style: Face,
    #[serde(skip_serializing)]
    if_missing: Option<Json>,
}

/// The shape of the gauge.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Face {
    #[default]
    Dial,
    Ring,
}

/// The value on the dial.
#[derive(Serialize)]
pub struct Data {
    #[serde(flatten)]
    shown: Shown,
    /// What the value is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// `None` where an end is not known.
    scale: Option<Scale>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Against>,
}

impl Kind for Gauge {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        let goal = self.goal();
        goal.prepare(query)?;
        // Ends that are in fields are checked as they come.
        if goal.fields().next().is_none() {
            let target = self.target.as_ref().and_then(|target| target.number(None, &query.style));
            let full = self.usual_max(target, &query.style);
            let mistake = message!("`max` must be above `min`; without one it is {full}", full);
            require(goal.scale_of(None, &query.style, full).is_some(), "max", mistake)?;
        }
        Better::check(self.better, self.target.is_some(), query)?;
        query.check_amounts()?;
        query.check_one_field()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want_one()
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let shown = view.one_value(self.if_missing.as_ref()).await?.into_amount();
        let goal = self.goal();
        let absence = goal.absence(view.row_of_value().into_iter());
        view.caveats.absence = view.caveats.absence.take().or(absence);
        let style = &view.query.style;
        let row = view.row_of_value();
        let target = goal.target_of(&shown, row, style, view.decoder);
        let aim = target.as_ref().and_then(|target| target.shown.value.as_f64());
        let mut usual_max = self.usual_max(aim, style);
        // Nobody can know beforehand what a period will come to, so its dial grows with it.
        let is_open_ended =
            view.query.period.over.is_some() && self.target.is_none() && !style.is_percentage();
        if let Some(value) =
            shown.value.as_f64().filter(|value| is_open_ended && *value > usual_max)
        {
            usual_max = round_end_past(value);
        }
        Ok(Data {
            scale: goal.scale_of(row, style, usual_max),
            change: Change::of(row, view.query, self.better),
            against: Against::of(view.query),
            label: view.caption(),
            shown,
            target,
        })
    }
}

impl Gauge {
    fn goal(&self) -> Goal<'_> {
        Goal {
            target: self.target.as_ref(),
            min: self.min.as_ref(),
            max: self.max.as_ref(),
            better: self.better,
        }
    }

    /// The end where no `max` is set. It is not a number where it depends on a target that is not known.
    fn usual_max(&self, target: Option<f64>, style: &Style) -> f64 {
        let whole = match (style.format, style.unit.as_deref()) {
            (Some(Format::Percent), _) => Some(1.0),
            (_, Some("%")) => Some(100.0),
            _ => None,
        };
        match (whole, target) {
            (Some(whole), _) if target.is_none_or(|target| target <= whole) => whole,
            (_, Some(target)) if target > 0.0 => match self.style {
                Face::Dial => round_end_past(target),
                Face::Ring => target,
            },
            (_, None) if self.target.is_some() => f64::NAN,
            _ => 100.0,
        }
    }
}

fn round_end_past(target: f64) -> f64 {
    let least = target * LEAST_ROOM_PAST_TARGET;
    let power = 10_f64.powf(least.log10().floor());
    let end = ROUND_ENDS.iter().map(|end| end * power).find(|end| *end >= least).unwrap_or(least);
    plain(end).parse().unwrap_or(end)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dial_ends_at_a_round_number_past_its_target() {
        for (target, end) in [(1000.0, 1200.0), (900.0, 1000.0), (4800.0, 6000.0), (0.25, 0.3)] {
            assert_eq!(super::round_end_past(target), end);
        }
    }
}

//! The bar in a table's cell: how full it is, and where its target lies.

use std::sync::Arc;

use serde::Serialize;

use super::columns::Column;
use crate::decode::Decoder;
use crate::panels::comparison::Better;
use crate::panels::goal::Goal;
use crate::rows::{Format, Row, Shown};

/// As a share of the way to the target.
const ROOM_PAST_TARGET: f64 = 0.25;
/// A plan may be exceeded, so fractions up to this still pass for shares of one.
const MOST_SHARE: f64 = 3.0;

/// One cell's bar. Places run from 0 to 1.
#[derive(Serialize)]
pub struct Progress {
    /// `None` where the row has no scale, so that no bar is drawn.
    fill: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<f64>,
    /// How much of the target is reached, such as `87%`.
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_limit: bool,
}

impl Column {
    pub fn goal(&self) -> Goal<'_> {
        Goal {
            target: self.target.as_ref(),
            min: self.min.as_ref(),
            max: self.max.as_ref(),
            better: None,
        }
    }

    /// An end or a target asks for a bar too, so that a bar's number can have another format.
    pub fn has_bar(&self) -> bool {
        self.style.format == Some(Format::Bar)
            || self.target.is_some()
            || self.min.is_some()
            || self.max.is_some()
    }

    /// The value of a full bar where neither `max` nor `target` says: 1 for shares, else 100, or
    /// else the largest.
    pub fn usual_max(&self, rows: &[Arc<Row>]) -> f64 {
        let mut numbers = rows.iter().filter_map(|row| self.style.number(row.get(&self.field)?));
        let largest = numbers.clone().fold(0.0, f64::max);
        let are_shares =
            largest <= 1.0 || (largest < MOST_SHARE && numbers.any(|one| one.fract() != 0.0));
        match self.style.format {
            Some(Format::Percent) => 1.0,
            _ if self.style.unit.as_deref() == Some("%") => 100.0,
            _ if are_shares => 1.0,
            _ => largest.max(100.0),
        }
    }

    /// `None` for a cell with no number.
    pub fn progress(
        &self,
        shown: &Shown,
        row: &Row,
        usual_max: f64,
        better: Option<Better>,
        decoder: &Decoder,
    ) -> Option<Progress> {
        let value = shown.value.as_f64()?;
        let goal = Goal { better, ..self.goal() };
        let target = goal.target_of(shown, Some(row), &self.style, decoder);
        let aim = target.as_ref().and_then(|target| target.shown.value.as_f64());
        // With no `max`, every row's target is at the same place, with room to pass it.
        let usual_max = match (&target, aim) {
            (None, _) => usual_max,
            (_, Some(aim)) => {
                let min = goal.min.and_then(|min| min.number(Some(row), &self.style));
                aim + (aim - min.unwrap_or(0.0)) * ROOM_PAST_TARGET
            }
            (Some(_), None) => f64::NAN,
        };
        let scale = goal.scale_of(Some(row), &self.style, usual_max);
        let place_of = |number: f64| Some((scale?.place_of(number) * 1000.0).round() / 1000.0);
        let is_on_scale = |aim: &f64| scale.is_some_and(|on| (on.min..=on.max).contains(aim));
        Some(Progress {
            fill: place_of(value),
            target: aim.filter(is_on_scale).and_then(place_of),
            is_limit: target.as_ref().is_some_and(|target| target.is_limit),
            share: target.and_then(|target| target.share),
        })
    }
}

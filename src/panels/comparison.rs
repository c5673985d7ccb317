//! How a kind sends what `compare` has found: a row's change, and what that is against.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Query, require};
use crate::base::calendar::{Compare, Over};
use crate::base::{Message, message, now_ms};
use crate::rows::{Row, number_in, plain};
use crate::sources::Source;
use crate::sources::dated::Unit;

/// The fields that `compare` gives each row.
pub const PREVIOUS: &str = "previous";
pub const CHANGE: &str = "change";

/// Past this many percent, the digits say only that the earlier value was next to nothing.
const MOST_PERCENT: f64 = 999.0;

/// Which way a value improves.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Higher,
    Lower,
}

/// A change on the earlier period.
#[derive(Clone, Serialize)]
pub struct Change {
    /// A fraction of the earlier value.
    value: f64,
    /// Such as `↑ 12.5%`.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tone: Option<Tone>,
}

/// Whether a change is for the better, where the settings say which way that is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Better,
    Worse,
}

/// The earlier period, which the page puts into words.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    Yesterday,
    DayBefore,
    Shift,
    Week,
    Month,
    Year,
    /// A period that has no name here.
    Previous,
    /// From here on, part of the present period is held against all of the earlier one.
    WholeYesterday,
    WholeMonth,
    WholeYear,
    WholeHour,
    WholeHourYesterday,
}

impl Better {
    /// For `Kind::prepare`.
    pub fn check(better: Option<Self>, has_target: bool, query: &Query) -> Result<(), Message> {
        let mistake =
            message!("`better` judges a comparison or a target, so it needs `compare` or `target`");
        require(better.is_none() || has_target || Against::of(query).is_some(), "better", mistake)
    }
}

impl Change {
    /// `None` where it is not known. Without `compare`, a field of that name is the source's own.
    pub fn of(row: Option<&Row>, query: &Query, better: Option<Better>) -> Option<Self> {
        query.period.compare?;
        let value = number_in(row?.get(&CHANGE.into())?)?;
        // A key that is not finished may yet catch up, so being behind is neither good nor bad.
        let may_catch_up =
            unfinished_share(query).is_some_and(|share| (-share..=0.0).contains(&value));
        Some(Self::by(value, better.filter(|_| !may_catch_up)))
    }

    fn by(value: f64, better: Option<Better>) -> Self {
        let percent: f64 = plain(value.abs() * 100.0).parse().unwrap_or(f64::INFINITY);
        let size = match percent {
            0.0 => "0".to_owned(),
            ..0.05 => "<0.1".to_owned(),
            ..99.95 => format!("{:.1}", (percent * 10.0).round() / 10.0),
            ..=MOST_PERCENT => plain(percent.round()),
            _ => format!(">{MOST_PERCENT}"),
        };
        // The triangles are the signs of limits.
        let (arrow, way) = match value {
            0.0 => ('→', None),
            ..0.0 => ('↓', Some(Better::Lower)),
            _ => ('↑', Some(Better::Higher)),
        };
        let tone = way.zip(better).map(|(way, better)| match way == better {
            true => Tone::Better,
            false => Tone::Worse,
        });
        Self { value, text: format!("{arrow} {size}%"), tone }
    }
}

impl Against {
    /// `None` without `compare`.
    pub fn of(query: &Query) -> Option<Self> {
        let compare = query.period.compare?;
        let same_point = match (query.period.over, compare) {
            (Some(Over::Yesterday), _) => Self::DayBefore,
            (Some(Over::Today), _) | (_, Compare::Yesterday) => Self::Yesterday,
            (Some(Over::Shift), _) => Self::Shift,
            (Some(Over::Week), _) => Self::Week,
            (Some(Over::Month), _) => Self::Month,
            (Some(Over::Year), _) => Self::Year,
            (None, _) => Self::Previous,
        };
        Some(Self::whole_key(query, compare).unwrap_or(same_point))
    }

    /// For one key that is still being written, whose earlier key has all of its time.
    fn whole_key(query: &Query, compare: Compare) -> Option<Self> {
        let Some(Source::Dated(dated)) = &query.source else { return None };
        if dated.adds_up() || query.period.over == Some(Over::Yesterday) {
            return None;
        }
        match (dated.format.unit, compare) {
            (Unit::Day, _) => Some(Self::WholeYesterday),
            (Unit::Month, Compare::Previous) => Some(Self::WholeMonth),
            (Unit::Year, Compare::Previous) => Some(Self::WholeYear),
            // No key holds yesterday, so that value is a recorded one.
            (Unit::Month | Unit::Year, Compare::Yesterday) => None,
            (_, Compare::Previous) => Some(Self::WholeHour),
            (_, Compare::Yesterday) => Some(Self::WholeHourYesterday),
        }
    }
}

/// The share of a dated value's time that belongs to the key that is still being written.
fn unfinished_share(query: &Query) -> Option<f64> {
    let Some(Source::Dated(dated)) = &query.source else { return None };
    if !dated.adds_up() {
        return Against::whole_key(query, query.period.compare?).map(|_| 1.0);
    }
    let now = now_ms();
    let key = dated.unchanged_around(now);
    let start =
        query.present_period(now).filter(|_| query.period.over != Some(Over::Yesterday))?.start;
    Some((key.end - key.start) as f64 / (key.end - start) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_has_an_arrow_and_a_tone_only_where_a_way_is_better() {
        for (value, better, text, tone) in [
            (0.125, None, "↑ 12.5%", None),
            (0.12, Some(Better::Higher), "↑ 12.0%", Some(Tone::Better)),
            (0.12, Some(Better::Lower), "↑ 12.0%", Some(Tone::Worse)),
            (-0.0345, Some(Better::Lower), "↓ 3.5%", Some(Tone::Better)),
            (-0.0001, Some(Better::Higher), "↓ <0.1%", Some(Tone::Worse)),
            (-0.0, Some(Better::Higher), "→ 0%", None),
            (-1.0, None, "↓ 100%", None),
            (2.346, None, "↑ 235%", None),
            (1e308, None, "↑ >999%", None),
        ] {
            let change = Change::by(value, better);
            assert_eq!((&change.text[..], change.tone), (text, tone));
        }
    }
}

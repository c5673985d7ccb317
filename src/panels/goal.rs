//! What a value is drawn against: its `target`, and the `min` and `max` of its scale.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserializer, Error, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::amount::Amount;
use super::comparison::Better;
use super::{Query, require};
use crate::base::{Message, message};
use crate::decode::Decoder;
use crate::rows::{Field, Row, Shown, Style, plain};

/// A number in the settings, or the field in which each row has its own.
#[derive(Clone, Debug, PartialEq)]
pub enum NumberOrField {
    Number(Amount),
    /// It is scaled and converted as the value is.
    Field(Field),
}

/// The settings that a value is drawn against.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub target: Option<&'a NumberOrField>,
    pub min: Option<&'a NumberOrField>,
    pub max: Option<&'a NumberOrField>,
    pub better: Option<Better>,
}

/// A target as a page gets it. Its value is null where its field has no number.
#[derive(Serialize)]
pub struct Target {
    #[serde(flatten)]
    pub shown: Shown,
    /// How much of it the value has reached, such as `87%`. A percentage has none, since its share
    /// would be taken for the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<String>,
    /// Whether the value should stay below it, as with a budget.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_limit: bool,
}

/// The ends of a dial or a bar. `max` is above `min`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scale {
    pub min: f64,
    pub max: f64,
}

impl NumberOrField {
    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Number(_) => None,
            Self::Field(field) => Some(field),
        }
    }

    /// `None` where the row has no number in the field.
    pub fn number(&self, row: Option<&Row>, style: &Style) -> Option<f64> {
        match self {
            Self::Number(amount) => Some(amount.number(style)),
            Self::Field(field) => style.number(row?.get(field)?),
        }
    }
}

impl<'a> Goal<'a> {
    pub fn fields(self) -> impl Iterator<Item = &'a Field> {
        [self.target, self.min, self.max].into_iter().flatten().filter_map(NumberOrField::field)
    }

    /// For `Kind::prepare`: checks the numbers, and has the rows keep the fields that are named.
    pub fn prepare(self, query: &mut Query) -> Result<(), Message> {
        self.prepare_in(&query.style.clone(), query)
    }

    /// The same for a value that has a style of its own, as a column does.
    pub fn prepare_in(self, style: &Style, query: &mut Query) -> Result<(), Message> {
        for field in self.fields() {
            query.computation.check_goal_unit(field, style)?;
            query.carry(field);
        }
        self.check(style)
    }

    /// Checks the numbers against the style of the value that they are for.
    pub fn check(self, style: &Style) -> Result<(), Message> {
        for (setting, written) in [("target", self.target), ("min", self.min), ("max", self.max)] {
            let Some(NumberOrField::Number(amount)) = written else { continue };
            // Walls from before there were targets have ends such as `max = 1.5`, and must load.
            if self.target.is_some() || matches!(amount, Amount::Percent(_)) {
                amount.check(setting, style)?;
            }
        }
        match (self.min, self.max) {
            (Some(NumberOrField::Number(min)), Some(NumberOrField::Number(max))) => require(
                Scale::between(min.number(style), max.number(style)).is_some(),
                "max",
                message!("`max` must be above `min`"),
            ),
            _ => Ok(()),
        }
    }

    /// For the doctor: that none of these rows has a field that is named.
    pub fn absence<'r>(self, rows: impl Iterator<Item = &'r Row> + Clone) -> Option<Message> {
        rows.clone().next()?;
        let field = self.fields().find(|field| !rows.clone().any(|row| row.has(field)))?;
        Some(message!("No row has `{field}`", field.name()))
    }

    /// `None` if no target is set.
    pub fn target_of(
        self,
        value: &Shown,
        row: Option<&Row>,
        style: &Style,
        decoder: &Decoder,
    ) -> Option<Target> {
        let number = self.target?.number(row, style);
        let cell = number.map_or(Json::Null, |number| plain(number).into());
        // The number has been scaled already.
        let shown = Style { scale: None, states: None, ..style.clone() }.show(&cell, decoder);
        let both = value.value.as_f64().zip(shown.value.as_f64());
        let share = both.and_then(|(value, target)| share_of(value, target));
        Some(Target {
            shown,
            share: share.filter(|_| !style.is_percentage()),
            is_limit: self.better == Some(Better::Lower),
        })
    }

    /// `usual_max` stands in where no `max` is set. `None` where a field has no number, or the ends
    /// leave no room between them: any scale would then be a guess.
    pub fn scale_of(self, row: Option<&Row>, style: &Style, usual_max: f64) -> Option<Scale> {
        let min = self.min.map_or(Some(0.0), |min| min.number(row, style))?;
        let max = self.max.map_or(Some(usual_max), |max| max.number(row, style))?;
        Scale::between(min, max)
    }
}

impl Scale {
    pub fn between(min: f64, max: f64) -> Option<Self> {
        Some(Self { min, max }).filter(|_| max > min && (max - min).is_finite())
    }

    /// Where a number lies, from 0 to 1. One beyond an end stops there.
    pub fn place_of(self, number: f64) -> f64 {
        ((number - self.min) / (self.max - self.min)).clamp(0.0, 1.0)
    }
}

/// To the nearest percent, but never 100% before the target is reached.
fn share_of(value: f64, target: f64) -> Option<String> {
    let exact: f64 = plain(100.0 * value / target).parse().ok()?;
    let percent = if exact < 100.0 { exact.round().min(99.0) } else { exact.round() };
    (target > 0.0 && percent.is_finite()).then(|| format!("{}%", plain(percent)))
}

impl JsonSchema for NumberOrField {
    fn schema_name() -> Cow<'static, str> {
        "NumberOrField".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let number = generator.subschema_for::<f64>();
        let field = generator.subschema_for::<Field>();
        json_schema!({ "anyOf": [number, field] })
    }
}

impl<'de> Deserialize<'de> for NumberOrField {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        /// Takes a number, also in quotes or as a percentage, or else a name.
        struct NumberOrName;
        impl Visitor<'_> for NumberOrName {
            type Value = NumberOrField;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{}", message!("a number, or a field's name"))
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<NumberOrField, E> {
                match number.is_finite() {
                    true => Ok(NumberOrField::Number(Amount::Bare(number))),
                    false => Err(E::custom(message!("this number is too large"))),
                }
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<NumberOrField, E> {
                self.visit_f64(number as f64)
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<NumberOrField, E> {
                self.visit_f64(number as f64)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<NumberOrField, E> {
                match Amount::in_text(text) {
                    Some(amount) => Ok(NumberOrField::Number(amount)),
                    None => Ok(NumberOrField::Field(text.into())),
                }
            }
        }
        input.deserialize_any(NumberOrName)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn setting(written: Json) -> NumberOrField {
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn a_number_in_quotes_is_a_number_and_other_text_is_a_field() {
        for (written, number) in [(json!(5), 5.0), (json!(" 500"), 500.0), (json!("-0.5"), -0.5)] {
            assert_eq!(setting(written), NumberOrField::Number(Amount::Bare(number)));
        }
        for name in ["plan", "on", "inf", "2号线", "良率%", "计划"] {
            assert_eq!(setting(name.into()), NumberOrField::Field(name.into()));
        }
    }

    #[test]
    fn a_share_is_whole_only_once_the_target_is_reached() {
        for (value, target, share) in [
            (870.0, 1000.0, Some("87%")),
            (999.9, 1000.0, Some("99%")),
            (0.1 + 0.2, 0.3, Some("100%")),
            (1255.0, 1000.0, Some("126%")),
            (-0.001, 1000.0, Some("0%")),
            (5.0, 0.0, None),
            (-5.0, -10.0, None),
        ] {
            assert_eq!(share_of(value, target).as_deref(), share, "{value} of {target}");
        }
    }

    #[test]
    fn a_scale_needs_both_ends_and_room_between_them() {
        let style: Style = toml::from_str("scale = 0.1").unwrap();
        let max = setting("size".into());
        let goal = Goal { max: Some(&max), ..Goal::default() };
        for (row, max) in [
            (json!({ "size": "500" }), Some(50.0)),
            (json!({ "size": 0 }), None),
            (json!({ "size": -1 }), None),
            (json!({ "size": "soon" }), None),
            (json!({ "size": null }), None),
            (json!({}), None),
        ] {
            let scale = goal.scale_of(Some(&Row::of(row)), &style, 100.0);
            assert_eq!(scale.map(|scale| scale.max), max);
        }
    }
}

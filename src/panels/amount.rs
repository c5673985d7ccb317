//! A number that a target or an end of a scale is set to, which may be written as a percentage.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserializer, Error};
use serde::{Deserialize, Serialize};

use super::goal::NumberOrField;
use super::require;
use crate::base::{Message, message};
use crate::rows::{Format, Style, bare_number_in, plain};

/// A number as the settings have it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Amount {
    /// In the value's own terms after `scale`, which for `format = "percent"` is a fraction.
    Bare(f64),
    /// The 95 of `"95%"`.
    Percent(f64),
}

impl Amount {
    /// `None` for text that is no number.
    pub fn in_text(text: &str) -> Option<Self> {
        // In a cell `on` counts as 1, but here it can only be a name.
        let has_digits = text.contains(|c: char| c.is_ascii_digit());
        let number_in = |digits: &str| bare_number_in(&digits.into()).filter(|_| has_digits);
        match text.trim().strip_suffix(['%', '％']) {
            Some(digits) => number_in(digits).map(Self::Percent),
            None => number_in(text).map(Self::Bare),
        }
    }

    /// In the terms of a value that has this style.
    pub fn number(self, style: &Style) -> f64 {
        let counts_percents =
            style.unit.as_deref() == Some("%") && style.format != Some(Format::Percent);
        match self {
            Self::Bare(number) => number,
            Self::Percent(percent) if counts_percents => percent,
            Self::Percent(percent) => plain(percent / 100.0).parse().unwrap_or(percent / 100.0),
        }
    }

    /// Refuses what would be drawn a hundred times too large or too small.
    pub fn check(self, setting: &'static str, style: &Style) -> Result<(), Message> {
        match self {
            Self::Percent(_) => require(
                style.is_percentage(),
                setting,
                message!("this is a percentage, but the value is not shown as one"),
            ),
            Self::Bare(number) => {
                let shown = plain(number * 100.0);
                let meant = plain(number);
                require(
                    style.format != Some(Format::Percent) || number.abs() <= 1.0,
                    setting,
                    message!(
                        "this would be shown as {shown}%: write \"{meant}%\", or \"{shown}%\" if that is meant",
                        shown,
                        meant
                    ),
                )
            }
        }
    }
}

impl Style {
    /// Whether its values are shown with a percent sign.
    pub fn is_percentage(&self) -> bool {
        self.format == Some(Format::Percent) || self.unit.as_deref() == Some("%")
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let number = generator.subschema_for::<f64>();
        json_schema!({ "anyOf": [number, { "type": "string", "pattern": "%$" }] })
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match NumberOrField::deserialize(input)? {
            NumberOrField::Number(amount) => Ok(amount),
            NumberOrField::Field(_) => {
                Err(D::Error::custom(message!("expected a number, or a percentage such as 95%")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_in_the_terms_of_its_value_or_is_refused() {
        let percent = "format = 'percent'";
        for (written, style, number) in [
            ("95%", percent, Some(0.95)),
            (" 99.9 ％", percent, Some(0.999)),
            ("120%", percent, Some(1.2)),
            ("0.95", percent, Some(0.95)),
            ("95", percent, None),
            ("2", percent, None),
            ("95%", "unit = '%'", Some(95.0)),
            ("95", "unit = '%'", Some(95.0)),
            ("95%", "unit = 'kWh'", None),
        ] {
            let style: Style = toml::from_str(style).unwrap();
            let amount = Amount::in_text(written).unwrap();
            let found = amount.check("target", &style).ok().map(|()| amount.number(&style));
            assert_eq!(found, number, "{written}");
        }
    }
}

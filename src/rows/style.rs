//! The settings for formats and limits, which are the same on panels, columns and metrics.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value as Json;

use super::number::{number_in, plain};
use super::{Format, Quantity, States};
use crate::base::{Message, message};
use crate::decode::Bound;

/// Declares a table of settings that has a style's beside its own. serde's `flatten` would lose
/// the list of valid names, which a mistake needs.
macro_rules! styled {
    ($(#[$meta:meta])* $visible:vis struct $name:ident { $($own:ident: $kind:ty,)* }) => {
        $crate::rows::styled! { @with $(#[$meta])* $visible $name { $($own: $kind,)* }
            unit: String, decimals: $crate::base::Within<0, 10>, scale: f64,
            format: $crate::rows::Format, states: $crate::rows::States,
            warn_above: f64, warn_below: f64, critical_above: f64, critical_below: f64,
            r#for: $crate::base::Period, margin: f64,
        }
    };
    (@with $(#[$meta:meta])* $visible:vis $name:ident { $($own:ident: $kind:ty,)* } $($shared:ident: $shared_kind:ty,)*) => {
        $(#[$meta])*
        $visible struct $name { $(pub $own: $kind,)* pub style: $crate::rows::Style }

        const _: () = {
            #[derive(serde::Deserialize, schemars::JsonSchema)]
            #[serde(deny_unknown_fields)]
            struct Flat { $($own: $kind,)* $($shared: Option<$shared_kind>,)* }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
                    let flat = Flat::deserialize(input)?;
                    let style = $crate::rows::Style { $($shared: flat.$shared,)* };
                    style.check().map_err(serde::de::Error::custom)?;
                    Ok(Self { $($own: flat.$own,)* style })
                }
            }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    Flat::json_schema(generator)
                }
            }
        };
    };
}

pub(crate) use styled;

/// How a value is shown, and the limits past which it is marked.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Style {
    pub unit: Option<String>,
    pub decimals: Option<crate::base::Within<0, 10>>,
    pub scale: Option<f64>,
    pub format: Option<Format>,
    pub states: Option<States>,
    pub warn_above: Option<f64>,
    pub warn_below: Option<f64>,
    pub critical_above: Option<f64>,
    pub critical_below: Option<f64>,
    pub r#for: Option<crate::base::Period>,
    pub margin: Option<f64>,
}

/// What a page needs of a style for units, axes and bands.
#[derive(Serialize)]
struct PageStyle<'a> {
    unit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit_seconds: Option<f64>,
    decimals: Option<crate::base::Within<0, 10>>,
    format: Option<Format>,
    warn_above: Option<f64>,
    warn_below: Option<f64>,
    critical_above: Option<f64>,
    critical_below: Option<f64>,
}

impl Serialize for Style {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let for_page = PageStyle {
            unit: self.shown_unit(),
            unit_seconds: self.unit_seconds(),
            decimals: self.decimals,
            format: self.format,
            warn_above: self.warn_above,
            warn_below: self.warn_below,
            critical_above: self.critical_above,
            critical_below: self.critical_below,
        };
        for_page.serialize(output)
    }
}

impl Style {
    /// Limits that cross would mark every value.
    pub fn check(&self) -> Result<(), Message> {
        let aboves = [("warn_above", self.warn_above), ("critical_above", self.critical_above)];
        let belows = [("warn_below", self.warn_below), ("critical_below", self.critical_below)];
        for (above, upper) in aboves {
            for (below, lower) in belows {
                if crosses(upper, lower) {
                    return Err(message!(
                        "`{above}` is below `{below}`, so every value would be marked: swap them",
                        above,
                        below
                    )
                    .about(above));
                }
            }
        }
        Ok(())
    }

    /// Takes each setting from `self`, or else from `general`. A general limit that would cross one
    /// of its own is left out: a freezer is not too cold by a room's standard.
    pub fn or(&self, general: &Self) -> Self {
        let states = self.states_over(general);
        macro_rules! merged {
            ($($name:ident),*) => { Self { states, $($name: self.$name.clone().or_else(|| general.$name.clone())),* } };
        }
        let mut merged = merged!(
            unit,
            decimals,
            scale,
            format,
            warn_above,
            warn_below,
            critical_above,
            critical_below,
            r#for,
            margin
        );
        let aboves = [self.warn_above, self.critical_above];
        let belows = [self.warn_below, self.critical_below];
        for below in [&mut merged.warn_below, &mut merged.critical_below] {
            below.take_if(|below| aboves.iter().any(|above| crosses(*above, Some(*below))));
        }
        for above in [&mut merged.warn_above, &mut merged.critical_above] {
            above.take_if(|above| belows.iter().any(|below| crosses(Some(*above), *below)));
        }
        merged
    }

    /// Whether it shows a value in another way than as it was written.
    pub fn rewrites(&self) -> bool {
        self.decimals.is_some()
            || self.scale.is_some()
            || self.format.is_some()
            || self.states.is_some()
    }

    pub fn has_limits(&self) -> bool {
        [self.warn_above, self.warn_below, self.critical_above, self.critical_below]
            .iter()
            .any(Option::is_some)
    }

    /// Whether any value can get a level from it.
    pub fn can_mark(&self) -> bool {
        self.has_limits()
            || self.states.iter().flatten().any(|(_, state)| state.alarm_level().is_some())
    }

    /// The cell's number after `scale`, or else in `unit`, which is what limits judge.
    pub fn number(&self, cell: &Json) -> Option<f64> {
        let quantity = Quantity::of(cell)?;
        let scaled = |number: f64| plain(number).parse().ok().filter(|n: &f64| n.is_finite());
        match (self.scale, self.counted_unit()) {
            (Some(scale), _) => scaled(quantity.number * scale),
            _ if self.format == Some(Format::Percent) && quantity.converts_to("%") => {
                scaled(quantity.number_in("%")? / 100.0)
            }
            (None, Some(unit)) => quantity.number_in(unit),
            (None, None) => Some(quantity.number),
        }
    }

    /// What limits take the cell for. One such as `>100ppm` lies just past its number.
    pub fn judged_number(&self, cell: &Json) -> Option<f64> {
        self.number(cell).or_else(|| {
            let Bound { end, is_above } = Bound::of(cell.as_str()?.trim())?;
            let end = self.number(&end.into())?;
            let is_reversed = self.scale.is_some_and(|scale| scale < 0.0);
            Some(if is_above != is_reversed { end.next_up() } else { end.next_down() })
        })
    }

    /// The unit that numbers are converted into. With `scale` set, none is converted.
    pub fn target_unit(&self) -> Option<&str> {
        let percent = (self.format == Some(Format::Percent)).then_some("%");
        percent.or(self.counted_unit()).filter(|_| self.scale.is_none())
    }

    /// The unit that follows the number. A duration's text has its own.
    pub fn shown_unit(&self) -> Option<&str> {
        self.unit.as_deref().filter(|_| self.format != Some(Format::Duration))
    }

    /// Of a duration: the seconds in one of its numbers.
    pub fn unit_seconds(&self) -> Option<f64> {
        self.counted_unit().filter(|_| self.format == Some(Format::Duration)).and_then(seconds_in)
    }

    /// What the number counts. A duration counts seconds, unless `unit` is another length of time.
    fn counted_unit(&self) -> Option<&str> {
        let unit = self.unit.as_deref();
        match self.format {
            Some(Format::Duration) => unit.filter(|unit| seconds_in(unit).is_some()).or(Some("s")),
            _ => unit,
        }
    }

    /// `number`, before any `scale`.
    pub fn unscaled_number(&self, cell: &Json) -> Option<f64> {
        if self.scale.is_some() { number_in(cell) } else { self.number(cell) }
    }

    /// What one of `unit` comes to in its own unit, if it converts numbers into that.
    pub fn size_of(&self, unit: &str) -> Option<f64> {
        Quantity { number: 1.0, unit, is_multiplied: false }.number_in(self.target_unit()?)
    }
}

/// `None` for a unit that is no length of time.
fn seconds_in(unit: &str) -> Option<f64> {
    let one = Quantity { number: 1.0, unit, is_multiplied: false };
    one.number_in("s").filter(|_| one.converts_to("s"))
}

fn crosses(above: Option<f64>, below: Option<f64>) -> bool {
    above.zip(below).is_some_and(|(above, below)| above < below)
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::rows::{Level, Verdict};

    #[test]
    fn a_value_past_a_sensors_range_is_past_a_limit_at_that_end() {
        let style: Style = toml::from_str("critical_above = 100\nwarn_below = 0.01").unwrap();
        for (value, level) in [
            (">100ppm", Some(Level::Critical)),
            ("<0.01", Some(Level::Warning)),
            ("<5", None),
            ("100", None),
        ] {
            assert_eq!(style.verdict(&value.into(), Verdict::default()).level, level, "{value}");
        }
    }
}

//! Formats and limits: the same settings on panels, columns and metrics.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::judge::{StateLevel, Verdict};
use super::number::{as_written, decimals_in, number_in, plain, rounded, to_json};
use super::state_words::{NO_VALUE_WORDS, NORMAL_WORDS, is_same_word};
use super::{Quantity, text_of};
use crate::base::{Message, clip, message};
use crate::decode::{Bound, Decoder};

const MAX_TEXT_BYTES: usize = 2000;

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

/// It serializes as what a page needs for units, axes and bands.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Style {
    pub unit: Option<String>,
    pub decimals: Option<crate::base::Within<0, 10>>,
    #[serde(skip_serializing)]
    pub scale: Option<f64>,
    pub format: Option<Format>,
    #[serde(skip_serializing)]
    pub states: Option<States>,
    pub warn_above: Option<f64>,
    pub warn_below: Option<f64>,
    pub critical_above: Option<f64>,
    pub critical_below: Option<f64>,
    #[serde(skip_serializing)]
    pub r#for: Option<crate::base::Period>,
    #[serde(skip_serializing)]
    pub margin: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Time,
    Date,
    Datetime,
    Ago,
    Percent,
    Mask,
    Text,
}

pub type States = BTreeMap<String, State>;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a state such as { name = \"Open\", level = \"warning\" }"
)]
pub struct State {
    pub name: Option<String>,
    pub(super) level: Option<StateLevel>,
}

/// A value as a page gets it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Shown {
    pub value: Json,
    pub text: String,
    /// The time whose age the page counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<i64>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Style {
    /// Limits that cross would mark every value.
    pub fn check(&self) -> Result<(), Message> {
        let aboves = [("warn_above", self.warn_above), ("critical_above", self.critical_above)];
        let belows = [("warn_below", self.warn_below), ("critical_below", self.critical_below)];
        let mut pairs = aboves.into_iter().flat_map(|above| belows.map(|below| (above, below)));
        match pairs.find(|((_, above), (_, below))| crosses(*above, *below)) {
            Some(((above, _), (below, _))) => Err(message!(
                "`{above}` is below `{below}`, so every value would be marked: swap them",
                above,
                below
            )
            .about(above)),
            None => Ok(()),
        }
    }

    /// Each setting from `self`, or else from `general`, but for a limit that would cross its own:
    /// a freezer is not too cold by a room's standard.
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

    /// Its own states and the general ones. A state that both have takes each setting as `or` does.
    fn states_over(&self, general: &Self) -> Option<States> {
        let (Some(own), Some(inherited)) = (&self.states, &general.states) else {
            return self.states.clone().or_else(|| general.states.clone());
        };
        let mut merged = inherited.clone();
        merged.retain(|value, _| self.state(&value[..].into()).is_none());
        for (value, state) in own {
            let shared = general.state(&value[..].into()).unwrap_or(state);
            let name = state.name.clone().or_else(|| shared.name.clone());
            merged.insert(value.clone(), State { name, level: state.level.or(shared.level) });
        }
        Some(merged)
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

    pub fn can_mark(&self) -> bool {
        self.has_limits()
            || self.states.iter().flatten().any(|(_, state)| state.alarm_level().is_some())
    }

    /// A missing value, text under limits, or a word that the states leave open says nothing of
    /// whether all is well.
    pub fn can_judge(&self, cell: &Json) -> bool {
        if cell.is_null() {
            return false;
        }
        if self.has_limits() {
            return self.judged_number(cell).is_some() || self.state(cell).is_some();
        }
        if !self.can_mark() || self.state(cell).is_some() {
            return true;
        }
        let is_among = |words: &[&str]| words.iter().any(|word| is_same_word(word, &text_of(cell)));
        let lists_normal =
            self.states.iter().flatten().any(|(_, state)| state.alarm_level().is_none());
        if lists_normal { is_among(NORMAL_WORDS) } else { !is_among(NO_VALUE_WORDS) }
    }

    /// Its states, as names alone.
    pub fn state_names(&self) -> Option<States> {
        let named = |(value, state): (&String, &State)| {
            (value.clone(), State { level: None, ..state.clone() })
        };
        self.states.as_ref().map(|states| states.iter().map(named).collect())
    }

    /// The cell's number after `scale`, or else in `unit`, which is what limits judge.
    pub fn number(&self, cell: &Json) -> Option<f64> {
        let quantity = Quantity::of(cell)?;
        let scaled = |number: f64| plain(number).parse().ok().filter(|n: &f64| n.is_finite());
        match (self.scale, &self.unit) {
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

    /// The unit that numbers are converted into. Whoever sets `scale` has seen to that.
    pub fn target_unit(&self) -> Option<&str> {
        let percent = (self.format == Some(Format::Percent)).then_some("%");
        percent.or(self.unit.as_deref()).filter(|_| self.scale.is_none())
    }

    /// `number`, before any `scale`.
    pub fn unscaled_number(&self, cell: &Json) -> Option<f64> {
        if self.scale.is_some() { number_in(cell) } else { self.number(cell) }
    }

    /// What one of `unit` comes to in its own unit, if it converts numbers into that.
    pub fn size_of(&self, unit: &str) -> Option<f64> {
        Quantity { number: 1.0, unit, is_multiplied: false }.number_in(self.target_unit()?)
    }

    pub fn state(&self, cell: &Json) -> Option<&State> {
        let states = self.states.as_ref()?;
        let text = text_of(cell);
        let number = Quantity::of(cell);
        let is_same = |name: &String| {
            let number = number.filter(|number| !number.may_be_a_code());
            let order = || number?.compare(&Quantity::of(&name[..].into())?);
            is_same_word(name, &text) || order() == Some(Ordering::Equal)
        };
        states
            .get(&*text)
            .or_else(|| states.iter().find(|(name, _)| is_same(name)).map(|(_, state)| state))
    }

    /// The verdict is left to a judge.
    pub fn show(&self, cell: &Json, decoder: &Decoder) -> Shown {
        let mut shown = match self.number(cell) {
            _ if cell.is_null() => return Shown::default(),
            _ if self.format == Some(Format::Mask) => Shown::of_text(&masked(&text_of(cell))),
            _ if self.format == Some(Format::Text) => Shown::of_text(&text_of(cell)),
            Some(number) if !is_serial(cell) || self.decimals.is_some() || self.scale.is_some() => {
                Shown {
                    value: to_json(cell, number),
                    text: self.digits(cell, number),
                    ..Shown::default()
                }
            }
            _ => Shown::of_text(&text_of(cell)),
        };
        if let Some((at, text)) = self.time(cell, decoder) {
            (shown.text, shown.at) = (text, Some(at).filter(|_| self.format == Some(Format::Ago)));
        }
        if let Some(name) = self.state(cell).and_then(|state| state.name.as_ref()) {
            (shown.text, shown.at) = (name.clone(), None);
        }
        shown
    }

    /// The text, with the unit after a number.
    pub fn with_unit(&self, Shown { value, text, .. }: Shown) -> String {
        match &self.unit {
            Some(unit) if value.is_number() && text.ends_with(|c: char| c.is_ascii_digit()) => {
                format!("{text} {unit}")
            }
            _ => text,
        }
    }

    fn digits(&self, cell: &Json, number: f64) -> String {
        let is_percent = self.format == Some(Format::Percent);
        let (number, sign) = if is_percent { (number * 100.0, "%") } else { (number, "") };
        let written = Quantity::of(cell).filter(|quantity| !quantity.is_bare());
        let digits = match self.decimals {
            Some(decimals) => Some(rounded(number, decimals.0)),
            None if is_percent => {
                Some(rounded(number, 2)).and_then(|text| text.parse().ok()).map(plain)
            }
            None if self.scale.is_none() && (written.is_none() || self.unit.is_none()) => {
                return as_written(cell).unwrap_or_else(|| plain(number));
            }
            None if self.scale.is_none() && number_in(cell) == Some(number) => {
                Some(rounded(number, decimals_in(cell)))
            }
            None if cell.is_f64() => as_written(&number.into()),
            None => None,
        };
        let digits = digits.unwrap_or_else(|| plain(number)) + sign;
        // The cell's own unit stays, unless the settings have put another in its place.
        let keeps_unit = self.unit.is_none() && self.scale.is_none() && !is_percent;
        written.filter(|_| keeps_unit).map(|own| own.with_digits(&digits)).unwrap_or(digits)
    }

    fn time(&self, cell: &Json, decoder: &Decoder) -> Option<(i64, String)> {
        let pattern = match self.format? {
            Format::Time => "%H:%M:%S",
            Format::Date => "%Y-%m-%d",
            Format::Datetime | Format::Ago => "%Y-%m-%d %H:%M:%S",
            Format::Percent | Format::Mask | Format::Text => return None,
        };
        let at = decoder.time_or_date(cell)?;
        let local = decoder.zone.to_datetime(jiff::Timestamp::from_millisecond(at).ok()?);
        Some((at, local.strftime(pattern).to_string()))
    }
}

impl Shown {
    /// For a kind that draws its values, where `08` can only be an amount.
    pub fn into_amount(self) -> Self {
        let padded = self.value.as_str().filter(|_| is_serial(&self.value));
        match padded.and_then(|digits| digits.parse::<u64>().ok()) {
            Some(number) if self.value == self.text => {
                Self { value: number.into(), text: number.to_string(), ..self }
            }
            Some(number) => Self { value: number.into(), ..self },
            None => self,
        }
    }

    fn of_text(text: &str) -> Self {
        let text = super::shortened(text, MAX_TEXT_BYTES);
        Self { value: text.clone().into(), text, ..Self::default() }
    }
}

fn crosses(above: Option<f64>, below: Option<f64>) -> bool {
    above.zip(below).is_some_and(|(above, below)| above < below)
}

/// A leading zero marks a room or a serial number, but neither has a fraction or a unit.
fn is_serial(cell: &Json) -> bool {
    let text = cell.as_str().unwrap_or_default();
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Keeps enough for people to know their own name or number.
fn masked(text: &str) -> String {
    let is_domain = |text: &str| {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        is_plain && text.contains('.') && text.ends_with(char::is_alphabetic)
    };
    // Only a mail address keeps what follows its @.
    let text = text.trim();
    let at = text.find('@').filter(|at| is_domain(&text[at + 1..]));
    let (name, domain) = text.split_at(at.unwrap_or(text.len()));
    let letters: Vec<char> = clip(name, MAX_TEXT_BYTES).chars().collect();
    let (head, tail) = match letters.len() {
        ..=1 => (0, 0),
        2 => (1, 0),
        3..=6 => (1, 1),
        7..=10 => (2, 2),
        _ => (3, 4),
    };
    let hidden = head..letters.len() - tail;
    let shown = letters
        .iter()
        .zip(0..)
        .map(|(letter, at)| if hidden.contains(&at) { '*' } else { *letter });
    shown.chain(domain.chars()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rows::Level;

    #[test]
    fn only_a_value_that_tells_how_things_stand_is_judged() {
        let fire = "states.'火警'.level = 'critical'";
        let with_normal = format!("{fire}\nstates.idle = {{}}");
        for (settings, judged, unjudged) in [
            ("critical_above = 80", "99|20 °C|>100", "ERR|OL|正常|>ERR"),
            (fire, "火警|火警！|无|0|", "N/A|离线|Offline.|--"),
            (&with_normal, "火警 |idle.|正常|OK", "自检|1|N/A|"),
        ] {
            let style: Style = toml::from_str(settings).unwrap();
            for (values, can_judge) in [(judged, true), (unjudged, false)] {
                for value in values.split('|') {
                    assert_eq!(style.can_judge(&value.into()), can_judge, "{settings}: {value}");
                }
            }
        }
    }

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

    #[test]
    fn each_format_gives_its_text_and_value() {
        let zone = jiff::tz::TimeZone::get("Asia/Shanghai").unwrap();
        let decoder = Decoder { zone, mappings: Vec::new(), filter: Default::default() };
        let states = "states = { open.name = '开', 0.name = 'Idle' }";
        for (settings, cell, text, value) in [
            ("", json!("19.90"), "19.90", json!(19.9)),
            ("", json!("9007199254740993"), "9007199254740993", json!(9_007_199_254_740_993_u64)),
            ("", json!("007"), "007", json!("007")),
            ("", json!("07.5"), "07.5", json!(7.5)),
            ("", json!("4.2万"), "4.2万", json!(42_000)),
            ("", json!("3F"), "3F", json!("3F")),
            ("unit = '%'", json!("96.40%"), "96.40", json!(96.4)),
            ("unit = 'kW'", json!("900 W"), "0.9", json!(0.9)),
            ("unit = '万元'", json!("4.2万元"), "4.2", json!(4.2)),
            ("decimals = 1", json!("12.34kW"), "12.3 kW", json!(12.34)),
            ("format = 'percent'", json!("96.4%"), "96.4%", json!(0.964)),
            ("format = 'text'", json!("3A"), "3A", json!("3A")),
            ("", json!("-0.0"), "0.0", json!(0)),
            ("", json!(null), "", json!(null)),
            ("decimals = 1", json!("-0.04"), "0.0", json!(-0.04)),
            ("decimals = 2", json!("soon"), "soon", json!("soon")),
            ("scale = 0.1", json!(401), "40.1", json!(40.1)),
            ("scale = 0.01\ndecimals = 2", json!("1990"), "19.90", json!(19.9)),
            ("format = 'percent'", json!("0.987"), "98.7%", json!(0.987)),
            ("format = 'percent'\ndecimals = 0", json!(1), "100%", json!(1)),
            ("format = 'time'", json!(1_700_000_000), "06:13:20", json!(1_700_000_000)),
            (
                "format = 'date'",
                json!("2023-11-14T22:13:20Z"),
                "2023-11-15",
                json!("2023-11-14T22:13:20Z"),
            ),
            ("format = 'date'", json!("2026/1/5"), "2026-01-05", json!("2026/1/5")),
            (
                "format = 'datetime'",
                json!("1700000000000"),
                "2023-11-15 06:13:20",
                json!(1_700_000_000_000_i64),
            ),
            ("format = 'time'", json!("20261226180923"), "18:09:23", json!(20_261_226_180_923_i64)),
            (
                "format = 'time'",
                json!("Sat Dec 26 18:09:23 CST 2026"),
                "18:09:23",
                json!("Sat Dec 26 18:09:23 CST 2026"),
            ),
            (
                "format = 'time'",
                json!("2026年12月26日 18:09"),
                "18:09:00",
                json!("2026年12月26日 18:09"),
            ),
            ("format = 'datetime'", json!("never"), "never", json!("never")),
            ("format = 'mask'", json!(13_800_138_000_i64), "138****8000", json!("138****8000")),
            ("format = 'text'", json!(1203), "1203", json!("1203")),
            ("format = 'mask'", json!("张三丰"), "张*丰", json!("张*丰")),
            ("format = 'mask'", json!("李四"), "李*", json!("李*")),
            (
                "format = 'mask'",
                json!("alice@example.com"),
                "a***e@example.com",
                json!("a***e@example.com"),
            ),
            ("format = 'mask'", json!("li@13800138000"), "li@*******8000", json!("li@*******8000")),
            (states, json!("OPEN "), "开", json!("OPEN ")),
            (states, json!(false), "Idle", json!(0)),
            (states, json!("shut"), "shut", json!("shut")),
        ] {
            let shown = toml::from_str::<Style>(settings).unwrap().show(&cell, &decoder);
            assert_eq!((&shown.text[..], shown.value), (text, value), "{settings} on {cell}");
        }
        let ago = toml::from_str::<Style>("format = 'ago'").unwrap();
        assert_eq!(ago.show(&json!(1_700_000_000), &decoder).at, Some(1_700_000_000_000));
    }
}

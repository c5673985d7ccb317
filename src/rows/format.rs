//! Writes a cell as its style says: with decimals, in a unit, as a time, or masked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::number::{as_written, decimals_in, number_in, plain, rounded, to_json};
use super::short_forms::{self, Texts};
use super::{Quantity, Style, Verdict, text_of};
use crate::base::clip;
use crate::decode::Decoder;

const MAX_TEXT_BYTES: usize = 2000;

/// A way to write a value other than as a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Time,
    Date,
    Datetime,
    Ago,
    Percent,
    Compact,
    Duration,
    Bar,
    Mask,
    Text,
}

/// A value as a page gets it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Shown {
    pub value: Json,
    pub text: String,
    /// Only where the Chinese differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_zh: Option<String>,
    /// The time whose age the page counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<i64>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Style {
    /// Formats a cell. The caller fills in the verdict.
    pub fn show(&self, cell: &Json, decoder: &Decoder) -> Shown {
        let mut shown = match self.number(cell) {
            _ if cell.is_null() => return Shown::default(),
            _ if self.format == Some(Format::Mask) => Shown::of_text(&masked(&text_of(cell))),
            _ if self.format == Some(Format::Text) => Shown::of_text(&text_of(cell)),
            Some(number) if !is_serial(cell) || self.takes_for_amount() => {
                let Texts { english, chinese } = self.texts(cell, number);
                Shown {
                    value: to_json(cell, number),
                    text_zh: Some(chinese).filter(|chinese| *chinese != english),
                    text: english,
                    ..Shown::default()
                }
            }
            _ => Shown::of_text(&text_of(cell)),
        };
        if let Some((at, text)) = self.time(cell, decoder) {
            shown.text = text;
            shown.at = Some(at).filter(|_| self.format == Some(Format::Ago));
        }
        if let Some(name) = self.state(cell).and_then(|state| state.name.as_ref()) {
            shown.text = name.clone();
            shown.text_zh = None;
            shown.at = None;
        }
        shown
    }

    /// The text, with the unit after a number.
    pub fn with_unit(&self, shown: Shown) -> String {
        match self.unit_after(&shown) {
            Some(unit) => format!("{} {unit}", shown.text),
            None => shown.text,
        }
    }

    /// `with_unit` for the Chinese text, where there is one.
    pub fn with_unit_zh(&self, shown: &Shown) -> Option<String> {
        let text = shown.text_zh.as_ref()?;
        let Some(unit) = self.unit_after(shown) else { return Some(text.clone()) };
        let is_one_word = !text.is_ascii() && unit.starts_with(|c: char| !c.is_ascii());
        Some(format!("{text}{}{unit}", if is_one_word { "" } else { " " }))
    }

    fn unit_after(&self, shown: &Shown) -> Option<&str> {
        let is_figure =
            shown.text.ends_with(|c: char| c.is_ascii_digit()) || shown.text_zh.is_some();
        self.shown_unit().filter(|_| shown.value.is_number() && is_figure)
    }

    /// Whether the settings make an amount even of digits such as `007`.
    fn takes_for_amount(&self) -> bool {
        self.decimals.is_some()
            || self.scale.is_some()
            || matches!(self.format, Some(Format::Compact | Format::Duration | Format::Bar))
    }

    fn texts(&self, cell: &Json, number: f64) -> Texts {
        if let Some(seconds) = self.unit_seconds() {
            return short_forms::duration(number * seconds);
        }
        if self.format != Some(Format::Compact) {
            let digits = self.digits(cell, number);
            return Texts { english: digits.clone(), chinese: digits };
        }
        let written = Quantity::of(cell).filter(|quantity| !quantity.is_bare());
        let digits = match written {
            Some(_) => self.digits(&plain(number).into(), number),
            None => self.digits(cell, number),
        };
        let texts = short_forms::compact(number, &digits);
        match written.filter(|_| self.unit.is_none() && self.scale.is_none()) {
            Some(own) => Texts {
                english: own.with_digits(&texts.english),
                chinese: own.with_digits(&texts.chinese),
            },
            None => texts,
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

    /// The instant in a cell, and its text, if the format is one for times.
    fn time(&self, cell: &Json, decoder: &Decoder) -> Option<(i64, String)> {
        let pattern = match self.format? {
            Format::Time => "%H:%M:%S",
            Format::Date => "%Y-%m-%d",
            Format::Datetime | Format::Ago => "%Y-%m-%d %H:%M:%S",
            _ => return None,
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
            ("format = 'compact'", json!("12850"), "12.9K", json!(12_850)),
            ("format = 'compact'\ndecimals = 0", json!("12.5"), "13", json!(12.5)),
            ("format = 'compact'", json!("¥12,850"), "¥12.9K", json!(12_850)),
            ("format = 'compact'", json!("4.2万"), "42K", json!(42_000)),
            ("format = 'duration'", json!(7500), "2 h 05 min", json!(7500)),
            ("format = 'duration'", json!("90 min"), "1 h 30 min", json!(5400)),
            ("format = 'duration'\nunit = 'min'", json!(125), "2 h 05 min", json!(125)),
            ("format = 'duration'\nscale = 0.001", json!(61_000), "1 min 01 s", json!(61)),
            ("format = 'duration'", json!("soon"), "soon", json!("soon")),
            ("format = 'bar'", json!("87.50"), "87.50", json!(87.5)),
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

        for (settings, number, english, chinese) in [
            ("format = 'compact'\nunit = '元'", 12_850, "12.9K 元", Some("1.29万元")),
            ("format = 'compact'\nunit = 'kWh'", 2500, "2.5K kWh", Some("2,500 kWh")),
            ("format = 'compact'\nunit = 'kWh'", 25, "25 kWh", None),
            ("format = 'duration'\nunit = 's'", 7500, "2 h 05 min", Some("2小时05分")),
        ] {
            let style = toml::from_str::<Style>(settings).unwrap();
            let shown = style.show(&json!(number), &decoder);
            assert_eq!(style.with_unit_zh(&shown).as_deref(), chinese);
            assert_eq!(style.with_unit(shown), english);
        }
    }
}

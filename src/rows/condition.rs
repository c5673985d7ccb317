//! One value of a `where`: text with wildcards, a comparison, a range, or a recent time.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Quantity, text_of};
use crate::base::{Glob, MAX_CLOCK_LEAD_MS, Period};
use crate::decode::Decoder;

/// The longer signs come first.
const SIGNS: [(&str, &[Ordering]); 5] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
];
/// What a Chinese keyboard types for those signs.
const LOOKALIKES: [(char, &str); 7] =
    [('≥', ">="), ('≤', "<="), ('≠', "!="), ('＞', ">"), ('＜', "<"), ('＝', "="), ('！', "!")];
/// What may stand between the comparisons of a range.
const JOINS: [&str; 8] = [",", "，", "&&", "&", "and", "And", "AND", "且"];

/// What may stand before the length of time in `"last 5m"`.
const RECENT_WORDS: [&str; 5] = ["last", "within", "past", "最近", "近"];
/// Units of time in Chinese, the longer words first.
const CHINESE_UNITS: [(&str, &str); 5] =
    [("分钟", "m"), ("小时", "h"), ("秒", "s"), ("分", "m"), ("天", "d")];

/// The present moment, and what reads a cell as a time.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub at: i64,
    pub decoder: &'a Decoder,
}

/// What a cell must be for its row to be kept.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Json")]
pub enum Condition {
    /// Text with wildcards, which also matches the same number however that is written.
    Like(Glob, Option<Limit>),
    /// Such as `">= 100"`: the ways in which a number may compare with this one.
    Compared(&'static [Ordering], Limit),
    /// Such as `"> 23, < 25"`: comparisons that must all hold.
    Range(Vec<Condition>),
    /// Such as `"last 5m"`: a time that is no older than this, or else that very text.
    Recent(Period, Glob),
}

/// A number in a `where`, with the unit that it was typed with, if any.
#[derive(Clone, Debug)]
pub struct Limit {
    number: f64,
    unit: String,
}

impl Limit {
    fn of(typed: &Json) -> Option<Self> {
        Quantity::of(typed).map(|Quantity { number, unit, .. }| Self { number, unit: unit.into() })
    }

    fn quantity(&self) -> Quantity<'_> {
        Quantity { number: self.number, unit: &self.unit, is_multiplied: false }
    }
}

impl Condition {
    /// The same however it was typed. It is part of a recorded series' name.
    pub fn canonical(&self) -> String {
        match self {
            Self::Like(glob, _) | Self::Recent(_, glob) => glob.canonical(),
            Self::Compared(allowed, limit) => {
                allowed.iter().map(|order| format!("{} ", *order as i8)).collect::<String>()
                    + &limit.number.to_string()
                    + &limit.unit
            }
            Self::Range(all) => Vec::from_iter(all.iter().map(Self::canonical)).join(", "),
        }
    }

    /// `matches`, for a condition that may be on a time. A sender's clock may be a little ahead.
    pub fn holds(&self, cell: &Json, now: Now) -> bool {
        let Self::Recent(period, _) = self else { return self.matches(cell) };
        let recent = now.at - period.millis()..=now.at + MAX_CLOCK_LEAD_MS;
        now.decoder.time_or_date(cell).map_or_else(|| self.matches(cell), |at| recent.contains(&at))
    }

    /// Whether it is a range that no number is in, such as `"> 30, < 20"`.
    pub fn is_empty_range(&self) -> bool {
        let Self::Range(all) = self else { return false };
        // If any number is in the range, one at a limit or just beside it is.
        let mut near_limits = all.iter().flat_map(|comparison| match comparison {
            Self::Compared(_, Limit { number, unit }) if unit.is_empty() => {
                [number.next_down(), *number, number.next_up()].map(Json::from).to_vec()
            }
            Self::Compared(_, limit) => {
                let step = limit.number.abs().max(1.0) * 1e-6;
                let written =
                    |number: f64| limit.quantity().with_digits(&number.to_string()).into();
                [limit.number - step, limit.number, limit.number + step].map(written).to_vec()
            }
            _ => Vec::new(),
        });
        !near_limits.any(|number| self.matches(&number))
    }

    pub fn matches(&self, cell: &Json) -> bool {
        match self {
            Self::Like(glob, limit) => {
                let is_equal = |limit: &Limit| {
                    // `3` asks for neither the seat `3A` nor an id that a float has rounded to it.
                    // Nor does `3A` ask for `3`.
                    let is_exact = |found: &Quantity| {
                        found.number.abs() < 1e15
                            && (limit.unit.is_empty() || !found.unit.is_empty())
                            && !(limit.unit.is_empty() && found.may_be_a_code())
                    };
                    let found = Quantity::of(cell).filter(is_exact);
                    found.and_then(|found| found.compare(&limit.quantity())) == Some(Equal)
                };
                limit.as_ref().is_some_and(is_equal) || glob.matches(text_of(cell).trim())
            }
            Self::Compared(allowed, limit) => Quantity::of(cell)
                .and_then(|found| found.compare(&limit.quantity()))
                .is_some_and(|order| allowed.contains(&order)),
            Self::Range(all) => all.iter().all(|comparison| comparison.matches(cell)),
            Self::Recent(_, glob) => glob.matches(text_of(cell).trim()),
        }
    }
}

impl From<Json> for Condition {
    fn from(condition: Json) -> Self {
        let text = text_of(&condition).into_owned();
        if let Some(period) = recent_period_in(&text) {
            return Self::Recent(period, text.into());
        }
        match comparisons_in(&text) {
            Some(mut all) if all.len() == 1 => all.remove(0),
            Some(all) => Self::Range(all),
            None => Self::Like(text.into(), Limit::of(&condition)),
        }
    }
}

fn recent_period_in(text: &str) -> Option<Period> {
    let text = text.trim().to_lowercase();
    let mut rest = RECENT_WORDS.iter().find_map(|word| text.strip_prefix(word))?.to_owned();
    for (word, unit) in CHINESE_UNITS {
        rest = rest.replace(word, unit);
    }
    rest.parse().ok()
}

/// `None` unless the whole text is one or more comparisons.
fn comparisons_in(text: &str) -> Option<Vec<Condition>> {
    let text =
        LOOKALIKES.iter().fold(text.to_owned(), |text, (typed, sign)| text.replace(*typed, sign));
    let mut rest = text.trim();
    let mut all = Vec::new();
    loop {
        let (sign, allowed) = SIGNS.into_iter().find(|(sign, _)| rest.starts_with(sign))?;
        rest = &rest[sign.len()..];
        let (limit, next) = rest.split_at(rest.find(['<', '>', '!']).unwrap_or(rest.len()));
        let limit = JOINS.iter().fold(limit.trim(), |limit, join| limit.trim_end_matches(join));
        all.push(Condition::Compared(allowed, Limit::of(&limit.trim().into())?));
        if next.is_empty() {
            return Some(all);
        }
        rest = next;
    }
}

crate::base::schema::schemas! {
    Condition: { "type": ["string", "number", "boolean"] },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparisons_hold_together_however_they_are_typed() {
        let cells = ["22", "23", "24", "25", "1500", "<b>"];
        for (typed, expected) in [
            ("> 23", "24 25 1500"),
            ("> 23, < 25", "24"),
            (">23 <25", "24"),
            (">= 23 AND <= 25", "23 24 25"),
            ("≥23，＜25", "23 24"),
            ("> 22 && < 25 && != 23", "24"),
            ("> 1,000.5, < 2,000", "1500"),
            ("<b>", "<b>"),
            ("> 23, < soon", ""),
        ] {
            let condition = Condition::from(Json::from(typed));
            let kept = cells.into_iter().filter(|cell| condition.matches(&Json::from(*cell)));
            assert_eq!(Vec::from_iter(kept).join(" "), expected, "{typed}");
        }
    }
}

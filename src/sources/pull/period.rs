//! `:from` and `:to`, which a query or a request has in place of the ends of its `over`.

use std::ops::Range;

use crate::base::calendar::{Compare, Over, Timeframe};
use crate::base::{Message, message};

pub const NEEDS_OVER: Message = message!(
    "`:from` and `:to` are the ends of a period, so set `over` on a panel, as in over = \"today\""
);

pub const NEEDS_TO: Message = message!(
    "with no `:to`, an earlier period would run on into the present one: add `:to` as its end"
);

/// Which end of the period a placeholder stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    From,
    To,
}

impl End {
    /// As it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::From => ":from",
            Self::To => ":to",
        }
    }
}

/// One `:from` or `:to` in a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Placeholder {
    /// In bytes.
    pub place: Range<usize>,
    pub end: End,
}

impl Placeholder {
    /// The one that starts at this byte, unless it is only the start of a longer word.
    pub fn at(text: &str, start: usize) -> Option<Self> {
        let word = text.get(start..)?.strip_prefix(':')?.split(|sign| !is_in_word(sign)).next()?;
        let end = match word {
            "from" => End::From,
            "to" => End::To,
            _ => return None,
        };
        Some(Self { place: start..start + 1 + word.len(), end })
    }
}

pub fn is_in_word(sign: char) -> bool {
    sign.is_alphanumeric() || sign == '_'
}

/// The text with each placeholder replaced by what `write` makes of its time, in epoch ms.
pub fn fill(
    text: &str,
    placeholders: &[Placeholder],
    period: &Range<i64>,
    write: impl Fn(i64) -> String,
) -> String {
    let mut filled = String::new();
    let mut copied = 0;
    for Placeholder { place, end } in placeholders {
        filled.push_str(&text[copied..place.start]);
        filled.push_str(&write(if *end == End::From { period.start } else { period.end }));
        copied = place.end;
    }
    filled + &text[copied..]
}

/// The time around `now` for which the period has the same start.
pub fn unchanged_around(timeframe: &Timeframe, now: i64) -> Range<i64> {
    let by_the_day = match (timeframe.over, timeframe.back) {
        (Some(Over::Shift), _) => false,
        (Some(Over::Yesterday), _) | (_, Some(Compare::Yesterday)) => true,
        _ => false,
    };
    let over = timeframe.over.filter(|_| !by_the_day).unwrap_or(Over::Today);
    timeframe.calendar.period(over, now)
}

/// What the ids of a pull and of its series take from its period. It is stored, so it is fixed.
pub fn describe(timeframe: &Timeframe) -> String {
    format!("{:?} {:?}", timeframe.over, timeframe.back).to_lowercase()
}

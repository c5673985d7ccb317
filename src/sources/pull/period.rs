//! `:from`, `:to` and `:last`, which a query or a request has in place of the ends of its `over`.

use std::ops::Range;

use crate::base::calendar::{Compare, Over, Timeframe};
use crate::base::{Message, message};

pub const NEEDS_OVER: Message = message!(
    "`:from`, `:to` and `:last` are the ends of a period, so set `over` on a panel, as in over = \"today\""
);

pub const NEEDS_TO: Message = message!(
    "with no `:to`, an earlier period would run on into the present one: add `:to` as its end, or `:last` for a service that includes its end"
);

/// Which end of the period a placeholder stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    From,
    /// The first moment after the period.
    To,
    /// The period's last moment, for a service that includes its end. Only a request has it.
    Last,
}

impl End {
    pub const ALL: [Self; 3] = [Self::From, Self::To, Self::Last];

    /// As it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::From => ":from",
            Self::To => ":to",
            Self::Last => ":last",
        }
    }

    /// In epoch ms.
    fn time_in(self, period: &Range<i64>) -> i64 {
        match self {
            Self::From => period.start,
            Self::To => period.end,
            Self::Last => period.end - 1,
        }
    }
}

/// One end's name in a text.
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
        let place = start..start + 1 + word.len();
        let written = &text[place.clone()];
        let end = End::ALL.into_iter().find(|end| end.name().eq_ignore_ascii_case(written))?;
        Some(Self { place, end })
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
        filled.push_str(&write(end.time_in(period)));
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

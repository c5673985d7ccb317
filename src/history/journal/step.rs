//! The steps in which a track tells of its samples, and their stored form. Pure.

use jiff::tz::{Offset, TimeZone};
use prost::Message;

use super::bytes::{Reader, Writer, signed, unsigned};
use crate::history::Parts;
use crate::history::head::{FoldRules, SeriesSample};
use crate::history::row_changes::RowChanges;
use crate::rows::counter::{CounterKind, Revisions};

/// A change must leave room for its step's kind in 64 bits.
pub const LARGEST_CHANGE: u64 = 1 << 55;
pub const MOST_DECIMALS: u32 = 18;
/// Each is stored as its place here.
const COUNTERS: [Option<CounterKind>; 4] =
    [None, Some(CounterKind::Resets), Some(CounterKind::Net), Some(CounterKind::Amounts)];

/// The first three give samples, and the others say something of those that follow. Changes are in
/// units of the track's last decimal.
pub enum Step {
    /// The next second begins with the last value. Unless this is 0, the value then changes by it.
    /// Most seconds are just that, so it is the shortest step.
    Tick(i64),
    Change(i64),
    /// A value that no change leads to exactly.
    Value(f64),
    /// Goes on by so many seconds.
    Wait(i64),
    Decimals(u32),
    Parts(Parts),
    Details(Details),
    Rules(Rules),
    /// The next sample follows an absence.
    Absence,
    /// In the next sample, some rows of the sum have lost this much, and the others have risen.
    Fall(i64),
    /// Any other change among the rows of the next sample.
    Rows(RowChanges),
}

/// What seldom differs between a series' samples. The tags are the stored format.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Details {
    #[prost(message, optional, tag = "1")]
    pub revisions: Option<Revisions>,
    #[prost(bool, tag = "2")]
    pub is_signed: bool,
    #[prost(double, optional, tag = "3")]
    pub scale: Option<f64>,
    #[prost(int64, optional, tag = "4")]
    pub counts_from: Option<i64>,
}

/// What an instance needs to fold the samples of a series that it may not record itself. The tags
/// are the stored format.
#[derive(Clone, PartialEq, Message)]
pub struct Rules {
    #[prost(string, optional, tag = "1")]
    zone_name: Option<String>,
    /// In seconds, for a zone that is only an offset.
    #[prost(sint32, optional, tag = "2")]
    zone_offset: Option<i32>,
    #[prost(bool, tag = "3")]
    is_daily: bool,
    #[prost(uint32, tag = "4")]
    counter: u32,
    /// Some panel needs its steps of under five minutes.
    #[prost(bool, tag = "5")]
    pub is_full: bool,
}

impl Step {
    /// A step begins with one number. If that is even, it is a tick. Otherwise its next four bits
    /// are the kind, and the rest is the kind's own.
    pub fn write(&self, out: &mut Writer) {
        let start = |kind: u64, number: u64| number << 5 | kind << 1 | 1;
        match self {
            Self::Tick(change) => out.number(unsigned(*change) << 1),
            Self::Change(change) => out.number(start(0, unsigned(*change))),
            Self::Value(value) => out.number(start(1, 0)).eight_bytes(value.to_bits()),
            Self::Wait(seconds) => out.number(start(2, unsigned(*seconds))),
            Self::Decimals(decimals) => out.number(start(3, u64::from(*decimals))),
            Self::Parts(parts) => {
                out.number(start(4, parts.zeros.into())).number(parts.numbers.into())
            }
            Self::Details(details) => out.number(start(5, 0)).message(details),
            Self::Rules(rules) => out.number(start(6, 0)).message(rules),
            Self::Absence => out.number(start(7, 0)),
            Self::Fall(fall) => out.number(start(8, unsigned(*fall))),
            Self::Rows(changes) => out.number(start(9, 0)).message(changes),
        };
    }

    pub fn read(input: &mut Reader) -> Option<Self> {
        let start = input.number()?;
        if start & 1 == 0 {
            return Some(Self::Tick(signed(start >> 1)));
        }
        let number = start >> 5;
        Some(match start >> 1 & 0b1111 {
            0 => Self::Change(signed(number)),
            1 => Self::Value(f64::from_bits(input.eight_bytes()?)),
            2 => Self::Wait(signed(number)),
            3 => Self::Decimals(number.try_into().ok().filter(|one| *one <= MOST_DECIMALS)?),
            4 => Self::Parts(Parts {
                zeros: number.try_into().ok()?,
                numbers: input.number()?.try_into().ok()?,
            }),
            5 => Self::Details(input.message()?),
            6 => Self::Rules(input.message()?),
            7 => Self::Absence,
            8 => Self::Fall(signed(number)),
            9 => Self::Rows(input.message()?),
            _ => return None,
        })
    }
}

impl Details {
    pub fn of(sample: &SeriesSample) -> Self {
        let SeriesSample { revisions, is_signed, scale, counts_from, .. } = *sample;
        let revisions = (!revisions.is_empty()).then_some(revisions);
        Self { revisions, is_signed, scale, counts_from }
    }
}

impl Rules {
    pub fn of(rules: &FoldRules, is_full: bool) -> Self {
        Self {
            zone_name: rules.zone.iana_name().map(str::to_owned),
            zone_offset: rules.zone.to_fixed_offset().ok().map(Offset::seconds),
            is_daily: rules.is_daily,
            counter: COUNTERS.iter().position(|kind| *kind == rules.counter).unwrap_or(0) as u32,
            is_full,
        }
    }

    /// The wall's zone stands in for a machine's own zone that has no name.
    pub fn for_folding(&self, walls_zone: &TimeZone) -> FoldRules {
        let fixed = self.zone_offset.and_then(|seconds| Offset::from_seconds(seconds).ok());
        let named = || TimeZone::get(self.zone_name.as_ref()?).ok();
        FoldRules {
            zone: fixed.map(TimeZone::fixed).or_else(named).unwrap_or_else(|| walls_zone.clone()),
            is_daily: self.is_daily,
            counter: COUNTERS.get(self.counter as usize).copied().flatten(),
        }
    }
}

//! Whole numbers with limits, as settings hold them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::{Message, message};

/// A whole number that is refused outside `MIN..=MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const MIN: usize, const MAX: usize>(pub usize);

impl<const MIN: usize, const MAX: usize> TryFrom<i64> for Within<MIN, MAX> {
    type Error = Message;

    fn try_from(number: i64) -> Result<Self, Message> {
        let fitting = usize::try_from(number).ok().filter(|n| (MIN..=MAX).contains(n));
        fitting
            .map(Self)
            .ok_or_else(|| message!("{number} is not from {MIN} to {MAX}", number, MIN, MAX))
    }
}

impl<const MIN: usize, const MAX: usize> FromStr for Within<MIN, MAX> {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let number: i64 = (text.trim().parse()).map_err(|_| {
            message!("{text:?} is not a whole number from {MIN} to {MAX}", text, MIN, MAX)
        })?;
        number.try_into()
    }
}

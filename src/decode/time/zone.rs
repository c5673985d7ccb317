//! A zone in text: `Z`, `UTC`, `+0800`, `GMT+8`, `Asia/Shanghai`, or letters such as `CST`.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::decode::values::is_digits;

/// `None` for letters, since `CST` is China's and Chicago's.
pub fn parse(word: &str) -> Option<TimeZone> {
    if word.contains('/') {
        return TimeZone::get(word).ok();
    }
    let offset =
        ["UTC", "GMT", "Z"].iter().find_map(|name| word.strip_prefix(name)).unwrap_or(word);
    if offset.is_empty() {
        return (!word.is_empty()).then_some(TimeZone::UTC);
    }
    let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
    let number: i32 = digits.parse().ok().filter(|_| is_digits(&digits) && digits.len() <= 4)?;
    let minutes = if digits.len() <= 2 { number * 60 } else { number / 100 * 60 + number % 100 };
    let sign = if offset.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds(sign * minutes * 60).ok().map(TimeZone::fixed)
}

pub fn is_letters(word: &str) -> bool {
    const OTHER_WORDS: &str =
        "UTC GMT JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC MON TUE WED THU FRI SAT SUN";
    (3..=5).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_uppercase())
        && !OTHER_WORDS.contains(word)
}

/// Whether the text has letters that `zone` does not go by at that time.
pub fn names_another_zone(text: &str, ms: i64, zone: &TimeZone) -> bool {
    text.split(' ').find(|word| is_letters(word)).is_some_and(|letters| {
        let at = Timestamp::from_millisecond(ms);
        at.is_ok_and(|at| zone.to_offset_info(at).abbreviation() != letters)
    })
}

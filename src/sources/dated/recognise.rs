//! Finds the date in the name of a key, for the console to offer.

use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

use super::PLACEHOLDER;
use super::format::DateFormat;

/// The formats that are looked for, each before any shorter one that it starts with.
const FORMATS: [&str; 20] = [
    "yyyyMMddHH",
    "yyyy-MM-dd HH",
    "yyyy-MM-dd'T'HH",
    "yyyyMMdd",
    "yyyy-MM-dd",
    "yyyy/MM/dd",
    "yyyy:MM:dd",
    "yyyy.MM.dd",
    "yyyy_MM_dd",
    "yyyy年MM月dd日",
    "yyyy-M-d",
    "yyyy/M/d",
    "yyyy年M月d日",
    "yyyyMM",
    "yyyy-MM",
    "yyyy/MM",
    "yyyy:MM",
    "yyyy_MM",
    "yyyy年MM月",
    "yyMMdd",
];
/// How old a date may be. Six digits are more often an id, so they must be more recent.
const MAX_AGE_DAYS: i32 = 400;
const MAX_SHORT_AGE_DAYS: i32 = 62;

static PARSED: LazyLock<[DateFormat; FORMATS.len()]> = LazyLock::new(|| {
    FORMATS.map(|written| DateFormat::try_from(written.to_owned()).expect("a valid format"))
});

/// The settings that follow a key from day to day.
#[derive(Clone, Debug, PartialEq)]
pub struct Recognised {
    /// For `key`, such as `visitors:{date}`.
    pub template: String,
    /// For `date`, such as `yyyyMMdd`.
    pub date: String,
}

/// `None` unless the name holds a recent date. A year alone is as likely an id, and is not taken.
pub fn recognise(key: &str, today: Date) -> Option<Recognised> {
    if key.contains(PLACEHOLDER) {
        return None;
    }
    let is_digit = |sign: char| sign.is_ascii_digit();
    let starts = key.match_indices(is_digit).map(|(at, _)| key.split_at(at));
    starts.filter(|(before, _)| !before.ends_with(is_digit)).find_map(|(before, rest)| {
        let mut formats = FORMATS.iter().zip(&*PARSED);
        let (written, (date, after)) = formats.find_map(|(written, format)| {
            // `270104` is also April of the year 2701.
            let is_near = |(date, _): &(Date, &str)| date.year().abs_diff(today.year()) <= 2;
            Some((*written, date_at_start(rest, format).filter(is_near)?))
        })?;
        let max_age = if written == "yyMMdd" { MAX_SHORT_AGE_DAYS } else { MAX_AGE_DAYS };
        // The program's zone may be a day ahead of the wall's.
        (-1..=max_age).contains(&(today - date).get_days()).then(|| Recognised {
            template: format!("{before}{PLACEHOLDER}{after}"),
            date: written.to_owned(),
        })
    })
}

/// The first day of the date that `text` starts with, and the rest of the text.
fn date_at_start<'a>(text: &'a str, format: &DateFormat) -> Option<(Date, &'a str)> {
    let (time, length) = BrokenDownTime::parse_prefix(format.as_strftime(), text).ok()?;
    let (written, after) = text.split_at_checked(length)?;
    let date = Date::new(time.year()?, time.month()?, time.day().unwrap_or(1)).ok()?;
    // The parser also takes digits that are padded otherwise than the format says.
    let again = date.at(time.hour().unwrap_or(0), 0, 0, 0).strftime(format.as_strftime());
    let is_whole = !after.starts_with(|sign: char| sign.is_ascii_digit());
    (is_whole && again.to_string() == written).then_some((date, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recent_date_is_found_and_an_id_is_not() {
        for (key, expected) in [
            ("visitors:20270104", "visitors:{date} yyyyMMdd"),
            ("gate:7:2026-12-31:in", "gate:7:{date}:in yyyy-MM-dd"),
            ("pv:2027010409", "pv:{date} yyyyMMddHH"),
            ("pv:2027-01-04T09", "pv:{date} yyyy-MM-dd'T'HH"),
            ("sales_202612", "sales_{date} yyyyMM"),
            ("rank:270103", "rank:{date} yyMMdd"),
            ("2027/1/4:uv", "{date}:uv yyyy/M/d"),
            ("访客:2027年1月4日", "访客:{date} yyyy年M月d日"),
            ("visitors:20270105", "visitors:{date} yyyyMMdd"),
            ("visitors:20270106", ""),
            ("visitors:2027-01-20", ""),
            ("visitors:20200104", ""),
            ("order:SO20270104001", ""),
            ("order:120270104", ""),
            ("user:260104", ""),
            ("user:2027", ""),
            ("at:1799017509", ""),
            ("{date}:20270104", ""),
        ] {
            let found = recognise(key, jiff::civil::date(2027, 1, 4));
            let found = found.map(|found| format!("{} {}", found.template, found.date));
            assert_eq!(found.unwrap_or_default(), expected, "{key}");
        }
    }
}

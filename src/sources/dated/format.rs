//! The setting `date`: how a program writes a time into a key's name or a request.

use std::ops::Range;

use jiff::civil::DateTime;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde::Deserialize;

use crate::base::calendar::{Calendar, Over};
use crate::base::{MINUTE_MS, Message, bail, ensure, message};

const MAX_BYTES: usize = 64;
/// In strftime's letters.
const MILLIS: &str = "%3f";

/// A format, in Java's pattern letters or in strftime's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct DateFormat {
    /// In strftime's letters, however it was written.
    strftime: String,
    /// The smallest unit that it writes.
    pub unit: Unit,
    /// Without one, the same text comes again each year.
    pub has_year: bool,
}

/// A part of a time, from the smallest to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Year,
}

/// A format as far as it has been read.
#[derive(Default)]
struct Draft {
    strftime: String,
    units: Vec<Unit>,
}

impl TryFrom<String> for DateFormat {
    type Error = Message;

    fn try_from(written: String) -> Result<Self, Message> {
        ensure!(written.len() <= MAX_BYTES, "`date` may have at most {MAX_BYTES} bytes", MAX_BYTES);
        let mut draft = Draft::default();
        if written.contains('%') {
            draft.read_strftime(written.trim())?;
        } else {
            draft.read_java(written.trim())?;
        }
        draft.finish()
    }
}

impl DateFormat {
    /// `2027-01-04T08:00:00+08:00`.
    pub fn iso_8601() -> Self {
        Self { strftime: "%Y-%m-%dT%H:%M:%S%:z".into(), unit: Unit::Second, has_year: true }
    }

    /// `at` is in epoch ms.
    pub fn write(&self, at: i64, zone: &TimeZone) -> String {
        let time = Timestamp::from_millisecond(at).unwrap_or_default();
        time.to_zoned_datetime(zone.clone()).strftime(&self.strftime).to_string()
    }

    /// Fails if a period's ends may lie inside one of the times that it writes.
    pub fn check_can_bound(&self, over: Over, calendar: &Calendar) -> Result<(), Message> {
        let largest = match over {
            Over::Shift if calendar.shifts.change_on_the_hour() => Unit::Hour,
            Over::Shift => Unit::Minute,
            Over::Today | Over::Yesterday | Over::Week => Unit::Day,
            Over::Month => Unit::Month,
            Over::Year => Unit::Year,
        };
        let mistake = message!(
            "this `date` cannot tell when over = \"{}\" begins and ends: write a finer one, as in date = \"yyyy-MM-dd HH:mm:ss\"",
            over.name()
        );
        ensure!(self.unit <= largest, mistake.about("over"));
        Ok(())
    }

    /// Fails if it cannot write, near enough, the point that a period has reached.
    pub fn check_can_divide(&self, over: Over) -> Result<(), Message> {
        let (largest, example) = match over {
            Over::Yesterday => return Ok(()),
            Over::Today | Over::Shift => (Unit::Hour, "yyyy-MM-dd'T'HH:mm"),
            Over::Week | Over::Month | Over::Year => (Unit::Day, "yyyy-MM-dd"),
        };
        ensure!(
            self.unit <= largest,
            "with this `date`, `compare` would hold a part of the period against more of the earlier one: write a finer one, as in date = \"{example}\"",
            example
        );
        Ok(())
    }

    /// Fails for a format such as `yyyy-MM-dd 00:00:00`, which would cut off a period's last day.
    pub fn check_can_write_last_moment(&self) -> Result<(), Message> {
        let has_fixed_digits =
            self.strftime.replace(MILLIS, "").contains(|sign: char| sign.is_ascii_digit());
        let mistake = message!(
            "with fixed digits in `date`, `:last` would not be the period's last moment: write HH:mm:ss for the time, and XXX for the zone"
        );
        ensure!(!has_fixed_digits, mistake.about("date"));
        Ok(())
    }

    /// The same for formats that write the same text.
    pub fn as_strftime(&self) -> &str {
        &self.strftime
    }
}

impl Unit {
    /// The one of these that `at` lies in, in epoch ms.
    pub fn around(self, at: i64, calendar: &Calendar) -> Range<i64> {
        let clock = calendar.clock_at(at);
        let in_the_hour = |minute, second| clock.date().at(clock.hour(), minute, second, 0);
        // Seconds and minutes go by the instant, since the clock may show them twice.
        let by_instant = |first: DateTime, length_ms: i64| {
            let start = at - clock.duration_since(first).as_millis() as i64;
            start..start + length_ms
        };
        let Range { start, end } = match self {
            Self::Second => return by_instant(in_the_hour(clock.minute(), clock.second()), 1000),
            Self::Minute => return by_instant(in_the_hour(clock.minute(), 0), MINUTE_MS),
            Self::Hour => {
                let first = in_the_hour(0, 0);
                calendar.instant_of(first)..calendar.instant_of(first.saturating_add(1.hour()))
            }
            Self::Day => calendar.period(Over::Today, at),
            Self::Month => calendar.period(Over::Month, at),
            Self::Year => calendar.period(Over::Year, at),
        };
        // Where clocks go back by more than an hour, that end may have passed.
        start.min(at)..if end > at { end } else { at + MINUTE_MS }
    }
}

impl Draft {
    fn add(&mut self, strftime: &str, units: &[Unit]) {
        self.strftime.push_str(strftime);
        self.units.extend(units);
    }

    fn read_java(&mut self, written: &str) -> Result<(), Message> {
        let mut signs = written.chars().peekable();
        let mut is_quoted = false;
        while let Some(sign) = signs.next() {
            match sign {
                '\'' if signs.next_if_eq(&'\'').is_some() => self.strftime.push('\''),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted || !sign.is_ascii_alphabetic() => self.strftime.push(sign),
                _ => {
                    let mut letters = String::from(sign);
                    letters.extend(std::iter::from_fn(|| signs.next_if_eq(&sign)));
                    self.add_java(&letters)?;
                }
            }
        }
        ensure!(!is_quoted, "`date` has a ' that is not closed");
        Ok(())
    }

    /// `YYYY` and `DD` are taken as Day.js and SQL mean them, which is also what Java programs that
    /// have them were meant to do.
    fn add_java(&mut self, letters: &str) -> Result<(), Message> {
        use Unit::*;
        // Minutes mean nothing without an hour, so this `mm` is the month, as Excel writes it.
        let is_month = !self.units.contains(&Hour) && !self.units.contains(&Month);
        match letters {
            "yyyy" | "YYYY" | "uuuu" | "y" => self.add("%Y", &[Year]),
            "yy" | "YY" | "uu" => self.add("%y", &[Year]),
            "MM" => self.add("%m", &[Month]),
            "M" => self.add("%-m", &[Month]),
            "mm" if is_month => self.add("%m", &[Month]),
            "m" if is_month => self.add("%-m", &[Month]),
            "dd" | "DD" => self.add("%d", &[Day]),
            "d" | "D" => self.add("%-d", &[Day]),
            "HH" => self.add("%H", &[Hour]),
            "H" => self.add("%-H", &[Hour]),
            "mm" => self.add("%M", &[Minute]),
            "ss" => self.add("%S", &[Second]),
            "SSS" => self.add(MILLIS, &[]),
            "XXX" | "xxx" => self.add("%:z", &[]),
            "XX" | "xx" | "Z" => self.add("%z", &[]),
            "T" => self.add("T", &[]),
            "hh" | "h" => bail!("in `date`, {letters} counts only to 12: write HH", letters),
            _ => bail!(unknown(letters)),
        }
        Ok(())
    }

    fn read_strftime(&mut self, written: &str) -> Result<(), Message> {
        use Unit::*;
        let mut signs = written.chars().peekable();
        while let Some(sign) = signs.next() {
            let mut code = String::from(sign);
            if sign == '%' {
                code.extend(signs.next_if(|flag| ['-', ':'].contains(flag)));
                code.extend(signs.next());
            }
            match &code[..] {
                "%Y" | "%y" => self.add(&code, &[Year]),
                "%m" | "%-m" => self.add(&code, &[Month]),
                "%d" | "%-d" => self.add(&code, &[Day]),
                "%H" | "%-H" => self.add(&code, &[Hour]),
                "%M" => self.add(&code, &[Minute]),
                "%S" => self.add(&code, &[Second]),
                "%F" => self.add("%Y-%m-%d", &[Year, Month, Day]),
                "%T" => self.add("%H:%M:%S", &[Hour, Minute, Second]),
                "%s" => {
                    self.add(&code, &[Year, Month, Day, Hour, Minute, Second]);
                    if signs.clone().take(3).eq("000".chars()) {
                        signs.nth(2);
                        self.add(MILLIS, &[]);
                    }
                }
                "%z" | "%:z" | "%%" => self.add(&code, &[]),
                _ if sign == '%' => bail!(unknown(&code)),
                _ => self.add(&code, &[]),
            }
        }
        Ok(())
    }

    /// A format with a gap, such as a year and a day, would give one text to times that differ.
    fn finish(mut self) -> Result<DateFormat, Message> {
        self.units.sort();
        self.units.dedup();
        let has_year = self.units.contains(&Unit::Year);
        let has_no_gap = self.units.windows(2).all(|pair| pair[0] as u8 + 1 == pair[1] as u8);
        let has_month_and_day =
            [Unit::Month, Unit::Day].iter().all(|unit| self.units.contains(unit));
        ensure!(
            has_no_gap && (has_year || has_month_and_day),
            "`date` must name one year, month, day or hour, as yyyy, yyyyMM, yyyyMMdd and yyyyMMddHH do"
        );
        ensure!(
            !has_unpadded_parts_together(&self.strftime),
            "this `date` writes different dates alike, as yyyyMd does 11 January and 1 November: write MM, dd and HH, or put a sign between them"
        );
        Ok(DateFormat { strftime: self.strftime, unit: self.units[0], has_year })
    }
}

/// Whether one run of digits has two parts whose lengths vary. With one, the run's length tells.
fn has_unpadded_parts_together(strftime: &str) -> bool {
    let digits = ["%Y", "%y", "%m", "%d", "%H", "%M", "%S", "%s"];
    let unpadded = ["%-m", "%-d", "%-H"];
    let mut rest = strftime;
    let mut in_run = 0;
    while let Some(sign) = rest.chars().next() {
        let start = |codes: &[&str]| codes.iter().find_map(|code| rest.strip_prefix(code));
        rest = if let Some(after) = start(&unpadded) {
            in_run += 1;
            after
        } else if let Some(after) = start(&digits) {
            after
        } else {
            if !sign.is_ascii_digit() {
                in_run = 0;
            }
            start(&["%%"]).unwrap_or(&rest[sign.len_utf8()..])
        };
        if in_run > 1 {
            return true;
        }
    }
    false
}

fn unknown(letters: &str) -> Message {
    message!(
        "keywall does not know {letters} in `date`: write yyyy, MM, dd, HH, mm and ss, and put other letters in single quotes",
        letters
    )
}

crate::base::schema::schemas! {
    DateFormat: { "type": "string", "examples": ["yyyyMMdd", "yyyy-MM-dd", "yyyyMM"] },
}

#[cfg(test)]
mod tests {
    use super::Unit::*;
    use super::*;

    #[test]
    fn a_format_is_read_as_programs_write_it() {
        let zone = TimeZone::fixed(jiff::tz::offset(8));
        let at = "2027-01-03T23:05:09.040Z".parse::<Timestamp>().unwrap().as_millisecond();
        for (written, text, unit) in [
            ("yyyyMMdd", "20270104", Day),
            ("yyyymmdd", "20270104", Day),
            ("YYYY-MM-DD", "2027-01-04", Day),
            ("dd.mm.yyyy", "04.01.2027", Day),
            ("yyMMdd", "270104", Day),
            ("MMdd", "0104", Day),
            ("yyyy/M/d", "2027/1/4", Day),
            ("yyyy年M月d日", "2027年1月4日", Day),
            ("'y'yyyy'''m'MM", "y2027'm01", Month),
            ("yyyyM", "20271", Month),
            ("yyyy", "2027", Year),
            ("yyyyMMddHH", "2027010407", Hour),
            ("yyyy-MM-dd HH:mm", "2027-01-04 07:05", Minute),
            ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2027-01-04T07:05:09.040+08:00", Second),
            ("%Y%m%d", "20270104", Day),
            ("%Y年%-m月", "2027年1月", Month),
            ("%F %T", "2027-01-04 07:05:09", Second),
            ("%s", "1799017509", Second),
            ("%s000", "1799017509040", Second),
        ] {
            let format = DateFormat::try_from(written.to_owned()).unwrap();
            assert_eq!((&format.write(at, &zone)[..], format.unit), (text, unit), "{written}");
        }
    }

    #[test]
    fn a_format_that_could_name_the_wrong_key_is_refused() {
        for (written, cause) in [
            ("", "must name one year"),
            ("20270104", "must name one year"),
            ("dd", "must name one year"),
            ("yyyydd", "must name one year"),
            ("yyyyMMddmm", "must name one year"),
            ("%Y%M%d", "must name one year"),
            ("yyyyMd", "different dates alike"),
            ("%Y%-m%-d", "different dates alike"),
            ("yyyy-MddH", "different dates alike"),
            ("yyyyMMddhh", "write HH"),
            ("yyyy-ww", "does not know ww"),
            ("yyyy-MMM", "does not know MMM"),
            ("yyyyDDD", "does not know DDD"),
            ("%Y%j", "does not know %j"),
            ("%Y%", "does not know %"),
            ("yyyy'm", "not closed"),
        ] {
            let mistake = DateFormat::try_from(written.to_owned()).unwrap_err().english();
            assert!(mistake.contains(cause), "{written}: {mistake}");
        }
    }
}

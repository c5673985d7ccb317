//! The texts of the formats `compact` and `duration`, which differ from one language to the other.

use super::number::{plain, rounded};

const SIGNIFICANT_DIGITS: usize = 3;
/// The smallest first.
const ENGLISH_MULTIPLES: [(f64, &str); 4] = [(1e3, "K"), (1e6, "M"), (1e9, "B"), (1e12, "T")];
const CHINESE_MULTIPLES: [(f64, &str); 3] = [(1e4, "万"), (1e8, "亿"), (1e12, "万亿")];

const SECOND: TimeUnit = TimeUnit { seconds: 1.0, english: "s", chinese: "秒" };
const MINUTE: TimeUnit = TimeUnit { seconds: 60.0, english: "min", chinese: "分" };
const HOUR: TimeUnit = TimeUnit { seconds: 3600.0, english: "h", chinese: "小时" };
const DAY: TimeUnit = TimeUnit { seconds: 86_400.0, english: "d", chinese: "天" };

/// One text in each language.
#[derive(Debug, PartialEq)]
pub struct Texts {
    pub english: String,
    pub chinese: String,
}

/// A unit that durations are written in.
struct TimeUnit {
    seconds: f64,
    english: &'static str,
    chinese: &'static str,
}

/// `12.9K` and `1.29万`. A number that is too small for a multiple keeps its `digits`.
pub fn compact(number: f64, digits: &str) -> Texts {
    let english = in_multiples(number, &ENGLISH_MULTIPLES);
    let chinese = in_multiples(number, &CHINESE_MULTIPLES);
    Texts {
        english: english.unwrap_or_else(|| digits.to_owned()),
        chinese: chinese.unwrap_or_else(|| with_comma(digits)),
    }
}

fn in_multiples(number: f64, multiples: &[(f64, &str)]) -> Option<String> {
    let count_of = |factor: f64| {
        let count = number / factor;
        let whole_digits = count.abs().max(1.0).log10() as usize + 1;
        rounded(count, SIGNIFICANT_DIGITS.saturating_sub(whole_digits)).parse().unwrap_or(count)
    };
    let place = multiples.iter().rposition(|(factor, _)| number.abs() >= *factor)?;
    let own = multiples[place];
    // Rounding may reach the next multiple: 999,999 is 1M.
    let next = multiples.get(place + 1).filter(|next| count_of(own.0).abs() * own.0 >= next.0);
    let (factor, sign) = next.unwrap_or(&own);
    Some(format!("{}{sign}", plain(count_of(*factor))))
}

/// Sets apart the thousands of a number under 10,000. The page goes by the English text, which has none.
fn with_comma(digits: &str) -> String {
    let start = usize::from(digits.starts_with(['-', '+']));
    match digits[start..].bytes().take_while(u8::is_ascii_digit).count() {
        4 => format!("{},{}", &digits[..=start], &digits[start + 1..]),
        _ => digits.to_owned(),
    }
}

/// `2 h 05 min` and `2小时05分`: the two largest units, rounded to the smaller. Days start at 100
/// hours, since working time is counted in hours.
pub fn duration(seconds: f64) -> Texts {
    let sign = if seconds < 0.0 { "-" } else { "" };
    let size = seconds.abs();
    let to_nearest = |unit: &TimeUnit| (size / unit.seconds).round() * unit.seconds;
    let (large, small) = if to_nearest(&MINUTE) >= 100.0 * HOUR.seconds {
        (DAY, HOUR)
    } else if to_nearest(&SECOND) >= HOUR.seconds {
        (HOUR, MINUTE)
    } else if to_nearest(&SECOND) >= MINUTE.seconds {
        (MINUTE, SECOND)
    } else {
        let decimals = if size < 1.0 { 3 } else { usize::from(size < 10.0) };
        let count = plain(rounded(seconds, decimals).parse().unwrap_or(seconds));
        return Texts {
            english: format!("{count} {}", SECOND.english),
            chinese: format!("{count}{}", SECOND.chinese),
        };
    };
    let total = to_nearest(&small);
    let whole = plain((total / large.seconds).floor());
    let rest = (total % large.seconds / small.seconds) as u32;
    Texts {
        english: format!("{sign}{whole} {} {rest:02} {}", large.english, small.english),
        chinese: format!("{sign}{whole}{}{rest:02}{}", large.chinese, small.chinese),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_number_takes_its_languages_multiple() {
        for (number, english, chinese) in [
            (0.0, "0", "0"),
            (999.5, "999.5", "999.5"),
            (1000.0, "1K", "1,000"),
            (-9876.5, "-9.88K", "-9,876.5"),
            (12_850.0, "12.9K", "1.29万"),
            (999_499.0, "999K", "99.9万"),
            (999_999.0, "1M", "100万"),
            (12_345_678.0, "12.3M", "1235万"),
            (99_999_999.0, "100M", "1亿"),
            (-2.5e9, "-2.5B", "-25亿"),
            (3e15, "3000T", "3000万亿"),
        ] {
            let texts = compact(number, &plain(number));
            assert_eq!((&texts.english[..], &texts.chinese[..]), (english, chinese));
        }
    }

    #[test]
    fn a_duration_has_two_units_and_never_sixty_of_the_smaller() {
        for (seconds, english, chinese) in [
            (0.0, "0 s", "0秒"),
            (-0.0001, "0 s", "0秒"),
            (0.25, "0.25 s", "0.25秒"),
            (4.26, "4.3 s", "4.3秒"),
            (59.4, "59 s", "59秒"),
            (59.6, "1 min 00 s", "1分00秒"),
            (-725.0, "-12 min 05 s", "-12分05秒"),
            (3599.6, "1 h 00 min", "1小时00分"),
            (7500.0, "2 h 05 min", "2小时05分"),
            (7190.0, "2 h 00 min", "2小时00分"),
            (359_940.0, "99 h 59 min", "99小时59分"),
            (359_990.0, "4 d 04 h", "4天04小时"),
            (431_000.0, "5 d 00 h", "5天00小时"),
        ] {
            let texts = duration(seconds);
            assert_eq!((&texts.english[..], &texts.chinese[..]), (english, chinese));
        }
    }
}

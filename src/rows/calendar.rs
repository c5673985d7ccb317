//! The order of days and months that are written with no year, such as `12-31` and `01-01`.

use crate::base::natural_order;

/// Every month counts as this long, so that all steps from month to month are equal.
const MONTH: u32 = 31;
const YEAR: u32 = 12 * MONTH;
/// A pause shorter than this is a hole in the data, and not the time before it began.
const LEAST_OPENING_GAP: u32 = 3 * MONTH;
/// By how much that time must outlast every other pause.
const OPENING_GAP_FACTOR: u32 = 3;

/// The names' indices from the earliest to the latest. `None` unless all are days or months with no
/// year, and they run across New Year.
pub fn calendar_order(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Vec<usize>> {
    let dated = |name: &str| Some((day_of_year(name)?, natural_order(name)));
    let dated: Vec<_> =
        names.into_iter().map(|name| dated(name.as_ref())).collect::<Option<_>>()?;
    // `0101` and `1201` may be rooms. Four digits are days only in a run with the year's last week.
    let is_digits = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
    if dated.iter().any(|(_, (_, name))| is_digits(name))
        && dated.iter().all(|(day, _)| *day < YEAR - 7)
    {
        return None;
    }
    let first = first_day(dated.iter().map(|(day, _)| *day).collect())?;
    let mut order: Vec<_> = (0..dated.len()).collect();
    order.sort_by_key(|index| (days_from(first, dated[*index].0), &dated[*index].1));
    Some(order)
}

/// Where a run across New Year begins. `stored` is in the source's order.
fn first_day(mut stored: Vec<u32>) -> Option<u32> {
    stored.dedup();
    let mut days = stored.clone();
    days.sort_unstable();
    days.dedup();
    let earlier = days.iter().cycle().skip(days.len().checked_sub(1)?);
    let gaps: Vec<_> =
        earlier.zip(&days).map(|(from, day)| (days_from(*from, *day), *day)).collect();
    let (longest, after_longest) = *gaps.iter().max()?;
    // Twelve months have no pause to tell by, but their program wrote them in their order.
    let is_a_run = |written: &[u32]| {
        written.len() == days.len()
            && written.is_sorted_by_key(|day| days_from(written[0], *day))
            && gaps.contains(&(longest, written[0]))
    };
    let newest_first: Vec<_> = stored.iter().rev().copied().collect();
    let written = [stored, newest_first].into_iter().find(|written| is_a_run(written));
    let is_opening = longest >= LEAST_OPENING_GAP
        && gaps
            .iter()
            .all(|(gap, day)| *day == after_longest || gap * OPENING_GAP_FACTOR <= longest);
    let first = written.map(|written| written[0]).or(is_opening.then_some(after_longest))?;
    (first != days[0]).then_some(first)
}

fn days_from(first: u32, day: u32) -> u32 {
    (day + YEAR - first) % YEAR
}

/// Of `12-30`, `12/30`, `1230`, `12月30日` or `12月`. A time of day may follow a day.
fn day_of_year(name: &str) -> Option<u32> {
    let number = |digits: &str, most: u32| {
        let is_digits = digits.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse::<u32>().ok().filter(|number| is_digits && (1..=most).contains(number))
    };
    let date = name.split_whitespace().next()?;
    let (month, day) = match date.strip_suffix('月').or(date.strip_suffix("月份")) {
        Some(month) => (month, "1"),
        None if date.len() == 4 && date.parse::<u16>().is_ok() => date.split_at(2),
        None => date.split_once(['-', '/', '月'])?,
    };
    let day = number(day.trim_end_matches(['日', '号']), MONTH)?;
    Some((number(month, 12)? - 1) * MONTH + day - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_across_new_year_starts_in_the_old_year() {
        let twelve = "3月,4月,5月,6月,7月,8月,9月,10月,11月,12月,1月,2月";
        for (stored, expected) in [
            ("12-30,12-31,01-01", Some("12-30,12-31,01-01")),
            ("01-01,01-02,12-31", Some("12-31,01-01,01-02")),
            ("1/2,12/31,1/1", Some("12/31,1/1,1/2")),
            ("1月1日,12月31日", Some("12月31日,1月1日")),
            ("1月,2月,9月,10月,11月,12月", Some("9月,10月,11月,12月,1月,2月")),
            ("01-01 00:00,12-31 23:00,12-31 9:00", Some("12-31 9:00,12-31 23:00,01-01 00:00")),
            (twelve, Some(twelve)),
            ("2月,1月,12月,11月,10月,9月,8月,7月,6月,5月,4月,3月", Some(twelve)),
            ("1月,2月,3月,4月,5月,6月,7月,8月,9月,10月,11月,12月", None),
            ("1月,2月,3月,4月,5月,7月,8月,9月,10月,11月,12月", None),
            ("0101,0102,1230,1231", Some("1230,1231,0101,0102")),
            ("0101,0102,1201,1202", None),
            ("1230,1231,1005", None),
            ("03-02,03-01", None),
            ("1-5,6-10,11-20", None),
            ("12-31,01-01,total", None),
            ("2026-12-31,2027-01-01", None),
            ("12-31", None),
        ] {
            let names: Vec<_> = stored.split(',').collect();
            let ordered = calendar_order(&names)
                .map(|order| Vec::from_iter(order.into_iter().map(|at| names[at])).join(","));
            assert_eq!(ordered.as_deref(), expected, "{stored}");
        }
    }
}

//! Keys that differ only in their date, which are one source that follows the date.

use std::collections::{BTreeMap, HashSet};

use jiff::{ToSpan, civil::Date};

use super::names::families;
use crate::base::{calendar::Calendar, now_ms};
use crate::sources::WallSettings;
use crate::sources::dated::{PLACEHOLDER, Recognised, recognise};

/// A key of up to this many years ago still shows that its family is one of dates.
const MOST_YEARS: i32 = 10;
/// The least that a name needs to hold a year.
const YEAR_DIGITS: usize = 4;

/// The dated sources among some keys.
#[derive(Default)]
pub struct DatedKeys {
    /// Each `key`, such as `visitors:{date}`, with its `date`.
    formats: BTreeMap<String, String>,
    templates: Vec<String>,
}

impl DatedKeys {
    /// Takes their keys out of `names`. Numbered keys such as `user:202611` may look like dates, so
    /// all of a family's numbers must be dates, and one must be recent.
    pub fn take_from(names: &mut Vec<String>, today: Date) -> Self {
        let mut dated = Vec::new();
        for (_, mut members) in families(names) {
            members.retain(|name| may_hold_a_year(name));
            let found =
                members.iter().map(|name| Some((name.to_string(), of_any_age(name, today)?)));
            dated.extend(found.collect::<Option<Vec<_>>>().unwrap_or_default());
        }
        let recent = dated.iter().filter_map(|(name, _)| recognise(name, today));
        let formats = BTreeMap::from_iter(recent.map(|found| (found.template, found.date)));
        dated.retain(|(_, found)| formats.contains_key(&found.template));
        let taken: HashSet<String> = dated.into_iter().map(|(name, _)| name).collect();
        names.retain(|name| !taken.contains(name));
        Self { templates: formats.keys().cloned().collect(), formats }
    }

    /// As `families` gives them. Keys of different formats are no family.
    pub fn families(&self) -> Vec<(String, Vec<&str>)> {
        let mut all = Vec::new();
        for (pattern, members) in families(&self.templates) {
            let has_one_format =
                members.iter().all(|member| self.formats[*member] == self.formats[members[0]]);
            if pattern.contains(PLACEHOLDER) && has_one_format {
                all.push((pattern, members));
            } else {
                all.extend(members.into_iter().map(|member| (member.to_owned(), vec![member])));
            }
        }
        all
    }

    /// The `date` of a `key` that it has found, and `None` for any other.
    pub fn format_of(&self, key: &str) -> Option<String> {
        self.formats.get(key).cloned()
    }
}

/// The wall's, without the shifts, which no key's date depends on.
pub fn calendar_of(settings: &WallSettings) -> Calendar {
    Calendar { zone: settings.rules.decoder.zone.clone(), ..Calendar::default() }
}

pub fn today_in(settings: &WallSettings) -> Date {
    calendar_of(settings).clock_at(now_ms()).date()
}

fn may_hold_a_year(name: &str) -> bool {
    name.as_bytes().windows(YEAR_DIGITS).any(|run| run.iter().all(u8::is_ascii_digit))
}

pub fn of_any_age(name: &str, today: Date) -> Option<Recognised> {
    (0..MOST_YEARS).find_map(|years| recognise(name, today.checked_sub(years.years()).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_their_date_are_one_source() {
        for (keys, sources, left) in [
            ("v:20270103 v:20270104 v:total", "v:{date}", "v:total"),
            ("v:20240601 v:20270104", "v:{date}", ""),
            ("gate:1:20270104 gate:2:20270104", "gate:*:{date}", ""),
            ("gate:east:2027-01-04 gate:west:2027-01-04", "gate:east:{date} gate:west:{date}", ""),
            ("v:20240601 v:20240602", "", "v:20240601 v:20240602"),
            ("user:202612 user:202613", "", "user:202612 user:202613"),
        ] {
            let mut names = Vec::from_iter(keys.split(' ').map(String::from));
            let dated = DatedKeys::take_from(&mut names, jiff::civil::date(2027, 1, 4));
            let found = Vec::from_iter(dated.families().into_iter().map(|(pattern, _)| pattern));
            assert_eq!((&*found.join(" "), &*names.join(" ")), (sources, left), "{keys}");
        }
    }
}

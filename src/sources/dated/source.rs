//! Which keys a source with a `date` stands for at a given time.

use std::ops::Range;

use super::{DateFormat, PLACEHOLDER, Unit};
use crate::base::calendar::{Compare, Over, Show, Timeframe, days_later};
use crate::base::{Message, ensure, message};
use crate::sources::{ReadAs, Source};

/// A key or a pattern that has `{date}` in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dated {
    /// With its encoding, and with `{date}` as it was written.
    pub template: Source,
    pub format: DateFormat,
    pub timeframe: Timeframe,
}

/// One hour, day, month or year that has a key of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyDate {
    /// What takes the place of `{date}`.
    pub text: String,
    /// In epoch ms.
    pub start: i64,
}

impl Dated {
    /// `template` is a key or a pattern. Each mistake names its setting.
    pub fn new(
        template: Source,
        format: DateFormat,
        timeframe: &Timeframe,
    ) -> Result<Self, Message> {
        let mistake =
            message!("a key can turn at most once an hour, so its `date` cannot have minutes");
        ensure!(format.unit >= Unit::Hour, mistake.about("date"));
        let mistake = message!("`date` cannot have a `*`");
        ensure!(!format.as_strftime().contains('*'), mistake.about("date"));
        let dated = Self { template, format, timeframe: super::essence_of(timeframe) };
        if let Some(over) = timeframe.over {
            dated.format.check_can_bound(over, &timeframe.calendar)?;
            dated.check_measure(over)?;
        }
        Ok(dated)
    }

    fn check_measure(&self, over: Over) -> Result<(), Message> {
        let mistake =
            message!("a year has too many hourly keys to add up; have the program keep daily ones");
        ensure!(over != Over::Year || self.format.unit > Unit::Hour, mistake.about("over"));
        let mistake =
            message!("places cannot be added up, so `over` can only pick one key of them");
        let is_of_places = self.template.decoding().read_as == Some(ReadAs::Geo);
        ensure!(!(is_of_places && self.adds_up()), mistake.about("over"));
        let mistake = message!("dated keys do not tell how long a state lasted");
        ensure!(self.timeframe.show != Some(Show::Time), mistake.about("show"));
        let mistake =
            message!("`show` goes over the keys of a period, and this period has only one");
        ensure!(self.timeframe.show.is_none() || self.adds_up(), mistake.about("show"));
        Ok(())
    }

    /// Whether its period spans several keys.
    pub fn adds_up(&self) -> bool {
        !matches!(
            (self.timeframe.over, self.format.unit),
            (None, _)
                | (Some(Over::Today | Over::Yesterday), Unit::Day)
                | (Some(Over::Month), Unit::Month)
                | (Some(Over::Year), Unit::Year)
        )
    }

    /// `None` where no key holds the earlier period, such as yesterday among monthly keys.
    pub fn earlier(&self, compare: Compare) -> Option<Self> {
        let has_key = match compare {
            Compare::Yesterday => self.format.unit <= Unit::Day,
            Compare::Previous => self.format.has_year || self.timeframe.over != Some(Over::Year),
        };
        let timeframe = Timeframe { back: Some(compare), ..self.timeframe.clone() };
        has_key.then(|| Self { timeframe, ..self.clone() })
    }

    /// The time around `now` for which it stands for the same keys.
    pub fn unchanged_around(&self, now: i64) -> Range<i64> {
        self.format.unit.around(now, &self.timeframe.calendar)
    }

    /// When its numbers began from 0. `None` if they are of an earlier period, or are no totals.
    pub fn counts_from(&self, now: i64) -> Option<i64> {
        let Timeframe { over, show, back, .. } = &self.timeframe;
        let is_total = matches!(show, None | Some(Show::Increase));
        let is_running = back.is_none() && *over != Some(Over::Yesterday);
        let present = self.unchanged_around(now).start;
        let start = self.timeframe.range(present + 1).map_or(present, |period| period.start);
        (is_total && is_running).then_some(start)
    }

    /// The dates of its keys, the oldest first. There is at least one.
    pub fn dates(&self, now: i64) -> Vec<KeyDate> {
        let zone = &self.timeframe.calendar.zone;
        let present = self.unchanged_around(now).start;
        // One moment into the present key's time, so that an earlier period includes its like.
        let covered = match (self.timeframe.range(present + 1), self.timeframe.back) {
            (Some(period), _) => period.start..period.end.min(present + 1),
            (None, None) => present..present,
            (None, Some(Compare::Previous)) => present - 1..present,
            (None, Some(Compare::Yesterday)) => days_later(present, -1, zone)..i64::MIN,
        };
        let next =
            |time: &Range<i64>| (time.end < covered.end).then(|| self.unchanged_around(time.end));
        let times = std::iter::successors(Some(self.unchanged_around(covered.start)), next);
        let date = |time: Range<i64>| KeyDate {
            text: self.format.write(time.start, zone),
            start: time.start,
        };
        times.map(date).collect()
    }

    /// The key or the pattern of its newest date.
    pub fn newest(&self, now: i64) -> Source {
        let date = self.dates(now).pop().expect("there is at least one");
        let place = match self.template.place() {
            Source::Keys(pattern) => Source::Keys(pattern.on_date(&date.text)),
            key => Source::Key(key.to_string().replace(PLACEHOLDER, &date.text).into()),
        };
        place.with_decoding(self.template.decoding())
    }

    /// What a series' id takes from it beside the template. It is stored, so it is fixed.
    pub fn describe_period(&self) -> String {
        let Timeframe { over, show, back, .. } = &self.timeframe;
        let over = over.filter(|over| self.adds_up() || *over == Over::Yesterday);
        let measure = format!("{over:?} {show:?} {back:?}").to_lowercase();
        format!("{} {measure}", self.format.as_strftime())
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use serde_json::json;

    use super::*;
    use crate::base::calendar::Calendar;

    fn calendar(shifts: &[&str]) -> Calendar {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        Calendar { zone, shifts: serde_json::from_value(json!(shifts)).unwrap() }
    }

    fn dated(format: &str, timeframe: Timeframe) -> Result<Dated, Message> {
        let template = Source::Key("n:{date}".to_owned().into());
        Dated::new(template, format.to_owned().try_into()?, &timeframe)
    }

    #[test]
    fn a_period_has_the_keys_of_its_dates_so_far() {
        use Compare::Previous;
        use Over::*;
        let calendar = calendar(&["08:00", "20:00"]);
        let day_before = Some(Compare::Yesterday);
        for (format, over, back, now, expected) in [
            ("MMdd", None, None, "2027-01-01 00:00", "0101 to 0101: 1"),
            ("MMdd", None, day_before, "2027-01-01 00:00", "1231 to 1231: 1"),
            ("MMdd", None, Some(Previous), "2027-03-29 00:30", "0328 to 0328: 1"),
            ("yyMM", None, Some(Previous), "2027-03-31 12:00", "2702 to 2702: 1"),
            ("MMddHH", None, day_before, "2027-01-04 09:59", "010309 to 010309: 1"),
            ("MMdd", Some(Yesterday), None, "2027-01-04 23:59", "0103 to 0103: 1"),
            ("MMdd", Some(Yesterday), Some(Previous), "2027-01-04 00:00", "0102 to 0102: 1"),
            ("MMdd", Some(Week), None, "2027-01-03 10:00", "1228 to 0103: 7"),
            ("MMdd", Some(Week), None, "2027-01-04 00:00", "0104 to 0104: 1"),
            ("MMdd", Some(Month), Some(Previous), "2027-01-04 00:00", "1201 to 1204: 4"),
            ("MMdd", Some(Month), Some(Previous), "2027-03-30 09:00", "0201 to 0228: 28"),
            ("yyMMdd", Some(Year), None, "2028-12-31 23:59", "280101 to 281231: 366"),
            ("yyMM", Some(Year), Some(Previous), "2027-03-31 09:00", "2601 to 2603: 3"),
            ("MMddHH", Some(Shift), None, "2027-01-04 01:10", "010320 to 010401: 6"),
            ("MMddHH", Some(Shift), Some(Previous), "2027-01-04 08:00", "010320 to 010320: 1"),
            ("MMddHH", Some(Today), None, "2027-03-28 23:00", "032800 to 032823: 23"),
            ("MMddHH", Some(Yesterday), None, "2027-11-01 05:00", "103100 to 103123: 24"),
        ] {
            let timeframe = Timeframe { calendar: calendar.clone(), over, show: None, back };
            let now = calendar.instant_of(now.parse().unwrap());
            let dates = dated(format, timeframe).unwrap().dates(now);
            let found =
                format!("{} to {}: {}", dates[0].text, dates[dates.len() - 1].text, dates.len());
            assert_eq!(found, expected, "{format} {over:?} {back:?}");
        }
    }

    #[test]
    fn what_the_keys_cannot_tell_is_refused() {
        for (format, over, show, cause) in [
            ("yyyyMMddHHmm", None, None, "once an hour"),
            ("yyyyMMdd", Some(Over::Shift), None, "cannot tell"),
            ("yyyyMMddHH", Some(Over::Shift), None, "cannot tell"),
            ("yyyyMM", Some(Over::Week), None, "cannot tell"),
            ("yyyy", Some(Over::Month), None, "cannot tell"),
            ("yyyyMMddHH", Some(Over::Year), None, "too many"),
            ("yyyyMMdd", Some(Over::Week), Some(Show::Time), "how long"),
            ("yyyyMMdd", Some(Over::Today), Some(Show::Max), "only one"),
        ] {
            let timeframe = Timeframe { calendar: calendar(&["08:30"]), over, show, back: None };
            let mistake = dated(format, timeframe).unwrap_err().english();
            assert!(mistake.contains(cause), "{format} {over:?}: {mistake}");
        }
    }
}

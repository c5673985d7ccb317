use jiff::tz::TimeZone;

use super::*;
use crate::rows::counter::{CounterKind, CounterRules};

const MIDNIGHT: i64 = 20_000 * 86_400;

/// Each is `value arrival` or `value arrival own-time`, in seconds from a midnight.
fn samples(text: &str) -> Vec<DeviceSample> {
    let sample = |(text, nth): (&str, i64)| {
        let numbers: Vec<i64> = text.split(' ').map(|n| n.parse().unwrap()).collect();
        let ms = |secs: i64| (MIDNIGHT + secs) * 1000;
        DeviceSample {
            stamp: ms(numbers[numbers.len() - 1]),
            is_timed: numbers.len() > 2,
            arrival_us: ms(numbers[1]) * 1000 + nth,
            ..DeviceSample::of(numbers[0] as f64, 0)
        }
    };
    text.split(", ").zip(0..).map(sample).collect()
}

/// Over 50 is past the limit, and a bar starts another save. The outcome is the values that
/// changed the level, and then the stored value, with `?` if it is in doubt.
#[test]
fn an_older_time_may_raise_an_alarm_but_ends_one_only_from_a_running_clock() {
    let limits = toml::from_str("critical_above = 50").unwrap();
    for (case, saves, outcome) in [
        ("a step, and an alarm", "20 5 5|99 9 -111", "99: 99?"),
        ("and its next reading", "20 5 5|99 9 -111|98 12 -108", "99: 98"),
        ("and its end", "20 5 5|99 9 -111|21 19 -101", "99 21: 21"),
        ("a step of two seconds", "20 5 5|99 5 3", "99: 99?"),
        ("a clock that was reset", "20 5 5|99 9 -9000000", "99: 99?"),
        ("a step, and one calm reading", "99 5 5|20 9 -111", "99: 99?"),
        ("a step, and two", "99 5 5|20 9 -111|21 69 -51", "99 20: 21"),
        ("a second alarm", "99 5 5|20 9 -111|98 19 -101", "99 20 98: 98"),
        ("a second alarm, much later", "99 5 5|20 9 -111|98 209 89", "99 20 98: 98"),
        ("a replay during an alarm", "99 5 5|20 9 -111|98 19 19", "99: 98"),
        ("a step, and an alarm right after", "20 5 5|21 9 -111|99 9 -111", "99: 99?"),
        ("an alarm that is sent twice", "99 5 5|20 60 60|99 70 5", "99 20: 20"),
        ("an old batch that ends badly", "20 5 5|20 9 -3600, 99 9 -3580", "99: 99?"),
        ("an old batch that ends well", "20 5 5|99 9 -600, 21 9 -300", ": 20"),
        ("batches after a step", "20 5 5|21 9 -114, 22 9 -111|23 15 -108, 24 15 -105", ": 24"),
        ("a replay, bit by bit", "20 5 5|99 9 -600|22 10 -480|21 15 15", "99 21: 21"),
        ("a replay ends no alarm", "20 5 5|99 9 -600|22 10 -480", "99: 99?"),
    ] {
        let mut record = Record::default();
        let mut days = Days::new(TimeZone::UTC);
        let mut changes = Vec::new();
        for (save, nth) in saves.split('|').zip(0..) {
            let mut samples = samples(save);
            samples.iter_mut().for_each(|sample| sample.arrival_us += 10 * nth);
            let mut levels = LevelTracker::of((nth > 0).then_some(&record), &limits, 600_000);
            let now = (MIDNIGHT + 9000) * 1000;
            record.take(&samples, now, Default::default(), &mut days, Some(&mut levels));
            let is_taken_again =
                record.take(&samples, now, Default::default(), &mut days, Some(&mut levels));
            assert!(!is_taken_again, "{case}");
            changes.extend(levels.changes.iter().map(|change| text_of(&change.value)));
        }
        let doubt = if record.is_in_doubt() { "?" } else { "" };
        assert_eq!(format!("{}: {}{doubt}", changes.join(" "), record.value), outcome, "{case}");
    }
}

#[test]
fn a_fault_that_is_sent_again_does_not_end_the_fire_that_followed_it() {
    let limits = toml::from_str("states = { 1.level = 'critical', 2.level = 'critical' }").unwrap();
    for (saves, value) in [("1 5 5|1 65 65|2 125 125|1 130 5", "2"), ("1 125 125|2 130 5", "2")] {
        let mut record = Record::default();
        for (save, nth) in saves.split('|').zip(0..) {
            let mut levels = LevelTracker::of((nth > 0).then_some(&record), &limits, 600_000);
            let mut days = Days::new(TimeZone::UTC);
            record.take(
                &samples(save),
                i64::MAX / 2,
                Default::default(),
                &mut days,
                Some(&mut levels),
            );
        }
        assert_eq!(record.value, value, "{saves}");
    }
}

#[test]
fn a_value_from_version_0_2_0_shows_its_age_by_its_sparkline_and_keeps_that() {
    for (seconds, span) in [(0..0, 0), (90..92, 10_000), (80..100, 620_000)] {
        let sparkline = Sparkline(seconds.map(|second| (MIDNIGHT + second, 1.0)).collect()).pack();
        let arrival_us = (MIDNIGHT + 100) * 1_000_000;
        let mut record = Record { sparkline, arrival_us, ..Record::default() };
        let first = record.arrival() - span;
        assert_eq!(record.first_arrival(), first);
        record.take(
            &samples("1 900"),
            i64::MAX / 2,
            Default::default(),
            &mut Days::new(TimeZone::UTC),
            None,
        );
        assert_eq!(record.first_arrival(), first);
    }
}

#[test]
fn each_amount_is_added_once_in_whatever_order_it_comes() {
    let rules = CounterRules { kind: Some(CounterKind::Amounts), ..CounterRules::default() };
    let input = CounterInput { rules, ..CounterInput::default() };
    let many = ["1 9"; 200].join(", ");
    for (case, saves, today) in [
        ("one time", "5 9 5, 7 9 5, 9 9 5", 21.0),
        ("filled in later", "5 9 9|7 20 3, 9 20 4", 21.0),
        ("yesterday's, late", "5 9 9|7 20 -30", 5.0),
        ("sent again with a new one", "5 9 5, 7 9 6|5 20 5, 7 20 6, 9 20 7", 21.0),
        ("equal, with no time", "5 9, 5 9|5 10", 15.0),
        ("another instance's, written late", "5 9|7 8", 12.0),
        ("more than are remembered", &many, 200.0),
    ] {
        let mut record = Record::default();
        let mut days = Days::new(TimeZone::UTC);
        for save in saves.split('|').flat_map(|save| [save, save]) {
            record.take(&samples(save), (MIDNIGHT + 99) * 1000, input, &mut days, None);
        }
        assert_eq!(record.daily_use.unwrap().used_since(MIDNIGHT * 1000), today, "{case}");
    }
}

#[test]
fn the_newest_wins_and_a_retry_changes_nothing() {
    let now = (MIDNIGHT + 9000) * 1000;
    let mut days = Days::new(TimeZone::UTC);
    for (case, readings, value, today) in [
        ("in one instant", "10 5, 0 5, 4 5", "4", 4.0),
        ("another instance's, written late", "10 5, 14 9, 12 7", "14", 4.0),
        ("a replay", "10 5 5, 14 9 9, 2 10 -3590", "14", 4.0),
        ("a clock that was set back", "10 5 5, 12 9 -900, 14 400 -500", "14", 4.0),
        ("a resend long after", "10 5 5, 14 9 9, 2 700 -900, 15 909 909", "15", 5.0),
        ("sent before midnight", "10 -9 -9, 12 1 -1, 15 9 9", "15", 3.0),
        ("a clock in another zone", "10 -9 -25209, 12 -5 -25205, 15 9 -25191", "15", 3.0),
        ("a clock that was never set", "10 1 -9000000, 12 5 -8999996", "12", 2.0),
    ] {
        let mut record = Record::default();
        assert!(record.take(&samples(readings), now, Default::default(), &mut days, None));
        assert!(
            !record.take(&samples(readings), now, Default::default(), &mut days, None),
            "{case}"
        );
        let used = record.daily_use.unwrap().used_since(MIDNIGHT * 1000);
        assert_eq!((&record.value[..], used), (value, today), "{case}");
    }
}

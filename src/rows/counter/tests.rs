use super::*;

use crate::base::{DAY_MS, MINUTE_MS};

const SHORT_RUNS: &str = "100 100.01 100.02 100.03 103.03 103.04 103.05 103.06 106.06 106.07 \
    106.08 106.09 109.09 109.1";

/// What a run of readings came to.
struct Run {
    counter: Counter,
    emitted: Vec<Usage>,
}

impl Run {
    /// The state that it ends in must survive both stored formats.
    fn of(readings: &[(i64, f64)], rules: CounterRules) -> Self {
        let mut counter = Counter::starting(readings[0].1, readings[0].0);
        let mut emitted = Vec::new();
        for (at, value) in readings {
            counter.read(CounterReading::new(*value, *at), rules, |usage| emitted.push(usage));
            assert!(counter.outliers.len() <= MOST_OUTLIERS && counter.skips.len() <= MOST_SKIPS);
        }
        let opened: Counter =
            serde_json::from_str(&serde_json::to_string(&counter).unwrap()).unwrap();
        assert_eq!(Counter::decode(&opened.encode_to_vec()[..]).unwrap(), counter);
        Self { counter, emitted }
    }

    /// Readings are `step_ms` apart, or at `@` that minute from a midnight. `-` is no reading, and
    /// `*` repeats one.
    fn spelled(text: &str, step_ms: i64, rules: CounterRules) -> Self {
        let mut readings = Vec::new();
        let mut at = 0;
        for word in text.split(' ') {
            let (word, times) = word.split_once('*').unwrap_or((word, "1"));
            let (value, minute) = word.split_once('@').unwrap_or((word, ""));
            for _ in 0..times.parse().unwrap() {
                at = minute.parse().map_or(at + step_ms, |minute: i64| minute * MINUTE_MS);
                readings.extend(value.parse().ok().map(|value| (at, value)));
            }
        }
        Self::of(&readings, rules)
    }

    fn used_after(&self, midnight: i64) -> f64 {
        to_digits_of(self.emitted.iter().map(|usage| usage.after(midnight)).sum(), 1e5)
    }

    fn total(&self) -> f64 {
        self.used_after(-100 * DAY_MS)
    }

    fn reasons(&self) -> String {
        let reasons = self.counter.skips().map(|skip| format!("{:?}", skip.reason()));
        Vec::from_iter(reasons).join(" ")
    }
}

fn of_kind(kind: CounterKind) -> CounterRules {
    CounterRules { kind: Some(kind), ..CounterRules::default() }
}

#[test]
fn a_meter_counts_use_and_tells_of_the_rest_at_any_even_interval() {
    let flapping = Vec::from_iter((50..70).map(|reading| reading.to_string())).join(" 0 ");
    for (case, readings, used, skipped) in [
        ("a key expired and began again", "64 - 3 10 25", 25.0, ""),
        ("a reset with no zero", "500 4 9", 9.0, ""),
        ("a reset", "500 0 3", 3.0, ""),
        ("a steep morning", "0 140 1700 3200", 3200.0, ""),
        ("a false zero first", "0 731.5 732 733.5", 2.0, "Jump"),
        ("a brief zero", "500 0 502", 2.0, "Glitch"),
        ("a dip", "500 200 201 502", 2.0, "Glitch"),
        ("a wobble", "1000 998 1001", 1.0, ""),
        ("a spike", "860 861 999999 862 864", 4.0, "Glitch"),
        ("a small meter jumps", "1.5 1.75 4200.75 4201 4201.25", 0.75, "Jump"),
        ("replaced by a lower", "5000 1200 1203", 3.0, "Fall"),
        ("replaced by a nearly new one", "7000 7010 7012 120 123", 15.0, "Fall"),
        ("replaced by a higher", "5000 5001 45000 45001 45003", 4.0, "Jump"),
        ("corrected downwards", "900000 900001 895000 895100 895300", 301.0, "Fall"),
        ("a first reading", "500", 0.0, ""),
        ("plain", "500 500 502 507", 7.0, ""),
        ("from nothing", "0 0 40", 40.0, ""),
        ("decimals", "100000.1 100000.2 100000.3", 0.2, ""),
        ("below zero", "-5 -3 1", 6.0, ""),
        ("reset, then past the old reading", "10 0 3 15", 15.0, ""),
        ("reset, then slowly past it", "10 0 3 8 11 12", 12.0, ""),
        ("a young counter is reset", "10 20 30 0 25", 45.0, ""),
        ("falls twice", "500 200 0 2", 2.0, "Fall"),
        ("all ones, so far", "500 4294967295", 0.0, "Glitch"),
        ("all ones on a small count", "50 4294967295 52 53", 3.0, "Glitch"),
        ("all ones on nothing", "0 4294967295 0 1", 1.0, "Glitch"),
        ("all ones, then zero", "50 51 4294967295 0 52", 2.0, "Glitch Glitch"),
        ("two kinds of all ones", "500 501 502 2147483647 4294967295 0 1 2 3", 5.0, "Glitch"),
        ("all ones, then a reset", "500 501 502 4294967295 0 1 2 3", 5.0, "Glitch"),
        ("16 ones on nothing", "0 65535 0 0", 0.0, "Glitch"),
        ("16 ones on a young count", "500 65535 0 501", 1.0, "Glitch Glitch"),
        ("all ones first", "4294967295 500 501 502 505 4294967295 506 507", 7.0, "Glitch Glitch"),
        ("all ones in its turn", "65500 65510 65520 65530 65535 4 14", 50.0, ""),
        ("to a smaller unit", "500 502 504 506 508 510000 512000 514000", 14.0, "Unit"),
        ("to a larger unit", "500000 502000 504000 506000 508000 510 512 514", 14000.0, "Unit"),
        ("a young count's new unit", "730 732 732500 733000", 3.0, "Unit"),
        ("a zero, then a smaller unit", "730 731 732 0 732500 733500 734500", 4.5, "Unit"),
        ("a zero, then a larger unit", "5000 5010 5020 5030 5040 0 5.05 5.06", 60.0, "Unit"),
        ("a unit and back", "500 502 504000 506000 508 510", 10.0, "Unit Unit"),
        ("one reading in another unit", "500 502 504 506000 508 510", 10.0, "Unit Unit"),
        ("a day's yield starts again", "8 8.5 9 9.5 9.8 10 0 0.01 0.02 0.05 0.2 0.5 1", 3.0, ""),
        ("a reset to a thousandth", "996 997 998 999 1000 1 2 3", 7.0, ""),
        ("standby and short runs", SHORT_RUNS, 9.1, ""),
        ("replaced twice", "50 51 900 901 902 903 70000 70001 70002 70003", 7.0, "Jump Jump"),
        ("a spike like an old leap", "50 51 900 901 902 903 1800 904", 5.0, "Glitch Jump"),
        ("a small spike", "500 502 600 503 504", 4.0, "Glitch"),
        ("a spike that lasts", "500 4000 4000 4100 502", 2.0, "Glitch"),
        ("garbage twice", "500 200 100 502", 2.0, "Glitch"),
        ("a long dip", "500 200 201 202 203 204 205 206 502", 2.0, "Glitch"),
        ("garbage after a replacement", "5000 1200 200 1203", 3.0, "Glitch Fall"),
        ("a zero after a replacement", "5000 1200 0 1203", 3.0, "Glitch Fall"),
        ("a spike after a replacement", "50 51 9000 4294967295 9001", 2.0, "Glitch Jump"),
        ("a zero, so far", "500 510 0", 10.0, ""),
        ("a zero while idle", "500 0 500 501", 1.0, "Glitch"),
        ("a zero, then garbage", "500 0 3 502", 2.0, "Glitch"),
        ("a long wobble", "1000 998 999 1001", 1.0, ""),
        ("a zero at every other reading", &flapping[..], 19.0, "Glitch"),
        ("a flicker", "70.1 70 70.1 70 70.1 70 70.1", 0.0, ""),
        ("a rollover of digits", "99970 99980 99990 5 15", 45.0, ""),
        ("a rollover of bits", "65520 65530 4 14", 30.0, ""),
        ("standby, then work", "7 7.01 7.02 7.03 7.04 7.05 12.05 17.05", 10.05, ""),
        ("large and small steps in turn", "0 500 501 1001 1002 1502 1503", 1503.0, ""),
    ] {
        for step_ms in [20, 1000, MINUTE_MS, 15 * MINUTE_MS] {
            if case == "a long dip" && step_ms > MINUTE_MS {
                continue;
            }
            let run = Run::spelled(readings, step_ms, CounterRules::default());
            assert_eq!((run.total(), &run.reasons()[..]), (used, skipped), "{case}, {step_ms} ms");
        }
    }
}

#[test]
fn the_setting_says_what_a_fall_is() {
    use CounterKind::{Amounts, Net, Resets};
    for (case, kind, readings, used) in [
        ("cleared at each order", Resets, "0 3 0 5", 8.0),
        ("passes yesterday", Resets, "2 0 3 8 15", 15.0),
        ("every rise counts", Resets, "1 2 90000 90001 7", 90007.0),
        ("all ones is no rise", Resets, "1 2 4294967295 3", 2.0),
        ("all ones is no amount", Amounts, "1 2 4294967295 3", 6.0),
        ("runs backwards", Net, "2400 2403 2398 2391 2393", -7.0),
        ("a zero on a net meter", Net, "2400 2403 0 2398", -2.0),
        ("a net meter is replaced", Net, "2400 2403 10 8", 1.0),
        ("use for each interval", Amounts, "0 0.5 0.25 0.75 0.5", 2.0),
        ("the same amount again", Amounts, "2 2 2", 6.0),
    ] {
        assert_eq!(Run::spelled(readings, MINUTE_MS, of_kind(kind)).total(), used, "{case}");
    }
}

#[test]
fn time_explains_a_rise_and_says_which_day_it_is_of() {
    for (case, readings, today, total) in [
        ("zero for hours", "730 0*300 732", 2.0, 2.0),
        ("zero for hours, in use", "726 727 728 729 730 0*1000 1730", 1004.0, 1004.0),
        ("zero for hours from the start", "0*300 731.5 732 733.5", 2.0, 2.0),
        ("offline for most of a day", "10 11 12 13 14 1214@1205 1215", 1205.0, 1205.0),
        ("frozen for most of a day", "10 11 12 13 14*1200 1214 1215", 1205.0, 1205.0),
        ("reset while offline", "910 911 912 913 914 300@400 301", 305.0, 305.0),
        ("replaced while offline", "10 11 12 13 14 90000@1205 90001", 5.0, 5.0),
        ("a leap after a gap", "1 2 3 4 5 905@905 906 907 908 909 9000 9001", 909.0, 909.0),
        ("idle all night", "10 11 12 13 14*600 514 1014 1514", 1504.0, 1504.0),
        ("midnight", "498@-9 500@-1 502@1 505", 5.0, 7.0),
        ("a zero at midnight", "500@-1 0@0 502", 2.0, 2.0),
        ("a reset at midnight", "500@-1 0@0 2", 2.0, 2.0),
        ("gone from midnight to morning", "60@-200 62 64 3@360 5", 5.0, 9.0),
        ("garbage over midnight", "500@-3 7 9 10@1 503", 3.0, 3.0),
        ("a spike over midnight", "500@-3 501 4294967295 503@1", 2.0, 3.0),
        ("a false start is taken from its day", "0@-2 731.5 732@1 733", 1.5, 1.5),
        ("a leap is borne out for its day", "1@-6 2 3 4 5 505 1005@1", 500.0, 1004.0),
        ("unheard over midnight", "100@-180 140@60", 10.0, 40.0),
    ] {
        let run = Run::spelled(readings, MINUTE_MS, CounterRules::default());
        assert_eq!((run.used_after(0), run.total()), (today, total), "{case}");
    }
}

#[test]
fn max_rise_takes_the_place_of_the_steps() {
    for (case, readings, used) in [
        ("zero at boot", "0 12000 12001", 1.0),
        ("zero for hours", "730 0*300 732", 2.0),
        ("replaced", "80 90 300 301", 11.0),
        ("a rare large step", "1 1.01 1.02 91.02 91.03", 90.03),
        ("offline", "10 20 30 40 50 6050@605 6060", 6050.0),
    ] {
        let rules = CounterRules { max_rise: Some(100.0), ..CounterRules::default() };
        assert_eq!(Run::spelled(readings, MINUTE_MS, rules).total(), used, "{case}");
    }
}

#[test]
fn a_correction_settles_the_outliers_and_the_skips_of_its_time() {
    for (case, before, after, used_after) in [
        ("a false reading returns", "526 528 530 532 534 634", "536 538 540", 6.0),
        ("it ran on meanwhile", "526 528 530 532 534 634 636 638", "540", 2.0),
        ("a leap is borne out", "1 2 3 4 5 505", "1005 1505", 1000.0),
        ("all ones stays", "1 2 4294967295", "4294967295 3", 1.0),
        ("a glitch is over", "500 0 502", "503", 1.0),
    ] {
        let rules = CounterRules::default();
        let mut counter = Run::spelled(before, MINUTE_MS, rules).counter;
        counter.correct(&(0..DAY_MS));
        let mut used = 0.0;
        for (value, minute) in after.split(' ').zip(10..) {
            let reading = CounterReading::new(value.parse().unwrap(), minute * MINUTE_MS);
            counter.read(reading, rules, |usage| used += usage.amount);
        }
        assert_eq!((used, counter.skips().count()), (used_after, 0), "{case}");
    }
}

#[test]
fn a_pump_that_runs_once_a_day_or_a_week_is_counted_whole() {
    for hours_between in [24, 7 * 24] {
        let level = |hour: i64| (100_000 + hour + hour / hours_between * 300) as f64 / 100.0;
        let hours = 0..6 * hours_between - 1;
        let readings = Vec::from_iter(hours.map(|hour| (hour * 60 * MINUTE_MS, level(hour))));
        let run = Run::of(&readings, CounterRules::default());
        let used = to_digits_of(rise_of(&readings), 1e5);
        assert_eq!((run.total(), run.reasons()), (used, "".into()), "{hours_between}");
    }
}

/// An honest meter, with idle spells and gaps. Its steps differ up to fourfold.
fn honest(random: &mut fastrand::Rng) -> Vec<(i64, f64)> {
    let unit = [0.25, 1.0, 40.0][random.usize(..3)];
    let interval = [1000, MINUTE_MS, 15 * MINUTE_MS][random.usize(..3)];
    let mut at = 0;
    let mut level = unit * f64::from(random.u32(20_000..60_000));
    let reading = |nth: usize| {
        let intervals = if nth > 5 && random.u8(..30) == 0 { random.i64(2..1500) } else { 1 };
        at += intervals * interval;
        if nth <= 5 || random.u8(..5) > 0 {
            level += unit * (intervals * random.i64(1..=4)) as f64;
        }
        (at, level)
    };
    (0..60).map(reading).collect()
}

fn rise_of(readings: &[(i64, f64)]) -> f64 {
    readings[readings.len() - 1].1 - readings[0].1
}

#[test]
fn an_honest_meter_is_counted_whole_under_any_setting() {
    for seed in 0..100 {
        let readings = honest(&mut fastrand::Rng::with_seed(seed));
        for kind in [None, Some(CounterKind::Resets), Some(CounterKind::Net)] {
            let run = Run::of(&readings, CounterRules { kind, ..CounterRules::default() });
            assert_eq!((run.total(), run.reasons()), (rise_of(&readings), "".into()), "{seed}");
        }
    }
}

#[test]
fn false_readings_among_true_ones_change_nothing_and_are_told_of() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut readings = honest(&mut random);
        let used = rise_of(&readings);
        for start in [random.usize(1..20), random.usize(30..50)] {
            let garbage = [0.0, 4_294_967_295.0, -1.0, 2_147_483_647.0][random.usize(..4)];
            readings[start..start + random.usize(1..6)].iter_mut().for_each(|one| one.1 = garbage);
        }
        let run = Run::of(&readings, CounterRules::default());
        assert_eq!((run.total(), &run.reasons()[..]), (used, "Glitch Glitch"), "{seed}");
        assert!(run.emitted.iter().all(|usage| usage.amount.abs() <= used), "{seed}");
    }
}

#[test]
fn a_replacement_costs_only_its_own_step() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut readings = honest(&mut random);
        let place = random.usize(1..6);
        let used = rise_of(&readings) - rise_of(&readings[place - 1..=place]);
        let offset = (readings[0].1 * [-0.5, 0.5, 30.0][random.usize(..3)]).round();
        readings[place..].iter_mut().for_each(|one| one.1 += offset);
        assert_eq!(Run::of(&readings, CounterRules::default()).total(), used, "{seed}");
    }
}

#[test]
fn any_readings_leave_a_bounded_state_and_no_negative_total() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let reading = |nth: i64| {
            let size = [0.0, 1.0, 30.0, 1e4, 1e9][random.usize(..5)];
            (nth * MINUTE_MS, (size * (random.f64() - 0.1)).round())
        };
        let run = Run::of(&Vec::from_iter((0..80).map(reading)), CounterRules::default());
        assert!(run.total() >= 0.0, "{seed}");
    }
}

#[test]
fn a_value_that_is_no_meter_is_cheap_to_store() {
    let mut random = fastrand::Rng::with_seed(1);
    let reading = |nth: i64| (20_000 * DAY_MS + nth * MINUTE_MS, 20.0 + random.f64());
    let run = Run::of(&Vec::from_iter((0..500).map(reading)), CounterRules::default());
    assert!(run.counter.encoded_len() < 220, "{}", run.counter.encoded_len());
}

//! What history adds to Redis's append-only file. These print the figures of docs/history.md.
//!
//! Real saves are measured first. One of them is then repeated to make an hour of journal, which
//! keywall folds into full tiers after a restart with its clock moved on.

use std::time::{Duration, Instant};

use crate::history_journal::{JOURNAL, entries, fold_later, in_the_morning};
use crate::support::*;

const SAVES_AN_HOUR: usize = 360;
const SAVES_MEASURED: usize = 2;
/// The first byte of an entry that was saved 10 s after the one before.
const TEN_SECONDS_ON: u8 = 40;
const TIERS: [(&str, usize); 6] =
    [("1s", 720), ("10s", 720), ("1m", 720), ("5m", 2400), ("1h", 2400), ("1d", 3650)];
const SUM: &str = r#"kind = "chart", key = "rows", reduce = "sum""#;
const ONE: &str = r#"kind = "chart", key = "rows", field = "r0""#;
const PERIODS: &str = r#"kind = "table", key = "rows", over = "today""#;

/// How each row's number changes, once a second. It has two decimals.
#[derive(Clone, Copy, Debug)]
enum Course {
    /// By up to so many hundredths.
    Rises(i64),
    /// Up or down, by up to so many.
    Wanders(i64),
    /// All of its digits are random.
    Leaps,
}

/// One panel on a hash of numbers.
#[derive(Clone, Copy)]
struct Case {
    panel: &'static str,
    rows: usize,
    course: Course,
    /// For each series, in MB a day.
    most: f64,
}

/// A Redis, and how much of its append-only file has been counted.
struct Meter<'a> {
    redis: &'a Redis,
    counted: usize,
}

impl Meter<'_> {
    /// The bytes that history's commands have added since the last call, with their transactions.
    fn read(&mut self) -> usize {
        let files = walkdir::WalkDir::new(self.redis.dir.path()).into_iter().flatten();
        let is_log = |name: &str| name == "appendonly.aof" || name.ends_with(".incr.aof");
        let mut logs = files.filter(|file| is_log(&file.file_name().to_string_lossy()));
        let log = std::fs::read(logs.next().unwrap().path()).unwrap();
        let (mut bytes, mut opening, mut is_history) = (0, 0, false);
        while let Some((words, length)) = command_at(&log[self.counted..]) {
            self.counted += length;
            match &words[0].to_ascii_uppercase()[..] {
                b"MULTI" => opening = length,
                b"EXEC" if !is_history => opening = 0,
                b"EXEC" => bytes += std::mem::take(&mut opening) + length,
                _ => {
                    let names_series = |word: &&[u8]| {
                        word.starts_with(b"keywall:series:") || *word == JOURNAL.as_bytes()
                    };
                    is_history = words.get(1).is_some_and(names_series);
                    bytes += if is_history { length } else { 0 };
                }
            }
        }
        bytes
    }
}

/// The words of the command that these bytes begin with, and its length.
fn command_at(bytes: &[u8]) -> Option<(Vec<&[u8]>, usize)> {
    let count_at = |at: &mut usize| {
        let end = *at + bytes.get(*at..)?.iter().position(|byte| *byte == b'\r')?;
        let count = str::from_utf8(&bytes[*at + 1..end]).ok()?.parse::<usize>().ok();
        *at = end + 2;
        count
    };
    let mut at = 0;
    let mut words = Vec::new();
    for _ in 0..count_at(&mut at)? {
        let length = count_at(&mut at)?;
        words.push(&bytes.get(at..at + length + 2)?[..length]);
        at += length + 2;
    }
    Some((words, at))
}

impl Case {
    /// Changes every row in the middle of each second, until the journal has so many entries.
    fn run_until(&self, redis: &Redis, numbers: &mut [i64], length: usize) {
        let deadline = Instant::now() + Duration::from_secs(90);
        let mut random = fastrand::Rng::with_seed(length as u64);
        while entries(redis).len() < length {
            assert!(Instant::now() < deadline, "the journal does not grow");
            std::thread::sleep(Duration::from_millis((1000 - (now_ms() - 400) % 1000) as u64));
            let mut command = vec!["HSET".to_owned(), "rows".to_owned()];
            for (row, number) in numbers.iter_mut().enumerate() {
                *number = match self.course {
                    Course::Rises(most) => *number + random.i64(1..=most),
                    Course::Wanders(most) => *number + random.i64(-most..=most),
                    Course::Leaps => random.i64(10_000_000..100_000_000),
                };
                command
                    .extend([format!("r{row}"), format!("{}.{:02}", *number / 100, *number % 100)]);
            }
            redis.send(&command);
        }
    }

    fn rows_a_series(&self) -> i64 {
        if self.panel == SUM { self.rows as i64 } else { 1 }
    }

    fn measure(self) {
        let redis = Redis::with("appendonly yes\nauto-aof-rewrite-percentage 0");
        let mut meter = Meter { redis: &redis, counted: 0 };
        let panel = format!("screens.s.areas = [\"p\"]\npanels.p = {{ {} }}", self.panel);
        let mut wall = Keywall::on(&redis.url()).config(&(in_the_morning() + &panel)).start();
        let mut numbers = vec![12_345_678 / self.rows_a_series(); self.rows];
        // The opening, a first short save, and the first of the rounds.
        self.run_until(&redis, &mut numbers, 4);
        meter.read();
        let before = entries(&redis).len();
        self.run_until(&redis, &mut numbers, before + SAVES_MEASURED);
        wall.process.kill();
        let saves = entries(&redis).split_off(before);
        let a_save = meter.read() / saves.len();

        let usual = saves.iter().rfind(|entry| entry[0] == TEN_SECONDS_ON).unwrap_or(&saves[0]);
        let hour = std::iter::repeat_n(&usual[..], SAVES_AN_HOUR - saves.len());
        redis.send(&Vec::from_iter([&b"RPUSH"[..], JOURNAL.as_bytes()].into_iter().chain(hour)));
        let heads: Vec<String> = redis.ask("KEYS keywall:series:*}");
        assert_eq!(heads.len(), self.rows / self.rows_a_series() as usize);
        for (head, (tier, length)) in heads.iter().flat_map(|head| TIERS.map(|tier| (head, tier))) {
            if self.panel != PERIODS || ["5m", "1h", "1d"].contains(&tier) {
                redis.run(&format!("LPUSH {head}:{tier}{}", " -".repeat(length)));
            }
        }
        meter.read();
        let _clock = fold_later(&redis, &mut wall);
        let an_hour = meter.read();
        let steps: Vec<String> = redis.ask(&format!("LRANGE {}:5m -11 -1", heads[0]));
        assert!(steps.iter().all(|step| step != "-"), "the hour is not stored: {steps:?}");

        let [saving, folding] =
            [a_save * SAVES_AN_HOUR, an_hour].map(|bytes| (24 * bytes / heads.len()) as f64 / 1e6);
        let Self { panel, rows, course, most } = self;
        let figures = format!(
            "{panel}; {rows} rows; {course:?}: {saving:.2} + {folding:.2} = {:.2} MB a day a series",
            saving + folding
        );
        println!("{figures}");
        // Before Redis 7, the file has each script's write in a transaction, even if it is only one.
        let is_old = redis.info("redis_version").starts_with(['5', '6']);
        let allowance = if is_old { 0.26 / heads.len() as f64 } else { 0.0 };
        assert!(saving > 0.0 && saving + folding < most + allowance, "{figures}");
    }
}

fn measure(cases: &[Case]) {
    std::thread::scope(|scope| cases.iter().for_each(|case| _ = scope.spawn(|| case.measure())));
}

#[test]
fn a_series_costs_under_2_mb_a_day_for_two_meters_or_two_thousand() {
    let case = |panel, rows, course| Case { panel, rows, course, most: 2.0 };
    measure(&[
        case(SUM, 2, Course::Rises(2000)),
        case(SUM, 2000, Course::Rises(2)),
        case(SUM, 20, Course::Wanders(500)),
        case(ONE, 1, Course::Leaps),
    ]);
}

/// A few rows miss that, since they share the cost of a save among too few.
#[test]
fn a_series_costs_under_300_kb_a_day_as_one_of_ten_rows_that_feed_a_period() {
    let case = |rows, course, most| Case { panel: PERIODS, rows, course, most };
    measure(&[
        case(1, Course::Rises(30), 0.62),
        case(2, Course::Rises(30), 0.4),
        case(5, Course::Rises(30), 0.3),
        case(10, Course::Rises(30), 0.3),
        case(10, Course::Rises(2000), 0.3),
        case(20, Course::Rises(2000), 0.3),
        case(20, Course::Leaps, 0.52),
    ]);
}

#[test]
fn a_series_costs_under_300_kb_a_day_as_one_of_200_rows_that_feed_a_period() {
    measure(&[Case { panel: PERIODS, rows: 200, course: Course::Rises(2000), most: 0.3 }]);
}

#[test]
fn a_series_costs_under_a_megabyte_of_memory_with_every_tier_full() {
    let redis = Redis::start();
    let bucket =
        json!([now_ms() / 1000, 3600, 3600, 123456.78, 123456.78, 123470.12, 444468420.15, 13.34]);
    let sizes = TIERS.map(|(tier, length)| {
        redis.run(&format!("RPUSH {tier}{}", format!(" {bucket}").repeat(length)));
        redis.ask::<usize>(&format!("MEMORY USAGE {tier} SAMPLES 0"))
    });
    let [full, period] = [&sizes[..], &sizes[3..]].map(|sizes| sizes.iter().sum::<usize>());
    println!("{full} bytes of memory for a series, {period} for a period's row");
    assert!(full < 1_000_000);
}

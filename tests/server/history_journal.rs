//! History's journal: what a crash costs, and how samples move from it into their series.

use crate::dated::reads;
use crate::sources::{panels, shows};
use crate::support::*;

pub const JOURNAL: &str = "keywall:{series}";
const METER: &str = r#"
    panels.used = { kind = "chart", key = "kwh", show = "increase", counter = "resets" }"#;
/// Leaves keywall its journal and its other keys, but no series.
const REFUSE_SERIES: &str =
    "ACL SETUSER default resetkeys ~kwh ~keywall:[^s]* ~keywall:s[^e]* ~keywall:se[^r]*";
/// Long enough for a segment of the journal to end, and then to be folded.
pub const LATER_SECS: i64 = 4400;

/// The zone in which it is ten past six in the morning, so that `LATER_SECS` ends an hour and no day.
pub fn in_the_morning() -> String {
    format!("timezone = \"{}\"\n", Midnight::in_secs(17 * 3600 + 3000).zone)
}

pub fn entries(redis: &Redis) -> Vec<Vec<u8>> {
    redis.ask(&format!("LRANGE {JOURNAL} 0 -1"))
}

/// Starts a stopped keywall with its clock so far ahead, and waits until the journal's first
/// segment is gone. The clock must outlast it.
pub fn fold_later(redis: &Redis, wall: &mut Keywall) -> ShiftedClock {
    let first = || redis.ask::<Vec<u8>>(&format!("LINDEX {JOURNAL} 0"));
    let opening = first();
    let clock = ShiftedClock::by_seconds(LATER_SECS);
    clock.apply_to(&mut wall.command);
    wall.restart();
    wait_until("the next segment", || entries(redis).iter().skip(1).any(|entry| entry[0] == 1));
    wait_until("the first to be folded", || first() != opening);
    clock
}

fn points(wall: &Http, step: &str) -> Vec<Json> {
    let window = if step == "1s" { "10m" } else { "2h" };
    let answer = wall.get(&format!("panels/used/history?window={window}&step={step}")).json();
    answer["series"][0]["points"].as_array().cloned().unwrap_or_default()
}

fn today(wall: &Http) -> Option<f64> {
    points(wall, "1d").last()?["increase"].as_f64()
}

/// Has the meter count 5, be cleared, and count 7 more.
fn count_twelve(redis: &Redis, wall: &Http) {
    for (reading, used) in [(100, 0.0), (105, 5.0), (3, 8.0), (7, 12.0)] {
        redis.run(&format!("SET kwh {reading}"));
        settles_on(Some(used), || today(wall));
    }
}

fn wait_for_saves(redis: &Redis, count: usize) {
    for _ in 0..count {
        let before = entries(redis).len();
        wait_until("a save", || entries(redis).len() > before);
    }
}

#[test]
fn a_crash_costs_ten_seconds_at_most_and_every_other_step_is_as_it_was() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    count_twelve(&redis, &wall);
    wait_for_saves(&redis, 2);
    let saved_at = now_ms();
    wait_until("most of a round", || now_ms() > saved_at + 7000);
    let mut seconds = points(&wall, "1s");
    wall.process.kill();
    // A second is given for the save to be made, and another for a busy machine.
    let lost_from = now_ms() - 12_000;
    seconds.retain(|second| second["at"].as_i64() < Some(lost_from));
    wall.restart();
    settles_on(Some(12.0), || today(&wall));
    assert!(!seconds.is_empty() && points(&wall, "1s").starts_with(&seconds));
}

#[test]
fn a_periods_row_outlasts_a_crash_and_stores_no_short_steps_until_a_chart_shares_it() {
    let period = in_the_morning()
        + r#"screens.s.areas = ["used"]
        panels.used = { kind = "stat", key = "kwh", over = "today", counter = "resets", trend = false }"#;
    // A count that appears while keywall runs would count from zero.
    let redis = Redis::start();
    redis.run("SET kwh 100");
    let mut wall = Keywall::on(&redis.url()).config(&period).start();
    count_twelve(&redis, &wall);
    wait_for_saves(&redis, 2);
    let figures = |wall: &Http| {
        let day = points(wall, "1d").pop().unwrap_or_default();
        ["min", "max", "increase"].map(|field| day[field].as_f64())
    };
    wall.process.kill();
    wall.restart();
    settles_on([3.0, 105.0, 12.0].map(Some), || figures(&wall));

    // A correction folds the journal into the series at once.
    let fold = |wall: &Http| {
        let highest = json!({ "step": "1d", "at": now_ms(), "max": 105 });
        wall.put("panels/used/history", highest).expect(204);
        redis.ask::<Vec<String>>("KEYS keywall:series:*s").len()
    };
    assert_eq!(fold(&wall), 0);
    let chart =
        r#"panels.chart = { kind = "chart", key = "kwh", show = "increase", counter = "resets" }"#;
    wall.save_config(&format!("{period}\n{chart}"));
    wall.wait_for_state("chart", "live");
    // The first two may come within seconds of the start.
    wait_for_saves(&redis, 3);
    assert_eq!(redis.ask::<Vec<String>>("KEYS keywall:series:*}").len(), 1);
    assert_eq!(fold(&wall), 2);
    assert_eq!(figures(&wall), [3.0, 105.0, 12.0].map(Some));
}

#[test]
fn a_series_that_nothing_records_any_more_is_folded_whole_by_its_own_rules() {
    let config = in_the_morning() + METER;
    let (redis, mut wall) = Keywall::with_redis(&config);
    redis.run("MSET kwh 100 other 1");
    wait_until("its head", || !redis.ask::<Vec<String>>("KEYS keywall:series:*}").is_empty());
    count_twelve(&redis, &wall);
    wall.process.stop();

    wall.save_config("timezone = \"UTC\"\npanels.other = { kind = \"chart\", key = \"other\" }");
    let _clock = fold_later(&redis, &mut wall);
    wall.process.stop();
    wall.save_config(&config);
    wall.restart();
    settles_on(Some(12.0), || today(&wall));
    for step in ["10s", "1m", "5m", "1h", "1d"] {
        let all = points(&wall, step);
        let used: f64 = all.iter().filter_map(|point| point["increase"].as_f64()).sum();
        let highest = all.iter().filter_map(|point| point["max"].as_f64()).fold(0.0, f64::max);
        assert_eq!((used, highest), (12.0, 105.0), "{step}");
    }
    assert_eq!(points(&wall, "1d").len(), 1);
}

#[test]
fn todays_total_outlasts_the_loss_of_the_journal_or_of_everything() {
    let lose = |command: &str| {
        let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
        let head = || redis.ask::<Option<String>>(&format!("GET {}", heads(&redis).pop()?));
        redis.run("SET kwh 100");
        let first_head = wait_for("its head", head);
        count_twelve(&redis, &wall);
        wait_for_saves(&redis, 2);
        redis.run(&command.replace("HEAD", &heads(&redis)[0]));
        wait_until("a new head", || head().is_some_and(|head| head != first_head));
        wall.process.kill();
        wall.restart();
        settles_on(Some(12.0), || today(&wall));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| lose("DEL keywall:{series}"));
        scope.spawn(|| lose("DEL keywall:{series} HEAD"));
    });
}

#[test]
fn a_head_that_is_ahead_of_its_journal_misses_no_new_sample() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    redis.run("SET kwh 100");
    let key = wait_for("its head", || redis.ask::<Vec<String>>("KEYS keywall:series:*}").pop());
    wall.process.stop();
    let head =
        || serde_json::from_str::<Json>(&redis.ask::<String>(&format!("GET {key}"))).unwrap();
    // As when the journal's node of a Cluster is back from an older snapshot than the head's.
    let mut ahead = head();
    ahead["journal"]["entry"] = json!(5000);
    redis.send(&["SET", &key, &ahead.to_string()]);
    let stopped_at = now_ms();
    wait_until("a second that is not stored", || now_ms() / 1000 > stopped_at / 1000);
    wall.restart();
    count_twelve(&redis, &wall);
    wait_until("its new place", || head()["journal"]["entry"].as_u64().is_some_and(|at| at < 5000));
    wall.process.stop();
    wall.restart();
    settles_on(Some(12.0), || today(&wall));
}

#[test]
fn on_a_cluster_the_journal_is_folded_into_series_of_other_slots() {
    let nodes = start_cluster();
    let on_its_node = |words: &[&str]| {
        wait_for("a node", || {
            nodes.iter().find_map(|node| node.try_send::<redis::Value>(words).ok())
        })
    };
    let mut wall = Keywall::on(&nodes[0].url()).config(&(in_the_morning() + METER)).start();
    for (reading, used) in [("100", 0.0), ("112", 12.0)] {
        on_its_node(&["SET", "kwh", reading]);
        settles_on(Some(used), || today(&wall));
    }
    wall.process.stop();
    let has_journal = |node: &&Redis| node.try_send::<u32>(&["LLEN", JOURNAL]).is_ok();
    let _clock = fold_later(nodes.iter().find(has_journal).unwrap(), &mut wall);
    wall.process.kill();
    wall.restart();
    settles_on(Some(12.0), || points(&wall, "5m").iter().map(|one| one["increase"].as_f64()).sum());
}

#[test]
fn a_damaged_entry_is_named_and_recording_goes_on() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    redis.run("SET kwh 100");
    wait_until("a save", || !entries(&redis).is_empty());
    redis.run(&format!("RPUSH {JOURNAL} junk"));
    count_twelve(&redis, &wall);
    wall.process.stop();
    wall.process.wait_for_log("history's journal is damaged");
    wall.restart();
    settles_on(Some(12.0), || today(&wall));
}

fn heads(redis: &Redis) -> Vec<String> {
    redis.ask("KEYS keywall:series:*}")
}

#[test]
fn a_head_that_is_not_text_is_replaced_and_holds_up_no_folding() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    count_twelve(&redis, &wall);
    wall.process.stop();
    redis.send(&[&b"SET"[..], heads(&redis)[0].as_bytes(), b"\xFF"]);
    let _clock = fold_later(&redis, &mut wall);
    wall.process.wait_for_log("head was damaged");
    settles_on(Some(12.0), || today(&wall));
}

#[test]
fn a_series_that_redis_refuses_cannot_make_the_journal_grow_for_ever() {
    let (redis, wall) = Keywall::with_redis(&(in_the_morning() + METER));
    redis.run("SET kwh 100");
    wait_until("its head", || !heads(&redis).is_empty());
    redis.run(REFUSE_SERIES);
    let opening = entries(&redis).remove(0);
    for _ in 0..20 {
        redis.send(&[&b"RPUSH"[..], JOURNAL.as_bytes(), &opening]);
    }
    wall.process.wait_for_log("history's journal is full");
    wait_until("few segments", || entries(&redis).iter().filter(|one| one[0] == 1).count() <= 3);
}

#[test]
fn an_instance_whose_clock_is_ahead_of_anothers_stores_nothing_and_says_so() {
    let config = in_the_morning() + METER;
    let (redis, mut wall) = Keywall::with_redis(&config);
    redis.run("SET kwh 1000");
    wait_for_saves(&redis, 1);
    let clock = ShiftedClock::by_seconds(7200);
    let mut setup = Keywall::on(&redis.url()).config(&config);
    clock.apply_to(&mut setup.command);
    let mut ahead = setup.start();
    let count_until_a_save = || {
        // Folding shortens the journal meanwhile.
        let last = entries(&redis).pop();
        wait_until("a save", || {
            redis.run("INCR kwh");
            entries(&redis).pop() != last
        });
    };
    (0..5).for_each(|_| count_until_a_save());
    ahead.process.wait_for_log("stores no history while its clock is far ahead");
    ahead.process.stop();
    let used = redis.ask::<f64>("GET kwh") - 1000.0;
    settles_on(Some(used), || today(&wall));
    assert!(entries(&redis).iter().filter(|entry| entry[0] == 1).count() <= 3);
    wall.process.stop();
    wall.restart();
    settles_on(Some(used), || today(&wall));
}

#[test]
fn a_journal_that_is_lost_after_midnight_is_reported_and_yesterday_stays_whole() {
    let midnight = Midnight::in_secs(20);
    let config = format!("timezone = \"{}\"\n{METER}", midnight.zone)
        .replace("show = \"increase\"", "show = \"increase\", window = \"5m\"");
    let (redis, mut wall) = Keywall::with_redis(&config);
    redis.run("SET kwh 100");
    wait_until("its head", || !heads(&redis).is_empty());
    count_twelve(&redis, &wall);
    midnight.pass();
    wait_for_saves(&redis, 1);
    redis.run(&format!("DEL {JOURNAL}"));
    wall.process.wait_for_log("Redis has lost history's journal");
    wait_until("yesterday", || !redis.ask::<Vec<String>>("KEYS *:1d").is_empty());
    wall.process.stop();
    wall.restart();
    settles_on(json!([12.0, 0.0]), || increases(&wall, "used", "1d"));
}

#[test]
fn a_journal_that_is_lost_while_keywall_is_stopped_is_reported() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    count_twelve(&redis, &wall);
    wall.process.stop();
    redis.run(&format!("DEL {JOURNAL}"));
    wall.restart();
    wall.process.wait_for_log("Redis has lost history's journal");
}

#[test]
fn a_stop_stores_the_head_of_a_series_whose_first_save_reached_only_the_journal() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    redis.run(REFUSE_SERIES);
    redis.run("SET kwh 100");
    wall.process.wait_for_log("history is kept in memory only");
    wait_until("a save", || !entries(&redis).is_empty());
    assert!(heads(&redis).is_empty());
    redis.run("ACL SETUSER default allkeys");
    wall.process.stop();
    assert_eq!(heads(&redis).len(), 1);
}

#[test]
fn todays_total_outlasts_a_stop_just_after_the_loss_of_everything() {
    let (redis, mut wall) = Keywall::with_redis(&(in_the_morning() + METER));
    redis.run("SET kwh 100");
    let head = wait_for("its head", || heads(&redis).pop());
    count_twelve(&redis, &wall);
    redis.run(&format!("DEL {JOURNAL} {head}"));
    wall.process.stop();
    wall.restart();
    settles_on(Some(12.0), || today(&wall));
}

fn increases(wall: &Http, panel: &str, step: &str) -> Json {
    let answer = wall.get(&format!("panels/{panel}/history?window=3d&step={step}")).json();
    let points = answer["series"][0]["points"].as_array().cloned().unwrap_or_default();
    points.iter().map(|point| point["increase"].as_f64()).collect()
}

#[test]
fn a_dated_keys_chart_counts_each_new_key_from_zero_also_after_a_stop_and_in_a_replay() {
    let chart = "kind = 'chart', show = 'increase', date = 'yyyyMMddHH'";
    let config = format!(
        "timezone = 'UTC'
        panels.key = {{ {chart}, key = 'n:{{date}}' }}
        panels.same = {{ {chart}, key = 'same:{{date}}', counter = 'resets' }}
        panels.sum = {{ {chart}, keys = 'gate:*:{{date}}', reduce = 'sum' }}"
    );
    let clock = ShiftedClock::starting_at("2027-01-04T11:59:45Z");
    let redis = Redis::dated_by(&clock);
    redis.run("MSET n:2027010411 1 same:2027010411 5 gate:a:2027010411 2 gate:b:2027010411 3");
    redis.run("MSET n:2027010412 700 same:2027010412 5 gate:a:2027010412 4");
    let mut setup = Keywall::on(&redis.url()).config(&config);
    clock.apply_to(&mut setup.command);
    let mut wall = setup.start();
    let hours = |wall: &Http| json!(["key", "same", "sum"].map(|id| increases(wall, id, "1h")));
    settles_on(json!([[0.0], [0.0], [0.0]]), || hours(&wall));
    settles_on(json!([[0.0, 700.0], [0.0, 5.0], [0.0, 4.0]]), || hours(&wall));
    redis.run("MSET n:2027010412 710 gate:b:2027010412 6");
    settles_on(json!([[0.0, 710.0], [0.0, 5.0], [0.0, 10.0]]), || hours(&wall));
    wall.process.stop();

    redis.run("MSET n:2027010413 800 same:2027010413 5 gate:a:2027010413 11");
    let later = ShiftedClock::starting_at("2027-01-04T13:30:00Z");
    later.apply_to(&mut wall.command);
    wall.restart();
    settles_on(json!([[0.0, 710.0, 800.0], [0.0, 5.0, 5.0], [0.0, 10.0, 11.0]]), || hours(&wall));
}

#[test]
fn two_instances_that_read_a_fast_count_at_their_own_times_count_each_unit_once() {
    let count = "kind = 'stat', key = 'made', over = 'today'";
    let sum = "kind = 'chart', keys = 'ma*', reduce = 'sum', show = 'increase', window = 'today'";
    let lines = panels(&[
        &format!("cleared {count}, counter = 'resets'"),
        &format!("meter {count}"),
        &format!("sum {sum}, counter = 'resets'"),
    ]);
    let config = format!("{}\n{lines}", in_the_morning());
    let redis = Redis::start();
    redis.run("MSET made 0 mats 5");
    let mut made = 0;
    let mut count_until_saves = |count: usize| {
        let enough = entries(&redis).len() + count;
        wait_until("saves", || {
            made += 1;
            redis.run("INCR made");
            entries(&redis).len() >= enough
        });
    };
    // The second starts a save later, so that they take turns.
    let mut first = Keywall::on(&redis.url()).config(&config).start();
    count_until_saves(1);
    let mut second = Keywall::on(&redis.url()).config(&config).start();
    count_until_saves(3);
    count_until_saves(3);
    let check = |wall: &Http| {
        let text = made.to_string();
        reads(wall, "cleared", &text);
        reads(wall, "meter", &text);
        shows(wall, "sum", "/series/0/last/text", json!(text));
        shows(wall, "meter", "/uncounted", Json::Null);
    };
    check(&first);
    check(&second);
    second.process.stop();
    first.restart();
    check(&first);
}

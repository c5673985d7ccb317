//! Keys that have a date in their name.

use crate::sources::{calls, pairs, panels, shows};
use crate::support::*;

/// A Redis whose clock starts at `time`, and what starts a keywall with that clock in the zone +08:00.
fn at(time: &str, lines: &[&str]) -> (Redis, Setup, ShiftedClock) {
    let clock = ShiftedClock::starting_at(&format!("{time}+08:00"));
    let redis = Redis::dated_by(&clock);
    let config = format!("timezone = '+08:00'\nshifts = ['08:00', '20:00']\n{}", panels(lines));
    let mut setup = Keywall::on(&redis.url()).config(&config);
    clock.apply_to(&mut setup.command);
    (redis, setup, clock)
}

#[track_caller]
pub fn reads(wall: &Http, id: &str, text: &str) {
    settles_on((json!("live"), json!(text), Json::Null), || {
        let mut panel = wall.panel(id);
        (panel["state"].take(), panel["data"]["text"].take(), panel["reason"].take())
    });
}

#[track_caller]
pub fn fails_with(wall: &Http, id: &str, cause: &str) {
    assert_has(wall.wait_for_state(id, "error")["reason"].as_str().unwrap(), cause);
}

fn every_type_turns_with_no_write(mode: &str) {
    let (redis, setup, _clock) = at(
        "2027-01-31T23:59:45",
        &[
            "text kind = 'stat', key = 'n:{date}', date = 'yyyyMMdd', if_missing = 0",
            "month kind = 'stat', key = 'n:{date}', date = 'yyyyMMdd', over = 'month', if_missing = 0",
            "year kind = 'stat', key = 'n:{date}', date = 'yyyyMMdd', over = 'year'",
            "before kind = 'stat', key = 'n:{date}', date = '%Y%m%d', over = 'yesterday'",
            "rank kind = 'bars', key = 'rank:{date}', date = 'yyyy-MM-dd'",
            "gates kind = 'bars', keys = 'gate:*:{date}', date = 'yyyy/M/d'",
            "list kind = 'stat', key = '{date}:orders', date = 'yyyyMM'",
            "bits kind = 'stat', key = 'in:{date}', date = 'yyyyMMddHH', read_as = 'bitmap'",
            "gbk kind = 'stat', key = 'uv:{date}', date = 'M月d日', encoding = 'GBK'",
        ],
    );
    for command in [
        "MSET n:20270130 1000 n:20270131 1148 gate:east:2027/1/31 5 gate:west:2027/2/1 2",
        "ZADD rank:2027-01-31 9 tea 4 milk",
        "RPUSH 202701:orders a b",
        "SETBIT in:2027013123 9 1",
    ] {
        redis.run(command);
    }
    redis.send(&[&b"SET"[..], b"uv:1\xD4\xC231\xC8\xD5", b"31"]);
    redis.send(&[&b"SET"[..], b"uv:2\xD4\xC21\xC8\xD5", b"1"]);
    let wall = setup.args(&["--changes", mode]).start();
    let all_read = |texts: [&str; 7]| {
        let ids = ["text", "month", "year", "before", "list", "bits", "gbk"];
        ids.into_iter().zip(texts).for_each(|(id, text)| reads(&wall, id, text));
    };
    all_read(["1148", "2148", "2148", "1000", "2", "1", "31"]);
    settles_on("tea=9 milk=4 east=5".into(), || {
        pairs(&wall, "rank") + " " + &pairs(&wall, "gates")
    });

    reads(&wall, "text", "0");
    settles_on(" west=2".into(), || pairs(&wall, "rank") + " " + &pairs(&wall, "gates"));
    reads(&wall, "month", "0");
    reads(&wall, "list", "0");
    shows(&wall, "bits", "/value", Json::Null);

    for command in [
        "INCRBY n:20270131 2",
        "INCR n:20270201",
        "ZADD rank:2027-02-01 1 milk",
        "SET gate:east:2027/2/1 3",
        "RPUSH 202702:orders c",
        "SETBIT in:2027020100 1 1",
        "SETBIT in:2027020100 2 1",
    ] {
        redis.run(command);
    }
    all_read(["1", "1", "2151", "1150", "1", "2", "1"]);
    settles_on("milk=1 east=3 west=2".into(), || {
        pairs(&wall, "rank") + " " + &pairs(&wall, "gates")
    });
    assert_eq!(wall.get("/readyz").json()["changes"], mode);
}

#[test]
fn every_type_turns_under_notifications() {
    every_type_turns_with_no_write("notifications");
}

#[test]
fn every_type_turns_under_tracking() {
    if Redis::start().try_send::<String>(&["CLIENT", "TRACKING", "OFF"]).is_ok() {
        every_type_turns_with_no_write("tracking");
    }
}

#[test]
fn a_turn_is_no_write_and_drops_the_old_day_even_in_an_outage() {
    let [own, mut lost] = [Redis::start(), Redis::start()];
    let midnight = Midnight::in_secs(12);
    let seconds =
        midnight.zone[1..].split(':').fold(0, |all, part| all * 60 + part.parse::<i64>().unwrap());
    let day = jiff::Timestamp::from_second(midnight.at / 1000 + seconds - 1).unwrap();
    for redis in [&own, &lost] {
        redis.run(&format!("SET n:{} 1148", day.strftime("%Y%m%d")));
    }
    let dated = "kind = 'stat', key = 'n:{date}', date = 'yyyyMMdd'";
    let config = format!(
        "timezone = '{}'\nconnections.shop.url = '{}'\n{}",
        midnight.zone,
        lost.url(),
        panels(&[
            &format!("cut {dated}, connection = 'shop'"),
            &format!("dead {dated}, max_age = '4s', if_missing = 0")
        ])
    );
    let wall = Keywall::on(&own.url()).config(&config).start();
    reads(&wall, "cut", "1148");
    lost.process.kill();
    assert_eq!(wall.wait_for_state("cut", "stale")["data"]["value"], 1148);
    let old = wall.wait_for_state("dead", "stale");
    assert_eq!(old["data"]["value"], 1148);
    midnight.pass();
    shows(&wall, "dead", "/value", json!(0));
    let turned = wall.panel("dead");
    assert_eq!((&turned["state"], &turned["read_at"]), (&old["state"], &old["read_at"]));
    shows(&wall, "cut", "/value", Json::Null);
    assert_eq!(wall.panel("cut")["state"], "stale");
}

#[test]
fn a_period_adds_up_every_type_of_key() {
    let week = |id: &str, more: &str| format!("{id} date = 'yyMMdd', over = 'week', {more}");
    let lines = [
        week("sum", "kind = 'stat', key = 'yuan:{date}'"),
        week("mean", "kind = 'stat', key = 'yuan:{date}', show = 'mean'"),
        week("max", "kind = 'stat', key = 'yuan:{date}', show = 'max'"),
        week("json", "kind = 'stat', key = 'json:{date}', field = '/data/total'"),
        week("hash", "kind = 'bars', key = 'hash:{date}', sort = 'name'"),
        week("field", "kind = 'stat', key = 'hash:{date}', field = 'pv'"),
        week("rank", "kind = 'bars', key = 'rank:{date}', limit = 2"),
        week("gates", "kind = 'bars', keys = 'gate:{date}:*', field = 'in'"),
        week("sets", "kind = 'stat', key = 'set:{date}'"),
        week("items", "kind = 'stat', key = 'set:{date}', reduce = 'sum'"),
        week("uv", "kind = 'stat', key = 'uv:{date}'"),
        week("record", "kind = 'bars', key = 'record:{date}', sort = 'name'"),
        week("words", "kind = 'bars', key = 'words:{date}'"),
        week("mixed", "kind = 'stat', key = 'mixed:{date}'"),
        "shift kind = 'stat', key = 'hour:{date}', date = 'MMddHH', over = 'shift'".into(),
    ];
    let (redis, setup, _clock) = at("2027-01-06T01:30:00", &lines.each_ref().map(|line| &line[..]));
    for command in [
        "MSET yuan:270103 500 yuan:270104 0.10 yuan:270106 0.2 yuan:270107 500",
        r#"MSET json:270104 {"data":{"total":1.5}} json:270105 {"data":{"total":2}}"#,
        "HSET hash:270104 pv 10 uv 3",
        "HSET hash:270106 pv 5 ip 1",
        "ZADD rank:270104 5 tea 4 milk 1 rice",
        "ZADD rank:270105 0.5 tea 6 rice",
        "HSET gate:270103:east in 500",
        "HSET gate:270105:east in 4",
        "HSET gate:270106:east in 3",
        "HSET gate:270106:west in 2",
        "HSET record:270104 id 7 n 1 updated_at 1798900000",
        "HSET record:270105 id 7 n 2 updated_at 1799000000",
        "ZADD words:270104 2 id 1 name",
        "ZADD words:270105 2 id 1 name",
        "SADD set:270104 1 2",
        "SADD set:270105 2",
        "PFADD uv:270104 a b",
        "PFADD uv:270106 b",
        "SET mixed:270104 1",
        "HSET mixed:270105 a 1",
        "MSET hour:010519 500 hour:010520 1 hour:010600 2 hour:010601 4",
    ] {
        redis.run(command);
    }
    redis.send(&[b"SET".to_vec(), java("yuan:270105"), java("0.6")]);
    let wall = setup.start();
    for (id, text) in [
        ("sum", "0.90"),
        ("mean", "0.3"),
        ("max", "0.6"),
        ("json", "3.5"),
        ("field", "15"),
        ("sets", "3"),
        ("uv", "3"),
        ("shift", "7"),
    ] {
        reads(&wall, id, text);
    }
    for (id, bars) in [
        ("hash", "ip=1 pv=15 uv=3"),
        ("rank", "rice=7 tea=5.5"),
        ("gates", "east=7 west=2"),
        ("record", "id=7 n=3 updated_at=1799000000"),
        ("words", "id=4 name=2"),
    ] {
        settles_on(bars.into(), || pairs(&wall, id));
    }
    fails_with(&wall, "items", "adds up only the length");
    fails_with(&wall, "mixed", "mixed:270104 is a string and mixed:270105 is a hash");

    for command in
        ["ZINCRBY rank:270106 9 milk", "HINCRBY gate:270105:east in 1", "DEL mixed:270105"]
    {
        redis.run(command);
    }
    settles_on("milk=13 rice=7".into(), || pairs(&wall, "rank"));
    settles_on("east=8 west=2".into(), || pairs(&wall, "gates"));
    reads(&wall, "mixed", "1");
}

/// Sets the key of each day of 2027 to 1.
fn fill_a_year(redis: &Redis) {
    let days = jiff::civil::date(2027, 1, 1).series(jiff::Span::new().days(1)).take(365);
    let pairs = days.map(|day| format!(" n:{} 1", day.strftime("%Y%m%d")));
    redis.run(&format!("MSET{}", String::from_iter(pairs)));
}

const YEAR: &str = "year kind = 'stat', key = 'n:{date}', date = 'yyyyMMdd', over = 'year'";

#[test]
fn a_write_to_todays_key_does_not_read_the_year_again() {
    let (redis, setup, _clock) = at("2027-12-31T12:00:00", &[YEAR]);
    fill_a_year(&redis);
    let wall = setup.start();
    reads(&wall, "year", "365");
    for more in 1..=10 {
        redis.run("INCR n:20271231");
        reads(&wall, "year", &(365 + more).to_string());
    }
    // The second read of them all makes up for the time before the subscription stood.
    assert!(calls(&redis, "getrange") < 2 * 365 + 50, "{}", calls(&redis, "getrange"));
}

#[test]
fn a_flush_and_a_change_that_nothing_announces_are_found() {
    for mode in ["notifications", "polling"] {
        let (redis, setup, _clock) = at("2027-01-31T12:00:00", &[YEAR]);
        fill_a_year(&redis);
        let wall = setup.args(&["--changes", mode, "--reread", "300ms"]).start();
        reads(&wall, "year", "31");
        redis.run("SET n:20270115 10");
        reads(&wall, "year", "40");
        redis.run("FLUSHALL");
        shows(&wall, "year", "/value", Json::Null);
    }
}

#[test]
fn a_forgotten_date_gets_a_hint_and_a_hash_tag_still_works() {
    let config = panels(&[
        "key kind = 'stat', key = 'n:{date}', if_missing = 0",
        "keys kind = 'bars', keys = 'gate:{date}:*'",
    ]);
    let (redis, wall) = Keywall::with_redis(&config);
    let hint = "set its format, as in date = \"yyyyMMdd\"";
    reads(&wall, "key", "0");
    wall.wait_for_state("keys", "live");
    wait_until("both hints", || wall.process.log().matches(hint).count() == 2);
    let (code, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
    assert_eq!((code, report.matches(hint).count()), (1, 2), "{report}");
    redis.run("SET n:{date} 4");
    reads(&wall, "key", "4");
    redis.run("DEL n:{date}");
    reads(&wall, "key", "0");
}

#[test]
fn the_doctor_names_the_present_key() {
    let redis = Redis::start();
    let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
    // Noon there, so that the date cannot turn meanwhile.
    let zone = format!("{:+03}:00", 12 - now_ms() / 3_600_000 % 24);
    let yesterday = today.yesterday().unwrap();
    redis.run(&format!(
        "MSET here:{today} 1 early:{yesterday} 1 wrong:{} 1",
        today.strftime("%Y%m%d")
    ));
    for (name, code, finding) in [
        ("here", 0, format!("here:{today} is a string")),
        ("early", 0, format!("early:{today} does not exist yet, and early:{yesterday} does")),
        ("wrong", 1, format!("wrong:{today} does not exist")),
    ] {
        let panel = format!("p kind = 'stat', key = '{name}:{{date}}', date = 'yyyy-MM-dd'");
        let config = format!("timezone = '{zone}'\nscreens.s.areas = ['p']\n{}", panels(&[&panel]));
        let (found_code, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
        assert_has(&report, &finding);
        assert_eq!(found_code, code, "{report}");
    }
}

#[test]
fn the_doctor_checks_each_source_of_a_with() {
    let redis = Redis::start();
    redis.run("MSET cars 30 spaces 40 elsewhere 1");
    redis.run("MOVE elsewhere 4");
    for (partner, code, finding) in [
        ("spaces", 0, "spaces is a string"),
        ("elsewhere", 1, "elsewhere is in database 4"),
        ("spaces:{date}", 1, "spaces:{date} does not exist\n         → for {date}"),
    ] {
        let panel = format!(
            "p kind = 'stat', key = 'cars', with.all.key = '{partner}', compute = 'value / all'"
        );
        let config = format!("screens.s.areas = ['p']\n{}", panels(&[&panel]));
        let (found_code, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
        assert_eq!((found_code, report.matches(finding).count()), (code, 1), "{report}");
        assert_has(&report, "cars is a string");
    }
}

#[test]
fn a_comparison_takes_the_earlier_keys_and_a_short_period_says_since_when() {
    let dated = |id: &str, more: &str| format!("{id} kind = 'stat', date = 'yyyyMMdd', {more}");
    let lines = [
        dated("day", "key = 'n:{date}', compare = 'yesterday', if_missing = 0"),
        dated("month", "key = 'n:{date}', over = 'month', compare = 'previous'"),
        dated("short", "key = 'late:{date}', over = 'month', compare = 'previous'"),
        dated("gates", "keys = 'late:{date}*', over = 'month', reduce = 'sum'"),
    ];
    let (redis, setup, _clock) = at("2027-01-02T23:59:48", &lines.each_ref().map(|line| &line[..]));
    redis.run("MSET n:20261201 1 n:20261202 2 n:20261203 5 n:20270101 8 n:20270102 16");
    redis.run("MSET late:20261202 5 late:20270102 7");
    let wall = setup.start();
    let compares = |id: &str, value: u32, previous: Option<u32>| {
        let change = previous.map(|previous| f64::from(value) / f64::from(previous) - 1.0);
        settles_on((json!(value), change), || {
            let mut data = wall.data(id);
            (data["value"].take(), data["change"]["value"].as_f64())
        });
    };
    compares("day", 16, Some(8));
    compares("month", 24, Some(3));
    compares("short", 7, None);
    let second: jiff::Timestamp = "2027-01-02T00:00:00+08:00".parse().unwrap();
    for id in ["short", "gates"] {
        shows(&wall, id, "/partial/since", json!(second.as_millisecond()));
    }
    assert_eq!(wall.data("month")["partial"], Json::Null);
    compares("day", 0, Some(16));
    compares("month", 24, Some(8));
}

#[test]
fn a_date_that_cannot_work_is_a_mistake() {
    for (settings, cause) in [
        ("key = 'n', date = 'yyyyMMdd'", "`date` goes only with {date}"),
        ("from = 'queues', date = 'yyyyMMdd'", "`date` goes only with {date}"),
        ("key = 'n:{date}', date = 'yyyyMMdd', over = 'week', counter = 'resets'", "no `counter`"),
        ("key = 'n:{date}', date = 'yyyyMMddhh'", "write HH"),
        ("key = 'n:{date}', date = 'yyyyMMdd', over = 'shift'", "cannot tell when"),
        (
            "key = 'n:{date}', date = 'yyyyMMdd', over = 'week', read_as = 'geo'",
            "places cannot be added up",
        ),
    ] {
        let config = format!("shifts = ['08:00']\npanels.p = {{ kind = 'stat', {settings} }}");
        assert_has(run(&["decode"], &config, "1").2, cause);
    }
}

//! Figures from several sources, from expressions, and over periods.

use crate::dated::{fails_with, reads};
use crate::sources::{pairs, panels, shows};
use crate::support::*;

const LINES: &str = r#"[
    {"name": "m1", "line": "A", "good": 1, "total": 2, "day": "Mon"},
    {"name": "m2", "line": "A", "good": 98, "total": 98, "day": "Mon"},
    {"name": "m3", "line": "B", "good": 0, "total": 0, "day": "Tue"},
    {"name": "m4", "line": "A", "good": 500, "total": null, "day": "Tue"}]"#;

#[track_caller]
fn lists(wall: &Http, id: &str, expected: &str) {
    settles_on((expected.to_owned(), Json::Null), || {
        (pairs(wall, id), wall.panel(id)["reason"].take())
    });
}

/// keywall on `redis`, with its clock at this time of 2027 in the zone +08:00.
fn at(time: &str, redis: &Redis, lines: &[&str]) -> (Keywall, ShiftedClock) {
    let clock = ShiftedClock::starting_at(&format!("2027-{time}+08:00"));
    let config = format!("timezone = '+08:00'\nshifts = ['07:30', '19:30']\n{}", panels(lines));
    let mut setup = Keywall::on(&redis.url()).config(&config);
    clock.apply_to(&mut setup.command);
    (setup.start(), clock)
}

#[test]
fn a_ratio_of_totals_is_worked_out_from_the_totals() {
    let ratio = "key = 'lines', compute = 'good / total'";
    let (redis, wall) = Keywall::with_redis(&panels(&[
        &format!("all kind = 'stat', {ratio}, reduce = 'sum', format = 'percent'"),
        &format!("mean kind = 'stat', {ratio}, reduce = 'avg'"),
        &format!("lines kind = 'bars', {ratio}, by = 'line', reduce = 'sum'"),
        &format!("worst kind = 'bars', {ratio}, sort = 'value', limit = 2, warn_below = 0.9"),
        &format!("alone kind = 'bars', {ratio}, where.name = 'm3'"),
        &format!("days kind = 'chart', {ratio}, x = 'day'"),
        &format!("split kind = 'chart', {ratio}, x = 'day', by = 'line', reduce = 'sum'"),
        "table kind = 'table', key = 'lines', by = 'line', reduce = 'sum', compute.lost = 'total - good'",
    ]));
    redis.send(&["SET", "lines", LINES]);
    reads(&wall, "all", "99%");
    shows(&wall, "all", "/unreadable", json!(1));
    reads(&wall, "mean", "0.99");
    lists(&wall, "lines", "A=0.99 B=");
    lists(&wall, "worst", "m1=0.5 m2=1");
    shows(&wall, "worst", "/items/0/level", json!("warning"));
    lists(&wall, "alone", "m3=");
    shows(&wall, "days", "/series/0/points", json!([["Mon", 0.99], ["Tue", null]]));
    shows(&wall, "split", "/series/0/points", json!([["Mon", 0.99], ["Tue", null]]));
    shows(&wall, "table", "/items", json!([["A", "100", "99", "1"], ["B", "0", "0", "0"]]));
}

#[test]
fn a_hash_is_a_record_whose_fields_may_be_chinese() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "rate kind = 'gauge', key = 'park', compute = '已用 ÷（已用＋空位）', format = 'percent'",
        "left kind = 'stat', key = 'park', field = 'limit', compute = 'value - spent'",
        "later kind = 'stat', key = 'park', compute = '已用 - 预约'",
        "assumed kind = 'stat', key = 'park', compute = '已用 - 预约', if_missing = 0",
        "typo kind = 'stat', key = 'park', compute = 'usde * 2'",
    ]));
    redis.run("HSET park 已用 30 空位 90 limit 100000.3 spent 100000.1");
    reads(&wall, "rate", "25%");
    reads(&wall, "left", "0.2");
    reads(&wall, "later", "");
    shows(&wall, "later", "/unreadable_reason", json!("no row has `预约`"));
    reads(&wall, "assumed", "30");
    shows(&wall, "typo", "/unreadable_reason", json!("park has no such field as `usde`"));
    redis.run("HSET park 已用 0 空位 0 预约 4");
    reads(&wall, "rate", "");
    reads(&wall, "later", "-4");
}

#[test]
fn rows_are_paired_by_name_and_those_with_no_partner_are_counted() {
    let share = "kind = 'bars', key = 'used', compute = 'value / size'";
    let (redis, wall) = Keywall::with_redis(&panels(&[
        &format!("named {share}, with.size.key = 'sizes'"),
        &format!("assumed {share}, with.size = {{ key = 'sizes', if_missing = 1000 }}"),
        &format!("lone {share}, with.size.key = 'size'"),
        &format!("field {share}, with.size = {{ key = 'sizes', field = 'B1' }}"),
        &format!("first {share}, with.size.key = 'one'"),
        &format!("twice {share}, with.size.key = 'twice'"),
        "many kind = 'stat', key = 'size', with.n = { key = 'sizes', sort = 'value' }, compute = 'value / n'",
        "queue kind = 'stat', key = 'size', with.n.key = 'jobs', compute = 'value / n'",
        "gone kind = 'stat', key = 'size', with.n = { keys = 'no:*', reduce = 'sum' }, compute = 'value + n'",
    ]));
    for command in [
        "HSET used b1 10 b2 30 roof 5",
        "HSET sizes B1 100 B2 60",
        "HSET one b2 60",
        "SET size 50",
        "RPUSH jobs a b",
        r#"SET twice [{"name":"b1","value":1},{"name":"B1","value":2}]"#,
    ] {
        redis.run(command);
    }
    lists(&wall, "named", "b1=0.1 b2=0.5 roof=");
    shows(&wall, "named", "/unpaired", json!(1));
    lists(&wall, "assumed", "b1=0.1 b2=0.5 roof=0.005");
    lists(&wall, "lone", "b1=0.2 b2=0.6 roof=0.1");
    lists(&wall, "field", "b1=0.1 b2=0.3 roof=0.05");
    lists(&wall, "first", "b1= b2=0.5 roof=");
    fails_with(&wall, "twice", "several rows of one name");
    fails_with(&wall, "many", "`reduce`");
    reads(&wall, "queue", "25");
    reads(&wall, "gone", "");

    redis.run("HSET sizes roof 20");
    lists(&wall, "named", "b1=0.1 b2=0.5 roof=0.25");
    shows(&wall, "named", "/unpaired", Json::Null);
    redis.run("HSET sizes roof 20,5");
    shows(&wall, "named", "/unreadable_reason", json!("`size` is not a number"));
}

#[test]
fn a_figure_is_as_stale_as_its_partner() {
    let [own, mut other] = [Redis::start(), Redis::start()];
    own.run("SET used 30");
    other.run("SET size 120");
    let panel = "rate kind = 'stat', key = 'used', with.size = { connection = 'erp', key = 'size' }, compute = 'value / size'";
    let config = format!("connections.erp.url = '{}'\n{}", other.url(), panels(&[panel]));
    let wall = Keywall::on(&own.url()).config(&config).start();
    reads(&wall, "rate", "0.25");
    other.process.kill();
    assert_eq!(wall.wait_for_state("rate", "stale")["data"]["text"], "0.25");
}

#[test]
fn rows_leave_a_recent_window_with_no_write() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "recent kind = 'stat', key = 'orders', where.at = 'last 8s', reduce = 'count'",
        "wrong kind = 'stat', key = 'orders', where.name = 'last 5m', reduce = 'count'",
    ]));
    for age in [0, 60_000] {
        redis.run(&format!(r#"RPUSH orders {{"name":"tea","at":{}}}"#, now_ms() - age));
    }
    reads(&wall, "recent", "1");
    reads(&wall, "recent", "0");
    fails_with(&wall, "wrong", "not a time");
}

#[test]
fn each_row_is_measured_before_the_rows_are_totalled() {
    let redis = Redis::start();
    redis.run("HSET kw a 10 b 30");
    redis.run("HSET line good 1000 scrap 500 plan 40");
    redis.run("ZADD rank 900 old 5 new");
    redis.run("XADD log * kw 1");
    let many = Vec::from_iter((0..201).map(|n| format!("m{n} 1")));
    redis.run(&format!("HSET many {}", many.join(" ")));
    let (wall, _clock) = at(
        "03-03T10:00:00",
        &redis,
        &[
            "peaks kind = 'stat', key = 'kw', over = 'week', show = 'max', reduce = 'sum'",
            "lows kind = 'bars', key = 'kw', over = 'year', show = 'min'",
            "yield kind = 'stat', key = 'line', over = 'shift', compute = 'good / (good + scrap)'",
            "plan kind = 'stat', key = 'line', over = 'shift', field = 'good', compute = 'good / plan'",
            "rank kind = 'bars', key = 'rank', over = 'today', limit = 1",
            "many kind = 'bars', key = 'many', over = 'today'",
            "most kind = 'stat', key = 'many', over = 'today', where.name = 'm1*', reduce = 'sum'",
            "log kind = 'stat', key = 'log', field = 'kw', over = 'today', reduce = 'sum'",
        ],
    );
    reads(&wall, "peaks", "40");
    lists(&wall, "lows", "a=10 b=30");
    reads(&wall, "yield", "");
    reads(&wall, "plan", "0");
    lists(&wall, "rank", "old=0");
    reads(&wall, "most", "0");
    for command in [
        "HSET kw a 25 b 5",
        "HSET line good 1009 scrap 501",
        "ZINCRBY rank 2 new",
        "HSET many m1 3 m199 2 m2 9",
    ] {
        redis.run(command);
    }
    reads(&wall, "peaks", "55");
    lists(&wall, "lows", "a=10 b=5");
    reads(&wall, "yield", "0.9");
    reads(&wall, "plan", "0.225");
    lists(&wall, "rank", "new=2");
    reads(&wall, "most", "3");
    assert!(wall.data("peaks")["partial"]["since"].is_i64());
    fails_with(&wall, "many", "at most 200 rows");
    fails_with(&wall, "log", "by its name");
}

#[test]
fn rows_and_units_that_differ_never_share_a_series() {
    let redis = Redis::start();
    let write = |good, scrap, at: &str, wh| {
        let tall = json!([{ "name": "m1", "kind": "good", "n": good }, { "name": "m1", "kind": "scrap", "n": scrap }]);
        redis.send(&["SET", "tall", &tall.to_string()]);
        redis.send(&["SET", "timed", &json!([{ "updated": at, "n": good }]).to_string()]);
        redis.send(&["SET", "energy", &format!("{wh} Wh")]);
    };
    write(100, 50, "10:00", 1000);
    let kind = |kind| format!("key = 'tall', field = 'n', over = 'today', where.kind = '{kind}'");
    let (wall, _clock) = at(
        "03-03T10:00:00",
        &redis,
        &[
            &format!(
                "tall kind = 'stat', {}, with.scrap = {{ {} }}, compute = 'value / (value + scrap)'",
                kind("good"),
                kind("scrap")
            ),
            "timed kind = 'stat', key = 'timed', field = 'n', over = 'today', reduce = 'sum'",
            "kwh kind = 'stat', key = 'energy', over = 'today', show = 'max', unit = 'kWh'",
            "wh kind = 'stat', key = 'energy', over = 'today', show = 'max', unit = 'Wh'",
            "inlet kind = 'stat', from = 'devices', metric = 'temp', where.name = '*inlet*', over = 'today', show = 'max'",
            "outlet kind = 'stat', from = 'devices', metric = 'temp', where.name = '*outlet*', over = 'today', show = 'min'",
        ],
    );
    wall.post("readings?device=pump", json!({ "inlet": { "temp": 10 }, "outlet": { "temp": 90 } }));
    reads(&wall, "tall", "");
    reads(&wall, "timed", "0");
    write(109, 51, "10:01", 1500);
    for (id, text) in [
        ("tall", "0.9"),
        ("timed", "9"),
        ("kwh", "1.5"),
        ("wh", "1500"),
        ("inlet", "10"),
        ("outlet", "90"),
    ] {
        reads(&wall, id, text);
    }
}

#[test]
fn a_ratio_covers_only_the_time_that_all_of_its_totals_do() {
    let output = "output kind = 'stat', key = 'good', over = 'today'";
    let ratio = "key = 'good', over = 'today', with.scrap = { key = 'scrap', over = 'today' }, compute = 'value / (value + scrap)'";
    let all = [
        output,
        &format!("yield kind = 'stat', {ratio}"),
        &format!("hours kind = 'chart', {ratio}"),
    ];
    let redis = Redis::start();
    redis.run("MSET good 0 scrap 0");
    let (mut wall, _clock) = at("03-03T10:00:00", &redis, &[output]);
    reads(&wall, "output", "0");
    redis.run("SET good 45");
    reads(&wall, "output", "45");
    wall.process.stop();

    let (mut wall, clock) = at("03-03T10:02:00", &redis, &all);
    let since = "2027-03-03T10:05:00+08:00".parse::<jiff::Timestamp>().unwrap().as_millisecond();
    shows(&wall, "yield", "/partial/since", json!(since));
    redis.run("MSET good 54 scrap 1");
    reads(&wall, "output", "54");
    reads(&wall, "yield", "");
    wall.process.stop();
    drop(clock);

    let (wall, _clock) = at("03-03T11:00:30", &redis, &all);
    reads(&wall, "output", "54");
    shows(&wall, "hours", "/series", json!([]));
    reads(&wall, "yield", "");
    redis.run("MSET good 62 scrap 3");
    reads(&wall, "yield", "0.8");
    reads(&wall, "output", "62");
    shows(&wall, "hours", "/series/0/last/text", json!("0.8"));
}

#[test]
fn a_count_that_is_new_began_at_zero_and_an_unrecorded_day_has_no_stand_in() {
    let redis = Redis::start();
    redis.run("MSET scrap:a 100 kw 5");
    let (wall, _clock) = at(
        "03-03T10:00:00",
        &redis,
        &[
            "all kind = 'stat', keys = 'scrap:*', over = 'today', reduce = 'sum', counter = 'resets'",
            "plain kind = 'stat', keys = 'scrap:*', over = 'today', reduce = 'sum'",
            "one kind = 'stat', key = 'scrap:b', over = 'today', if_missing = 0",
            "before kind = 'stat', key = 'kw', over = 'yesterday', if_missing = 0",
            "stopped kind = 'stat', key = 'kw', over = 'today', show = 'time', state = 'Off', states.0 = { name = 'Off', level = 'critical' }",
        ],
    );
    for (id, text) in
        [("all", "0"), ("plain", "0"), ("one", "0"), ("before", ""), ("stopped", "0 s")]
    {
        reads(&wall, id, text);
    }
    redis.run("INCRBY scrap:b 5");
    reads(&wall, "all", "5");
    reads(&wall, "one", "5");
    reads(&wall, "plain", "5");
    redis.run("MSET scrap:meter 52000 scrap:a 101");
    reads(&wall, "plain", "6");
}

#[test]
fn a_row_that_leaves_keeps_its_measure_until_the_period_ends() {
    let lines = [
        "all kind = 'stat', keys = 'mc:*', over = 'today', reduce = 'sum'",
        "each kind = 'bars', keys = 'mc:*', over = 'today'",
    ];
    let redis = Redis::start();
    redis.run("MSET mc:1 100 mc:2 200");
    let (mut wall, _clock) = at("03-03T10:00:00", &redis, &lines);
    reads(&wall, "all", "0");
    lists(&wall, "each", "1=0 2=0");
    redis.run("MSET mc:1 103 mc:2 204");
    reads(&wall, "all", "7");
    redis.run("DEL mc:2");
    redis.run("INCR mc:1");
    reads(&wall, "all", "8");
    lists(&wall, "each", "1=4 2=4");
    wall.process.stop();

    let (mut wall, _clock) = at("03-03T11:00:00", &redis, &lines);
    reads(&wall, "all", "8");
    assert_eq!(wall.data("all")["partial"]["rows"], 1);
    wall.process.stop();
    let (wall, _clock) = at("03-04T11:00:00", &redis, &lines);
    lists(&wall, "each", "1=0");
}

#[test]
fn a_partner_is_computed_in_the_unit_of_the_panels_own_source() {
    let sum = "key = 'used', with.more.key = 'more', compute = 'value + more', unit = 'kWh'";
    let (redis, wall) = Keywall::with_redis(&panels(&[
        &format!("sum kind = 'stat', {sum}"),
        &format!("line kind = 'chart', {sum}"),
        "plan kind = 'stat', key = 'used', with.plan.key = 'plans', target = 'plan'",
        "scaled kind = 'stat', key = 'used', scale = 0.001, unit = 'MWh', with.b = { key = 'more', unit = 'kWh' }, target = 'b'",
        "first kind = 'bars', key = 'made', with.plan.key = 'plans', compute = 'value / plan'",
    ]));
    redis.send(&["MSET", "used", "1500 kWh", "more", "3 MWh"]);
    redis.run("HSET plans m7 50");
    redis.run("HSET made m1 5");
    reads(&wall, "sum", "4500");
    shows(&wall, "line", "/series/0/last/text", json!("4500"));
    shows(&wall, "scaled", "/target/share", json!("50%"));
    fails_with(&wall, "plan", "`reduce`");
    shows(&wall, "first", "/unpaired", json!(1));
}

#[test]
fn dates_with_no_key_are_told_and_leave_no_comparison() {
    let month =
        "kind = 'stat', key = 'n:{date}', date = 'MMdd', over = 'month', compare = 'previous'";
    let redis = Redis::start();
    redis.run("MSET n:0201 10 n:0202 10 n:0203 10 n:0204 10 n:0301 10 n:0304 10");
    let (wall, _clock) = at(
        "03-04T10:00:00",
        &redis,
        &[&format!("told {month}"), &format!("given {month}, if_missing = 0, better = 'higher'")],
    );
    reads(&wall, "told", "20");
    shows(&wall, "given", "/change/value", json!(-0.5));
    assert_eq!(wall.data("told")["partial"]["lacking_ms"], 2 * 86_400_000);
    assert_eq!([&wall.data("told")["change"], &wall.data("given")["partial"]], [&Json::Null; 2]);
    // Today is a quarter of the month so far, and may yet make up for a smaller fall.
    assert_eq!(wall.data("given")["change"]["tone"], "worse");
    redis.run("SET n:0303 12");
    shows(&wall, "given", "/change/value", json!(-0.2));
    assert_eq!(wall.data("given")["change"]["tone"], Json::Null);
}

#[test]
fn what_devices_made_while_a_shift_changed_unseen_is_in_neither_shift() {
    let made = "from = 'devices', metric = 'good', reduce = 'sum'";
    let stat = format!("shift kind = 'stat', {made}, over = 'shift'");
    let chart =
        format!("shifts kind = 'chart', {made}, show = 'increase', per = 'shift', window = '24h'");
    let redis = Redis::start();
    let post = |wall: &Http, good: i64| {
        wall.post("readings?device=m1", json!({ "good": good })).expect(200)
    };
    let (mut wall, _clock) = at("03-03T18:00:00", &redis, &[&stat, &chart]);
    post(&wall, 1000);
    reads(&wall, "shift", "0");
    post(&wall, 1010);
    shows(&wall, "shifts", "/series/0/last/text", json!("10"));
    wall.process.stop();

    let (wall, _clock) = at("03-03T21:00:00", &redis, &[&stat, &chart]);
    shows(&wall, "shifts", "/lacking", json!(1));
    post(&wall, 1500);
    reads(&wall, "shift", "0");
    shows(&wall, "shifts", "/series/0/points/1/1", json!(0.0));
    post(&wall, 1507);
    reads(&wall, "shift", "7");
    shows(&wall, "shifts", "/series/0/points/1/1", json!(7.0));
}

#[test]
fn a_source_is_recorded_while_its_partner_is_lost() {
    let [own, mut other] = [Redis::start(), Redis::start()];
    own.run("SET kw 5");
    let panel = "peak kind = 'stat', key = 'kw', over = 'year', show = 'max', with.most = { connection = 'erp', key = 'most' }, target = 'most'";
    let config = format!("connections.erp.url = '{}'\n{}", other.url(), panels(&[panel]));
    let wall = Keywall::on(&own.url()).config(&config).start();
    reads(&wall, "peak", "5");
    other.process.kill();
    wall.wait_for_state("peak", "stale");
    own.run("SET kw 9");
    settles_on(json!(9.0), || {
        let history = wall.get("/api/v1/panels/peak/history?step=1d").json();
        history["series"][0]["points"].as_array().unwrap().last().unwrap()["max"].clone()
    });
}

#[test]
fn a_computed_value_takes_the_place_and_the_mask_of_its_field() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "pay kind = 'table', key = 'staff', field = 'salary', format = 'mask', compute = 'value * 10'",
        "sold kind = 'chart', key = 'sales', x = 'day', reduce = 'sum', compute = 'price * count'",
        "goal kind = 'stat', key = 'sales', field = 'count', reduce = 'sum', target = 'plan'",
        "literal kind = 'stat', key = 'sales', field = 'count', where.span = '近7天', reduce = 'sum'",
    ]));
    redis.run(r#"SET staff [{"name":"Li","salary":654321}]"#);
    redis.run(r#"SET sales [{"day":"Mon","price":1,"count":10,"plan":20,"span":"近7天"},{"day":"Mon","price":100,"count":1,"span":"近30天"}]"#);
    shows(&wall, "pay", "/items", json!([["Li", "65***10"]]));
    shows(&wall, "sold", "/series/0/points", json!([["Mon", 110.0]]));
    reads(&wall, "goal", "11");
    assert_eq!(wall.data("goal")["target"]["value"], Json::Null);
    reads(&wall, "literal", "10");
}

#[test]
fn a_value_is_held_against_the_same_time_yesterday_if_that_is_known() {
    let lines = [
        "kw kind = 'stat', key = 'kw', compare = 'yesterday'",
        "rooms kind = 'bars', key = 'rooms', compare = 'yesterday'",
        "share kind = 'stat', key = 'kw', with.most.key = 'most', compute = 'value / most', compare = 'yesterday'",
    ];
    let redis = Redis::start();
    redis.run("MSET kw 80 most 100");
    redis.run("HSET rooms a 10 b 0");
    for time in ["03-02T10:00:10", "03-02T10:04:00"] {
        let (mut wall, _clock) = at(time, &redis, &lines);
        reads(&wall, "kw", "80");
        lists(&wall, "rooms", "a=10 b=0");
        reads(&wall, "share", "0.8");
        assert_eq!(wall.data("kw")["change"], Json::Null);
        wall.process.stop();
    }
    redis.run("MSET kw 100 most 250");
    redis.run("HSET rooms a 9 b 5 c 1");
    let (mut wall, _clock) = at("03-03T10:01:00", &redis, &lines);
    shows(&wall, "kw", "/change/value", json!(0.25));
    shows(&wall, "share", "/change/value", json!(-0.5));
    shows(&wall, "rooms", "/items/0/change/value", json!(-0.1));
    assert_eq!(column(&wall.data("rooms")["items"], "change")[1], Json::Null);
    assert_eq!(column(&wall.data("rooms")["items"], "change")[2], Json::Null);
    wall.process.stop();

    let (wall, _clock) = at("03-03T15:00:00", &redis, &lines);
    reads(&wall, "kw", "100");
    assert_eq!(wall.data("kw")["change"], Json::Null);
}

#[test]
fn a_shift_may_change_within_an_hour() {
    let lines = [
        "shift kind = 'stat', key = 'n', over = 'shift'",
        "today kind = 'stat', key = 'n', over = 'today'",
        "shifts kind = 'chart', key = 'n', show = 'increase', per = 'shift', window = '24h'",
        "hours kind = 'chart', key = 'n', over = 'shift'",
        "months kind = 'chart', key = 'n', show = 'increase', window = 'year'",
    ];
    let redis = Redis::start();
    let mut total = 0;
    for (time, more, shift) in [("07:27:00", 4, 4), ("07:31:00", 6, 6), ("08:40:00", 5, 11)] {
        redis.run(&format!("SET n {}", 100 + total));
        let (mut wall, _clock) = at(&format!("03-03T{time}"), &redis, &lines);
        reads(&wall, "today", &total.to_string());
        total += more;
        redis.run(&format!("SET n {}", 100 + total));
        reads(&wall, "shift", &shift.to_string());
        reads(&wall, "today", &total.to_string());
        if total == 15 {
            for (id, expected) in [
                ("shifts", json!([4.0, 11.0])),
                ("hours", json!([6.0, 5.0])),
                ("months", json!([15.0])),
            ] {
                settles_on(expected, || {
                    let points = wall.data(id)["series"][0]["points"].take();
                    points
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|point| point[1].clone())
                        .collect::<Json>()
                });
            }
        }
        wall.process.stop();
    }
}

#[test]
fn a_mistake_is_named_with_its_place_when_the_settings_load() {
    let redis = Redis::start();
    for (settings, expected) in [
        ("compute = 'a / (b + c'", "at character 5"),
        ("compute.rate = 'a b'", "at character 3"),
        ("compute = 'price * count'\nreduce = 'sum'", "multiply two totals"),
        (
            "compute.a = 'price * 0.9'\ncompute.value = 'a * count'\nreduce = 'avg'",
            "multiply two totals",
        ),
        ("compute = 'good / total'\nreduce = 'min'", "different rows"),
        ("compute.double = 'value * 2'", "nothing shows"),
        ("over = 'today'\nformat = 'mask'", "hides"),
        ("unit = 'kWh'\nwith.b = { key = 'b', unit = 'MWh' }\ntarget = 'b'", "drawn as kWh"),
        ("over = 'today'\nshow = 'time'\nstate = 0\nwhere.value = 0", "out of `where`"),
        (
            "over = 'today'\nwith.m = { key = 'b', over = 'month' }\ncompute = 'value / m'\ncompare = 'previous'",
            "one period",
        ),
        (
            "over = 'today'\nshow = 'time'\nstate = 'Of'\nstates.0.name = 'Off'",
            "none of the states Off",
        ),
        ("over = 'shift'", "no shifts"),
        ("over = 'today'\nreduce = 'count'", "count of rows"),
        ("over = 'today'\nshow = 'time'", "needs the `state`"),
        ("show = 'max'", "needs a period"),
        ("compare = 'previous'", "needs a period"),
        ("over = 'month'\ncompare = 'yesterday'", "the one before"),
        ("with.value.key = 'b'", "another name"),
        ("with.size = 5", "a name and a source"),
        ("with.size = { kye = 'b' }", "kye"),
    ] {
        let config = format!("[panels.it]\nkind = 'stat'\nkey = 'a'\n{settings}");
        let (code, out, errors) = run(&["doctor", "--redis", &redis.url()], &config, "");
        assert_ne!(code, 0, "{settings}");
        assert_has(out + &errors, expected);
    }
}

#[test]
fn a_panel_that_draws_late_does_not_take_a_shared_count_back() {
    let mute_service = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    mute_service.set_nonblocking(true).unwrap();
    let address = mute_service.local_addr().unwrap();
    let config = |lines: &[&str]| {
        format!("timezone = 'UTC'\nconnections.erp.url = 'http://{address}/'\n{}", panels(lines))
    };
    let count = "kind = 'stat', key = 'good', over = 'today', counter = 'resets'";
    let plan = "with.plan = { connection = 'erp', path = 'plan' }, compute = 'value / plan'";
    let output = format!("output {count}");
    let redis = Redis::start();
    redis.run("SET good 54");
    let clock = ShiftedClock::starting_at("2027-03-03T10:00:00Z");
    let mut setup = Keywall::on(&redis.url()).config(&config(&[&output]));
    clock.apply_to(&mut setup.command);
    let wall = setup.start();
    reads(&wall, "output", "0");

    // The new panel reads 54, and then waits for its plan while the count rises.
    wall.save_config(&config(&[&output, &format!("late {count}, {plan}")]));
    let _request = wait_for("the request for the plan", || mute_service.accept().ok());
    redis.run("SET good 62");
    reads(&wall, "output", "8");
    wait_until("the late drawing", || {
        let answer = wall.get("panels/late");
        answer.status == 200 && answer.json()["state"] == "stale"
    });
    redis.run("SET good 63");
    reads(&wall, "output", "9");
}

#[test]
fn a_masked_column_is_not_compared() {
    let table = "kind = 'table', key = 'pay:{date}', date = 'MMdd', compare = 'yesterday'";
    let redis = Redis::start();
    redis.run("HSET pay:0302 Wang 9000");
    redis.run("HSET pay:0303 Wang 9900");
    let (wall, _clock) = at(
        "03-03T10:00:00",
        &redis,
        &[
            &format!("amounts {table}, columns = ['name', {{ field = 'value', format = 'mask' }}]"),
            &format!("names {table}, columns = [{{ field = 'name', format = 'mask' }}, 'value']"),
        ],
    );
    fails_with(&wall, "amounts", "`mask` hides");
    assert_eq!(wall.data("amounts")["items"], json!([]));
    shows(&wall, "names", "/items/0/1", json!("9900"));
}

//! The recorder.

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
const USE: &str = r#"
    panels.used = { kind = "chart", key = "kwh", show = "increase", compare = "yesterday" }
    panels.level = { kind = "chart", key = "kwh", window = "2m" }"#;

/// A zone in which it is half past noon, so that no hour or day ends during the test.
fn at_noon() -> String {
    format!("timezone = \"{}\"\n", Midnight::in_secs(11 * 3600 + 1800).zone)
}

fn recorded(wall: &Http, panel: &str, query: &str) -> Vec<Json> {
    let answer = wall.get(&format!("panels/{panel}/history?{query}")).json();
    answer["series"][0]["points"].as_array().cloned().unwrap_or_default()
}

fn numbers(points: &[Json], field: &str) -> Vec<f64> {
    points.iter().map(|point| point[field].as_f64().unwrap()).collect()
}

/// Each series' figure in the legend.
fn figures(wall: &Http, panel: &str) -> Json {
    column(&column(&wall.data(panel)["series"], "last"), "text")
}

/// The times and values of a chart's first line.
fn drawn(wall: &Http, panel: &str) -> Vec<(i64, f64)> {
    serde_json::from_value(wall.data(panel)["series"][0]["points"].clone()).unwrap_or_default()
}

#[track_caller]
fn set_meter(redis: &Redis, walls: &[&Keywall], reading: &str) {
    redis.send(&["SET", "kwh", reading]);
    walls.iter().for_each(|wall| settles_on(json!([reading]), || figures(wall, "level")));
}

fn heads(redis: &Redis) -> Vec<String> {
    redis.ask("KEYS keywall:series:*}")
}

/// Returns once the samples so far are in Redis, or one save has missed them and the next is made.
fn wait_for_two_saves(redis: &Redis) {
    for _ in 0..2 {
        let entries = || redis.ask::<usize>("LLEN keywall:{series}");
        let before = entries();
        wait_until("a save", || entries() > before);
    }
}

/// A second that was counted twice would be in the day twice, and have one step.
#[track_caller]
fn assert_each_second_counts_once(wall: &Http) {
    wait_until("the day to have as many seconds as steps", || {
        let seconds = numbers(&recorded(wall, "level", "window=10m&step=1s"), "seconds");
        assert!(seconds.iter().all(|count| *count == 1.0), "{seconds:?}");
        numbers(&recorded(wall, "level", "window=today&step=1d"), "seconds")
            == [seconds.len() as f64]
    });
}

#[test]
fn two_instances_count_each_second_and_each_unit_once_and_one_carries_on() {
    let config = at_noon() + USE;
    let started = now_ms();
    let (redis, mut first) = Keywall::with_redis(&config);
    let second = Keywall::on(&redis.url()).config(&config).start();
    for reading in ["1000", "1001.5", "1004", "1010"] {
        set_meter(&redis, &[&first, &second], reading);
    }
    wait_for_two_saves(&redis);
    first.process.kill();
    set_meter(&redis, &[&second], "1012");
    wait_for_two_saves(&redis);

    first.restart();
    for wall in [&first, &second] {
        settles_on(json!(["12", ""]), || figures(wall, "used"));
        assert_each_second_counts_once(wall);
        let day = recorded(wall, "used", "window=today&step=1d");
        let values = ["min", "max", "increase"].map(|field| numbers(&day, field));
        assert_eq!(values, [[1000.0], [1012.0], [12.0]]);
        assert!(day[0]["seconds"].as_i64() <= Some(now_ms() / 1000 - started / 1000 + 1));
    }
}

#[test]
fn a_save_whose_answer_is_lost_counts_once() {
    let redis = Redis::start();
    let relay = Relay::to(redis.port);
    let wall = Keywall::on(&relay.url()).config(&(at_noon() + USE)).start();
    set_meter(&redis, &[&wall], "10");
    wait_until("the first save", || !heads(&redis).is_empty());
    set_meter(&redis, &[&wall], "17");
    // Only a script names the journal after a count of keys.
    relay.set(Fault::LoseOneReplyTo("1\r\n$16\r\nkeywall:{series}"));
    wait_until("the lost answer", || relay.lost_replies() == 1);
    wait_for_two_saves(&redis);
    assert_each_second_counts_once(&wall);
    assert_eq!(numbers(&recorded(&wall, "used", "window=today&step=1d"), "increase"), [7.0]);
}

#[test]
fn an_outage_is_a_gap_and_so_is_a_source_past_its_max_age() {
    let mut redis = Redis::durable();
    let aging = r#"panels.aging = { kind = "chart", key = "t", window = "2m", max_age = "2s" }"#;
    let wall = Keywall::on(&redis.url()).config(&format!("{USE}\n{aging}")).start();
    let assert_gap = |panel: &str, mend: &mut dyn FnMut()| {
        wall.wait_for_state(panel, "stale");
        let from = now_ms();
        wait_until("four seconds to be missed", || now_ms() > from + 4000);
        let to = now_ms() / 1000 * 1000;
        mend();
        wait_until("the line to go on", || drawn(&wall, panel).iter().any(|(at, _)| *at >= to));
        let times = Vec::from_iter(drawn(&wall, panel).into_iter().map(|(at, _)| at));
        let gap_ms = wall.data(panel)["gap_ms"].as_i64().unwrap();
        let is_the_gap = |pair: &[i64]| pair[0] <= from && pair[1] >= to;
        assert!(times.windows(2).any(|pair| is_the_gap(pair) && pair[1] - pair[0] > gap_ms));
        let stored = numbers(&recorded(&wall, panel, "window=2m"), "at");
        assert!(stored.windows(2).any(|pair| is_the_gap(&[pair[0] as i64, pair[1] as i64])));
    };
    redis.run("SET t 20");
    wait_until("a sample", || !drawn(&wall, "aging").is_empty());
    assert_gap("aging", &mut || redis.run("SET t 21"));

    set_meter(&redis, &[&wall], "5");
    redis.process.kill();
    assert_gap("level", &mut || redis.restart());
}

#[test]
fn a_series_outlasts_its_panels_name_kind_and_scale_and_a_restart() {
    let zone = at_noon();
    let (redis, mut wall) = Keywall::with_redis(&format!("{zone}{USE}"));
    set_meter(&redis, &[&wall], "500");
    set_meter(&redis, &[&wall], "530");
    let first_at = drawn(&wall, "level")[0].0;

    let changed = r#"screens.lobby.areas = ["other"]
        panels.other = { kind = "chart", key = "gas", window = "2m" }
        panels.renamed = { kind = "chart", key = "kwh", show = "increase", scale = 0.1 }
        panels.hidden = { kind = "stat", key = "kwh", window = "1m", format = "mask" }
        panels.figure = { kind = "stat", key = "kwh", window = "1m" }"#;
    wall.save_config(&(zone + changed));
    settles_on(json!(["3"]), || figures(&wall, "renamed"));
    settles_on(json!([first_at, 500.0]), || wall.data("figure")["history"]["points"][0].clone());
    assert_eq!(drawn(&wall, "other"), []);
    assert_eq!(wall.wait_for_state("hidden", "live")["data"]["history"]["points"], json!([]));

    // A clean stop stores the last seconds, and the meter goes on counting meanwhile.
    assert!(wall.process.stop().success());
    redis.run("SET kwh 545");
    wall.restart();
    settles_on(json!(["4.5"]), || figures(&wall, "renamed"));
    assert_eq!(wall.data("figure")["history"]["points"][0], json!([first_at, 500.0]));
    assert_eq!(heads(&redis).len(), 1);
}

#[test]
fn use_is_split_at_midnight_through_a_glitch_and_a_reset() {
    let redis = Redis::start();
    let midnight = Midnight::in_secs(15);
    let days = r#"panels.days = { kind = "chart", key = "kwh", show = "increase", per = "day" }"#;
    let mut wall = Keywall::on(&redis.url())
        .args(&["--timezone", &midnight.zone])
        .config(&format!("{USE}\n{days}"))
        .start();
    ["100", "104", "0", "107"].iter().for_each(|reading| set_meter(&redis, &[&wall], reading));
    settles_on(json!(["7", ""]), || figures(&wall, "used"));
    assert_eq!(wall.data("used")["span"]["to"], midnight.at);

    midnight.pass();
    settles_on(json!(["0", "7"]), || figures(&wall, "used"));
    ["109", "0", "3"].iter().for_each(|reading| set_meter(&redis, &[&wall], reading));
    wall.process.stop();
    wall.restart();
    settles_on(json!(["5", "7"]), || figures(&wall, "used"));
    let used = wall.data("used");
    assert_eq!(used["span"]["from"], midnight.at);
    assert_eq!(used["series"][0]["points"], json!([[midnight.at, 5.0]]));
    // Yesterday's last hour stands at 23:00 today, and most of it was not recorded.
    let yesterday = &used["series"][1];
    let last_hour = midnight.at + 23 * HOUR_MS;
    assert_eq!(yesterday["points"], json!([[last_hour, 7.0]]));
    assert_eq!(yesterday["partial"], json!([last_hour]));
    assert_eq!(drawn(&wall, "days"), [(midnight.at - DAY_MS, 7.0), (midnight.at, 5.0)]);
}

#[test]
fn the_samples_of_earlier_releases_are_kept() {
    let redis = Redis::start();
    let slot = now_ms() / 10_000 * 10_000;
    let early = slot - 120_000;
    let late = slot - 60_000;
    for list in ["stat:orders::10000", "queue:mail:5000", "stat:power::60000"] {
        redis.run(&format!("RPUSH keywall:history:{{{list}}} {early}:4.0 junk {late}:6.0"));
    }
    redis.run("MSET orders 9 power 9");
    let config = r#"panels.orders = { kind = "stat", key = "orders" }
        panels.power = { kind = "chart", key = "power" }"#;
    let mut wall = Keywall::on(&redis.url()).config(config).start();
    wall.post("queues/mail/jobs", json!({ "payload": 1 })).expect(201);
    let oldest = |wall: &Http| {
        let lines = [
            wall.data("orders")["history"].take(),
            wall.data("queues")["items"][0]["history"].clone(),
            wall.data("power")["series"][0].clone(),
        ];
        lines.map(|line| json!([line["points"][0], line["points"][1]]))
    };
    let expected = [(); 3].map(|()| json!([[early, 4.0], [late, 6.0]]));
    settles_on(expected.clone(), || oldest(&wall));

    wall.process.stop();
    redis.ask::<Vec<String>>("KEYS keywall:history:*").iter().for_each(|list| {
        redis.send(&["DEL", list]);
    });
    wall.restart();
    settles_on(expected, || oldest(&wall));
}

#[test]
fn a_sum_of_many_meters_is_one_series_whose_tiers_stay_bounded_and_reach_90_days() {
    let config = r#"timezone = "UTC"
        [panels.all]
        kind = "chart"
        keys = "meter:*"
        reduce = "sum"
        show = "max"
        window = "90d""#;
    let redis = Redis::start();
    redis.run(&(0..2000).fold("MSET".to_owned(), |all, n| format!("{all} meter:{n} 1")));
    let mut wall = Keywall::on(&redis.url()).config(config).start();
    settles_on(json!(["2000"]), || figures(&wall, "all"));
    wall.process.stop();
    let [head] = &heads(&redis)[..] else { panic!("{:?}", heads(&redis)) };

    let now = now_ms() / 1000;
    for (tier, step, count) in [("1s", 1, 720), ("1h", 3600, 2400)] {
        let bucket = |n: i64| json!([(now / step - 2 - n) * step, 1, 1, n, n, n, n, 0]).to_string();
        let command = ["LPUSH".to_owned(), format!("{head}:{tier}")];
        redis.send(&Vec::from_iter(command.into_iter().chain((0..count).map(bucket))));
    }
    wall.restart();
    let hours = wait_for("the hours", || {
        Some(recorded(&wall, "all", "window=90d")).filter(|hours| !hours.is_empty())
    });
    assert!((2159..=2161).contains(&hours.len()), "{}", hours.len());
    let line = drawn(&wall, "all");
    assert!(line.len() <= 402 && line[0].0 <= now_ms() - 90 * DAY_MS && line[0].1 >= 2158.0);
    // A correction folds the journal into the tiers at once.
    let is_new = |point: &&Json| point["at"].as_i64() > Some(now * 1000);
    wait_until("a closed second", || {
        recorded(&wall, "all", "window=5s&step=1s").iter().filter(is_new).count() > 2
    });
    wall.put("panels/all/history", json!({ "step": "1h", "at": now_ms(), "increase": 1 }))
        .expect(204);
    let seconds: Vec<String> = redis.ask(&format!("LRANGE {head}:1s 0 -1"));
    let last: Json = serde_json::from_str(&seconds[seconds.len() - 1]).unwrap();
    assert!(seconds.len() == 720 && last[0].as_i64() >= Some(now - 1), "{last}");
    for key in redis.ask::<Vec<String>>("KEYS keywall:*series*") {
        assert_eq!(redis.ask::<i64>(&format!("TTL {key}")), -1, "{key}");
        let removed_at = || redis.ask::<Option<i64>>(&format!("ZSCORE keywall:{{expiries}} {key}"));
        wait_until("its time to be stored", || removed_at() > Some(now_ms()));
    }
}

#[test]
fn the_route_gives_json_or_csv_and_names_what_is_wrong() {
    let midnight = Midnight::in_secs(12 * 3600);
    let config = r#"panels.sites = { kind = "chart", key = "sites", by = "name", reduce = "sum" }
        panels.ranking = { kind = "bars", key = "sites" }"#;
    let redis = Redis::start();
    redis.run("HSET sites North 10 =1+1 2.5");
    let wall =
        Keywall::on(&redis.url()).args(&["--timezone", &midnight.zone]).config(config).start();
    settles_on(json!(["2.5", "10"]), || figures(&wall, "sites"));
    redis.run("HSET sites North 14");
    settles_on(json!(["2.5", "14"]), || figures(&wall, "sites"));

    let get = |query: &str| wall.get(&format!("panels/sites/history?{query}"));
    let all = get("").expect(200);
    assert_eq!(all["step_ms"], 300_000);
    assert_eq!(column(&all["series"], "name"), json!(["=1+1", "North"]));
    let day = &recorded(&wall, "sites", "series=North&window=1m&step=1d")[0];
    let values = ["at", "min", "max", "increase"].map(|field| day[field].as_f64().unwrap());
    assert_eq!(values, [(midnight.at - DAY_MS) as f64, 10.0, 14.0, 4.0]);
    assert!((10.0..=14.0).contains(&day["mean"].as_f64().unwrap()));

    let csv = get("window=today&step=1d&format=csv");
    assert_eq!(csv.headers["content-type"], "text/csv; charset=utf-8");
    let rows = Vec::from_iter(csv.text.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(rows[0], ["series", "time", "seconds", "min", "max", "mean", "increase"]);
    assert_eq!((rows.len(), rows[1][0]), (3, "'=1+1"));
    assert_eq!(rows[1][3..], ["2.5", "2.5", "2.5", "0.0"]);
    assert_has(rows[1][1], &format!("T00:00:00{}", &midnight.zone[..6]));

    for (query, status, cause) in [
        ("format=xml", 400, "json or csv"),
        ("window=soon", 400, "\"today\""),
        ("step=2m", 400, "1s, 10s, 1m, 5m, 1h, 1d"),
        ("window=7d&step=1s", 400, "needs step=1h"),
        ("series=South", 404, "no series \"South\""),
    ] {
        get(query).refuses(status, cause);
    }
    wall.wait_for_state("ranking", "live");
    wall.get("panels/ranking/history").refuses(404, "have a history");
}

#[test]
fn options_that_cannot_go_together_are_refused() {
    for (options, cause) in [
        (r#"x = "time", per = "hour""#, "leave out `x`"),
        (r#"compare = "yesterday", window = "2h""#, "only with window = \"today\""),
        (r#"per = "hour", window = "30d""#, "at most 400"),
        (r#"compare = "yesterday", field = ["a", "b", "c", "d", "e"]"#, "may have 4 names"),
        (r#"window = "tomorrow""#, "or one of \"today\""),
    ] {
        let config = format!("panels.p = {{ kind = \"chart\", key = \"k\", {options} }}");
        let (code, _, errors) = run(&["decode"], &config, "1");
        assert_ne!(code, 0);
        assert_has(errors, cause);
    }
}

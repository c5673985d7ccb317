//! The one counter, for devices and for keys, and the admin's corrections.

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

/// A name, the `counter` setting, the readings with `-` for none, and the use.
const CASES: &[(&str, &str, &str, f64)] = &[
    ("expired", "", "64 - 3 10 25", 25.0),
    ("reset_with_no_zero", "", "500 4 9", 9.0),
    ("reset", "", "500 0 3", 3.0),
    ("steep_morning", "", "0 140 1700 3200", 3200.0),
    ("false_zero_first", "", "0 731.5 732 733.5", 2.0),
    ("brief_zero", "", "500 0 502", 2.0),
    ("dip", "", "500 200 201 502", 2.0),
    ("wobble", "", "1000 998 1001", 1.0),
    ("spike", "", "860 861 999999 862 864", 4.0),
    ("all_ones", "", "860 861 4294967295 862 864", 4.0),
    ("small_meter_jumps", "", "1.5 1.75 4200.75 4201 4201.25", 0.75),
    ("replaced_by_a_lower", "", "5000 1200 1203", 3.0),
    ("replaced_by_a_higher", "", "5000 5001 45000 45001 45003", 4.0),
    ("corrected_downwards", "", "900000 900001 895000 895100 895300", 301.0),
    ("cleared_at_each_order", "resets", "0 3 0 5", 8.0),
    ("passes_yesterday", "resets", "2 0 3 8 15", 15.0),
    ("runs_backwards", "net", "2400 2403 2398 2391 2393", -7.0),
    ("use_per_interval", "amounts", "0 0.5 0.25 0.75 0.5", 2.0),
];

const KEY: &str = r#"
    panels.used = { public = true, kind = "chart", key = "kwh", show = "increase", compare = "yesterday" }
    panels.level = { public = true, kind = "stat", key = "kwh" }"#;
const DEVICES: &str = r#"
    panels.used = { public = true, kind = "chart", from = "devices", metric = "kwh", reduce = "sum", show = "increase", compare = "yesterday" }
    panels.today = { public = true, kind = "stat", from = "devices", metric = "kwh", field = "today", reduce = "sum" }
    panels.level = { public = true, kind = "stat", from = "devices", metric = "kwh", where.id = "a" }"#;

/// A zone in which it is half past noon, so that no hour or day ends during the test.
fn at_noon() -> String {
    format!("timezone = \"{}\"\n", Midnight::in_secs(11 * 3600 + 1800).zone)
}

/// Today's total and, if the chart has it, yesterday's.
fn totals(wall: &Http, panel: &str) -> Vec<f64> {
    let values = column(&column(&wall.data(panel)["series"], "last"), "value");
    values.as_array().into_iter().flatten().filter_map(Json::as_f64).collect()
}

fn value(wall: &Http, panel: &str) -> Option<f64> {
    wall.data(panel)["value"].as_f64()
}

fn stored(wall: &Http, step: &str, field: &str) -> Vec<f64> {
    let answer = wall.get(&format!("panels/used/history?window=3d&step={step}")).json();
    serde_json::from_value(column(&answer["series"][0]["points"], field)).unwrap_or_default()
}

#[track_caller]
fn set_key(redis: &Redis, wall: &Http, readings: &[f64]) {
    for reading in readings {
        redis.run(&format!("SET kwh {reading}"));
        settles_on(Some(*reading), || value(wall, "level"));
    }
}

#[track_caller]
fn report(wall: &Http, readings: &[f64]) {
    for reading in readings {
        wall.post("readings", json!({ "device": "a", "kwh": reading })).expect(200);
        settles_on(Some(*reading), || value(wall, "level"));
    }
}

#[test]
fn a_key_and_a_devices_metric_count_alike() {
    let mut config = at_noon();
    for (name, counter, ..) in CASES {
        let setting =
            if counter.is_empty() { "".into() } else { format!("counter = '{counter}',") };
        config += &format!(
            "metrics.{name} = {{ {setting} unit = 'kWh' }}
            panels.key_{name} = {{ {setting} kind = 'chart', key = '{name}', show = 'increase' }}
            panels.chart_{name} = {{ kind = 'chart', from = 'devices', metric = '{name}', show = 'increase' }}
            panels.today_{name} = {{ kind = 'stat', from = 'devices', metric = '{name}', field = 'today' }}\n"
        );
    }
    let (redis, wall) = Keywall::with_redis(&config);
    let last_sample = |name: &str| {
        let answer = wall.get(&format!("panels/key_{name}/history?window=1m&step=1s")).json();
        answer["series"][0]["points"].as_array()?.last()?["mean"].as_f64()
    };
    for nth in 0..5 {
        let readings = CASES.iter().filter_map(|case| Some((case.0, case.2.split(' ').nth(nth)?)));
        let mut numbers = Vec::new();
        for (name, reading) in readings {
            let Ok(number) = reading.parse::<f64>() else {
                redis.send(&["DEL", name]);
                continue;
            };
            redis.send(&["SET", name, reading]);
            wall.post("readings", json!({ "device": name, name: number })).expect(200);
            numbers.push((name, number));
        }
        numbers.iter().for_each(|(name, number)| settles_on(Some(*number), || last_sample(name)));
    }
    for (name, _, _, used) in CASES {
        settles_on((name, vec![*used], vec![*used], Some(*used)), || {
            let [key, chart] = ["key", "chart"].map(|way| totals(&wall, &format!("{way}_{name}")));
            (name, key, chart, value(&wall, &format!("today_{name}")))
        });
    }
    for way in ["key", "chart", "today"] {
        let reason = |name| wall.data(&format!("{way}_{name}"))["uncounted"]["reason"].take();
        settles_on([json!("glitch"), json!("jump"), json!("fall"), Json::Null], || {
            ["all_ones", "replaced_by_a_higher", "replaced_by_a_lower", "reset"].map(reason)
        });
    }
}

#[test]
fn a_doubt_outlasts_a_restart_and_midnight_and_is_settled_in_its_own_day() {
    let midnight = Midnight::in_secs(25);
    let zone = format!("timezone = \"{}\"\n", midnight.zone);
    let (redis, mut of_key) = Keywall::with_redis(&format!("{zone}{KEY}"));
    let (_other, mut of_device) = Keywall::with_redis(&format!("{zone}{DEVICES}"));
    set_key(&redis, &of_key, &[0.0, 731.5]);
    report(&of_device, &[0.0, 731.5]);
    for wall in [&mut of_key, &mut of_device] {
        settles_on(vec![731.5], || totals(wall, "used"));
        assert!(wall.process.stop().success());
        wall.restart();
    }
    midnight.pass();
    // A correction folds the journal into the series, and one of the highest value settles nothing.
    let fold = |wall: &Http| {
        let highest = json!({ "step": "1h", "at": midnight.at, "max": 9999 });
        wait_until("a correction", || wall.put("panels/used/history", &highest).status == 204);
    };
    fold(&of_key);
    assert!(!redis.ask::<Vec<String>>("KEYS *:1d").is_empty(), "yesterday is not stored");
    let folded_at = now_ms();
    wait_until("a second that is not stored", || now_ms() / 1000 > folded_at / 1000);
    set_key(&redis, &of_key, &[732.0, 733.5]);
    report(&of_device, &[732.0, 733.5]);
    for wall in [&mut of_key, &mut of_device] {
        settles_on(vec![2.0, 0.0], || totals(wall, "used"));
        assert!(wall.process.stop().success());
        wall.restart();
        let used = || ["1h", "1d"].map(|step| stored(wall, step, "increase"));
        settles_on([vec![0.0, 2.0], vec![0.0, 2.0]], used);
        fold(wall);
        assert_eq!(used(), [vec![0.0, 2.0], vec![0.0, 2.0]]);
    }
}

#[test]
fn a_key_that_expires_at_midnight_keeps_its_first_step() {
    let midnight = Midnight::in_secs(12);
    let (redis, wall) = Keywall::with_redis(&format!("timezone = \"{}\"\n{KEY}", midnight.zone));
    set_key(&redis, &wall, &[900.0, 901.0, 902.0]);
    redis.run(&format!("PEXPIREAT kwh {}", midnight.at));
    midnight.pass();
    settles_on(None, || value(&wall, "level"));
    set_key(&redis, &wall, &[400.0, 401.0]);
    settles_on(vec![401.0, 2.0], || totals(&wall, "used"));
}

#[test]
fn hours_at_zero_and_a_new_unit_are_no_use() {
    let config = format!("{}metrics.kwh.max_rise = 1000\n{DEVICES}", at_noon());
    let (_redis, wall) = Keywall::with_redis(&config);
    let post = |minutes_ago: i64, value: f64, unit: &str| {
        let ts = now_ms() - minutes_ago * 60_000;
        let reading =
            json!({ "device": "a", "metric": "kwh", "value": value, "unit": unit, "ts": ts });
        wall.post("readings", reading).expect(200);
        settles_on(Some(value), || self::value(&wall, "level"));
    };
    for (minutes_ago, value) in [(400, 730.0), (380, 0.0), (200, 0.0), (20, 0.0), (2, 732.0)] {
        post(minutes_ago, value, "kWh");
    }
    settles_on(Some(2.0), || value(&wall, "today"));
    post(1, 732_500.0, "Wh");
    post(0, 733_000.0, "Wh");
    settles_on((Some(3.0), vec![3.0]), || (value(&wall, "today"), totals(&wall, "used")));
    assert_eq!(wall.data("today")["uncounted"]["reason"], "unit");
}

#[test]
fn a_burst_of_amounts_is_added_up_whole() {
    let config = format!("{}metrics.kwh.counter = 'amounts'\n{DEVICES}", at_noon());
    let (_redis, wall) = Keywall::with_redis(&config);
    let readings = (0..100).map(|n| json!({ "device": "a", "kwh": 1 + n % 2 }));
    wall.post("readings", Json::from_iter(readings)).expect(200);
    settles_on(Some(150.0), || value(&wall, "today"));
}

#[test]
fn setting_counter_keeps_a_charts_past_and_is_refused_where_it_would_do_nothing() {
    let zone = at_noon();
    let (redis, mut wall) = Keywall::with_redis(&format!("{zone}{KEY}"));
    set_key(&redis, &wall, &[10.0, 14.0]);
    settles_on(vec![4.0], || totals(&wall, "used"));
    wall.process.stop();
    wall.save_config(&format!("{zone}{}", KEY.replace("show =", "counter = 'net', show =")));
    wall.restart();
    settles_on(vec![4.0], || totals(&wall, "used"));
    set_key(&redis, &wall, &[13.0]);
    settles_on(vec![3.0], || totals(&wall, "used"));

    for (options, cause) in [
        ("key = 'k', counter = 'net'", "only with show"),
        ("from = 'devices', metric = 'm', show = 'increase', counter = 'net'", "on the metric"),
        ("keys = 'k*', reduce = 'sum', show = 'increase', counter = 'amounts'", "`reduce`"),
    ] {
        let (code, _, errors) =
            run(&["decode"], &format!("panels.p = {{ kind = 'chart', {options} }}"), "1");
        assert_ne!(code, 0);
        assert_has(errors, cause);
    }
}

fn two_instances(redis: &Redis, config: &str) -> [Keywall; 2] {
    [(); 2].map(|()| {
        Keywall::on(&redis.url()).args(&["--admin-token", "admin"]).config(config).start()
    })
}

#[test]
fn the_admin_corrects_or_blanks_stored_hours_and_every_instance_follows() {
    let redis = Redis::start();
    let midnight = Midnight::in_secs(11 * 3600 + 1800);
    let [first, second] =
        two_instances(&redis, &format!("timezone = \"{}\"\n{KEY}", midnight.zone));
    let admin = first.bearing("admin");
    for reading in [10.0, 14.0] {
        [&first, &second].iter().for_each(|wall| set_key(&redis, wall, &[reading]));
    }
    let head = wait_for("a save", || redis.ask::<Vec<String>>("KEYS keywall:series:*}").pop());
    let yesterday = midnight.at - 2 * DAY_MS;
    for (tier, start, seconds, mean, increase) in [
        ("1h", yesterday, 3600, 5, 7_i64),
        ("1h", yesterday + HOUR_MS, 3600, 9, 4_294_967_295),
        ("1d", yesterday, 7200, 7, 4_294_967_302),
    ] {
        let bucket = json!([start / 1000, seconds, seconds, 5, 5, 9, mean * seconds, increase]);
        redis.run(&format!("RPUSH {head}:{tier} {bucket}"));
    }
    let correct = |body: Json| admin.put("panels/used/history", body);
    correct(json!({ "step": "1h", "at": yesterday + HOUR_MS + 5, "increase": 3 })).expect(204);
    correct(json!({ "step": "1h", "at": now_ms(), "increase": 40 })).expect(204);
    for wall in [&first, &second] {
        settles_on(vec![40.0, 10.0], || totals(wall, "used"));
    }
    set_key(&redis, &first, &[15.0]);
    settles_on(vec![7.0, 3.0, 41.0], || stored(&second, "1h", "increase"));

    correct(json!({ "step": "1h", "at": yesterday, "mean": 1 })).expect(204);
    assert_eq!([stored(&second, "1d", "min")[0], stored(&second, "1d", "mean")[0]], [1.0, 5.0]);
    let blank = format!("panels/used/history?step=1d&at={yesterday}");
    admin.delete(&blank).expect(204);
    assert_eq!(stored(&second, "1h", "increase"), [41.0]);
    settles_on(vec![41.0], || totals(&second, "used"));

    admin.delete(&blank).refuses(404, "nothing is stored");
    first.delete(&blank).expect(401);
    first
        .put("panels/used/history", json!({ "step": "1h", "at": now_ms(), "mean": 1 }))
        .expect(401);
    for (body, cause) in [
        (json!({ "step": "1m", "at": now_ms(), "mean": 1 }), "1h or 1d"),
        (json!({ "step": "1h", "at": now_ms() }), "give a number"),
        (json!({ "step": "1h", "at": now_ms(), "increase": -1 }), "negative"),
        (json!({ "step": "1h", "at": now_ms(), "min": 2, "max": 1 }), "between"),
    ] {
        correct(body).refuses(400, cause);
    }
}

#[test]
fn correcting_todays_use_of_a_device_corrects_every_total_that_holds_it() {
    let redis = Redis::start();
    let [first, second] = two_instances(&redis, &format!("{}{DEVICES}", at_noon()));
    let admin = first.bearing("admin");
    first.post("readings", json!({ "device": "b", "kwh": 70 })).expect(200);
    report(&first, &[500.0, 530.0]);
    settles_on(vec![30.0], || totals(&first, "used"));
    let correct = |device: Option<&str>| {
        let body = json!({ "step": "1d", "at": now_ms(), "increase": 12, "device": device });
        admin.put("panels/used/history", body)
    };
    correct(None).refuses(400, "`device`");
    correct(Some("b")).refuses(409, "has not used that much");
    correct(Some("a")).expect(204);
    report(&first, &[531.0]);
    for wall in [&first, &second] {
        settles_on((Some(13.0), vec![13.0]), || (value(wall, "today"), totals(wall, "used")));
    }
    let listed = admin.get("console/history").expect(200);
    let used = listed["items"].as_array().unwrap().iter().find(|item| item["id"] == "used");
    assert_eq!(used.unwrap()["series"], json!([{ "name": "", "devices": ["a", "b"] }]));
}

#[test]
fn a_correction_that_is_sent_twice_is_made_once_and_settles_what_was_not_counted() {
    let redis = Redis::start();
    let config = at_noon() + DEVICES;
    let wall = Keywall::on(&redis.url()).args(&["--admin-token", "admin"]).config(&config).start();
    report(&wall, &[526.0, 528.0, 530.0, 532.0, 534.0, 90_000.0]);
    settles_on(json!("jump"), || wall.data("today")["uncounted"]["reason"].take());
    settles_on(vec![8.0], || totals(&wall, "used"));
    for _ in 0..3 {
        let correction = json!({ "step": "1d", "at": now_ms(), "increase": 20 });
        wall.bearing("admin").put("panels/used/history", correction).expect(204);
    }
    settles_on(Some(20.0), || value(&wall, "today"));
    assert_eq!(wall.data("today")["uncounted"], Json::Null);
    report(&wall, &[536.0]);
    settles_on(Some(22.0), || value(&wall, "today"));
}

#[test]
fn a_sum_of_counts_follows_each_row_that_is_cleared() {
    let redis = Redis::start();
    redis.run("HSET lines a 1000 b 600");
    let config = r#"
        panels.used = { kind = "chart", key = "lines", reduce = "sum", show = "increase", counter = "resets" }
        panels.level = { kind = "stat", key = "lines", reduce = "sum" }"#;
    let wall = Keywall::on(&redis.url()).config(&(at_noon() + config)).start();
    settles_on(vec![0.0], || totals(&wall, "used"));
    for (counts, used) in [("a 1010 b 605", 15.0), ("a 2 b 610", 22.0), ("a 1 b 700 c 4", 117.0)] {
        redis.run(&format!("HSET lines {counts}"));
        settles_on(vec![used], || totals(&wall, "used"));
    }
}

#[test]
fn todays_total_outlasts_the_eviction_of_its_history() {
    let redis = Redis::start();
    redis.run("SET kwh 500");
    let wall = Keywall::on(&redis.url()).config(&(at_noon() + KEY)).start();
    set_key(&redis, &wall, &[500.0, 502.0, 504.0]);
    let keys = || redis.ask::<Vec<String>>("KEYS keywall:series:*");
    wait_until("a save", || !keys().is_empty());
    redis.run(&format!("DEL {}", keys().join(" ")));
    wall.process.wait_for_log("Redis has lost a series' history");
    set_key(&redis, &wall, &[507.0]);
    settles_on(vec![7.0], || totals(&wall, "used"));
    settles_on(vec![7.0], || stored(&wall, "1d", "increase"));
}

#[test]
fn use_stays_true_in_the_panels_unit_when_a_meter_states_another() {
    let config = DEVICES.replace("field = \"today\"", "field = \"today\", unit = \"kWh\"");
    let (_redis, wall) = Keywall::with_redis(&(at_noon() + &config));
    for (reading, unit, today) in
        [(730, "kWh", 0.0), (732, "kWh", 2.0), (732_500, "Wh", 2.5), (734_000, "Wh", 4.0)]
    {
        let reading = json!({ "device": "a", "metric": "kwh", "value": reading, "unit": unit });
        wall.post("readings", reading).expect(200);
        settles_on(Some(today), || value(&wall, "today"));
    }
}

#[test]
fn two_instances_that_share_a_subscription_add_every_amount() {
    let redis = Redis::start();
    let broker = Broker::start();
    let config = format!("{}{DEVICES}\nmetrics.kwh.counter = 'amounts'", at_noon());
    let flags = ["--mqtt", &broker.url(), "--mqtt-topic", "$share/wall/#"];
    let walls = [(); 2].map(|()| Keywall::on(&redis.url()).args(&flags).config(&config).start());
    for wall in &walls {
        wall.process.wait_for_log("subscribed");
    }
    (0..40).for_each(|_| broker.publish("a/kwh", "1"));
    settles_on(Some(40.0), || value(&walls[0], "today"));
}

#[test]
fn a_stated_unit_is_followed_through_a_new_meter_and_in_amounts() {
    let config = r#"
        metrics.sold.counter = "amounts"
        panels.kwh = { kind = "stat", from = "devices", metric = "kwh", field = "today", unit = "kWh" }
        panels.sold = { kind = "stat", from = "devices", metric = "sold", field = "today", unit = "kWh" }"#;
    let (_redis, wall) = Keywall::with_redis(&(at_noon() + config));
    let post = |metric: &str, value: i64, unit: &str| {
        let reading = json!({ "device": "a", "metric": metric, "value": value, "unit": unit });
        wall.post("readings", reading).expect(200);
    };
    for (metric, readings, unit, today) in [
        ("kwh", &[700, 710, 720][..], "kWh", 20.0),
        ("kwh", &[445_000, 446_000, 447_000], "Wh", 22.0),
        ("sold", &[2], "kWh", 2.0),
        ("sold", &[500], "Wh", 2.5),
    ] {
        readings.iter().for_each(|reading| post(metric, *reading, unit));
        settles_on(Some(today), || value(&wall, metric));
    }
}

#[test]
fn amounts_with_one_time_all_count_and_count_once() {
    let config = format!("{}metrics.kwh.counter = 'amounts'\n{DEVICES}", at_noon());
    let (_redis, wall) = Keywall::with_redis(&config);
    let ts = now_ms() - 5000;
    for (amounts, today) in [(&[5, 5, 9][..], 19.0), (&[5, 5, 9, 1], 20.0)] {
        let readings = amounts.iter().map(|kwh| json!({ "device": "a", "kwh": kwh, "ts": ts }));
        wall.post("readings", Json::from_iter(readings)).expect(200);
        settles_on(Some(today), || value(&wall, "today"));
    }
}

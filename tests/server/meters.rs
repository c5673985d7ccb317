//! Today's totals, from meters on a real broker.

use crate::support::*;

const PANELS: &str = r#"
    groups.East.devices = "EM-E*"
    groups.West.devices = "EM-W*"
    panels.east = { kind = "stat", from = "devices", metric = "kwh", field = "today", reduce = "sum", where.group = "East" }
    panels.each = { kind = "bars", from = "devices", metric = "kwh", field = "today", sort = "name" }
    panels.readings_now = { kind = "bars", from = "devices", metric = "kwh", sort = "name" }
    panels.hours = { kind = "chart", from = "devices", metric = "kwh", reduce = "sum", show = "increase" }"#;
const METERS: [&str; 4] = ["EM-E1", "EM-E2", "EM-W1", "EM-W2"];

fn values(wall: &Http, panel: &str) -> Vec<f64> {
    serde_json::from_value(column(&wall.data(panel)["items"], "value")).unwrap_or_default()
}

#[track_caller]
fn report(broker: &Broker, wall: &Http, readings: [f64; 4]) {
    for (meter, kwh) in METERS.iter().zip(readings) {
        broker.publish(
            &format!("park/{meter}"),
            json!({ "deviceId": meter, "kWh": kwh }).to_string(),
        );
    }
    settles_on(readings.to_vec(), || values(wall, "readings_now"));
}

#[test]
fn totals_are_right_through_midnight_restarts_and_faulty_meters() {
    let broker = Broker::start();
    let redis = Redis::start();
    let midnight = Midnight::in_secs(15);
    let config = format!("timezone = \"{}\"\n{PANELS}", midnight.zone);
    let mut wall =
        Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(&config).start();
    let other = Keywall::on(&redis.url()).config(&config).start();
    wall.process.wait_for_log("subscribed");
    report(&broker, &wall, [1000.1, 500.0, 7000.0, 40.0]);
    report(&broker, &wall, [1002.3, 501.0, 7010.0, 40.0]);
    settles_on(vec![2.2, 1.0, 10.0, 0.0], || values(&wall, "each"));

    midnight.pass();
    settles_on(vec![0.0; 4], || values(&wall, "each"));
    // The second glitches, the third is replaced, and the fourth is reset.
    report(&broker, &wall, [1003.0, 0.0, 7012.0, 42.0]);
    assert!(wall.process.stop().success());
    broker.publish("park/EM-E1", r#"{"deviceId":"EM-E1","kWh":1003.5}"#);
    wall.restart();
    report(&broker, &wall, [1004.0, 503.5, 120.0, 0.0]);
    wall.restart();
    report(&broker, &wall, [1004.4, 504.0, 123.0, 1.5]);
    for wall in [&wall, &other] {
        settles_on(vec![2.1, 3.0, 5.0, 3.5], || values(wall, "each"));
        settles_on(json!("5.1"), || wall.data("east")["text"].take());
        settles_on(json!("13.6"), || wall.data("hours")["series"][0]["last"]["text"].clone());
    }
}

#[test]
fn two_instances_that_take_turns_count_each_unit_once() {
    let config = format!("timezone = \"{}\"\n{PANELS}", Midnight::in_secs(40_000).zone);
    let (redis, first) = Keywall::with_redis(&config);
    let second = Keywall::on(&redis.url()).config(&config).start();
    let post = |wall: &Http, kwh: i64| {
        wall.post("readings", json!({ "device": "EM-E1", "kwh": kwh })).expect(200)
    };
    post(&first, 1000);
    settles_on(vec![1000.0], || values(&second, "readings_now"));
    for kwh in 1001..=1400 {
        post([&first, &second][kwh as usize % 2], kwh);
    }
    for wall in [&first, &second] {
        settles_on([vec![1400.0], vec![400.0]], || {
            ["readings_now", "each"].map(|id| values(wall, id))
        });
    }
}

#[test]
fn an_instances_backlog_neither_counts_twice_nor_clears_what_another_has_heard_since() {
    let config = format!("timezone = \"{}\"\n{PANELS}", Midnight::in_secs(40_000).zone);
    let broker = Broker::start();
    let redis = Redis::start();
    let start =
        || Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(&config).start();
    let steady = start();
    let mut away = start();
    [&steady, &away].iter().for_each(|wall| _ = wall.process.wait_for_log("subscribed"));
    away.process.stop();
    let readings =
        [100, 110, 0, 5, 20].map(|kwh| json!({ "device": "EM-E1", "kwh": kwh }).to_string() + "\n");
    broker.publish_with(&["-l"], "park", readings.concat());
    settles_on(vec![30.0], || values(&steady, "each"));
    away.restart();
    settles_on(5, || away.metric("readings_accepted_total"));
    away.process.stop();
    steady.post("readings", json!({ "device": "EM-E2", "kwh": 1 })).expect(200);
    settles_on(vec![30.0, 0.0], || values(&steady, "each"));
}

#[test]
fn old_power_in_a_backlog_is_not_current() {
    let config =
        "panels.power = { kind = 'stat', from = 'devices', metric = 'kw', reduce = 'sum' }";
    let broker = Broker::start();
    let redis = Redis::start();
    let mut wall =
        Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(config).start();
    wall.process.wait_for_log("subscribed");
    wall.process.stop();
    for (device, kw, age) in [("old", 90, 5 * 3_600_000), ("fresh", 7, 1000)] {
        broker.publish(
            "park",
            json!({ "device": device, "kw": kw, "ts": now_ms() - age }).to_string(),
        );
    }
    wall.restart();
    settles_on([json!(7), json!(1)], || {
        ["value", "lacking"].map(|field| wall.data("power")[field].take())
    });
}

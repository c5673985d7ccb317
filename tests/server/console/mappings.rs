//! Trying a mapping, and what publishing it does to the values that were read before.

use super::publish;
use crate::support::*;

/// Each device's current values, as `device metric value unit`.
fn values(wall: &Keywall) -> Vec<String> {
    let devices = wall.get("console/devices").expect(200)["items"].take();
    let readings = devices
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|device| device["readings"].as_array().unwrap());
    let line = |reading: &Json| {
        let text = |field: &str| reading[field].as_str().unwrap_or_default();
        let line =
            format!("{} {} {} {}", text("device"), text("metric"), reading["value"], text("unit"));
        line.trim().to_owned()
    };
    readings.map(line).collect()
}

fn settles_on_values(wall: &Keywall, expected: &[&str]) {
    settles_on(expected.join(", "), || values(wall).join(", "));
}

#[test]
fn a_mapping_is_tried_on_the_last_message_and_changes_nothing() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).start();
    broker.publish("plant/m1", r#"{"raw":"0215","t":1}"#);
    settles_on(json!(["plant/m1"]), || column(&wall.get("messages").json()["items"], "topic"));
    let now = wall.post("messages/explain", json!({ "topic": "plant/m1" })).expect(200);
    assert_has(now["remarks"].to_string(), "leading zeros");
    let mapped = json!({ "mapping": [{ "topic": "plant/+", "device": "topic:2", "value": "/raw", "scale": 0.1 }] });
    let tried =
        wall.post("messages/explain", json!({ "topic": "plant/m1", "wall": mapped })).expect(200);
    assert_eq!(tried["readings"], json!([{ "device": "m1", "metric": "raw", "value": 21.5 }]));
    assert_eq!(wall.post("messages/explain", json!({ "topic": "plant/m1" })).json(), now);
}

#[test]
fn a_comparison_lists_only_the_topics_that_would_be_read_differently() {
    let (_redis, wall) = Keywall::with_redis("");
    for (topic, body) in
        [("s/a", json!({ "t": 1 })), ("s/b", json!({ "h": 2 })), ("x", json!({ "h": 3 }))]
    {
        wall.post(&format!("readings?topic={topic}"), body).expect(200);
    }
    let mapped = json!({ "mapping": [{ "topic": "s/+", "value": "/t" }] });
    let changed =
        wall.post("messages/compare", json!({ "wall": mapped })).expect(200)["items"].take();
    assert_eq!(column(&changed, "topic"), json!(["s/b"]));
    assert_eq!(json!([changed[0]["before"]["total"], changed[0]["after"]["total"]]), json!([1, 0]));
}

#[test]
fn what_was_misread_leaves_the_wall_and_its_alarms_end() {
    let redis = Redis::start();
    let broker = Broker::start();
    let setup = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]);
    let wall = setup.config("metrics.raw.critical_above = 100").start();
    broker.publish("site/boiler/up", r#"{"raw":215}"#);
    broker.publish("gw", r#"{"device":"a","raw":300}"#);
    broker.publish("gw", r#"{"device":"b","raw":400}"#);
    broker.publish("other", r#"{"raw":5}"#);
    let alarms = || wall.get("alarms").json()["items"].as_array().unwrap().len();
    settles_on(3, alarms);

    let renamed = json!({ "topic": "site/+/up", "device": "topic:2", "metric": "t", "scale": 0.1 });
    publish(&wall, json!({ "mapping": [renamed, { "topic": "gw", "scale": 0.1 }] })).expect(200);
    settles_on_values(&wall, &["a raw 30", "b raw 40", "boiler t 21.5", "other raw 5"]);
    assert_eq!(wall.get("console/devices").json()["total"], 4);
    settles_on(0, alarms);
    settles_on(json!(["other"]), || column(&wall.data("readings")["items"], "device"));
}

#[test]
fn what_is_read_alike_keeps_its_use_today_and_a_forgotten_device_stays_so() {
    let config =
        "panels.use = { kind = 'stat', from = 'devices', metric = 'kwh', field = 'today' }";
    let (_redis, wall) = Keywall::with_redis(config);
    for kwh in [500, 507] {
        wall.post("readings?topic=m/1", json!({ "kwh": kwh, "junk": 9 })).expect(200);
    }
    wall.post("readings?topic=gone", json!({ "t": 1 })).expect(200);
    wall.delete("devices/gone").expect(204);
    let picked = json!({ "topic": "m/+", "value": "/kwh", "unit": "kWh" });
    publish(&wall, json!({ "mapping": [picked, { "topic": "gone", "scale": 2 }] })).expect(200);
    settles_on_values(&wall, &["m/1 kwh 507 kWh"]);
    settles_on(Some(7.0), || wall.data("use")["value"].as_f64());
}

#[test]
fn a_slip_in_a_mapping_loses_no_value_and_no_use_today() {
    let config =
        "panels.use = { kind = 'stat', from = 'devices', metric = 'kwh', field = 'today' }";
    let (_redis, wall) = Keywall::with_redis(config);
    for kwh in [500, 507] {
        wall.post("readings?topic=m/1", json!({ "kwh": kwh, "t": 20 })).expect(200);
    }
    wall.post("readings?topic=n", json!({ "t": 1 })).expect(200);
    let slip = json!({ "topic": "m/+", "value": "/kw" });
    // The other topic's new value shows when the messages have been read again.
    for (scale, mut mappings) in
        [(2, vec![slip.clone()]), (3, vec![slip, json!({ "topic": "m/+", "value": "/t" })])]
    {
        mappings.push(json!({ "topic": "n", "scale": scale }));
        publish(&wall, json!({ "mapping": mappings })).expect(200);
        settles_on_values(&wall, &["m/1 kwh 507", "m/1 t 20", &format!("n t {scale}")]);
        assert_eq!(wall.data("use")["value"].as_f64(), Some(7.0));
    }
}

#[test]
fn a_mended_slip_takes_back_what_was_misread_before_it() {
    let (_redis, wall) = Keywall::with_redis("");
    wall.post("readings?topic=m/1", json!({ "t": 215 })).expect(200);
    wall.post("readings?topic=n", json!({ "t": 1 })).expect(200);
    for (scale, value, expected) in
        [(2, "/tmep", "m/1 t 215"), (3, "/tmep", "m/1 t 215"), (4, "/t", "boiler t 860")]
    {
        let renamed = json!({ "topic": "m/1", "device": "boiler", "value": value, "scale": scale });
        publish(&wall, json!({ "mapping": [renamed, { "topic": "n", "scale": scale }] }))
            .expect(200);
        settles_on_values(&wall, &[expected, &format!("n t {scale}")]);
    }
}

#[test]
fn a_field_that_the_message_lacked_all_along_does_not_hold_up_a_rename() {
    let (_redis, wall) = Keywall::with_redis("");
    wall.post("readings?topic=m", json!({ "t": 21 })).expect(200);
    for (device, scale) in [("m", 2), ("boiler", 3)] {
        let mappings = ["/t", "/battery"]
            .map(|value| json!({ "topic": "m", "device": device, "value": value, "scale": scale }));
        publish(&wall, json!({ "mapping": mappings })).expect(200);
        settles_on_values(&wall, &[&format!("{device} t {}", 21 * scale)]);
    }
}

#[test]
fn a_forgotten_device_does_not_come_back_with_its_gateways_message() {
    let (_redis, wall) = Keywall::with_redis("");
    let both = json!([{ "device": "a", "t": 1 }, { "device": "b", "t": 2 }]);
    wall.post("readings?topic=gw", both).expect(200);
    settles_on_values(&wall, &["a t 1", "b t 2"]);
    wall.delete("devices/b").expect(204);
    publish(&wall, json!({ "mapping": [{ "topic": "gw", "scale": 10 }] })).expect(200);
    settles_on_values(&wall, &["a t 10"]);
}

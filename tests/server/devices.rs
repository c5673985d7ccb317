use std::collections::BTreeSet;

use crate::support::*;

fn report(wall: &Keywall, devices: impl Iterator<Item = String>) {
    let lines: Vec<_> = devices.map(|device| reading(&device, 1)).collect();
    wall.post("readings", lines.join("\n")).expect(200);
}

#[test]
fn tiles_keep_their_order_with_silent_and_alarmed_devices_first() {
    let config = r#"
        panels.devices.silent_after = "2s"
        metrics.t = { name = "温度", unit = "°C", warn_above = 30 }
        devices.hot.name = "Server room"
    "#;
    let (_redis, wall) = Keywall::with_redis(config);
    wall.post("readings", reading("zombie", 1)).expect(200);
    let data = wait_for("one device to fall silent", || {
        let slow_clock = json!({ "device": "room-10", "t": 5, "ts": now_ms() - 86_400_000 });
        wall.post(
            "readings",
            format!("[{slow_clock},{},{}]", reading("room-9", 2), reading("hot", 31)),
        )
        .expect(200);
        Some(wall.data("devices")).filter(|data| data["silent"] == 1 && data["reporting"] == 3)
    });
    assert_eq!(column(&data["items"], "device"), json!(["zombie", "hot", "room-9", "room-10"]));
    assert_eq!(column(&data["items"], "silent"), json!([true, false, false, false]));
    let hot = &data["items"][1];
    assert_eq!((&hot["device_name"], &hot["history"][0][1]), (&json!("Server room"), &json!(31.0)));
    let metric = &hot["metrics"][0];
    assert_eq!(
        json!([metric["metric_name"], metric["value"], metric["unit"], metric["alarm"]]),
        json!(["温度", 31, "°C", "high"])
    );
}

#[test]
fn pages_turn_until_every_device_has_shown() {
    let (_redis, wall) =
        Keywall::with_redis("panels.devices = { page_size = 4, turn_every = \"700ms\" }");
    report(&wall, (0..10).map(|n| format!("d{n}")));
    let (mut socket, mut shown) = (wall.socket("?panels=devices"), BTreeSet::new());
    wait_until("every device to show", || {
        let page = socket.until(|message| message["data"]["pages"] == 3);
        shown.extend(
            page["data"]["items"].as_array().unwrap().iter().map(|tile| tile["device"].to_string()),
        );
        shown.len() == 10
    });
}

#[test]
fn ten_thousand_devices_make_a_small_message_and_more_meet_the_limit() {
    let (_redis, wall) = Keywall::with_redis("limits.devices = 10000");
    report(&wall, (0..10_000).map(|n| format!("d{n}")));
    settles_on(json!(10_000), || wall.data("devices")["reporting"].take());
    assert!(wall.get("panels/devices").text.len() < 5000);
    report(&wall, ["one too many".to_owned()].into_iter());
    wall.socket("")
        .until_status(|status| status["rejected"]["reason"].to_string().contains("limits.devices"));
    assert_eq!(wall.data("devices")["reporting"], 10_000);
}

#[test]
fn long_silent_devices_are_forgotten() {
    let (redis, wall) = Keywall::with_redis("forget_devices_after = \"3s\"");
    wall.post("readings", reading("a", 1)).expect(200);
    settles_on(json!(1), || wall.data("devices")["reporting"].take());
    settles_on(json!([]), || wall.data("devices")["items"].take());
    assert!(redis.ask::<Vec<String>>("KEYS *devices*").is_empty());
}

#[test]
fn a_changed_threshold_applies_to_values_already_stored() {
    let (_redis, wall) = Keywall::with_redis("metrics.t.warn_above = 30");
    wall.post("readings", format!("[{},{}]", reading("hot", 31), reading("mild", 20))).expect(200);
    settles_on(json!(1), || wall.data("devices")["alarmed"].take());
    for (threshold, alarmed) in [(40, 0), (10, 2)] {
        wall.save_config(&format!("metrics.t.warn_above = {threshold}"));
        settles_on(json!(alarmed), || wall.data("devices")["alarmed"].take());
    }
}

use std::collections::BTreeSet;

use crate::support::*;

fn report(wall: &Keywall, devices: impl Iterator<Item = String>) {
    let lines: Vec<_> = devices.map(|device| reading(&device, 1)).collect();
    wall.post("readings", lines.join("\n")).expect(200);
}

#[test]
fn tiles_keep_their_order_with_alarmed_and_then_silent_devices_first() {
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
    assert_eq!(column(&data["items"], "device"), json!(["hot", "zombie", "room-9", "room-10"]));
    assert_eq!(column(&data["items"], "silent"), json!([false, true, false, false]));
    let hot = &data["items"][0];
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
    let mut socket = wall.socket("?panels=devices");
    let mut shown = BTreeSet::new();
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
    let (redis, wall) = Keywall::with_redis(
        "forget_devices_after = '3s'\npanels.devices.silent_after = '2s'\ndevices.rare.silent_after = '1h'",
    );
    wall.post("readings", reading("a", 1)).expect(200);
    wall.post("readings", reading("rare", 1)).expect(200);
    let tiles = || ["device", "silent"].map(|field| column(&wall.data("devices")["items"], field));
    settles_on([json!(["a", "rare"]), json!([true, false])], tiles);
    settles_on([json!(["rare"]), json!([false])], tiles);
    wall.delete("devices/rare").expect(204);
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

#[test]
fn groups_and_wildcards_pick_devices_and_the_most_specific_limit_wins() {
    let config = r#"
        metrics.temperature.warn_above = 40
        groups."Building A" = { devices = ["TH-A*", "door"], metrics.temperature.warn_above = 28 }
        devices."TH-A2".metrics.temperature.warn_above = 35
        devices."TH-B*".name = "Annex"
        panels.tiles = { kind = "devices", where.group = "building a" }
        panels.feed = { kind = "readings", where.group = "Building A" }
        panels.online = { kind = "bars", from = "devices", by = "group", reduce = "avg", where.group = "*" }"#;
    let (_redis, wall) = Keywall::with_redis(config);
    let readings = json!([
        { "device": "TH-A1", "metric": "AM2301.Temperature", "value": 30 },
        { "device": "th-a2", "metric": "Temperature", "value": 31 },
        { "device": "TH-A3", "metric": "temperature", "value": 20 },
        { "device": "TH-B1", "metric": "temperature", "value": 32 },
    ]);
    wall.post("readings", readings).expect(200);
    settles_on(json!(["TH-A1", "door", "th-a2", "TH-A3"]), || {
        column(&wall.data("tiles")["items"], "device")
    });
    let tiles = wall.data("tiles");
    assert_eq!(json!([tiles["alarmed"], tiles["silent"], tiles["reporting"]]), json!([1, 1, 3]));
    assert_eq!(tiles["items"][1]["seen_at"], Json::Null);
    settles_on(json!([20, 31, 30]), || column(&wall.data("feed")["items"], "value"));
    settles_on(json!([0.75]), || column(&wall.data("online")["items"], "value"));
}

#[test]
fn a_metric_that_stops_shows_its_age_loses_its_alarm_and_leaves_the_sum() {
    let config = r#"
        panels.devices.silent_after = "2s"
        metrics.kw.warn_above = 50
        devices.door.silent_after = "never"
        panels.power = { kind = "stat", from = "devices", metric = "KW", reduce = "sum" }"#;
    let (_redis, wall) = Keywall::with_redis(config);
    let all =
        r#"[{"device":"a","kw":60,"v":230},{"device":"b","kw":5},{"device":"door","open":1}]"#;
    let power = || ["value", "lacking"].map(|field| wall.data("power")[field].take());
    let is_back = || {
        wall.post("readings", all).expect(200);
        (power(), wall.data("devices")["alarmed"].take())
    };
    settles_on(([json!(65), Json::Null], json!(1)), is_back);

    settles_on([json!(5), json!(1)], || {
        wall.post("readings", r#"[{"device":"a","v":230},{"device":"b","kw":5}]"#).expect(200);
        power()
    });
    let tiles = wait_for("the alarm's end", || {
        wall.post("readings", r#"[{"device":"a","v":230},{"device":"b","kw":5}]"#).expect(200);
        Some(wall.data("devices")).filter(|data| data["alarmed"] == 0 && data["reporting"] == 3)
    });
    let metrics = &tiles["items"][0]["metrics"];
    assert_eq!(column(metrics, "metric"), json!(["v", "kw"]));
    assert_eq!(column(metrics, "silent"), json!([null, true]));
    assert!(
        metrics[1]["seen_at"].as_i64().unwrap() + 1500 < metrics[0]["seen_at"].as_i64().unwrap()
    );
    settles_on(([json!(65), Json::Null], json!(1)), is_back);
}

#[test]
fn a_filtered_metric_loses_its_alarm() {
    let (_redis, wall) = Keywall::with_redis("metrics.t.warn_above = 30");
    wall.post("readings", r#"{"device":"a","t":31,"h":5}"#).expect(200);
    settles_on(json!(1), || wall.data("devices")["alarmed"].take());
    wall.save_config("metrics.t.warn_above = 30\nfilter.exclude = ['t']");
    settles_on(json!(0), || wall.data("devices")["alarmed"].take());
    assert_eq!(column(&wall.data("devices")["items"][0]["metrics"], "metric"), json!(["h"]));
}

#[test]
fn a_deleted_device_goes_from_every_instance_until_it_reports_again() {
    let (redis, first) = Keywall::with_redis("");
    let second = Keywall::on(&redis.url()).start();
    let shown = || [&first, &second].map(|wall| column(&wall.data("devices")["items"], "device"));
    report(&first, ["a", "楼/1 号"].map(String::from).into_iter());
    settles_on([(); 2].map(|()| json!(["a", "楼/1 号"])), shown);
    second.delete("devices/%E6%A5%BC%2F1%20%E5%8F%B7").expect(204);
    settles_on([(); 2].map(|()| json!(["a"])), shown);
    first.delete("devices/%E6%A5%BC%2F1%20%E5%8F%B7").expect(404);
    report(&first, ["楼/1 号".to_owned()].into_iter());
    settles_on([(); 2].map(|()| json!(["a", "楼/1 号"])), shown);
}

#[test]
fn a_lost_broker_is_not_blamed_on_the_devices() {
    let config = r#"
        panels.devices.silent_after = "3s"
        panels.online = { kind = "stat", from = "devices", reduce = "sum" }"#;
    let mut broker = Broker::start();
    let redis = Redis::start();
    let mut wall =
        Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(config).start();
    let http = wall.http.clone();
    wall.process.wait_for_log("subscribed");
    let counts = || ["reporting", "silent", "unheard"].map(|n| http.data("devices")[n].as_i64());
    wall.post("readings", reading("posts", 1)).expect(200);
    broker.publish("a", format!("[{},{}]", reading("a", 1), reading("b", 1)));
    wall.socket("").until(|message| message["data"]["reporting"] == 3);
    broker.process.kill();
    settles_on([0, 1, 2].map(Some), counts);
    let cut_off = wall.wait_for_state("online", "stale");
    let seen = column(&wall.data("devices")["items"], "seen_at");
    assert_eq!(cut_off["cause"], "broker");
    assert!(seen.as_array().unwrap().contains(&cut_off["read_at"]), "{cut_off} {seen}");

    wall.restart();
    let stale = wall.socket("?panels=online").until(|message| message["cause"] == "broker");
    assert!(stale["read_at"].is_i64() && stale["data"]["value"] == 0, "{stale}");

    broker.restart();
    let back = wall.socket("?panels=online").until(|message| message["state"] == "live");
    assert!(back["data"]["lacking"] == 2 || counts()[2] == Some(0), "{back}");
    settles_on([1, 2, 0].map(Some), || {
        broker.publish("a", reading("a", 1));
        counts()
    });
    settles_on(json!(1), || wall.data("online")["value"].take());
}

#[test]
fn settings_that_could_do_nothing_are_refused() {
    for (config, cause) in [
        ("metrics.t = { warn_above = 5, warn_below = 30 }", "warn_below"),
        ("panels.devices.where.floor = 1", "no field `floor`"),
        ("panels.p = { kind = 'stat', key = 'k', metric = 'kw' }", "devices"),
    ] {
        let (code, _, error) = run(&["serve", "--listen", "0"], config, "");
        assert_ne!(code, 0, "{config}");
        assert_has(error, cause);
    }
}

#[test]
fn totals_follow_each_group_and_a_mistyped_one_has_none() {
    let config = r#"
        groups = { All.devices = "*", East.devices = ["e1", "e2"] }
        metrics.phone.format = "mask"
        panels.devices = { where.id = "w", metrics = ["phone"] }
        panels.groups = { kind = "bars", from = "devices", metric = "kw", by = "group", reduce = "sum" }
        panels.typo = { kind = "stat", from = "devices", metric = "kw", reduce = "sum", where.group = "Eats" }"#;
    let (redis, wall) = Keywall::with_redis(config);
    let all = r#"[{"device":"e1","kw":1},{"device":"e2","kw":2},{"device":"w","kw":4,"phone":1381234567}]"#;
    wall.post("readings", all).expect(200);
    let bars = || ["label", "value"].map(|field| column(&wall.data("groups")["items"], field));
    settles_on([json!(["All", "East"]), json!([7, 3])], bars);
    assert_eq!(wall.data("typo")["value"], Json::Null);
    assert_has(run(&["doctor", "--redis", &redis.url()], config, "").1, "`where` names no device");
    let tile =
        wait_for("the tile", || Some(wall.data("devices")).filter(|data| data["reporting"] == 1));
    assert!(!tile.to_string().contains("1381234567"), "{tile}");
}

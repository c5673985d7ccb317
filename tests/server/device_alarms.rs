//! Devices' alarms that must be neither missed nor false.

use crate::alarms::{banner_has, ended_are, open_are};
use crate::support::*;

const DETECTORS: &str = r#"
    metrics.smoke.states = { "火警".level = "critical", "故障".level = "critical", "正常" = {} }
    metrics.t = { warn_above = 30, critical_above = 80 }
"#;

fn say(wall: &Http, device: &str, state: &str) {
    wall.post("readings", json!({ "device": device, "metric": "smoke", "value": state }))
        .expect(200);
}

fn open(wall: &Http) -> Vec<Json> {
    serde_json::from_value(wall.get("alarms").json()["items"].take()).unwrap()
}

fn act_on(wall: &Http, alarm: &Json, action: &str) -> Answer {
    wall.post(&format!("alarms/{}/{action}", alarm["id"].as_str().unwrap()), "")
}

#[test]
fn a_fire_stays_until_its_device_says_otherwise_or_a_person_ends_it() {
    let (_redis, mut wall) =
        Keywall::with_redis(&format!("{DETECTORS}panels.devices.silent_after = '1s'"));
    say(&wall, "a", "火警");
    wall.post("readings", reading("melted", 99)).expect(200);
    let critical = |wall: &Http| {
        wall.post("readings", json!({ "device": "a", "battery": 90 })).expect(200);
        let mut found = open(wall);
        found.retain(|alarm| alarm["level"] == "critical");
        found.sort_by_key(|alarm| alarm["subject"].to_string());
        Json::from(found)
    };
    settles_on(json!([true, true]), || column(&critical(&wall), "unconfirmed"));
    let before = critical(&wall);
    wall.restart();
    settles_on(before.clone(), || critical(&wall));
    banner_has(&wall, 2);
    settles_on(json!(2), || wall.data("devices")["alarmed"].take());

    act_on(&wall, &before[1], "end").expect(204);
    banner_has(&wall, 1);
    say(&wall, "a", "正常");
    banner_has(&wall, 0);
    let mut ended = wall.get("alarms/history?size=100").json()["items"].take();
    ended.as_array_mut().unwrap().retain(|alarm| alarm["kind"] == "metric");
    assert_eq!(column(&ended, "ending"), json!(["normal", "dismissed"]));
    act_on(&wall, &before[1], "end").refuses(404, "no open alarm");
    wall.post("readings", reading("melted", 99)).expect(200);
    banner_has(&wall, 1);
}

#[test]
fn a_fire_after_an_acknowledged_fault_is_an_alarm_of_its_own() {
    let (_redis, wall) = Keywall::with_redis(DETECTORS);
    say(&wall, "a", "故障");
    act_on(&wall, &open_are(&wall, &["metric a critical"])[0], "ack").expect(204);
    banner_has(&wall, 0);
    say(&wall, "a", "火警");
    banner_has(&wall, 1);
    // So many that most are dropped before the save.
    let states = [&["故障"; 40][..], &["火警"], &["故障"; 40], &["正常"]].concat();
    let readings =
        states.iter().map(|state| json!({ "device": "a", "metric": "smoke", "value": state }));
    wall.post("readings", Json::from_iter(readings)).expect(200);
    let changed = "metric a critical changed";
    let ended = ended_are(&wall, &["metric a critical normal", changed, changed, changed, changed]);
    assert_eq!(column(&ended, "text"), json!(["故障", "火警", "故障", "火警", "故障"]));
}

#[test]
fn a_devices_own_states_add_to_the_general_ones() {
    let own = r#"
        devices.added.metrics.smoke.states."自检".name = "Test"
        devices.renamed.metrics.smoke.states."火警".name = "Fire"
        devices.excused.metrics.smoke.states."火警".level = "normal""#;
    let (_redis, wall) = Keywall::with_redis(&format!("{DETECTORS}{own}"));
    say(&wall, "excused", "火警");
    say(&wall, "added", "火警");
    open_are(&wall, &["metric added critical"]);
    say(&wall, "renamed", "火警");
    let open = open_are(&wall, &["metric renamed critical", "metric added critical"]);
    assert_eq!(open[0]["text"], "Fire");
}

#[test]
fn a_device_whose_clock_steps_back_is_still_judged() {
    let (_redis, wall) = Keywall::with_redis(DETECTORS);
    let report = |value: i64, behind_ms: i64| {
        wall.post("readings", json!({ "device": "a", "t": value, "ts": now_ms() - behind_ms }))
            .expect(200);
    };
    report(20, 0);
    settles_on(json!(1), || wall.data("devices")["reporting"].take());
    report(99, 120_000);
    open_are(&wall, &["metric a critical"]);
    settles_on(0, || {
        report(21, 240_000);
        open(&wall).len()
    });
}

#[test]
fn a_second_fire_on_a_clock_that_stepped_back_is_announced() {
    let (_redis, wall) = Keywall::with_redis(DETECTORS);
    let report = |state: &str, behind_ms: i64| {
        let ts = now_ms() - behind_ms;
        wall.post("readings", json!({ "device": "a", "smoke": state, "ts": ts })).expect(200);
    };
    report("火警", 0);
    act_on(&wall, &open_are(&wall, &["metric a critical"])[0], "ack").expect(204);
    report("正常", 120_000);
    settles_on(json!(true), || json!(open(&wall))[0]["unconfirmed"].clone());
    wait_until("a new alarm", || {
        report("火警", 120_000);
        open(&wall).iter().any(|alarm| alarm["acknowledged"] == false)
    });
    ended_are(&wall, &["metric a critical normal"]);
}

#[test]
fn a_value_that_cannot_be_judged_ends_no_fire() {
    let (_redis, wall) = Keywall::with_redis(DETECTORS);
    let report = |metric: &str, value: &Json| {
        wall.post("readings", json!({ "device": metric, "metric": metric, "value": value }))
            .expect(200);
    };
    for (metric, bad, unjudged, good) in [
        ("t", json!(99), json!(["Err", "OL"]), json!(20)),
        ("smoke", json!("火警！"), json!(["N/A", "离线", "自检", 1]), json!("正常")),
    ] {
        report(metric, &bad);
        let id = wait_for("its alarm", || open(&wall).pop())["id"].take();
        for value in unjudged.as_array().unwrap() {
            report(metric, value);
            settles_on(json!([value, true, "critical"]), || {
                let shown = wall.data("devices")["items"][0]["metrics"][0].clone();
                json!([shown["value"], shown["unjudged"], shown["level"]])
            });
            settles_on(json!([[id, bad, true]]), || {
                let told =
                    |alarm: &Json| json!([alarm["id"], alarm["value"], alarm["unconfirmed"]]);
                open(&wall).iter().map(told).collect::<Json>()
            });
        }
        report(metric, &good);
        open_are(&wall, &[]);
    }
    ended_are(&wall, &["metric smoke critical normal", "metric t critical normal"]);
}

#[test]
fn a_fire_that_is_reported_anew_after_its_value_stopped_is_announced_again() {
    let config = format!("{DETECTORS}panels.devices.silent_after = '1s'");
    let (redis, wall) = Keywall::with_redis(&config);
    say(&wall, "a", "火警");
    act_on(&wall, &open_are(&wall, &["metric a critical"])[0], "ack").expect(204);
    wait_until("the lapse", || {
        wall.post("readings", json!({ "device": "a", "battery": 90 })).expect(200);
        let stored = redis.ask::<Vec<String>>("HVALS keywall:alarms:{keywall.alarms}:open");
        stored.concat().contains(r#""is_lapsed":true"#)
    });
    wait_until("its tile to miss the value", || {
        wall.post("readings", json!({ "device": "a", "battery": 90 })).expect(200);
        wall.data("devices")["items"][0]["metrics"][0]["missed"] == true
    });
    banner_has(&wall, 0);
    wait_until("a new alarm", || {
        say(&wall, "a", "火警");
        open(&wall).iter().any(|alarm| alarm["kind"] == "metric" && alarm["acknowledged"] == false)
    });
}

#[test]
fn a_fire_that_a_panels_states_raise_outlasts_silence_too() {
    let config = r#"
        panels.devices.silent_after = "1s"
        [panels.detectors]
        kind = "table"
        from = "devices"
        metric = "smoke"
        columns = ["name", { field = "value", states."火警".level = "critical" }]"#;
    let (redis, wall) = Keywall::with_redis(config);
    wait_until("its alarm", || {
        say(&wall, "a", "火警");
        open(&wall).iter().any(|alarm| alarm["kind"] == "panel")
    });
    wait_until("the lapse", || {
        let stored = redis.ask::<Vec<String>>("HVALS keywall:alarms:{keywall.alarms}:open");
        stored.concat().contains(r#""is_lapsed":true"#)
    });
    let fire = &open_are(&wall, &["panel detectors critical", "silent a warning"])[0];
    assert_eq!(fire["unconfirmed"], true);
    act_on(&wall, fire, "end").expect(204);
    ended_are(&wall, &["panel detectors critical dismissed"]);
    open_are(&wall, &["silent a warning"]);
}

#[test]
fn a_mute_of_warnings_lets_a_fire_through() {
    let (_redis, wall) = Keywall::with_redis(DETECTORS);
    wall.put("mutes/devices/a", json!({ "for": "1h", "level": "warning" })).expect(200);
    wall.post("readings", reading("a", 40)).expect(200);
    assert_eq!(open_are(&wall, &["metric a warning"])[0]["muted"], true);
    say(&wall, "a", "火警");
    banner_has(&wall, 1);
}

#[test]
fn throw_away_ids_keep_out_no_sensor_and_no_alarm() {
    let config = format!("{DETECTORS}limits.devices = 600\ndevices.'junk*'.silent_after = '3s'");
    let (_redis, wall) = Keywall::with_redis(&config);
    let junk = (0..700).map(|n| reading(&format!("junk{n}"), 1) + "\n");
    wall.post("readings", String::from_iter(junk)).expect(200);
    settles_on(json!(600), || wall.data("devices")["reporting"].take());
    wall.post("readings", reading("warm", 40)).expect(200);
    wait_until("its alarm", || open(&wall).iter().any(|alarm| alarm["subject"] == "warm"));

    // 500 silences, the alarm that says that there are more, and the real one before them.
    settles_on(502, || open(&wall).len());
    assert_eq!(column(&json!(open(&wall)[..3]), "kind"), json!(["overflow", "metric", "silent"]));
    wall.post("readings", reading("calm", 20)).expect(200);
    settles_on(json!([2, 598]), || {
        let data = wall.data("devices");
        json!([data["reporting"], data["silent"]])
    });
}

#[test]
fn a_frozen_keywall_blames_no_device_and_ends_no_alarm() {
    let (_redis, wall) =
        Keywall::with_redis(&format!("{DETECTORS}panels.devices.silent_after = '4s'"));
    let started = now_ms();
    let report = |devices: usize| {
        let lines =
            (0..devices).map(|n| reading(&format!("d{n}"), if n == 1 { 40 } else { 20 }) + "\n");
        wall.post("readings", String::from_iter(lines)).expect(200);
        say(&wall, "d0", "火警");
    };
    let counts = || {
        let data = wall.data("devices");
        ["reporting", "silent", "unheard"].map(|count| data[count].as_i64().unwrap())
    };
    wait_until("the start's own grace to pass", || {
        report(30);
        now_ms() > started + 4000
    });
    let before = open_are(&wall, &["metric d0 critical", "metric d1 warning"]);
    act_on(&wall, &before[0], "ack").expect(204);
    report(30);
    let frozen_at = now_ms();
    wall.process.signal(Signal::STOP);
    wait_until("every device's time to run out", || now_ms() > frozen_at + 4500);
    wall.process.signal(Signal::CONT);
    settles_on([0, 0, 30], counts);

    // The one that does not come back is silent after all.
    settles_on([29, 1, 0], || {
        report(29);
        counts()
    });
    wait_until("its alarm", || {
        report(29);
        open(&wall).len() == 3
    });
    let after = open_are(&wall, &["metric d0 critical", "silent d29 warning", "metric d1 warning"]);
    assert_eq!(
        json!([after[0]["id"], after[0]["acknowledged"], after[2]["id"]]),
        json!([before[0]["id"], true, before[1]["id"]])
    );
    ended_are(&wall, &[]);
}

#[test]
fn only_short_lived_ids_are_forgotten_unasked() {
    let redis = Redis::start();
    let run_at = |time: &str, devices: &[&str]| {
        let clock = ShiftedClock::starting_at(time);
        let mut setup = Keywall::on(&redis.url()).config(DETECTORS);
        clock.apply_to(&mut setup.command);
        let mut wall = setup.start();
        for device in devices {
            say(&wall, device, if *device == "burnt" { "火警" } else { "正常" });
        }
        assert!(wall.process.stop().success());
    };
    run_at("2024-03-01T08:00:00Z", &["dead", "alive", "trial", "burnt"]);
    run_at("2024-03-01T09:00:00Z", &["dead", "alive"]);
    let rate = "panels.rate = { kind = 'stat', from = 'devices', reduce = 'avg' }";
    // Or it would wait a day for the clock's leap to prove right.
    let wall = Keywall::on(&redis.url())
        .args(&["--trust-clock"])
        .config(&format!("{DETECTORS}{rate}"))
        .start();
    settles_on(json!(["burnt", "alive", "dead"]), || {
        column(&wall.data("devices")["items"], "device")
    });
    say(&wall, "alive", "正常");
    wall.delete("devices/burnt").expect(204);
    settles_on(json!(0.5), || wall.data("rate")["value"].take());
    wall.delete("devices/dead").expect(204);
    settles_on(json!(1.0), || wall.data("rate")["value"].take());
}

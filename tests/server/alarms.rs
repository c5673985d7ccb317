//! What is an alarm, and when it starts and ends.

use std::collections::BTreeSet;

use crate::support::*;

const LIMITS: &str = "metrics.t = { unit = '°C', warn_above = 30, critical_above = 80 }\n";

fn told(items: &Json) -> Vec<String> {
    let parts = |alarm: &Json| {
        let parts = ["kind", "subject", "level", "ending"].map(|field| alarm[field].as_str());
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    };
    items.as_array().into_iter().flatten().map(parts).collect()
}

#[track_caller]
pub fn open_are(wall: &Http, expected: &[&str]) -> Json {
    let items = || wall.get("alarms").json()["items"].take();
    settles_on(Vec::from_iter(expected.iter().map(|text| text.to_string())), || told(&items()));
    items()
}

#[track_caller]
pub fn ended_are(wall: &Http, expected: &[&str]) -> Json {
    let items = || wall.get("alarms/history?size=100").json()["items"].take();
    settles_on(Vec::from_iter(expected.iter().map(|text| text.to_string())), || told(&items()));
    items()
}

fn post(wall: &Http, device: &str, values: &[i64]) {
    wall.post(
        "readings",
        String::from_iter(values.iter().map(|value| reading(device, *value) + "\n")),
    )
    .expect(200);
}

#[track_caller]
pub fn banner_has(wall: &Http, total: usize) {
    wall.socket("").until_status(|status| status["banner"]["total"] == total);
}

#[test]
fn a_spike_within_one_request_is_in_the_history_and_no_receiver_means_no_job() {
    let (redis, wall) = Keywall::with_redis(LIMITS);
    let calm = [20; 300];
    post(&wall, "a", &[&calm[..], &[90], &calm, &[40], &calm].concat());
    let ended = ended_are(&wall, &["metric a warning normal", "metric a critical normal"]);
    let spike = &ended[1];
    assert_eq!(
        json!([spike["metric"], spike["value"], spike["text"], spike["acknowledged"]]),
        json!(["t", 90, "90 °C", false])
    );
    assert!(spike["since"].as_i64() <= spike["until"].as_i64() && spike["id"] != ended[0]["id"]);
    open_are(&wall, &[]);
    assert_eq!(wall.get("alarms/history?page=2&size=1").json()["items"], json!([spike]));
    settles_on(Vec::<String>::new(), || redis.ask("KEYS *:swings"));
    assert_eq!(redis.ask::<Vec<String>>("KEYS *queue*"), [""; 0]);
}

#[test]
fn for_and_margin_stop_flapping_on_tiles_pins_and_alarms_alike() {
    let config = r#"
        metrics.t = { warn_above = 30, for = "2s", margin = 5 }
        panels.pins = { kind = "bars", from = "devices", metric = "t" }
        panels.count = { kind = "stat", from = "alarms", reduce = "count", warn_above = 0 }"#;
    let (_redis, wall) = Keywall::with_redis(config);
    let shown = || {
        json!([
            wall.data("devices")["alarmed"],
            wall.data("pins")["items"][0]["level"],
            wall.data("count")["value"]
        ])
    };
    let sent_at = now_ms();
    post(&wall, "a", &[90, 20, 90, 20, 31]);
    assert!(open_are(&wall, &["metric a warning"])[0]["since"].as_i64() >= Some(sent_at + 2000));
    settles_on(json!([1, "warning", 1]), shown);
    post(&wall, "a", &[29, 31, 26]);
    settles_on(json!(26), || wall.get("alarms").json()["items"][0]["value"].clone());
    assert_eq!(shown(), json!([1, "warning", 1]));
    post(&wall, "a", &[25]);
    settles_on(json!([0, null, 0]), shown);
    assert_eq!(ended_are(&wall, &["metric a warning normal"])[0]["value"], 31);
}

#[test]
fn a_changed_or_removed_limit_or_device_is_judged_again() {
    let (_redis, wall) = Keywall::with_redis("");
    post(&wall, "a", &[40]);
    post(&wall, "b", &[35]);
    wall.save_config(LIMITS);
    settles_on(2, || told(&wall.get("alarms").json()["items"]).len());
    wall.save_config("metrics.t.critical_above = 36");
    open_are(&wall, &["metric a critical"]);
    wall.save_config("devices.b.metrics.t.warn_below = 50");
    open_are(&wall, &["metric b warning"]);
    wall.save_config("metrics.t.warn_below = 36");
    wall.delete("devices/b").expect(204);
    wall.save_config("");
    ended_are(
        &wall,
        &["metric b warning removed", "metric a critical removed", "metric b warning normal"],
    );
}

#[test]
fn acknowledging_quiets_the_banner_until_the_alarm_is_raised_again() {
    let (_redis, mut wall) = Keywall::with_redis(LIMITS);
    post(&wall, "a", &[90]);
    banner_has(&wall, 1);
    let id = open_are(&wall, &["metric a critical"])[0]["id"].as_str().unwrap().to_owned();
    wall.post(&format!("alarms/{id}/ack"), "").expect(204);
    assert_eq!(wall.get("alarms").json()["items"][0]["acknowledged"], true);
    wall.restart();
    banner_has(&wall, 0);
    post(&wall, "a", &[40, 95]);
    banner_has(&wall, 1);
    assert_eq!(open_are(&wall, &["metric a critical"])[0]["id"], id);
    post(&wall, "a", &[20]);
    ended_are(&wall, &["metric a critical normal"]);
    wall.post(&format!("alarms/{id}/ack"), "").refuses(404, "no open alarm");
}

#[test]
fn a_muted_alarm_is_listed_and_is_sent_only_if_it_outlasts_the_mute() {
    let robot = Robot::start();
    let (_redis, wall) = Keywall::with_redis(&format!(
        "{LIMITS}groups.'A 栋'.devices = 'g*'{}",
        robot.table("json")
    ));
    wall.put("mutes/groups/a%20%E6%A0%8B", json!({ "for": "1h" })).expect(200);
    wall.put("mutes/groups/B", json!({ "for": "1h" })).refuses(404, "no group");
    wall.put("mutes/devices/D", json!({ "for": 5 })).refuses(400, "duration");
    post(&wall, "g1", &[90, 20]);
    post(&wall, "g2", &[90]);
    assert_eq!(open_are(&wall, &["metric g2 critical"])[0]["muted"], true);
    banner_has(&wall, 0);
    let until = wall.put("mutes/devices/D", json!({ "for": "3s" })).expect(200)["until"].as_i64();
    post(&wall, "d", &[40]);
    settles_on(vec!["raised d warning".to_owned()], || robot.story());
    assert!(Some(now_ms()) >= until);
    assert_eq!(column(&wall.get("mutes").json()["items"], "group"), json!(["A 栋"]));
    wall.delete("mutes/groups/A%20%E6%A0%8B").expect(204);
    banner_has(&wall, 1);
    settles_on(["raised d warning", "raised g2 critical"].map(String::from).to_vec(), || {
        robot.story()
    });
}

#[test]
fn a_panels_limit_is_an_alarm_on_no_screen_and_holds_through_a_restart() {
    let config = r#"
        screens.s.areas = ["alarms"]
        panels.load = { kind = "stat", title = "Load", key = "kw", warn_above = 100, margin = 10, for = "1s" }
        panels.calls = { kind = "table", key = "calls", columns = [{ field = "name", format = "mask" }, { field = "value", critical_above = 5 }] }"#;
    let (redis, mut wall) = Keywall::with_redis(config);
    redis.run("SET kw 120");
    redis.run("HSET calls 13812345678 9 13900000000 1");
    let open = open_are(&wall, &["panel calls critical", "panel load warning"]);
    assert_eq!(json!([open[0]["metric"], open[1]["name"]]), json!(["138****5678 value", "Load"]));
    redis.run("SET kw 95");
    wall.process.stop();
    wall.restart();
    redis.run("HSET calls 13812345678 2");
    assert_eq!(open_are(&wall, &["panel load warning"])[0]["id"], open[1]["id"]);
    redis.run("SET kw text");
    settles_on(json!(true), || wall.get("alarms").json()["items"][0]["unconfirmed"].clone());
    redis.run("SET kw 90");
    ended_are(&wall, &["panel load warning normal", "panel calls critical normal"]);
    settles_on(json!(["load", "calls"]), || column(&wall.data("alarms")["items"], "subject"));
}

#[test]
fn silence_is_an_alarm_and_a_lost_broker_or_connection_is_one_for_all() {
    let mut broker = Broker::start();
    let redis = Redis::start();
    let mut other = Redis::start();
    let config = format!(
        "{LIMITS}panels.devices.silent_after = '3s'\nconnections.app.url = '{}'",
        other.url()
    );
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(&config).start();
    wall.process.wait_for_log("subscribed");
    post(&wall, "posts", &[40]);
    open_are(&wall, &["silent posts warning"]);
    ended_are(&wall, &["metric posts warning silent"]);
    wall.delete("devices/posts").expect(204);

    let report = |broker: &Broker| {
        broker.publish("a", format!("[{},{}]", reading("a", 40), reading("b", 1)))
    };
    report(&broker);
    open_are(&wall, &["metric a warning"]);
    broker.process.kill();
    open_are(&wall, &["broker mqtt critical", "metric a warning"]);
    other.process.kill();
    open_are(&wall, &["connection app critical", "broker mqtt critical", "metric a warning"]);
    other.restart();
    broker.restart();
    wait_until("the links to be back", || {
        report(&broker);
        told(&wall.get("alarms").json()["items"]) == ["metric a warning"]
    });
    let ended = told(&wall.get("alarms/history").json()["items"]);
    assert_eq!(ended.iter().filter(|alarm| alarm.starts_with("silent")).count(), 1, "{ended:?}");
}

#[test]
fn a_restart_blames_no_device_and_raises_nothing_again() {
    let robot = Robot::start();
    let config = format!("{LIMITS}panels.devices.silent_after = '4s'{}", robot.table("json"));
    let (_redis, mut wall) = Keywall::with_redis(&config);
    let sent_at = now_ms();
    post(&wall, "a", &[90]);
    wait_until("the message", || robot.story().len() == 1);
    wall.process.stop();
    wait_until("the device's time to run out", || now_ms() > sent_at + 4500);
    wall.restart();
    post(&wall, "a", &[91, 20]);
    settles_on(["raised a critical", "cleared a critical"].map(String::from).to_vec(), || {
        robot.story()
    });
    ended_are(&wall, &["metric a critical normal"]);
}

#[test]
fn a_display_that_is_gone_is_an_alarm_until_it_is_back_or_forgotten() {
    let (redis, wall) = Keywall::with_redis("");
    let at = now_ms() - 60_000;
    for name in ["hall", "laptop"] {
        let display = json!({ "name": name, "address": "", "connected_at": at, "seen_at": at });
        redis.send(&["HSET", "keywall:{displays}:state", name, &display.to_string()]);
        redis.run(&format!("ZADD keywall:{{displays}}:seen {at} {name}"));
    }
    open_are(&wall, &["display hall warning", "display laptop warning"]);
    wall.delete("displays/laptop").expect(204);
    open_are(&wall, &["display hall warning"]);
    let _socket = wall.socket("?name=hall");
    ended_are(&wall, &["display hall warning normal", "display laptop warning removed"]);
}

#[test]
fn instances_on_a_cluster_make_each_transition_once() {
    let nodes = start_cluster();
    let robot = Robot::start();
    let config = format!(
        "{LIMITS}panels.load = {{ kind = 'stat', list = 'load', field = 'kw', warn_above = 1 }}{}",
        robot.table("json")
    );
    let start = || Keywall::on(&nodes[0].url()).config(&config).start();
    let mut walls = [start(), start(), start()];
    let mut story = Vec::new();
    for round in 0..4 {
        for (value, state) in [(90, "raised"), (0, "cleared")] {
            post(&walls[round % 3], "a", &[value]);
            story.push(format!("{state} a critical"));
            settles_on(story.clone(), || robot.story());
            walls[(round + 1) % 3].put("lists/load", json!([{ "kw": value }])).expect(204);
            story.push(format!("{state} load warning"));
            settles_on(story.clone(), || robot.story());
        }
        walls[round % 3].process.stop();
        walls[round % 3].restart();
    }
    assert_eq!(walls[0].get("alarms/history").json()["total"], 8);
}

#[test]
fn alarms_show_while_redis_takes_no_writes_and_are_stored_afterwards() {
    let (redis, wall) =
        Keywall::with_redis("panels.load = { kind = 'stat', key = 'kw', critical_above = 1 }");
    let deny = |rights: &str| redis.run(&format!("ACL SETUSER default {rights}"));
    deny("-evalsha -eval");
    redis.run("SET kw 5");
    banner_has(&wall, 1);
    let id = open_are(&wall, &["panel load critical"])[0]["id"].as_str().unwrap().to_owned();
    assert_ne!(wall.post(&format!("alarms/{id}/ack"), "").status, 204);
    deny("+@all");
    settles_on(1, || redis.ask::<usize>("HLEN keywall:alarms:{keywall.alarms}:open"));
    redis.run("SET kw 0");
    ended_are(&wall, &["panel load critical normal"]);
}

#[test]
fn a_value_that_goes_missing_has_not_recovered_and_a_rebuilt_key_ends_nothing() {
    let config = r#"
        panels.rank = { kind = "bars", key = "rank", critical_above = 100 }
        panels.load = { kind = "stat", key = "kw", warn_above = 100 }
        panels.colours = { kind = "bars", key = "rank", warn_above = 0, alarms = false }"#;
    let (redis, wall) = Keywall::with_redis(config);
    redis.run("ZADD rank 150 a 1 b");
    redis.run("SET kw 120");
    let ids = column(&open_are(&wall, &["panel rank critical", "panel load warning"]), "id");
    redis.run("DEL rank");
    settles_on(json!([]), || wall.data("rank")["items"].take());
    redis.run("ZADD rank 150 a 1 b");
    redis.run("DEL kw");
    ended_are(&wall, &["panel load warning silent"]);
    assert_eq!(open_are(&wall, &["panel rank critical"])[0]["id"], ids[0]);
    redis.run("ZREM rank a");
    ended_are(&wall, &["panel rank critical removed", "panel load warning silent"]);
}

#[test]
fn of_namesakes_the_worst_counts_but_in_a_stream_the_newest() {
    let columns = "columns = ['room', { field = 't', warn_above = 30, critical_above = 50 }]";
    let config = format!(
        "panels.list = {{ kind = 'table', key = 'l', {columns} }}\npanels.log = {{ kind = 'table', key = 'x', {columns} }}"
    );
    let (redis, wall) = Keywall::with_redis(&config);
    redis.send(&["RPUSH", "l", r#"{"room":"A","t":90}"#, r#"{"room":"A","t":35}"#]);
    ["XADD x * room A t 40", "XADD x * room A t 41", "XADD x * room B t 1"]
        .iter()
        .for_each(|line| redis.run(line));
    assert_eq!(open_are(&wall, &["panel list critical", "panel log warning"])[1]["metric"], "A t");
    redis.run("XADD x * room A t 20");
    ended_are(&wall, &["panel log warning normal"]);
}

#[test]
fn a_panel_over_devices_repeats_no_alarm_and_blames_no_device_for_a_restart() {
    let config = r#"
        panels.devices.silent_after = "4s"
        metrics.t.critical_above = 50
        panels.pins = { kind = "bars", from = "devices", metric = "t", critical_above = 50 }
        panels.rate = { kind = "stat", from = "devices", reduce = "avg", warn_below = 0.5 }"#;
    let (_redis, mut wall) = Keywall::with_redis(config);
    let sent_at = now_ms();
    post(&wall, "a", &[90]);
    open_are(&wall, &["metric a critical"]);
    wall.process.stop();
    wait_until("the device's time to run out", || now_ms() > sent_at + 4500);
    wall.restart();
    settles_on(json!("warning"), || wall.data("rate")["level"].clone());
    settles_on(json!([true]), || column(&wall.get("alarms").json()["items"], "unconfirmed"));
    post(&wall, "a", &[20]);
    ended_are(&wall, &["metric a critical normal"]);
    settles_on(
        BTreeSet::from(["panel rate warning".to_owned(), "silent a warning".into()]),
        || BTreeSet::from_iter(told(&wall.get("alarms").json()["items"])),
    );
}

#[test]
fn a_full_redis_ends_no_alarm_and_an_emptied_one_orphans_none() {
    let robot = Robot::start();
    let broker = Broker::start();
    let redis = Redis::start();
    let config = format!(
        "{LIMITS}limits.queues = 1\nqueues.mail = {{}}\npanels.devices.silent_after = '3s'{}",
        robot.table("json")
    );
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(&config).start();
    wall.process.wait_for_log("subscribed");
    let while_reporting = |holds: &dyn Fn(&Json) -> bool| {
        wait_until("the alarms", || {
            broker.publish("a", reading("a", 90));
            holds(&wall.get("alarms").json()["items"])
        });
    };
    wall.put("mutes/devices/b", json!({ "for": "1h" })).expect(200);
    while_reporting(&|_| robot.story().len() == 1);
    redis.run("CONFIG SET maxmemory 1");
    while_reporting(&|open| {
        told(open) == ["redis redis critical", "metric a critical"]
            && open[1]["unconfirmed"] == true
    });
    redis.run("CONFIG SET maxmemory 0");
    while_reporting(&|open| told(open) == ["metric a critical"] && robot.story().len() == 3);
    redis.run("CONFIG SET maxmemory 1");
    while_reporting(&|open| told(open).len() == 2);
    redis.run("FLUSHALL");
    redis.run("CONFIG SET maxmemory 0");
    let id = robot.events()[0]["alarm"]["id"].take();
    wait_until("its end", || {
        wall.post("readings", reading("a", 20));
        robot.events().iter().any(|event| event["state"] == "cleared" && event["alarm"]["id"] == id)
    });
    assert_eq!(column(&wall.get("mutes").json()["items"], "device"), json!(["b"]));
}

#[test]
fn a_device_that_has_yet_to_report_holds_back_no_alarm_of_others() {
    let config = r#"
        devices.spare.name = "Spare"
        panels.bar = { kind = "stat", from = "devices", metric = "t", reduce = "sum", critical_below = 2 }"#;
    let (redis, wall) = Keywall::with_redis(config);
    post(&wall, "a", &[1]);
    let id = open_are(&wall, &["panel bar critical"])[0]["id"].clone();
    redis.run("FLUSHALL");
    assert_eq!(ended_are(&wall, &["panel bar critical silent"])[0]["id"], id);
}

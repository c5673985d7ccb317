//! When a reading came, through outages and wrong clocks.

use std::io::{Read, Write};
use std::time::Duration;

use crate::support::*;

fn start(broker: &Broker, redis_url: &str) -> Keywall {
    let wall = Keywall::on(redis_url).args(&["--mqtt", &broker.url()]).start();
    wall.process.wait_for_log("subscribed");
    wall
}

fn stored(redis: &Redis, key: &str) -> Json {
    let items: Vec<String> = redis.try_send(&["LRANGE", key, "0", "-1"]).unwrap_or_default();
    items.iter().map(|item| serde_json::from_str::<Json>(item).unwrap()).collect()
}

/// Whether Redis holds a note of unacknowledged messages.
fn has_note(redis: &Redis) -> bool {
    !redis.ask::<Vec<String>>("KEYS keywall:{readings}:writer:mqtt-*").is_empty()
}

fn lines(values: std::ops::RangeInclusive<i64>) -> String {
    values.map(|value| reading(&format!("d{value}"), value) + "\n").collect()
}

#[test]
fn a_reading_is_stored_once_however_often_its_write_is_retried() {
    let broker = Broker::start();
    let redis = Redis::start();
    let relay = Relay::to(redis.port);
    let wall = start(&broker, &relay.url());
    broker.publish("a", reading("a", 1));
    wall.socket("").until_values(json!([1]));
    relay.set(Fault::LoseReplyTo("\"value\":2"));
    broker.publish("a", reading("a", 2));
    wait_until("three tries", || relay.lost_replies() >= 3);
    relay.set(Fault::None);
    broker.publish("a", reading("a", 2));
    broker.publish("a", reading("a", 3));
    settles_on(json!([3, 2, 2, 1]), || column(&stored(&redis, "keywall:{readings}"), "value"));
}

#[test]
fn readings_keep_their_arrival_through_an_outage_and_the_broker_stays_watched() {
    let broker = Broker::start();
    let mut redis = Redis::durable();
    let wall = start(&broker, &redis.url());
    redis.process.kill();
    wall.wait_for_state("readings", "stale");
    broker.publish_with(&["-l"], "a", lines(1..=200));
    broker.publish("marker", "{broken");
    settles_on(1, || wall.metric("messages_rejected_total"));
    let all_read_at = now_ms();

    // The broker sends again what was not acknowledged, and that must not count twice.
    broker.process.signal(Signal::STOP);
    wall.socket("").until_status(|status| status["mqtt"]["state"] == "down");
    broker.process.signal(Signal::CONT);
    wall.socket("").until_status(|status| status["mqtt"]["state"] == "up");
    redis.restart();
    settles_on(json!(200), || wall.data("devices")["reporting"].take());
    let shown = wall.socket("").until_values((191..=200).rev().collect());
    let tiles = wall.data("devices")["items"].take();
    let times = [column(&shown["data"]["items"], "ts"), column(&tiles, "seen_at")];
    for time in times.iter().flat_map(|times| times.as_array().unwrap()) {
        assert!(time.as_i64().unwrap() <= all_read_at, "{time} is after {all_read_at}");
    }
    assert_eq!(wall.metric("readings_accepted_total"), 200);
}

#[test]
fn a_sessions_backlog_is_late_and_what_follows_is_not() {
    let broker = Broker::start();
    let redis = Redis::start();
    let mut wall = start(&broker, &redis.url());
    wall.process.stop();
    // One device, so that its tile is not on a page that turns.
    let backlog: String = (1..=95).map(|value| reading("d1", value) + "\n").collect();
    broker.publish_with(&["-l"], "a", backlog);
    broker.publish("a", r#"{"device":"timed","metric":"t","value":96,"ts":1700000000000}"#);
    wall.restart();
    settles_on(96, || wall.metric("readings_accepted_total"));
    let rows = wall.socket("").until_values((87..=96).rev().collect())["data"]["items"].take();
    assert_eq!(column(&rows, "late"), json!(vec![true; 10]));
    assert_eq!((&rows[0]["ts"], &rows[1]["ts"]), (&json!(1_700_000_000_000_i64), &Json::Null));
    let is_late = || wall.data("devices")["items"][0]["metrics"][0]["late"].clone();
    settles_on(json!(true), is_late);

    wall.process.wait_for_log("caught up");
    broker.publish("a", reading("d1", 97));
    let newest = wall.socket("").until(|m| m["data"]["items"][0]["value"] == 97)["data"].take();
    assert!(newest["items"][0]["late"].is_null() && newest["items"][0]["ts"].is_i64(), "{newest}");
    settles_on(Json::Null, is_late);
}

#[test]
fn a_backlog_is_late_to_its_end_where_a_ping_overtakes_it() {
    let broker = Broker::aedes();
    let redis = Redis::start();
    let mut wall = start(&broker, &redis.url());
    wall.process.stop();
    let backlog: String = (1..=1000).map(|value| reading("a", value) + "\n").collect();
    broker.publish_with(&["-l"], "a", backlog);
    wall.restart();
    let rows = wall.socket("").until_values((991..=1000).rev().collect())["data"]["items"].take();
    assert_eq!(column(&rows, "late"), json!(vec![true; 10]));

    wall.process.wait_for_log("caught up");
    broker.publish("a", reading("a", 1001));
    let newest = wall.socket("").until(|m| m["data"]["items"][0]["value"] == 1001)["data"].take();
    assert!(newest["items"][0]["late"].is_null(), "{newest}");
}

#[test]
fn what_waited_while_keywall_was_frozen_is_late() {
    let broker = Broker::aedes();
    let redis = Redis::start();
    let wall = start(&broker, &redis.url());
    wall.process.freeze();
    let body = reading("by-http", 1);
    let head = "POST /api/v1/readings HTTP/1.1\r\nhost: localhost\r\nconnection: close";
    let mut sender = connect(wall.port);
    write!(sender, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    broker.publish_with(&["-l"], "a", lines(2..=4));
    // The length of the freeze is what is being tested.
    std::thread::sleep(Duration::from_secs(7));
    wall.process.signal(Signal::CONT);
    let mut answer = String::new();
    sender.read_to_string(&mut answer).unwrap();
    assert_has(answer, "200 OK");
    let list = || stored(&redis, "keywall:{readings}");
    settles_on(json!(vec![true; 4]), || column(&list(), "late"));
    assert_eq!(column(&list(), "ts"), json!(vec![Json::Null; 4]));

    wait_until("a post that is not late", || {
        wall.post("readings", reading("by-http", 5)).expect(200);
        list()[0]["ts"].is_i64()
    });
}

#[test]
fn a_restart_while_redis_is_frozen_stores_each_reading_once() {
    for broker in [Broker::start(), Broker::aedes()] {
        let redis = Redis::start();
        let mut wall = start(&broker, &redis.url());
        let values = || column(&stored(&redis, "keywall:{readings}"), "value");
        broker.publish("a", reading("a", 1));
        settles_on(json!([1]), values);
        wait_until("the acknowledgement", || !has_note(&redis));

        redis.process.freeze();
        broker.publish("a", reading("a", 2));
        broker.publish("a", reading("a", 2));
        broker.publish("marker", "{broken");
        settles_on(1, || wall.metric("messages_rejected_total"));
        wall.restart();
        wall.process.wait_for_log("caught up");
        redis.process.signal(Signal::CONT);
        broker.publish("a", reading("a", 3));
        settles_on(json!(3), || values()[0].take());
        assert_eq!(values(), json!([3, 2, 2, 1]));
    }
}

#[test]
fn a_message_just_like_the_last_one_before_a_restart_is_not_taken_for_a_repeat() {
    let broker = Broker::start();
    let redis = Redis::start();
    let mut wall = start(&broker, &redis.url());
    broker.publish("a", reading("a", 1));
    wall.socket("").until_values(json!([1]));
    wall.process.stop();
    broker.publish("a", reading("a", 1));
    wall.restart();
    wall.socket("").until_values(json!([1, 1]));
}

#[test]
fn a_backlog_that_comes_a_window_at_a_time_is_late_to_its_end() {
    for is_redis_away in [false, true] {
        let mut redis = Redis::durable();
        if is_redis_away {
            redis.process.kill();
        }
        let backlog = (1..=200).map(|value| reading("a", value)).chain(["{broken".into()]);
        let broker = start_windowed_broker(backlog.collect());
        let flags = ["--mqtt", &broker, "--mqtt-client-id", "wall"];
        let wall = Keywall::on(&redis.url()).args(&flags).start();
        settles_on(1, || wall.metric("messages_rejected_total"));
        if is_redis_away {
            redis.restart();
        }
        let rows =
            wall.socket("").until_values((191..=200).rev().collect())["data"]["items"].take();
        assert_eq!(column(&rows, "late"), json!(vec![true; 10]), "Redis away: {is_redis_away}");
    }
}

#[test]
fn what_a_small_window_held_back_during_an_outage_is_late() {
    let broker = Broker::with("allow_anonymous true\nmax_inflight_messages 1");
    let mut redis = Redis::durable();
    let wall = start(&broker, &redis.url());
    redis.process.kill();
    wall.wait_for_state("readings", "stale");
    broker.publish_with(&["-l"], "a", lines(1..=3));
    redis.restart();
    let rows = wall.socket("").until_values(json!([3, 2, 1]))["data"]["items"].take();
    assert_eq!(column(&rows, "late"), json!([true, true, null]));
}

#[test]
fn a_refused_post_makes_no_later_message_late() {
    let broker = Broker::with("allow_anonymous true\nmax_inflight_messages 1");
    let redis = Redis::start();
    let wall = start(&broker, &redis.url());
    redis.run("SET keywall:{readings} text");
    wall.post("readings", reading("a", 0)).expect(409);
    redis.run("DEL keywall:{readings}");
    // So that the others wait behind the first.
    wall.process.signal(Signal::STOP);
    broker.publish_with(&["-l"], "a", lines(1..=3));
    wall.process.signal(Signal::CONT);
    let rows = wall.socket("").until_values(json!([3, 2, 1]))["data"]["items"].take();
    assert_eq!(column(&rows, "late"), json!([null, null, null]));
}

#[test]
fn an_identical_push_is_activity_and_a_save_forgets_none() {
    let config = "readings_key = 'theirs'\nreadings_length = 1\n";
    let (redis, wall) = Keywall::with_redis(config);
    let push = || redis.send(&["LPUSH", "theirs", r#"{"device":"a","t":1}"#]);
    push();
    let first = wait_for("a change", || wall.data("readings")["changed_at"].as_i64());
    wait_until("the clock to move", || now_ms() > first + 300);
    push();
    let later = || wall.data("readings")["changed_at"].as_i64().filter(|at| *at > first + 300);
    let second = wait_for("the identical push to count", later);

    wall.save_config(&format!("{config}devices.a.name = 'Hall'"));
    settles_on(json!("Hall"), || wall.data("readings")["items"][0]["device_name"].clone());
    assert_eq!(wall.data("readings")["changed_at"], second);
}

#[test]
fn a_device_stamped_by_a_wrong_clock_is_silent_and_kept() {
    let (redis, mut wall) = Keywall::with_redis("");
    let year = 365 * 24 * 3600 * 1000;
    for (device, at) in [("ahead", now_ms() + 56 * year), ("unset", 9000), ("old", now_ms() - year)]
    {
        let record = json!([["t", "1", "", at.to_string(), "", "0", ""]]).to_string();
        redis.send(&["HSET", "keywall:{devices}:state", device, &record]);
        redis.run(&format!("ZADD keywall:{{devices}}:seen {at} {device}"));
    }
    wall.restart();
    let tiles = || ["device", "silent"].map(|field| column(&wall.data("devices")["items"], field));
    settles_on([json!(["ahead", "unset"]), json!([true, true])], tiles);
    wall.post("readings", reading("ahead", 2)).expect(200);
    settles_on([json!(["unset", "ahead"]), json!([true, false])], tiles);
}

#[test]
fn a_clock_that_is_behind_costs_a_history_only_its_later_points() {
    let (redis, wall) = Keywall::with_redis("");
    let [before, after] = [-600, 600].map(|secs| now_ms() / 1000 + secs);
    let at = now_ms().to_string();
    let history = format!("{before}:1 {after}:2 ");
    let record = json!([["t", "2", "", at, "", after.to_string(), history]]).to_string();
    redis.send(&["HSET", "keywall:{devices}:state", "a", &record]);
    wall.post("readings", json!({ "device": "a", "metric": "t", "value": 3 })).expect(200);
    let history =
        wait_for("the tile", || wall.data("devices")["items"][0]["history"].as_array().cloned());
    assert_eq!(Json::from_iter(history.iter().map(|point| point[1].as_f64())), json!([1.0, 3.0]));
}

#[test]
fn a_repointed_panel_does_not_show_the_old_keys_number() {
    let config = |key| {
        format!(
            "panels.n = {{ kind = 'stat', key = '{key}', warn_above = 50 }}\nscreens.s.areas = ['n']"
        )
    };
    let (redis, wall) = Keywall::with_redis(&config("old"));
    redis.run("MSET old 41 new text");
    settles_on(json!(41), || wall.data("n")["value"].take());
    wall.save_config(&config("new"));
    let panel = wall.wait_for_state("n", "error");
    assert!(panel["data"]["value"].is_null() && panel["read_at"].is_null(), "{panel}");
}

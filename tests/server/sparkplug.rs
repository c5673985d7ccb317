//! Sparkplug B through a real broker. The protobuf is spelled out, so as not to share keywall's.

use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::*;

fn nested(tag: u8, bytes: &[u8]) -> Vec<u8> {
    [&[tag << 3 | 2, bytes.len() as u8], bytes].concat()
}

/// One Int32 metric with the alias 7.
fn payload(name: Option<&str>, value: u8) -> Vec<u8> {
    let declared = name.map(|name| [nested(1, name.as_bytes()), vec![4 << 3, 3]].concat());
    nested(2, &[declared.unwrap_or_default(), vec![2 << 3, 7, 10 << 3, value]].concat())
}

fn start(redis: &Redis, broker: &Broker, flags: &[&str]) -> Keywall {
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).args(flags).start();
    wall.process.wait_for_log("subscribed");
    wall
}

fn newest(wall: &Keywall) -> Json {
    let row = &wall.data("readings")["items"][0];
    json!([row["device"], row["metric"], row["value"]])
}

/// Logs the topic of every command, from the moment that it returns.
fn hear_commands(broker: &Broker, dir: &tempfile::TempDir) -> Process {
    broker.publish_with(&["-s", "-r"], "node/online", "1");
    let mut command = Command::new("mosquitto_sub");
    command.args(["-h", "127.0.0.1", "-p", &broker.port.to_string(), "-F", "%t"]);
    command.args(["-t", "spBv1.0/+/NCMD/#", "-t", "node/online"]);
    let node = Process::start(&mut command, &dir.path().join("node.log"));
    node.wait_for_log("node/online");
    node
}

#[test]
fn a_missed_birth_is_asked_for_and_then_names_the_aliases() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = start(&redis, &broker, &[]);
    let node = hear_commands(&broker, &wall.dir);
    broker.publish("spBv1.0/park/DDATA/gw/pump", payload(None, 1));
    node.wait_for_log("spBv1.0/park/NCMD/gw");
    broker.publish("spBv1.0/park/NBIRTH/gw", payload(Some("load"), 2));
    broker.publish("spBv1.0/park/DBIRTH/gw/pump", payload(Some("speed"), 3));
    broker.publish("spBv1.0/park/DDATA/gw/pump", payload(None, 4));
    settles_on(json!(["park/gw/pump", "speed", 4]), || newest(&wall));
    assert_eq!(column(&wall.data("readings")["items"], "value"), json!([4, 3, 2]));
    assert_eq!(wall.metric("messages_rejected_total"), 0);
}

#[test]
fn a_retained_birth_names_aliases_and_asking_can_be_switched_off() {
    let redis = Redis::start();
    let broker = Broker::start();
    broker.publish_with(&["-s", "-r"], "spBv1.0/park/NBIRTH/gw", payload(Some("load"), 2));
    let wall = start(&redis, &broker, &["--sparkplug-rebirth=false"]);
    let node = hear_commands(&broker, &wall.dir);
    broker.publish("spBv1.0/park/NDATA/stranger", payload(None, 1));
    broker.publish("spBv1.0/park/NDATA/gw", payload(None, 5));
    settles_on(json!(["park/gw", "load", 5]), || newest(&wall));
    assert_eq!(column(&wall.data("readings")["items"], "value"), json!([5]));
    wall.process.wait_for_log("sends a birth");
    broker.publish("spBv1.0/park/NCMD/last", "x");
    node.wait_for_log("NCMD/last");
    assert!(!node.log().contains("stranger"));
}

#[test]
fn a_nodes_death_silences_it_and_its_devices_until_their_births() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = start(&redis, &broker, &[]);
    let counts = || ["reporting", "silent"].map(|count| wall.data("devices")[count].as_i64());
    broker.publish("spBv1.0/park/NBIRTH/gw", payload(Some("load"), 2));
    broker.publish("spBv1.0/park/DBIRTH/gw/pump", payload(Some("speed"), 3));
    broker.publish("spBv1.0/park/NBIRTH/gw2", payload(Some("load"), 2));
    settles_on([3, 0].map(Some), counts);
    broker.publish("spBv1.0/park/NDEATH/gw", [1 << 3, 1]);
    settles_on([1, 2].map(Some), counts);
    broker.publish("spBv1.0/park/NBIRTH/gw", payload(Some("load"), 4));
    settles_on([2, 1].map(Some), counts);
}

#[test]
fn a_gap_in_the_sequence_or_an_oversized_birth_brings_a_request() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = start(&redis, &broker, &[]);
    let node = hear_commands(&broker, &wall.dir);
    let numbered = |name, seq| [payload(name, 1), vec![3 << 3, seq]].concat();
    broker.publish("spBv1.0/park/NBIRTH/gap", numbered(Some("load"), 0));
    broker.publish("spBv1.0/park/NDATA/gap", numbered(None, 2));
    node.wait_for_log("spBv1.0/park/NCMD/gap");
    wall.process.wait_for_log("`seq` skips");

    broker.publish("spBv1.0/park/NBIRTH/big", payload(Some("load"), 2));
    broker.publish("spBv1.0/park/NBIRTH/big", vec![0; 2 << 20]);
    broker.publish("spBv1.0/park/NDATA/big", payload(None, 3));
    node.wait_for_log("spBv1.0/park/NCMD/big");
}

#[test]
fn a_new_connection_does_not_ask_again_at_once() {
    let redis = Redis::start();
    let mut broker = Broker::start();
    let wall = start(&redis, &broker, &[]);
    let node = hear_commands(&broker, &wall.dir);
    let first_heard = Instant::now();
    broker.publish("spBv1.0/park/NDATA/deaf", payload(None, 1));
    node.wait_for_log("NCMD/deaf");
    drop(node);

    broker.restart();
    wait_until("a second subscription", || wall.process.log().matches("subscribed").count() > 1);
    let dir = tempfile::tempdir().unwrap();
    let node = hear_commands(&broker, &dir);
    broker.publish("spBv1.0/park/NDATA/deaf", payload(None, 1));
    broker.publish("spBv1.0/park/NDATA/last", payload(None, 1));
    node.wait_for_log("NCMD/last");
    let is_due = first_heard.elapsed() >= Duration::from_secs(10);
    assert!(is_due || !node.log().contains("NCMD/deaf"));
}

fn with_session(number: u8, payload: Vec<u8>) -> Vec<u8> {
    let session = [nested(1, b"bdSeq"), vec![4 << 3, 4, 11 << 3, number]].concat();
    [nested(2, &session), payload].concat()
}

fn tiles(wall: &Keywall) -> Json {
    let mut tiles = wall.data("devices")["items"].as_array().cloned().unwrap_or_default();
    tiles.sort_by_key(|tile| tile["device"].to_string());
    let summary =
        |tile: &Json| json!([tile["device"], tile["metrics"][0]["value"], tile["silent"] == true]);
    tiles.iter().map(summary).collect()
}

#[test]
fn after_a_restart_each_node_is_asked_and_only_one_that_answers_stays_live() {
    let redis = Redis::start();
    let broker = Broker::start();
    let mut wall = start(&redis, &broker, &[]);
    for node in ["back", "gone", "quiet"] {
        let birth = with_session(3, payload(Some("load"), 1));
        broker.publish(&format!("spBv1.0/park/NBIRTH/{node}"), birth);
    }
    settles_on(json!(3), || wall.data("devices")["reporting"].take());
    wall.process.stop();

    // The broker keeps a will for keywall, but not the birth that follows it.
    broker.publish("spBv1.0/park/NDEATH/back", with_session(3, Vec::new()));
    let dir = tempfile::tempdir().unwrap();
    let commands = hear_commands(&broker, &dir);
    wall.restart();
    for node in ["back", "gone", "quiet"] {
        commands.wait_for_log(&format!("spBv1.0/park/NCMD/{node}"));
    }
    assert_eq!(wall.data("devices")["silent"], 0);
    broker.publish("spBv1.0/park/NBIRTH/back", with_session(4, payload(Some("load"), 2)));
    broker.publish("spBv1.0/park/NBIRTH/quiet", with_session(3, payload(Some("load"), 5)));
    let expected =
        json!([["park/back", 2, false], ["park/gone", 1, true], ["park/quiet", 5, false]]);
    settles_on(expected, || tiles(&wall));
}

#[test]
fn a_value_of_bad_quality_ends_the_last_good_one_until_the_next() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = start(&redis, &broker, &[]);
    let has_ended = || wall.data("devices")["items"][0]["metrics"][0]["silent"] == true;
    broker.publish("spBv1.0/park/NBIRTH/gw", payload(Some("load"), 2));
    settles_on(json!([["park/gw", 2, false]]), || tiles(&wall));
    assert!(!has_ended());

    let quality = [nested(1, b"Quality"), nested(2, &[3 << 3, 0])].concat();
    let bad = nested(2, &[vec![2 << 3, 7, 10 << 3, 0], nested(9, &quality)].concat());
    broker.publish("spBv1.0/park/NDATA/gw", bad);
    settles_on(true, has_ended);
    broker.publish("spBv1.0/park/NDATA/gw", payload(None, 3));
    settles_on(false, has_ended);

    // The same holds for a failed read in any other format.
    for failed in [
        json!({ "device": "park/gw", "metric": "load", "value": 0, "quality": "bad" }),
        json!({ "device": "park/gw", "load": 0, "success": false }),
    ] {
        wall.post("readings", failed).expect(200);
        settles_on(true, has_ended);
        wall.post("readings", json!({ "device": "park/gw", "load": 4 })).expect(200);
        settles_on(false, has_ended);
    }
}

#[test]
fn a_compressed_payload_is_read_also_under_rabbitmqs_spelling_of_the_topic() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = start(&redis, &broker, &[]);
    let mut body = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    body.write_all(&payload(Some("load"), 2)).unwrap();
    let envelope = [nested(4, b"SPBV1.0_COMPRESSED"), nested(5, &body.finish().unwrap())].concat();
    broker.publish("spBv1/0/park/NBIRTH/gw", envelope);
    settles_on(json!(["park/gw", "load", 2]), || newest(&wall));
}

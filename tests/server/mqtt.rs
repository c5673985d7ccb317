use crate::support::*;

fn start(broker: &Broker, flags: &[&str]) -> (Redis, Keywall) {
    let redis = Redis::durable();
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).args(flags).start();
    wall.process.wait_for_log("subscribed");
    (redis, wall)
}

#[test]
fn a_publish_reaches_every_socket() {
    let broker = Broker::start();
    let (_redis, wall) = start(&broker, &[]);
    let sockets = [(); 3].map(|()| wall.socket(""));
    broker.publish("campus/a", r#"{"deviceId":"a","temperature":21.5}"#);
    broker.publish("$sys/product/b/thing/property/post", r#"{"params":{"t":{"value":2}}}"#);
    for mut socket in sockets {
        assert_eq!(
            column(&socket.until_values(json!([2, 21.5]))["data"]["items"], "device"),
            json!(["b", "a"])
        );
    }
}

#[test]
fn only_the_named_filters_are_heard_and_a_retained_replay_is_not_new() {
    let broker = Broker::start();
    broker.publish_with(&["-s", "-r"], "one/old", reading("old", 0));
    let (_redis, wall) = start(&broker, &["--mqtt-topic", "one/#", "--mqtt-topic", "two/+"]);
    broker.publish("three/x", reading("a", 3));
    broker.publish_with(&["-s", "-r"], "one/x", reading("a", 1));
    broker.publish("two/x", reading("a", 2));
    wall.socket("").until_values(json!([2, 1]));
}

#[test]
fn a_bad_message_is_counted_and_logged_and_never_blocks_the_next() {
    let broker = Broker::start();
    let (_redis, mut wall) = start(&broker, &[]);
    broker.publish("huge", vec![b'1'; 3 << 20]);
    broker.publish_with(&["-l"], "broken", "{nope\n".repeat(200));
    broker.publish(
        "large",
        json!({ "device": "a", "note": "x".repeat(200_000), "t": 1 }).to_string(),
    );
    let mut socket = wall.socket("");
    socket.until_values(json!([1]));
    assert_eq!(wall.metric("messages_rejected_total"), 201);
    wall.socket("").until_status(|status| status["rejected"]["count"] == 201);
    let log = wall.process.log();
    assert_has(&log, "huge: the payload of 3145728 bytes is over the limit");
    assert_has(&log, "broken: invalid JSON");
    assert!(log.matches("rejected").count() < 20);

    wall.restart();
    broker.publish("next", reading("a", 2));
    wall.socket("").until(|message| message["data"]["items"][0]["value"] == 2);
    assert_eq!(wall.metric("messages_rejected_total"), 0);
}

#[test]
fn a_message_is_acknowledged_only_once_redis_holds_it() {
    let broker = Broker::start();
    let (mut redis, mut wall) = start(&broker, &[]);
    redis.process.kill();
    wall.wait_for_state("readings", "stale");
    broker.publish("a", reading("a", 1));
    wall.process.kill();
    broker.publish("a", reading("a", 2));
    // This run is sent both, cannot write them, and dies too.
    wall.restart();
    wall.process.wait_for_log("subscribed");
    wall.process.kill();
    redis.restart();
    wall.restart();
    wall.socket("").until_values(json!([2, 1]));
}

#[test]
fn a_lost_or_hung_broker_is_named_and_resubscribed() {
    let mut broker = Broker::start();
    let redis = Redis::start();
    broker.process.kill();
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).start();
    let mut socket = wall.socket("");
    let mut until_light =
        |state: &str| socket.until_status(|status| status["mqtt"]["state"] == state);
    assert_eq!(until_light("down")["redis"]["state"], "up");
    broker.restart();
    until_light("up");
    broker.process.signal(Signal::STOP);
    assert_has(until_light("down")["mqtt"]["reason"].as_str().unwrap(), "does not answer");
    broker.restart();
    until_light("up");
    broker.publish("a", reading("a", 1));
    socket.until_values(json!([1]));
}

#[test]
fn credentials_are_used_and_never_shown() {
    let broker = Broker::with_user("wall", "s3cr@t");
    let redis = Redis::start();
    let with_password = |password| {
        Keywall::on(&redis.url())
            .args(&["--mqtt", &format!("mqtt://wall:{password}@127.0.0.1:{}", broker.port)])
            .start()
    };
    let wrong = with_password("hunter2");
    let right = with_password("s3cr%40t");
    let status = wrong.socket("").until_status(|status| status["mqtt"]["cause"] == "refused");
    assert!(!format!("{status}{}", wrong.process.log()).contains("hunter2"));
    right.process.wait_for_log("subscribed");
    broker.publish("a", reading("a", 1));
    right.socket("").until_values(json!([1]));
}

#[test]
fn the_demo_takes_no_share_of_a_real_walls_messages() {
    let broker = Broker::start();
    let flags = ["--mqtt-topic", "$share/wall/#"];
    let (redis, wall) = start(&broker, &flags);
    let demo = Setup::new("demo")
        .args(&["--redis", &redis.url(), "--mqtt", &broker.url()])
        .args(&flags)
        .start();
    demo.process.wait_for_log("subscribed");
    for value in 1..=4 {
        broker.publish("a", reading("a", value));
    }
    wall.socket("").until_values(json!([4, 3, 2, 1]));
}

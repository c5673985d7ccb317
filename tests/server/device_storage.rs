//! What devices' values cost in Redis, what survives a stop, and the move from format 1.

use crate::support::*;

const VALUES: &str = "HLEN keywall:{devices}:values";

fn lines(count: usize) -> String {
    (0..count).map(|n| reading(&format!("d{n}"), 1) + "\n").collect()
}

fn first_value(wall: &Http) -> Json {
    wall.data("devices")["items"][0]["metrics"][0]["value"].clone()
}

#[test]
fn one_metric_costs_few_bytes_however_many_its_device_has() {
    let redis = Redis::durable();
    let config = "panels.devices.metrics = ['temperature']\nscreens.s.areas = ['devices']";
    let wall = Keywall::on(&redis.url()).config(config).start();
    // A full trail, which is a record's largest part.
    let now = now_ms() / 1000;
    let trail: String =
        (0..20).map(|n| format!("{}:2{}.{} ", now - 1200 + 60 * n, n % 7, n % 10)).collect();
    let metric = |name: String| json!([name, "21.5", "", now_ms().to_string(), "", "0", trail]);
    let names = (1..32).map(|n| format!("metric{n}")).chain(["temperature".into()]);
    redis.send(&[
        "HSET",
        "keywall:{devices}:state",
        "TH-A01",
        &Json::from_iter(names.map(metric)).to_string(),
    ]);
    let written = |value: f64| {
        wall.post("readings", json!({ "device": "TH-A01", "temperature": value })).expect(200);
        settles_on(json!(value), || first_value(&wall));
    };
    // Enough to fill the list, so that a push also trims.
    (10..21).for_each(|value| written(f64::from(value) + 0.5));
    wait_until("the move", || redis.ask::<usize>("EXISTS keywall:{devices}:state") == 0);

    let aof_bytes = || redis.info("aof_current_size").parse::<usize>().unwrap();
    let growth = |write: &dyn Fn()| {
        let before = aof_bytes();
        write();
        aof_bytes() - before
    };
    let in_all = growth(&|| written(23.5));
    // An older value goes to the list alone.
    let older = json!({ "device": "TH-A01", "temperature": 20.5, "ts": now_ms() - 60_000 });
    let post_and_flush = || {
        wall.post("readings", &older).expect(200);
        wall.delete("devices/none").expect(404);
    };
    post_and_flush();
    let for_the_list = growth(&post_and_flush);
    println!("{in_all} bytes of AOF, of which {for_the_list} are for the readings list");
    assert!(in_all - for_the_list <= 400);
}

#[test]
fn an_older_value_never_replaces_a_newer_one() {
    let (redis, first) = Keywall::with_redis("");
    let mut second = Keywall::on(&redis.url()).start();
    let now = now_ms();
    first.post("readings", json!({ "device": "a", "t": 2, "ts": now })).expect(200);
    settles_on(json!(2), || first_value(&second));
    second.post("readings", json!({ "device": "a", "t": 1, "h": 7, "ts": now - 5000 })).expect(200);
    assert!(second.process.stop().success());
    settles_on(json!([2, 7]), || column(&first.data("devices")["items"][0]["metrics"], "value"));
}

#[test]
fn a_clean_stop_keeps_every_acknowledged_device() {
    let panel = |n| {
        format!(
            "panels.p{n} = {{ kind = 'stat', from = 'devices', metric = 'm{n}', reduce = 'sum' }}\n"
        )
    };
    let (redis, mut wall) = Keywall::with_redis(&String::from_iter((0..4).map(panel)));
    let all = lines(20_000);
    let (one, other) = all.split_at(all.find(r#"{"device":"d10000""#).unwrap());
    for half in [one, other] {
        assert_eq!(wall.post("readings", half).expect(200)["accepted"], 10_000);
    }
    assert!(wall.process.stop().success());
    assert_eq!(redis.ask::<usize>(VALUES), 20_000);
}

#[test]
fn a_kill_during_a_backlog_loses_no_device() {
    let broker = Broker::with("allow_anonymous true\nmax_queued_messages 0");
    let redis = Redis::start();
    let mut wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).start();
    wall.process.wait_for_log("subscribed");
    wall.process.stop();
    broker.publish_with(&["-l"], "a", lines(3000));
    wall.restart();
    wait_until("a part of the backlog", || wall.metric("readings_accepted_total") >= 300);
    wall.restart();
    settles_on(json!(3000), || wall.data("devices")["reporting"].take());
}

#[test]
fn a_save_of_the_settings_reads_no_value_again() {
    let (redis, wall) = Keywall::with_redis("");
    wall.post("readings", lines(5000)).expect(200);
    settles_on(json!(5000), || wall.data("devices")["reporting"].take());
    redis.run("CONFIG RESETSTAT");
    wall.save_config("title = 'New'\ndevices.d0.name = 'Hall'");
    settles_on(json!(1), || Json::from(u8::from(wall.get("/").text.contains("New"))));
    wall.save_config("devices.d7.metrics.t.warn_above = 0");
    settles_on(json!(1), || wall.data("devices")["alarmed"].take());
    let read: usize = redis.info("total_net_output_bytes").parse().unwrap();
    assert!(read < 5000 * 30, "{read} bytes are as many as the values have");
}

fn store_format_1(redis: &Redis, devices: usize) {
    let at = now_ms().to_string();
    let second = (now_ms() / 1000).to_string();
    let record = json!([
        ["t", "1", "°C", at, "", second, format!("{second}:1 ")],
        ["s", "\"on\"", "", at, "", "0", ""]
    ]);
    let fields = (0..devices).flat_map(|n| [format!("d{n}"), record.to_string()]);
    redis.send(&Vec::from_iter(
        ["HSET", "keywall:{devices}:state"].map(String::from).into_iter().chain(fields),
    ));
    redis.run(&format!("ZADD keywall:{{devices}}:seen {at} d0"));
    redis.run("SET keywall:{format} 1");
}

fn wait_for_format_2(redis: &Redis) {
    settles_on(0, || redis.ask::<usize>("EXISTS keywall:{devices}:state keywall:{devices}:seen"));
    assert_eq!(redis.ask::<u32>("GET keywall:{format}"), 2);
}

#[test]
fn an_interrupted_move_is_finished_by_two_instances_at_once() {
    let redis = Redis::start();
    store_format_1(&redis, 3000);
    let relay = Relay::to(redis.port);
    // Only the text of the script that saves the first part has this.
    relay.set(Fault::LoseReplyTo("removes devices' values"));
    let mut interrupted = Keywall::on(&relay.url()).start();
    wait_until("a part to be moved", || relay.lost_replies() > 0);
    interrupted.process.kill();
    let moved = redis.ask::<usize>(VALUES);
    assert!((1..6000).contains(&moved), "{moved}");

    let start = || Keywall::on(&redis.url()).start();
    let walls = std::thread::scope(|scope| {
        [scope.spawn(start), scope.spawn(start)].map(|wall| wall.join().unwrap())
    });
    walls[0].post("readings", reading("d0", 5)).expect(200);
    wait_for_format_2(&redis);
    assert_eq!(redis.ask::<usize>(VALUES), 6000);
    for wall in &walls {
        settles_on(json!(3000), || wall.data("devices")["reporting"].take());
    }
}

#[test]
fn format_1_shows_while_redis_takes_no_writes_and_moves_afterwards() {
    let redis = Redis::start();
    store_format_1(&redis, 2);
    redis.run("CONFIG SET min-replicas-to-write 1");
    let wall = Keywall::on(&redis.url()).start();
    let tiles = || column(&wall.data("devices")["items"], "metrics");
    let before =
        wait_for("the tiles", || Some(tiles()).filter(|tiles| tiles[1][1]["value"] == "on"));
    assert_eq!(redis.ask::<usize>(VALUES), 0);
    redis.run("CONFIG SET min-replicas-to-write 0");
    wait_for_format_2(&redis);
    settles_on(before, tiles);
}

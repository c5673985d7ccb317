//! A wall never freezes while looking live.

use crate::support::*;

/// Breaks Redis, expects the named state with the last data, mends it, and expects pushes again.
fn survives(wall: &Keywall, cause: &str, fault: impl FnOnce(), mend: impl FnOnce()) {
    let mut socket = wall.socket("");
    wall.post("readings", reading("a", 1)).expect(200);
    socket.until_values(json!([1]));
    fault();
    let stale =
        socket.until(|m| m["id"] == "readings" && m["state"] == "stale" && m["cause"] == cause);
    assert_eq!(stale["data"]["items"][0]["value"], 1);
    assert_has(stale["reason"].as_str().unwrap(), "Redis");
    for id in ["devices", "queues", "timeline", "views", "featured"] {
        wall.wait_for_state(id, "stale");
    }
    wall.post("readings", reading("a", 2)).refuses(503, "Redis");
    wall.get("/readyz").refuses(503, "Redis");
    wall.get("/healthz").expect(200);

    mend();
    socket.until_state("live");
    settles_on(json!("notifications"), || wall.get("/readyz").json()["changes"].take());
    wait_until("a write to succeed", || wall.post("readings", reading("a", 3)).status == 200);
    socket
        .until(|message| message["id"] == "readings" && message["data"]["items"][0]["value"] == 3);
}

#[test]
fn redis_killed_and_back_without_its_flags() {
    let (redis, wall) = Keywall::with_redis("");
    let redis = std::cell::RefCell::new(redis);
    survives(
        &wall,
        "unreachable",
        || redis.borrow_mut().process.kill(),
        || redis.borrow_mut().restart(),
    );
    assert_has(redis.borrow().ask::<(String, String)>("CONFIG GET notify-keyspace-events").1, "K");
}

#[test]
fn redis_frozen() {
    let (redis, wall) = Keywall::with_redis("");
    survives(
        &wall,
        "timeout",
        || redis.process.signal(Signal::STOP),
        || redis.process.signal(Signal::CONT),
    );
}

#[test]
fn a_connection_that_silently_stops() {
    let redis = Redis::start();
    let relay = Relay::to(redis.port);
    let wall = Keywall::on(&relay.url()).start();
    survives(&wall, "timeout", || relay.set(Fault::Silence), || relay.set(Fault::None));
}

#[test]
fn redis_still_loading() {
    let mut redis = Redis::with("key-load-delay 20000\nloading-process-events-interval-bytes 1024");
    let wall = Keywall::on(&redis.url()).start();
    redis.send(&["EVAL", "for n=1,250 do local t={} for i=1,200 do t[i]=math.random(1e9) end redis.call('SET','k'..n,table.concat(t)) end", "0"]);
    let slow_restart = || {
        redis.run("SAVE");
        redis.begin_restart();
    };
    survives(&wall, "loading", slow_restart, || {});
}

#[test]
fn redis_out_of_memory_is_named_and_still_read() {
    let (redis, wall) = Keywall::with_redis("");
    wall.post("readings", reading("a", 1)).expect(200);
    wall.post("queues/q/jobs", json!({ "payload": 1 })).expect(201);
    let mut socket = wall.socket("");
    redis.run("CONFIG SET maxmemory 1");
    socket.until_status(|status| status["redis"]["cause"] == "out_of_memory");
    wall.post("readings", reading("a", 2)).refuses(503, "out of memory");
    wall.post("queues/q/jobs", json!({ "payload": 2 })).refuses(503, "out of memory");
    wall.put("lists/l", "[1]").refuses(503, "out of memory");
    wall.post("views/home", "").expect(202);

    // Workers can still drain a queue, and its panels follow.
    let job = wall.post("queues/q/claim", "").expect(200);
    crate::queues::report(&wall, &job, "extend", json!({})).expect(204);
    wall.post(&format!("queues/q/jobs/{}/ack", job["id"].as_str().unwrap()), &job).expect(204);
    settles_on(json!([0]), || column(&wall.data("queues")["items"], "ready"));
    for id in ["readings", "devices", "queues", "timeline", "views", "featured"] {
        assert_eq!(wall.panel(id)["state"], "live", "{}", wall.panel(id));
    }
    wall.get("lists/l").expect(200);
    assert_eq!(wall.get("queues/q").expect(200)["ready"], 0);

    redis.run("CONFIG SET maxmemory 0");
    socket.until_status(|status| status["redis"]["state"] == "up");
    wall.post("readings", reading("a", 3)).expect(200);
    settles_on(json!(1), || wall.get("views").json()["total"].take());
}

#[test]
fn a_wall_that_never_writes_names_a_full_redis_too() {
    let (redis, wall) = Keywall::with_redis("readings_key = 'theirs'");
    let mut socket = wall.socket("");
    redis.run("CONFIG SET maxmemory 1");
    socket.until_status(|status| status["redis"]["cause"] == "out_of_memory");
    redis.run("CONFIG SET maxmemory 0");
    socket.until_status(|status| status["redis"]["state"] == "up");
}

#[test]
fn a_wall_that_never_writes_names_a_failed_save_and_then_still_a_full_redis() {
    let (redis, wall) = Keywall::with_redis("readings_key = 'theirs'");
    let mut socket = wall.socket("");
    // A folder in the snapshot's place makes the save fail.
    std::fs::create_dir(redis.dir.path().join("dump.rdb")).unwrap();
    redis.send(&["CONFIG", "SET", "save", "3600 1"]);
    redis.run("BGSAVE");
    socket.until_status(|status| status["redis"]["cause"] == "disk_failure");
    redis.run("CONFIG SET stop-writes-on-bgsave-error no");
    socket.until_status(|status| status["redis"]["state"] == "up");
    redis.run("CONFIG SET maxmemory 1");
    socket.until_status(|status| status["redis"]["cause"] == "out_of_memory");
}

#[test]
fn keywall_starts_without_redis_and_keeps_trying() {
    let redis = Redis::start();
    let relay = Relay::to(redis.port);
    // Every request holds a line break.
    relay.set(Fault::LoseReplyTo("\r\n"));
    let wall = Keywall::on(&relay.url()).start();
    wall.get("/").expect(200);
    let mut socket = wall.socket("");
    assert_eq!(socket.until_state("stale")["data"], json!({ "items": [] }));
    wait_until("more attempts than a client library would make", || relay.lost_replies() > 15);
    relay.set(Fault::None);
    socket.until_state("live");
}

#[test]
fn data_in_a_newer_format_is_refused() {
    let (redis, wall) = Keywall::with_redis("");
    wall.post("readings", reading("a", 1)).expect(200);
    settles_on(Some(2), || redis.ask::<Option<u32>>("GET keywall:{format}"));
    redis.run("SET keywall:{format} 3");
    assert_eq!(wall.wait_for_state("readings", "stale")["cause"], "newer_format");
    let (code, _, error) = run(&["serve", "--redis", &redis.url(), "--listen", "0"], "", "");
    assert_eq!(code, 1);
    assert_has(error, "upgrade keywall");
}

#[test]
fn a_stop_during_an_outage_counts_what_is_lost() {
    for fault in [Signal::KILL, Signal::STOP] {
        let redis = Redis::start();
        let broker = Broker::start();
        let mut wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).start();
        wall.process.wait_for_log("subscribed");
        redis.process.signal(fault);
        broker.publish("a", r#"[{"device":"a","t":1,"h":2},{"device":"b","t":3}]"#);
        // Messages are taken in order, so this one's rejection shows that the first is in.
        broker.publish("a", "{broken");
        wait_until("both messages", || wall.metric("messages_rejected_total") == 1);
        assert!(wall.process.stop().success());
        let counts = "3 reading(s) for the list and 3 latest value(s) of 2 device(s) are lost";
        assert_has(wall.process.log(), counts);
    }
}

#[test]
fn a_panel_that_is_redrawn_during_a_freeze_claims_no_read_in_it() {
    let (redis, wall) =
        Keywall::with_redis("panels.n = { kind = 'stat', key = 'n', window = '1m' }");
    redis.run("SET n 1");
    settles_on(json!(1), || wall.data("n")["value"].take());
    redis.process.signal(Signal::STOP);
    let frozen_at = now_ms();
    let stale = wall.wait_for_state("n", "stale");
    // A busy machine may notice late, and then cannot know better.
    let latest = frozen_at.max(stale["at"].as_i64().unwrap() - 5000);
    assert!(stale["read_at"].as_i64().unwrap() <= latest, "{stale}");
}

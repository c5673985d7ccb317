//! From a write, by anyone, to the socket.

use crate::support::*;

const LIST: &str = "keywall:{readings}";

#[test]
fn the_list_keeps_the_ten_that_arrived_last() {
    let (redis, wall) = Keywall::with_redis("");
    let mut socket = wall.socket("");
    let batch: Vec<_> = (1..=25).map(|n| reading("a", n)).collect();
    assert_eq!(
        wall.post("readings", format!("[{}]", batch.join(","))).expect(200),
        json!({ "accepted": 25 })
    );
    socket.until_values((16..=25).rev().collect());
    let stored: Vec<String> = redis.ask(&format!("LRANGE {LIST} 0 -1"));
    let head: Json = serde_json::from_str(&stored[0]).unwrap();
    assert_eq!(
        head,
        json!({ "device": "a", "metric": "t", "value": 25, "ts": head["ts"].as_i64().unwrap() })
    );
    assert_eq!(stored.len(), 10);
}

#[test]
fn concurrent_writers_never_leave_the_list_too_long() {
    let (redis, wall) = Keywall::with_redis("");
    std::thread::scope(|scope| {
        let writers: Vec<_> = (0..4)
            .map(|_| {
                scope.spawn(|| {
                    (0..100).for_each(|n| _ = wall.post("readings", reading("a", n)).expect(200))
                })
            })
            .collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert!(redis.ask::<usize>(&format!("LLEN {LIST}")) <= 10);
        }
    });
    assert_eq!(wall.metric("readings_accepted_total"), 400);
}

#[test]
fn json_lines_arrive_chunked_and_a_bad_line_costs_only_itself() {
    let (_redis, wall) = Keywall::with_redis("");
    let lines = "\u{feff}{\"temperature\":1}\r\n\r\n{oops\r\n{\"deviceId\":9007199254740993,\"temperature\":2}\r\n";
    let answer = wall
        .send(
            "POST",
            "readings?device=%E5%A4%A7%E5%A0%82",
            reqwest::blocking::Body::new(lines.as_bytes()),
        )
        .expect(200);
    assert_eq!(answer["accepted"], 2);
    assert_has(answer["rejected"][0].as_str().unwrap(), "line 3");
    settles_on(json!(["9007199254740993", "大堂"]), || {
        column(&wall.data("readings")["items"], "device")
    });
}

#[test]
fn bad_bodies_are_refused_with_their_cause() {
    let (_redis, wall) = Keywall::with_redis("");
    wall.post("readings", "{\"a\":").refuses(400, "invalid JSON");
    wall.post("readings", "device=a&t=1").refuses(400, "not JSON");
    wall.post("readings", "[".repeat(100_000)).refuses(400, "64");
    wall.post("readings", " ".repeat(2 << 20)).refuses(413, "1048576");
    let endless = reqwest::blocking::Body::new(std::io::Read::take(std::io::repeat(b' '), 2 << 20));
    wall.send("POST", "readings", endless).refuses(413, "1048576");
    wall.get("readings").refuses(405, "POST");
    wall.get("nothing").refuses(404, "no such route");
}

#[test]
fn rows_go_by_time_and_a_wrong_clock_pins_nothing() {
    let (redis, wall) = Keywall::with_redis("");
    let at = |value, ts: i64| json!({ "device": "a", "metric": "t", "value": value, "ts": ts });
    let now = now_ms();
    let mut socket = wall.socket("");
    wall.post(
        "readings",
        json!([at(1, now + 86_400_000), at(2, now - 5000), at(3, now - 9000), at(4, now - 5000)]),
    )
    .expect(200);
    let items = socket.until_values(json!([1, 4, 2, 3]))["data"]["items"].take();
    assert!(items[0]["ts"].as_i64().unwrap() <= now_ms());
    assert_eq!(items[3]["ts"], now - 9000);

    redis.send(&["LPUSH", LIST, &reading("untimed", 5), &at(6, now - 20_000).to_string()]);
    let items = socket.until_values(json!([1, 5, 4, 2, 3, 6]))["data"]["items"].take();
    assert_eq!(items[1].get("ts"), Some(&Json::Null));
}

fn every_kind_of_write_shows(mode: &str) {
    let redis = Redis::start();
    let wall = Keywall::on(&redis.url()).args(&["--changes", mode]).start();
    assert_eq!(wall.get("/readyz").expect(200)["changes"], mode);
    wall.process.wait_for_log(&format!("change detection: {mode}"));
    let mut socket = wall.socket("?panels=readings");
    let [a, b, c, d, e] = [1, 2, 3, 4, 5].map(|n| reading("x", n));
    let capped_push = "redis.call('LPUSH',KEYS[1],unpack(ARGV)) redis.call('LTRIM',KEYS[1],0,9)";
    let steps: [(&[&str], Json); 11] = [
        (&["EVAL", capped_push, "1", LIST, &a, &b, &c], json!([3, 2, 1])),
        (&["LSET", LIST, "1", &d], json!([3, 4, 1])),
        (&["LINSERT", LIST, "BEFORE", &a, &e], json!([3, 4, 5, 1])),
        (&["LREM", LIST, "1", &d], json!([3, 5, 1])),
        (&["LPOP", LIST], json!([5, 1])),
        (&["RPOP", LIST], json!([5])),
        (&["RENAME", LIST, "aside"], json!([])),
        (&["RENAME", "aside", LIST], json!([5])),
        (&["DEL", LIST], json!([])),
        (&["RPUSH", LIST, &b], json!([2])),
        (&["PEXPIRE", LIST, "50"], json!([])),
    ];
    for (command, values) in steps {
        redis.send(command);
        socket.until_values(values);
    }
    redis::pipe()
        .atomic()
        .cmd("LPUSH")
        .arg(LIST)
        .arg(&c)
        .cmd("LTRIM")
        .arg(LIST)
        .arg(0)
        .arg(9)
        .exec(&mut redis.try_connect().unwrap())
        .unwrap();
    socket.until_values(json!([3]));
}

#[test]
fn the_re_read_shows_a_flush_which_sends_no_notification() {
    let redis = Redis::start();
    redis.send(&["LPUSH", LIST, &reading("x", 1)]);
    let wall = Keywall::on(&redis.url()).args(&["--reread", "1s"]).start();
    wall.process.wait_for_log("change detection: notifications");
    let mut socket = wall.socket("?panels=readings");
    socket.until_values(json!([1]));
    redis.run("FLUSHALL");
    socket.until_values(json!([]));
}

#[test]
fn notifications_show_every_kind_of_write() {
    every_kind_of_write_shows("notifications");
}

#[test]
fn tracking_shows_every_kind_of_write() {
    every_kind_of_write_shows("tracking");
}

#[test]
fn polling_shows_every_kind_of_write() {
    every_kind_of_write_shows("polling");
}

fn flags(redis: &Redis) -> String {
    redis.ask::<(String, String)>("CONFIG GET notify-keyspace-events").1
}

#[test]
fn notification_flags_are_added_to_unless_forbidden_and_added_again_after_a_restart() {
    let mut redis = Redis::with("notify-keyspace-events Ex");
    let polite = Keywall::on(&redis.url()).args(&["--keep-redis-flags"]).start();
    assert_eq!(polite.get("/readyz").json()["changes"], "tracking");
    assert_eq!(flags(&redis), "xE");

    let _wall = Keywall::on(&redis.url()).args(&["--reread", "1s"]).start();
    assert!(
        "ExKl".chars().all(|flag| flags(&redis).contains(flag))
            && !flags(&redis).contains(['A', 's', 't'])
    );
    redis.restart();
    wait_until("the flags to be set again", || flags(&redis).contains('K'));
}

#[test]
fn another_programs_list_is_only_read() {
    let redis = Redis::start();
    (1..=30).for_each(|n| redis.send(&["RPUSH", "sensor[*]", &reading("x", n)]));
    let flags =
        ["--readings-key", "sensor[*]", "--readings-newest", "Tail", "--readings-length", "3"];
    let wall = Keywall::on(&redis.url()).args(&flags).start();
    let mut socket = wall.socket("");
    socket.until_values(json!([30, 29, 28]));
    wall.post("readings", reading("a", 99)).refuses(409, "--readings-write");
    let mut keys: Vec<String> = redis.ask("KEYS *");
    let bookkeeping = ["{format}", "{devices}:bookmark:", "{keywall.alarms}:settings"];
    keys.retain(|key| !bookkeeping.iter().any(|part| key.contains(part)));
    assert_eq!(keys, ["sensor[*]"]);
    assert_eq!(redis.ask::<u32>("LLEN sensor[*]"), 30);

    let writer = Keywall::on(&redis.url()).args(&flags).args(&["--readings-write"]).start();
    writer.post("readings", reading("a", 99)).expect(200);
    socket.until_values(json!([99, 30, 29]));
}

#[test]
fn a_java_serialized_key_is_found_and_heard() {
    let redis = Redis::start();
    let wall = Keywall::on(&redis.url())
        .args(&["--readings-key", "sensor:data", "--readings-write"])
        .start();
    let mut socket = wall.socket("");
    let key = java("sensor:data");
    let channel = [b"__keyspace@0__:", &key[..]].concat();
    settles_on(1, || {
        redis.try_send::<(Vec<u8>, u8)>(&[b"PUBSUB", &b"NUMSUB"[..], &channel]).unwrap().1
    });
    redis.send(&[b"LPUSH".to_vec(), key, java(r#"{"deviceId":"a","temperature":21.5}"#)]);
    socket.until_values(json!([21.5]));
    wall.post("readings", reading("b", 1)).refuses(409, "Java-serialized name");
    assert_eq!(redis.ask::<u8>("EXISTS sensor:data"), 0);
}

#[test]
fn an_unreadable_item_costs_only_its_row_and_a_wrong_type_is_an_error() {
    let (redis, wall) = Keywall::with_redis("");
    let mut socket = wall.socket("");
    redis.send(&[
        &b"LPUSH"[..],
        LIST.as_bytes(),
        reading("a", 1).as_bytes(),
        b"\xff\xfe",
        b"{broken",
        b"words",
        reading("a", 2).as_bytes(),
    ]);
    assert_eq!(socket.until_values(json!([2, 1]))["data"]["unreadable"], 3);
    redis.run(&format!("SET {LIST} text"));
    assert_has(socket.until_state("error")["reason"].as_str().unwrap(), "a string, not a list");
    wall.post("readings", reading("a", 3)).refuses(409, "wrong type");
    redis.run(&format!("DEL {LIST}"));
    socket.until_values(json!([]));
}

#[test]
fn redis_is_reached_by_password_user_database_or_socket() {
    let redis = Redis::with("unixsocket redis.sock\nuser app on >p@ss/w#rd ~* &* +@all");
    let socket_url = format!("unix://{}/redis.sock?db=3", redis.dir.path().display());
    let by_user = Keywall::on(&format!("redis://app:p@ss/w#rd@127.0.0.1:{}/3", redis.port)).start();
    let by_socket = Keywall::on(&socket_url).start();
    by_user.post("readings", reading("a", 1)).expect(200);
    by_socket.socket("").until_values(json!([1]));
    assert_has(redis.info("db3"), "keys=");

    let locked = Redis::with("requirepass hunter2");
    let from_file = Keywall::on(&locked.url())
        .file("password", "hunter2\r\n")
        .args(&["--redis-password-file", "password"])
        .start();
    from_file.post("readings", reading("a", 1)).expect(200);
    let wrong = Keywall::on(&format!("redis://:hunter3@127.0.0.1:{}", locked.port)).start();
    let panel = wrong.wait_for_state("readings", "stale");
    assert_eq!(panel["cause"], "login");
    assert!(
        !format!("{panel}{}{}", wrong.process.log(), wrong.get("/readyz").text).contains("hunter3")
    );
}

#[test]
fn a_saved_time_zone_applies_to_the_readings_that_are_shown() {
    let (redis, wall) = Keywall::with_redis("timezone = '+08:00'");
    let item = r#"{"device":"a","temperature":1,"time":"2024-01-01 08:00:00"}"#;
    redis.send(&["LPUSH", LIST, item]);
    let shown_time = || wall.data("readings")["items"][0]["ts"].as_i64();
    let midnight_utc = 1_704_067_200_000;
    settles_on(Some(midnight_utc), shown_time);
    wall.save_config("timezone = '+07:00'");
    settles_on(Some(midnight_utc + 3_600_000), shown_time);
}

//! keywall's data in a Redis that evicts, or that loses it all.

use crate::support::*;

const EVICTING: &str = "maxmemory 64mb\nmaxmemory-policy allkeys-lru";
const GUESTS: &str = "panels.guests = { kind = 'chart', key = 'guests' }";

fn open_kinds(wall: &Http) -> Json {
    column(&wall.get("alarms").json()["items"], "kind")
}

#[test]
fn a_redis_that_may_evict_any_key_is_read_and_gets_no_data() {
    let redis = Redis::with(EVICTING);
    redis.run("SET guests 12");
    let mut wall = Keywall::on(&redis.url()).config(GUESTS).start();
    wall.wait_for_state("guests", "live");
    let status = wall.socket("?name=lobby").until_status(|_| true);
    assert_eq!(status["redis"]["cause"], "evicting");
    for (method, path, body) in [
        ("POST", "queues/q/jobs", json!({ "payload": 1 })),
        ("POST", "readings", json!({ "device": "a", "t": 1 })),
        ("POST", "views/home", json!(null)),
        ("POST", "notices", json!({ "text": "a" })),
        ("PUT", "lists/l", json!([1])),
        ("PUT", "mutes/devices/a", json!({ "for": "1h" })),
        ("PUT", "wall", json!({ "revision": 0, "wall": {} })),
    ] {
        wall.send(method, path, body.to_string()).refuses(503, "--app-redis");
    }
    let (code, report, _) = run(&["doctor", "--redis", &redis.url()], "", "");
    assert_eq!(code, 1);
    assert_has(report, "--allow-eviction");
    wall.process.stop();
    assert_eq!(redis.ask::<Vec<String>>("KEYS *"), ["guests"]);

    let allowed = Keywall::on(&redis.url()).args(&["--allow-eviction"]).start();
    allowed.post("queues/q/jobs", json!({ "payload": 1 })).expect(201);
}

#[test]
fn a_change_of_policy_is_followed_on_any_node_of_a_cluster() {
    let nodes = start_cluster();
    let wall = Keywall::on(&nodes[0].url()).start();
    let adding = || wall.post("queues/q/jobs", json!({ "payload": 1 })).status;
    assert_eq!(adding(), 201);
    nodes[2].run("CONFIG SET maxmemory 64mb");
    for (policy, status) in [("allkeys-lfu", 503), ("volatile-lru", 201)] {
        nodes[2].run(&format!("CONFIG SET maxmemory-policy {policy}"));
        settles_on(status, adding);
    }
}

#[test]
fn evicting_every_key_with_an_expiry_costs_no_data() {
    let (redis, wall) = Keywall::with_redis(GUESTS);
    redis.run("SET guests 12");
    wall.post("views", json!({ "home": 5 })).expect(202);
    let job = json!({ "id": "once", "payload": 1 });
    wall.post("queues/q/jobs", &job).expect(201);
    settles_on(json!(5), || wall.data("views")["total"].take());
    wait_until("a save", || !redis.ask::<Vec<String>>("KEYS keywall:series:*}").is_empty());
    let before: Vec<String> = redis.ask("KEYS *");
    redis.evict_expiring_keys();
    for key in before {
        assert!(redis.ask::<bool>(&format!("EXISTS {key}")), "{key}");
    }
    wall.post("queues/q/jobs", &job).expect(200);
}

#[test]
fn a_key_is_removed_once_its_time_has_passed() {
    let redis = Redis::start();
    let later = now_ms() + 3_600_000;
    redis.run("MSET keywall:{views}:writer:a 1 keywall:{views}:writer:b 1 theirs 1");
    redis.run(&format!(
        "ZADD keywall:{{expiries}} 1 keywall:{{views}}:writer:a 1 theirs {later} keywall:{{views}}:writer:b"
    ));
    let _wall = Keywall::on(&redis.url()).start();
    settles_on(1, || redis.ask::<u32>("ZCARD keywall:{expiries}"));
    let left: [Option<u8>; 3] =
        redis.ask("MGET keywall:{views}:writer:a keywall:{views}:writer:b theirs");
    assert_eq!(left, [None, Some(1), Some(1)]);
}

#[test]
fn a_lost_upload_is_put_back() {
    let (redis, wall) = Keywall::with_redis("");
    let hash = wall.post("uploads?name=a.svg", "<svg></svg>").expect(201)["hash"].take();
    let document = json!({ "logo": format!("upload:{}", hash.as_str().unwrap()) });
    wall.put("wall", json!({ "revision": 0, "wall": document })).expect(200);
    for key in ["keywall:{wall}:files", "keywall:{wall}:uploads"] {
        redis.run(&format!("DEL {key}"));
        settles_on(1, || redis.ask::<u32>(&format!("HLEN {key}")));
    }
}

#[test]
fn lost_data_is_one_alarm_until_it_is_seen_also_if_keywall_was_stopped() {
    let robot = Robot::start();
    let (mut redis, mut wall) = Keywall::with_redis(&robot.table("json"));
    let mut second = Keywall::on(&redis.url()).config(&robot.table("json")).start();
    let knows_the_data = |wall: &Keywall| {
        let id = redis.ask::<Option<String>>("GET keywall:{format}:id");
        let folders = std::fs::read_dir(wall.dir.path().join(".local/share/keywall"));
        let noted =
            |folder: std::fs::DirEntry| std::fs::read_to_string(folder.path().join("data-id")).ok();
        let noted = folders.into_iter().flatten().flatten().find_map(noted);
        id.zip(noted).is_some_and(|(id, noted)| noted.contains(&id))
    };
    wall.post("queues/q/jobs", json!({ "payload": 1 })).expect(201);
    wait_until("both to know the data", || knows_the_data(&wall) && knows_the_data(&second));
    assert_eq!(open_kinds(&wall), json!([]));

    redis.run("FLUSHALL");
    settles_on(json!(["data"]), || open_kinds(&second));
    wait_until("both to know the new data", || knows_the_data(&wall) && knows_the_data(&second));
    let id = wall.get("alarms").json()["items"][0]["id"].take();
    settles_on(vec!["raised redis critical".to_owned()], || robot.story());
    assert_has(run(&["doctor", "--redis", &redis.url()], "", "").1, "FAULT  Redis has lost");
    wall.post(&format!("alarms/{}/ack", id.as_str().unwrap()), "").expect(204);
    settles_on(json!([]), || open_kinds(&wall));

    second.process.stop();
    wall.process.stop();
    redis.restart();
    wall.restart();
    wall.socket("").until_status(|status| status["banner"]["items"][0]["kind"] == "data");
}

use crate::queues::{claim, counts, enqueue, report};
use crate::support::*;

/// One of each kind of write, and every panel following.
pub fn everything_works(http: &Http) {
    http.post("readings", reading("a", 1)).expect(200);
    enqueue(http, json!({ "payload": 1, "delay_ms": 50, "id": "x" }));
    report(http, &claim(http), "fail", json!({ "delay_ms": 0 })).expect(204);
    report(http, &claim(http), "fail", json!({ "retry": false })).expect(204);
    http.post("queues/q/dead/retry", "").expect(200);
    report(http, &claim(http), "ack", json!({})).expect(204);
    enqueue(http, json!({ "payload": 2, "delay_ms": 600_000 }));
    http.post("views", json!({ "a": 3, "b": 1 })).expect(202);
    http.put("lists/featured", "[\"hello\"]").expect(204);
    let shown = [
        ("readings", "/items/0/value"),
        ("devices", "/reporting"),
        ("queues", "/items/0/delayed"),
        ("timeline", "/total"),
        ("views", "/total"),
        ("featured", "/items/0/0"),
    ];
    settles_on(json!([1, 1, 1, 1, 4, "hello"]), || {
        shown.iter().map(|(id, at)| json!(http.data(id).pointer(at))).collect()
    });
    assert_eq!(http.get("export/views").expect(200)["items"].as_array().unwrap().len(), 2);
    http.delete("views/b").expect(204);
}

#[test]
fn tls_to_redis_and_the_broker_and_https_served() {
    let certificates = Certificates::new();
    let [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map(|name| certificates.path(name));
    let redis_port = free_port();
    let mqtt_port = free_port();
    let _redis = Redis::with(&format!(
        "tls-port {redis_port}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-auth-clients no"
    ));
    let broker = Broker::with(&format!(
        "allow_anonymous true\nlistener {mqtt_port} 127.0.0.1\ncertfile {cert}\nkeyfile {key}"
    ));
    let trusting = |ca: &str| {
        let mqtt = format!("mqtts://localhost:{mqtt_port}");
        Keywall::on(&format!("rediss://localhost:{redis_port}")).args(&[
            "--redis-ca",
            ca,
            "--mqtt",
            &mqtt,
            "--mqtt-ca",
            ca,
        ])
    };
    let wall = trusting(&ca).args(&["--tls-cert", &cert, "--tls-key", &key]).start();
    let https = Http::trusting(&format!("https://localhost:{}", wall.port), Some(&ca));
    everything_works(&https);
    wall.process.wait_for_log("subscribed");
    broker.publish("a", reading("a", 2));
    settles_on(json!(2), || https.data("readings")["items"][0]["value"].clone());

    let strangers = Certificates::new();
    let misled = trusting(&strangers.path("ca.pem")).start();
    let status = misled.socket("").until_status(|status| {
        status["mqtt"]["state"] == "down" && status["redis"]["state"] == "down"
    });
    assert!(
        ["mqtt", "redis"]
            .iter()
            .all(|link| status[link]["reason"].to_string().contains("certificate")),
        "{status}"
    );
}

#[test]
fn two_instances_behind_nginx_share_a_subscription_and_either_may_die() {
    let redis = Redis::start();
    let broker = Broker::start();
    let flags = [
        "--base-path",
        "/wall",
        "--write-token",
        "t",
        "--mqtt",
        &broker.url(),
        "--mqtt-topic",
        "$share/wall/#",
    ];
    let mut walls = [(); 2].map(|()| Keywall::on(&redis.url()).args(&flags).start());
    let nginx = Nginx::start(free_port(), [walls[0].port, walls[1].port]);
    let front = Http::new(&nginx.url).with("origin", nginx.url.trim_end_matches("/wall"));
    assert_eq!(
        Http::new(nginx.url.trim_end_matches("/wall")).get("/wall?kiosk").headers["location"],
        "/wall/?kiosk"
    );
    front.post("readings", reading("a", 1)).refuses(401, "write token");
    everything_works(&front.bearing("t"));

    walls.iter().for_each(|wall| _ = wall.process.wait_for_log("subscribed"));
    broker.publish_with(&["-l"], "a", (reading("a", 2) + "\n").repeat(100));
    let stored =
        || walls.each_ref().map(|wall| wall.bearing("t").metric("readings_accepted_total"));
    settles_on(101, || stored().iter().sum());
    assert!(stored().iter().all(|share| *share > 10));

    for (victim, value) in [(0, 3), (1, 4)] {
        walls[victim].process.kill();
        let mut socket = wait_for("the other instance", || Socket::open(&front, "").ok());
        broker.publish("a", reading("a", value));
        socket.until(|message| {
            message["id"] == "readings" && message["data"]["items"][0]["value"] == value
        });
        walls[victim].restart();
        walls[victim].process.wait_for_log("subscribed");
    }
}

#[test]
fn sentinel_failover_needs_no_restart() {
    let mut sentinels = Sentinels::start("");
    let wall =
        Keywall::on(&sentinels.url().replace("://", &format!("://127.0.0.1:{},", free_port())))
            .start();
    everything_works(&wall);
    let mut socket = wall.socket("");
    sentinels.fail_over();
    socket.until_state("stale");
    socket.until_state("live");
    wait_until("a write to succeed", || wall.post("readings", reading("a", 2)).status == 200);
    socket.until_values(json!([2, 1]));
    settles_on(json!("notifications"), || wall.get("/readyz").json()["changes"].take());
}

#[test]
fn on_cluster_a_call_repeated_after_a_lost_reply_loses_and_doubles_no_job() {
    let mut node = [Redis::cluster_node("cluster-announce-ip 127.0.0.1")];
    let relay = Relay::to(node[0].port);
    node[0].run(&format!("CONFIG SET cluster-announce-port {}", relay.port));
    // Before Redis 7 the port is announced only from the next start.
    node[0].run("CONFIG REWRITE");
    node[0].restart();
    form_cluster(&node, relay.port);
    let wall = Keywall::on(&relay.url()).start();
    // Loads the scripts, so that the calls below run at their first try.
    enqueue(&wall, json!({ "payload": 0 }));
    report(&wall, &claim(&wall), "ack", json!({})).expect(204);

    relay.set(Fault::LoseOneReplyTo("\"marked\""));
    enqueue(&wall, json!({ "payload": "marked" }));
    enqueue(&wall, json!({ "payload": "next" }));
    assert_eq!((relay.lost_replies(), counts(&wall)), (1, [2, 0, 0, 0]));

    relay.set(Fault::LoseOneReplyTo("\n654321\r"));
    let job = wall.post("queues/q/claim", json!({ "lease_ms": 654_321 })).expect(200);
    assert_eq!((relay.lost_replies(), counts(&wall)), (2, [1, 0, 1, 0]));
    assert_eq!(job["payload"], "marked");
}

#[test]
fn cluster_runs_everything_and_hears_untagged_keys_on_every_node() {
    let nodes = start_cluster();
    let keys = ["a", "b", "c"];
    let mut config =
        keys.map(|key| format!("panels.{key} = {{ kind = 'readings', key = '{key}' }}\n")).concat();
    config += "panels.theirs = { kind = 'views', prefix = 'n:' }\npromote = [{ from = 'later', to = 'now', score = 'ms' }]";
    let wall = Keywall::on(&nodes[0].url()).config(&config).start();
    everything_works(&wall);
    assert_eq!(wall.get("/readyz").json()["changes"], "notifications");
    wall.process.wait_for_log("different Cluster slots");

    let owner =
        |words: &[&str]| nodes.iter().position(|node| node.try_send::<()>(words).is_ok()).unwrap();
    let started = std::time::Instant::now();
    let mut owners = std::collections::BTreeSet::new();
    for (value, key) in (1..=30).zip(keys.iter().cycle()) {
        owners.insert(owner(&["LPUSH", key, &reading("x", value)]));
        owner(&["SET", &format!("n:{value}"), "2"]);
        settles_on(json!(value), || wall.data(key)["items"][0]["value"].clone());
    }
    assert!(
        owners.len() == 3 && started.elapsed().as_secs() < 15,
        "only the slow re-read was at work"
    );
    settles_on(json!(60), || wall.data("theirs")["total"].take());
}

/// The command in the manual that makes the user of this name, with the password `pw`.
pub fn documented_user(name: &str) -> String {
    let manual = include_str!("../../docs/operations.md").replace(" \\\n ", "");
    let line =
        manual.lines().find(|line| line.starts_with(&format!("ACL SETUSER {name} "))).unwrap();
    line.replace(">PASSWORD", ">pw")
}

#[test]
fn the_documented_acl_suffices_and_each_lock_costs_only_a_mode() {
    for (locks, mode) in
        [("", "notifications"), ("-config", "tracking"), ("-config -client", "polling")]
    {
        let redis = Redis::start();
        redis.run(format!("{} {locks}", documented_user("keywall")).trim());
        let wall = Keywall::on(&redis.url().replace("://", "://keywall:pw@")).start();
        assert_eq!(wall.get("/readyz").json()["changes"], mode);
        everything_works(&wall);
        let _display = wall.socket("?name=lobby");
        wait_until("the roster", || wall.post("displays/lobby/reload", "").status == 204);
        if locks.is_empty() {
            assert_eq!(redis.ask::<Vec<redis::Value>>("ACL LOG"), []);
        }
    }
}

#[test]
fn a_read_only_user_gets_a_whole_watching_wall() {
    let redis = Redis::start();
    redis.run(&documented_user("watcher"));
    let config = "readings_key = 'app:readings'\nwatch = [{ list = 'app:jobs', zset = 'app:due', score = 'ms' }]\n\
        panels.featured.key = 'app:offers'\npanels.views.prefix = 'app:n:'\npanels.s = { kind = 'stat', key = 'app:n:1' }";
    let wall = Keywall::on(&redis.url().replace("://", "://watcher:pw@")).config(config).start();
    assert_eq!(wall.get("/readyz").json()["changes"], "tracking");
    redis.send(&["LPUSH", "app:readings", &reading("a", 1)]);
    for command in [
        "RPUSH app:jobs x",
        "ZADD app:due 4102444800000 x",
        "RPUSH app:offers tea",
        "SET app:n:1 1",
    ] {
        redis.run(command);
    }
    let shown = [
        ("readings", "/items/0/value"),
        ("queues", "/items/0/ready"),
        ("timeline", "/total"),
        ("featured", "/total"),
        ("views", "/total"),
        ("s", "/value"),
    ];
    settles_on(Json::from([1; 6]), || {
        shown.iter().map(|(id, at)| json!(wall.data(id).pointer(at))).collect()
    });
    assert_eq!(wall.panel("devices")["state"], "live");
    wall.post("queues/q/jobs", json!({ "payload": 1 })).refuses(503, "permission");
    assert_eq!(redis.ask::<u32>("DBSIZE"), 5);
}

#[test]
fn a_laravel_watch_needs_access_only_to_the_keys_that_the_application_uses() {
    let redis = Redis::start();
    redis.run("ACL SETUSER watcher on >pw ~keywall:* ~queues:* +@read +multi +exec +ping");
    redis.run("RPUSH queues:mail a b");
    let url = format!("redis://watcher:pw@127.0.0.1:{}", redis.port);
    let wall = Keywall::on(&url).config("watch = [{ preset = 'laravel', queue = 'mail' }]").start();
    assert_eq!(wall.wait_for_state("queues", "live")["data"]["items"][0]["ready"], 2);
    wall.wait_for_state("timeline", "live");
}

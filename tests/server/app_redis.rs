//! `--app-redis`: an application's Redis is only read, and keywall's data is elsewhere.

use crate::support::*;

const CONFIG: &str = r#"
    readings_key = "sensors"
    watch = [{ list = "jobs" }]
    metrics.t.critical_above = 50
    panels.views.prefix = "hits:"
    panels.guests = { kind = "stat", key = "guests" }
    panels.named = { kind = "stat", key = "guests", connection = "app" }
    panels.meters = { kind = "stat", keys = "meter:*", reduce = "sum" }
    panels.other = { kind = "readings", key = "more" }"#;

fn application(config: &str) -> Redis {
    let app = Redis::with(config);
    app.run("MSET guests 12 meter:1 2 meter:2 3 hits:home 7");
    app.run("RPUSH jobs a b");
    app.send(&["LPUSH", "sensors", &reading("a", 1)]);
    app.send(&["LPUSH", "more", &reading("b", 9)]);
    app
}

fn shown(wall: &Http) -> Json {
    let places = [
        ("guests", "/value"),
        ("named", "/value"),
        ("meters", "/value"),
        ("views", "/total"),
        ("readings", "/items/0/value"),
        ("other", "/items/0/value"),
    ];
    places.iter().map(|(id, at)| json!(wall.data(id).pointer(at))).collect()
}

#[test]
fn every_setting_that_names_a_key_reads_it_and_nothing_is_written_there() {
    let mut app = application("maxmemory 32mb\nmaxmemory-policy allkeys-lru");
    let advice = run(&["doctor", "--app-redis", &app.url()], "", "").1;
    assert_has(advice, "client-output-buffer-limit pubsub 2mb");
    let wall = Setup::new("serve").args(&["--app-redis", &app.url()]).config(CONFIG).start();
    settles_on(json!([12, 12, 5, 7, 1, 9]), || shown(&wall));
    assert_eq!(wall.get("queues/jobs").expect(200)["ready"], 2);

    // An item that is there at the first look is of unknown age, so this goes on until one is new.
    let mut pushed = 0;
    wait_until("a device's alarm", || {
        app.send(&["LPUSH", "sensors", &reading("a", 90)]);
        pushed += 1;
        wall.get("alarms").json()["items"][0]["subject"] == "a"
    });
    wall.post("queues/q/jobs", json!({ "payload": 1 })).expect(201);
    wall.put("lists/featured", json!(["tea"])).expect(204);
    wall.post("readings", reading("a", 1)).refuses(409, "--app-redis");
    settles_on(json!(1), || wall.data("featured")["total"].take());
    assert_eq!(app.info("rdb_changes_since_last_save"), (8 + pushed).to_string());
    assert_eq!(app.ask::<(String, String)>("CONFIG GET notify-keyspace-events").1, "");

    app.process.kill();
    for id in ["guests", "meters", "readings", "views"] {
        assert_eq!(wall.wait_for_state(id, "stale")["connection"], "app", "{id}");
    }
    assert_eq!(wall.panel("featured")["state"], "live");
    wall.post("queues/q/jobs", json!({ "payload": 2 })).expect(201);
}

#[test]
fn a_scan_the_console_and_the_doctor_look_there() {
    let app = application("");
    let setup = Setup::new("serve");
    let said = |arguments: &[&str]| {
        let output = keywall(&setup.dir).args(arguments).finish("");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    said(&["init", "--scan", "--app-redis", &app.url()]);
    let written = std::fs::read_to_string(setup.dir.path().join("keywall.toml")).unwrap();
    assert_has(&written, &format!("\napp_redis = \"{}\"", app.url()));
    assert!(!written.contains("\nredis =") && !written.contains("connection"), "{written}");
    assert_has(said(&["doctor"]), "guests is a string");

    let wall = setup.start();
    settles_on(json!(12), || wall.data("guests")["value"].take());
    assert_has(wall.get("console/keys?text=guest").text, "guests");
    assert_has(wall.post("console/rows", json!({ "key": "guests" })).text, "12");
    let document = json!({ "panels": { "one": { "kind": "stat", "key": "meter:1" } } });
    wall.put("wall", json!({ "revision": 0, "wall": document })).expect(200);
    settles_on(json!(2), || wall.data("one")["value"].take());
}

#[test]
fn what_would_write_there_is_refused_at_the_start() {
    let url = format!("redis://127.0.0.1:{}", free_port());
    for (config, cause) in [
        ("readings_key = 'k'\nreadings_write = true", "--readings-write cannot add"),
        ("promote = [{ from = 'a', to = 'b', score = 'ms' }]", "[[promote]] writes"),
        ("connections.app.url = '/none'", "another name"),
    ] {
        let (code, _, errors) = run(&["serve", "--listen", "0", "--app-redis", &url], config, "");
        assert_eq!(code, 1);
        assert_has(errors, cause);
    }
}

#[test]
fn history_moves_along_from_redis_to_app_redis() {
    let app = application("");
    let config = "panels.guests = { kind = 'chart', key = 'guests' }";
    let mut old = Keywall::on(&app.url()).config(config).start();
    wait_until("a save", || !app.ask::<Vec<String>>("KEYS keywall:series:*}").is_empty());
    old.process.stop();
    let new = Setup::new("serve").args(&["--app-redis", &app.url()]).config(config);
    for arguments in [
        &["backup", "all", "--redis", &app.url()],
        &["restore", "all", "--data-dir", ".local/share/keywall"],
    ] {
        assert!(keywall(&new.dir).args(arguments).finish("").status.success());
    }
    app.run("SET guests 20");
    let new = new.start();
    settles_on(json!([12.0, 20.0]), || {
        let history = new.get("panels/guests/history?window=2d&step=1d").json();
        let days = &history["series"][0]["points"];
        json!([days[0]["min"], days.as_array().and_then(|days| days.last()).map(|day| &day["max"])])
    });
}

#[test]
fn a_frozen_keywall_is_cut_off_before_its_buffer_costs_the_application_a_key() {
    let app = application(
        "maxmemory 32mb\nmaxmemory-policy allkeys-lru\nclient-output-buffer-limit pubsub 2mb 0 0",
    );
    let wall = Setup::new("serve").args(&["--app-redis", &app.url()]).config(CONFIG).start();
    settles_on(json!([12, 12, 5, 7, 1, 9]), || shown(&wall));
    let is_tracked = || app.info("tracking_clients") != "0";
    wait_until("tracking", is_tracked);
    wall.process.freeze();
    let churn = "for n = 1, 500 do local key = 'meter:' .. n .. ARGV[1] \
        redis.call('SET', key, 1) redis.call('DEL', key) end";
    wait_until("Redis to hang up", || {
        app.send(&["EVAL", churn, "0", &"x".repeat(1000)]);
        !is_tracked()
    });
    assert_eq!(app.info("evicted_keys"), "0");
    app.run("SET guests 13");
    wall.process.signal(Signal::CONT);
    settles_on(json!([13, 13, 5, 7, 1, 9]), || shown(&wall));
}

#[test]
fn a_subscription_that_breaks_off_while_it_is_replaced_leaves_no_old_number() {
    let app = application("");
    let relay = Relay::to(app.port);
    let wall = Setup::new("serve").args(&["--app-redis", &relay.url()]).config(CONFIG).start();
    settles_on(json!(12), || wall.data("guests")["value"].take());
    // A new subscription has every source read again, which would find the change by itself.
    wait_until("a subscription that is not new", || {
        let clients = app.ask::<String>("CLIENT LIST TYPE pubsub");
        !clients.is_empty() && !clients.contains(" age=0 ") && !clients.contains(" age=1 ")
    });
    // The announcement lacks its end, as when Redis hangs up on a full buffer.
    relay.set(Fault::Rewrite("invalidate\r\n*1\r\n$6\r\n", "invalidate\r\n*1\r\n$9\r\n"));
    app.run("SET guests 15");
    // A panel that is new to the subscription has it replaced.
    settles_on(json!(5), || wall.data("meters")["value"].take());
    settles_on(json!(15), || wall.data("guests")["value"].take());
}

#[test]
fn a_subscription_whose_checks_are_refused_is_kept() {
    let keeps_it = |config: &str, mode: &str| {
        let app = application(config);
        app.run("ACL SETUSER default -ping -info");
        let wall = Setup::new("serve").args(&["--app-redis", &app.url()]).config(CONFIG).start();
        wall.process.wait_for_log(&format!("change detection: {mode}"));
        // It is checked every 4 seconds.
        wait_until("an old subscription", || {
            let clients = app.ask::<String>("CLIENT LIST TYPE pubsub");
            let mut ages = clients.split(' ').filter_map(|field| field.strip_prefix("age="));
            ages.any(|age| age.parse::<u32>().unwrap() >= 7)
        });
    };
    std::thread::scope(|scope| {
        scope.spawn(|| keeps_it("notify-keyspace-events KEA", "notifications"));
        scope.spawn(|| keeps_it("", "tracking"));
    });
}

#[test]
fn a_mistyped_scheme_is_refused_before_a_password_is_sent() {
    for start in ["rediss//u:hunter2", "rediss:/u:hunter2", "rediss//:hunter2"] {
        let url = format!("{start}@127.0.0.1:{}", free_port());
        let (code, _, errors) = run(&["doctor", "--app-redis", &url], "", "");
        assert!(code == 1 && errors.contains("://") && !errors.contains("hunter2"), "{errors}");
    }
}

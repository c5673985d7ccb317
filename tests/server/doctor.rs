use crate::support::*;

fn doctor(url: &str, config: &str, flags: &[&str]) -> (i32, String) {
    let (code, output, _) = run(&[&["doctor", "--redis", url], flags].concat(), config, "");
    (code, output)
}

#[test]
fn a_healthy_setup_passes_and_nothing_changes() {
    let redis = Redis::with("maxmemory 1gb\nmaxmemory-policy allkeys-lru");
    redis.send(&[b"LPUSH".to_vec(), java("sensors"), reading("a", 1).into()]);
    let writes_before = redis.info("rdb_changes_since_last_save");
    let (code, report) = doctor(&redis.url(), "", &["--readings-key", "sensors"]);
    assert_eq!(code, 0, "{report}");
    for finding in [
        "version",
        "change detection: notifications",
        "append-only file is off",
        "allkeys-lru",
        "Java-serialized",
        "decodes to",
    ] {
        assert_has(&report, finding);
    }
    assert_eq!(redis.info("rdb_changes_since_last_save"), writes_before);
    assert_eq!(redis.ask::<(String, String)>("CONFIG GET notify-keyspace-events").1, "");
}

#[test]
fn each_fault_is_found_and_comes_with_advice() {
    let redis = Redis::start();
    redis.run("MSET text words elsewhere 1");
    redis.run("MOVE elsewhere 4");
    redis.run(&format!("ZADD due {} job", now_ms()));
    redis.send(&[&b"LPUSH"[..], b"objects", b"\xAC\xED\x00\x05\x73\x72"]);
    (0..12).for_each(|n| {
        redis.send(&[
            "RPUSH",
            "backwards",
            &json!({ "t": 1, "ts": now_ms() - 60_000 + n }).to_string(),
        ])
    });
    let faults = [
        ("readings_key = 'absent'", "does not exist"),
        ("readings_key = 'text'", "a string, not a list"),
        ("readings_key = 'objects'", "GenericJackson2JsonRedisSerializer"),
        ("readings_key = 'backwards'", "--readings-newest tail"),
        ("panels.s = { kind = 'stat', key = 'elsewhere' }", "end the --redis URL with /4"),
        ("panels.s = { kind = 'stat', key = 'text' }", "not a number"),
        ("panels.featured.key = 'objects'", "not text"),
        ("panels.views.prefix = 'article:'", "no key was found"),
        ("watch = [{ zset = 'due', score = 'seconds' }]", "set score = \"ms\""),
    ];
    for (config, finding) in faults {
        let (code, report) = doctor(&redis.url(), config, &[]);
        assert!(
            code == 1 && report.contains(finding) && report.contains("FAULT"),
            "{config}: {report}"
        );
    }
    let (code, report) =
        doctor(&format!("redis://nobody:hunter2@127.0.0.1:{}", redis.port), "", &[]);
    assert!(code == 1 && report.contains("password") && !report.contains("hunter2"), "{report}");
}

#[test]
fn the_brokers_topics_are_sampled() {
    let (redis, mut broker) = (Redis::start(), Broker::start());
    for (topic, payload) in
        [("lab/temperature", "21.5"), ("lab/availability", "online"), ("lab/broken", "{")]
    {
        broker.publish_with(&["-s", "-r"], topic, payload);
    }
    let flags = ["--mqtt", &broker.url(), "--sample", "2s"];
    let (code, report) = doctor(&redis.url(), "", &flags);
    assert_eq!(code, 1);
    for finding in [
        "lab/temperature → device lab: temperature = 21.5",
        "lab/availability is ignored",
        "lab/broken is rejected",
    ] {
        assert_has(&report, finding);
    }
    broker.process.kill();
    assert_has(doctor(&redis.url(), "", &flags).1, "FAULT  the broker");
}

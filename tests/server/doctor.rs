use crate::support::*;

fn doctor(url: &str, config: &str, flags: &[&str]) -> (i32, String) {
    let (code, output, _) = run(&[&["doctor", "--redis", url], flags].concat(), config, "");
    (code, output)
}

#[test]
fn a_healthy_setup_passes_and_nothing_changes() {
    let redis = Redis::with("maxmemory 1gb\nmaxmemory-policy volatile-lru");
    redis.send(&[b"LPUSH".to_vec(), java("sensors"), reading("a", 1).into()]);
    let writes_before = redis.info("rdb_changes_since_last_save");
    let (code, report) = doctor(&redis.url(), "", &["--readings-key", "sensors"]);
    assert_eq!(code, 0, "{report}");
    for finding in [
        "version",
        "change detection: notifications",
        "append-only file is off",
        "volatile-lru",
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
        ("panels.s = { kind = 'stat', key = 'text', warn_above = 1 }", "not a number"),
        ("panels.featured.key = 'objects'", "is cut short"),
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
    let redis = Redis::start();
    let mut broker = Broker::start();
    broker.publish_with(&["-s", "-r"], "lab/temperature", "21.5");
    broker.publish_with(&["-s", "-r"], "lab/broken", "{");
    let flags = ["--mqtt", &broker.url(), "--sample", "2s"];
    let (code, report) = doctor(&redis.url(), "", &flags);
    assert_eq!(code, 1);
    for finding in ["lab/temperature → device lab: temperature = 21.5", "lab/broken is rejected"]
    {
        assert_has(&report, finding);
    }
    broker.process.kill();
    assert_has(doctor(&redis.url(), "", &flags).1, "FAULT  the broker");
}

#[test]
fn another_programs_key_is_never_to_be_deleted() {
    let redis = Redis::start();
    redis.run("SET text words");
    let configs = [
        "panels.s = { kind = 'stat', key = 'text', warn_above = 1 }",
        "panels.s = { kind = 'stat', key = 'text', field = 'n' }",
        "readings_key = 'text'",
        "promote = [{ from = 'text', to = 'now', score = 'ms' }]",
    ];
    let mut reports = configs.map(|config| doctor(&redis.url(), config, &[]).1).to_vec();
    redis.run("CONFIG SET maxmemory 1");
    reports.push(doctor(&redis.url(), "", &[]).1);
    for report in reports {
        let advice = report.to_lowercase();
        let harms = ["delete", "remove", "rename"].iter().any(|verb| advice.contains(verb));
        assert!(report.contains("FAULT") && !harms, "{report}");
    }
}

#[test]
fn a_sentinels_password_and_name_are_told_from_redis_own() {
    let redis = Redis::start();
    let config = format!("requirepass theirs\nsentinel monitor wall 127.0.0.1 {} 1", redis.port);
    let sentinel = Redis::sentinel(&config);
    // The dead Sentinel's silence must not hide the other's answer.
    let url = format!("redis+sentinel://127.0.0.1:{},127.0.0.1:{}", sentinel.port, free_port());
    let file = sentinel.dir.path().join("password");
    let with_password = |password: &str, name: &str| {
        std::fs::write(&file, password).unwrap();
        doctor(&format!("{url}/{name}"), "", &["--sentinel-password-file", file.to_str().unwrap()])
    };
    for (code, report) in [doctor(&format!("{url}/wall"), "", &[]), with_password("wrong", "wall")]
    {
        assert!(code == 1 && report.contains("--sentinel-password-file"), "{report}");
    }
    assert_has(with_password("theirs", "mistyped").1, "Sentinel knows no \"mistyped\"");
    assert_eq!(with_password("theirs", "wall").0, 0);
    let as_redis = sentinel.url().replace("://", "://:theirs@");
    assert_has(doctor(&as_redis, "", &[]).1, "this is a Sentinel");
}

#[test]
fn a_cluster_of_one_node_is_sound_once_it_has_its_slots() {
    let node = [Redis::cluster_node("")];
    assert_has(doctor(&node[0].url(), "", &[]).1, "no node has any slots");
    form_cluster(&node, node[0].port);
    let (code, report) = doctor(&node[0].url(), "", &[]);
    assert!(code == 0 && !report.contains("may not run INFO"), "{report}");
    assert_has(report, "change detection: notifications");
}

#[test]
fn the_chosen_client_id_is_used_and_its_waiting_messages_stay() {
    let redis = Redis::start();
    let rules = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&rules, "topic write #\npattern read %c/#").unwrap();
    let broker =
        Broker::with(&format!("allow_anonymous true\nacl_file {}", rules.path().display()));
    let flags = ["--mqtt", &broker.url(), "--mqtt-client-id", "lab"];
    let mut wall = Keywall::on(&redis.url()).args(&flags).start();
    wall.process.wait_for_log("subscribed");
    wall.process.stop();
    broker.publish("lab/temperature", "21.5");
    let (code, report) = doctor(&redis.url(), "", &[&flags[..], &["--sample", "1s"]].concat());
    assert!(code == 0 && report.contains("temperature = 21.5"), "{report}");
    wall.restart();
    wall.socket("").until_values(json!([21.5]));
}

#[test]
fn a_refused_wildcard_and_a_share_that_brings_nothing_are_recognised() {
    let redis = Redis::start();
    let url = start_fussy_broker();
    let cases =
        [("#", 1, "EMQX"), ("$share/wall/lab/#", 1, "brings nothing"), ("lab/#", 0, "21.5")];
    for (filter, expected, finding) in cases {
        let flags = ["--mqtt", &url, "--mqtt-topic", filter, "--sample", "1s"];
        let (code, report) = doctor(&redis.url(), "", &flags);
        assert!(code == expected && report.contains(finding), "{report}");
    }
}

#[test]
fn a_share_that_works_passes_and_the_running_wall_keeps_every_message() {
    let redis = Redis::start();
    let broker = Broker::start();
    let flags = ["--mqtt", &broker.url(), "--mqtt-topic", "$share/wall/#"];
    let wall = Keywall::on(&redis.url()).args(&flags).start();
    wall.process.wait_for_log("subscribed");
    let mut sent = 0;
    let (code, report) = std::thread::scope(|scope| {
        let visit = scope.spawn(|| doctor(&redis.url(), "", &flags));
        wait_until("the doctor to end", || {
            sent += 1;
            broker.publish("a", reading("a", sent));
            visit.is_finished()
        });
        visit.join().unwrap()
    });
    assert!(code == 0 && report.contains("device a"), "{report}");
    settles_on(sent, || wall.metric("readings_accepted_total"));
}

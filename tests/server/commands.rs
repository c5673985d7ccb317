//! The subcommands that are clients: `work`, `enqueue` and `kiosk`.

use std::os::unix::fs::PermissionsExt;

use crate::queues::{claim, counts, enqueue};
use crate::support::*;

fn work(wall: &Keywall, flags: &[&str], script: &str) -> Process {
    wall.spawn("work", &[&["--queue", "q"], flags, &["--", "sh", "-c", script]].concat())
}

#[test]
fn work_feeds_the_payload_and_acks_or_fails_with_the_end_of_stderr() {
    let (_redis, wall) = Keywall::with_redis(
        "queues.q = { max_attempts = 1, commands.copy = [\"tee\", \"$(touch shell)\"] }",
    );
    enqueue(&wall, json!({ "payload": { "n": 9_007_199_254_740_993_u64 }, "type": "copy" }));
    enqueue(&wall, json!({ "payload": "x", "id": "bad" }));
    let _worker = work(&wall, &[], "seq 5000 >&2; echo \"$KEYWALL_JOB_ID broke\" >&2; exit 3");
    settles_on([0, 0, 0, 1], || counts(&wall));
    assert_eq!(wall.read("$(touch shell)"), r#"{"n":9007199254740993}"#);
    let error = wall.get("queues/q/dead").json()["items"][0]["error"].as_str().unwrap().to_owned();
    assert!(error.starts_with("exit status: 3") && error.ends_with("5000\nbad broke"), "{error}");
}

#[test]
fn work_runs_jobs_together_renews_their_leases_and_finishes_them_on_sigterm() {
    let (redis, wall) = Keywall::with_redis("");
    (0..4).for_each(|n| _ = enqueue(&wall, json!({ "payload": n })));
    let mut worker = work(
        &wall,
        &["--concurrency", "3", "--lease", "4s"],
        "until [ -e go ]; do sleep 0.05; done; echo $KEYWALL_JOB_ATTEMPT >> done",
    );
    settles_on([1, 0, 3, 0], || counts(&wall));
    let first_expiry =
        redis.ask::<Vec<(String, i64)>>("ZRANGE keywall:queue:{q}:leases -1 -1 WITHSCORES")[0].1;
    wait_until("the first leases' time to pass", || now_ms() > first_expiry + 500);
    worker.signal(Signal::TERM);
    worker.wait_for_log("finishing");
    std::fs::write(wall.dir.path().join("go"), "").unwrap();
    assert!(worker.wait().success());
    assert_eq!((counts(&wall), wall.read("done")), ([1, 0, 0, 0], "1\n1\n1\n".into()));
}

#[test]
fn work_kills_a_command_at_its_time_out_and_stops_on_a_wrong_token() {
    let (_redis, wall) = Keywall::with_redis("write_token = \"right\"");
    let http = wall.bearing("right");
    enqueue(&http, json!({ "payload": 1, "max_attempts": 1 }));
    let mut stranger = work(&wall, &["--token", "wrong"], "true");
    assert!(!stranger.wait().success());
    assert_has(stranger.log(), "write token");
    let _worker = work(&wall, &["--token", "right", "--timeout", "200ms"], "sleep 600");
    settles_on([0, 0, 0, 1], || counts(&http));
    assert_has(http.get("queues/q/dead").text, "timed out");
}

#[test]
fn enqueue_takes_json_text_lines_and_delays() {
    let (_redis, wall) = Keywall::with_redis("");
    let add = |flags: &[&str], input: &str| {
        run(&[&["enqueue", "--url", &wall.url, "--queue", "q"], flags].concat(), "", input)
    };
    assert_eq!(
        add(&["--id", "a", "--type", "t", r#"{"n":1}"#], ""),
        (0, "a\n".into(), String::new())
    );
    assert_eq!(add(&[], "你好\r\n").0, 0);
    assert_eq!(add(&["--lines"], "\u{feff}1\r\n\r\n[2]\r\n").1.lines().count(), 2);
    assert_eq!(add(&["--delay", "1h", "later"], "").0, 0);
    assert_has(add(&["--lines"], "1\n{n:1}\n").2, "line 2 is not valid JSON");
    assert_eq!(counts(&wall), [4, 1, 0, 0]);
    assert_eq!(
        column(&(0..4).map(|_| claim(&wall)).collect(), "payload"),
        json!([{ "n": 1 }, "你好", 1, [2]])
    );
}

#[test]
fn kiosk_waits_for_the_server_opens_chromium_and_opens_it_again() {
    let (_redis, mut wall) = Keywall::with_redis("");
    wall.process.kill();
    // Records each start, so that the test can end the browser that it caused.
    let wrapper = wall.dir.path().join("browser");
    std::fs::write(&wrapper, "#!/bin/sh\necho \"$$ $*\" >> starts\nexec chromium \"$@\"\n")
        .unwrap();
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = keywall(&wall.dir);
    command.args([
        "kiosk",
        &format!("{}/?name=lobby", wall.url),
        "--browser",
        "./browser",
        "--",
        "--headless",
        "--remote-debugging-port=0",
    ]);
    let kiosk = Process::start(&mut command, &wall.dir.path().join("kiosk.log"));
    kiosk.wait_for_log("waiting for the server");
    wait_until("a page that says so", || wall.read("starts").contains("Server%20lost"));
    assert!(!wall.read("starts").contains("?name=lobby"));

    wall.restart();
    let painted_after = |time| {
        wait_until("a paint", || {
            let display = wall.get("displays").json()["displays"][0].clone();
            display["connected_at"].as_i64() > Some(time) && display["painted_at"].is_number()
        })
    };
    painted_after(0);
    let first_start = wall.read("starts").lines().nth(1).unwrap().to_owned();
    assert!(
        ["--kiosk", "--no-first-run", "?name=lobby&kiosk"]
            .iter()
            .all(|part| first_start.contains(part)),
        "{first_start}"
    );
    let browser = first_start.split(' ').next().unwrap().parse().unwrap();
    let ended_at = now_ms();
    rustix::process::kill_process(rustix::process::Pid::from_raw(browser).unwrap(), Signal::KILL)
        .unwrap();
    painted_after(ended_at);
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_the_exit_code() {
    let (redis, wall) = Keywall::with_redis("");
    let redis_url = redis.url();
    let path = |name| wall.dir.path().join(name);
    std::fs::write(path("lines"), "{\"t\":1}\n".repeat(120) + "{\n").unwrap();
    std::fs::write(path("jobs"), "1\n".repeat(120)).unwrap();
    let unheard = |arguments: &[&str]| {
        let (_, closed) = std::io::pipe().unwrap();
        let input = std::fs::File::open(path("jobs"));
        let mut command = keywall(&wall.dir);
        command.args(arguments).env("KEYWALL_URL", &wall.url).stdin(input.unwrap());
        Process::as_wired(command.stdout(closed.try_clone().unwrap()).stderr(closed), &path("none"))
    };
    let cases: [(&[&str], i32); 10] = [
        (&["doctor", "--redis", &redis_url], 0),
        (&["doctor", "--redis", &redis_url, "--readings-key", "absent"], 1),
        (&["init", "--config", "new.toml"], 0),
        (&["init", "--config", "new.toml"], 1),
        (&["decode", "lines"], 0),
        (&["enqueue", "--queue", "q", "--lines"], 0),
        (&["views", "export"], 0),
        (&["repair", "--data-dir", "."], 0),
        (&["completions", "bash"], 0),
        (&["--help"], 0),
    ];
    for (arguments, code) in cases {
        assert_eq!(unheard(arguments).wait().code(), Some(code), "{arguments:?}");
    }
    assert_eq!(counts(&wall), [120, 0, 0, 0]);

    let address = format!("127.0.0.1:{}", free_port());
    let mut server = unheard(&["serve", "--redis", &redis_url, "--listen", &address]);
    let mut worker = unheard(&["work", "--queue", "q", "--concurrency", "4", "--", "true"]);
    settles_on([0; 4], || counts(&Http::new(&format!("http://{address}"))));
    assert!(worker.stop().success() && server.stop().success());
}

#[test]
fn completions_know_the_subcommands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(run(&["completions", shell], "", "").1, "readings-key");
    }
}

//! `keywall work` and `keywall enqueue` under faults.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::queues::{claim, counts, enqueue};
use crate::support::*;

fn write_file(wall: &Keywall, name: &str, text: impl AsRef<[u8]>, mode: u32) {
    let path = wall.dir.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

fn add(url: &str, flags: &[&str], input: &str) -> (i32, String, String) {
    run(&[&["enqueue", "--url", url, "--queue", "q"], flags].concat(), "", input)
}

#[test]
fn a_command_that_is_not_there_stops_the_worker_before_it_takes_a_job() {
    let (_redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1, "max_attempts": 1 }));
    write_file(&wall, "plain", "true", 0o644);
    write_file(&wall, "typed.toml", "queues.q.commands.mail = ['./mistyped']", 0o644);
    let cases: [(&[&str], &str); 5] = [
        (&["--", "./mistyped"], "no such file"),
        (&["--", "mistyped"], "not on PATH"),
        (&["--", "./plain"], "not an executable file"),
        (&["--", "/tmp"], "not an executable file"),
        (&["--config", "typed.toml", "--", "true"], "mistyped"),
    ];
    for (flags, cause) in cases {
        let mut worker = wall.spawn("work", &[&["--queue", "q"], flags].concat());
        assert_eq!(worker.wait().code(), Some(1));
        assert_has(worker.log(), cause);
    }
    assert_eq!((counts(&wall), &claim(&wall)["attempt"]), ([1, 0, 0, 0], &json!(1)));
}

#[test]
fn a_command_that_fails_to_start_gives_its_jobs_back_unspent() {
    let (_redis, wall) = Keywall::with_redis("");
    (0..6).for_each(|n| _ = enqueue(&wall, json!({ "payload": n, "max_attempts": 1 })));
    write_file(&wall, "job", "#!/no/such/interpreter\n", 0o755);
    let mut worker = wall.spawn("work", &["--queue", "q", "--concurrency", "4", "--", "./job"]);
    assert_eq!(worker.wait().code(), Some(1));
    assert_has(worker.log(), "cannot run \"./job\"");
    assert_eq!(counts(&wall), [6, 0, 0, 0]);
    assert_eq!(column(&(0..6).map(|_| claim(&wall)).collect(), "attempt"), Json::from([1; 6]));
}

#[test]
fn a_program_whose_own_code_never_runs_spends_no_attempt() {
    let (_redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1, "max_attempts": 1 }));
    let binary = std::fs::read("/bin/true").unwrap();
    let changed = |at: usize| [&binary[..at], b"Q", &binary[at + 1..]].concat();
    let library = binary.windows(8).position(|name| name == b"libc.so.").unwrap();
    let cases: [(&[u8], &str); 8] = [
        (b"#!/usr/bin/env pythn3\n", "\"pythn3\", which is not on PATH"),
        (b"#!/usr/bin/env -S pythn3 -u\n", "\"pythn3\", which is not on PATH"),
        (b"#!/usr/bin/env sh\r\n", "\"sh\\r\", which is not on PATH"),
        (b"\x7fELFjunk\0\0\0", "damaged or incomplete"),
        (&binary[..binary.len() / 3], "damaged or incomplete"),
        (&changed(0), "not a program for this machine"),
        (&changed(18), "not a program for this machine"),
        (&changed(library), "it needs Qibc.so"),
    ];
    for (contents, cause) in cases {
        write_file(&wall, "job", contents, 0o755);
        let mut worker = wall.spawn("work", &["--queue", "q", "--", "./job"]);
        assert_eq!((worker.wait().code(), counts(&wall)), (Some(1), [1, 0, 0, 0]));
        assert_has(worker.log(), cause);
    }
    // A script's own 127 may be one job's doing.
    write_file(&wall, "job", "#!/usr/bin/env sh\nmistyped\n", 0o755);
    let _worker = wall.spawn("work", &["--queue", "q", "--", "./job"]);
    settles_on([0, 0, 0, 1], || counts(&wall));
}

#[test]
fn a_worker_without_the_view_token_is_told_its_flag() {
    let redis = Redis::start();
    let wall = Keywall::on(&redis.url()).args(&["--view-token", "v-secret"]).start();
    let mut worker = wall.spawn("work", &["--queue", "q", "--", "true"]);
    assert_eq!(worker.wait().code(), Some(1));
    assert_has(worker.log(), "the view token: give it with --token");
}

#[test]
fn a_job_whose_type_fits_no_variable_fails_alone() {
    let (_redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1, "type": "a\0b", "max_attempts": 1 }));
    enqueue(&wall, json!({ "payload": 2 }));
    let _worker = wall.spawn("work", &["--queue", "q", "--", "tee", "done"]);
    settles_on(([0, 0, 0, 1], "2".into()), || (counts(&wall), wall.read("done")));
}

#[test]
fn nothing_that_a_running_command_started_outlives_the_worker() {
    let (_redis, wall) = Keywall::with_redis("");
    let script = "trap '' HUP TERM; sleep 120 & echo $$ $! > $KEYWALL_JOB_ID; wait";
    for (id, signal) in [("hup", Signal::HUP), ("kill", Signal::KILL), ("quit", Signal::QUIT)] {
        enqueue(&wall, json!({ "payload": 1, "id": id, "max_attempts": 1 }));
        let worker = wall.spawn("work", &["--queue", "q", "--", "sh", "-c", script]);
        let line = wait_for("the command", || Some(wall.read(id)).filter(|l| l.ends_with('\n')));
        let pids: Vec<i32> = line.split_whitespace().map(|pid| pid.parse().unwrap()).collect();
        assert!(pids.len() == 2 && pids.iter().all(|pid| is_running(*pid)));
        worker.signal(signal);
        wait_until("the command and its child to end", || !pids.iter().any(|p| is_running(*p)));
    }
}

#[test]
fn a_daemon_that_a_finished_command_left_is_spared() {
    let (_redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1 }));
    let daemon = "(for n in $(seq 800); do [ -e go ] && break; sleep 0.05; done; echo on > out) &";
    let mut worker = wall.spawn("work", &["--queue", "q", "--", "sh", "-c", daemon]);
    settles_on([0; 4], || counts(&wall));
    worker.kill();
    write_file(&wall, "go", "", 0o644);
    settles_on("on\n".to_owned(), || wall.read("out"));
}

#[test]
fn commands_in_the_file_are_relative_to_the_file() {
    let (redis, wall) = Keywall::with_redis("");
    let config = "lists.featured = { command = ['cat', 'items.json'], every = '1h' }
        [queues.q.commands]
        program = ['./job']
        argument = ['sh', 'job']
        as_released = ['./only-here']";
    write_file(&wall, "etc/keywall.toml", config, 0o644);
    write_file(&wall, "etc/items.json", "[1, 2, 3]", 0o644);
    for name in ["etc/job", "only-here"] {
        write_file(&wall, name, "#!/bin/sh\necho $KEYWALL_JOB_TYPE >> done\n", 0o755);
    }
    for kind in ["program", "argument", "as_released"] {
        enqueue(&wall, json!({ "payload": 1, "type": kind }));
    }
    let _worker = wall.spawn("work", &["--queue", "q", "--config", "etc/keywall.toml"]);
    settles_on([0; 4], || counts(&wall));
    assert_eq!(
        [wall.read("etc/done"), wall.read("done")],
        ["program\nargument\n", "as_released\n"]
    );

    let file = wall.dir.path().join("etc/keywall.toml");
    let elsewhere = Keywall::on(&redis.url()).args(&["--config", file.to_str().unwrap()]).start();
    settles_on(json!([1, 2, 3]), || elsewhere.get("lists/featured").json()["items"].take());
}

#[test]
fn a_bad_line_is_named_and_adds_no_job() {
    let (_redis, wall) = Keywall::with_redis("");
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let bad_lines = [
        ("x".repeat(300_000), "line 60 is over the limit"),
        (nested(63), "line 60 nests deeper"),
        ("{n:1}".into(), "line 60 is not valid JSON"),
    ];
    for (bad, cause) in bad_lines {
        let (code, ids, error) =
            add(&wall.url, &["--lines"], &format!("\n{}{bad}\n1\n", "1\n".repeat(58)));
        assert_eq!((code, ids.as_str(), counts(&wall)), (1, "", [0; 4]));
        assert!(error.contains(cause) && error.contains("no job was added"), "{error}");
    }
    let flags = ["enqueue", "--url", &wall.url, "--queue", "q", "--lines"];
    assert_has(run(&flags, "", b"1\n\n\xff\n").2, "line 3 of the input is not UTF-8");
    assert_eq!(add(&wall.url, &["--lines"], &nested(62)).0, 0);
}

/// A server that takes one batch, and gives the next this answer.
fn failing_after_one_batch(status: u16, detail: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let taken = json!({ "ids": vec!["id"; 50], "created": 50 });
    std::thread::spawn(move || {
        for (status, body) in [(201, taken), (status, json!({ "detail": detail }))] {
            let mut client = BufReader::new(listener.accept().unwrap().0);
            client.read_until(b']', &mut Vec::new()).unwrap();
            let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n");
            client.get_mut().write_all(format!("{head}{body}").as_bytes()).unwrap();
            client.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
            client.read_to_end(&mut Vec::new()).unwrap();
        }
    });
    url
}

#[test]
fn a_failure_part_way_says_which_lines_were_added() {
    let added = "50 job(s) were added, from the lines before line 51";
    let cases = [
        (400, "job 10: no good", format!("line 60: no good; {added}, and no others")),
        (503, "Redis is down", format!("Redis is down; {added}, and lines 51 to 70 may have been")),
    ];
    for (status, detail, message) in cases {
        let url = failing_after_one_batch(status, detail);
        let (code, ids, error) = add(&url, &["--lines"], &"1\n".repeat(70));
        assert_eq!((code, ids.lines().count(), error), (1, 50, format!("keywall: {message}\n")));
    }
}

#[test]
fn enqueue_says_when_it_added_nothing() {
    let (_redis, wall) = Keywall::with_redis("");
    assert_eq!(add(&wall.url, &["--id", "a", "1"], ""), (0, "a\n".into(), String::new()));
    let (code, ids, notice) = add(&wall.url, &["--id", "a", "2"], "");
    assert_eq!((code, ids.as_str(), counts(&wall)), (0, "a\n", [1, 0, 0, 0]));
    assert_has(notice, "no job was added: q already knows the id \"a\"");
    assert_has(add(&wall.url, &["--lines"], "\n").2, "no job was added");
}

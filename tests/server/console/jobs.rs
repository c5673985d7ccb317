use crate::queues::{claim, counts, enqueue, report};
use crate::support::*;

fn jobs(wall: &Keywall, line: &str) -> (i32, String) {
    let words: Vec<_> =
        ["jobs"].into_iter().chain(line.split_whitespace()).chain(["--url", &wall.url]).collect();
    let (code, output, error) = run(&words, "", "");
    (code, output + &error)
}

#[test]
fn the_command_lists_and_tends_jobs_in_every_state() {
    let (redis, wall) = Keywall::with_redis("");
    for id in ["done", "dead", "failed", "active", "ready"] {
        enqueue(&wall, json!({ "id": id, "payload": { "to": "\u{1b}[2J" } }));
    }
    report(&wall, &claim(&wall), "ack", json!({})).expect(204);
    report(&wall, &claim(&wall), "fail", json!({ "retry": false, "error": "no such user" }))
        .expect(204);
    report(
        &wall,
        &claim(&wall),
        "fail",
        json!({ "delay_ms": 3_600_000, "error": "said \"busy\"\n\u{1b}[2J" }),
    )
    .expect(204);
    claim(&wall);
    redis.run("RPUSH keywall:queue:{q}:ready plain");
    for (line, shown) in [
        ("", "2        1        1        1        1        2  q"),
        ("list q", "plain"),
        ("list q --state Delayed", "! said \"busy\""),
        ("list q --state active --json", r#""id":"active""#),
        ("list q --state dead", "! no such user"),
        ("find ready", "ready in q"),
        ("find failed", "delayed in q"),
        ("find active", "active in q"),
        ("find dead --json", r#""error":"no such user""#),
    ] {
        let (code, output) = jobs(&wall, line);
        assert!(
            code == 0 && output.contains(shown) && !output.contains('\u{1b}'),
            "{line}: {output}"
        );
    }
    for (line, code, left) in [
        ("find done", 1, [2, 1, 1, 1]),
        ("remove q", 1, [2, 1, 1, 1]),
        ("run q failed", 0, [3, 0, 1, 1]),
        ("cancel q ready", 0, [2, 0, 1, 1]),
        ("cancel q active", 1, [2, 0, 1, 1]),
        ("retry q dead", 0, [3, 0, 1, 0]),
        ("purge q --state ready", 1, [3, 0, 1, 0]),
        ("purge q --state ready --yes", 0, [0, 0, 1, 0]),
    ] {
        assert_eq!((jobs(&wall, line).0, counts(&wall)), (code, left), "{line}");
    }
}

#[test]
fn a_job_is_found_while_workers_move_it_and_those_before_it() {
    let (_redis, wall) = Keywall::with_redis("");
    let batch = Vec::from_iter((0..900).map(|n| json!({ "id": n.to_string(), "payload": n })));
    wall.post("queues/q/batch/jobs", json!(batch)).expect(201);
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            for _ in 0..30 {
                let claim = json!({ "count": 30, "lease_ms": 600_000 });
                wall.post("queues/q/batch/claim", claim).expect(200);
            }
        });
        while !worker.is_finished() {
            assert_eq!(wall.get("jobs/700").expect(200)["items"][0]["payload"], "700");
        }
    });
    assert_eq!(column(&wall.get("jobs/700").json()["items"], "state"), json!(["active"]));
}

#[test]
fn a_search_that_cannot_cover_a_queue_says_so() {
    let (redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1 }));
    redis.run(&format!("RPUSH keywall:queue:{{q}}:ready{}", " plain".repeat(10_000)));
    assert_eq!(wall.get("jobs/none").json(), json!({ "items": [], "partly_searched": ["q"] }));
    assert_has(jobs(&wall, "find none").1, "only 10,000");
}

#[test]
fn large_jobs_are_searched_and_a_damaged_queue_does_not_end_the_search() {
    let (redis, wall) = Keywall::with_redis("");
    for n in 0..100 {
        enqueue(&wall, json!({ "id": n.to_string(), "payload": "x".repeat(200_000) }));
    }
    wall.post("queues/damaged/jobs", json!({ "payload": 1 })).expect(201);
    redis.run("SET keywall:queue:{damaged}:ready text");
    let found = wall.get("jobs/3").expect(200);
    assert_eq!(column(&found["items"], "state"), json!(["ready"]));
    assert_eq!(found["partly_searched"], json!(["damaged"]));
}

#[test]
fn a_job_that_comes_as_its_queue_is_removed_is_kept_and_listed() {
    let (_redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1 }));
    for _ in 0..20 {
        wall.delete("queues/q/ready").expect(200);
        wall.post("queues/q/pause", "").expect(204);
        let removal = std::thread::scope(|scope| {
            let removal = scope.spawn(|| wall.delete("queues/q").status);
            enqueue(&wall, json!({ "payload": 1 }));
            removal.join().unwrap()
        });
        let queue = wait_for("the queue", || wall.get("jobs").json()["items"].get(0).cloned());
        assert_eq!(json!([queue["ready"], queue["paused"]]), json!([1, removal == 409]));
    }
    wall.delete("queues/q/ready").expect(200);
    assert_eq!(jobs(&wall, "remove q").0, 0);
    assert_eq!(wall.get("jobs").json()["items"], json!([]));
}

#[test]
fn a_paused_queue_accepts_jobs_and_hands_them_out_once_any_instance_resumes_it() {
    let (redis, wall) = Keywall::with_redis("");
    let other = Keywall::on(&redis.url()).start();
    enqueue(&wall, json!({ "payload": 1 }));
    assert_eq!(jobs(&wall, "pause q").0, 0);
    enqueue(&other, json!({ "payload": 2 }));
    other.post("queues/q/claim", "{}").expect(204);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| other.post("queues/q/claim", json!({ "wait_ms": 30_000 })));
        assert_has(jobs(&wall, "").1, "q (paused)");
        assert_eq!(jobs(&wall, "resume q").0, 0);
        assert_eq!(waiting.join().unwrap().expect(200)["payload"], 1);
    });
}

#[test]
fn a_watched_queue_shows_its_failures_to_the_admin_alone_and_takes_no_change() {
    let config = "admin_token = 'admin'\nwrite_token = 'write'\nwatch = [{ preset = 'bullmq', queue = 'mail' }]";
    let (redis, wall) = Keywall::with_redis(config);
    redis.run("ZADD bull:mail:failed 1700000000000 7");
    redis.run("HSET bull:mail:7 name send data {} atm 3 failedReason refused");
    let admin = wall.bearing("admin");
    let job = admin.get("queues/mail/jobs?state=dead").expect(200)["items"][0].take();
    assert_eq!(
        json!([job["id"], job["type"], job["attempts"], job["error"]]),
        json!(["7", "send", 3, "refused"])
    );
    wall.bearing("write").get("queues/mail/jobs?state=dead").expect(401);
    for (method, path) in
        [("POST", "pause"), ("DELETE", "ready"), ("DELETE", "dead/7"), ("POST", "jobs/7/run")]
    {
        admin.send(method, &format!("queues/mail/{path}"), "").refuses(409, "another program's");
    }
}

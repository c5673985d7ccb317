//! A queue, one of whose keys another program has overwritten.

use crate::queues::{claim, enqueue, report};
use crate::support::*;

const PARTS: [&str; 8] =
    ["ready", "delayed", "leases", "active", "dead", "dead-jobs", "index", "ids"];

fn key(part: &str) -> String {
    format!("keywall:queue:{{q}}:{part}")
}

/// One job in each state, and then `broken` is a string. Returns the active job.
fn fill_and_break(redis: &Redis, wall: &Keywall, broken: &str) -> Json {
    PARTS.iter().for_each(|part| redis.send(&["DEL", &key(part)]));
    for (id, delay) in [("dead", 0), ("active", 0), ("ready", 0), ("delayed", 3_600_000)] {
        enqueue(wall, json!({ "id": id, "payload": 1, "delay_ms": delay }));
    }
    report(wall, &claim(wall), "fail", json!({ "retry": false })).expect(204);
    let active = claim(wall);
    redis.send(&["SET", &key(broken), "x"]);
    active
}

fn contents(redis: &Redis) -> [Option<Vec<u8>>; 8] {
    PARTS.map(|part| redis.try_send(&["DUMP", &key(part)]).unwrap())
}

#[test]
fn an_operation_is_whole_or_names_the_key_and_changes_nothing() {
    let (redis, wall) = Keywall::with_redis("");
    let later = json!({ "payload": 1, "delay_ms": 3_600_000 });
    // The verb of a report on the active job, or else a method and a path.
    let operations = [
        ("POST batch/jobs", json!([later, { "payload": 1, "id": "new" }])),
        ("POST claim", json!({})),
        ("ack", json!({})),
        ("release", json!({})),
        ("extend", json!({})),
        ("fail", json!({ "delay_ms": 3_600_000 })),
        ("fail", json!({ "retry": false })),
        ("DELETE jobs/delayed", json!({})),
        ("POST jobs/delayed/reschedule", json!({ "delay_ms": 0 })),
        ("POST dead/dead/retry", json!({})),
        ("DELETE dead/dead", json!({})),
    ];
    for broken in PARTS {
        for (operation, body) in &operations {
            let active = fill_and_break(&redis, &wall, broken);
            let before = contents(&redis);
            let answer = match operation.split_once(' ') {
                Some((method, path)) => {
                    wall.send(method, &format!("queues/q/{path}"), body.to_string())
                }
                None => report(&wall, &active, operation, body.clone()),
            };
            if !(200..300).contains(&answer.status) {
                assert!(contents(&redis) == before, "{operation} {body} with {broken} broken");
                answer.refuses(409, &format!("{} has the wrong type", key(broken)));
            }
        }
    }
}

#[test]
fn a_due_job_stays_delayed_while_the_index_is_broken() {
    let (redis, wall) = Keywall::with_redis("");
    fill_and_break(&redis, &wall, "index");
    let delayed: Vec<String> = redis.ask(&format!("ZRANGE {} 0 0", key("delayed")));
    redis.send(&["ZADD", &key("delayed"), "1", &delayed[0]]);
    wall.process.wait_for_log(&format!("promote the jobs of q: the key {}", key("index")));
    assert_eq!(redis.ask::<u64>(&format!("LLEN {}", key("ready"))), 1);
}

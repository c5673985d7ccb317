//! Scripts while a Cluster slot moves. They then run only if all their keys exist, and fail at a
//! key that they have emptied. So each case fills every key, and empties those that it can.

use crate::queues::{claim, counts, enqueue, report};
use crate::support::*;

/// A Cluster whose slots a test moves, with a keywall on it.
struct Moving {
    nodes: [Redis; 3],
    wall: Keywall,
}

impl Moving {
    fn start() -> Self {
        let nodes = start_cluster();
        Self { wall: Keywall::on(&nodes[0].url()).start(), nodes }
    }

    fn owner(&self, key: &str) -> &Redis {
        self.nodes.iter().find(|node| node.try_send::<u8>(&["EXISTS", key]).is_ok()).unwrap()
    }

    fn while_it_moves(&self, hash_tag: &str, act: impl FnOnce()) {
        let owner = self.owner(hash_tag);
        let other = self.nodes.iter().find(|node| node.port != owner.port).unwrap();
        let slot: u16 = owner.ask(&format!("CLUSTER KEYSLOT {hash_tag}"));
        let id = |node: &Redis| node.ask::<String>("CLUSTER MYID");
        other.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id(owner)));
        owner.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", id(other)));
        act();
        [owner, other].iter().for_each(|node| node.run(&format!("CLUSTER SETSLOT {slot} STABLE")));
    }

    /// One job in each state. Returns the active one.
    fn fill_queue(&self) -> Json {
        self.owner("q").run("FLUSHALL");
        let job = |id: &str, delay: u64| json!({ "id": id, "payload": 1, "delay_ms": delay });
        for (id, delay) in [("dead", 0), ("active", 0), ("ready", 0), ("delayed", 3_600_000)] {
            enqueue(&self.wall, job(id, delay));
        }
        report(&self.wall, &claim(&self.wall), "fail", json!({ "retry": false })).expect(204);
        claim(&self.wall)
    }
}

#[test]
fn every_queue_operation_is_whole() {
    let moving = Moving::start();
    let wall = &moving.wall;
    // The verb of a report on the active job, or else a method and a path.
    for (operation, body, expected) in [
        ("POST batch/claim", json!({}), [0, 1, 2, 1]),
        ("POST jobs", json!({ "payload": 1, "id": "new" }), [2, 1, 1, 1]),
        ("ack", json!({}), [1, 1, 0, 1]),
        ("release", json!({}), [2, 1, 0, 1]),
        ("extend", json!({}), [1, 1, 1, 1]),
        ("extend", json!({ "lease_ms": 1 }), [2, 1, 0, 1]),
        ("fail", json!({ "delay_ms": 3_600_000 }), [1, 2, 0, 1]),
        ("fail", json!({ "retry": false }), [1, 1, 0, 2]),
        ("DELETE jobs/delayed", json!({}), [1, 0, 1, 1]),
        ("POST jobs/delayed/reschedule", json!({ "delay_ms": 7_200_000 }), [1, 1, 1, 1]),
        ("POST jobs/delayed/reschedule", json!({ "delay_ms": 0 }), [2, 0, 1, 1]),
        ("POST jobs/delayed/reschedule", json!({ "delay_ms": 50 }), [2, 0, 1, 1]),
        ("POST dead/dead/retry", json!({}), [2, 1, 1, 0]),
        ("DELETE dead/dead", json!({}), [1, 1, 1, 0]),
    ] {
        let active = moving.fill_queue();
        let owner = moving.owner("q");
        moving.while_it_moves("q", || {
            let answer = match operation.split_once(' ') {
                Some((method, path)) => {
                    wall.send(method, &format!("queues/q/{path}"), body.to_string())
                }
                None => report(wall, &active, operation, body.clone()),
            };
            assert!((200..300).contains(&answer.status), "{operation}: {answer:?}");
            let length = |(command, part): (&str, &str)| {
                owner.try_send(&[command, &format!("keywall:queue:{{q}}:{part}")]).unwrap_or(0)
            };
            let parts =
                [("LLEN", "ready"), ("ZCARD", "delayed"), ("ZCARD", "leases"), ("ZCARD", "dead")];
            settles_on(expected, || parts.map(length));
        });
        assert_eq!(counts(wall), expected, "{operation} {body}");
        let beside = ["index", "active", "dead-jobs"]
            .map(|part| owner.ask::<u64>(&format!("HLEN keywall:queue:{{q}}:{part}")));
        assert_eq!(beside, expected[1..], "{operation} {body}");
    }
}

#[test]
fn a_list_is_replaced_whole_or_not_at_all() {
    let moving = Moving::start();
    moving.wall.put("lists/l", "[1]").expect(204);
    let mut status = 0;
    moving.while_it_moves("l", || status = moving.wall.put("lists/l", "[2,3]").status);
    let expected = if status == 204 { json!([2, 3]) } else { json!([1]) };
    assert_eq!(moving.wall.get("lists/l").expect(200)["items"], expected);
}

#[test]
fn views_of_several_days_are_folded_once() {
    let moving = Moving::start();
    let wall = &moving.wall;
    let owner = moving.owner("views");
    let minute = now_ms() / 60_000;
    wall.post("views/home", "").expect(202);
    settles_on(json!(1), || wall.get("views").json()["total"].take());
    let yesterday = minute - 1440;
    let inbox = "keywall:{views}:inbox";
    let minutes = json!({ minute.to_string(): 2, yesterday.to_string(): 3 });
    owner.send(&[
        "RPUSH",
        inbox,
        &json!({ "pages": [["home", 5]], "minutes": minutes }).to_string(),
    ]);
    moving.while_it_moves("views", || {
        settles_on(6, || owner.ask::<u64>("GET keywall:{views}:total"));
    });
    settles_on(0, || owner.ask::<u64>(&format!("LLEN {inbox}")));
    let counted: u64 =
        owner.ask(&format!("HGET keywall:{{views}}:minutes:{} {yesterday}", yesterday / 1440));
    assert_eq!((counted, wall.get("views").json()["total"].take()), (3, json!(6)));
}

#[test]
fn a_queue_that_its_moving_slot_holds_up_says_so() {
    let moving = Moving::start();
    let wall = &moving.wall;
    let job = json!({ "payload": 1 });
    enqueue(wall, job.clone());
    moving.while_it_moves("q", || {
        wall.post("queues/q/jobs", &job).refuses(503, "migrating");
        wall.post("queues/q/claim", "").refuses(503, "migrating");
        wall.get("queues/q").refuses(503, "migrating");
        let (code, report, _) = run(&["doctor", "--redis", &moving.nodes[0].url()], "", "");
        assert!(code == 1 && report.contains("redis-cli --cluster fix 127.0.0.1:"), "{report}");
    });
    assert_eq!(counts(wall), [1, 0, 0, 0]);
}

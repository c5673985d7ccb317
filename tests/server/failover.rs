//! Sentinel and Cluster hand over to a replica.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;

use crate::support::*;

fn stored_ids(redis: &Redis) -> BTreeSet<String> {
    let items: Vec<String> = redis.ask("LRANGE keywall:queue:{q}:ready 0 -1");
    let id = |item: &String| serde_json::from_str::<Json>(item).unwrap()["id"].to_string();
    items.iter().map(id).collect()
}

/// Has `leader` move the primary while jobs pour in, and expects to find every accepted one.
fn no_job_is_lost(sentinels: &Sentinels, leader: &Redis, flags: &[&str]) {
    let wall = Keywall::on(&sentinels.url()).args(flags).start();
    let accepted = Mutex::new(BTreeSet::new());
    let is_done = AtomicBool::new(false);
    let accept_more = || {
        let goal = accepted.lock().len() + 200;
        wait_until("more jobs to be accepted", || accepted.lock().len() >= goal);
    };
    let deadline = Instant::now() + 2 * PATIENCE;
    let produce = || {
        while !is_done.load(Relaxed) && Instant::now() < deadline {
            let answer = wall.post("queues/q/jobs", json!({ "payload": 1 }));
            match answer.status {
                201 => _ = accepted.lock().insert(answer.json()["id"].to_string()),
                _ => answer.refuses(503, "Redis"),
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(produce);
        scope.spawn(produce);
        accept_more();
        wait_until("a failover", || {
            leader.try_send::<()>(&["SENTINEL", "failover", "wall"]).is_ok()
        });
        wait_until("the promotion", || sentinels.primary() == 1);
        accept_more();
        is_done.store(true, Relaxed);
    });
    let accepted = accepted.into_inner();
    let lost = accepted.difference(&stored_ids(&sentinels.nodes[1])).count();
    assert_eq!(lost, 0, "of {} accepted", accepted.len());
}

#[test]
fn a_planned_failover_loses_no_job() {
    let sentinels = Sentinels::start("");
    no_job_is_lost(&sentinels, &sentinels.sentinel, &[]);
}

#[test]
fn a_planned_failover_loses_no_job_when_its_leader_is_not_in_the_url() {
    let sentinels = Sentinels::start("");
    no_job_is_lost(&sentinels, &sentinels.add_sentinel(), &[]);
}

#[test]
fn a_planned_failover_loses_no_job_that_waited_for_the_replica() {
    let sentinels = Sentinels::start("");
    no_job_is_lost(&sentinels, &sentinels.sentinel, &["--wait-replicas", "1"]);
}

#[test]
fn with_every_sentinel_down_the_primary_is_kept_and_found_again() {
    let mut sentinels = Sentinels::start("");
    let wall = Keywall::on(&sentinels.url()).start();
    sentinels.sentinel.process.kill();
    sentinels.nodes[0].process.kill();
    wall.wait_for_state("readings", "stale");
    sentinels.nodes[0].restart();
    wall.wait_for_state("readings", "live");
    wall.post("readings", reading("a", 1)).expect(200);
    wall.socket("").until_values(json!([1]));
}

fn jobs_wait_for(primary: &Redis, replica: &Redis) {
    wait_until("the replica to sync", || replica.info("master_link_status") == "up");
    let wall = Keywall::on(&primary.url()).args(&["--wait-replicas", "1"]).start();
    let add = |id: &str| wall.post("queues/q/jobs", json!({ "payload": 1, "id": id }));
    wait_until("a job to be accepted", || add("first").status < 300);

    replica.process.signal(Signal::STOP);
    std::thread::scope(|scope| {
        // More callers than could each have a `WAIT` before Redis counted as frozen.
        let callers = [(); 8].map(|()| scope.spawn(|| add("doubtful")));
        wait_until("a read to pass a `WAIT`", || {
            let is_waiting = || primary.info("blocked_clients") == "1";
            is_waiting() && wall.get("queues/q").json()["ready"] == 2 && is_waiting()
        });
        for caller in callers {
            caller.join().unwrap().refuses(503, "0 of 1 Redis replicas");
        }
    });
    replica.process.signal(Signal::CONT);
    wait_until("the repeat to be accepted", || add("doubtful").status < 300);
    assert_eq!(stored_ids(primary).len(), 2);
    assert!(!wall.process.log().contains("retrying"));
}

#[test]
fn a_job_is_refused_until_a_replica_holds_it() {
    let primary = Redis::with("repl-diskless-sync-delay 0");
    jobs_wait_for(&primary, &Redis::with(&format!("replicaof 127.0.0.1 {}", primary.port)));
}

#[test]
fn on_cluster_a_job_waits_for_the_replica_of_its_own_primary() {
    let nodes = start_cluster();
    let owns_queue = |node: &&Redis| node.try_send::<()>(&["EXISTS", "{q}"]).is_ok();
    let primary = nodes.iter().find(owns_queue).unwrap();
    let replica = Redis::cluster_node("");
    primary.run("CONFIG SET repl-diskless-sync-delay 0");
    replica.run(&format!("CLUSTER MEET 127.0.0.1 {}", primary.port));
    let id: String = primary.ask("CLUSTER MYID");
    wait_until("the replica to join", || {
        replica.try_send::<()>(&["CLUSTER", "REPLICATE", &id]).is_ok()
    });
    jobs_wait_for(primary, &replica);
}

//! Large requests and large data stay within their budgets.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use crate::support::*;

const MOST_MIB: u64 = 400;
/// A page that hears nothing for this long takes the server for dead, and marks every panel stale.
const SILENCE_THAT_GREYS_A_PAGE: Duration = Duration::from_secs(9);

fn peak_mib(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() >> 10
}

/// Sends the same request from many clients at once. Each must get `status`, or a clear refusal.
fn crowd(
    redis: &Redis,
    wall: &Keywall,
    clients: usize,
    status: u16,
    send: impl Fn() -> Answer + Sync,
) {
    let check = || match send() {
        answer if answer.status == status => 1,
        // A client that is still sending may miss its refusal.
        answer if answer.status == 0 => 0,
        answer => {
            answer.refuses(503, "too many");
            0
        }
    };
    let served: usize = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..clients).map(|_| scope.spawn(check)).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    });
    let peaks = [peak_mib(&redis.process), peak_mib(&wall.process)];
    println!("{served} of {clients} served; peak MiB of Redis and keywall: {peaks:?}");
    assert!(
        served > 0 && peaks.iter().all(|peak| *peak < MOST_MIB),
        "{served} served, {peaks:?} MiB"
    );
    assert!(!wall.process.log().contains("does not answer"));
}

/// With one async worker, whatever holds it up stops the wall.
fn single_threaded() -> (Redis, Keywall) {
    let redis = Redis::start();
    let mut setup = Keywall::on(&redis.url());
    setup.command.env("TOKIO_WORKER_THREADS", "1");
    (redis, setup.start())
}

/// Expects the readings panel to stay live, and to follow Redis, while `load` runs.
fn follows_redis_during(redis: &Redis, wall: &Keywall, load: impl FnOnce() + Send) {
    let mut socket = wall.socket("");
    socket.until_state("live");
    let mut slowest = Duration::ZERO;
    let mut changes = 0;
    std::thread::scope(|scope| {
        let load = scope.spawn(load);
        for value in (0..).take_while(|_| !load.is_finished()) {
            let changed = Instant::now();
            redis.send(&["LPUSH", "keywall:{readings}", &reading("a", value)]);
            socket.until(|message| {
                let is_readings = message["id"] == "readings";
                assert!(!is_readings || message["state"] == "live", "it went stale: {message}");
                is_readings && message["data"]["items"][0]["value"] == value
            });
            slowest = slowest.max(changed.elapsed());
            changes += 1;
        }
    });
    assert!(changes > 5, "only {changes} changes showed");
    assert!(slowest < SILENCE_THAT_GREYS_A_PAGE, "a change took {slowest:?}");
}

fn ones(mib: usize) -> String {
    format!("[{}1]", "1,".repeat((mib << 19) - 64))
}

fn sent_bytes(redis: &Redis) -> u64 {
    redis.info("total_net_output_bytes").parse().unwrap()
}

#[test]
fn a_crowd_reads_a_large_list() {
    let (redis, wall) = Keywall::with_redis("");
    let item = |n| format!("\"{n:04}{}\"", "x".repeat(65_000));
    let items: Vec<_> = (0..1000).map(item).collect();
    wall.put("lists/l", format!("[{}]", items.join(","))).expect(204);
    crowd(&redis, &wall, 24, 200, || wall.get("lists/l?size=1000"));
    let whole = format!(r#"{{"items":[{}],"total":1000,"page":1,"size":1000}}"#, items.join(","));
    assert!(wall.get("lists/l?size=1000").text == whole);
}

#[test]
fn a_crowd_claims_large_jobs_and_reads_them_dead() {
    let (redis, wall) = Keywall::with_redis("");
    let job = format!(r#"{{"payload":"{}","max_attempts":1}}"#, "x".repeat(250_000));
    for _ in 0..8 {
        wall.post("queues/q/batch/jobs", format!("[{}]", vec![&job[..]; 50].join(","))).expect(201);
    }
    let claim = || wall.post("queues/q/batch/claim", json!({ "count": 1000, "lease_ms": 500 }));
    crowd(&redis, &wall, 24, 200, claim);
    wait_until("the rest to be claimed", || claim().status == 204);
    settles_on([0, 0, 0, 400], || crate::queues::counts(&wall));
    crowd(&redis, &wall, 24, 200, || wall.get("queues/q/dead?size=100"));
    let page = wall.get("queues/q/dead?size=100&page=4").expect(200);
    assert_eq!(column(&page["items"], "error"), json!(vec!["the lease expired"; 100]));
}

#[test]
fn too_many_items_are_refused_while_they_are_parsed() {
    let (redis, wall) = single_threaded();
    let list = ones(64);
    follows_redis_during(&redis, &wall, || {
        crowd(&redis, &wall, 2, 400, || wall.put("lists/l", &list));
    });
    wall.put("lists/l", ones(1)).refuses(400, "at most 100000 items");
}

#[test]
fn the_wall_stays_live_while_large_bodies_are_parsed_to_their_end() {
    let (redis, wall) = single_threaded();
    let nested = ones(15);
    for (method, path, body) in [
        ("PUT", "lists/l", format!("[{nested}]")),
        ("POST", "views", format!(r#"{{"a":{nested}}}"#)),
        ("POST", "queues/q/batch/jobs", format!(r#"[{{"payload":1,"run_at":{nested}}}]"#)),
        ("POST", "queues/q/batch/ack", format!(r#"[{{"more":{nested}}}]"#)),
    ] {
        follows_redis_during(&redis, &wall, || {
            crowd(&redis, &wall, 2, 400, || wall.send(method, path, body.clone()));
        });
    }
}

#[test]
fn a_client_that_barely_reads_its_answer_is_cut_off() {
    let (_redis, wall) = Keywall::with_redis("");
    let items = vec![format!("\"{}\"", "x".repeat(65_000)); 160].join(",");
    wall.put("lists/l", format!("[{items}]")).expect(204);
    let mut tcp = connect(wall.port);
    tcp.write_all(b"GET /api/v1/lists/l?size=1000 HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    // Enough that the system's own time-out never ends the connection.
    let deadline = Instant::now() + 2 * PATIENCE;
    let mut taken = 0;
    while !wall.process.log().contains("did not take its answer within 39s") {
        assert!(Instant::now() < deadline, "it was never cut off");
        taken += tcp.read(&mut [0; 4096]).unwrap();
        std::thread::sleep(Duration::from_millis(100));
    }
    let mut rest = Vec::new();
    let _ = tcp.read_to_end(&mut rest);
    assert!(taken + rest.len() < items.len());
}

#[test]
fn a_crowd_posts_many_readings() {
    let (redis, wall) = Keywall::with_redis("");
    let metrics: serde_json::Map<_, _> = (0..10_000).map(|n| (format!("m{n}"), json!(1))).collect();
    let body = json!({ "device": "d".repeat(250), "p".repeat(240): metrics }).to_string();
    crowd(&redis, &wall, 100, 200, || wall.post("readings", &body));
    // Posts pile up to the budget only if decoding them keeps keywall from hearing Redis.
    assert!(peak_mib(&wall.process) < MOST_MIB / 2);
}

#[test]
fn huge_items_of_a_watched_list_are_named_and_not_fetched_again() {
    // Two panels and intake read the list at the same moment, and one fetch must warn them all.
    let (redis, wall) = Keywall::with_redis(
        "readings_key = 'theirs'
        panels.readings.kind = 'readings'
        panels.twin.kind = 'readings'",
    );
    let huge = "x".repeat(20 << 20);
    let reads_more = || {
        let reads = wall.metric("panel_reads_total");
        wait_until("more reads", || {
            redis.run("EXPIRE theirs 3600");
            wall.metric("panel_reads_total") > reads + 20
        });
    };
    // Alone their size shows in the mean. In a long list it does not, and one is fetched.
    for (small_items, fetched) in [(0, 0), (5000, 1)] {
        let before = sent_bytes(&redis);
        let small = reading("a", 1);
        redis.send(
            &[&["LPUSH", "theirs"], &vec![&small[..]; small_items][..], &[&huge, &huge]].concat(),
        );
        let panel = wall.wait_for_state("readings", "error");
        assert_eq!(panel["cause"], "limit");
        assert_has(panel["reason"].as_str().unwrap(), "theirs are over the limit of 16 MiB");
        reads_more();
        assert_eq!((sent_bytes(&redis) - before) / huge.len() as u64, fetched);
        redis.run("LTRIM theirs 2 -1");
        wall.wait_for_state("readings", "live");
    }
}

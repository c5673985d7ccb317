//! Random faults under load, and the four promises checked afterwards.
//! `KEYWALL_CHAOS_SECS` sets how long the faults go on; `scripts/chaos` runs ten minutes.

mod cluster;
mod hazards;
mod load;
mod private;
mod screens;
mod sensors;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::support::*;
use load::Load;
use sensors::Sensors;

const DURABLE: &str =
    "appendonly yes\nappendfsync always\nloading-process-events-interval-bytes 1024";

/// So that a marker is not pushed out by the sensors.
const LONG_LIST: &str = "readings_length = 100";

fn seconds() -> u64 {
    std::env::var("KEYWALL_CHAOS_SECS").map_or(0, |seconds| seconds.parse().unwrap())
}

/// A fault lasts for a random while: here the passing of time is the test.
fn linger(random: &mut fastrand::Rng, millis: std::ops::Range<u64>) {
    std::thread::sleep(Duration::from_millis(random.u64(millis)));
}

#[test]
fn ten_thousand_jobs_end_done_or_dead_through_kills() {
    let mut redis = Redis::durable();
    let mut random = fastrand::Rng::with_seed(seed());
    let mut walls = [(); 2].map(|()| Keywall::on(&redis.url()).start());
    let load = Load::start(&walls, random.u64(..));
    let start_worker = |wall: &Keywall| {
        let script = format!("echo $KEYWALL_JOB_ID >> {}", load.done_file().display());
        wall.spawn(
            "work",
            &["--queue", "q", "--lease", "1s", "--concurrency", "2", "--", "sh", "-c", &script],
        )
    };
    let mut workers = walls.each_ref().map(start_worker);
    let mut victims = Vec::new();
    while load.accepted() < 10_000 || victims.len() < 15 {
        linger(&mut random, 200..900);
        let which = random.usize(..2);
        victims.push(random.u8(..3));
        match victims.last() {
            Some(0) => redis.restart(),
            Some(1) => walls[which].restart(),
            _ => workers[which] = start_worker(&walls[which]),
        }
        load.assert_no_job_is_in_two_states(&redis);
    }
    assert_eq!(BTreeSet::from_iter(victims).len(), 3);
    load.finish_and_check_jobs(&walls[0], &redis);
}

#[test]
fn the_promises_hold_through_every_fault() {
    let mut random = fastrand::Rng::with_seed(seed());
    let until = Instant::now() + Duration::from_secs(seconds());
    let mut sentinels = Sentinels::start(DURABLE);
    let config = "watch = [{ list = 'theirs', zset = 'theirs:due', score = 'ms' }]";
    let mut sensors = Sensors::new();
    let config = format!("{config}\n{LONG_LIST}{}", sensors.settings());
    let mut walls = [(); 2].map(|()| Keywall::on(&sentinels.url()).config(&config).start());
    sensors.start(&walls);
    sentinels.nodes[0].run("RPUSH theirs a b c");
    sentinels.nodes[0].run("ZADD theirs:due 1 overdue");
    let load = Load::start(&walls, random.u64(..));
    let mut counts = [0; 7 + hazards::ALL.len()];

    let mut faults = Vec::new();
    while Instant::now() < until || counts.contains(&0) {
        if faults.is_empty() {
            faults = (0..counts.len()).collect();
            random.shuffle(&mut faults);
        }
        let fault = faults.pop().unwrap();
        counts[fault] += 1;
        inject(fault, &mut sentinels, &mut walls, &load, &mut random);
        screens_follow_redis(&sentinels, &walls, random.i64(0..1 << 40));
        load.assert_no_job_is_in_two_states(&sentinels.nodes[sentinels.primary()]);
        linger(&mut random, 200..1500);
    }

    sensors.finish_and_check(&walls[0]);
    let redis = &sentinels.nodes[sentinels.primary()];
    let views = load.finish_and_check_jobs(&walls[0], redis);
    check_views(&walls[0], &views);
    assert!(!walls[0].get("alarms").text.contains("stranger"));
    assert_eq!(redis.ask::<Vec<String>>("LRANGE theirs 0 -1"), ["a", "b", "c"]);
    assert_eq!(redis.ask::<Vec<String>>("ZRANGE theirs:due 0 -1"), ["overdue"]);
    println!("faults of each kind: {counts:?}; views, certain and in doubt: {views:?}");
}

fn check_views(wall: &Keywall, views: &[(u64, u64)]) {
    for (page, (certain, doubtful)) in views.iter().enumerate() {
        let total = || wall.get(&format!("views/{page}")).json()["total"].as_u64().unwrap_or(0);
        wait_until(&format!("page {page} to reach {certain}"), || total() >= *certain);
        assert!(
            total() <= certain + doubtful,
            "page {page} has {}, from {certain} and {doubtful} in doubt",
            total()
        );
    }
}

fn inject(
    fault: usize,
    sentinels: &mut Sentinels,
    walls: &mut [Keywall; 2],
    load: &Load,
    random: &mut fastrand::Rng,
) {
    let all_say_so = |walls: &[Keywall; 2]| {
        walls.iter().for_each(|wall| _ = wall.wait_for_state("readings", "stale"))
    };
    let primary = sentinels.primary();
    match fault {
        0 => {
            // Replication is asynchronous. Pausing writes until the replica has them all leaves
            // Redis nothing to drop, so the checks need no allowance.
            sentinels.wait_for_replica();
            sentinels.pause_writes_until_replicated();
            let old = sentinels.fail_over();
            sentinels.rejoin(old);
        }
        1 => {
            sentinels.nodes[primary].process.kill();
            all_say_so(walls);
            sentinels.nodes[primary].restart();
        }
        2 => {
            sentinels.nodes[primary].process.signal(Signal::STOP);
            all_say_so(walls);
            sentinels.nodes[primary].process.signal(Signal::CONT);
        }
        3 => {
            sentinels.relays[primary].set(Fault::Silence);
            all_say_so(walls);
            sentinels.relays[primary].set(Fault::None);
        }
        4 => {
            sentinels.relays[primary]
                .set(Fault::LoseReplyTo(["{views}:writer", ":leases"][random.usize(..2)]));
            linger(random, 1200..2500);
            sentinels.relays[primary].set(Fault::None);
        }
        5 => {
            sentinels.nodes[primary].run("CONFIG SET maxmemory 1");
            wait_until("the state to be named", || {
                walls[0].get("/readyz").json()["redis"] == "out_of_memory"
            });
            linger(random, 200..1500);
            sentinels.nodes[primary].run("CONFIG SET maxmemory 0");
        }
        6 => {
            let which = random.usize(..2);
            load.kill_with_no_views_in_memory(which, &mut walls[which]);
        }
        _ => {
            let url = sentinels.url();
            let redis = &sentinels.nodes[primary];
            hazards::ALL[fault - 7](hazards::Scene { url: &url, redis, walls, load, random });
        }
    }
}

/// Once a fault has passed, another program's write must show on both instances.
fn screens_follow_redis(sentinels: &Sentinels, walls: &[Keywall; 2], marker: i64) {
    let push = ["LPUSH", "keywall:{readings}", &reading("marker", marker)];
    wait_until("Redis to take a write", || {
        sentinels.nodes[sentinels.primary()].try_send::<()>(&push).is_ok()
    });
    for wall in walls {
        wait_for_marker(wall, marker);
    }
}

fn wait_for_marker(wall: &Http, marker: i64) {
    let is_marker = |row: &Json| row["device"] == "marker" && row["value"] == marker;
    let has_marker = |rows: &Json| rows.as_array().is_some_and(|rows| rows.iter().any(is_marker));
    wall.socket("?panels=readings")
        .until(|m| m["state"] == "live" && has_marker(&m["data"]["items"]));
}

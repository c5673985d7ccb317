//! Faults in which nothing is down, and keywall could itself do harm or lose data.

use super::{Load, linger};
use crate::support::*;

const YEAR_SECS: i64 = 365 * 86_400;

pub const ALL: [fn(Scene); 7] = [
    an_evicting_policy,
    evicted_expiring_keys,
    strangers,
    a_frozen_instance,
    a_clock_that_is_behind,
    a_restore_that_does_not_fit,
    an_instance_with_other_settings,
];

/// What a hazard can reach.
pub struct Scene<'a> {
    pub url: &'a str,
    /// The primary.
    pub redis: &'a Redis,
    pub walls: &'a mut [Keywall; 2],
    pub load: &'a Load,
    pub random: &'a mut fastrand::Rng,
}

fn an_evicting_policy(Scene { redis, walls, random, .. }: Scene) {
    redis.run("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru");
    for wall in walls.iter() {
        wait_until("writes to stop", || wall.get("/readyz").json()["redis"] == "evicting");
    }
    linger(random, 200..1000);
    redis.run("CONFIG SET maxmemory 0 maxmemory-policy noeviction");
}

fn evicted_expiring_keys(Scene { redis, .. }: Scene) {
    redis.evict_expiring_keys();
    redis.run("CONFIG SET maxmemory-policy noeviction");
}

fn strangers(Scene { walls, random, .. }: Scene) {
    let wall = &walls[random.usize(..2)];
    for _ in 0..200 {
        let name = format!("stranger-{}", random.u64(..));
        wall.post(&format!("views/{name:x<1000}"), "");
        drop(wall.socket(&format!("?name={name}")));
    }
}

fn a_frozen_instance(Scene { walls, random, .. }: Scene) {
    let wall = &walls[random.usize(..2)];
    wall.process.freeze();
    linger(random, 500..2000);
    wall.process.signal(Signal::CONT);
}

fn a_clock_that_is_behind(Scene { walls, load, random, .. }: Scene) {
    let which = random.usize(..2);
    let wall = &mut walls[which];
    let clock = ShiftedClock::by_seconds(-YEAR_SECS);
    clock.apply_to(&mut wall.command);
    load.kill_with_no_views_in_memory(which, wall);
    wall.socket("").until_status(|status| status["clock"]["cause"] == "behind");
    linger(random, 200..1500);
    wall.command.env_remove("LD_PRELOAD");
    load.kill_with_no_views_in_memory(which, wall);
}

fn a_restore_that_does_not_fit(Scene { url, redis, walls, .. }: Scene) {
    let (source, large) = Keywall::with_redis("");
    large.put("lists/large", Json::from(vec!["x".repeat(60_000); 500])).expect(204);
    let run = |arguments: &[&str]| keywall(&large.dir).args(arguments).finish("");
    assert!(run(&["backup", "large", "--redis", &source.url()]).status.success());
    let used: u64 = redis.info("used_memory").parse().unwrap();
    let own: u64 = redis.info("used_memory_dataset").parse().unwrap();
    // Or a long run's data would leave room for it.
    let limit = (used + (20 << 20)).saturating_sub(own);
    redis.run(&format!("CONFIG SET maxmemory {limit}"));
    let refusal = run(&["restore", "large", "--overwrite", "--redis", url]);
    redis.run("CONFIG SET maxmemory 0");
    assert_has(String::from_utf8(refusal.stderr).unwrap(), "Nothing was changed");
    assert_eq!(walls[0].get("lists/large").json()["total"], 0);
}

fn an_instance_with_other_settings(Scene { url, .. }: Scene) {
    let config = "panels.theirs = { kind = 'stat', key = 'theirs', critical_above = 2 }";
    let other = Keywall::on(url).config(config).start();
    wait_until("its own alarm", || other.get("alarms").text.contains("theirs"));
}

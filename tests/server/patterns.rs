//! A row for each key that fits a pattern.

use crate::sources::{calls, pairs, panels, shows};
use crate::support::*;

const PANELS: [&str; 2] = [
    "sum kind = 'stat', keys = 'meter:*', field = 'kw', reduce = 'sum'",
    "sites kind = 'bars', keys = 'meter:*', field = 'kw', by = 'site', reduce = 'sum', sort = 'name'",
];

#[test]
fn one_scan_finds_the_keys_and_then_only_changed_ones_are_read() {
    let redis = Redis::start();
    redis.send(&[
        "EVAL",
        "for n = 1, 2000 do redis.call('HSET', 'meter:' .. n, 'kw', 1, 'site', n % 2) end",
        "0",
    ]);
    let mut wall = Keywall::on(&redis.url()).config(&panels(&PANELS)).start();
    shows(&wall, "sum", "/value", json!(2000));
    assert_eq!(calls(&redis, "hgetall"), 2000);
    let scans = calls(&redis, "scan");
    for (command, sum) in [
        ("HSET meter:1 kw 2.5", json!(2001.5)),
        (r#"SET meter:new {"kw":10,"site":"新"}"#, json!(2011.5)),
        ("DEL meter:1", json!(2009)),
        ("PEXPIRE meter:new 1", json!(1999)),
        ("RENAME meter:2 other", json!(1998)),
    ] {
        redis.run(command);
        wait_until(command, || {
            redis.run("EXISTS meter:new");
            wall.data("sum")["value"] == sum
        });
    }
    redis.send(&[
        b"HSET".to_vec(),
        java("meter:java"),
        java("kw"),
        java("2"),
        java("site"),
        java("0"),
    ]);
    settles_on("0=1001 1=999".into(), || pairs(&wall, "sites"));

    wall.save_config(&panels(&[&PANELS[0].replace("'sum'", "'count'")]));
    shows(&wall, "sum", "/value", json!(1999));
    assert!(calls(&redis, "hgetall") < 2010 && calls(&redis, "scan") == scans);
    wall.process.stop();
}

#[test]
fn new_keys_show_in_every_mode_and_after_a_flush_or_an_outage() {
    for mode in ["auto", "polling"] {
        let mut redis = Redis::start();
        let wall = Keywall::on(&redis.url())
            .args(&["--changes", mode, "--reread", "300ms"])
            .config(&panels(&PANELS))
            .start();
        redis.run("HSET meter:a kw 1 site n");
        shows(&wall, "sum", "/value", json!(1));
        redis.run("FLUSHALL");
        shows(&wall, "sum", "/value", Json::Null);
        redis.run("HSET meter:b kw 2 site n");
        shows(&wall, "sum", "/value", json!(2));
        redis.process.kill();
        assert_eq!(wall.wait_for_state("sum", "stale")["data"]["value"], 2);
        redis.restart();
        redis.run("HSET meter:c kw 4 site s");
        settles_on("s=4".into(), || pairs(&wall, "sites"));
        wall.wait_for_state("sites", "live");
    }
}

#[test]
fn a_pattern_covers_every_node_of_a_cluster() {
    let nodes = start_cluster();
    let set = |n: u32| {
        assert!(nodes.iter().any(|node| {
            node.try_send::<()>(&["HSET", &format!("meter:{n}"), "kw", "1", "site", "n"]).is_ok()
        }))
    };
    (0..20).for_each(set);
    let wall = Keywall::on(&nodes[0].url()).config(&panels(&PANELS)).start();
    shows(&wall, "sum", "/value", json!(20));
    (20..40).for_each(set);
    shows(&wall, "sum", "/value", json!(40));
}

#[test]
fn a_key_that_is_too_large_is_named_and_costs_only_itself() {
    let (redis, wall) = Keywall::with_redis(&panels(&PANELS));
    redis.run("HSET meter:a kw 1 site n");
    redis.send(&["HSET", "meter:b", "kw", "1", "photo", &"x".repeat(1 << 20)]);
    shows(&wall, "sum", "/unreadable_reason", json!("meter:b is over the limit of 256 KiB"));
    redis.run("HDEL meter:b photo");
    shows(&wall, "sum", "/value", json!(2));
}

#[test]
fn a_flush_is_noticed_though_other_keys_keep_changing() {
    let redis = Redis::start();
    redis.run("HSET meter:gone kw 1 site n");
    let wall = Keywall::on(&redis.url()).args(&["--reread", "1s"]).config(&panels(&PANELS)).start();
    shows(&wall, "sum", "/value", json!(1));
    redis.run("FLUSHALL");
    settles_on(json!(2), || {
        redis.run("HSET meter:busy kw 2 site n");
        wall.data("sum")["value"].take()
    });
}

#[test]
fn a_total_is_refused_while_its_keys_weigh_too_much_and_no_longer() {
    let redis = Redis::start();
    // Each would take about 15 MB, if it were the JSON that its commas suggest.
    let heavy = ",".repeat(100_000);
    (1..=7).for_each(|n| redis.send(&["SET", &format!("k:{n}"), &heavy]));
    let config = panels(&["n kind = 'gauge', keys = 'k:*', reduce = 'count'"]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    assert_eq!(wall.wait_for_state("n", "error")["cause"], "limit");
    redis.run("DEL k:1 k:2 k:3");
    assert_eq!(wall.wait_for_state("n", "live")["data"]["value"], 4);
}

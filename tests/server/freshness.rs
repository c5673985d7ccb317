//! Old data is never shown as live, whatever keeps it from being new.

use crate::sources::{calls, panels, shows};
use crate::support::*;

const SUM: &str = "sum kind = 'stat', keys = 'meter:*', reduce = 'sum'";
const FLAGS: &str = "notify-keyspace-events";

/// With the re-read that users have, and that most tests switch off.
fn wall_on(url: &str, config: &str) -> Keywall {
    Keywall::on(url).args(&["--reread", "3s"]).config(config).start()
}

fn mode(wall: &Http) -> Json {
    wall.socket("").until_status(|_| true)["changes"].take()
}

#[track_caller]
fn wait_for_cause(wall: &Http, id: &str, cause: &str) -> Json {
    settles_on(json!(cause), || wall.panel(id)["cause"].take());
    wall.panel(id)
}

#[test]
fn every_kind_is_stale_while_its_lists_command_fails() {
    let kinds = ["stat", "gauge", "bars", "donut", "radar", "chart", "table", "notice"];
    let line =
        |kind| format!("{kind} kind = '{kind}', list = 'yield', field = 'value', max_age = '1h'");
    let lines = kinds.map(line);
    let config = panels(&lines.each_ref().map(String::as_str))
        + "lists.yield = { command = ['cat', 'rows'], every = '100ms' }";
    let redis = Redis::start();
    let rows = r#"[{"name":"L1","value":82}]"#;
    let wall = Keywall::on(&redis.url()).config(&config).file("rows", rows).start();
    shows(&wall, "stat", "/value", json!(82));

    std::fs::remove_file(wall.dir.path().join("rows")).unwrap();
    for kind in kinds {
        let panel = wait_for_cause(&wall, kind, "refresh");
        let replaced_at: i64 = redis.ask("HGET keywall:list:{yield}:meta at");
        assert_eq!(json!([panel["state"], panel["read_at"]]), json!(["stale", replaced_at]));
    }
    assert_eq!(wall.data("gauge")["value"], 82);
    std::fs::write(wall.dir.path().join("rows"), rows.replace("82", "10")).unwrap();
    kinds.iter().for_each(|kind| _ = wall.wait_for_state(kind, "live"));
    shows(&wall, "stat", "/value", json!(10));
}

#[test]
fn a_list_is_stale_when_nothing_runs_its_command_and_live_when_it_is_put() {
    let redis = Redis::start();
    let mut runner = Keywall::on(&redis.url())
        .config("lists.l = { command = ['echo', '[1]'], every = '100ms', timeout = '2s' }")
        .start();
    let watcher =
        Keywall::on(&redis.url()).config(&panels(&["n kind = 'stat', list = 'l'"])).start();
    shows(&watcher, "n", "/value", json!(1));
    runner.process.kill();
    assert_has(
        wait_for_cause(&watcher, "n", "refresh")["reason"].as_str().unwrap(),
        "were not refreshed",
    );
    watcher.put("lists/l", "[1,2]").expect(204);
    assert_eq!(watcher.wait_for_state("n", "live")["data"]["value"], 2);
}

#[test]
fn flags_that_the_application_takes_back_are_left_to_it_and_nothing_is_missed() {
    let (redis, wall) = Keywall::with_redis(&panels(&[SUM]));
    redis.run("SET meter:a 1");
    shows(&wall, "sum", "/value", json!(1));
    settles_on(json!("notifications"), || mode(&wall));
    redis.run(&format!("CONFIG SET {FLAGS} Ex"));
    redis.run("SET meter:b 2");
    shows(&wall, "sum", "/value", json!(3));

    wall.save_config(&panels(&[SUM, "late kind = 'stat', key = 'meter:b'"]));
    settles_on(200, || wall.get("panels/late").status);
    redis.run("SET meter:b 4");
    shows(&wall, "late", "/value", json!(4));
    assert_eq!(redis.ask::<(String, String)>(&format!("CONFIG GET {FLAGS}")).1, "xE");
}

#[test]
fn a_proxy_that_only_pretends_to_set_the_flags_is_found_out() {
    let redis = Redis::start();
    let proxy = Relay::to(redis.port);
    proxy.set(Fault::Rewrite("*4\r\n$6\r\nCONFIG\r\n$3\r\nSET", "*3\r\n$4\r\nMSET"));
    let wall = Keywall::on(&proxy.url()).config(&panels(&[SUM])).start();
    wall.wait_for_state("sum", "live");
    assert!(calls(&redis, "mset") > 0);
    redis.run("SET meter:a 1");
    shows(&wall, "sum", "/value", json!(1));
    assert_ne!(mode(&wall), "notifications");
}

#[test]
fn a_proxy_that_drops_notifications_cannot_hide_a_new_key_or_a_new_value() {
    let redis = Redis::start();
    let proxy = Relay::to(redis.port);
    proxy.set(Fault::Rewrite("__keyspace@", "__deadends@"));
    redis.run("SET meter:a 1");
    let wall = wall_on(&proxy.url(), &panels(&[SUM]));
    shows(&wall, "sum", "/value", json!(1));
    for (command, sum) in [("SET meter:b 2", 3), ("SET meter:a 5", 7), ("SET meter:c 1", 8)] {
        redis.run(command);
        shows(&wall, "sum", "/value", json!(sum));
    }
    wait_until("another way of hearing", || mode(&wall) != "notifications");
}

#[test]
fn three_evictions_among_five_thousand_keys_are_noticed_announced_or_not() {
    for config in ["", "notify-keyspace-events Kgx$lshzt"] {
        // The second may evict only once keywall has subscribed, and lacks the flag for it.
        let redis = Redis::with(config);
        redis.send(&["EVAL", "for n = 1, 5003 do redis.call('SET', 'meter:' .. n, 1) end", "0"]);
        [7, 2500, 4999].iter().for_each(|n| redis.run(&format!("EXPIRE meter:{n} 3600")));
        let wall = wall_on(&redis.url(), &panels(&[SUM]));
        shows(&wall, "sum", "/value", json!(5003));
        redis.evict_expiring_keys();
        shows(&wall, "sum", "/value", json!(5000));
    }
}

#[test]
fn notifications_that_leave_out_evictions_are_not_used_where_redis_evicts() {
    let evicting = "maxmemory 1gb\nmaxmemory-policy allkeys-lru\nnotify-keyspace-events Kgx$lshzt";
    for (more_flags, is_used) in [("", false), ("e", true)] {
        let redis = Redis::with(&format!("{evicting}{more_flags}"));
        let wall = Keywall::on(&redis.url()).args(&["--keep-redis-flags"]).start();
        assert_eq!(mode(&wall) == "notifications", is_used);
    }
}

#[test]
fn a_replica_that_has_lost_its_primary_is_stale_until_it_has_caught_up() {
    let mut primary = Redis::with("appendonly yes\nappendfsync always\nrepl-diskless-sync no");
    let replica = Redis::with(&format!("replicaof 127.0.0.1 {}", primary.port));
    let config = panels(&["n kind = 'stat', key = 'n', connection = 'app'"]);
    let (_home, wall) =
        Keywall::with_redis(&format!("connections.app.url = '{}'\n{config}", replica.url()));
    let own = Keywall::on(&replica.url()).config(&panels(&["n kind = 'stat', key = 'n'"])).start();
    // A backup needs something of keywall's.
    primary.run("RPUSH keywall:list:{l} 1");
    primary.run("SET n 1");
    [&wall, &own].iter().for_each(|wall| shows(wall, "n", "/value", json!(1)));

    primary.process.kill();
    for wall in [&wall, &own] {
        let panel = wait_for_cause(wall, "n", "replica");
        assert_eq!(json!([panel["state"], panel["data"]["value"]]), json!(["stale", 1]));
    }
    let (code, _, errors) = run(&["backup", "copy.gz", "--redis", &replica.url()], "", "");
    assert_eq!(code, 0, "{errors}");
    primary.restart();
    primary.run("SET n 2");
    for wall in [&wall, &own] {
        shows(wall, "n", "/value", json!(2));
        wall.wait_for_state("n", "live");
    }
}

#[test]
fn housekeeping_does_not_revive_an_old_source_in_any_mode() {
    for mode in ["notifications", "tracking", "polling"] {
        let redis = Redis::start();
        redis.run("SET n 1 EX 3600");
        redis.run("XADD x * a 1");
        redis.run("XGROUP CREATE x readers 0");
        let config = panels(&[
            "n kind = 'gauge', key = 'n', max_age = '300ms'",
            "x kind = 'table', key = 'x', max_age = '300ms'",
        ]);
        let wall = Keywall::on(&redis.url()).args(&["--changes", mode]).config(&config).start();
        let old = ["n", "x"].map(|id| wait_for_cause(&wall, id, "old"));
        let reads = wall.metric("source_reads_total");
        wait_until("more reads", || {
            redis.run("EXPIRE n 3600");
            redis.run("XGROUP SETID x readers 0");
            wall.metric("source_reads_total") > reads + 6
        });
        assert_eq!(["n", "x"].map(|id| wall.panel(id)), old, "{mode}");
    }
}

#[test]
fn a_streams_field_is_as_old_as_its_own_entry() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "both kind = 'bars', key = 's', field = ['temp', 'hum'], max_age = '10m'",
        "hum kind = 'stat', key = 's', field = 'hum', max_age = '10m'",
        "temp kind = 'stat', key = 's', field = 'temp', max_age = '10m', if_missing = 0",
    ]));
    redis.run("XADD s 1700000000000-0 temp 88");
    redis.run("XADD s 1700003600000-0 hum 50");
    for panel in ["both", "temp"] {
        wait_for_cause(&wall, panel, "old");
    }
    assert_eq!(wall.data("temp")["value"], 88);
    shows(&wall, "hum", "/value", json!(50));
    wall.wait_for_state("hum", "live");

    redis.run("XADD s 1700003601000-0 temp 70");
    shows(&wall, "temp", "/value", json!(70));
    ["both", "temp"].iter().for_each(|panel| _ = wall.wait_for_state(panel, "live"));

    // Too far back to be read is not missing.
    redis.send(&["EVAL", "for _ = 1, 300 do redis.call('XADD', 's', '*', 'hum', 51) end", "0"]);
    assert_has(wall.wait_for_state("temp", "error")["reason"].as_str().unwrap(), "No row has");
}

#[test]
fn writing_the_same_value_is_a_sign_of_life_under_tracking() {
    let redis = Redis::start();
    redis.run("SET n 1");
    let config = panels(&["n kind = 'gauge', key = 'n', max_age = '1s'"]);
    let wall = Keywall::on(&redis.url()).args(&["--changes", "tracking"]).config(&config).start();
    wait_for_cause(&wall, "n", "old");
    assert_eq!(mode(&wall), "tracking");
    wait_until("the source to be live", || {
        redis.run("SET n 1");
        wall.panel("n")["state"] == "live"
    });
}

#[test]
fn counters_under_a_prefix_are_old_only_while_they_stand_still() {
    let (redis, wall) = Keywall::with_redis("panels.views = { prefix = 'page:', max_age = '1s' }");
    redis.run("INCR page:a");
    shows(&wall, "views", "/total", json!(1));
    wait_for_cause(&wall, "views", "old");
    redis.run("INCR page:a");
    wall.socket("?panels=views").until(|m| m["state"] == "live" && m["data"]["total"] == 2);
}

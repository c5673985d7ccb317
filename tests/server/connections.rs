//! Other servers and databases, which are only read.

use crate::sources::{calls, panels, shows};
use crate::support::*;

fn config(url: &str) -> String {
    let panels = panels(&[
        "theirs kind = 'stat', key = 'n', connection = 'app'",
        "many kind = 'stat', keys = 'n*', reduce = 'count', connection = 'app'",
        "sensors kind = 'readings', key = 'sensors', connection = 'app'",
        "jobs kind = 'queues', queues = ['mail']",
        "ours kind = 'stat', key = 'n'",
    ]);
    format!(
        "connections.app.url = '{url}'\nwatch = [{{ list = 'mail', connection = 'app' }}]\n{panels}"
    )
}

#[test]
fn a_connection_is_followed_with_no_write_and_its_loss_greys_only_its_panels() {
    let mut app = Redis::durable();
    let (mut home, wall) = Keywall::with_redis(&config(&app.url()));
    home.run("SET n 1");
    app.run("INCRBY n 2");
    app.send(&["LPUSH", "sensors", &reading("a", 3)]);
    app.run("RPUSH mail a b");
    let all_show = |n: i64| {
        shows(&wall, "theirs", "/value", json!(n));
        shows(&wall, "many", "/value", json!(1));
        shows(&wall, "sensors", "/items/0/value", json!(3));
        shows(&wall, "jobs", "/items/0/ready", json!(2));
        for id in ["theirs", "many", "sensors", "jobs"] {
            wall.wait_for_state(id, "live");
        }
    };
    all_show(2);
    assert_eq!(wall.get("queues/mail").expect(200)["ready"], 2);
    assert_eq!(app.ask::<u64>("DBSIZE"), 3);
    assert_eq!(app.ask::<(String, String)>("CONFIG GET notify-keyspace-events").1, "");
    assert_eq!(
        ["eval", "evalsha", "set", "config|set"].map(|command| calls(&app, command)),
        [0; 4]
    );

    app.process.kill();
    for id in ["theirs", "many", "sensors", "jobs"] {
        wall.wait_for_state(id, "stale");
    }
    assert_eq!(wall.panel("theirs")["connection"], "app");
    let status =
        wall.socket("").until_status(|status| status["connections"]["app"]["state"] == "down");
    assert_eq!(
        (&status["redis"]["state"], &wall.panel("ours")["state"]),
        (&json!("up"), &json!("live"))
    );
    assert_eq!((wall.get("/readyz").status, wall.metric("redis_up")), (200, 1));

    app.restart();
    home.process.kill();
    wall.wait_for_state("ours", "stale");
    app.run("INCRBY n 2");
    all_show(4);
}

#[test]
fn a_save_can_add_or_repoint_a_connection_and_the_doctor_checks_it() {
    let (redis, wall) = Keywall::with_redis("");
    redis.run("SET n 3");
    redis.run("MOVE n 3");
    let wrong = config(&format!("{}/2", redis.url()));
    let right = config(&format!("{}/3", redis.url()));
    wall.save_config(&wrong);
    assert_eq!(wall.wait_for_state("theirs", "live")["data"]["value"], Json::Null);
    let report = run(&["doctor", "--redis", &redis.url()], &wrong, "").1;
    assert_has(report, "end the `url` of [connections.app] with /3");
    wall.save_config(&right);
    shows(&wall, "theirs", "/value", json!(3));
    // This panel's feed runs on through the save, and must not hold the connection open.
    wall.save_config(&panels(&["ours kind = 'stat', key = 'n'"]));
    settles_on(3, || wall.process.log().matches("applied").count());
    for db in ["db=2", "db=3"] {
        settles_on(false, || redis.ask::<String>("CLIENT LIST").contains(db));
    }
    // Only now, since the save closes the sockets that are open while it is applied.
    wall.socket("").until_status(|status| status["connections"] == json!({}));

    let secret = config(&format!("redis://nobody:hunter2@127.0.0.1:{}", redis.port));
    let report = run(&["doctor", "--redis", &redis.url()], &secret, "").1;
    assert!(report.contains("Connection app\n  FAULT") && !report.contains("hunter2"), "{report}");
}

#[test]
fn a_connection_that_is_removed_and_put_back_at_once_is_followed_again() {
    let app = Redis::start();
    let (_home, wall) = Keywall::with_redis(&config(&app.url()));
    let write_and_see = |n: i64| {
        app.run("INCR n");
        app.run("RPUSH mail a");
        app.send(&["LPUSH", "sensors", &reading("a", n)]);
        shows(&wall, "theirs", "/value", json!(n));
        shows(&wall, "jobs", "/items/0/ready", json!(n));
        shows(&wall, "sensors", "/items/0/value", json!(n));
    };
    write_and_see(1);
    wall.save_config("");
    settles_on(404, || wall.get("panels/theirs").status);
    wall.save_config(&config(&app.url()));
    settles_on(200, || wall.get("panels/theirs").status);
    write_and_see(2);
}

#[test]
fn a_write_in_another_database_does_not_revive_an_old_source() {
    let app = Redis::start();
    app.run("MSET beat 1 marker 0");
    app.run("MOVE beat 2");
    let panels =
        panels(&["beat kind = 'gauge', key = 'beat', connection = 'app', max_age = '300ms'"]);
    let (_home, wall) =
        Keywall::with_redis(&format!("connections.app.url = '{}/2'\n{panels}", app.url()));
    let old = wait_for("the source to be old", || {
        Some(wall.panel("beat")).filter(|panel| panel["cause"] == "old")
    });
    let reads = wall.metric("source_reads_total");
    wait_until("more reads", || {
        app.run("SET beat 9");
        wall.metric("source_reads_total") > reads + 3
    });
    assert_eq!(wall.panel("beat"), old);
}

//! Databases that are killed, frozen and restarted, and a keywall that is.

use super::*;

on_both_databases!(
    a_lost_database_greys_only_its_panels_and_is_one_alarm,
    a_failing_query_greys_only_itself_and_tells_viewers_nothing,
);

fn a_lost_database_greys_only_its_panels_and_is_one_alarm(engine: Engine) {
    let mut database = Database::start(engine);
    database.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)");
    let robot = Robot::start();
    let config = database.connection("wall")
        + &query("a", "stat", "SELECT n FROM t", "")
        + &query("b", "stat", "SELECT n + 1 FROM t", "")
        + "panels.key = { kind = 'stat', key = 'k' }\n"
        + &screen("a b key")
        + &robot.table("json");
    let (redis, wall) = Keywall::with_redis(&config);
    let mut socket = wall.socket("");
    let mut story = Vec::new();
    for (cause, value) in [("source_unreachable", 1), ("source_silent", 2)] {
        shows(&wall, "a", &value.to_string());
        let before = now_ms();
        if value == 1 {
            database.kill()
        } else {
            database.freeze()
        };
        let lost_at = now_ms();
        let panel = fails_with(&wall, "a", cause);
        fails_with(&wall, "b", cause);
        assert_eq!((&panel["state"], &panel["data"]["value"]), (&json!("stale"), &json!(value)));
        assert!(
            (before - 10_000..lost_at + 1000).contains(&panel["read_at"].as_i64().unwrap()),
            "{panel}"
        );
        socket.until_status(|status| status["connections"]["mes"]["cause"] == cause);
        redis.run(&format!("SET k {value}"));
        shows(&wall, "key", &value.to_string());
        assert_eq!(wall.get("/readyz").status, 200);
        story.push("raised mes critical".to_owned());
        settles_on(story.clone(), || robot.story());

        if value == 1 {
            database.restart()
        } else {
            database.thaw()
        };
        database.run("UPDATE t SET n = n + 1");
        shows(&wall, "b", &(value + 2).to_string());
        story.push("cleared mes critical".to_owned());
        settles_on(story.clone(), || robot.story());
    }
    wait_until("the lost sessions to close", || database.sessions("")[0] <= 2);
    assert!(!json!(robot.events()).to_string().contains(&database.port.to_string()));
}

fn a_failing_query_greys_only_itself_and_tells_viewers_nothing(engine: Engine) {
    let database = Database::start(engine);
    database.run("CREATE TABLE salaries (n INT); INSERT INTO salaries VALUES (5)");
    let config = database.connection("wall")
        + &query("a", "stat", "SELECT n FROM salaries", "")
        + &query("b", "stat", "SELECT 2", "")
        + &screen("a b");
    let (redis, wall) = Keywall::with_redis(&config);
    shows(&wall, "a", "5");
    database.run("ALTER TABLE salaries RENAME TO moved");
    let panel = fails_with(&wall, "a", "source_query");
    assert_eq!(panel["data"]["value"], 5);
    shows(&wall, "b", "2");
    let status = wall.socket("").until_status(|_| true);
    assert_eq!(status["connections"]["mes"]["state"], "up");

    let stored = redis.ask::<Vec<String>>("KEYS keywall:pull:*:meta").into_iter();
    let stored = String::from_iter(
        stored.flat_map(|key| redis.ask::<Vec<String>>(&format!("HGETALL {key}"))),
    );
    let pages =
        ["/", "/readyz", "/metrics", "alarms", "panels/a/history"].map(|path| wall.get(path).text);
    for seen in pages.into_iter().chain([panel.to_string(), status.to_string(), stored]) {
        assert!(
            !["salaries", "SELECT", "pa55"].iter().any(|secret| seen.contains(secret)),
            "{seen}"
        );
    }
    let runs = database.runs_of("SELECT 2");
    wait_until("more attempts", || database.runs_of("SELECT 2") > runs + 2);
    assert_eq!(
        wall.process.log().matches("\"SELECT n FROM salaries\") was not refreshed").count(),
        1
    );
    database.run("ALTER TABLE moved RENAME TO salaries");
    shows(&wall, "a", "5");
}

#[test]
fn after_a_restart_the_last_rows_show_at_once_and_are_stale_until_confirmed() {
    let service = Service::start();
    service.set("n", Reply::ok("[7]"));
    let config = service.connection("")
        + "panels.own = { kind = 'stat', connection = 'erp', path = 'n', every = '1h', timeout = '5s' }
           lists.l = { connection = 'erp', path = 'n?list', every = '1h', timeout = '5s' }
           panels.listed = { kind = 'stat', list = 'l', reduce = 'sum' }\n"
        + &screen("own listed");
    let (redis, mut wall) = Keywall::with_redis(&config);
    let turns_have_ended = || {
        let turns = redis.ask::<Vec<String>>("KEYS keywall:*:turn");
        turns
            .iter()
            .filter(|key| redis.ask::<String>(&format!("GET {key}")).contains("done"))
            .count()
            == 2
    };
    wait_until("both pulls to end", turns_have_ended);
    let pulled_by = now_ms();

    service.handle("n", |_| None);
    wall.restart();
    for id in ["own", "listed"] {
        let panel = wall.panel(id);
        assert_eq!(
            (&panel["state"], &panel["data"]["value"]),
            (&json!("stale"), &json!(7)),
            "{panel}"
        );
        assert!(panel["read_at"].as_i64().unwrap() <= pulled_by);
    }
    service.set("n", Reply::ok("[7]"));
    shows(&wall, "own", "7");
    shows(&wall, "listed", "7");
}

#[test]
fn rows_that_redis_loses_or_refuses_are_pulled_again_or_marked() {
    let service = Service::start();
    service.set("n", Reply::ok("[7]"));
    let config = service.connection("")
        + &request("n", "stat", "n", "").replace("1s", "1h")
        + &request("often", "stat", "n?often", "")
        + &screen("n often");
    let (mut redis, wall) = Keywall::with_redis(&config);
    shows(&wall, "n", "7");
    service.set("n", Reply::ok("[8]"));
    redis.restart();
    shows(&wall, "n", "8");

    redis.run("CONFIG SET maxmemory 1");
    wait_until("the panel to be marked", || wall.panel("often")["state"] != "live");
    service.set("n", Reply::ok("[9]"));
    redis.run("CONFIG SET maxmemory 0");
    shows(&wall, "often", "9");
}

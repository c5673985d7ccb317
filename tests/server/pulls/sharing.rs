//! Who pulls, what is pulled, and how often.

use std::time::Duration;

use super::*;

/// Waits until `path` has been asked for a few more times, which is a few periods.
fn let_periods_pass(service: &Service, path: &str) {
    let before = service.asked(path).len();
    wait_until("some periods to pass", || service.asked(path).len() >= before + 3);
}

#[test]
fn instances_and_panels_share_one_pull_and_unchanged_rows_are_not_written() {
    let service = Service::start();
    service.set("n", Reply::ok(r#"{"a":1,"b":[{"n":2}]}"#));
    let config = service.connection("")
        + &request("a", "stat", "n", ", field = 'a'")
        + &request("b", "stat", "n", ", rows = 'b'").replace("1s", "1h")
        + &screen("a b");
    let redis = Redis::start();
    let mut walls = [(); 2].map(|()| Keywall::on(&redis.url()).config(&config).start());
    walls.iter().for_each(|wall| shows(wall, "b", "2"));
    let_periods_pass(&service, "n");
    redis.run("CONFIG RESETSTAT");
    let first = service.asked("n").len();
    let_periods_pass(&service, "n");
    for pair in service.asked("n")[first - 1..].windows(2) {
        assert!(pair[1].at - pair[0].at > Duration::from_millis(500));
    }
    let commands = redis.ask::<String>("INFO commandstats");
    assert!(!commands.contains("cmdstat_rename"), "{commands}");

    for (stopped, value) in [(0, 3), (1, 4)] {
        walls[stopped].process.stop();
        service.set("n", Reply::ok(json!({ "a": 1, "b": [value] })));
        shows(&walls[1 - stopped], "b", &value.to_string());
        walls[stopped].restart();
    }
}

#[test]
fn an_instance_that_does_not_pull_knows_of_a_lost_connection() {
    let service = Service::start();
    service.set("n", Reply::new(503, "").with("retry-after", "3600"));
    let config = service.connection("") + &request("a", "stat", "n", "") + &screen("a");
    let redis = Redis::start();
    let first = Keywall::on(&redis.url()).config(&config).start();
    fails_with(&first, "a", "source_unavailable");
    let second = Keywall::on(&redis.url()).config(&config).start();
    second.socket("").until_status(|status| status["connections"]["erp"]["state"] == "down");
    assert_eq!(service.asked("n").len(), 1);

    first.save_config(&(config + &request("b", "stat", "other", "")));
    fails_with(&first, "b", "source_unavailable");
    assert_eq!(service.asked("other").len(), 0);
}

#[test]
fn a_save_ends_a_command_whose_settings_it_changes() {
    let config = |script: &str| {
        format!("lists.l = {{ command = ['sh', '-c', '{script}'], every = '1h', timeout = '1h' }}")
    };
    let (_redis, wall) = Keywall::with_redis(&config("echo $$ > pid; exec sleep 600"));
    let pid = wait_for("the command", || wall.read("pid").trim().parse().ok());
    wall.save_config(&config("echo [1]"));
    settles_on(json!([1]), || wall.get("lists/l").json()["items"].take());
    wait_until("the old command to end", || !is_running(pid));
}

#[test]
fn only_what_is_needed_is_pulled_and_a_save_applies_at_once() {
    let service = Service::start();
    for (path, value) in
        [("shown", 1), ("unseen", 2), ("judged", 3), ("listed", 4), ("open", 5), ("other", 6)]
    {
        service.set(path, Reply::ok(json!([value])));
    }
    let config = |listed: &str, areas: &str| {
        service.connection("")
            + &request("shown", "stat", "shown", "")
            + &request("unseen", "stat", "unseen", "")
            + &request("judged", "stat", "judged", ", warn_above = 9")
            + &format!("lists.l = {{ connection = 'erp', path = '{listed}', every = '1s' }}\n")
            + "lists.open = { connection = 'erp', path = 'open', public = true }
               panels.listed = { kind = 'stat', list = 'l', reduce = 'sum' }\n"
            + &screen(areas)
    };
    let (_redis, wall) = Keywall::with_redis(&config("listed", "shown"));
    let_periods_pass(&service, "judged");
    assert_eq!(wall.get("lists/open").json()["items"], json!([5]));
    assert_eq!((service.asked("unseen").len(), service.asked("listed").len()), (0, 0));

    let mut socket = wall.socket("?panels=listed");
    socket.until(|message| message["data"]["value"] == 4);
    wall.save_config(&config("other", "listed"));
    shows(&wall, "listed", "6");
    wait_until("the old pulls to end", || {
        let counts = || (service.asked("shown").len(), service.asked("listed").len());
        let before = counts();
        let_periods_pass(&service, "judged");
        counts() == before
    });
    shows(&wall, "listed", "6");
    assert_eq!(wall.socket("").until_status(|_| true)["config"], Json::Null);
}

#[test]
fn a_command_takes_rows_may_print_nothing_and_follows_a_save() {
    let config = |output: &str, more: &str| {
        format!(
            "lists.l = {{ command = ['printf', '%s', {output:?}], every = '1h'{more} }}\npanels.t = {{ kind = 'table', list = 'l' }}"
        )
    };
    let (_redis, wall) = Keywall::with_redis(&config("[1]", ""));
    settles_on(json!([["1"]]), || live(&wall, "t")["items"].take());
    wall.save_config(&config(r#"{"total":9,"data":{"list":[19.90]}}"#, ", rows = '/data/list'"));
    settles_on(json!([["19.90"]]), || live(&wall, "t")["items"].take());
    assert_eq!(wall.data("t")["cut"], json!({ "shown": 1, "of": 9 }));
    wall.save_config(&config(r#"{"code":401,"msg":"no","data":[]}"#, ", rows = 'data'"));
    assert_eq!(fails_with(&wall, "t", "refresh")["data"]["items"], json!([["19.90"]]));
    wall.save_config(&config("\n", ", rows = 'data'"));
    settles_on(json!([]), || live(&wall, "t")["items"].take());
    assert_eq!(wall.data("t")["cut"], Json::Null);
}

#[test]
fn a_pulled_value_has_a_history_and_a_max_age() {
    let service = Service::start();
    service.set("n", Reply::ok("[7]"));
    let config = service.connection("")
        + &request("chart", "chart", "n", ", window = '2m'")
        + &request("aged", "stat", "n", ", max_age = '3s'");
    let (_redis, wall) = Keywall::with_redis(&config);
    let recorded =
        || column(&wall.get("panels/chart/history?window=2m").json()["series"][0]["points"], "max");
    wait_until("a sample", || {
        recorded().as_array().unwrap().iter().any(|max| max.as_f64() == Some(7.0))
    });
    fails_with(&wall, "aged", "old");
    service.set("n", Reply::ok("[8]"));
    shows(&wall, "aged", "8");
    wait_until("another", || {
        recorded().as_array().unwrap().iter().any(|max| max.as_f64() == Some(8.0))
    });
}

#[test]
fn a_clock_that_is_set_back_holds_no_pull_up() {
    let service = Service::start();
    service.set("n", Reply::ok("[7]"));
    let (redis, wall) = Keywall::with_redis(
        &(service.connection("") + &request("n", "stat", "n", "").replace("1s", "3s")),
    );
    shows(&wall, "n", "7");
    // This is what such a step does to a key that expires.
    wait_until("the turn to be prolonged", || {
        let turns = redis.ask::<Vec<String>>("KEYS keywall:pull:*:turn");
        turns.iter().any(|turn| {
            redis
                .ask::<Option<String>>(&format!("GET {turn}"))
                .is_some_and(|held| held.contains("done"))
                && redis.ask(&format!("EXPIRE {turn} 3600"))
        })
    });
    service.set("n", Reply::ok("[8]"));
    shows(&wall, "n", "8");
}

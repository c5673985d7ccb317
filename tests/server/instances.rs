//! Instances with different settings on one Redis.

use crate::support::*;

fn config(key: &str, metric_limit: i64, robot: &Robot) -> String {
    format!(
        "panels.level = {{ kind = 'stat', key = '{key}', title = '{key}', critical_above = 50 }}\n\
         metrics.t.critical_above = {metric_limit}\n{}",
        robot.table("json")
    )
}

fn open(wall: &Http) -> Vec<String> {
    let names = column(&wall.get("alarms").json()["items"], "name");
    let mut names: Vec<String> = serde_json::from_value(names).unwrap();
    names.sort();
    names
}

fn told(robot: &Robot) -> Vec<String> {
    let line =
        |event: &Json| format!("{} {}", event["state"], event["alarm"]["name"]).replace('"', "");
    let mut lines = Vec::from_iter(robot.events().iter().map(line));
    lines.sort();
    lines
}

fn lines(all: &[&str]) -> Vec<String> {
    all.iter().map(|line| line.to_string()).collect()
}

#[test]
fn each_raises_shows_and_sends_its_own_alarms_and_the_difference_is_named() {
    let robots = [(); 2].map(|()| Robot::start());
    let (redis, first) = Keywall::with_redis(&config("tank", 80, &robots[0]));
    redis.run("MSET tank 60 boiler 70");
    settles_on(lines(&["raised tank"]), || told(&robots[0]));

    let mut second = Keywall::on(&redis.url()).config(&config("boiler", 30, &robots[1])).start();
    for (wall, other) in [(&first, &second), (&second, &first)] {
        let status = wall.socket("").until_status(|status| status["instances"].is_object());
        let named = format!(":{} differs in metrics, notify, panels", other.port);
        assert_has(status["instances"]["reason"].as_str().unwrap(), &named);
    }
    first.post("readings", reading("a", 40)).expect(200);
    second.post("readings", reading("b", 40)).expect(200);
    second.post("readings", reading("c", 90)).expect(200);
    settles_on(lines(&["raised a", "raised b", "raised boiler", "raised c"]), || told(&robots[1]));
    settles_on(lines(&["raised c", "raised tank"]), || told(&robots[0]));
    assert_eq!(
        [open(&first), open(&second)],
        [lines(&["c", "tank"]), lines(&["a", "b", "boiler", "c"])]
    );
    let doctor = keywall(&second.dir).args(["doctor", "--redis", &redis.url()]).finish("");
    assert_has(String::from_utf8(doctor.stdout).unwrap(), "FAULT  the keywall at");

    // Neither an edit nor a time away touches the other's alarms, or sends one again.
    second.save_config(&config("boiler", 31, &robots[1]));
    second.process.wait_for_log("applied");
    second.save_config(&config("boiler", 30, &robots[1]));
    wait_until("both edits", || second.process.log().matches("applied").count() == 2);
    second.process.kill();
    first.socket("").until_status(|status| status["instances"].is_null());
    second.restart();
    second.post("readings", reading("a", 1)).expect(200);
    let told_second = ["cleared a", "raised a", "raised b", "raised boiler", "raised c"];
    settles_on(lines(&told_second), || told(&robots[1]));
    assert_eq!(told(&robots[0]), ["raised c", "raised tank"]);
    assert_eq!(first.get("alarms/history").json()["total"], 1);

    second.save_config(&config("tank", 80, &robots[0]));
    for wall in [&first, &second] {
        wall.socket("").until_status(|status| status["instances"].is_null());
        settles_on(lines(&["c", "tank"]), || open(wall));
    }
    settles_on(2, || redis.ask::<u32>("HLEN keywall:alarms:{keywall.alarms}:open"));
}

#[test]
fn a_difference_that_decides_no_alarm_is_named_and_doubles_nothing() {
    let robot = Robot::start();
    let (redis, first) = Keywall::with_redis(&config("tank", 80, &robot));
    let other_title = format!("title = 'Hall B'\n{}", config("tank", 80, &robot));
    let second = Keywall::on(&redis.url()).config(&other_title).start();
    first.post("readings", reading("a", 1)).expect(200);
    let status = second.socket("").until_status(|status| status["instances"].is_object());
    assert!(status["instances"]["reason"].as_str().unwrap().ends_with("differs in title"));
    redis.run("SET tank 60");
    settles_on([lines(&["tank"]), lines(&["tank"])], || [open(&first), open(&second)]);
    redis.run("SET tank 1");
    settles_on(lines(&["cleared tank", "raised tank"]), || told(&robot));
}

#[test]
fn a_limit_with_for_holds_though_the_other_instance_stores_the_readings() {
    let (redis, first) = Keywall::with_redis("metrics.t.critical_above = 90");
    let second =
        Keywall::on(&redis.url()).config("metrics.t = { critical_above = 30, for = '2s' }").start();
    second.socket("").until_status(|status| status["instances"].is_object());
    wait_until("its alarm", || {
        first.post("readings", reading("a", 40)).expect(200);
        open(&second) == ["a"]
    });
    assert_eq!(open(&first), lines(&[]));
}

#[test]
fn an_edit_of_one_file_after_the_other_sends_no_alarm_again() {
    let robot = Robot::start();
    let (redis, first) = Keywall::with_redis(&config("tank", 80, &robot));
    let second = Keywall::on(&redis.url()).config(&config("tank", 80, &robot)).start();
    redis.run("SET tank 60");
    settles_on(lines(&["raised tank"]), || told(&robot));
    let stored = || redis.ask::<u32>("HLEN keywall:alarms:{keywall.alarms}:open");
    second.save_config(&config("tank", 70, &robot));
    settles_on(2, stored);
    assert_eq!([open(&first), open(&second)], [["tank"], ["tank"]]);
    first.save_config(&config("tank", 70, &robot));
    settles_on(1, stored);
    redis.run("SET tank 1");
    settles_on(lines(&["cleared tank", "raised tank"]), || told(&robot));
    assert_eq!(robot.events()[0]["alarm"]["id"], robot.events()[1]["alarm"]["id"]);
}

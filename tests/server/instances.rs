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

    let second = Keywall::on(&redis.url()).config(&config("boiler", 30, &robots[1])).start();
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

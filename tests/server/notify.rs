//! Alarm messages, against a stand-in for the services.

use crate::support::*;

const LIMITS: &str = "title = '园区'\nmetrics.t = { name = '温度', unit = '°C', warn_above = 30, critical_above = 80 }\n";
const CHATS: [&str; 4] = ["dingtalk", "wecom", "feishu", "slack"];

fn story(events: &[&str]) -> Vec<String> {
    events.iter().map(|event| event.to_string()).collect()
}

fn tables(robot: &Robot) -> String {
    CHATS.iter().chain(&["json"]).map(|format| robot.table(format)).collect()
}

#[test]
fn every_format_is_signed_in_the_walls_language_and_a_name_stays_text() {
    let robot = Robot::start();
    let (_redis, wall) =
        Keywall::with_redis(&format!("language = 'zh'\n{LIMITS}{}", tables(&robot)));
    let name = "<!channel> @all http://x.example";
    wall.post("readings", reading(name, 90)).expect(200);
    for chat in CHATS {
        assert_has(
            robot.text(chat, 0),
            "[keywall] 园区\n【严重】‹!channel› ﹫all http∶//x․example：温度 90 °C，偏高（",
        );
    }
    wall.post("readings", reading(name, 20)).expect(200);
    CHATS.iter().for_each(|chat| assert_has(robot.text(chat, 1), "【已恢复】"));
    settles_on(vec![format!("raised {name} critical"), format!("cleared {name} critical")], || {
        robot.story()
    });
    assert_eq!(robot.events()[1]["alarm"], wall.get("alarms/history").json()["items"][0]);
    assert_eq!(wall.data("queues")["items"], json!([]));
}

#[test]
fn five_hundred_silent_devices_give_one_digest_however_many_instances_run() {
    let robot = Robot::start();
    let config = format!("devices.'水表-*'.silent_after = '3s'\n{LIMITS}{}", tables(&robot));
    let (redis, wall) = Keywall::with_redis(&config);
    let _second = Keywall::on(&redis.url()).config(&config).start();
    wall.post(
        "readings",
        String::from_iter((0..500).map(|n| reading(&format!("水表-{n}"), 1) + "\n")),
    )
    .expect(200);
    for chat in CHATS {
        let digest = robot.text(chat, 0);
        assert_has(&digest, "园区 · 500 raised");
        assert!(
            digest.ends_with(&format!("and {} more", 502 - digest.lines().count())),
            "{digest}"
        );
    }
    settles_on(500, || robot.events().len());
    wall.post("readings", reading("last", 90)).expect(200);
    CHATS.iter().for_each(|chat| assert_has(robot.text(chat, 1), "[Critical] last"));
}

#[test]
fn a_receiver_gets_only_its_level() {
    let robot = Robot::start();
    let (_redis, wall) = Keywall::with_redis(LIMITS);
    wall.save_config(&format!("{LIMITS}{}level = 'Critical'", robot.table("json")));
    wait_until("the receiver", || wall.get("/metrics").text.contains("notify_up{"));
    for (device, value) in
        [("mild", 40), ("mild", 20), ("hot", 40), ("hot", 90), ("hot", 40), ("hot", 20)]
    {
        wall.post("readings", reading(device, value)).expect(200);
    }
    settles_on(story(&["raised hot critical", "cleared hot critical"]), || robot.story());
}

#[test]
fn a_failing_receiver_holds_up_no_other_shows_no_secret_and_catches_up_in_order() {
    let [refusing, mute, willing] = [(); 3].map(|()| Robot::start());
    refusing.set(Mood::Refusing);
    mute.set(Mood::Mute);
    let config =
        [LIMITS.into(), refusing.table("json"), mute.table("json"), willing.table("json")].concat();
    let (redis, wall) = Keywall::with_redis(&config);
    let mut expected = Vec::new();
    for (value, state) in [(90, "raised"), (20, "cleared"), (90, "raised")] {
        wall.post("readings", reading("a", value)).expect(200);
        expected.push(format!("{state} a critical"));
        settles_on(expected.clone(), || willing.story());
    }
    wait_until("a second attempt", || refusing.calls() > 1);
    let doctor = || run(&["doctor", "--redis", &redis.url()], &config, "");
    let (code, report, _) = doctor();
    let metrics = wall.get("/metrics").text;
    assert_eq!(code, 1);
    assert_has(
        &report,
        "json: its last message failed: it answered 200 OK with errcode 310000: no robot at",
    );
    assert_has(&metrics, "keywall_notify_up{receiver=\"json\"} 0");
    assert_has(&metrics, "keywall_notify_up{receiver=\"json-3\"} 1");
    let jobs =
        redis.ask::<Vec<String>>("LRANGE keywall:queue:{keywall.notify.json}:ready 0 -1").concat();
    for text in [report, metrics, jobs, wall.process.log(), wall.get("/").text] {
        assert!(!text.contains(ROBOT_TOKEN) && !text.contains(ROBOT_SECRET), "{text}");
    }

    for robot in [&refusing, &mute] {
        robot.set(Mood::Willing);
        settles_on(expected.clone(), || robot.story());
    }
    settles_on(0, || doctor().0);
}

#[test]
fn a_message_that_waited_a_day_is_given_up_visibly_and_can_be_sent_again() {
    let robot = Robot::start();
    robot.set(Mood::Refusing);
    let config = robot.table("json");
    let (redis, wall) = Keywall::with_redis(&config);
    let alarm = json!({ "id": "1", "kind": "silent", "subject": "a", "name": "a", "level": "warning", "since": 1, "acknowledged": false });
    let job = json!({ "keywall": 1, "id": "old", "attempts": 0, "max_attempts": 9, "ready_at": 1, "payload": { "events": [{ "state": "raised", "alarm": alarm }] } });
    redis.send(&["RPUSH", "keywall:queue:{keywall.notify.json}:ready", &job.to_string()]);
    settles_on(json!(1), || wall.get("queues/keywall.notify.json").json()["dead"].take());
    assert!(!wall.get("queues/keywall.notify.json/dead").text.contains(ROBOT_TOKEN));
    assert_has(run(&["doctor", "--redis", &redis.url()], &config, "").1, "1 job(s) were given up");
    robot.set(Mood::Willing);
    wall.post("queues/keywall.notify.json/dead/retry", "").expect(200);
    settles_on(story(&["raised a warning"]), || robot.story());
}

/// Waits for a message to DingTalk that has `part` in it.
fn message_with(robot: &Robot, part: &str) -> String {
    wait_for(part, || {
        let texts = robot.taken("dingtalk");
        texts.iter().filter_map(Json::as_str).find(|text| text.contains(part)).map(String::from)
    })
}

#[test]
fn a_message_that_is_refused_for_its_content_holds_up_none_and_comes_in_a_barer_form() {
    let robot = Robot::start();
    robot.set(Mood::Censoring { text: "违禁", status: 200, code: 430_102 });
    let config = format!("devices.k1.name = '违禁品库'\n{LIMITS}{}", robot.table("dingtalk"));
    let (redis, wall) = Keywall::with_redis(&config);
    wall.post("readings", reading("k1", 90)).expect(200);
    wall.process.wait_for_log("refuses a message for its content");
    wall.post("readings", reading("later", 90)).expect(200);
    assert_has(message_with(&robot, "later"), "园区\n[Critical] later: 温度 90 °C");
    assert_has(
        message_with(&robot, "k1"),
        "[keywall] 园区\nThe full text was refused. See the wall for details.\n[Critical] k1: t, too high",
    );
    assert_eq!(robot.calls(), 3);
    assert_has(wall.get("/metrics").text, "keywall_notify_refused_total{receiver=\"dingtalk\"} 1");
    let (_, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
    assert_has(report, "refused a message for its content: it answered 200 OK with errcode 430102");
}

#[test]
fn a_barer_form_that_lacks_the_robots_keyword_is_given_up_and_holds_up_none() {
    let robot = Robot::start();
    robot.set(Mood::Censoring { text: "poison", status: 200, code: 430_102 });
    let (_redis, wall) = Keywall::with_redis(&(LIMITS.to_owned() + &robot.table("json")));
    wall.post("readings", reading("poison", 90)).expect(200);
    wall.process.wait_for_log("refuses a message for its content");
    robot.set(Mood::Censoring { text: "critical", status: 200, code: 310_000 });
    settles_on(json!(1), || wall.get("queues/keywall.notify.json").json()["dead"].take());
    wall.post("readings", reading("b", 40)).expect(200);
    settles_on(story(&["raised b warning"]), || robot.story());
}

#[test]
fn a_refusal_in_any_words_costs_only_the_alarm_that_is_refused() {
    for (status, code) in [(422, 1), (200, 77_777)] {
        let robot = Robot::start();
        robot.set(Mood::Censoring { text: "poison", status, code });
        let (_redis, wall) = Keywall::with_redis(&(LIMITS.to_owned() + &robot.table("json")));
        wall.post("readings", format!("{}\n{}", reading("poison", 90), reading("fine", 40)))
            .expect(200);
        wait_until("a third attempt", || robot.calls() >= 3);
        wait_until("both alarms", || {
            let story = robot.story();
            ["raised fine warning", "raised … critical"]
                .iter()
                .all(|s| story.contains(&s.to_string()))
        });
    }
}

#[test]
fn a_message_that_is_refused_in_every_form_is_a_dead_job_and_can_be_sent_again() {
    let robot = Robot::start();
    robot.set(Mood::Censoring { text: "critical", status: 400, code: 1 });
    let (_redis, wall) = Keywall::with_redis(&(LIMITS.to_owned() + &robot.table("json")));
    wall.post("readings", reading("a", 90)).expect(200);
    settles_on(json!(1), || wall.get("queues/keywall.notify.json").json()["dead"].take());
    wall.post("readings", reading("b", 40)).expect(200);
    settles_on(story(&["raised b warning"]), || robot.story());
    robot.set(Mood::Willing);
    wall.post("queues/keywall.notify.json/dead/retry", "").expect(200);
    settles_on(story(&["raised b warning", "raised a critical"]), || robot.story());
}

#[test]
fn a_flapping_alarm_is_folded_through_restarts_and_instances_and_its_end_is_told() {
    let robot = Robot::start();
    let config = [LIMITS.into(), robot.table("dingtalk"), robot.table("json")].concat();
    let (redis, mut wall) = Keywall::with_redis(&config);
    let flap = |wall: &Keywall, times: usize| {
        let before = robot.events().len();
        for value in [40, 20].repeat(times) {
            wall.post("readings", reading("a", value)).expect(200);
        }
        // A program gets every event.
        settles_on(before + 2 * times, || robot.events().len());
    };
    flap(&wall, 5);
    message_with(&robot, "further repeats are summed up");
    let told = robot.taken("dingtalk").len();

    let _second = Keywall::on(&redis.url()).config(&config).start();
    flap(&wall, 5);
    wall.process.stop();
    let wall = Keywall::on(&redis.url()).config(&config).start();
    flap(&wall, 5);
    wall.post("readings", reading("b", 90)).expect(200);
    assert_eq!(robot.text("dingtalk", told).lines().count(), 2);
    assert_has(robot.text("dingtalk", told), "[Critical] b");

    let end = robot.text("dingtalk", told + 1);
    assert_has(&end, "[Cleared] a");
    assert_has(&end, "15 times since");
}

#[test]
fn a_lost_redis_is_reported_from_memory_and_blamed_on_no_device() {
    let robot = Robot::start();
    let mut redis = Redis::durable();
    let broker = Broker::start();
    let config = format!("panels.devices.silent_after = '3s'\n{LIMITS}{}", robot.table("json"));
    let wall = Keywall::on(&redis.url()).args(&["--mqtt", &broker.url()]).config(&config).start();
    wall.process.wait_for_log("subscribed");
    let while_reporting = |expected: &[&str]| {
        settles_on(story(expected), || {
            broker.publish("a", reading("a", 90));
            robot.story()
        });
    };
    while_reporting(&["raised a critical"]);
    wait_until("its end", || wall.get("/metrics").text.contains("notify_sent_total{"));
    redis.process.kill();
    while_reporting(&["raised a critical", "raised redis critical"]);
    wall.get("alarms").expect(503);
    redis.restart();
    while_reporting(&["raised a critical", "raised redis critical", "cleared redis critical"]);
    settles_on(json!(["redis"]), || column(&wall.get("alarms/history").json()["items"], "kind"));
}

#[test]
fn an_outage_that_a_restore_ends_is_cleared() {
    let robot = Robot::start();
    let mut redis = Redis::durable();
    let _wall = Keywall::on(&redis.url()).config(&robot.table("json")).start();
    redis.try_send::<()>(&["SET", "keywall:{format}:restore", "begun a"]).unwrap();
    redis.process.kill();
    settles_on(story(&["raised redis critical"]), || robot.story());
    redis.restart();
    redis.run("SET keywall:{format}:restore done");
    settles_on(story(&["raised redis critical", "cleared redis critical"]), || robot.story());
}

#[test]
fn a_trial_reaches_each_receiver_with_no_server_and_names_those_that_fail() {
    let robot = Robot::start();
    let refusing = Robot::start();
    refusing.set(Mood::Refusing);
    let config = tables(&robot) + &refusing.table("wecom") + "name = 'night'";
    let (code, report, _) = run(&["notify", "test"], &config, "");
    assert_eq!((code, report.matches("took the trial").count()), (1, 5), "{report}");
    assert_has(report, "FAULT  night: it answered 200 OK with errcode 310000");
    CHATS.iter().for_each(|chat| assert_has(robot.text(chat, 0), "[Trial]"));
    assert_eq!(run(&["notify", "test", "JSON"], &config, "").0, 0);
    assert_has(run(&["notify", "test"], "", "").2, "no [[notify]]");
}

#[test]
fn a_mistake_in_a_receiver_is_named_without_its_secrets() {
    for (table, cause) in [
        ("format = 'json'", "needs `url`"),
        ("format = 'json'\nurl = 'oapi.example/t0ken'", "must begin with https://"),
        ("format = 'json'\nurl_file = 'http://127.0.0.1:1/t0ken'", "cannot read `url_file`"),
        ("format = 'teams'\nurl = 'http://127.0.0.1:1/t0ken'", "dingtalk"),
    ] {
        let (code, _, error) = run(&["notify", "test"], &format!("[[notify]]\n{table}"), "");
        assert!(code == 1 && error.contains(cause) && !error.contains("t0ken"), "{error}");
    }
}

#[test]
fn a_corrected_receiver_gets_what_waited_in_its_order() {
    let [hanging, willing] = [(); 2].map(|()| Robot::start());
    hanging.set(Mood::Mute);
    let (_redis, wall) = Keywall::with_redis(&(LIMITS.to_owned() + &hanging.table("json")));
    wall.post("readings", reading("a", 90)).expect(200);
    wait_until("a post", || hanging.calls() > 0);
    wall.save_config(&(LIMITS.to_owned() + &willing.table("json")));
    wall.post("readings", reading("a", 20)).expect(200);
    settles_on(story(&["raised a critical", "cleared a critical"]), || willing.story());
}

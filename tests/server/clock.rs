//! History and today's totals through a start with a wrong clock.

use crate::support::*;

const HOUR_SECS: i64 = 3600;
const YEAR_SECS: i64 = 365 * 24 * HOUR_SECS;
const CONFIG: &str = r#"
    screens.default.areas = ["by_key by_device today views level"]
    panels.by_key = { kind = "chart", key = "kwh", show = "increase", compare = "yesterday", counter = "resets" }
    panels.by_device = { kind = "chart", from = "devices", metric = "kwh", reduce = "sum", show = "increase", compare = "yesterday" }
    panels.today = { kind = "stat", from = "devices", metric = "kwh", field = "today", reduce = "sum" }
    panels.level = { kind = "stat", key = "kwh" }
    metrics.kwh.counter = "resets""#;

/// A keywall at 05:00, whose meter used 100 yesterday at noon and 10 today.
struct Site {
    redis: Redis,
    wall: Keywall,
    clock: ShiftedClock,
}

impl Site {
    fn new() -> Self {
        let config = format!("timezone = \"{}\"\n{CONFIG}", Midnight::in_secs(19 * HOUR_SECS).zone);
        let redis = Redis::start();
        redis.run("SET kwh 1000");
        let clock = ShiftedClock::by_seconds(-17 * HOUR_SECS);
        let mut setup = Keywall::on(&redis.url()).config(&config);
        clock.apply_to(&mut setup.command);
        let mut site = Self { wall: setup.start(), redis, clock };
        site.read(1000);
        site.read(1100);
        site.restart_off_by(0);
        site.read(1100);
        site.read(1110);
        site.wall.post("views", json!({ "home": 3 })).expect(202);
        site.has(10.0);
        site
    }

    fn restart_off_by(&mut self, seconds: i64) {
        self.wall.process.stop();
        self.clock = ShiftedClock::by_seconds(seconds);
        self.clock.apply_to(&mut self.wall.command);
        self.wall.restart();
    }

    /// Returns once both charts have had the reading in a second of its own.
    fn read(&self, kwh: i64) {
        self.redis.run(&format!("SET kwh {kwh}"));
        self.wall.post("readings", json!({ "device": "a", "kwh": kwh })).expect(200);
        settles_on(json!(kwh), || self.wall.data("level")["value"].take());
        for panel in ["by_key", "by_device"] {
            let sampled_at = || {
                let mut history =
                    self.wall.get(&format!("panels/{panel}/history?window=1m&step=1s")).json();
                history["series"][0]["points"].as_array_mut()?.pop()?["at"].as_i64()
            };
            let first = wait_for("a sample", sampled_at);
            wait_until("the next", || sampled_at() > Some(first));
        }
    }

    #[track_caller]
    fn has(&self, today: f64) {
        for panel in ["by_key", "by_device"] {
            settles_on(vec![today, 100.0], || {
                let values = column(&column(&self.wall.data(panel)["series"], "last"), "value");
                serde_json::from_value::<Vec<f64>>(values).unwrap_or_default()
            });
        }
        settles_on(Some(today), || self.wall.data("today")["value"].as_f64());
        settles_on(json!(3), || self.wall.data("views")["today"].take());
    }

    fn doubt(&self) -> Json {
        self.wall.socket("").until_status(|_| true)["clock"]["cause"].take()
    }
}

#[test]
fn a_clock_that_is_behind_is_named_and_not_followed() {
    let mut site = Site::new();
    for (off_by, kwh) in [(-YEAR_SECS, 1115), (-8 * HOUR_SECS, 1120)] {
        site.restart_off_by(off_by);
        assert_eq!(site.doubt(), "behind");
        let mut doctor = keywall(&site.wall.dir);
        site.clock.apply_to(doctor.args(["doctor", "--redis", &site.redis.url()]));
        assert_has(String::from_utf8(doctor.finish("").stdout).unwrap(), "clock is earlier");
        site.read(kwh);
        site.has((kwh - 1100) as f64);
    }
    site.restart_off_by(0);
    assert_eq!(site.doubt(), Json::Null);
    site.read(1125);
    site.has(25.0);

    site.wall.command.arg("--trust-clock");
    site.restart_off_by(-YEAR_SECS);
    let status = site.wall.socket("").until_status(|_| true);
    assert!(status["clock"].is_null() && status["at"].as_i64() < Some(now_ms() - YEAR_SECS * 999));
}

#[test]
fn what_was_used_while_the_clock_was_ahead_comes_back_to_today() {
    let mut site = Site::new();
    for (off_by, doubt, kwh) in
        [(YEAR_SECS, json!("ahead"), 1120), (22 * HOUR_SECS, Json::Null, 1140)]
    {
        site.restart_off_by(off_by);
        assert_eq!(site.doubt(), doubt);
        site.read(kwh - 5);
        site.read(kwh);
        site.restart_off_by(0);
        assert_eq!(site.doubt(), "set_back");
        site.has((kwh - 1100) as f64);
        site.read(kwh + 5);
        site.has((kwh - 1095) as f64);
    }
}

#[test]
fn a_clock_that_is_far_ahead_forgets_no_new_device() {
    let (_redis, mut wall) = Keywall::with_redis(CONFIG);
    wall.post("readings", json!({ "device": "a", "kwh": 1 })).expect(200);
    wall.process.stop();
    let clock = ShiftedClock::by_seconds(30 * 24 * HOUR_SECS);
    clock.apply_to(&mut wall.command);
    wall.restart();
    wall.post("readings", json!({ "device": "b", "kwh": 1 })).expect(200);
    wait_until("the other device", || wall.get("console/devices").text.contains("\"b\""));
    assert_has(wall.get("console/devices").text, "\"a\"");
}

#[test]
fn a_message_is_tried_again_while_the_clock_is_behind() {
    let robot = Robot::start();
    robot.set(Mood::Refusing);
    let mut wall = Setup::new("serve")
        .config(&format!("metrics.t.critical_above = 50\n{}", robot.table("dingtalk")))
        .start();
    wall.post("readings", reading("a", 1)).expect(200);
    wall.process.stop();
    let clock = ShiftedClock::by_seconds(-YEAR_SECS);
    clock.apply_to(&mut wall.command);
    wall.restart();
    wait_until("a reading to be taken", || wall.post("readings", reading("a", 90)).status == 200);
    wait_until("a second try", || robot.calls() >= 2);
    assert_eq!(wall.get("queues/keywall.notify.dingtalk").json()["dead"], 0);
}

#[test]
fn the_first_reading_after_a_start_with_the_clock_behind_is_the_newest() {
    for is_killed in [false, true] {
        let mut site = Site::new();
        site.wall.post("readings", json!({ "device": "a", "kwh": 1111 })).expect(200);
        settles_on(Some(11.0), || site.wall.data("today")["value"].as_f64());
        if is_killed {
            site.wall.process.kill();
        } else {
            site.wall.process.stop();
        }
        site.clock = ShiftedClock::by_seconds(-YEAR_SECS);
        site.clock.apply_to(&mut site.wall.command);
        site.wall.restart();
        site.wall.post("readings", json!({ "device": "a", "kwh": 1112 })).expect(200);
        settles_on(Some(12.0), || site.wall.data("today")["value"].as_f64());
    }
}

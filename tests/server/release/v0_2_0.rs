//! Release 0.2.0. Its data is played byte for byte, with the clocks set to the recording's date.

use std::fs;

use super::{assert_answers, assert_messages, json_lines, load};
use crate::support::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.2.0");
/// When the release itself opened the data again, and gave the recorded answers.
const UPGRADE: &str = "2026-12-20T11:01:00+08:00";
const YEARS_LATER: &str = "2031-07-01T00:00:00Z";

/// The way by which the release's data reaches the current binary.
#[derive(Clone, Copy)]
enum Arrival {
    LeftInRedis,
    Restored,
}

/// The current binary, serving the release's data.
struct Upgraded {
    wall: Keywall,
    redis: Redis,
    _clock: ShiftedClock,
}

fn upgraded(arrival: Arrival, time: &str) -> Upgraded {
    let clock = ShiftedClock::starting_at(time);
    let redis = Redis::dated_by(&clock);
    let flags = ["--redis", &redis.url(), "--config", &format!("{FOLDER}/keywall.toml")];
    let mut setup = Setup::new("serve").args(&flags);
    clock.apply_to(&mut setup.command);

    let stored = recorded("stored.jsonl");
    match arrival {
        Arrival::LeftInRedis => load(&redis, &stored),
        Arrival::Restored => {
            // A backup has no other program's keys.
            let is_the_apps = |command: &Json| command[1].as_str().unwrap().starts_with("app:");
            load(&redis, &Vec::from_iter(stored.into_iter().filter(is_the_apps)));
            let mut restore = keywall(&setup.dir);
            clock.apply_to(&mut restore);
            restore.args(["restore", &format!("{FOLDER}/wall.backup")]).args(flags);
            let output = restore.finish("");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
    }
    Upgraded { wall: setup.start(), redis, _clock: clock }
}

fn recorded(name: &str) -> Vec<Json> {
    json_lines(&fs::read_to_string(format!("{FOLDER}/{name}")).unwrap())
}

/// The files in the data folder's copy of the wall.
fn copied_files() -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(format!("{FOLDER}/wall-campus")).unwrap().map(Result::unwrap)
}

/// The console's wall is in force with nothing left out, and with its pictures.
fn assert_wall_is_whole(wall: &Keywall) {
    let admin = wall.bearing("admin-token");
    let published = recorded("answers.jsonl").into_iter().find(|old| old["path"] == "wall");
    let published = published.unwrap()["answer"].take();
    assert_eq!(admin.get("wall").json()["wall"], published["wall"]);
    let status = wall.bearing("view-token").socket("").until_status(|_| true);
    assert_eq!(status["config"], Json::Null);
    for panel in published["wall"]["panels"].as_object().unwrap().keys() {
        admin.get(&format!("panels/{panel}")).expect(200);
    }
    assert_has(admin.get("/s/lobby").text, "今日能耗");

    let pictures = Vec::from_iter(copied_files().filter(|file| file.file_name() != "wall.json"));
    assert_eq!(pictures.len(), 3);
    for picture in pictures {
        let served = admin.get(&format!("/media/{}", picture.file_name().display()));
        assert_eq!(served.text, String::from_utf8_lossy(&fs::read(picture.path()).unwrap()));
    }
}

fn assert_all_is_as_it_was(wall: &Keywall) {
    let admin = wall.bearing("admin-token");
    let viewer = wall.bearing("view-token");
    assert_wall_is_whole(wall);
    assert_messages(&viewer, &recorded("messages.jsonl"));
    assert_answers(&admin, &recorded("answers.jsonl"));

    let mut display = viewer.socket("?screen=lobby&name=hall");
    assert_eq!(display.until(|message| message["type"] == "show")["screen"], "ops");

    // The meter stood at 517, and its count of today goes on from there.
    let used_wh = || (viewer.data("energy")["value"].as_f64().unwrap() * 1000.0).round();
    let before = used_wh();
    admin.post("readings", json!({ "device": "EM-A01", "kwh": 520 })).expect(200);
    settles_on(before + 3000.0, used_wh);
}

#[test]
fn what_it_left_in_redis_opens_whole() {
    let upgraded = upgraded(Arrival::LeftInRedis, UPGRADE);
    assert_all_is_as_it_was(&upgraded.wall);
}

#[test]
fn its_series_go_on_in_the_journal_and_keep_their_past() {
    let mut upgraded = upgraded(Arrival::LeftInRedis, UPGRADE);
    let past = |wall: &Keywall| {
        ["1m", "5m", "1h"].map(|step| {
            let path = format!("panels/meter/history?window=10h&step={step}");
            let mut answer = wall.bearing("admin-token").get(&path).json();
            let points = answer["series"][0]["points"].as_array_mut().map(std::mem::take);
            let upgrade = UPGRADE.parse::<jiff::Timestamp>().unwrap().as_millisecond();
            let is_past = |point: &Json| point["at"].as_i64() < Some(upgrade - 60_000);
            Vec::from_iter(points.into_iter().flatten().filter(is_past))
        })
    };
    let before =
        wait_for("its past", || Some(past(&upgraded.wall)).filter(|all| !all[2].is_empty()));
    wait_until("two saves", || upgraded.redis.ask::<u32>("LLEN campus:{series}") > 3);
    upgraded.wall.process.kill();
    upgraded.wall.restart();
    settles_on(before, || past(&upgraded.wall));
}

#[test]
fn its_backup_restores_whole() {
    let upgraded = upgraded(Arrival::Restored, UPGRADE);
    assert_all_is_as_it_was(&upgraded.wall);
}

#[test]
fn years_later_all_that_does_not_expire_still_opens() {
    let mut lasting = recorded("answers.jsonl");
    lasting.retain(|exchange| exchange["is_lasting"] == true);
    assert!(lasting.len() > 10);
    for arrival in [Arrival::LeftInRedis, Arrival::Restored] {
        let upgraded = upgraded(arrival, YEARS_LATER);
        let admin = upgraded.wall.bearing("admin-token");
        assert_has(admin.get("notices").json()["clock"].to_string(), "2031-07-01");
        assert_wall_is_whole(&upgraded.wall);
        assert_answers(&admin, &lasting);
    }
}

#[test]
fn its_copy_in_the_data_folder_gives_an_empty_redis_the_wall() {
    let config = format!("{FOLDER}/keywall.toml");
    let setup = Setup::new("serve").args(&["--config", &config, "--data-dir", "data"]);
    let copy = setup.dir.path().join("data/wall-campus");
    fs::create_dir_all(&copy).unwrap();
    for file in copied_files() {
        fs::copy(file.path(), copy.join(file.file_name())).unwrap();
    }
    let wall = setup.start();
    let admin = wall.bearing("admin-token");
    settles_on(json!([3]), || column(&admin.get("wall/revisions").json()["items"], "revision"));
    assert_wall_is_whole(&wall);
}

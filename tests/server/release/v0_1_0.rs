//! Release 0.1.0. Its recording is text with relative times, and is played at the present date.

use regex_lite::{Captures, Regex};

use super::{assert_answers, assert_messages, differences, json_lines, load};
use crate::support::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.1.0");
const MINUTE_MS: i64 = 60_000;
const DAY_MS: i64 = 1440 * MINUTE_MS;

/// The current binary, serving the release's data.
struct Upgraded {
    wall: Keywall,
    /// The recording is played as if it had been made in the minute that began then.
    start: i64,
    _redis: Redis,
}

fn upgraded() -> Upgraded {
    let redis = Redis::start();
    let start = (now_ms() / MINUTE_MS - 1) * MINUTE_MS;
    load(&redis, &recorded("stored.jsonl", start));
    let config = format!("{FOLDER}/keywall.toml");
    let wall = Keywall::on(&redis.url()).args(&["--config", &config]).start();
    Upgraded { wall, start, _redis: redis }
}

fn recorded(name: &str, start: i64) -> Vec<Json> {
    let text = std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap();
    let time = |found: &Captures| {
        let unit_ms = [("ms", 1), ("s", 1000), ("minute", MINUTE_MS), ("day", DAY_MS)];
        let (_, unit_ms) = unit_ms.into_iter().find(|(name, _)| *name == &found[1]).unwrap();
        (start / unit_ms + found[2].parse().unwrap_or(0)).to_string()
    };
    let text = Regex::new(r"<(ms|s|minute|day)([-+]\d+|)>").unwrap().replace_all(&text, time);
    json_lines(&text)
}

/// A message, less what the manual never showed: of the kinds' `data`, it showed only a reading.
fn as_documented(mut line: Json) -> Json {
    let message = line["message"].as_object_mut().unwrap();
    if let Some(data) = message.remove("data").filter(|_| message["kind"] == "readings") {
        let items = with_only(&data["items"], &["device", "metric", "value", "unit", "ts"]);
        message.insert("data".into(), json!({ "items": items }));
    }
    line
}

/// Keeps only these fields, at every depth.
fn with_only(value: &Json, names: &[&str]) -> Json {
    match value {
        Json::Array(items) => items.iter().map(|item| with_only(item, names)).collect(),
        Json::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| names.contains(&name.as_str()));
            kept.map(|(name, field)| (name.clone(), with_only(field, names))).collect()
        }
        other => other.clone(),
    }
}

#[test]
fn the_routes_answer_as_they_did() {
    let Upgraded { wall, start, _redis } = upgraded();
    assert_answers(&wall.bearing("write-token"), &recorded("answers.jsonl", start));
    wall.get("/").refuses(401, "view token");
    wall.bearing("view-token").post("readings", "{}").refuses(401, "write token");
}

#[test]
fn sockets_and_the_panel_route_give_the_documented_fields_that_they_did() {
    let Upgraded { wall, start, _redis } = upgraded();
    let viewer = wall.with("origin", "https://intranet.example").bearing("view-token");
    let lines = recorded("messages.jsonl", start).into_iter().map(as_documented);
    assert_messages(&viewer, &Vec::from_iter(lines));
}

#[test]
fn stored_views_stay_in_their_minute_and_their_day() {
    let Upgraded { wall, start, _redis } = upgraded();
    let views = wall.bearing("view-token").wait_for_state("views", "live");
    let minutes = &views["data"]["minutes"];
    let today = &views["data"]["today"];
    let place = (start - minutes["start"].as_i64().unwrap()) / MINUTE_MS;
    assert_eq!(minutes["counts"][place as usize], 8);
    let day_in_shanghai = |ms: i64| (ms + 8 * 60 * MINUTE_MS) / DAY_MS;
    assert!(today == 8 || day_in_shanghai(start) != day_in_shanghai(now_ms()), "{views}");
}

#[test]
fn stored_devices_move_to_format_2_whole() {
    let Upgraded { mut wall, start, _redis: redis } = upgraded();
    let former = "EXISTS campus:{devices}:state campus:{devices}:seen campus:{devices}:alarms";
    settles_on(0, || redis.ask::<usize>(former));
    wall.restart();
    let messages = recorded("messages.jsonl", start);
    let old = &messages.iter().find(|row| row["message"]["kind"] == "devices").unwrap()["message"];
    let new = wall.bearing("view-token").wait_for_state(old["id"].as_str().unwrap(), "live");
    let stored = ["items", "device", "seen_at", "metrics", "metric", "value", "history"];
    let old = with_only(&old["data"], &stored);
    assert_eq!(differences(&old, Some(&new["data"]), "devices"), [""; 0]);
}

//! What an earlier release stored and was set to still opens, and gets the same answers.
//! `tests/fixtures/README.md` describes the recording.

use regex_lite::{Captures, Regex};

use crate::support::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.1.0");
const MINUTE_MS: i64 = 60_000;
const DAY_MS: i64 = 1440 * MINUTE_MS;

struct Upgraded {
    wall: Keywall,
    /// The recording is played as if it had been made in the minute that began then.
    start: i64,
    _redis: Redis,
}

fn upgraded() -> Upgraded {
    let (redis, start) = (Redis::start(), (now_ms() / MINUTE_MS - 1) * MINUTE_MS);
    for command in recorded("stored.jsonl", start) {
        redis.send(&serde_json::from_value::<Vec<String>>(command).unwrap());
    }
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
    let rows: Vec<_> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(rows.len() > 10, "{name} is cut short");
    rows
}

/// Where `new` fails to say what `old` said. It may have more fields.
fn differences(old: &Json, new: Option<&Json>, place: &str) -> Vec<String> {
    let Some(new) = new else { return vec![format!("{place} is missing")] };
    let is_kept = match (old, new) {
        (Json::Object(fields), Json::Object(_)) => {
            let compare = |(name, old)| differences(old, new.get(name), &format!("{place}/{name}"));
            return fields.iter().flat_map(compare).collect();
        }
        (Json::Array(items), Json::Array(new_items)) => {
            let known = items.strip_suffix(&[json!("<more>")]);
            if known.is_some() || items.len() == new_items.len() {
                let compare = |(n, old)| differences(old, new.get(n), &format!("{place}/{n}"));
                return known.unwrap_or(items).iter().enumerate().flat_map(compare).collect();
            }
            false
        }
        (Json::Number(old), Json::Number(new)) => old.as_f64() == new.as_f64(),
        _ if old == "<number>" => new.is_number(),
        _ if old == "<text>" => new.is_string(),
        _ => old == "<any>" || old == new,
    };
    if is_kept { Vec::new() } else { vec![format!("{place} was {old}, and is {new}")] }
}

#[test]
fn the_routes_answer_as_they_did() {
    let Upgraded { wall, start, _redis } = upgraded();
    for old in recorded("answers.jsonl", start) {
        let [method, path] = ["method", "path"].map(|field| old[field].as_str().unwrap());
        let body = old.get("body").map(Json::to_string).unwrap_or_default();
        let answer = wall.bearing("write-token").send(method, path, body);
        assert_eq!(old["status"], answer.status, "{method} {path}: {}", answer.text);
        if let Some(old) = old.get("answer") {
            assert_eq!(differences(old, Some(&answer.json()), path), [""; 0]);
        }
    }
    wall.get("/").refuses(401, "view token");
    wall.bearing("view-token").post("readings", "{}").refuses(401, "write token");
}

#[test]
fn sockets_and_the_panel_route_give_the_messages_that_they_did() {
    let Upgraded { wall, start, _redis } = upgraded();
    let viewer = wall.with("origin", "https://intranet.example").bearing("view-token");
    for row in recorded("messages.jsonl", start) {
        let (query, old) = (row["query"].as_str().unwrap(), &row["message"]);
        let is_its_turn = |new: &Json| new["type"] == old["type"] && new["id"] == old["id"];
        settles_on(Vec::new(), || {
            let new = viewer.socket(query).until(|new| is_its_turn(new) || new["type"] == "hello");
            differences(old, Some(&new), &format!("{query} {}", old["id"]))
        });
        if let Some(id) = old["id"].as_str() {
            assert_eq!(differences(old, Some(&viewer.panel(id)), id), [""; 0]);
        }
    }
}

#[test]
fn stored_views_stay_in_their_minute_and_their_day() {
    let Upgraded { wall, start, _redis } = upgraded();
    let views = wall.bearing("view-token").wait_for_state("views", "live");
    let (minutes, today) = (&views["data"]["minutes"], &views["data"]["today"]);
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
    assert_eq!(differences(old, Some(&new), "devices"), [""; 0]);
}

//! What an earlier release stored and was set to still opens, and gets the same answers.
//! `tests/fixtures/README.md` describes the recordings.

mod notes;
mod v0_1_0;
mod v0_2_0;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

fn json_lines(text: &str) -> Vec<Json> {
    let lines: Vec<_> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.len() > 10, "a recording is cut short");
    lines
}

/// Runs the commands of a `stored.jsonl`.
fn load(redis: &Redis, commands: &[Json]) {
    let bytes_of = |word: &Json| match word["base64"].as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => word.as_str().unwrap().into(),
    };
    for command in commands {
        redis.send(&Vec::from_iter(command.as_array().unwrap().iter().map(bytes_of)));
    }
}

/// Makes the requests of an `answers.jsonl`, in order.
fn assert_answers(client: &Http, exchanges: &[Json]) {
    for old in exchanges {
        let [method, path] = ["method", "path"].map(|field| old[field].as_str().unwrap());
        let body = old.get("body").map(Json::to_string).unwrap_or_default();
        let answer = client.send(method, path, body);
        assert_eq!(old["status"], answer.status, "{method} {path}: {}", answer.text);
        if let Some(old) = old.get("answer") {
            assert_eq!(differences(old, Some(&answer.json()), path), [""; 0]);
        }
    }
}

/// Finds each message of a `messages.jsonl` on a socket, and a panel's also at its route.
fn assert_messages(viewer: &Http, lines: &[Json]) {
    for line in lines {
        let query = line["query"].as_str().unwrap();
        let old = &line["message"];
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

/// Where `new` fails to say what `old` said. It may have more fields.
fn differences(old: &Json, new: Option<&Json>, place: &str) -> Vec<String> {
    let Some(new) = new else { return vec![format!("{place} is missing")] };
    let is_kept = match (old, new) {
        (Json::Object(fields), Json::Object(_)) => {
            let compare = |(name, old)| differences(old, new.get(name), &format!("{place}/{name}"));
            // An alarm is unconfirmed only for some seconds after a start.
            let lasting = fields.iter().filter(|(name, _)| *name != "unconfirmed");
            return lasting.flat_map(compare).collect();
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
